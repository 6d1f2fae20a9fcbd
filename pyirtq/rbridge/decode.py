"""Conversion of R values to Python values, by the rules in docs/coming-from-r.md."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import R_INTEGER_NA, make_numbered_names, make_unique
from pyirtq.core.result import PYTHON_CLASSES, R_CLASSES
from pyirtq.core.types import Array
from pyirtq.rbridge.datetimes import SECONDS_PER_DAY, decode_calendar_fields, decode_seconds
from pyirtq.rbridge.values import (
    FRAME_ATTRS_ATTRIBUTE,
    INTEGER64_NA,
    PYTHON_CLASS_ATTRIBUTE,
    RValue,
)

_DATETIME_CLASSES = {"Date", "POSIXct", "POSIXlt"}


def from_r(value: RValue, *, results: bool = False) -> Any:
    """Convert `value` to Python. With `results`, lists of a known class become `Result`s."""
    if value.type in ("NULL", "opaque", "language"):
        return value.data
    if value.inherits("data.frame"):
        return _decode_frame(value)
    if value.type == "list" and not value.inherits("POSIXlt"):
        return _decode_list(value, results)
    if shape := value.get_attribute("dim"):
        return _decode_array(value, shape)
    if value.type != "list" and (names := value.get_attribute("names")):
        return pd.Series(_decode_column(value), index=names)
    if value.inherits("factor"):
        return _decode_column(value)
    if _DATETIME_CLASSES.intersection(value.get_attribute("class")):
        times = _decode_column(value)
        return times[0] if len(times) == 1 else times
    vector = to_array(value)
    if len(vector) != 1:
        return vector
    return np.nan if value.type == "logical" and vector[0] is None else vector.tolist()[0]


def to_array(value: RValue) -> Array:
    """Convert an atomic vector to a flat array. NA is NaN among numbers, otherwise None."""
    if value.inherits("integer64"):
        integers = value.data.astype(float).view(np.int64)
        return _mask_values(integers, integers == INTEGER64_NA, None)
    if value.type == "double":
        numbers: Array = value.data.astype(float)
        # R's NA is a signalling NaN, which would make NumPy warn in later arithmetic.
        np.putmask(numbers, np.isnan(numbers), np.nan)
        return numbers
    if value.type == "character":
        return np.asarray(value.data)
    missing_mask = value.data == R_INTEGER_NA
    if value.inherits("factor"):
        levels = np.array([None, *value.get_attribute("levels")], dtype=object)
        return np.asarray(levels[np.where(missing_mask, 0, value.data)])
    if value.type == "logical":
        return _mask_values(value.data.astype(bool), missing_mask, None)
    return _mask_values(value.data.astype(np.int64), missing_mask, np.nan)


def _mask_values(values: Array, missing_mask: Array, fill_value: float | None) -> Array:
    return np.where(missing_mask, np.array(fill_value), values) if missing_mask.any() else values


def _decode_column(value: RValue) -> Any:
    if value.type == "opaque":
        return None
    zone_name = [*value.get_attribute("tzone"), ""][0] or ""
    if value.inherits("POSIXlt"):
        fields = {name: to_array(field) for name, field in value.get_components().items()}
        return decode_calendar_fields(fields, zone_name)
    if value.type == "list":
        return list(map(from_r, value.data))
    if value.inherits("factor"):
        levels = pd.Index(value.get_attribute("levels")).dropna().unique()
        return pd.Categorical(to_array(value), levels, ordered=value.inherits("ordered"))
    vector = to_array(value)
    if value.inherits("Date"):
        return decode_seconds(vector * SECONDS_PER_DAY, "UTC")
    if value.inherits("POSIXct"):
        return decode_seconds(vector, zone_name)
    if vector.dtype == object and value.type != "character":
        return pd.array(vector, dtype="boolean" if value.type == "logical" else "Int64")
    return vector


def _decode_frame(value: RValue) -> pd.DataFrame:
    columns = list(_flatten_columns(value))
    values = {index: _decode_column(column) for index, (_, column) in enumerate(columns)}
    table = pd.DataFrame(values, index=_decode_row_names(value), copy=False)
    table.columns = pd.Index([name for name, _ in columns])
    for text in value.get_attribute(FRAME_ATTRS_ATTRIBUTE):
        table.attrs = {key: entry for key, entry in json.loads(text).items() if entry is not None}
    return table


def _flatten_columns(frame: RValue) -> Iterator[tuple[str, RValue]]:
    """Yield the named columns of `frame`. A matrix or frame `m` gives `m.a`, `m.b`, as R prints."""
    for name, column in zip(frame.get_attribute("names"), frame.data, strict=True):
        shape = column.get_attribute("dim")
        if column.inherits("data.frame"):
            yield from ((f"{name}.{label}", child) for label, child in _flatten_columns(column))
        elif len(shape) > 1 and shape[0] and (width := len(column.data) // shape[0]) > 1:
            dimnames = column.get_attribute("dimnames")
            labels = dimnames[1].data if len(dimnames) == 2 else None
            for index, label in enumerate(
                make_numbered_names("", width) if labels is None else labels
            ):
                data = column.data[index * shape[0] : (index + 1) * shape[0]]
                yield f"{name}.{label}", replace(column, data=data)
        else:
            yield name, column


def _decode_row_names(frame: RValue) -> Any:
    """Return the row names of `frame`. R's automatic ones become pandas' default index."""
    row_names = frame.attributes["row.names"]
    labels = row_names.data
    if row_names.type == "character":
        return pd.Index(labels, dtype=str)
    if len(labels) == 2 and labels[0] == R_INTEGER_NA:
        return pd.RangeIndex(abs(int(labels[1])))
    # R stores 1:n in the compact form above only from three rows on.
    if len(labels) <= 2 and labels.tolist() == [1, 2][: len(labels)]:
        return pd.RangeIndex(len(labels))
    return pd.Index(labels.astype(np.int64))


def _decode_array(value: RValue, shape: list[int]) -> Any:
    array = to_array(value).reshape(shape, order="F")
    labels = [names.data for names in value.get_attribute("dimnames")]
    if all(names is None for names in labels) or len(shape) > 2:
        return array
    return pd.Series(array, *labels) if len(shape) == 1 else pd.DataFrame(array, *labels)


def _decode_list(value: RValue, results: bool) -> Any:
    elements = [from_r(element, results=results) for element in value.data]
    names = value.get_attribute("names")
    if not names:
        return elements
    components = dict(zip(make_unique(names), elements, strict=True))
    python_names = value.get_attribute(PYTHON_CLASS_ATTRIBUTE)
    classes = [PYTHON_CLASSES[name] for name in python_names if name in PYTHON_CLASSES]
    classes += [R_CLASSES[name] for name in value.get_attribute("class") if name in R_CLASSES]
    return classes[0].from_r(components) if results and classes else components
