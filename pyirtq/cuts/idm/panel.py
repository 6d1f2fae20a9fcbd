"""The input of the two logistic methods: integer levels and half-integer boundaries."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_choice, check_unique, make_numbered_names, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.tables import get_column_labels, to_frame
from pyirtq.core.types import Floats, Ints, TableLike, VectorLike
from pyirtq.cuts.columns import UNRATED_HINT
from pyirtq.cuts.idm.levels import parse_boundaries, parse_cut_labels, parse_levels
from pyirtq.cuts.ratings import MAX_RATINGS, RatingLayout, Ratings, parse_ratings
from pyirtq.responses.encoding import MAX_SCORE

# R reads ratings through their text, which has 15 significant digits.
_INTEGER_TOLERANCE = 5e-15


@dataclass(frozen=True, eq=False)
class RatingPanel:
    """Validated ratings on the levels 1 to K, and the requested cuts."""

    ratings: Ratings
    """Sorted by `sort_ratings`, so independent of the row order of the input."""
    boundaries: Floats
    rating_levels: list[str]
    cut_labels: list[str]
    n_dropped: int
    missing: str
    layout: RatingLayout

    @functools.cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """The rater and item index of each rating, sorted by difficulty, level, rater and item."""
        stages, est = self.ratings.stages, self.ratings.est
        rater, item = np.nonzero(~np.isnan(stages))
        difficulty_rank = np.searchsorted(est, est)
        order = np.argsort(
            difficulty_rank[item] * (MAX_SCORE + 1) + stages[rater, item], kind="stable"
        )
        return rater[order], item[order]

    def to_components(self) -> dict[str, Any]:
        """Return the result components that record the input."""
        rater, item = self.rows
        stages = self.ratings.stages[rater, item].astype(np.intp)
        levels = np.array(self.rating_levels, dtype=object)
        data_used = {
            "item_id": pd.Index(self.ratings.item_ids).take(item),
            "person": pd.Index(self.ratings.raters).take(rater),
            "est": self.ratings.est[item],
            "stage_label": pd.Index(levels).take(stages - 1),
            "stage_raw": stages,
        }
        return self.layout.to_components() | {
            "data_used": pd.DataFrame(data_used, copy=False),
            "n_dropped": self.n_dropped,
            "boundaries": self.boundaries,
            "rating_levels": levels,
            "cut_labels": np.array(self.cut_labels, dtype=object),
            "missing": self.missing,
        }


def parse_panel(
    dat: TableLike,
    layout: RatingLayout,
    boundaries: VectorLike,
    rating_levels: VectorLike,
    missing: str,
    cut_labels: VectorLike,
) -> RatingPanel:
    """Validate the arguments of both logistic methods. `boundaries` is None if not passed."""
    missing = check_choice(missing, "missing", ("drop", "error"))
    levels = parse_levels(rating_levels)
    if levels and "" in levels:
        raise InputError(t"`rating_levels` has an empty label; give every level a name.")
    boundary_values = _parse_half_integers(boundaries, levels)
    labels = _make_cut_labels(cut_labels, boundary_values, levels)

    ratings, supplied_mask = parse_ratings(_parse_frame(dat, layout), layout, levels)
    if "" in ratings.item_ids or (layout.is_long() and "" in ratings.raters):
        role = "item_id_col" if "" in ratings.item_ids else "rater_id_col"
        raise InputError(t"`{role}` has an empty id; give every row an id.")
    if ratings.stages.size * len(boundary_values) > MAX_RATINGS:
        raise InputError(
            t"`dat` has {ratings.stages.size:,} pairs of raters and items, which times "
            t"{len(boundary_values)} `boundaries` is over the limit of {MAX_RATINGS:,}. Reduce "
            t"either."
        )
    if levels is None:
        ratings = _round_to_levels(ratings, boundary_values)
        levels = make_numbered_names(
            "", int(max(np.nanmax(ratings.stages), boundary_values[-1] + 0.5))
        )
    dropped_mask = supplied_mask & np.isnan(ratings.stages)
    if missing == "error":
        ratings.check_complete(dropped_mask)
    ratings, n_dropped = sort_ratings(ratings), int(dropped_mask.sum())
    return RatingPanel(ratings, boundary_values, levels, labels, n_dropped, missing, layout)


def sort_ratings(ratings: Ratings) -> Ratings:
    """Sort the raters by name, and the items by difficulty and id. Strings sort by code point."""
    id_order = np.argsort(ratings.item_ids)
    items = id_order[np.argsort(ratings.est[id_order], kind="stable")]
    return ratings.select(np.argsort(ratings.raters), items)


def _parse_frame(dat: TableLike, layout: RatingLayout) -> pd.DataFrame:
    frame = to_frame(dat, "dat")
    check_unique(get_column_labels(frame) or [], "dat.columns")
    if layout.item_id_col is None:
        if layout.is_long():
            raise InputError(t"Long input needs `item_id_col`; name the column of item ids.")
    elif to_str(layout.item_id_col) == to_str(layout.est_col):
        raise InputError(
            t"`item_id_col` and `est_col` are both {layout.est_col!r}; name two columns."
        )
    return frame


def _parse_half_integers(boundaries: VectorLike, levels: list[str] | None) -> Floats:
    values = parse_boundaries(boundaries, levels)
    level_count = len(levels) if levels else MAX_SCORE
    if (invalid_mask := (values % 1 != 0.5) | (values < 1) | (values > level_count)).any():
        raise InputError(
            t"`boundaries` has {values[invalid_mask][0]:.15g}; give numbers halfway between two "
            t"levels, from 1.5 to {level_count - 0.5}. They count the levels from 1, and are not "
            t"difficulties."
        )
    return values


def _make_cut_labels(
    cut_labels: VectorLike, boundaries: Floats, levels: list[str] | None
) -> list[str]:
    if cut_labels is None:
        cut_labels = [
            f"cut_{levels[lower_level - 1]}_{levels[lower_level]}"
            if levels
            else f"cut{lower_level}{lower_level + 1}"
            for lower_level in map(int, boundaries)
        ]
    labels = parse_cut_labels(cut_labels, len(boundaries))
    if "" in labels or "person" in labels:
        raise InputError(
            t"`cut_labels` has an empty name or 'person', which names the column of raters. "
            t"Choose another."
        )
    return labels


def _round_to_levels(ratings: Ratings, boundaries: Floats) -> Ratings:
    ratings.check_plausible(boundaries)
    rounded = np.rint(ratings.stages)
    ratings.check_cells(
        (np.abs(ratings.stages - rounded) > _INTEGER_TOLERANCE)
        | (rounded < 1)
        | (rounded > MAX_SCORE),
        t"but levels are whole numbers from 1 to {MAX_SCORE}. List other codes in "
        t"`rating_levels`, from lowest to highest; if the value means no rating, {UNRATED_HINT}.",
    )
    return Ratings(rounded, ratings.est, ratings.raters, ratings.item_ids)
