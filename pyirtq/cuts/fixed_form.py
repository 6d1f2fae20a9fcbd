"""The base of Angoff and Bookmark: each rater gives one judgment per level and round.

A judgment is a sum of ratings or a page. The form is fixed, so only the raters are a sample.
Shapes: R raters, T rounds, K cuts, J items, and N for any number of independent columns.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_int
from pyirtq.core.errors import DataWarning, InputError, ResultWarning, warn
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.types import Array, Floats
from pyirtq.cuts.limits import STANDARD_LEVEL, CutLimits
from pyirtq.cuts.result import (
    CutsResult,
    compute_column_means,
    describe_columns,
    format_rounded_table,
    make_cut_table,
)


class CutEstimator(ABC):
    """The rule that turns (R, N) judgments into cuts. An absent rater is NaN."""

    @abstractmethod
    def convert_judgments(self, judgments: Floats) -> Floats:
        """Return each rater's cuts, shaped as `judgments`."""

    @abstractmethod
    def estimate_cuts(self, judgments: Floats, level: float = STANDARD_LEVEL) -> CutLimits:
        """Return the panel's N cuts with their confidence limits."""

    @abstractmethod
    def compute_item_weights(self, judgments: Floats) -> pd.DataFrame:
        """Return the (J, N) derivatives of the panel's cuts by each item's difficulty, by id."""


@dataclass(frozen=True, eq=False)
class Judgments:
    """The judgments of all raters in all rounds."""

    values: Floats
    """(R, T, K), NaN for an absent rater."""
    raters: Array
    rounds: Array
    cut_names: list[str]
    final_index: int
    """The index of the round that gives the main cuts."""

    @property
    def columns(self) -> Floats:
        """(R, T K) `values` with a column per row of the table `rounds`."""
        return self.values.reshape(len(self.raters), -1)

    def make_round_keys(self) -> dict[str, Array]:
        """Return the (T K,) columns `round` and `cut_name`."""
        return {
            "round": self.rounds.repeat(len(self.cut_names)),
            "cut_name": np.tile(np.array(self.cut_names, dtype=object), len(self.rounds)),
        }


