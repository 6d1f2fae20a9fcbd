"""Finding items whose key looks wrong.

Shapes: N persons, J items, W answer codes (the options, then the kinds of non-answer), G groups.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
lazy from scipy.special import stdtr

from pyirtq.classical.analysis import format_section
from pyirtq.classical.answers import (
    BLANK,
    INVALID,
    N_OTHER_CODES,
    SelectedOptions,
    count_correct,
    parse_choices,
)
from pyirtq.classical.options import compute_choice_statistics, shift_total, sum_by_choice_and_score
from pyirtq.classical.scored import parse_item_ids
from pyirtq.core.calls import public
from pyirtq.core.checks import check_int, check_unique, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.tables import check_row_order, get_index
from pyirtq.core.types import Array, Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.responses.design import Design, read_design

_MAX_GROUPS = 20
_SIGNIFICANCE_LEVEL = 0.05
_MIN_SKEWNESS = 1e-6


class KeyCheck(Result):
    """Each item's key and best distractor, and its option curves. Nothing is rounded.

    Attributes
    ----------
    suspect : list of str
        The ids of the suspect items.
    item : pandas.DataFrame
        item, key, pct_key, pb_key, distractor (the one that discriminates best), pct_distractor,
        pb_distractor and suspect.
    options : pandas.DataFrame
        item, option (as text), is_key, freq, pct and pb_corrected.
    curves : pandas.DataFrame
        item, option, is_key, group (1 has the lowest totals), n (the group's examinees who were
        administered the item) and share (the proportion of them who chose the option).
    """

    suspect: list[str]
    item: pd.DataFrame
    options: pd.DataFrame
    curves: pd.DataFrame

    def to_string(self) -> str:
        """Return the table of the suspect items."""
        if not self.suspect:
            return f"Key check: none of {len(self.item)} item(s) is suspect."
        title = (
            f"Key check: in {len(self.suspect)} of {len(self.item)} item(s) a distractor "
            "discriminates significantly better than the key."
        )
        table = self.item[self.item["suspect"]].drop(columns="suspect")
        return format_section(title, table, digits=3)


@public
def check_key(
    data: TableLike,
    key: VectorLike,
    item_id: VectorLike = None,
    missing: VectorLike = None,
    *,
    booklet: VectorLike = None,
    n_groups: int = 5,
) -> KeyCheck:
    """Find the items in which a distractor discriminates better than the key.

    An item is suspect if choosing a distractor correlates positively with the total of the other
    items, at a family-wise significance level of 0.05 over all distractors, and significantly
    more than choosing the key. Booklets are analysed separately and pooled as in
    `ctt_by_booklet`. `plot` draws the option curves.

    Parameters
    ----------
    data, key, missing
        Raw answers, their key and the codes for no answer, as for `score_resp`.
    item_id : vector of text, optional
        One id per item. By default the column names, else V1, V2, ...
    booklet : vector, optional
        Each examinee's booklet. By default booklets are found if the blanks show a design.
    n_groups : int, default 5
        How many total-score groups of about equal size the curves have, from 2 to 20. Equal
        totals stay together, so a group may be empty.

    Returns
    -------
    KeyCheck
        The suspect items, and the statistics of every option.

    Examples
    --------
    >>> from pyirtq import check_key, load_example_exam
    >>> exam = load_example_exam()
    >>> check_key(exam.answers, exam.key).suspect
    ['Q09']
    """
    group_count = check_int(n_groups, "n_groups", minimum=2, maximum=_MAX_GROUPS)
    choices = parse_choices(data, key, missing)
    if min(choices.codes.shape) < 2:
        raise InputError(
            t"`data` has {len(choices.codes)} examinee(s) and {len(choices.key)} item(s); a key "
            t"is checked against the other items, so give at least two of each."
        )
    ids = parse_item_ids(
        choices.names if item_id is None else item_id, choices.columns, len(choices.key)
    )
    check_unique(ids, "item_id")

    check_row_order(booklet, get_index(data), "booklet")
    pooled = _pool_booklets(choices, _find_design(choices, booklet), group_count)
    rows = _make_option_rows(choices, pooled)
    if not rows.freq[rows.is_key].any():
        raise InputError(
            t"No answer in `data` matches `key` ({format_values(choices.key_text, 3)}). Pass the "
            t"options that were chosen, not scores, written as in the key."
        )
    choices.warn_about_invalid(pooled.counts[:, :, INVALID].sum(axis=0))

    labels = {
        "item": np.array(ids, dtype=object)[rows.item],
        "option": rows.text,
        "is_key": rows.is_key,
    }
    item = _make_item_table(ids, rows, _find_significant_distractors(rows, pooled.skewness))
    return KeyCheck(
        suspect=item["item"][item["suspect"]].tolist(),
        item=item,
        options=pd.DataFrame(
            {**labels, "freq": rows.freq, "pct": rows.pct, "pb_corrected": rows.pb}
        ),
        curves=_make_curves(labels, rows, pooled.counts),
    )


def _find_design(choices: SelectedOptions, booklet: VectorLike) -> Design:
    if booklet is not None or choices.has_booklets:
        return read_design(choices.codes != BLANK, booklet)
    person_count, item_count = choices.codes.shape
    return Design(["1"], np.full((1, item_count), True), np.zeros(person_count, np.intp))


@dataclass(frozen=True, eq=False)
class _PooledStatistics:
    counts: Ints
    """(G, J, W)."""
    pb: Floats
    """(J, W) the booklets' corrected point-biserial correlations, weighted by sample size."""
    n: Floats
    """(J, W) the number of examinees behind each correlation."""
    skewness: float
    """Of the totals within the booklets."""


