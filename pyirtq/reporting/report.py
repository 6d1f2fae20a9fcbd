"""`report`: one page and one workbook from any set of results."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

lazy from python_calamine import CalamineError, CalamineWorkbook

from pyirtq.core.calls import public
from pyirtq.core.checks import check_str, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.messages import Message
from pyirtq.core.result import Result
from pyirtq.cuts.result import CutsResult
from pyirtq.io.output import write_atomically
from pyirtq.io.source import PathLike, check_input_file, to_path
from pyirtq.parity.versions import get_python_versions, hash_content, hash_file
from pyirtq.reporting import overview, rendering
from pyirtq.reporting.builder import ReportBuilder
from pyirtq.reporting.dispatch import find_section_writer, flatten_results
from pyirtq.reporting.other_sections import add_plot
from pyirtq.workflows.inputs import ABILITY_SCALE, list_files
from pyirtq.workflows.levels import name_levels

_INPUT_COMPONENTS = {"data": "responses", "data_used": "ratings", "plot_data": "ratings"}


@public
def report(
    *results: Any,
    path: PathLike,
    title: str = "Committee report",
    inputs: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
) -> Path:
    """Write one self-contained HTML page, and its tables as an .xlsx file of the same name.

    The page leads with what needs a decision, and has only the sections that `results` fill.

    Parameters
    ----------
    *results
        Any results of the package, in any order, also from `read_r`. Those of `analyze_exam` and
        `analyze_population` bring their notes, warnings and files. A plot becomes a figure, and
        a result without a section of its own is listed under "Other results".
    path : str or path
        Ends in .html. An .xlsx file of that name is replaced only if it is an earlier report's.
    title : str
        The page's heading.
    inputs : dict, optional
        Files or tables by name, whose SHA-256 the report records. It always records those of
        the results, and of the responses and ratings that they hold.
    notes : list of str
        Remarks to print under the heading, such as which items were excluded.

    Returns
    -------
    pathlib.Path
        The page's path.

    Examples
    --------
    >>> import tempfile
    >>> from pyirtq import ctt, load_lsat6, report
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     page = report(ctt(load_lsat6()), path=f"{directory}/lsat.html")
    ...     sorted(file.name for file in page.parent.iterdir())
    ['lsat.html', 'lsat.xlsx']
    """
    page, workbook = get_report_paths(path)
    if not isinstance(inputs, Mapping | None):
        raise InputError(t'`inputs` must be a dict, such as {{"answers": "answers.csv"}}.')
    builder = build_report(results, check_str(title, "title"), to_str_list(notes, "notes"))
    # The files of a saved analysis may have moved.
    paths = list_files(*(file for source in _find_sources(results) for file in source["files"]))
    files = {str(file): file for file in paths}
    hashes = _hash_inputs({**files, **(inputs or {})}) | _hash_results(builder.results)
    provenance = {"Versions": get_python_versions(), "SHA-256": hashes}

    with write_atomically(page) as temporary_page, write_atomically(workbook) as temporary_workbook:
        rendering.write_html(temporary_page, builder, provenance)
        rendering.write_workbook(temporary_workbook, builder, provenance)
    return page


def build_report(
    results: Sequence[Any], title: str = "", notes: Sequence[str] = ()
) -> ReportBuilder:
    """Return the content of the report on `results`, without rendering it."""
    if not results:
        raise InputError(
            t"There is nothing to report; pass results, as in {'report(fit, path=...)'}."
        )
    flat_results, analyses = flatten_results(results)
    writers = [find_section_writer(result, number) for number, result in enumerate(flat_results, 1)]
    builder = ReportBuilder(tuple(flat_results), title, list(notes))
    messages = (
        message
        for source in _find_sources(results)
        for message in (*source["notes"], *(warning.message for warning in source["warnings"]))
    )
    builder.notes += dict.fromkeys(map(_format_note, messages))
    for cuts in builder.find_results(CutsResult):
        builder.level_names[tuple(cuts.main_cuts().index)] = name_levels(cuts)
    for analysis in analyses:
        if analysis.impact is not None:
            builder.level_names[tuple(analysis.impact.cuts["cut_name"].unique())] = analysis[
                "levels"
            ]
        if analysis.scale not in (None, ABILITY_SCALE):
            builder.scale = analysis.scale

    overview.add_overview(builder)
    for write_section, result in zip(writers, flat_results, strict=True):
        write_section(result, builder)
    return builder


def _find_sources(results: Sequence[Any]) -> list[Result]:
    """Return the results in `results` that have notes, warnings and files."""
    flat_results, analyses = flatten_results(results)
    return [
        result
        for result in (*analyses, *flat_results)
        if isinstance(result, Result)
        and all(isinstance(result.get(key), list) for key in ("notes", "warnings", "files"))
    ]


def get_report_paths(path: PathLike, argument: str = "path") -> tuple[Path, Path]:
    """Return the checked paths of the page and the workbook of a report at `path`."""
    page = to_path(path, argument)
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(t"`{argument}` is {str(page)!r}; give a name that ends in .html.")
    workbook = page.with_suffix(".xlsx")
    if os.path.exists(workbook) and not _is_report_workbook(workbook):  # noqa: PTH110 (never raises)
        raise InputError(
            t"The report's tables would replace {workbook}, which is no report. "
            t"Give the report another name, or move that file."
        )
    return page, workbook


def _is_report_workbook(path: Path) -> bool:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            return bool(workbook.sheet_names[:1] == [rendering.DECISIONS_SHEET])
    except CalamineError, OSError:
        return False


def _format_note(message: Message) -> str:
    """Return `message` for the page, without the hints that address a caller."""
    return message.format(hints=frozendict(override="", print_result="")).strip().replace("`", "")


def _hash_inputs(inputs: Mapping[str, Any]) -> dict[str, str]:
    return {
        str(name): hash_file(check_input_file(value, f"inputs[{name!r}]"))
        if isinstance(value, str | os.PathLike)
        else hash_content(value)
        for name, value in inputs.items()
    }


def _hash_results(results: Sequence[Any]) -> dict[str, str]:
    """Return the hash of each result's input data, or of the result if it stores none."""
    hashes: dict[str, str] = {}
    for number, result in enumerate(results, start=1):
        if (writer := find_section_writer(result, number)) is add_plot:
            continue
        kind = writer.__name__.removeprefix("add_").replace("_", " ")
        name = f"Result {number} ({kind})"
        keys = [key for key in _INPUT_COMPONENTS if isinstance(result, Result) and key in result]
        hashes |= {f"{name}: {_INPUT_COMPONENTS[key]}": hash_content(result[key]) for key in keys}
        if not keys:
            hashes[name] = hash_content(result)
    return hashes
