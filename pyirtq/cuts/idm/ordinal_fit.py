"""Fitting of the ordinal cut model to one panel, and refitting to resampled panels."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.cuts.idm.ordinal_fixed import FixedEffectsModel, count_levels
from pyirtq.cuts.idm.ordinal_laplace import SDS, SLOPE, THRESHOLDS, LaplaceObjective
from pyirtq.numerics import bfgs
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.numerics.blocks import map_blocks, split_rows

GROUPS = ("rater", "item")
MAX_ITERATIONS = 400

_TOLERANCE, _REFIT_TOLERANCE = 1e-7, 1e-5
"""The maximum distance to the optimum at convergence, in standard errors."""
_MIN_SLOPE = float(np.sqrt(np.finfo(float).eps))
_BOUNDARY_SD = 1e-3
_LARGE_COEFFICIENT = 10.0
_DIVERGED_SD = 20.0
_ABORT_SD = 30.0
"""One step from below `_DIVERGED_SD` may overshoot to about this value and still converge."""
_MIN_START_SD = 0.3
_MAX_BLOCK_ELEMENTS = 2**15
"""The objective allocates about twenty arrays of this size."""


@dataclass(frozen=True)
class OrdinalOptimum:
    """The final iterate of the optimizer, on the scale of the standardized difficulty.

    `parameters` has the layout of `ordinal_laplace`. `free` indexes those that are in the model and
    not estimated at zero; `gradient` and `hessian` include at least those.
    """

    parameters: Floats
    log_likelihood: float
    gradient: Floats
    hessian: Floats
    free: Ints
    rater_effects: Floats
    item_effects: Floats


@dataclass(frozen=True)
class OrdinalFit:
    """A fit and its status. Only the status "ok" has cuts; some others have no optimum."""

    status: str
    n_levels: int
    random_effects: tuple[str, ...]
    center: float
    scale: float
    optimum: OrdinalOptimum | None = None
    converged: bool | None = None
    checks: dict[str, float] = field(default_factory=dict)


def fit_ordinal(
    stages: Ints,
    est: Floats,
    n_levels: int,
    random_effects: Collection[str],
    max_iterations: int = MAX_ITERATIONS,
) -> OrdinalFit:
    """Fit one panel.

    Parameters
    ----------
    stages : (raters, items)
        Ratings from 1 to `n_levels`, 0 where there is none.
    est : (items,)
    random_effects : some of "rater" and "item"
    """
    counts = count_levels(stages[None], n_levels)
    rated_est = np.repeat(est, counts[0].sum(axis=0))
    center = float(rated_est.mean())
    scale = float(rated_est.std(ddof=1)) if len(rated_est) > 1 else np.nan
    status = str(_check_fittable(counts, est[None])[0])
    if status == "ok" and not 0 < scale < np.inf:
        status = "non_finite"
    fit = OrdinalFit(status, n_levels, tuple(random_effects), center, scale)
    if status != "ok":
        return fit

    difficulty = _standardize_difficulty(fit, stages, est)
    fixed = FixedEffectsModel(counts, difficulty[None])
    if not random_effects:
        return _fit_fixed(fit, fixed, stages.shape, max_iterations)
    # As in R, the optimizer starts from the fit without random effects, with SDs of one.
    start: Floats = np.append(fixed.maximize(MAX_ITERATIONS)[0], _make_effect_mask(fit))
    with limit_blas_threads():
        return _fit_mixed(fit, stages, difficulty, start, max_iterations)


def refit_ordinal(fit: OrdinalFit, stages: Ints, est: Floats) -> Floats:
    """Return the reference cuts of B panels, warm-started from `fit`, whose status is "ok".

    Parameters
    ----------
    stages : (B, raters, items)
        0 where there is no rating. A rater or item drawn twice counts as two.
    est : (B, items)

    Returns
    -------
    (B, n_levels - 1), NaN for a panel that has no cuts.
    """

    def refit_block(block: slice) -> Floats:
        counts = count_levels(stages[block], fit.n_levels)
        cuts = np.full((len(counts), fit.n_levels - 1), np.nan)
        if not (fittable := _check_fittable(counts, est[block]) == "ok").any():
            return cuts
        fittable_stages = stages[block][fittable]
        difficulty = _standardize_difficulty(fit, fittable_stages, est[block][fittable])
        if fit.random_effects:
            estimates, valid_mask = _refit_mixed(fit, fittable_stages, difficulty)
        else:
            model = FixedEffectsModel(counts[fittable], difficulty)
            estimates, valid_mask = model.maximize(MAX_ITERATIONS)
        thresholds, slopes = estimates[:, :-1], estimates[:, -1:]
        slopes = np.where(valid_mask[:, None] & (slopes > _MIN_SLOPE), slopes, np.nan)
        cuts[fittable] = fit.center + fit.scale * (thresholds / slopes)
        return cuts

    blocks = split_rows((len(stages), stages[0].size), _MAX_BLOCK_ELEMENTS)
    return np.vstack(map_blocks(refit_block, blocks))


def _check_fittable(counts: Ints, est: Floats) -> Array:
    """Return each panel's status before fitting: "ok", or the reason it cannot be fitted."""
    min_est = np.where(counts, est[:, None], np.inf).min(axis=2)
    max_est = np.where(counts, est[:, None], -np.inf).max(axis=2)
    n_used = np.isfinite(min_est).sum(axis=1)
    failures = {
        "one_class": n_used < 2,
        "missing_categories": n_used < counts.shape[1],
        "constant_est": min_est.min(axis=1) == max_est.max(axis=1),
        "separation": (max_est[:, :-1] <= min_est[:, 1:]).all(axis=1),
    }
    return np.select(list(failures.values()), list(failures), "ok")