def _pool_booklets(choices: SelectedOptions, design: Design, n_groups: int) -> _PooledStatistics:
    n_options = len(choices.options)
    counts = np.zeros((n_groups, len(choices.key), n_options + N_OTHER_CODES), dtype=np.intp)
    weighted, weight = np.zeros((2, *counts.shape[1:]))
    skewness = 0.0
    for _, persons, items in design:
        codes, key_mask = choices.codes, choices.key_mask[items]
        if codes.shape != (len(persons), len(items)):
            codes = codes.T[items].take(persons, axis=1).T
        totals = count_correct(codes, key_mask)
        freq = np.bincount(totals)
        scores = np.arange(len(freq))
        group_masks = _assign_score_groups(freq, n_groups) == np.arange(n_groups)[:, None]
        values = np.vstack([np.ones(len(freq)), scores - totals[0], group_masks])
        sums = sum_by_choice_and_score(codes, n_options, totals, values)
        statistics = compute_choice_statistics(sums[:2], key_mask, shift_total(totals))
        counts[:, items] += sums[2:].astype(np.intp)
        weighted[items] += len(persons) * np.nan_to_num(statistics.pb_corrected)
        weight[items] += len(persons) * ~np.isnan(statistics.pb_corrected)
        skewness += np.nan_to_num(freq @ (scores - totals.mean()) ** 3 / totals.std() ** 3)
    return _PooledStatistics(counts, weighted / weight, weight, skewness / len(choices.codes))


