"""`pyirtq score`."""

from pathlib import Path
from typing import Any

lazy import pandas as pd

import pyirtq
from pyirtq.cli import inputs
from pyirtq.cli.options import (
    ENCODING,
    EXAM,
    LAYOUT,
    Out,
    ResponseFile,
    add_options,
    declare_list,
    declare_option,
    select_options,
)
from pyirtq.cli.output import CommandResult, check_output_paths, write_result
from pyirtq.core.errors import InputError
from pyirtq.core.progress import show_progress
lazy from pyirtq.core.printing import format_table
lazy from pyirtq.irt.parse import Fitted
lazy from pyirtq.scoring.options import parse_scoring_options
lazy from pyirtq.workflows.scoring import BAYESIAN_METHODS

_MAX_PRINTED_ROWS = 1000
_PREVIEW_ROW_COUNT = 20

_ITEMS = frozendict(
    items=declare_option(
        Path, "--items", "FILE", "Required: an item bank, or what `pyirtq calibrate` saved."
    )
)
_OPTIONS = frozendict(
    method=declare_option(
        str, "--method", "NAME", "ML (the default), MLF, WL, MAP, EAP, EAP.SUM or INV.TCC."
    ),
    D=declare_option(float, "--D", "NUMBER", "The scaling constant; by default the items', or 1."),
    prior=declare_list(
        "--prior", "MEAN,SD", "For MAP and EAP; by default that of the calibration, or 0,1."
    ),
)


@add_options(_ITEMS, _OPTIONS, EXAM, LAYOUT, ENCODING)
def run_score(file: ResponseFile, out: Out = None, **options: Any) -> None:
    """Estimate each examinee's ability from known item parameters.

    Example: `pyirtq score scores.csv --items items.csv --method EAP --out abilities.csv`
    """
    output_paths = check_output_paths(out, inputs.list_input_paths(options, file))
    if (items := inputs.read_item_file(options)) is None:
        raise InputError(t"`items` is required: an item bank, or what `pyirtq calibrate` saved.")
    exam = inputs.read_exam_file(file, options, items=items)
    inputs.print_exam_notes(exam)
    with show_progress("Scoring", None, verbose=True):
        result = pyirtq.score_exam(exam, items, **select_options(options, _OPTIONS))

    components = {"est.par": result} if isinstance(result, pd.DataFrame) else dict(result)
    method = options.get("method", "ML").upper()
    D = options.get("D", items.scale_D if isinstance(items, Fitted) else items.attrs.get("D", 1))
    settings = {"method": method, "D": D}
    examinee_count, item_count = len(exam.ids), len(exam.item_ids)
    heading = f"{method} abilities of {examinee_count} examinees on {item_count} items, D = {D:g}"
    if method in BAYESIAN_METHODS:
        moments = options.get("prior") or parse_scoring_options(method, x=items).norm_prior
        mean, sd = settings["prior"] = [round(float(value), 3) + 0 for value in moments]
        heading += f", normal prior with mean {mean:g} and SD {sd:g}"
    text = f"{heading}\n{_format_abilities(components['est.par'])}"
    write_result(CommandResult(text, result, components | settings), output_paths)


def _format_abilities(abilities: pd.DataFrame) -> str:
    theta = abilities["est.theta"]
    rows = abilities if len(abilities) <= _MAX_PRINTED_ROWS else abilities.head(_PREVIEW_ROW_COUNT)
    if rows.index.name is None:
        rows = rows.set_axis(rows.index + 1)
    table = rows.round(4).reset_index(names=rows.index.name or "row", allow_duplicates=True)
    lines = [
        f"Mean {theta.mean():.3f}, SD {theta.std():.3f}\n".replace("nan", "NA"),
        format_table(table),
    ]
    if len(rows) < len(abilities):
        lines.append(f"... and {len(abilities) - len(rows)} more; --out saves them all.")
    return "\n".join(lines)
