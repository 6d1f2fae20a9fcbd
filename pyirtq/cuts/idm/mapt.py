"""Cuts from a logistic curve per boundary, as in the MAPT standard setting."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.checks import check_bool
from pyirtq.core.errors import ResultWarning, warn
from pyirtq.core.messages import make_hint
from pyirtq.core.types import Array, TableLike, VectorLike
from pyirtq.cuts.idm.levels import DEFAULT_BOUNDARIES
from pyirtq.cuts.idm.mapt_fit import LogisticFits, fit_curves, make_boundary_indicators
from pyirtq.cuts.idm.mapt_result import MaptCuts
from pyirtq.cuts.idm.panel import RatingPanel, parse_panel
from pyirtq.cuts.idm.result import is_strictly_increasing
from pyirtq.cuts.ratings import InputFormat, RatingLayout
from pyirtq.cuts.result import compute_column_means, make_cut_table

_METHOD = "MAPT pooled binary logistic regression (no rating trimming)"


@public
def computeCutsIDMMAPT(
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
) -> MaptCuts:
    """Compute cut scores by logistic regression of the ratings on item difficulty.

    For each boundary, one curve is fitted to all ratings together: the probability that a rating
    lies above the boundary. The cut is the difficulty at which it reaches one half. No rating is
    trimmed, and the order of the rows doesn't matter.

    Parameters
    ----------
    dat : table
        Wide, with a row per item and a column per rater, or long, with a row per rating.
    boundaries : sequence of float
        Increasing half-integers: 2.5 separates the second level from the third. If omitted while
        `rating_levels` is given, all of them.
    est_col : str
        The column of item difficulties. The cuts are on its scale.
    item_id_col : str, optional
        The column of item ids, which long input needs.
    rater_cols : sequence of str, optional
        The raters' columns in wide input; by default those that match `rater_pattern`.
    rater_pattern : str
        A regular expression, searched for in the column names.
    rater_id_col, rating_col : str, optional
        The columns of rater ids and of ratings in long input.
    input_format : {"auto", "long", "wide"}
        "auto" means long if `rater_id_col` or `rating_col` is given.
    rating_levels : sequence, optional
        The labels of the levels, lowest first. Without it, ratings are whole numbers from 1.
    missing : {"drop", "error"}
        Whether a missing rating is dropped or raises an error.
    cut_labels : sequence of str, optional
        A name for each boundary, other than "person".
    per_rater : bool
        Whether to fit each rater's own curves too. The pooled cuts are the same either way.

    Returns
    -------
    MaptCuts
        `cuts_summary` holds the pooled cuts and `cut_diagnostics` the status of each; only the
        status "ok" has a cut. `cuts_per_person`, `cuts_summary_per_person` (their means) and
        `diagnostics_per_person` describe the raters. `models` and `models_per_person` hold
        statsmodels results, whose predictor `difficulty` is (est − est_center) / est_scale.

    Warns
    -----
    ResultWarning
        If a cut is unavailable or extrapolated, a fit is unstable, or the cuts do not increase.

    Examples
    --------
    >>> from pyirtq import computeCutsIDMMAPT, load_rating_panel
    >>> computeCutsIDMMAPT(load_rating_panel(), item_id_col="item").cuts_summary.round(1)
       cut12  cut23  cut34  cut45
    0  328.1  398.4  487.7  610.1
    """
    per_rater = check_bool(per_rater, "per_rater")
    layout = RatingLayout(
        est_col, item_id_col, rater_cols, rater_pattern, rater_id_col, rating_col, input_format
    )
    passed_boundaries = boundaries if is_argument_passed("boundaries") else None
    panel = parse_panel(dat, layout, passed_boundaries, rating_levels, missing, cut_labels)

    curves = _fit_panel(panel, per_rater)

    fits = _make_diagnostic_columns(panel, curves)
    pooled, labels = curves.cut[0], panel.cut_labels
    _warn_about_fits(fits, is_strictly_increasing(pooled))
    return MaptCuts.from_components(
        cuts_summary=make_cut_table(pooled, labels),
        cut_diagnostics=pd.DataFrame({key: values[: len(labels)] for key, values in fits.items()}),
        **_make_rater_components(panel, curves, fits),
        **panel.to_components(),
        cuts_ordered=is_strictly_increasing(pooled),
        method=_METHOD,
    )


def _fit_panel(panel: RatingPanel, per_rater: bool) -> LogisticFits:
    """Fit the pooled curves of `panel`, followed by each rater's if `per_rater` is set."""
    above, rated = (
        np.concatenate(
            [indicators.sum(axis=0, keepdims=True), indicators if per_rater else indicators[:0]]
        )
        for indicators in make_boundary_indicators(panel.ratings.stages, panel.boundaries)
    )
    return fit_curves(np.tile(panel.ratings.est, (len(above), 1)), above, rated)


