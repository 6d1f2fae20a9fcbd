"""A command's result, on stdout and in the files that --out and --plot name."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer
lazy import matplotlib
lazy import pandas as pd

import pyirtq
from pyirtq.core.errors import InputError
from pyirtq.core.messages import MessageLike, format_values
from pyirtq.core.progress import show_progress
lazy from pyirtq.io.export import collect_tables, write_csv, write_json, write_xlsx
lazy from pyirtq.io.output import write_atomically
lazy from pyirtq.io.source import to_path
lazy from pyirtq.irt.item_table import ABILITY_COLUMNS
lazy from pyirtq.scoring.options import get_fitted_moments

OUTPUT_SUFFIXES = (".xlsx", ".csv", ".json", ".rds")
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_MOMENT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class CommandResult:
    """What a command prints and saves."""

    text: str
    """Printed to stdout."""
    result: Any
    """Saved in an .rds or .html file."""
    components: Mapping[str, Any]
    """Saved in the other formats. A .csv file holds the first table."""
    make_plot: Callable[[], Any] | None = None
    """By default the `plot` method of `result`."""


def add_scale_columns(items: pd.DataFrame, D: float, source: object) -> pd.DataFrame:
    """Return `items` with the columns that define their scale, since files store no `attrs`.

    They are `D`, and the mean and SD of the abilities of `source` unless these are 0 and 1.
    """
    moments = get_fitted_moments(source)
    is_standard = math.dist(moments, (0, 1)) < _MOMENT_TOLERANCE
    columns = {} if is_standard else dict(zip(ABILITY_COLUMNS, moments, strict=True))
    return items.assign(D=float(D), **columns)


def check_output_paths(
    paths: Sequence[Path] | None,
    input_paths: Sequence[Path | None],
    suffixes: Sequence[str] = OUTPUT_SUFFIXES,
    label: MessageLike = t"`out`",
) -> list[Path]:
    """Return `paths` if each is writable, has one of `suffixes` and is not in `input_paths`."""
    inputs = [to_path(path, "FILE") for path in input_paths if path]
    outputs = [to_path(path, "out") for path in paths or []]
    for path in outputs:
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise InputError(t"{label} {path} is an input of this command; choose another name.")
        if path.exists() and not path.is_file():
            raise InputError(t"{label} {path} is a directory or a device; give a file name.")
        if path.suffix.lower() not in suffixes:
            raise InputError(t"{label} {path} must end in one of {format_values(suffixes)}.")
        if not path.parent.is_dir():
            raise InputError(t"{label} {path} is in a directory that doesn't exist; create it.")
    return outputs


def check_result_paths(
    out: Sequence[Path] | None, plot: Path | None, input_paths: Sequence[Path]
) -> list[Path]:
    """Return the checked paths of --out and --plot."""
    plot_paths = check_output_paths([plot] if plot else [], input_paths, PLOT_SUFFIXES, "--plot")
    # The plot is the most likely to fail, and then no other file is written.
    return [*plot_paths, *check_output_paths(out, input_paths)]


def check_extra_path(
    path: Path | None, option: str, input_paths: Sequence[Path], output_paths: Sequence[Path]
) -> list[Path]:
    """Return the checked `path` of `option`, in a list that is empty if `path` is None."""
    paths = check_output_paths([path] if path else [], input_paths, label=t"`{option}`")
    if paths and paths[0].resolve() in map(Path.resolve, output_paths):
        raise InputError(t"`{option}` and `out` both name {path}; choose two names.")
    return paths


def write_result(command_result: CommandResult, paths: Sequence[Path]) -> None:
    """Save `command_result` to each of `paths`, then print it."""
    # Saving comes first, so that a closed pipe loses no file.
    for path in paths:
        with show_progress(f"Writing {path.name}", None, verbose=True):
            _save_result(command_result, path)
    if command_result.text:
        typer.echo(command_result.text)
    for path in paths:
        typer.echo(f"Saved {path}", err=True)


def _save_result(command_result: CommandResult, path: Path) -> None:
    match path.suffix.lower():
        case ".xlsx":
            write_xlsx(collect_tables(command_result.components), path)
        case ".csv":
            write_csv(next(iter(collect_tables(command_result.components).values())), path)
        case ".json":
            write_json(command_result.components, path)
        case ".rds":
            pyirtq.write_rds(command_result.result, path)
        case ".html":
            command_result.result.to_html(path)
        case _:
            matplotlib.use("Agg")
            plot = (command_result.make_plot or command_result.result.plot)()
            with write_atomically(path) as temporary_path:
                plot.save(temporary_path, dpi=150, verbose=False, limitsize=False)
