"""Start values of ML, MLF, WL and MAP, which select one of several local maxima."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pyirtq.core.types import Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.numerics.blocks import map_blocks
from pyirtq.responses.blocks import Responses
from pyirtq.scoring.equation import compute_log_penalty
from pyirtq.scoring.options import ScoringOptions

GRID_STEP = 0.1
_GRID_HALF_WIDTH = 100
_TOLERANCE = 1e-11


def make_start_rule(bank: ItemBank, options: ScoringOptions) -> Callable[[Responses], Floats]:
    """Return the function that computes start values as `options.stval_opt` specifies."""
    grid = _make_grid(*options.range)
    if options.stval_opt == 1 and len(grid) > 2:
        penalty = compute_log_penalty(grid, options, bank.D)
        return partial(
            _find_highest_local_maxima, grid, bank.compute_log_probabilities(grid), penalty
        )
    if options.stval_opt == 2:
        return partial(_compute_score_log_odds, fences=options.method == "MLF")
    return lambda responses: np.zeros(len(responses))


def _make_grid(lower: float, upper: float) -> Floats:
    """Return a grid from `lower` to `upper`, limited to the part of a wide range nearest to 0."""
    center = min(max(0.0, lower), upper)
    if lower < center - _GRID_HALF_WIDTH:
        lower = center - _GRID_HALF_WIDTH + lower % GRID_STEP
    steps = (min(upper, center + _GRID_HALF_WIDTH) - lower) / GRID_STEP
    return lower + GRID_STEP * np.arange(int(steps + 1e-10) + 1)


def _find_highest_local_maxima(
    grid: Floats, log_prob: Floats, penalty: Floats, responses: Responses
) -> Floats:
    """Return each person's highest interior local maximum on `grid`; 0 if there is none."""

    def search_block(rows: slice) -> Floats:
        objective = responses.make_indicators(rows).sum_by_person(log_prob)
        objective += penalty
        is_increasing = objective[:, 1:] - objective[:, :-1] > _TOLERANCE
        is_local_maximum = is_increasing[:, :-1] > is_increasing[:, 1:]
        node, person = np.divmod(
            np.flatnonzero(is_local_maximum.T) + len(objective), len(objective)
        )
        value, max_value = objective[person, node], np.full(len(objective), -np.inf)
        np.maximum.at(max_value, person, value)
        is_max = value == max_value[person]
        first = np.full(len(objective), len(grid))
        np.minimum.at(first, person[is_max], node[is_max])
        return np.asarray(np.append(grid, 0.0).take(first))

    return np.concatenate(map_blocks(search_block, responses.split_persons(len(grid))))


def _compute_score_log_odds(responses: Responses, fences: bool) -> Floats:
    max_totals = responses.compute_max_sum_scores() + 2 * fences
    totals = responses.sum_scores + fences
    # Both counts are at least 1, so that zero and perfect scores have finite log odds.
    return np.asarray(np.log(np.maximum(totals, 1) / np.maximum(max_totals - totals, 1)))
