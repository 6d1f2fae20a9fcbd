"""Type inference: conversion of a `RawTable` to a data frame."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.types import Array, Bools, Ints
from pyirtq.io.tables.columns import RawTable, map_columns, raise_no_rows
from pyirtq.io.tables.labels import (
    MISSING_KINDS,
    NUMERIC_MISSING_KINDS,
    LabelKind,
    classify_columns,
    infer_decimal_mark,
    is_numeric_column,
    parse_numbers,
    trim_labels,
)
from pyirtq.io.tables.layout import Row, has_words
from pyirtq.numerics.lookup import take_by_code

_MAX_COMPARED_NAMES = 20


@dataclass(frozen=True)
class TypeOptions:
    """Options for converting labels to values."""

    decimal: str | None = None
    keep_text: Callable[[str], bool] = lambda name: False
    """Whether the column of this name stays text even if all its labels are numbers."""
    compact: bool = False
    """Use the smallest types that hold the values."""
    keep_spaces: bool = False
    """Keep the outer whitespace of text."""


def infer_types(table: RawTable, options: TypeOptions) -> pd.DataFrame:
    """Return `table` without empty rows; a column is numeric if all its labels are."""
    raw_labels = pa.concat_arrays([column.labels for column in table.columns])
    labels = trim_labels(raw_labels)
    sizes = [len(column.labels) for column in table.columns]
    starts = np.cumsum([0, *sizes[:-1]])
    spans = list(map(slice, starts.tolist(), (starts + sizes).tolist(), strict=True))
    kinds = classify_columns(labels, spans)
    kind_masks = np.bitwise_or.reduceat(kinds, starts).tolist()

    names = dict(enumerate(table.layout.names or []))
    column_indices = [
        index
        for index, kind in enumerate(kind_masks)
        if names.get(index) or kind != LabelKind.EMPTY
    ]
    _check_repeated_header(table, (labels[span] for span in spans))
    codes = {index: table.columns[index].codes for index in column_indices}
    is_empty = kinds == LabelKind.EMPTY
    if all(kind_masks[index] & LabelKind.EMPTY for index in column_indices):
        codes = _drop_empty_rows(
            codes, {index: is_empty[spans[index]] for index in column_indices}, table.path
        )
    n_rows = len(codes[column_indices[0]])

    text_indices = {
        index
        for index in column_indices
        if kind_masks[index] & LabelKind.TEXT or options.keep_text(names.get(index, ""))
    }
    numeric_kinds = kinds * np.repeat(
        [index not in text_indices for index in range(len(kind_masks))], sizes
    )
    decimal = options.decimal or infer_decimal_mark(table, labels, numeric_kinds)
    numbers = parse_numbers(labels, numeric_kinds, decimal)
    if n_rows < len(table.columns[0].codes):
        # A row that was dropped leaves its empty label behind.
        for index in column_indices:
            if not is_empty[spans[index]].take(codes[index]).any():
                numbers[spans[index]][is_empty[spans[index]]] = 0

    types = _select_dtypes(numbers, starts, kind_masks, options.compact)
    numeric_indices = [
        index
        for index in column_indices
        if index not in text_indices and is_numeric_column(kind_masks[index], decimal)
    ]
    blocks, output_buffers = _allocate_blocks(
        {index: types[index] for index in numeric_indices}, n_rows
    )

    def decode_column(index: int) -> Any:
        span = spans[index]
        if index in output_buffers:
            label_values = numbers[span].astype(types[index])
            return label_values.take(codes[index], out=output_buffers[index], mode="clip")
        if (
            index not in text_indices
            and kind_masks[index] & ~NUMERIC_MISSING_KINDS == LabelKind.LOGICAL
        ):
            return _decode_booleans(numbers[span], codes[index])
        texts = raw_labels if options.keep_spaces else labels
        return _decode_strings(texts[span], kinds[span], codes[index], options.compact)

    values = map_columns(decode_column, column_indices, n_rows)
    is_single_block = len(blocks) == 1 and numeric_indices == column_indices
    column_names = [names.get(index, "") for index in column_indices]
    frame = _build_frame(table, column_names, blocks[0] if is_single_block else values)
    if table.layout.key:
        frame.attrs["key"] = table.layout.key
    return frame


def _drop_empty_rows(
    codes: dict[int, Ints], is_empty: dict[int, Bools], path: Path
) -> dict[int, Ints]:
    n_rows = max(map(len, codes.values()), default=0)
    empty_rows = np.arange(n_rows)
    for index, column_codes in codes.items():
        empty_rows = empty_rows[is_empty[index].take(column_codes[empty_rows])]
        if not len(empty_rows):
            return codes
    if len(empty_rows) == n_rows:
        raise_no_rows(path)
    return {index: np.delete(column_codes, empty_rows) for index, column_codes in codes.items()}


def _check_repeated_header(table: RawTable, labels: Iterable[Any]) -> None:
    names = (table.layout.names or [])[:_MAX_COMPARED_NAMES]
    if len(names) < 2 or not has_words(names):
        return
    repeats = np.array(True)
    for name, column_labels, column in zip(names, labels, table.columns, strict=False):
        is_name = np.asarray(pc.equal(column_labels, name))
        if not is_name.any():
            return
        repeats = repeats & is_name.take(column.codes)
    if repeats.any():
        raise InputError(
            t"{table.path} repeats its header {repeats.argmax() + 1} rows below it, as when files "
            t"are joined. Delete the repeats."
        )


def _select_dtypes(numbers: Array, starts: Ints, kind_masks: list[int], compact: bool) -> list[str]:
    """Return the dtype of each column, whose entries in `numbers` begin at `starts`."""
    magnitude = np.fmax.reduceat(np.abs(numbers), starts)
    is_integral = (np.array(kind_masks) & ~NUMERIC_MISSING_KINDS == LabelKind.INTEGER) & (
        magnitude < 2**53
    )
    is_integral &= ~np.logical_or.reduceat(numbers > np.floor(numbers), starts)
    is_small = is_integral & compact & (magnitude <= np.iinfo(np.int8).max)
    is_integer = is_integral & ~np.logical_or.reduceat(np.isnan(numbers), starts)
    return list(
        np.where(is_integer, np.where(is_small, "i1", "i8"), np.where(is_small, "f4", "f8"))
    )


def _allocate_blocks(types: dict[int, str], n_rows: int) -> tuple[list[Array], dict[int, Array]]:
    """Allocate one block per dtype; return the blocks and the view of each column."""
    blocks, rows = [], dict[int, Array]()
    for dtype in set(types.values()):
        columns = [index for index, column_type in types.items() if column_type == dtype]
        blocks.append(np.empty((len(columns), n_rows), dtype))
        rows.update(zip(columns, blocks[-1], strict=True))
    return blocks, rows


def _decode_booleans(numbers: Array, codes: Ints) -> Any:
    values, missing_mask = (numbers == 1).take(codes), np.isnan(numbers).take(codes)
    return pd.arrays.BooleanArray(values, missing_mask) if missing_mask.any() else values


def _decode_strings(labels: Any, kinds: Array, codes: Ints, compact: bool) -> Any:
    labels = pc.if_else((kinds & MISSING_KINDS) > 0, None, labels)
    if compact and len(labels) <= np.iinfo(np.int8).max:
        values = pd.Categorical(labels.to_pylist())
        value_codes = take_by_code(values.codes, codes)
        return pd.Categorical.from_codes(value_codes, dtype=values.dtype, validate=False)
    return labels.take(codes).to_pandas().array


def _build_frame(table: RawTable, names: Row, values: list[Any] | Array) -> pd.DataFrame:
    """Return the frame of `values`, one array per column, with row names as its index."""
    index = None
    if table.layout.names and not names[0] and len(names) > 1:
        row_names = pd.Index(values[0])
        if row_names.is_unique and not row_names.hasnans:
            is_default_index = any(
                row_names.equals(pd.RangeIndex(n, n + len(row_names))) for n in (0, 1)
            )
            index, names, values = None if is_default_index else row_names, names[1:], values[1:]
    names = [name or f"V{n}" for n, name in enumerate(names, 1)]
    if len(set(names)) < len(names):
        repeated = pd.Index(names)[pd.Index(names).duplicated()].unique()
        raise InputError(
            t"{table.path} has several columns named {format_values(repeated)}. Rename them; or, "
            t"if the row that starts with {format_value(names[0])} is no header, pass `header`."
        )
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values.T, index, names, copy=False)
    return pd.DataFrame(dict(zip(names, values, strict=True)), index=index, copy=False)
