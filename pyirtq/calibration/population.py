"""The ability distributions of the groups, and their M-step.

Shapes: G groups, Q nodes.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import check_bool, check_float, check_unique
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.types import Bools, Floats, TableLike, VectorLike
from pyirtq.irt.parse import parse_grid_prior
from pyirtq.irt.quadrature import Quadrature

_MIN_COUNT = 1e-20
_MIN_SD = 1e-100
_MAX_WEIGHT_RATIO = 10
_MIN_EXTRAPOLATED_WEIGHT = 1e-6
"""Extrapolation errors in a histogram's tails would grow under its rescaling."""
_MAX_MOMENT_ERROR = 0.1
"""The error of the mean or SD on the nodes, in standard deviations, above which to warn."""
_HISTOGRAM_CONSTRAINT_COUNT = 3
"""A histogram's weights have a fixed sum; its mean and variance are fixed or counted separately."""


@dataclass(frozen=True, eq=False)
class PopulationModel:
    """The distribution that every group starts from, and that defines the scale."""

    start: Quadrature
    mean: float
    variance: float
    is_histogram: bool
    estimates_variance: bool = False
    """Whether fixed slopes set the unit of the scale, so that `variance` is only a start value."""
    adapts_nodes: bool = False
    """Whether the nodes may be replaced by ones that suit the estimated variance."""


class GroupDistributions(NamedTuple):
    """The ability distribution of each group."""

    weights: Floats
    """(G, Q)."""
    parameters: Floats
    """(G, 2) the mean and SD of a free group's normal density, before discretization."""


@dataclass(frozen=True, eq=False)
class GroupEstimator:
    """The M-step and the coordinates of the groups' distributions."""

    population: PopulationModel
    free_mask: Bools
    """(G,) the groups whose mean and variance are estimated."""

    @cached_property
    def free_moments(self) -> Bools:
        """(G, 2) which means and SDs are estimated."""
        free_sds = self.free_mask | self.population.estimates_variance
        return np.column_stack([self.free_mask, free_sds])

    @property
    def nodes(self) -> Floats:
        return self.population.start.nodes

    def make_start(self) -> GroupDistributions:
        """Return the start distribution for every group."""
        weights = np.tile(self.population.start.weights, (len(self.free_mask), 1))
        return GroupDistributions(weights, self.compute_moments(weights))

    def count_parameters(self) -> int:
        """Return the number of estimated parameters of all distributions."""
        shape_count = self.population.is_histogram * (len(self.nodes) - _HISTOGRAM_CONSTRAINT_COUNT)
        return int(self.free_moments.sum()) + len(self.free_mask) * shape_count

    def compute_moments(self, weights: Floats) -> Floats:
        """Return the (G, 2) means and SDs of (G, Q) `weights`."""
        means = weights @ self.nodes
        sds = np.sqrt(np.vecdot(weights, (self.nodes - means[:, None]) ** 2))
        return np.column_stack([means, np.maximum(sds, _MIN_SD)])

    def maximize(self, current: GroupDistributions, counts: Floats) -> GroupDistributions:
        """Return the next distributions for the (G, Q) expected `counts` of examinees."""
        population = self.population
        if not (population.is_histogram or self.free_moments.any()):
            return current
        weights = counts / counts.sum(axis=1, keepdims=True)
        moments = self.compute_moments(weights)
        if not population.is_histogram:
            moments[:, 1] = np.hypot(
                moments[:, 1], ~self.free_mask * (moments[:, 0] - population.mean)
            )
            return self.discretize_normals(moments, current)
        for group in np.flatnonzero(~self.free_mask):
            mean, sd = moments[group]
            target_sd = sd if population.estimates_variance else math.sqrt(population.variance)
            points = (self.nodes - mean) / sd * target_sd + population.mean
            weights[group] = self._interpolate(points, counts[group], current.weights[group])
        return GroupDistributions(weights, moments)

    def rescale(
        self, current: GroupDistributions, factor: float, offset: float
    ) -> GroupDistributions:
        """Return `current` with the free groups on the ability scale `factor` θ + `offset`."""
        if not self.population.is_histogram:
            return self.discretize_normals(factor * current.parameters + [offset, 0], current)
        weights = current.weights.copy()
        for group in np.flatnonzero(self.free_mask):
            points = factor * self.nodes + offset
            weights[group] = self._interpolate(points, weights[group], weights[group])
        return current._replace(weights=weights)

    def to_vector(self, distributions: GroupDistributions) -> Floats:
        """Return unconstrained coordinates: square roots of weights, or means and log SDs."""
        if self.population.is_histogram:
            return np.sqrt(distributions.weights).ravel()
        means, sds = distributions.parameters.T
        return np.column_stack([means, np.log(sds)])[self.free_moments]

    def from_vector(self, vector: Floats, current: GroupDistributions) -> GroupDistributions:
        """Invert `to_vector`, keeping a histogram near `current`, which has the fixed values."""
        if self.population.is_histogram:
            ratios = np.maximum(vector, 0).reshape(current.weights.shape) ** 2 / current.weights
            ratios = ratios.clip(1 / _MAX_WEIGHT_RATIO, _MAX_WEIGHT_RATIO)
            is_tail = current.weights < _MIN_EXTRAPOLATED_WEIGHT
            weights = current.weights * np.where(is_tail, 1, ratios)
            return current._replace(weights=weights / weights.sum(axis=1, keepdims=True))
        parameters = np.zeros(current.parameters.shape)
        parameters[self.free_moments] = vector
        parameters[:, 1] = np.exp(parameters[:, 1])
        return self.discretize_normals(parameters, current)

    def tabulate_moments(self, weights: Floats, errors: Floats) -> list[pd.DataFrame]:
        """Return each group's `group.par`, given the (G, 2) standard errors of mean and SD."""
        means, sds = self.compute_moments(weights).T
        means = np.where(self.free_mask, means, self.population.mean)
        variances = np.where(self.free_moments[:, 1], sds**2, self.population.variance)
        return [
            pd.DataFrame(
                np.array([[mean, variance, sd], [mean_error, 2 * sd * sd_error, sd_error]]),
                index=["estimates", "se"],
                columns=["mu", "sigma2", "sigma"],
            )
            for mean, variance, sd, (mean_error, sd_error) in zip(
                means, variances, np.sqrt(variances), errors, strict=True
            )
        ]

    def discretize_normals(
        self, parameters: Floats, current: GroupDistributions
    ) -> GroupDistributions:
        """Return `current` with the free ones of the (G, 2) means and SDs `parameters`."""
        fixed_moments = self.population.mean, math.sqrt(self.population.variance)
        parameters = np.where(self.free_moments, parameters, fixed_moments)
        exponents = -0.5 * ((self.nodes - parameters[:, :1]) / parameters[:, 1:]) ** 2
        densities = np.exp(exponents - exponents.max(axis=1, keepdims=True))
        weights = densities / densities.sum(axis=1, keepdims=True)
        return GroupDistributions(
            np.where(self.free_moments[:, 1:], weights, current.weights), parameters
        )

    def _interpolate(self, points: Floats, counts: Floats, fallback: Floats) -> Floats:
        """Return the weights at the nodes of a histogram with `counts` at `points` (Woods, 2007).

        The histogram is linear between its points and has geometric tails. If it is degenerate,
        `fallback` is returned.
        """
        order = np.argsort(points)
        points, counts = points[order], np.maximum(counts[order], _MIN_COUNT)
        log_density = np.log(np.interp(self.nodes, points, counts))
        for end, inner in ((0, 1), (-1, -2)):
            steps_beyond = np.maximum((self.nodes - points[end]) / (points[end] - points[inner]), 0)
            log_density += steps_beyond * np.log(counts[end] / counts[inner])
        density = np.exp(log_density - log_density.max())
        return density / density.sum() if np.isfinite(density).all() else fallback


