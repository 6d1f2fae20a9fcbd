"""Inference of the header and the first data row from the first rows of a file."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, compress, count, pairwise, zip_longest
from pathlib import Path
from string import digits

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values, make_hint

type Row = list[str]
type Header = bool | int | None
"""Whether there is a row of names, or its number counted from 1; None means infer."""

MISSING = ("", "NA")
MISSING_AMONG_NUMBERS = (
    *("N/A", "n/a", "#N/A", "#NV", "NaN", "nan"),
    *("NULL", "null", "None", "na", "."),
)

NO_HEADER_HINT = make_hint("no_header", t"header=False")

_SAMPLE_ROWS, _MIN_ROWS = 60, 5
_MIN_RECORD_LENGTH = 10
_RESPONSE_STRING = re.compile(r"[A-F\d.*-]{5}|[TF]{5}|\b[a-e]{6}")
_CODE = re.compile(r".|\D*\d.*")
_WORDS = re.compile(r"[^\d,]{2,}")
_NUMBER = re.compile(
    r"[-+−]?(\d[\d.,]*|[.,]\d+|\d{1,3}([' \u00a0\u202f]\d{3})+[.,]\d+)([eE][-+]?\d+)?"
)
_KEY_LABEL = re.compile(
    r"(the)?((answer|scoring|test|master)?keys?1?|master|solutions?|answers?"
    r"|(correct|right)(answers?|responses?|options?)|correct)"
)
_KEY_CODE = re.compile(r"\d+|[A-Z]{1,4}|[A-FT]+|\w([ |/,;]+\w)*")
_SUBITEM_NUMBER = re.compile(r"[1-9]\d*([.,]\d+)+")


@dataclass(frozen=True)
class Layout:
    """The start of the data and the column names."""

    start: int
    """The number of rows before the data."""
    names: Row | None
    """May be shorter than the rows. A column without a name has ""."""
    key: dict[str, str] | None = None
    """The answer key by column name, from a key row above the header."""


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell))


def is_key_label(label: object) -> bool:
    """Return whether `label` names an answer key, in any letter case and punctuation."""
    return bool(_KEY_LABEL.fullmatch(re.sub(r"[\W_]", "", str(label).casefold())))


def has_words(row: Row) -> bool:
    """Return whether `row` has a cell that is no number, single character or missing code."""
    return any(len(cell) > 1 and cell not in MISSING and not is_number(cell) for cell in row)


def sample_rows(rows: Iterable[Iterable[str]], header: Header) -> list[Row]:
    """Return enough of the first `rows` to infer the layout, with whitespace trimmed."""
    sampled_rows: list[Row] = []
    nonempty_count = 0
    for row in rows:
        sampled_rows.append(list(map(str.strip, row)))
        nonempty_count += any(sampled_rows[-1])
        if nonempty_count >= _SAMPLE_ROWS + (header or 0):
            break
    return sampled_rows


def find_modal_width(rows: list[Row]) -> int:
    """Return the most frequent field count of `rows`; a tie goes to the last row."""
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    return max(widths, key=widths.__getitem__, default=0)


def find_layout(rows: list[Row], header: Header, path: Path) -> Layout:
    """Return the layout of `rows`, skipping titles and inferring `header` if it is None."""
    nonempty_indices = [index for index, row in enumerate(rows) if any(row)]
    if not nonempty_indices:
        raise InputError(t"{path} has only empty cells. Check that it is the right file.")
    if header is not None and not isinstance(header, bool):
        if header - 1 not in nonempty_indices:
            raise InputError(t"`header` is {header}, but that row of {path} is empty.")
        return _make_header_layout(rows, header - 1, path)

    first = _find_first_full_row(rows, nonempty_indices)
    # Rows that were passed over may be data with gaps, or a header with too few names.
    ambiguous_indices = [
        index for index in nonempty_indices if index < first and not _is_title(rows[index])
    ]
    if header is not False and (layout := _find_keyed_header(rows, nonempty_indices, path)):
        return layout
    if header is False:
        return Layout(min([first, *ambiguous_indices]), None)
    is_header = _is_header_row(rows, first)
    if (
        not is_header
        and ambiguous_indices
        and _omits_row_name_field(rows[ambiguous_indices[-1]], rows[first])
    ):
        return _make_header_layout(rows, ambiguous_indices[-1], path)
    if is_header:
        return _make_header_layout(
            rows, first if header else _find_last_header(rows, nonempty_indices, first, path), path
        )
    if header:
        return _make_header_layout(rows, first, path)
    if is_header is None or ambiguous_indices:
        index = first if is_header is None else ambiguous_indices[-1]
        raise InputError(
            t"Row {index + 1} of {path} ({format_values(rows[index], 5)}) could be column names "
            t"or data. If it has the names, pass header={index + 1}; otherwise {NO_HEADER_HINT}."
        )
    _check_no_header_below(rows, nonempty_indices, first, path)
    return Layout(first, None)


def _check_no_header_below(
    rows: list[Row], nonempty_indices: list[int], first: int, path: Path
) -> None:
    """Raise InputError if row `first` looks like data, but the next one like column names."""
    index, *body = [index for index in nonempty_indices if index > first] or [first]
    names = rows[index]
    is_distinct = len(set(names)) == len(names) > 2 and len(body) >= _MIN_ROWS
    columns = zip(names, _collect_values_below(rows, index), strict=True)
    if is_distinct and not any(_is_similar(name, values) for name, values in columns):
        raise InputError(
            t"Row {index + 1} of {path} ({format_values(names, 5)}) looks like column names. If "
            t"the row above it is the answer key, label it KEY; otherwise pass header={index + 1}."
        )


def _find_keyed_header(rows: list[Row], nonempty_indices: list[int], path: Path) -> Layout | None:
    """Return the layout if a row labelled as the answer key precedes the header."""
    for key_index, index in pairwise(nonempty_indices[:_MIN_ROWS]):
        label, *codes = filter(None, rows[key_index])
        is_key = is_key_label(label) and (len(codes) > 1 or any(map(_RESPONSE_STRING.match, codes)))
        # Some cells may be marks for an item without a key, a date or a form.
        has_options = 2 * sum(bool(_KEY_CODE.fullmatch(code)) for code in codes) > len(codes)
        if is_key and has_options and _is_header_row(rows, index):
            # A header without an id column has no field below the label.
            has_extra_field = len(codes) == len(rows[index]) == len(rows[key_index]) - 1
            pairs = zip(rows[index], codes if has_extra_field else rows[key_index], strict=False)
            key = {name: code for name, code in pairs if code and code != label}
            if len(key) == len(codes) and not key.keys() & set(codes) - set(digits):
                return replace(_make_header_layout(rows, index, path), key=key)
    return None


def _find_first_full_row(rows: list[Row], nonempty_indices: list[int]) -> int:
    """Return the index of the first row as wide as the table; titles are narrower or wider."""
    width = find_modal_width(rows)
    filled_columns = {
        index: list(compress(count(), rows[index]))
        for index in nonempty_indices
        if not any(rows[index][width:])
    }
    fill_counts = Counter(chain.from_iterable(filled_columns.values()))
    common = [column for column in fill_counts if 2 * fill_counts[column] > len(filled_columns)]
    max_count = max(map(len, filled_columns.values()))
    for index, columns in filled_columns.items():
        # The column of row names has no name, which leaves a table of two columns only one.
        is_full = 2 * len(columns) > max_count or len(columns) == max_count - 1
        if is_full and columns[-1] >= max(common, default=0):
            return index
    return nonempty_indices[0]


def _is_title(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return len(cells) == 1 and len(cells[0]) > 1 and not is_number(cells[0])


def _omits_row_name_field(names: Row, below: Row) -> bool:
    """Return whether `names` lacks a field for the row names, as `write.table` writes it."""
    return len(names) == len(below) - 1 and all(names) and len(set(names)) == len(names)


def _make_header_layout(rows: list[Row], index: int, path: Path) -> Layout:
    names, body = rows[index], [row for row in rows[index + 1 :] if any(row)]
    if body and _omits_row_name_field(names, body[0]) and any(row[-1] for row in body):
        if len({row[0] for row in body}) < len(body):
            raise InputError(
                t"Row {index + 1} of {path} has {len(names)} names for {len(names) + 1} columns, "
                t"and the first has no row names. Add the name, or quote cells with the separator."
            )
        names = ["", *names]
    return Layout(index + 1, names)


def _find_last_header(rows: list[Row], nonempty_indices: list[int], first: int, path: Path) -> int:
    """Return the index of the header, which may follow a title of the same width."""
    header = first
    for above, index in pairwise(nonempty_indices[nonempty_indices.index(first) :][:8]):
        cells = [cell for cell in rows[index] if cell]
        names_only = len(set(cells)) == len(cells) and not any(map(is_number, cells))
        if cells[1:] and is_key_label(cells[0]) and _KEY_CODE.fullmatch(cells[-1]):
            continue
        if not (names_only and len(cells) >= sum(map(bool, rows[header]))):
            continue
        if index > above + 1 or rows[above][0].startswith("# "):
            header = index if True in _compare_with_values_below(rows, index) else header
        elif above == header and _compare_with_values_below(rows, index) == {True}:
            raise InputError(
                t"Rows {above + 1} and {index + 1} of {path} both look like column names. "
                t"Delete one, or pass header={index + 1} if the first is a title."
            )
    return header


def _collect_values_below(rows: list[Row], index: int) -> list[set[str]]:
    """Return the distinct values of each column below row `index`."""
    # Files that were joined repeat their header, which must not make it look like data.
    below = [row for row in rows[index + 1 :] if row != rows[index] or not has_words(row)]
    columns = zip_longest(rows[index], *below, fillvalue="")
    values = [set(column[1:]).difference(MISSING, MISSING_AMONG_NUMBERS) for column in columns]
    return values[: len(rows[index])]


def _compare_with_values_below(rows: list[Row], index: int) -> set[bool]:
    """Return, over the columns of numbers or codes (A, S01), whether row `index` has a name."""
    is_name_values = set()
    for cell, below in zip(rows[index], _collect_values_below(rows, index), strict=True):
        is_text = cell not in (*MISSING, *MISSING_AMONG_NUMBERS) and not is_number(cell)
        if below and all(map(is_number, below)):
            is_name_values.add(is_text)
        elif below and all(map(_CODE.fullmatch, below)):
            is_name_values.add(is_text and bool(_WORDS.fullmatch(cell)))
    return is_name_values


def _is_header_row(rows: list[Row], index: int) -> bool | None:
    """Return whether row `index` is a header, or None if that is ambiguous."""
    if True in _compare_with_values_below(rows, index):
        return True
    columns = [
        pair
        for pair in zip(rows[index], _collect_values_below(rows, index), strict=True)
        if pair[0]
    ]
    similar_columns = [(cell, below) for cell, below in columns if _is_similar(cell, below)]
    cells = [cell for cell, _ in similar_columns]
    if not cells:
        return True
    has_record = any(
        len(cell) >= _MIN_RECORD_LENGTH and _is_response_record(cell, below)
        for cell, below in similar_columns
    )
    if has_record or len(set(cells)) < len(cells):
        return False
    if all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return _are_item_numbers(
            [int(cell) for cell in cells], [below for _, below in similar_columns], len(columns)
        )
    if (subitem_count := sum(_is_subitem_number(*column) for column in similar_columns)) > 1:
        return True if 2 * subitem_count > len(columns) and len(rows) - index > _MIN_ROWS else None
    if all(len(cell) == 1 and cell.isalpha() for cell in cells):
        return None if cells == sorted(cells) and len(columns) > 1 else False
    return None if 2 * len(cells) <= len(columns) else False


def _is_similar(cell: str, below: set[str]) -> bool:
    if is_number(cell):
        return any(map(is_number, below))
    if _is_response_record(cell, below):
        return True
    letter_count = sum(len(value) == 1 and value.isupper() == cell.isupper() for value in below)
    return cell in below or (len(cell) == 1 and 2 * letter_count > len(below))


def _is_response_record(cell: str, below: set[str]) -> bool:
    """Return whether `cell` and most of the values `below` contain a string of response codes."""
    record_count = sum(bool(_RESPONSE_STRING.search(value)) for value in below)
    return bool(_RESPONSE_STRING.search(cell)) and 2 * record_count > len(below)


def _is_subitem_number(cell: str, below: set[str]) -> bool:
    """Return whether `cell` is an item number such as 2.1, above integer scores."""
    return bool(_SUBITEM_NUMBER.fullmatch(cell)) and all(map(str.isdecimal, below))


def _are_item_numbers(numbers: list[int], below: list[set[str]], width: int) -> bool | None:
    """Return whether `numbers` are item names, not scores; None if that is ambiguous."""
    scores = [int(value) for value in set().union(*below) if value.isdecimal() and len(value) < 20]
    outlier_count = sum(number > max(scores, default=-1) for number in numbers)
    is_consecutive = len(numbers) > 1 and all(b == a + 1 for a, b in pairwise(numbers))
    if len(numbers) > 1 and (
        outlier_count > len(numbers) / 2 or (is_consecutive and outlier_count)
    ):
        return True
    return None if is_consecutive or (len(numbers) == 1 and width > 1) else False
