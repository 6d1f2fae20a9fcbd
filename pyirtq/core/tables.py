"""Checks and conversions of matrix and data frame arguments."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from pyirtq.core.checks import check_float_array, check_in_memory, to_str, to_vector
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.types import Array, Floats, Ints, TableLike, VectorLike

_MAX_WEIGHT = 1e12


def to_table(value: TableLike, name: str) -> pd.DataFrame | Array:
    """Convert `value` to a pandas frame if it has labels, else to an array, avoiding copies.

    A vector stays one-dimensional: the caller decides whether it is a row or a column.
    """
    if isinstance(value, pd.DataFrame):
        return value
    if value is None:
        raise InputError(t"`{name}` is required, but was not given.")
    if isinstance(value, str | bytes) or hasattr(value, "__fspath__"):
        raise InputError(t"`{name}` is text or a path; read the file with `read_table` first.")
    check_in_memory(value, name)
    if hasattr(type(value), "to_wide"):
        raise InputError(
            t"`{name}` is a LongResponses, but this function needs a table with a row per "
            t"examinee and a column per item. Pass {name}.to_wide()."
        )
    if hasattr(value, "to_pandas"):
        return to_table(value.to_pandas(), name)
    if isinstance(value, np.ma.MaskedArray):
        return np.where(value.mask, np.array(None), value.data)
    try:
        if isinstance(value, Mapping):
            return pd.DataFrame({key: _to_column(column, name) for key, column in value.items()})
        table = np.asarray(value)
        if table.dtype.kind in "US" and not isinstance(value, np.ndarray):
            table = np.asarray(value, dtype=object)
    except ValueError:
        raise InputError(t"`{name}` has rows or columns of unequal length.") from None
    if table.dtype.names:
        return pd.DataFrame(table)
    if table.ndim > 2:
        raise InputError(t"`{name}` has {table.ndim} dimensions; pass rows and columns.")
    return np.atleast_1d(table)


def _to_column(value: Any, name: str) -> Any:
    return value if isinstance(value, pd.Series | pd.Categorical) else to_vector(value, name)


def to_frame(value: TableLike, name: str) -> pd.DataFrame:
    """Convert `value` to a pandas frame, without copying one. A vector becomes one column."""
    table = to_table(value, name)
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)


def to_float_matrix(value: TableLike, name: str, *, allow_na: bool = False) -> Floats:
    """Convert `value` to a new matrix of finite floats. A vector becomes one column."""
    table = np.asarray(to_table(value, name))
    values = check_float_array(table.reshape(-1), name, allow_na=allow_na)
    return values.reshape(len(table), -1)


def make_numbered_index(prefix: str, count: int) -> pd.Index[Any]:
    """Return `make_numbered_names` as an index, built by Arrow for speed."""
    digits = pa.array(np.arange(1, count + 1)).cast(pa.large_string())
    labels: pd.Series[str] = pc.binary_replace_slice(digits, 0, 0, prefix).to_pandas()
    return pd.Index(labels)


def get_columns(frame: pd.DataFrame) -> list[VectorLike]:
    """Return the columns of `frame` in order, also those with duplicate labels."""
    return [column for _, column in frame.items()]


def get_column_labels(table: pd.DataFrame | Array) -> list[str] | None:
    """Return the column labels as strings, or None for an array or a default index."""
    if not isinstance(table, pd.DataFrame) or isinstance(table.columns, pd.RangeIndex):
        return None
    return [to_str(label) for label in table.columns.tolist()]


def select_column(frame: pd.DataFrame, label: object, name: str) -> pd.Series[Any]:
    """Return the one column of `frame` whose label matches `label`, the argument `name`."""
    labels = [to_str(label) for label in frame.columns.tolist()]
    expected = to_str(label)
    if labels.count(expected) != 1:
        reason = "several columns have" if expected in labels else "no column has"
        raise InputError(
            t"`{name}` is {format_value(label)}, but {reason} that name. "
            t"The columns are {format_values(labels, 20)}."
        )
    return frame.iloc[:, labels.index(expected)]


def get_row_labels(value: object, length: int) -> pd.Index[Any]:
    """Return the index of `value` if it has `length` rows, else a default index."""
    index = get_index(value)
    return index if index is not None and len(index) == length else pd.RangeIndex(length)


def is_reordered(labels: list[str], expected: list[str]) -> bool:
    """Return whether `labels` is a permutation of `expected` other than the identity."""
    return labels != expected and sorted(labels) == sorted(expected)


def check_label_order(labels: list[str] | None, expected: list[str], name: str, other: str) -> None:
    """Raise `InputError` if `labels` permutes `expected` or matches it only in part.

    Matching is by position, which is safe only if the labels agree or have nothing in common.
    Case and surrounding spaces are ignored.
    """
    if labels is None or labels == expected or len(labels) != len(expected):
        return
    keys, expected_keys = (
        [to_str(label).strip().casefold() for label in side] for side in (labels, expected)
    )
    shared_keys = set(keys).intersection(expected_keys)
    if is_reordered(labels, expected):
        keys, expected_keys = labels, expected
    elif keys == expected_keys or not shared_keys:
        return
    index = next(i for i, key in enumerate(keys) if key != expected_keys[i])
    mismatch = t"position {index + 1} is {labels[index]!r}, where `{other}` has {expected[index]!r}"
    if is_reordered(keys, expected_keys):
        raise InputError(
            t"`{name}` has the labels of `{other}` in another order: {mismatch}. Matching is by "
            t"position, so put `{name}` in the order of `{other}`, or drop its labels if the "
            t"positions are right."
        )
    raise InputError(
        t"The labels of `{name}` match those of `{other}` only in part ({len(shared_keys)} of "
        t"{len(labels)}): {mismatch}. Correct the labels, or drop those of `{name}` if the "
        t"positions are right."
    )


def get_index(value: object) -> pd.Index[Any] | None:
    """Return the index of a pandas object, and None for any other `value`."""
    return value.index if isinstance(value, pd.DataFrame | pd.Series) else None


def check_row_order(values: object, rows: pd.Index[Any] | None, name: str) -> None:
    """Raise `InputError` if the index of `values` contradicts `rows`, the index of `data`."""
    value_index = get_index(values)
    if value_index is not None and rows is not None and not value_index.equals(rows):
        labels, expected = (list(map(to_str, index.tolist())) for index in (value_index, rows))
        # A filtered frame and a renumbered vector share some row numbers by accident.
        if is_reordered(labels, expected) or not is_integer_dtype(value_index):
            check_label_order(labels, expected, name, "data")


def factorize_ids(
    frame: pd.DataFrame, label: object, name: str, table_name: str
) -> tuple[Ints, pd.Index[Any]]:
    """Return the codes and distinct ids of column `label`, which the argument `name` selects."""
    try:
        codes, ids = pd.factorize(select_column(frame, label, name))
    except TypeError, NotImplementedError:
        raise InputError(t"`{name}` contains sequences; give one id per row.") from None
    invalid_mask = np.append((ids == "") | (ids == np.inf) | (ids == -np.inf), True)[codes]
    if invalid_mask.any():
        raise InputError(
            t"`{name}` is missing, empty or infinite in row {invalid_mask.argmax() + 1} of "
            t"`{table_name}`; give every row an id."
        )
    return codes, ids


def check_row_weights(
    weights: VectorLike, rows: pd.Index[Any] | None, row_count: int, name: str
) -> Floats:
    """Return one nonnegative weight per row of `data`, whose index is `rows`; by default 1."""
    if weights is None:
        return np.ones(row_count)
    check_row_order(weights, rows, name)
    return check_float_array(weights, name, length=row_count, minimum=0, maximum=_MAX_WEIGHT)
