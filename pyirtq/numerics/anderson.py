"""Anderson acceleration of a fixed-point iteration that increases an objective, such as EM.

Shapes: points have P coordinates.
"""

from collections import deque

import numpy as np

from pyirtq.core.types import Floats

_MAX_SECANT_COUNT = 8
_RELATIVE_ROUNDING_ERROR = 1e-11
_SINGULAR_VALUE_CUTOFF = 1e-8


class AndersonAccelerator:
    """Choose the points at which the caller evaluates its map.

    The caller evaluates the objective and the map at a point, passes both to `record`, and
    continues at `extrapolate()`, which it may project onto its feasible set. A point that lowers
    the objective is rejected, and the iteration restarts with a plain step from the last
    accepted point.

    Parameters
    ----------
    weights : (P,), optional
        The weight of each coordinate in the residual norm.
    max_decrease : float
        The decrease of the objective that is accepted at the smallest residual so far. It lets
        a map converge whose fixed point is not exactly a maximum.
    """

    def __init__(self, weights: Floats | float = 1.0, max_decrease: float = 0.0) -> None:
        self._weights = weights
        self._max_decrease = max_decrease
        self._history: deque[tuple[Floats, Floats]] = deque(maxlen=_MAX_SECANT_COUNT + 1)
        """The weighted residual and the expanded image of each accepted point."""
        self._fallback: Floats = np.empty(0)
        self._objective = -np.inf
        self._min_residual_norm = np.inf
        self._expansion_fraction = 1.0

    @property
    def secant_count(self) -> int:
        """The number of secant pairs that the next extrapolation uses."""
        return max(len(self._history) - 1, 0)

    def record(
        self, point: Floats, objective: float, image: Floats, expansion: Floats | float = 0.0
    ) -> bool:
        """Record one evaluation of the map, and return whether `point` is accepted.

        `expansion` is an optional further step from `image` that is 0 at the fixed point, such
        as that of parameter-expanded EM. It is halved whenever it lowers the objective.
        """
        expanded_image = image + self._expansion_fraction * expansion
        residual = self._weights * (expanded_image - point)
        residual_norm = float(np.linalg.norm(residual))
        if self._history and not self._is_acceptable(objective, residual_norm):
            if len(self._history) == 1:
                self._expansion_fraction /= 2
            self._history.clear()
            return False
        self._fallback, self._objective = image, objective
        self._min_residual_norm = min(self._min_residual_norm, residual_norm)
        if np.isfinite(residual_norm):
            self._history.append((residual, expanded_image))
        return True

    def extrapolate(self) -> Floats:
        """Return the estimate of the fixed point, or the plain step after a rejection."""
        if not self._history:
            return self._fallback
        residuals, images = map(np.array, zip(*self._history, strict=True))
        differences = np.diff(residuals, axis=0)
        norms = np.linalg.norm(differences, axis=1) + np.finfo(float).tiny
        coefficients = np.linalg.lstsq(
            differences.T / norms, residuals[-1], rcond=_SINGULAR_VALUE_CUTOFF
        )[0]
        correction: Floats = -(coefficients / norms) @ np.diff(images, axis=0)
        # A step against the map leads to a repelling fixed point: a minimum or a saddle.
        is_forward = (residuals[-1] + self._weights * correction) @ residuals[-1] > 0
        return np.asarray(images[-1] + correction if is_forward else images[-1])

    def _is_acceptable(self, objective: float, residual_norm: float) -> bool:
        tolerance = _RELATIVE_ROUNDING_ERROR * abs(self._objective)
        if residual_norm < self._min_residual_norm:
            tolerance += self._max_decrease
        return bool(np.isfinite(residual_norm)) and objective >= self._objective - tolerance
