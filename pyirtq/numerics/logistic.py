"""Many logistic regressions on one predictor at once, from counts or weights of the outcomes."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pyirtq.core.types import Array, Bools, Floats
from pyirtq.numerics.blocks import map_blocks, split_rows

_MAX_ITERATIONS = 100

_DEVIANCE_TOLERANCE = 1e-8
_SLOPE_TOLERANCE = 1e-3
_ELEMENTS_PER_BLOCK = 2**15
# R's glm starts with probabilities of 1/4 and 3/4, which gives working responses of this size.
_START_WORKING_RESPONSE = np.log(3) + 4 / 3


@dataclass(frozen=True, eq=False)
class LinearPredictors:
    """P lines, logit = level + slope × (x − origin).

    Each origin is where its line is best determined. An intercept at 0 would lose digits.
    """

    origin: Floats
    level: Floats
    slope: Floats

    def evaluate_at(self, x: Floats) -> Floats:
        """Return the (P,) logit of each line at its element of `x`."""
        return self.level + self.slope * (x - self.origin)

    def compute_roots(self) -> Floats:
        """Return the (P,) values of x at which the probability is one half."""
        return self.origin - self.level / self.slope

    def select(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def fit_logistic(x: Floats, ones: Floats, zeros: Floats) -> tuple[LinearPredictors, Bools]:
    """Return the maximum-likelihood fits of P problems on N points, and a convergence mask.

    The steps and the stopping rule are those of R's `glm`, with two safeguards: a step that
    raises the deviance is halved, and a fit continues while its slope changes.

    Parameters
    ----------
    x : (P, N)
    ones, zeros : (P, N)
        The weight of each outcome at each point. The two must overlap along x, or else no
        finite maximum exists.

    Returns
    -------
    lines : LinearPredictors
        Not finite where the information matrix became singular.
    converged : (P,)
    """
    blocks = split_rows(x.shape, _ELEMENTS_PER_BLOCK)
    chunks = map_blocks(lambda rows: _fit_block(x[rows], ones[rows], zeros[rows]), blocks)
    origin, level, slope, converged = np.concatenate([np.empty((4, 0)), *chunks], axis=1)
    return LinearPredictors(origin, level, slope), converged == 1


def _fit_block(x: Floats, ones: Floats, zeros: Floats) -> Floats:
    """Return the (4, P) origin, level, slope and convergence flag."""
    results = np.zeros((4, len(x)))
    active = np.arange(len(x))
    width = np.ptp(x, axis=1)
    totals = ones + zeros
    origin, level, slope = _fit_weighted_line(x, totals, _START_WORKING_RESPONSE * (ones - zeros))
    line = previous = LinearPredictors(origin, level, slope)
    previous_deviance = np.full(len(x), np.inf)
    for _ in range(_MAX_ITERATIONS):
        deviance, weights, residuals = _evaluate_fit(line, x, ones, zeros)
        change = (deviance - previous_deviance) / (deviance + 0.1)
        # One outlier can shorten every step so much that the deviance seems to have converged.
        is_slope_stable = abs(line.slope - previous.slope) <= _SLOPE_TOLERANCE * (
            abs(line.slope) + 1 / width
        )
        converged = is_slope_stable & (abs(change) < _DEVIANCE_TOLERANCE)
        results[:, active] = line.origin, line.level, line.slope, converged
        is_active = ~converged & np.isfinite(deviance)
        if not is_active.any():
            break
        origin, level_step, slope_step = _fit_weighted_line(x, weights, residuals)
        trial = LinearPredictors(
            origin, line.evaluate_at(origin) + level_step, line.slope + slope_step
        )
        is_worse = change >= _DEVIANCE_TOLERANCE
        if is_worse.any():
            trial = _select_where(is_worse, _compute_midpoint(previous, line), trial)
            line = _select_where(is_worse, previous, line)
            deviance = np.where(is_worse, previous_deviance, deviance)
        line, previous, previous_deviance = trial, line, deviance
        if not is_active.all():
            line, previous = line.select(is_active), previous.select(is_active)
            active, x, ones, zeros, width, previous_deviance = (
                array[is_active] for array in (active, x, ones, zeros, width, previous_deviance)
            )
    return results


def _evaluate_fit(
    line: LinearPredictors, x: Floats, ones: Floats, zeros: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the (P,) deviance and the (P, N) weights and residuals, accurate in the tails."""
    logit = x - line.origin[:, None]
    logit *= line.slope[:, None]
    logit += line.level[:, None]
    abs_logit = np.abs(logit)
    odds = np.exp(-abs_logit)
    totals = ones + zeros
    minority_weight = np.where(logit > 0, zeros, ones)
    deviance = 2 * (np.vecdot(totals, np.log1p(odds)) + np.vecdot(minority_weight, abs_logit))
    majority_probability = 1 / (1 + odds)
    expected_minority = totals * odds * majority_probability
    residuals = (expected_minority - minority_weight) * np.where(logit > 0, 1.0, -1.0)
    return deviance, expected_minority * majority_probability, residuals


def _fit_weighted_line(
    x: Floats, weights: Floats, weighted: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the center, level and slope of the regression of `weighted / weights` on `x`."""
    total = weights.sum(axis=1)
    center = np.vecdot(weights, x) / total
    offset = x - center[:, None]
    slope = np.vecdot(weighted, offset) / np.vecdot(weights * offset, offset)
    return center, weighted.sum(axis=1) / total, slope


def _compute_midpoint(start: LinearPredictors, end: LinearPredictors) -> LinearPredictors:
    level = (start.level + end.evaluate_at(start.origin)) / 2
    return LinearPredictors(start.origin, level, (start.slope + end.slope) / 2)


def _select_where(
    mask: Bools, if_true: LinearPredictors, if_false: LinearPredictors
) -> LinearPredictors:
    names = [field.name for field in fields(LinearPredictors)]
    return LinearPredictors(
        *(np.where(mask, getattr(if_true, name), getattr(if_false, name)) for name in names)
    )
