"""The error and the warnings that pyirtq raises."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from pyirtq.core.messages import MessageLike, to_message

_PACKAGE_PREFIX = f"{Path(__file__).parents[1]}{os.sep}"


class StructuredError(Exception):
    """An error or warning whose `message` records the arguments that it names."""

    def __init__(self, message: MessageLike = "") -> None:
        self.message = to_message(message)
        super().__init__(str(self.message))

    @property
    def arguments(self) -> tuple[str, ...]:
        """The names of the arguments in the message."""
        return self.message.arguments


class InputError(StructuredError, ValueError):
    """An argument or file is invalid. The message names the cause and the fix."""


class PyirtqWarning(StructuredError, UserWarning):
    """The base class of every warning that pyirtq emits."""


class DataWarning(PyirtqWarning):
    """Part of the input was excluded, recoded or rescaled."""


class ConvergenceWarning(PyirtqWarning):
    """An iteration stopped before it converged."""


class ResultWarning(PyirtqWarning):
    """A result is unavailable or unreliable."""


def _emit_warning(warning: PyirtqWarning) -> None:
    warnings.warn(warning, skip_file_prefixes=(_PACKAGE_PREFIX,))


_warning_handler: ContextVar[Callable[[PyirtqWarning], None]] = ContextVar(
    "warning_handler", default=_emit_warning
)


def warn(message: MessageLike, category: type[PyirtqWarning]) -> None:
    """Emit a warning that is attributed to the first frame outside pyirtq."""
    _warning_handler.get()(category(message))


@contextmanager
def record_warnings(*, emit: bool = True) -> Iterator[list[PyirtqWarning]]:
    """Yield a list that collects the calling thread's `warn` calls; `emit=False` silences them."""
    recorded: list[PyirtqWarning] = []
    outer_handler = _warning_handler.get()

    def handle_warning(warning: PyirtqWarning) -> None:
        recorded.append(warning)
        if emit:
            outer_handler(warning)

    with _warning_handler.set(handle_warning):
        yield recorded
