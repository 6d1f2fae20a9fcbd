"""Each item's mean squares, at given abilities and given the examinee's other responses.

Shapes: N persons, J items; a block has r rows and w columns, and its items have K categories.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from pyirtq.core.types import Floats
from pyirtq.diagnostics.posteriors import Posteriors
from pyirtq.diagnostics.samples import MIN_PERSON_COUNT, CalibratedSample, split_responses
from pyirtq.diagnostics.score_residuals import (
    compute_squared_residuals,
    get_response_mask,
    make_scored_blocks,
)
from pyirtq.irt.models import compute_mean_score
from pyirtq.numerics.blocks import map_blocks
from pyirtq.residuals.blocks import ItemResponseBlock
from pyirtq.residuals.leave_one_out import LeaveOneOutPredictor

_MIN_PROBABILITY = 1e-40
"""Keeps the ratios of category probabilities finite."""
_SUM_COUNT = 7


class MeanSquares(NamedTuple):
    """(J,) arrays; NaN for an item with too few responses."""

    infit: Floats
    outfit: Floats
    adjusted_infit: Floats
    infit_z: Floats
    """Wilson and Hilferty's standardization of `adjusted_infit`."""


def compute_mean_squares(
    sample: CalibratedSample, theta: Floats, posteriors: Posteriors
) -> MeanSquares:
    """Return the mean squares over the persons with two responses and a `theta` that is not NaN."""
    bank, responses = sample.bank, sample.responses
    theta = np.where(responses.n_answered > 1, theta, np.nan)
    curves = bank.compute_probabilities(posteriors.nodes) + _MIN_PROBABILITY
    totals = np.zeros((len(bank), _SUM_COUNT))
    for rows, chunk in split_responses(responses):
        predictor = LeaveOneOutPredictor(posteriors.weights[rows], curves)
        blocks = make_scored_blocks(bank, chunk, theta[rows])
        sum_block = partial(_sum_block, theta[rows], sample.frequencies[rows], predictor)
        for block, sums in zip(blocks, map_blocks(sum_block, blocks), strict=True):
            np.add.at(totals, block.items.items, sums)
    totals[totals[:, 0] < MIN_PERSON_COUNT] = np.nan
    n, squared, variance, standardized, other_squared, other_variance, square_variance = totals.T
    adjusted, sd = other_squared / other_variance, np.sqrt(square_variance) / other_variance
    z = (np.cbrt(adjusted) - 1) * 3 / sd + sd / 3
    return MeanSquares(squared / variance, standardized / n, adjusted, z)


def _sum_block(
    theta: Floats, frequencies: Floats, predictor: LeaveOneOutPredictor, block: ItemResponseBlock
) -> Floats:
    """Return the (r, 7) sums of each row of `block`, as `compute_mean_squares` unpacks them."""
    probabilities = block.items.compute_probabilities(theta[block.persons])
    predicted = predictor.compute_probabilities(block)
    leave_one_out = compute_squared_residuals(predicted, block.scores)
    terms = [
        *compute_squared_residuals(probabilities, block.scores),
        leave_one_out.squared,
        leave_one_out.variance,
        _compute_square_variance(predicted, leave_one_out.variance),
    ]
    weights, mask = frequencies[block.persons], get_response_mask(block)
    if mask is not None:
        weights = weights * mask
    counts = np.broadcast_to(weights.sum(axis=-1), len(block.scores))
    return np.column_stack([counts, *(np.vecdot(values, weights) for values in terms)])


def _compute_square_variance(probabilities: Floats, variance: Floats) -> Floats:
    """Return the (r, w) variance of a squared residual under the (K, r, w) `probabilities`."""
    if len(probabilities) == 2:
        return variance * (1 - 4 * variance)
    expected, total = compute_mean_score(probabilities), np.zeros(variance.shape)
    for score, probability in enumerate(probabilities):
        total += probability * ((score - expected) ** 2 - variance) ** 2
    return total
