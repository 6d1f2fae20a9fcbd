"""`analyze_items`: the classical item analysis of an exam."""

from typing import Any

import pandas as pd

from pyirtq.classical.analysis import format_section
from pyirtq.classical.booklets import CttByBooklet, ctt_by_booklet
from pyirtq.classical.ctt import Ctt, ctt
from pyirtq.classical.distractors import OptionDistribution, ctt_distr
from pyirtq.classical.key_check import KeyCheck, check_key
from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_float_array, recycle_values
from pyirtq.core.errors import DataWarning, InputError, ResultWarning, record_warnings, warn
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result, make_lazy
from pyirtq.core.types import Ints, VectorLike
from pyirtq.io.assessment.exam import Exam, check_exam
from pyirtq.io.assessment.missingness import EMPTY_LABEL
from pyirtq.irt.item_table import parse_category_counts
from pyirtq.responses.codes import read_scores
from pyirtq.responses.design import NO_BOOKLET, read_design
from pyirtq.responses.sparse import UNANSWERED
from pyirtq.workflows.inputs import drop_none


class ItemAnalysis(Result):
    """The classical statistics of an exam's items and answer options.

    Attributes
    ----------
    statistics : result
        That of `ctt`, or of `ctt_by_booklet` for an exam in booklets.
    options : result or None
        That of `ctt_distr`, if the exam has a key and no booklets.
    key_check : KeyCheck or None
        That of `check_key`, if the exam has a key and enough items to check it.
    """

    statistics: Ctt | CttByBooklet
    options: OptionDistribution | None
    key_check: KeyCheck | None

    def to_string(self, full: bool = False) -> str:
        """Return the statistics. With a key, findings come first, and `full` adds all tables."""
        statistics = self.statistics
        text = str(statistics if isinstance(statistics, CttByBooklet) else statistics.summary())
        if self.key_check is None and self.options is None:
            return text
        if not full and isinstance(statistics, Ctt):
            items = statistics.item.drop(columns=["cats", "alpha_removed", "flag"])
            text = "\n".join(
                [
                    format_section("Test-Level Reliability Summary", statistics.alpha, 3),
                    format_section("Item-Level Statistics", items, 3),
                    "The full output adds the tables of all options and total scores.",
                ]
            )
        elif self.options is not None:
            text += f"\nOptions\n{format_table(self.options.distr)}"
            text += f"\n\nBlank and Double-Marked Answers\n{format_table(self.options['omit'])}"
        return "\n  ".join(["Findings", *self.list_findings()]) + f"\n\n{text.lstrip('\n')}"

    def list_findings(self) -> list[str]:
        """Return a sentence for each doubtful key, and one for each kind of item flag."""
        findings = []
        if self.key_check is not None:
            findings += [
                f"{row.item}: the key {row.key} looks wrong. {row.pct_key:.0f}% chose it "
                f"(r = {row.pb_key:.2f}), and {row.pct_distractor:.0f}% chose {row.distractor} "
                f"(r = {row.pb_distractor:.2f})."
                for row in self.key_check.item.query("suspect").itertuples()
            ] or ["No key looks wrong."]
        items, criteria = self.statistics.item, self.statistics.crit
        low, high = criteria["crit.p"]
        descriptions = {
            "difficulty too low": f"Very hard (mean score below {low:.0%})",
            "difficulty too high": f"Very easy (mean score above {high:.0%})",
            "discrimination too low": f"Low discrimination (r below {criteria['crit.dis']:g})",
            "discrimination undefined": "Everybody has the same score",
        }
        for flag, description in descriptions.items():
            if flagged := items["item"][items["flag"].str.contains(flag, na=False)].tolist():
                findings.append(f"{description}: {', '.join(flagged)}.")
        return findings


