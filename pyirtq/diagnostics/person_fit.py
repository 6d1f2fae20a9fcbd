"""`compute_person_fit`: how plausible each examinee's response pattern is.

Shapes: N persons; a block has r rows and w columns, and its items have K categories.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pyirtq.core.calls import public
from pyirtq.core.checks import check_float
from pyirtq.core.errors import ResultWarning, warn
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.diagnostics.samples import ItemSource, parse_sample, resolve_abilities, split_responses
from pyirtq.diagnostics.score_residuals import (
    MIN_VARIANCE,
    compute_squared_residuals,
    get_response_mask,
    make_scored_blocks,
)
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.models.base import MIN_PROBABILITY, select_categories, sum_products
from pyirtq.numerics.blocks import map_blocks
from pyirtq.residuals.blocks import ItemResponseBlock
from pyirtq.responses.blocks import Responses

_MIN_RESPONSE_COUNT = 3
_MIN_LIKELIHOOD_VARIANCE = 1e-9
"""A log-likelihood that varies less is the same for all patterns with the same ability."""


class _PersonSums(NamedTuple):
    """Sums over a person's responses.

    w is the log-probability of a response minus its expectation, and g its derivative by θ.
    `ww`, `wg`, ... are the expectations of their products.
    """

    squared: Floats
    variance: Floats
    standardized: Floats
    w: Floats
    g: Floats
    ww: Floats
    wg: Floats
    gg: Floats
    www: Floats
    wwg: Floats
    wgg: Floats
    ggg: Floats


@public
def compute_person_fit(
    x: ItemSource,
    data: TableLike = None,
    D: float = 1,
    *,
    score: VectorLike = None,
    alpha: float = 0.05,
    missing: VectorLike = None,
) -> pd.DataFrame:
    """Test each examinee's response pattern against the item response model.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt`, `est_mg` or `est_item`, which supplies `data`
        and `D`.
    data : table
        Item scores, examinees × items. Missing responses are left out.
    D : float
        The scaling constant of the item models.
    score : vector, optional
        The abilities, from any estimator. By default those of `est_item`, or else weighted
        likelihood estimates.
    alpha : float
        The significance level of `flag`.
    missing : scalar or vector, optional
        Codes of missing responses, besides NA.

    Returns
    -------
    pandas.DataFrame
        With the index of `data`: `lz`, the standardized log-likelihood; `lz_star`, Snijders'
        correction of it for an estimated ability; the mean squares `infit` and `outfit`; `p`,
        the lower tail probability of `lz_star`, corrected for its skewness; and `flag`, whether
        `p` is below `alpha`. An examinee with fewer than 3 responses has NA and no flag.
        `pyirtq.plot` draws this table.

    Examples
    --------
    >>> from pyirtq import compute_person_fit, shape_df
    >>> items = shape_df({"a": [1] * 6, "b": [-2, -1, 0, 0, 1, 2]}, cats=2, model="2PLM")
    >>> compute_person_fit(items, [[1, 1, 1, 0, 0, 0], [0, 0, 1, 0, 1, 1]]).round(2)
         lz  lz_star  infit  outfit     p   flag
    0  0.91     0.91   0.61     0.5  0.83  False
    1 -4.49    -4.49   2.83     3.7  0.00   True
    """
    sample = parse_sample(x, data, D, missing)
    alpha = check_float(alpha, "alpha", above=0, below=1)
    counts = sample.responses.n_answered
    theta = np.where(counts < _MIN_RESPONSE_COUNT, np.nan, resolve_abilities(sample, score))

    sums = _sum_by_person(sample.bank, sample.responses, theta)
    lz_star, skewness = _compute_corrected_statistic(sums)
    p = _compute_lower_tail(lz_star, skewness)

    _warn_if_untested(theta, p)
    columns = {
        "lz": np.where(sums.ww > _MIN_LIKELIHOOD_VARIANCE, sums.w / np.sqrt(sums.ww), np.nan),
        "lz_star": lz_star,
        "infit": sums.squared / sums.variance,
        "outfit": np.where(np.isnan(theta), np.nan, sums.standardized / counts),
        "p": p,
        "flag": p < alpha,
    }
    return pd.DataFrame(columns, index=sample.scores.index, copy=False)


def _sum_by_person(bank: ItemBank, responses: Responses, theta: Floats) -> _PersonSums:
    """Return (N,) sums; they are 0 where `theta` is NaN."""
    totals = np.zeros((len(_PersonSums._fields), len(responses)))
    for rows, chunk in split_responses(responses):
        chunk_theta = theta[rows]
        blocks = make_scored_blocks(bank, chunk, chunk_theta)
        block_sums = map_blocks(partial(_sum_block, theta=chunk_theta), blocks)
        for block, sums in zip(blocks, block_sums, strict=True):
            for total, values in zip(totals[:, rows], sums, strict=True):
                np.add.at(total, block.persons.ravel(), values.ravel())
    return _PersonSums(*totals)


def _sum_block(block: ItemResponseBlock, theta: Floats) -> _PersonSums:
    """Return sums that are each shaped as `block.persons`."""
    z = block.items.compute_logits(theta[block.persons])
    probabilities = block.items.model.compute_probabilities(z, block.items.guessing)
    sum_terms = _sum_dichotomous if len(probabilities) == 2 else _sum_polytomous
    return sum_terms(block, z, probabilities)


def _sum_polytomous(block: ItemResponseBlock, z: Floats, probabilities: Floats) -> _PersonSums:
    items, scores = block.items, np.maximum(block.scores, 0)
    w = np.log(probabilities + MIN_PROBABILITY)
    w -= sum_products(probabilities, w)
    g = items.model.compute_log_gradients(z, items.guessing) * items.slope
    observed = [*compute_squared_residuals(probabilities, scores)]
    observed += [select_categories(w, scores), select_categories(g, scores)]
    if (mask := get_response_mask(block)) is not None:
        for values in (*observed, probabilities):
            values *= mask
    return _PersonSums(
        *(_sum_over_items(block, values) for values in observed),
        *_sum_moments(block, w, g, probabilities, 1.0),
    )


def _sum_dichotomous(block: ItemResponseBlock, z: Floats, probabilities: Floats) -> _PersonSums:
    """Both w and g are multiples of the score residual, whose moments have a closed form."""
    items, (incorrect, correct) = block.items, probabilities
    g = items.model.compute_log_odds_gradient(z, items.guessing, correct)
    g *= items.slope
    residual, variance = block.scores - correct, correct * incorrect
    skew = incorrect - correct
    probabilities += MIN_PROBABILITY
    w = np.log(np.divide(correct, incorrect, out=correct), out=correct)
    floored_variance = np.add(variance, MIN_VARIANCE, out=incorrect)
    standardized = residual / floored_variance
    if (mask := get_response_mask(block)) is not None:
        for values in (residual, variance, floored_variance):
            values *= mask
    return _PersonSums(
        _sum_over_items(block, residual, residual),
        _sum_over_items(block, floored_variance),
        *(_sum_over_items(block, residual, values) for values in (standardized, w, g)),
        *_sum_moments(block, w, g, variance, skew),
    )


def _sum_moments(
    block: ItemResponseBlock, w: Floats, g: Floats, weights: Floats, third_ratio: Floats | float
) -> list[Floats]:
    """Return the sums from `ww` to `ggg`. Third moments have the `weights` times `third_ratio`."""
    weighted_w, weighted_g = weights * w, weights * g
    pairs = (weighted_w, w), (weighted_w, g), (weighted_g, g)
    sums = [_sum_over_items(block, *pair) for pair in pairs]
    for weighted, factor in ((weighted_w, w), (weighted_g, g)):
        weighted *= factor
        weighted *= third_ratio
        sums += [_sum_over_items(block, weighted, w), _sum_over_items(block, weighted, g)]
    return sums


def _sum_over_items(block: ItemResponseBlock, *factors: Floats) -> Floats:
    """Return the product of (r, w) or (K, r, w) `factors`, summed to the shape of the persons."""
    inputs = ",".join(["krw"[-factors[0].ndim :]] * len(factors))
    return np.asarray(np.einsum(f"{inputs}->{'rw'[-block.persons.ndim :]}", *factors))


def _compute_corrected_statistic(sums: _PersonSums) -> tuple[Floats, Floats]:
    """Return Snijders' statistic and its skewness.

    It standardizes Σ (w − c g), the part of the log-likelihood that is uncorrelated with the
    ability estimate. By the estimating equation, −Σ g is Snijders' r₀ for every estimator.
    """
    c = sums.wg / sums.gg
    variance = sums.ww - c * sums.wg
    sd = np.sqrt(np.where(variance > _MIN_LIKELIHOOD_VARIANCE, variance, np.nan))
    third_moment = sums.www - c * (3 * sums.wwg - c * (3 * sums.wgg - c * sums.ggg))
    return (sums.w - c * sums.g) / sd, third_moment / sd**3


def _compute_lower_tail(z: Floats, skewness: Floats) -> Floats:
    """Return P(Z ≤ `z`) for a standardized gamma variable, by Wilson and Hilferty's cube root."""
    skewness = np.minimum(skewness, -1e-6)
    cube_root: Floats = np.cbrt(1 + skewness * z / 2)
    normal_deviate: Floats = 6 / skewness * (cube_root - 1) + skewness / 6
    return ndtr(normal_deviate)


def _warn_if_untested(theta: Floats, p: Floats) -> None:
    if excluded_count := int(np.isnan(theta).sum()):
        warn(
            t"Person fit is NA for {excluded_count} of {len(theta)} examinees, who have fewer "
            t"than {_MIN_RESPONSE_COUNT} responses or NA as `score`.",
            ResultWarning,
        )
    if constant_count := int(np.isnan(p).sum()) - excluded_count:
        warn(
            t"lz_star is NA for {constant_count} of {len(theta)} examinees: their items are so "
            t"similar, or so uninformative, that all patterns with one ability are equally likely.",
            ResultWarning,
        )
