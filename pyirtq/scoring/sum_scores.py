"""An ability for each summed score: EAP.SUM and INV.TCC. S is the maximum score."""

import math
from dataclasses import dataclass, replace
from string.templatelib import Template

import numpy as np

from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.locations import SEARCH_GRID, SEARCH_LIMIT, invert_expected_total
from pyirtq.irt.lord_wingersky import compute_score_distribution
from pyirtq.irt.quadrature import Quadrature, compute_mean_and_sd
from pyirtq.scoring.eap_grid import MAX_MOMENT_ERROR, make_fine_quadrature
from pyirtq.scoring.options import ScoringOptions

_R_GRID_STEP = 0.01
_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class SumScoreTable:
    """(S + 1,) the ability and standard error of the scores 0 to S; NaN where there is none."""

    theta: Floats
    se: Floats
    warning: Template | None = None
    """The cause of unexpected NaN values, which the caller issues as a warning."""
    is_refined: bool = False
    """Whether a fine quadrature replaced R's."""


def tabulate_sum_scores(bank: ItemBank, options: ScoringOptions) -> SumScoreTable:
    """Return the table of `options.method`, which is EAP.SUM or INV.TCC."""
    with np.errstate(all="ignore"):
        if options.method == "EAP.SUM":
            return _tabulate_eap(bank, options)
        table = invert_tcc(bank, options)
        return replace(table, se=_compute_conditional_sd(bank, table.theta))


def invert_tcc(bank: ItemBank, options: ScoringOptions) -> SumScoreTable:
    """Return the INV.TCC table of `bank` without standard errors, which cost the most time."""
    theta, se = np.full((2, bank.max_score + 1), np.nan)
    if bank.max_score == 1:
        return SumScoreTable(np.array(options.range_tcc) if options.intpol else theta, se)
    first = math.floor(bank.g.sum() + _TOLERANCE) + 1
    if first >= bank.max_score:
        raise InputError(
            t"The guessing values sum to {bank.g.sum():g} on a test of {bank.max_score} points, "
            t"so INV.TCC can solve for no score. Use EAP.SUM."
        )
    roots = find_tcc_roots(bank, np.arange(first, bank.max_score, dtype=float))
    theta[first:-1] = emulate_bisection(roots, options.tol)
    if not options.intpol:
        return SumScoreTable(theta, se)
    lower, upper = options.range_tcc
    if theta[first] < lower or theta[-2] > upper:
        warning = (
            t"INV.TCC gives abilities from {theta[first]:.3f} to {theta[-2]:.3f}, which is not "
            t"within `range_tcc` ({lower:g}, {upper:g}), so the scores below {first} and the "
            t"maximum score get NA. Widen `range_tcc`."
        )
        return SumScoreTable(theta, se, warning)
    theta[:first] = np.linspace(lower, theta[first], first, endpoint=False)
    theta[-1] = upper
    return SumScoreTable(theta, se)


def find_tcc_roots(bank: ItemBank, scores: Floats, grid: Floats = SEARCH_GRID) -> Floats:
    """Return the lowest abilities within `grid` at which `bank` has the expected `scores`."""
    roots = invert_expected_total(bank, scores, grid)
    if (unbracketed_mask := np.isnan(roots)).any():
        raise InputError(
            t"The test characteristic curve does not rise through the score "
            t"{scores[unbracketed_mask][0]:g} between the abilities {grid[0]:g} and "
            t"{grid[-1]:g}. Check `x` for slopes near or below 0, or use EAP.SUM."
        )
    return roots


def emulate_bisection(roots: Floats, tol: float) -> Floats:
    """Return R's approximation of `roots`: the midpoint after bisecting a grid step to `tol`."""
    step = np.floor((roots + SEARCH_LIMIT) / _R_GRID_STEP)
    lower, upper = (_R_GRID_STEP * edge - SEARCH_LIMIT for edge in (step, step + 1))
    while (is_wide := upper - lower > max(tol, _TOLERANCE)).any():
        middle, is_above = (lower + upper) / 2, 2 * roots > lower + upper
        np.copyto(lower, middle, where=is_wide & is_above)
        np.copyto(upper, middle, where=is_wide & ~is_above)
    nearest = np.where(2 * roots > lower + upper, upper, lower)
    is_on_edge = abs(roots - nearest) < _TOLERANCE
    return np.asarray(np.where(is_on_edge, nearest, (lower + upper) / 2))


def _compute_conditional_sd(bank: ItemBank, theta: Floats) -> Floats:
    """Return the SD of the estimates `theta` over the score distribution at each of them."""
    se = np.full(len(theta), np.nan)
    valid_mask = ~np.isnan(theta)
    if valid_mask.sum() > 1:
        probabilities = compute_score_distribution(bank, theta[valid_mask])[valid_mask]
        se[valid_mask] = compute_mean_and_sd(
            (probabilities / probabilities.sum(axis=0)).T, theta[valid_mask]
        )[1]
    return se


def _tabulate_eap(bank: ItemBank, options: ScoringOptions) -> SumScoreTable:
    """Return the EAP.SUM table on R's quadrature, or on a fine one if R's is inaccurate."""
    moments, is_refined = _compute_posterior_moments(bank, options.prior), False
    if options.refine_prior:
        exact = _compute_posterior_moments(bank, make_fine_quadrature(bank, *options.norm_prior))
        if not np.allclose(moments, exact, rtol=0, atol=MAX_MOMENT_ERROR):
            moments, is_refined = exact, True
    theta, se = moments
    undefined_count = np.isnan(theta).sum()
    warning = (
        t"{undefined_count} summed scores have a probability of 0 at every node, so their "
        t"abilities are NA. Pass more or wider nodes in `nquad` or `weights`."
    )
    return SumScoreTable(theta, se, warning if undefined_count else None, is_refined)


def _compute_posterior_moments(bank: ItemBank, prior: Quadrature) -> tuple[Floats, Floats]:
    """Return the posterior mean and SD given each summed score."""
    joint = compute_score_distribution(bank, prior.nodes) * prior.weights
    return compute_mean_and_sd(joint / joint.sum(axis=1, keepdims=True), prior.nodes)
