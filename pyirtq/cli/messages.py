"""Notes, warnings and errors on stderr, with arguments spelled as the running command's options."""

from collections.abc import Iterable
from contextvars import ContextVar

import typer

import pyirtq
from pyirtq.core.errors import InputError, StructuredError
from pyirtq.core.messages import Argument, Message, MessageLike, to_message

EXIT_DIFFERENCE, EXIT_ERROR = 1, 2

_OPTION_ALIASES = frozendict(
    rating_levels="levels",
    est_col="est",
    item_id_col="item",
    rater_cols="raters",
    rater_id_col="rater",
    rating_col="rating",
    crit_p="difficulty",
    crit_dis="discrimination",
    cut_scale="scale",
    focal_name="focal",
    MaxE="max-cycles",
    missing="missing-ratings",
    level_cols="levels",
    jk2="zone",
    case_weights="weight",
    norm_prior="prior",
)
"""The arguments whose option has another name."""

_TABLE_DESCRIPTIONS = frozendict(
    data="the table",
    dat="the table of ratings",
    x="the item table",
    pv_data="the table",
    exam="the table",
    ratings="the table of ratings",
    bookmarks="the table of bookmarks",
    new="NEW",
    base="BASE",
)
"""The arguments that the commands read from files."""

_HINTS = frozendict(
    booklets=("--booklets", "Pass --booklets."),
    no_header=("--header", "--header none"),
    min_score=("--min-score", "Pass --min-score 1"),
    no_booklets=("--booklets", "pass --no-booklets"),
    not_reached=("--booklets", "pass --no-booklets"),
    omitted=(
        "--omitted",
        "Pass --omitted wrong to score them 0, or --omitted skip to treat them as missing.",
    ),
    print_result=(None, "The output of `pyirtq cuts` has the details."),
    raw_answers=("--key", "Raw answers need --key, and other columns --id or --ignore."),
    read_r=(None, ""),
    score_omissions=("--omitted", "pass --omitted wrong"),
    unrated=("--unrated", "pass it as --unrated"),
)
"""By hint key: the option that a command must have, if any, and the text that replaces the hint."""

_command_options: ContextVar[frozenset[str]] = ContextVar("command_options", default=frozenset())


def set_command_options(options: Iterable[str]) -> None:
    """Declare the running command's `options`, such as "--key"."""
    _command_options.set(frozenset(options))


def format_message(message: MessageLike) -> str:
    """Return `message` with the arguments and hints that the running command has options for."""
    options = _command_options.get()
    hints = frozendict(
        {key: text for key, (option, text) in _HINTS.items() if option in (*options, None)}
    )
    return to_message(message).format(_format_argument, hints)


def _format_argument(argument: Argument) -> str:
    for name in (_OPTION_ALIASES.get(argument.name), argument.name.replace("_", "-")):
        if (option := f"--{name}") in _command_options.get():
            return f"{option} " if argument.is_assigned else option
    table, _, column = argument.name.removesuffix("]").partition("[")
    if argument.is_assigned or table not in _TABLE_DESCRIPTIONS:
        return str(argument)
    return f"column {column.strip("'")!r} of " * bool(column) + _TABLE_DESCRIPTIONS[table]


def rename_argument(message: Message, old_name: str, new_name: str) -> Message:
    """Return `message` with the argument `old_name` replaced by `new_name`."""
    old, new = Argument(old_name), Argument(new_name)
    return Message(tuple(new if segment == old else segment for segment in message.segments))


def print_notes(notes: Iterable[MessageLike]) -> None:
    """Print each of `notes` on its own line."""
    for note in notes:
        _print_diagnostic("Note", note)


def print_warning(warning: Warning | str) -> None:
    """Print `warning`, which may come from any library."""
    _print_diagnostic("Warning", _get_message(warning))


def print_error(error: Exception) -> None:
    """Print `error`. An exception of an unexpected type is reported as a bug."""
    message: MessageLike
    if isinstance(error, InputError | OSError | pyirtq.RUnavailableError):
        message = _get_message(error)
    elif isinstance(error, MemoryError):
        message = "There is not enough memory. Close other programs, or split the data."
    else:
        message = f"A fault in pyirtq; please report it. {type(error).__name__}: {error}"
    _print_diagnostic("Error", message)


def _get_message(exception: Exception | str) -> Message | str:
    return exception.message if isinstance(exception, StructuredError) else str(exception)


def _print_diagnostic(severity: str, message: MessageLike) -> None:
    text = format_message(message)
    if text.startswith(("the table", "the item table", "column '")):
        text = text[0].upper() + text[1:]
    typer.echo(f"{severity}: {text}", err=True)
