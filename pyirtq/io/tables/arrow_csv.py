"""Fast parsing of delimited text whose rows all have the same number of fields.

Arrow parses it in chunks, each of which is dictionary-encoded at once: allocating strings for the
whole table would take longer than parsing it. A chunk whose fields mostly have one character or
none, as scores and options do, is split by NumPy instead, which is faster.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from pyirtq.io.tables.columns import EncodedColumn
from pyirtq.numerics.blocks import map_blocks

_BLOCK_BYTES = 2**20
_MIN_BLOCK_ROWS = 1000
_BLOCKS_PER_CHUNK = 4
_MAX_HASHED_LENGTH = 16
"""Longer cells, such as response strings, rarely repeat."""
_MAX_MEAN_FIELD_BYTES = 3
"""With the separator. Longer fields are left to Arrow."""
_MAX_SPLIT_BYTES = 2**26
"""Splitting allocates 8 bytes per field, and a stray quote extends a chunk to the file's end."""
_NO_SEPARATOR = "\x1f"


def parse_rectangular_text(
    text: bytes, start: int, sep: str | None, width: int
) -> list[EncodedColumn] | None:
    """Return the columns of `text[start:]`, or None unless every row has `width` fields."""
    names = list(map(str, range(width)))
    types = dict.fromkeys(names, pa.string())
    convert_options = pa.csv.ConvertOptions(column_types=types, check_utf8=False)
    block_bytes = max(_BLOCK_BYTES, 2 * width * _MIN_BLOCK_ROWS)
    read_options = pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=block_bytes)

    def read_chunk(span: slice) -> list[EncodedColumn]:
        is_small = span.stop - span.start <= _MAX_SPLIT_BYTES
        if sep and is_small and (columns := _split_short_fields(text[span], sep, width)):
            return columns
        has_quotes = text.find(b'"', span.start, span.stop) >= 0
        parse_options = pa.csv.ParseOptions(
            delimiter=sep or _NO_SEPARATOR, newlines_in_values=has_quotes
        )
        table = pa.csv.read_csv(
            pa.py_buffer(text)[span], read_options, parse_options, convert_options
        )
        if not len(table):
            return []
        return [_encode_strings(pa.concat_arrays(column.chunks)) for column in table.columns]

    spans = list(_split_text(text, start, _BLOCKS_PER_CHUNK * block_bytes))
    try:
        chunks = list(filter(None, map_blocks(read_chunk, spans)))
    except pa.ArrowInvalid:
        return None
    if len(chunks) == 1:
        return chunks[0]
    return map_blocks(_concatenate_chunks, list(zip(*chunks, strict=True)))


def _split_text(text: bytes, start: int, size: int) -> Iterator[slice]:
    """Yield slices of about `size` bytes that end at a line break outside quotes."""
    while start < len(text):
        end = text.find(b"\n", start + size) + 1 or len(text)
        if np.count_nonzero(np.frombuffer(text, np.uint8)[start:end] == ord('"')) % 2:
            end = len(text)
        yield slice(start, end)
        start = end


