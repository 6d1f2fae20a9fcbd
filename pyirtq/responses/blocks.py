"""Responses as codes, and the indicator blocks that turn sums over answers into matrix products.

Shapes: N persons, J items, C score categories counted over all items, Q columns of a table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array, get_index_dtype

from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.numerics.blocks import map_blocks, split_rows, sum_blocks
from pyirtq.responses.categories import Categories
from pyirtq.responses.sparse import (
    UNANSWERED,
    SparseAnswers,
    Storage,
    expand_storage,
    is_sparse_density,
    to_answers,
)

_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Indicators:
    """The indicator matrix of the categories that n persons scored."""

    matrix: Any
    """(n, C) of 0 and 1, dense or sparse; without the columns of score 0 if `omits_zero`."""
    categories: Categories
    omits_zero: bool
    """True for complete responses, where a score of 0 follows from the other columns."""

    def sum_by_person(self, table: Floats) -> Floats:
        """Return each person's (n, Q) sum of the rows of `table` at the categories scored."""
        if not self.omits_zero:
            return self._multiply_table(table)
        categories = self.categories
        sums = self._multiply_table(
            table.take(categories.above_zero, 0) - table.take(categories.zero_below, 0)
        )
        sums += table.take(categories.first, 0).sum(axis=0)
        return sums

    def _multiply_table(self, table: Floats) -> Floats:
        if not isinstance(self.matrix, np.ndarray):
            return np.asarray(self.matrix @ table)
        # Stored column by column, the product is much faster to reduce over its short rows.
        return np.asarray((table.T @ self.matrix.T).T)

    def sum_by_category(self, weights: Floats) -> Floats:
        """Return each category's (C, Q) sum of the (n, Q) `weights` of those who scored it."""
        if not self.omits_zero:
            return np.asarray(self.matrix.T @ weights)
        counts = np.zeros((len(self.categories.item), weights.shape[1]))
        counts[self.categories.above_zero] = self.matrix.T @ weights
        counts[self.categories.first] = weights.sum(axis=0) - self.categories.sum_by_item(counts)
        return counts


