"""The M-step: the item parameters that maximize the log-posterior for given counts.

Shapes: a batch of n items with K categories and P parameters, and Q abilities.
"""

from collections.abc import Callable

import numpy as np

from pyirtq.calibration.item_batches import BOUND_MARGIN, ItemBatch
from pyirtq.core.types import Bools, Floats
from pyirtq.irt.models.derivatives import Derivatives, to_intercept_form, to_threshold_derivatives
from pyirtq.numerics.newton import Proposal, compute_newton_step, maximize_newton

type Likelihood = Callable[[Floats], Derivatives]
"""Returns the derivatives of a batch's log-likelihood at parameters in intercept form."""

_PSEUDOCOUNT_FRACTION = 1e-8
_TRUST_RADIUS = 2.0
"""In logits. Beyond this, a quadratic approximates a logistic log-likelihood poorly."""
_FRACTION_TO_BOUNDARY = 0.9
_ACTIVE_BOUND_TOLERANCE = 1e-12
_BOUND_SNAP_DISTANCE = 1e-6


def maximize_items(
    batch: ItemBatch, parameters: Floats, likelihood: Likelihood
) -> tuple[Floats, Bools]:
    """Return the (n, P) posterior modes, starting from `parameters`, and (n,) which converged."""
    # Newton's method converges faster in intercept form, but there a prior on the thresholds has
    # a pole at slope 0.
    if batch.options.priors.thresholds:
        return _maximize_in_threshold_form(batch, parameters, likelihood)
    control = batch.options.control
    estimates, converged = maximize_newton(
        lambda point: _propose_step(batch, point, likelihood(point)),
        to_intercept_form(parameters, batch.cats),
        control.tolerance,
        control.max_iterations,
    )
    # Thresholds are undefined at a slope of exactly 0.
    slopes = estimates[:, :1]
    slopes[abs(slopes) < batch.D * BOUND_MARGIN] = batch.D * BOUND_MARGIN
    estimates[:, 1 : batch.cats] /= -slopes
    return estimates, converged


def _maximize_in_threshold_form(
    batch: ItemBatch, start: Floats, likelihood: Likelihood
) -> tuple[Floats, Bools]:
    """Maximize under a threshold prior, which can give each sign of the slope a local maximum."""
    control = batch.options.control

    def propose_step(point: Floats) -> Proposal:
        return _propose_step(batch, point, compute_threshold_derivatives(batch, point, likelihood))

    def maximize_from(point: Floats) -> tuple[Floats, Bools]:
        return maximize_newton(propose_step, point, control.tolerance, control.max_iterations)

    estimates, converged = maximize_from(start)
    if batch.free_columns.start > 0 or batch.bounds[0][0] > 0:
        return estimates, converged
    derivatives = likelihood(to_intercept_form(estimates, batch.cats))
    gradient, curvature = _compute_slope_profile(batch, derivatives)
    changes_sign = estimates[:, 0] * (estimates[:, 0] + gradient / curvature) < 0
    if not changes_sign.any():
        return estimates, converged
    reflected = estimates.copy()
    reflected[changes_sign, :2] *= -1
    reflected, reflected_converged = maximize_from(reflected.clip(*batch.bounds))
    is_higher = changes_sign & (propose_step(reflected).value > propose_step(estimates).value)
    return (
        np.where(is_higher[:, None], reflected, estimates),
        np.where(is_higher, reflected_converged, converged),
    )


def compute_threshold_derivatives(
    batch: ItemBatch, parameters: Floats, likelihood: Likelihood
) -> Derivatives:
    """Return the derivatives of `likelihood` at `parameters` in threshold form."""
    derivatives = likelihood(to_intercept_form(parameters, batch.cats))
    return to_threshold_derivatives(derivatives, parameters, batch.cats)


def pad_unused_categories(counts: Floats, unused: Bools, log_prob: Floats) -> None:
    """Add pseudocounts to the (K, n, Q) `counts` of the (K, n) `unused` categories, in place.

    Their thresholds then stay finite and ordered. The pseudocounts are proportional to the counts
    expected under `log_prob`, so they carry no information about the other parameters.
    """
    totals = counts.sum(axis=0)[np.nonzero(unused)[1]]
    log_expected = np.log(totals) + log_prob[unused]
    expected = np.exp(log_expected - log_expected.max(axis=1, keepdims=True))
    scale = _PSEUDOCOUNT_FRACTION * totals.sum(axis=1) / expected.sum(axis=1)
    counts[unused] = np.nan_to_num(scale[:, None] * expected)


