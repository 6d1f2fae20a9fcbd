"""Item parameter drift from posterior pseudo-counts: `pcd2`."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_float
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.dif.formatting import format_single_test_report
from pyirtq.dif.purification import PassResult, parse_purification_options, purify_items
from pyirtq.dif.results import DifResult, Positions, StatisticSpec, make_item_frame, to_positions
from pyirtq.dif.study import Study, check_dichotomous, parse_min_resp, parse_study
from pyirtq.irt.likelihood import compute_posterior
from pyirtq.irt.parse import Fitted, parse_grid_prior, parse_item_bank
from pyirtq.irt.quadrature import Quadrature as AbilityPrior
from pyirtq.numerics.blocks import sum_blocks


class Pcd2First(Result):
    """The statistics with all items in the posteriors."""

    ipd_stat: pd.DataFrame
    ipd_item: Positions


class Pcd2Purified(Result):
    """The statistics after purification; all None without it."""

    ipd_stat: pd.DataFrame | None
    ipd_item: Positions
    n_iter: int | None = r_key("n.iter")
    complete: bool | None


class Pcd2(DifResult):
    """The result of `pcd2`.

    Attributes
    ----------
    no_purify : Pcd2First
        The first pass: the table `ipd_stat`, and the positions `ipd_item` of the flagged items.
    purify : bool
        Whether purification was requested.
    with_purify : Pcd2Purified
        Each item's last pass, with the number of passes `n.iter` and whether the purification is
        `complete`. All components are None without purification.
    crit_val : float or None
        The critical value.
    call : str
        The call as text.
    """

    tests: ClassVar[Mapping[str, StatisticSpec]] = {
        "pcd2": StatisticSpec("Pseudo-count", "D²", "pcd2", None)
    }
    subject: ClassVar[Literal["ipd"]] = "ipd"

    no_purify: Pcd2First
    with_purify: Pcd2Purified
    crit_val: float | None = r_key("crit.val")
    call: str

    def to_string(self, what: Literal["all", "no_purify", "with_purify"] = "all") -> str:
        """Return the report; `what` selects the first pass, the purification or both."""
        return format_single_test_report(self, "pseudo-count D²", ["N", "pcd2"], what)

    def _compute_critical(self, table: pd.DataFrame, test: str, purified: bool) -> float:
        return np.nan if self.crit_val is None else self.crit_val


@public
def pcd2(
    x: TableLike | Fitted,
    data: TableLike,
    D: float = 1,
    item_skip: VectorLike = None,
    missing: VectorLike = None,
    Quadrature: VectorLike = (49, 6),
    weights: TableLike = None,
    group_mean: float = 0,
    group_var: float = 1,
    crit_val: float | None = None,
    min_resp: int | None = None,
    purify: bool = False,
    max_iter: int = 10,
    verbose: bool = True,
) -> Pcd2:
    """Measure how far new responses to each dichotomous item lie from its calibrated curve.

    The pseudo-count D² is the mean squared difference between the curve and the proportions
    correct that the examinees' posteriors imply. It needs no abilities and no reference group,
    but has no known null distribution: the critical value is the caller's.

    Parameters
    ----------
    x : table or fit
        The item parameters from before any drift.
    data : table
        New scores of 0 or 1, a row per examinee and a column per item.
    D, item_skip, missing
        As in `rdif`.
    Quadrature : (int, float)
        The number of evenly spaced ability nodes, and their limit on either side of 0.
    weights : table, optional
        Nodes and weights, in place of `Quadrature`, `group_mean` and `group_var`.
    group_mean, group_var : float
        The normal distribution of the new examinees' abilities.
    crit_val : float, optional
        An item is flagged where D² ≥ `crit_val`. Without it nothing is flagged or purified.
    min_resp : int, optional
        Exclude items with fewer responses.
    purify, max_iter, verbose
        As in `rdif`.

    Returns
    -------
    Pcd2
        The statistics and flagged items, before and after purification.

    Examples
    --------
    >>> from pyirtq import pcd2, rnorm, set_seed, shape_df, simdat
    >>> items = shape_df(cats=[2] * 20, model="2PLM", default_par=True)
    >>> set_seed(1)
    >>> data = simdat(items, rnorm(1000))
    >>> data[:400, 4] = 1  # Four in ten knew item 5 beforehand.
    >>> pcd2(items, data, crit_val=0.01).no_purify.ipd_item
    5
    """
    bank = check_dichotomous(parse_item_bank(x, D), "pcd2")
    study = parse_study(bank, data, missing, item_skip)
    prior = parse_grid_prior(weights, Quadrature, group_mean, group_var)
    limit = None if crit_val is None else _parse_crit_val(crit_val)
    purification = parse_purification_options(purify, max_iter, verbose)
    n = _count_responses(study, parse_min_resp(min_resp))

    def test_items(item_mask: Bools) -> PassResult[Floats, None]:
        d2 = _compute_d2(study, prior, item_mask & (n > 0))
        d2 = np.where(study.skipped | (n == 0), np.nan, d2)
        return PassResult(d2, d2 >= (np.nan if limit is None else limit), d2, None)

    def tabulate(d2: Floats, last_pass: Ints | None = None) -> dict[str, pd.DataFrame]:
        return {"ipd_stat": make_item_frame(bank.ids, {"pcd2": d2, "N": n}, last_pass)}

    first = test_items(np.ones(len(n), dtype=bool))
    before, after = tabulate(first.statistics) | {"ipd_item": to_positions(first.flagged)}, {}
    if purification.purify and limit is not None:
        purified = purify_items(first, lambda _state, _item, mask: test_items(mask), purification)
        after = tabulate(purified.statistics, purified.last_pass) | purified.make_components("ipd")
    return Pcd2.assemble(before, after, purification.purify, {"crit.val": limit})


def _parse_crit_val(crit_val: VectorLike) -> float:
    if isinstance(crit_val, str):
        raise InputError(t"`crit_val` is the text {crit_val!r}; give a number.")
    return check_float(crit_val, "crit_val", minimum=0, allow_inf=True)


def _count_responses(study: Study, min_resp: float) -> Ints:
    """Return each item's number of responses, or 0 if it is below `min_resp`."""
    n = study.responses.count_item_responses()
    if (unanswered := n == 0).any():
        warn(t"`data` has no response to {study.format_items(unanswered)}; D² is NaN.", DataWarning)
    if (excluded := (n > 0) & (n < min_resp)).any():
        warn(
            t"Left out for fewer than `min_resp` = {min_resp:g} responses: "
            t"{study.format_items(excluded)}.",
            DataWarning,
        )
    return np.where(excluded, 0, n)


def _compute_d2(study: Study, prior: AbilityPrior, item_mask: Bools) -> Floats:
    """Return every item's D², with only the items in `item_mask` in the posteriors."""
    responses, categories = study.responses, study.bank.categories
    log_prob, log_prior = study.bank.compute_log_probabilities(prior.nodes), np.log(prior.weights)
    # Zeroing an item's log-likelihood terms excludes it without copying the data.
    masked_log_prob = log_prob * item_mask[categories.item, None]

    def compute_pseudo_counts(rows: slice) -> Floats:
        indicators = responses.make_indicators(rows)
        posterior, _ = compute_posterior(indicators, masked_log_prob, log_prior)
        return indicators.sum_by_category(posterior)

    counts = sum_blocks(compute_pseudo_counts, responses.split_persons(len(prior.nodes)))
    n_correct, n_answered = counts[1::2], categories.sum_by_item(counts)
    squares = n_answered * (n_correct / n_answered - np.exp(log_prob[1::2])) ** 2
    return np.asarray(squares.sum(axis=1, where=n_answered > 0) / n_answered.sum(axis=1))
