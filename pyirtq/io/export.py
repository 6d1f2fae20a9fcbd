"""Export of a result's tables to .xlsx, .csv and .json."""

import codecs
import json
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import xlsxwriter
lazy from pyarrow import csv as arrow_csv
lazy from xlsxwriter.exceptions import FileCreateError

from pyirtq.core.checks import is_na, to_str
from pyirtq.core.errors import InputError
from pyirtq.io.output import write_atomically
from pyirtq.io.source import PathLike

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767
_MAX_SHEET_NAME_LENGTH = 31
_MAX_COLUMN_WIDTH = 60
_FORMULA_START = r"^('*\s*[-=+@]|[\t\r])"
"""Text that already has the apostrophe gets another, since `read_table` removes one."""


def get_data_components(result: Mapping[str, Any]) -> dict[str, Any]:
    """Return the components of `result` without its fitted model objects."""
    models = getattr(result, "models_in_r", ())
    return {key: result[key] for key in result if key not in models}


def collect_tables(result: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """Return the tables of `result` by name, with its other values in the table "settings"."""
    tables, settings = {}, {}
    for name, value in _flatten_components(result, ""):
        if isinstance(value, pd.DataFrame) or np.ndim(value) == 2:
            tables[name] = pd.DataFrame(value)
        elif value is not None:
            settings[name] = ", ".join(map(to_str, value)) if np.ndim(value) else value
    if settings:
        values = pd.Series(list(settings.values()), dtype=object)
        tables["settings"] = pd.DataFrame({"name": list(settings), "value": values})
    return tables


def _flatten_components(result: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in get_data_components(result).items():
        if isinstance(value, Mapping):
            yield from _flatten_components(value, f"{prefix}{key} ")
        else:
            yield f"{prefix}{key}", value


def _insert_metadata(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with its row labels and, for an item table, its D as columns."""
    if "D" in table.attrs and "D" not in table and {"id", "cats", "model"} <= set(table.columns):
        table = table.assign(D=float(table.attrs["D"]))
    if table.index.names == [None] and pd.api.types.is_integer_dtype(table.index):
        return table
    return table.reset_index(names=[n or "row" for n in table.index.names], allow_duplicates=True)


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write `table`. Text that a spreadsheet would evaluate gets a leading apostrophe."""

    def escape_formulas(texts: Any) -> Any:
        return pc.replace_substring_regex(texts, _FORMULA_START, r"'\1")

    def to_arrow(column: pd.Series[Any]) -> Any:
        if pd.api.types.is_numeric_dtype(column):
            return pa.array(column)
        if not isinstance(column.dtype, pd.StringDtype):
            column = column.astype(object).map(to_str, na_action="ignore").astype(object)
        return escape_formulas(pa.array(column, pa.large_string()))

    table = _insert_metadata(table)
    names = escape_formulas(pa.array(map(to_str, table.columns), pa.string())).to_pylist()
    sink = pa.BufferOutputStream()
    arrow_csv.write_csv(pa.table([to_arrow(column) for _, column in table.items()], names), sink)
    content = sink.getvalue().to_pybytes()
    with write_atomically(path) as temporary_path:
        # Without a byte-order mark, Excel decodes the file as Windows-1252.
        temporary_path.write_bytes(content if content.isascii() else codecs.BOM_UTF8 + content)


def write_json(result: Mapping[str, Any], path: PathLike) -> None:
    """Write `result`; a table is a list of rows, NA is null, and infinity is "Inf"."""
    content = json.dumps(_to_json_value(result), ensure_ascii=False, allow_nan=False)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(content + "\n", encoding="utf-8")


def _to_json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            str(key): _to_json_value(component)
            for key, component in get_data_components(value).items()
        }
    if isinstance(value, pd.DataFrame):
        table = _insert_metadata(value)
        names = list(map(to_str, table.columns))
        columns = [_convert_column(column) for _, column in table.items()]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, pd.Series):
        return dict(zip(map(to_str, value.index), _convert_column(value), strict=True))
    if isinstance(value, list | tuple | range | np.ndarray | pd.Categorical):
        return list(map(_to_json_value, value))
    return _convert_scalar(value)


def _convert_column(column: pd.Series[Any]) -> list[Any]:
    is_numeric = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    values = column.tolist()
    return (
        values if is_numeric and np.isfinite(column).all() else list(map(_convert_scalar, values))
    )


def _convert_scalar(value: Any) -> bool | float | str | None:
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is str:
        return value
    if is_na(value):
        return None
    if isinstance(value, float) and math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    return value if isinstance(value, int | float) else str(value)


def write_xlsx(tables: Mapping[str, pd.DataFrame], path: PathLike) -> None:
    """Write one sheet per table. Text never becomes a formula, a link or a number."""
    sheets = {name: _insert_metadata(table) for name, table in tables.items()}
    for name, table in sheets.items():
        if len(table) >= MAX_SHEET_ROWS or table.shape[1] > MAX_SHEET_COLUMNS:
            raise InputError(
                t"The table {name!r} has {len(table):,} rows and {table.shape[1]:,} columns, more "
                t"than a sheet of Excel holds. Write a .csv or .rds file instead."
            )
    with write_atomically(path) as temporary_path, tempfile.TemporaryDirectory() as row_directory:
        book = xlsxwriter.Workbook(
            temporary_path, {"constant_memory": True, "tmpdir": row_directory}
        )
        book.use_zip64()
        header_format = book.add_format({"bold": True, "bottom": 1})
        for name, table in zip(_make_sheet_names(sheets), sheets.values(), strict=True):
            _write_sheet(book.add_worksheet(name), table, header_format)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _make_sheet_names(names: Iterable[str]) -> list[str]:
    """Return `names` within Excel's length and character limits, unique in any letter case."""
    names_by_key: dict[str, str] = {}
    for name in names:
        valid_name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", "_", name)[:_MAX_SHEET_NAME_LENGTH] or "_"
        candidate, count = valid_name, 1
        while candidate.lower() in names_by_key:
            count += 1
            candidate = f"{valid_name[: _MAX_SHEET_NAME_LENGTH - len(str(count)) - 1]} {count}"
        names_by_key[candidate.lower()] = candidate
    return list(names_by_key.values())


def _write_sheet(sheet: Any, table: pd.DataFrame, header_format: Any) -> None:
    names = list(map(to_str, table.columns))
    columns = [_convert_column(column) for _, column in table.items()]
    sheet.freeze_panes(1, 0)
    for column_index, (name, cells) in enumerate(zip(names, columns, strict=True)):
        max_length = max(len(text) for text in [name, *cells[:200]] if isinstance(text, str))
        sheet.set_column(
            column_index, column_index, min(max(max_length + 2, 10), _MAX_COLUMN_WIDTH)
        )
        _write_text(sheet, 0, column_index, name, header_format)
    for row, values in enumerate(zip(*columns, strict=True), start=1):
        for column_index, value in enumerate(values):
            if isinstance(value, str):
                _write_text(sheet, row, column_index, value)
            elif value is not None:
                sheet.write(row, column_index, value)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
    text = text[:MAX_CELL_LENGTH]
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would treat this as rich-text markup unless it is written in fragments.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)