def _assign_score_groups(freq: Ints, n_groups: int) -> Ints:
    """Return the quantile group of the midrank of each total score, given their `freq`."""
    middle_ranks = 2 * np.cumsum(freq) - freq
    return np.asarray(middle_ranks * n_groups // (2 * freq.sum()))


@dataclass(frozen=True, eq=False)
class _OptionRows:
    """The key of each item and the options with a nonzero frequency, item by item."""

    item: Ints
    code: Ints
    text: Array
    is_key: Bools
    key_row: Ints
    """(J,) the row of each item's first accepted option."""
    freq: Ints
    pct: Floats
    pb: Floats
    n: Floats


def _make_option_rows(choices: SelectedOptions, pooled: _PooledStatistics) -> _OptionRows:
    options = choices.options
    order = np.array(
        sorted(
            range(len(options)), key=lambda index: (isinstance(options[index], str), options[index])
        )
    )
    freq = pooled.counts.sum(axis=0)
    item, rank = np.nonzero((freq[:, order] > 0) | choices.key_mask[:, order])
    code = order[rank]
    return _OptionRows(
        item,
        code,
        text=np.array([to_str(option) for option in options], dtype=object)[code],
        is_key=choices.key_mask[item, code],
        key_row=np.flatnonzero(code == choices.key[item]),
        freq=freq[item, code],
        pct=100 * freq[item, code] / freq.sum(axis=1)[item],
        pb=pooled.pb[item, code],
        n=pooled.n[item, code],
    )


def _make_item_table(ids: list[str], rows: _OptionRows, significant_mask: Bools) -> pd.DataFrame:
    key = rows.key_row
    distractor_pb = np.where(rows.is_key | np.isnan(rows.pb), -np.inf, rows.pb)
    best = np.lexsort((-distractor_pb, rows.item))[np.searchsorted(rows.item, np.arange(len(ids)))]
    has_distractor = np.isfinite(distractor_pb[best])
    return pd.DataFrame(
        {
            "item": ids,
            "key": rows.text[key],
            "pct_key": rows.pct[key],
            "pb_key": rows.pb[key],
            "distractor": np.where(has_distractor, rows.text[best], np.array(None)),
            "pct_distractor": np.where(has_distractor, rows.pct[best], np.nan),
            "pb_distractor": np.where(has_distractor, rows.pb[best], np.nan),
            "suspect": np.bincount(rows.item, significant_mask) > 0,
        }
    )


def _find_significant_distractors(rows: _OptionRows, total_skewness: float) -> Bools:
    """Return a mask of the distractors whose correlation exceeds both 0 and that of the key."""
    candidate_mask = ~rows.is_key & (rows.pb > 0)
    odds = rows.pct / (100 - rows.pct)
    key = rows.key_row[rows.item]
    # The indicators of two options of one item correlate at −√(the product of their odds).
    difference_se = np.sqrt(2 * (1 + np.sqrt(odds * odds[key])) / rows.n)
    # A key that nobody chose has no correlation, and counts as 0.
    z_statistic = (rows.pb - np.nan_to_num(rows.pb[key])) / difference_se
    critical_z = NormalDist().inv_cdf(1 - _SIGNIFICANCE_LEVEL)
    exceeds_key: Bools = candidate_mask & (z_statistic > critical_z)
    if not exceeds_key.any():
        # Importing SciPy for `stdtr` would take longer than the analysis.
        return exceeds_key

    t_statistic = rows.pb * np.sqrt((rows.n - 2) / (1 - rows.pb**2))
    # A rare option and skewed totals skew the null distribution: Wilson and Hilferty's correction.
    skewness = np.maximum(total_skewness * (1 - odds) / np.sqrt(odds * rows.n), _MIN_SKEWNESS)
    t_statistic = 6 / skewness * (np.cbrt(1 + skewness * t_statistic / 2) - 1) + skewness / 6
    # Bonferroni over the positive correlations, with p-values conditional on that selection.
    p_value = 2 * stdtr(rows.n - 2, -t_statistic) * candidate_mask.sum()
    return np.asarray(exceeds_key & (p_value < _SIGNIFICANCE_LEVEL))


def _make_curves(labels: dict[str, Array], rows: _OptionRows, counts: Ints) -> pd.DataFrame:
    group_sizes = counts.sum(axis=2).T[rows.item]
    row, group = np.nonzero(group_sizes)
    return pd.DataFrame(
        {
            **{name: values[row] for name, values in labels.items()},
            "group": group + 1,
            "n": group_sizes[row, group],
            "share": counts[group, rows.item[row], rows.code[row]] / group_sizes[row, group],
        }
    )
