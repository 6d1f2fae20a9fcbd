"""Raw answers and their key, encoded as option indices.

Shapes: N persons, J items, L distinct options in the whole test. Only a column's distinct
answers are ever turned into text and classified.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
lazy import pyarrow

from pyirtq.classical.scored import get_vector_names
from pyirtq.core.checks import R_INTEGER_NA, is_na, make_numbered_names, to_str, to_vector
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import MessageLike, format_values
from pyirtq.core.tables import (
    check_label_order,
    get_column_labels,
    get_row_labels,
    select_column,
    to_frame,
    to_table,
)
from pyirtq.core.types import Array, Bools, Ints, TableLike, VectorLike
from pyirtq.numerics.lookup import take_by_code
from pyirtq.responses.booklets import (
    check_not_missing_by_design,
    is_missing_by_design,
    select_design_rows,
)
from pyirtq.responses.sparse import UNANSWERED

Option = float | str
"""An answer in the form in which it is compared: a number, or text in upper case."""

BLANK, DOUBLE, INVALID, NOT_ADMINISTERED = range(UNANSWERED, UNANSWERED - 4, -1)
N_OTHER_CODES = 4

_MAX_OPTIONS = 30_000
_PLAIN_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_ANY_NUMBER = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(E[-+]?[0-9]+)?|INF(INITY)?)")
_LETTERS = re.compile(r"[A-Za-z]+")
_KEY_SEPARATOR = re.compile(r" *[|/] *| +or +", re.IGNORECASE)
_MIN_LITERAL_KEY_RATIO = 0.1
_SAMPLE_ROW_COUNT = 2000


class OptionFormat(Enum):
    """The format of an item's options, inferred from its key."""

    NUMBERS = "numbers"
    LETTERS = "letters"
    LABELS = "labels"

    @classmethod
    def from_key(cls, accepted_options: list[str]) -> OptionFormat:
        if all(map(_PLAIN_NUMBER.fullmatch, accepted_options)):
            return cls.NUMBERS
        return cls.LETTERS if all(map(_LETTERS.fullmatch, accepted_options)) else cls.LABELS

    def parse_option(self, text: str) -> Option | None:
        """Return the option of the trimmed `text`, or None if it does not match the format."""
        if self is OptionFormat.NUMBERS:
            return float(text) if _ANY_NUMBER.fullmatch(text.upper()) else None
        return text.upper() if self is OptionFormat.LABELS or _LETTERS.fullmatch(text) else None


@dataclass(frozen=True, eq=False)
class SelectedOptions:
    """The options that N persons selected on J items, and the key."""

    codes: Ints
    """(N, J) a position in `options`, or BLANK, DOUBLE, INVALID or NOT_ADMINISTERED."""
    options: list[Option]
    key: Ints
    """(J,) the position in `options` of each item's first accepted option."""
    key_mask: Bools
    """(J, L) the accepted options."""
    key_text: list[str]
    columns: list[str] | None
    index: pd.Index[Any]

    @property
    def names(self) -> list[str]:
        return self.columns or make_numbered_names("V", len(self.key))

    @property
    def is_correct(self) -> Bools:
        """(N, J) mask of the responses that are accepted."""
        return _match_key(self.codes, self.key_mask)

    @property
    def has_booklets(self) -> bool:
        """Whether the blanks follow a design."""
        return is_missing_by_design(self._sample_blanks())

    def _sample_blanks(self) -> Ints:
        """Return the rows that the test of a design inspects, with `UNANSWERED` for a blank."""
        return -(self.codes[select_design_rows(len(self.codes))] == BLANK).view(np.int8)

    def warn_about_invalid(self, n_invalid: Ints) -> None:
        if n_invalid.any():
            items = [self.names[index] for index in np.flatnonzero(n_invalid)]
            warn(
                t"{n_invalid.sum()} response(s) to item {format_values(items)} do not match the "
                t"format of the key, and are neither blank nor double-marked. They are scored 0.",
                DataWarning,
            )

    def check_no_booklets(self, function: str, hint: MessageLike) -> None:
        """Raise if the blanks follow a design, because `function` would score them as 0."""
        check_not_missing_by_design(self._sample_blanks(), t"`{function}`", hint)


def _match_key(codes: Ints, key_mask: Bools) -> Bools:
    """Return the (N, J) mask of the `codes` that the (J, L) `key_mask` accepts."""
    is_correct: Bools = codes == key_mask.argmax(axis=1).astype(codes.dtype)
    for item in np.flatnonzero(key_mask.sum(axis=1) > 1):
        is_correct[:, item] = np.isin(codes[:, item], np.flatnonzero(key_mask[item]))
    return is_correct


