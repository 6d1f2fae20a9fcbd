"""Item residuals at given abilities, per person and in groups of similar ability.

Shapes: N respondents, n items of one model that all of them answered, G groups, K categories.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyirtq.core.types import Floats, Ints
from pyirtq.diagnostics.chi_square import (
    compute_clipped_probabilities,
    compute_score_moments,
    compute_x2,
)
from pyirtq.diagnostics.collapsing import merge_rows
from pyirtq.diagnostics.counts import count_in_runs
from pyirtq.irt.bank import ItemBank, ItemGroup
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.numerics.blocks import split_rows, sum_blocks
from pyirtq.residuals.significance import ChiSquareTest, is_level_exceeded
from pyirtq.responses.sparse import UNANSWERED, SparseAnswers, Storage, get_row_answers

_MAX_ACTUAL_LEVEL = 0.1
_QUANTILE_TOLERANCE = 4 * np.finfo(float).eps
_MAX_PROBABILITIES_PER_BLOCK = 2**16


@dataclass(frozen=True)
class GroupingOptions:
    """The rule by which `irtfit` groups respondents."""

    n_groups: int
    equal_frequency: bool
    use_midpoint: bool
    """Whether a group's ability is its interval's midpoint rather than its members' mean."""
    min_expected_count: float


@dataclass(frozen=True, eq=False)
class AbilityGroups:
    """The non-empty ability intervals. All intervals but the last are open on the right."""

    edges: Floats
    """The limits of all intervals, including empty ones."""
    interval_indices: Ints
    """(G,)."""
    sizes: Ints
    """(G,)."""
    theta: Floats
    """(G,) the ability at which the model is evaluated."""
    sd: Floats
    """(G,) the root mean squared distance of the members from `theta`."""


@dataclass(frozen=True, eq=False)
class ItemResiduals:
    """The observed and expected responses to one item."""

    groups: AbilityGroups
    observed: Ints
    """(G, K) counts."""
    prob: Floats
    """(G, K) at each group's ability."""
    se: Floats
    standardized: Floats
    """(G, K) the standard error of a proportion, and its residual in those units."""
    merged_observed: Ints
    merged_expected: Floats
    """(at most G, K) counts, after groups with small cells were merged."""
    outfit: float
    infit: float
    mean_prob: Floats
    """(G, K) averaged over each group's members, by a two-point rule."""

    @property
    def n_free_cells(self) -> int:
        return self.merged_observed.size - len(self.merged_observed)


def compute_item_residuals(
    bank: ItemBank, codes_by_item: Storage, theta: Floats, options: GroupingOptions
) -> list[ItemResiduals]:
    """Return every item's residuals, from (J, N) `codes_by_item` sorted by ascending `theta`."""
    by_item: dict[int, ItemResiduals] = {}
    with limit_blas_threads():
        for items, persons, scores in _batch_by_respondents(bank, codes_by_item):
            item_group = bank.take(items).groups[0]
            residuals = _compute_batch_residuals(item_group, scores, theta[persons], options)
            by_item.update(zip(items.tolist(), residuals, strict=True))
    return [by_item[item] for item in range(len(bank))]


def compute_averaged_fit(
    items: list[ItemResiduals], n_estimated: Ints, min_expected_count: float
) -> ChiSquareTest | None:
    """Return the X² test against the groups' mean probabilities; None if R's bias is negligible.

    That bias comes from evaluating a curve at a group's mean ability, and grows with the sample.
    `n_estimated` is the number of each item's parameters that were estimated from the responses.
    """
    expected = [item.mean_prob * item.groups.sizes[:, None] for item in items]
    noncentrality = np.array(list(map(_compute_noncentrality, items, expected, strict=True)))
    df = np.array([item.n_free_cells for item in items], dtype=float)
    if not is_level_exceeded(ChiSquareTest(noncentrality, df), _MAX_ACTUAL_LEVEL):
        return None
    tables = (
        merge_rows(item.observed, counts, min_expected_count)
        for item, counts in zip(items, expected, strict=True)
    )
    merged_observed, merged_expected, _ = zip(*tables, strict=True)
    df = np.array([table.size - len(table) for table in merged_observed]) - n_estimated
    return ChiSquareTest(compute_x2(merged_observed, merged_expected), df.astype(float))


def _compute_noncentrality(item: ItemResiduals, expected: Floats) -> float:
    """Return the excess of R's X² if the counts are `expected`."""
    r_expected = item.prob * item.groups.sizes[:, None]
    # As in the merged tables, no cell expects less than about one response.
    return float(((expected - r_expected) ** 2 / np.maximum(r_expected, 1)).sum())


