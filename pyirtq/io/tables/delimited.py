"""Delimited text files: CSV, TSV and the output of R's `write.table`."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value
from pyirtq.io.source import read_utf8
from pyirtq.io.tables.arrow_csv import parse_rectangular_text
from pyirtq.io.tables.columns import (
    EncodedColumn,
    RawTable,
    check_size,
    encode_column,
    raise_no_rows,
)
from pyirtq.io.tables.labelled_records import parse_labelled_records
from pyirtq.io.tables.layout import (
    Header,
    Row,
    find_layout,
    find_modal_width,
    is_number,
    sample_rows,
)

_SEPARATORS = ("\t", ";", "|", ",")
_WHITESPACE = " "
_SEPARATOR_DECLARATION = re.compile(rb'"?sep=([ -~\t])"?[,;\t ]*\n', re.IGNORECASE)
_LINE = re.compile(rb"[^\n]+\n?|\n")
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?|NA")
_SAMPLE_LINES = 60


class _RecordReader:
    """An iterable of the rows of `text` that tracks the current line and end offset."""

    def __init__(self, text: bytes, sep: str, path: Path) -> None:
        self.text, self.sep, self.path = text, sep, path
        self.line = self.end = 0
        self._reader = csv.reader(self._iterate_lines(), delimiter=sep, skipinitialspace=True)

    def _iterate_lines(self) -> Iterator[str]:
        for match in _LINE.finditer(self.text):
            self.line, self.end = self.line + 1, match.end()
            line = match[0].decode()
            yield line.strip() if self.sep == _WHITESPACE else line

    def __iter__(self) -> Iterator[Row]:
        try:
            yield from self._reader
        except csv.Error:
            raise InputError(
                t"{self.path}, line {self.line}: a cell has over {csv.field_size_limit():,} "
                t"characters. Look for a quote that is never closed, or pass `sep`."
            ) from None


def read_delimited(
    path: Path, sep: str | None, header: Header, encoding: str | None, pad_rows: bool
) -> RawTable:
    """Read the data rows of `path`, inferring `sep` and `header` where they are None."""
    text = read_utf8(path, encoding)
    if sep is None and header is None and (table := parse_labelled_records(text, path)):
        return table
    if declaration := _SEPARATOR_DECLARATION.match(text):
        # Replacing it by an empty line keeps the line numbers.
        sep, text = sep or declaration[1].decode(), text[declaration.end() - 1 :]
    sep = sep or _infer_separator(text, header, path)
    records = _RecordReader(text, sep or "\0", path)
    rows = sample_rows(_RecordReader(text, records.sep, path), header)
    layout = find_layout(rows, header, path)
    width = find_modal_width(rows[layout.start :])
    if not width:
        raise_no_rows(path)
    header_width = max(
        (index + 1 for index, name in enumerate(layout.names or []) if name), default=0
    )
    width = max(width, header_width)
    if pad_rows := pad_rows and layout.names is None:
        width = max(map(len, _RecordReader(text, records.sep, path)))
    check_size(path, len(text) // (2 * width), width)

    for _ in islice(records, layout.start):
        pass
    columns = None if sep == _WHITESPACE else parse_rectangular_text(text, records.end, sep, width)
    columns = columns or _parse_records(records, width, pad_rows)
    if b'"' in text:
        _check_unclosed_quotes(columns, records.sep, path)
    if b"'" in text:
        columns = [column._replace(labels=_unescape(column.labels)) for column in columns]
        if layout.names:
            layout = replace(layout, names=_unescape(pa.array(layout.names)).to_pylist())
    return RawTable(path, layout, columns, sep)


def _unescape(labels: pa.Array) -> pa.Array:
    """Remove the apostrophe with which `write_csv` keeps a spreadsheet from evaluating text."""
    return pc.replace_substring_regex(labels, r"^'('*\s*[-=+@])", r"\1")


def _infer_separator(text: bytes, header: Header, path: Path) -> str | None:
    """Return the separator with the most consistent field count; None for a single column."""
    head = b"".join(line[0] for line in islice(_LINE.finditer(text), 200 + (header or 0)))
    lines = [line.strip(" ") for line in head.decode().split("\n") if line.strip()][:_SAMPLE_LINES]
    # One column of decimal commas shows in a header without any separator.
    body = list(dropwhile(lambda line: not any(sep in line for sep in _SEPARATORS), lines))
    if 0 < len(body) < len(lines) and all(map(_DECIMAL_COMMA.fullmatch, body)):
        return None
    consistency: dict[str, float] = {}
    widths: dict[str, int] = {}
    for sep in (sep for sep in _SEPARATORS if sep.encode() in head):
        rows = [row for row in sample_rows(_RecordReader(head, sep, path), header) if any(row)]
        if (width := find_modal_width(rows)) > 1:
            consistency[sep] = sum(len(row) == width for row in rows) / len(rows)
            widths[sep] = width
    has_both = {",", "|"} <= widths.keys()
    if has_both and consistency[","] >= consistency["|"] and widths[","] > widths["|"]:
        # In a key such as B,A|C,D the bar separates two accepted options.
        del consistency["|"]
    if consistency:
        return max(consistency, key=consistency.__getitem__)
    # Spaces separate scores and options, but not the words of a name.
    cells = [cell.strip('"') for line in lines[1:] or lines for cell in line.split()]
    code_count = sum(len(cell) == 1 or cell == "NA" or is_number(cell) for cell in cells)
    if len(cells) > 1.5 * len(lines[1:] or lines) and (
        2 * code_count > len(cells) or b'" "' in head
    ):
        return _WHITESPACE
    return next(
        (sep for sep in _SEPARATORS if lines and sep in lines[0] and sep in lines[-1]), None
    )


def _parse_records(records: _RecordReader, width: int, pad_rows: bool) -> list[EncodedColumn]:
    """Parse row by row, skipping blank rows and trailing separators; errors cite the line."""
    rows = []
    for row in records:
        if len(row) == width or (len(row) > width and not "".join(row[width:]).strip()):
            rows.append(row)
        elif pad_rows:
            rows.append(row + [""] * (width - len(row)))
        elif "".join(row).strip():
            raise InputError(
                t"{records.path}, line {records.line} (starting {format_value(row[0])}) has "
                t"{len(row)} fields, where the table has {width}. Complete or delete the line; "
                t"put quotes around a cell that contains the separator; or pass `sep` or `header`."
            )
    return [encode_column([row[index] for row in rows]) for index in range(width)]


def _check_unclosed_quotes(columns: list[EncodedColumn], sep: str, path: Path) -> None:
    """Raise InputError if an unclosed quote has merged several rows into one cell."""
    labels = pa.concat_arrays([column.labels for column in columns])
    for cell in labels.filter(pc.match_substring(labels, "\n")).to_pylist():
        start, _, rest = cell.partition("\n")
        if cell.count(sep) >= len(columns) - 1 > 0 and rest.strip():
            raise InputError(
                t"{path} has a quote before {format_value(start)} that is not closed on its line, "
                t"so the rows below it would be lost. Close or delete that quote."
            )
