"""`analyze_population`: from responses to each group's percentage per level."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd
lazy from plotnine import ggplot

from pyirtq.calibration.results import EstIrt
from pyirtq.core.calls import public
from pyirtq.core.checks import to_str_list
from pyirtq.core.errors import InputError, PyirtqWarning, record_warnings
from pyirtq.core.messages import Message, format_values
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import VectorLike
from pyirtq.cuts.parsing import parse_cuts
from pyirtq.io.assessment.exam import Exam, check_exam
from pyirtq.io.assessment.items import ItemsLike, read_items
from pyirtq.population.latent_regression import (
    LatentRegression,
    draw_plausible_values,
    fit_latent_regression,
)
from pyirtq.population.shares import PopulationShares, population_shares
from pyirtq.scoring.cut_scores import check_cut_range
from pyirtq.workflows.anchors import warn_about_unanchored_cuts
from pyirtq.workflows.calibration import (
    DEFAULT_MIXED_MODELS,
    calibrate_items,
    parse_calibration_options,
)
from pyirtq.workflows.inputs import (
    ABILITY_SCALE,
    CutsLike,
    Scale,
    drop_none,
    find_background_column,
    get_cut_scale,
    list_files,
    parse_scale,
    parse_weight_column,
    read_cuts,
)
from pyirtq.workflows.omissions import check_omission_rule, describe_omissions
from pyirtq.workflows.population_columns import (
    find_background_columns,
    find_group_column,
    find_zone_columns,
    select_covariates,
)
from pyirtq.workflows.provenance import restore_provenance
from pyirtq.workflows.scoring import match_scores_to_items
lazy from pyirtq.plots.population.distributions import plotPopulationCuts

_MAX_PRINTED_TERMS = 20


class PopulationAnalysis(Result, r_class="analyze_population"):
    """The result of `analyze_population`. `plot` takes the options of `plotPopulationCuts`.

    Attributes
    ----------
    shares : PopulationShares
        Each group's percentage per level, mean and SD, and the differences between groups.
    plausible_values : pandas.DataFrame
        The background columns, followed by PV1, PV2, ... on the scale of `cuts`.
    regression : LatentRegression
        The regression on the group and the covariates, on the ability scale.
    par_est : pandas.DataFrame
        The item parameters that were used.
    fit : EstIrt or None
        The calibration, unless `items` was passed.
    cuts : pandas.Series
        The cuts by name.
    arguments : dict
        The columns and the design, as in
        `population_shares(result.cuts, result.plausible_values, **result.arguments)`.
    notes, warnings, files : list
        As in `ExamAnalysis`.
    """

    shares: PopulationShares
    plausible_values: pd.DataFrame
    regression: LatentRegression
    par_est: pd.DataFrame = r_key("par.est")
    fit: EstIrt | None
    cuts: pd.Series[float]
    arguments: dict[str, Any]
    notes: list[Message]
    warnings: list[PyirtqWarning]
    files: list[Path]

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        """Build the result from the components of R's list."""
        restored = restore_provenance(components)
        # R stores one column name like a list of them.
        restored["arguments"]["pv_cols"] = to_str_list(
            components["arguments"]["pv_cols"], "pv_cols"
        )
        return super().from_r(restored)

    def to_string(self, digits: int = 2) -> str:
        """Return the report of `shares` with `digits` decimals, and that of `regression`."""
        if (term_count := len(self.regression.coefficients)) <= _MAX_PRINTED_TERMS:
            regression = str(self.regression)
            regression = regression[regression.index("Latent regression") :]
        else:
            regression = (
                f"Latent regression with {term_count} terms, R-squared "
                f"{self.regression.r_squared:.3f}"
            )
        return f"{self.shares.to_string(digits)}\n\n{regression}"

    def plot(self, *args: Any, **options: Any) -> ggplot:
        """Draw each group's density with the cuts and the percentage per level."""
        return plotPopulationCuts(
            self.cuts, self.plausible_values, *args, **self.arguments | options
        )


