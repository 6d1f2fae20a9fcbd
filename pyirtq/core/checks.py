"""Checks and conversions of scalar, vector and list arguments.

Each function takes the argument's `name` for its error message.
"""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.types import Array, Floats, Ints, VectorLike

R_INTEGER_NA = -(2**31)
"""R's missing integer, which some converters pass on as an ordinary number."""
MAX_INT = 2**31 - 1

_BOUNDS = {
    "above": (operator.le, "above"),
    "minimum": (operator.lt, "of at least"),
    "below": (operator.ge, "below"),
    "maximum": (operator.gt, "of at most"),
}
"""For each kind of bound, the comparison that violates it, and its wording in messages."""


def is_na(value: object) -> bool:
    """Return whether `value` is a single missing value: None, NaN or `pd.NA`."""
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def to_str(value: object) -> str:
    """Convert an id or label as R's `as.character` does: 2.0 is "2", True is "TRUE"."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float | np.floating):
        # Integral values keep every digit, so that long ids stay distinct.
        return str(int(value)) if float(value).is_integer() else f"{value:.15g}"
    return str(value)


def make_numbered_names(prefix: str, count: int, start: int = 1) -> list[str]:
    """Return `count` names in R's style: V1, V2, ..."""
    return [f"{prefix}{number}" for number in range(start, start + count)]


def make_unique(names: Sequence[str]) -> list[str]:
    """Append suffixes to duplicate `names`, as R's `make.unique` does.

    >>> make_unique(["a", "a", "a.1"])
    ['a', 'a.2', 'a.1']
    """
    used_names, suffixes, keys = set(names), dict[str, int](), []
    for label in names:
        key = label
        while label in suffixes and key in used_names:
            suffixes[label] += 1
            key = f"{label}.{suffixes[label]}"
        suffixes.setdefault(label, 0)
        used_names.add(key)
        keys.append(key)
    return keys


def unwrap_scalar(values: Array) -> Any:
    """Return the Python scalar of a vector of length one, and any other vector unchanged."""
    return values.item() if len(values) == 1 else values


def is_dask_collection(value: object) -> bool:
    """Return whether `value` is a Dask frame, series or array, without importing Dask."""
    return type(value).__module__.partition(".")[0] == "dask"


def check_in_memory(value: object, name: str) -> None:
    """Raise `InputError` for a Dask collection, which NumPy would silently load as a whole."""
    if is_dask_collection(value):
        raise InputError(
            t"`{name}` is a Dask collection, which only `ctt`, `est_irt` and `est_score` take, as "
            t"their `data`. If it fits in memory, load it with its method compute()."
        )


def to_vector(value: VectorLike, name: str) -> Array:
    """Convert `value` to a one-dimensional array. A table of one column or row is accepted."""
    if value is None:
        raise InputError(t"`{name}` is required, but was not given.")
    check_in_memory(value, name)
    if isinstance(value, pd.Series):
        # Given the Series itself, NumPy would look its attributes up among the row labels.
        value = value.array
    elif isinstance(value, Mapping):
        value = list(value.values())
    elif isinstance(value, np.ma.MaskedArray):
        value = np.where(value.mask, np.array(None), value.data)
    try:
        values = np.asarray(value)
    except ValueError:
        raise InputError(t"`{name}` holds nested sequences; pass a flat vector.") from None
    if values.dtype.kind in "US":
        # NumPy turns the numbers and NaNs of a mixed list into text.
        values = np.asarray(value, dtype=object)
    if values.ndim > 1 and values.ndim - values.shape.count(1) > 1:
        raise InputError(t"`{name}` has shape {values.shape}; pass a vector or a single column.")
    return values.reshape(-1)


def to_floats(values: Array) -> Floats:
    """Convert `values` to floats, NA to NaN. Raise ValueError or TypeError for non-numbers."""
    if values.dtype.kind == "O":
        values = np.where(pd.isna(values), np.nan, values)
    elif values.dtype.kind not in "biufUS":
        raise TypeError(values.dtype)
    return values.astype(float)


def check_float_array(
    value: VectorLike,
    name: str,
    *,
    length: int | None = None,
    allow_na: bool = False,
    allow_inf: bool = False,
    allow_empty: bool = False,
    **bounds: float,
) -> Floats:
    """Return `value` as a new vector of floats, by default finite and not empty.

    `bounds` are any of `above`, `minimum`, `below` and `maximum`.
    """
    elements = to_vector(value, name)
    try:
        values = to_floats(elements)
    except TypeError, ValueError, OverflowError:
        index = next(
            (
                i
                for i, element in enumerate(elements)
                if not (is_na(element) or isinstance(element, Real))
            ),
            0,
        )
        _raise_invalid_element(name, elements, index, "a number")
    if length is not None and len(values) != length:
        expected = "a single value" if length == 1 else f"{length} values"
        raise InputError(t"`{name}` has {len(values)} values; give {expected}.")
    if not (len(values) or allow_empty):
        raise InputError(t"`{name}` is empty; give at least one value.")
    if not (allow_na and allow_inf) and np.count_nonzero(np.isfinite(values)) < len(values):
        invalid = (np.isnan(values) & (not allow_na)) | (np.isinf(values) & (not allow_inf))
        _check_elements(name, values, invalid, "a finite number")
    for kind, bound in bounds.items():
        violates, description = _BOUNDS[kind]
        if np.count_nonzero(invalid := violates(values, bound)):
            _raise_invalid_element(
                name, values, int(invalid.argmax()), f"a number {description} {bound:.15g}"
            )
    return values


def check_float(value: VectorLike, name: str, **conditions: Any) -> float:
    """Return `value` as one float; `conditions` are those of `check_float_array`."""
    return float(check_float_array(value, name, length=1, **conditions)[0])


