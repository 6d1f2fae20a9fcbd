"""Rudner's method for estimates that are censored at a limit of `est_score`'s `range`.

The SE of such an estimate is the marker 99.9999, or very large if it is computed at the limit,
although the estimate is far from every cut. Distances are therefore measured on the
variance-stabilized scale u(θ) = ∫ dθ / SE(θ), on which an estimate has a standard error of 1.

Shapes: N examinees, L levels, Q grid intervals.
"""

import numpy as np
from scipy.special import ndtr, softmax

from pyirtq.classification.estimate_likelihood import (
    approximate_likelihood,
    find_intervals,
    get_midpoints,
    simulate_likelihood,
)
from pyirtq.classification.levels import LevelProbabilities, compute_standard_errors
from pyirtq.core.types import Bools, Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.scoring.iteration import SE_ON_BOUND

_MIN_ABS_LIMIT = 3
_MIN_PERSONS_FOR_PRIOR = 100
_MAX_ACCURACY_ERROR = 0.01
_GRID_SIZE = 201
_EM_CYCLES = 50
_MAX_SIMULATED_ITEMS = 25
_SE_RELATIVE_TOLERANCE = 0.02
_SE_PROBE_COUNT = 100


def is_bound_marker(se: Floats) -> Bools:
    """Return a mask of the values of `se` that are 99.9999, also after rounding."""
    return np.asarray(abs(se - SE_ON_BOUND) < 1e-3)


def find_estimates_on_limits(theta: Floats) -> Bools:
    """Return a mask of the values of `theta` that repeat a round extreme value, such as −5."""
    values, inverse, counts = np.unique(theta, return_inverse=True, return_counts=True)
    is_limit = (abs(values) >= _MIN_ABS_LIMIT) & (values % 0.5 == 0) & (counts > 1)
    is_limit[1:-1] = False
    # Equal counts indicate a replicated grid of true abilities.
    return np.asarray(is_limit[inverse] & (np.ptp(counts) > 0))


def correct_censored(
    levels: LevelProbabilities,
    theta: Floats,
    se: Floats,
    cuts: Floats,
    censored_mask: Bools,
    is_sample: bool,
    bank: ItemBank | None,
) -> LevelProbabilities:
    """Return `levels` with valid probabilities for the examinees in `censored_mask`.

    If `is_sample`, `theta` holds one estimate per examinee. Their spread then includes the
    error of measurement, and all rows are corrected if that biases the accuracy. On a short
    test, `bank` gives the distribution of the estimates, which is far from normal.
    """
    probabilities = levels.probabilities.copy()
    probabilities[censored_mask] = np.eye(len(cuts) + 1)[levels.level[censored_mask]]
    valid_theta, valid_se = theta[~censored_mask], se[~censored_mask]
    if len(np.unique(valid_theta)) < 2:
        return LevelProbabilities(levels.level, probabilities)

    edges = np.union1d(np.linspace(theta.min(), theta.max(), _GRID_SIZE), cuts)
    stabilized_edges = _stabilize_variance(edges, valid_theta, valid_se)
    distances = np.interp(cuts, edges, stabilized_edges) - np.interp(
        theta[censored_mask, None], edges, stabilized_edges
    )
    probabilities[censored_mask] = np.diff(ndtr(distances), prepend=0, append=1)
    corrected = LevelProbabilities(levels.level, probabilities)
    if not is_sample or len(theta) < _MIN_PERSONS_FOR_PRIOR:
        return corrected
    likelihood = approximate_likelihood(edges, stabilized_edges, valid_theta, valid_se)
    if bank is not None and _is_short_complete_test(bank, valid_theta, valid_se):
        likelihood = simulate_likelihood(bank, edges, theta, likelihood)
    posterior = LevelProbabilities(
        levels.level, _compute_level_posterior(theta, cuts, edges, likelihood)
    )
    bias = corrected.accuracy.mean() - posterior.accuracy.mean()
    return posterior if abs(bias) > _MAX_ACCURACY_ERROR else corrected


def _is_short_complete_test(bank: ItemBank, theta: Floats, se: Floats) -> bool:
    """Return whether `bank` is short, and `se` is that of responses to all of its items."""
    if len(bank) > _MAX_SIMULATED_ITEMS:
        return False
    probes = slice(None, None, len(theta) // _SE_PROBE_COUNT + 1)
    ratios = se[probes] / compute_standard_errors(bank, theta[probes])
    return bool(np.median(abs(ratios - 1)) < _SE_RELATIVE_TOLERANCE)


def _stabilize_variance(edges: Floats, theta: Floats, se: Floats) -> Floats:
    """Return u at `edges`, with SE(θ) interpolated between the estimates `theta`."""
    values, inverse, counts = np.unique(theta, return_inverse=True, return_counts=True)
    density = np.interp(get_midpoints(edges), values, np.bincount(inverse, 1 / se) / counts)
    return np.append(0, np.cumsum(density * np.diff(edges)))


def _compute_level_posterior(
    theta: Floats, cuts: Floats, edges: Floats, likelihood: Floats
) -> Floats:
    """Return (N, L) probabilities of the true level, under a normal prior fitted by EM."""
    nodes, interval = get_midpoints(edges), find_intervals(edges, theta)
    proportions = np.bincount(interval, minlength=len(nodes)) / len(theta)
    mass = proportions
    for _ in range(_EM_CYCLES):
        mean = mass @ nodes
        variance = mass @ (nodes - mean) ** 2
        prior = softmax(np.log(np.diff(edges)) - 0.5 * (nodes - mean) ** 2 / variance)
        posterior = likelihood * prior + 1e-300
        posterior /= posterior.sum(axis=1, keepdims=True)
        mass = proportions @ posterior
    return np.asarray(posterior @ np.eye(len(cuts) + 1)[np.searchsorted(cuts, nodes)])[interval]
