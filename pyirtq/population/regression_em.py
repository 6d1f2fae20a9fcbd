"""Marginal maximum likelihood for θ ~ N(Xβ, σ²), with the item parameters fixed.

Shapes: N examinees, K terms. A parameter vector holds the K coefficients of the design's
orthonormal columns, then log σ².
"""

from dataclasses import dataclass, replace

import numpy as np

from pyirtq.core.types import Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.numerics.anderson import AndersonAccelerator
from pyirtq.population.covariates import DesignMatrix
from pyirtq.population.posterior import GridLikelihood, GridRequirement
from pyirtq.responses.blocks import Responses

_TOLERANCE = 1e-7
"""The largest EM step at convergence, in residual SDs and in log σ²."""
_MAX_ITERATIONS_PER_GRID = 200
_MAX_GRIDS = 6
_MIN_INFORMATION = 1e-10
_MAX_LOG_VARIANCE_STEP = 1.0


@dataclass(frozen=True, eq=False)
class RegressionFit:
    """A parameter vector with the data that it was fitted to."""

    design: DesignMatrix
    likelihood: GridLikelihood
    parameters: Floats
    log_likelihoods: Floats
    """(N,) marginal."""
    iteration_count: int
    converged: bool

    @property
    def means(self) -> Floats:
        """(N,) prior means."""
        return self.design.predict(self.parameters[:-1])

    @property
    def sd(self) -> float:
        return float(np.exp(self.parameters[-1] / 2))

    def compute_covariance(self, weights: Floats) -> Floats:
        """Return the covariance of `parameters`, from the observed information.

        Whole `weights` are frequencies. Others are sampling weights, which need a sandwich.
        """
        moments, _ = self.likelihood.compute_moments(self.means, self.sd, 4)
        z1, z2, z3, z4 = moments / self.sd ** np.arange(1, 5)[:, None]
        # Louis's identity: the complete-data information minus the variance of its score.
        by_mean = (1 - (z2 - z1**2)) / self.sd**2
        by_both = (z1 - (z3 - z1 * z2) / 2) / self.sd
        by_log_variance = z2 / 2 - (z4 - z2**2) / 4

        def sum_examinees(weights: Floats) -> Floats:
            border = self.design.project(weights * by_both)
            return np.block(
                [
                    [self.design.compute_cross_products(weights * by_mean), border[:, None]],
                    [border, weights @ by_log_variance],
                ]
            )

        eigenvalues, vectors = np.linalg.eigh(sum_examinees(weights))
        inverse: Floats = (
            vectors / np.maximum(eigenvalues, _MIN_INFORMATION / self.sd**2)
        ) @ vectors.T
        if (weights % 1).any():
            return np.asarray(inverse @ sum_examinees(weights**2) @ inverse)
        return inverse


def fit_regression(
    bank: ItemBank, responses: Responses, design: DesignMatrix, weights: Floats
) -> RegressionFit:
    """Maximize the likelihood under (N,) `weights` that sum to 1.

    The grid depends on the estimates, so it is rebuilt until it suits them.
    """
    max_answers = int(responses.n_answered.max())
    parameters: Floats = np.zeros(len(design.terms) + 1)
    parameters[0] = np.median(bank.mean_thresholds)
    parameters[-1] = -2 * np.log(bank.D * np.median(np.abs(bank.a)) or 1)
    iteration_count = 0

    def compute_requirement(means: Floats, sd: float) -> GridRequirement:
        return GridRequirement.from_prior(bank, max_answers, means, sd)

    start_sd = float(np.exp(parameters[-1] / 2))
    requirement = compute_requirement(parameters[0] + start_sd * np.array([-2, 2]), start_sd)
    for _ in range(_MAX_GRIDS):
        likelihood = GridLikelihood.from_responses(bank, responses, requirement.make_nodes())
        fit = _run_em(design, likelihood, weights, parameters, iteration_count)
        parameters, iteration_count = fit.parameters, fit.iteration_count
        requirement = compute_requirement(fit.means, fit.sd)
        if requirement.is_met_by(likelihood.nodes):
            return fit
    return replace(fit, converged=False)


def _run_em(
    design: DesignMatrix,
    likelihood: GridLikelihood,
    weights: Floats,
    start: Floats,
    previous_iterations: int,
) -> RegressionFit:
    scale = np.append(np.full(len(start) - 1, np.exp(-start[-1] / 2)), 1)
    accelerator = AndersonAccelerator(scale)
    # Below this variance the grid cannot resolve the prior, and a finer one takes over.
    min_log_variance = 2 * np.log(likelihood.step / 2)
    point = start
    for iteration in range(1, _MAX_ITERATIONS_PER_GRID + 1):
        image, log_likelihoods = _compute_em_step(design, likelihood, weights, point)
        image[-1] = max(image[-1], min_log_variance)
        if accelerator.record(point, float(weights @ log_likelihoods), image):
            converged = bool(np.abs(scale * (image - point)).max() < _TOLERANCE)
            iteration_count = previous_iterations + iteration
            fit = RegressionFit(
                design, likelihood, point, log_likelihoods, iteration_count, converged
            )
            if converged:
                break
        point = accelerator.extrapolate().copy()
        limits = image[-1] + np.array([-1, 1]) * _MAX_LOG_VARIANCE_STEP
        point[-1] = max(point[-1].clip(*limits), min_log_variance)
    return fit


def _compute_em_step(
    design: DesignMatrix, likelihood: GridLikelihood, weights: Floats, point: Floats
) -> tuple[Floats, Floats]:
    """Return the next parameter vector, and the (N,) log-likelihoods at `point`."""
    (residuals, squares), log_likelihoods = likelihood.compute_moments(
        design.predict(point[:-1]), float(np.exp(point[-1] / 2)), 2
    )
    step = design.project(weights * residuals)
    log_variance = np.log(weights @ squares - step @ step)
    return np.append(point[:-1] + step, log_variance), log_likelihoods
