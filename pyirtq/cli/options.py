"""Groups of options, each named after the keyword arguments of one public function."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from pyirtq.core.config import config_context

type OptionGroup = Mapping[str, Any]
"""Annotated types by argument name. The default of each option is None."""

_COLUMNS, _RATINGS, _LAYOUT = "Columns", "Ratings", "Layout of FILE (detected unless given)"
_RESPONSES, _CALIBRATION = "Responses", "Calibration"
_SPLIT_AT_COMMAS = object()


def make_option(name: str, metavar: str | None, help: str, panel: str | None = None) -> Any:
    """Return the Typer option `name`, listed in the help section `panel`."""
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel)


def make_argument(metavar: str, help: str) -> Any:
    """Return a positional Typer argument."""
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def declare_option(kind: Any, name: str, metavar: str, help: str, panel: str | None = None) -> Any:
    """Return the annotation of an option of the type `kind`."""
    return Annotated[kind | None, make_option(name, metavar, help, panel)]


def declare_flag(name: str, help: str, panel: str | None = None) -> Any:
    """Return the annotation of an option without a value."""
    return Annotated[bool | None, make_option(name, None, help, panel)]


def declare_list(name: str, metavar: str, help: str, panel: str | None = None) -> Any:
    """Return the annotation of a repeatable option whose values are split at commas."""
    return Annotated[list[str] | None, make_option(name, metavar, help, panel), _SPLIT_AT_COMMAS]


def declare_columns(name: str, help: str, panel: str | None = _COLUMNS) -> Any:
    """Return the annotation of a repeatable option of column names, which may contain commas."""
    return declare_option(list[str], name, "COLUMNS", help, panel)


def split_option_values(values: list[str] | None) -> list[str] | None:
    """Return the comma-separated values of a repeatable option, or None if there are none."""
    tokens = (token.strip() for value in values or [] for token in value.split(","))
    return [token for token in tokens if token] or None


def add_options(*groups: OptionGroup) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add `groups` and --r-defaults to a command, whose `**options` get those that were passed."""
    declared = {name: annotation for group in groups for name, annotation in group.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run_command(*, r_defaults: bool, **arguments: Any) -> None:
            for name, annotation in declared.items():
                value = arguments.pop(name)
                if _SPLIT_AT_COMMAS in annotation.__metadata__:
                    value = split_option_values(value)
                if value is not None:
                    arguments[name] = value
            command(**arguments)

        *parameters, _ = inspect.signature(command).parameters.values()
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in (declared | {"r_defaults": RDefaults}).items()
        ]
        vars(run_command)["__signature__"] = inspect.Signature(parameters)
        run_command.__annotations__ = {value.name: value.annotation for value in parameters}
        return run_command

    return decorate


def select_options(options: Mapping[str, Any], *groups: OptionGroup) -> dict[str, Any]:
    """Return the entries of `options` that belong to one of `groups`."""
    return {name: options[name] for group in groups for name in group if name in options}


def _enable_r_defaults(context: typer.Context, is_enabled: bool) -> bool:
    if is_enabled:
        context.with_resource(config_context(r_defaults=True))
    return is_enabled


RDefaults = Annotated[
    bool,
    typer.Option(
        "--r-defaults",
        callback=_enable_r_defaults,
        help="Reproduce R's defaults, also where they are inaccurate.",
    ),
]
"""The callback applies this option for the whole command, so a command only declares it."""

ResponseFile = Annotated[Path, make_argument("FILE", "The examinees' answers or scores.")]
Out = Annotated[
    list[Path] | None,
    make_option(
        "--out", "FILE", "Also save as .xlsx, .json, .rds or (the main table) .csv. Repeatable."
    ),
]
Plot = Annotated[Path | None, make_option("--plot", "FILE", "Save a .png, .pdf or .svg.")]
Id = Annotated[str | None, make_option("--id", "COLUMN", "The column of examinee ids.", _COLUMNS)]
Sep = Annotated[
    str | None, make_option("--sep", "CHARACTER", "The separator; also `tab` or `space`.", _LAYOUT)
]
Decimal = Annotated[str | None, make_option("--decimal", "MARK", "A point or a comma.", _LAYOUT)]
Header = Annotated[
    str | None,
    make_option("--header", "ROW", "The row of column names, from 1, or `none`.", _LAYOUT),
]
Sheet = Annotated[
    str | None, make_option("--sheet", "NAME", "The sheet, or the table in an R file.", _LAYOUT)
]
Encoding = Annotated[
    str | None,
    make_option("--encoding", "NAME", "The code page of all text files, such as cp1251.", _LAYOUT),
]

LAYOUT: OptionGroup = frozendict(sep=Sep, decimal=Decimal, header=Header, sheet=Sheet)
"""These apply to FILE only, whereas `ENCODING` applies to every file."""
ENCODING: OptionGroup = frozendict(encoding=Encoding)

