"""Fixed-width records with a response string, as ConQuest, Winsteps and BILOG-MG read them.

Shapes: N records, W character positions.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pyirtq.core.checks import to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.io.assessment.exam_columns import SAMPLE_ROW_COUNT, find_unrelated_edge_columns
from pyirtq.io.assessment.response_strings import (
    MAX_OPTION_COUNT,
    MIN_ITEM_COUNT,
    Characters,
    are_options,
    find_fields,
    to_characters,
)
from pyirtq.io.source import read_head, read_utf8

_POSITIONS = re.compile(r"([1-9]\d{0,5})(?: *[-:] *([1-9]\d{0,5}))?")
_RECORD = re.compile(r'[^,;|\t"]*?([A-HJKT\d.*-]{5}|[a-e]{6})[^,;|\t"]*')
_WINSTEPS_CONTROL = re.compile(r"(?im)^ *(&INST|&END|END (NAMES|LABELS))\b")
_HEAD_LINE_COUNT, _HEAD_LINE_LENGTH = 20, 1000
_MAX_TITLE_COUNT = 3


@dataclass(frozen=True, eq=False)
class Records:
    """The records of a file, and the positions of their fields."""

    characters: Characters
    """(N, W)."""
    response_positions: list[range]
    field_positions: dict[str, range]
    """Of "id" and "group", and of the other fields by their positions."""
    title_count: int

    def tabulate_fields(self) -> pd.DataFrame:
        """Return the fields other than the responses, as text."""
        columns = {
            name: _decode_field(self.characters[:, positions.start : positions.stop])
            for name, positions in self.field_positions.items()
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.characters)))


def parse_positions(value: object) -> range | None:
    """Return the indices of character positions such as "6-17", or None for another `value`."""
    match = _POSITIONS.fullmatch(to_str(value).strip())
    return match and range(int(match[1]) - 1, int(match[2] or match[1]))


def format_positions(indices: range) -> str:
    """Return the text that `parse_positions` reads as `indices`."""
    return f"{indices.start + 1}-{indices.stop}"


def read_records(
    path: Path,
    encoding: str | None,
    declared: list[range],
    fields: dict[str, range],
    item_count: int | None,
) -> Records | None:
    """Return None unless response positions are `declared` or detected.

    `fields` are the declared positions of other arguments. `item_count`, if known, settles where
    an id that adjoins the responses ends.
    """
    is_record = _classify_first_lines(path)
    if not declared and 2 * sum(is_record) <= len(is_record):
        return None
    characters = _split_lines(read_utf8(path, encoding), path, may_align=not (declared or fields))
    for name, positions in (*fields.items(), *(("strings", span) for span in declared)):
        if positions.stop > characters.shape[1]:
            raise InputError(
                t"`{name}` is {format_positions(positions)}, but the longest record of {path} "
                t"has {characters.shape[1]} characters."
            )
    body_start = is_record.index(True) if any(is_record[: _MAX_TITLE_COUNT + 1]) else 0
    spans = declared
    if not spans:
        start = fields["id"].stop if "id" in fields and not fields["id"].start else 0
        span = _detect_response_positions(characters[body_start:], start, item_count, path)
        if span is None:
            return None
        if len(span) != item_count:
            _check_no_adjoining_code(characters[body_start:], span, path)
        spans = [span]
    title_count = _count_titles(characters[:, spans[0].start : spans[0].stop], body_start)
    characters = characters[title_count:]
    other_fields = find_fields(characters, [*spans, *fields.values()])
    if other_fields and "id" not in fields:
        sample = characters[:SAMPLE_ROW_COUNT]
        id_field = max(
            other_fields, key=lambda f: _decode_field(sample[:, f.start : f.stop]).nunique()
        )
        other_fields.remove(id_field)
        fields = {"id": id_field, **fields}
    named_fields = {format_positions(positions): positions for positions in other_fields}
    return Records(characters, spans, fields | named_fields, title_count)


def _classify_first_lines(path: Path) -> list[bool]:
    """Return whether each of the first non-empty lines has a response string and no separator."""
    head = read_head(path).decode("ascii", errors="ignore").replace("\0", "")
    if _WINSTEPS_CONTROL.search(head):
        raise InputError(
            t"{path} is a Winsteps control file. Save the records below END NAMES as a separate "
            t"file, and pass the positions that ITEM1 and NI give as `strings`."
        )
    lines = [line for line in head.splitlines() if line.strip()][:_HEAD_LINE_COUNT]
    return [bool(_RECORD.fullmatch(line[:_HEAD_LINE_LENGTH])) for line in lines]


def _split_lines(text: bytes, path: Path, *, may_align: bool) -> Characters:
    """Return the (N, W) characters of the non-empty lines of `text`."""
    width = text.find(b"\n")
    if text.isascii() and width > 0 and not len(text) % (width + 1):
        characters = np.frombuffer(text, np.uint8).reshape(-1, width + 1)
        if text.count(b"\n") == len(characters) and (characters[:, -1] == ord("\n")).all():
            return characters[:, :-1]
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    lines = pc.ascii_rtrim_whitespace(lines)
    lines = lines.filter(pc.not_equal(lines, ""))
    return to_characters(lines, path, align_right=may_align and _has_unpadded_ids(lines))


def _has_unpadded_ids(lines: pa.Array) -> bool:
    """Return whether `lines` end in response strings of one length, after ids of any length."""
    sample = [line.split() for line in lines[:: 1 + len(lines) // SAMPLE_ROW_COUNT].to_pylist()]
    strings = [words[-1] for words in sample[_MAX_TITLE_COUNT:] if words]
    return (
        len(set(map(len, strings))) == 1
        and len(strings[0]) >= MIN_ITEM_COUNT
        and are_options("".join(strings))
    )


def _count_titles(responses: Characters, body_start: int) -> int:
    """Return how many of the rows before `body_start` have words in place of `responses`."""
    if not body_start:
        return 0
    symbols = _collect_symbols(responses[body_start:][:SAMPLE_ROW_COUNT])

    def is_title(row: Characters) -> bool:
        return sum(symbol.isalpha() for symbol in _collect_symbols(row) - symbols) > 1

    return len(list(takewhile(is_title, responses[:body_start])))


def _collect_symbols(characters: Characters) -> set[str]:
    return set(map(chr, np.unique(characters))) - {" ", "."}


def _decode_field(characters: Characters) -> pd.Series[str]:
    """Return each row of `characters` as trimmed text, which is NA if it is blank."""
    dtype = f"{'S' if characters.itemsize == 1 else 'U'}{characters.shape[1]}"
    strings = pa.array(np.ascontiguousarray(characters).view(dtype).ravel())
    texts: pd.Series[str] = pc.utf8_trim_whitespace(strings.cast(pa.large_string())).to_pandas()
    return texts.mask(texts == "")


def _detect_response_positions(
    characters: Characters, start: int, item_count: int | None, path: Path
) -> range | None:
    """Return the positions of the responses from index `start` on, or None if there are none."""
    fields = find_fields(characters, [range(start)])
    sample = characters[:: 1 + len(characters) // SAMPLE_ROW_COUNT]
    symbols = list(map(_collect_symbols, sample.T))

    def get_symbols(indices: range) -> set[str]:
        return set().union(*symbols[indices.start : indices.stop])

    candidates = [
        field
        for field in fields
        if len(field) >= MIN_ITEM_COUNT and are_options(get_symbols(field[len(field) // 2 :]))
    ]
    if not candidates or sum(len(field) == 1 for field in fields) > 2:
        return None
    responses = field = max(reversed(candidates), key=len)
    options = get_symbols(field[len(field) // 2 :])
    if field == fields[0] or not are_options(get_symbols(field)):
        foreign = [index + 1 for index in field if not symbols[index] <= options]
        responses = range(max(foreign, default=field.start), field.stop)
    if item_count and responses != field and are_options(get_symbols(field[-item_count:])):
        responses = field[-item_count:]
    other_blocks = [
        other
        for other in fields[1:]
        if other != field and get_symbols(other) <= options
        if other[0] > field[0] or len(other) > 2
    ]
    is_counted = len(responses) == item_count
    if (other_blocks and not is_counted) or not (
        responses == field or _ends_id(characters[:, start : responses.start], options, is_counted)
    ):
        spans = sorted([responses, *other_blocks], key=lambda span: span.start)
        reason = "their layout is ambiguous"
        _raise_ambiguous_positions(characters, spans, reason, path)
    return responses


def _check_no_adjoining_code(characters: Characters, responses: range, path: Path) -> None:
    """Raise InputError if the first or last digit of `responses` does not behave like a score."""
    sample = characters[:: 1 + len(characters) // SAMPLE_ROW_COUNT, responses]
    # 9 is the usual code for no response.
    digits = np.where((sample >= ord("0")) & (sample <= ord("8")), sample - float(ord("0")), np.nan)
    # Numbered options, which start at 1, need not correlate.
    are_scores = 2 * (digits == 0).any(axis=0).sum() > len(responses)
    if are_scores and (indices := find_unrelated_edge_columns(digits)):
        items = [position for index, position in enumerate(responses) if index not in indices]
        positions = format_values(responses[index] + 1 for index in indices)
        reason = f"position {positions} is unrelated to the total score, and may be no item"
        _raise_ambiguous_positions(characters, [range(items[0], items[-1] + 1)], reason, path)


def _raise_ambiguous_positions(
    characters: Characters, spans: list[range], reason: str, path: Path
) -> NoReturn:
    record = format_value(_decode_field(characters[:1]).iloc[0])
    raise InputError(
        t"{path} has fixed-width records such as {record}, but {reason}. Pass the positions of "
        t"the responses as `strings`, such as {','.join(map(format_positions, spans))}, and those "
        t"of the id as `id`."
    )


def _ends_id(prefixes: Characters, options: Collection[str], is_counted: bool) -> bool:
    """Return whether the last position of `prefixes` is clearly that of an id, not an item."""
    symbols = _collect_symbols(prefixes[:, -1])
    if np.count_nonzero(prefixes[:, -1] == ord(" ")) > 1 and not symbols.isdisjoint(options):
        # The responses start at different positions.
        return False
    if is_counted or len(symbols) > MAX_OPTION_COUNT or symbols.isdisjoint(options):
        return True
    is_unique = _decode_field(prefixes).is_unique
    return is_unique and prefixes.shape[1] > 1 and not _decode_field(prefixes[:, :-1]).is_unique
