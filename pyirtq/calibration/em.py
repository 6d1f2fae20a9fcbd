"""The iteration of the EM map: R's plain cycles, or accelerated ones."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from pyirtq.calibration.em_map import EmCycle, EmMap, EmState
from pyirtq.calibration.schedule import Schedule
from pyirtq.core.progress import show_progress
from pyirtq.core.types import Bools
from pyirtq.numerics.anderson import AndersonAccelerator

_MAX_DISTANCE = 0.02
"""The distance from the maximum, in any parameter, up to which R's estimates are returned."""
_SAFETY_FACTOR = 4
"""The factor by which an estimate of that distance may be too low."""
_HISTORY_LENGTH = 6
_MIN_SECANT_COUNT = 3
"""With fewer secant pairs, a short extrapolation is no evidence of a short distance."""
_PLATEAU_LENGTH = 20
_CONTINUATION_TOLERANCE = 1e-4
_MAX_OBJECTIVE_DECREASE = 0.5
"""R's updates of the ability distributions are not exact maximizations on a finite grid."""


class EmSolution(NamedTuple):
    """The result of the iteration."""

    state: EmState
    cycle_count: int
    objective: float
    """The log-likelihood plus the log prior at the start of the last cycle."""
    change: float
    """The largest change in the last cycle."""
    unconverged_mask: Bools
    """(J,) the items whose last M-step did not converge."""


def run_em(em_map: EmMap, schedule: Schedule, start: EmState | None = None) -> EmSolution:
    """Iterate `em_map` from `start`, by default R's, until the stopping rule holds."""
    with show_progress("EM cycles", schedule.max_cycles, schedule.verbose) as advance:

        def report_change(change: float) -> None:
            advance(note=f"largest change {change:.2e}")

        population = em_map.groups.population
        # R has no path to follow if the variance is free. The likelihood is nearly flat in a
        # histogram's shape, and its rescaling is not an ascent step, so no stopping rule for
        # extrapolated cycles ends as high as R's path does.
        if (schedule.accelerate or population.estimates_variance) and not population.is_histogram:
            first, _ = _run_unaccelerated(em_map, start, schedule.tolerance, 1, report_change)
            iterates = _generate_accelerated(em_map, first, schedule.tolerance, report_change)
            solution = first
            for solution in islice(iterates, schedule.max_cycles - 1):
                if em_map.has_unresolved_slope(solution.state):
                    break
            else:
                return solution
        return _follow_r_path(em_map, schedule, start, report_change)


def _follow_r_path(
    em_map: EmMap, schedule: Schedule, start: EmState | None, report_change: Callable[[float], None]
) -> EmSolution:
    """Return R's solution, or the maximum if `schedule` verifies it and it is inaccurate."""
    solution, history = _run_unaccelerated(
        em_map, start, schedule.tolerance, schedule.max_cycles, report_change
    )
    if not schedule.verifies_convergence:
        return solution
    if _SAFETY_FACTOR * _estimate_distance(em_map, history) <= _MAX_DISTANCE:
        return solution
    iterates = _generate_accelerated(em_map, solution, _CONTINUATION_TOLERANCE, report_change)
    [maximum] = deque(islice(iterates, schedule.max_cycles), maxlen=1)
    is_accurate = em_map.compute_distance(solution.state, maximum.state) <= _MAX_DISTANCE
    # The fixed point of a rescaled histogram can be lower than a point on the path to it.
    max_decrease = 0 if em_map.groups.population.is_histogram else _MAX_OBJECTIVE_DECREASE
    is_worse = maximum.objective < solution.objective - max_decrease
    return solution if is_accurate or is_worse else maximum


def _run_unaccelerated(
    em_map: EmMap,
    start: EmState | None,
    tolerance: float,
    max_cycles: int,
    report_change: Callable[[float], None],
) -> tuple[EmSolution, list[EmCycle]]:
    """Return the solution at R's stopping rule, and the last cycles that led to it."""
    cycle = em_map.run_first_cycle() if start is None else em_map.run_cycle(start)
    cycle_count = 1
    history = deque([cycle], maxlen=_HISTORY_LENGTH)
    while (change := em_map.compute_change(cycle)) > tolerance and cycle_count < max_cycles:
        report_change(change)
        cycle = em_map.run_cycle(cycle.end)
        history.append(cycle)
        cycle_count += 1
    return _make_solution(em_map, cycle, cycle_count), list(history)


def _make_solution(em_map: EmMap, cycle: EmCycle, cycle_count: int) -> EmSolution:
    objective, change = em_map.compute_objective(cycle), em_map.compute_change(cycle)
    return EmSolution(cycle.end, cycle_count, objective, change, cycle.unconverged_mask)


def _estimate_distance(em_map: EmMap, history: Sequence[EmCycle]) -> float:
    """Estimate the distance from the end of `history` to the maximum, without an E-step.

    Extrapolation finds the slow directions that show in the last cycles. Parameter expansion
    finds a drift of the whole scale, which can be too slow to show.
    """
    last = history[-1]
    accelerator = AndersonAccelerator(em_map.make_coordinate_weights(last.end))
    for cycle in history:
        accelerator.record(em_map.to_vector(cycle.start), 0, em_map.to_vector(cycle.end))
    limits = em_map.from_vector(accelerator.extrapolate(), last.end), em_map.expand_parameters(last)
    return sum(em_map.compute_distance(last.end, limit) for limit in limits)


def _generate_accelerated(
    em_map: EmMap, solution: EmSolution, tolerance: float, report_change: Callable[[float], None]
) -> Iterator[EmSolution]:
    """Continue from `solution`, and yield the last accepted solution after each cycle.

    The cycles end when the change is in `tolerance`, and so is the estimated distance to the
    maximum or else the objective has become constant, as it does on a ridge.
    """
    state, objectives = solution.state, deque[float](maxlen=_PLATEAU_LENGTH)
    accelerator = AndersonAccelerator(
        em_map.make_coordinate_weights(state), max_decrease=_MAX_OBJECTIVE_DECREASE
    )
    short_step_count = 0
    for cycle_count in count(solution.cycle_count + 1):
        cycle = em_map.run_cycle(state)
        candidate = _make_solution(em_map, cycle, cycle_count)
        report_change(candidate.change)
        image = em_map.to_vector(cycle.end)
        expansion = em_map.to_vector(em_map.expand_parameters(cycle)) - image
        if not accelerator.record(em_map.to_vector(state), candidate.objective, image, expansion):
            state, solution = solution.state, solution._replace(cycle_count=cycle_count)
            yield solution
            continue
        solution, state = candidate, em_map.from_vector(accelerator.extrapolate(), cycle.end)
        yield solution
        objectives.append(solution.objective)
        is_plateau = len(objectives) == _PLATEAU_LENGTH and np.ptp(objectives) <= tolerance
        if is_plateau and solution.change <= tolerance:
            return
        is_short = max(solution.change, em_map.compute_distance(cycle.start, state)) <= tolerance
        short_step_count = short_step_count + 1 if is_short else 0
        if is_short and max(accelerator.secant_count, short_step_count - 1) >= _MIN_SECANT_COUNT:
            return
