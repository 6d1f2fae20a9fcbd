"""The 3PL model, P = g + (1 − g) P* with P* = logistic(z), and its 2PL and 1PL special cases."""

import numpy as np

from pyirtq.core.types import Array, Floats, Ints
from pyirtq.irt.models.base import ItemModel, ThetaDerivatives
from pyirtq.irt.models.derivatives import LogitDerivatives
from pyirtq.irt.models.logistic import (
    compute_binomial_terms,
    compute_failure_odds,
    compute_logistic,
    compute_success_probability,
    invert_failure_odds,
)

_MAX_ABS_LOGIT = 300.0
"""Keeps 1 / P² finite in the derivatives by g, at g = 0."""


class LogisticModel(ItemModel):
    """A dichotomous logistic model."""

    is_dichotomous = True

    def __init__(self, name: str, *, has_guessing: bool, has_common_slope: bool) -> None:
        self.name, self.has_guessing, self.has_common_slope = name, has_guessing, has_common_slope

    @property
    def general_model(self) -> ItemModel:
        return THREE_PL

    def compute_probabilities(self, z: Floats, guessing: Floats) -> Floats:
        incorrect, correct = prob = np.empty((2, *z.shape[1:]))
        compute_failure_odds(z[0], out=incorrect)
        np.divide(1 - guessing, np.add(incorrect, 1, out=correct), out=correct)
        incorrect *= correct
        correct += guessing
        return prob

    def compute_expected_scores(self, z: Floats, guessing: Floats) -> Floats:
        return compute_success_probability(z[0], guessing)

    def draw_scores(self, z: Floats, guessing: Floats, uniforms: Floats) -> Array:
        return compute_success_probability(z[0], guessing, out=z[0]) >= uniforms

    def compute_locations(
        self, slope: Floats, thresholds: Floats, guessing: Floats, response_probability: float
    ) -> Floats:
        odds = (response_probability - guessing) / (1 - response_probability)
        return thresholds + np.log(np.where((odds > 0) & (slope != 0), odds, np.nan)) / slope

    def compute_log_gradients(self, z: Floats, guessing: Floats) -> Floats:
        p_star, gradient_if_correct = _compute_gradient_terms(z, guessing)
        return np.stack([-p_star, gradient_if_correct])

    def compute_log_odds_gradient(self, z: Floats, guessing: Floats, p_correct: Floats) -> Floats:
        gradient = p_correct - guessing
        gradient /= p_correct
        gradient *= 1 / (1 - guessing)
        return gradient

    def compute_information(self, z: Floats, guessing: Floats) -> Floats:
        p_star, gradient_if_correct = _compute_gradient_terms(z, guessing)
        return gradient_if_correct * p_star

    def compute_theta_derivatives(
        self, z: Floats, guessing: Floats, scores: Ints, *, with_bias: bool = False
    ) -> ThetaDerivatives:
        p_star, gradient = _compute_gradient_terms(z, guessing)
        information = gradient * p_star
        # Products with 0 and 1 are faster than `where`, and as exact.
        factor = scores.astype(float)
        gradient *= factor
        factor -= 1
        factor *= p_star
        gradient += factor
        bias = information * (1 - 2 * p_star) if with_bias else None
        return ThetaDerivatives(information, gradient, bias)

    def compute_logit_derivatives(
        self, z: Floats, guessing: Floats, counts: Floats
    ) -> LogitDerivatives:
        incorrect, correct = counts
        if not self.has_guessing:
            value, gradient, information = compute_binomial_terms(z[0], correct, incorrect)
            return LogitDerivatives(value, gradient[None], information[None, None])

        p_star, q_star = compute_logistic(z[0], _MAX_ABS_LOGIT)
        span = 1 - guessing
        above_guessing = span * p_star
        prob = guessing + above_guessing
        # dz and dg are the derivatives of log P, and of −log(1 − P), by the logit and by g.
        dg = q_star / prob
        dz = above_guessing * dg
        correct_dz, correct_dg = correct * dz, correct * dg
        incorrect_dz, incorrect_dg = incorrect * p_star, incorrect / span

        information = np.empty((2, 2, *prob.shape))
        information[0, 0] = correct_dz * (dz + p_star - q_star) + incorrect_dz * q_star
        information[0, 1] = information[1, 0] = correct_dg * p_star / prob
        information[1, 1] = correct_dg * dg + incorrect_dg / span
        gradient = np.array([correct_dz - incorrect_dz, correct_dg - incorrect_dg])
        value = correct * np.log(prob) + incorrect * np.log(span * q_star)
        return LogitDerivatives(value, gradient, information)


def _compute_gradient_terms(z: Floats, guessing: Floats) -> tuple[Floats, Floats]:
    """Return P*, which is −∂ log(1 − P) / ∂z, and ∂ log P / ∂z."""
    odds = compute_failure_odds(z[0])
    p_star = invert_failure_odds(odds)
    gradient_if_correct = odds * p_star
    if np.count_nonzero(guessing):
        odds *= guessing
        odds += 1
        gradient_if_correct *= 1 - guessing
        gradient_if_correct /= odds
    return p_star, gradient_if_correct


ONE_PL = LogisticModel("1PLM", has_guessing=False, has_common_slope=True)
TWO_PL = LogisticModel("2PLM", has_guessing=False, has_common_slope=False)
THREE_PL = LogisticModel("3PLM", has_guessing=True, has_common_slope=False)
