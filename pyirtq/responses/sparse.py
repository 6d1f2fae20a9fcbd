"""The answered cells of a table of scores, in memory proportional to their number.

Shapes: N persons, J items, A answers.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array, get_index_dtype

from pyirtq.core.errors import InputError
from pyirtq.core.types import Array, Ints
from pyirtq.numerics.blocks import map_blocks, split_rows

UNANSWERED = -1

_MAX_SPARSE_DENSITY = 0.12
"""The proportion of answered cells below which sparse products are faster than dense ones."""
_MAX_EXPANDED_SIZE = 2**26


def is_sparse_density(answer_count: int, shape: tuple[int, ...]) -> bool:
    """Return whether a table of `shape` with `answer_count` answers is processed as sparse."""
    return answer_count < _MAX_SPARSE_DENSITY * shape[0] * shape[1]


@dataclass(frozen=True, eq=False)
class SparseAnswers:
    """The answered cells in CSR order: by person, then by item."""

    starts: Ints
    """(N + 1,) person i's answers are those from `starts[i]` up to `starts[i + 1]`."""
    item: Ints
    """(A,)."""
    score: Ints
    """(A,)."""
    item_count: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.item_count

    @property
    def is_sparse(self) -> bool:
        return is_sparse_density(len(self.item), self.shape)

    def get_persons(self) -> Ints:
        """Return the (A,) person of each answer."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    def sum_by_person(self, values: Array) -> Ints:
        """Return the (N,) sums of the (A,) integer `values`."""
        sums = np.zeros(len(values) + 1, dtype=np.intp)
        np.cumsum(values, dtype=np.intp, out=sums[1:])
        return np.diff(sums[self.starts])

    def take_persons(self, persons: Array | slice) -> SparseAnswers:
        """Return the answers of `persons`, selected by index, mask or slice."""
        return _from_matrix(self._matrix[persons])

    def take_items(self, items: Array) -> SparseAnswers:
        """Return the answers to `items`, selected by index or mask."""
        return _from_matrix(self._matrix[:, items])

    def move_items(self, indices: Ints, item_count: int) -> SparseAnswers:
        """Return the answers with item j at `indices[j]` among `item_count` items."""
        item = indices.astype(np.int32).take(self.item)
        if (np.diff(indices) > 0).all():
            return SparseAnswers(self.starts, item, self.score, item_count)
        return _from_matrix(SparseAnswers(self.starts, item, self.score.copy(), item_count)._matrix)

    def transpose(self) -> SparseAnswers:
        """Return the answers by item, then by person: the two axes swap their roles."""
        return _from_matrix(self._matrix.T.tocsr())

    @cached_property
    def _matrix(self) -> Any:
        """(N, J), in which a score of 0 is a stored element."""
        starts = self.starts.astype(get_index_dtype(maxval=len(self.item)))
        return csr_array((self.score, self.item, starts), shape=self.shape)

    def to_codes(self) -> Ints:
        """Return the (N, J) table of scores, with `UNANSWERED` in the other cells."""
        codes = np.full(self.shape, UNANSWERED, dtype=self.score.dtype)
        codes[self.get_persons(), self.item] = self.score
        return codes


type Storage = Ints | SparseAnswers
"""Scores as an (N, J) array with `UNANSWERED`, or as the answers alone."""


def expand_storage(storage: Storage) -> Ints:
    """Return `storage` as an (N, J) array. Raise `InputError` if it is large and sparse."""
    if not isinstance(storage, SparseAnswers):
        return storage
    person_count, item_count = storage.shape
    if storage.is_sparse and person_count * item_count > _MAX_EXPANDED_SIZE:
        raise InputError(
            t"`data` has {len(storage.item):,} responses of {person_count:,} examinees to "
            t"{item_count:,} items. This method is for fixed forms and needs a cell for every "
            t"examinee and item; pass the responses to one form at a time."
        )
    return storage.to_codes()


def to_codes(storage: Storage) -> Ints:
    """Return `storage` as an (N, J) array, whatever its size."""
    return storage.to_codes() if isinstance(storage, SparseAnswers) else storage


def take_rows(storage: Storage, rows: Array) -> Storage:
    """Return the `rows` of `storage`, selected by index or mask."""
    return storage.take_persons(rows) if isinstance(storage, SparseAnswers) else storage[rows]


def get_row_answers(storage: Storage, row: int) -> tuple[Ints, Ints]:
    """Return the answered columns of one `row` of `storage`, and their scores."""
    if isinstance(storage, SparseAnswers):
        elements = slice(storage.starts[row], storage.starts[row + 1])
        return storage.item[elements], storage.score[elements]
    columns = np.flatnonzero(storage[row] != UNANSWERED)
    return columns, storage[row].take(columns)


def gather_rows(storage: Storage, rows: Ints) -> tuple[Ints, Ints]:
    """Return the columns with an answer in any of `rows`, and the codes of that subtable."""
    if not isinstance(storage, SparseAnswers):
        codes = storage[rows]
        columns = np.flatnonzero(codes.max(axis=0) != UNANSWERED)
        return columns, codes if len(columns) == codes.shape[1] else codes.take(columns, axis=1)
    answers = storage.take_persons(rows)
    columns, inverse = np.unique(answers.item, return_inverse=True)
    return columns, SparseAnswers(answers.starts, inverse, answers.score, len(columns)).to_codes()


def to_answers(storage: Storage) -> SparseAnswers:
    """Return the answered cells of `storage`."""
    if isinstance(storage, SparseAnswers):
        return storage
    codes = storage

    def search_block(rows: slice) -> tuple[Ints, Ints, Ints]:
        block = codes[rows].ravel()
        elements = np.flatnonzero(block != UNANSWERED)
        starts = elements.searchsorted(np.arange(rows.stop - rows.start + 1) * codes.shape[1])
        return np.diff(starts), (elements % codes.shape[1]).astype(np.int32), block[elements]

    blocks = split_rows(codes.shape, max_elements=2**21) or [slice(0, 0)]
    counts, item, score = map(np.concatenate, zip(*map_blocks(search_block, blocks), strict=True))
    return SparseAnswers(np.append([0], np.cumsum(counts)), item, score, codes.shape[1])


def stack_answers(tables: list[SparseAnswers]) -> SparseAnswers:
    """Return the persons of all `tables`, which have the same items."""
    counts = np.concatenate([np.diff(table.starts) for table in tables])
    return SparseAnswers(
        np.append([0], np.cumsum(counts)),
        np.concatenate([table.item for table in tables]),
        np.concatenate([table.score for table in tables]),
        tables[0].item_count,
    )


def _from_matrix(matrix: Any) -> SparseAnswers:
    matrix.sort_indices()
    item = matrix.indices.astype(np.int32, copy=False)
    return SparseAnswers(matrix.indptr.astype(np.intp), item, matrix.data, matrix.shape[1])
