"""A table of item scores, wide or long, as small integer codes with labels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_unique
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.tables import get_column_labels, get_index, get_row_labels, to_table
from pyirtq.core.types import Array, Bools, Ints, TableLike, VectorLike
from pyirtq.responses.encoding import SMALL_TABLE_SIZE, Encoder
from pyirtq.responses.long import LongResponses
from pyirtq.responses.scans import (
    MIN_UNUSED_SCORES,
    CellMatch,
    CellPredicate,
    compute_max_scores,
    count_scores,
    find_cells,
    find_used_scores,
    has_gap_below,
    select_rows,
)
from pyirtq.responses.sparse import (
    UNANSWERED,
    SparseAnswers,
    Storage,
    expand_storage,
    take_rows,
    to_codes,
)

_COMMON_MISSING_CODES = (9, 97, 98, 99, 997, 998, 999)
_MIN_RESPONSE_COUNT, _MIN_OUTLIER_COUNT = 30, 3
_MAX_COPY_SIZE = 2**21
_NUMBER_TYPES = {*np.typecodes["AllInteger"], *np.typecodes["Float"]}


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """N examinees' scores on J items. A subclass that stores them otherwise keeps the checks."""

    storage: Storage
    """int8, or int16 where needed."""
    columns: list[str] | None
    index: pd.Index[Any]
    name: str
    """The name of the argument that held the scores."""
    labels: pd.Index[Any] | None = None
    """The `index`, if the caller supplied it."""
    is_borrowed: bool = True
    """Whether `storage` may share memory with the caller's data."""

    @cached_property
    def codes(self) -> Ints:
        """(N, J) with `UNANSWERED` for NA. Large long data raises `InputError`."""
        return expand_storage(self.storage)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.storage.shape

    @property
    def is_long(self) -> bool:
        return isinstance(self.storage, SparseAnswers)

    def match_items(self, ids: Sequence[str], source: str) -> ScoreTable:
        """Return long scores with the columns `ids` of `source`; wide ones match by position."""
        return self

    def map_codes[T](self, function: Callable[[Ints], T]) -> list[T]:
        """Return `function` applied to the codes of each nonempty partition; in memory, one."""
        return [function(self.codes)]

    def take_codes(self, rows: Ints) -> Ints:
        """Return the codes of the ascending `rows`."""
        return to_codes(take_rows(self.storage, rows))

    def filter_rows(self, predicate: Callable[[Ints], Bools]) -> ScoreTable:
        """Return the rows that `predicate` selects from the codes, without their labels."""
        codes = select_rows(predicate, self.codes)
        return ScoreTable(codes, self.columns, pd.RangeIndex(len(codes)), self.name)

    def compute_max_scores(self) -> Ints:
        """Return each item's highest score, or `UNANSWERED` if it has no response."""
        return np.asarray(np.max(self.map_codes(compute_max_scores), axis=0), dtype=np.intp)

    def compute_max_score(self) -> int:
        """Return the highest score of all items."""
        return int(max(self.map_codes(np.max)))

    def find_used_scores(self, limit: int) -> Ints:
        """Return the distinct codes, or some of them if those leave no gap below `limit`."""
        return np.concatenate(self.map_codes(partial(find_used_scores, limit)))

    def count_scores(self, items: Ints, max_score: int) -> Ints:
        """Return the (n, `max_score` + 1) frequencies of the scores on n `items`."""
        return np.asarray(sum(self.map_codes(partial(count_scores, items, max_score))))

    def find_cells(self, predicate: CellPredicate) -> CellMatch | None:
        """Return the first cell, by row, that satisfies `predicate`."""
        results = self.map_codes(partial(find_cells, predicate))
        match_count = sum(match.match_count for _, match in results)
        starts = accumulate((length for length, _ in results), initial=0)
        for start, (_, match) in zip(starts, results, strict=False):
            if match.match_count:
                return match._replace(row=start + match.row, match_count=match_count)
        return None

    def format_examinee(self, row: int) -> str:
        return f"examinee {row + 1}"

    def check_categories(self, cats: Ints, ids: Sequence[str] | Array) -> None:
        """Raise `InputError` for a score that is not below its item's `cats`."""
        if self.compute_max_score() < cats.min() or (self.compute_max_scores() < cats).all():
            return
        if match := self.find_cells(lambda scores, items: scores >= cats[items]):
            row, item, value, invalid_count = match
            raise InputError(
                t"`{self.name}` has {value} for item {ids[item]!r}, which is scored 0 to "
                t"{cats[item] - 1} ({self.format_examinee(row)} of {self.shape[0]}; invalid cells "
                t"in all: {invalid_count}). If {value} means no response, pass missing={value}; "
                t"otherwise recode the scores (they start at 0) or correct the item's `cats`."
            )

    def infer_categories(self) -> Ints:
        """Return each item's highest score + 1, at least 2. Reject an undeclared missing code."""
        max_scores = self.compute_max_scores()
        max_code = max((c for c in _COMMON_MISSING_CODES if c <= max_scores.max()), default=0)
        code = max_code and find_undeclared_missing_code(self.find_used_scores(max_code), lowest=0)
        if code and (match := self.find_cells(lambda scores, _: scores == code)):
            raise InputError(
                t"`{self.name}` has {code} (first for {self.format_examinee(match.row)}, item "
                t"{match.item + 1}), far above the other scores. If {code} means no response, "
                t"pass missing={code}; if it is a real score, give `cats`."
            )
        self._check_no_answer_codes(max_scores)
        return np.maximum(max_scores + 1, 2)

    def _check_no_answer_codes(self, max_scores: Ints) -> None:
        """Raise `InputError` for an item whose values look like answer codes, not like scores."""
        items = np.flatnonzero(max_scores > MIN_UNUSED_SCORES + 1)
        if not len(items):
            return
        frequencies = self.count_scores(items, int(max_scores.max()))
        for item, counts in zip(items, frequencies, strict=True):
            if _has_outlying_codes(counts):
                label = repr(self.columns[item]) if self.columns else item + 1
                values = format_values(np.flatnonzero(counts).tolist(), 10)
                raise InputError(
                    t"`{self.name}` has only the values {values} for item "
                    t"{label}, which would give {max_scores[item] + 1} mostly empty categories. If "
                    t"they are answer codes, score them with a key or recode them; if they are "
                    t"scores, give `cats`."
                )


