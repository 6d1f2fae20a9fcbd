"""flexMIRT's -prm.txt file: for each group, a line per item and one for the group."""

from dataclasses import dataclass
from itertools import zip_longest
from string.templatelib import Template
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy.special import expit

from pyirtq.core.checks import make_numbered_names
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result
from pyirtq.core.types import Array, Ints
from pyirtq.io.vendors import flexmirt_format as codes
from pyirtq.io.vendors.lines import OutputLines
from pyirtq.irt.item_table import MAX_CATEGORIES, make_item_table

_MAX_FACTORS = 1000


class FlexmirtItems(Result):
    """One group's item parameters and ability distribution from a -prm.txt file.

    `id`, `factor` (the number of factors), `cats` and `model` have one element per item. `par` is
    the parameter matrix and `full_df` the item metadata. `mean`, `cov` and the empirical histogram
    `emphist` describe the abilities; each is None if the file lacks it.
    """

    id: Array
    factor: Ints
    cats: Ints
    model: Array
    par: pd.DataFrame
    full_df: pd.DataFrame
    mean: float | pd.Series[float] | None
    cov: pd.DataFrame | None
    emphist: pd.DataFrame | None


@dataclass(slots=True)
class _ParameterRecord:
    """One line. For an item, `values` are the category count and then the parameters."""

    row: int
    label: str
    factors: int
    type: float
    values: list[float]


@dataclass(slots=True)
class _ConvertedItem:
    model: str
    parameters: list[float]
    is_converted: bool


def read_groups(lines: OutputLines, rePar: bool, rePar_gpc: bool) -> dict[str, FlexmirtItems]:
    """Return the groups in `lines` as Group1, Group2, ..."""
    items: dict[int, list[_ParameterRecord]] = {}
    groups: dict[int, _ParameterRecord] = {}
    for row in range(len(lines)):
        line_type, group, record = _parse_record(lines, row)
        if line_type == codes.ITEM_LINE:
            items.setdefault(group, []).append(record)
        elif groups.setdefault(group, record) is not record:
            lines.raise_error(row, f"group {group} is described for the second time")
    # A file has a distribution line for every group or for none.
    for group in items.keys() - groups.keys() if groups else ():
        lines.raise_error(
            items[group][-1].row, f"no line on the distribution of group {group} follows"
        )
    for group in groups.keys() - items.keys():
        lines.raise_error(groups[group].row, f"group {group} has no items")
    return {
        f"Group{group}": _build_group(lines, items[group], groups.get(group), rePar, rePar_gpc)
        for group in sorted(items)
    }


def _parse_record(lines: OutputLines, row: int) -> tuple[int, int, _ParameterRecord]:
    fields = lines.texts[row].strip().split("\t")
    if len(fields) < 7 or fields[0].strip() not in ("0", "1"):
        lines.raise_error(row, "a line starts with 0 or 1 and has at least 7 fields between tabs")
    numbers = [lines.parse_float(row, field, "a field") for field in fields[2:]]
    group, factors = numbers[:2]
    if not (group.is_integer() and group > 0 and factors.is_integer()):
        lines.raise_error(row, "the group number and the number of factors must be integers")
    if not 0 < factors <= _MAX_FACTORS:
        lines.raise_error(row, f"the number of factors is {factors:g}, not 1 to {_MAX_FACTORS}")
    record = _ParameterRecord(
        row, fields[1].strip().strip('"'), int(factors), numbers[2], numbers[3:]
    )
    return int(fields[0]), int(group), record


def _build_group(
    lines: OutputLines,
    records: list[_ParameterRecord],
    group: _ParameterRecord | None,
    rePar: bool,
    rePar_gpc: bool,
) -> FlexmirtItems:
    items = [_convert_item(lines, record, rePar, rePar_gpc) for record in records]
    ids = np.array([record.label for record in records], dtype=object)
    cats = np.array([record.values[0] for record in records], dtype=np.intp)
    models = np.array([item.model for item in items], dtype=object)
    values = np.array(list(zip_longest(*(item.parameters for item in items), fillvalue=np.nan))).T

    full_df = make_item_table(ids, cats, models, values)
    if len({item.is_converted for item in items}) == 1:
        full_df.attrs[codes.INTERCEPTS_ATTRIBUTE] = not items[0].is_converted
    if unconverted_ids := tuple(ids[[not item.is_converted for item in items]]):
        full_df.attrs["intercept_items"] = unconverted_ids
    return FlexmirtItems(
        id=ids,
        factor=np.array([record.factors for record in records]),
        cats=cats,
        model=models,
        par=pd.DataFrame(values, index=ids),
        full_df=full_df,
        **_parse_distribution(lines, group),
    )


