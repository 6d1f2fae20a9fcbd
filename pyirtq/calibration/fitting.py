"""An EM calibration, from its checked input to the components of its result."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration import diagnostics, free_variance
from pyirtq.calibration.covariance import (
    CovarianceEstimate,
    compute_complete_data_errors,
    estimate_covariance,
    estimate_item_variances,
    is_sample_small,
)
from pyirtq.calibration.e_step import EStepSums
from pyirtq.calibration.em import EmSolution, run_em
from pyirtq.calibration.em_map import EmMap, EmState
from pyirtq.calibration.information import compute_standard_errors
from pyirtq.calibration.item_batches import make_item_batches
from pyirtq.calibration.item_estimator import ItemEstimator
from pyirtq.calibration.options import MStepOptions
from pyirtq.calibration.population import GroupEstimator, PopulationModel
from pyirtq.calibration.sample import SampleSource
from pyirtq.calibration.schedule import Schedule
from pyirtq.calibration.tables import ItemEstimates, make_estimates, make_position_table
from pyirtq.core.errors import ConvergenceWarning, InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Bools, Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.quadrature import Quadrature
from pyirtq.numerics.blas import limit_blas_threads

_MAX_NODE_ADAPTATIONS = 4
_INFORMATION = "Information matrix of item parameter estimates"
_COVARIANCE = "Variance-covariance matrix of item parameter estimates"


@dataclass(frozen=True, eq=False)
class CalibrationProblem:
    """The data and the parameters to estimate."""

    bank: ItemBank
    """The start values, and the values of the fixed items."""
    fixed_mask: Bools
    """(J,)."""
    sample: SampleSource
    population: PopulationModel
    free_group_mask: Bools
    """(G,) the groups whose mean and variance are estimated."""


@dataclass(frozen=True, eq=False)
class CalibrationFit:
    """The results that `est_irt` and `est_mg` label differently, and their common components."""

    estimates: ItemEstimates
    log_likelihoods: list[float]
    sizes: list[float]
    group_pars: list[pd.DataFrame]
    weights: list[pd.DataFrame]
    components: dict[str, Any]


def calibrate_items(
    problem: CalibrationProblem, options: MStepOptions, schedule: Schedule, start_time: float
) -> CalibrationFit:
    """Check the data, run EM, and compute standard errors. The call began at `start_time`."""
    bank, sample, population = problem.bank, problem.sample, problem.population
    with limit_blas_threads():
        em_start_time = time.perf_counter()
        em_map = _make_em_map(problem, options, schedule)
        solution = run_em(em_map, schedule)
        if population.adapts_nodes:
            em_map, solution = _continue_on_adapted_nodes(problem, schedule, em_map, solution)
        em_seconds = get_elapsed_seconds(em_start_time)
        state, tables = solution.state, em_map.make_tables(solution.state)
        log_likelihoods = em_map.e_step.compute_log_likelihoods(tables).tolist()
        converged = _check_convergence(problem, solution, schedule)
        checked_mask = ~problem.fixed_mask & ~em_map.degenerate_mask
        sd = math.sqrt(population.variance)
        if population.estimates_variance:
            moments = em_map.groups.compute_moments(state.distributions.weights)
            free_variance.warn_if_nodes_truncate(em_map.groups.nodes, moments)
            sd = max(sd, float(moments[:, 1].max()))
        diverged_mask = diagnostics.warn_about_estimates(
            bank, checked_mask, state.values, population.mean, sd
        )
        errors, group_errors, error_components = _compute_errors(
            em_map, state, problem, schedule, diverged_mask, converged
        )

    items, weights = em_map.items, state.distributions.weights
    estimates = make_estimates(bank, state.values, items.first_mask, errors)
    if not items.batches:
        # irtQ then returns its input metadata, in which an item without guessing has g = 0.
        estimates = estimates._replace(values=state.values)
    sizes = sample.totals.sizes.tolist()
    parameter_counts = pd.Series({"item": items.free_count, "dist": 0, "weight": 0})
    # The mean and variance of a histogram are functions of its weights.
    distribution_key = "weight" if population.is_histogram else "dist"
    parameter_counts[distribution_key] = em_map.groups.count_parameters()
    parameter_count = int(parameter_counts.sum())
    deviance = -2 * sum(log_likelihoods)
    components = {
        "pos_par": make_position_table(bank, estimates) if items.batches else None,
        "aic": deviance + 2 * parameter_count,
        "bic": deviance + math.log(sum(sizes)) * parameter_count,
        "posterior_dist": sample.make_posteriors(tables),
        "scale_D": bank.D,
        "Etol": schedule.tolerance,
        "MaxE": schedule.max_cycles,
        **options.priors.as_components(),
        "npar_est": parameter_count,
        "npar_detail": parameter_counts,
        "niter": solution.cycle_count,
        "maxpar_diff": solution.change,
        "EMtime": em_seconds,
        "TotalTime": get_elapsed_seconds(start_time),
        "test_1": f"Convergence criteria are {'' if converged else 'not '}satisfied.",
        **error_components,
        "fipc": schedule.fipc_method is not None,
        "fipc_method": schedule.fipc_method,
    }
    return CalibrationFit(
        estimates,
        log_likelihoods,
        sizes,
        group_pars=em_map.groups.tabulate_moments(weights, group_errors),
        weights=[Quadrature(em_map.groups.nodes, row).to_frame() for row in weights],
        components=components,
    )


def get_elapsed_seconds(start_time: float) -> float:
    """Return the seconds since `start_time`, rounded as in R's results."""
    return round(time.perf_counter() - start_time, 2)