@public
def analyze_population(
    exam: Exam,
    *,
    cuts: CutsLike,
    scale: VectorLike = None,
    group: str | None = None,
    covariates: VectorLike = None,
    categorical: VectorLike = None,
    n_components: float | None = None,
    weight: str | None = None,
    zone: str | None = None,
    half: str | None = None,
    replicate_weights: VectorLike = None,
    replicate_method: str | None = None,
    fay_factor: float | None = None,
    n_draws: int = 10,
    seed: int | None = 1,
    items: ItemsLike | None = None,
    model: VectorLike = None,
    D: float | None = None,
    cats: VectorLike = None,
    anchors: ItemsLike | None = None,
    accelerate: bool | None = None,
) -> PopulationAnalysis:
    """Estimate each group's percentage per level from responses, as `pyirtq population` does.

    It calibrates the items, regresses ability on the background variables, draws plausible values
    and summarizes them. The columns that the arguments name must be in `exam.background`.

    Parameters
    ----------
    exam : Exam
        The result of `read_exam`.
    cuts : vector, result, str or path
        Increasing cut scores, the result of a cut method, or a file that `pyirtq cuts` saved.
    scale : pair of float, optional
        The slope and intercept that map ability to the scale of the results, and of `cuts`
        unless they are an Angoff or Bookmark result.
    group : str, optional
        The column of the groups to report on; by default `exam.group`. It is a covariate too.
    covariates, categorical : str or list of str, optional
        The columns of other background variables. Those in `categorical` are dummy-coded even if
        they hold numbers.
    n_components : float, optional
        As in `fit_latent_regression`. `group` stays outside the components.
    weight : str, optional
        The column of sampling weights, for every step. Their sum has no effect.
    zone, half : str, optional
        The columns of the jackknife zones and of their 0/1 halves.
    replicate_weights, replicate_method, fay_factor : optional
        As in `population_shares`, instead of `zone` and `half`.
    n_draws, seed : int
        As in `draw_plausible_values`.
    items : str, path, table or fit, optional
        Known item parameters, as for `score_exam`, instead of a calibration.
    model, D, cats, anchors, accelerate : optional
        As in `calibrate_exam`, but polytomous items get the GPCM by default.

    Returns
    -------
    PopulationAnalysis

    Examples
    --------
    >>> from pyirtq import analyze_population, load_example_exam, read_exam
    >>> example = load_example_exam()
    >>> table = example.answers.assign(sex=example.group)
    >>> exam = read_exam(table, key=example.key, group="sex", exclude="Q09")
    >>> analyze_population(exam, cuts=[-0.6, 0.8]).shares.percentages.shape
    (6, 6)
    """
    check_omission_rule(check_exam(exam))
    slope, intercept = parse_scale(scale) or ABILITY_SCALE
    standard = read_cuts(cuts)
    named_cuts = _parse_reported_cuts(standard, (slope, intercept))
    weights = parse_weight_column(exam, weight)
    if weights is not None:
        # Sampling weights, even whole ones, do not count repeated rows.
        weights = weights * (weights > 0).sum() / weights.sum()
    group_column = find_group_column(exam, exam.group if group is None else group)
    arguments = drop_none(
        population_col=group_column,
        weight_col=None if weight is None else find_background_column(exam, weight, "weight"),
        jk2=find_zone_columns(exam, zone, half, replicate_weights),
        replicate_weights=find_background_columns(exam, replicate_weights, "replicate_weights")
        or None,
        replicate_method=replicate_method,
        fay_factor=fay_factor,
    )
    predictors = select_covariates(exam, group_column, covariates, categorical)
    estimation = drop_none(model=model, cats=cats, anchors=anchors, accelerate=accelerate)
    if items is not None and estimation:
        name = next(iter(estimation))
        raise InputError(t"`items` replaces the calibration, so omit either it or `{name}`.")

    with record_warnings() as warnings:
        fit = None
        if items is None:
            if anchors is None:
                estimation.setdefault("model", DEFAULT_MIXED_MODELS)
            options = parse_calibration_options(exam, D=D, weights=weights, **estimation)
            fit = calibrate_items(exam, options)
            item_table = read_items(fit)
            if anchors is None and (isinstance(cuts, Result) or list_files(cuts)):
                warn_about_unanchored_cuts()
        else:
            item_table = read_items(items)
        table, scores, missing = match_scores_to_items(exam, item_table)
        regression = fit_latent_regression(
            table,
            scores,
            **drop_none(
                D=D,
                covariates=predictors,
                case_weights=weights,
                missing=missing,
                n_components=n_components,
                direct_columns=None if n_components is None else group_column,
            ),
        )
        abilities = draw_plausible_values(regression, n_draws=n_draws, seed=seed)
        hint = t"Give the slope and intercept of their reporting scale as `scale`."
        check_cut_range((named_cuts.to_numpy() - intercept) / slope, abilities.to_numpy(), hint)
        values = _append_values(exam.background, slope * abilities + intercept)
        arguments["pv_cols"] = list(abilities.columns)
        shares = population_shares(named_cuts, values, **arguments)

    return PopulationAnalysis(
        shares=shares,
        plausible_values=values,
        regression=regression,
        par_est=table,
        fit=fit,
        cuts=named_cuts,
        arguments=arguments,
        notes=[*exam.notes, *describe_omissions(exam)],
        warnings=[*exam.warnings, *warnings],
        files=[*exam.files, *list_files(cuts, items, anchors)],
    )


def _parse_reported_cuts(cuts: Any, scale: Scale) -> pd.Series[float]:
    """Return the result of `read_cuts` by name, on the reporting `scale`."""
    parsed, (slope, intercept) = parse_cuts(cuts), scale
    is_on_scale = get_cut_scale(cuts, scale) == scale
    values = parsed.values if is_on_scale else slope * parsed.values + intercept
    return pd.Series(values, parsed.names, name="cut")


def _append_values(background: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    if duplicates := format_values(background.columns.intersection(values.columns)):
        raise InputError(t"The responses already have the columns {duplicates}; rename them.")
    return background.assign(**{name: values[name].to_numpy() for name in values.columns})