def _propose_step(batch: ItemBatch, point: Floats, derivatives: Derivatives) -> Proposal:
    """Return the constrained Newton step at `point`. Modifies `derivatives` in place."""
    batch.add_priors(derivatives, point)
    value, gradient, information = derivatives
    if batch.shares_slope:
        gradient[:, 0] = gradient[:, 0].mean()
    if batch.is_bounded:
        _apply_active_bounds(batch, point, derivatives)

    if batch.shares_slope:
        step = _compute_shared_slope_step(batch, derivatives)
    else:
        free, step = batch.free_columns, np.zeros(point.shape)
        step[:, free] = compute_newton_step(information[:, free, free], gradient[:, free])
    fraction = _compute_step_fraction(batch, point, step)
    gain = np.vecdot(gradient, step)
    if batch.shares_slope:
        ones = np.ones(len(point))
        return Proposal(ones * value.sum(), step, ones * gain.sum(), ones * fraction.min())
    return Proposal(value, step, gain, fraction)


def _apply_active_bounds(batch: ItemBatch, point: Floats, derivatives: Derivatives) -> None:
    """Zero the gradient and decouple the Hessian rows of parameters whose bound is active."""
    _, gradient, information = derivatives
    is_active = _compute_bound_distances(batch, point, gradient) < _ACTIVE_BOUND_TOLERANCE
    if is_active.any():
        gradient[is_active] = 0
        information[is_active] = information.mT[is_active] = 0
        np.einsum("npp->np", information)[is_active] = 1


def _compute_bound_distances(batch: ItemBatch, point: Floats, direction: Floats) -> Floats:
    """Return the (n, P) distances from `point` to the bounds in `direction`."""
    lower, upper = batch.bounds
    return np.where(direction < 0, point - lower, upper - point)


def _compute_slope_profile(batch: ItemBatch, derivatives: Derivatives) -> tuple[Floats, Floats]:
    """Return the gradient and curvature by dichotomous slopes, with the location profiled out."""
    cross = derivatives.information[:, 0, 1]
    ratio = cross / abs(derivatives.information[:, 1, 1])
    gradient = derivatives.gradient[:, 0] - ratio * derivatives.gradient[:, 1]
    curvature = derivatives.information[:, 0, 0] - ratio * cross
    if batch.shares_slope:
        gradient, curvature = gradient.sum(keepdims=True), curvature.sum(keepdims=True)
    return gradient, abs(curvature)


def _compute_shared_slope_step(batch: ItemBatch, derivatives: Derivatives) -> Floats:
    """Return the (n, 2) Newton step of the joint problem, by eliminating each item's location."""
    gradient, curvature = _compute_slope_profile(batch, derivatives)
    step = np.empty(derivatives.gradient.shape)
    step[:, 0] = gradient / curvature if curvature.any() else 0
    step[:, 1] = derivatives.gradient[:, 1] - derivatives.information[:, 0, 1] * step[:, 0]
    step[:, 1] /= abs(derivatives.information[:, 1, 1])
    return step


def _compute_step_fraction(batch: ItemBatch, point: Floats, step: Floats) -> Floats:
    """Return the (n,) fraction of `step` to try. Zeroes its elements that cross an active bound."""
    max_step = _TRUST_RADIUS + abs(point) / 2
    if batch.is_bounded:
        distances = _compute_bound_distances(batch, point, step)
        step[distances < _ACTIVE_BOUND_TOLERANCE] = 0
        # A full step onto a bound would stall an estimate whose prior has a barrier there.
        distances = np.minimum(distances, _FRACTION_TO_BOUNDARY * distances + _BOUND_SNAP_DISTANCE)
        max_step = np.minimum(max_step, np.maximum(distances, _ACTIVE_BOUND_TOLERANCE))
    excess = (abs(step) / max_step).max(axis=1, initial=1)
    if batch.model.has_ordered_thresholds:
        shrinkage = -np.diff(step[:, 1:]) / np.diff(point[:, 1:])
        excess = np.maximum(excess, shrinkage.max(axis=1, initial=0) / _FRACTION_TO_BOUNDARY)
    return np.asarray(1 / excess)
