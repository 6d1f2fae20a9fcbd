"""Models that implement only the abstract methods of `ItemModel`."""

import numpy as np
from scipy.special import expit, log_expit

from pyirtq.irt.models import ItemModel
from pyirtq.irt.models.derivatives import LogitDerivatives


class SequentialModel(ItemModel):
    """Tutz's sequential model: P(score ≥ k | score ≥ k − 1) = logistic(z_k)."""

    name = "SEQ"

    def compute_probabilities(self, z, guessing):
        ones = np.ones_like(z[:1])
        return np.cumprod([*ones, *expit(z)], axis=0) * np.array([*expit(-z), *ones])

    def compute_logit_derivatives(self, z, guessing, counts):
        passed, failed = np.cumsum(counts[:0:-1], axis=0)[::-1], counts[:-1]
        value = (passed * log_expit(z) + failed * log_expit(-z)).sum(axis=0)
        gradient = passed * expit(-z) - failed * expit(z)
        curvature = (passed + failed) * expit(z) * expit(-z)
        return LogitDerivatives(value, gradient, np.eye(len(z))[:, :, None, None] * curvature)


class SquaredLogisticModel(ItemModel):
    """A dichotomous model with an asymmetric curve: P(1) = logistic(z)²."""

    name = "SQUARED"
    is_dichotomous = True

    def compute_probabilities(self, z, guessing):
        p = expit(z[0])
        return np.array([expit(-z[0]) * (1 + p), p**2])

    def compute_logit_derivatives(self, z, guessing, counts):
        (incorrect, correct), p, q = counts, expit(z), expit(-z)
        value = 2 * correct * log_expit(z) + incorrect * (log_expit(-z) + np.log1p(p))
        gradient = 2 * correct * q - 2 * incorrect * p**2 / (1 + p)
        curvature = 2 * p * q * (correct + incorrect * p * (2 + p) / (1 + p) ** 2)
        return LogitDerivatives(value[0], gradient, curvature[None])
