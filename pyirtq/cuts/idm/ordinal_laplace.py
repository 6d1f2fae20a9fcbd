"""The Laplace approximation to a cumulative-logit model with crossed random intercepts.

    P(rating <= k) = expit(threshold_k - slope * z_item - rater effect - item effect)

An effect is its SD times a standard normal "mode". With A the design of the modes and W the
ratings' weights, the objective is -loglik + |modes|^2 / 2 + logdet(I + A'WA) / 2 at the best modes.

All functions take a batch of B panels, each a grid of R rows by C columns rated on K levels. The
longer of raters and items forms the columns. Its block of I + A'WA is diagonal and is eliminated,
which leaves an R x R system.

A parameter vector holds the K - 1 thresholds, the slope, the rater SD and the item SD. The
objective is even in each SD, so they need no bounds. An SD held at zero leaves its effect out.
"""

from dataclasses import dataclass

import numpy as np

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.cuts.idm.ordinal_fixed import compute_spacing_likelihood

THRESHOLDS, SLOPE, SDS = slice(-3), -3, slice(-2, None)
"""The components of a parameter vector."""

_MODE_TOLERANCE = 1e-10
_MAX_MODE_ITERATIONS = 100
_MAX_LOGIT = 230.0
"""The product of three such odds is still finite."""


@dataclass(frozen=True)
class _RatingProbabilities:
    """The (B, R, C) probabilities of a rating not above, and not below, the observed level.

    Both are 1 for a missing rating, which therefore contributes to no sum.
    """

    not_above: Floats
    not_below: Floats
    upper_weight: Floats
    lower_weight: Floats

    @classmethod
    def from_odds(
        cls, odds: Floats, upper_odds: Floats, lower_odds: Floats
    ) -> _RatingProbabilities:
        not_above = 1 / (1 + odds * upper_odds)
        not_below = odds / (odds + lower_odds)
        return cls(not_above, not_below, not_above * (1 - not_above), not_below * (1 - not_below))


class _Curvature:
    """The matrix I + A'WA, with its diagonal column block eliminated."""

    def __init__(self, weights: Floats, row_sd: Floats, column_sd: Floats) -> None:
        self.weights = weights
        self.row_weights, self.column_weights = _sum_margins(weights)
        self.diagonal = 1 + column_sd**2 * self.column_weights
        self.coupling = weights * (row_sd * column_sd / self.diagonal)[:, None, :]
        self.schur = self.coupling @ weights.mT * -(row_sd * column_sd)[:, :, None]
        np.einsum("bii->bi", self.schur)[:] += 1 + row_sd**2 * self.row_weights

    def solve(self, row_values: Floats, column_values: Floats) -> tuple[Floats, Floats]:
        reduced = row_values[:, :, None] - self.coupling @ column_values[:, :, None]
        rows = np.linalg.solve(self.schur, reduced)
        return rows[:, :, 0], column_values / self.diagonal - (rows.mT @ self.coupling)[:, 0]

    def compute_log_determinant(self) -> Floats:
        column_term: Floats = np.log(self.diagonal).sum(axis=1)
        row_term: Floats = np.linalg.slogdet(self.schur).logabsdet
        return column_term + row_term

    def compute_inverse_blocks(self) -> tuple[Floats, Floats, Floats]:
        """Return the inverse's row (B, R) and column (B, C) diagonals and cross block (B, R, C)."""
        row_block = np.linalg.inv(self.schur)
        cross_block = -row_block @ self.coupling
        columns = 1 / self.diagonal - np.einsum("brc,brc->bc", cross_block, self.coupling)
        return np.einsum("bii->bi", row_block), columns, cross_block


def _sum_margins(grid: Floats) -> tuple[Floats, Floats]:
    """Return the row and column sums of `grid`, as matrix products, which are faster than `sum`."""
    return grid @ np.ones(grid.shape[2]), np.ones(grid.shape[1]) @ grid


def _compute_odds(logits: Floats) -> Floats:
    return np.asarray(np.exp(logits.clip(-_MAX_LOGIT, _MAX_LOGIT)))


