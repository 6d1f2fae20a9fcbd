"""BFGS for many small, unrelated minimizations at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pyirtq.core.types import Bools, Floats, Ints

Objective = Callable[[Floats, Ints], tuple[Floats, Floats]]
"""Maps points (A, P) and the problems they belong to (A,) to values (A,) and gradients (A, P).

A point outside the domain has the value NaN or infinity.
"""

_SUFFICIENT_DECREASE = 1e-4
_ROUNDING_NOISE = 1e-10
_MIN_STEP_LENGTH = 1e-8
_MIN_CURVATURE_RATIO = 0.2


@dataclass(frozen=True)
class Minima:
    """The results of B searches: `points` (B, P), `values` (B,), `converged` (B,)."""

    points: Floats
    values: Floats
    converged: Bools


def minimize(
    objective: Objective,
    start: Floats,
    hessian: Floats,
    *,
    free: Bools,
    tolerance: float,
    max_iterations: int,
    should_abort: Callable[[Floats], Bools],
) -> Minima:
    """Minimize B functions of P parameters, each with its own line search.

    Parameters
    ----------
    start : (B, P)
    hessian : (P, P)
        An initial estimate of the curvature, for all problems. It need not be positive definite.
    free : (P,)
        The parameters to search over. The others keep their start values exactly.
    tolerance : float
        A search has converged when its gradient, whitened by the curvature, has a smaller norm.
    max_iterations : int
        The maximum number of steps, including rejected ones.
    should_abort : callable
        Maps points (A, P) to a mask of the searches to stop.
    """
    points = start.copy()
    active = np.arange(len(points))
    values, gradients = objective(points, active)
    # Rows and columns of zeros stay zero in every update.
    inverse, free_block = np.zeros_like(hessian), np.ix_(free, free)
    inverse[free_block] = _invert_absolute(hessian[free_block])
    inverses = np.tile(inverse, (len(points), 1, 1))
    lengths = np.ones(len(points))
    converged = np.zeros(len(points), dtype=bool)

    for iteration in range(max_iterations + 1):
        directions = -_multiply_rows(inverses[active], gradients[active])
        descents = -np.vecdot(directions, gradients[active])
        converged[active] = np.abs(descents) < tolerance**2
        is_active = (descents >= tolerance**2) & (lengths[active] > _MIN_STEP_LENGTH)
        is_active &= ~should_abort(points[active])
        active, directions, descents = active[is_active], directions[is_active], descents[is_active]
        if not len(active) or iteration == max_iterations:
            break

        fractions = lengths[active] * _limit_step(points[active], directions)
        steps = fractions[:, None] * directions
        new_values, new_gradients = objective(points[active] + steps, active)
        rounding_error = _ROUNDING_NOISE * (1 + np.abs(values[active]))
        is_improved = (
            new_values
            <= values[active] - _SUFFICIENT_DECREASE * fractions * descents + rounding_error
        )
        lengths[active] = np.where(is_improved, 1, lengths[active] / 3)

        improved = active[is_improved]
        inverses[improved] = _update_inverses(
            inverses[improved],
            steps[is_improved],
            change=new_gradients[is_improved] - gradients[improved],
            expected=-fractions[is_improved, None] * gradients[improved],
        )
        points[improved] += steps[is_improved]
        values[improved], gradients[improved] = new_values[is_improved], new_gradients[is_improved]
    return Minima(points, values, converged)


def _multiply_rows(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(matrices @ vectors[:, :, None])[:, :, 0]


def _invert_absolute(hessian: Floats) -> Floats:
    eigenvalues, eigenvectors = np.linalg.eigh(np.nan_to_num(hessian, posinf=0, neginf=0))
    eigenvalues = np.abs(eigenvalues)
    inverse: Floats = (
        eigenvectors / np.maximum(eigenvalues, 1e-6 * max(eigenvalues.max(), 1))
    ) @ eigenvectors.T
    return inverse


def _limit_step(points: Floats, directions: Floats) -> Floats:
    """Return the fraction of each step that moves no parameter x by more than (1 + |x|) / 2."""
    step_ratios = 2 * np.abs(directions) / (1 + np.abs(points))
    fractions: Floats = 1 / np.maximum(step_ratios.max(axis=1), 1)
    return fractions


def _update_inverses(inverses: Floats, steps: Floats, change: Floats, expected: Floats) -> Floats:
    """Return the BFGS update of `inverses`, with Powell's damping where curvature is low."""
    curvature, expected_curvature = np.vecdot(steps, change), np.vecdot(steps, expected)
    is_damped = curvature < _MIN_CURVATURE_RATIO * expected_curvature
    weights = np.where(
        is_damped,
        (1 - _MIN_CURVATURE_RATIO) * expected_curvature / (expected_curvature - curvature),
        1,
    )[:, None]
    change = weights * change + (1 - weights) * expected
    scaled: Floats = steps / np.vecdot(steps, change)[:, None]
    projection: Floats = np.eye(steps.shape[1]) - scaled[:, :, None] * change[:, None, :]
    rank_one_term = scaled[:, :, None] * steps[:, None, :]
    return np.asarray(projection @ inverses @ projection.mT + rank_one_term)
