"""Searches and counts in the (n, J) codes of a table or of one of its partitions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyirtq.core.types import Array, Bools, Ints
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.responses.sparse import UNANSWERED

MIN_UNUSED_SCORES = 4

_PREVIEW_ROW_COUNT = 2000
_MERGED_ROW_COUNT = 64

type CellPredicate = Callable[[Ints, Ints], Bools]
"""A function of scores and their item indices, which broadcast against each other."""


class CellMatch(NamedTuple):
    """The first cell that satisfies a predicate, and the number of all that do."""

    row: int
    item: int
    score: int
    match_count: int


def select_rows(predicate: Callable[[Ints], Bools], codes: Ints) -> Ints:
    """Return the rows of `codes` in the mask that `predicate` computes from them."""
    mask = predicate(codes)
    # NumPy would first transpose column-major `codes` in memory.
    return codes.T.compress(mask, axis=1).T if codes.flags.fnc else codes.compress(mask, axis=0)


def find_used_scores(limit: int, codes: Ints) -> Ints:
    """Return the distinct `codes`, or those of the first rows if they have no gap below `limit`."""
    preview = pd.unique(codes[:_PREVIEW_ROW_COUNT].reshape(-1, order="A"))
    has_gap = has_gap_below(limit, preview, lowest=0)
    return pd.unique(codes.reshape(-1, order="A")) if has_gap else preview


def count_scores(items: Ints, max_score: int, codes: Ints) -> Ints:
    """Return the (n, `max_score` + 1) frequencies of the scores on n `items`."""
    columns = (codes[:, item] - np.int16(UNANSWERED) for item in items)
    return np.array([np.bincount(column, minlength=max_score + 2)[1:] for column in columns])


def find_cells(predicate: CellPredicate, codes: Ints) -> tuple[int, CellMatch]:
    """Return the number of rows, and the match of `predicate`, whose count may be 0."""
    mask = predicate(codes, np.arange(codes.shape[1]))
    row, item = divmod(int(mask.argmax()), codes.shape[1])
    return len(codes), CellMatch(row, item, int(codes[row, item]), int(np.count_nonzero(mask)))


def compute_max_scores(codes: Ints) -> Ints:
    """Return the (J,) column maxima of `codes`."""
    blocks = split_rows(codes.shape, max_elements=2**22)
    return np.asarray(
        np.max(map_blocks(lambda rows: _compute_column_maxima(codes[rows]), blocks), axis=0)
    )


def _compute_column_maxima(codes: Ints) -> Ints:
    """Return the column maxima of `codes`, merging short rows since NumPy's cost is per row."""
    merged_count, width = len(codes) // _MERGED_ROW_COUNT * _MERGED_ROW_COUNT, codes.shape[1]
    if merged_count and codes.flags.c_contiguous:
        maxima = codes[:merged_count].reshape(-1, _MERGED_ROW_COUNT * width).max(axis=0)
        codes = np.concatenate([maxima.reshape(-1, width), codes[merged_count:]])
    return np.asarray(codes.max(axis=0))


def has_gap_below(code: int, used: Array, lowest: int) -> bool:
    """Return whether several scores from `lowest` up to `code` are not in `used`."""
    return bool(np.isin(np.arange(lowest, code), used, invert=True).sum() >= MIN_UNUSED_SCORES)
