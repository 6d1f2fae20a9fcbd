"""The distribution of the summed score: Lord and Wingersky's recursion.

Scores run along the first axis; any further axes, such as Q abilities, are batch axes.
"""

from collections.abc import Iterable
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pyirtq.core.types import Floats
from pyirtq.irt.bank import MAX_BLOCK_ELEMENTS, ItemBank
from pyirtq.numerics.blocks import map_blocks, split_rows

_MIN_CONVOLVE_LENGTH = 100
"""The length from which `np.convolve` by column is faster than one `einsum`."""
_MIN_NODES_PER_BLOCK = 64


def convolve_scores(first: Floats, second: Floats) -> Floats:
    """Return the (S + K − 1, Q) distribution of the sum of (S, Q) `first` and (K, Q) `second`."""
    longer, shorter = (first, second) if len(first) >= len(second) else (second, first)
    n_totals, margin = len(longer) + len(shorter) - 1, len(shorter) - 1
    if len(shorter) >= _MIN_CONVOLVE_LENGTH:
        columns = (np.ascontiguousarray(p.reshape(len(p), -1).T) for p in (longer, shorter))
        totals = np.array(list(map(np.convolve, *columns, strict=True)))
        return totals.T.reshape(n_totals, *longer.shape[1:])
    padded = np.zeros((n_totals + margin, *longer.shape[1:]))
    padded[margin:n_totals] = longer
    shifted = as_strided(
        padded, (n_totals, len(shorter), *longer.shape[1:]), (padded.strides[0], *padded.strides)
    )
    return np.asarray(np.einsum("sk...,k...->s...", shifted, shorter[::-1]))


def convolve_items(items: Iterable[Floats]) -> Floats:
    """Return the (max score + 1, Q) distribution of the sum of the (K, Q) `items`."""
    by_length: dict[int, list[Floats]] = {}
    for item in items:
        by_length.setdefault(len(item), []).append(item)
    return reduce(
        convolve_scores,
        (_convolve_pairwise(np.stack(batch, axis=1)) for batch in by_length.values()),
    )


def compute_score_distribution(bank: ItemBank, theta: Floats) -> Floats:
    """Return the (max score + 1, Q) probability of each summed score at each `theta`."""

    def compute_block(nodes: slice) -> Floats:
        by_group = (group.compute_probabilities(theta[nodes]) for group in bank.groups)
        return reduce(convolve_scores, map(_convolve_pairwise, by_group))

    width = bank.max_score + len(bank)
    blocks = split_rows((len(theta), width), max(MAX_BLOCK_ELEMENTS, _MIN_NODES_PER_BLOCK * width))
    return np.hstack(map_blocks(compute_block, blocks))


def _convolve_pairwise(prob: Floats) -> Floats:
    """Return the distribution of the sum of n scores, given as (K, n, Q), by tree reduction."""
    remainders = []
    while (count := prob.shape[1]) > 1:
        half = count // 2
        if count % 2:
            remainders.append(prob[:, -1])
        prob = convolve_scores(prob[:, :half], prob[:, half : 2 * half])
    return reduce(convolve_scores, [*remainders, prob[:, 0]])
