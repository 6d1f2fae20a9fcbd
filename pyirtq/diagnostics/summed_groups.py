"""Observed and expected item scores among examinees of equal summed score.

Shapes: S + 1 summed scores, K categories of an item, n items of one model, Q nodes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pyirtq.core.errors import InputError
from pyirtq.core.types import Array, Floats, Ints
from pyirtq.diagnostics.chi_square import compute_clipped_probabilities, compute_x2
from pyirtq.diagnostics.collapsing import merge_categories, merge_rows
from pyirtq.diagnostics.counts import count_in_runs, transpose_in_order
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.lord_wingersky import convolve_items, convolve_scores
from pyirtq.irt.quadrature import Quadrature
from pyirtq.numerics.blocks import split_rows
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import expand_storage

_MAX_ITEMS_PER_BATCH = 64


@dataclass(frozen=True, eq=False)
class SummedTable:
    """One item's counts after merging, (rows, at most K); NaN pads a row with fewer cells."""

    observed: Array
    expected: Floats
    summed_scores: Ints | None
    """The summed score that labels each row; None for a polytomous item."""

    @property
    def n_free_cells(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.expected))) - len(self.expected)

    def is_testable(self, min_count: float) -> bool:
        """Return whether some row has two expected counts of at least `min_count`."""
        return bool((np.count_nonzero(self.expected >= min_count, axis=1) > 1).any())


def make_summed_tables(
    bank: ItemBank, responses: Responses, prior: Quadrature, min_count: float
) -> list[SummedTable]:
    """Return the table of each of two or more items. A missing response counts as 0."""
    examinee_counts = np.bincount(responses.sum_scores, minlength=bank.max_score + 1)
    # On a narrow integer type, NumPy's stable sort is a radix sort.
    order = responses.sum_scores.astype(np.min_scalar_type(bank.max_score)).argsort(kind="stable")
    codes_by_item = expand_storage(transpose_in_order(responses.codes, order))
    batches = list(_split_item_batches(bank, prior.nodes))
    other_sums = _convolve_other_batches([prob for _, prob in batches], prior)
    tables: dict[int, SummedTable] = {}
    for (items, prob), base in zip(batches, other_sums, strict=True):
        # The minimum and maximum summed scores determine the responses, so they are dropped.
        observed = count_in_runs(codes_by_item[items], examinee_counts, len(prob))[:, 1:-1]
        expected = _compute_expected_counts(
            prob, _convolve_others_pairwise(prob, base), examinee_counts[1:-1]
        )
        for item, item_observed, item_expected in zip(
            items.tolist(), observed, expected, strict=True
        ):
            tables[item] = _merge_table(item_observed, item_expected, min_count)
    return [tables[item] for item in range(len(bank))]


def compute_sx2(tables: Sequence[SummedTable]) -> Floats:
    """Return the S-X² of each of `tables`."""
    return compute_x2([table.observed for table in tables], [table.expected for table in tables])


def _split_item_batches(bank: ItemBank, nodes: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Yield batches of items of one model, with their (K, n, Q) probabilities at `nodes`."""
    for group in bank.groups:
        prob = compute_clipped_probabilities(group, nodes)
        for members in split_rows((len(group.items), 1), max_elements=_MAX_ITEMS_PER_BATCH):
            yield group.items[members], prob[:, members]


def _convolve_other_batches(batches: list[Floats], prior: Quadrature) -> Iterable[Floats]:
    """Return, per (K, n, Q) batch, the joint distribution of the others' sum and the node."""
    if len(batches) == 1:
        return [prior.weights[None]]
    sums = [convolve_items(prob.swapaxes(0, 1)) for prob in batches]
    return _convolve_others(sums, prior.weights[None])


def _convolve_others(distributions: Sequence[Floats], base: Floats) -> Iterator[Floats]:
    """Yield, for each of `distributions`, the convolution of `base` with all the others.

    The recursion halves the list. Deconvolution of the total would lose precision in the tails.
    """
    if len(distributions) == 1:
        yield base
        return
    left, right = distributions[: len(distributions) // 2], distributions[len(distributions) // 2 :]
    yield from _convolve_others(left, convolve_items([base, *right]))
    yield from _convolve_others(right, convolve_items([base, *left]))


def _convolve_others_pairwise(distributions: Floats, base: Floats) -> Floats:
    """Return `_convolve_others` of (K, n, Q) `distributions` as one array, recursing on pairs."""
    cats, n_items, n_nodes = distributions.shape
    if n_items == 1:
        return base[:, None]
    if n_items % 2:
        point_mass_at_zero = np.zeros((cats, 1, n_nodes))
        point_mass_at_zero[0] = 1
        distributions = np.hstack([distributions, point_mass_at_zero])
    left, right = np.split(distributions, 2, axis=1)
    other_pairs = _convolve_others_pairwise(convolve_scores(left, right), base)
    rest_scores = np.hstack(
        [convolve_scores(other_pairs, right), convolve_scores(other_pairs, left)]
    )
    return rest_scores[: len(base) + (n_items - 1) * (cats - 1), :n_items]


def _compute_expected_counts(prob: Floats, rest_scores: Floats, examinee_counts: Ints) -> Floats:
    """Return the (n, S − 1, K) expected counts at the inner summed scores.

    `rest_scores` has, for each item, the joint distribution of the other items' sum and the node.
    """
    cats, n_items, _ = prob.shape
    joint = np.zeros((n_items, len(examinee_counts) + 2, cats))
    for score in range(cats):
        joint[:, score : score + len(rest_scores), score] = np.einsum(
            "nq,snq->ns", prob[score], rest_scores
        )
    marginal = joint[0, 1:-1].sum(axis=1)
    zero_probability_mask = marginal < np.finfo(float).tiny
    if examinee_counts[zero_probability_mask].any():
        summed_score = np.argmax(zero_probability_mask & (examinee_counts > 0)) + 1
        raise InputError(
            t"`data` has the summed score {summed_score}, which "
            t"the items in `x` rule out at every node of the prior. Check the item "
            t"parameters, or widen `norm_prior` or `weights`."
        )
    marginal[zero_probability_mask] = 1
    return joint[:, 1:-1] / marginal[:, None] * examinee_counts[:, None]


def _merge_table(observed: Array, expected: Floats, min_count: float) -> SummedTable:
    n_rows, cats = expected.shape
    if cats == 2:
        observed, expected, rows = merge_rows(observed, expected, min_count)
        return SummedTable(observed, expected, rows + 1)
    # Each of the outer K − 1 summed scores excludes some category, so they are pooled. On a very
    # short test the two pooled ranges overlap and form one row.
    starts = [0, *range(cats - 1, n_rows - cats + 2)]
    observed, expected = (np.add.reduceat(table, starts) for table in (observed, expected))
    occupied = observed.any(axis=1)
    return SummedTable(*merge_categories(observed[occupied], expected[occupied], min_count), None)
