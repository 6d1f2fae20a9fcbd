"""Parsing of wide or long Angoff ratings into one array.

Shapes: R raters, T rounds, K levels and I items.
"""

import math
from dataclasses import dataclass, replace
from string.templatelib import Template

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from pyirtq.core.checks import check_unique, make_numbered_names, to_str, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.tables import select_column
from pyirtq.core.types import Array, Bools, Floats, Ints, VectorLike
from pyirtq.cuts.columns import (
    Column,
    factorize_id_column,
    find_first_duplicate,
    parse_difficulties,
)
from pyirtq.cuts.ratings import (
    MAX_RATINGS,
    RatingLayout,
    collect_item_difficulties,
    select_rater_columns,
)
from pyirtq.cuts.rounds import LabelColumn, find_column, parse_label_column

ITEM_COLUMN_NAMES = ("item", "item_id", "id")

_TABLE_NAME = "ratings"


@dataclass(frozen=True, eq=False)
class AngoffRatings:
    """The entries of a rating table, not yet interpreted as numbers."""

    codes: Ints
    """(R, T, K, I) indices into `entries`; −1 where a rating is missing."""
    entries: list[object]
    """The distinct ratings as the table has them."""
    raters: Array
    rounds: LabelColumn
    levels: LabelColumn
    item_ids: Array
    has_item_ids: bool
    """False if `item_ids` are row numbers."""
    est: Floats | None
    """(I,) the items' difficulties, if the table has them."""

    def check_cells(self, invalid_mask: Bools, reason: Template) -> None:
        """Raise an `InputError` with `reason` for the first rating in `invalid_mask`, if any."""
        if invalid_mask.any():
            rater, round_index, level, item = np.argwhere(invalid_mask)[0].tolist()
            code = self.codes[rater, round_index, level, item]
            raise InputError(
                t"`ratings` has {'no rating' if code < 0 else format_value(self.entries[code])} "
                t"from rater {format_value(self.raters[rater])} for item "
                t"{format_value(self.item_ids[item])}{self.levels.format_location(level, 'level')}"
                t"{self.rounds.format_location(round_index, 'round')} (such cells in all: "
                t"{invalid_mask.sum()}), {reason}"
            )


def resolve_default_columns(
    table: pd.DataFrame, layout: RatingLayout, bank_ids: Array | None
) -> RatingLayout:
    """Return `layout` with the columns that have default names, or hold the items' `known_ids`."""
    item_id_col = find_column(table, layout.item_id_col, *ITEM_COLUMN_NAMES)
    if item_id_col is None and bank_ids is not None:
        id_columns = (label for label, column in table.items() if _has_ids(column, bank_ids))
        item_id_col = next(map(to_str, id_columns), None)
    layout = replace(layout, item_id_col=item_id_col)
    rater = find_column(table, layout.rater_id_col, "rater")
    rating = find_column(table, layout.rating_col, "rating")
    if None in (rater, rating) or layout.rater_cols is not None or layout.input_format == "wide":
        return layout
    return replace(layout, rater_id_col=rater, rating_col=rating)


def parse_angoff_ratings(
    table: pd.DataFrame,
    layout: RatingLayout,
    level_col: str | None,
    round_col: str | None,
    levels: VectorLike,
) -> AngoffRatings:
    """Return the ratings in `table`, with raters and items in order of appearance."""
    level_col = find_column(table, level_col, "level")
    round_col = find_column(table, round_col, "round")
    rounds = parse_label_column(table, round_col, "round_col", _TABLE_NAME)
    level_column = _parse_levels(table, level_col, levels)
    group = rounds.codes * len(level_column.labels) + level_column.codes
    if layout.is_long():
        rater, raters = factorize_id_column(table, layout.rater_id_col, "rater_id_col", _TABLE_NAME)
        columns = [select_column(table, layout.rating_col, "rating_col")]
        group = group * len(raters) + rater
    else:
        keys = [label for label in table.columns if to_str(label) in (level_col, round_col)]
        by_rater = select_rater_columns(table.drop(columns=keys), layout)
        columns, raters = list(by_rater.values()), np.array(list(by_rater), dtype=object)
        rater = np.arange(len(raters))[:, None]
    item, item_ids = _parse_items(table, layout.item_id_col, group)
    if (row := find_first_duplicate(group * len(item_ids) + item)) is not None:
        source = f" and rater {format_value(raters[rater[row]])}" if layout.is_long() else ""
        raise InputError(
            t"`ratings` has a second row (row {row + 1}) for item "
            t"{format_value(item_ids[item[row]])}{source}. Remove it, or name the columns that "
            t"distinguish the rows in `level_col`, `round_col` or `rater_id_col`."
        )
    shape = (len(raters), len(rounds.labels), len(level_column.labels), len(item_ids))
    if math.prod(shape) > MAX_RATINGS:
        raise InputError(
            t"`ratings` has {' × '.join(map(str, shape))} raters, rounds, levels and items; the "
            t"limit is {MAX_RATINGS:,} combinations. Check that the columns are the right ones."
        )
    entry_codes, entries = _factorize_entries([c.to_numpy(dtype=object) for c in columns])
    codes = np.full(shape, -1)
    codes[rater, rounds.codes, level_column.codes, item] = entry_codes
    est = None
    if layout.est_col is not None:
        est = parse_difficulties(table, layout.est_col, _TABLE_NAME)
        est = collect_item_difficulties(est, item, item_ids)
    has_item_ids = layout.item_id_col is not None
    return AngoffRatings(codes, entries, raters, rounds, level_column, item_ids, has_item_ids, est)


def _has_ids(column: Column, bank_ids: Array) -> bool:
    """Return whether `column` is text with any of `known_ids`. Numbers could be ratings."""
    return is_string_dtype(column) and bool(column.isin(bank_ids).any())


def _parse_levels(table: pd.DataFrame, level_col: str | None, levels: VectorLike) -> LabelColumn:
    column = parse_label_column(table, level_col, "level_col", _TABLE_NAME)
    if levels is None:
        return column
    if level_col is None:
        return replace(column, labels=np.array(to_str_list(levels, "levels", length=1), object))
    labels = to_str_list(levels, "levels")
    check_unique(labels, "levels")
    if set(labels) != set(column.labels):
        raise InputError(
            t"`levels` is {format_values(labels)}, but `ratings` has the levels "
            t"{format_values(column.labels)}. List exactly those, lowest first."
        )
    return column.reorder(labels)


def _parse_items(table: pd.DataFrame, item_id_col: str | None, group: Ints) -> tuple[Ints, Array]:
    """Return the item index of each row and the ids. Without ids, rows count within `group`."""
    if item_id_col is not None:
        return factorize_id_column(table, item_id_col, "item_id_col", _TABLE_NAME)
    item = np.asarray(pd.Series(group).groupby(group).cumcount(), dtype=np.intp)
    return item, np.array(make_numbered_names("", int(item.max()) + 1), dtype=object)


def _factorize_entries(columns: list[Array]) -> tuple[Ints, list[object]]:
    """Return the (columns, rows) codes of the entries, −1 where missing, and the distinct ones."""
    try:
        codes, entries = pd.factorize(np.concatenate(columns))
    except TypeError:
        raise InputError(t"`ratings` has sequences as ratings; give one value per cell.") from None
    if not len(entries):
        raise InputError(t"`ratings` has no rating: all are missing. Check the selected columns.")
    return codes.reshape(len(columns), -1), entries.tolist()
