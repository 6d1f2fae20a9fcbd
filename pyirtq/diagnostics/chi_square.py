"""Model probabilities, degrees of freedom and χ² tests for the item fit statistics."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, chdtri, rel_entr

from pyirtq.core.checks import check_positions
from pyirtq.core.errors import ResultWarning, warn
from pyirtq.core.messages import MessageLike, format_values
from pyirtq.core.types import Array, Floats, Ints, VectorLike
from pyirtq.irt.bank import ItemBank, ItemGroup
from pyirtq.irt.models import compute_mean_score

_MIN_PROBABILITY = 1e-10
"""R's bound. Residuals are divided by probabilities, so its value affects the results."""


def compute_clipped_probabilities(items: ItemGroup, theta: Floats) -> Floats:
    """Return (K, n, Q) category probabilities, clipped away from 0 and 1 as in R."""
    return _clip_probabilities(items.compute_probabilities(theta))


def compute_score_moments(items: ItemGroup, theta: Floats) -> tuple[Floats, Floats]:
    """Return the (n, Q) mean and variance of the item scores, from clipped probabilities."""
    if items.model.is_dichotomous:
        p_correct = _clip_probabilities(items.compute_expected_scores(theta))
        return p_correct, p_correct * (1 - p_correct)
    prob = compute_clipped_probabilities(items, theta)
    mean = compute_mean_score(prob)
    deviation = np.arange(len(prob))[:, None, None] - mean
    return mean, np.einsum("knq,knq,knq->nq", deviation, deviation, prob)


def _clip_probabilities(prob: Floats) -> Floats:
    return prob.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY, out=prob)


def count_parameters(bank: ItemBank, pcm_loc: VectorLike) -> Ints:
    """Return each item's number of parameters; the items in `pcm_loc` have no slope."""
    counts = bank.parameter_counts.copy()
    fixed_slope = check_positions(pcm_loc, "pcm_loc", len(bank))
    counts[fixed_slope] = bank.cats[fixed_slope] - 1
    return counts


def compute_x2(observed: Sequence[Array], expected: Sequence[Floats]) -> Floats:
    """Return Σ (O − E)² / E of each table. NaN padding and cells with O = E = 0 add 0."""
    all_observed, all_expected = _flatten_tables(observed), _flatten_tables(expected)
    return _sum_by_table(np.fmax((all_observed - all_expected) ** 2 / all_expected, 0), expected)


def compute_g2(observed: Sequence[Array], expected: Sequence[Floats]) -> Floats:
    """Return 2 Σ O ln(O / E) of each table."""
    terms = rel_entr(_flatten_tables(observed), _flatten_tables(expected))
    return 2 * _sum_by_table(terms, expected)


def _flatten_tables(tables: Sequence[Array]) -> Array:
    return np.concatenate(tables, axis=None)


def _sum_by_table(terms: Floats, tables: Sequence[Floats]) -> Floats:
    table_indices = np.repeat(np.arange(len(tables)), [table.size for table in tables])
    return np.bincount(table_indices, terms, minlength=len(tables)).astype(float)


def compute_critical_and_p(
    statistic: Floats, df: Ints | Floats, alpha: float
) -> tuple[Floats, Floats]:
    """Return the critical values at `alpha` and the p-values; NaN where `df` is below 1."""
    valid_df = np.where(df > 0, df, np.nan)
    return chdtri(valid_df, alpha), chdtrc(valid_df, np.maximum(statistic, 0))


def warn_if_no_df(ids: Array, df: Ints | Floats, statistic: str, hint: MessageLike) -> None:
    """Warn that the items whose `df` is below 1 have no p-value."""
    if (df <= 0).any():
        warn(
            t"{statistic} has no degrees of freedom for item {format_values(ids[df <= 0])}: the "
            t"table has no more free cells than the item has parameters, so the critical value "
            t"and p are NA. {hint}",
            ResultWarning,
        )
