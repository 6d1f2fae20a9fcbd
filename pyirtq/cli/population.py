"""`pyirtq population`."""

from pathlib import Path
from typing import Annotated, Any

import pyirtq
from pyirtq.cli import inputs
from pyirtq.cli.options import (
    CALIBRATION,
    CUTS,
    ENCODING,
    EXAM,
    LAYOUT,
    Out,
    Plot,
    ResponseFile,
    add_options,
    declare_columns,
    declare_option,
    make_option,
    select_options,
)
from pyirtq.cli.output import (
    CommandResult,
    add_scale_columns,
    check_extra_path,
    check_result_paths,
    write_result,
)
from pyirtq.core.errors import InputError

_MODEL, _DESIGN = "Population model", "Sampling design"

_COLUMNS = frozendict(
    group=declare_option(str, "--group", "COLUMN", "Report on and compare these groups.", _MODEL),
    covariates=declare_columns("--covariates", "Other background variables.", _MODEL),
    categorical=declare_columns("--categorical", "Covariates whose numbers are labels.", _MODEL),
    weight=declare_option(str, "--weight", "COLUMN", "The sampling weights.", _DESIGN),
    zone=declare_option(str, "--zone", "COLUMN", "The jackknife zones, such as JKZONE.", _DESIGN),
    half=declare_option(str, "--half", "COLUMN", "Their 0/1 halves, such as JKREP.", _DESIGN),
    replicate_weights=declare_columns(
        "--replicate-weights", "Instead of zones: weight columns, such as 'W_FSTR*'.", _DESIGN
    ),
)
_OPTIONS = frozendict(
    replicate_method=declare_option(
        str, "--replicate-method", "NAME", "JK2, JK2-full, BRR or Fay.", _DESIGN
    ),
    fay_factor=declare_option(float, "--fay-factor", "NUMBER", "By default 0.5.", _DESIGN),
    n_components=declare_option(
        float,
        "--n-components",
        "NUMBER",
        "Reduce the covariates to this many principal components or, below 1, to this fraction "
        "of their variance.",
        _MODEL,
    ),
    n_draws=declare_option(int, "--n-draws", "COUNT", "Plausible values; by default 10.", _MODEL),
    seed=declare_option(int, "--seed", "NUMBER", "The seed of the draws; by default 1.", _MODEL),
    items=declare_option(
        Path, "--items", "FILE", "Known item parameters, instead of a calibration.", "Calibration"
    ),
)


@add_options(CUTS, _COLUMNS, _OPTIONS, CALIBRATION, EXAM, LAYOUT, ENCODING)
def run_population(
    file: ResponseFile,
    values: Annotated[
        Path | None,
        make_option("--values", "FILE", "Save the plausible values, with the background columns."),
    ] = None,
    plot: Plot = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Estimate each group's mean and percentage per level, from plausible values.

    Example: `pyirtq population scores.csv --booklets --cuts -1,0,1 --group region --covariates ses
    --weight w --zone JKZONE --half JKREP --values values.csv --plot levels.png`
    """
    input_paths = inputs.list_input_paths(options, file)
    output_paths = check_result_paths(out, plot, input_paths)
    value_paths = check_extra_path(values, "values", input_paths, output_paths)
    if "cuts" not in options:
        raise InputError(t"`cuts` is required: numbers such as -0.5,0.8, or a file of cuts.")
    items = inputs.read_item_file(options)
    exam = inputs.read_exam_file(file, options, _COLUMNS, group=options.get("group"), items=items)
    inputs.print_exam_notes(exam)
    arguments = select_options(options, CUTS, _COLUMNS, _OPTIONS)
    arguments["items"] = items
    with inputs.explain_layout_errors():
        arguments |= inputs.select_calibration_options(options)
        analysis = pyirtq.analyze_population(exam, **arguments)

    D = options.get("D", analysis.par_est.attrs.get("D", 1))
    components = {
        **analysis.shares,
        "regression": analysis.regression,
        "par.est": add_scale_columns(analysis.par_est, D, analysis.fit or items),
    }
    write_result(CommandResult(str(analysis), analysis, components, analysis.plot), output_paths)
    table = analysis.plausible_values
    write_result(CommandResult("", table, {"plausible_values": table}), value_paths)
