"""Conversion of Angoff ratings to expected item scores, and their items in `x`."""

from collections.abc import Mapping
from enum import IntEnum, auto
from typing import Literal

import numpy as np
import pandas as pd

from pyirtq.core.checks import (
    check_float_array,
    check_unique,
    make_numbered_names,
    recycle_values,
    to_str,
    to_str_list,
)
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import Bools, Floats, VectorLike
from pyirtq.cuts.angoff.ratings import AngoffRatings
from pyirtq.cuts.result import compute_column_means
from pyirtq.irt.bank import ItemBank
from pyirtq.responses.encoding import MAX_SCORE

type RatingType = Literal["auto", "score", "probability", "percentage"]
type MissingRule = Literal["error", "item_mean"]

RATING_TYPES: tuple[RatingType, ...] = ("auto", "score", "probability", "percentage")

_YES_NO_VALUES = frozendict(yes=1.0, y=1.0, true=1.0, no=0.0, n=0.0, false=0.0)
_MIN_TYPICAL_PERCENTAGE = 10
"""Below this median, ratings above 1 are more likely scores of undeclared polytomous items."""


class _Notation(IntEnum):
    BLANK = auto()
    NUMBER = auto()
    PERCENTAGE = auto()
    YES_NO = auto()


def select_rated_items(bank: ItemBank, ratings: AngoffRatings) -> ItemBank:
    """Return the items of `bank` in the order of `ratings`: by id, or else by position."""
    ids = ratings.item_ids.tolist()
    check_unique(bank.ids.tolist(), "x[id]")
    indices = pd.Index(bank.ids).get_indexer(pd.Index(ids))
    is_numbered = ids == make_numbered_names("", len(bank)) and (indices < 0).all()
    if is_numbered or (not ratings.has_item_ids and len(ids) == len(bank)):
        return bank
    if not ratings.has_item_ids:
        raise InputError(
            t"`ratings` has {len(ids)} items and `x` has {len(bank)}. Give a row per item of `x`, "
            t"in its order, or name the column of item ids in `item_id_col`."
        )
    if (indices < 0).any():
        raise InputError(
            t"`x` lacks the rated item {format_values(ratings.item_ids[indices < 0])}; its ids "
            t"are {format_values(bank.ids)}. Use the same ids in both."
        )
    return bank.take(indices)


def parse_max_scores(max_scores: VectorLike, ratings: AngoffRatings) -> Floats:
    """Return the (I,) maximum item scores. Items that a mapping by id omits have 1."""
    if max_scores is None:
        return np.ones(len(ratings.item_ids))
    values = check_float_array(max_scores, "max_scores", above=0, maximum=MAX_SCORE)
    is_labeled = isinstance(max_scores, pd.Series) and max_scores.index.dtype.kind != "i"
    if not isinstance(max_scores, Mapping) and not is_labeled:
        return recycle_values(values, "max_scores", len(ratings.item_ids))
    by_id = dict(zip(to_str_list(list(max_scores.keys()), "max_scores"), values, strict=True))
    if unknown := by_id.keys() - set(ratings.item_ids):
        raise InputError(
            t"`max_scores` names {format_values(sorted(unknown))}, but the rated items are "
            t"{format_values(ratings.item_ids)}. Use the same ids in both."
        )
    return np.array([by_id.get(item, 1.0) for item in ratings.item_ids])