def parse_population(
    grid: VectorLike,
    weights: TableLike,
    group_mean: float,
    group_var: float,
    EmpHist: bool,
    estimate_variance: bool,
) -> PopulationModel:
    """Return the population that `weights` describes, or else `grid` (R's `Quadrature`)."""
    start = parse_grid_prior(weights, grid, group_mean, group_var)
    is_histogram = check_bool(EmpHist, "EmpHist")
    argument = t"`Quadrature`" if weights is None else t"`weights`"
    if is_histogram and len(start.nodes) < _HISTOGRAM_CONSTRAINT_COUNT:
        raise InputError(t"{argument} has {len(start.nodes)} nodes; `EmpHist` needs at least 3.")
    if not 0 < start.variance < math.inf:
        raise InputError(
            t"The ability distribution of {argument} has the variance {start.variance:g}. Give "
            t"weight to several nodes, and let the nodes cover `group_mean` and `group_var`."
        )
    if weights is None:
        mean, variance = check_float(group_mean, "group_mean"), check_float(group_var, "group_var")
        if not estimate_variance:
            _warn_if_truncated(start, mean, math.sqrt(variance))
        adapts_nodes = estimate_variance and not is_argument_passed("Quadrature")
        return PopulationModel(start, mean, variance, is_histogram, estimate_variance, adapts_nodes)
    if is_histogram:
        check_unique(start.nodes.tolist(), "weights[theta]")
    elif estimate_variance and not np.allclose(np.diff(np.sort(start.nodes), 2), 0, atol=1e-3):
        raise InputError(
            t"`estimate_variance` needs equally spaced nodes, and those of `weights` are not. "
            t"Pass `Quadrature` in place of `weights`."
        )
    return PopulationModel(start, start.mean, start.variance, is_histogram, estimate_variance)


def _warn_if_truncated(start: Quadrature, mean: float, sd: float) -> None:
    actual_sd = math.sqrt(start.variance)
    if max(abs(start.mean - mean), abs(actual_sd - sd)) > _MAX_MOMENT_ERROR * sd:
        warn(
            t"On the nodes of `Quadrature`, ability has the mean {start.mean:.3g} and the SD "
            t"{actual_sd:.3g}, not {mean:g} and {sd:.3g}. The nodes do not depend on `group_mean` "
            t"and `group_var`; pass a wider range or more nodes, or `weights`.",
            DataWarning,
        )
