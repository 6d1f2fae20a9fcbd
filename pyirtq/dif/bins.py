"""CATSIB's matching: response counts in equal-width bins of ability.

Shapes: N persons, J items, at most B bins; an axis of 2 is the reference, then the focal group.

With the examinees sorted by ability, a bin is a range of ranks. Cumulative counts are computed
once, so each candidate number of bins needs only a lookup at its edges.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.numerics.blocks import ELEMENTS_PER_BLOCK, map_blocks, split_rows
from pyirtq.residuals.blocks import ResponseRuns, is_mostly_missing, sort_into_runs
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED

type _CumulativeCounter = Callable[[Ints, Ints], tuple[Ints, Ints]]
"""For j items and k ranks, (j, 2, k) cumulative counts of all and of correct responses."""


@dataclass(frozen=True)
class BinRule:
    """An item gets the maximum number of bins at which few enough responses are in small bins."""

    max_bins: int
    min_bins: int
    min_size: int
    max_loss: float

    def get_usable_mask(self, n: Ints) -> Bools:
        """Return the (j, 1, B) mask of the bins whose counts `n` suffice in both groups."""
        return np.asarray(n.min(axis=1, keepdims=True) >= self.min_size)

    def is_met(self, n: Ints) -> Bools:
        """Return for each of j items whether usable bins contain enough of its counts `n`."""
        retained = (n * self.get_usable_mask(n)).sum(axis=2) / n.sum(axis=2)
        return np.asarray((retained >= 1 - self.max_loss).all(axis=1))


class BinCounts(NamedTuple):
    """Each item's bins. Bins that are too small, and padding, have counts of 0."""

    edges: Floats
    """(J, B + 1)."""
    n: Ints
    """(J, 2, B) responses."""
    n_correct: Ints
    """(J, 2, B) correct responses."""
    has_both_groups: Bools
    """(J,) whether both groups answered the item at all."""


type BinCounter = Callable[[Floats, BinRule], BinCounts]


def make_bin_counter(responses: Responses, group_codes: Ints) -> BinCounter:
    """Return a function that counts `responses` by item, group and bin of (N,) abilities.

    Persons whose ability is NaN are excluded.
    """
    if is_mostly_missing(responses):
        count_bins = partial(_count_runs, sort_into_runs(responses, group_codes, 2))
    else:
        blocks = split_rows(responses.codes.shape)
        codes_by_item = np.hstack(
            [np.ascontiguousarray(responses.codes[rows].T) for rows in blocks]
        )
        count_bins = partial(_count_dense, codes_by_item, group_codes)
    return lambda theta, rule: count_bins(_CandidateBinnings(theta, rule))


class _CandidateBinnings:
    """The candidate numbers of bins, with their edges as abilities and as ranks."""

    def __init__(self, theta: Floats, rule: BinRule) -> None:
        self.rule, self.n_persons = rule, len(theta)
        self.order = np.argsort(theta)[: np.count_nonzero(~np.isnan(theta))]
        sorted_theta = theta[self.order]
        bin_counts = range(rule.max_bins, rule.min_bins - 1, -1)
        self.edges = [
            np.linspace(sorted_theta[0], sorted_theta[-1], n_bins + 1) for n_bins in bin_counts
        ]
        self.ranks = [
            np.append(0, sorted_theta.searchsorted(row[1:], "right")) for row in self.edges
        ]

    def select_bins(self, count_cumulative: _CumulativeCounter, n_items: int) -> BinCounts:
        """Assign each item the first number of bins that meets the rule, or else the last."""
        rule, items = self.rule, np.arange(n_items)
        edges = np.full((n_items, rule.max_bins + 1), np.nan)
        n, n_correct = np.zeros((2, n_items, 2, rule.max_bins), dtype=np.intp)
        totals, _ = count_cumulative(items, np.array([0, len(self.order)]))
        has_both_groups = np.asarray(np.diff(totals).all(axis=(1, 2)))
        pending_items = items[has_both_groups]
        for candidate_edges, ranks in zip(self.edges, self.ranks, strict=True):
            if not len(pending_items):
                break
            n_bins = len(candidate_edges) - 1
            n_responses, correct = count_cumulative(pending_items, ranks)
            sizes = np.diff(n_responses)
            finished_mask = rule.is_met(sizes) | (n_bins == rule.min_bins)
            if finished_mask.any():
                finished_items = pending_items[finished_mask]
                usable = rule.get_usable_mask(sizes[finished_mask])
                edges[finished_items, : n_bins + 1] = candidate_edges
                n[finished_items, :, :n_bins] = sizes[finished_mask] * usable
                n_correct[finished_items, :, :n_bins] = np.diff(correct[finished_mask]) * usable
                pending_items = pending_items[~finished_mask]
        return BinCounts(edges, n, n_correct, has_both_groups)


