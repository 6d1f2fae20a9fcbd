"""An item fit test that is valid when abilities are estimated from the same responses.

It is a score test for departures from the item's curves: a shift of each category, and a
polynomial trend of the score residual in θ. Each response contributes the posterior mean of
those residuals, which has expectation 0 also under adaptive item selection. Its covariance is
taken over the item's categories, given the examinee's other responses.

Shapes: J items, K categories, Q nodes, d departures; a block has r rows and w columns.
"""

import numpy as np
from numpy.polynomial.legendre import legvander

from pyirtq.core.types import Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.numerics.blocks import map_blocks
from pyirtq.residuals.blocks import NO_GROUP, ItemResponseBlock, make_item_blocks
from pyirtq.residuals.leave_one_out import (
    LeaveOneOutPredictor,
    fit_leave_one_out_predictor,
    impute_extreme_abilities,
)
from pyirtq.residuals.significance import ChiSquareTest, compute_wald_test
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED

_POLYNOMIAL_DEGREE = 4


def compute_leave_one_out_fit(
    bank: ItemBank, responses: Responses, theta: Floats, n_estimated: Ints
) -> ChiSquareTest:
    """Test every item, excluding the persons whose `theta` is NaN unless their score is extreme.

    `n_estimated` is the number of each item's parameters that were estimated from `responses`.
    As many leading departures, which correspond to those parameters, are partialled out.
    """
    theta = impute_extreme_abilities(theta, responses)
    group_codes = np.where(np.isnan(theta), NO_GROUP, 0)
    predictor = fit_leave_one_out_predictor(bank, responses, theta, group_codes)
    blocks = make_item_blocks(bank, responses, group_codes, 1)
    size = bank.cats.max() - 1 + _POLYNOMIAL_DEGREE
    gradient, covariance = np.zeros((len(bank), size)), np.zeros((len(bank), size, size))
    sums = map_blocks(lambda block: _sum_block(predictor, block), blocks)
    for block, (block_gradient, block_covariance) in zip(blocks, sums, strict=True):
        width = block_gradient.shape[1]
        np.add.at(gradient[:, :width], block.items.items, block_gradient)
        np.add.at(covariance[:, :width, :width], block.items.items, block_covariance)

    full = compute_wald_test(gradient, covariance)
    is_estimated = np.arange(size) < n_estimated[:, None]
    nuisance = compute_wald_test(
        gradient, covariance * is_estimated[:, None] * is_estimated[..., None]
    )
    return ChiSquareTest(full.statistic - np.nan_to_num(nuisance.statistic), full.df - nuisance.df)


def _sum_block(predictor: LeaveOneOutPredictor, block: ItemResponseBlock) -> tuple[Floats, Floats]:
    """Return the (r, d) gradient and its (r, d, d) covariance, summed over each row of `block`."""
    curves = predictor.probabilities[block.items.rows].transpose(1, 2, 0)
    _, n_nodes, cats = curves.shape
    scores, trends = np.arange(cats), _make_trends(n_nodes)
    weights, answered = predictor.compute_weights(block), block.scores != UNANSWERED
    gradient, covariance = np.zeros(1), np.zeros(1)
    for score in scores:
        category_residuals = (scores == score)[1:] - curves[..., 1:]
        score_residuals = (score - curves @ scores)[..., None] * trends
        terms = np.dstack([np.ones(curves.shape[:2]), category_residuals, score_residuals])
        integrals = weights @ (curves[..., score, None] * terms)
        prob, weighted = integrals[..., 0], integrals[..., 1:]
        gradient = gradient + np.vecmat((block.scores == score) / prob, weighted)
        covariance = covariance + weighted.mT @ (weighted * (answered / prob)[..., None])
    return gradient, covariance


def _make_trends(n_nodes: int) -> Floats:
    """Return the (Q, degree) trends: linear in θ, then polynomials that are bounded in θ."""
    position = np.linspace(-2, 2, n_nodes)
    return np.column_stack([position, legvander(np.tanh(position), _POLYNOMIAL_DEGREE)[:, 2:]])
