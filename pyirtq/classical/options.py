"""Option frequencies, and their point-biserial correlations with the total score.

Shapes: N persons, J items, C options counted over all items, item by item; L distinct
options in the whole test; S summed scores.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyirtq.classical.answers import N_OTHER_CODES
from pyirtq.classical.moments import compute_correlation
from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.numerics.blocks import ELEMENTS_PER_BLOCK, map_blocks, split_rows, sum_blocks
from pyirtq.responses.categories import Categories

_CANCELLATION_TOLERANCE = 1e-13


@dataclass(frozen=True, eq=False)
class OptionStatistics:
    """Counts and point-biserial correlations, in any one shape."""

    freq: Ints
    pb_raw: Floats
    pb_corrected: Floats
    """With the total less the item's own score."""

    def __getitem__(self, indices: Any) -> OptionStatistics:
        return OptionStatistics(
            self.freq[indices], self.pb_raw[indices], self.pb_corrected[indices]
        )


def sum_by_option(
    codes: Ints, options: Categories, total: Array | None = None, min_code: int = 0
) -> Array:
    """Return the (1, C) counts of (N, J) `codes` from `min_code` up, or with `total` (2, C).

    The second row holds the sums of the (N,) `total` over the persons who chose each option.
    """
    offsets, size = options.first - min_code, len(options.item)

    def count_block(rows: slice) -> Array:
        indices = np.add(codes[rows], offsets, order="C").ravel()
        counts: list[Array] = [np.bincount(indices, minlength=size)]
        if total is not None:
            counts.append(np.bincount(indices, np.repeat(total[rows], len(offsets)), size))
        return np.array(counts)

    return sum_blocks(count_block, split_rows(codes.shape, max(ELEMENTS_PER_BLOCK, size)))


def sum_by_choice(codes: Ints, option_count: int, total: Floats | None = None) -> Array:
    """Return `sum_by_option` as (1 or 2, J, L + 4); a code, even a negative one, is its index."""
    width = option_count + N_OTHER_CODES
    sums = sum_by_option(codes, Categories(np.full(codes.shape[1], width)), total, -N_OTHER_CODES)
    return np.roll(sums.reshape(len(sums), -1, width), -N_OTHER_CODES, axis=2)


def sum_by_choice_and_score(codes: Ints, option_count: int, scores: Ints, values: Floats) -> Floats:
    """Return the (V, J, L + 4) sums of the columns of (V, S) `values` at the (N,) `scores`.

    One cross-tabulation per item gives all V sums, faster than `sum_by_choice` gives two.
    """
    width, score_count = option_count + N_OTHER_CODES, values.shape[1]
    size = score_count * width
    offsets = (scores * width + N_OTHER_CODES).astype(np.min_scalar_type(-size))

    def sum_item(item: int) -> Floats:
        counts = sum(
            np.bincount(codes[rows, item] + offsets[rows], minlength=size)
            for rows in split_rows((len(codes), 1), max(ELEMENTS_PER_BLOCK, size))
        )
        return np.asarray(values @ np.reshape(counts, (score_count, width)))

    sums = np.stack(map_blocks(sum_item, range(codes.shape[1])), axis=1)
    return np.roll(sums, -N_OTHER_CODES, axis=2)


def compute_option_statistics(
    option_sums: Array, options: Categories, points: Array, total: Floats
) -> OptionStatistics:
    """Return (C,) statistics from the (2, C) `option_sums` of `total`; options score `points`."""
    n, (freq, sums) = len(total), option_sums
    # All of these are N (N − 1) times the variance or covariance.
    option_variance = freq * (n - freq)
    total_variance = np.maximum(n * (total * total).sum() - total.sum() ** 2, 0)
    with_total = n * sums - freq * total.sum()
    with_item = freq * (n * points - options.sum_by_item(freq * points)[options.item])
    item_variance = options.sum_by_item(points * with_item)
    rest_variance = total_variance - 2 * options.sum_by_item(points * with_total) + item_variance
    rest_variance[rest_variance <= _CANCELLATION_TOLERANCE * (total_variance + item_variance)] = 0
    return OptionStatistics(
        freq.astype(np.intp),
        compute_correlation(with_total, option_variance, total_variance, n),
        compute_correlation(
            with_total - with_item, option_variance, rest_variance[options.item], n
        ),
    )


def compute_choice_statistics(
    choice_sums: Array, key_mask: Bools, total: Floats
) -> OptionStatistics:
    """Return (J, L + 4) statistics from the (2, J, L + 4) `choice_sums` of `total`."""
    points = np.pad(key_mask, ((0, 0), (0, N_OTHER_CODES))).astype(float)
    options = Categories(np.full(len(points), points.shape[1]))
    sums = choice_sums.reshape(2, -1)
    statistics = compute_option_statistics(sums, options, points.ravel(), total)
    return statistics[np.arange(points.size).reshape(points.shape)]


def shift_total(total: Array) -> Floats:
    """Return `total` minus its first value, which keeps integers exact and a constant 0."""
    return np.asarray(total - float(total[0]))
