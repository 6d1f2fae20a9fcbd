"""Lexical classification of cell labels, and their parsing as numbers."""

from enum import IntEnum
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyirtq.core.errors import InputError
from pyirtq.core.types import Array, Bools
from pyirtq.io.tables.columns import RawTable
from pyirtq.io.tables.layout import MISSING, MISSING_AMONG_NUMBERS

_TRUE, _FALSE = ("TRUE", "True", "true"), ("FALSE", "False", "false")
_PREVIEW_LABEL_COUNT = 1000
_DIGITS = r"(0|[1-9]\d*)"
_DIGITS_TO_ONE = bytes.maketrans(b"23456789", b"1" * 8)
_GROUPING = {".": ",' \u00a0\u202f", ",": ".' \u00a0\u202f"}
"""The thousands separators that may accompany each decimal mark."""
_THOUSANDS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
_SMALL_THOUSANDS = r"^[1-9]\d?\.\d{3}$"
"""How German Excel writes a score above 999; 412.234 is far more likely to have decimals."""


class LabelKind(IntEnum):
    """The lexical class of a label. The values are bits, so a column has a mask of them."""

    EMPTY = 1
    NA = 2
    NA_IF_NUMBERS = 4
    LOGICAL = 8
    INTEGER = 16
    POINT = 32
    COMMA = 64
    TEXT = 128


MISSING_KINDS = LabelKind.EMPTY | LabelKind.NA
NUMERIC_MISSING_KINDS = MISSING_KINDS | LabelKind.NA_IF_NUMBERS
_DECIMAL_KINDS = {".": LabelKind.POINT, ",": LabelKind.COMMA}
_KINDS_BY_LABEL = {
    **dict.fromkeys(_TRUE + _FALSE, LabelKind.LOGICAL),
    **dict.fromkeys(MISSING_AMONG_NUMBERS, LabelKind.NA_IF_NUMBERS),
    **dict.fromkeys(MISSING, LabelKind.NA),
    **dict.fromkeys("01", LabelKind.INTEGER),
    "": LabelKind.EMPTY,
}
_DECIMAL_TEMPLATE = r"({0}?{1}\d+|{0}{1})([eE][-+]?\d+)?|[1-9]\d?\d?([{2}]\d\d\d)+{1}\d+"
_NUMBER_PATTERNS = {
    # Leading zeros, or more digits than a float holds, mark an id.
    LabelKind.INTEGER: r"0|[1-9]\d{0,14}|\d[eE][-+]\d+|[iI]nf",
    LabelKind.POINT: _DECIMAL_TEMPLATE.format(_DIGITS, r"\.", _GROUPING["."]),
    LabelKind.COMMA: _DECIMAL_TEMPLATE.format(_DIGITS, ",", _GROUPING[","]),
}


def trim_labels(labels: Any) -> Any:
    """Return `labels` without outer whitespace and quotes."""
    trimmed = pc.utf8_trim_whitespace(labels)
    if not pc.any(pc.ends_with(trimmed, '"')).as_py():
        return trimmed
    # Quotes survive after a blank, and in ="007", which keeps Excel from dropping the zeros.
    return pc.replace_substring_regex(trimmed, r'^=?"([^"]*)"$', r"\1")


def classify_columns(labels: Any, spans: list[slice]) -> Array:
    """Return the `LabelKind` of each label. In a long text column, all but the NAs are TEXT."""
    is_relevant = np.ones(len(labels), dtype=bool)
    for span in (span for span in spans if span.stop - span.start > _PREVIEW_LABEL_COUNT):
        if LabelKind.TEXT in _classify_patterns(labels[span][:_PREVIEW_LABEL_COUNT]):
            is_relevant[span] = np.asarray(pc.binary_length(labels[span])) <= max(map(len, MISSING))
    kinds = np.full(len(labels), LabelKind.TEXT, np.uint8)
    kinds[is_relevant] = _classify_labels(labels.filter(is_relevant))
    return kinds


