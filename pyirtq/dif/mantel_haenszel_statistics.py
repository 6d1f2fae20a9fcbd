"""Mantel and Haenszel's statistics, Mantel's test for ordered scores, and the ETS classes.

Shapes: N persons, J items, S strata, C score categories counted over all items.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from pyirtq.core.types import Array, Floats, Ints
from pyirtq.dif.groups import FOCAL, REFERENCE
from pyirtq.dif.mantel_haenszel_strata import NO_STRATUM
from pyirtq.numerics.blocks import sum_blocks
from pyirtq.residuals.blocks import NO_GROUP
from pyirtq.responses.blocks import Responses

MIN_GROUP_SIZE = 10
"""The minimum number of matched examinees of each group with which an item is tested."""
DELTA_LIMITS, EFFECT_SIZE_LIMITS = (1.0, 1.5), (0.17, 0.25)
"""Where the classes B and C begin, for dichotomous and for polytomous items."""

_DELTA_PER_LOGIT = -2.35
_MIN_RESPONSES_PER_BLOCK = 2**17


class MantelHaenszelStatistics(NamedTuple):
    """(J,) arrays, named as the columns of `dif_stat`."""

    odds_ratio: Floats
    delta: Floats
    se_delta: Floats
    chi_square: Floats
    p: Floats
    smd: Floats
    effect_size: Floats
    ets_class: Ints
    """0, 1 and 2 for A, B and C; −1 for an item that is not tested."""
    n_ref: Ints
    n_foc: Ints


def compute_statistics(
    responses: Responses, strata: Ints, group_codes: Ints, alpha: float
) -> MantelHaenszelStatistics:
    """Compare the groups within the (N,) `strata`, using those that contain both groups."""
    moments = _sum_score_powers(responses, strata, group_codes)
    pooled_sd = _compute_pooled_sd(*moments.sum(axis=1))
    moments *= (moments[0] > 0).all(axis=1, keepdims=True)
    counts, sums, squares = moments
    n_ref, n_foc = counts[:, REFERENCE], counts[:, FOCAL]
    sum_ref, sum_foc = sums[:, REFERENCE], sums[:, FOCAL]
    n, total = np.maximum(n_ref + n_foc, 2), sum_ref + sum_foc

    deviation = (sum_foc - n_foc * total / n).sum(axis=0)
    variance = (n_ref * n_foc * (squares.sum(axis=1) - total**2 / n) / (n * (n - 1))).sum(axis=0)
    sizes = counts.sum(axis=0).astype(np.intp)
    is_tested = (sizes.min(axis=0) >= MIN_GROUP_SIZE) & (variance > 1e-9)
    is_dichotomous = responses.categories.cats == 2
    # As in R's `mantelhaen.test`, the continuity correction never overshoots 0.
    correction = 0.5 * (is_dichotomous & (abs(deviation) >= 0.5))
    chi_square = np.where(is_tested, (abs(deviation) - correction) ** 2 / variance, np.nan)
    p = chdtrc(1, chi_square)
    differences = sum_foc - n_foc * sum_ref / np.maximum(n_ref, 1)
    smd = np.where(is_tested, differences.sum(axis=0) / sizes[FOCAL], np.nan)

    odds_ratio, log_se, excess_z = np.where(
        is_tested & is_dichotomous,
        _estimate_odds_ratio(sum_ref, n_ref - sum_ref, sum_foc, n_foc - sum_foc, n),
        np.nan,
    )
    delta, effect_size = _DELTA_PER_LOGIT * np.log(odds_ratio) + 0.0, smd / pooled_sd
    is_large = (abs(delta) >= DELTA_LIMITS[1]) & (excess_z > ndtri(1 - alpha))
    classes = np.where(
        is_dichotomous,
        (abs(delta) >= DELTA_LIMITS[0]).astype(np.intp) + is_large,
        np.searchsorted(EFFECT_SIZE_LIMITS, abs(effect_size)),
    )
    ets_class = np.where(is_tested, classes * (p < alpha), -1)
    se_delta = abs(_DELTA_PER_LOGIT) * log_se
    return MantelHaenszelStatistics(
        odds_ratio, delta, se_delta, chi_square, p, smd, effect_size, ets_class, *sizes
    )


def _sum_score_powers(responses: Responses, strata: Ints, group_codes: Ints) -> Floats:
    """Return the (3, S, 2, J) sums of the scores to the powers 0, 1 and 2, by stratum and group."""
    categories, stratum_count = responses.categories, max(int(strata.max()) + 1, 1)
    is_excluded = (strata == NO_STRATUM) | (group_codes == NO_GROUP)
    offsets: Ints = np.where(is_excluded, 2 * stratum_count, 2 * strata + group_codes)
    offsets *= len(categories.item)
    size, answers = (2 * stratum_count + 1) * len(categories.item), responses.answers

    def count_block(rows: slice) -> Array:
        elements = slice(answers.starts[rows.start], answers.starts[rows.stop])
        indices = np.repeat(offsets[rows], responses.n_answered[rows])
        indices += categories.first.take(answers.item[elements])
        indices += answers.score[elements]
        return np.bincount(indices, minlength=size)

    blocks = responses.split_by_answers(max(_MIN_RESPONSES_PER_BLOCK, 4 * size))
    counts = sum_blocks(count_block, blocks)
    counts = counts.reshape(-1, len(categories.item))[:-1].T.astype(float)
    sums = [categories.sum_by_item(counts * categories.score[:, None] ** k).T for k in range(3)]
    return np.reshape(sums, (3, stratum_count, 2, -1))


def _compute_pooled_sd(counts: Floats, sums: Floats, squares: Floats) -> Floats:
    """Return each item's SD within the two groups, from their (2, J) sums."""
    return np.asarray(np.sqrt((squares - sums**2 / counts).sum(axis=0) / (counts.sum(axis=0) - 2)))


def _estimate_odds_ratio(a: Floats, b: Floats, c: Floats, d: Floats, n: Floats) -> Floats:
    """Return the common odds ratio, the SE of its log, and z for |delta| above class B's limit.

    The (S, J) counts are the correct and incorrect responses of the reference group, then of the
    focal group. The SE is Robins, Breslow and Greenland's.
    """
    concordant, discordant, proportion = a * d / n, b * c / n, (a + d) / n
    r, s = concordant.sum(axis=0), discordant.sum(axis=0)
    terms = (proportion / r + (1 - proportion) / s) * (concordant / r + discordant / s)
    log_se = np.sqrt(terms.sum(axis=0) / 2)
    log_limit = DELTA_LIMITS[0] / abs(_DELTA_PER_LOGIT)
    wald_z = (abs(np.log(r / s)) - log_limit) / log_se
    # An odds ratio of 0 or infinity has no SE, but Sato's score test remains defined.
    weight = ((1 - proportion + 1 / n) * concordant + (proportion + 1 / n) * discordant).sum(axis=0)
    score_z = (r + s) / np.sqrt(np.exp(log_limit) * weight)
    return np.array([r / s, log_se, np.where(r * s > 0, wald_z, score_z)])