@dataclass(frozen=True, eq=False)
class Responses:
    """Checked scores of N persons on J items."""

    storage: Storage
    """Scores from 0 to cats − 1. Never written to: it may be the caller's."""
    categories: Categories

    def __post_init__(self) -> None:
        # At this density, a byte per cell is at most twice the size of the answers, and faster.
        if isinstance(self.storage, SparseAnswers) and not self.storage.is_sparse:
            object.__setattr__(self, "storage", self.storage.to_codes())

    def __len__(self) -> int:
        return len(self.storage)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.storage.shape

    @property
    def codes(self) -> Ints:
        """(N, J) with `UNANSWERED`. If `is_sparse`, read `answers`: large long data raises."""
        return expand_storage(self.storage)

    @cached_property
    def is_complete(self) -> bool:
        if isinstance(self.storage, SparseAnswers):
            return False
        return bool(self.storage.min(initial=0) != UNANSWERED)

    @cached_property
    def n_answered(self) -> Ints:
        """(N,)."""
        if isinstance(self.storage, SparseAnswers):
            return np.diff(self.storage.starts)
        if self.is_complete:
            return np.full(len(self), self.shape[1])
        return self._sum_rows(lambda codes: (codes != UNANSWERED).view(np.int8))

    @cached_property
    def test_length(self) -> int:
        """The least integer above the mean number of answers per person."""
        return int(self.n_answered.mean()) + 1

    @cached_property
    def is_sparse(self) -> bool:
        return not self.is_complete and is_sparse_density(int(self.n_answered.sum()), self.shape)

    @cached_property
    def sum_scores(self) -> Ints:
        """(N,) with an unanswered item as 0."""
        if isinstance(self.storage, SparseAnswers):
            return self.storage.sum_by_person(self.storage.score)
        sums = self._sum_rows(lambda codes: codes)
        if not self.is_complete:
            sums -= UNANSWERED * (self.shape[1] - self.n_answered)
        return sums

    def compute_max_sum_scores(self) -> Ints:
        """Return the (N,) highest possible sum on the items that each person answered."""
        max_scores = self.categories.cats - 1
        if self.is_sparse:
            return self.answers.sum_by_person(max_scores[self.answers.item])
        return np.asarray(np.einsum("nj,j->n", self.codes != UNANSWERED, max_scores))

    def find_answered_items(self) -> Bools:
        """Return the (J,) mask of the items with any response."""
        if isinstance(self.storage, SparseAnswers):
            return self.count_item_responses() > 0
        return np.asarray(self.storage.max(axis=0, initial=UNANSWERED) != UNANSWERED)

    def find_respondents(self, item: int) -> Bools:
        """Return the (N,) mask of the persons who answered `item`."""
        if isinstance(self.storage, SparseAnswers):
            return self.storage.sum_by_person(self.storage.item == item) > 0
        return np.asarray(self.storage[:, item] != UNANSWERED)

    def count_item_responses(self) -> Ints:
        """Return the (J,) number of responses to each item."""
        if isinstance(self.storage, SparseAnswers):
            return np.bincount(self.storage.item, minlength=self.shape[1])
        codes, blocks = self.storage, split_rows(self.shape, max_elements=2**21)
        counts = sum_blocks(
            lambda rows: (codes[rows] != UNANSWERED).sum(axis=0, dtype=np.int32), blocks
        )
        return np.asarray(counts, dtype=np.intp)

    def _sum_rows(self, transform: Callable[[Ints], Ints]) -> Ints:
        # The narrower the integers, the more of them one instruction adds.
        sum_dtype = np.result_type(self.codes, np.min_scalar_type(-len(self.categories.item)))

        def sum_block(rows: slice) -> Ints:
            return np.asarray(np.einsum("nj->n", transform(self.codes[rows]), dtype=sum_dtype))

        chunks = map_blocks(sum_block, split_rows(self.shape, max_elements=2**21))
        return np.concatenate(chunks, dtype=np.intp)

    @cached_property
    def answers(self) -> SparseAnswers:
        return to_answers(self.storage)

    def take(self, persons: Array | slice = _ALL, items: Array | None = None) -> Responses:
        """Return the responses of `persons` to `items`, each selected by index or mask."""
        storage = self.storage
        if isinstance(storage, SparseAnswers):
            storage = storage if persons is _ALL else storage.take_persons(persons)
            storage = storage if items is None else storage.take_items(items)
        else:
            storage = storage[persons] if items is None else storage[persons][:, items]
        cats = self.categories.cats
        return Responses(storage, self.categories if items is None else Categories(cats[items]))

    def split_persons(self, column_count: int) -> list[slice]:
        """Return row blocks sized for products with a table of `column_count` columns."""
        width = self.n_answered.mean() if self.is_sparse else len(self.categories.item)
        # Each block also reads a whole table, so a large bank needs more rows per block.
        min_elements = min(4 * len(self.categories.item) * column_count, 2**23)
        if self.is_sparse:
            _ = self.answers  # Fill the cache before the threads start.
        return split_rows(
            (len(self), int(width) + column_count), max_elements=max(2**17, min_elements)
        )

    def split_by_answers(self, max_answer_count: int) -> list[slice]:
        """Return row blocks of about `max_answer_count` answers."""
        return split_rows((len(self), self.test_length), max_answer_count)

    def make_indicators(self, rows: slice) -> Indicators:
        """Return the indicators of the persons in `rows`."""
        if self.is_sparse:
            return Indicators(self._make_sparse_indicators(rows), self.categories, omits_zero=False)
        codes, categories = self.codes[rows], self.categories
        columns = categories.above_zero if self.is_complete else slice(None)
        scores = categories.score[columns].astype(
            np.result_type(codes, np.min_scalar_type(-categories.cats.max()))
        )
        if len(scores) > codes.shape[1]:
            by_item = np.ascontiguousarray(codes.T)
            codes = (by_item[categories.item[columns]] == scores[:, None]).T.view(np.int8)
        return Indicators(codes.astype(float), categories, omits_zero=self.is_complete)

    def _make_sparse_indicators(self, rows: slice) -> Any:
        first, last, _ = rows.indices(len(self))
        starts = self.answers.starts[first : last + 1]
        elements = slice(starts[0], starts[-1])
        index_type = get_index_dtype(maxval=starts[-1])
        columns = self.categories.first.astype(index_type).take(self.answers.item[elements])
        columns += self.answers.score[elements]
        csr_arrays = np.ones(len(columns)), columns, (starts - starts[0]).astype(index_type)
        return csr_array(csr_arrays, shape=(last - first, len(self.categories.item)))
