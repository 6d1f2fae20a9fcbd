"""Parsing of wide or long ratings into one raters × items table."""

import math
import re
from dataclasses import dataclass
from string.templatelib import Template
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from pyirtq.core.checks import (
    check_choice,
    check_str,
    check_unique,
    make_numbered_names,
    to_str,
    to_str_list,
)
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.printing import format_number
from pyirtq.core.tables import select_column
from pyirtq.core.types import Array, Bools, Floats, Ints, VectorLike
from pyirtq.cuts.columns import (
    UNRATED_HINT,
    Column,
    disambiguate_labels,
    factorize_id_column,
    factorize_id_values,
    find_first_duplicate,
    parse_difficulties,
    parse_stages,
)
from pyirtq.responses.codes import find_undeclared_missing_code
from pyirtq.responses.encoding import MAX_SCORE

type InputFormat = Literal["auto", "long", "wide"]

MAX_RATINGS = 20_000_000

_POSIX_CLASSES = {
    "[:alnum:]": "A-Za-z0-9",
    "[:alpha:]": "A-Za-z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
}


@dataclass(frozen=True)
class RatingLayout:
    """The arguments that identify the columns of `dat`, as passed by the caller."""

    est_col: str | None
    item_id_col: str | None
    rater_cols: VectorLike
    rater_pattern: str
    rater_id_col: str | None
    rating_col: str | None
    input_format: str

    def is_long(self) -> bool:
        """Return whether `dat` has a row per rating. Mixed arguments raise an error."""
        input_format = check_choice(self.input_format, "input_format", ("auto", "long", "wide"))
        is_passed = [self.rater_id_col is not None, self.rating_col is not None]
        if input_format == "wide" and any(is_passed):
            raise InputError(
                t"`rater_id_col` and `rating_col` are for long input, but `input_format` is "
                t"'wide'. Omit them, and name the raters' columns in `rater_cols`."
            )
        if input_format != "long" and not any(is_passed):
            return False
        if not all(is_passed):
            raise InputError(t"Long input needs both `rater_id_col` and `rating_col`; give both.")
        if self.rater_cols is not None:
            raise InputError(
                t"`rater_cols` describes wide input, but `rater_id_col` and `rating_col` describe "
                t"long input. Give one or the other."
            )
        return True

    def to_components(self) -> dict[str, Any]:
        """Return the result components that record this layout."""
        return {
            "input_format": "long" if self.is_long() else "wide",
            "est_col": self.est_col,
            "item_id_col": self.item_id_col,
            "rater_id_col": self.rater_id_col,
            "rating_col": self.rating_col,
        }


