"""Merging the cells of a contingency table whose expected counts are too small."""

import numpy as np

from pyirtq.core.types import Floats, Ints


def merge_small_cells(expected: list[float], min_count: float) -> tuple[list[int], list[int]]:
    """Merge adjacent cells, from both ends inwards, until each has `min_count` or one is left.

    Returns
    -------
    starts
        The index of the first cell of each merged cell.
    label_indices
        The cell whose label each merged cell takes: the small one that was merged last.
    """
    counts = list(expected)
    starts = list(range(len(counts)))
    label_indices = starts.copy()
    # Counts only increase, so every remaining small cell lies between `low` and `high`.
    low, high = 0, len(counts) - 1
    while len(counts) > 1:
        while low <= high and counts[low] >= min_count:
            low += 1
        if low > high:
            break
        while counts[high] >= min_count:
            high -= 1
        center, last = len(counts) // 2, len(counts) - 1
        small = low if low <= center else high
        left = small if small <= center and small < last else small - 1
        low, high = min(low, left), max(high - 1, left)
        counts[left] += counts[left + 1]
        label_indices[left] = label_indices[small]
        del counts[left + 1], label_indices[left + 1], starts[left + 1]
    return starts, label_indices


def merge_rows(observed: Ints, expected: Floats, min_count: float) -> tuple[Ints, Floats, Ints]:
    """Merge the rows of two (rows, K) tables on each category's `expected` count in turn.

    Returns both tables, and the index of the original row that labels each merged row.
    """
    row_indices = np.arange(len(expected))
    for category in range(expected.shape[1]):
        starts, label_indices = merge_small_cells(expected[:, category].tolist(), min_count)
        if len(starts) < len(expected):
            row_indices = row_indices.take(label_indices)
            observed, expected = (
                np.add.reduceat(observed, starts),
                np.add.reduceat(expected, starts),
            )
    return observed, expected, row_indices


def merge_categories(observed: Ints, expected: Floats, min_count: float) -> tuple[Floats, Floats]:
    """Merge the cells within each row of two (rows, K) tables.

    The merged cells are aligned left and padded with NaN to the length of the longest row.
    """
    n_rows, n_categories = expected.shape
    start_mask = np.ones(expected.shape, dtype=bool)
    for row in np.flatnonzero((expected < min_count).any(axis=1)):
        start_mask[row] = False
        start_mask[row, merge_small_cells(expected[row].tolist(), min_count)[0]] = True
    n_cells = start_mask.sum(axis=1, keepdims=True)
    filled_mask = np.arange(n_cells.max() if n_rows else n_categories) < n_cells
    merged = np.full((2, *filled_mask.shape), np.nan)
    counts = np.stack([observed.ravel(), expected.ravel()])
    merged[:, filled_mask] = np.add.reduceat(counts, np.flatnonzero(start_mask), axis=1)
    return merged[0], merged[1]