def _split_short_fields(text: bytes, sep: str, width: int) -> list[EncodedColumn] | None:
    """Return the columns, or None unless `text` has lines of `width` short, unescaped fields."""
    if width < 2 or text.find(b"\n") > _MAX_MEAN_FIELD_BYTES * width or not text.endswith(b"\n"):
        return None
    characters = np.frombuffer(b"\n" + text, np.uint8)
    is_newline = characters == ord("\n")
    is_delimiter = is_newline | (characters == ord(sep))
    row_count = np.count_nonzero(is_newline) - 1
    if np.count_nonzero(is_delimiter) != row_count * width + 1:
        return None
    has_only_characters = len(text) == 2 * width * row_count and is_delimiter[::2].all()
    if has_only_characters and is_newline[:: 2 * width].all() and b'"' not in text:
        return list(map(_encode_characters, characters[1::2].reshape(-1, width).T.copy()))
    # The index of a delimiter in `characters` is that of the next field's start in `text`.
    offsets = np.flatnonzero(is_delimiter)
    if not is_newline[offsets[::width]].all():
        return None
    starts, ends = offsets[:-1].reshape(-1, width), offsets[1:].reshape(-1, width)
    first_characters: NDArray[np.uint8] = characters[1:].take(starts).T.copy()
    first_characters *= (first_characters != ord(sep)) & (first_characters != ord("\n"))
    total_lengths = ends.sum(axis=0) - starts.sum(axis=0) - row_count

    def encode_field(index: int) -> EncodedColumn:
        if total_lengths[index] == np.count_nonzero(first_characters[index]):
            return _encode_characters(first_characters[index])
        start, end = starts[:, index], ends[:, index] - 1
        is_quoted = (first_characters[index] == ord('"')) & (characters[end] == ord('"'))
        is_quoted &= end - start > 1
        bounds = np.column_stack([start + is_quoted, end - is_quoted]).astype(np.int32)
        fields_and_gaps = pa.StringArray.from_buffers(
            bounds.size - 1, pa.py_buffer(bounds), pa.py_buffer(text)
        )
        return _encode_strings(fields_and_gaps.take(np.arange(0, bounds.size, 2)))

    columns = list(map(encode_field, range(width)))
    has_quotes = any(b'"' in column.labels.buffers()[2].to_pybytes() for column in columns)
    return None if has_quotes else columns


def _encode_strings(strings: Any) -> EncodedColumn:
    _, offsets, content = strings.buffers()
    starts = np.frombuffer(offsets, np.int32, len(strings) + 1)
    lengths = starts[1:] - starts[:-1]
    if lengths.mean() > _MAX_HASHED_LENGTH:
        return EncodedColumn(
            strings.cast(pa.large_string()), np.arange(len(strings), dtype=np.int32)
        )
    if lengths.max() != 1:
        encoded = strings.dictionary_encode()
        codes = encoded.indices.to_numpy().astype(np.min_scalar_type(len(encoded.dictionary)))
        return EncodedColumn(encoded.dictionary.cast(pa.large_string()), codes)
    characters = np.frombuffer(content, np.uint8, starts[-1])
    if len(characters) < len(strings):
        characters, nonempty_characters = np.zeros(len(strings), np.uint8), characters
        characters[lengths > 0] = nonempty_characters
    return _encode_characters(characters)


def _encode_characters(characters: NDArray[np.uint8]) -> EncodedColumn:
    """Encode cells of one byte each, as scores and options are, without hashing. 0 is empty."""
    character_bytes = characters.tobytes()
    alphabet = bytes(
        code for code in range(characters.min(), characters.max() + 1) if code in character_bytes
    )
    ranks = character_bytes.translate(bytes.maketrans(alphabet, bytes(range(len(alphabet)))))
    labels = [chr(code) if code else "" for code in alphabet]
    return EncodedColumn(pa.array(labels, pa.large_string()), np.frombuffer(ranks, np.uint8))


def _concatenate_chunks(chunks: Sequence[EncodedColumn]) -> EncodedColumn:
    if all(chunk.labels == chunks[0].labels for chunk in chunks):
        return EncodedColumn(chunks[0].labels, np.concatenate([chunk.codes for chunk in chunks]))
    labels = pa.concat_arrays([chunk.labels for chunk in chunks])
    merged_codes = np.arange(len(labels), dtype=np.int32)
    if 2 * len(labels) < sum(len(chunk.codes) for chunk in chunks):
        merged = labels.dictionary_encode()
        labels = merged.dictionary
        merged_codes = merged.indices.to_numpy().astype(np.min_scalar_type(len(labels)))
    code_maps = np.split(merged_codes, np.cumsum([len(chunk.labels) for chunk in chunks[:-1]]))
    codes = [code_map.take(chunk.codes) for code_map, chunk in zip(code_maps, chunks, strict=True)]
    return EncodedColumn(labels, np.concatenate(codes))
