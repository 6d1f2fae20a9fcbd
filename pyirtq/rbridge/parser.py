"""rdata's parser, extended with limits, fast character vectors and skipping of code."""

import codecs
import io
import struct
from typing import Any

import numpy as np
from rdata.conversion.to_r import build_r_object
from rdata.parser import DEFAULT_ALTREP_MAP, RExtraInfo, RObject, RObjectInfo, RVersions
from rdata.parser import RObjectType as Type
from rdata.parser._parser import parse_r_object_info
from rdata.parser._xdr import ParserXDR

from pyirtq.core.checks import R_INTEGER_NA
from pyirtq.core.errors import InputError
from pyirtq.core.printing import format_number
from pyirtq.core.types import Array
from pyirtq.rbridge.skipping import OPAQUE_TYPES, skip_object
from pyirtq.rbridge.strings import read_string, read_strings

MAX_OBJECTS = 1_000_000
MAX_GENERATED_NUMBERS = 50_000_000
MAX_DEPTH = 100

_MAX_CALL_DEPTH = 50
"""A formula nests one call per term. Deeper calls are skipped."""
_STRING_COST = 25
"""Formatting one number counts as generating this many."""


class Parser(ParserXDR):
    """Parser of R's binary format.

    The `value` of a string is a str or None, and that of a character vector is an array of them.
    Functions, environments and S4 objects are returned as the empty environment.
    """

    def __init__(self, content: bytes, offset: int) -> None:
        super().__init__(
            memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
        )
        self.file = io.BytesIO(content)  # BytesIO copies a view, but not bytes.
        self.file.seek(offset)
        self._content = content
        self._encoding = "utf-8"
        self._object_count = self._generated_count = self._depth = 0

    def parse_extra_info(self, versions: RVersions) -> RExtraInfo:
        """Record the header's native encoding, which applies to strings without an own one."""
        info = super().parse_extra_info(versions)
        # In the C locale R declares ASCII, and passes UTF-8 bytes through.
        if info.encoding and codecs.lookup(info.encoding).name != "ascii":
            self._encoding = info.encoding
        return info

    def parse_int(self) -> int:
        return int(struct.unpack(">i", self.file.read(4))[0])

    def peek_type(self) -> int:
        """Return the type code of the next object without consuming it."""
        return self._content[self.file.tell() + 3]

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        """Return a view of the content, so that numbers are copied only when decoded."""
        if length < 0:
            raise OverflowError("vectors of over 2³¹ elements are not supported")
        big_endian = np.dtype(dtype).newbyteorder(">")
        values = np.frombuffer(self._content, big_endian, length, self.file.tell())
        self.file.seek(values.nbytes, io.SEEK_CUR)
        return values

    def parse_nullable_int_array(self, *, fill_value: Any = None) -> Any:
        """Return the integers with NA as `R_INTEGER_NA`, without a mask."""
        return self._parse_array(np.int32)

    parse_nullable_bool_array = parse_nullable_int_array

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        references = [] if reference_list is None else reference_list
        type_code = self.peek_type()
        is_deep_call = type_code == Type.LANG.value and self._depth > _MAX_CALL_DEPTH
        if type_code in OPAQUE_TYPES or is_deep_call:
            return skip_object(self, references)
        match Type(type_code):
            case Type.LIST | Type.LANG:
                return self._parse_pairlist(references)
            case Type.CHAR:
                string, end = read_string(self._content, self.file.tell(), self._encoding)
                self.file.seek(end)
                return build_r_object(Type.CHAR, value=string)
            case Type.STR | Type.RAW:
                info, length = parse_r_object_info(self.parse_int()), self.parse_int()
                value = (self.parse_strings if info.type is Type.STR else self.parse_string)(length)
                attributes = self.parse_R_object(references) if info.attributes else None
                return RObject(info, value, attributes)
        return super().parse_R_object(references)

    def parse_strings(self, count: int) -> Array:
        """Parse `count` consecutive strings."""
        strings, end = read_strings(self._content, self.file.tell(), count, self._encoding)
        self.file.seek(end)
        return strings

    def _parse_pairlist(self, references: list[RObject]) -> RObject:
        """Parse a pairlist or a call iteratively: a workspace has one node per object."""
        nodes: list[tuple[RObjectInfo, RObject, RObject | None, RObject | None]] = []
        is_call = self.peek_type() == Type.LANG.value
        self._depth += is_call
        while not nodes or self.peek_type() == Type.LIST.value:
            self.count_objects(1)
            info = parse_r_object_info(self.parse_int())
            attributes = self.parse_R_object(references) if info.attributes else None
            tag = self.parse_R_object(references) if info.tag else None
            nodes.append((info, self.parse_R_object(references), attributes, tag))
        self._depth -= is_call
        tail = self.parse_R_object(references)
        for info, value, attributes, tag in reversed(nodes):
            tail = RObject(info, (value, tail), attributes, tag)
        return tail

    def _parse_vector_value(self, reference_list: Any, bytecode_rep_list: Any = None) -> Any:
        self.count_objects(struct.unpack_from(">I", self._content, self.file.tell())[0])
        if self._depth >= MAX_DEPTH:
            raise InputError(t"its lists nest deeper than the limit of {MAX_DEPTH} levels")
        self._depth += 1
        elements = super()._parse_vector_value(reference_list)
        self._depth -= 1
        return elements

    def count_objects(self, count: int) -> None:
        """Add `count` list elements to the total, and enforce MAX_OBJECTS."""
        self._object_count += abs(count)
        if self._object_count > MAX_OBJECTS:
            raise InputError(t"it has more list elements than the limit of {MAX_OBJECTS:,}")

    def expand_altrep_to_object(self, info: RObject, state: RObject) -> tuple[RObjectInfo, Any]:
        """Expand an ALTREP vector, such as `1:n` or `as.character(x)`, from its `state`."""
        class_symbol = info.value[0].referenced_object or info.value[0]
        altrep_class = class_symbol.value.value.encode()
        if altrep_class in (b"compact_intseq", b"compact_realseq"):
            length, start, step = state.value
            self._count_generated(int(length))
            numbers = start + step * np.arange(int(length))
            if altrep_class == b"compact_intseq":
                return build_r_object(Type.INT).info, numbers.astype(np.int32)
            return build_r_object(Type.REAL).info, numbers
        if altrep_class == b"deferred_string":
            numbers, scipen = (element.value for element in state.value)
            self._count_generated(_STRING_COST * len(numbers))
            strings = [_format_as_character(number, int(scipen[0])) for number in numbers.tolist()]
            return build_r_object(Type.STR).info, np.array(strings, dtype=object)
        if altrep_class in DEFAULT_ALTREP_MAP:
            return DEFAULT_ALTREP_MAP[altrep_class](state)
        return build_r_object(Type.EMPTYENV).info, None

    def _count_generated(self, count: int) -> None:
        self._generated_count += abs(count)
        if self._generated_count > MAX_GENERATED_NUMBERS:
            raise InputError(
                t"its sequences expand beyond the limit of {MAX_GENERATED_NUMBERS:,} numbers"
            )


def _format_as_character(number: float, scipen: int) -> str | None:
    """Return R's `as.character(number)` under the option `scipen`, or None for NA."""
    if isinstance(number, int):
        return None if number == R_INTEGER_NA else str(number)
    if np.isnan(number):
        return None
    formatted = format_number(number, 15)
    if scipen > 0 and "e" in formatted:
        fixed = np.format_float_positional(float(formatted), trim="-")
        return fixed if len(fixed) <= len(formatted) + scipen else formatted
    return formatted
