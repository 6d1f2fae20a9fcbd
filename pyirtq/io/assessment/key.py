"""`read_key`: answer keys in the layouts that testing offices use."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, TypeIs

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import is_na, make_numbered_names, to_str, to_vector
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import VectorLike
from pyirtq.io.assessment.names import (
    check_number_order,
    compile_name_matcher,
    normalize_name,
    parse_str_list,
)
from pyirtq.io.assessment.source import check_no_duplicates
from pyirtq.io.source import PathLike, check_input_file
from pyirtq.io.tables import reader
from pyirtq.io.tables.layout import is_key_label
from pyirtq.io.tables.type_inference import TypeOptions
lazy from pyirtq.io.r_files import read_r

type KeyLike = PathLike | VectorLike | Mapping[str, Any]
type _Lines = list[list[str]]
"""The rows or the columns of a key file."""

_is_key_name = compile_name_matcher(
    r"(answer|correct)?(keys?|answers?|option|response)|correct|solutions?"
)
_is_item_header = compile_name_matcher(r"((item|question)s?)?(id|name|no|nr|number)?")
_is_second_key_name = compile_name_matcher(
    r"(alt(ernat(iv)?e)?|second(ary)?|other)(key|answer)|(key|answer|correct)(2|alt)"
)
_PREFIX = re.compile(r"([^:=]+[:=]|\S+\s)\s*")
_INLINE_KEY = re.compile(r"[A-FT]{3,}|[1-6]{5,}")
_ORDINAL = re.compile(r"^(\d+)[.:)]$")
_LABELLED_OPTION = re.compile(r"(\S+?)(?:\s*[.:)=]\s*|\s+)([A-Za-z](?:[|/][A-Za-z])*|(?<=\s)\d)")


@public
def read_key(path: KeyLike, *, items: VectorLike = None, encoding: str | None = None) -> pd.Series:
    """Read an answer key.

    The file has item names or numbers and keys in two rows or two columns, or only the keys, as
    a row, a column or one word. Among more rows or columns, the keys are in the one named "key",
    "answer" or "correct". In a workbook, a sheet named "Key" is preferred.

    Parameters
    ----------
    path : str, path, vector or dict
        A file that `read_table` opens, or the keys themselves: by item name, in order, or as one
        word such as "BACDB".
    items : list of str, optional
        The item names. By default those of the file, or V1, V2, ... if it has none.
    encoding : str, optional
        As in `read_table`.

    Returns
    -------
    pandas.Series
        The correct option of each item, as text. "A|C" or "3/5" accepts either option.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pyirtq import read_key
    >>> file = pathlib.Path(tempfile.mkdtemp(), "key.csv")
    >>> _ = file.write_text("item,key\\nq2,A\\nq1,C\\n")
    >>> read_key(file, items=["q1", "q2"]).to_dict()
    {'q1': 'C', 'q2': 'A'}
    """
    table = KeyTable(path, encoding)
    key = table.align_key(parse_str_list(items, "items") or table.infer_items())
    if blank := key.index[key == ""].tolist():
        raise InputError(t"{table.name} has no key for {format_values(blank)}. Add it.")
    return key


def is_path(value: object) -> TypeIs[PathLike]:
    """Return whether `value` names a file, and is not a key itself, such as "BACDB"."""
    if not isinstance(value, str | os.PathLike):
        return False
    return not _INLINE_KEY.fullmatch(str(value)) or Path(value).exists()


class KeyTable:
    """All values of a key as text, header included."""

    def __init__(self, key: KeyLike, encoding: str | None, name: object = t"`key`") -> None:
        self.name = key if is_path(key) else name
        values = (
            _read_rows(check_input_file(key, "key"), encoding) if is_path(key) else _to_rows(key)
        )
        rows = [["" if is_na(value) else to_str(value).strip() for value in row] for row in values]
        if len(rows) == 1 == len(rows[0]):
            rows = [[_remove_key_label(rows[0][0])]]
        labelled = [_LABELLED_OPTION.fullmatch(row[0]) for row in rows if len(row) == 1]
        if len(labelled) > 1 and all(labelled[1:]):
            rows = [list(match.groups()) for match in labelled if match]
        self._rows = [[_ORDINAL.sub(r"\1", row[0]), *row[1:]] for row in rows if row]
        self._columns = [list(column) for column in zip(*self._rows, strict=True)]
        self.is_vector = min(len(self._rows), len(self._columns)) <= 1
        is_tall = len(self._rows) >= len(self._columns)
        self._orientations = (self._columns, self._rows) if is_tall else (self._rows, self._columns)

    def infer_items(self) -> list[str]:
        """Return the item names in the table, or V1, V2, ... if it has only keys."""
        if self.is_vector:
            options = [value for row in self._rows for value in row if not _is_key_name(value)]
            option_count = len("".join(options[0].split())) if len(options) == 1 else len(options)
            return make_numbered_names("V", option_count)
        for lines in self._orientations:
            if labels := next((line for line in lines if line[0] and _is_item_header(line[0])), []):
                return labels[1:]
        labels = max(self._orientations[0], key=lambda line: len(set(line)))
        has_digits = [any(map(str.isdecimal, label)) for label in labels]
        has_header = any(_is_key_name(line[0]) for line in self._orientations[0]) or (
            not has_digits[0] and all(has_digits[1:])
        )
        return labels[has_header:]

    def find_keyed_columns(self, columns: list[str]) -> list[str]:
        """Return the `columns` that the table names and gives a key."""
        if self.is_vector:
            return []
        names = {normalize_name(column): column for column in columns}
        lines, index = max(
            ((lines, index) for lines in self._orientations for index in range(len(lines))),
            key=lambda pair: len(names.keys() & map(normalize_name, pair[0][pair[1]])),
        )
        labels = list(map(normalize_name, lines[index]))
        if names.keys().isdisjoint(labels):
            return []
        pairs = zip(labels, self._find_key_line(lines, index), strict=True)
        return [
            names[name] for name, key in pairs if name in names and key and not _is_key_name(key)
        ]

    def align_key(
        self,
        items: list[str],
        is_option: Callable[[str], bool] = lambda value: False,
        other_names: Collection[str] = (),
    ) -> pd.Series[str]:
        """Return the key of each of `items`, which is "" for one that has none.

        `is_option` distinguishes the first item's options from a header. The table may also
        list `other_names` without a warning.
        """
        if self.is_vector:
            options = self._align_by_position(items, is_option)
        else:
            options = self._align_by_label(items, other_names)
        return pd.Series(options, index=items, name="key", dtype="str")

    def _align_by_position(self, items: list[str], is_option: Callable[[str], bool]) -> list[str]:
        values = [value for row in self._rows for value in row]
        letters = "".join(values[-1].split()) if values else ""
        if len(values) < len(items) == len(letters):
            return list(letters)
        while len(values) > 1 and _is_header(values[0], len(values) > len(items)):
            if is_option(values[0]):
                break
            values = values[1:]
        if len(values) != len(items):
            raise InputError(
                t"{self.name} has {len(values)} keys ({format_values(values, 5)}) for the "
                t"{len(items)} columns {format_values(items, 5)}. Give one key per item, and pass "
                t"the columns that have none as `ignore`."
            )
        return values

    def _align_by_label(self, items: list[str], other_names: Collection[str]) -> list[str]:
        positions = make_numbered_names("", len(items))
        for names in (list(map(normalize_name, items)), positions):
            for lines in self._orientations:
                for line_index, line in enumerate(lines):
                    labels = list(map(normalize_name, line))
                    if 2 * len(set(labels) & set(names)) > min(len(names), len(labels)):
                        options = self._find_key_line(lines, line_index)
                        self._check_labels(labels, names, other_names)
                        if names is positions:
                            check_number_order(items, positions, self.name)
                        option_by_label = dict(zip(labels, options, strict=True))
                        return [option_by_label.get(name, "") for name in names]
        if items == make_numbered_names("V", len(items)) and not self.find_keyed_columns(items):
            # The responses have no header, so only the order can match.
            for lines in (self._columns, self._rows):
                if len(lines[0]) - _is_key_name(lines[-1][0]) == len(items):
                    return self._find_key_line(lines, 0)[-len(items) :]
        raise InputError(
            t"{self.name} doesn't name the items {format_values(items, 5)}. Give it a column of "
            t"their names or numbers and a column of keys, or only the keys, in the items' order."
        )

    def _find_key_line(self, lines: _Lines, label_index: int) -> list[str]:
        candidates = [line for index, line in enumerate(lines) if index != label_index]
        matches = [
            line for line in candidates if len(candidates) == 1 or any(map(_is_key_name, line[:3]))
        ]
        for line in candidates:
            if len(candidates) > 1 and _is_second_key_name(line[0]) and any(line[1:]):
                raise InputError(
                    t"{self.name} has further keys under {line[0]!r}. If either is accepted, write "
                    t"both as one key, as in 'A|C'; otherwise delete them."
                )
        if len(matches) != 1:
            headers = format_values((line[0] for line in candidates), 5)
            raise InputError(
                t"{self.name} has several rows or columns that could hold the key ({headers}). "
                t"Name one 'key', or delete the others."
            )
        return matches[0]

    def _check_labels(
        self, labels: list[str], names: list[str], other_names: Collection[str]
    ) -> None:
        expected = set(names)
        check_no_duplicates([label for label in labels if label in expected], self.name)
        first_index = next(index for index, label in enumerate(labels) if label in expected)
        surplus = [
            label
            for index, label in enumerate(labels)
            if label and label not in expected and (index > first_index or label.isdecimal())
        ]
        # Numbers from 0, or beyond the item count, would pair keys with the wrong items.
        if surplus and names == make_numbered_names("", len(names)):
            raise InputError(
                t"{self.name} has item {format_values(surplus)}, but the responses have items 1 to "
                t"{len(names)}. Number the keys as the items are, or give the item names."
            )
        allowed = set(map(normalize_name, other_names))
        if unknown := format_values(label for label in surplus if label not in allowed):
            warn(t"{self.name} also has {unknown}, which the responses lack.", DataWarning)


def _read_rows(path: Path, encoding: str | None) -> list[list[Any]]:
    suffix = reader.get_format_suffix(path)
    if suffix == ".rds" and np.ndim(content := read_r(path)) == 1:
        return _to_rows(content)
    has_column_names = suffix in reader.TYPED_SUFFIXES
    layout = reader.LayoutOptions(
        header=None if has_column_names else False, default_sheet="key", encoding=encoding
    )
    table = reader.open_table(path, layout, TypeOptions(".", keep_text=lambda name: True))
    rows: list[list[Any]] = table.to_numpy(dtype=object).tolist()
    return [list(table.columns), *rows] if has_column_names else rows


def _to_rows(key: VectorLike | Mapping[str, Any]) -> list[list[Any]]:
    if isinstance(key, str | os.PathLike):
        return [[option] for option in str(key)]
    if isinstance(key, pd.DataFrame):
        return [list(key.columns), *key.to_numpy(dtype=object).tolist()]
    if isinstance(key, Mapping | pd.Series) and not isinstance(key.keys(), pd.RangeIndex):
        return [["item", "key"], *map(list, key.items())]
    return [[option] for option in to_vector(key, "key")]


def _remove_key_label(text: str) -> str:
    """Return the options of a line such as "KEY1=BACD" or "Answer key: BACD"."""
    prefix = _PREFIX.match(text)
    return text[prefix.end() :] if prefix and is_key_label(prefix[0]) else text


def _is_header(value: str, has_surplus: bool) -> bool:
    # R's write.csv names the column of a bare vector "x".
    is_word = value == "x" or (len(value) > 1 and not value.isdecimal())
    return _is_key_name(value) or (has_surplus and is_word)
