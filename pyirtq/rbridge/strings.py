"""Strings in R's binary format: a word of flags, the length (−1 for NA), then the bytes."""

import struct

import numpy as np
import pyarrow as pa
from rdata.parser import CharFlags, RObjectType

from pyirtq.core.types import Array, Ints

_HEADER = struct.Struct(">ii")
_STRING_TYPE = RObjectType.CHAR.value
_FLAGS_SHIFT = 12
_LATIN1, _UTF8 = int(CharFlags.LATIN1) << _FLAGS_SHIFT, int(CharFlags.UTF8) << _FLAGS_SHIFT
_SAMPLE_SIZE = 12
_WINDOW_BYTES = 2**20


def encode_string(string: str | None) -> bytes:
    """Return the header and the UTF-8 bytes of `string`; None is NA."""
    if string is None:
        return _HEADER.pack(_STRING_TYPE, -1)
    content = string.encode()
    return (
        _HEADER.pack(get_encoding_flag(string) << _FLAGS_SHIFT | _STRING_TYPE, len(content))
        + content
    )


def get_encoding_flag(string: str) -> CharFlags:
    """Return the flag that marks the encoding of `string` when it is written."""
    return CharFlags.ASCII if string.isascii() else CharFlags.UTF8


def read_string(content: bytes, offset: int, native_encoding: str) -> tuple[str | None, int]:
    """Return the string at `offset` and its end offset. Invalid bytes are escaped, as R prints."""
    flags, length = _HEADER.unpack_from(content, offset)
    start = offset + _HEADER.size
    if flags & 0xFF != _STRING_TYPE or length < -1:
        raise ValueError(f"expected a string at offset {offset}")
    if length < 0:
        return None, start
    encoding = "cp1252" if flags & _LATIN1 else "utf-8" if flags & _UTF8 else native_encoding
    return content[start : start + length].decode(encoding, "backslashreplace"), start + length


def read_strings(
    content: bytes, offset: int, count: int, native_encoding: str
) -> tuple[Array, int]:
    """Return `count` consecutive strings from `offset` on, and their end offset.

    A sample is read one by one to estimate the size of the remainder. In a window of that size,
    only the distinct strings are decoded.
    """
    if count * _HEADER.size > len(content) - offset:
        raise EOFError("the file ends inside a vector")
    strings, start, index = np.empty(count, dtype=object), offset, 0
    while index < count:
        strings[index], offset = read_string(content, offset, native_encoding)
        index += 1
        if index % _SAMPLE_SIZE == 0 and count - index > 10 * _SAMPLE_SIZE:
            estimated_size = (count - index + _SAMPLE_SIZE) * (offset - start) // index
            window = memoryview(content)[offset : offset + min(estimated_size, _WINDOW_BYTES)]
            offsets = _find_offsets(window)[: count - index + 1]
            end_index = index + len(offsets) - 1
            strings[index:end_index] = _decode_window(window, offsets, native_encoding)
            offset, index = offset + int(offsets[-1]), end_index
    return strings, offset


def _find_offsets(window: memoryview) -> Ints:
    """Return 0 and the end offsets of the leading strings of `window`.

    Every byte sequence that matches a header is a candidate. Candidates are accepted for as long
    as each starts where the previous one ends.
    """
    starts = (np.frombuffer(window, np.uint8)[3:-4] == _STRING_TYPE).nonzero()[0]
    words = np.ndarray(max(len(window) - 7, 0), "<i8", window, strides=(1,))
    lengths = words[starts].view(">i4")[1::2].astype(np.intp)
    ends = starts + _HEADER.size + np.maximum(lengths, 0)
    valid_mask = (lengths >= -1) & (ends <= len(window))
    offsets = np.concatenate([[0], ends[valid_mask]], dtype=np.int32)
    is_contiguous = np.append(starts[valid_mask] == offsets[:-1], False)
    return offsets[: is_contiguous.argmin() + 1]


def _decode_window(window: memoryview, offsets: Ints, native_encoding: str) -> Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(window)]
    encoded = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers).dictionary_encode()
    records = encoded.dictionary.to_pylist()
    distinct = [read_string(record, 0, native_encoding)[0] for record in records]
    strings: Array = np.array(distinct, dtype=object).take(encoded.indices.to_numpy())
    return strings