def _batch_by_respondents(
    bank: ItemBank, codes_by_item: Storage
) -> Iterator[tuple[Ints, Ints | slice, Ints]]:
    """Yield items, respondents and scores: the complete items by model, each other item alone."""
    has_missing = np.ones(len(bank), dtype=bool)
    if not isinstance(codes_by_item, SparseAnswers):
        has_missing = codes_by_item.min(axis=1) == UNANSWERED
        for group in bank.groups:
            if len(complete_items := group.items[~has_missing[group.items]]):
                yield complete_items, slice(None), codes_by_item[complete_items]
    for item in np.flatnonzero(has_missing).tolist():
        persons, scores = get_row_answers(codes_by_item, item)
        yield np.array([item]), persons, scores[None]


def _compute_batch_residuals(
    items: ItemGroup, scores: Ints, theta: Floats, options: GroupingOptions
) -> Iterator[ItemResiduals]:
    groups = _make_groups(theta, options)
    sizes = groups.sizes[:, None]
    points = np.concatenate([groups.theta, groups.theta - groups.sd, groups.theta + groups.sd])
    prob, below, above = np.split(
        compute_clipped_probabilities(items, points).transpose(1, 2, 0), 3, axis=1
    )
    mean_prob = (below + above) / 2
    observed, expected = count_in_runs(scores, groups.sizes, prob.shape[2]), prob * sizes
    se = np.sqrt(prob * (1 - prob) / sizes)
    tables = zip(observed, prob, se, (observed / sizes - prob) / se, strict=True)
    outfit, infit = _compute_outfit_and_infit(items, scores, theta)
    for index, unmerged in enumerate(tables):
        merged = merge_rows(observed[index], expected[index], options.min_expected_count)[:2]
        yield ItemResiduals(
            groups, *unmerged, *merged, outfit[index], infit[index], mean_prob[index]
        )


def _compute_outfit_and_infit(
    items: ItemGroup, scores: Ints, theta: Floats
) -> tuple[Floats, Floats]:
    def sum_squares(persons: slice) -> Floats:
        residual, variance = compute_score_moments(items, theta[persons])
        residual -= scores[:, persons]
        totals = np.vecdot(residual, residual), variance.sum(axis=1)
        scaled_residual = np.divide(residual, variance, out=variance)
        return np.array([np.vecdot(scaled_residual, residual), *totals])

    blocks = split_rows((len(theta), items.rows.size), _MAX_PROBABILITIES_PER_BLOCK)
    standardized, squared, variance = sum_blocks(sum_squares, blocks)
    return standardized / len(theta), squared / variance


def _make_groups(theta: Floats, options: GroupingOptions) -> AbilityGroups:
    edges = _compute_edges(theta, options)
    bounds = np.concatenate([[0], theta.searchsorted(edges[1:-1]), [len(theta)]])
    occupied = np.flatnonzero(np.diff(bounds))
    sizes = np.diff(bounds)[occupied]
    if options.use_midpoint:
        group_theta = (edges[occupied] + edges[occupied + 1]) / 2
    else:
        group_theta = np.add.reduceat(theta, bounds[occupied]) / sizes
    squares = np.add.reduceat((theta - group_theta.repeat(sizes)) ** 2, bounds[occupied])
    return AbilityGroups(edges, occupied, sizes, group_theta, np.sqrt(squares / sizes))


def _compute_edges(theta: Floats, options: GroupingOptions) -> Floats:
    if options.equal_frequency:
        edges = _compute_quantiles(theta, np.linspace(0, 1, options.n_groups + 1))
    else:
        edges = np.linspace(theta[0], theta[-1], options.n_groups + 1)
    distinct = np.unique(edges)
    # If all abilities are equal, they form one group of zero width.
    return np.asarray(distinct if len(distinct) > 1 else edges[:2])


def _compute_quantiles(sorted_values: Floats, probabilities: Floats) -> Floats:
    """Return R's type 9 quantiles bit for bit, since rounding assigns an ability on an edge."""
    position = 0.375 + probabilities * (len(sorted_values) + 0.25)
    rank = np.floor(position * (1 + _QUANTILE_TOLERANCE)).astype(np.intp)
    weight = position - rank
    lower, upper = sorted_values.take([rank - 1, rank], mode="clip")
    is_interpolated = (weight >= _QUANTILE_TOLERANCE) & (lower != upper)
    return np.asarray(np.where(is_interpolated, (1 - weight) * lower + weight * upper, lower))
