"""Reshaping from long format (one row per answer) to wide format."""

import math
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value
from pyirtq.core.tables import select_column, to_frame
from pyirtq.core.types import Array, Ints, TableLike

MAX_WIDE_CELLS = 5 * 10**8
_SIZE_HINT = 2**12


@public
def to_wide(long: TableLike, person: str, item: str, response: str) -> pd.DataFrame:
    """Reshape a table with one row per answer into one with a row per person.

    Parameters
    ----------
    long : table
        Each pair of person and item may occur once.
    person, item, response : str
        The names of three of its columns.

    Returns
    -------
    pandas.DataFrame
        Persons as the index and items as columns, both in order of first appearance, or in the
        order of their categories. An item that a person wasn't given is missing.

    Examples
    --------
    >>> from pyirtq import to_wide
    >>> long = {"id": ["ann", "ann", "bo"], "item": ["q1", "q2", "q2"], "score": [1, 0, 1]}
    >>> to_wide(long, "id", "item", "score")
          q1   q2
    id
    ann  1.0  0.0
    bo   NaN  1.0
    """
    table = to_frame(long, "long")
    if len({to_str(name) for name in (person, item, response)}) < 3:
        raise InputError(t"`person`, `item` and `response` must name three different columns.")
    if not len(table):
        raise InputError(t"`long` has no rows; give one per answer.")
    person_codes, persons = _factorize_labels(select_column(table, person, "person"))
    item_codes, items = _factorize_labels(select_column(table, item, "item"))
    responses = select_column(table, response, "response")
    if len(persons) * len(items) > MAX_WIDE_CELLS:
        raise InputError(
            t"`long` has {len(persons):,} persons and {len(items):,} items, more than "
            t"{MAX_WIDE_CELLS:,} cells. Check `person` and `item`, or reshape it in chunks."
        )

    flat_indices = item_codes * len(persons)
    flat_indices += person_codes
    shape = len(items), len(persons)
    is_listed = _scatter_values(np.array(True), flat_indices, shape, fill_value=False)
    if np.count_nonzero(is_listed) < len(table):
        rows = np.arange(len(table))
        last_rows = _scatter_values(rows, flat_indices, shape).take(flat_indices)
        index = int((last_rows != rows).argmax())
        raise InputError(
            t"`long` has person {format_value(persons[person_codes[index]])} with item "
            t"{format_value(items[item_codes[index]])} more than once (rows {index + 1} and "
            t"{last_rows[index] + 1}). Keep one answer for each pair, such as the last attempt."
        )
    return _build_wide_frame(responses, flat_indices, persons.rename(person), items)


def _factorize_labels(labels: pd.Series[Any]) -> tuple[Ints, pd.Index[Any]]:
    is_categorical = isinstance(labels.dtype, pd.CategoricalDtype)
    # By default pandas sizes its hash table by the row count, far beyond the cache.
    values = labels.to_numpy() if isinstance(labels.dtype, np.dtype) else labels
    try:
        codes, distinct = pd.factorize(values, sort=is_categorical, size_hint=_SIZE_HINT)
    except TypeError:
        raise InputError(t"Column {labels.name!r} of `long` holds sequences, not labels.") from None
    if codes.min() < 0:
        raise InputError(
            t"Column {labels.name!r} of `long` is missing in row {codes.argmin() + 1}; "
            t"fill it in, or drop that row."
        )
    return codes, pd.Index(np.asarray(distinct) if is_categorical else distinct)


def _build_wide_frame(
    responses: pd.Series[Any], flat_indices: Ints, persons: pd.Index[Any], items: pd.Index[Any]
) -> pd.DataFrame:
    shape = len(items), len(persons)
    if isinstance(responses.dtype, np.dtype) and responses.dtype.kind in "biufO":
        fill_value = np.nan if len(flat_indices) < math.prod(shape) else None
        wide = _scatter_values(responses.to_numpy(), flat_indices, shape, fill_value)
        return pd.DataFrame(wide.T, index=persons, columns=items, copy=False)
    source_rows = _scatter_values(
        np.arange(len(flat_indices), dtype=np.int32), flat_indices, shape, fill_value=-1
    )
    columns = {
        index: responses.array.take(rows, allow_fill=True) for index, rows in enumerate(source_rows)
    }
    return pd.DataFrame(columns, index=persons, copy=False).set_axis(items, axis="columns")


def _scatter_values(
    values: Array, flat_indices: Ints, shape: tuple[int, int], fill_value: float | None = None
) -> Array:
    """Return an array of `shape` with `values` at `flat_indices` and `fill_value` elsewhere."""
    if fill_value is None:
        table = np.empty(shape, values.dtype)
    else:
        table = np.full(shape, fill_value, np.result_type(values, type(fill_value)))
    table.ravel()[flat_indices] = values
    return table
