"""Diagnosis of given abilities: exact, estimated from the responses, or measured elsewhere.

Given true abilities, a person's residuals are uncorrelated. Every estimator from the same
responses forces their sum towards 0, so they correlate negatively; the error of abilities from
other items makes them correlate positively. Neither item parameters nor the estimator are needed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc, chdtri
lazy from scipy.sparse import csr_array

from pyirtq.core.types import Floats, Ints
from pyirtq.numerics.blocks import split_rows
from pyirtq.residuals.blocks import NO_GROUP
from pyirtq.responses.blocks import Responses

_MAX_VARIANCE_RATIO = 0.6
_FALSE_DETECTION_PROBABILITY = 1e-4
_CRITICAL_Z = 3.0
_GROUP_DIFFERENCE_LEVEL = 0.05
_POLYNOMIAL_DEGREE = 4
_RIDGE_PENALTY = 1e-6
_MIN_SAMPLE_SIZE = 400
_PERSONS_PER_ITEM = 25
_SAMPLING_FACTOR = 200
"""Times N / test length², the sample size that detects an error large enough to bias a test."""


class AbilityDiagnosis(NamedTuple):
    """Both fields are false for true abilities, and true for estimates from some of the items."""

    depends_on_responses: bool
    has_independent_error: bool


ESTIMATED_FROM_RESPONSES = AbilityDiagnosis(depends_on_responses=True, has_independent_error=False)


def diagnose_abilities(theta: Floats, responses: Responses) -> AbilityDiagnosis:
    """Return how the (N,) abilities `theta`, NaN where unknown, relate to `responses`."""
    persons = np.flatnonzero(np.isfinite(theta) & (responses.n_answered > 1))
    if len(persons) <= 2 * (_POLYNOMIAL_DEGREE + 1):
        return AbilityDiagnosis(depends_on_responses=False, has_independent_error=False)
    sample_size = max(
        _MIN_SAMPLE_SIZE,
        _PERSONS_PER_ITEM * responses.shape[1],
        int(_SAMPLING_FACTOR * len(persons) / responses.n_answered[persons].mean() ** 2),
    )
    persons = persons[:: max(len(persons) // sample_size, 1)]
    residuals = _compute_regression_residuals(theta[persons], responses.take(persons))
    sums, n_items = residuals.sum(axis=1), responses.shape[1]

    # Persons differ in their variances, which halves the effective degrees of freedom.
    df = (len(persons) - _POLYNOMIAL_DEGREE - 1) / 2
    max_ratio = min(_MAX_VARIANCE_RATIO, chdtri(df, 1 - _FALSE_DETECTION_PROBABILITY) / df)
    is_sum_constrained = sums @ sums < max_ratio * (residuals.data @ residuals.data)

    # Each residual times the sum of the person's other residuals.
    products = residuals.copy()
    products.data *= np.repeat(sums, np.diff(residuals.indptr)) - residuals.data
    item_sums = np.bincount(products.indices, products.data, n_items)
    item_squares = np.bincount(products.indices, products.data**2, n_items)
    z = item_sums / np.sqrt(item_squares + _RIDGE_PENALTY)
    person_sums = products.sum(axis=1)
    is_sum_inflated = person_sums.sum() > _CRITICAL_Z * np.linalg.norm(person_sums)
    return AbilityDiagnosis(
        depends_on_responses=bool(is_sum_constrained or _has_positive_outliers(-z)),
        has_independent_error=bool(is_sum_inflated or _has_positive_outliers(z)),
    )


def is_estimated_from_responses(theta: Floats, responses: Responses) -> bool:
    """Return whether the (N,) abilities `theta`, NaN where unknown, depend on `responses`."""
    return diagnose_abilities(theta, responses).depends_on_responses


def has_group_difference(theta: Floats, n_answered: Ints, group_codes: Ints) -> bool:
    """Return whether the groups differ in the mean or spread of `theta`, or in test length.

    If they do not, the error of `theta` has the same effect in each and cancels in a contrast.
    """
    included = ~np.isnan(theta) & (group_codes != NO_GROUP)
    theta, codes = theta[included], group_codes[included]
    for values in (theta, np.abs(theta - theta.mean()), n_answered[included]):
        if not np.ptp(values):
            continue
        centred = values - values.mean()
        between = (np.bincount(codes, centred) ** 2 / np.bincount(codes)).sum()
        if chdtrc(codes.max(), between / np.mean(centred**2)) < _GROUP_DIFFERENCE_LEVEL:
            return True
    return False


def _has_positive_outliers(z: Floats) -> bool:
    """Return whether the positive values of `z` are too large for a standard normal sample."""
    # About half are positive. The items' statistics are correlated, hence the doubled quantile.
    limit = 2 * chdtri(len(z) / 2, _FALSE_DETECTION_PROBABILITY)
    return bool((np.maximum(z, 0) ** 2).sum() > limit)


def _compute_regression_residuals(theta: Floats, responses: Responses) -> Any:
    """Return sparse (n, J) residuals of each item's regression on the rank of `theta`."""
    rank: Ints = np.sort(theta).searchsorted(theta)
    basis: Floats = legvander(2 * rank / len(rank) - 1, _POLYNOMIAL_DEGREE)
    n_terms, answers = basis.shape[1], responses.answers
    pattern: Any = (answers.item, answers.starts)
    answered: Any = csr_array((np.ones(len(answers.item)), *pattern), shape=answers.shape)
    scores: Any = csr_array((answers.score.astype(float), *pattern), shape=answers.shape)
    products: Floats = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)
    gram = (answered.T @ products).reshape(-1, n_terms, n_terms) + _RIDGE_PENALTY * np.eye(n_terms)
    coefficients = np.linalg.solve(gram, (scores.T @ basis)[:, :, None])[:, :, 0]
    persons = answers.get_persons()
    for chunk in split_rows((len(persons), n_terms)):
        scores.data[chunk] -= np.vecdot(basis[persons[chunk]], coefficients[answers.item[chunk]])
    return scores
