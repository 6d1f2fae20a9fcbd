"""`compute_cuts`: cut scores from a ratings file, by any method."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_float_array
from pyirtq.core.errors import DataWarning, InputError, record_warnings, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import VectorLike
from pyirtq.cuts.angoff.angoff import compute_cuts_angoff
from pyirtq.cuts.bookmark.bookmark import compute_cuts_bookmark
from pyirtq.cuts.idm.mapt import computeCutsIDMMAPT
from pyirtq.cuts.idm.moving_average import computeCutsIDM
from pyirtq.cuts.idm.ordinal import computeCutsIDMOrdinal
from pyirtq.cuts.result import CutsResult
from pyirtq.io.assessment.names import normalize_name
from pyirtq.io.assessment.ratings import RatingTable, to_rating_table
from pyirtq.io.assessment.source import TableSource
from pyirtq.io.source import PathLike
from pyirtq.workflows.inputs import drop_none
lazy from pyirtq.io.assessment.items import ItemsLike, read_items
lazy from pyirtq.irt.locations import compute_item_locations
lazy from pyirtq.irt.parse import Fitted

_IDM_FUNCTIONS: frozendict[str, Callable[..., CutsResult]] = frozendict(
    {"mapt": computeCutsIDMMAPT, "moving-average": computeCutsIDM, "ordinal": computeCutsIDMOrdinal}
)
_CUT_FUNCTIONS: frozendict[str, Callable[..., CutsResult]] = frozendict(
    _IDM_FUNCTIONS, angoff=compute_cuts_angoff, bookmark=compute_cuts_bookmark
)
_LOCATION_ARGUMENTS = ("D", "response_probability", "correct_guessing")


@public
def compute_cuts(
    ratings: RatingTable | PathLike | pd.DataFrame,
    *,
    method: str = "mapt",
    items: ItemsLike | None = None,
    D: float | None = None,
    boundaries: VectorLike = None,
    missing_ratings: str | None = None,
    max_scores: VectorLike = None,
    final_round: str | int | None = None,
    rating_type: str | None = None,
    response_probability: float | None = None,
    correct_guessing: bool | None = None,
    convention: str | None = None,
    aggregate: str | None = None,
    encoding: str | None = None,
) -> CutsResult:
    """Compute cut scores from a panel's ratings, as `pyirtq cuts` does.

    Parameters
    ----------
    ratings : RatingTable, str, path or pandas.DataFrame
        The result of `read_ratings`, or what it reads with its default options.
    method : {"mapt", "moving-average", "ordinal", "angoff", "bookmark"}
        Selects `computeCutsIDMMAPT`, `computeCutsIDM`, `computeCutsIDMOrdinal`,
        `compute_cuts_angoff` or `compute_cuts_bookmark`.
    items : str, path, table or fit, optional
        Item parameters, as for `read_items`, which put the cuts on their ability scale. Bookmark
        needs exactly the booklet's items, or a table with its `page` and `location`. The first
        three methods take the difficulties from `compute_item_locations`.
    missing_ratings : str, optional
        The `missing` of those functions.
    D, boundaries, max_scores, final_round, rating_type, response_probability, correct_guessing, \
