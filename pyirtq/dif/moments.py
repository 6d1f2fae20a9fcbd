"""Moments of raw and squared residuals by item and group, and the tests of their contrasts.

A residual is a score minus its expectation, or the vector of category indicators minus their
probabilities. Shapes: J items, G groups, K categories, and W residuals per response.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.numerics.blocks import map_blocks
from pyirtq.residuals.blocks import ItemResponseBlock
from pyirtq.residuals.significance import ChiSquareTest, compute_wald_test
from pyirtq.responses.sparse import UNANSWERED

RAW, SQUARED = 0, 1
POWERS = frozendict(r=slice(0, 1), s=slice(1, 2), rs=slice(0, 2))
"""Each test's slice of the axis of raw and squared residuals, by the suffix of its name."""


class ResidualMoments(NamedTuple):
    """Each group's mean raw and squared residuals, and their distribution without DIF.

    NaN where a group has no responses. An item with fewer than W residuals is padded with 0.
    """

    n: Ints
    """(J, G) response counts."""
    observed: Floats
    """(J, G, 2, W)."""
    expected: Floats
    """(J, G, 2, W)."""
    covariance: Floats
    """(J, G, 2, W, 2, W)."""


def compute_moments(
    blocks: list[ItemResponseBlock],
    predict: Callable[[ItemResponseBlock], Floats],
    person_mask: Bools,
    shape: tuple[int, int, int],
) -> ResidualMoments:
    """Return the moments of the residuals from `predict`, over the persons in `person_mask`.

    `predict` returns a block's (K, r, w) category probabilities, and `shape` is (J, G, W). With
    W > 1, an item of more than two categories has a residual for each.
    """
    n_items, n_groups, n_residuals = shape
    includes_all = person_mask.all()

    def sum_block(block: ItemResponseBlock) -> ResidualMoments:
        prob, valid = predict(block), block.scores != UNANSWERED
        if not includes_all:
            valid &= person_mask[block.persons]
        if not valid.all():
            prob *= valid  # With probabilities and score 0, an element adds 0 to every sum.
        n = valid.sum(axis=1)
        if len(prob) > 2 and n_residuals == 1:
            return ResidualMoments(n, *_sum_score_residuals(prob, block.scores * valid))
        # A dichotomous item needs only category 1, whose indicator is the score.
        categories = np.arange(len(prob) == 2, len(prob), dtype=block.scores.dtype)
        indicators = (block.scores == categories[:, None, None]) & valid
        return ResidualMoments(n, *_sum_category_residuals(prob[categories[0] :], indicators))

    n = np.zeros((n_items, n_groups), dtype=np.intp)
    observed, expected = np.zeros((2, *n.shape, 2, n_residuals))
    covariance = np.zeros((*n.shape, 2, n_residuals, 2, n_residuals))
    for block, sums in zip(blocks, map_blocks(sum_block, blocks), strict=True):
        index, width = (block.items.items, block.group), sums.observed.shape[-1]
        np.add.at(n, index, sums.n)
        np.add.at(observed[..., :width], index, sums.observed)
        np.add.at(expected[..., :width], index, sums.expected)
        np.add.at(covariance[..., :width, :, :width], index, sums.covariance)
    size = n[:, :, None, None]
    covariance /= size[..., None, None] ** 2
    return ResidualMoments(n, observed / size, expected / size, covariance)


def _sum_score_residuals(prob: Floats, scores: Ints) -> tuple[Floats, Floats, Floats]:
    """Return the row sums of the score residual's moments, from (K, r, w) `prob`."""
    values = np.arange(len(prob), dtype=float)
    mean = np.tensordot(values, prob, axes=1)
    residual, deviation = scores - mean, values[:, None, None] - mean
    weighted = prob * deviation
    variance = np.einsum("krw,krw->rw", weighted, deviation)
    excess = deviation**2 - variance
    raw = variance.sum(axis=1)
    mixed = np.vecdot(weighted, excess).sum(axis=0)
    squared = np.vecdot(prob * excess, excess).sum(axis=0)
    observed = np.stack([residual.sum(axis=1), np.vecdot(residual, residual)], axis=1)
    expected = np.stack([np.zeros_like(raw), raw], axis=1)
    covariance = np.stack([raw, mixed, mixed, squared], axis=1)
    return observed[..., None], expected[..., None], covariance.reshape(-1, 2, 1, 2, 1)


def _sum_category_residuals(prob: Floats, indicators: Bools) -> tuple[Floats, Floats, Floats]:
    """Return the row sums of the category residuals' moments, from (W, r, w) arrays.

    For an indicator y, (y − p)² − p(1 − p) = (1 − 2p)(y − p). So every covariance is the
    multinomial one, times the factor 1 − 2p for each squared residual.
    """
    width, n_rows, _ = prob.shape
    residual, complement = indicators - prob, 1 - prob
    variance, factor = prob * complement, complement - prob
    skew = variance * factor
    raw, mixed, squared = variance.sum(axis=2), skew.sum(axis=2), np.vecdot(skew, factor)
    covariance = np.empty((n_rows, 2, width, 2, width))
    if width > 1:
        loadings = np.concatenate([prob, prob * factor]).transpose(1, 0, 2)
        covariance[:] = -(loadings @ loadings.mT).reshape(covariance.shape)
    diagonal = np.arange(width)
    within_category = np.stack([raw, mixed, mixed, squared], axis=2)
    covariance[:, :, diagonal, :, diagonal] = within_category.reshape(width, n_rows, 2, 2)
    observed = np.stack([residual.sum(axis=2).T, np.vecdot(residual, residual).T], axis=1)
    return observed, np.stack([np.zeros_like(raw.T), raw.T], axis=1), covariance


def compute_contrast_test(moments: ResidualMoments, powers: slice) -> ChiSquareTest:
    """Test that every focal group's deviation from the model equals the reference group's."""
    n_items, n_groups = moments.n.shape
    deviation = (moments.observed - moments.expected)[:, :, powers].reshape(n_items, n_groups, -1)
    size = deviation.shape[2]
    by_group = _drop_redundant_category(moments.covariance)[:, :, powers, :, powers]
    by_group = by_group.reshape(n_items, n_groups, size, size)
    contrasts = (deviation[:, 1:] - deviation[:, :1]).reshape(n_items, -1)
    reference = np.tile(by_group[:, 0], (n_groups - 1, n_groups - 1))
    focal = np.einsum("jgab,gh->jgahb", by_group[:, 1:], np.eye(n_groups - 1))
    return compute_wald_test(contrasts, reference + focal.reshape(reference.shape))


def compute_z_statistics(moments: ResidualMoments) -> Floats:
    """Return (J, 2) z of the raw and squared score residuals, group 1 minus group 0."""
    deviation = (moments.observed - moments.expected)[..., 0]
    variance = moments.covariance[:, :2, :, 0, :, 0].sum(axis=1).diagonal(axis1=1, axis2=2)
    return np.asarray((deviation[:, 1] - deviation[:, 0]) / np.sqrt(variance))


def _drop_redundant_category(covariance: Floats) -> Floats:
    """Zero one raw category residual, as they sum to 0; the largest gives the best conditioning."""
    variance = np.einsum("jgkk->jk", covariance[:, :, RAW, :, RAW])
    items = np.flatnonzero((variance > 0).sum(axis=1) > 1)
    dropped = variance[items].argmax(axis=1)
    reduced = covariance.copy()
    reduced[items, :, RAW, dropped] = reduced[items, :, :, :, RAW, dropped] = 0
    return reduced
