"""Standard errors and confidence limits of the mean and the median of raters' cuts.

`values` is (R, N): R raters in each of N independent columns, with NaN for an absent rater.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.special import bdtr, ndtri, stdtrit

from pyirtq.core.types import Floats, Ints
from pyirtq.cuts.result import describe_columns

STANDARD_LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class CutLimits:
    """N cuts with their uncertainty. Every field is (N,), and NaN where it is unavailable."""

    cut: Floats
    se: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def from_se(cls, cut: Floats, se: Floats, count: Ints, level: float) -> Self:
        """Return the t limits for `count` raters."""
        margin = compute_t_multiple(count, level) * se
        return cls(cut, se, cut - margin, cut + margin)

    def add_normal_error(self, se: Floats, level: float) -> Self:
        """Return the limits widened in quadrature by an independent error with the known `se`."""
        margin = ndtri((1 + level) / 2) * se
        return type(self)(
            self.cut,
            np.hypot(self.se, se),
            self.cut - np.hypot(self.cut - self.lower, margin),
            self.cut + np.hypot(self.upper - self.cut, margin),
        )


def compute_t_multiple(count: Ints, level: float | Floats) -> Floats:
    """Return the two-sided t quantile for samples of size `count`; NaN below 2."""
    return np.asarray(stdtrit(count - 1.0, (1 + level) / 2))


def estimate_mean(values: Floats, level: float) -> CutLimits:
    """Return the column means with Student's t limits."""
    count, mean, sd = describe_columns(values)
    return CutLimits.from_se(mean, sd / np.sqrt(count), count, level)


def select_middle_values(values: Floats) -> Floats:
    """Return the (2, N) lower and upper middle values of each column, equal if its count is odd."""
    count = (~np.isnan(values)).sum(axis=0)
    return _take_ranks(np.sort(values, axis=0), np.array([(count + 1) // 2, count // 2 + 1]))


def estimate_median(values: Floats, level: float) -> CutLimits:
    """Return the column medians with limits from the order statistics.

    The standard error is the one that gives a t interval the width of the 95% interval. Unlike
    the jackknife's, it is consistent for a median.
    """
    count, median = (~np.isnan(values)).sum(axis=0), select_middle_values(values).mean(axis=0)
    lower, upper = _compute_median_limits(values, median, STANDARD_LEVEL)
    se = (upper - lower) / (2 * compute_t_multiple(count, STANDARD_LEVEL))
    return CutLimits(median, se, *_compute_median_limits(values, median, level))


def _compute_median_limits(values: Floats, median: Floats, level: float) -> tuple[Floats, Floats]:
    """Return Hettmansperger and Sheather's interpolated order statistics.

    Where even the range covers less than `level`, as for five raters at 95%, no distribution-free
    interval exists. The range is then extended by as much as the limits for normal values grow
    from its coverage to `level`.
    """
    count, _, sd = describe_columns(values)
    ordered, ranks = np.sort(values, axis=0), np.arange(1, len(values) + 1)[:, None]

    def compute_coverage(rank: Ints) -> Floats:
        """Return the probability that the values of `rank` from each end enclose the median."""
        return np.asarray(1 - 2 * bdtr(np.minimum(rank - 1, count), count, 0.5))

    rank = (compute_coverage(ranks) >= level).sum(axis=0)
    outer_coverage, inner_coverage = compute_coverage(rank), compute_coverage(rank + 1)
    fraction = (outer_coverage - level) / (outer_coverage - inner_coverage)
    weight = (count - rank) * fraction / (rank + (count - 2 * rank) * fraction)
    outer = _take_ranks(ordered, np.array([rank, count + 1 - rank]))
    inner = _take_ranks(ordered, np.array([rank + 1, count - rank]))
    interpolated = outer + weight * (inner - outer)

    # The variance of a normal median in units of σ², to within 4% for every count.
    variance_ratio = np.pi / 2 / (count + np.where(count % 2, 0.5, 1.25))
    multiple = compute_t_multiple(count, level) - compute_t_multiple(count, inner_coverage)
    extension = multiple * sd * np.sqrt(variance_ratio)
    lower, upper = np.where(rank > 0, interpolated, inner + np.outer([-1, 1], extension))
    return np.minimum(lower, median), np.maximum(upper, median)


def _take_ranks(ordered: Floats, ranks: Ints) -> Floats:
    """Return the elements of the sorted columns at the 1-based `ranks`, clipped to 1 to R."""
    return np.take_along_axis(ordered, np.clip(ranks, 1, len(ordered)) - 1, axis=0)
