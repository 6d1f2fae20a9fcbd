"""The input files of a command."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import pandas as pd

import pyirtq
from pyirtq.cli.messages import print_notes, rename_argument
from pyirtq.cli.options import (
    CALIBRATION,
    ENCODING,
    EXAM,
    LAYOUT,
    select_options,
    split_option_values,
)
from pyirtq.core.errors import InputError
from pyirtq.core.messages import Message
from pyirtq.core.progress import show_progress
lazy from pyirtq.io.assessment.exam import Exam
lazy from pyirtq.irt.parse import Fitted
lazy from pyirtq.workflows.inputs import read_fit_or_items
lazy from pyirtq.workflows.omissions import describe_omissions


def list_input_paths(options: Mapping[str, Any], *paths: Path) -> list[Path]:
    """Return `paths` and the files that `options` name."""
    cut_paths = [Path(options["cuts"])] if "cuts" in options else []
    return [*paths, *cut_paths, *(value for value in options.values() if isinstance(value, Path))]


def read_exam_file(
    path: Path, options: Mapping[str, Any], background: Iterable[str] = (), **arguments: Any
) -> Exam:
    """Call `read_exam` with the reader's `options` and `arguments`.

    The columns that the options in `background` name are passed as `ignore`.
    """
    passed = {name: options[name] for name in (*background, "ignore") if name in options}
    columns = {name: [value] if isinstance(value, str) else value for name, value in passed.items()}
    arguments["ignore"] = [column for values in columns.values() for column in values]
    try:
        with show_progress(f"Reading {path.name}", None, verbose=True):
            return pyirtq.read_exam(
                path, **select_options(options, EXAM, LAYOUT, ENCODING) | arguments
            )
    except InputError as error:
        raise InputError(_name_column_option(error.message, columns)) from None


def _name_column_option(message: Message, columns: Mapping[str, list[str]]) -> Message:
    """Return `message`; if it is about a column of `ignore`, with the option that named it."""
    for name, values in columns.items():
        prefixes = tuple(f"`ignore` {column!r}" for column in split_option_values(values) or [])
        if str(message).startswith(prefixes):
            return rename_argument(message, "ignore", name)
    return message


def read_item_file(options: Mapping[str, Any]) -> pd.DataFrame | Fitted | None:
    """Return the item parameters in the file that --items names, if any."""
    if "items" not in options:
        return None
    with explain_layout_errors():
        return read_fit_or_items(options["items"], options.get("encoding"))


def select_calibration_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `CALIBRATION` options. The bank is read here if --encoding applies to it."""
    arguments = select_options(options, CALIBRATION)
    if "anchors" in options and "encoding" in options:
        arguments["anchors"] = pyirtq.read_items(options["anchors"], encoding=options["encoding"])
    return arguments


def print_exam_notes(exam: Exam, default_rule: str | None = None) -> None:
    """Print how `exam` was read and, if it or the command has a rule, how its omissions count."""
    print_notes(exam.notes)
    if rule := exam.omitted or default_rule:
        print_notes(describe_omissions(exam, rule))


@contextmanager
def explain_layout_errors() -> Iterator[None]:
    """Add to an error about a file other than FILE that the layout options do not apply to it."""
    try:
        yield
    except InputError as error:
        if set(error.arguments).isdisjoint(LAYOUT):
            raise
        raise InputError(
            t"{error.message} (Those options apply to FILE only; edit this file.)"
        ) from None
