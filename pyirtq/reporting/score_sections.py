"""The report's sections on summed scores and ability estimates."""

import numpy as np
import pandas as pd

from pyirtq.irt.group_fits import GROUP_COLUMN
from pyirtq.reporting.builder import ReportBuilder
from pyirtq.reporting.impact_sections import find_level_names

_SCORE_LABELS = frozendict(
    {
        "group": "Group",
        "sum.score": "Raw score",
        "scale.score": "Scale score",
        "se.scale": "SE",
        "level": "Level",
        "est.theta": "θ",
        "se.theta": "SE(θ)",
    }
)


def add_score_counts(counts: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the number of examinees with each summed score, to the workbook only."""
    labels = {"group": "Group", "score": "Raw score", "freq": "Examinees"}
    builder.add_table("Score distribution", "Examinees per score", counts, labels, max_page_rows=0)


def add_abilities(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add a score table, or the summary of a table with a row per examinee."""
    groups = table.groupby(table.get(GROUP_COLUMN, np.zeros(len(table))), sort=False)
    if "sum.score" in table and table["sum.score"].eq(groups.cumcount()).all():
        _add_score_table(table, builder)
        return
    summary = groups["est.theta"].agg(["count", "mean", "std", "min", "max"])
    summary = summary.assign(se=groups["se.theta"].median()).reset_index()
    labels = {"group": "Group", "count": "Examinees", "mean": "Mean", "std": "SD"}
    labels |= {"min": "Lowest", "max": "Highest", "se": "Median SE"}
    builder.add_table("Score distribution", "Ability estimates", summary, labels)


def _add_score_table(table: pd.DataFrame, builder: ReportBuilder) -> None:
    note = "θ is the ability, and SE its standard error. " + table.attrs.get("limit_rule", "")
    is_first = np.zeros(len(table), dtype=bool)
    if "level" in table:
        is_first = (table["level"].diff() > 0).to_numpy(dtype=bool, na_value=False)
        names = dict(enumerate(_find_table_level_names(table, builder), 1))
        table = table.assign(level=table["level"].astype(object).map(names))
        note += " Marked: the lowest score of each level."
    title = "From raw score to level" if "level" in table else "From raw score to ability"
    builder.add_table("Score table", title, table, _SCORE_LABELS, note, is_first)


def _find_table_level_names(table: pd.DataFrame, builder: ReportBuilder) -> list[str]:
    """Return the level names of the cuts that reproduce the column `level`, or else numbers."""
    levels, theta = table["level"].dropna(), table["est.theta"][table["level"].notna()]
    return find_level_names(
        builder,
        lambda cuts: np.array_equal(np.searchsorted(cuts, theta, side="right") + 1, levels),
        levels.max(),
    )
