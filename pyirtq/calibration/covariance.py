"""The covariance of an EM calibration's estimates: R's, unless that is inaccurate.

R inverts the cross-products of the examinees' scores and treats the groups' distributions as
known. The first overstates the errors in small samples; the second understates them.

Shapes: F free item parameters, G groups.
"""

from typing import NamedTuple

import numpy as np

from pyirtq.calibration.arrow_matrix import make_arrow_layout
from pyirtq.calibration.em_map import EmMap, EmState
from pyirtq.calibration.information import InformationEstimator, invert_information
from pyirtq.calibration.sample import SampleTotals
from pyirtq.core.types import Bools, Floats
from pyirtq.irt.bank import ItemBank

_MAX_RELATIVE_ERROR = 0.15
_MIN_EXAMINEES_PER_PARAMETER = 20
_MIN_CATEGORY_COUNT = 20


class CovarianceEstimate(NamedTuple):
    """The sampling errors of the items and the groups."""

    items: Floats | None
    """(F, F), or None if the information is singular or F is 0."""
    is_definite: bool
    """Whether the information is positive definite."""
    group_errors: Floats
    """(G, 2) the standard errors of the means and SDs; NaN for those that are fixed."""
    variances: Floats | None = None
    """(F,) in place of `items`, if the covariances between items were not computed."""


def compute_complete_data_errors(em_map: EmMap, state: EmState, totals: SampleTotals) -> Floats:
    """Return R's (G, 2) standard errors of the means and SDs, which treat abilities as known."""
    sizes = totals.respondent_sizes
    sds = em_map.groups.compute_moments(state.distributions.weights)[:, 1:]
    errors: Floats = sds / np.sqrt(np.column_stack([sizes, 2 * (sizes - 1)]))
    return np.where(em_map.groups.free_mask[:, None], errors, np.nan)


def estimate_covariance(
    em_map: EmMap,
    state: EmState,
    totals: SampleTotals,
    irregular_mask: Bools,
    *,
    verify: bool,
    is_small: bool,
) -> CovarianceEstimate:
    """Return R's covariance; with `verify`, replace the components whose error exceeds 15%.

    The (J,) `irregular_mask` marks items without a regular maximum, which keep R's estimate.
    """
    estimator, item_size = InformationEstimator(em_map, state), em_map.items.free_count
    cross_products = estimator.compute_cross_products()
    items, is_definite = (
        invert_information(cross_products[:item_size, :item_size]) if item_size else (None, True)
    )
    estimate = CovarianceEstimate(
        items, is_definite, compute_complete_data_errors(em_map, state, totals)
    )
    # R has no model with a free variance and a fixed mean, so there is no value of R's to keep.
    is_r_model = not em_map.groups.population.estimates_variance
    if is_r_model and not verify:
        return estimate

    regular_mask = np.ones(len(cross_products), dtype=bool)
    indices = em_map.items.parameter_indices
    regular_mask[indices[irregular_mask[:, None] & em_map.items.free_mask]] = False
    regular_mask[indices[~irregular_mask[:, None] & em_map.items.free_mask]] = True
    reference = None
    if not is_definite or is_small or not is_r_model:
        reference = _invert_regular(estimator.compute_observed(), regular_mask)
    if reference is None and em_map.groups.free_moments.any():
        reference = _invert_regular(cross_products, regular_mask)
    if reference is None:
        return estimate
    tolerance = _MAX_RELATIVE_ERROR if is_r_model else 0
    return _replace_inaccurate(estimate, reference, regular_mask[:item_size], em_map, tolerance)


def estimate_item_variances(
    em_map: EmMap, state: EmState, totals: SampleTotals, *, use_observed: bool
) -> CovarianceEstimate:
    """Return variances from each item's own information, in memory linear in the items.

    The information between an item and the parameters that all items share (a common slope, the
    free groups' moments) is kept. With `use_observed`, the observed information replaces the
    cross-products for the items at which it is positive definite.
    """
    item_size = em_map.items.free_count
    layout = make_arrow_layout(
        em_map.items.parameter_indices, int(em_map.groups.free_moments.sum())
    )
    estimator = InformationEstimator(em_map, state, layout.get_pairs())
    variances = np.full(layout.size, np.nan)
    if use_observed:
        variances = layout.compute_inverse_diagonal(estimator.compute_observed())
    if np.isnan(variances).any():
        fallback = layout.compute_inverse_diagonal(estimator.compute_cross_products())
        variances = np.where(np.isnan(variances), fallback, variances)
    group_errors = compute_complete_data_errors(em_map, state, totals)
    group_errors[em_map.groups.free_moments] = np.sqrt(variances[item_size:])
    is_definite = bool(np.isfinite(variances).all())
    return CovarianceEstimate(None, is_definite, group_errors, variances[:item_size])


def is_sample_small(em_map: EmMap, bank: ItemBank, totals: SampleTotals) -> bool:
    """Return whether the cross-products may be inaccurate.

    They inflate variances by about 1 / (1 − h), where h is the examinees' mean leverage: the
    sum over their items of parameters per respondent. They are also noisy for rare categories.
    """
    categories, free_mask = bank.categories, em_map.items.free_mask
    if not free_mask.any():
        return False
    mean_weight = float(totals.sizes.sum()) / totals.weighted_row_count
    counts = max(mean_weight, 1) * totals.usage
    is_estimated = free_mask.any(axis=1)
    if counts[is_estimated[categories.item]].min() < _MIN_CATEGORY_COUNT:
        return True
    parameters_per_examinee = (
        free_mask.sum() / len(free_mask) * totals.answer_count / totals.row_count
    )
    min_respondents = categories.sum_by_item(counts)[is_estimated].min()
    return bool(min_respondents < _MIN_EXAMINEES_PER_PARAMETER * parameters_per_examinee)


def _invert_regular(information: Floats, regular_mask: Bools) -> Floats | None:
    """Return the covariance of the parameters in `regular_mask`, if it is positive definite."""
    if not regular_mask.any():
        return None
    covariance, is_definite = invert_information(information[np.ix_(regular_mask, regular_mask)])
    return covariance if is_definite else None


def _replace_inaccurate(
    estimate: CovarianceEstimate,
    reference: Floats,
    regular_mask: Bools,
    em_map: EmMap,
    tolerance: float,
) -> CovarianceEstimate:
    """Return `estimate` with the item or group errors from `reference` where those differ."""
    regular_count, free_moments = int(regular_mask.sum()), em_map.groups.free_moments
    item_errors, group_errors = np.split(np.sqrt(reference.diagonal()), [regular_count])
    if not _is_accurate(estimate.group_errors[free_moments], group_errors, tolerance):
        estimate.group_errors[free_moments] = group_errors
    variances = np.full(len(regular_mask), np.nan)
    if estimate.items is not None and estimate.is_definite:
        variances = estimate.items.diagonal()
    if _is_accurate(np.sqrt(variances[regular_mask]), item_errors, tolerance):
        return estimate
    items = np.diag(variances)
    items[np.ix_(regular_mask, regular_mask)] = reference[:regular_count, :regular_count]
    return estimate._replace(items=items, is_definite=bool(np.isfinite(items).all()))


def _is_accurate(errors: Floats, reference_errors: Floats, tolerance: float) -> bool:
    return bool((abs(errors / reference_errors - 1) <= tolerance).all())
