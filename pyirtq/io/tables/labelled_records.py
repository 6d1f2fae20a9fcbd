"""Space-separated records that end in a free-text label, as Winsteps and ConQuest write them."""

import re
from pathlib import Path

from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.io.tables.columns import RawTable, encode_column, raise_no_rows
from pyirtq.io.tables.layout import Layout, Row, is_number

_WINSTEPS_HEADER = re.compile(rb"(?:(?:;.*)?\n)*?; *(ENTRY +[^\t\n,;]+)\n")
_WINSTEPS_RECORD = r" *(\d+ +-?\d*\.\d+ +-?\d(?: +-?\d*\.\d+){3,}+) +(.*[^-\d.\s].*)"
"""Entry, measure, status, statistics with decimals, and a label that is not only numbers."""
_ANCHOR_RECORD = re.compile(rb"(?:;[^;\n]*\n)*\s*(?:[-+.\deE]+\s+){2,}(/\*.*?\*/|; *[^;\n]*\n)")
"""Numbers and a comment: /* ... */ in ConQuest, and from a semicolon on in Winsteps."""
_MAX_HEADER_BYTES = 10_000


def parse_labelled_records(text: bytes, path: Path) -> RawTable | None:
    """Return the table of a Winsteps or ConQuest output or anchor file; None for other `text`."""
    if header := _WINSTEPS_HEADER.match(text, endpos=_MAX_HEADER_BYTES):
        names = header[1].decode().split()
        rows = _parse_winsteps_rows(text, header[0].count(b"\n"), names, path)
    elif _ANCHOR_RECORD.match(text, endpos=_MAX_HEADER_BYTES):
        names, rows = None, _parse_anchor_rows(text, path)
    elif first := re.match(_WINSTEPS_RECORD.encode(), text[:_MAX_HEADER_BYTES]):
        names = None
        rows = _parse_winsteps_rows(text, 0, [*first[1].decode().split(), "NAME"], path)
    else:
        return None
    if not rows:
        raise_no_rows(path)
    columns = [encode_column(column) for column in zip(*rows, strict=True)]
    return RawTable(path, Layout(0, names), columns, " ")


def _parse_winsteps_rows(text: bytes, header_line: int, names: Row, path: Path) -> list[Row]:
    rows, comment_count = [], 0
    has_label = names[-1] == "NAME"
    for number, line in enumerate(text.decode().split("\n")[header_line:], header_line + 1):
        if line.lstrip().startswith(";"):
            comment_count += 1
        elif fields := line.split(maxsplit=len(names) - 1 if has_label else -1):
            if has_label and len(fields) == len(names) - 1:
                fields.append("")
            if len(fields) != len(names) or not all(map(is_number, fields[:2])):
                raise InputError(
                    t"{path}, line {number} does not match the {len(names)} Winsteps columns of "
                    t"line {header_line or 1}. Export the file from Winsteps as tab-separated text."
                )
            rows.append(fields)
    if comment_count:
        warn(t"{path}: {comment_count} entries commented out with ';' were skipped.", DataWarning)
    return rows


def _parse_anchor_rows(text: bytes, path: Path) -> list[Row]:
    rows: list[Row] = []
    for number, line in enumerate(text.decode().split("\n"), 1):
        numbers, label, *_ = *re.split(r"/\*|;", line, maxsplit=1), ""
        if fields := numbers.split():
            rows.append([*fields, label.partition("*/")[0]])
            if len(rows[-1]) != len(rows[0]):
                raise InputError(
                    t"{path}, line {number} has {len(fields)} values, where the first parameter "
                    t"has {len(rows[0]) - 1}. Complete or delete the line."
                )
    return rows