@dataclass(frozen=True, eq=False)
class Ratings:
    """The ratings of I items by R raters."""

    stages: Floats
    """(R, I) each rating as a number, or as the 1-based index of its level. NaN where missing."""
    est: Floats
    """(I,) the items' difficulties."""
    raters: Array
    item_ids: Array

    @classmethod
    def from_rows(cls, rows: pd.DataFrame) -> Self:
        """Pivot the `rows` of a result's `data_used` or `plot_data`, in order of appearance."""
        rater, raters = factorize_id_values(rows["person"], "person")
        item, item_ids = factorize_id_values(rows["item_id"], "item_id")
        stages = np.full((len(raters), len(item_ids)), np.nan)
        stages[rater, item] = rows["stage_raw"].to_numpy(dtype=float, na_value=np.nan)
        est = np.empty(len(item_ids))
        est[item] = rows["est"].to_numpy(dtype=float)
        return cls(stages, est, raters, item_ids)

    def select(self, raters: Ints | slice, items: Ints | slice) -> Self:
        """Return the subtable at the indices `raters` and `items`."""
        stages = self.stages[raters][:, items]
        return type(self)(stages, self.est[items], self.raters[raters], self.item_ids[items])

    def check_cells(self, invalid_mask: Bools, reason: Template) -> None:
        """Raise an `InputError` with `reason` for the first rating in `invalid_mask`, if any."""
        if invalid_mask.any():
            rater, item = np.argwhere(invalid_mask)[0]
            stage = float(self.stages[rater, item])
            actual = "no rating" if np.isnan(stage) else format_value(stage)
            raise InputError(
                t"`dat` has {actual} from rater {format_value(self.raters[rater])} for item "
                t"{format_value(self.item_ids[item])} (such cells in all: {invalid_mask.sum()}), "
                t"{reason}"
            )

    def check_complete(self, missing_mask: Bools) -> None:
        self.check_cells(
            missing_mask, t'but `missing` is "error". Add the rating, or pass missing="drop".'
        )

    def check_plausible(self, boundaries: Floats) -> None:
        """Raise an `InputError` for ratings far from `boundaries`, or that resemble NA codes."""
        hint = (
            t"If the value means no rating, {UNRATED_HINT}; if it is a level, list all "
            t"levels in `rating_levels`."
        )
        max_magnitude = MAX_SCORE * np.abs(boundaries).max(initial=1)
        self.check_cells(np.abs(self.stages) > max_magnitude, t"far from every boundary. {hint}")
        observed = pd.unique(self.stages.reshape(-1))
        for sign in (1, -1):
            # A boundary declares the levels up to the one beyond it.
            declared = np.arange(1, min(math.ceil((sign * boundaries).max()), MAX_SCORE) + 1)
            code = find_undeclared_missing_code(
                np.concatenate([sign * observed, declared]), lowest=0
            )
            if code is not None:
                self.check_cells(
                    self.stages == sign * code, t"which looks like a missing code. {hint}"
                )


def parse_ratings(
    dat: pd.DataFrame, layout: RatingLayout, levels: list[str] | None
) -> tuple[Ratings, Bools]:
    """Return the ratings in order of appearance, and the mask of the cells present in `dat`.

    Long input may omit a cell, which differs from an explicit NA.
    """
    if not len(dat):
        raise InputError(t"`dat` has no rows; give one row per item, or one per rating.")
    parse = _parse_long if layout.is_long() else _parse_wide
    ratings, supplied_mask = parse(dat, layout, parse_difficulties(dat, layout.est_col), levels)
    if np.isnan(ratings.stages).all():
        raise InputError(t"`dat` has no rating: all are missing. Check the selected columns.")
    return ratings, supplied_mask


def _parse_wide(
    dat: pd.DataFrame, layout: RatingLayout, est: Floats, levels: list[str] | None
) -> tuple[Ratings, Bools]:
    if layout.item_id_col is None:
        item_ids = np.array(make_numbered_names("", len(dat)), dtype=object)
    else:
        item, item_ids = factorize_id_column(dat, layout.item_id_col, "item_id_col")
        if (row := find_first_duplicate(item)) is not None:
            raise InputError(
                t"`item_id_col` repeats {format_value(item_ids[item[row]])} in row {row + 1}, but "
                t"wide input has one row per item. If there is a row per rating, give "
                t"`rater_id_col` and `rating_col`."
            )
    columns = select_rater_columns(dat, layout)
    _check_size(len(columns), len(dat))
    stages = np.array([parse_stages(column, levels) for column in columns.values()])
    ratings = Ratings(stages, est, np.array(list(columns), dtype=object), item_ids)
    return ratings, np.ones(stages.shape, dtype=bool)


def select_rater_columns(dat: pd.DataFrame, layout: RatingLayout) -> dict[str, Column]:
    """Return the columns of ratings of a wide table, by rater."""
    labels = list(map(to_str, dat.columns.tolist()))
    reserved = [to_str(col) for col in (layout.est_col, layout.item_id_col) if col is not None]
    if layout.rater_cols is None:
        pattern = _compile_pattern(layout.rater_pattern)
        raters = [label for label in labels if label not in reserved and pattern.search(label)]
        if not raters:
            raise InputError(
                t"`rater_pattern` is {layout.rater_pattern!r}, which matches no column of ratings "
                t"among {format_values(labels, 20)}. Name the raters' columns in `rater_cols`."
            )
    elif raters := to_str_list(layout.rater_cols, "rater_cols"):
        check_unique(raters, "rater_cols")
    else:
        raise InputError(t"`rater_cols` is empty; name at least one column of ratings.")
    if conflicts := [rater for rater in raters if rater in reserved]:
        raise InputError(
            t"`rater_cols` includes {format_values(conflicts)}, the column of item "
            t"difficulties or ids. Name only columns of ratings."
        )
    if len(set(labels)) < len(labels) or not set(raters) <= set(labels):
        return {rater: select_column(dat, rater, "rater_cols") for rater in raters}
    # `select_column` scans all labels, which would be quadratic in the number of raters.
    columns = dict(zip(labels, (column for _, column in dat.items()), strict=True))
    return {rater: columns[rater] for rater in raters}


