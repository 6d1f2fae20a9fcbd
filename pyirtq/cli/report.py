"""`pyirtq report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import pyirtq
from pyirtq.cli import inputs
from pyirtq.cli.messages import print_notes, rename_argument
from pyirtq.cli.options import (
    CALIBRATION,
    CUT_METHOD,
    CUTS,
    ENCODING,
    EXAM,
    LAYOUT,
    RATINGS,
    OptionGroup,
    add_options,
    declare_list,
    declare_option,
    make_argument,
    make_option,
    select_options,
)
from pyirtq.cli.output import check_output_paths
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.progress import show_progress
lazy from pyirtq.io.assessment.ratings import RatingTable
lazy from pyirtq.io.assessment.saved_results import read_saved_results
lazy from pyirtq.reporting.report import build_report, get_report_paths
lazy from pyirtq.workflows.exam_analysis import ExamAnalysis
lazy from pyirtq.workflows.inputs import list_files

_RATING_FILE = frozendict(
    ratings=declare_option(Path, "--ratings", "FILE", "A panel's ratings, as for `pyirtq cuts`.")
)
_RATING_RECODING = frozendict(
    recode_ratings=declare_list(
        "--recode-ratings", "MAP", "Replace ratings, as in 0=1,x=NA.", "Ratings"
    )
)
_GROUP = frozendict(
    group=declare_option(str, "--group", "COLUMN", "Test for DIF between this column's groups.")
)
_TESTS = frozendict(
    focal=declare_list("--focal", "GROUPS", "The focal groups; by default all but the largest."),
    alpha=declare_option(
        float, "--alpha", "NUMBER", "The significance level for misfit and DIF; by default 0.05."
    ),
)


@add_options(
    *(_RATING_FILE, CUTS, _GROUP, _TESTS, CALIBRATION, EXAM),
    *(CUT_METHOD, RATINGS, _RATING_RECODING, LAYOUT, ENCODING),
)
def run_report(
    files: Annotated[
        list[Path] | None,
        make_argument("FILE", "A table of responses, results saved as .rds, or both."),
    ] = None,
    out: Annotated[
        Path, make_option("--out", "FILE", "The page; its tables go to an .xlsx file of that name.")
    ] = Path("report.html"),
    title: Annotated[
        str, make_option("--title", "TEXT", "The page's heading.")
    ] = "Committee report",
    **options: Any,
) -> None:
    """Write a report for a committee: one HTML page, and its tables for Excel.

    Responses give item analysis, calibration, model checks and DIF; ratings give cuts.
    The model is 2PLM or 3PLM, whichever the data support, and GPCM; `--model none` omits IRT.

    From raw files: `pyirtq report answers.csv --key key.csv --ratings ratings.csv --group sex`

    On last year's scale: `pyirtq report scores.csv --anchors bank.csv --cuts cuts.rds`

    With named levels: `pyirtq report scores.csv --cuts=-0.5,0.8 --levels fail,pass,merit`

    From saved results: `pyirtq report items.rds cuts.rds --out board.html`
    """
    input_paths = inputs.list_input_paths(options, *files or [])
    # Inputs are checked first, because `get_report_paths` would advise moving such a file.
    check_output_paths([out], input_paths, (".html", ".htm"))
    check_output_paths([out.with_suffix(".xlsx")], input_paths, (".xlsx",), "The report's workbook")
    page, _ = get_report_paths(out, "out")

    saved = {
        path: read_saved_results(path, allow_plain_list="sheet" in options) for path in files or []
    }
    tables = [path for path in saved if not saved[path]]
    _check_inputs(options, tables, list(saved))
    exam = inputs.read_exam_file(tables[0], options, group=options.get("group")) if tables else None
    arguments = select_options(options, CUTS, _TESTS, CUT_METHOD)
    with inputs.explain_layout_errors():
        arguments |= inputs.select_calibration_options(options)
        if "ratings" not in options:
            arguments["levels"] = options.get("levels")
        else:
            arguments["ratings"] = _read_rating_file(options)
        saved_results = [result for results in saved.values() for result in results]
        analysis = pyirtq.analyze_exam(exam, results=saved_results, **arguments)
    write_report(analysis, page, title, list_files(*input_paths))


def write_report(
    analysis: ExamAnalysis, page: Path, title: str, input_paths: Sequence[Path] = ()
) -> None:
    """Write the report of `analysis` to `page`, and print its notes and decisions."""
    print_notes(analysis.notes)
    with show_progress("Writing the report", None, verbose=True):
        pyirtq.report(
            analysis, path=page, title=title, inputs={str(path): path for path in input_paths}
        )
    lines = [
        f"{decision.subject}: {decision.finding}"
        for decision in build_report([analysis]).list_decisions()
    ]
    typer.echo("\n  ".join(["Needs a decision:", *lines]) if lines else "Nothing needs a decision.")
    typer.echo(f"Saved {page}\nSaved {page.with_suffix('.xlsx')}", err=True)


def _read_rating_file(options: dict[str, Any]) -> RatingTable:
    arguments = select_options(options, RATINGS, ENCODING)
    try:
        return pyirtq.read_ratings(
            options["ratings"], recode=options.get("recode_ratings"), **arguments
        )
    except InputError as error:
        raise InputError(rename_argument(error.message, "recode", "recode_ratings")) from None


def _check_inputs(options: dict[str, Any], tables: list[Path], files: list[Path]) -> None:
    """Raise InputError for several response `tables`, or for options without their input file."""
    if len(tables) > 1:
        raise InputError(
            t"{format_values(map(str, tables))} hold no saved results, and only one can be the "
            t"responses. Pass a key as `key`, and ratings as `ratings`."
        )
    if not tables and (names := _format_passed_options(options, EXAM, _GROUP, CALIBRATION)):
        actual = f"only saved results ({format_values(map(str, files))})" if files else "none"
        raise InputError(t"The options {names} need a table of responses as FILE; got {actual}.")
    if "cuts" in options:
        options = {name: value for name, value in options.items() if name != "levels"}
    names = _format_passed_options(options, CUT_METHOD, RATINGS, _RATING_RECODING)
    if names and "ratings" not in options:
        raise InputError(t"The options {names} need `ratings`.")


def _format_passed_options(options: dict[str, Any], *groups: OptionGroup) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in select_options(options, *groups))