class FixedFormCuts(CutsResult):
    """The result of a method whose cut aggregates one judgment per rater."""

    panel_title: ClassVar[str] = "Panel"
    judgment_name: ClassVar[str]
    """The column of `rater_cuts` that holds the judgments."""

    def make_estimator(self) -> CutEstimator:
        """Return the estimator that gave the cuts, rebuilt from the components."""
        raise NotImplementedError

    def describe_method(self) -> str:
        """Return a paragraph that states how the cuts were computed."""
        raise NotImplementedError

    def get_scale_name(self) -> str:
        return "raw score" if self.scale_kind == "raw" else self.scale_kind

    def get_judgments(self) -> Floats:
        """Return the (R, K) judgments of the final round, with the rows of `cuts_per_person`."""
        rows = self["rater_cuts"]
        table = rows[rows["round"] == self["final_round"]].pivot_table(
            self.judgment_name, index="person", columns="cut_name"
        )
        persons, names = self["cuts_per_person"]["person"], self.main_cuts().index
        return np.asarray(table.reindex(index=persons, columns=names), dtype=float)

    def jackknife_raters(self) -> Floats:
        """Return the (R, K) main cuts with each rater of `cuts_per_person` left out."""
        judgments = self.get_judgments()
        is_omitted = np.eye(len(judgments), dtype=bool)[:, :, None]
        panels = np.where(is_omitted, np.nan, judgments[:, None]).reshape(len(judgments), -1)
        return self.make_estimator().estimate_cuts(panels).cut.reshape(judgments.shape)

    def summary(self) -> Self:
        """Return the result itself, whose printed form is its summary."""
        return self

    def to_string(self, digits: int = 3) -> str:
        """Return the method and the main tables, rounded to `digits` decimals."""
        decimals = check_int(digits, "digits", maximum=22)
        tables = (
            f"{title}:\n{format_rounded_table(table, decimals)}"
            for title, table in self._select_printed_tables().items()
        )
        return "\n\n".join([f"{self.method_name} cut scores\n{self.describe_method()}", *tables])

    def _select_printed_tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables of `to_string` by title."""
        rounds, scale_name = self["rounds"], self.get_scale_name()
        final = rounds[rounds["round"] == self["final_round"]]
        tables = {f"Cuts ({scale_name})": final.drop(columns=["round", "change", "rater_change"])}
        if len(final) < len(rounds):
            keys = ["round", "cut_name", "n_raters", "cut", "se", "sd", "change", "rater_change"]
            tables[f"Rounds (the cuts are those of round {self['final_round']})"] = rounds[keys]
        return tables | {"Each rater's cuts": self["cuts_per_person"]}


def make_components(
    estimator: CutEstimator,
    judgments: Judgments,
    rater_columns: dict[str, Floats],
    round_columns: dict[str, Floats],
) -> dict[str, Any]:
    """Return the components that every `FixedFormCuts` has, and warn about unreliable cuts.

    The (R, T, K) `rater_columns` are added to `rater_cuts`, the (T K,) `round_columns` to `rounds`.
    """
    names, final_index = judgments.cut_names, judgments.final_index
    _check_cut_names(names)
    present_mask = ~np.isnan(judgments.values)
    panel = estimator.estimate_cuts(judgments.columns)
    rater_cuts = estimator.convert_judgments(judgments.values)
    main_cuts = panel.cut.reshape(-1, len(names))[final_index]
    _check_final_round(judgments, main_cuts)

    round_index, rater, cut = np.nonzero(present_mask.transpose(1, 0, 2))
    rater_rows = {
        "round": judgments.rounds[round_index],
        "person": judgments.raters[rater],
        "cut_name": np.array(names, dtype=object)[cut],
    }
    for name, values in {"cut": rater_cuts, **rater_columns}.items():
        rater_rows[name] = values[rater, round_index, cut]
    final_mask = present_mask[:, final_index].any(axis=1)
    return {
        "cuts_summary": make_cut_table(main_cuts, names),
        "cuts_per_person": make_cut_table(
            rater_cuts[final_mask, final_index], names, judgments.raters[final_mask]
        ),
        "rounds": pd.DataFrame(_describe_rounds(judgments, panel, rater_cuts) | round_columns),
        "rater_cuts": pd.DataFrame(rater_rows),
        "final_round": judgments.rounds[final_index],
    }


def _describe_rounds(
    judgments: Judgments, panel: CutLimits, rater_cuts: Floats
) -> dict[str, Array]:
    columns = rater_cuts.reshape(len(rater_cuts), -1)
    rater_changes = abs(np.diff(rater_cuts, axis=1, prepend=np.nan))
    panel_cuts = panel.cut.reshape(rater_cuts.shape[1:])
    return judgments.make_round_keys() | {
        "n_raters": (~np.isnan(judgments.columns)).sum(axis=0),
        "cut": panel.cut,
        "se": panel.se,
        "sd": describe_columns(columns)[2],
        "min": np.fmin.reduce(columns),
        "max": np.fmax.reduce(columns),
        "change": np.diff(panel_cuts, axis=0, prepend=np.nan).ravel(),
        "rater_change": compute_column_means(rater_changes).ravel(),
    }


def _check_cut_names(names: list[str]) -> None:
    if "person" in names or not all(map(str.strip, names)):
        raise InputError(
            t"A level has a blank name or the name 'person', which labels the raters in the "
            t"result. Rename the level."
        )


def _check_final_round(judgments: Judgments, main_cuts: Floats) -> None:
    """Raise for a level without judgments; warn about absent raters and nonincreasing cuts."""
    missing_mask = np.isnan(judgments.values[:, judgments.final_index])
    names, final_round = np.array(judgments.cut_names), judgments.rounds[judgments.final_index]
    if (empty_mask := missing_mask.all(axis=0)).any():
        raise InputError(
            t"No rater judged {format_values(names[empty_mask])} in round "
            t"{format_value(final_round)}. Add the judgments, remove the level, or name another "
            t"round in `final_round`."
        )
    if missing_mask.any():
        warn(
            t"Rater {format_values(judgments.raters[missing_mask.any(axis=1)])} did not judge "
            t"{format_values(names[missing_mask.any(axis=0)])} in round "
            t"{format_value(final_round)}, so the cut is that of the other raters.",
            DataWarning,
        )
    if (unordered_mask := np.diff(main_cuts) <= 0).any():
        warn(
            t"The cut {format_values(names[1:][unordered_mask])} is not above that of the level "
            t"before it. Check the order of the levels.",
            ResultWarning,
        )
