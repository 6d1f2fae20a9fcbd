"""The estimator and the result of `compute_cuts_bookmark`."""

import textwrap
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from pyirtq.core.types import Floats
from pyirtq.cuts.fixed_form import CutEstimator, FixedFormCuts
from pyirtq.cuts.limits import (
    STANDARD_LEVEL,
    CutLimits,
    estimate_mean,
    estimate_median,
    select_middle_values,
)
from pyirtq.cuts.result import ScaleKind, compute_column_means

type Convention = Literal["before", "on", "midpoint"]
type Aggregate = Literal["median", "mean", "median_page"]

PAGE_OFFSETS: frozendict[Convention, tuple[int, ...]] = frozendict(
    {"before": (-1,), "on": (0,), "midpoint": (-1, 0)}
)
"""The pages, relative to the bookmark, whose mean location is a rater's cut."""
AGGREGATE_DESCRIPTIONS: frozendict[Aggregate, str] = frozendict(
    {
        "median": "the median of the raters' cuts",
        "mean": "the mean of the raters' cuts",
        "median_page": "that of the median bookmark, rounded down to a whole page",
    }
)
_CONVENTION_DESCRIPTIONS = frozendict(
    before="the location of the page before the bookmark",
    on="the location of the bookmarked page",
    midpoint="the midpoint of the locations of the bookmarked page and the page before it",
)


@dataclass(frozen=True, eq=False)
class BookmarkEstimator(CutEstimator):
    """Cuts from bookmarks, which are 1-based pages of `booklet`."""

    booklet: pd.DataFrame
    convention: Convention
    aggregate: Aggregate

    def convert_judgments(self, judgments: Floats) -> Floats:
        return self._average_pages(self.booklet["location"].to_numpy(), judgments)

    def estimate_cuts(self, judgments: Floats, level: float = STANDARD_LEVEL) -> CutLimits:
        rater_cuts = self.convert_judgments(judgments)
        if self.aggregate == "mean":
            return estimate_mean(rater_cuts, level)
        limits = estimate_median(rater_cuts, level)
        cuts = self.convert_judgments(self._select_decisive_pages(judgments)).mean(axis=0)
        return replace(
            limits,
            cut=cuts,
            lower=np.minimum(limits.lower, cuts),
            upper=np.maximum(limits.upper, cuts),
        )

    def compute_item_weights(self, judgments: Floats) -> pd.DataFrame:
        item, ids = pd.factorize(self.booklet["item"])
        indicators = np.eye(len(ids))[item]
        weights = self._average_pages(indicators, self._select_decisive_pages(judgments))
        return pd.DataFrame(compute_column_means(weights).T, index=ids)

    def _select_decisive_pages(self, pages: Floats) -> Floats:
        """Return the (any, N) bookmarks whose mean cut is the panel's."""
        if self.aggregate == "mean":
            return pages
        middle = select_middle_values(pages)
        return middle if self.aggregate == "median" else np.floor(middle.mean(axis=0))[None]

    def _average_pages(self, page_values: Floats, bookmarks: Floats) -> Floats:
        """Return the mean of the rows of `page_values` that the convention selects per bookmark."""
        present_mask = ~np.isnan(bookmarks)
        indices = bookmarks[present_mask].astype(np.intp) - 1
        values = np.full(bookmarks.shape + page_values.shape[1:], np.nan)
        offsets = np.array(PAGE_OFFSETS[self.convention])[:, None]
        values[present_mask] = page_values[indices + offsets].mean(axis=0)
        return values


class BookmarkCuts(FixedFormCuts):
    """The result of `compute_cuts_bookmark`. Its cuts are on the scale of the booklet.

    Attributes
    ----------
    cuts_summary : pandas.DataFrame
        The panel's cuts in the final round: one row, a column per level.
    cuts_per_person : pandas.DataFrame
        `person` and the same columns, a row per rater of the final round.
    rounds : pandas.DataFrame
        A row per round and level: round, cut_name, n_raters, the panel's cut and its se, the sd,
        min and max of the raters' cuts, the cut's change since the round before, the raters' mean
        absolute change (rater_change), and median_page.
    rater_cuts : pandas.DataFrame
        A row per bookmark: round, person, cut_name, cut and page.
    booklet : pandas.DataFrame
        The table of `compute_item_locations`.
    final_round : str
    response_probability : float or None
    correct_guessing : bool or None
        Both are None for a booklet that does not record them.
    convention, aggregate : str
    """

    method_name: ClassVar[str] = "Bookmark"
    judgment_name: ClassVar[str] = "page"

    cuts_summary: pd.DataFrame
    cuts_per_person: pd.DataFrame
    rounds: pd.DataFrame
    rater_cuts: pd.DataFrame
    booklet: pd.DataFrame
    final_round: str
    response_probability: float | None
    correct_guessing: bool | None
    convention: Convention
    aggregate: Aggregate

    @property
    def scale_kind(self) -> ScaleKind:
        return "difficulty" if self.response_probability is None else "ability"

    def make_estimator(self) -> BookmarkEstimator:
        return BookmarkEstimator(self.booklet, self.convention, self.aggregate)

    def describe_method(self) -> str:
        locations = "the locations given"
        if self.response_probability is not None:
            guessing = "corrected for guessing" if self.correct_guessing else "guessing included"
            locations = f"a response probability of {self.response_probability:.4g}, {guessing}"
        return textwrap.fill(
            f"The booklet has {len(self.booklet)} pages, ordered by {locations}. A rater's cut is "
            f"{_CONVENTION_DESCRIPTIONS[self.convention]} (convention '{self.convention}'). "
            f"The panel's cut is {AGGREGATE_DESCRIPTIONS[self.aggregate]}.",
            width=100,
        )
