"""The item table and the test summary that `ctt` and `ctt_by_booklet` share, and their flags."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.classical.moments import ScoreMoments, compute_moments, compute_standardized_alpha
from pyirtq.core.checks import check_bool, check_float, check_float_array, check_int
from pyirtq.core.errors import InputError
from pyirtq.core.printing import format_number, format_table
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import Floats, Ints, VectorLike
from pyirtq.rcompat.rounding import round_like_r
from pyirtq.responses.codes import ScoreTable

THRESHOLD_TOLERANCE = 1e-12
"""A statistic within this distance of a threshold is treated as equal to it."""


@dataclass(frozen=True)
class Rounding:
    """Rounds to R's number of decimals if `active`."""

    active: bool

    def round_statistic(self, values: Floats) -> Floats:
        return round_like_r(values, 3) if self.active else values

    def compute_percent(self, counts: Ints, total: Ints | int) -> Floats:
        return self.round_percent(100 * counts / total)

    def round_percent(self, values: Floats) -> Floats:
        return round_like_r(values, 2) if self.active else values


def parse_rounding(rounded: bool) -> Rounding:
    return Rounding(check_bool(rounded, "rounded"))


class Criteria(Result):
    """The flagging thresholds, and whether they apply to the corrected correlation."""

    crit_p: Any = r_key("crit.p")
    crit_dis: Any = r_key("crit.dis")
    correct: bool


def parse_criteria(crit_p: VectorLike, crit_dis: float, correct: bool) -> Criteria:
    """Validate the thresholds `crit_p` and `crit_dis`."""
    bounds = check_float_array(crit_p, "crit_p", length=2, allow_inf=True)
    if bounds[0] > bounds[1]:
        raise InputError(t"`crit_p` is ({bounds[0]:g}, {bounds[1]:g}); give the lower bound first.")
    minimum = check_float(crit_dis, "crit_dis", allow_inf=True)
    return Criteria(crit_p=bounds, crit_dis=minimum, correct=check_bool(correct, "correct"))


def make_flags(items: Mapping[str, Floats], crit: Criteria) -> list[str]:
    """Return the flag text of each item, from the unrounded statistics in `items`."""
    difficulty = items["difficulty"]
    discrimination = items["discrimination_corrected" if crit.correct else "discrimination_raw"]
    conditions = {
        "difficulty too low": difficulty < crit.crit_p[0] - THRESHOLD_TOLERANCE,
        "difficulty too high": difficulty > crit.crit_p[1] + THRESHOLD_TOLERANCE,
        "discrimination undefined": np.isnan(discrimination),
        "discrimination too low": discrimination < crit.crit_dis - THRESHOLD_TOLERANCE,
    }
    return [
        "; ".join(text for text, applies in zip(conditions, item, strict=True) if applies)
        for item in zip(*(mask.tolist() for mask in conditions.values()), strict=True)
    ]


@dataclass(frozen=True, eq=False)
class ScoreAnalysis:
    """The statistics of one complete table of scores, by column name."""

    moments: ScoreMoments
    unrounded: dict[str, Floats]
    items: dict[str, Floats]
    test: dict[str, Any]


def analyze_scores(scores: ScoreTable, cats: Ints, rounding: Rounding) -> ScoreAnalysis:
    """Return the item and test statistics of complete `scores`."""
    moments = compute_moments(scores, int(cats.max()) - 1)
    unrounded = {
        "difficulty": moments.item_sum / scores.shape[0] / (cats - 1),
        "discrimination_raw": moments.discrimination_raw,
        "discrimination_corrected": moments.discrimination_corrected,
        "alpha_removed": moments.alpha_removed,
    }
    items = dict(
        zip(unrounded, rounding.round_statistic(np.array([*unrounded.values()])), strict=True)
    )
    test = {
        "alpha": moments.alpha,
        "alpha_std": compute_standardized_alpha(scores, moments.item_variance),
        "sem": moments.sem,
        # As in R, these average the item values after rounding.
        **{
            f"mean_{name}": _compute_exact_mean(items[name])
            for name in items
            if name != "alpha_removed"
        },
    }
    test = dict(
        zip(test, rounding.round_statistic(np.array([*test.values()])).tolist(), strict=True)
    )
    return ScoreAnalysis(
        moments, unrounded, items, {"n_examinee": scores.shape[0], "n_item": len(cats), **test}
    )


def _compute_exact_mean(values: Floats) -> float:
    """Return the correctly rounded mean of `values`, which is often a rounding tie."""
    defined = values[~np.isnan(values)].tolist()
    return float(statistics.mean(defined)) if defined else np.nan


def format_section(title: str, table: pd.DataFrame, digits: int) -> str:
    """Format `table` under `title`, with its statistics rounded to `digits` decimals."""
    rounded = {
        name: round_like_r(column.to_numpy(), digits) if column.dtype == float else column.array
        for name, column in table.items()
    }
    return f"{title}\n{format_table(pd.DataFrame(rounded), gap=2)}\n"


def format_flag_count(item: pd.DataFrame) -> str:
    return f"{(item['flag'] != '').sum()} of {len(item)}"


def format_thresholds(item: pd.DataFrame, crit: Mapping[str, Any]) -> str:
    """Format the thresholds `crit` and the number of flagged rows of `item`."""
    lower, upper = map(format_number, crit["crit.p"])
    kind = "corrected" if crit.get("correct") else "raw"
    # A result saved by an earlier irtQ doesn't say which correlation it flagged by.
    correlation = "" if crit.get("correct") is None else f" ({kind} item-total correlation)"
    return (
        f"Flagging thresholds: difficulty in [{lower}, {upper}], discrimination >= "
        f"{format_number(crit['crit.dis'])}{correlation}\n"
        f"{format_flag_count(item)} item(s) flagged.\n"
    )


def check_digits(digits: int) -> int:
    """Validate the `digits` of a printed report."""
    return check_int(digits, "digits", maximum=22)