def _compile_pattern(rater_pattern: str) -> re.Pattern[str]:
    pattern = check_str(rater_pattern, "rater_pattern")
    for name, members in _POSIX_CLASSES.items():
        pattern = pattern.replace(name, members)
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InputError(
            t"`rater_pattern` is {rater_pattern!r}, which is not a regular expression ({error}). "
            t"Correct it, or name the raters' columns in `rater_cols`."
        ) from None


def _parse_long(
    dat: pd.DataFrame, layout: RatingLayout, est: Floats, levels: list[str] | None
) -> tuple[Ratings, Bools]:
    _check_roles(layout)
    rater, raters = factorize_id_column(dat, layout.rater_id_col, "rater_id_col")
    item: Ints
    if layout.item_id_col is None:
        item, distinct = pd.factorize(est)
        values = distinct.tolist()
        item_ids = disambiguate_labels([format_number(value, 15) for value in values], values)
    else:
        item, item_ids = factorize_id_column(dat, layout.item_id_col, "item_id_col")
    _check_size(len(raters), len(item_ids))
    supplied_mask = np.zeros((len(raters), len(item_ids)), dtype=bool)
    supplied_mask[rater, item] = True
    if (row := find_first_duplicate(rater * len(item_ids) + item)) is not None:
        difficulty_hint = t"Give `item_id_col` if items share a difficulty; otherwise keep"
        raise InputError(
            t"`dat` has a second row (row {row + 1}) for rater {format_value(raters[rater[row]])} "
            t"and item {format_value(item_ids[item[row]])}. "
            t"{difficulty_hint if layout.item_id_col is None else 'Keep'} one row per rater and "
            t"item."
        )
    stages = np.full(supplied_mask.shape, np.nan)
    stages[rater, item] = parse_stages(select_column(dat, layout.rating_col, "rating_col"), levels)
    item_difficulties = collect_item_difficulties(est, item, item_ids)
    return Ratings(stages, item_difficulties, raters, item_ids), supplied_mask


def _check_roles(layout: RatingLayout) -> None:
    # The difficulty may serve as the item id, so those two roles can share a column.
    for role in ("rater_id_col", "rating_col"):
        column = to_str(getattr(layout, role))
        for other in ("est_col", "item_id_col", "rater_id_col"):
            if other != role and column == to_str(getattr(layout, other)):
                raise InputError(t"`{role}` and `{other}` are both {column!r}; name two columns.")


def _check_size(n_raters: int, n_items: int) -> None:
    if n_raters * n_items > MAX_RATINGS:
        raise InputError(
            t"`dat` has {n_raters} raters and {n_items} items; the limit is {MAX_RATINGS:,} "
            t"pairs of them. Check that the columns of raters and items are the right ones."
        )


def collect_item_difficulties(est: Floats, item: Ints, item_ids: Array) -> Floats:
    """Return one difficulty per item from `est`, which has one per row of the table."""
    item_difficulties = np.empty(len(item_ids))
    item_difficulties[item] = est
    if (mismatch_mask := item_difficulties[item] != est).any():
        row = mismatch_mask.argmax()
        raise InputError(
            t"`est_col` gives item {format_value(item_ids[item[row]])} the difficulty "
            t"{est[row]} in row {row + 1} and {item_difficulties[item[row]]} in a later row. "
            t"Give each item one difficulty."
        )
    return item_difficulties
