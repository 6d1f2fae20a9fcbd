"""Scores in the partitions of a Dask frame or array, encoded once and kept on the workers.

Shapes: N persons, J items, P partitions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
import pandas as pd
lazy import dask.array as da
lazy import dask.dataframe as dd

from pyirtq.core.checks import is_dask_collection
from pyirtq.core.errors import InputError
from pyirtq.core.tables import get_column_labels
from pyirtq.core.types import Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.responses.codes import ScoreTable, read_scores
from pyirtq.responses.dask_tasks import Task, compute_tasks, map_tasks, persist_tasks
from pyirtq.responses.scans import select_rows
from pyirtq.responses.sparse import UNANSWERED

type Reader = Callable[..., ScoreTable]
"""`read_scores`, or a stricter function with its arguments `data` and `first_row`."""


@dataclass(eq=False)
class Partitions:
    """Tasks that each give the (n, J) codes and the row labels, or None, of one partition."""

    tasks: list[Task]
    source_tasks: list[Task]
    """The same before they were persisted; these read the user's collection again."""
    starts: Ints
    """(P + 1,) the position of each partition's first row."""
    item_count: int
    index: pd.Index[Any] | None
    """An empty index of the type of a frame's; None for an array."""
    divisions: tuple[Any, ...] | None

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.item_count

    def release(self) -> None:
        """Let the workers free the codes. Later tasks encode them again."""
        self.tasks = self.source_tasks

    def map_codes(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Task]:
        """Return tasks of `function` on the codes and `arguments` of each nonempty partition."""
        nonempty = np.flatnonzero(np.diff(self.starts)).tolist()
        columns = ([values[index] for index in nonempty] for values in (self.tasks, *arguments))
        return map_tasks(partial(_apply_to_codes, function), *columns)

    def split_values(self, values: Floats) -> list[Floats]:
        """Return the (N,) `values` by partition."""
        return [values[start:stop] for start, stop in pairwise(self.starts)]

    def take_rows(self, rows: Ints) -> tuple[Ints, pd.Index[Any]]:
        """Return the codes and the labels of the ascending `rows`, in memory."""
        chunks = np.split(rows, rows.searchsorted(self.starts[1:-1]))
        arguments = zip(self.tasks, self.starts.tolist(), chunks, strict=False)
        tasks = map_tasks(_take_rows, *zip(*(row for row in arguments if len(row[2])), strict=True))
        codes, (first, *others) = zip(*compute_tasks(tasks), strict=True)
        return np.concatenate(codes), first.append(others)

    def make_frame(self, function: Callable[[Ints, pd.Index[Any]], pd.DataFrame]) -> Any:
        """Return the lazy frame of `function` on each partition's codes and row labels."""
        index = pd.RangeIndex(0) if self.index is None else self.index
        meta = function(np.zeros((1, self.item_count), np.int8), pd.RangeIndex(1))
        meta = meta.iloc[:0].set_axis(index)
        tasks = map_tasks(
            partial(_make_table, function, meta), self.tasks, self.starts[:-1].tolist()
        )
        return dd.from_delayed(tasks, meta, self.divisions, verify_meta=False)

    def make_array(
        self, function: Callable[[Ints], Floats], column_count: int, dtype: type = float
    ) -> Any:
        """Return the lazy (N, `column_count`) array of `function` on each partition's codes."""
        # Dask's array optimizer fails on the graphs of some frames, so the codes are persisted.
        self.tasks, lengths = persist_tasks(self.tasks), np.diff(self.starts)
        return da.concatenate(
            [
                da.from_delayed(task, (length, column_count), dtype)
                for task, length in zip(
                    self.map_codes(function), lengths[lengths > 0].tolist(), strict=True
                )
            ]
        )


def _apply_to_codes(function: Callable[..., Any], partition: Any, *arguments: Any) -> Any:
    return function(partition[0], *arguments)


def _get_labels(partition: Any, start: int) -> pd.Index[Any]:
    codes, labels = partition
    return pd.RangeIndex(start, start + len(codes)) if labels is None else labels


def _take_rows(partition: Any, start: int, rows: Ints) -> tuple[Ints, pd.Index[Any]]:
    return partition[0][rows - start], _get_labels(partition, start)[rows - start]


def _make_table(
    function: Callable[..., pd.DataFrame], meta: pd.DataFrame, partition: Any, start: int
) -> pd.DataFrame:
    return function(partition[0], _get_labels(partition, start)) if len(partition[0]) else meta


