"""Newton's method with step halving, on many small maximization problems at once.

Shapes: n problems of P unknowns each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyirtq.core.types import Bools, Floats

_RELATIVE_ROUNDING_ERROR = 1e-12
_MIN_RELATIVE_GAIN = 1e-13
_MAX_FINAL_GAIN = 1e-3
"""Near a logarithmic barrier a step is short even far from the maximum, but its gain is large."""
_MIN_STEP_FRACTION = 1e-12
_MIN_CURVATURE = 1e-12


class Proposal(NamedTuple):
    """The objective and the Newton step of each problem at a point."""

    value: Floats
    """(n,)."""
    step: Floats
    """(n, P) the full Newton step."""
    gain: Floats
    """(n,) gradient · step."""
    step_fraction: Floats
    """(n,) the fraction of the step that is feasible and within the trust region."""


def maximize_newton(
    propose_step: Callable[[Floats], Proposal], start: Floats, tolerance: float, max_iterations: int
) -> tuple[Floats, Bools]:
    """Return the (n, P) maxima and an (n,) convergence mask; a failure keeps its best point."""
    point, current = start, propose_step(start)
    for _ in range(max_iterations):
        magnitude = 1 + abs(current.value)
        converged = (abs(current.step).max(axis=1) <= tolerance) & (current.gain <= _MAX_FINAL_GAIN)
        trial = point + current.step_fraction[:, None] * current.step
        if converged.all():
            return trial, converged
        # Where the maximum is at infinity, steps stay long but their gain vanishes.
        is_flat = current.gain <= _MIN_RELATIVE_GAIN * magnitude
        is_active = (
            ~(converged | is_flat)
            & (current.step_fraction > _MIN_STEP_FRACTION)
            & np.isfinite(current.gain)
        )
        trial = np.where((converged | is_active)[:, None], trial, point)
        if not is_active.any():
            return trial, converged | is_flat
        trial_proposal = propose_step(trial)
        is_improved = trial_proposal.value >= current.value - _RELATIVE_ROUNDING_ERROR * magnitude
        point, current = (
            (trial, trial_proposal)
            if is_improved.all()
            else _accept_or_halve(is_improved, point, current, trial, trial_proposal)
        )
    return point, ~is_active & (converged | is_flat)


def _accept_or_halve(
    is_improved: Bools, point: Floats, current: Proposal, trial: Floats, trial_proposal: Proposal
) -> tuple[Floats, Proposal]:
    """Move the problems in `is_improved` to `trial`, and halve the steps of the others."""
    retry = current._replace(step_fraction=current.step_fraction / 2)
    fields = (
        np.where(is_improved, new.T, old.T).T
        for new, old in zip(trial_proposal, retry, strict=True)
    )
    return np.where(is_improved[:, None], trial, point), Proposal(*fields)


def compute_newton_step(information: Floats, gradient: Floats) -> Floats:
    """Return the (n, P) Newton steps, using the absolute eigenvalues of `information`."""
    try:
        np.linalg.cholesky(information)
        return np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
    except np.linalg.LinAlgError:
        scale = np.sqrt(abs(np.diagonal(information, axis1=1, axis2=2)))
        scale[scale == 0] = 1
        scaled = np.nan_to_num(
            information / scale[:, :, None] / scale[:, None, :], posinf=0, neginf=0
        )
        curvature, eigenvectors = np.linalg.eigh(scaled)
        coordinates = ((gradient / scale)[:, None, :] @ eigenvectors)[:, 0]
        coordinates /= np.maximum(abs(curvature), _MIN_CURVATURE)
        step: Floats = (eigenvectors @ coordinates[:, :, None])[:, :, 0] / scale
        return step