def count_correct(codes: Ints, key_mask: Bools) -> Ints:
    """Return the (N,) number of `codes` that `key_mask` accepts."""
    # The narrower the integers, the more of them one instruction adds.
    dtype = np.min_scalar_type(len(key_mask))
    counts: Array = _match_key(codes, key_mask).view(np.uint8).sum(axis=1, dtype=dtype)
    return counts.astype(np.intp)


def split_key(key: str) -> list[str]:
    """Return the accepted options of a key such as "A|C", "3/5" or "A or C"."""
    return [option for option in _KEY_SEPARATOR.split(key) if option] or [key]


def trim_value(value: object) -> str:
    """Return `value` as trimmed text, as R compares it; empty for NA."""
    if is_na(value) or (isinstance(value, int | float) and value == R_INTEGER_NA):
        return ""
    text = value.decode(errors="replace") if isinstance(value, bytes) else to_str(value)
    return text.strip(" \t\r\n")


def parse_choices(
    data: TableLike, key: VectorLike, missing: VectorLike, not_administered: VectorLike = None
) -> SelectedOptions:
    """Read raw answers against their key. `missing` holds the codes that mean a blank."""
    values = to_table(data, "data")
    if not values.size:
        raise InputError(t"`data` is empty; give a row per examinee and a column per item.")
    labels = get_column_labels(values)
    columns: list[Any] = (
        [column.array for _, column in values.items()]
        if isinstance(values, pd.DataFrame)
        else list(values.reshape(len(values), -1).T)
    )
    key_text = _parse_key(key, labels, len(columns))
    encoder = _OptionEncoder(missing, not_administered)
    accepted = list(map(_find_accepted_options, key_text, columns, strict=True))
    option_formats = [OptionFormat.from_key(options) for options in accepted]
    key_codes = [
        [encoder.encode_text(option, option_format) for option in options]
        for options, option_format in zip(accepted, option_formats, strict=True)
    ]
    for item, item_codes in enumerate(key_codes):
        if min(item_codes) < 0:
            raise InputError(
                t"`key` has {key_text[item]!r} for item {item + 1}, which is also given as a code "
                t"for no response. Correct the key or the code."
            )
    codes = np.stack(list(map(encoder.encode_column, columns, option_formats, strict=True))).T
    key_mask = np.zeros((len(columns), len(encoder.options)), dtype=bool)
    for item_mask, item_codes in zip(key_mask, key_codes, strict=True):
        item_mask[item_codes] = True
    first_codes = np.array([item_codes[0] for item_codes in key_codes])
    index = get_row_labels(data, len(values))
    options = list(encoder.options)
    return SelectedOptions(codes, options, first_codes, key_mask, key_text, labels, index)


def _find_accepted_options(key: str, answers: Any) -> list[str]:
    """Return the options of `key`, or `key` itself if it is a common answer, such as 1/2."""
    options = split_key(key)
    if len(options) == 1:
        return [key]
    counts = Counter(normalize_code(trim_value(answer)) for answer in answers[:_SAMPLE_ROW_COUNT])
    option_count = sum(counts[normalize_code(option)] for option in options)
    return [key] if counts[key.upper()] > _MIN_LITERAL_KEY_RATIO * option_count else options


class _OptionEncoder:
    """Assigns an index to each distinct option of the test."""

    def __init__(self, missing: VectorLike, not_administered: VectorLike) -> None:
        self.options: dict[Option, int] = {}
        self.cache: dict[tuple[str, OptionFormat], int] = {}
        self.special_codes: dict[Option, int] = {"": BLANK}
        for codes, name, special_code in (
            (missing, "missing", BLANK),
            (not_administered, "not_administered", NOT_ADMINISTERED),
        ):
            for code in [] if codes is None else to_vector(codes, name).tolist():
                self.special_codes[normalize_code(trim_value(code))] = special_code

    def encode_column(self, values: Any, option_format: OptionFormat) -> Ints:
        inverse, distinct = _factorize_answers(values)
        # NA is −1 in `inverse`, and so selects the last entry.
        codes = [self.encode_text(text, option_format) for text in (*map(trim_value, distinct), "")]
        dtype = np.int8 if len(self.options) <= np.iinfo(np.int8).max else np.int16
        table: Ints = np.array(codes, dtype=dtype)
        return take_by_code(table, inverse)

    def encode_text(self, text: str, option_format: OptionFormat) -> int:
        if (text, option_format) not in self.cache:
            self.cache[text, option_format] = self._classify_text(text, option_format)
        return self.cache[text, option_format]

    def _classify_text(self, text: str, option_format: OptionFormat) -> int:
        if len(self.cache) >= _MAX_OPTIONS:
            raise InputError(
                t"`data` has over {_MAX_OPTIONS:,} different answers. Pass only the columns of "
                t"selected-response items, without ids or free text."
            )
        if (special_code := self.special_codes.get(normalize_code(text))) is not None:
            return special_code
        if "," in text:
            return DOUBLE
        option = option_format.parse_option(text)
        return INVALID if option is None else self.options.setdefault(option, len(self.options))