class LaplaceObjective:
    """The objective of B panels. It caches their modes as the next start values.

    Parameters
    ----------
    stages : (B, raters, items)
        Ratings from 1 to `n_levels`, 0 where there is none.
    difficulty : (B, items)
    """

    def __init__(self, stages: Ints, difficulty: Floats, n_levels: int) -> None:
        n_panels, n_raters, n_items = stages.shape
        self._n_codes = n_levels + 1
        # The order of (raters, items) as (rows, columns): reversed if raters outnumber items.
        self._order = slice(None, None, 1 if n_raters <= n_items else -1)
        self._stages = np.ascontiguousarray(stages if n_raters <= n_items else stages.mT)
        self._covariates = (np.zeros((n_panels, n_raters)), difficulty)[self._order]
        self._modes = [np.zeros_like(covariate) for covariate in self._covariates]
        level_counts = self._sum_by_level(self._make_codes(np.arange(n_panels)), None)
        self._inner_counts = level_counts[:, 2:-1]

    def __call__(self, parameters: Floats, panels: Ints) -> tuple[Floats, Floats]:
        """Return the values (A,) and gradients (A, P) of `panels` (A,) at `parameters` (A, P)."""
        codes = self._make_codes(panels)
        slope, sds = parameters[:, SLOPE, None], parameters[:, SDS].T[self._order, :, None]
        covariates = [covariate[panels] for covariate in self._covariates]
        modes = [mode[panels] for mode in self._modes]
        probabilities, curvature, converged = _find_modes(
            modes, sds, [slope * z for z in covariates], parameters[:, THRESHOLDS], codes
        )

        threshold_differences = np.diff(parameters[:, THRESHOLDS])
        spacing_value, spacing_gradient = compute_spacing_likelihood(
            threshold_differences, self._inner_counts[panels]
        )
        values = (
            (sum(np.vecdot(mode, mode) for mode in modes) + curvature.compute_log_determinant()) / 2
            - np.log(probabilities.not_above * probabilities.not_below).sum(axis=(1, 2))
            - spacing_value
        )
        values[~converged] = np.nan
        for cached, mode in zip(self._modes, modes, strict=True):
            cached[panels[converged]] = mode[converged]

        upper, lower, sd_gradient = _compute_derivatives(probabilities, curvature, sds)
        threshold_gradient = (
            -self._sum_by_level(codes, upper)[:, 1:-1] - self._sum_by_level(codes, lower)[:, 2:]
        )
        threshold_gradient[:, :-1] += spacing_gradient
        threshold_gradient[:, 1:] -= spacing_gradient
        logit_gradient = _sum_margins(upper + lower)
        slope_gradient = sum(map(np.vecdot, logit_gradient, covariates, strict=True))
        sd_gradient += list(map(np.vecdot, logit_gradient, modes, strict=True))
        return values, np.column_stack(
            [threshold_gradient, slope_gradient, *sd_gradient[self._order]]
        )

    def compute_effects(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return the rater and item effects, after a call with `parameters` (B, P)."""
        raters, items = self._modes[self._order]
        rater_sd, item_sd = parameters[:, SDS].T[:, :, None]
        return rater_sd * raters, item_sd * items

    def reproduces_ratings(self, parameters: Floats) -> Bools:
        """Return whether the logit of every rating is between the thresholds of its level."""
        effects = self.compute_effects(parameters)[self._order]
        rows, columns = (
            parameters[:, SLOPE, None] * covariate + effect
            for covariate, effect in zip(self._covariates, effects, strict=True)
        )
        logits = rows[:, :, None] + columns[:, None, :]
        predicted = 1 + sum(
            logits > threshold[:, None, None] for threshold in parameters[:, THRESHOLDS].T
        )
        return np.asarray(((predicted == self._stages) | (self._stages == 0)).all(axis=(1, 2)))

    def _make_codes(self, panels: Ints) -> Ints:
        """Return the index of each rating in a flattened table of `panels` by levels."""
        return self._stages[panels] + self._n_codes * np.arange(len(panels))[:, None, None]

    def _sum_by_level(self, codes: Ints, values: Floats | None) -> Floats:
        weights = None if values is None else values.ravel()
        sums = np.bincount(codes.ravel(), weights, minlength=len(codes) * self._n_codes)
        return sums.reshape(len(codes), -1).astype(float)


def _find_modes(
    modes: list[Floats], sds: Floats, offsets: list[Floats], thresholds: Floats, codes: Ints
) -> tuple[_RatingProbabilities, _Curvature, Bools]:
    """Optimize `modes` in place by Newton's method. The last return value masks convergence."""
    upper_table, lower_table = np.zeros((2, len(codes), thresholds.shape[1] + 2))
    upper_table[:, 1:-1], lower_table[:, 2:] = _compute_odds(-thresholds), _compute_odds(thresholds)
    upper_odds, lower_odds = upper_table.take(codes), lower_table.take(codes)
    (rows, columns), (row_sd, column_sd) = modes, sds

    for _ in range(_MAX_MODE_ITERATIONS):
        # Odds multiply, so a grid takes R + C exponentials instead of R * C.
        row_odds = _compute_odds(offsets[0] + row_sd * rows)
        column_odds = _compute_odds(offsets[1] + column_sd * columns)
        probabilities = _RatingProbabilities.from_odds(
            row_odds[:, :, None] * column_odds[:, None, :], upper_odds, lower_odds
        )
        curvature = _Curvature(
            probabilities.upper_weight + probabilities.lower_weight, row_sd, column_sd
        )
        row_values, column_values = _sum_margins(probabilities.not_below - probabilities.not_above)
        row_step, column_step = curvature.solve(
            row_sd * row_values + rows, column_sd * column_values + columns
        )
        row_step_size = np.abs(row_step).max(axis=1)
        column_step_size = np.abs(column_step).max(axis=1)
        if not (row_step_size + column_step_size > _MODE_TOLERANCE).any():
            break
        # The third derivative is bounded by the second, so these lengths always descend.
        max_logit_change = (
            np.abs(row_sd) * row_step_size[:, None] + np.abs(column_sd) * column_step_size[:, None]
        )
        step_fraction = np.where(
            max_logit_change > 1, np.log1p(max_logit_change) / max_logit_change, 1
        )
        rows -= step_fraction * row_step
        columns -= step_fraction * column_step
    return probabilities, curvature, row_step_size + column_step_size <= _MODE_TOLERANCE


def _compute_derivatives(
    probabilities: _RatingProbabilities, curvature: _Curvature, sds: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the objective's total derivatives, including the dependence of the modes.

    Returns
    -------
    upper, lower : (B, R, C)
        By each rating's logit, through its upper and through its lower threshold.
    by_sd : (2, B)
        By the row and the column SD, with the logits held fixed.
    """
    row_sd, column_sd = sds
    row_variance, column_variance, covariance = curvature.compute_inverse_blocks()
    half_variance = (
        (row_sd**2 * row_variance / 2)[:, :, None]
        + (column_sd**2 * column_variance / 2)[:, None, :]
        + (row_sd * column_sd)[:, :, None] * covariance
    )
    # The derivative of the log-determinant by a logit, through that rating's weight.
    upper = half_variance * probabilities.upper_weight * (2 * probabilities.not_above - 1)
    lower = half_variance * probabilities.lower_weight * (1 - 2 * probabilities.not_below)
    row_values, column_values = _sum_margins(upper + lower)
    row_shift, column_shift = curvature.solve(row_sd * row_values, column_sd * column_values)
    shift = (row_sd * row_shift)[:, :, None] + (column_sd * column_shift)[:, None, :]
    upper += 1 - probabilities.not_above - shift * probabilities.upper_weight
    lower += probabilities.not_below - 1 - shift * probabilities.lower_weight

    row_score, column_score = _sum_margins(probabilities.not_below - probabilities.not_above)
    cross_term = np.einsum("brc,brc->b", covariance, curvature.weights)
    direct = np.array(
        [
            np.vecdot(row_sd * row_variance, curvature.row_weights),
            np.vecdot(column_sd * column_variance, curvature.column_weights),
        ]
    )
    indirect = np.array([np.vecdot(row_shift, row_score), np.vecdot(column_shift, column_score)])
    return upper, lower, direct + sds[::-1, :, 0] * cross_term - indirect
