"""Posterior distributions over ability nodes."""

import numpy as np

from pyirtq.core.types import Floats
from pyirtq.responses.blocks import Indicators

_MIN_LOG_WEIGHT = -500.0
"""A negligible weight that avoids the slow path of `exp` for results that underflow."""


def compute_posterior(
    indicators: Indicators, log_prob: Floats, log_prior: Floats
) -> tuple[Floats, Floats]:
    """Return each person's posterior over the ability nodes and marginal log-likelihood.

    n persons, Q nodes, C score categories counted over all items.

    Parameters
    ----------
    indicators : the category indicators of n persons
    log_prob : (C, Q)
    log_prior : (Q,) or (n, Q); −inf for a node without mass

    Returns
    -------
    weights : (n, Q), rows sum to 1
    log_marginal : (n,)
    """
    log_joint = indicators.sum_by_person(log_prob)
    log_joint += log_prior
    return normalize_log_weights(log_joint)


def normalize_log_weights(weights: Floats) -> tuple[Floats, Floats]:
    """Turn the (n, Q) log-`weights` into probabilities in place; also return the log row sums."""
    # On a long test the likelihood itself underflows, so scale each row by its maximum.
    maximum = weights.max(axis=1, keepdims=True)
    weights -= maximum
    np.maximum(weights, _MIN_LOG_WEIGHT, out=weights)
    np.exp(weights, out=weights)
    total = weights @ np.ones(weights.shape[1])
    weights /= total[:, None]
    return weights, np.log(total) + maximum[:, 0]
