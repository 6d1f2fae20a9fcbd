"""R's file formats: .rds, .rda and .RData."""

import contextlib
import struct
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pyirtq.core.calls import public
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.io.output import write_atomically
from pyirtq.io.result_classes import add_missing_class_names, import_result_classes
from pyirtq.io.source import PathLike, check_input_file, read_bytes
from pyirtq.numerics.blocks import map_blocks
from pyirtq.rbridge.decode import from_r, to_array
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.serialization import (
    is_serialized_by_pyirtq,
    read_r_version,
    serialize,
    unserialize,
)
from pyirtq.rbridge.values import RValue

# What the parser and the decoder raise on malformed content.
_FORMAT_ERRORS: tuple[Any, ...] = (
    *(EOFError, struct.error, RecursionError, OverflowError, ValueError, TypeError),
    *(LookupError, AttributeError, AssertionError, NotImplementedError),
)
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_DEFLATE_CHUNK_BYTES = 2**22


@dataclass(frozen=True)
class RFile:
    """The content of an R file."""

    value: RValue
    """The object; for a workspace, the named list of its objects."""
    is_workspace: bool
    r_version: str


@public
def read_r(path: PathLike) -> Any:
    """Read a file that R wrote with `saveRDS` or `save`. R is not needed, and no code is run.

    Parameters
    ----------
    path : str or path
        An .rds, .rda or .RData file.

    Returns
    -------
    object
        The object of an .rds file, or a dict of the objects in a workspace. Data frames become
        pandas frames, and results of irtQ and eatPrep become the matching pyirtq results.
        Functions, environments, plots and fitted models, such as the `glm` objects in a result,
        become None; a warning names those of a workspace.

    Examples
    --------
    >>> import tempfile
    >>> from pyirtq import ctt, load_lsat6, read_r, write_rds
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_rds(ctt(load_lsat6()), f"{directory}/analysis.rds")
    ...     analysis = read_r(f"{directory}/analysis.rds")
    >>> analysis.alpha["alpha"].item()
    0.295
    """
    return read_r_objects(check_input_file(path, "path"))


def read_r_objects(file: Path) -> Any:
    """Return the result of `read_r` for a checked `file`, with plain dicts."""
    content = load_r_file(file)
    root = _mask_declared_missing(content.value)
    values = root.get_components() if content.is_workspace else {file.name: root}
    objects = dict.fromkeys(values)
    skipped = [name for name, value in values.items() if value.type == "opaque"]
    for name, value in values.items():
        try:
            objects[name] = to_python(value, file)
        except InputError:
            if len(values) == 1:
                raise
            skipped.append(name)
    if all(value is None for value in objects.values()):
        raise InputError(
            t"{file} holds no data, at most NULL, functions or fitted models. Save a table, a "
            t"list or a result of irtQ or eatPrep instead. For a mirt model, use `bring_mirt`."
        )
    if skipped:
        warn(
            t"{file} has objects without a Python counterpart, such as functions, plots or "
            t"models, which are read as None: {format_values(skipped, len(skipped))}.",
            DataWarning,
        )
    return objects if content.is_workspace else objects[file.name]


def load_r_file(file: Path) -> RFile:
    """Decompress and parse `file`."""
    content = read_bytes(file)
    try:
        value = unserialize(content)
    except InputError as error:
        raise InputError(t"{file} can't be read: {error.message}.") from None
    except _FORMAT_ERRORS:
        raise InputError(t"{file} is damaged or truncated. Copy or save it again.") from None
    is_workspace = content.startswith(b"RD")
    if is_workspace and value.type != "list":
        value = RValue("list", [])
    if is_serialized_by_pyirtq(content):
        value = add_missing_class_names(value)
    return RFile(value, is_workspace, read_r_version(content))


def to_python(value: RValue, file: Path) -> Any:
    """Convert a `value` of `file` to Python, with results as their pyirtq classes."""
    try:
        import_result_classes(value)
        # A list may have a result's class without the components that the class needs.
        with contextlib.suppress(*_FORMAT_ERRORS):
            return from_r(value, results=True)
        return from_r(value)
    except _FORMAT_ERRORS as error:
        raise InputError(t"{file} holds a malformed object: {error}") from None


def _mask_declared_missing(value: RValue) -> RValue:
    """Replace the codes in haven's attributes `na_values` and `na_range` by NA, recursively."""
    if value.type == "list":
        return replace(value, data=list(map(_mask_declared_missing, value.data)))
    if not value.inherits("haven_labelled_spss"):
        return value
    codes = to_array(value)
    missing_mask = np.isin(codes, value.get_attribute("na_values"))
    if bounds := value.get_attribute("na_range"):
        missing_mask |= (codes >= bounds[0]) & (codes <= bounds[-1])
    return to_r(np.where(missing_mask, np.nan, codes)) if missing_mask.any() else value


@public
def write_rds(result: Any, path: PathLike) -> None:
    """Save a result or a table so that R's `readRDS` opens it and irtQ and eatPrep accept it.

    Parameters
    ----------
    result : Result, DataFrame, array, dict or list
        Fitted model objects, such as the `models` of MAPT cuts, are saved as NULL.
    path : str or path
        The file to write; the write is atomic.

    Examples
    --------
    >>> import tempfile
    >>> from pyirtq import load_lsat6, read_r, write_rds
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_rds(load_lsat6(), f"{directory}/scores.rds")
    ...     read_r(f"{directory}/scores.rds").shape
    (1000, 5)
    """
    content = serialize(to_r(result, is_saved=True))
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(_compress_gzip(content))


def _compress_gzip(content: bytes) -> bytes:
    """Return `content` as one gzip member, deflating its chunks on threads."""

    def deflate_chunk(start: int) -> bytes:
        end = start + _DEFLATE_CHUNK_BYTES
        compressor = zlib.compressobj(level=1, wbits=-zlib.MAX_WBITS)
        # A sync flush ends on a byte boundary, so the chunks concatenate to one stream.
        flush_mode = zlib.Z_SYNC_FLUSH if end < len(content) else zlib.Z_FINISH
        return compressor.compress(memoryview(content)[start:end]) + compressor.flush(flush_mode)

    chunks = map_blocks(deflate_chunk, range(0, len(content), _DEFLATE_CHUNK_BYTES))
    trailer = struct.pack("<II", zlib.crc32(content), len(content) % 2**32)
    return b"".join([_GZIP_HEADER, *chunks, trailer])