def _count_dense(codes_by_item: Ints, group: Ints, candidates: _CandidateBinnings) -> BinCounts:
    """Count the (J, N) `codes_by_item` within the segments between all candidates' edges."""
    bounds = np.unique(np.concatenate(candidates.ranks))
    segment = np.repeat(np.arange(1, len(bounds)), np.diff(bounds))
    # Excluded persons form a third group. The last axis is the code: missing, 0 or 1.
    shape = (3, len(bounds), 3)
    offset = np.full(len(group), 2 * len(bounds))
    offset[candidates.order] = group[candidates.order] * len(bounds) + segment
    offset = 3 * offset - UNANSWERED

    def accumulate_counts(scores: Ints) -> Ints:
        counts = np.bincount(offset + scores, minlength=np.prod(shape)).reshape(shape)
        n_incorrect, n_correct = counts[:2, :, 1], counts[:2, :, 2]
        return np.cumsum([n_incorrect + n_correct, n_correct], axis=2, dtype=np.int32)

    table = np.stack(map_blocks(accumulate_counts, list(codes_by_item)), axis=1)

    def count_cumulative(items: Ints, ranks: Ints) -> tuple[Ints, Ints]:
        n_responses, correct = table.take(bounds.searchsorted(ranks), axis=3)[:, items]
        return n_responses, correct

    return candidates.select_bins(count_cumulative, len(codes_by_item))


def _count_runs(runs: ResponseRuns, candidates: _CandidateBinnings) -> BinCounts:
    """Count by sorting each of `runs` by ability rank, and searching it for the edges."""
    n_ranks = len(candidates.order) + 1
    rank = np.full(candidates.n_persons, n_ranks - 1)
    rank[candidates.order] = np.arange(n_ranks - 1)

    def count_bins(block: range) -> BinCounts:
        starts = runs.starts[2 * block.start : 2 * block.stop + 1]
        elements = slice(starts[0], starts[-1])
        offsets = n_ranks * np.arange(2 * len(block))
        keys = np.repeat(offsets, np.diff(starts)) + rank[runs.person[elements]]
        keys = np.sort(2 * keys + runs.score[elements])  # The lowest bit stores the score.
        keys, cumulative_correct = keys >> 1, np.append(0, np.cumsum(keys & 1))

        def count_cumulative(items: Ints, ranks: Ints) -> tuple[Ints, Ints]:
            indices = keys.searchsorted(offsets.reshape(-1, 2, 1)[items] + ranks)
            return indices, cumulative_correct[indices]

        return candidates.select_bins(count_cumulative, len(block))

    item_starts = runs.starts[::2]
    first_items = np.flatnonzero(
        np.diff(item_starts[:-1] // ELEMENTS_PER_BLOCK, prepend=-1)
    ).tolist()
    blocks = [range(*ends) for ends in pairwise([*first_items, len(item_starts) - 1])]
    return BinCounts(*map(np.concatenate, zip(*map_blocks(count_bins, blocks), strict=True)))