def check_int_array(
    value: VectorLike, name: str, *, minimum: int = 0, maximum: int = MAX_INT, **conditions: Any
) -> Ints:
    """Return `value` as a vector of integers. Integral floats such as 41.0 are accepted."""
    values = check_float_array(value, name, minimum=minimum, maximum=maximum, **conditions)
    _check_elements(name, values, values != np.floor(values), "a whole number")
    return values.astype(np.intp)


def check_int(value: VectorLike, name: str, *, minimum: int = 0, maximum: int = MAX_INT) -> int:
    """Return `value` as one integer between `minimum` and `maximum`."""
    return int(check_int_array(value, name, minimum=minimum, maximum=maximum, length=1)[0])


def check_positions(value: VectorLike, name: str, size: int, *, distinct: bool = False) -> Ints:
    """Convert R's 1-based positions to 0-based indices. None selects nothing."""
    if value is None:
        return np.empty(0, dtype=np.intp)
    if to_vector(value, name).dtype == bool:
        raise InputError(t"`{name}` holds True and False; give positions from 1 to {size}.")
    positions = check_int_array(value, name, minimum=-MAX_INT, allow_empty=True)
    expected = f"a position from 1 to {size} (positions count from 1, as in R)"
    _check_elements(name, positions, (positions < 1) | (positions > size), expected)
    if distinct:
        check_unique(positions.tolist(), name)
    return positions - 1


def check_interval(value: VectorLike, name: str) -> tuple[float, float]:
    """Return `value` as a lower bound and a greater upper bound."""
    lower, upper = check_float_array(value, name, length=2).tolist()
    if lower >= upper:
        raise InputError(t"`{name}` is ({lower:g}, {upper:g}); give the lower limit first.")
    return lower, upper


def check_increasing(value: VectorLike, name: str, **conditions: Any) -> Floats:
    """Return `value` as a strictly increasing vector of floats."""
    values = check_float_array(value, name, **conditions)
    not_increasing = np.diff(values, prepend=-math.inf) <= 0
    _check_elements(name, values, not_increasing, "a number above the one before it")
    return values


def check_bool(value: VectorLike, name: str) -> bool:
    """Return `value` as a bool; other types are rejected."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise InputError(t"`{name}` is {format_value(value)}; give True or False.")


def to_str_array(value: VectorLike, name: str, *, length: int | None = None) -> Array:
    """Convert ids or labels to a new array of `str` objects. Missing values are rejected."""
    elements = to_vector(value, name)
    if length is not None and len(elements) != length:
        raise InputError(t"`{name}` has {len(elements)} values; give {length}.")
    if pd.api.types.infer_dtype(elements, skipna=False) == "string":
        return elements.copy()
    _check_elements(name, elements, pd.isna(elements), "a label")
    return np.fromiter(map(to_str, elements.tolist()), object, len(elements))


def to_str_list(value: VectorLike, name: str, *, length: int | None = None) -> list[str]:
    """Return the result of `to_str_array` as a list."""
    return list(to_str_array(value, name, length=length).tolist())


def check_str(value: VectorLike, name: str) -> str:
    """Return `value` if it is a string."""
    if not isinstance(value, str):
        raise InputError(t"`{name}` is {format_value(value)}; give a string.")
    return value


def check_choice[Choice: str](value: VectorLike, name: str, options: Sequence[Choice]) -> Choice:
    """Match `value` to one of `options`, ignoring case. All `options` mean the first, as in R."""
    if isinstance(value, list | tuple) and list(map(str, value)) == list(options):
        return options[0]
    for option in options:
        if isinstance(value, str) and value.casefold() == option.casefold():
            return option
    raise InputError(
        t"`{name}` is {format_value(value)}; choose one of {format_values(options, 50)}."
    )


def recycle_values(values: Array, name: str, length: int, per: str = "item") -> Array:
    """Broadcast a single value to `length`; other lengths than 1 and `length` are rejected."""
    if len(values) not in (1, length):
        raise InputError(
            t"`{name}` has {len(values)} values; give one, or one per {per} ({length})."
        )
    return np.resize(values, length)


def check_settings(value: object, name: str, keys: Iterable[str]) -> dict[str, Any]:
    """Return an R list of options under the spelling of `keys`; dots and underscores match."""
    if value is None or (isinstance(value, list | tuple) and not value):
        return {}
    canonical_keys = {key.replace(".", "_"): key for key in keys}
    if not isinstance(value, Mapping):
        raise InputError(
            t"`{name}` must be a dict with keys among {format_values(canonical_keys.values(), 50)}."
        )
    if unknown := [key for key in value if str(key).replace(".", "_") not in canonical_keys]:
        raise InputError(
            t"`{name}` has the unknown key {format_values(unknown)}; "
            t"its keys are {format_values(canonical_keys.values(), 50)}."
        )
    return {canonical_keys[key.replace(".", "_")]: setting for key, setting in value.items()}


def check_unique(values: Sequence[Any], name: str) -> None:
    """Raise `InputError` if `values` has duplicates."""
    if len(set(values)) < len(values):
        index = pd.Index(values)
        repeated = index[index.duplicated()].unique()
        raise InputError(t"`{name}` repeats {format_values(repeated)}; give each only once.")


def _check_elements(name: str, values: Array, invalid: Array, expected: str) -> None:
    if np.count_nonzero(invalid):
        _raise_invalid_element(name, values, int(invalid.argmax()), expected)


def _raise_invalid_element(name: str, values: Array, index: int, expected: str) -> NoReturn:
    actual = "NA" if not len(values) or is_na(values[index]) else format_value(values[index])
    location = f"is {actual}" if len(values) == 1 else f"has {actual} at position {index + 1}"
    raise InputError(t"`{name}` {location}; give {expected}.")
