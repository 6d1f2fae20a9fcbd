"""`compute_mantel_haenszel`: DIF with effect sizes and ETS classes, without a calibration."""

import numpy as np
import pandas as pd

from pyirtq.classical.scored import resolve_category_counts
from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_float_array, make_numbered_names
from pyirtq.core.errors import DataWarning, InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result
from pyirtq.core.tables import check_row_order
from pyirtq.core.types import Array, Bools, Ints, TableLike, VectorLike
from pyirtq.dif.groups import FOCAL, REFERENCE, parse_groups
from pyirtq.dif.mantel_haenszel_statistics import (
    MIN_GROUP_SIZE,
    MantelHaenszelStatistics,
    compute_statistics,
)
from pyirtq.dif.mantel_haenszel_strata import NO_STRATUM, TotalScoreMatcher, stratify_scores
from pyirtq.dif.purification import PassResult, PurificationOptions, UntestableError, purify_items
from pyirtq.dif.study import parse_alpha
from pyirtq.residuals.blocks import NO_GROUP
from pyirtq.responses.blocks import Responses
from pyirtq.responses.categories import Categories
from pyirtq.responses.codes import read_scores

_CLASS_NAMES = np.array(["A", "B", "C", None])
_MIN_MATCHING_ITEMS = 2


class MantelHaenszel(Result):
    """The result of `compute_mantel_haenszel`.

    Attributes
    ----------
    dif_stat : pandas.DataFrame
        A row per item: `id`; for dichotomous items `odds_ratio` (reference over focal), `delta`
        (−2.35 times its logarithm) and `se_delta`; `chi_square` and `p`; `smd`, the focal group's
        mean score minus the matched reference group's, and `effect_size`, which is `smd` in pooled
        standard deviations; `ets_class`; `favours`, the label of the group that does better at
        equal ability; and `n_ref` and `n_foc`, the numbers of matched examinees.
    reference, focal : str
        The labels of the groups.
    excluded_items : list of str
        The items that the purification removed from the total score, in order of removal.
    alpha : float
        The significance level of the classes.
    """

    dif_stat: pd.DataFrame
    reference: str
    focal: str
    excluded_items: list[str]
    alpha: float

    def to_string(self, digits: int = 3) -> str:
        """Return the table of statistics, rounded to `digits` decimals."""
        lines = [
            f"Mantel-Haenszel DIF: reference group {self.reference}, focal group {self.focal}",
            format_table(self.dif_stat.round(digits)),
        ]
        if excluded := np.atleast_1d(self.excluded_items).tolist():
            lines.append(f"Removed from the total score: {', '.join(excluded)}")
        return "\n".join(lines)


@public
def compute_mantel_haenszel(
    data: TableLike,
    group: VectorLike,
    focal_name: VectorLike,
    *,
    score: VectorLike = None,
    purify: bool = False,
    alpha: float = 0.05,
    cats: VectorLike = None,
    missing: VectorLike = None,
) -> MantelHaenszel:
    """Test each item for DIF among examinees with equal total scores, and classify its size.

    Parameters
    ----------
    data : table
        Item scores from 0, examinees × items. Missing responses are left out, and examinees who
        answered different items are matched with allowance for the items' difficulty.
    group : vector
        A label per examinee. All labels but `focal_name` form the reference group.
    focal_name : scalar
        The label of the focal group.
    score : vector, optional
        What to match on, in place of the total score including the item. A score with many
        distinct values is divided into at most 100 groups of equal size.
    purify : bool
        Whether to remove items of class B or C from the total score, one at a time, until no
        other is found. Each item still counts in the total score of its own test.
    alpha : float
        The significance level of the classes.
    cats : vector of int, optional
        Each item's number of score categories. By default its highest score + 1, at least 2.
    missing : scalar or vector, optional
        Codes of missing responses, besides NA.

    Returns
    -------
    MantelHaenszel
        The statistics in `dif_stat`. It has a `plot`.

    Examples
    --------
    >>> from pyirtq import compute_mantel_haenszel, load_lsat6
    >>> result = compute_mantel_haenszel(load_lsat6(), ["a", "b"] * 500, focal_name="b")
    >>> result.dif_stat[["id", "delta", "p", "ets_class"]].round(2)
           id  delta     p ets_class
    0  item.1  -0.10  0.97         A
    1  item.2  -0.02  0.96         A
    2  item.3  -0.07  0.92         A
    3  item.4   0.05  0.97         A
    4  item.5   0.14  0.87         A
    """
    scores = read_scores(data, missing, one_item=True)
    ids = np.array(scores.columns or make_numbered_names("V", scores.shape[1]), dtype=object)
    categories = Categories(resolve_category_counts(scores, cats, ids.tolist()))
    responses = Responses(scores.storage, categories)
    groups = parse_groups(group, focal_name, scores.labels, len(responses), pool_reference=True)
    alpha, purify = parse_alpha(alpha), check_bool(purify, "purify")

    if score is None:
        matcher = TotalScoreMatcher(responses)
        strata = matcher.make_strata(np.ones(len(ids), dtype=bool))
    elif purify:
        raise InputError(t"`purify` changes the total score, which `score` replaces. Omit one.")
    else:
        check_row_order(score, scores.labels, "score")
        values = check_float_array(score, "score", length=len(responses), allow_na=True)
        strata = stratify_scores(values, int((categories.cats - 1).sum()))
    statistics = compute_statistics(responses, strata, groups.codes, alpha)
    excluded: Ints = np.empty(0, dtype=np.intp)
    if purify:
        statistics, excluded = _purify_total_score(
            statistics, responses, matcher, groups.codes, alpha
        )

    _warn_if_incomplete(ids, statistics, (strata == NO_STRATUM) | (groups.codes == NO_GROUP))
    return MantelHaenszel(
        dif_stat=_tabulate_statistics(ids, statistics, groups.labels),
        reference=groups.labels[REFERENCE],
        focal=groups.labels[FOCAL],
        excluded_items=ids[excluded].tolist(),
        alpha=alpha,
    )


