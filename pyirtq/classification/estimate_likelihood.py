"""The likelihood of the true ability given the interval that holds its ML estimate.

Each function returns (Q, Q) values by interval (rows) and true ability, up to a factor per row.
Shapes: Q grid intervals, whose midpoints are the true abilities; M simulated examinees.
"""

import numpy as np
from scipy.special import ndtr, softmax
lazy from scipy.integrate import cumulative_trapezoid

from pyirtq.core.types import Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.likelihood import compute_posterior
from pyirtq.responses.blocks import Responses
from pyirtq.scoring.estimate import estimate_abilities
from pyirtq.scoring.options import parse_scoring_options

_SIMULATED_COUNT = 2000
_SEED = 0
_FALLBACK_WEIGHT = 1e-9


def get_midpoints(edges: Floats) -> Floats:
    """Return the (Q,) midpoints of the intervals between `edges`."""
    return np.asarray((edges[1:] + edges[:-1]) / 2)


def find_intervals(edges: Floats, theta: Floats) -> Ints:
    """Return the index of the interval of each `theta`; the outer two are unbounded."""
    return np.searchsorted(edges[1:-1], theta, "right")


def approximate_likelihood(
    edges: Floats, stabilized_edges: Floats, theta: Floats, se: Floats
) -> Floats:
    """Return the likelihood from the uncensored estimates `theta` and their `se` alone.

    In an exponential family, such as the 2PLM or GPCM, the log-likelihood peaks at the estimate
    and has the curvature −1 / SE(θ)² everywhere, which determines it.
    """
    nodes = get_midpoints(edges)
    values, first = np.unique(theta, return_index=True)
    # Beyond the estimates, the information decays like that of an item with slope 1.
    distance = abs(nodes - nodes.clip(values[0], values[-1]))
    information = np.exp(np.interp(nodes, values, -2 * np.log(se[first])) - distance)
    statistic = cumulative_trapezoid(information, nodes, initial=0)
    cumulant = cumulative_trapezoid(statistic, nodes, initial=0)
    likelihood = softmax(np.outer(statistic, nodes) - cumulant, axis=1)
    # Guessing censors many patterns at the lower limit, for which a normal tail fits better.
    likelihood[0] = ndtr(stabilized_edges[1] - np.interp(nodes, edges, stabilized_edges))
    return np.asarray(likelihood)


def simulate_likelihood(bank: ItemBank, edges: Floats, theta: Floats, fallback: Floats) -> Floats:
    """Return the likelihood by importance sampling of response patterns at quantiles of `theta`.

    Intervals without a simulated estimate keep their rows of `fallback`.
    """
    nodes = get_midpoints(edges)
    quantiles = np.quantile(theta, (np.arange(_SIMULATED_COUNT) + 0.5) / _SIMULATED_COUNT)
    sampled = find_intervals(edges, quantiles)
    codes = np.empty((len(sampled), len(bank)), dtype=np.int8)
    rng = np.random.default_rng(_SEED)
    for group in bank.groups:
        uniforms = rng.random((len(group.items), len(sampled)))
        z = group.compute_logits(nodes[sampled])
        codes[:, group.items] = group.model.draw_scores(z, group.guessing, uniforms).T
    responses = Responses(codes, bank.categories)
    options = parse_scoring_options("ML", range=edges[[0, -1]], se=False)
    estimates = estimate_abilities(bank, responses, options).theta

    log_probabilities = bank.compute_log_probabilities(nodes)
    answers = responses.make_indicators(slice(0, len(codes)))
    patterns, _ = compute_posterior(answers, log_probabilities, np.zeros(len(nodes)))
    patterns /= (patterns @ np.bincount(sampled, minlength=len(nodes)))[:, None]
    indicators = np.arange(len(nodes))[:, None] == find_intervals(edges, estimates)
    return np.asarray(indicators @ patterns + _FALLBACK_WEIGHT * fallback)
