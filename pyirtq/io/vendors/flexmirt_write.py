"""Writer of flexMIRT's -prm.txt file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.checks import check_bool, check_float_array, make_numbered_names, to_str_list
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.tables import to_float_matrix, to_frame
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.io.output import write_atomically
from pyirtq.io.source import PathLike, to_path
from pyirtq.io.vendors import flexmirt_format as codes
from pyirtq.irt import item_table
from pyirtq.irt.models import MODELS

# The logit of 0 is infinite, so irtQ writes the logit of this value.
_NO_GUESSING = 1e-100

type _ItemRow = tuple[str, int, str, list[float]]
"""The id, the categories, the model, and the values as `bring_flexmirt` gives them unconverted."""


@public
def write_flexmirt(
    x: TableLike,
    file: PathLike | None = None,
    norm_pop: VectorLike = (0, 1),
    rePar: bool = True,
    mgroup: bool = False,
    group_name: VectorLike = None,
) -> None:
    """Write item parameters as a -prm.txt file that flexMIRT and `bring_flexmirt` read.

    Parameters
    ----------
    x : table, or list or dict of tables
        Item metadata; with `mgroup`, one table per group.
    file : str or path
        Required. The write is atomic.
    norm_pop : pair, or list of pairs
        The mean and the variance of the abilities, for all groups or for each.
    rePar : bool
        True if `x` already holds flexMIRT's intercepts and logits; False if it holds
        difficulties and guessing probabilities, as all other item metadata do. Left out, it
        follows what `bring_flexmirt` made of `x`; for other tables it is True, with a warning.
    mgroup : bool
        Whether `x` has several groups.
    group_name : sequence of str, optional
        By default Group1, Group2, ...

    Returns
    -------
    None

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pyirtq import bring_flexmirt, write_flexmirt
    >>> items = {"id": "q1", "cats": 3, "model": "GRM", "par.1": 2, "par.2": -1, "par.3": 0.5}
    >>> file = pathlib.Path(tempfile.mkdtemp(), "exam-prm.txt")
    >>> write_flexmirt(items, file, rePar=False)
    >>> bring_flexmirt(file)["Group1"].full_df
       id  cats model  par.1  par.2  par.3
    0  q1     3   GRM    2.0   -1.0    0.5
    """
    path = to_path(file, "file")
    groups = _parse_groups(x, check_bool(mgroup, "mgroup"))
    moments = _parse_moments(norm_pop, len(groups))
    names = make_numbered_names("Group", len(groups))
    if group_name is not None:
        names = _check_labels(
            to_str_list(group_name, "group_name", length=len(groups)), "group_name"
        )
    has_intercepts = check_bool(rePar, "rePar") if is_argument_passed("rePar") else None

    lines = []
    for index, (name, table) in enumerate(groups.items()):
        for item in _parse_items(table, name, has_intercepts):
            lines.append(
                f"{codes.ITEM_LINE}\t{item[0]}\t{index + 1}\t1\t{_format_item_fields(item, name)}"
            )
        mean, variance = moments[index]
        fields = [codes.GROUP_LINE, names[index], index + 1, 1, codes.NORMAL, mean, variance]
        lines.append("\t".join(map(str, fields)))
    with write_atomically(path, "file") as temporary_path:
        temporary_path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _parse_groups(x: Any, mgroup: bool) -> dict[str, pd.DataFrame]:
    """Return the table of each group in `x`, by the name that error messages use."""
    tables = list(x.values()) if isinstance(x, Mapping) else x
    is_sequence = isinstance(tables, list | tuple) and len(tables) > 0
    if not mgroup:
        if is_sequence and any(isinstance(table, pd.DataFrame | Mapping) for table in tables):
            raise InputError(t"`x` holds several tables; pass one `full_df`, or mgroup=True.")
        return {"x": to_frame(x, "x")}
    if not is_sequence:
        raise InputError(t"With mgroup=True, `x` must be a list or dict of tables, one per group.")
    return {f"x[{index}]": to_frame(table, f"x[{index}]") for index, table in enumerate(tables)}


def _parse_moments(norm_pop: Any, n_groups: int) -> list[list[float]]:
    pairs = to_float_matrix(
        list(norm_pop.values()) if isinstance(norm_pop, Mapping) else norm_pop, "norm_pop"
    )
    if pairs.size != 2 and pairs.shape != (n_groups, 2):
        raise InputError(
            t"`norm_pop` has {pairs.size} values; give a mean and a variance, "
            t"or such a pair for each of the {n_groups} groups."
        )
    pairs = np.resize(pairs, (n_groups, 2))
    check_float_array(pairs[:, 1], "norm_pop[variance]", above=0)
    return list(pairs.tolist())


def _check_labels(labels: list[str], name: str) -> list[str]:
    if invalid_labels := [label for label in labels if not label.isprintable()]:
        raise InputError(
            t"`{name}` has {format_values(invalid_labels)}; remove the tabs and line breaks."
        )
    return labels


def _parse_items(table: pd.DataFrame, name: str, rePar: bool | None) -> Iterator[_ItemRow]:
    if table.shape[1] < 5 or not len(table):
        raise InputError(
            t"`{name}` has {len(table)} rows and {table.shape[1]} columns; item metadata have a "
            t"row per item and the columns id, cats, model, par.1, par.2, ... (see `shape_df`)."
        )
    elements = table.to_numpy(dtype=object)
    ids = _check_labels(to_str_list(elements[:, 0], f"{name}[id]"), f"{name}[id]")
    cats = item_table.parse_category_counts(elements[:, 1], f"{name}[cats]").tolist()
    models = [model.strip().upper() for model in to_str_list(elements[:, 2], f"{name}[model]")]
    models = [{"DRM": "3PLM", "PCM": "GPCM"}.get(model, model) for model in models]
    if unknown := set(models) - {*MODELS, "NOMM"}:
        raise InputError(t"`{name}` has the unknown model {format_values(sorted(unknown))}.")
    values = to_float_matrix(elements[:, 3:], f"{name}[par]", allow_na=True).tolist()

    if (D := table.attrs.get("D", 1)) != 1:
        warn(t"`{name}` has D={D:g}, flexMIRT D=1: multiply par.1 by {D:g} first.", DataWarning)
    if not _has_intercepts(table, name, rePar):
        elements[:, 2] = models
        item_table.read_item_table(elements, 1.0, name)
        return map(_convert_to_intercepts, zip(ids, cats, models, values, strict=True))
    if table.attrs.get(codes.INTERCEPTS_ATTRIBUTE):
        # `bring_flexmirt` calls a two-category GPCM item 2PLM, but gives it three values.
        models = [
            "GPCM"
            if model == "2PLM" and len(item_values) > 2 and not math.isnan(item_values[2])
            else model
            for model, item_values in zip(models, values, strict=True)
        ]
    return zip(ids, cats, models, values, strict=True)


def _has_intercepts(table: pd.DataFrame, name: str, rePar: bool | None) -> bool:
    if rePar is not None:
        return rePar
    if codes.INTERCEPTS_ATTRIBUTE not in table.attrs:
        warn(
            t"The values of `{name}` were treated as flexMIRT's intercepts and written unchanged. "
            t"If they are difficulties, pass rePar=False; otherwise pass rePar=True.",
            DataWarning,
        )
    return bool(table.attrs.get(codes.INTERCEPTS_ATTRIBUTE, True))


def _convert_to_intercepts(item: _ItemRow) -> _ItemRow:
    label, cats, model, (slope, *other_values) = item
    scaled = [slope * difficulty for difficulty in other_values[: cats - 1]]
    if model == "GPCM":
        gammas = np.linalg.solve(codes.make_step_contrasts(cats), scaled).tolist()
        return label, cats, model, [slope, *codes.make_gpcm_scoring(cats), *gammas]
    values = [slope, *(0 - value for value in scaled)]
    if model == "3PLM":
        guessing = (
            other_values[1] if len(other_values) > 1 and other_values[1] > 0 else _NO_GUESSING
        )
        values.append(math.log(guessing / (1 - guessing)))
    return label, cats, model, values


def _format_item_fields(item: _ItemRow, name: str) -> str:
    """Format the type, the category count and the values of `item` in the file's order."""
    label, cats, model, values = item
    is_nominal = model in ("GPCM", "NOMM")
    count = 2 * cats - 1 if is_nominal else 3 if model == "3PLM" else cats
    values = values[:count]
    if model.endswith("PLM") and cats != 2:
        raise InputError(t"In `{name}`, {model} item {label!r} has {cats} categories, not 2.")
    if len(values) < count or not all(map(math.isfinite, values)):
        raise InputError(
            t"In `{name}`, item {label!r} lacks some of the {count} values that flexMIRT has for "
            t"a {model} item. If the table holds difficulties, pass rePar=False."
        )
    fields: Sequence[float]
    if model == "3PLM":
        fields = [codes.THREE_PL, cats, *reversed(values)]
    elif is_nominal and cats > 2:
        trend, slope = codes.TREND_CONTRASTS, values[0]
        fields = [codes.NOMINAL, cats, trend, *values[1:cats], slope, trend, *values[cats:]]
    else:
        fields = [codes.GRADED, cats, *values[1 - cats :], values[0]]
    return "\t".join(map(str, fields))