def to_count(size: float) -> float:
    """Return `size` as an int, unless case weights make it fractional."""
    return int(size) if size.is_integer() else size


def _make_em_map(problem: CalibrationProblem, options: MStepOptions, schedule: Schedule) -> EmMap:
    """Return the EM map of `problem`, after checking that the data identify it."""
    bank, sample, population = problem.bank, problem.sample, problem.population
    nodes = population.start.nodes
    batches = make_item_batches(bank, ~problem.fixed_mask, options)
    items = ItemEstimator(bank, batches, nodes, sample.totals.usage)
    _check_problem(problem)
    degenerate_mask = diagnostics.warn_about_responses(
        bank, ~problem.fixed_mask, sample.totals.usage
    )
    em_map = EmMap(
        items,
        GroupEstimator(population, problem.free_group_mask),
        _make_e_step(problem, schedule, len(nodes)),
        problem.fixed_mask[bank.categories.item],
        degenerate_mask,
    )
    if population.estimates_variance:
        free_variance.check_variance_is_identified(em_map, bank, sample.totals)
    diagnostics.warn_if_unidentified(bank, items.parameter_indices, len(sample.totals.sizes))
    return em_map


def _make_e_step(problem: CalibrationProblem, schedule: Schedule, node_count: int) -> EStepSums:
    # Dropping this proportion of posterior mass changes no estimate by as much as `Etol`.
    # The tails of a histogram need relative precision, so it drops none.
    min_mass = 0 if problem.population.is_histogram else min(1e-6 * schedule.tolerance, 1e-10)
    return problem.sample.make_e_step(node_count, min_mass)


def _continue_on_adapted_nodes(
    problem: CalibrationProblem, schedule: Schedule, em_map: EmMap, solution: EmSolution
) -> tuple[EmMap, EmSolution]:
    """Replace the nodes and run at most `MaxE` more cycles, until they suit the variances."""
    for _ in range(0 if schedule.fipc_method == "OEM" else _MAX_NODE_ADAPTATIONS):
        if (adapted := free_variance.adapt_nodes(em_map.groups, solution.state)) is None:
            break
        (groups, start), cycle_count = adapted, solution.cycle_count
        usage, nodes = problem.sample.totals.usage, groups.nodes
        em_map = replace(
            em_map,
            items=ItemEstimator(problem.bank, em_map.items.batches, nodes, usage),
            groups=groups,
            e_step=_make_e_step(problem, schedule, len(nodes)),
        )
        solution = run_em(em_map, schedule, start)
        solution = solution._replace(cycle_count=cycle_count + solution.cycle_count)
    return em_map, solution


