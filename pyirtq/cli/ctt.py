"""`pyirtq ctt`."""

from typing import Any

import pyirtq
from pyirtq.cli import inputs
from pyirtq.cli.options import (
    CATEGORIES,
    ENCODING,
    EXAM,
    LAYOUT,
    Out,
    ResponseFile,
    add_options,
    declare_flag,
    declare_list,
    declare_option,
    select_options,
)
from pyirtq.cli.output import CommandResult, check_output_paths, write_result

_BOOKLET_COMPONENTS = ("item", "by_booklet", "alpha", "design", "crit")

_CRITERIA = frozendict(
    difficulty=declare_list(
        "--difficulty", "LOW,HIGH", "Flag difficulties outside these; by default 0.1,0.95."
    ),
    discrimination=declare_option(
        float, "--discrimination", "R", "Flag item-total correlations below it; by default 0.2."
    ),
    corrected=declare_flag("--corrected", "Flag by the correlation with the other items' total."),
)
_PRINTING = frozendict(
    full=declare_flag("--full", "With a key, also print the tables of all options and scores.")
)


@add_options(_CRITERIA, _PRINTING, EXAM, CATEGORIES, LAYOUT, ENCODING)
def run_ctt(file: ResponseFile, out: Out = None, **options: Any) -> None:
    """Classical item analysis: difficulty, discrimination, alpha and the score distribution.

    With a key, the answers are scored first, and the key and each option are checked too.

    Example: `pyirtq ctt answers.csv --key key.csv --id student --out items.xlsx`
    """
    output_paths = check_output_paths(out, inputs.list_input_paths(options, file))
    exam = inputs.read_exam_file(file, options)
    inputs.print_exam_notes(exam, default_rule="wrong" if exam.booklets else "skip")
    analysis = pyirtq.analyze_items(exam, **select_options(options, _CRITERIA, CATEGORIES))
    statistics = analysis.statistics
    names = _BOOKLET_COMPONENTS if "by_booklet" in statistics else statistics
    components = {name: statistics[name] for name in names}
    if output_paths:
        components |= analysis.options or {}
        components |= {"key_check": analysis.key_check.item} if analysis.key_check else {}
    text = analysis.to_string(**select_options(options, _PRINTING))
    write_result(CommandResult(text, statistics, components), output_paths)
