"""The decorator that gives a public function R's calling conventions."""

import functools
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from types import FrameType
from typing import Any, cast

import numpy as np

from pyirtq.core.checks import is_dask_collection
from pyirtq.core.errors import InputError
from pyirtq.core.result import add_attribute_access

_MAX_LITERAL_LENGTH = 60

type _Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any], FrameType]
"""The function, its arguments by position and by name, and the caller's frame."""

_current_call: ContextVar[_Call] = ContextVar("current_call")


def public[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Accept R's dotted argument names, record the call, and suppress NumPy's warnings.

    A dict that `function` returns gets attribute access, as a `Result` has.
    """

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> T:
        keywords = _normalize_argument_names(kwargs)
        call = (function, args, keywords, sys._getframe(1))
        with _current_call.set(call), np.errstate(all="ignore"):
            return cast(T, add_attribute_access(function(*args, **keywords)))

    return wrapper


def _normalize_argument_names(arguments: dict[str, Any]) -> dict[str, Any]:
    keywords = {name.lstrip(".").replace(".", "_"): value for name, value in arguments.items()}
    if len(keywords) < len(arguments):
        raise InputError(t"An argument is given twice, with a dot and with an underscore.")
    return keywords


def _get_current_call() -> tuple[str, dict[str, Any]]:
    function, args, keywords, _ = _current_call.get()
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    return function.__name__, dict(zip(positional, args, strict=False)) | keywords


def is_argument_passed(argument: str) -> bool:
    """Return whether the caller passed `argument` with a value other than None."""
    return _get_current_call()[1].get(argument) is not None


def format_current_call() -> str:
    """Format the current public call as R does: `ctt(data = dat, flag = False)`."""
    return format_call_text(*_get_current_call())


def format_call_text(function: str, arguments: Mapping[str, Any]) -> str:
    """Format a call of `function`; large values appear as the caller's variable names."""
    *_, caller = _current_call.get()
    formatted = (f"{name} = {_format_argument(value, caller)}" for name, value in arguments.items())
    return f"{function}({', '.join(formatted)})"


def _format_argument(value: object, caller: FrameType) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if _is_literal(value) and len(literal := repr(value)) <= _MAX_LITERAL_LENGTH:
        return literal
    for scope in (caller.f_locals, caller.f_globals):
        for name, candidate in list(scope.items()):
            if candidate is value and not name.startswith("_"):
                return name
    shape = () if is_dask_collection(value) else getattr(value, "shape", ())
    return f"<{type(value).__name__} {' x '.join(map(str, shape))}".rstrip() + ">"


def _is_literal(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        elements = value.values() if isinstance(value, Mapping) else value
        return len(value) <= _MAX_LITERAL_LENGTH and all(map(_is_literal, elements))
    return value is None or isinstance(value, str | int | float | range)