@dataclass(frozen=True, eq=False)
class LongScoreTable(ScoreTable):
    """The scores of a `LongResponses`."""

    storage: SparseAnswers
    columns: list[str]

    def match_items(self, ids: Sequence[str], source: str) -> ScoreTable:
        check_unique(ids, source)
        indices = pd.Index(ids).get_indexer(pd.Index(self.columns))
        if (unknown_mask := (indices < 0) & (self.compute_max_scores() != UNANSWERED)).any():
            unknown = np.array(self.columns, dtype=object)[unknown_mask]
            raise InputError(
                t"`{self.name}` has responses to item {format_values(unknown)}, which is not in "
                t"`{source}`, whose ids are {format_values(ids)}. Long data is matched by id: "
                t"correct the ids, or drop those rows."
            )
        return replace(self, storage=self.storage.move_items(indices, len(ids)), columns=list(ids))

    def compute_max_scores(self) -> Ints:
        maxima = np.full(self.shape[1], UNANSWERED, dtype=self.storage.score.dtype)
        np.maximum.at(maxima, self.storage.item, self.storage.score)
        return maxima.astype(np.intp)

    def compute_max_score(self) -> int:
        return int(self.storage.score.max(initial=UNANSWERED))

    def find_used_scores(self, limit: int) -> Ints:
        return pd.unique(self.storage.score)

    def count_scores(self, items: Ints, max_score: int) -> Ints:
        answers, width = self.storage.take_items(items), max_score + 1
        counts = np.bincount(answers.item * width + answers.score, minlength=len(items) * width)
        return counts.reshape(-1, width)

    def find_cells(self, predicate: CellPredicate) -> CellMatch | None:
        answers = self.storage
        indices = np.flatnonzero(predicate(answers.score, answers.item))
        if not len(indices):
            return None
        first = indices[0]
        row = int(answers.starts.searchsorted(first, "right")) - 1
        return CellMatch(row, int(answers.item[first]), int(answers.score[first]), len(indices))

    def format_examinee(self, row: int) -> str:
        return f"person {format_value(self.index[row])}, examinee {row + 1}"


