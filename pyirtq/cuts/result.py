"""The result interface that every cut method implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from string.templatelib import Template
from typing import ClassVar, Final, Literal

import numpy as np
import pandas as pd

from pyirtq.core.checks import make_numbered_names
from pyirtq.core.errors import InputError
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result
from pyirtq.core.types import Array, Floats, Ints
from pyirtq.cuts.ratings import Ratings
from pyirtq.rcompat.rounding import round_like_r

type ScaleKind = Literal["difficulty", "ability", "raw"]

RAW_SCALE: Final = "raw"
SCALE_KEY = "cut_scale"
"""The column, or key in `attrs`, whose value `RAW_SCALE` marks a table or series of raw cuts."""


@dataclass(frozen=True, eq=False)
class Resamples:
    """B panels drawn from one `Ratings` table. A rater or item drawn twice counts as two."""

    raters: Ints
    """(B, R) row indices."""
    items: Ints
    """(B, I) column indices."""
    est: Floats
    """(B, I) the difficulty of each drawn item, ascending within a row."""


class CutsResult(Result):
    """The result of a cut method, as intervals, impact, population views and the report use it.

    A subclass has the components `cuts_summary` (one row, a column per cut) and `cuts_per_person`
    (`person` and the same columns, or None), sets `method_name` and `panel_title`, and has a
    plot view that accepts `intervals` and `show_raters`. It derives from `ResampledCuts` or from
    `FixedFormCuts`, which decides how its intervals are computed.
    """

    method_name: ClassVar[str]
    """The name of the method in reports."""
    panel_title: ClassVar[str]
    """The title of the plot panel that shows `cuts_summary`."""

    @property
    def scale_kind(self) -> ScaleKind:
        """Whether the cuts are in the units of the rated difficulties, abilities or raw scores."""
        return "difficulty"

    def main_cuts(self) -> pd.Series[float]:
        """Return the cuts of `cuts_summary`, indexed by name. An unavailable cut is NaN."""
        cuts: pd.Series[float] = self["cuts_summary"].iloc[0].astype(float).rename("cut")
        cuts.attrs = {SCALE_KEY: RAW_SCALE} if self.scale_kind == RAW_SCALE else {}
        return cuts

    def get_rater_cuts(self) -> pd.DataFrame | None:
        """Return a row per rater (`person` and a column per cut), or None if not computed."""
        rater_cuts: pd.DataFrame | None = self["cuts_per_person"]
        return rater_cuts

    def get_scale_name(self) -> str | None:
        """Return the name of the cuts' scale for axis titles, or None if it has no name."""
        return self.get("est_col")

    def tabulate_cuts(self) -> pd.DataFrame:
        """Return a row per cut: `cut_name`, `cut`, and the method's diagnostic columns."""
        return self.main_cuts().rename_axis("cut_name").reset_index()

    def tabulate_panel_cuts(self, *, raters: bool, aggregate: bool) -> pd.DataFrame:
        """Return `make_panel_table` for the `raters`, followed by the `aggregate` panel.

        A result without rater cuts always gives the aggregate panel.
        """
        main_cuts = self.main_cuts()
        check_not_raw(main_cuts, "The result")
        titles, blocks = [], []
        if raters and (rater_cuts := self.get_rater_cuts()) is not None:
            titles = list(rater_cuts["person"])
            blocks.append(rater_cuts[main_cuts.index].to_numpy(dtype=float))
        if aggregate or not titles:
            alternatives = make_numbered_names(f"{self.panel_title}_", len(titles))
            titles.append(next(t for t in [self.panel_title, *alternatives] if t not in titles))
            blocks.append(main_cuts.to_numpy().reshape(1, -1))
        return make_panel_table(np.vstack(blocks), titles, list(main_cuts.index))


class ResampledCuts(CutsResult):
    """The result of a method whose raters and items are both samples, and can be resampled."""

    def get_ratings(self) -> Ratings:
        """Return the ratings that the cuts were computed from, ordered by item difficulty."""
        raise NotImplementedError

    def refit_cuts(self, ratings: Ratings, resamples: Resamples) -> Floats:
        """Return the (B, K) main cuts of the `resamples` of `ratings`; NaN where unavailable."""
        raise NotImplementedError


def check_not_raw(cuts: object, subject: Template | str) -> None:
    """Raise an `InputError` about `subject` if the table or series `cuts` holds raw cuts."""
    if not isinstance(cuts, pd.DataFrame | pd.Series):
        return
    has_raw_column = isinstance(cuts, pd.DataFrame) and RAW_SCALE in list(cuts.get(SCALE_KEY, ()))
    if has_raw_column or cuts.attrs.get(SCALE_KEY) == RAW_SCALE:
        raise InputError(
            t"{subject} holds Angoff cuts on the raw scale, which are not abilities. Give "
            t"`compute_cuts_angoff` the items as `x`; where summed scores are expected, pass "
            t"the cuts as a list of numbers."
        )


def check_cuts_result(result: object, name: str) -> CutsResult:
    """Return `result`, or raise an `InputError` if it is not the result of a cut method."""
    if not isinstance(result, CutsResult):
        raise InputError(
            t"`{name}` is a {type(result).__name__}; pass the result of a cut method, such as "
            t"`compute_cuts_angoff`, `compute_cuts_bookmark` or `computeCutsIDMMAPT`."
        )
    return result


def make_panel_table(cuts: Floats, titles: list[str], names: list[str]) -> pd.DataFrame:
    """Return the (panels, K) `cuts` in long form: categoricals `panel`, `cut_name`, and `cut`."""
    panel_codes, cut_codes = np.indices(cuts.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "panel": pd.Categorical.from_codes(panel_codes, pd.Index(titles)),
            "cut_name": pd.Categorical.from_codes(cut_codes, pd.Index(names)),
            "cut": cuts.ravel(),
        }
    )


def make_cut_table(
    cuts: Floats, labels: Sequence[str], raters: Array | None = None
) -> pd.DataFrame:
    """Return a column per label: one row for (K,) `cuts`, or a row per rater for (R, K)."""
    columns = dict(zip(labels, np.atleast_2d(cuts).T, strict=True))
    return pd.DataFrame(columns if raters is None else {"person": raters} | columns)


def compute_column_means(values: Floats) -> Floats:
    """Return the means of `values` along axis 0, ignoring NaN; NaN if a column has no value."""
    valid_mask = ~np.isnan(values)
    means: Floats = values.sum(axis=0, where=valid_mask) / valid_mask.sum(axis=0)
    return means


def describe_columns(values: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the count, mean and SD of each column of `values`, ignoring NaN."""
    count, mean = (~np.isnan(values)).sum(axis=0), compute_column_means(values)
    variance = np.nansum((values - mean) ** 2, axis=0) / (count - 1)
    return count, mean, np.where(count > 1, np.sqrt(variance), np.nan)


def format_rounded_table(table: pd.DataFrame, digits: int) -> str:
    """Format `table` as eatPrep's reports do, rounded to `digits` decimals."""
    rounded = {
        name: round_like_r(column.to_numpy(dtype=float, na_value=np.nan), digits)
        if pd.api.types.is_float_dtype(column)
        else column.array
        for name, column in table.items()
    }
    return format_table(pd.DataFrame(rounded))
