"""The percentage of a population in each level that the cut scores define."""

from collections.abc import Mapping

import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_int
from pyirtq.core.result import Result, make_lazy
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.cuts.ratings import InputFormat
from pyirtq.cuts.result import check_cuts_result, format_rounded_table
from pyirtq.population.cut_panels import (
    CUT_SELECTIONS,
    CutSelection,
    make_single_panel,
    select_panels,
)
from pyirtq.population.plausible_values import PvLayout, PvMissing, parse_populations
from pyirtq.population.replicates import ReplicateMethod
from pyirtq.population.tables import estimate_moments, estimate_percentages, tabulate_differences

_MAX_PRINTED_POPULATIONS = 4
_NO_DESIGN = "independent respondents (no jackknife zones or replicate weights were given)"


class PopulationShares(Result):
    """The percentage of each population in each level, and each population's mean and SD.

    Attributes
    ----------
    percentages : pandas.DataFrame
        Columns population, interval (the level, from 1), lower, upper, percentage and se,
        preceded by panel if rater cuts were selected.
    moments : pandas.DataFrame
        Columns population, mean, sd, se (of the mean) and sd_se.
    differences : pandas.DataFrame or None
        For each pair of populations, population minus reference: a row for the mean, the SD and
        each level's percentage, with the columns statistic, interval, difference and se.
    design : str
        The sampling design behind the standard errors.
    """

    percentages: pd.DataFrame
    moments: pd.DataFrame
    differences: pd.DataFrame | None
    design: str

    def to_string(self, digits: int = 2) -> str:
        """Return the report, rounded to `digits` decimals."""
        digits = check_int(digits, "digits", maximum=15)
        tables = {
            "Percentage per level (a value on a cut counts to the level above)": self.percentages,
            "Mean and SD": self.moments,
        }
        if 1 < len(self.moments) <= _MAX_PRINTED_POPULATIONS and self.differences is not None:
            tables["Differences (population minus reference)"] = self.differences
        sections = [
            f"{heading}:\n{format_rounded_table(table, digits)}"
            for heading, table in tables.items()
        ]
        return "\n\n".join([*sections, f"Sampling design: {self.design}."])


@public
def population_shares(
    cuts: object,
    pv_data: TableLike,
    pv_cols: VectorLike = None,
    respondent_id_col: str | None = None,
    pv_id_col: str | None = None,
    pv_value_col: str | None = None,
    weight_col: str | None = None,
    input_format: InputFormat = "auto",
    pv_missing: PvMissing = "error",
    population_col: str | None = None,
    cut_selection: CutSelection = "mean",
    *,
    jk2: Mapping[str, str] | None = None,
    replicate_weights: VectorLike = None,
    replicate_method: ReplicateMethod | None = None,
    fay_factor: float = 0.5,
) -> PopulationShares:
    """Compute the weighted percentage per level, and the mean and SD, of each population.

    These are the numbers that the population plots show. Each is computed for every plausible
    value and then averaged; the SD is the root of the average variance. A standard error combines
    the average sampling variance with (1 + 1/M) times the variance between the M values.

    Parameters
    ----------
    cuts : sequence of float, one-row table or result of a cut method
        Increasing cut scores on the scale of the plausible values.
    pv_data : table
        Wide, with a row per respondent, or long, with a row per respondent and plausible value.
    pv_cols : sequence of str, optional
        The columns of plausible values in wide input. One column of point scores works too.
    respondent_id_col, pv_id_col, pv_value_col : str, optional
        The columns of respondent ids, of the plausible values' ids and of the values. Long input
        needs all three.
    weight_col : str, optional
        The column of sampling weights. Rows of weight zero are dropped.
    input_format : {"auto", "long", "wide"}
    pv_missing : {"error", "drop"}
        Whether missing values, and missing rows of long input, raise an error or are dropped.
    population_col : str, optional
        The column of population labels.
    cut_selection : {"mean", "individual", "both"}
        For a result: its main cuts, each rater's cuts, or both.
    jk2 : dict, optional
        The columns of the jackknife zones and of their 0/1 halves: {"PSU": ..., "repInd": ...}.
        Without a design, the standard errors assume independently sampled respondents.
    replicate_weights : sequence of str, optional
        The columns of replicate weights, as an alternative to `jk2`.
    replicate_method : {"JK2", "JK2-full", "BRR", "Fay"}, optional
        How `replicate_weights` were made. "JK2-full" has two replicates per zone.
    fay_factor : float
        Fay's factor; PISA uses 0.5.

    Returns
    -------
    PopulationShares
        The tables `percentages`, `moments` and `differences`.

    Examples
    --------
    >>> from pyirtq import population_shares
    >>> pvs = {"PV1": [400, 450, 500, 620], "PV2": [420, 440, 560, 580], "w": [1, 2, 3, 4]}
    >>> shares = population_shares([450, 550], pvs, ["PV1", "PV2"], weight_col="w")
    >>> shares.percentages["percentage"].round(1).tolist()
    [20.0, 25.0, 55.0]
    """
    if check_choice(cut_selection, "cut_selection", CUT_SELECTIONS) == "mean":
        table, dropped_columns = make_single_panel(cuts), ["panel"]
    else:
        table, dropped_columns = select_panels(check_cuts_result(cuts, "cuts"), cut_selection), []
    layout = PvLayout.from_arguments(locals())
    populations = parse_populations(pv_data, layout)
    percentages, moments = estimate_percentages(populations, table), estimate_moments(populations)
    has_pairs = len(populations.draws) > 1
    return PopulationShares(
        percentages=percentages.to_frame().drop(columns=dropped_columns),
        moments=moments.to_frame(),
        differences=(
            make_lazy(tabulate_differences, moments, percentages, dropped_columns)
            if has_pairs
            else None
        ),
        design=populations.design.description if populations.design else _NO_DESIGN,
    )