def normalize_code(text: str) -> Option:
    """Return `text` in the form in which codes are compared: "09" is 9, and "x" is "X"."""
    number = OptionFormat.NUMBERS.parse_option(text)
    return text.upper() if number is None else number


def _factorize_answers(values: Any) -> tuple[Ints, list[Any]]:
    if isinstance(values, pd.Categorical) and values.codes.itemsize == 1:
        # A byte search stops at the first match, and so is faster than hashing.
        code_bytes = values.codes.tobytes()
        labels = enumerate(values.categories.tolist())
        return values.codes, [label if code in code_bytes else None for code, label in labels]
    if isinstance(values, pd.arrays.NumpyExtensionArray):
        values = np.asarray(values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "U":
        # pandas would create a Python object per element, which is much slower.
        values = pd.arrays.ArrowExtensionArray(pyarrow.array(values))
    try:
        inverse, distinct = pd.factorize(values)
    except TypeError, ValueError:
        raise InputError(t"`data` must hold one answer per cell, as a number or text.") from None
    return inverse, distinct.tolist()


def _parse_key(key: VectorLike, columns: list[str] | None, n_items: int) -> list[str]:
    names = columns or make_numbered_names("V", n_items)
    if hasattr(key, "columns") or (isinstance(key, Mapping) and {"item", "key"} <= {*key}):
        values = _extract_key(to_frame(key, "key"), names)
    else:
        _check_key_order(get_vector_names(key) or [], names)
        values = to_vector(key, "key")
    if len(values) != n_items:
        raise InputError(
            t"`key` has {len(values)} values; give one per column of `data` ({n_items})."
        )
    texts = [trim_value(value) for value in values.tolist()]
    for index, text in enumerate(texts):
        if not text or "," in text:
            description = f"{text!r}, more than one option," if text else "a blank"
            raise InputError(
                t"`key` has {description} for item {index + 1}; give exactly one option, or "
                t"separate several accepted options with '|'."
            )
    return texts


def _check_key_order(labels: list[str], columns: list[str]) -> None:
    check_label_order(labels, columns, "key", "data")
    # Digits may only be the row numbers of the table that the key was taken from.
    indices = {
        name.strip().casefold(): index for index, name in enumerate(columns) if not name.isdigit()
    }
    for index, (label, column) in enumerate(zip(labels, columns, strict=False)):
        if label != column and indices.get(label.strip().casefold(), index) != index:
            raise InputError(
                t"`key` names the columns of `data` in another order: position {index + 1} is "
                t"{label!r}, where `data` has {column!r}. Give one key per column, in their order."
            )


def _extract_key(table: pd.DataFrame, names: list[str]) -> Array:
    """Return the keys of `table` in the order of the items `names`."""
    table = table.rename(columns=lambda name: to_str(name).strip().casefold())
    if table.shape[1] == 1:
        _check_key_order(get_vector_names(table.iloc[:, 0]) or [], names)
        return table.to_numpy(dtype=object).ravel()
    if not {"item", "key"} <= set(table.columns):
        raise InputError(
            t"`key` is a table with the columns {format_values(table.columns)}; it needs "
            t"'item' (the item's position or name) and 'key'. Or pass the keys as a vector."
        )
    items = select_column(table, "item", "key").tolist()
    rows = {normalize_code(trim_value(item)): row for row, item in enumerate(items)}
    # Positions take precedence over names, as in R.
    for labels in (make_numbered_names("", len(names)), names):
        expected = [normalize_code(label.strip()) for label in labels]
        if len(items) == len(rows) == len(names) and rows.keys() == set(expected):
            keys = np.asarray(select_column(table, "key", "key"), dtype=object)
            return keys[[rows[label] for label in expected]]
    raise InputError(
        t"`key` has the items {format_values(items)}; give each position from 1 to {len(names)} "
        t"exactly once, in any order, or each of the names {format_values(names)}."
    )
