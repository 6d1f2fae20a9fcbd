"""`pyirtq compare`."""

import inspect
import json
from pathlib import Path
from typing import Annotated, Any

import typer

import pyirtq
from pyirtq.cli import options
from pyirtq.cli.messages import EXIT_DIFFERENCE
from pyirtq.cli.options import make_argument, make_option, split_option_values
from pyirtq.cli.output import (
    OUTPUT_SUFFIXES,
    CommandResult,
    check_output_paths,
    write_result,
)
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.progress import show_progress
lazy from pyirtq.core.checks import check_float_array
lazy from pyirtq.io.assessment.names import find_column
lazy from pyirtq.io.assessment.source import TableSource
lazy from pyirtq.io.tables.reader import R_SUFFIXES
lazy from pyirtq.parity.calls import PORTED

_R_LITERALS = frozendict(
    {"TRUE": True, "True": True, "FALSE": False, "False": False, "NULL": None, "NA": None}
)


def run_compare(
    subject: Annotated[
        str,
        make_argument("SUBJECT", "An R script, a result saved by `--out`, or a function's name."),
    ],
    file: Annotated[
        Path | None, make_argument("[FILE]", "The result saved in R, or the function's data.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        make_option(
            "--set",
            "NAME=VALUE",
            "An argument of the function, such as D=1.702, range=-4,4 or x=@items.csv. Repeatable.",
        ),
    ] = None,
    saved: Annotated[
        Path | None, make_option("--saved", "FILE", "R's saved result of that call; else R is run.")
    ] = None,
    name: Annotated[
        str | None, make_option("--name", "NAME", "The object in R's workspace.")
    ] = None,
    cuts: Annotated[
        list[str] | None, make_option("--cuts", "NUMBERS", "List the examinees who change level.")
    ] = None,
    time_limit: Annotated[
        float | None, make_option("--time-limit", "SECONDS", "The timeout of a live R.")
    ] = None,
    out: Annotated[
        list[Path] | None,
        make_option(
            "--out", "FILE", "Also save as .html, .xlsx, .json, .rds or .csv; a script also as .py."
        ),
    ] = None,
    id: options.Id = None,
    sep: options.Sep = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    r_defaults: options.RDefaults = False,
) -> None:
    """Compare a result with R's. The exit status is 0 if they agree, and 1 if not.

    Run an R script and replay its calls: `pyirtq compare analysis.R --out migrated.py`

    Two saved results: `pyirtq compare from-python.rds from-r.rds --out comparison.html`

    A call, and what R saved for it: `pyirtq compare ctt scores.csv --saved from-r.rds`

    A call here and in a live R: `pyirtq compare est_irt scores.csv --set model=2PLM`
    """
    if Path(subject).suffix.lower() == ".r":
        if file or settings or saved or name or cuts or id:
            raise InputError(
                t"An R script takes no FILE, `set`, `saved`, `name`, `cuts` or `id`; remove them."
            )
        _run_script_comparison(Path(subject), time_limit, out)
        return
    if file is None:
        raise InputError(t"FILE is required, since {subject!r} is not an R script (.R).")
    settings = settings or []
    setting_paths = [Path(setting.partition("=@")[2]) for setting in settings if "=@" in setting]
    input_paths = [Path(subject), file, saved, *setting_paths]
    output_paths = check_output_paths(out, input_paths, (".html", *OUTPUT_SUFFIXES))
    cut_scores = check_float_array(split_option_values(cuts), "cuts").tolist() if cuts else None
    function_name = subject.replace(".", "_")

    if function_name in PORTED:
        source = TableSource(file, sep, decimal, header, sheet, encoding)
        arguments = _bind_arguments(function_name, source, id, settings)
        if saved is None:
            with show_progress("Running here and in R", None, verbose=True):
                comparison = pyirtq.compare_with_r(
                    function_name, cuts=cut_scores, time_limit=time_limit, **arguments
                )
        else:
            result = getattr(pyirtq, function_name)(**arguments)
            comparison = pyirtq.compare(result, saved, name=name, cuts=cut_scores)
    elif not Path(subject).suffix:
        raise InputError(
            t"{subject!r} is neither a file nor one of {format_values(sorted(PORTED), 99)}."
        )
    elif settings or saved:
        raise InputError(t"`set` and `saved` require the name of a function, not two files.")
    else:
        result = _read_object(Path(subject), encoding)
        comparison = pyirtq.compare(result, file, name=name, cuts=cut_scores)

    write_result(CommandResult(str(comparison), comparison, comparison), output_paths)
    if not comparison.agrees:
        raise typer.Exit(EXIT_DIFFERENCE)


def _run_script_comparison(script: Path, time_limit: float | None, out: list[Path] | None) -> None:
    output_paths = check_output_paths(out, [script], (".html", ".py", *OUTPUT_SUFFIXES))
    with show_progress(f"Running {script.name} in R and replaying its calls", None, verbose=True):
        comparison = pyirtq.compare_script(script, time_limit=time_limit)
    python_paths = [path for path in output_paths if path.suffix.lower() == ".py"]
    for path in python_paths:
        comparison.to_python(path)
    components = {key: value for key, value in comparison.items() if key != "comparisons"}
    other_paths = [path for path in output_paths if path not in python_paths]
    write_result(CommandResult(str(comparison), comparison, components), other_paths)
    for path in python_paths:
        typer.echo(f"Saved {path}", err=True)
    if not comparison.agrees:
        raise typer.Exit(EXIT_DIFFERENCE)


def _bind_arguments(
    function_name: str, source: TableSource, id_column: str | None, settings: list[str]
) -> dict[str, Any]:
    """Return the function's keyword arguments: the table of `source`, and the `settings`."""
    data = source.read_table()
    if id_column is not None:
        data = data.set_index(find_column(data, id_column, "id"))
    signature = inspect.signature(getattr(pyirtq, function_name))
    data_name = "data" if "data" in signature.parameters else next(iter(signature.parameters))
    arguments = {data_name: data} | dict(_parse_setting(text, source.encoding) for text in settings)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            t"`set` does not match the signature of {function_name}: {error}."
        ) from None
    return arguments


def _parse_setting(setting: str, encoding: str | None) -> tuple[str, Any]:
    name, separator, text = setting.partition("=")
    if not separator:
        raise InputError(t"`set` {setting} has no value; write it as in `set` {'D=1.702'}.")
    value = _read_object(Path(text[1:]), encoding) if text.startswith("@") else _parse_value(text)
    return name.strip().replace(".", "_"), value


def _parse_value(text: str) -> Any:
    """Parse `text` as JSON, an R literal, a comma-separated list of those, or else a string."""
    try:
        return json.loads(text)
    except ValueError:
        tokens = [token.strip() for token in text.split(",")]
        if len(tokens) > 1:
            return list(map(_parse_value, tokens))
        return _R_LITERALS.get(tokens[0], tokens[0])


def _read_object(path: Path, encoding: str | None) -> Any:
    """Return the table or R object in `path`. A workspace with one object gives that object."""
    if path.suffix.lower() not in R_SUFFIXES:
        return pyirtq.read_table(path, encoding=encoding)
    content = pyirtq.read_r(path)
    is_single_object = path.suffix.lower() != ".rds" and len(content) == 1
    return next(iter(content.values())) if is_single_object else content
