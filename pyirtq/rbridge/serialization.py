"""Conversion between `RValue` and R's serialization format, used by .rds files and the bridge.

Nothing that is read is evaluated: a call becomes text, and other code is opaque.
"""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import astuple

import numpy as np
import pandas as pd
from rdata.conversion.to_r import build_r_list, build_r_object
from rdata.parser import RData, RExtraInfo, RObject, RObjectType, RVersions
from rdata.unparser._unparser import pack_r_object_info
from rdata.unparser._xdr import UnparserXDR

from pyirtq.core.checks import to_str
from pyirtq.core.errors import InputError
from pyirtq.rbridge.parser import Parser
from pyirtq.rbridge.strings import encode_string, get_encoding_flag
from pyirtq.rbridge.values import NULL, OPAQUE, RType, RValue, make_named_list

_HEADER = re.compile(rb"(RDX[23]\n)?X\n")
_ATOMIC_TYPES: dict[RObjectType, RType] = {
    RObjectType.LGL: "logical",
    RObjectType.INT: "integer",
    RObjectType.REAL: "double",
    RObjectType.STR: "character",
}
_FORMAT_2 = RVersions(format=2, serialized=0x40500, minimum=0x20300)
_MAX_CALL_LENGTH = 2000
_MODEL_CLASSES = {"lm", "clm", "clmm", "ggplot"}


class _Unparser(UnparserXDR):
    """rdata's unparser, with character vectors given as arrays of str or None."""

    def unparse_r_object(self, obj: RObject) -> None:
        if obj.info.type is not RObjectType.STR:
            super().unparse_r_object(obj)
            return
        self.unparse_int(pack_r_object_info(obj.info))
        self.unparse_int(len(obj.value))
        codes, distinct = pd.factorize(obj.value)
        records = np.array([*map(encode_string, distinct), encode_string(None)], dtype=object)
        self.file.write(b"".join(records[codes]))
        if obj.attributes:
            self.unparse_r_object(obj.attributes)


def serialize(value: RValue) -> bytes:
    """Return `value` as bytes that R's `unserialize` and `readRDS` accept."""
    stream = io.BytesIO()
    _Unparser(stream).unparse_r_data(RData(_FORMAT_2, RExtraInfo(), _to_node(value)))
    return stream.getvalue()


def unserialize(content: bytes) -> RValue:
    """Parse uncompressed `content`. A workspace becomes a named list of its objects."""
    header = _HEADER.match(content)
    if not header:
        raise InputError(t"it is not in R's binary format, which saveRDS and save write by default")
    parser = Parser(content, offset=header.end())
    root = parser.parse_all().object
    if parser.file.tell() != len(content):
        raise EOFError(f"the object ends at byte {parser.file.tell()} of {len(content)}")
    return _to_value(root)


def is_serialized_by_pyirtq(content: bytes) -> bool:
    """Return whether `content` has the header that `serialize` writes."""
    return content.startswith(b"X\n" + struct.pack(">iii", *astuple(_FORMAT_2)))


def read_r_version(content: bytes) -> str:
    """Return the version of R that wrote `content`."""
    header = _HEADER.match(content)
    return ".".join(map(str, content[header.end() + 5 : header.end() + 8])) if header else "unknown"


def _to_value(node: RObject) -> RValue:
    node = node.referenced_object or node
    node_type = node.info.type
    if node_type in (RObjectType.NIL, RObjectType.NILVALUE):
        return NULL
    if node_type in (RObjectType.LANG, RObjectType.SYM):
        return RValue("language", _deparse_code(node)[:_MAX_CALL_LENGTH])
    if node_type is RObjectType.LIST:
        return make_named_list({tag: _to_value(child) for tag, child in _iterate_pairs(node)})
    if node_type not in (*_ATOMIC_TYPES, RObjectType.VEC):
        return OPAQUE
    attributes = {tag: _to_value(child) for tag, child in _iterate_pairs(node.attributes)}
    if "class" in attributes and not _MODEL_CLASSES.isdisjoint(attributes["class"].data):
        return OPAQUE
    if node_type is RObjectType.VEC:
        return RValue("list", list(map(_to_value, node.value)), attributes)
    return RValue(_ATOMIC_TYPES[node_type], node.value, attributes)


def _iterate_pairs(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    while node is not None and node.info.type in (RObjectType.LIST, RObjectType.LANG):
        yield _deparse_code(node.tag) if node.tag else "", node.value[0]
        node = node.value[1]


def _deparse_code(node: RObject) -> str:
    """Return a call or a symbol as text, for display only."""
    node = node.referenced_object or node
    if node.info.type is RObjectType.SYM:
        return str(node.value.value)
    if node.info.type is RObjectType.LANG:
        function, *arguments = (
            f"{tag} = {_deparse_code(child)}" if tag else _deparse_code(child)
            for tag, child in _iterate_pairs(node)
        )
        if function[:1].isalpha() or function.startswith(".") or len(arguments) > 2:
            return f"{function}({', '.join(arguments)})"
        return function.join(arguments if len(arguments) == 2 else ["", *arguments])
    value = _to_value(node)
    if value.type not in _ATOMIC_TYPES.values() or len(value.data) != 1:
        return "NULL" if value is NULL else "..."
    constant = value.data[0]
    if value.type == "character":
        return f'"{constant}"'
    return to_str(bool(constant) if value.type == "logical" else constant)


def _to_node(value: RValue) -> RObject:
    if value.type in ("NULL", "opaque"):
        return build_r_object(RObjectType.NILVALUE)
    if value.type == "language":
        # A symbol prints like the call, and evaluating it runs no code.
        return _make_symbol(value.data[:_MAX_CALL_LENGTH])
    if value.type == "list":
        node_type, data = RObjectType.VEC, list(map(_to_node, value.data))
    else:
        node_type = next(key for key, name in _ATOMIC_TYPES.items() if name == value.type)
        # rdata accepts numbers only in the native byte order.
        data = value.data.astype(value.data.dtype.newbyteorder("="), copy=False)
    pairs = [(_make_symbol(name), _to_node(child)) for name, child in value.attributes.items()]
    attributes = build_r_list(pairs) if pairs else None
    is_object = "class" in value.attributes
    return build_r_object(node_type, value=data, attributes=attributes, is_object=is_object)


def _make_symbol(name: str) -> RObject:
    string = build_r_object(RObjectType.CHAR, value=name.encode(), gp=get_encoding_flag(name))
    return build_r_object(RObjectType.SYM, value=string)
