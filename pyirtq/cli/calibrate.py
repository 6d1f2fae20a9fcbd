"""`pyirtq calibrate`."""

from typing import Any

import pyirtq
from pyirtq.cli import inputs
from pyirtq.cli.options import (
    CALIBRATION,
    ENCODING,
    EXAM,
    LAYOUT,
    Out,
    ResponseFile,
    add_options,
    declare_option,
    select_options,
)
from pyirtq.cli.output import CommandResult, add_scale_columns, check_output_paths, write_result

_RDS_ONLY_COMPONENTS = ("data", "posterior.dist", "covariance", "pos.par")
"""These have a row per examinee or per parameter."""

_OPTIONS = frozendict(
    weight=declare_option(str, "--weight", "COLUMN", "The examinees' weights.", "Columns"),
    max_cycles=declare_option(
        int, "--max-cycles", "COUNT", "The maximum number of EM cycles.", "Calibration"
    ),
)


@add_options(CALIBRATION, EXAM, _OPTIONS, LAYOUT, ENCODING)
def run_calibrate(file: ResponseFile, out: Out = None, **options: Any) -> None:
    """Estimate IRT item parameters by marginal maximum likelihood.

    The default model is 2PLM, or that of the anchors. Any file that `--out` writes can be the
    `--items` or `--anchors` of a later command.

    Example: `pyirtq calibrate scores.csv --model 3PLM,GRM --D 1.702 --out items.csv`
    """
    output_paths = check_output_paths(out, inputs.list_input_paths(options, file))
    exam = inputs.read_exam_file(file, options, ["weight"])
    inputs.print_exam_notes(exam, default_rule="skip")
    with inputs.explain_layout_errors():
        arguments = inputs.select_calibration_options(options) | select_options(options, _OPTIONS)
        fit = pyirtq.calibrate_exam(exam, **arguments)
    components = {
        name: add_scale_columns(fit[name], fit.scale_D, fit) for name in ("par.est", "estimates")
    }
    components |= {
        name: fit[name] for name in fit if name not in (*_RDS_ONLY_COMPONENTS, *components)
    }
    text = str(fit.summary()) + (f"\n\n{fit['drift']}" if "drift" in fit else "")
    write_result(CommandResult(text, fit, components), output_paths)
