"""Moving averages of ratings, their isotonic fit, and its crossings with the boundaries.

P series run over I items in order of difficulty. A missing value is NaN.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import isotonic_regression

from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.cuts.result import Resamples, compute_column_means
from pyirtq.numerics.blocks import split_rows

_WINDOW = 3
_MAX_BLOCK_ELEMENTS = 2**16
# A mean of thirds often lies exactly on a boundary, and rounding must not put it below.
_BOUNDARY_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Crossings:
    """The points at which P series cross K boundaries, each a `fraction` between two items."""

    before: Ints
    """(P, K)"""
    after: Ints
    """(P, K)"""
    fraction: Floats
    """(P, K) NaN where the series stays below the boundary."""

    def interpolate(self, scale: Floats) -> Floats:
        """Return the (P, K) crossings on the (P, I) `scale` of the items."""
        start, end = (
            np.take_along_axis(scale, indices, axis=1) for indices in (self.before, self.after)
        )
        return np.where(self.fraction == 1, end, start + self.fraction * (end - start))


def compute_padding(stages: Floats, boundaries: Floats) -> tuple[Floats, Floats]:
    """Return the values that precede and follow each series of (..., raters, items) `stages`."""
    low = np.fmin.reduce(stages, axis=(-2, -1), initial=np.floor(boundaries[0]))
    high = np.fmax.reduce(stages, axis=(-2, -1), initial=np.ceil(boundaries[-1]))
    return low, high


def smooth_ratings(stages: Floats, low: Floats, high: Floats, *, fill_missing: bool) -> Floats:
    """Return the (P, I) moving averages of `stages`, padded with `low` and `high` (P,).

    Missing ratings are skipped, or with `fill_missing` replaced by the mean of their window.
    """
    rated_mask = ~np.isnan(stages)
    # A series without any rating would otherwise consist of its padding.
    included_mask = (
        np.broadcast_to(rated_mask.any(axis=1, keepdims=True), rated_mask.shape)
        if fill_missing
        else rated_mask
    )
    lengths = included_mask.sum(axis=1)
    ends, is_nonempty = lengths.cumsum(), lengths > 0
    values = stages[included_mask]
    left, right = np.roll(values, 1), np.roll(values, -1)
    left[(ends - lengths)[is_nonempty]] = low[is_nonempty]
    right[ends[is_nonempty] - 1] = high[is_nonempty]
    smoothed = np.full(stages.shape, np.nan)
    windows = (left, values, right)
    smoothed[included_mask] = (
        compute_column_means(np.array(windows)) if fill_missing else sum(windows) / _WINDOW
    )
    smoothed[lengths < _WINDOW] = stages[lengths < _WINDOW]
    return smoothed


def fit_isotonic(values: Floats, est: Floats) -> Floats:
    """Return the (P, I) isotonic regression on `est` of each row with two or more `values`."""

    valid_mask = ~np.isnan(values)
    valid_mask &= valid_mask.sum(axis=1, keepdims=True) >= 2
    fitted = np.full(values.shape, np.nan)
    if not valid_mask.any():
        return fitted
    series = np.repeat(np.arange(len(values)), valid_mask.sum(axis=1))
    y, x = values[valid_mask], est[valid_mask]
    # Items of equal difficulty share one fitted value.
    tie_starts = np.flatnonzero(
        np.concatenate([[True], (x[1:] != x[:-1]) | (series[1:] != series[:-1])])
    )
    sums, sizes = np.add.reduceat(y, tie_starts), np.diff(tie_starts, append=len(y))
    # Offsetting each series above the previous one lets a single call fit them all.
    offset_means = sums / sizes + series[tie_starts] * (2 * np.ptp(y) + 1)
    starts = isotonic_regression(offset_means, weights=sizes).blocks[:-1]
    lengths = np.add.reduceat(sizes, starts)
    fitted[valid_mask] = np.repeat(np.add.reduceat(sums, starts) / lengths, lengths)
    return fitted


def find_crossings(fitted: Floats, boundaries: Floats) -> Crossings:
    """Return the first crossing of each of `boundaries` by each nondecreasing row of `fitted`."""
    rows = np.arange(len(fitted))[:, None]
    thresholds = boundaries - _BOUNDARY_TOLERANCE
    after = np.stack([(fitted >= threshold).argmax(axis=1) for threshold in thresholds], axis=1)
    before = _find_previous_indices(~np.isnan(fitted))[rows, after]
    start, end = fitted[rows, before], fitted[rows, after]
    is_on_item = (before == after) | (end <= boundaries + _BOUNDARY_TOLERANCE)
    fraction = np.where(is_on_item, 1, (boundaries - start) / (end - start))
    return Crossings(before, after, np.where(end >= thresholds, fraction, np.nan))


def _find_previous_indices(valid_mask: Bools) -> Ints:
    """Return the (P, I) index of the preceding valid element, or the element's own if none."""
    item_indices = np.arange(valid_mask.shape[1])
    previous = np.full(valid_mask.shape, -1)
    np.maximum.accumulate(
        np.where(valid_mask, item_indices, -1)[:, :-1], axis=1, out=previous[:, 1:]
    )
    return np.where(previous < 0, item_indices, previous)


def compute_resampled_cuts(
    stages: Floats, boundaries: Floats, resamples: Resamples, *, fill_missing: bool
) -> Floats:
    """Return the (B, K) mean rater cuts in the `resamples` of the (R, I) `stages`."""
    items, est = resamples.items, resamples.est

    panel, rater, inverse = _find_distinct_series(resamples.raters, items)
    lows, highs = compute_padding(stages[rater[:, None], items[panel]][:, None], boundaries)
    low, high = lows[inverse].min(axis=1), highs[inverse].max(axis=1)
    panel, rater, inverse = _find_distinct_series(resamples.raters, items, est, low, high)

    def compute_block_cuts(rows: slice) -> Floats:
        indices = panel[rows]
        series, scale = stages[rater[rows, None], items[indices]], est[indices]
        smoothed = smooth_ratings(series, low[indices], high[indices], fill_missing=fill_missing)
        return find_crossings(fit_isotonic(smoothed, scale), boundaries).interpolate(scale)

    blocks = split_rows((len(panel), items.shape[1]), _MAX_BLOCK_ELEMENTS)
    return compute_column_means(np.vstack(list(map(compute_block_cuts, blocks)))[inverse.T])


def _find_distinct_series(raters: Ints, *attributes: Array) -> tuple[Ints, Ints, Ints]:
    """Return the panel and rater (S,) of each distinct series, and the (B, R) inverse indices.

    Consecutive panels with equal `attributes` (B, ...) share the series of each of their `raters`.
    """
    rows = np.column_stack(attributes)
    run = np.append(0, (rows[1:] != rows[:-1]).any(axis=1).cumsum())
    keys = run[:, None] * (raters.max() + 1) + raters
    _, first_indices, inverse = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return (
        first_indices // raters.shape[1],
        raters.ravel()[first_indices],
        inverse.reshape(raters.shape),
    )
