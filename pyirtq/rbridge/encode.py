"""Conversion of Python values to R values."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import (
    MAX_INT,
    R_INTEGER_NA,
    check_in_memory,
    is_dask_collection,
    make_numbered_names,
    to_str,
)
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import Message
from pyirtq.core.result import R_CLASSES, Result
from pyirtq.core.tables import get_column_labels
from pyirtq.core.types import Array
from pyirtq.rbridge.datetimes import encode_datetimes
from pyirtq.rbridge.values import (
    FRAME_ATTRS_ATTRIBUTE,
    INTEGER64_NA,
    NULL,
    OPAQUE,
    PYTHON_CLASS_ATTRIBUTE,
    RValue,
    make_character_vector,
    make_named_list,
)

_R_DOUBLE_NA = np.array(0x7FF00000000007A2, dtype=np.uint64).view(float)
_MAX_EXACT_DOUBLE = 2**53
_CALL_KEYS = ("call", "call.expr")


def to_r(value: Any, *, is_saved: bool = False) -> RValue:
    """Convert `value` to R. NaN, `pd.NA` and None within a vector all become NA.

    A value that `is_saved` to a file keeps what `read_r` needs to restore it: the class of a
    result, and the `attrs` and integer index of a frame. In the argument of a call, such an index
    usually holds the positions that a filter left behind.
    """
    convert = partial(to_r, is_saved=is_saved)
    if isinstance(value, RValue):
        return value
    if value is None:
        return NULL
    if isinstance(value, Result):
        components = {key: convert(_prepare_component(value, key)) for key in value}
        r_list = make_named_list(components, value.r_class)
        if not is_saved or R_CLASSES.get(value.r_class or "") is type(value):
            return r_list
        class_labels = [type(value).__name__, type(value).__module__]
        return _add_labels(r_list, {PYTHON_CLASS_ATTRIBUTE: class_labels})
    if isinstance(value, Mapping):
        return make_named_list({to_str(key): convert(element) for key, element in value.items()})
    check_in_memory(value, "x")
    if hasattr(value, "to_pandas"):
        value = value.to_pandas()
    if isinstance(value, pd.DataFrame):
        return _encode_frame(value, is_saved)
    if isinstance(value, pd.Series):
        vector = _encode_column(value)
        has_names = not pd.api.types.is_integer_dtype(value.index)
        return _add_labels(vector, {"names": value.index}) if has_names else vector
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return _encode_column(pd.Series(value))
    if isinstance(value, np.ndarray):
        vector = _encode_vector(value.ravel(order="F"))
        return _add_attributes(vector, {"dim": to_r(value.shape)}) if value.ndim > 1 else vector
    if isinstance(value, list | tuple | range):
        if len(value) and all(map(_is_scalar, value)):
            return _encode_vector(np.array(value, dtype=object))
        return RValue("list", list(map(convert, value)))
    if isinstance(value, os.PathLike):
        return make_character_vector([os.fspath(value)])
    if isinstance(value, Message | Warning):
        return make_character_vector([str(value)])
    if _is_scalar(value):
        return _encode_vector(np.array([value], dtype=object))
    raise InputError(t"A {type(value).__name__} has no counterpart in R; pass arrays or tables.")


def to_r_matrix(table: pd.DataFrame) -> RValue:
    """Convert `table` to an R matrix with dimnames."""
    row_names = None if isinstance(table.index, pd.RangeIndex) else list(map(to_str, table.index))
    dimnames = [
        NULL if names is None else make_character_vector(names)
        for names in (row_names, get_column_labels(table))
    ]
    return _add_attributes(to_r(table.to_numpy()), {"dimnames": RValue("list", dimnames)})


def _is_scalar(value: object) -> bool:
    return value is None or value is pd.NA or np.isscalar(value) or isinstance(value, date)


def _prepare_component(result: Result, key: str) -> Any:
    if key in result.models_in_r:
        return OPAQUE
    value = result[key]
    if is_dask_collection(value):
        warn(t"The component {key!r} is a Dask collection and becomes NULL in R.", DataWarning)
        return None
    if key in _CALL_KEYS and isinstance(value, str):
        return RValue("language", value)
    if key in result.matrices_in_r and isinstance(value, pd.DataFrame):
        return to_r_matrix(value)
    return value


def _encode_frame(table: pd.DataFrame, is_saved: bool) -> RValue:
    columns = RValue("list", [_encode_column(column) for _, column in table.items()])
    names = get_column_labels(table) or make_numbered_names("V", table.shape[1])
    frame = _add_labels(columns, {"names": names, "class": ["data.frame"]})
    if is_saved and table.attrs:
        # A column would be a parameter to irtQ, which reads item tables by position.
        text = json.dumps(table.attrs, skipkeys=True, default=_to_json_value)
        frame = _add_labels(frame, {FRAME_ATTRS_ATTRIBUTE: [text]})
    return _add_attributes(frame, {"row.names": _encode_row_names(table.index, is_saved)})


def _to_json_value(value: object) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else None


def _encode_row_names(index: pd.Index[Any], is_saved: bool) -> RValue:
    is_integer = pd.api.types.is_integer_dtype(index)
    is_positional = is_integer and (not is_saved or index.equals(pd.RangeIndex(len(index))))
    if is_positional or not index.is_unique:
        # R's compact form of the automatic row names, 1 to n.
        return RValue("integer", np.array([R_INTEGER_NA, -len(index)], dtype=np.int32))
    if is_integer and not index.hasnans and (labels := to_r(index)).type == "integer":
        return labels
    return make_character_vector(map(to_str, index))


def _encode_column(column: pd.Series[Any]) -> RValue:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(dtype=np.int32) + 1
        vector = RValue("integer", np.where(codes > 0, codes, np.int32(R_INTEGER_NA)))
        classes = ["ordered", "factor"] if column.cat.ordered else ["factor"]
        return _add_labels(vector, {"levels": column.cat.categories, "class": classes})
    if isinstance(column.dtype, pd.StringDtype):
        return RValue("character", np.where(column.isna(), np.array(None), column))
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return _encode_datetimes(column)
    dtype = None if isinstance(column.dtype, np.dtype) else object
    return _encode_vector(column.to_numpy(dtype=dtype))


def _encode_vector(values: Array) -> RValue:
    missing_mask = pd.isna(values)
    observed = values[~missing_mask] if missing_mask.any() else values

    def fill_missing(na_value: Any, dtype: type) -> Array:
        filled: Array = np.full(len(values), na_value, dtype=dtype)
        filled[~missing_mask] = observed
        return filled

    is_untyped = not len(observed) and values.dtype == object
    kind = "boolean" if is_untyped else pd.api.types.infer_dtype(observed)
    magnitude = (
        max(int(observed.max(initial=0)), -int(observed.min(initial=0))) if kind == "integer" else 0
    )
    if kind in ("boolean", "integer") and magnitude <= MAX_INT:
        return RValue(
            "logical" if kind == "boolean" else "integer", fill_missing(R_INTEGER_NA, np.int32)
        )
    if kind in ("integer", "floating", "mixed-integer-float") and magnitude <= _MAX_EXACT_DOUBLE:
        return RValue("double", fill_missing(_R_DOUBLE_NA, float))
    if kind == "integer" and magnitude < -INTEGER64_NA:
        vector = RValue("double", fill_missing(INTEGER64_NA, np.int64).view(float))
        return _add_labels(vector, {"class": ["integer64"]})
    if kind in ("date", "datetime", "datetime64"):
        return _encode_datetimes(values)
    codes, labels = pd.factorize(values)
    return RValue("character", np.array([*map(to_str, labels), None], dtype=object)[codes])


def _encode_datetimes(values: Any) -> RValue:
    numbers, zone_name = encode_datetimes(values)
    if zone_name is None:
        return _add_labels(to_r(numbers), {"class": ["Date"]})
    return _add_labels(to_r(numbers), {"class": ["POSIXct", "POSIXt"], "tzone": [zone_name]})


def _add_labels(value: RValue, labels: Mapping[str, Any]) -> RValue:
    """Return `value` with each sequence in `labels` as a character attribute."""
    vectors = {name: make_character_vector(map(to_str, labels[name])) for name in labels}
    return _add_attributes(value, vectors)


def _add_attributes(value: RValue, attributes: dict[str, RValue]) -> RValue:
    return replace(value, attributes=value.attributes | attributes)
