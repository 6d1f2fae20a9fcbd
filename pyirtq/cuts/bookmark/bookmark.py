"""`compute_cuts_bookmark`."""

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.cuts.bookmark.pages import parse_booklet, parse_bookmarks
from pyirtq.cuts.bookmark.result import (
    AGGREGATE_DESCRIPTIONS,
    PAGE_OFFSETS,
    Aggregate,
    BookmarkCuts,
    BookmarkEstimator,
    Convention,
)
from pyirtq.cuts.fixed_form import make_components
from pyirtq.cuts.limits import select_middle_values
from pyirtq.cuts.rounds import parse_panel_table
lazy from pyirtq.irt.parse import Fitted


@public
def compute_cuts_bookmark(
    bookmarks: TableLike,
    *,
    x: TableLike | Fitted,
    response_probability: float = 0.67,
    correct_guessing: bool = True,
    convention: Convention = "before",
    aggregate: Aggregate = "median",
    rater_id_col: str | None = None,
    level_cols: VectorLike = None,
    round_col: str | None = None,
    final_round: str | int | None = None,
    D: float = 1,
) -> BookmarkCuts:
    """Compute cut scores by the Bookmark method.

    A bookmark is the first page of the ordered item booklet, counted from 1, that the borderline
    examinee has not mastered. By default a rater's cut is the location of the page before it, and
    the panel's cut is the median of the raters' cuts.

    Parameters
    ----------
    bookmarks : table
        A row per rater and round, and a column of pages per level, lowest level first. A missing
        bookmark is left out of its level's cut.
    x : table or fit
        The items of the booklet as metadata or a calibration, or the booklet itself: a table with
        a row per page and a column `location`, such as that of `compute_item_locations`.
    response_probability, correct_guessing
        As for `compute_item_locations`. A booklet supplies its own.
    convention : {"before", "on", "midpoint"}
        A rater's cut is the location of the page before the bookmark, that of the bookmarked
        page, or their mean. Use "on" if the raters marked the last page mastered.
    aggregate : {"median", "mean", "median_page"}
        The panel's cut is the median or the mean of the raters' cuts, or the cut of the median
        bookmark, rounded down to a whole page.
    rater_id_col, round_col : str, optional
        The columns of raters and rounds; by default "rater" and, if present, "round", in any
        letter case. Rounds are ordered as for `compute_cuts_angoff`.
    level_cols : sequence of str, optional
        The columns of pages, lowest level first; by default all other columns.
    final_round : str or int, optional
        The round that gives the cuts; by default the last.
    D : float
        The scaling constant, unless `x` supplies it.

    Returns
    -------
    BookmarkCuts
        The cuts on the ability scale of `x`, each rater's cuts, and the rounds.

    Warns
    -----
    DataWarning
        If a rater has no bookmark for a level in the final round.
    ResultWarning
        If the panel's cuts do not increase.

    Examples
    --------
    >>> from pyirtq import compute_cuts_bookmark, shape_df
    >>> items = shape_df({"a": [1] * 4, "b": [-1, 0, 1, 2]}, cats=2, model="1PLM")
    >>> bookmarks = {"rater": ["A", "B", "C"], "pass": [2, 3, 4]}
    >>> compute_cuts_bookmark(bookmarks, x=items).cuts_summary.round(3)
        pass
    0  0.708
    """
    convention = check_choice(convention, "convention", list(PAGE_OFFSETS))
    aggregate = check_choice(aggregate, "aggregate", list(AGGREGATE_DESCRIPTIONS))
    booklet = parse_booklet(x, response_probability, correct_guessing, D)
    page_range = (1 - min(PAGE_OFFSETS[convention]), len(booklet))
    pages = parse_bookmarks(
        parse_panel_table(bookmarks, "bookmarks", "rater"),
        rater_id_col,
        level_cols,
        round_col,
        final_round,
        page_range,
    )

    components = make_components(
        BookmarkEstimator(booklet, convention, aggregate),
        pages,
        rater_columns={"page": pages.values},
        round_columns={"median_page": select_middle_values(pages.columns).mean(axis=0)},
    )

    components["rater_cuts"] = components["rater_cuts"].astype({"page": int})
    return BookmarkCuts(
        **components,
        booklet=booklet,
        response_probability=booklet.attrs["response_probability"],
        correct_guessing=booklet.attrs["correct_guessing"],
        convention=convention,
        aggregate=aggregate,
    )