@public
def analyze_items(
    exam: Exam,
    *,
    cats: VectorLike = None,
    difficulty: VectorLike = None,
    discrimination: float | None = None,
    corrected: bool = False,
) -> ItemAnalysis:
    """Run the classical item analysis of `pyirtq ctt`.

    Parameters
    ----------
    exam : Exam
        The result of `read_exam`.
    cats : int or vector of int, optional
        The number of score categories, for all items or for each. By default from the data.
    difficulty : pair of float, optional
        Flag difficulties outside these limits; by default (0.1, 0.95).
    discrimination : float, optional
        Flag item-total correlations below this value; by default 0.2.
    corrected : bool
        Flag by the correlation with the total of the other items.

    Returns
    -------
    ItemAnalysis

    Examples
    --------
    >>> from pyirtq import analyze_items, load_lsat6, read_exam
    >>> analyze_items(read_exam(load_lsat6())).statistics.alpha["alpha"].tolist()
    [0.295]
    """
    item_ids = check_exam(exam).item_ids
    if exam.long is not None:
        raise InputError(
            t"Item analysis needs total scores on a common form, but these {len(exam.ids):,} "
            t"examinees took different ones of {len(item_ids):,} items. Calibrate them instead."
        )
    scores, missing = exam.get_scores_and_missing_codes()
    # The summary prints the call, so defaults are not passed.
    passed = drop_none(
        cats=parse_cats(cats, len(item_ids)),
        correct=check_bool(corrected, "corrected") or None,
        missing=missing,
        crit_p=None if difficulty is None else check_float_array(difficulty, "difficulty").tolist(),
        crit_dis=discrimination,
    )
    # `ctt_by_booklet` scores a missing response as 0, which is the default for omissions only.
    has_default_rule = exam.omitted is None and exam.omission_count
    if exam.booklets and not has_default_rule:
        scores = _drop_incomplete_booklets(scores, missing)
    function = ctt_by_booklet if exam.booklets else ctt
    has_options = exam.key is not None and not exam.booklets
    return ItemAnalysis(
        statistics=function(scores, item_id=item_ids, **passed),
        options=make_lazy(_analyze_options, exam, corrected) if has_options else None,
        key_check=None if exam.key is None else make_lazy(_check_key, exam),
    )


def parse_cats(cats: VectorLike, item_count: int) -> Ints | None:
    """Return `cats` as one category count per item, or None if `cats` is None."""
    if cats is None:
        return None
    return recycle_values(parse_category_counts(cats, "cats"), "cats", item_count)


def _drop_incomplete_booklets(scores: pd.DataFrame, missing: list[str] | None) -> pd.DataFrame:
    """Drop the examinees who omitted an item of their booklet, as `ctt` does for one form."""
    answered_mask = read_scores(scores, missing).codes != UNANSWERED
    # `ctt_by_booklet` repeats the warnings.
    with record_warnings(emit=False):
        design = read_design(answered_mask)
    has_omission = (design.item_mask[design.booklet] & ~answered_mask).any(axis=1)
    has_omission &= design.booklet != NO_BOOKLET
    if has_omission.all():
        raise InputError(
            t"No examinee has a score on every item of a booklet. If the blanks are omitted "
            t"items of one form, omit `booklets` and set `omitted` to wrong."
        )
    if has_omission.any():
        warn(
            t"The item analysis excludes {has_omission.sum():,} examinee(s) with an incomplete "
            t"booklet.",
            DataWarning,
        )
    return scores[~has_omission]


def _get_answers(exam: Exam) -> dict[str, Any]:
    """Return the `data`, `key` and `missing` of the multiple-choice items."""
    key = exam["key"]
    missing = [*(exam.missing or []), EMPTY_LABEL]
    return {"data": exam.responses[key.index], "key": list(key), "missing": missing}


def _analyze_options(exam: Exam, corrected: bool) -> OptionDistribution | None:
    key = exam["key"]
    # Items without a key count towards the total too.
    total = exam.scores.sum(axis="columns") if len(key) < len(exam.item_ids) else None
    try:
        return ctt_distr(**_get_answers(exam), item_id=key.index, total=total, correct=corrected)
    except InputError as error:
        warn(t"The options were not analyzed: {error.message}", ResultWarning)
        return None


def _check_key(exam: Exam) -> KeyCheck | None:
    try:
        return check_key(**_get_answers(exam))
    except InputError as error:
        warn(t"The key was not checked: {error.message}", ResultWarning)
        return None
