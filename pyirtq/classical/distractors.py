"""The distribution of responses over each item's options or score categories."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.classical.analysis import THRESHOLD_TOLERANCE, Rounding, parse_rounding
from pyirtq.classical.answers import (
    BLANK,
    DOUBLE,
    INVALID,
    Option,
    OptionFormat,
    SelectedOptions,
    count_correct,
    parse_choices,
    trim_value,
)
from pyirtq.classical.options import (
    OptionStatistics,
    compute_choice_statistics,
    compute_option_statistics,
    shift_total,
    sum_by_choice,
    sum_by_option,
)
from pyirtq.classical.scored import CompleteScores, parse_complete_scores, parse_item_ids
from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_float, check_float_array, to_vector
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.tables import check_row_order, get_index
from pyirtq.core.types import Array, Bools, Floats, TableLike, VectorLike
from pyirtq.responses.categories import Categories

_DISTRACTOR_FLAG = "distractor more attractive to high scorers"
_BOOKLET_HINT = (
    t"Use `check_key`, which takes booklets, or pass one booklet's rows and items. If all items "
    t'were given and some not reached, write "-" in the blanks, which scores 0.'
)


class OptionDistribution(Result):
    """The distribution of the responses over each item's options or score categories.

    Attributes
    ----------
    distr : pandas.DataFrame
        item, option, is_key, freq, pct, pb_raw, pb_corrected and flag.
    omit : pandas.DataFrame or None
        item, pct_blank and pct_double; None without a key.
    """

    distr: pd.DataFrame
    omit: pd.DataFrame | None


@public
def ctt_distr(
    data: TableLike,
    item_id: VectorLike = None,
    key: VectorLike = None,
    opt: VectorLike = None,
    cats: VectorLike = None,
    total: VectorLike = None,
    correct: bool = False,
    missing: VectorLike = None,
    crit_distractor: float = 0,
    *,
    rounded: bool = True,
) -> OptionDistribution:
    """Compute each option's frequency and its correlation with the total score.

    Parameters
    ----------
    data : table
        With `key`, the options chosen, as for `score_resp`; blanks count as wrong. Without,
        item scores, as for `ctt`; examinees who lack a score are excluded.
    item_id : vector of text, optional
        One id per item. By default V1, V2, ...
    key : vector or table, optional
        The correct options, as for `score_resp`; all of them numbers, or none.
    opt : vector, optional
        With `key`: the options to list for every item, which must include the keys. By default
        all that occur in the test, sorted.
    cats : vector of int, optional
        Without `key`: each item's number of score categories.
    total : vector of float, optional
        A score per row of `data` to correlate with, in place of the sum of the item scores.
    correct : bool, default False
        Flag by `pb_corrected`, whose total leaves out the item's score, rather than by `pb_raw`.
    missing : scalar or vector, optional
        Codes for a missing response.
    crit_distractor : float, default 0
        A distractor whose correlation exceeds this is flagged.
    rounded : bool, default True
        Round as R does: correlations to three decimals, percentages to two.

    Returns
    -------
    OptionDistribution
        A row per item and option.

    Examples
    --------
    >>> from pyirtq import ctt_distr
    >>> answers = {"q1": list("AABAC"), "q2": list("BBABC")}
    >>> ctt_distr(answers, key=["A", "B"]).distr[["option", "freq", "pb_raw"]].head(3)
      option  freq  pb_raw
    0      A     3   1.000
    1      B     1  -0.612
    2      C     1  -0.612
    """
    rounding = parse_rounding(rounded)
    corrected = check_bool(correct, "correct")
    check_row_order(total, get_index(data), "total")
    if key is None:
        scores = parse_complete_scores(data, item_id, cats, missing, min_items=1)
        return _tabulate_categories(scores, total, rounding)
    threshold = check_float(crit_distractor, "crit_distractor", allow_inf=True)
    choices = parse_choices(data, key, missing)
    ids = parse_item_ids(item_id, choices.columns, len(choices.key))
    options = _parse_options(choices, opt)
    n = len(choices.codes)
    if n < 2:
        raise InputError(t"`data` has one examinee; correlations need at least two rows.")
    choices.check_no_booklets("ctt_distr", _BOOKLET_HINT)
    totals = shift_total(
        count_correct(choices.codes, choices.key_mask)
        if total is None
        else _parse_total(total, np.full(n, True))
    )

    # Listed options with a frequency of 0 are indexed after the others.
    option_indices = {
        option: index for index, option in enumerate(dict.fromkeys(choices.options + options))
    }
    key_mask = np.pad(choices.key_mask, ((0, 0), (0, len(option_indices) - len(choices.options))))
    sums = sum_by_choice(choices.codes, len(option_indices), totals)
    statistics = compute_choice_statistics(sums, key_mask, totals)
    choices.warn_about_invalid(statistics.freq[:, INVALID])

    item = np.repeat(np.arange(len(ids)), len(options))
    option = np.tile([option_indices[option] for option in options], len(ids))
    selected, is_key = statistics[item, option], key_mask[item, option]
    flag_mask = (
        selected.pb_corrected if corrected else selected.pb_raw
    ) > threshold + THRESHOLD_TOLERANCE
    distr = {
        "item": np.array(ids, dtype=object)[item],
        "option": options * len(ids),
        "is_key": pd.array(is_key, dtype="boolean"),
        **_make_columns(selected, n, rounding),
        "flag": np.array(["", _DISTRACTOR_FLAG], dtype=object).take(flag_mask & ~is_key),
    }
    omit = {
        "item": ids,
        "pct_blank": rounding.compute_percent(statistics.freq[:, BLANK], n),
        "pct_double": rounding.compute_percent(statistics.freq[:, DOUBLE], n),
    }
    return OptionDistribution(distr=pd.DataFrame(distr), omit=pd.DataFrame(omit))


def _tabulate_categories(
    scores: CompleteScores, total: VectorLike, rounding: Rounding
) -> OptionDistribution:
    codes, categories = scores.codes, Categories(scores.cats)
    totals = shift_total(
        codes.sum(axis=1, dtype=np.int32)
        if total is None
        else _parse_total(total, scores.complete_mask)
    )
    sums = sum_by_option(codes, categories, totals)
    statistics = compute_option_statistics(sums, categories, categories.score, totals)
    missing_mask = np.full(len(categories.item), True)
    distr: dict[str, Any] = {
        "item": np.array(scores.ids, dtype=object)[categories.item],
        "option": categories.score,
        "is_key": pd.arrays.BooleanArray(~missing_mask, mask=missing_mask),
        **_make_columns(statistics, len(codes), rounding),
        "flag": [""] * len(missing_mask),
    }
    return OptionDistribution(distr=pd.DataFrame(distr), omit=None)


def _make_columns(statistics: OptionStatistics, n: int, rounding: Rounding) -> dict[str, Array]:
    return {
        "freq": statistics.freq,
        "pct": rounding.compute_percent(statistics.freq, n),
        "pb_raw": rounding.round_statistic(statistics.pb_raw),
        "pb_corrected": rounding.round_statistic(statistics.pb_corrected),
    }


def _parse_total(total: VectorLike, complete_mask: Bools) -> Floats:
    vector = to_vector(total, "total")
    if vector.dtype == bool or pd.api.types.infer_dtype(vector) == "string":
        raise InputError(t"`total` holds text or True and False; give a number per examinee.")
    values = check_float_array(
        vector, "total", length=len(complete_mask), allow_na=True, minimum=-1e100, maximum=1e100
    )
    if (missing_mask := np.isnan(values) & complete_mask).any():
        raise InputError(
            t"`total` is NA for examinee {missing_mask.argmax() + 1}; give a number for every "
            t"analysed examinee, or drop the row from `data` too."
        )
    return values[complete_mask]


def _parse_options(choices: SelectedOptions, opt: VectorLike) -> list[Option]:
    numeric = {isinstance(choices.options[key], float) for key in choices.key}
    if len(numeric) > 1:
        raise InputError(
            t"`key` has numbers for some items and not for others, but all items share one list "
            t"of options. Analyse the two kinds separately, with the test's score as `total`."
        )
    if opt is None:
        return sorted(choices.options)
    option_format = OptionFormat.NUMBERS if numeric.pop() else OptionFormat.LABELS
    selected: dict[Option, None] = {}
    for text in map(trim_value, to_vector(opt, "opt").tolist()):
        if not text or (option := option_format.parse_option(text)) is None:
            raise InputError(t"`opt` has {text!r}; give options of the same kind as the keys.")
        selected[option] = None
    keys = dict.fromkeys(choices.options[key] for key in choices.key)
    if unlisted := [key for key in keys if key not in selected]:
        raise InputError(
            t"`opt` lacks the key {format_values(unlisted)}; add it, or correct `key`."
        )
    return list(selected)