def _convert_item(
    lines: OutputLines, record: _ParameterRecord, rePar: bool, rePar_gpc: bool
) -> _ConvertedItem:
    count, values = record.values[0], record.values[1:]
    maximum = 2 if record.type == codes.THREE_PL else MAX_CATEGORIES
    if not (count.is_integer() and 2 <= count <= maximum):
        lines.raise_error(record.row, f"an item of this type can't have {count:g} categories")
    cats = int(count)
    if record.type == codes.NOMINAL:
        _check_value_count(lines, record, 1 + 2 * cats + record.factors)
        return _convert_nominal_item(lines, record, cats, rePar_gpc)
    if record.type == codes.THREE_PL:
        _check_value_count(lines, record, 3 + record.factors)
        model, guessing, intercepts, slopes = "3PLM", values[:1], values[1:2], values[2:]
    elif record.type == codes.GRADED:
        _check_value_count(lines, record, cats + record.factors)
        model = "2PLM" if cats == 2 else "GRM"
        guessing, intercepts, slopes = [], values[: cats - 1], values[cats - 1 :]
    else:
        lines.raise_error(record.row, f"the item type is {record.type:g}, not 1, 2 or 3")
    if not rePar:
        return _ConvertedItem(model, slopes + intercepts + guessing, is_converted=False)
    if record.factors > 1:
        _raise_not_convertible(lines, record, "has several factors", t"rePar=False")
    # A slope of 0 gives an infinite difficulty, as in R, and not Python's exception.
    slope = slopes[0] or np.float64(0)
    difficulties = [-intercept / slope for intercept in intercepts]
    return _ConvertedItem(model, [slope, *difficulties, *map(expit, guessing)], is_converted=True)


def _convert_nominal_item(
    lines: OutputLines, record: _ParameterRecord, cats: int, convert: bool
) -> _ConvertedItem:
    values = record.values[2:]
    scoring, slopes = values[: cats - 1], values[cats - 1 : -cats]
    contrasts, gammas = values[-cats], values[1 - cats :]
    is_gpcm = scoring == codes.make_gpcm_scoring(cats)
    model = "2PLM" if cats == 2 else "GPCM" if is_gpcm else "NOMM"
    if not convert:
        return _ConvertedItem(model, slopes + scoring + gammas, is_converted=False)
    if record.factors > 1 or not is_gpcm:
        _raise_not_convertible(lines, record, "is no GPCM item of one factor", t"rePar_gpc=False")
    if cats > 2 and contrasts != codes.TREND_CONTRASTS:
        _raise_not_convertible(lines, record, "has other contrasts than trend", t"rePar_gpc=False")
    steps = codes.make_step_contrasts(cats) @ gammas / slopes[0]
    return _ConvertedItem(model, slopes + steps.tolist(), is_converted=True)


def _raise_not_convertible(
    lines: OutputLines, record: _ParameterRecord, reason: str, argument: Template
) -> NoReturn:
    raise InputError(
        t"{lines.path}, line {lines.line_numbers[record.row]}: item {record.label!r} {reason}, "
        t"so it has no difficulties. Pass {argument} to read its values unconverted."
    )


def _parse_distribution(lines: OutputLines, group: _ParameterRecord | None) -> dict[str, Any]:
    """Return the components `mean`, `cov` and `emphist` from the distribution line `group`."""
    if group is None:
        return {"mean": None, "cov": None, "emphist": None}
    n_factors, values, emphist = group.factors, group.values, None
    n_moments = n_factors + n_factors * (n_factors + 1) // 2
    if group.type == codes.HISTOGRAM:
        _check_value_count(lines, group, 2 + n_moments + max(values[0], 1))
        limit, weights, values = values[1], values[2 + n_moments :], values[2 : 2 + n_moments]
        nodes = np.linspace(-limit, limit, len(weights))
        emphist = pd.DataFrame({"theta": nodes, "weight": np.array(weights)})
    elif group.type == codes.NORMAL:
        _check_value_count(lines, group, n_moments)
    else:
        lines.raise_error(group.row, f"the type of distribution is {group.type:g}, not 0 or 1")
    cov = np.empty((n_factors, n_factors))
    rows, columns = np.tril_indices(n_factors)
    cov[rows, columns] = cov[columns, rows] = values[n_factors:]
    means = pd.Series(values[:n_factors], make_numbered_names("Mu.", n_factors))
    names = pd.Index(make_numbered_names("Theta.", n_factors))
    mean = values[0] if n_factors == 1 else means
    return {"mean": mean, "cov": pd.DataFrame(cov, names, names), "emphist": emphist}


def _check_value_count(lines: OutputLines, record: _ParameterRecord, count: float) -> None:
    if len(record.values) != count:
        lines.raise_error(
            record.row, f"there are {len(record.values) + 5} fields, not {count + 5:g}"
        )