def _has_outlying_codes(counts: Ints) -> bool:
    """Return whether the scores with `counts` are consecutive from 0 or 1, then jump: 0, 1, 2, 12.

    A rubric such as 0, 5, 10 or 0, 12, 13, 14 has no such run before its first gap.
    """
    used = np.flatnonzero(counts)
    if len(used) < 3 or counts.sum() < _MIN_RESPONSE_COUNT or 2 * len(used) > used[-1]:
        return False
    run_length = 1 + (np.diff(used) > 1).argmax()
    return bool(
        used[0] <= 1 < run_length
        and used[run_length] - used[run_length - 1] > MIN_UNUSED_SCORES
        and counts[used[run_length:]].max() >= _MIN_OUTLIER_COUNT
    )


def find_undeclared_missing_code(used: Array, lowest: int) -> int | None:
    """Return a common missing code in `used` that is far above the other values, or None."""
    for code in _COMMON_MISSING_CODES:
        if code in used and has_gap_below(code, used, lowest):
            return code
    return None


def read_scores(
    data: TableLike,
    missing: VectorLike = None,
    name: str = "data",
    *,
    one_item: bool = False,
    first_row: int = 0,
) -> ScoreTable:
    """Return the integer scores in `data`; `missing` holds the codes that mean NA.

    A vector is one examinee's scores, or with `one_item` one item's. Messages count the rows
    from `first_row`, the position of `data` in a larger table.
    """
    if isinstance(data, ScoreTable):
        return data
    if isinstance(data, LongResponses):
        answers, persons = data.encode_scores(missing, name), data.persons
        return LongScoreTable(answers, data.items.tolist(), persons, name, persons, False)
    table = to_table(_convert_polars(data), name)
    columns = get_column_labels(table)
    index = get_row_labels(data, len(table))
    if isinstance(table, np.ndarray) and table.ndim == 1:
        table = table[:, None] if one_item else table[None, :]
        if isinstance(data, pd.Series) and not one_item:
            columns = get_column_labels(data.to_frame().T)
        index = index if one_item else pd.RangeIndex(1)
    if isinstance(table, pd.DataFrame):
        index = table.index
    if not table.size:
        raise InputError(t"`{name}` has {len(table)} rows and {table.shape[1]} columns: no scores.")

    def format_location(row: int, item: int) -> str:
        column = f"item {item + 1}" if columns is None else f"column {columns[item]!r}"
        return f"{column} (examinee {first_row + row + 1})"

    encoder = Encoder(name, missing, format_location)
    labels = None if get_index(data) is None else index
    if isinstance(table, pd.DataFrame) and not _is_cheap_as_array(table):
        return ScoreTable(
            encoder.encode_frame(table), columns, index, name, labels, is_borrowed=False
        )
    values = table if isinstance(table, np.ndarray) else table.to_numpy()
    codes = encoder.encode_array(values)
    return ScoreTable(codes, columns, index, name, labels, np.may_share_memory(codes, values))


def _is_cheap_as_array(table: pd.DataFrame) -> bool:
    """Return whether copying `table` is faster than converting it column by column."""
    if table.size <= SMALL_TABLE_SIZE:
        return True
    kinds = {getattr(dtype, "char", "O") for dtype in set(table.dtypes.tolist())}
    # A copy of int8 columns is no larger than their codes.
    return kinds == {"b"} or (table.size <= _MAX_COPY_SIZE and kinds <= _NUMBER_TYPES)


def _convert_polars(data: TableLike) -> TableLike:
    """Return a large Polars frame as a pandas frame that shares its memory; else `data`."""
    shape = getattr(data, "shape", ())
    is_polars = type(data).__module__.startswith("polars") and len(shape) == 2
    is_large = is_polars and math.prod(shape) > SMALL_TABLE_SIZE
    return data.to_pandas(use_pyarrow_extension_array=True) if is_large else data
