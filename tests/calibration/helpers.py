"""Simulated tests, and a plain likelihood that shares no code with the engine."""

import numpy as np
from scipy.special import expit, logsumexp, softmax

import pyirtq
from r_reference.inputs.calibration import MIXED, RATING, simulate_normal_scores

NODES = np.linspace(-6, 6, 49)
NORMAL_WEIGHTS = softmax(-(NODES**2) / 2)

__all__ = ["MIXED", "RATING"]


def simulate_responses(items, n_persons, seed=1, **population):
    """Return seeded responses to `items` from a normal `population`."""
    pyirtq.set_seed(seed)
    return simulate_normal_scores(items, n_persons, **population)


def get_values(table):
    return table.iloc[:, 3:].to_numpy(dtype=float)


def compute_probabilities(model, cats, row, theta, D):
    """Return the (cats, len(theta)) probabilities from the textbook formulas."""
    z = D * row[0] * (theta - row[1:cats, None])
    if model == "GPCM":
        return softmax(np.vstack([0 * theta, z]).cumsum(axis=0), axis=0)
    guessing = row[2] if model == "3PLM" else 0
    cumulative = np.vstack([0 * theta + 1, guessing + (1 - guessing) * expit(z), 0 * theta])
    return cumulative[:-1] - cumulative[1:]


def compute_log_likelihoods(items, parameters, data, D=1, nodes=NODES, weights=NORMAL_WEIGHTS):
    """Return each examinee's marginal log-likelihood."""
    joint = np.tile(np.log(weights), (len(data), 1))
    for model, cats, row, scores in zip(
        items["model"], items["cats"], parameters, data.T, strict=True
    ):
        is_answered = ~np.isnan(scores)
        joint[is_answered] += np.log(compute_probabilities(model, cats, row, nodes, D))[
            scores[is_answered].astype(int)
        ]
    return logsumexp(joint, axis=1)


def compute_gradients(function, fit, step=1e-5):
    """Return central differences of `function(parameters)` by the free parameters of `fit`."""
    point, positions = get_values(fit.par_est), get_values(fit.pos_par)
    shared = (fit.par_est["model"] == "1PLM").to_numpy()
    positions = positions.copy()
    positions[shared, 0] = positions[shared, 0][:1]
    offsets = (step * (positions == position) for position in range(1, len(fit.covariance) + 1))
    return np.array(
        [(function(point + offset) - function(point - offset)) / (2 * step) for offset in offsets]
    )


def compute_hessian(function, fit, step=1e-4):
    """Return the second differences of `function(parameters)` by the free parameters of `fit`."""
    estimates = get_values(fit.par_est)
    return compute_gradients(
        lambda outer: compute_gradients(
            lambda inner: function(inner + outer - estimates), fit, step
        ),
        fit,
        step,
    )
