"""Excel workbooks."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from pyirtq.core.checks import make_numbered_names, to_str
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_value, format_values
from pyirtq.io.tables.columns import (
    EncodedColumn,
    RawTable,
    check_size,
    encode_column,
    raise_no_rows,
)
from pyirtq.io.tables.layout import Header, find_layout, sample_rows

MAX_SHEET_CELLS = 50 * 10**6
MAX_UNPACKED_BYTES = 2 * 10**9
MAX_COMPRESSION_RATIO = 100
"""Real workbooks unpack to about ten times their size."""

_MAX_COVER_ROWS = 10
_BASE_UNPACKED_LIMIT = 20 * 10**6
_CHUNK_BYTES = 2**24
# Rows and cells that close at once hold only formatting, and need no memory.
_CELL_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})["'][^<>]*(?<!/)>""")
_FORMAT_ERRORS = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)


def read_workbook(
    path: Path, sheet: str | int | None, header: Header, default_sheet: str | None
) -> RawTable:
    """Read the data rows of one sheet of the workbook `path`."""
    rows = _read_sheet_rows(path, sheet, default_sheet)
    layout = find_layout(
        sample_rows((map(_format_cell, row) for row in rows), header), header, path
    )
    if len(rows) == layout.start:
        raise_no_rows(path)
    columns = list(map(_encode_cells, zip(*rows[layout.start :], strict=True)))
    return RawTable(path, layout, columns, ",")


def _read_sheet_rows(
    path: Path, sheet: str | int | None, default_sheet: str | None
) -> list[list[Any]]:
    """Return the values of `sheet`, or else of `default_sheet` or the first sheet with a table."""
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        with CalamineWorkbook.from_path(path) as book:
            if sheet is None and default_sheet in [name.casefold() for name in book.sheet_names]:
                sheet = default_sheet
            # An error such as #DIV/0! would otherwise pass for an empty cell.
            return _select_sheet(book, sheet, path).to_python(False, preserve_errors=True)
    except _FORMAT_ERRORS as error:
        raise InputError(
            t"{path} can't be opened as a workbook ({error}). If it is damaged or has a "
            t"password, save a new copy from Excel; if it is text, give it the suffix .csv."
        ) from None


def _encode_cells(values: tuple[Any, ...]) -> EncodedColumn:
    # Errors can't be hashed.
    if CellError in set(map(type, values)):
        return encode_column(list(map(_format_cell, values)))
    return encode_column(values, _format_cell)


def _format_cell(value: Any) -> str:
    if isinstance(value, CellError):
        return value.value
    # `to_str` would round to 15 digits.
    return repr(value) if type(value) is float and value % 1 else to_str(value)


def _select_sheet(book: CalamineWorkbook, sheet: str | int | None, path: Path) -> CalamineSheet:
    def load_sheet(name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=False)

    if sheet is not None:
        return load_sheet(select_name(book.sheet_names, sheet, path))
    visible_names = [
        meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible
    ]
    nonempty_sheets = []
    for worksheet in map(load_sheet, visible_names):
        nonempty_sheets += [worksheet] * bool(worksheet.height)
        # A cover sheet holds a few lines of text in one column.
        if worksheet.width > 1 or worksheet.height > _MAX_COVER_ROWS:
            nonempty_sheets = [worksheet]
            break
    if not nonempty_sheets:
        raise InputError(t"{path} has only empty or hidden sheets; pass `sheet`.")
    other_names = [name for name in visible_names if name != nonempty_sheets[0].name]
    if any(load_sheet(name).height for name in other_names):
        warn(
            t"{path} has several sheets; {nonempty_sheets[0].name!r} was read. "
            t"For {format_values(other_names)}, pass `sheet`.",
            DataWarning,
        )
    return nonempty_sheets[0]


def select_name(names: list[str], sheet: str | int, path: Path) -> str:
    """Return the element of `names` that `sheet` selects: a name in any case, or a number."""
    names_by_key = {name.strip().casefold(): name for name in names}
    if isinstance(sheet, str) and (requested := sheet.strip().casefold()) in names_by_key:
        return sheet if sheet in names else names_by_key[requested]
    if str(sheet) in make_numbered_names("", len(names)):
        return names[int(sheet) - 1]
    raise InputError(
        t"`sheet` is {format_value(sheet)}, but {path} has {format_values(names, 20)}. "
        t"Give one of these names, or its position counted from 1."
    )


def _check_archive(path: Path) -> None:
    """Check the size limits first: Calamine allocates the whole rectangle of a sheet."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limit = min(
            MAX_UNPACKED_BYTES, _BASE_UNPACKED_LIMIT + MAX_COMPRESSION_RATIO * path.stat().st_size
        )
        if unpacked > limit:
            raise InputError(
                t"{path} unpacks to {unpacked:,} bytes; the limit for a workbook of its size is "
                t"{limit:,}. Save the table as CSV."
            )
        for member in archive.infolist():
            with archive.open(member) as content:
                check_size(path, *_measure_extent(content), MAX_SHEET_CELLS)


def _measure_extent(content: IO[bytes]) -> tuple[int, int]:
    """Return the numbers of the last row and the last column with a value."""
    n_rows, letters, overlap = 0, {b""}, b""
    while chunk := content.read(_CHUNK_BYTES):
        if references := _CELL_REFERENCE.findall(overlap + chunk):
            letters.update([column for column, _ in references])
            n_rows = max(n_rows, *map(int, {row for _, row in references}))
        overlap = chunk[-1000:]
    return n_rows, max(map(_parse_column_letters, letters))


def _parse_column_letters(letters: bytes) -> int:
    return sum(
        (code - ord("@")) * 26**index for index, code in enumerate(reversed(letters.upper()))
    )
