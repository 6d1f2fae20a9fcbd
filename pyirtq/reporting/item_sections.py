"""The report's sections on classical item analysis."""

import functools
import itertools

import numpy as np
import pandas as pd

from pyirtq.classical.booklets import CttByBooklet
from pyirtq.classical.ctt import CttTables
from pyirtq.classical.distractors import OptionDistribution
from pyirtq.classical.key_check import KeyCheck
from pyirtq.classical.keyed import ScoredResponses
from pyirtq.reporting.builder import ReportBuilder

_PANELS_PER_FIGURE, _MAX_PANELS = 9, 36
_MIN_CORRELATION = 0.1
_DIFFICULTY_RANGE = (0.35, 0.9)
"""Near the chance level and near 1, the correlation is low even for an item that fits."""
_CRITICAL_Z = 3.0
_MIN_CONSTANT_COUNT = 200

# A low "difficulty" is a hard item, which a committee would misread.
_FLAG_WORDING = {
    "difficulty too low": "very hard",
    "difficulty too high": "very easy",
    "discrimination too low": "low discrimination",
    "discrimination undefined": "same score for all",
}

_ITEM_LABELS = {
    "item": "Item",
    "cats": "Categories",
    "n_administered": "Administered",
    "n_omitted": "Omitted",
    "difficulty": "Difficulty",
    "discrimination_raw": "Item-total r",
    "discrimination_corrected": "Item-rest r",
    "alpha_removed": "Alpha without it",
    "flag": "Flag",
}
_TEST_LABELS = {
    "booklet": "Booklet",
    "n_examinee": "Examinees",
    "n_item": "Items",
    "alpha": "Alpha",
    "lower": "Lower limit",
    "upper": "Upper limit",
    "level": "Confidence",
    "sem": "SEM",
    "mean_difficulty": "Mean difficulty",
    "mean_discrimination_corrected": "Mean item-rest r",
}
_KEY_LABELS = {
    "item": "Item",
    "key": "Key",
    "pct_key": "Chose the key, %",
    "pb_key": "r of the key",
    "distractor": "Best distractor",
    "pct_distractor": "Chose it, %",
    "pb_distractor": "Its r",
}
_OPTION_LABELS = {
    "item": "Item",
    "option": "Option",
    "is_key": "Key",
    "freq": "Chosen by",
    "pct": "%",
    "pb_corrected": "r with the rest",
    "flag": "Flag",
}
_ANSWER_LABELS = {
    "item": "Item",
    "key": "Key",
    "n_correct": "Right",
    "n_wrong": "Wrong",
    "n_blank": "Of these blank",
    "n_double": "Double-marked",
    "n_invalid": "Invalid",
}


def add_item_analysis(result: CttTables | CttByBooklet, builder: ReportBuilder) -> None:
    """Add the reliability and item statistics, and flag the items that `result` flags."""
    items, is_flagged = result.item, _get_flag_mask(result.item)
    if "flag" in items:
        items = items.assign(flag=items["flag"].fillna("").replace(_FLAG_WORDING, regex=True))
    note = "SEM is the standard error of measurement, in score points."
    builder.add_table(
        "Reliability", "Reliability of the total score", result.alpha, _TEST_LABELS, note
    )
    _flag_nondiscriminating_items(result, builder)
    note = "Difficulty is the mean score as a proportion of the maximum, so high means easy."
    builder.add_table("Item statistics", "All items", items, _ITEM_LABELS, note, is_flagged)
    if is_flagged.any():
        lower, upper = result.crit["crit.p"]
        note = (
            f"For the item writers: difficulty outside {lower:g} to {upper:g}, or an item-"
            f"{'rest' if result.crit['correct'] else 'total'} r below {result.crit['crit.dis']:g}."
        )
        builder.add_table(
            "Flagged items", "By item statistics", items[is_flagged], _ITEM_LABELS, note
        )


