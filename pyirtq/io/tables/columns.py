"""The untyped table that the text and workbook readers produce.

A column is dictionary-encoded, so a million scores cost the parsing of two or three labels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from pyirtq.core.errors import InputError
from pyirtq.core.types import Ints
from pyirtq.io.tables.layout import NO_HEADER_HINT, Layout
from pyirtq.numerics.blocks import map_blocks

MAX_COLUMNS = 100_000
MAX_CELLS = 10**9

_MAX_UNTHREADED_ROWS = 10_000


class EncodedColumn(NamedTuple):
    """A column as its labels, which are distinct unless few cells repeat, and one code per row."""

    labels: Any
    """An Arrow array of `large_string`, the storage type of pandas' strings."""
    codes: Ints
    """(N,) indices into `labels`."""


@dataclass(frozen=True)
class RawTable:
    """The data rows of a file, before type inference."""

    path: Path
    layout: Layout
    columns: list[EncodedColumn]
    sep: str | None
    """The field separator, which affects the meaning of a comma within a field."""


def check_size(path: Path, n_rows: int, n_columns: int, max_cells: int = MAX_CELLS) -> None:
    """Raise InputError if the table in `path` exceeds `max_cells` or MAX_COLUMNS."""
    if n_columns > MAX_COLUMNS or n_rows * n_columns > max_cells:
        raise InputError(
            t"{path} spans {n_rows:,} rows and {n_columns:,} columns; the limits for a file of "
            t"this format and size are {max_cells:,} cells and {MAX_COLUMNS:,} columns. Delete "
            t"stray cells far from the table, or split it."
        )


def raise_no_rows(path: Path) -> NoReturn:
    """Raise the InputError for a file with only a header."""
    raise InputError(
        t"{path} has column names, but no rows below them. If that row is data, pass "
        t"{NO_HEADER_HINT}."
    )


def encode_column(values: Sequence[Any], to_label: Callable[[Any], str] = str) -> EncodedColumn:
    """Dictionary-encode `values`; `to_label` formats each distinct value."""
    codes, distinct = pd.factorize(np.array(values, dtype=object), use_na_sentinel=False)
    return EncodedColumn(pa.array(map(to_label, distinct), pa.large_string()), codes)


def map_columns[T](function: Callable[[int], T], indices: Sequence[int], n_rows: int) -> list[T]:
    """Apply `function` to the column `indices`, on threads if `n_rows` is large."""
    if n_rows > _MAX_UNTHREADED_ROWS:
        return map_blocks(function, indices)
    return list(map(function, indices))
