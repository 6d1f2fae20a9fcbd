"""The estimator and the result of `compute_cuts_angoff`."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats
from pyirtq.cuts.fixed_form import CutEstimator, FixedFormCuts
from pyirtq.cuts.limits import STANDARD_LEVEL, CutLimits, estimate_mean
from pyirtq.cuts.result import RAW_SCALE, SCALE_KEY, ScaleKind
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import read_item_table
lazy from pyirtq.irt.locations import invert_expected_total


class RawScoreEstimator(CutEstimator):
    """Cuts on the raw scale: the mean of the raters' sums."""

    def convert_judgments(self, judgments: Floats) -> Floats:
        return judgments

    def estimate_cuts(self, judgments: Floats, level: float = STANDARD_LEVEL) -> CutLimits:
        return estimate_mean(judgments, level)

    def compute_item_weights(self, judgments: Floats) -> pd.DataFrame:
        raise InputError(t"Raw cuts do not depend on the item difficulties. Omit `est_se`.")


@dataclass(frozen=True, eq=False)
class AbilityEstimator(CutEstimator):
    """Cuts on the ability scale: where the test characteristic curve equals the raw cut."""

    bank: ItemBank

    def convert_judgments(self, judgments: Floats) -> Floats:
        return invert_expected_total(self.bank, judgments)

    def estimate_cuts(self, judgments: Floats, level: float = STANDARD_LEVEL) -> CutLimits:
        # The delta method gives finite limits even where the raw limits lie beyond the curve.
        raw = estimate_mean(judgments, level)
        cuts = self.convert_judgments(raw.cut)
        se = raw.se / self._compute_slopes(cuts).sum(axis=0)
        return CutLimits.from_se(cuts, se, (~np.isnan(judgments)).sum(axis=0), level)

    def compute_item_weights(self, judgments: Floats) -> pd.DataFrame:
        slopes = self._compute_slopes(self.estimate_cuts(judgments).cut)
        return pd.DataFrame(slopes / slopes.sum(axis=0), index=self.bank.ids)

    def _compute_slopes(self, theta: Floats) -> Floats:
        """Return the (J, N) derivatives of the item characteristic curves."""
        categories = self.bank.categories
        gradients = self.bank.compute_probability_gradients(theta)
        return categories.sum_by_item(categories.score[:, None] * gradients)


class AngoffCuts(FixedFormCuts):
    """The result of `compute_cuts_angoff`. A `cut` is an ability, or a raw score without `x`.

    Attributes
    ----------
    cuts_summary : pandas.DataFrame
        The panel's cuts in the final round: one row, a column per level.
    cuts_per_person : pandas.DataFrame
        `person` and the same columns, a row per rater of the final round. A cut is NaN if no
        ability has the rater's sum as its expected score.
    raw_cuts : pandas.DataFrame
        A row per level: cut_name, and the mean of the raters' sums (raw_cut) with its raw_se.
    rounds : pandas.DataFrame
        A row per round and level: round, cut_name, n_raters, the panel's cut and its se, the sd,
        min and max of the raters' cuts, the cut's change since the round before, the raters' mean
        absolute change (rater_change), raw_cut, raw_se and raw_sd.
    rater_cuts : pandas.DataFrame
        A row per round, rater and level: round, person, cut_name, cut, raw_cut, and the
        correlation of the rater's ratings with the items' expected scores.
    agreement : pandas.DataFrame
        A row per round and level: the single-rater intraclass correlations icc_agreement and
        icc_consistency, and item_sd, the mean SD between raters. Ratings count as proportions of
        their items' maximum scores.
    item_statistics : pandas.DataFrame
        A row per round, level and item: max_score, the mean and sd of the ratings as scores, the
        score expected from the item's difficulty, their difference (residual), and flag.
    x : pandas.DataFrame or None
        The metadata of the rated items.
    D : float or None
    rating_type : str
        How the ratings were read.
    final_round : str
    """

    method_name: ClassVar[str] = "Angoff"
    judgment_name: ClassVar[str] = "raw_cut"

    cuts_summary: pd.DataFrame
    cuts_per_person: pd.DataFrame
    raw_cuts: pd.DataFrame
    rounds: pd.DataFrame
    rater_cuts: pd.DataFrame
    agreement: pd.DataFrame
    item_statistics: pd.DataFrame
    x: pd.DataFrame | None
    D: float | None
    rating_type: str
    final_round: str

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        return super().from_r(components).mark_raw_tables()

    def mark_raw_tables(self) -> Self:
        """Record a raw scale in the `attrs` of the tables of cuts, for `parse_cuts`."""
        if self.scale_kind == RAW_SCALE:
            for table in (self.cuts_summary, self.cuts_per_person, self.rounds, self.rater_cuts):
                table.attrs[SCALE_KEY] = RAW_SCALE
        self.raw_cuts.attrs[SCALE_KEY] = RAW_SCALE
        return self

    @property
    def scale_kind(self) -> ScaleKind:
        return RAW_SCALE if self.x is None else "ability"

    def make_estimator(self) -> CutEstimator:
        if self.x is None or self.D is None:
            return RawScoreEstimator()
        return AbilityEstimator(read_item_table(self.x, self.D))

    def select_final_items(self) -> pd.DataFrame:
        """Return the rows of `item_statistics` of the final round."""
        return self.item_statistics[self.item_statistics["round"] == self.final_round]

    def describe_method(self) -> str:
        max_scores = self.item_statistics.drop_duplicates("item")["max_score"]
        scale = (
            "The cuts are on the raw scale only; they are not abilities."
            if self.x is None
            else "The cut is the ability at which that score is expected."
        )
        return textwrap.fill(
            f"The ratings of {len(max_scores)} items ({max_scores.sum():g} points) were read as "
            f"{self.rating_type}. The raw cut is the mean of the raters' sums. {scale}",
            width=100,
        )

    def _select_printed_tables(self) -> dict[str, pd.DataFrame]:
        tables = super()._select_printed_tables() | {"Agreement of the raters": self.agreement}
        items = self.select_final_items()
        if items["flag"].any():
            flagged = items[items["flag"]].drop(columns=["round", "flag"])
            tables["Items whose ratings contradict their difficulty"] = flagged
        return tables
