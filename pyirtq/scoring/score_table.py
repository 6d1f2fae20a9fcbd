"""The conversion table of a test: from summed scores to abilities, scale scores and levels."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.config import get_config
from pyirtq.core.errors import ResultWarning, warn
from pyirtq.core.result import Result
from pyirtq.core.types import Floats, Ints, TableLike, VectorLike
from pyirtq.cuts.parsing import parse_cuts
from pyirtq.irt.group_fits import split_group_fits, stack_group_tables
from pyirtq.irt.parse import Fitted, parse_item_bank
from pyirtq.scoring.cut_scores import DEFAULT_RANGE_TCC, check_cut_range
from pyirtq.scoring.obtainable_scores import LIMIT_RULE, tabulate_obtainable_scores
from pyirtq.scoring.options import SUM_METHODS, get_if_passed, parse_scoring_options
from pyirtq.scoring.reporting_scale import ReportingScale, parse_reporting_scale
from pyirtq.scoring.sum_scores import SumScoreTable, tabulate_sum_scores


@public
def score_table(
    x: TableLike | Result,
    D: float = 1,
    *,
    method: Literal["INV.TCC", "EAP.SUM"] = "INV.TCC",
    cuts: VectorLike = None,
    scale: Mapping[str, float | None] | VectorLike = None,
    range_tcc: VectorLike = None,
    norm_prior: VectorLike = (0, 1),
    nquad: int = 41,
    weights: TableLike = None,
) -> pd.DataFrame:
    """Tabulate the ability, scale score and performance level of every possible summed score.

    Parameters
    ----------
    x : table or fit
        Item metadata, a `Link`, or the result of `est_irt`, `est_item` or `est_mg`.
    D : float
        The scaling constant; by default that of `x`, if it has one.
    method : {"INV.TCC", "EAP.SUM"}
        As in `est_score`, but INV.TCC has a lowest and a highest obtainable ability: those whose
        expected scores are 0.5 above the chance score and 0.5 below the maximum, moved inwards
        if their standard error exceeds both 2 and 4 times the test's smallest. Its standard
        error is the SD of the summed score over the slope of the test characteristic curve.
    cuts : vector, table or result, optional
        Increasing cut scores on the ability scale, or the result of a cut-score method or of
        `cut_intervals` that holds them. An ability on a cut is in the higher level.
    scale : dict or (float, float), optional
        The reporting scale `slope` × ability + `intercept`, rounded to `digits` decimals
        (default 0, halves up; None for no rounding) and kept from `lowest` to `highest`.
        A pair is the slope and the intercept.
    range_tcc : (float, float), optional
        The abilities of the lowest and the highest score. With it, or under `r_defaults`, the
        INV.TCC abilities and standard errors are those of `est_score`.
    norm_prior, nquad, weights
        As in `est_score`.

    Returns
    -------
    pandas.DataFrame
        `sum.score`, `est.theta`, `se.theta`; with `scale`, `scale.score` and `se.scale`; with
        `cuts`, `level`, from 1. The level follows the ability, not the rounded scale score.
        For `est_mg`, the tables of the groups' forms are stacked under the column `group`.
        `attrs["limit_rule"]` states the rule for the limits, where it applies.

    Examples
    --------
    >>> from pyirtq import score_table, shape_df
    >>> items = shape_df({"a": [1, 1, 1], "b": [-1, 0, 1]}, cats=2, model="1PLM")
    >>> scale = {"slope": 100, "intercept": 500, "lowest": 200, "highest": 800}
    >>> score_table(items, cuts=[0], scale=scale)[["sum.score", "scale.score", "level"]]
       sum.score  scale.score  level
    0          0        318.0      1
    1          1        420.0      1
    2          2        580.0      2
    3          3        682.0      2
    """
    reporting_scale = None if scale is None else parse_reporting_scale(scale)
    cut_values = np.empty(0) if cuts is None else parse_cuts(cuts).values
    uses_limit_rule = range_tcc is None and not get_config()["r_defaults"]

    def tabulate_form(form: TableLike | Fitted) -> pd.DataFrame:
        bank = parse_item_bank(form, D)
        options = parse_scoring_options(
            method,
            x=form,
            range_tcc=DEFAULT_RANGE_TCC if range_tcc is None else range_tcc,
            norm_prior=get_if_passed("norm_prior", norm_prior),
            nquad=get_if_passed("nquad", nquad),
            weights=weights,
            methods=SUM_METHODS,
        )
        if options.method != "INV.TCC" or not uses_limit_rule:
            return _label_table(tabulate_sum_scores(bank, options), reporting_scale, cut_values)
        table = tabulate_obtainable_scores(bank, cut_values)
        frame = _label_table(table, reporting_scale, cut_values)
        frame.attrs["limit_rule"] = LIMIT_RULE
        return frame

    if groups := split_group_fits(x):
        return stack_group_tables({name: tabulate_form(fit) for name, fit in groups.items()})
    return tabulate_form(x)


def make_conversion_table(
    table: SumScoreTable,
    scores: Ints,
    index: pd.Index[Any] | None = None,
    extra_columns: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Return `scores` with their abilities and standard errors in `table`, and `extra_columns`."""
    theta, se = table.theta.take(scores), table.se.take(scores)
    columns = {"sum.score": scores, "est.theta": theta, "se.theta": se}
    return pd.DataFrame({**columns, **(extra_columns or {})}, index=index, copy=False)


def _label_table(table: SumScoreTable, scale: ReportingScale | None, cuts: Floats) -> pd.DataFrame:
    extra_columns: dict[str, Any] = {}
    if scale is not None:
        extra_columns["scale.score"] = scale.convert_abilities(table.theta)
        extra_columns["se.scale"] = scale.slope * table.se
    if len(cuts):
        hint = (
            t"Give the cuts as abilities; a cut c on a reporting scale is (c − intercept) / slope."
        )
        check_cut_range(cuts, table.theta, hint)
        levels = np.searchsorted(cuts, table.theta, side="right") + 1
        extra_columns["level"] = pd.arrays.IntegerArray(levels, np.isnan(table.theta))
    if table.warning:
        warn(table.warning, ResultWarning)
    return make_conversion_table(table, np.arange(len(table.theta)), extra_columns=extra_columns)
