"""Input paths, decompression and text decoding."""

import codecs
import io
import os
from collections.abc import Callable
from pathlib import Path
lazy import bz2
lazy import gzip
lazy import lzma
lazy import zlib
lazy from compression import zstd

lazy from charset_normalizer import from_bytes

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value

type PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 2 * 10**9
MAX_DECOMPRESSED_BYTES = 4 * 10**9
MAX_COMPRESSION_RATIO = 500
MIN_DECOMPRESSION_LIMIT = 200 * 10**6
"""Any compressed file may expand to this many bytes, whatever its ratio."""

_CHUNK_BYTES = 2**18
_HEAD_BYTES = 2**14
_DOS_END_OF_FILE = b"\x1a"


def to_path(value: object, name: str) -> Path:
    """Convert the argument `name` to a path, with `~` expanded as in R."""
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise InputError(t"`{name}` is {format_value(value)}; give the path of a file.")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path.expanduser raises on "~$a.xlsx")


def check_input_file(value: object, name: str) -> Path:
    """Return the argument `name` as the path of a readable file of 1 to MAX_FILE_BYTES bytes."""
    path = to_path(value, name)
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(t"{path} is a directory or a device; give the path of a file.")
        path.open("rb").close()
    except OSError as error:
        raise InputError(t"{path} can't be read: {error.strerror}. Check the path.") from None
    if not size:
        raise InputError(t"{path} is empty. Save or export it again.")
    if size > MAX_FILE_BYTES:
        raise InputError(t"{path} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}. Split it.")
    return path


def check_encoding(encoding: object) -> str | None:
    """Return `encoding` if it is None or the name of a text codec."""
    if encoding is None:
        return None
    try:
        "".encode(encoding)  # type: ignore[arg-type]
    except LookupError, TypeError, ValueError:
        raise InputError(
            t"`encoding` is {format_value(encoding)}; give the name of a text encoding, such as "
            t"'cp1250', 'cp1251' or 'shift_jis'."
        ) from None
    return str(encoding)


def read_bytes(path: Path) -> bytes:
    """Return the content of `path`, decompressed if it is a gzip, bzip2, xz or zstd stream."""
    open_compressed = _find_decompressor(path)
    if open_compressed is None:
        return path.read_bytes()
    limit = max(MIN_DECOMPRESSION_LIMIT, MAX_COMPRESSION_RATIO * path.stat().st_size)
    limit = min(limit, MAX_DECOMPRESSED_BYTES)
    content = io.BytesIO()
    try:
        with open_compressed(path) as stream:
            while content.tell() <= limit and (chunk := stream.read(_CHUNK_BYTES)):
                content.write(chunk)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise InputError(t"{path} is damaged or truncated ({error}). Copy it again.") from None
    if content.tell() > limit:
        raise InputError(
            t"{path} expands to over {limit:,} bytes, the limit for a file of its size. "
            t"Save it uncompressed (in R, with compress = FALSE)."
        )
    return content.getvalue()


def read_head(path: Path) -> bytes:
    """Return the start of what `read_bytes` returns, or nothing if that is damaged."""
    try:
        open_compressed = _find_decompressor(path)
        with open_compressed(path) if open_compressed else path.open("rb") as stream:
            return stream.read(_HEAD_BYTES)
    except OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError:
        return b""


def _find_decompressor(path: Path) -> Callable[[Path], io.BufferedIOBase] | None:
    with path.open("rb") as stream:
        magic = stream.read(10)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.open
    if magic.startswith(b"BZh") and magic.endswith(b"1AY&SY"):
        return bz2.open
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.open
    return zstd.open if magic.startswith(b"\x28\xb5\x2f\xfd") else None


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the text of `path`, with every line ending normalized to "\\n"."""
    return read_utf8(path, encoding).decode()


def read_utf8(path: Path, encoding: str | None = None) -> bytes:
    """Return the result of `read_text` as UTF-8 bytes."""
    content = read_bytes(path)
    # ASCII text is UTF-8 already; transcoding it would take a sixth of a large command's time.
    if encoding or not content.isascii() or b"\0" in content:
        content = _decode_text(content, encoding, path).encode()
    content = content.removesuffix(_DOS_END_OF_FILE)
    if b"\r" in content:
        return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def _decode_text(content: bytes, encoding: str | None, path: Path) -> str:
    if content.startswith(codecs.BOM_UTF8):
        # `encoding` applies to several files; a byte-order mark is one file's own declaration.
        encoding = "UTF-8"
    try:
        text = content.decode(encoding) if encoding else _decode_default(content)
    except UnicodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(
            t"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'} (from line 1 "
            t"on). Check the file and its suffix, pass its `encoding`, or save it as UTF-8."
        )
    return text.removeprefix("\ufeff")


def _decode_default(content: bytes) -> str | None:
    # Without samples (`chunk_size=0`), the first candidate that decodes is taken. Samples are
    # scored as prose, by which a valid UTF-8 table can lose to Windows-1252.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    return None if match is None else str(match)
