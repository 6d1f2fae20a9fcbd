"""Classical item and test analysis."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.classical import analysis
from pyirtq.classical.analysis import Criteria, format_section
from pyirtq.classical.frequencies import make_frequency_table
from pyirtq.classical.scored import parse_complete_scores, parse_numeric_scores
from pyirtq.core.calls import format_current_call, public
from pyirtq.core.checks import check_bool
from pyirtq.core.printing import format_call, format_number
from pyirtq.core.result import Result
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.rcompat.rounding import round_like_r
from pyirtq.responses.partitions import encode_partitions


class CttTables(Result):
    """The components that an item analysis and its summary share."""

    item: pd.DataFrame
    crit: Mapping[str, Any]
    alpha: pd.DataFrame
    freq: pd.DataFrame
    call: str
    _unrounded_alpha: float | None


class CttSummary(CttTables, r_class="summary.ctt"):
    """An item analysis that prints all its tables. It has the components of `Ctt`."""

    def to_string(self, digits: int = 3) -> str:
        """Return the full report, with statistics rounded to `digits` decimals."""
        digits = analysis.check_digits(digits)
        sections = [
            format_call(self.call),
            format_section("Item-Level Statistics", self.item, digits),
        ]
        if "flag" in self.item:
            sections.append(analysis.format_thresholds(self.item, self.crit))
        sections.append(format_section("Test-Level Reliability Summary", self.alpha, digits))
        sections.append(format_section("Total-Score Frequency Distribution", self.freq, digits))
        return "\n".join(sections)


class Ctt(CttTables, r_class="ctt"):
    """An item analysis. It prints the main statistics; `summary()` prints the tables.

    Attributes
    ----------
    item : pandas.DataFrame
        item, cats, difficulty, discrimination_raw, discrimination_corrected, alpha_removed (above
        alpha for a weak item) and flag.
    crit : mapping
        The flagging thresholds.
    alpha : pandas.DataFrame
        One row with n_examinee, n_item, alpha, alpha_std, sem and the means over the items.
    freq : pandas.DataFrame
        The distribution of the total score, as in `freq_score`.
    call : str
        The call as text.
    """

    def to_string(self, digits: int = 3) -> str:
        """Return the short report, with statistics rounded to `digits` decimals."""
        digits = analysis.check_digits(digits)

        def format_statistic(name: str) -> str:
            return format_number(round_like_r(float(self.alpha[name].iloc[0]), digits))

        lines = [
            format_call(self.call),
            "Classical Test Theory (CTT) Analysis",
            f" Number of items: {len(self.item)}",
            f" Number of examinees: {int(self.alpha['n_examinee'].iloc[0])}",
            f" Cronbach's alpha: {format_statistic('alpha')}",
            f" SEM: {format_statistic('sem')}",
            f" Mean difficulty: {format_statistic('mean_difficulty')}",
            f" Mean discrimination (raw / corrected): "
            f"{format_statistic('mean_discrimination_raw')} / "
            f"{format_statistic('mean_discrimination_corrected')}",
        ]
        if "flag" in self.item:
            lines.append(f" Flagged items: {analysis.format_flag_count(self.item)}")
        lines.append("\nUse summary() for the full item-level and frequency-distribution report.")
        return "\n".join(lines)

    def summary(self) -> CttSummary:
        """Return the same components as a result that prints all tables."""
        return CttSummary(**self, _unrounded_alpha=self._unrounded_alpha)


@public
def ctt(
    data: TableLike,
    item_id: VectorLike = None,
    cats: VectorLike = None,
    correct: bool = False,
    missing: VectorLike = None,
    flag: bool = True,
    crit_p: VectorLike = (0.10, 0.95),
    crit_dis: float = 0.20,
    *,
    rounded: bool = True,
) -> Ctt:
    """Compute item difficulties and discriminations, reliability, and the score distribution.

    Parameters
    ----------
    data : table or Dask collection
        Scores from 0 to cats − 1, examinees in rows and items in columns. Examinees with a
        missing score are excluded, with a warning; for booklets use `ctt_by_booklet`.
    item_id : vector of text, optional
        One id per item. By default V1, V2, ..., regardless of the column names.
    cats : vector of int, optional
        Each item's number of score categories. By default its highest score + 1, at least 2.
    correct : bool, default False
        Flag by the correlation with the other items' total rather than with the whole total.
        Both are always reported.
    missing : scalar or vector, optional
        Codes for a missing response.
    flag : bool, default True
        Whether to add the column `flag`.
    crit_p : pair of float, default (0.10, 0.95)
        A difficulty (the mean proportion of the item's points) outside these bounds is flagged.
    crit_dis : float, default 0.20
        A discrimination below this is flagged.
    rounded : bool, default True
        Round as R does: statistics to three decimals, percentages to two.

    Returns
    -------
    Ctt
        The tables `item`, `alpha` and `freq`.

    Examples
    --------
    >>> from pyirtq import ctt, load_lsat6
    >>> result = ctt(load_lsat6())
    >>> result.item["difficulty"].tolist(), result.alpha["alpha"].item()
    ([0.924, 0.709, 0.553, 0.763, 0.87], 0.295)
    """
    rounding = analysis.parse_rounding(rounded)
    if check_bool(flag, "flag"):
        crit = analysis.parse_criteria(crit_p, crit_dis, correct)
    else:
        unused = {"crit_p": copy.copy(crit_p), "crit_dis": copy.copy(crit_dis)}
        crit = Criteria(**unused, correct=check_bool(correct, "correct"))
    data = encode_partitions(data, missing, read=parse_numeric_scores)
    scores = parse_complete_scores(data, item_id, cats, missing)

    statistics = analysis.analyze_scores(scores.table, scores.cats, rounding)

    item = {"item": scores.ids, "cats": scores.cats, **statistics.items}
    if flag:
        item["flag"] = analysis.make_flags(statistics.unrounded, crit)
    total_counts = statistics.moments.total_counts
    min_total = int(total_counts.nonzero()[0][0])
    return Ctt(
        item=pd.DataFrame(item),
        crit=crit,
        alpha=pd.DataFrame({name: np.array([value]) for name, value in statistics.test.items()}),
        freq=make_frequency_table(min_total, total_counts[min_total:], rounding),
        call=format_current_call(),
        _unrounded_alpha=statistics.moments.alpha,
    )