def convert_to_scores(
    ratings: AngoffRatings, max_scores: Floats, rating_type: RatingType
) -> tuple[Floats, str]:
    """Return the (R, T, K, I) expected scores, NaN where missing, and how they were read."""
    # The code −1 of a missing rating selects the blank that is appended here.
    entries = np.fromiter(map(_parse_entry, [*ratings.entries, ""]), dtype=(float, 2))
    values, notations = entries.T[:, ratings.codes]
    yes_no_mask, signed_mask = notations == _Notation.YES_NO, notations == _Notation.PERCENTAGE
    ratings.check_cells(
        np.isnan(values) & (notations != _Notation.BLANK),
        t"which is not a number, a percentage, yes or no. Correct it.",
    )
    ratings.check_cells(
        yes_no_mask & (max_scores != 1),
        t"but the item has several score points. Give the expected score.",
    )

    plain_values = np.where(yes_no_mask | signed_mask, np.nan, values)
    if rating_type == "auto":
        percentage_mask = _detect_percentages(plain_values, max_scores)
        _check_percentages(ratings, np.where(percentage_mask, plain_values, np.nan))
    else:
        percentage_mask = np.full(len(max_scores), rating_type == "percentage")
    percentage_mask = (percentage_mask & ~yes_no_mask) | signed_mask
    limits = np.where(percentage_mask, 100, 1 if rating_type == "probability" else max_scores)
    if (invalid_mask := (values < 0) | (values > limits)).any():
        ratings.check_cells(
            invalid_mask,
            t"outside its range, 0 to {limits[invalid_mask][0]:g}. Correct it, or state the "
            t"scale: `rating_type` for percentages, `x` or `max_scores` for polytomous items.",
        )

    present_mask, is_polytomous = ~np.isnan(values), max_scores != 1
    is_binary = np.isin(plain_values[~np.isnan(plain_values)], (0, 1)).all()
    is_score = is_polytomous & (rating_type != "probability")
    kinds = np.select([percentage_mask, is_score, yes_no_mask | is_binary], [0, 1, 2], default=3)
    names = np.array(["percentages", "expected scores", "yes/no", "probabilities"])
    return values * (max_scores / limits), " and ".join(names[np.unique(kinds[present_mask])])


def fill_missing_scores(ratings: AngoffRatings, scores: Floats, missing: MissingRule) -> Floats:
    """Return `scores` complete for each rater who rated any item of a round and level."""
    missing_mask = np.isnan(scores) & ~np.isnan(scores).all(axis=-1, keepdims=True)
    if missing == "error":
        ratings.check_cells(
            missing_mask,
            t"so that rater's sum is undefined. Add the rating, or pass missing='item_mean' to "
            t"use the mean of the other raters.",
        )
    filled = np.where(missing_mask, compute_column_means(scores), scores)
    ratings.check_cells(
        missing_mask & np.isnan(filled), t"and no other rater has one. Add it, or remove the item."
    )
    return filled


def _parse_entry(entry: object) -> tuple[float, _Notation]:
    """Return the number that `entry` states, NaN if there is none, and its notation."""
    if isinstance(entry, float):
        return entry, _Notation.NUMBER
    text = to_str(entry).strip().lower()
    if text in _YES_NO_VALUES:
        return _YES_NO_VALUES[text], _Notation.YES_NO
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return np.nan, _Notation.NUMBER if text else _Notation.BLANK
    return number, _Notation.PERCENTAGE if text.endswith("%") else _Notation.NUMBER


def _detect_percentages(values: Floats, max_scores: Floats) -> Bools:
    """Return the (I,) mask of items rated in percent.

    A majority of the nonzero ratings decides, so that one mistyped value is an error and does not
    change the scale. Polytomous items are judged apart: panels often give them expected scores.
    """
    percentage_mask = np.zeros(len(max_scores), dtype=bool)
    for item_mask, threshold in (
        (max_scores == 1, _MIN_TYPICAL_PERCENTAGE),
        (max_scores != 1, np.maximum(max_scores, _MIN_TYPICAL_PERCENTAGE)),
    ):
        nonzero_count = ((values > 0) & item_mask).sum()
        percentage_mask[item_mask] = 2 * ((values > threshold) & item_mask).sum() > nonzero_count
    return percentage_mask


def _check_percentages(ratings: AngoffRatings, percentages: Floats) -> None:
    """Raise an `InputError` for a probability among `percentages`, which are NaN elsewhere."""
    is_unit_range = np.fmax.reduce(percentages, axis=-1, keepdims=True) <= 1
    ratings.check_cells(
        (percentages > 0) & ((percentages < 1) | is_unit_range),
        t"which looks like a probability among percentages. Use one scale, or pass "
        t"rating_type='percentage' if it is a percentage.",
    )
