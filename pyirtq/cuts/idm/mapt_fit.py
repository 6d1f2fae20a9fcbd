"""Batched logistic fits, one per group of ratings and boundary, each with a status."""

from dataclasses import dataclass

import numpy as np

from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.cuts.result import Resamples
from pyirtq.numerics.logistic import fit_logistic

STATUSES = np.array(
    [
        *("no_data", "one_class", "constant_est", "separation", "non_finite", "fit_error"),
        *("non_convergence", "nonpositive_slope", "ok"),
    ],
    dtype=object,
)
"""The first that applies is a fit's status."""

LOGIT_ERROR = 1e-7
"""The maximum numerical error of the logits of a converged fit."""

_MIN_SLOPE = np.sqrt(np.finfo(float).eps)
_SATURATED_LOGIT = 30


@dataclass(frozen=True, eq=False)
class LogisticFits:
    """The fits of G groups of ratings at K boundaries. Every field is (G, K)."""

    status: Array
    cut: Floats
    n_lower: Floats
    n_upper: Floats
    min_est: Floats
    max_est: Floats
    intercept: Floats
    slope: Floats
    est_center: Floats
    est_scale: Floats
    converged: Bools
    saturated: Bools
    """Whether some fitted probability is 0 or 1 to machine precision."""

    def is_extrapolated(self) -> Bools:
        """Return whether each cut is outside its items' range by more than its numerical error."""
        distance = np.maximum(self.min_est - self.cut, self.cut - self.max_est)
        return np.asarray(self.slope * distance > LOGIT_ERROR)


def make_boundary_indicators(stages: Floats, boundaries: Floats) -> tuple[Floats, Floats]:
    """Return (R, K, I) indicators of `stages` above `boundaries`, and (R, 1, I) of non-NaN."""
    by_rater = stages[:, None, :]
    return (by_rater > boundaries[:, None]).astype(float), (~np.isnan(by_rater)).astype(float)


def fit_curves(est: Floats, above: Floats, rated: Floats) -> LogisticFits:
    """Fit the proportion of ratings above each boundary as a function of difficulty.

    Parameters
    ----------
    est : (G, I), ascending within a row
    above : (G, K, I)
        The number of ratings of each item above each boundary.
    rated : (G, 1, I)
        The number of ratings of each item.
    """
    below = rated - above
    min_est, max_est = _find_range(est, rated > 0)
    lower_min, lower_max = _find_range(est, below > 0)
    upper_min, upper_max = _find_range(est, above > 0)
    data_failures = [
        np.isnan(min_est),
        np.isnan(lower_min) | np.isnan(upper_min),
        min_est == max_est,
        (lower_max <= upper_min) | (upper_max <= lower_min),
    ]
    overlap = ~(data_failures[1] | data_failures[3])
    center, scale = (
        np.where(overlap, moment, np.nan) for moment in _compute_moments(est, rated[:, 0])
    )
    fitted_mask = np.isfinite(scale) & (scale > 0)

    # Unrated items have zero weight; clipping keeps their logits from overflowing.
    x = np.clip(est, min_est, max_est)[np.nonzero(fitted_mask)[0]]
    lines, is_converged = fit_logistic(x, above[fitted_mask], below[fitted_mask])
    slope, intercept, cut, max_abs_logit = np.full((4, *fitted_mask.shape), np.nan)
    slope[fitted_mask], cut[fitted_mask] = lines.slope, lines.compute_roots()
    intercept[fitted_mask] = lines.evaluate_at(np.zeros(1))
    max_abs_logit[fitted_mask] = np.maximum(
        abs(lines.evaluate_at(x[:, 0])), abs(lines.evaluate_at(x[:, -1]))
    )
    converged = np.zeros_like(fitted_mask)
    converged[fitted_mask] = is_converged
    unsolved_mask = ~np.isfinite(intercept)
    slope[unsolved_mask] = intercept[unsolved_mask] = max_abs_logit[unsolved_mask] = np.nan

    fit_failures = [~fitted_mask, unsolved_mask, ~converged, slope * scale <= _MIN_SLOPE]
    status = np.select(
        [*data_failures, *fit_failures], np.arange(len(STATUSES) - 1), len(STATUSES) - 1
    )
    return LogisticFits(
        status=STATUSES[status],
        cut=np.where(status == len(STATUSES) - 1, cut, np.nan),
        n_lower=below.sum(axis=2),
        n_upper=above.sum(axis=2),
        min_est=np.broadcast_to(min_est, status.shape),
        max_est=np.broadcast_to(max_est, status.shape),
        intercept=intercept,
        slope=slope,
        est_center=center,
        est_scale=scale,
        converged=converged,
        saturated=max_abs_logit > _SATURATED_LOGIT,
    )


def compute_resampled_cuts(stages: Floats, boundaries: Floats, resamples: Resamples) -> Floats:
    """Return the (B, K) pooled cuts of `resamples`. A rater drawn twice has twice the weight."""
    weights = _count_draws(resamples.raters, len(stages))
    items = resamples.items[:, None, :]
    above, rated = (
        np.take_along_axis(np.tensordot(weights, indicators, axes=1), items, axis=2)
        for indicators in make_boundary_indicators(stages, boundaries)
    )
    return fit_curves(resamples.est, above, rated).cut


def _count_draws(drawn: Ints, size: int) -> Floats:
    flat_indices = drawn + size * np.arange(len(drawn))[:, None]
    counts = np.bincount(flat_indices.reshape(-1), minlength=len(drawn) * size)
    return counts.reshape(-1, size).astype(float)


def _find_range(est: Floats, item_mask: Bools) -> tuple[Floats, Floats]:
    """Return the (G, K) `est` of the first and last item in `item_mask`; NaN if it is empty."""
    group = np.arange(len(est))[:, None]
    first, last = item_mask.argmax(axis=2), -1 - item_mask[:, :, ::-1].argmax(axis=2)
    has_items = item_mask.any(axis=2)
    minimum, maximum = np.where(has_items, [est[group, first], est[group, last]], np.nan)
    return minimum, maximum


def _compute_moments(est: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return the (G, 1) mean and SD of `est`, weighted by the rating `counts`."""
    n = counts.sum(axis=1, keepdims=True)
    mean = np.vecdot(counts, est)[:, None] / n
    offset = est - mean
    return mean, np.sqrt(np.vecdot(counts * offset, offset)[:, None] / (n - 1))