def _check_problem(problem: CalibrationProblem) -> None:
    ids, fixed_mask = problem.bank.ids, problem.fixed_mask
    used_counts = diagnostics.count_used_categories(problem.bank, problem.sample.totals.usage)
    if not used_counts.all():
        raise InputError(
            t"`data` has no response to item {format_values(ids[used_counts == 0])}. "
            t"Drop the item, or check `missing`."
        )
    if fixed_mask.any() and (used_counts[fixed_mask] == 1).all():
        raise InputError(
            t"The scale is not identified: every fixed item ({format_values(ids[fixed_mask])}) "
            t"has zero variance in `data`. Include an item with nonzero variance in `fix_loc` "
            t"or `fix_id`."
        )


def _check_convergence(
    problem: CalibrationProblem, solution: EmSolution, schedule: Schedule
) -> bool:
    """Return whether the cycles and the last M-step converged, and warn if not."""
    is_oem = schedule.fipc_method == "OEM"
    converged = (is_oem and not problem.fixed_mask.all()) or solution.change <= schedule.tolerance
    if not converged:
        hint = t"Use fipc_method='MEM'" if is_oem else t"Raise `MaxE`"
        warn(
            t"Convergence criteria are not satisfied: after {solution.cycle_count} cycles the "
            t"largest change is {solution.change:.3g}, above Etol={schedule.tolerance:g}. {hint}.",
            ConvergenceWarning,
        )
    diagnostics.warn_if_unconverged(problem.bank, solution.unconverged_mask)
    return converged and not solution.unconverged_mask.any()


def _compute_errors(
    em_map: EmMap,
    state: EmState,
    problem: CalibrationProblem,
    schedule: Schedule,
    diverged_mask: Bools,
    converged: bool,
) -> tuple[Floats | None, Floats, dict[str, Any]]:
    """Return the standard errors of the items and of the groups, and the related components."""
    start_time, has_items = time.perf_counter(), bool(em_map.items.batches)
    totals, max_size = problem.sample.totals, problem.sample.max_covariance_size
    is_small = schedule.verifies_standard_errors and is_sample_small(em_map, problem.bank, totals)
    if not schedule.computes_standard_errors:
        estimate = CovarianceEstimate(
            None, False, compute_complete_data_errors(em_map, state, totals)
        )
    elif em_map.items.free_count > max_size:
        use_observed = is_small or problem.population.estimates_variance
        estimate = estimate_item_variances(em_map, state, totals, use_observed=use_observed)
    else:
        estimate = estimate_covariance(
            em_map,
            state,
            totals,
            diverged_mask | em_map.degenerate_mask,
            verify=schedule.verifies_standard_errors,
            is_small=is_small,
        )
    components: dict[str, Any] = {
        "covariance": estimate.items,
        "SEtime": None,
        "test_2": f"{_INFORMATION} is not computed.",
        "var_note": f"{_COVARIANCE} {'is not computed' if has_items else 'was not estimated'}.",
    }
    if not (has_items and schedule.computes_standard_errors):
        return None, estimate.group_errors, components

    second_order = f"{_INFORMATION} is positive definite."
    if not estimate.is_definite:
        second_order = f"{_INFORMATION} is not positive definite; unstable solution."
        warn(t"{second_order} The standard errors are unreliable.", ResultWarning)
    elif converged:
        second_order = "Solution is a possible local maximum."
    if estimate.variances is not None:
        variances = estimate.variances
        note = (
            f"is not computed for more than {max_size:,} parameters; "
            "standard errors are computed per item"
        )
        warn(
            t"The model has {len(variances):,} free item parameters, and `covariance` is computed "
            t"for at most {max_size:,}. The standard errors are computed per item, without the "
            t"covariances between items.",
            ResultWarning,
        )
    elif estimate.items is None:
        variances = np.full(em_map.items.free_count, np.nan)
        note = "is not obtainable; unstable solution"
    else:
        variances, note = estimate.items.diagonal(), "is obtainable"
    components |= {
        "SEtime": get_elapsed_seconds(start_time),
        "test_2": second_order,
        "var_note": f"{_COVARIANCE} {note}.",
    }
    return compute_standard_errors(variances), estimate.group_errors, components
