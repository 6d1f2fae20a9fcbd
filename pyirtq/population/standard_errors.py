"""Statistics of plausible values, with their sampling and imputation variance.

Each statistic is computed per draw and then averaged, because stacking the draws would count every
respondent several times. Shapes: M draws, n respondents, F features, R replicates, S statistics.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array, diags_array

from pyirtq.core.types import Floats
from pyirtq.population.plausible_values import Populations, PvDraw
from pyirtq.population.replicates import ReplicateDesign

_DIFFERENCE_STEP = 1e-4


@dataclass(frozen=True)
class Statistic:
    """A smooth function of the weighted means of features of the values."""

    compute_features: Callable[[PvDraw], Any]
    """Returns an (n, F) dense or sparse matrix."""
    transform: Callable[[Floats], Floats]
    """Maps (..., F) means to (..., S) statistics."""

    @classmethod
    def from_cuts(cls, cuts: Floats) -> Self:
        """Return the percentage per level of each row of the (panels, cuts) `cuts`."""
        edges, inverse = np.unique(cuts, return_inverse=True)

        def indicate_intervals(draw: PvDraw) -> Any:
            n, intervals = len(draw.values), edges.searchsorted(draw.values, side="right")
            return csr_array((np.ones(n), intervals, np.arange(n + 1)), (n, len(edges) + 1))

        def compute_percentages(proportions: Floats) -> Floats:
            cumulative = proportions.cumsum(axis=-1)
            below = (cumulative / cumulative[..., -1:])[..., inverse]
            return 100 * np.diff(below, prepend=0, append=1).reshape(*proportions.shape[:-1], -1)

        return cls(indicate_intervals, compute_percentages)

    @classmethod
    def from_score_range(cls, minimum: float, maximum: float) -> Self:
        """Return the mean and the SD. Scaling by the score range prevents overflow."""
        span = maximum - minimum or 1

        def compute_powers(draw: PvDraw) -> Floats:
            scaled, n = (draw.values - minimum) / span, len(draw.values)
            # Subtracting the first value makes the SD of equal values exactly zero.
            offsets = (scaled - scaled[0]) * np.sqrt(n / (n - 1))
            return np.array([scaled, offsets, offsets**2]).T

        def compute_moments(means: Floats) -> Floats:
            sd = np.sqrt(np.maximum(means[..., 2] - means[..., 1] ** 2, 0))
            return np.stack([minimum + span * means[..., 0], span * sd], axis=-1)

        return cls(compute_powers, compute_moments)


@dataclass(frozen=True, eq=False)
class DrawEstimates:
    """One population's statistics in each draw."""

    labels: tuple[str, ...]
    """(M,) the ids of the draws, sorted."""
    values: Floats
    """(M, S)."""
    deviations: Floats
    """(M, R, S) whose squares sum over R to the sampling variance."""
    is_replicated: bool
    """Whether `deviations` come from replicates that all populations share."""

    def compute_se(self) -> Floats:
        """Return the (S,) standard errors of the mean of `values`."""
        return _apply_rubins_rules(self.values, self.deviations)

    def compute_difference_se(self, other: DrawEstimates) -> Floats:
        """Return the (S,) standard errors of the difference from the population `other`."""
        if self.labels != other.labels:
            return np.hypot(self.compute_se(), other.compute_se())
        deviations = (
            self.deviations - other.deviations
            if self.is_replicated
            else np.hstack([self.deviations, other.deviations])
        )
        return _apply_rubins_rules(self.values - other.values, deviations)


def estimate_by_population(
    populations: Populations, statistic: Statistic, *, needs_design: bool
) -> list[DrawEstimates]:
    """Evaluate `statistic` and its sampling error in each draw of each of `populations`.

    With `needs_design`, populations without a sampling design get no sampling error.
    """

    def estimate_population(draws: Sequence[PvDraw]) -> DrawEstimates:
        ordered = sorted(draws, key=lambda draw: draw.label)
        estimates = (
            _estimate_draw(draw, statistic, populations.design, needs_design) for draw in ordered
        )
        values, deviations = map(np.array, zip(*estimates, strict=True))
        labels = tuple(draw.label for draw in ordered)
        return DrawEstimates(labels, values, deviations, populations.design is not None)

    return list(map(estimate_population, populations.draws.values()))


def _estimate_draw(
    draw: PvDraw, statistic: Statistic, design: ReplicateDesign | None, needs_design: bool
) -> tuple[Floats, Floats]:
    """Return the (S,) statistics of `draw` and their (R, S) deviations."""
    features, weights = statistic.compute_features(draw), draw.weights
    means = weights @ features
    value = statistic.transform(means)
    if design:
        replicate_means = design.compute_means(draw.rows, weights, features)
        return value, np.sqrt(design.scale) * (statistic.transform(replicate_means) - value)
    if needs_design:
        return value, np.empty((0, len(value)))

    # Independent respondents: the delta method along a square root of the means' covariance.
    squares = weights**2 / (1 - 1 / len(weights))
    cross_term = np.outer(squares @ features - squares.sum() * means / 2, means)
    covariance = features.T @ (diags_array(squares) @ features) - cross_term - cross_term.T
    variances, directions = np.linalg.eigh(covariance)
    steps = _DIFFERENCE_STEP * (directions * np.sqrt(variances.clip(0))).T
    changes = statistic.transform(means + steps) - statistic.transform(means - steps)
    return value, changes / (2 * _DIFFERENCE_STEP)


def _apply_rubins_rules(values: Floats, deviations: Floats) -> Floats:
    variance = (deviations**2).sum(axis=1).mean(axis=0)
    if len(values) > 1:
        variance += (1 + 1 / len(values)) * values.var(axis=0, ddof=1)
    return np.asarray(np.sqrt(variance))
