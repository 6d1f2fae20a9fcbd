"""`pyirtq link`."""

from pathlib import Path
from typing import Annotated, Any

import pyirtq
from pyirtq.cli.options import (
    ENCODING,
    Out,
    Plot,
    add_options,
    declare_flag,
    declare_list,
    declare_option,
    make_argument,
    make_option,
)
from pyirtq.cli.output import (
    CommandResult,
    add_scale_columns,
    check_extra_path,
    check_result_paths,
    write_result,
)

_OPTIONS = frozendict(
    method=declare_option(
        str, "--method", "NAME", "stocking-lord (the default), haebara, mean-mean or mean-sigma."
    ),
    anchors=declare_list("--anchors", "ITEMS", "The items to link through; by default all common."),
    purify=declare_flag("--purify", "Remove displaced anchors, one at a time."),
    crit_displacement=declare_option(
        float, "--crit-displacement", "LOGITS", "An anchor is displaced beyond it; by default 0.3."
    ),
    D=declare_option(float, "--D", "NUMBER", "The scaling constant; by default the items', or 1."),
)


@add_options(_OPTIONS, ENCODING)
def run_link(
    new: Annotated[Path, make_argument("NEW", "The new form's item parameters.")],
    base: Annotated[Path, make_argument("BASE", "The base form's, whose scale is kept.")],
    rescaled: Annotated[
        Path | None, make_option("--rescaled", "FILE", "Save the new items on the base scale.")
    ] = None,
    plot: Plot = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Put a new form on the scale of a base form, and equate their raw scores.

    The forms' common items have the same id in both files.

    Example: `pyirtq link new.rds base.rds --purify --out conversion.csv --rescaled items.csv`
    """
    output_paths = check_result_paths(out, plot, [new, base])
    item_paths = check_extra_path(rescaled, "rescaled", [new, base], output_paths)
    result = pyirtq.link_forms(new, base, **options)
    items = add_scale_columns(result.link.rescaled, result.link.D, result.link)
    components = {"conversion": result.conversion, "par.est": items}
    components |= {name: value for name, value in result.link.items() if name != "rescaled"}
    write_result(CommandResult(str(result), result, components), output_paths)
    write_result(CommandResult("", items, {"par.est": items}), item_paths)
