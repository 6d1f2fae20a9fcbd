"""Fisher scoring with R's iterates, and root bracketing where it does not converge."""

import numpy as np

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.numerics.roots import find_local_maxima
from pyirtq.scoring.equation import Equation
from pyirtq.scoring.options import ScoringOptions
from pyirtq.scoring.start import GRID_STEP

SE_ON_BOUND = 99.9999

MIN_INFORMATION = 1e-5
_MAX_STEP = 1.0
_UNCHECKED_ITERATIONS = 8
_MAX_ITERATIONS = 1000


def solve_equation(
    equation: Equation, start: Floats, persons: Ints, options: ScoringOptions
) -> tuple[Floats, Floats]:
    """Return (N,) estimates and standard errors from `start`; NaN for those not in `persons`."""
    theta, information = np.full((2, len(start)), np.nan)
    theta[persons] = start[persons]
    failed = run_fisher_scoring(equation, theta, information, persons, options)
    if len(failed):
        theta[failed] = find_local_maxima(
            lambda x, indices: equation(x, failed[indices])[0],
            theta[failed],
            options.range,
            GRID_STEP,
        )
        information[failed] = equation(theta[failed], failed)[1]
    lower, upper = options.range
    se = np.maximum(information, MIN_INFORMATION) ** -0.5
    se[(theta <= lower) | (theta >= upper)] = SE_ON_BOUND
    return theta.clip(lower, upper), se


def run_fisher_scoring(
    equation: Equation, theta: Floats, information: Floats, persons: Ints, options: ScoringOptions
) -> Ints:
    """Update `theta` and `information` in place, and return the `persons` that do not converge.

    As in R, the information that is kept is the one before the last step.
    """
    lower, upper = options.range
    x = theta[persons]
    previous_step = earlier_step = np.zeros_like(x)
    failed = []
    max_iterations = min(options.max_iter, _MAX_ITERATIONS)
    for iteration in range(1, max_iterations + 1):
        if not len(persons):
            break
        value, current_information = equation(x, persons)
        step = (value / np.maximum(current_information, MIN_INFORMATION)).clip(
            -_MAX_STEP, _MAX_STEP
        )
        outside_mask = np.where(step > 0, x >= upper, x <= lower)
        # With the information at its floor, a short step does not imply convergence.
        failed_mask = (current_information < MIN_INFORMATION) & (abs(step) < _MAX_STEP)
        active_mask = ~(outside_mask | (abs(step) < options.tol))
        if iteration > _UNCHECKED_ITERATIONS:
            failed_mask |= active_mask & _detect_oscillation(
                step, previous_step, earlier_step, max_iterations - iteration, options.tol
            )
        x, previous_step, earlier_step = x + step, step, previous_step
        theta[persons], information[persons] = x, current_information
        if failed_mask.any():
            failed.append(persons[failed_mask & ~outside_mask])
            active_mask &= ~failed_mask
        if not active_mask.all():
            persons = persons[active_mask]
            x, previous_step, earlier_step = (
                x[active_mask],
                previous_step[active_mask],
                earlier_step[active_mask],
            )
    return np.concatenate([*failed, persons])


def _detect_oscillation(
    step: Floats, previous_step: Floats, earlier_step: Floats, remaining: int, tol: float
) -> Bools:
    """Return a mask of the persons whose `step` alternates in sign and decays too slowly.

    These cannot reach `tol` within the `remaining` iterations.
    """
    return (step * previous_step < 0) & (
        abs(step) * abs(step / earlier_step) ** (remaining / 2) >= tol
    )
