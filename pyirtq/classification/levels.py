"""The probability of each performance level, by Lee's and by Rudner's method.

Shapes: Q abilities, L levels, and so L − 1 cuts. A value on a cut is in the higher level.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats, Ints
from pyirtq.irt.bank import MAX_BLOCK_ELEMENTS, ItemBank
from pyirtq.irt.lord_wingersky import compute_score_distribution
from pyirtq.numerics.blocks import map_blocks, split_rows

_CUT_RELATIVE_TOLERANCE = 1e-13
"""Absorbs the rounding error of a true score that equals a cut."""
_MIN_BLOCK_ROWS = 64


@dataclass(frozen=True, eq=False)
class LevelProbabilities:
    """The true level at each ability, and the distribution of the observed level."""

    level: Ints
    """(Q,) from 0."""
    probabilities: Floats
    """(Q, L)."""

    @cached_property
    def accuracy(self) -> Floats:
        """(Q,) the probability that the observed level is the true level."""
        return self.probabilities[np.arange(len(self.level)), self.level]

    @cached_property
    def consistency(self) -> Floats:
        """(Q,) the probability that two administrations give the same level."""
        return np.asarray(np.einsum("ql,ql->q", self.probabilities, self.probabilities))

    def dichotomize_at(self, cut_index: int) -> LevelProbabilities:
        """Return the two levels below and above the cut at `cut_index`."""
        below = self.probabilities[:, : cut_index + 1].sum(axis=1)
        level = (self.level > cut_index).astype(np.intp)
        return LevelProbabilities(level, np.column_stack([below, 1 - below]))

    def sum_by_level(self, values: Floats) -> Floats:
        """Return the (L,) sums of (Q,) `values` by true level."""
        return np.bincount(self.level, values, self.probabilities.shape[1]).astype(float)

    def compute_confusion(self, weights: Floats) -> Floats:
        """Return the (L, L) proportions under `weights` by true level (rows) and observed level."""
        return np.array([self.sum_by_level(weights * column) for column in self.probabilities.T]).T


def convert_cuts_to_scores(bank: ItemBank, cuts: Floats, name: str) -> Floats:
    """Return the expected summed scores at the abilities `cuts`, which are the argument `name`."""
    scores = bank.compute_expected_total(cuts)
    if (np.diff(scores) < -_CUT_RELATIVE_TOLERANCE * bank.max_score).any():
        raise InputError(
            t"The expected summed score decreases between two cuts of `{name}`, so they cannot "
            t"be converted to the score scale. Check `x` for negative slopes."
        )
    return np.maximum.accumulate(scores)


def round_cuts_up(cuts: Floats) -> Floats:
    """Return the minimum integer score that reaches each of `cuts` on the score scale."""
    return np.asarray(np.ceil(cuts * (1 - _CUT_RELATIVE_TOLERANCE)))


def classify_by_score(
    bank: ItemBank, theta: Floats, cuts: Floats
) -> tuple[LevelProbabilities, Floats]:
    """Return Lee's probabilities for `cuts` on the score scale, and the true scores at `theta`."""
    # Abilities from summed scores or short tests have few distinct values.
    distinct, inverse = np.unique(theta, return_inverse=True)
    width = bank.max_score + 1
    score_levels = np.searchsorted(round_cuts_up(cuts), np.arange(width), "right")
    indicators = np.eye(len(cuts) + 1)[score_levels]

    def compute_block(rows: slice) -> Floats:
        probabilities = compute_score_distribution(bank, distinct[rows]).T @ indicators
        return np.column_stack([bank.compute_expected_total(distinct[rows]), probabilities])

    max_elements = max(MAX_BLOCK_ELEMENTS, _MIN_BLOCK_ROWS * width)
    blocks = split_rows((len(distinct), width), max_elements=max_elements)
    table = np.concatenate(map_blocks(compute_block, blocks))[inverse]
    true_scores = table[:, 0]
    level = np.searchsorted(cuts * (1 - _CUT_RELATIVE_TOLERANCE), true_scores, "right")
    return LevelProbabilities(level, table[:, 1:]), true_scores


def classify_by_estimate(theta: Floats, se: Floats, cuts: Floats) -> LevelProbabilities:
    """Return Rudner's probabilities for estimates that are N(`theta`, `se`²)."""
    probabilities = np.diff(ndtr((cuts[:, None] - theta) / se), axis=0, prepend=0, append=1)
    return LevelProbabilities(np.searchsorted(cuts, theta, "right"), probabilities.T)


def compute_standard_errors(bank: ItemBank, theta: Floats) -> Floats:
    """Return the (Q,) standard errors at `theta` from the test information."""
    blocks = split_rows((len(theta), len(bank.categories.item)), max_elements=MAX_BLOCK_ELEMENTS)
    information = map_blocks(lambda rows: bank.compute_information(theta[rows]).sum(axis=0), blocks)
    return np.asarray(np.concatenate(information) ** -0.5)
