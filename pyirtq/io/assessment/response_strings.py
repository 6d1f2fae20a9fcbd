"""Response strings, one character per item.

Shapes: N records, W character positions. Characters are code points, and padding is a space.
"""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pyirtq.core.checks import make_numbered_names, to_str
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Array
from pyirtq.io.assessment.exam_columns import SAMPLE_ROW_COUNT, is_id_name
from pyirtq.io.assessment.names import normalize_name
from pyirtq.io.assessment.source import TableSource
from pyirtq.io.tables.columns import check_size
from pyirtq.numerics.blocks import split_rows

type Characters = NDArray[np.uint8 | np.uint32]

_SPACE, _ZERO, _NINE = b" 09"
MIN_ITEM_COUNT = 5
MAX_OPTION_COUNT = 8
_PREVIEW_ROW_COUNT = 20
_RESPONSE_STRING = re.compile(r"[A-HJKTXYN\d .*_?#-]+")


def to_characters(strings: pa.Array, source: object, *, align_right: bool = False) -> Characters:
    """Return the (N, W) characters of `strings`."""
    width = pc.max(pc.utf8_length(strings)).as_py() or 1
    check_size(Path(str(source)), len(strings), width)
    pad = pc.utf8_lpad if align_right else pc.utf8_rpad
    content = pad(strings, width).buffers()[2]
    if len(content) == len(strings) * width:
        return np.frombuffer(content, np.uint8).reshape(-1, width)
    encoded = content.to_pybytes().decode().encode("utf-32-le")
    return np.frombuffer(encoded, np.uint32).reshape(-1, width)


def drop_spacing(characters: Characters) -> Characters:
    """Return `characters` without the spaces that separate responses or blocks in every record."""
    indices = np.flatnonzero((characters[:SAMPLE_ROW_COUNT] == _SPACE).all(axis=0))
    indices = indices[(characters[:, indices] == _SPACE).all(axis=0)]
    is_spacing = 0 < len(indices) < characters.shape[1]
    return np.delete(characters, indices, axis=1) if is_spacing else characters


def decode_responses(characters: Characters) -> pd.DataFrame:
    """Return the items V1, V2, ... Spaces and points are NA."""
    by_item = np.empty(characters.shape[::-1], characters.dtype)
    # Transposing block by block stays within the cache.
    for rows in split_rows(characters.shape):
        by_item[:, rows] = characters[rows].T
    names = make_numbered_names("V", len(by_item))
    if by_item.min() >= _ZERO and by_item.max() <= _NINE:
        by_item -= _ZERO
        scores = by_item.astype(np.uint8, copy=False).view(np.int8)
        return pd.DataFrame(scores.T, columns=names, copy=False)
    columns = {name: _decode_item(item) for name, item in zip(names, by_item, strict=True)}
    return pd.DataFrame(columns, copy=False)


def _decode_item(characters: Characters) -> Array | pd.Categorical[str]:
    counts = np.bincount(characters)
    labels = [chr(code) for code in np.flatnonzero(counts) if chr(code) not in " ."]
    if all("0" <= label <= "9" for label in labels):
        values = np.full(len(counts), np.nan, np.float32)
        values[list(map(ord, labels))] = list(map(int, labels))
        return values.take(characters)
    codes = np.full(len(counts), -1, np.min_scalar_type(-len(labels)))
    codes[list(map(ord, labels))] = range(len(labels))
    return pd.Categorical.from_codes(codes.take(characters), pd.Index(labels), validate=False)


def find_fields(characters: Characters, excluded: Collection[range] = ()) -> list[range]:
    """Return the runs of positions outside `excluded` that are not blank in every record."""
    is_used = characters.max(axis=0) > _SPACE
    is_used[[index for positions in excluded for index in positions]] = False
    edges = np.flatnonzero(np.diff(is_used, prepend=False, append=False)).tolist()
    return list(map(range, edges[::2], edges[1::2], strict=True))


def are_options(symbols: Collection[str]) -> bool:
    """Return whether `symbols` are few, and of the kinds that code responses."""
    text = "".join(set(map(str.upper, symbols)))
    return len(text) <= MAX_OPTION_COUNT and bool(_RESPONSE_STRING.fullmatch(text))


def detect_string_column(table: pd.DataFrame, declared: Collection[str]) -> list[str]:
    """Return the one column of `table` that holds response strings, or [] if none does.

    `declared` are the normalized names of columns that have another role.
    """
    sample = table.head(SAMPLE_ROW_COUNT // 10)
    min_length = max(MIN_ITEM_COUNT, table.shape[1])
    names = [
        name
        for name, column in sample.items()
        if normalize_name(name) not in declared and not is_id_name(name)
        if any(len(to_str(value)) >= min_length for value in column.array[:_PREVIEW_ROW_COUNT])
        if _are_response_strings(list(map(to_str, column.dropna().tolist())), min_length)
    ]
    if len(names) > 1:
        raise InputError(
            t"The columns {format_values(names)} all look like response strings. Pass those that "
            t"are, in the order of the items, as `strings`."
        )
    return list(map(str, names))


def _are_response_strings(texts: list[str], min_length: int) -> bool:
    if not texts or np.median(list(map(len, texts))) < min_length:
        return False
    # Ids and dates have constant positions.
    is_varying = [len(set(position)) > 1 for position in zip(*texts, strict=False)]
    return are_options(set("".join(texts)) - {" ", "."}) and 2 * sum(is_varying) >= len(is_varying)


def split_string_column(table: pd.DataFrame, name: str, source: TableSource) -> Characters:
    """Return the (N, W) characters of the column `name`; short strings end in blanks."""
    strings = _to_strings(table[name])
    if _count_short_strings(strings) and source.files:
        # A leading blank is an omitted first item.
        strings = _to_strings(source.read_table(name.__eq__, keep_spaces=True)[name])
    characters = to_characters(strings, source)
    if short_count := _count_short_strings(strings):
        lengths = np.asarray(pc.utf8_length(strings))
        counts = np.bincount(lengths)
        if counts[-1] <= max(1, len(lengths) // 100) and 2 * counts.max() > len(lengths):
            raise InputError(
                t"Column {name!r} of {source} has {lengths.max()} characters in row "
                t"{lengths.argmax() + 1} below the header, but {counts.argmax()} in most rows. "
                t"Correct that response string."
            )
        if (characters == _ZERO).any() and (characters[lengths > 1, 0] != _ZERO).all():
            raise InputError(
                t"Column {name!r} of {source} has {short_count} short response string(s) and none "
                t"that starts with 0, so it has lost its leading zeros. Export it again as text."
            )
        warn(
            t"{short_count} response string(s) in column {name!r} are shorter than the longest "
            t"({characters.shape[1]} characters). Their last items are read as blank.",
            DataWarning,
        )
    fields = find_fields(characters) or [range(1)]
    return characters[:, fields[0].start : fields[-1].stop]


def _to_strings(column: pd.Series[str]) -> pa.Array:
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object).map(to_str, na_action="ignore").astype("str")
    strings = pa.chunked_array([pa.array(column, pa.large_string())])
    return strings.combine_chunks().fill_null("")


def _count_short_strings(strings: pa.Array) -> int:
    lengths = np.asarray(pc.utf8_length(strings))
    return int(np.count_nonzero((lengths > 0) & (lengths < lengths.max())))
