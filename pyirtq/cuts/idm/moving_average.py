"""Cuts from each rater's moving average of ratings, the item descriptor matching (IDM) method."""

import math
import re
from itertools import pairwise
from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.checks import check_choice, to_vector
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.tables import to_frame
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.cuts.idm import smoothing
from pyirtq.cuts.idm.agreement_tables import tabulate_agreement
from pyirtq.cuts.idm.levels import (
    DEFAULT_BOUNDARIES,
    format_stage_label,
    parse_boundaries,
    parse_cut_labels,
    parse_levels,
)
from pyirtq.cuts.idm.moving_average_result import MovingAverageCuts
from pyirtq.cuts.ratings import InputFormat, RatingLayout, Ratings, parse_ratings
from pyirtq.cuts.result import compute_column_means, describe_columns, make_cut_table
from pyirtq.rcompat.rounding import round_like_r

_MAX_ABS_BOUNDARY = 1e6
_MIDPOINT_TOLERANCE = 1e-8
_ROUNDING_ERROR = 1e-13
_SIGNIFICANT_DIGITS = 7


@public
def computeCutsIDM(
    dat: TableLike,
    boundaries: VectorLike = DEFAULT_BOUNDARIES,
    est_col: str = "est",
    item_id_col: str | None = None,
    rater_cols: VectorLike = None,
    rater_pattern: str = "Rater",
    rater_id_col: str | None = None,
    rating_col: str | None = None,
    input_format: InputFormat = "auto",
    rating_levels: VectorLike = None,
    missing: Literal["drop", "smooth", "error"] = "drop",
    cut_labels: VectorLike = None,
) -> MovingAverageCuts:
    """Compute cut scores from each rater's smoothed ratings, and inter-rater agreement.

    A rater's ratings, in order of item difficulty, are smoothed by a mean of three and fitted
    by isotonic regression. The rater's cut is where that line first reaches a boundary, and
    the panel's cut is the mean over raters. Items of equal difficulty keep the order of their
    rows, which can change the cuts.

    Parameters
    ----------
    dat : table
        Wide, with a row per item and a column per rater, or long, with a row per rating.
    boundaries : sequence of float
        Increasing points on the scale of the ratings. If omitted while `rating_levels` is given,
        those halfway between all levels.
    est_col : str
        The column of item difficulties. The cuts are on its scale.
    item_id_col : str, optional
        The column of item ids. Without it, items are identified by row in wide input and by
        difficulty in long input.
    rater_cols : sequence of str, optional
        The raters' columns in wide input; by default those that match `rater_pattern`.
    rater_pattern : str
        A regular expression, searched for in the column names.
    rater_id_col, rating_col : str, optional
        The columns of rater ids and of ratings in long input.
    input_format : {"auto", "long", "wide"}
        "auto" means long if `rater_id_col` and `rating_col` are given.
    rating_levels : sequence, optional
        The labels of the levels, lowest first; they count as 1, 2, and so on. Without it,
        ratings are numbers.
    missing : {"drop", "smooth", "error"}
        Whether a missing rating is skipped, imputed from its neighbours, or raises an error.
        A row that is absent from long input counts as missing.
    cut_labels : sequence of str, optional
        A name for each boundary, starting with "cut".

    Returns
    -------
    MovingAverageCuts
        `cuts_summary` holds the mean cuts, `cuts_per_person` each rater's (NaN where the line
        stays below the boundary), and `cut_statistics` their spread. `level_statistics` sorts
        the items into levels. Agreement is in `modal_values`, the kappa tables and
        `icc_statistics`, and the lines are in `plot_data`. `summary()` gives a report.

    Warns
    -----
    ResultWarning
        If a mean cut lies below the one before it.

    Examples
    --------
    >>> from pyirtq import computeCutsIDM, load_rating_panel
    >>> computeCutsIDM(load_rating_panel()).cuts_summary.round()
       cut12  cut23  cut34  cut45
    0  320.0  400.0  484.0  606.0
    """
    missing = check_choice(missing, "missing", ("drop", "smooth", "error"))
    layout = RatingLayout(
        est_col, item_id_col, rater_cols, rater_pattern, rater_id_col, rating_col, input_format
    )
    levels = parse_levels(rating_levels)
    passed_boundaries = boundaries if is_argument_passed("boundaries") else None
    boundary_values = parse_boundaries(
        passed_boundaries, levels, minimum=-_MAX_ABS_BOUNDARY, maximum=_MAX_ABS_BOUNDARY
    )
    labels = _make_cut_labels(
        cut_labels, boundary_values, None if _is_integer_sequence(rating_levels) else levels
    )
    ratings = _parse_sorted_ratings(dat, layout, levels, boundary_values, missing)

    low, high = smoothing.compute_padding(ratings.stages, boundary_values)
    padding_values = np.full(len(ratings.raters), low), np.full(len(ratings.raters), high)
    smoothed = smoothing.smooth_ratings(
        ratings.stages, *padding_values, fill_missing=missing == "smooth"
    )
    est = np.broadcast_to(ratings.est, smoothed.shape)
    fitted = smoothing.fit_isotonic(smoothed, est)
    crossings = smoothing.find_crossings(fitted, boundary_values)
    positions = np.broadcast_to(np.arange(1.0, len(ratings.est) + 1), est.shape)
    cuts, pages = crossings.interpolate(est), crossings.interpolate(positions)
    means = compute_column_means(cuts)

    return MovingAverageCuts(
        **tabulate_agreement(ratings, levels),
        **layout.to_components(),
        cuts_per_person=make_cut_table(cuts, labels, ratings.raters),
        cut_positions_per_person=make_cut_table(
            pages, [f"page_{cut}" for cut in labels], ratings.raters
        ),
        cuts_summary=make_cut_table(means, labels),
        cut_statistics=_tabulate_cut_statistics(pages, cuts, labels),
        level_statistics=_tabulate_level_statistics(ratings.est, means[~np.isnan(means)]),
        plot_data=_make_plot_data(ratings, smoothed, fitted, levels),
        boundaries=boundary_values,
        cut_labels=np.array(labels, dtype=object),
        min_val=float(low),
        max_val=float(high),
        rater_cols=pd.Series(ratings.raters, index=ratings.raters, dtype=str),
        rating_levels=None if levels is None else to_vector(rating_levels, "").copy(),
        rating_labels=None if levels is None else np.array(levels, dtype=object),
        missing=missing,
    )