def _flag_nondiscriminating_items(result: CttTables | CttByBooklet, builder: ReportBuilder) -> None:
    """Flag the items whose item-rest correlation is near 0 and significantly below the median."""
    items = result.item
    correlations = items["discrimination_corrected"].astype(float)
    counts = items.get("n_administered", result.alpha["n_examinee"].iloc[0])
    median = correlations.median()
    is_low = correlations < min(_MIN_CORRELATION, median / 2)
    is_low &= (median - correlations) * np.sqrt(counts) > _CRITICAL_Z
    is_low &= items["difficulty"].between(*_DIFFICULTY_RANGE) | (
        correlations * np.sqrt(counts) < -_CRITICAL_Z
    )
    findings = [f"discrimination too low (item-rest r {r:.2f})" for r in correlations]
    builder.flag_items(items["item"][is_low], itertools.compress(findings, is_low))
    is_unsolved = items["difficulty"].eq(0) & (counts >= _MIN_CONSTANT_COUNT)
    builder.flag_items(items["item"], np.where(is_unsolved, "nobody scored a point", ""))


def add_alpha_interval(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the table of `alpha_interval`."""
    builder.add_table("Reliability", "Confidence interval for alpha", table, _TEST_LABELS)


def add_key_check(result: KeyCheck, builder: ReportBuilder) -> None:
    """Add the items whose key is suspect, and the option curves of all flagged items."""
    suspects = result.item[result.item["suspect"]]
    for row in suspects.itertuples():
        finding = f"the key {row.key} looks wrong: option {row.distractor} discriminates better"
        builder.flag_item(
            row.item, finding, f"Change the key to {row.distractor}, or drop the item?"
        )
    note = "r is the correlation of choosing the option with the total of the other items."
    if suspects.empty:
        note = "No distractor discriminates significantly better than its item's key."
    builder.add_table("Flagged items", "Keys that look wrong", suspects, _KEY_LABELS, note)

    positions = _find_flagged_positions(result, builder)
    note = (
        "The key's curve should rise from the weakest group to the strongest, and the others fall."
    )
    if len(positions) > _MAX_PANELS:
        note += f" The first {_MAX_PANELS} of {len(positions)} flagged items are drawn."
    for batch in itertools.batched(positions[:_MAX_PANELS], _PANELS_PER_FIGURE, strict=False):
        make_plot = functools.partial(result.plot, item_loc=list(batch))
        builder.add_figure("Flagged items", "Option curves", make_plot, note)


def add_option_distribution(result: OptionDistribution, builder: ReportBuilder) -> None:
    """Add the frequency and discrimination of each answer option."""
    is_flagged = _get_flag_mask(result.distr)
    builder.add_table(
        "Item statistics", "All options", result.distr, _OPTION_LABELS, "", is_flagged
    )


def add_scored_responses(result: ScoredResponses, builder: ReportBuilder) -> None:
    """Add the counts of correct, wrong, blank and invalid answers."""
    builder.add_table("Item statistics", "Answers", result.resp_summary, _ANSWER_LABELS)


def _get_flag_mask(table: pd.DataFrame) -> pd.Series[bool]:
    return table["flag"].fillna("").ne("") if "flag" in table else pd.Series(False, table.index)


def _find_flagged_positions(result: KeyCheck, builder: ReportBuilder) -> list[int]:
    """Return the positions, from 1, of the suspect items and then of the other flagged items."""
    item_ids, is_suspect = result.item["item"], result.item["suspect"].to_numpy()
    is_flagged = np.zeros(len(item_ids), dtype=bool)
    for analysis in (*builder.find_results(CttTables), *builder.find_results(CttByBooklet)):
        table = analysis["item"]
        other_ids, mask = table["item"], _get_flag_mask(table)
        # `ctt` names its items V1, V2, ... by default, and then only positions can match.
        is_positional = len(other_ids) == len(item_ids) and not item_ids.isin(other_ids).any()
        is_flagged |= (mask if is_positional else item_ids.isin(other_ids[mask])).to_numpy()
    indices = (*np.flatnonzero(is_suspect), *np.flatnonzero(is_flagged & ~is_suspect))
    return [int(index) + 1 for index in indices]
