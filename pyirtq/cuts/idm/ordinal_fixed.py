"""The cumulative-logit model without random effects, P(rating <= k) = expit(threshold_k - slope z).

It needs only the number of ratings of each item on each level, and its likelihood is concave.
All functions take a batch of B panels of I items rated on K levels. A parameter vector holds the
K - 1 thresholds and the slope.
"""

import numpy as np
lazy from scipy.special import expit, logit

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.numerics.newton import Proposal, compute_newton_step, maximize_newton

_STEP_TOLERANCE = 1e-5
"""The last step is taken too, and leaves an error of about its square."""


def count_levels(stages: Ints, n_levels: int) -> Ints:
    """Return the (B, K, I) counts of (B, raters, I) `stages` from 1 to K; 0 is missing."""
    n_panels, _, n_items = stages.shape
    rows = stages + (n_levels + 1) * np.arange(n_panels)[:, None, None]
    flat_indices = rows * n_items + np.arange(n_items)
    counts = np.bincount(flat_indices.ravel(), minlength=n_panels * (n_levels + 1) * n_items)
    return counts.reshape(n_panels, -1, n_items)[:, 1:]


def compute_spacing_likelihood(
    threshold_differences: Floats, counts: Floats
) -> tuple[Floats, Floats]:
    """Return the log-likelihood term of (B, K - 2) `threshold_differences`, and its gradient.

    P(rating = k) is the product of P(not above k), P(not below k) and 1 - exp(-difference).
    `counts` are those of the levels that have a threshold on both sides.
    """
    value = np.vecdot(counts, np.log(-np.expm1(-threshold_differences)))
    return value, counts / np.expm1(threshold_differences)


class FixedEffectsModel:
    """The likelihood of `counts` (B, K, I), all levels in use, at `difficulty` (B, I)."""

    def __init__(self, counts: Ints, difficulty: Floats) -> None:
        n_levels = counts.shape[1]
        # At each threshold the two adjacent levels define a logistic regression.
        self._above = counts[:, 1:].astype(float)
        self._adjacent = self._above + counts[:, :-1]
        self._powers = np.stack([np.ones_like(difficulty), -difficulty, difficulty**2], axis=2)
        self._level_counts = counts.sum(axis=2, dtype=float)
        self._difference_matrix = np.diff(np.eye(n_levels - 1, n_levels), axis=0)

    def maximize(self, max_iterations: int) -> tuple[Floats, Bools]:
        """Return the (B, K) Newton estimates from a slope of zero, and a (B,) convergence mask."""
        cumulative = self._level_counts.cumsum(axis=1)
        start = logit(cumulative / cumulative[:, -1:])
        start[:, -1] = 0
        return maximize_newton(self._propose_step, start, _STEP_TOLERANCE, max_iterations + 1)

    def evaluate_at(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihood (B,), gradient (B, K) and information (B, K, K)."""
        logits = parameters[:, :-1, None] + parameters[:, -1:, None] * self._powers[:, None, :, 1]
        below, above = expit(logits), expit(-logits)
        losses = self._adjacent * np.logaddexp(0, -logits) + self._above * logits
        expected = self._adjacent * above
        scores, weights = (expected - self._above) @ self._powers, (expected * below) @ self._powers

        inner_counts = self._level_counts[:, 1:-1]
        spacing_value, spacing_gradient = compute_spacing_likelihood(
            parameters @ self._difference_matrix.T, inner_counts
        )
        gradient = spacing_gradient @ self._difference_matrix
        gradient[:, :-1] += scores[:, :, 0]
        gradient[:, -1] = scores[:, :, 1].sum(axis=1)
        information = (
            self._difference_matrix.T
            * (spacing_gradient * (1 + spacing_gradient / inner_counts))[:, None]
            @ self._difference_matrix
        )
        np.einsum("bkk->bk", information)[:, :-1] += weights[:, :, 0]
        information[:, -1, :-1] = information[:, :-1, -1] = weights[:, :, 1]
        information[:, -1, -1] = weights[:, :, 2].sum(axis=1)
        return spacing_value - losses.sum(axis=(1, 2)), gradient, information

    def _propose_step(self, parameters: Floats) -> Proposal:
        value, gradient, information = self.evaluate_at(parameters)
        step = compute_newton_step(information, gradient)
        return Proposal(value, step, np.vecdot(gradient, step), np.ones(len(step)))
