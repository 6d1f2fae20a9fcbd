"""Cuts from one cumulative-logit model of all ratings, with rater and item effects."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.checks import (
    check_bool,
    check_choice,
    check_float,
    check_settings,
    check_unique,
    to_str_list,
)
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import MessageLike, format_values
from pyirtq.core.result import make_lazy
from pyirtq.core.types import Bools, TableLike, VectorLike
from pyirtq.cuts.idm.levels import DEFAULT_BOUNDARIES
from pyirtq.cuts.idm.ordinal_fit import GROUPS, MAX_ITERATIONS, fit_ordinal
from pyirtq.cuts.idm.ordinal_result import OrdinalCuts, encode_ratings
from pyirtq.cuts.idm.ordinal_tables import OrdinalTables
from pyirtq.cuts.idm.panel import parse_panel
from pyirtq.cuts.idm.result import is_strictly_increasing
from pyirtq.cuts.ratings import InputFormat, RatingLayout
from pyirtq.cuts.result import make_cut_table

MAX_LEVELS = 100

_COMMON_CONTROLS = ("trace", "maxIter", "gradTol", "maxLineIter")
_FIXED_CONTROLS = (*_COMMON_CONTROLS, "relTol", "tol", "maxModIter", "convergence")
_MIXED_CONTROLS = (
    *_COMMON_CONTROLS,
    *("innerCtrl", "useMatrix", "checkRanef", "iter.max", "eval.max", "rel.tol", "abs.tol"),
    *("x.tol", "xf.tol", "step.min", "step.max", "sing.tol", "diff.g"),
)
_CONTROL_CHOICES = {
    "innerCtrl": ("warnOnly", "noWarn", "giveError"),
    "checkRanef": ("warn", "error", "message"),
    "convergence": ("warn", "silent", "stop", "message"),
}


@public
def computeCutsIDMOrdinal(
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
    missing: Literal["drop", "error"] = "drop",
    cut_labels: VectorLike = None,
    per_rater: bool = True,
    random_effects: str | Sequence[str] = GROUPS,
    control: Mapping[str, Any] | None = None,
) -> OrdinalCuts:
    """Compute cut scores from one ordinal regression of all ratings on item difficulty.

    The model is a cumulative logit with one slope, and random intercepts for raters and items.
    A cut is the difficulty at which a typical rater is as likely to put a typical item above the
    boundary as below it. The cuts always increase.

    Parameters
    ----------
    dat : table
        Wide, with a row per item and a column per rater, or long, with a row per rating.
    boundaries : sequence of float
        The cuts to report, as half-integers between levels. They don't change the fit. If
        omitted while `rating_levels` is given, all of them.
    est_col : str
        The column of item difficulties.
    item_id_col : str, optional
        The column of item ids, which long input needs.
    rater_cols : sequence of str, optional
        The raters' columns in wide input; by default those that match `rater_pattern`.
    rater_pattern : str
        A regular expression.
    rater_id_col, rating_col : str, optional
        The columns of rater ids and of ratings in long input.
    input_format : {"auto", "long", "wide"}
    rating_levels : sequence, optional
        The levels from lowest to highest. Without it, ratings are whole numbers from 1, and the
        default `boundaries` declare five levels. Every level must have been used.
    missing : {"drop", "error"}
        Whether a missing rating is dropped or raises an error.
    cut_labels : sequence of str, optional
        A name for each boundary.
    per_rater : bool
        Whether to give each rater's cuts too: the joint cuts, shifted by that rater's effect.
    random_effects : sequence of {"rater", "item"}
        The effects in the model; `[]` for none.
    control : dict, optional
        R's optimiser settings. `iter.max` and `eval.max`, or `maxIter` without random effects,
        limit the iterations. The others are validated and stored, but have no effect.

    Returns
    -------
    OrdinalCuts
        The cuts are in `cuts_summary`. They are NaN unless `model_diagnostics` has the status
        "ok", and a warning then says why.

    Examples
    --------
    >>> from pyirtq import computeCutsIDMOrdinal
    >>> ratings = {
    ...     "est": [310, 360, 400, 450, 490, 530, 580, 640],
    ...     "Rater1": [1, 1, 2, 1, 2, 3, 2, 3],
    ...     "Rater2": [1, 2, 1, 2, 3, 2, 3, 3],
    ...     "Rater3": [1, 1, 1, 1, 1, 2, 2, 3],
    ... }
    >>> fit = computeCutsIDMOrdinal(ratings, [1.5, 2.5], random_effects="rater")
    >>> fit.cuts_summary.round(1)
       cut12  cut23
    0  437.8  565.4
    """
    per_rater = check_bool(per_rater, "per_rater")
    groups = _parse_groups(random_effects)
    settings = _parse_control(control, is_mixed=bool(groups))
    layout = RatingLayout(
        est_col, item_id_col, rater_cols, rater_pattern, rater_id_col, rating_col, input_format
    )
    passed_boundaries = boundaries if is_argument_passed("boundaries") else None
    panel = parse_panel(dat, layout, passed_boundaries, rating_levels, missing, cut_labels)
    stages, n_levels = encode_ratings(panel.ratings), len(panel.rating_levels)
    _check_design(stages > 0, n_levels, groups)

    max_iterations = _get_max_iterations(settings, is_mixed=bool(groups))
    fit = fit_ordinal(stages, panel.ratings.est, n_levels, groups, max_iterations)

    tables = OrdinalTables(panel, stages, fit)
    cuts = tables.cuts[0]
    result = OrdinalCuts(
        cuts_summary=make_cut_table(cuts, panel.cut_labels),
        cuts_per_person=tables.tabulate_rater_cuts() if per_rater else None,
        cut_diagnostics=tables.tabulate_cut_diagnostics(),
        diagnostics_per_person=tables.tabulate_rater_diagnostics() if per_rater else None,
        model=make_lazy(tables.make_model),
        model_diagnostics=tables.tabulate_model_diagnostics(),
        rater_effects=tables.tabulate_rater_effects(),
        item_effects=tables.tabulate_item_effects(),
        variance_components=tables.tabulate_variance_components(),
        random_effects=np.array(groups, dtype=object),
        control=settings,
        cuts_ordered=is_strictly_increasing(cuts),
        method="Joint cumulative logit (reference cuts at zero random effects)",
        **panel.to_components(),
    )
    _warn_about_fit(tables, per_rater)
    return result


def _parse_groups(random_effects: VectorLike) -> list[str]:
    requested = to_str_list(random_effects, "random_effects")
    check_unique(requested, "random_effects")
    if unknown := [group for group in requested if group not in GROUPS]:
        raise InputError(
            t"`random_effects` has {format_values(unknown)}; "
            t"give 'rater', 'item', both, or [] for none."
        )
    return [group for group in GROUPS if group in requested]


def _parse_control(control: object, *, is_mixed: bool) -> dict[str, Any]:
    settings = check_settings(control, "control", _MIXED_CONTROLS if is_mixed else _FIXED_CONTROLS)
    for key, value in settings.items():
        name = f"control[{key!r}]"
        if key in _CONTROL_CHOICES:
            check_choice(value, name, _CONTROL_CHOICES[key])
        elif key in ("maxIter", "gradTol", "maxLineIter") and is_mixed:
            check_float(value, name, above=0)
        else:
            check_float(value, name, minimum=-np.inf if key == "trace" else 0)
    return settings


def _get_max_iterations(settings: dict[str, Any], *, is_mixed: bool) -> int:
    keys = ("iter.max", "eval.max") if is_mixed else ("maxIter",)
    limits = [check_float(settings[key], key) for key in keys if key in settings]
    return int(min([*limits, MAX_ITERATIONS]))


def _check_design(rated_mask: Bools, n_levels: int, groups: list[str]) -> None:
    if n_levels > MAX_LEVELS:
        raise InputError(
            t"The ratings have {n_levels} levels, and the ordinal model takes at most "
            t"{MAX_LEVELS}. Merge levels, or use `computeCutsIDMMAPT`."
        )
    for group in groups:
        counts = rated_mask.sum(axis=1 if group == "rater" else 0)
        if np.count_nonzero(counts) < 2 or counts.max() < 2:
            raise InputError(
                t"The {group} effect needs ratings for at least two {group}s, and more than one "
                t"rating for one of them. Add ratings, or leave {group!r} out of `random_effects`."
            )


def _warn_about_fit(tables: OrdinalTables, per_rater: bool) -> None:
    issues: list[MessageLike] = []
    if tables.fit.status != "ok":
        issues.append(t"There are no cuts ({tables.fit.status}). {tables.describe_status()}")
    if tables.is_singular():
        issues.append("The SD of a random effect is estimated as zero.")
    if tables.is_extrapolated(per_rater):
        issues.append("Some cuts lie outside the range of the rated items.")
    if issues:
        message = sum((t"{issue} " for issue in issues), start=t"")
        warn(t"{message}See model_diagnostics and cut_diagnostics.", ResultWarning)