@dataclass(frozen=True, eq=False)
class PartitionedScoreTable(ScoreTable):
    """The scores of a Dask collection. Its `index` is the row numbers."""

    storage: Partitions  # type: ignore[assignment]

    @property
    def codes(self) -> NoReturn:
        raise TypeError("Partitioned scores have no array of codes; use `map_codes`.")

    def map_codes[T](self, function: Callable[[Ints], T]) -> list[T]:
        return compute_tasks(self.storage.map_codes(function))

    def take_codes(self, rows: Ints) -> Ints:
        return self.storage.take_rows(rows)[0]

    def filter_rows(self, predicate: Callable[[Ints], Bools]) -> ScoreTable:
        source = self.storage
        tasks = map_tasks(partial(_filter_partition, predicate), source.tasks)
        lengths = compute_tasks(map_tasks(_count_rows, tasks))
        storage = Partitions(tasks, tasks, np.cumsum([0, *lengths]), source.item_count, None, None)
        return replace(self, storage=storage, index=pd.RangeIndex(len(storage)))

    def decode_lazily(self) -> Any:
        """Return a Dask collection like the user's, of floats with NaN for missing responses."""
        if self.storage.index is None:
            return self.storage.make_array(_decode_codes, self.shape[1], np.float32)
        return self.storage.make_frame(partial(_decode_frame, self.columns))


def _filter_partition(predicate: Callable[[Ints], Bools], partition: Any) -> tuple[Ints, None]:
    return select_rows(predicate, partition[0]), None


def _decode_codes(codes: Ints) -> Floats:
    return np.where(codes == UNANSWERED, np.float32(np.nan), codes)


def _decode_frame(columns: list[str] | None, codes: Ints, index: pd.Index[Any]) -> pd.DataFrame:
    return pd.DataFrame(_decode_codes(codes), index, columns, copy=False)


def encode_partitions(
    data: TableLike, missing: VectorLike, name: str = "data", read: Reader = read_scores
) -> TableLike:
    """Return a Dask collection as a `PartitionedScoreTable`, and any other `data` unchanged."""
    if not is_dask_collection(data):
        return data
    chunks, item_count, meta = _split_collection(data, name)
    encode = partial(_encode_partition, partial(read, missing=missing, name=name), item_count)
    source_tasks = map_tasks(encode, chunks)
    tasks = persist_tasks(source_tasks)
    lengths = compute_tasks(map_tasks(_count_rows, tasks))
    if None in lengths:
        # A partition's position is known only now, so it is read again for the message.
        failed = lengths.index(None)
        [error] = compute_tasks(map_tasks(encode, [chunks[failed]], [sum(lengths[:failed])]))
        raise error
    starts = np.cumsum([0, *lengths])
    if not starts[-1] * item_count:
        raise InputError(t"`{name}` has {starts[-1]} rows and {item_count} columns: no scores.")
    if meta is None:
        divisions = (*starts[:-1].tolist(), int(starts[-1]) - 1) if all(lengths) else None
    else:
        divisions = data.divisions if data.known_divisions else None
    index, columns = (None, None) if meta is None else (meta.index, get_column_labels(meta))
    storage = Partitions(tasks, source_tasks, starts, item_count, index, divisions)
    return PartitionedScoreTable(storage, columns, pd.RangeIndex(len(storage)), name, None, False)


def _split_collection(data: Any, name: str) -> tuple[list[Task], int, pd.DataFrame | None]:
    """Return a task per block of whole rows, the number of columns, and a frame's empty form."""
    if not hasattr(type(data), "ndim") or data.ndim != 2 or np.isnan(item_count := data.shape[1]):
        raise InputError(
            t"`{name}` is a Dask {type(data).__name__} without a known number of columns; pass a "
            t"DataFrame or a two-dimensional array with a column per item."
        )
    if hasattr(data, "columns"):
        return list(data.to_delayed()), item_count, data._meta
    rows = data if data.numblocks[1] == 1 else data.rechunk({1: -1})
    return list(rows.to_delayed().ravel()), item_count, None


def _encode_partition(read: Reader, item_count: int, table: Any, first_row: int = 0) -> Any:
    """Return the codes and row labels of `table`, or the `InputError` that it causes."""
    labels = table.index if isinstance(table, pd.DataFrame) else None
    if not table.size:
        return np.empty((len(table), item_count), np.int8), labels
    try:
        scores = read(table, first_row=first_row)
    except InputError as error:
        return error.with_traceback(None)
    return np.array(scores.codes, order="C", copy=scores.is_borrowed or None), labels


def _count_rows(partition: Any) -> int | None:
    return None if isinstance(partition, InputError) else len(partition[0])
