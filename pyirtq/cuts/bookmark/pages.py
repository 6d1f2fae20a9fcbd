"""Parsing of the ordered item booklet and of the raters' bookmarks."""

from string.templatelib import Template

import numpy as np
import pandas as pd

from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import (
    check_float_array,
    check_unique,
    make_numbered_names,
    to_str,
    to_str_list,
)
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.tables import select_column, to_frame
from pyirtq.core.types import Bools, TableLike, VectorLike
from pyirtq.cuts.columns import factorize_id_column, find_first_duplicate
from pyirtq.cuts.fixed_form import Judgments
from pyirtq.cuts.rounds import find_column, find_final_round, parse_label_column
lazy from pyirtq.irt.locations import parse_scale_items, tabulate_locations
lazy from pyirtq.irt.parse import Fitted

_LEVEL_HINT = t"If a column is not a level, name the levels in `level_cols`, lowest first."


def parse_booklet(
    x: TableLike | Fitted, response_probability: float, correct_guessing: bool, D: float
) -> pd.DataFrame:
    """Return the booklet of the items `x`, or `x` itself if it is a table of locations."""
    if x is None:
        raise InputError(t"`x` is required: give the item metadata, a fit or a booklet.")
    if "location" not in getattr(x, "columns", ()):
        return tabulate_locations(parse_scale_items(x, D), response_probability, correct_guessing)
    table = to_frame(x, "x")
    settings = {"response_probability": response_probability, "correct_guessing": correct_guessing}
    for name, value in settings.items():
        if is_argument_passed(name) and table.attrs.get(name) != value:
            raise InputError(
                t"`x` is a booklet, whose locations `{name}` {value} cannot change. "
                t"Omit `{name}`, or pass the item metadata as `x`."
            )
    pages = np.arange(1, len(table) + 1)
    if "page" in table and not np.array_equal(check_float_array(table["page"], "x[page]"), pages):
        raise InputError(
            t"`x` is a booklet whose column 'page' is not 1 to {len(table)} in order. Sort it, "
            t"and number the pages as the raters saw them."
        )
    locations = check_float_array(table["location"], "x[location]")
    if (decreasing_mask := np.diff(locations) < 0).any():
        raise InputError(
            t"`x` is a booklet whose location decreases on page {decreasing_mask.argmax() + 2}. "
            t"Order the pages from easy to hard."
        )
    ids = table.get("item", make_numbered_names("", len(table)))
    booklet = pd.DataFrame({"page": pages, "item": to_str_list(ids, "x[item]")})
    booklet = booklet.assign(score=np.asarray(table.get("score", 1)), location=locations)
    booklet.attrs = {name: table.attrs.get(name) for name in settings}
    return booklet


def parse_bookmarks(
    table: pd.DataFrame,
    rater_id_col: str | None,
    level_cols: VectorLike,
    round_col: str | None,
    final_round: object,
    page_range: tuple[int, int],
) -> Judgments:
    """Return the bookmarks in `table`, which must lie within `page_range` and increase by level."""
    rater_id_col = find_column(table, rater_id_col, "rater") or "rater"
    round_col = find_column(table, round_col, "round")
    rater, raters = factorize_id_column(table, rater_id_col, "rater_id_col", "bookmarks")
    rounds = parse_label_column(table, round_col, "round_col", "bookmarks")
    if (row := find_first_duplicate(rater * len(rounds.labels) + rounds.codes)) is not None:
        raise InputError(
            t"`bookmarks` has a second row (row {row + 1}) for rater "
            t"{format_value(raters[rater[row]])}"
            t"{rounds.format_location(rounds.codes[row], 'round')}. "
            t"Keep a row per rater, or name the column of rounds in `round_col`."
        )
    names = _select_level_columns(table, level_cols, [rater_id_col, round_col])
    entries = np.column_stack(
        [select_column(table, name, "level_cols").to_numpy(dtype=object) for name in names]
    )
    texts = np.array([to_str(entry).strip() for entry in entries.ravel()], dtype=object)
    pages = np.asarray(pd.to_numeric(texts, errors="coerce"), dtype=float).reshape(entries.shape)
    present_mask = ~pd.isna(entries) & (texts != "").reshape(entries.shape)

    def check_pages(invalid_mask: Bools, reason: Template) -> None:
        if invalid_mask.any():
            row, level = np.argwhere(invalid_mask)[0]
            raise InputError(
                t"`bookmarks` has {format_value(entries[row, level])} from rater "
                t"{format_value(raters[rater[row]])} for {format_value(names[level])}"
                t"{rounds.format_location(rounds.codes[row], 'round')}, {reason}"
            )

    first_page, last_page = page_range
    check_pages(
        present_mask & ~((pages % 1 == 0) & (pages >= 1)),
        t"which is not a page: pages are whole numbers from 1. {_LEVEL_HINT}",
    )
    check_pages(
        pages > last_page,
        t"beyond the last page, {last_page}. Correct it, or give `x` all the booklet's items.",
    )
    check_pages(
        pages < first_page,
        t"but page 1 has no page before it. Correct the bookmark, or pass convention='on' if it "
        t"marks the last page mastered. {_LEVEL_HINT}",
    )
    check_pages(
        pages < np.fmax.accumulate(pages, axis=1),
        t"before that rater's bookmark for a lower level. The bookmarks must be in the order of "
        t"the levels {format_values(names)}. {_LEVEL_HINT}",
    )
    values = np.full((len(raters), len(rounds.labels), len(names)), np.nan)
    values[rater, rounds.codes] = pages
    return Judgments(values, raters, rounds.labels, names, find_final_round(rounds, final_round))


def _select_level_columns(
    table: pd.DataFrame, level_cols: VectorLike, reserved: list[str | None]
) -> list[str]:
    if level_cols is None:
        names = [name for name in map(to_str, table.columns) if name not in reserved]
    else:
        names = to_str_list(level_cols, "level_cols")
    if not names or set(names) & set(reserved):
        raise InputError(
            t"`bookmarks` needs a column of pages per level, apart from those of the raters and "
            t"rounds. Add them, and name only those in `level_cols`."
        )
    check_unique(names, "level_cols")
    return names
