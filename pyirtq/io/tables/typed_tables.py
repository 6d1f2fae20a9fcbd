"""Formats that store column names and types: SPSS, Stata, SAS, Parquet and R."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
lazy import pyarrow as pa
lazy import pyreadstat
lazy from pyarrow import parquet

from pyirtq.core.checks import make_numbered_names
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values, make_hint
from pyirtq.io.source import read_bytes
from pyirtq.io.tables.columns import MAX_CELLS, check_size
lazy from pyirtq.io.r_files import read_r_objects
lazy from pyirtq.io.tables.workbook import select_name

BASE_CELL_LIMIT = 20 * 10**6
MAX_CELLS_PER_BYTE = 200
"""Even an adaptive test, with nearly all cells empty, compresses less."""

_XPORT_RECORD_BYTES = 80

READSTAT_FORMATS: Mapping[str, tuple[str, str]] = frozendict(
    {
        ".sav": ("an SPSS file", "read_sav"),
        ".zsav": ("an SPSS file", "read_sav"),
        ".dta": ("a Stata file", "read_dta"),
        ".sas7bdat": ("a SAS file", "read_sas7bdat"),
        ".xpt": ("a SAS transport file", "read_xport"),
    }
)
"""The description and the pyreadstat function of each suffix."""


def read_statistical_file(path: Path, suffix: str, encoding: str | None) -> pd.DataFrame:
    """Read the SPSS, Stata or SAS file `path`, in the format of `suffix`."""
    description, function = READSTAT_FORMATS[suffix]
    content = read_bytes(path)
    if suffix == ".xpt" and len(content) % _XPORT_RECORD_BYTES:
        # The format stores no row count, by which pyreadstat would notice.
        raise InputError(t"{path} is truncated, or no SAS transport file. Copy it again.")

    def read_file(**options: Any) -> Any:
        return getattr(pyreadstat, function)(io.BytesIO(content), encoding=encoding, **options)

    try:
        _, metadata = read_file(metadataonly=True)
        _check_cells(path, metadata.number_rows or 0, metadata.number_columns)
        # Some writers omit the row count, so the read itself must be bounded.
        row_limit = _compute_cell_limit(path) // max(metadata.number_columns, 1) + 1
        table, _ = read_file(row_limit=row_limit)
    except (
        *(pyreadstat.ReadstatError, pyreadstat.PyreadstatError),
        *(UnicodeError, OverflowError),
    ) as error:
        raise _make_format_error(path, description, error) from None
    _check_cells(path, *table.shape)
    return pd.DataFrame({name: _normalize_column(column) for name, column in table.items()})


def _normalize_column(column: pd.Series[Any]) -> pd.Series[Any]:
    """Convert integral floats to integers and trim padded strings, as for a text file."""
    if pd.api.types.is_float_dtype(column):
        is_integral = ((column % 1 == 0) & (column.abs() < 2**53)).all()
        return column.astype(np.int64) if is_integral else column
    if pd.api.types.is_string_dtype(column):
        trimmed = column.str.strip()
        return trimmed.mask(trimmed == "")
    return column


def read_parquet(path: Path) -> pd.DataFrame:
    """Read the Parquet file `path`."""
    try:
        with parquet.ParquetFile(path) as file:
            _check_cells(path, file.metadata.num_rows, file.metadata.num_columns)
            return _convert_arrow_table(file.read())
    except InputError:
        raise
    # The last three come from damage to pandas' metadata.
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise _make_format_error(path, "a Parquet file", error) from None


def _convert_arrow_table(table: Any) -> pd.DataFrame:
    """Convert `table`. Integers with nulls become floats unless that would round them."""
    frame: pd.DataFrame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_converted = column.null_count and pa.types.is_integer(column.type) and name in frame
        if is_converted and (frame[name].abs() >= 2**53).any():
            frame[name] = pd.array(column.to_pylist())
    return frame


def read_r_table(path: Path, sheet: str | int | None) -> pd.DataFrame:
    """Read the data frame or matrix in `path`; `sheet` selects one of several."""
    tables = dict(_find_tables(read_r_objects(path), ""))
    if not tables:
        hint = make_hint("read_r", t" Open it with `read_r`.")
        raise InputError(t"{path} holds no data frame or matrix.{hint}")
    if sheet is None and len(tables) > 1:
        raise InputError(
            t"{path} holds the tables {format_values(tables, 20)}; pass one as `sheet`."
        )
    table = tables[select_name(list(tables), 1 if sheet is None else sheet, path)]
    if isinstance(table, np.ndarray):
        return pd.DataFrame(table, columns=make_numbered_names("V", table.shape[1]))
    return cast(pd.DataFrame, table)


def _find_tables(content: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yield the tables nested in `content`, named as in R: simMG$item.prm$Group1."""
    if isinstance(content, Mapping):
        for key, element in content.items():
            yield from _find_tables(element, f"{name}${key}" if name else key)
    elif isinstance(content, pd.DataFrame | np.ndarray) and content.ndim == 2:
        yield name, content


def _compute_cell_limit(path: Path) -> int:
    return min(MAX_CELLS, BASE_CELL_LIMIT + MAX_CELLS_PER_BYTE * path.stat().st_size)


def _check_cells(path: Path, n_rows: int, n_columns: int) -> None:
    check_size(path, n_rows, n_columns, _compute_cell_limit(path))


def _make_format_error(path: Path, description: str, error: Exception) -> InputError:
    return InputError(
        t"{path} can't be opened as {description} ({error}). Check its suffix, or save it again."
    )