convention, aggregate : optional
        As in those functions. An option that the method lacks is an error.
    encoding : str, optional
        That of `items`, as in `read_table`.

    Returns
    -------
    CutsResult
        The result of the selected function.

    Examples
    --------
    >>> from pyirtq import compute_cuts, load_rating_panel
    >>> len(compute_cuts(load_rating_panel(), method="moving-average").main_cuts())
    4
    """
    method = check_choice(method, "method", list(_CUT_FUNCTIONS))
    ratings = to_rating_table(ratings)
    if boundaries is not None:
        boundaries = check_float_array(boundaries, "boundaries").tolist()
    options = drop_none(
        x=None if items is None else _read_booklet_or_items(items, encoding),
        D=D,
        boundaries=boundaries,
        missing=missing_ratings,
        max_scores=max_scores,
        final_round=final_round,
        rating_type=rating_type,
        response_probability=response_probability,
        correct_guessing=correct_guessing,
        convention=convention,
        aggregate=aggregate,
    )
    if method in _IDM_FUNCTIONS and items is not None:
        passed = {
            name: options.pop(name) for name in ("x", *_LOCATION_ARGUMENTS) if name in options
        }
        ratings = _join_difficulties(ratings, compute_item_locations(**passed))
    function = _CUT_FUNCTIONS[method]
    parameters = inspect.signature(function).parameters
    if unknown := [name for name in options if name not in parameters]:
        raise InputError(t"`{unknown[0]}` does not apply to `method` {method}; omit it.")
    _check_layout(ratings, method, has_items=items is not None)
    columns = _select_column_arguments(ratings, method)
    return function(ratings.table, **columns, **options)


def uses_item_parameters(ratings: RatingTable, method: str) -> bool:
    """Return whether `method` takes the scale of the cuts from items, and not from `ratings`."""
    is_idm = check_choice(method, "method", list(_CUT_FUNCTIONS)) in _IDM_FUNCTIONS
    return not (is_idm and ratings.has_difficulties)


def _read_booklet_or_items(items: ItemsLike, encoding: str | None) -> pd.DataFrame:
    """Return `items` as an ordered booklet if it has pages and locations, else as parameters."""
    if not isinstance(items, Fitted):
        with suppress(InputError), record_warnings(emit=False):
            table = TableSource(items, encoding=encoding).read_table()
            table = table.rename(columns=normalize_name)
            if {"page", "location"} <= set(table.columns):
                return table
    return read_items(items, encoding=encoding)


def _check_layout(ratings: RatingTable, method: str, *, has_items: bool) -> None:
    columns = format_values(ratings.table.columns, 20)
    if method == "bookmark":
        if "rater_id_col" not in ratings.arguments:
            raise InputError(
                t"Bookmarks need a row per rater and a column per level. Name the raters' "
                t"column among {columns} in `rater`."
            )
        if not has_items:
            raise InputError(t"Bookmarks need `items`, the item parameters of the ordered booklet.")
    elif ratings.arguments.keys().isdisjoint({"rater_cols", "rating_col"}):
        raise InputError(
            t"The ratings have raters but no column of ratings. Name one of {columns} in "
            t"`rating`; or, if they are page numbers, set `method` to bookmark."
        )
    elif method in _IDM_FUNCTIONS and not ratings.has_difficulties:
        raise InputError(
            t"The ratings have no column 'est' of difficulties. Name one of {columns} in `est`, "
            t"or give item parameters as `items`. Probabilities need `method` angoff."
        )


def _select_column_arguments(ratings: RatingTable, method: str) -> dict[str, Any]:
    arguments = dict(ratings.arguments)
    if method == "bookmark":
        columns = {
            "rater_id_col": arguments["rater_id_col"],
            "level_cols": arguments.get("rating_levels"),
        }
        return drop_none(**columns)
    if method == "angoff":
        arguments["levels"] = arguments.pop("rating_levels", None)
        arguments["est_col"] = arguments["est_col"] if ratings.has_difficulties else None
    return drop_none(**arguments)


def _join_difficulties(ratings: RatingTable, locations: pd.DataFrame) -> RatingTable:
    """Return `ratings` with each item's mean location as its difficulty. Drop unmatched items."""
    if ratings.has_difficulties:
        raise InputError(t"The ratings have a column of difficulties; omit either it or `items`.")
    if "item_id_col" not in ratings.arguments:
        raise InputError(
            t"The ratings have neither difficulties nor item ids. "
            t"Name one of {format_values(ratings.table.columns, 20)} in `est` or `item`."
        )
    difficulties = locations.groupby("item")["location"].mean()
    ids = ratings.table[ratings.arguments["item_id_col"]]
    est = ids.map(normalize_name).map(difficulties.rename(normalize_name).to_dict())
    unmatched = format_values(ids[est.isna()].unique())
    if est.isna().all():
        raise InputError(
            t"The rated items {unmatched} are not the calibrated ones, "
            t"{format_values(difficulties.index)}. Use the same ids, or add a column of "
            t"difficulties to the ratings."
        )
    if unmatched:
        warn(t"Item {unmatched} has no difficulty, so its ratings are excluded.", DataWarning)
    return RatingTable(**{**ratings, "table": ratings.table.assign(est=est)[est.notna()]})
