"""Abilities from another test, treated as one more indicator of the latent ability.

Their quantile bin is an item with unknown category curves, which are the same in all groups. This
needs no standard errors, and holds for any estimator and any shape of its error.

Shapes: N persons, Q nodes, B bins, G groups, C score categories over all items.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax

from pyirtq.core.types import Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.likelihood import compute_posterior
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.residuals.blocks import NO_GROUP, ItemResponseBlock
from pyirtq.residuals.leave_one_out import compute_likelihoods
from pyirtq.responses.blocks import Responses

_MAX_BINS = 20
_MIN_PERSONS_PER_BIN = 50
_START_CORRELATION = 0.85
_STANDARD_NODES = np.linspace(-3, 3, 15)
_DECONVOLUTION_ITERATIONS = 30
_NORMAL_ITERATIONS = 25
_NONPARAMETRIC_ITERATIONS = 10
_MIN_COUNT = 1e-12
_PSEUDO_COUNT = 0.01
_ITERATIONS_TIMES_TEST_LENGTH = 300
"""EM converges in proportion to the test length, and later iterations only fit noise."""
_ITERATION_LIMITS = (4, 25)


@dataclass(frozen=True, eq=False)
class ScoreBinPredictor:
    """The distribution of each response, given the examinee's group and bin."""

    strata: Ints
    """(N,) the index of each person's combination of group and bin; −1 if excluded."""
    probabilities: Floats
    """(C, G B) by stratum."""

    def compute_probabilities(self, block: ItemResponseBlock) -> Floats:
        """Return the (K, r, w) category probabilities of `block`."""
        return self.probabilities[block.items.rows[..., None], self.strata[block.persons]]


def fit_score_bin_predictor(
    bank: ItemBank, responses: Responses, theta: Floats, group_codes: Ints
) -> ScoreBinPredictor:
    """Estimate the bins' curves from all responses, then each group's distribution from its bins.

    The groups are thus compared by `theta` alone, and DIF in many items is not taken for a
    difference in ability. Persons whose `theta` is NaN are excluded.
    """
    included = ~np.isnan(theta) & (group_codes != NO_GROUP)
    theta, group_codes = theta[included], group_codes[included]
    nodes, probabilities, likelihood = compute_likelihoods(bank, responses, theta)
    bins = _assign_quantile_bins(theta)
    shape = (int(group_codes.max()) + 1, int(bins.max()) + 1)
    strata = np.full(len(included), -1)
    strata[included] = np.ravel_multi_index((group_codes, bins), shape)
    by_stratum = [likelihood[strata == stratum] for stratum in range(np.prod(shape))]
    with limit_blas_threads():
        counts = _estimate_node_counts(by_stratum, shape, nodes)
    curves, distributions = counts.sum(axis=0) / counts.sum(axis=(0, 1)), counts.sum(axis=1)
    for _ in range(_DECONVOLUTION_ITERATIONS):
        distributions *= counts.sum(axis=2) / (distributions @ curves.T) @ curves
    posterior = (distributions[:, None] * curves).reshape(-1, len(nodes))
    return ScoreBinPredictor(strata, probabilities @ posterior.T / posterior.sum(axis=1))


def combine_with_responses(
    theta: Floats, responses: Responses, group_codes: Ints, *, is_indicator: bool
) -> Floats:
    """Return (N,) posterior means of the ability, from nonparametric item curves fitted by EM.

    They are nearly sufficient for the ability, so given them, responses to an item without DIF are
    independent of the group. `theta` starts the estimation, and enters the posterior if
    `is_indicator`. `group_codes` are from 0, and enter the fit but not the result.
    """
    bins, categories = _assign_quantile_bins(theta), responses.categories
    indicators = responses.make_indicators(slice(0, len(responses)))
    posterior, bins = _make_start_posterior(bins), bins * is_indicator
    n_iterations = _ITERATIONS_TIMES_TEST_LENGTH / responses.n_answered.mean()
    with limit_blas_threads():
        for _ in range(int(np.clip(n_iterations, *_ITERATION_LIMITS))):
            counts = indicators.sum_by_category(posterior) + _PSEUDO_COUNT
            log_curves = np.log(counts / categories.sum_by_item(counts)[categories.item])
            log_joint = np.log(_sum_by_code(posterior, bins))[bins]
            by_group = _sum_by_code(posterior, group_codes)
            log_group = np.log(by_group / by_group.sum(axis=0))[group_codes]
            posterior, _ = compute_posterior(indicators, log_curves, log_joint + log_group)
    posterior, _ = compute_posterior(indicators, log_curves, log_joint)
    means: Floats = posterior @ _STANDARD_NODES
    return means


