"""Locations on the ability scale: of each score point of an item, and of a summed score."""

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_float, check_unique
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.types import Floats, TableLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import read_item_table
from pyirtq.irt.parse import Fitted, parse_item_bank, resolve_scaling_constant
from pyirtq.numerics.roots import find_bracketed_roots

SEARCH_LIMIT = 20
SEARCH_GRID = np.linspace(-SEARCH_LIMIT, SEARCH_LIMIT, 161)


@public
def compute_item_locations(
    x: TableLike | Fitted,
    response_probability: float = 0.5,
    *,
    correct_guessing: bool = True,
    D: float = 1,
) -> pd.DataFrame:
    """Compute the ordered item booklet: the location of each score point, from easy to hard.

    The location of score point k is the ability at which the probability of a score of k or
    more equals `response_probability`. With the defaults, that of a dichotomous item is its
    difficulty b.

    Parameters
    ----------
    x : table or fit
        The item metadata, or a calibration.
    response_probability : float
        The probability that defines mastery, between 0 and 1. Bookmark panels usually use 0.67.
    correct_guessing : bool
        If True, the probability excludes guessing: a 3PLM item is located as if its g were 0.
        If False, it is the probability of a correct answer, guessing included.
    D : float
        The scaling constant, unless `x` supplies it.

    Returns
    -------
    pandas.DataFrame
        A row per score point: `page` (from 1), `item`, `score` and `location`. Equal locations
        keep the order of `x`. `attrs` records `response_probability` and `correct_guessing`.

    Warns
    -----
    DataWarning
        If an item has a negative slope, so that higher abilities are less likely to master it.

    Examples
    --------
    >>> from pyirtq import compute_item_locations, shape_df
    >>> items = shape_df({"a": [1, 2], "b": [0.0, 0.2]}, cats=2, model="2PLM")
    >>> compute_item_locations(items, 0.67).round(3)
       page item  score  location
    0     1   V2      1     0.554
    1     2   V1      1     0.708
    """
    return tabulate_locations(parse_scale_items(x, D), response_probability, correct_guessing)


def parse_scale_items(x: TableLike | Fitted, D: float, name: str = "x") -> ItemBank:
    """Return `parse_item_bank` of `x`, or all items of an `est_mg` fit, which share one scale."""
    if isinstance(x, Result) and x.r_class == "est_mg":
        scale = resolve_scaling_constant(D, x["scale.D"], name)
        return read_item_table(x["par.est"]["overall"], scale, name)
    return parse_item_bank(x, D, name)


def tabulate_locations(
    bank: ItemBank, response_probability: float, correct_guessing: bool, name: str = "x"
) -> pd.DataFrame:
    """Return the table of `compute_item_locations` for `bank`, which is the argument `name`."""
    probability = check_float(response_probability, "response_probability", above=0, below=1)
    correct_guessing = check_bool(correct_guessing, "correct_guessing")
    check_unique(bank.ids.tolist(), f"{name}[id]")
    item, step = np.nonzero(np.arange(bank.b.shape[1]) < bank.cats[:, None] - 1)
    locations = bank.compute_locations(probability, correct_guessing)[item, step]
    if (undefined_mask := ~np.isfinite(locations)).any():
        raise InputError(
            t"In `{name}`, item {format_values(pd.unique(bank.ids[item[undefined_mask]]))} never "
            t"has the `response_probability` {probability:g}: its slope is 0, or its guessing "
            t"parameter is at least that high. Remove the item, or set `correct_guessing`."
        )
    if (negative_mask := bank.a < 0).any():
        warn(
            t"In `{name}`, item {format_values(bank.ids[negative_mask])} has a negative slope, so "
            t"examinees above its location do not master it. Check its key, or remove it.",
            DataWarning,
        )
    order = np.argsort(locations, kind="stable")
    booklet = pd.DataFrame(
        {
            "page": np.arange(1, len(order) + 1),
            "item": bank.ids[item[order]],
            "score": step[order] + 1,
            "location": locations[order],
        }
    )
    booklet.attrs = {"response_probability": probability, "correct_guessing": correct_guessing}
    return booklet


def invert_expected_total(bank: ItemBank, scores: Floats, grid: Floats = SEARCH_GRID) -> Floats:
    """Return the lowest abilities at which the expected summed score of `bank` equals `scores`.

    The result is NaN for a score that the curve does not rise through within `grid`.
    """
    curve = bank.compute_expected_total(grid)
    above = np.searchsorted(np.maximum.accumulate(curve), scores)
    # In floating point a steep curve attains the maximum score, which no ability expects.
    bracketed_mask = (above > 0) & (above < len(curve)) & (scores < bank.max_score)
    above, targets = above[bracketed_mask], scores[bracketed_mask]
    roots = np.full(scores.shape, np.nan)
    with np.errstate(all="ignore"):
        roots[bracketed_mask] = find_bracketed_roots(
            lambda theta, indices: bank.compute_expected_total(theta) - targets[indices],
            (grid[above - 1], grid[above]),
            (curve[above - 1] - targets, curve[above] - targets),
        )
    return roots
