"""Samejima's graded response model: P(score ≥ k) = logistic(z_k)."""

import numpy as np

from pyirtq.core.types import Array, Floats, Ints
from pyirtq.irt.models.base import ItemModel, ThetaDerivatives, select_categories, sum_products
from pyirtq.irt.models.derivatives import LogitDerivatives
from pyirtq.irt.models.dichotomous import TWO_PL
from pyirtq.irt.models.logistic import (
    compute_binomial_terms,
    compute_failure_odds,
    compute_logistic,
    compute_success_probability,
    invert_failure_odds,
)


class GradedModel(ItemModel):
    """The graded response model. `above` and `below` are P(score ≥ k) and P(score < k)."""

    name = "GRM"
    has_ordered_thresholds = True
    binary_model = TWO_PL

    def compute_probabilities(self, z: Floats, guessing: Floats) -> Floats:
        odds = compute_failure_odds(z)
        above = invert_failure_odds(odds)
        prob = np.empty((len(z) + 1, *z.shape[1:]))
        # As a product, the difference of two logistic curves loses no precision in the tails.
        prob[0], prob[-1] = odds[0], 1
        np.subtract(odds[1:], odds[:-1], out=prob[1:-1])
        prob[:-1] *= above
        prob[1:] *= above
        return prob

    def compute_expected_scores(self, z: Floats, guessing: Floats) -> Floats:
        return np.asarray(invert_failure_odds(compute_failure_odds(z)).sum(axis=0))

    def draw_scores(self, z: Floats, guessing: Floats, uniforms: Floats) -> Array:
        below = compute_success_probability(np.negative(z, out=z), 0.0, out=z)
        return np.asarray((below <= uniforms).sum(axis=0, dtype=np.int16))

    def compute_locations(
        self, slope: Floats, thresholds: Floats, guessing: Floats, response_probability: float
    ) -> Floats:
        return TWO_PL.compute_locations(slope, thresholds, guessing, response_probability)

    def compute_log_gradients(self, z: Floats, guessing: Floats) -> Floats:
        return _compute_gradients(*compute_logistic(z))

    def compute_information(self, z: Floats, guessing: Floats) -> Floats:
        above, below = compute_logistic(z)
        return sum_products(np.diff(_compute_gradients(above, below), axis=0) * above, below)

    def compute_theta_derivatives(
        self, z: Floats, guessing: Floats, scores: Ints, *, with_bias: bool = False
    ) -> ThetaDerivatives:
        above, below = compute_logistic(z)
        gradients = _compute_gradients(above, below)
        # Summed by parts, Σ P'² / P needs only the densities at the thresholds, not P.
        weights = np.diff(gradients, axis=0)
        weights *= above
        information, bias = sum_products(weights, below), None
        if with_bias:
            weights *= below
            bias = sum_products(weights, below - above)
        return ThetaDerivatives(information, select_categories(gradients, scores), bias)

    def compute_logit_derivatives(
        self, z: Floats, guessing: Floats, counts: Floats
    ) -> LogitDerivatives:
        # P_k = logistic(z_k) logistic(−z_{k+1}) (1 − exp(−d)), where d = z_k − z_{k+1} at any θ.
        value, gradient, diagonal = compute_binomial_terms(z, counts[1:], counts[:-1])
        differences = np.maximum(z[:-1, :, :1] - z[1:, :, :1], np.finfo(float).eps)
        interior_counts, factor = counts[1:-1], 1 / np.expm1(differences)
        value[1:] -= interior_counts * np.log1p(factor)
        difference_gradient = interior_counts * factor
        gradient[:-1] += difference_gradient
        gradient[1:] -= difference_gradient
        curvature = difference_gradient * (1 + factor)
        diagonal[:-1] += curvature
        diagonal[1:] += curvature

        size = len(z)
        tridiagonal = np.zeros((size * size, *z.shape[1:]))
        tridiagonal[:: size + 1] = diagonal
        tridiagonal[1 :: size + 1] = tridiagonal[size :: size + 1] = -curvature
        return LogitDerivatives(value.sum(axis=0), gradient, tridiagonal.reshape(size, *z.shape))


def _compute_gradients(above: Floats, below: Floats) -> Floats:
    """Return the (K, ...) derivatives of the log-probabilities by the shift."""
    gradients = np.empty((len(above) + 1, *above.shape[1:]))
    gradients[0], gradients[-1] = -above[0], below[-1]
    np.subtract(below[:-1], above[1:], out=gradients[1:-1])
    return gradients


GRADED = GradedModel()
