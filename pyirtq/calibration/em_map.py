"""One cycle of Bock and Aitkin's EM algorithm, for any number of groups and of fixed items.

Shapes: J items, W parameter columns, C score categories over all items, G groups, Q nodes.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyirtq.calibration.e_step import EStepSums, ExpectedCounts, LogTables
from pyirtq.calibration.item_estimator import ItemEstimator
from pyirtq.calibration.population import GroupDistributions, GroupEstimator
from pyirtq.core.types import Bools, Floats

_DIFFERENCE_STEP = 1e-5
_MAX_LOGITS_PER_NODE = 2.5
_MAX_EXPANSION = 0.5
"""The largest shift, in SDs of ability, and the largest change of the log SD in one cycle."""


class EmState(NamedTuple):
    """A point in the parameter space."""

    values: Floats
    """(J, W) par.1, par.2, ..."""
    distributions: GroupDistributions


class EmCycle(NamedTuple):
    """One application of the EM map."""

    start: EmState
    expected: ExpectedCounts
    """The E-step at `start`."""
    end: EmState
    unconverged_mask: Bools
    """(J,) the items whose M-step did not converge."""


@dataclass(frozen=True, eq=False)
class EmMap:
    """The map from one state to the next, and its coordinates for acceleration."""

    items: ItemEstimator
    groups: GroupEstimator
    e_step: EStepSums
    fixed_rows: Bools
    """(C,) the categories of fixed items."""
    degenerate_mask: Bools
    """(J,) the items that have no finite maximum because a category is unused."""

    def make_tables(self, state: EmState) -> LogTables:
        """Return the input of the E-step at `state`."""
        log_prob = self.items.compute_log_probabilities(state.values)
        return LogTables(log_prob, np.log(state.distributions.weights))

    def run_first_cycle(self) -> EmCycle:
        """Return the cycle from the start values."""
        start = EmState(self.items.start_values, self.groups.make_start())
        log_prob = self.items.bank_log_prob
        if self.fixed_rows.any():
            # New items have no estimates yet, so the first posteriors use the fixed items only.
            log_prob = log_prob * self.fixed_rows[:, None]
        return self._run_steps(start, LogTables(log_prob, np.log(start.distributions.weights)))

    def run_cycle(self, start: EmState) -> EmCycle:
        """Return the cycle from `start`."""
        return self._run_steps(start, self.make_tables(start))

    def _run_steps(self, start: EmState, tables: LogTables) -> EmCycle:
        expected = self.e_step.compute_counts(tables)
        values, unconverged_mask = self.items.maximize(start.values, expected.categories)
        distributions = self.groups.maximize(start.distributions, expected.examinees)
        return EmCycle(start, expected, EmState(values, distributions), unconverged_mask)

    def compute_objective(self, cycle: EmCycle) -> float:
        """Return the log-likelihood plus the log prior at the start of `cycle`."""
        log_likelihood = float(cycle.expected.log_likelihoods.sum())
        return log_likelihood + self.items.compute_log_prior(cycle.start.values)

    def compute_change(self, cycle: EmCycle) -> float:
        """Return R's criterion: the largest change of an item parameter.

        The moments count too if no item is estimated, or if the variance replaces the slopes.
        """
        item_change = float(np.fmax.reduce(abs(cycle.end.values - cycle.start.values), axis=None))
        if self.items.batches and not self.groups.population.estimates_variance:
            return item_change
        before, after = (
            self.groups.compute_moments(state.distributions.weights) ** [1, 2]
            for state in (cycle.start, cycle.end)
        )
        return max(item_change, float(abs(after - before).max()))

    def compute_distance(self, state: EmState, other: EmState) -> float:
        """Return the largest difference in an item parameter, a group mean or a group SD."""
        item_differences = abs(state.values - other.values)[~self.degenerate_mask]
        moments, other_moments = (
            self.groups.compute_moments(side.distributions.weights)[self.groups.free_moments]
            for side in (state, other)
        )
        return float(
            np.fmax.reduce(np.append(item_differences, abs(moments - other_moments)), initial=0)
        )

    def has_unresolved_slope(self, state: EmState) -> bool:
        """Return whether an estimated item is nearly a step function on the nodes.

        The likelihood then has a local maximum for each gap between nodes that the step can be
        in, and an extrapolation can enter a lower one than plain cycles do.
        """
        nodes, is_estimated = self.groups.nodes, self.items.free_mask[:, 0] & ~self.degenerate_mask
        slope = self.items.D * abs(state.values[is_estimated, 0]).max(initial=0)
        return bool(slope * np.ptp(nodes) / (len(nodes) - 1) > _MAX_LOGITS_PER_NODE)

    def to_vector(self, state: EmState) -> Floats:
        """Return the coordinates of `state` in which the map is extrapolated."""
        return np.concatenate(
            [self.items.to_vector(state.values), self.groups.to_vector(state.distributions)]
        )

    def from_vector(self, vector: Floats, fallback: EmState) -> EmState:
        """Invert `to_vector`. Items that would be infeasible keep their `fallback` values."""
        item_vector, group_vector = np.split(vector, [self.items.free_mask.sum()])
        return EmState(
            self.items.from_vector(item_vector, fallback.values),
            self.groups.from_vector(group_vector, fallback.distributions),
        )

    def make_coordinate_weights(self, state: EmState) -> Floats:
        """Return 0 for the coordinates of degenerate items, and 1 for all others."""
        weights = np.ones(len(self.to_vector(state)))
        item_indices, _ = np.nonzero(self.items.free_mask)
        weights[: len(item_indices)] = ~self.degenerate_mask[item_indices]
        return weights

    def expand_parameters(self, cycle: EmCycle) -> EmState:
        """Return the end of `cycle` after the step of parameter-expanded EM.

        The step frees the mean and SD of the reference groups, and absorbs their estimates into
        all other parameters. Computed as a Newton step along that rescaling, it is 0 at the
        fixed point of the plain map for any prior and any grid.
        """
        if self.fixed_rows.any():
            return cycle.end
        groups, population = self.groups, self.groups.population
        gradient, information = self.items.compute_rescaling_derivatives(
            cycle.start.values, cycle.expected.categories, population.mean
        )
        information = np.maximum(information, 0)
        sizes = cycle.expected.examinees.sum(axis=1) * ~groups.free_mask
        sds = groups.compute_moments(cycle.start.distributions.weights)[:, 1]
        information += sizes @ sds**-2, 2 * sizes.sum()
        if groups.free_mask.any():
            gradient += [self._differentiate_groups(cycle, direction) for direction in np.eye(2)]
        step = np.nan_to_num(gradient / information) * [1, self.items.free_mask[:, 0].all()]
        max_step = _MAX_EXPANSION * np.array([math.sqrt(population.variance), 1])
        factor, offset = self._to_linear_map(step.clip(-max_step, max_step))
        values = self.items.rescale(cycle.end.values, factor, offset)
        return EmState(
            self.items.select_feasible(values, cycle.end.values),
            groups.rescale(cycle.end.distributions, factor, offset),
        )

    def _differentiate_groups(self, cycle: EmCycle, direction: Floats) -> float:
        """Return the free groups' part of the derivative along the rescaling `direction`."""
        start = cycle.start.distributions
        upper, lower = (
            np.log(self.groups.rescale(start, *self._to_linear_map(step * direction)).weights)
            for step in (_DIFFERENCE_STEP, -_DIFFERENCE_STEP)
        )
        sizes = cycle.expected.examinees.sum(axis=1, keepdims=True)
        count_changes = sizes * (cycle.end.distributions.weights - start.weights)
        return float(np.nansum(count_changes * (upper - lower)) / (2 * _DIFFERENCE_STEP))

    def _to_linear_map(self, step: Floats) -> tuple[float, float]:
        """Return the factor and offset that scale by exp(`step[1]`) and shift by `step[0]`."""
        factor = math.exp(step[1])
        return factor, step[0] + (1 - factor) * self.groups.population.mean
