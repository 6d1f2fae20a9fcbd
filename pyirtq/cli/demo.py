"""`pyirtq demo`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer
lazy import pandas as pd

import pyirtq
from pyirtq.cli import options
from pyirtq.cli.cuts import write_cuts
from pyirtq.cli.messages import print_notes
from pyirtq.cli.report import write_report
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
lazy from pyirtq.io.export import write_csv

_LEVELS = "basic,pass,merit"
_ALPHA = 0.01
_CUT_METHODS = frozendict({"mapt": "MAPT", "moving-average": "moving average"})
_SUGGESTED_COMMANDS = (
    "ctt lsat6.csv",
    "cuts ratings.csv",
    "ctt exam-answers.csv --key exam-key.csv --ignore group",
    "report exam-answers.csv --key exam-key.csv --ratings exam-ratings.csv "
    f"--levels {_LEVELS} --group group --alpha {_ALPHA}",
)


def run_demo(
    directory: Annotated[Path, typer.Argument(help="The output directory.")] = Path("pyirtq-demo"),
    r_defaults: options.RDefaults = False,
) -> None:
    """Run the examples: item analysis, cut scores and a committee's report.

    Prints the results, and saves the plots, the report, and tables to try the other commands on.
    """
    tables = _load_example_tables()
    plot_names = {method: f"cuts-{method}.png" for method in _CUT_METHODS}
    file_names = [*tables, *plot_names.values(), "report.html", "report.xlsx"]
    directory = _create_output_directory(directory, file_names)
    for name, table in tables.items():
        write_csv(table, directory / name)

    _print_heading("Item analysis of LSAT6")
    typer.echo(pyirtq.ctt(tables["lsat6.csv"]).summary())
    for method, label in _CUT_METHODS.items():
        _print_heading(f"Cut scores by {label}")
        cuts = pyirtq.compute_cuts(tables["ratings.csv"], method=method)
        write_cuts(cuts, [directory / plot_names[method]])

    _print_heading("A committee's report on a simulated exam")
    exam = pyirtq.read_exam(
        directory / "exam-answers.csv", key=directory / "exam-key.csv", group="group"
    )
    ratings = pyirtq.read_ratings(directory / "exam-ratings.csv", levels=_LEVELS)
    analysis = pyirtq.analyze_exam(exam, ratings=ratings, alpha=_ALPHA)
    write_report(analysis, directory / "report.html", "Example exam")

    _print_heading("Next")
    typer.echo(f"Open {directory / 'report.html'} in a browser, or try the commands:\n")
    typer.echo(f"cd {shlex.quote(str(directory))}")
    for command in _SUGGESTED_COMMANDS:
        typer.echo(f"pyirtq {command}")


def _load_example_tables() -> dict[str, pd.DataFrame]:
    exam = pyirtq.load_example_exam()
    return {
        "lsat6.csv": pyirtq.load_lsat6(),
        "ratings.csv": pyirtq.load_rating_panel(),
        "exam-answers.csv": exam.answers.assign(group=exam.group),
        "exam-key.csv": exam.key.rename_axis("item").reset_index(),
        "exam-ratings.csv": exam.ratings,
    }


def _create_output_directory(requested: Path, file_names: list[str]) -> Path:
    """Create `requested`, or a subdirectory of it if one of `file_names` exists there."""

    def find_existing(directory: Path) -> list[str]:
        return [name for name in file_names if os.path.lexists(directory / name)]

    directory, run_number = requested, 1
    while find_existing(directory):
        run_number += 1
        directory = requested / f"run-{run_number}"
    if directory != requested:
        existing = format_values(find_existing(requested), 3)
        print_notes([f"{requested} has {existing}, so the output goes to {directory}."])
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            t"Can't create {directory}: {error.strerror}. Name another directory."
        ) from None
    return directory


def _print_heading(title: str) -> None:
    typer.secho(f"\n== {title} ==", bold=True)