def _purify_total_score(
    first: MantelHaenszelStatistics,
    responses: Responses,
    matcher: TotalScoreMatcher,
    group_codes: Ints,
    alpha: float,
) -> tuple[MantelHaenszelStatistics, Ints]:
    """Return the statistics on the purified total score, and the items removed from it."""

    def make_pass(
        statistics: MantelHaenszelStatistics, item_mask: Bools
    ) -> PassResult[MantelHaenszelStatistics, Bools]:
        return PassResult(statistics, statistics.ets_class > 0, statistics.chi_square, item_mask)

    def retest(
        _: Bools, item: int, item_mask: Bools
    ) -> PassResult[MantelHaenszelStatistics, Bools]:
        if item_mask.sum() < _MIN_MATCHING_ITEMS:
            raise UntestableError(t"Fewer than {_MIN_MATCHING_ITEMS} items would be left to match.")
        strata = matcher.make_strata(item_mask)
        return make_pass(compute_statistics(responses, strata, group_codes, alpha), item_mask)

    items = np.arange(len(first.p))
    options = PurificationOptions(purify=True, max_iter=len(items), verbose=False)
    purified = purify_items(make_pass(first, items >= 0), retest, options)
    statistics, anchor_mask = purified.statistics, purified.state
    removed = purified.removed[~anchor_mask[purified.removed]]
    for item in removed:
        strata = matcher.make_strata(anchor_mask | (items == item))
        item_responses = responses.take(items=np.array([item]))
        values = compute_statistics(item_responses, strata, group_codes, alpha)
        for column, value in zip(statistics, values, strict=True):
            column[item] = value[0]
    return statistics, removed


def _tabulate_statistics(
    ids: Array, statistics: MantelHaenszelStatistics, labels: list[str]
) -> pd.DataFrame:
    columns = {"id": ids, **statistics._asdict()}
    counts = {name: columns.pop(name) for name in ("n_ref", "n_foc")}
    direction = np.where(np.isnan(statistics.delta), statistics.smd, statistics.delta)
    favored = np.select([direction < 0, direction > 0], [REFERENCE, FOCAL], -1)
    columns["ets_class"] = pd.array(_CLASS_NAMES[statistics.ets_class], dtype="str")
    columns["favours"] = pd.array(np.array([*labels, None])[favored], dtype="str")
    return pd.DataFrame(columns | counts)


def _warn_if_incomplete(
    ids: Array, statistics: MantelHaenszelStatistics, excluded_mask: Bools
) -> None:
    if excluded_mask.any():
        warn(
            t"{excluded_mask.sum()} of {len(excluded_mask)} examinees were left out: they have no "
            t"response, or NA as `group` or `score`.",
            DataWarning,
        )
    is_small = np.minimum(statistics.n_ref, statistics.n_foc) < MIN_GROUP_SIZE
    reasons = [
        (is_small, f"fewer than {MIN_GROUP_SIZE} examinees of a group have a match in the other"),
        (~is_small & np.isnan(statistics.p), "the item score is constant among matched examinees"),
    ]
    for item_mask, reason in reasons:
        if item_mask.any():
            warn(t"DIF is NA for item {format_values(ids[item_mask])}: {reason}.", ResultWarning)
