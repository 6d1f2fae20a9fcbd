"""The ability distributions of a sample's populations, and each examinee's posterior.

Shapes: N persons, G populations, Q nodes.
"""

from dataclasses import dataclass

import numpy as np

from pyirtq.core.types import Floats, Ints
from pyirtq.diagnostics.samples import MIN_PERSON_COUNT, CalibratedSample, compute_bank_scale
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.likelihood import compute_posterior
from pyirtq.irt.quadrature import Quadrature, compute_mean_and_sd, make_normal_quadrature
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.numerics.blocks import map_blocks
from pyirtq.residuals.leave_one_out import make_ability_grid
from pyirtq.responses.blocks import Responses

_MIN_HALF_WIDTH, _GRID_HALF_WIDTH, _MAX_HALF_WIDTH = 3.5, 5.0, 10.0
"""In standard deviations of the abilities. A grid outside the outer two is replaced."""
_MAX_GRID_UPDATES = 5
_MAX_EM_ITERATIONS = 200
_TOLERANCE = 1e-3
"""Of the mean and SD, in node spacings."""


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Ability distributions on common nodes."""

    nodes: Floats
    priors: Floats
    """(G, Q) each population's distribution."""
    weights: Floats
    """(N, Q) each person's posterior; rows sum to 1."""


def compute_sample_posteriors(sample: CalibratedSample) -> Posteriors:
    """Return the posteriors under the distributions of the fit, else under an estimated normal."""
    if not sample.distributions:
        return estimate_normal_populations(sample, sample.population_codes)
    distributions = list(sample.distributions.values())
    nodes = distributions[0].nodes
    log_priors = np.array([distribution.log_weights for distribution in distributions])
    weights = _compute_weights(
        sample.bank, sample.responses, nodes, log_priors, sample.population_codes
    )
    return Posteriors(nodes, np.exp(log_priors), weights)


def estimate_normal_populations(sample: CalibratedSample, codes: Ints) -> Posteriors:
    """Estimate a normal distribution for each of the (N,) `codes`, with the items fixed.

    The grid starts on the scale of the items, and moves until it covers the abilities.
    """
    bank, responses, frequencies = sample.bank, sample.responses, sample.frequencies
    mean, sd = compute_bank_scale(bank)
    for _ in range(_MAX_GRID_UPDATES):
        half_width = _GRID_HALF_WIDTH * sd
        nodes = make_ability_grid(bank, mean - half_width, mean + half_width, responses.test_length)
        start = make_normal_quadrature(nodes, mean, sd).weights
        priors = np.empty((codes.max() + 1, len(nodes)))
        weights = _compute_weights(bank, responses, nodes, np.zeros(priors.shape), codes)
        with limit_blas_threads():
            for code in range(len(priors)):
                members = slice(None) if len(priors) == 1 else codes == code
                likelihood = weights[members]
                priors[code] = _maximize_normal_likelihood(
                    likelihood, frequencies[members], nodes, start
                )
                likelihood *= priors[code]
                likelihood /= (likelihood @ np.ones(len(nodes)))[:, None]
                weights[members] = likelihood
        mixture = Quadrature(nodes, np.bincount(codes, frequencies) @ priors / frequencies.sum())
        fitted_sd = mixture.variance**0.5
        if (
            abs(mixture.mean - mean) + _MIN_HALF_WIDTH * fitted_sd
            <= half_width
            <= _MAX_HALF_WIDTH * fitted_sd
        ):
            break
        mean, sd = mixture.mean, fitted_sd
    return Posteriors(nodes, priors, weights)


def _compute_weights(
    bank: ItemBank, responses: Responses, nodes: Floats, log_priors: Floats, codes: Ints
) -> Floats:
    """Return the (N, Q) posteriors under the rows `codes` of the (G, Q) `log_priors`."""
    log_prob = bank.compute_log_probabilities(nodes)
    weights = np.empty((len(responses), len(nodes)))

    def fill_block(rows: slice) -> None:
        log_prior = log_priors[0] if len(log_priors) == 1 else log_priors[codes[rows]]
        weights[rows], _ = compute_posterior(responses.make_indicators(rows), log_prob, log_prior)

    map_blocks(fill_block, responses.split_persons(len(nodes)))
    return weights


def _maximize_normal_likelihood(
    likelihood: Floats, frequencies: Floats, nodes: Floats, prior: Floats
) -> Floats:
    """Return the (Q,) normal weights that maximize the (n, Q) `likelihood`, by EM from `prior`."""
    if frequencies.sum() < MIN_PERSON_COUNT:
        return prior
    spacing = nodes[1] - nodes[0]
    previous: Floats = np.array([np.inf, np.inf])
    for _ in range(_MAX_EM_ITERATIONS):
        counts = prior * (frequencies / (likelihood @ prior) @ likelihood)
        moments = np.array(compute_mean_and_sd(counts / counts.sum(), nodes))
        prior = make_normal_quadrature(nodes, moments[0], max(moments[1], spacing)).weights
        if abs(moments - previous).max() < _TOLERANCE * spacing:
            break
        previous = moments
    return prior
