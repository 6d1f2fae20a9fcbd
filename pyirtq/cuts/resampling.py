"""The sampling variance of a cut, from refits to resampled raters and items.

Raters and items are crossed random factors, so with R raters and I items

    Var(cut) = Var(rater) / R + Var(item) / I + Var(residual) / (R I).

A jackknife over raters estimates the first and the third term. A bootstrap over items estimates
the second and the third, so the third is estimated separately and subtracted from it.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import stdtrit

from pyirtq.core.types import Floats, Ints
from pyirtq.cuts.ratings import Ratings
from pyirtq.cuts.result import ResampledCuts, Resamples, compute_column_means, describe_columns
from pyirtq.numerics.blocks import map_blocks, split_rows

_MAX_BLOCK_ELEMENTS = 2**19
_INFORMATIVE_ITEM_FRACTION = 0.25
"""Only the items near a cut contribute degrees of freedom. Calibrated by simulated coverage."""
_WINSORIZING_QUANTILE = 0.99
_MIN_RATERS_FOR_RESIDUAL = 4
"""With fewer raters, the total variance is at least that of the item bootstrap."""


@dataclass(frozen=True, eq=False)
class CutVariance:
    """The two independent variance components of K cuts. Every array is (K,)."""

    rater_variance: Floats
    """Includes the residual term."""
    rater_df: Ints
    item_variance: Floats
    item_df: float
    usable_count: Ints
    """The number of bootstrap replicates that have the cut."""

    def compute_critical_value(self, level: float) -> Floats:
        """Return the multiple of the standard error that gives a two-sided `level` interval.

        It is Cochran and Cox's variance-weighted mean of the components' t quantiles.
        Satterthwaite's degrees of freedom undercover with few raters.
        """
        rater_t, item_t = (stdtrit(df, (1 + level) / 2) for df in (self.rater_df, self.item_df))
        total = self.rater_variance + self.item_variance
        rater_fraction = np.where(total > 0, self.rater_variance / total, 1)
        return np.asarray(rater_fraction * rater_t + (1 - rater_fraction) * item_t)


def estimate_cut_variance(
    result: ResampledCuts,
    ratings: Ratings,
    est_se: Floats | None,
    replicate_count: int,
    rng: np.random.Generator,
) -> CutVariance:
    """Return the variance components of the cuts of `result`, for two or more raters.

    `est_se` (I,) holds the standard errors of the item difficulties, if any.
    """
    rater_count, item_count = ratings.stages.shape
    pair_count = (replicate_count + 1) // 2
    jackknife = jackknife_raters(result, ratings)
    jackknife_count, jackknife_mean, _ = describe_columns(jackknife)
    rater_variance = (rater_count - 1) * compute_column_means((jackknife - jackknife_mean) ** 2)

    removed = rng.integers(rater_count, size=pair_count)
    duplicated = (removed + rng.integers(1, rater_count, size=pair_count)) % rater_count
    replicates = _bootstrap_items(result, ratings, removed, duplicated, rng)
    full_panel, substituted = replicates[::2], replicates[1::2]
    # Within a pair, the item effects cancel and the jackknife gives the rater effects.
    rater_shift = (jackknife[removed] - jackknife[duplicated]) * (1 - 1 / rater_count)
    residuals = substituted - full_panel - rater_shift
    residual_variance = rater_count / 2 * _compute_mean_squares(residuals)
    if rater_count < _MIN_RATERS_FOR_RESIDUAL:
        # So few raters can agree by chance, which would give a standard error of zero.
        residual_variance = np.minimum(residual_variance, rater_variance)
    # Deviations from the replicates' own mean would understate the variance of an isotonic fit.
    deviations = full_panel - result.main_cuts().to_numpy()
    item_variance = np.maximum(_compute_mean_squares(deviations) - residual_variance, 0)
    item_variance *= item_count / max(item_count - 1, 1)
    if est_se is not None:
        # Errors in the difficulties are part of the item term, so a sum would count them twice.
        perturbed = _perturb_difficulties(result, ratings, est_se, pair_count, rng)
        est_variance = _compute_mean_squares(perturbed - compute_column_means(perturbed))
        item_variance = np.hypot(item_variance, est_variance)
    return CutVariance(
        rater_variance=np.where(jackknife_count > 1, rater_variance, np.nan),
        rater_df=jackknife_count - 1,
        item_variance=item_variance,
        item_df=max(_INFORMATIVE_ITEM_FRACTION * item_count, 1),
        usable_count=np.isfinite(replicates[:replicate_count]).sum(axis=0),
    )


def jackknife_raters(result: ResampledCuts, ratings: Ratings) -> Floats:
    """Return the (R, K) cuts of `result` with each rater of `ratings` left out."""
    rater_count, item_count = ratings.stages.shape
    indices = np.arange(rater_count - 1)

    def refit_block(rows: slice) -> Floats:
        raters = indices + (indices >= np.arange(rater_count)[rows, None])
        items = np.tile(np.arange(item_count), (len(raters), 1))
        return result.refit_cuts(ratings, Resamples(raters, items, ratings.est[items]))

    blocks = split_rows((rater_count, ratings.stages.size), _MAX_BLOCK_ELEMENTS)
    return np.concatenate(map_blocks(refit_block, blocks))


def _compute_mean_squares(deviations: Floats) -> Floats:
    """Return the winsorized mean square of each column of `deviations`, ignoring NaN.

    A logistic cut is a ratio, so one replicate with a slope near zero would dominate a plain mean.
    """
    squares = np.sort(deviations**2, axis=0)
    rows = (_WINSORIZING_QUANTILE * (~np.isnan(squares)).sum(axis=0)).astype(int)
    return compute_column_means(np.minimum(squares, squares[rows, np.arange(len(rows))]))


def _bootstrap_items(
    result: ResampledCuts,
    ratings: Ratings,
    removed: Ints,
    duplicated: Ints,
    rng: np.random.Generator,
) -> Floats:
    """Return the (2 B, K) cuts of B pairs of replicates. The two of a pair share their items.

    The first has all raters. In the second, rater `duplicated` (B,) replaces rater `removed` (B,).
    """
    rater_count, item_count = ratings.stages.shape

    def refit_block(block: tuple[slice, np.random.Generator]) -> Floats:
        rows, block_rng = block
        pair_count = rows.stop - rows.start
        items = np.sort(block_rng.integers(item_count, size=(pair_count, item_count)))
        items = items.repeat(2, axis=0)
        raters = np.tile(np.arange(rater_count), (len(items), 1))
        raters[np.arange(1, len(items), 2), removed[rows]] = duplicated[rows]
        return result.refit_cuts(ratings, Resamples(raters, items, ratings.est[items]))

    blocks = _seed_blocks(len(removed), 2 * ratings.stages.size, rng)
    return np.concatenate(map_blocks(refit_block, blocks))


def _perturb_difficulties(
    result: ResampledCuts, ratings: Ratings, est_se: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Return the (`count`, K) cuts after adding normal errors with SD `est_se` to `ratings.est`."""

    def refit_block(block: tuple[slice, np.random.Generator]) -> Floats:
        rows, block_rng = block
        est = block_rng.normal(ratings.est, est_se, (rows.stop - rows.start, len(est_se)))
        raters = np.tile(np.arange(len(ratings.raters)), (len(est), 1))
        return result.refit_cuts(
            ratings, Resamples(raters, est.argsort(kind="stable"), np.sort(est))
        )

    return np.concatenate(map_blocks(refit_block, _seed_blocks(count, ratings.stages.size, rng)))


def _seed_blocks(
    row_count: int, row_size: int, rng: np.random.Generator
) -> list[tuple[slice, np.random.Generator]]:
    """Return blocks of rows with a generator each, so that thread order cannot affect the draws."""
    blocks = split_rows((row_count, row_size), _MAX_BLOCK_ELEMENTS)
    return list(zip(blocks, rng.spawn(len(blocks)), strict=True))