EXAM: OptionGroup = frozendict(
    key=declare_option(
        Path, "--key", "FILE", "The correct options, if FILE holds raw answers.", _RESPONSES
    ),
    missing=declare_list(
        "--missing", "CODES", "Codes for no response, such as 9 or 98,99.", _RESPONSES
    ),
    omitted=declare_option(
        str,
        "--omitted",
        "RULE",
        "`wrong` scores an omitted item 0, and `skip` ignores it. With a key, `wrong` by default.",
        _RESPONSES,
    ),
    booklets=declare_flag(
        "--booklets/--no-booklets",
        "Whether empty cells are items that were not administered.",
        _RESPONSES,
    ),
    recode=declare_list("--recode", "MAP", "Replace codes, as in 1=0,2=1,9=NA.", _RESPONSES),
    min_score=declare_option(
        int, "--min-score", "NUMBER", "The code of the lowest score, such as 1.", _RESPONSES
    ),
    reverse=declare_list(
        "--reverse", "ITEMS", "Reverse these items; Q3=5 gives the highest code too.", _RESPONSES
    ),
    id=Id,
    ignore=declare_columns("--ignore", "Other columns that are not items."),
    keep=declare_columns("--keep", "Columns that are items, whatever their values."),
    exclude=declare_columns("--exclude", "Items to leave out of the analysis."),
    constructed=declare_columns("--constructed", "With a key: the items that hold scores."),
    strings=declare_list(
        "--strings", "COLUMN", "The response strings: a column, or positions like 6-25.", _COLUMNS
    ),
    item_column=declare_option(
        str, "--item-column", "COLUMN", "With a row per answer: the item.", _COLUMNS
    ),
    response_column=declare_option(
        str, "--response-column", "COLUMN", "With a row per answer: the response.", _COLUMNS
    ),
)
"""The arguments of `read_exam`, with `LAYOUT` and `ENCODING`."""

CATEGORIES: OptionGroup = frozendict(
    cats=declare_list(
        "--cats",
        "COUNTS",
        "Score categories, for all items or each; by default from the data.",
        _RESPONSES,
    )
)
CALIBRATION: OptionGroup = frozendict(
    model=declare_option(
        str,
        "--model",
        "MODELS",
        "1PLM, 2PLM, 3PLM, GRM or GPCM; for a mixed test one of each kind, such as 3PLM,GRM; "
        "or one per item. Rasch has slopes of 1 and a free variance.",
        _CALIBRATION,
    ),
    D=declare_option(
        float, "--D", "NUMBER", "The scaling constant: 1 by default, often 1.702.", _CALIBRATION
    ),
    anchors=declare_option(
        Path,
        "--anchors",
        "BANK",
        "Use this item bank's scale: its items are fixed, unless they have drifted.",
        _CALIBRATION,
    ),
    accelerate=declare_flag("--accelerate", "Converge in far fewer cycles than R.", _CALIBRATION),
    **CATEGORIES,
)
"""The arguments that `calibrate_exam`, `analyze_exam` and `analyze_population` share."""

RATINGS: OptionGroup = frozendict(
    levels=declare_list("--levels", "LABELS", "The levels' labels, lowest first.", _RATINGS),
    unrated=declare_list("--unrated", "CODES", "Codes for no rating.", _RATINGS),
    est=declare_option(
        str, "--est", "COLUMN", "The item difficulties; by default `est`.", _RATINGS
    ),
    item=declare_option(str, "--item", "COLUMN", "The item ids; by default `item`.", _RATINGS),
    raters=declare_columns("--raters", "By default those with `rater` in their name.", _RATINGS),
    rater=declare_option(str, "--rater", "COLUMN", "With a row per rating: the rater.", _RATINGS),
    rating=declare_option(str, "--rating", "COLUMN", "With a row per rating: the level.", _RATINGS),
)
"""The arguments of `read_ratings`, with `LAYOUT` and `ENCODING`."""

CUT_METHOD: OptionGroup = frozendict(
    method=declare_option(
        str,
        "--method",
        "NAME",
        "mapt (the default), moving-average, ordinal, angoff or bookmark.",
        _RATINGS,
    ),
    boundaries=declare_list(
        "--boundaries", "NUMBERS", "By default 1.5,2.5,3.5,4.5, or between --levels.", _RATINGS
    ),
    response_probability=declare_option(
        float, "--response-probability", "P", "Bookmark's mastery level; by default 0.67.", _RATINGS
    ),
)
"""The arguments that `compute_cuts` and `analyze_exam` share."""

CUTS: OptionGroup = frozendict(
    cuts=declare_option(
        str, "--cuts", "CUTS", "Cut scores such as -0.5,0.8, or a file that `pyirtq cuts` saved."
    ),
    scale=declare_list(
        "--scale", "SLOPE,INTERCEPT", "The scale of the cuts, such as 100,500; 1,0 for logits."
    ),
)