def _estimate_node_counts(
    by_stratum: list[Floats], shape: tuple[int, ...], nodes: Floats
) -> Floats:
    """Return the (G, B, Q) expected counts by EM, from the (n, Q) likelihoods of each stratum.

    Given the ability, the group is independent of the bin. Its probability is that of normal
    groups; a nonparametric one would let the groups occupy alternate nodes and absorb any DIF.
    The bins' distributions are normal at first, because that converges much faster.
    """
    z: Floats = 9 * (nodes - nodes.mean()) / float(np.ptp(nodes))
    by_bin: Floats = np.exp(-0.5 * z**2)
    priors: Floats = np.tile(by_bin, (*shape, 1))
    for iteration in range(_NORMAL_ITERATIONS + _NONPARAMETRIC_ITERATIONS):
        pairs = zip(by_stratum, priors.reshape(-1, len(nodes)), strict=True)
        ratios = np.reshape([1 / (rows @ prior) @ rows for rows, prior in pairs], priors.shape)
        counts: Floats = priors * ratios + _MIN_COUNT
        by_bin, by_group = counts.sum(axis=0), _fit_normal_counts(counts.sum(axis=1), nodes)
        if iteration < _NORMAL_ITERATIONS:
            by_bin = _fit_normal_counts(by_bin, nodes)
        priors = by_bin * (by_group / by_group.sum(axis=0))[:, None]
    return counts


def _fit_normal_counts(counts: Floats, nodes: Floats) -> Floats:
    """Return normal counts at `nodes` with the total, mean and variance of each row of `counts`."""
    total = counts.sum(axis=1, keepdims=True)
    squares = (nodes - counts @ nodes[:, None] / total) ** 2
    variance = np.vecdot(counts, squares)[:, None] / total
    variance = np.maximum(variance, (nodes[1] - nodes[0]) ** 2 / 4)
    log_density: Floats = -0.5 * squares / variance
    return np.asarray(total * softmax(log_density, axis=1) + _MIN_COUNT)


def _assign_quantile_bins(theta: Floats) -> Ints:
    """Return the bin of each finite `theta`, numbered from 0 without gaps; ties share a bin."""
    n_bins = np.clip(len(theta) // _MIN_PERSONS_PER_BIN, 2, _MAX_BINS)
    ranks = np.sort(theta).searchsorted(theta)
    bins: Ints = ranks * n_bins // len(theta)
    return np.unique(bins, return_inverse=True)[1]


def _make_start_posterior(bins: Ints) -> Floats:
    """Return (N, Q) posteriors as if the score were normal and moderately reliable."""
    proportions = np.bincount(bins) / len(bins)
    normal_scores = ndtri(proportions.cumsum() - proportions / 2)
    distance = _STANDARD_NODES - _START_CORRELATION * normal_scores[:, None]
    log_density: Floats = distance**2 * (-0.5 / (1 - _START_CORRELATION**2))
    return np.asarray(softmax(log_density, axis=1)[bins])


def _sum_by_code(posterior: Floats, codes: Ints) -> Floats:
    """Return the smoothed sums of the rows of `posterior` for each value of `codes`."""
    sums: Floats = np.column_stack([np.bincount(codes, column) for column in posterior.T])
    return sums + _PSEUDO_COUNT
