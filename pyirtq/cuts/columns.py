"""Parsing of the columns of a rating table: difficulties, ratings and ids."""

from collections.abc import Sequence
from numbers import Real
from string.templatelib import Template
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_float_array, is_na, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values, make_hint
from pyirtq.core.tables import select_column
from pyirtq.core.types import Array, Floats, Ints

type Column = pd.Series[Any]

UNRATED_HINT = make_hint("unrated", t"replace it with NaN")


def parse_difficulties(dat: pd.DataFrame, est_col: str | None, name: str = "dat") -> Floats:
    """Return the finite difficulties in column `est_col` of `dat`, the argument `name`."""
    column = select_column(dat, est_col, "est_col")
    est = _parse_numbers(column, t"Give `est_col` a column of item difficulties.", name)
    if not (finite_mask := np.isfinite(est)).all():
        raise _make_cell_error(
            column, int(finite_mask.argmin()), t"Give every item a finite difficulty.", name
        )
    return est


def parse_stages(column: Column, levels: list[str] | None) -> Floats:
    """Return the ratings in `column` as numbers, or as 1-based indices of `levels`; NA is NaN."""
    if levels is None:
        return _parse_numbers(
            column, t"List rating labels in `rating_levels`, from lowest to highest."
        )
    codes, distinct = _factorize(column)
    stage_by_level = {level: float(index) for index, level in enumerate(levels, start=1)}
    stages = [stage_by_level.get(to_str(value)) for value in distinct]
    if None in stages:
        raise _make_cell_error(
            column,
            int((codes == stages.index(None)).argmax()),
            t"It is not among the `rating_levels` {format_values(levels, 12)}: add it there, "
            t"correct it, or {UNRATED_HINT} if it means no rating.",
        )
    return np.asarray(np.array([*stages, np.nan])[codes])


def _parse_numbers(column: Column, hint: Template, name: str = "dat") -> Floats:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return np.array(column.to_numpy(), dtype=float)
    codes, distinct = _factorize(column, name)
    for index, value in enumerate(distinct):
        if isinstance(value, bool) or not isinstance(value, Real):
            raise _make_cell_error(
                column, int((codes == index).argmax()), t"It is not a number. {hint}", name
            )
    values = check_float_array(distinct, name, allow_empty=True, allow_inf=True)
    return np.asarray(np.append(values, np.nan)[codes])


def factorize_id_column(
    dat: pd.DataFrame, label: object, argument: str, name: str = "dat"
) -> tuple[Ints, Array]:
    """Return `factorize_id_values` of the column `label`, which `argument` names."""
    return factorize_id_values(select_column(dat, label, argument), argument, name)


def factorize_id_values(column: Column, argument: str, name: str = "dat") -> tuple[Ints, Array]:
    """Return the codes of `column` and its distinct ids as strings, in order of appearance."""
    codes, distinct = _factorize(column, name)
    if codes.min() < 0:
        raise _make_cell_error(
            column, int(codes.argmin()), t"Give every row of `{argument}` an id.", name
        )
    merged_codes, ids = pd.factorize(disambiguate_labels(list(map(to_str, distinct)), distinct))
    return merged_codes[codes], ids


def disambiguate_labels(labels: list[str], values: Sequence[object]) -> Array:
    """Return `labels`, or full-precision labels if distinct float `values` share a label."""
    if len(set(labels)) < len(labels) and all(isinstance(value, float) for value in values):
        labels = list(map(repr, values))
    return np.array(labels, dtype=object)


def find_first_duplicate(codes: Ints) -> int | None:
    """Return the index of the first element that repeats an earlier one, or None."""
    duplicated_mask = pd.Index(codes).duplicated()
    return int(duplicated_mask.argmax()) if duplicated_mask.any() else None


def _factorize(column: Column, name: str = "dat") -> tuple[Ints, list[Any]]:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError, NotImplementedError:
        raise InputError(
            t"`{name}` has sequences in column {format_value(column.name)}; give one per cell."
        ) from None
    return codes, distinct.tolist()


def _make_cell_error(column: Column, row: int, hint: Template, name: str = "dat") -> InputError:
    actual = "NA" if is_na(column.iloc[row]) else format_value(column.iloc[row])
    return InputError(
        t"`{name}` has {actual} in column {format_value(column.name)}, row {row + 1}. {hint}"
    )