def _standardize_difficulty(fit: OrdinalFit, stages: Ints, est: Floats) -> Floats:
    return np.where(stages.any(axis=-2), (est - fit.center) / fit.scale, 0)


def _make_effect_mask(fit: OrdinalFit) -> Bools:
    return np.array([group in fit.random_effects for group in GROUPS])


def _should_abort(parameters: Floats) -> Bools:
    return np.asarray((np.abs(parameters[:, SDS]) > _ABORT_SD).any(axis=1))


def _has_diverged(objective: LaplaceObjective, parameters: Floats) -> Bools:
    """Return a mask of the panels whose `parameters` leave the ratings no residual variance.

    The Laplace approximation is invalid in that region and often has a spurious optimum.
    """
    max_sd: Floats = np.abs(parameters[:, SDS]).max(axis=1)
    is_large: Bools = np.maximum(max_sd, parameters[:, SLOPE]) > _LARGE_COEFFICIENT
    return (max_sd > _DIVERGED_SD) | (is_large & objective.reproduces_ratings(parameters))


def _fit_fixed(
    fit: OrdinalFit, model: FixedEffectsModel, shape: tuple[int, ...], max_iterations: int
) -> OrdinalFit:
    estimates, converged = model.maximize(max_iterations)
    value, gradient, information = model.evaluate_at(estimates)
    optimum = OrdinalOptimum(
        parameters=np.append(estimates, [0, 0]),
        log_likelihood=float(value[0]),
        gradient=-gradient[0],
        hessian=information[0],
        free=np.arange(fit.n_levels),
        rater_effects=np.zeros(shape[0]),
        item_effects=np.zeros(shape[1]),
    )
    return _assign_status(fit, optimum, converged=bool(converged[0]))


def _minimize_objective(
    objective: LaplaceObjective,
    start: Floats,
    hessian: Floats,
    tolerance: float,
    max_iterations: int,
) -> bfgs.Minima:
    """Minimize from `start` (B, P). An SD that starts at zero is not in the model and is fixed."""
    free = np.ones(start.shape[1], dtype=bool)
    free[SDS] = start[0, SDS] != 0
    return bfgs.minimize(
        objective,
        start,
        hessian,
        free=free,
        tolerance=tolerance,
        max_iterations=max_iterations,
        should_abort=_should_abort,
    )


