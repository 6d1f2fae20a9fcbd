"""The items of a Wright map: their display names and rounded positions (`stage`)."""

import math
import re
from collections import Counter

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_unique, to_str, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.result import Result
from pyirtq.core.tables import select_column, to_frame
from pyirtq.core.types import Floats, TableLike
from pyirtq.cuts.parsing import parse_named_scores, parse_scores
from pyirtq.irt.locations import parse_scale_items, tabulate_locations
from pyirtq.irt.parse import Fitted
from pyirtq.population.densities import count_whole_steps

SEPARATOR = " | "

_INVALID_NAME = re.compile(r"^\s*$|[\r\n\t|]")
_STEPS_PER_RANGE = 30


def tabulate_thresholds(items: TableLike | Fitted, D: float) -> pd.DataFrame | None:
    """Return the thresholds of a fit, item metadata or a booklet, or None for any other `items`.

    The table has a row per threshold, with the columns item, category and difficulty.
    """
    labels = {to_str(label) for label in getattr(items, "columns", ())}
    if isinstance(items, dict):
        labels = set(items) if not all(map(np.isscalar, items.values())) else set()
    if {"item", "score", "location"} <= labels:
        booklet = to_frame(items, "items")
    elif isinstance(items, Result) or {"cats", "model"} <= labels:
        booklet = tabulate_locations(parse_scale_items(items, D, "items"), 0.5, True, "items")
    else:
        return None
    columns = {"item": "item", "category": "score", "difficulty": "location"}
    return pd.DataFrame({name: booklet[source] for name, source in columns.items()})


def parse_items(
    items: object, item_col: str, difficulty_col: str, category_col: str | None
) -> pd.DataFrame:
    """Return `items` as the columns item (the display name), item_id, category and difficulty."""
    table = None
    if hasattr(items, "columns") or (isinstance(items, dict) and item_col in items):
        table = to_frame(items, "items")
        if to_str(item_col) == to_str(difficulty_col):
            raise InputError(t"`item_col` and `difficulty_col` are both {item_col!r}; name two.")
        column = select_column(table, difficulty_col, "difficulty_col")
        difficulties = parse_scores(column, f"items[{difficulty_col!r}]")
        ids = to_str_list(select_column(table, item_col, "item_col"), f"items[{item_col!r}]")
    else:
        difficulties, names = parse_named_scores(items, "items")
        if names is None:
            raise InputError(t"`items` has no names; pass a table, a dict or a labelled series.")
        ids = names
    check_display_names(ids, "items")

    counts = Counter(ids)
    repeated_mask = np.array([counts[item] > 1 for item in ids])
    display_names = np.array(ids, dtype=object)
    categories = np.full(len(ids), None)
    if repeated_mask.any():
        if table is None or category_col in (None, item_col, difficulty_col):
            raise InputError(
                t"`items` repeats {format_values(pd.unique(display_names[repeated_mask]))}; pass "
                t"a table whose `category_col` distinguishes the thresholds of one item."
            )
        category_values = select_column(table, category_col, "category_col")[repeated_mask]
        categories[repeated_mask] = labels = to_str_list(category_values, "category_col")
        check_display_names(labels, "category_col")
        display_names[repeated_mask] += "_cat" + categories[repeated_mask]
        check_unique(display_names.tolist(), "items")
    return pd.DataFrame(
        {"item": display_names, "item_id": ids, "category": categories, "difficulty": difficulties}
    )


def check_display_names(names: list[str], argument: str) -> None:
    """Raise an `InputError` if one of `names` is blank or contains a separator character."""
    if invalid_names := list(filter(_INVALID_NAME.search, names)):
        raise InputError(
            t"`{argument}` has the name {format_value(invalid_names[0])}; give names that are not "
            t"blank and contain no tab, line break or '|'."
        )


def choose_default_step(minimum: float, maximum: float) -> float:
    """Return 1, 2 or 5 times a power of ten near 1/30 of the range, as R's `pretty` does."""
    target_step = max((maximum - minimum or 1) / _STEPS_PER_RANGE, 1e-300)
    step = base = 10.0 ** math.floor(math.log10(target_step))
    for multiple, bias in ((2, 1.5), (5, 2.75), (10, 1.5)):
        if multiple * base - target_step < bias * (target_step - step):
            step = multiple * base
    return step


def round_to_stages(difficulties: Floats, step: float, origin: float) -> Floats:
    """Round `difficulties` half up to multiples of `step` from `origin`, unless `step` is 0."""
    if not step:
        return difficulties
    stages = origin + step * count_whole_steps(difficulties, step, origin - step / 2)
    if not np.isfinite(stages).all():
        raise InputError(t"`item_step` is {step:g}, which is too small; 0 turns rounding off.")
    return stages


def join_names_by_position(names: list[str], positions: Floats) -> tuple[Floats, list[str]]:
    """Return the sorted distinct `positions`, and the `names` at each, joined in input order."""
    distinct, inverse = np.unique(positions, return_inverse=True)
    groups: list[list[str]] = [[] for _ in distinct]
    for name, group in zip(names, inverse, strict=True):
        groups[group].append(name)
    return distinct, list(map(SEPARATOR.join, groups))