def _parse_sorted_ratings(
    dat: TableLike, layout: RatingLayout, levels: list[str] | None, boundaries: Floats, missing: str
) -> Ratings:
    ratings, _ = parse_ratings(to_frame(dat, "dat"), layout, levels)
    if levels is None:
        ratings.check_plausible(boundaries)
    if missing == "error":
        ratings.check_complete(np.isnan(ratings.stages))
    return ratings.select(slice(None), np.argsort(ratings.est, kind="stable"))


def _is_integer_sequence(rating_levels: VectorLike) -> bool:
    """Return whether `rating_levels` is R's `1:K`, whose labels equal their indices."""
    if rating_levels is None:
        return False
    levels = to_vector(rating_levels, "rating_levels")
    return all(
        isinstance(level, Integral) and level == index for index, level in enumerate(levels, 1)
    )


def _make_cut_labels(
    cut_labels: VectorLike, boundaries: Floats, levels: list[str] | None
) -> list[str]:
    if cut_labels is None:
        labels = [_make_cut_label(boundary, levels) for boundary in boundaries.tolist()]
        if len(set(labels)) < len(labels):
            raise InputError(
                t"Two cuts would get the same name ({format_values(labels)}); "
                t"name them in `cut_labels`."
            )
        return labels
    labels = parse_cut_labels(cut_labels, len(boundaries))
    if invalid_labels := [label for label in labels if not label.startswith("cut")]:
        raise InputError(
            t"`cut_labels` has {format_values(invalid_labels)}; start each name with 'cut'."
        )
    return labels