def _make_diagnostic_columns(panel: RatingPanel, curves: LogisticFits) -> dict[str, Any]:
    """Return the diagnostics columns, with a row per group and boundary."""
    extrapolated_mask = curves.is_extrapolated()
    n_groups = len(curves.cut)
    return {
        "cut_name": np.tile(np.array(panel.cut_labels, dtype=object), n_groups),
        "boundary": np.tile(panel.boundaries, n_groups),
        "cut": curves.cut.ravel(),
        "n": (curves.n_lower + curves.n_upper).ravel().astype(int),
        "n_lower": curves.n_lower.ravel().astype(int),
        "n_upper": curves.n_upper.ravel().astype(int),
        "min_est": curves.min_est.ravel(),
        "max_est": curves.max_est.ravel(),
        "intercept": curves.intercept.ravel(),
        "slope": curves.slope.ravel(),
        "est_center": curves.est_center.ravel(),
        "est_scale": curves.est_scale.ravel(),
        "converged": pd.arrays.BooleanArray(
            curves.converged.ravel(), np.isnan(curves.slope).ravel()
        ),
        "extrapolated": pd.arrays.BooleanArray(
            extrapolated_mask.ravel(), np.isnan(curves.cut).ravel()
        ),
        "status": curves.status.ravel(),
        "warning": _format_fit_warnings(curves).ravel(),
    }


def _format_fit_warnings(curves: LogisticFits) -> Array:
    """Return the `warning` column in R's wording, on which users compare and filter."""
    notes = np.full(curves.cut.shape, "", dtype=object)
    for condition, note in (
        (curves.status == "fit_error", "the information matrix is singular"),
        (curves.status == "non_convergence", "glm.fit: algorithm did not converge"),
        (curves.saturated, "glm.fit: fitted probabilities numerically 0 or 1 occurred"),
        (
            curves.status == "nonpositive_slope",
            "Slope is non-positive or numerically flat on the standardized scale.",
        ),
    ):
        notes[condition] = [
            f"{previous}; {note}" if previous else note for previous in notes[condition]
        ]
    return notes


def _make_rater_components(
    panel: RatingPanel, curves: LogisticFits, fits: dict[str, Any]
) -> dict[str, Any]:
    cuts, labels, raters = curves.cut[1:], panel.cut_labels, panel.ratings.raters
    if not len(cuts):
        return dict.fromkeys(
            ("cuts_per_person", "cuts_summary_per_person", "diagnostics_per_person")
        )
    columns = {key: values[len(labels) :] for key, values in fits.items()}
    return {
        "cuts_per_person": make_cut_table(cuts, labels, raters),
        "cuts_summary_per_person": make_cut_table(compute_column_means(cuts), labels),
        "diagnostics_per_person": pd.DataFrame({"person": raters.repeat(len(labels))} | columns),
    }


def _warn_about_fits(fits: dict[str, Any], ordered: bool | float) -> None:
    failures = [status for status in fits["status"] if status != "ok"]
    issues = {
        f"{len(failures)} of the fits gave no cut ({', '.join(dict.fromkeys(failures))})": failures,
        "a cut lies outside the items' difficulties": fits["extrapolated"].any(),
        "a fit has a numerical warning": any(fits["warning"]),
        "the pooled cuts don't rise, and were not reordered": ordered is False,
    }
    if messages := [issue for issue, condition in issues.items() if condition]:
        hint = make_hint("print_result", t"Print the result for details.")
        warn(t"MAPT: {'; '.join(messages)}. {hint}", ResultWarning)
