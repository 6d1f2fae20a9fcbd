"""Muraki's generalised partial credit model: log(P_k / P_{k−1}) = z_k."""

import numpy as np

from pyirtq.core.types import Floats, Ints
from pyirtq.irt.models.base import (
    MIN_PROBABILITY,
    ItemModel,
    ThetaDerivatives,
    select_categories,
    sum_products,
)
from pyirtq.irt.models.derivatives import LogitDerivatives
from pyirtq.irt.models.dichotomous import TWO_PL


class PartialCreditModel(ItemModel):
    """The generalised partial credit model."""

    name = "GPCM"
    binary_model = TWO_PL

    def compute_probabilities(self, z: Floats, guessing: Floats) -> Floats:
        prob = np.empty((len(z) + 1, *z.shape[1:]))
        prob[0] = 0
        # Much faster than `cumsum` along a short first axis.
        for step, logit in enumerate(z):
            np.add(prob[step], logit, out=prob[step + 1])
        prob -= prob.max(axis=0)
        np.exp(prob, out=prob)
        prob *= 1 / prob.sum(axis=0)
        return prob

    def compute_log_gradients(self, z: Floats, guessing: Floats) -> Floats:
        return _compute_deviations(self.compute_probabilities(z, guessing))

    def compute_information(self, z: Floats, guessing: Floats) -> Floats:
        weights = self.compute_probabilities(z, guessing)
        deviations = _compute_deviations(weights)
        weights *= deviations
        return sum_products(weights, deviations)

    def compute_theta_derivatives(
        self, z: Floats, guessing: Floats, scores: Ints, *, with_bias: bool = False
    ) -> ThetaDerivatives:
        weights = self.compute_probabilities(z, guessing)
        deviations = _compute_deviations(weights)
        weights *= deviations
        information, bias = sum_products(weights, deviations), None
        if with_bias:
            weights *= deviations
            bias = sum_products(weights, deviations)
        return ThetaDerivatives(information, select_categories(deviations, scores), bias)

    def compute_logit_derivatives(
        self, z: Floats, guessing: Floats, counts: Floats
    ) -> LogitDerivatives:
        prob = self.compute_probabilities(z, guessing)
        # Logit k enters every category from k upward, so its sufficient statistic is score ≥ k.
        is_below = np.tri(len(z), len(prob))
        is_above = 1 - is_below
        above, below = _combine_categories(is_above, prob), _combine_categories(is_below, prob)
        counts_above = _combine_categories(is_above, counts)
        counts_below = _combine_categories(is_below, counts)
        expected_above = (counts_above[0] + counts_below[0]) * above
        information = np.empty((len(z), *z.shape))
        for step in range(len(z)):
            covariances = below[step] * expected_above[step:]
            information[step, step:] = information[step:, step] = covariances
        value = (counts * np.log(prob + MIN_PROBABILITY)).sum(axis=0)
        return LogitDerivatives(value, counts_above * below - counts_below * above, information)


def _compute_deviations(prob: Floats) -> Floats:
    """Return each score minus the expected score under the (K, ...) probabilities `prob`."""
    scores = np.arange(len(prob), dtype=float)
    # Σ P_j (k − j) keeps its precision where one category has a probability near 1.
    return _combine_categories(scores[:, None] - scores, prob)


def _combine_categories(weights: Floats, values: Floats) -> Floats:
    """Return the (M, ...) product of (M, K) `weights` and (K, ...) `values`."""
    return np.reshape(weights @ values.reshape(len(values), -1), (-1, *values.shape[1:]))


PARTIAL_CREDIT = PartialCreditModel()
