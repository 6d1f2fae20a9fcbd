"""The one parser of the `cuts` argument."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_float_array, check_increasing, make_numbered_names, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.tables import to_frame
from pyirtq.core.types import Floats, VectorLike
from pyirtq.cuts.result import check_cuts_result, check_not_raw

MAX_ABS_SCORE = 1e100
"""Squares and sums of scores up to this magnitude are finite."""


@dataclass(frozen=True, eq=False)
class CutScores:
    """Finite cut scores in ascending order."""

    values: Floats
    names: list[str]
    """The caller's labels, or cut1, cut2, ..."""
    limits: dict[str, Floats]
    """The columns "lower" and "upper" of a `cut_intervals` table, if present. May contain NaN."""


def parse_cuts(cuts: object, name: str = "cuts", *, allow_ties: bool = False) -> CutScores:
    """Return the validated cut scores of the argument `name`.

    `cuts` is a vector, a dict, a labelled series, the result of a cut method, a table with a row
    per cut (column `cut`), or a one-row table. If any of its columns start with "cut", only those
    count. The values must increase strictly, unless `allow_ties` is set. Cuts that are marked as
    raw scores are rejected.
    """
    limits = {}
    check_not_raw(cuts, t"`{name}`")
    if isinstance(cuts, Result):
        cuts = check_cuts_result(cuts, name).main_cuts()
        check_not_raw(cuts, t"`{name}`")
        if cuts.hasnans:
            raise InputError(
                t"`{name}` is a result that has no value for "
                t"{format_values(cuts.index[cuts.isna()])}; pass the available cuts as numbers."
            )
    elif hasattr(cuts, "columns"):
        table = to_frame(cuts, name)
        cuts = _select_cut_values(table, name)
        limits = {
            key: check_float_array(table[key], f"{name}[{key}]", allow_na=True)
            for key in ("lower", "upper")
            if key in table and "cut" in table
        }
    values, names = parse_named_scores(cuts, name)
    is_distinct = np.append(True, np.diff(values) != 0)
    check_increasing(values[is_distinct] if allow_ties else values, name)
    return CutScores(values, names or make_numbered_names("cut", len(values)), limits)


def parse_scores(value: VectorLike, name: str, **conditions: Any) -> Floats:
    """Return `value` as floats within `MAX_ABS_SCORE`; `conditions` go to `check_float_array`."""
    return check_float_array(
        value, name, minimum=-MAX_ABS_SCORE, maximum=MAX_ABS_SCORE, **conditions
    )


def parse_named_scores(value: VectorLike, name: str) -> tuple[Floats, list[str] | None]:
    """Return the scores in `value`, and their labels if it is a dict or a labelled series."""
    scores = parse_scores(value, name)
    if isinstance(value, Mapping):
        return scores, to_str_list(list(value), f"{name}.keys()")
    if isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex):
        return scores, to_str_list(value.index, f"{name}.index")
    return scores, None


def _select_cut_values(table: pd.DataFrame, name: str) -> VectorLike:
    if "cut" in table:
        values = parse_scores(table["cut"], name)
        return pd.Series(values, table["cut_name"].tolist()) if "cut_name" in table else values
    columns = table.loc[:, [str(label).startswith("cut") for label in table.columns]]
    if len(columns) == 1 and not columns.empty:
        return columns.iloc[0]
    if columns.empty and len(table) == 1 and table.columns.inferred_type == "string":
        return table.iloc[0]
    if columns.empty and 1 in table.shape:
        return table.to_numpy().ravel()
    raise InputError(
        t"`{name}` is a table with {len(columns)} rows and {columns.shape[1]} columns that start "
        t"with 'cut'; pass one row of cuts, such as a result's `cuts_summary`."
    )