def _refit_mixed(fit: OrdinalFit, stages: Ints, difficulty: Floats) -> tuple[Floats, Bools]:
    """Return the (B, K) thresholds and slope, started from `fit`, and a (B,) validity mask."""
    assert fit.optimum is not None
    start = np.tile(fit.optimum.parameters, (len(stages), 1))
    # Zero is a stationary point of every SD, so the optimizer could not leave it.
    start[:, SDS] = np.maximum(start[:, SDS], _MIN_START_SD) * _make_effect_mask(fit)
    objective = LaplaceObjective(stages, difficulty, fit.n_levels)
    minima = _minimize_objective(
        objective, start, fit.optimum.hessian, _REFIT_TOLERANCE, MAX_ITERATIONS
    )
    valid_mask = minima.converged & ~_has_diverged(objective, minima.points)
    return minima.points[:, : SDS.start], valid_mask


def _fit_mixed(
    fit: OrdinalFit, stages: Ints, difficulty: Floats, start: Floats, max_iterations: int
) -> OrdinalFit:
    objective = LaplaceObjective(stages[None], difficulty[None], fit.n_levels)
    hessian = _compute_hessian(stages, difficulty, start)
    minimum = _minimize_objective(objective, start[None], hessian, _TOLERANCE, max_iterations)
    parameters = minimum.points[0]
    parameters[SDS] = np.abs(parameters[SDS])
    values, gradients = objective(parameters[None], np.arange(1))
    if _has_diverged(objective, parameters[None])[0]:
        return replace(fit, status="fit_error")
    rater_effects, item_effects = objective.compute_effects(parameters[None])
    free = np.append(np.ones(fit.n_levels, dtype=bool), parameters[SDS] >= _BOUNDARY_SD)
    optimum = OrdinalOptimum(
        parameters=parameters,
        log_likelihood=-float(values[0]),
        gradient=gradients[0],
        hessian=_compute_hessian(stages, difficulty, parameters),
        free=np.flatnonzero(free),
        rater_effects=rater_effects[0],
        item_effects=item_effects[0],
    )
    return _assign_status(fit, optimum, converged=bool(minimum.converged[0]))


def _compute_hessian(
    stages: Ints, difficulty: Floats, parameters: Floats, step: float = 1e-5
) -> Floats:
    """Return the Hessian at `parameters`, by forward differences of the exact gradient."""
    points = parameters + step * np.eye(len(parameters) + 1, len(parameters), k=-1)

    def compute_gradients(block: slice) -> Floats:
        copies = np.arange(block.stop - block.start)
        objective = LaplaceObjective(
            np.tile(stages, (len(copies), 1, 1)),
            np.tile(difficulty, (len(copies), 1)),
            n_levels=len(parameters[THRESHOLDS]) + 1,
        )
        return objective(points[block], copies)[1]

    blocks = split_rows((len(points), stages.size), _MAX_BLOCK_ELEMENTS)
    gradients = np.vstack(map_blocks(compute_gradients, blocks))
    differences: Floats = (gradients[1:] - gradients[0]) / step
    return (differences + differences.T) / 2


def _assign_status(fit: OrdinalFit, optimum: OrdinalOptimum, converged: bool) -> OrdinalFit:
    """Return `fit` with `optimum`, its convergence checks and the resulting status."""
    fit = replace(fit, optimum=optimum, converged=converged)
    if not converged:
        return replace(fit, status="non_convergence")
    if optimum.parameters[SLOPE] <= _MIN_SLOPE:
        return replace(fit, status="nonpositive_slope")

    gradient = optimum.gradient[optimum.free]
    hessian = optimum.hessian[np.ix_(optimum.free, optimum.free)]
    if not (np.isfinite(hessian).all() and np.isfinite(gradient).all()):
        return replace(fit, status="non_finite")
    min_eigenvalue, *_, max_eigenvalue = np.linalg.eigvalsh(hessian)
    checks: dict[str, float] = {
        "max_gradient": float(np.abs(gradient).max()),
        "condition_number": max_eigenvalue / min_eigenvalue if min_eigenvalue > 0 else np.inf,
    }
    if min_eigenvalue <= 1e-8 or checks["condition_number"] >= 1e10:
        return replace(fit, status="ill_conditioned", checks=checks)
    whitened = np.linalg.solve(np.linalg.cholesky(hessian), gradient)
    checks["max_scaled_gradient"] = float(np.abs(whitened).max())
    if checks["max_scaled_gradient"] > 1e-3:
        return replace(fit, status="non_convergence", converged=False, checks=checks)
    return replace(fit, checks=checks)
