"""Inter-rater agreement: modes, Cohen's and Fleiss' kappa, and intraclass correlations.

`stages` is (R, I), raters by items, with NaN for a missing rating.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy import special

from pyirtq.core.types import Floats, Ints

CONFIDENCE = 0.95

_ROUNDING_ERROR = 1e-13


@dataclass(frozen=True, eq=False)
class RatingCounts:
    """The V distinct (item, rating) pairs, sorted by item and then by rating."""

    values: Floats
    """All distinct ratings, ascending."""
    item: Ints
    """(V,)"""
    value: Ints
    """(V,) an index into `values`."""
    count: Ints
    """(V,) the number of raters who gave the rating."""
    rating_indices: Ints
    """(R, I) each rating's index into the V; −1 where it is missing."""

    @classmethod
    def from_stages(cls, stages: Floats) -> Self:
        rated_mask = ~np.isnan(stages)
        values = np.unique(stages[rated_mask])
        keys = np.nonzero(rated_mask)[1] * len(values) + np.searchsorted(values, stages[rated_mask])
        distinct, inverse, count = np.unique(keys, return_inverse=True, return_counts=True)
        rating_indices = np.full(stages.shape, -1)
        rating_indices[rated_mask] = inverse
        return cls(values, distinct // len(values), distinct % len(values), count, rating_indices)

    def sum_per_item(self, weights: Floats | Ints) -> Ints:
        """Return the (I,) sums of the integer `weights` (V,) per item."""
        return np.bincount(self.item, weights, self.rating_indices.shape[1]).astype(np.intp)


@dataclass(frozen=True, eq=False)
class ItemModes:
    """The most frequent ratings of each item."""

    count: Ints
    """(I,) the number of raters who gave it; 0 for an unrated item."""
    tied: list[Floats]
    """All of each item's modes."""
    single: Floats
    """(I,) the mode, or NaN unless there is exactly one."""
    leave_one_out: Floats
    """(R, I) the same without each rater's own rating."""


def find_modes(counts: RatingCounts) -> ItemModes:
    max_count = np.zeros(counts.rating_indices.shape[1], dtype=np.intp)
    np.maximum.at(max_count, counts.item, counts.count)
    count_difference = counts.count - max_count[counts.item]
    is_mode = count_difference == 0
    n_modes, runner_up_count = (
        counts.sum_per_item(mask.astype(np.intp)) for mask in (is_mode, count_difference == -1)
    )
    # With one mode this sum is that mode; with two, either one is the sum less the other.
    mode_sum = counts.sum_per_item(counts.value * is_mode)
    single = np.where(n_modes == 1, mode_sum, -1)

    # Removing a rating changes the mode only if that rating is a mode.
    remains_mode = (n_modes == 1) & (runner_up_count == 0) & (max_count > 1)
    mode_without_rating = np.select(
        [~is_mode, remains_mode[counts.item], n_modes[counts.item] == 2],
        [single[counts.item], counts.value, mode_sum[counts.item] - counts.value],
        default=-1,
    )
    leave_one_out = np.where(
        counts.rating_indices < 0, single, mode_without_rating[counts.rating_indices]
    )
    values = np.append(counts.values, np.nan)
    tied = np.split(values[counts.value[is_mode]], n_modes.cumsum()[:-1])
    return ItemModes(max_count, tied, values[single], values[leave_one_out])


def compute_correlations(x: Floats, y: Floats) -> tuple[Ints, Floats]:
    """Return the complete pairs' count and Pearson's r per row of `x`; NaN at zero variance."""
    complete_mask = ~np.isnan(x + y)
    n = complete_mask.sum(axis=1)

    def center_rows(values: Floats) -> Floats:
        values = np.broadcast_to(values, complete_mask.shape)
        # Subtracting the row minimum makes the deviations of a constant exactly 0.
        shifted = values - values.min(axis=1, where=complete_mask, initial=np.inf, keepdims=True)
        return np.where(
            complete_mask, shifted - (shifted.sum(axis=1, where=complete_mask) / n)[:, None], 0
        )

    dx, dy = center_rows(x), center_rows(y)
    return n, np.clip(np.vecdot(dx, dy) / np.sqrt(np.vecdot(dx, dx) * np.vecdot(dy, dy)), -1, 1)


def compute_kappa(observed: Floats, chance: Floats | float) -> Floats:
    """Return kappa from the `observed` disagreement and the disagreement by `chance`."""
    # With a single category both are 0, and the raters agree fully.
    return np.asarray(1 - observed / np.where(chance == 0, 1, chance))


def compute_cohen_kappas(stages: Floats) -> tuple[Floats, Floats]:
    """Return the (R, R) counts of shared items and Cohen's kappas; NaN if no item is shared."""
    rated_mask = (~np.isnan(stages)).astype(float)
    shared_count = rated_mask @ rated_mask.T
    agreement_count, chance_products = np.zeros((2, *shared_count.shape))
    values, counts = np.unique(stages, return_counts=True)
    for value in values[counts > 1]:
        indicators = (stages == value).astype(float)
        agreement_count += indicators @ indicators.T
        margins = indicators @ rated_mask.T
        chance_products += margins * margins.T
    kappa = compute_kappa(
        shared_count * (shared_count - agreement_count), shared_count**2 - chance_products
    )
    return shared_count, np.where(shared_count > 0, kappa, np.nan)


def compute_fleiss_kappa(complete: Floats) -> tuple[float, float, float]:
    """Return kappa, its z statistic and the two-sided p value for `complete` ratings."""
    n_raters = len(complete)
    n_pairs = complete.size * (n_raters - 1)
    counts = RatingCounts.from_stages(complete)
    p = np.bincount(counts.value, counts.count) / complete.size
    q = 1 - p
    observed = (counts.count * (counts.count - 1)).sum() / n_pairs
    chance_disagreement = p @ q
    kappa = (observed - p @ p) / chance_disagreement
    z = kappa / np.sqrt(
        2 * (chance_disagreement**2 - (p * q) @ (q - p)) / (chance_disagreement**2 * n_pairs)
    )
    return kappa, z, 2 * special.ndtr(-abs(z))


def compute_intraclass_correlations(complete: Floats) -> dict[str, Floats]:
    """Return ICC(A,1) and ICC(C,1) of McGraw and Wong (1996) for `complete` ratings."""
    k, n = complete.shape
    df1, df2 = n - 1, (n - 1) * (k - 1)
    items, raters, error = _compute_mean_squares(complete)
    agreement = (items - error) / (items + (k - 1) * error + k / n * (raters - error))
    consistency = (items - error) / (items + (k - 1) * error)

    # Satterthwaite's degrees of freedom apply only to the limits of the agreement.
    a = k * agreement / (n * (1 - agreement))
    variance_terms = np.array([a * raters, (1 + a * (n - 1)) * error])
    dfs = np.array([variance_terms.sum() ** 2 / (variance_terms**2 @ [1 / (k - 1), 1 / df2]), df2])
    denominator_terms = np.array([k * raters + (k * n - k - n) * error, n * (k - 1) * error])
    tail = (1 + CONFIDENCE) / 2
    lower, upper = (
        n * (bound - error) / (denominator_terms + n * bound)
        for bound in (items / special.fdtri(df1, dfs, tail), items * special.fdtri(dfs, df1, tail))
    )
    return {
        "icc": np.array([agreement, consistency]),
        "f_value": np.full(2, items / error),
        "df1": np.full(2, float(df1)),
        "df2": np.full(2, float(df2)),
        "p_value": np.full(2, special.fdtrc(df1, df2, items / error)),
        "conf_level": np.full(2, CONFIDENCE),
        "lbound": lower,
        "ubound": upper,
    }


def _compute_mean_squares(complete: Floats) -> Floats:
    """Return the mean squares of items, raters and error, with rounding error set to 0."""
    k, n = complete.shape
    centered = complete - complete.mean()
    items, raters = centered.mean(axis=0), centered.mean(axis=1, keepdims=True)
    variances = np.array(
        [np.mean(effects**2) for effects in (items, raters, centered - items - raters)]
    )
    variances[variances < (_ROUNDING_ERROR * np.abs(complete).max()) ** 2] = 0
    squares: Floats = variances * complete.size / [n - 1, k - 1, (n - 1) * (k - 1)]
    return squares
