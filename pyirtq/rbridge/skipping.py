"""Skipping of serialized R objects that are not data: functions, environments, S4 objects.

Their graphs nest far deeper than Python's recursion limit, so an explicit stack is used. The
layout is that of "Serialization Formats" in the manual R Internals.
"""

from enum import Enum, auto
from typing import TYPE_CHECKING

from rdata.conversion.to_r import build_r_object
from rdata.parser import RObject, RObjectType

if TYPE_CHECKING:
    from pyirtq.rbridge.parser import Parser

_PAIRLIST, _CLOSURE, _ENVIRONMENT, _PROMISE, _CALL, _DOTS = 2, 3, 4, 5, 6, 17
_LIST, _EXPRESSION, _BYTECODE, _POINTER, _WEAK_REFERENCE, _S4 = 19, 20, 21, 22, 23, 25
_ALTREP, _PAIRLIST_WITH_ATTRIBUTES, _CALL_WITH_ATTRIBUTES = 238, 239, 240
_SHARED_CALL_REFERENCE, _SHARED_CALL = 243, 244
_PERSISTENT, _PACKAGE, _NAMESPACE, _BASE_NAMESPACE, _UNBOUND = 247, 248, 249, 250, 252
_ATTRIBUTES_BIT, _TAG_BIT = 9, 10

_NAMED_ENVIRONMENTS = {_PERSISTENT, _PACKAGE, _NAMESPACE}
_REFERENCE_TYPES = {_ENVIRONMENT, _POINTER, _WEAK_REFERENCE, *_NAMED_ENVIRONMENTS}
_CHILD_COUNTS = frozendict(
    dict.fromkeys((_PAIRLIST, _CLOSURE, _PROMISE, _CALL, _DOTS, _POINTER), 2)
    | {_ALTREP: 3, _ENVIRONMENT: 4}
)
OPAQUE_TYPES = frozenset(
    {_CLOSURE, _PROMISE, _DOTS, _BYTECODE, _S4, _BASE_NAMESPACE, _UNBOUND, *_REFERENCE_TYPES}
)
_SKIPPED_TYPES = OPAQUE_TYPES | {_PAIRLIST, _CALL, _LIST, _EXPRESSION, _ALTREP}


class _Token(Enum):
    """What comes next in the stream."""

    OBJECT = auto()
    CONSTANT_POOL = auto()
    CONSTANT = auto()


def skip_object(parser: Parser, references: list[RObject]) -> RObject:
    """Consume the next object and return a placeholder. Appends its symbols to `references`."""
    placeholder = build_r_object(RObjectType.EMPTYENV)
    stack = [_Token.OBJECT]
    while stack:
        match stack.pop():
            case _Token.CONSTANT_POOL:
                stack += [_Token.CONSTANT] * _read_length(parser)
            case _Token.CONSTANT:
                stack += reversed(_read_constant_header(parser))
            case _ if parser.peek_type() in _SKIPPED_TYPES:
                if parser.peek_type() in _REFERENCE_TYPES:
                    references.append(placeholder)
                stack += reversed(_read_object_header(parser))
            case _:
                parser.parse_R_object(references)
    return placeholder


def _read_length(parser: Parser) -> int:
    length = parser.parse_int()
    parser.count_objects(length)
    return length


def _read_object_header(parser: Parser) -> list[_Token]:
    """Consume the header of an object and return the tokens of its children."""
    flags = parser.parse_int()
    type_code = flags & 0xFF
    child_count = _CHILD_COUNTS.get(type_code, 0)
    child_count += (flags >> _ATTRIBUTES_BIT & 1) + (flags >> _TAG_BIT & 1)
    if type_code in (_LIST, _EXPRESSION):
        child_count += _read_length(parser)
    elif type_code in (_ENVIRONMENT, _BYTECODE, *_NAMED_ENVIRONMENTS):
        parser.parse_int()  # The lock flag, the number of shared calls, or a reserved 0.
    if type_code in _NAMED_ENVIRONMENTS:
        parser.parse_strings(parser.parse_int())
    code = [_Token.OBJECT, _Token.CONSTANT_POOL] if type_code == _BYTECODE else []
    return code + [_Token.OBJECT] * child_count


def _read_constant_header(parser: Parser) -> list[_Token]:
    """Consume the header of a bytecode constant and return the tokens of its children."""
    type_code = parser.parse_int()
    if type_code in (_SHARED_CALL, _SHARED_CALL_REFERENCE):
        parser.parse_int()  # The index in the table of shared calls.
        if type_code == _SHARED_CALL_REFERENCE:
            return []
        type_code = parser.parse_int()
    if type_code == _BYTECODE:
        return [_Token.OBJECT, _Token.CONSTANT_POOL]
    if type_code in (_PAIRLIST, _CALL):
        return [_Token.OBJECT, _Token.CONSTANT, _Token.CONSTANT]
    if type_code in (_PAIRLIST_WITH_ATTRIBUTES, _CALL_WITH_ATTRIBUTES):
        return [_Token.OBJECT, _Token.OBJECT, _Token.CONSTANT, _Token.CONSTANT]
    return [_Token.OBJECT]
