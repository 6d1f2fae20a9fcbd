"""Estimators of the linking constants in θ_base = A θ_new + B, from the anchor items.

Shapes: J anchors, Q ability nodes, C score categories counted over all anchor items.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from scipy.optimize import least_squares

from pyirtq.core.errors import ConvergenceWarning, InputError, warn
from pyirtq.core.types import Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.quadrature import Quadrature

Method = Literal["stocking-lord", "haebara", "mean-mean", "mean-sigma"]

_MAX_EVALUATIONS = 200
_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Criterion:
    """A linking method, and the nodes on the base scale at which it compares curves."""

    method: Method
    grid: Quadrature

    @property
    def is_by_item(self) -> bool:
        """Whether each anchor's features are matched, instead of their sums over the anchors."""
        return self.method == "haebara"

    def estimate_constants(self, new: ItemBank, base: ItemBank) -> tuple[float, float]:
        """Return the A and B that link the anchors `new` to the anchors `base`."""
        if self.method == "mean-mean":
            A, B = _estimate_mean_mean(new, base)
        elif self.method == "mean-sigma":
            A, B = _estimate_mean_sigma(new, base)
        else:
            A, B = _match_curves(new, base, self.grid, by_category=self.is_by_item)
        if not (A > 0 and np.isfinite([A, B]).all()):
            raise InputError(
                t"No positive, finite A links the anchors of `new` to `base` (A = {A:g}). Check "
                t"their parameters, and that `weights` covers their difficulties."
            )
        return A, B

    def compute_features(self, bank: ItemBank) -> Floats:
        """Return the (J, any) values of each anchor that the method matches between the forms."""
        if self.method == "mean-mean":
            return np.column_stack([bank.a, np.nansum(bank.b, axis=1)])
        if self.method == "mean-sigma":
            return np.column_stack([np.nansum(bank.b**power, axis=1) for power in (1, 2)])
        nodes, root_weights = self.grid.nodes, np.sqrt(self.grid.weights)
        if not self.is_by_item:
            return np.asarray(bank.compute_expected_scores(nodes) * root_weights)
        curves = np.zeros((len(bank), bank.cats.max(), len(nodes)))
        curves[bank.categories.item, bank.categories.score] = bank.compute_probabilities(nodes)
        return np.reshape(curves * root_weights, (len(bank), -1))


def _estimate_mean_mean(new: ItemBank, base: ItemBank) -> tuple[float, float]:
    """Return the A and B that equate the mean slopes and mean thresholds."""
    return _match_means(float(new.a.mean() / base.a.mean()), new, base)


def _estimate_mean_sigma(new: ItemBank, base: ItemBank) -> tuple[float, float]:
    """Return the A and B that equate the means and standard deviations of the thresholds."""
    if any(np.nanmin(bank.b) == np.nanmax(bank.b) for bank in (new, base)):
        raise InputError(
            t"The anchors' difficulties have zero variance, so method='mean-sigma' cannot estimate "
            t"A. Add anchors, or choose another `method`."
        )
    return _match_means(float(np.nanstd(base.b) / np.nanstd(new.b)), new, base)


def _match_means(A: float, new: ItemBank, base: ItemBank) -> tuple[float, float]:
    return A, float(np.nanmean(base.b) - A * np.nanmean(new.b))


def _match_curves(
    new: ItemBank, base: ItemBank, grid: Quadrature, *, by_category: bool
) -> tuple[float, float]:
    """Return the least-squares A and B on `grid` for the test curves or all category curves."""
    root_weights = np.sqrt(grid.weights)

    def weight_curves(values: Floats) -> Floats:
        curves = values if by_category else base.categories.score @ values
        return np.ravel(curves * root_weights)

    target = weight_curves(base.compute_probabilities(grid.nodes))

    # The unknowns are u and v of the inverse transformation θ_new = u θ_base + v.
    def compute_residuals(inverse: Floats) -> Floats:
        prob = new.compute_probabilities(inverse[0] * grid.nodes + inverse[1])
        return weight_curves(prob) - target

    def compute_jacobian(inverse: Floats) -> Floats:
        gradients = new.compute_probability_gradients(inverse[0] * grid.nodes + inverse[1])
        return np.column_stack([weight_curves(gradients * grid.nodes), weight_curves(gradients)])

    A, B = _estimate_mean_mean(new, base)
    start = np.array([1 / A, -B / A])
    if not all(np.isfinite(f(start)).all() for f in (compute_residuals, compute_jacobian)):
        return np.nan, np.nan
    tolerances = {"xtol": _TOLERANCE, "ftol": _TOLERANCE**1.25, "gtol": _TOLERANCE}
    fit = least_squares(
        compute_residuals,
        start,
        compute_jacobian,
        method="lm",
        max_nfev=_MAX_EVALUATIONS,
        **tolerances,
    )
    if not fit.success:
        warn(
            t"The least-squares fit of A and B did not converge; check `anchors`.",
            ConvergenceWarning,
        )
    return float(1 / fit.x[0]), float(-fit.x[1] / fit.x[0])
