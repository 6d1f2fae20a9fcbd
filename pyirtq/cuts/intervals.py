"""Confidence intervals of cuts, and the influence of each rater."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_float,
    check_float_array,
    check_int,
    check_unique,
    make_numbered_names,
    to_str_list,
)
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Array, Floats, VectorLike
from pyirtq.cuts.fixed_form import FixedFormCuts
from pyirtq.cuts.ratings import Ratings
from pyirtq.cuts.resampling import estimate_cut_variance, jackknife_raters
from pyirtq.cuts.result import (
    RAW_SCALE,
    SCALE_KEY,
    CutsResult,
    ResampledCuts,
    check_cuts_result,
    make_cut_table,
)
from pyirtq.rcompat.generator import make_generator

MAX_REPLICATES = 100_000
MIN_USABLE_COUNT = 20
MIN_USABLE_FRACTION = 2 / 3
"""Above one half: with two raters, half of the replicates have one rater twice, and the ordinal
model cannot be fitted to those."""

_MIN_RELIABLE_FRACTION = 0.9


@public
def cut_intervals(
    result: CutsResult,
    *,
    level: float = 0.95,
    n_boot: int = 2000,
    seed: int | None = None,
    est_se: VectorLike = None,
) -> pd.DataFrame:
    """Compute standard errors and confidence intervals of cuts.

    For the IDM methods, the interval describes how the cut would vary with another panel and
    other items. The method is refitted with each rater left out, and to bootstrap samples of the
    items. The limits are the cut plus or minus a t multiple of its standard error.

    For Angoff and Bookmark the form is fixed, so the interval describes another panel only, and
    nothing is resampled. A mean has t limits, and a median has limits from the order statistics
    of the raters' cuts.

    Parameters
    ----------
    result : CutsResult
        The result of any cut method.
    level : float
        The confidence level.
    n_boot : int
        The number of bootstrap replicates.
    seed : int, optional
        Makes the draws repeatable. Without it they follow `set_seed`.
    est_se : float, dict or pandas.Series, optional
        Standard errors of the item difficulties: one for all, or one per item id. For the IDM
        methods they set a lower bound on the variance due to items, and items without ids take a
        sequence in row order. For Angoff and Bookmark their effect is added to that of the raters.

    Returns
    -------
    pandas.DataFrame
        A row per cut: `cut_name`, `cut`, `se`, `lower`, `upper`, and `n_usable`, the number of
        replicates that had this cut. With fewer than two thirds of them, or fewer than 20, or
        without a cut in `result`, there is no interval: `se`, `lower` and `upper` are NaN. For
        Angoff and Bookmark, `n_usable` counts the raters. Raw cuts have a further column,
        `cut_scale`, with the value "raw".

    Warns
    -----
    ResultWarning
        If more than 10% of the replicates have no cut, or if a cut has no interval.

    Examples
    --------
    >>> from pyirtq import computeCutsIDM, cut_intervals, load_rating_panel
    >>> intervals = cut_intervals(computeCutsIDM(load_rating_panel(), [2.5, 3.5]), seed=1)
    >>> intervals[["cut_name", "cut", "se"]].round(-1)
      cut_name    cut    se
    0    cut23  400.0  20.0
    1    cut34  480.0  30.0
    """
    result = check_cuts_result(result, "result")
    level = check_float(level, "level", above=0, below=1)
    n_boot = check_int(n_boot, "n_boot", minimum=1, maximum=MAX_REPLICATES)
    rng = make_generator(seed)
    cuts = result.main_cuts()
    table = pd.DataFrame({"cut_name": cuts.index, "cut": cuts.to_numpy()})
    if isinstance(result, FixedFormCuts):
        table = _add_rater_limits(table, result, level, est_se)
    elif isinstance(result, ResampledCuts):
        table = _add_resampled_limits(table, result, level, est_se, n_boot, rng)
    # Unlike `attrs`, a column survives in a file.
    return table.assign(**{SCALE_KEY: RAW_SCALE}) if result.scale_kind == RAW_SCALE else table


@public
def rater_influence(result: CutsResult) -> pd.DataFrame:
    """Compute the cuts with each rater left out in turn.

    Parameters
    ----------
    result : CutsResult
        The result of any cut method.

    Returns
    -------
    pandas.DataFrame
        A row per rater who gave ratings: `person`, then a column per cut with the value of
        `cuts_summary` without that rater; NaN if it is unavailable.

    Examples
    --------
    >>> from pyirtq import computeCutsIDMMAPT, load_rating_panel, rater_influence
    >>> rater_influence(computeCutsIDMMAPT(load_rating_panel())).round(1)
       person  cut12  cut23  cut34  cut45
    0  Rater1  316.6  386.7  487.7  599.2
    1  Rater2  335.5  410.5  487.7  625.2
    """
    result = check_cuts_result(result, "result")
    if isinstance(result, FixedFormCuts):
        raters = result["cuts_per_person"]["person"].to_numpy()
        compute_jackknife = result.jackknife_raters
    elif isinstance(result, ResampledCuts):
        ratings = _select_active_raters(result)
        raters, compute_jackknife = ratings.raters, partial(jackknife_raters, result, ratings)
    if len(raters) < 2:
        raise InputError(t"`result` has one rater; leaving one out takes two or more.")
    cuts = result.main_cuts()
    table = make_cut_table(compute_jackknife(), list(cuts.index), raters)
    table.attrs = cuts.attrs
    return table


def _add_rater_limits(
    table: pd.DataFrame, result: FixedFormCuts, level: float, est_se: VectorLike
) -> pd.DataFrame:
    estimator, judgments = result.make_estimator(), result.get_judgments()
    limits = estimator.estimate_cuts(judgments, level)
    if est_se is not None:
        weights = estimator.compute_item_weights(judgments)
        errors = _parse_est_se(est_se, weights.index.to_numpy())
        limits = limits.add_normal_error(np.sqrt(errors**2 @ weights.to_numpy() ** 2), level)
    if (missing_mask := np.isnan(limits.se)).any():
        warn(
            t"No interval for {format_values(table['cut_name'][missing_mask])}: the cut is "
            t"unavailable, or has fewer than two raters.",
            ResultWarning,
        )
    rater_count = (~np.isnan(judgments)).sum(axis=0)
    return table.assign(se=limits.se, lower=limits.lower, upper=limits.upper, n_usable=rater_count)


def _add_resampled_limits(
    table: pd.DataFrame,
    result: ResampledCuts,
    level: float,
    est_se: VectorLike,
    n_boot: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    ratings, errors = _select_active_raters(result), None
    if est_se is not None:
        row_count = None
        if result.get("item_id_col") is None and result.get("input_format") == "wide":
            # A result may have dropped the rows without ratings.
            row_count = len(ratings.est) + result.get("n_dropped", 0) // len(ratings.raters)
        errors = _parse_est_se(est_se, ratings.item_ids, row_count)
    if len(ratings.raters) < 2:
        warn(t"No intervals: the variance between raters needs two raters or more.", ResultWarning)
        return table.assign(se=np.nan, lower=np.nan, upper=np.nan, n_usable=0)

    variance = estimate_cut_variance(result, ratings, errors, n_boot, rng)

    min_usable_count = max(MIN_USABLE_FRACTION * n_boot, MIN_USABLE_COUNT)
    valid_mask = (variance.usable_count >= min_usable_count) & table["cut"].notna().to_numpy()
    se = np.where(valid_mask, np.sqrt(variance.rater_variance + variance.item_variance), np.nan)
    margin = variance.compute_critical_value(level) * se
    table = table.assign(
        se=se,
        lower=table["cut"] - margin,
        upper=table["cut"] + margin,
        n_usable=variance.usable_count,
    )
    _warn_unusable_replicates(table, n_boot)
    return table


def _select_active_raters(result: ResampledCuts) -> Ratings:
    ratings = result.get_ratings()
    return ratings.select(np.flatnonzero(~np.isnan(ratings.stages).all(axis=1)), slice(None))


def _parse_est_se(est_se: VectorLike, item_ids: Array, row_count: int | None = None) -> Floats:
    """Return the (I,) standard errors in `est_se`, in the order of `item_ids`.

    `row_count` is the number of rows of a rating table whose `item_ids` are row numbers.
    """
    values = check_float_array(est_se, "est_se", minimum=0)
    is_labeled = isinstance(est_se, pd.Series) and row_count is None
    if isinstance(est_se, Mapping) or is_labeled:
        ids = to_str_list(list(est_se.keys()), "est_se")
        check_unique(ids, "est_se")
    elif len(values) == 1:
        return np.full(len(item_ids), values[0])
    elif row_count is not None:
        if len(values) > row_count:
            raise InputError(
                t"`est_se` has {len(values)} values, but `result` has {len(item_ids)} "
                t"items. Give one standard error per row of the ratings."
            )
        ids = make_numbered_names("", len(values))
    else:
        raise InputError(
            t"`est_se` has no item ids. Give a dict or a Series "
            t"keyed by item id, such as dat.set_index('item')['se']."
        )
    indices = pd.Index(ids).get_indexer(pd.Index(item_ids))
    if (indices < 0).any():
        raise InputError(
            t"`est_se` has no value for the items {format_values(item_ids[indices < 0])}; "
            t"it names {format_values(ids)}. Give one standard error per item id."
        )
    return values[indices]


def _warn_unusable_replicates(table: pd.DataFrame, n_boot: int) -> None:
    missing_mask = table["se"].isna()
    partial_mask = ~missing_mask & (table["n_usable"] < _MIN_RELIABLE_FRACTION * n_boot)
    messages = []
    if missing_mask.any():
        messages.append(
            f"No interval for {format_values(table['cut_name'][missing_mask])}: the cut is "
            "unavailable in the result or in too many replicates."
        )
    if partial_mask.any():
        messages.append(
            "More than 10% of the replicates have no "
            f"{format_values(table['cut_name'][partial_mask])}; the interval uses the others."
        )
    if messages:
        warn(" ".join(messages), ResultWarning)
