"""Item and test statistics from sums over the examinees.

Shapes: N persons, J items. All sums are whole numbers and are kept exact, so a constant score
has a variance of exactly 0, and no result depends on the order of the examinees. No J × J
matrix is formed: time and memory are linear in the number of items too.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pyirtq.core.types import Floats, Ints
from pyirtq.numerics.blocks import ELEMENTS_PER_BLOCK, map_blocks, split_rows, sum_blocks
from pyirtq.responses.codes import ScoreTable

_EXACT_IN_FLOAT32 = 2**24
_GUARD_BITS = 80
_MIN_RELATIVE_VARIANCE = math.sqrt(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class ScoreMoments:
    """First and second moments, with divisor N − 1. The rest is the total less one item."""

    total_counts: Ints
    """The number of persons with each total score from 0 to the highest."""
    total_variance: float
    item_sum: Ints
    item_variance: Floats
    rest_variance: Floats
    discrimination_raw: Floats
    discrimination_corrected: Floats

    @property
    def alpha(self) -> float:
        summed = math.fsum(self.item_variance.tolist())
        return float(_compute_alpha(len(self.item_sum), summed, self.total_variance))

    @property
    def alpha_removed(self) -> Floats:
        variances = self.item_variance.tolist()
        summed = math.fsum(variances)
        # Carrying the rounding error along gives the exact sum of the others, as R has it.
        error = math.fsum([*variances, -summed])
        others = np.array([math.fsum((summed, error, -variance)) for variance in variances])
        return _compute_alpha(len(variances) - 1, others, self.rest_variance)

    @property
    def sem(self) -> float:
        return math.sqrt(self.total_variance) * float(np.sqrt(np.maximum(1 - self.alpha, 0)))


def compute_correlation(covariance: Any, variance: Any, other_variance: Any, n: int) -> Floats:
    """Return Pearson's r from `n` (`n` − 1) times the second moments; NaN for a constant."""
    # R's steps, each rounded once, because in small samples r often lies on a rounding tie.
    pairs = n * (n - 1) or math.nan
    product = (np.asarray(covariance, dtype=object) / pairs).astype(float)
    compute_sd = np.vectorize(_compute_ratio_root, otypes=[float])
    sd_product = compute_sd(variance, pairs) * compute_sd(other_variance, pairs)
    return np.asarray(np.clip(product / np.where(sd_product > 0, sd_product, np.nan), -1, 1))


def _compute_ratio_root(dividend: float, divisor: float) -> float:
    """Return the square root of `dividend` / `divisor`, without rounding the ratio first."""
    if not (0 < dividend < math.inf and divisor > 0):
        return math.nan
    numerator, denominator = dividend.as_integer_ratio()
    denominator *= int(divisor)
    return math.isqrt(numerator * denominator << 2 * _GUARD_BITS) / (denominator << _GUARD_BITS)


def _compute_alpha(n_items: int, summed_variance: Any, total_variance: Any) -> Floats:
    factor = n_items / (n_items - 1) if n_items > 1 else np.nan
    denominator = np.where(total_variance > 0, total_variance, np.nan)
    return np.asarray(factor * (1 - summed_variance / denominator))


def _sum_scores(max_score: int, codes: Ints) -> tuple[Ints, Ints]:
    """Return the (3, J) sums of scores, squares and products with the total, and its counts."""
    n, n_items = codes.shape
    max_sum = max(ELEMENTS_PER_BLOCK, n_items) * max_score**2
    dtype = np.float32 if max_sum <= _EXACT_IN_FLOAT32 else np.float64
    totals = np.empty(n, dtype=np.intp)

    def sum_block(rows: slice) -> Ints:
        block: Floats = codes[rows].astype(dtype)
        ones = np.ones(max(block.shape), dtype=dtype)
        totals[rows] = total = block @ ones[:n_items]
        linear = ones[: len(block)] @ block
        squared = linear if max_score == 1 else np.einsum("ij,ij->j", block, block)
        return np.array([linear, squared, total @ block]).astype(np.int64)

    return sum_blocks(sum_block, split_rows(codes.shape)), np.bincount(totals)


def compute_moments(scores: ScoreTable, max_score: int) -> ScoreMoments:
    """Return the moments of complete `scores` from 0 to `max_score`."""
    sums, counts = zip(*scores.map_codes(partial(_sum_scores, max_score)), strict=True)
    n, summed, size = scores.shape[0], np.sum(sums, axis=0), max(map(len, counts))
    # Python's integers can't overflow.
    item_sum, squares, products = summed.astype(object)
    item = n * squares - item_sum * item_sum
    with_total = n * products - item_sum * item_sum.sum()
    total = with_total.sum()
    rest = total - 2 * with_total + item

    divisor = n * (n - 1) or math.nan

    return ScoreMoments(
        np.sum([np.pad(values, (0, size - len(values))) for values in counts], axis=0),
        total_variance=total / divisor,
        item_sum=summed[0],
        item_variance=(item / divisor).astype(float),
        rest_variance=(rest / divisor).astype(float),
        discrimination_raw=compute_correlation(with_total, item, total, n),
        discrimination_corrected=compute_correlation(with_total - item, item, rest, n),
    )


def _describe_totals(scale: Floats, codes: Ints) -> tuple[int, float, float]:
    """Return the count, mean and centered sum of squares of the totals weighted by `scale`."""
    chunks = map_blocks(lambda rows: codes[rows].astype(float) @ scale, split_rows(codes.shape))
    totals = np.concatenate(chunks)
    return len(totals), totals.mean(), ((totals - totals.mean()) ** 2).sum()


def compute_standardized_alpha(scores: ScoreTable, item_variance: Floats) -> float:
    """Return alpha of the items scaled to variance 1. Constant items count towards their number."""
    nonconstant_mask = item_variance > 0
    if not nonconstant_mask.any():
        return math.nan
    if nonconstant_mask.sum() == 1:
        return 0.0
    scale = np.where(nonconstant_mask, item_variance, np.inf) ** -0.5
    sizes, means, squares = np.transpose(scores.map_codes(partial(_describe_totals, scale)))
    between_squares = sizes @ (means - sizes / sizes.sum() @ means) ** 2
    total_variance = (squares.sum() + between_squares) / (sizes.sum() - 1)
    if total_variance <= _MIN_RELATIVE_VARIANCE * nonconstant_mask.sum():
        return math.nan
    return float(_compute_alpha(len(nonconstant_mask), nonconstant_mask.sum(), total_variance))