def _classify_labels(labels: Any) -> Array:
    """Return the `LabelKind` of each label.

    The digits 1 to 9 are equivalent, so ids and decimals reduce to a few distinct patterns.
    """
    _, offsets, text = labels.buffers()
    buffers = [None, offsets, pa.py_buffer(text.to_pybytes().translate(_DIGITS_TO_ONE))]
    patterns = pa.Array.from_buffers(labels.type, len(labels), buffers, offset=labels.offset)
    distinct = patterns.dictionary_encode()
    return _classify_patterns(distinct.dictionary).take(np.asarray(distinct.indices))


def _classify_patterns(labels: Any) -> Array:
    label_indices = pc.index_in(labels, pa.array(list(_KINDS_BY_LABEL))).fill_null(
        len(_KINDS_BY_LABEL)
    )
    kinds: Array = np.array([*_KINDS_BY_LABEL.values(), LabelKind.TEXT], np.uint8).take(
        label_indices
    )
    unclassified = np.flatnonzero(kinds == LabelKind.TEXT)
    for kind, pattern in _NUMBER_PATTERNS.items():
        if len(unclassified):
            is_match = _match_regex(labels.take(unclassified), f"^[-+−]?({pattern})$")
            kinds[unclassified[is_match]], unclassified = kind, unclassified[~is_match]
    return kinds


def _match_regex(labels: Any, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(labels, pattern))


def infer_decimal_mark(table: RawTable, labels: Any, kinds: Array) -> str:
    """Return the decimal mark of the numeric columns; raise InputError if it is ambiguous."""
    commas, points = (labels.filter(kinds == kind) for kind in (LabelKind.COMMA, LabelKind.POINT))
    if not len(commas):
        if table.sep == ";" and len(points) and _match_regex(points, _SMALL_THOUSANDS).all():
            _raise_ambiguous_mark(table.path, points[0].as_py(), ".")
        return "."
    if table.sep != ";" and _match_regex(commas, _THOUSANDS).all():
        _raise_ambiguous_mark(table.path, commas[0].as_py(), ",")
    # Between commas, "1,3" is how two marked options are written.
    if table.sep == "," and _match_regex(commas, r"^[1-9],[1-9]$").all():
        return "."
    if len(points):
        raise InputError(
            t"{table.path} has both {commas[0].as_py()} and {points[0].as_py()}. Pass decimal=',' "
            t"or decimal='.' to say which is a number, or save all numbers in one way."
        )
    return ","


def _raise_ambiguous_mark(path: Path, number: str, mark: str) -> NoReturn:
    raise InputError(
        t"{path} has numbers such as {number}, where the {'point' if mark == '.' else 'comma'} "
        t"may mark decimals or thousands. For decimals pass decimal={mark!r}; otherwise save the "
        t"numbers without thousands separators."
    )


def parse_numbers(labels: Any, kinds: Array, decimal: str) -> Array:
    """Return the value of each numeric or logical label, and NaN for the others."""
    numbers = np.full(len(labels), np.nan)
    is_parsable = (kinds & int(LabelKind.INTEGER | _DECIMAL_KINDS[decimal])) > 0
    literals = labels.filter(is_parsable)
    literal_bytes = literals.buffers()[2].to_pybytes()
    replacements = dict.fromkeys("+" + _GROUPING[decimal], "") | {decimal: ".", "−": "-"}
    for symbol, replacement in replacements.items():
        if symbol != replacement and symbol.encode()[0] in literal_bytes:
            literals = pc.replace_substring(literals, symbol, replacement)
    numbers[is_parsable] = np.asarray(pc.cast(literals, pa.float64()))
    if (logical := kinds == LabelKind.LOGICAL).any():
        numbers[logical] = np.asarray(pc.is_in(labels.filter(logical), pa.array(_TRUE)))
    return numbers


def is_numeric_column(kind_mask: int, decimal: str) -> bool:
    """Return whether a column of `kind_mask` is numeric. A column of only "." is text."""
    if observed_kinds := kind_mask & ~NUMERIC_MISSING_KINDS:
        return not observed_kinds & ~(LabelKind.INTEGER | _DECIMAL_KINDS[decimal])
    return not kind_mask & LabelKind.NA_IF_NUMBERS
