"""Observed category counts, for examinees sorted so that each group is a contiguous run.

Shapes: N persons, J items of which n are counted, G runs, K score categories.
"""

import numpy as np

from pyirtq.core.types import Ints
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.responses.sparse import SparseAnswers, Storage

_MAX_CODES_PER_BLOCK = 2**19


def transpose_in_order(codes: Storage, order: Ints) -> Storage:
    """Return the rows `order` of the persons × items `codes` as a contiguous (J, N) copy."""
    if isinstance(codes, SparseAnswers):
        return codes.take_persons(order).transpose()
    codes_by_item = np.empty((codes.shape[1], len(order)), dtype=codes.dtype)

    def fill_items(items: slice) -> None:
        # Without mode="clip", `take` writes to a buffer first.
        codes.T[items].take(order, axis=1, out=codes_by_item[items], mode="clip")

    def fill_persons(persons: slice) -> None:
        codes_by_item[:, persons] = codes[order[persons]].T

    if codes.flags.f_contiguous:
        map_blocks(fill_items, split_rows(codes_by_item.shape, _MAX_CODES_PER_BLOCK))
    else:
        map_blocks(fill_persons, split_rows(codes_by_item.shape[::-1]))
    return codes_by_item


def count_in_runs(codes_by_item: Ints, run_lengths: Ints, cats: int) -> Ints:
    """Return (n, G, K) counts of the (n, N) `codes_by_item`. A missing response counts as 0."""
    counts = np.zeros((len(codes_by_item), len(run_lengths), cats), dtype=np.intp)
    occupied = np.flatnonzero(run_lengths)
    starts = (np.cumsum(run_lengths) - run_lengths)[occupied]

    def count_items(items: slice) -> None:
        for score in range(1, cats):
            indicators = (codes_by_item[items] == score).view(np.int8)
            counts[items, occupied, score] = np.add.reduceat(indicators, starts, 1, np.int32)

    map_blocks(count_items, split_rows(codes_by_item.shape, _MAX_CODES_PER_BLOCK))
    counts[..., 0] = run_lengths - counts.sum(axis=2)
    return counts