def _make_cut_label(boundary: float, levels: list[str] | None) -> str:
    below, above = math.floor(boundary), math.ceil(boundary)
    if below == above:
        return f"cut_b{_sanitize_label(_format_decimal(boundary))}"
    label = f"cut{below}{above}"
    if levels and below >= 1 and above <= len(levels):
        label = f"cut_{_sanitize_label(levels[below - 1])}_{_sanitize_label(levels[above - 1])}"
    if abs(boundary - below - 0.5) < _MIDPOINT_TOLERANCE:
        return label
    return f"{label}_bound{_sanitize_label(_format_decimal(boundary))}"


def _sanitize_label(text: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "_", text).strip("_") or "x"


def _format_decimal(number: float) -> str:
    """Format `number` as R does without scientific notation: 7 digits, or all integer digits."""
    if abs(number) >= 10**_SIGNIFICANT_DIGITS:
        return f"{number:.0f}"
    return np.format_float_positional(number + 0.0, _SIGNIFICANT_DIGITS, fractional=False, trim="-")


def _tabulate_cut_statistics(pages: Floats, cuts: Floats, labels: list[str]) -> pd.DataFrame:
    count, mean, sd = describe_columns(np.hstack([pages, cuts]))
    names = [f"{scale}_{label}" for scale in ("page", "diff") for label in labels]
    columns = zip(names, np.transpose([mean, sd, sd / np.sqrt(count)]), strict=True)
    return pd.DataFrame({"statistic": ["Mean", "SD", "SE"], **dict(columns)})


def _tabulate_level_statistics(est: Floats, cuts: Floats) -> pd.DataFrame:
    """Describe the sorted `est` per level of `cuts`. An item on a cut is in the upper level."""
    tolerance = _ROUNDING_ERROR * (np.abs(cuts) + np.median(np.abs(est)))
    monotone_cuts = np.maximum.accumulate(cuts)
    if (cuts < monotone_cuts - tolerance).any():
        warn(
            t"The mean cuts don't rise ({format_values(round_like_r(cuts, 2).tolist())}), since "
            t"they are based on different raters. `level_statistics` leaves the level between such "
            t"cuts empty.",
            ResultWarning,
        )
    level = np.searchsorted(np.maximum.accumulate(monotone_cuts - tolerance), est, side="right")
    count, mean, sd = describe_columns(
        np.where(level[:, None] == np.arange(len(cuts) + 1), est[:, None], np.nan)
    )
    edges = map(_format_decimal, round_like_r(np.array([est[0], *monotone_cuts, est[-1]]), 2))
    intervals = [f"[{start},{end})" for start, end in pairwise(edges)]
    intervals[-1] = intervals[-1].replace(")", "]")
    return pd.DataFrame(
        {
            "level": np.arange(1, len(intervals) + 1),
            "interval": intervals,
            "n_items": count,
            "mean_itemdiff": mean,
            "sd_itemdiff": sd,
        }
    )


def _make_plot_data(
    ratings: Ratings, smoothed: Floats, fitted: Floats, levels: list[str] | None
) -> pd.DataFrame:
    rater, item = np.indices(smoothed.shape).reshape(2, -1)
    raw = ratings.stages.flatten()
    codes, stages = pd.factorize(raw)
    labels = pd.Index([*(format_stage_label(stage, levels) for stage in stages.tolist()), None])
    columns = {
        "item_id": pd.Index(ratings.item_ids).take(item),
        "est": ratings.est[item],
        "person": pd.Index(ratings.raters).take(rater),
        "item_position": item + 1,
        "stage_raw": raw,
        "stage_sm": smoothed.ravel(),
        "stage_iso": fitted.ravel(),
        "stage_resid": raw - smoothed.ravel(),
        "stage_label": labels.take(codes),
    }
    return pd.DataFrame(columns, copy=False)
