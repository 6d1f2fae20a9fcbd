"""Messages that record which arguments they name, so that each interface can spell them.

A message is written as a template string. In its literal text, a name in backticks (`sep`) or
before an equals sign (sep=";") is an `Argument`, and so is an interpolation between backticks.
Every other interpolation is a value: it is formatted once and never parsed.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from string.templatelib import Template, convert

type MessageLike = Template | Message | str
"""A `str` is opaque text that names no argument."""

_MAX_VALUE_LENGTH = 60
_LITERAL_ARGUMENT = re.compile(r"`([^`]+)`|(?<![\w-])([A-Za-z]\w*)=")


@dataclass(frozen=True)
class Argument:
    """An argument or function that a message names."""

    name: str
    is_assigned: bool = False
    """Whether the message continues with a value for the argument."""

    def __str__(self) -> str:
        return f"{self.name}=" if self.is_assigned else f"`{self.name}`"


@dataclass(frozen=True)
class Hint:
    """Advice for Python callers, which another interface can replace by its `key`."""

    key: str
    message: Message


@dataclass(frozen=True)
class Message:
    """Text, arguments and hints, in reading order."""

    segments: tuple[str | Argument | Hint, ...]

    @property
    def arguments(self) -> tuple[str, ...]:
        """The distinct names outside the hints."""
        names = (segment.name for segment in self.segments if isinstance(segment, Argument))
        return tuple(dict.fromkeys(names))

    def format(
        self,
        format_argument: Callable[[Argument], str] = str,
        hints: frozendict[str, str] = frozendict(),
    ) -> str:
        """Return the text, with each hint whose key is in `hints` replaced."""

        def format_segment(segment: str | Argument | Hint) -> str:
            match segment:
                case Argument():
                    return format_argument(segment)
                case Hint(key, message):
                    return hints[key] if key in hints else message.format(format_argument, hints)
            return segment

        return "".join(map(format_segment, self.segments))

    def __str__(self) -> str:
        return self.format()


def to_message(value: MessageLike) -> Message:
    """Parse a template. Interpolated templates, messages and hints keep their structure."""
    if isinstance(value, Message):
        return value
    return Message(tuple(_parse_template(value)) if isinstance(value, Template) else (value,))


def make_hint(key: str, message: MessageLike) -> Hint:
    """Return a `Hint` to interpolate into a template."""
    return Hint(key, to_message(message))


def _parse_template(template: Template) -> Iterator[str | Argument | Hint]:
    literal, *following_literals = template.strings
    for field, following in zip(template.interpolations, following_literals, strict=True):
        value = convert(field.value, field.conversion)
        if literal.count("`") % 2 and literal.endswith("`") and following.startswith("`"):
            yield from _parse_literal(literal[:-1])
            yield Argument(str(value))
            following = following[1:]
        else:
            yield from _parse_literal(literal)
            yield from _parse_value(value, field.format_spec)
        literal = following
    yield from _parse_literal(literal)


def _parse_literal(literal: str) -> Iterator[str | Argument]:
    start = 0
    for match in _LITERAL_ARGUMENT.finditer(literal):
        yield literal[start : match.start()]
        yield Argument(match[1] or match[2], is_assigned=match[1] is None)
        start = match.end()
    yield literal[start:]


def _parse_value(value: object, format_spec: str) -> Iterable[str | Argument | Hint]:
    match value:
        case Template() | Message():
            return to_message(value).segments
        case Argument() | Hint():
            return (value,)
    return (format(value, format_spec),)


def format_values(values: Iterable[object], maximum: int = 8) -> str:
    """Format at most `maximum` of `values` for a message: "'V1', 'V2' and 5 more"."""
    remaining = iter(values)
    formatted = ", ".join(map(format_value, islice(remaining, maximum)))
    omitted_count = sum(1 for _ in remaining)
    return f"{formatted} and {omitted_count} more" if omitted_count else formatted


def format_value(value: object) -> str:
    """Format `value` for a message: strings are quoted, and long text is truncated."""
    if isinstance(value, float):
        return f"{value:.15g}"
    text = repr(str(value)) if isinstance(value, str) else str(value)
    return text if len(text) <= _MAX_VALUE_LENGTH else text[: _MAX_VALUE_LENGTH - 3] + "..."
