"""The INV.TCC table for publication, with a lowest and a highest obtainable ability."""

import numpy as np

from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.locations import SEARCH_GRID
from pyirtq.numerics.roots import find_bracketed_roots
from pyirtq.scoring.cut_scores import DEFAULT_RANGE_TCC
from pyirtq.scoring.sum_scores import SumScoreTable, emulate_bisection, find_tcc_roots

_SCORE_MARGIN = 0.5
_MAX_SE = 2.0
_MAX_SE_RATIO = 4.0
_CUT_MARGIN = 0.1
_DEFAULT_TOL = 1e-4
_MIN_TCC_SLOPE = -1e-12
"""Below 0 to allow for rounding error where the test characteristic curve is flat."""

LIMIT_RULE = (
    f"The lowest ability is the one whose expected score is {_SCORE_MARGIN:g} points above the "
    f"chance score, and the highest is the one whose expected score is {_SCORE_MARGIN:g} points "
    f"below the maximum. Each moves inwards until its standard error is at most {_MAX_SE:g}, or "
    f"{_MAX_SE_RATIO:g} times the test's smallest if that is more, but never past a cut. Scores "
    "beyond a limit get that limit."
)


def tabulate_obtainable_scores(bank: ItemBank, cuts: Floats) -> SumScoreTable:
    """Return the INV.TCC table within the limits of `LIMIT_RULE`; `cuts` may be empty."""
    grid, max_se = _find_increasing_range(bank)
    lower, upper = _find_limits(bank, grid, max_se)
    # A cut beyond a limit would put every score in one level. Callers reject the other cuts.
    cuts = cuts[(cuts >= DEFAULT_RANGE_TCC[0]) & (cuts <= DEFAULT_RANGE_TCC[1])]
    lower = max(float(np.min(cuts[cuts <= lower] - _CUT_MARGIN, initial=lower)), float(grid[0]))
    upper = min(float(np.max(cuts, initial=upper)), float(grid[-1]))

    scores = np.arange(bank.max_score + 1.0)
    min_score, max_score = bank.compute_expected_total(np.array([lower, upper]))
    is_low = scores <= max(min_score, bank.g.sum())
    is_high = ~is_low & (scores >= min(max_score, bank.max_score))
    is_solved = ~(is_low | is_high)
    theta = np.where(is_low, lower, upper)
    roots = find_tcc_roots(bank, scores[is_solved], grid)
    theta[is_solved] = emulate_bisection(roots, _DEFAULT_TOL).clip(lower, upper)

    se = _compute_slope_and_se(bank, theta)[1]
    if is_solved.any():
        # One outlying item can make a limit look more precise than the adjacent score.
        se[is_low] = np.maximum(se[is_low], se[is_solved][0])
        se[is_high] = np.maximum(se[is_high], se[is_solved][-1])
    return SumScoreTable(theta, se)


def _compute_slope_and_se(bank: ItemBank, theta: Floats) -> tuple[Floats, Floats]:
    """Return the slope of the test characteristic curve, and SD(summed score) / slope."""
    categories = bank.categories
    probabilities, expected = bank.compute_traces(theta)
    deviations = categories.score[:, None] - expected[categories.item]
    variance = np.einsum("cq,cq,cq->q", probabilities, deviations, deviations)
    slope = np.einsum("cq,cq->q", bank.compute_probability_gradients(theta), deviations)
    return slope, np.where((slope > 0) & (variance > 0), np.sqrt(variance) / slope, np.inf)


def _find_increasing_range(bank: ItemBank) -> tuple[Floats, float]:
    """Return the nodes around the most precise one where the curve increases, and the SE limit."""
    slope, se = _compute_slope_and_se(bank, SEARCH_GRID)
    center = se.argmin()
    segment = np.cumsum(~(slope >= _MIN_TCC_SLOPE))
    grid = SEARCH_GRID[(segment == segment[center]) & (slope >= _MIN_TCC_SLOPE)]
    if len(grid) < 2 or not np.isfinite(se[center]):
        raise InputError(
            t"The test characteristic curve of `x` does not increase with ability. Check `x` for "
            t"slopes near or below 0, or use EAP.SUM."
        )
    return grid, max(_MAX_SE, _MAX_SE_RATIO * se[center])


def _find_limits(bank: ItemBank, grid: Floats, max_se: float) -> tuple[float, float]:
    """Return the outermost abilities within `grid` that satisfy the score and SE conditions."""
    chance_score = bank.g.sum()
    # On a test of one or two points, two full margins would leave no range.
    margin = min(_SCORE_MARGIN, (bank.max_score - chance_score) / 4)

    def compute_slack(theta: Floats, _: object = None) -> Floats:
        expected = bank.compute_expected_total(theta)
        score_slack = np.minimum(expected - chance_score, bank.max_score - expected) - margin
        return np.minimum(score_slack, max_se / _compute_slope_and_se(bank, theta)[1] - 1)

    slack = compute_slack(grid)
    valid_indices = np.flatnonzero(slack >= 0)
    if not len(valid_indices):
        raise InputError(
            t"The expected summed score of `x` is nowhere between the chance score and the "
            t"maximum with a usable standard error. Check the parameters in `x`, or use EAP.SUM."
        )
    inner = valid_indices[[0, -1]]
    outer = (inner + np.array([-1, 1])).clip(0, len(grid) - 1)
    limits = find_bracketed_roots(
        compute_slack, (grid[inner], grid[outer]), (slack[inner], slack[outer])
    )
    return float(limits[0]), float(limits[1])
