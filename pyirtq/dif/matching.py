"""The test that replaces CATSIB's where its bins do not match the groups in true ability.

R's matching fails in three ways: the regression correction is wrong for abilities from the tested
items, its linear form is too coarse for abilities from a short other test, and bins that are
widened for groups with little overlap confound the group with ability.
"""

import numpy as np

from pyirtq.core.types import Floats
from pyirtq.dif.abilities import Abilities
from pyirtq.dif.bins import BinCounter, BinCounts, BinRule
from pyirtq.dif.groups import FOCAL, REFERENCE, ExamineeGroups
from pyirtq.dif.regression_correction import fit_regression_correction
from pyirtq.dif.study import Study
from pyirtq.residuals.blocks import NO_GROUP
from pyirtq.residuals.dependence import has_group_difference
from pyirtq.residuals.score_indicator import combine_with_responses

_NARROW_BINS = BinRule(max_bins=80, min_bins=80, min_size=1, max_loss=1)
_MIN_TEST_LENGTH = 3
"""With fewer responses per examinee, the error of given abilities is not identified."""
_MIN_DETECTION_LENGTH = 8
"""With fewer, it may go undetected, so `se` is consulted too."""
_MIN_EXACT_RELIABILITY = 0.9
_MAX_MEAN_SHIFT = 0.35
_MAX_MEAN_SQUARED_SHIFT = 0.55
_MAX_MEAN_SQUARED_Z = 1.3
_MAX_ABS_Z = 4
"""Bounds the influence of items with DIF, whose z differs between any two tests."""


def compute_matched_z(
    study: Study,
    groups: ExamineeGroups,
    abilities: Abilities,
    limits: tuple[float, float],
    count_bins: BinCounter,
) -> Floats:
    """Return (J,) z of the Mantel–Haenszel test in narrow bins that match the groups."""
    theta = np.where(groups.codes == NO_GROUP, np.nan, abilities.theta)

    def compute_z(matching_variable: Floats) -> Floats:
        return _compute_stratified_z(count_bins(matching_variable, _NARROW_BINS))

    if not has_group_difference(theta, abilities.n_answered, groups.codes):
        return compute_z(theta)
    is_dependent, has_error = abilities.diagnose(study.responses)
    test_length = abilities.n_answered.mean()
    if not is_dependent and test_length < _MIN_DETECTION_LENGTH:
        correction = fit_regression_correction(abilities, groups, limits, rho_screen=True)
        if test_length < _MIN_TEST_LENGTH:
            return compute_z(correction.correct_abilities(theta, groups.codes))
        has_error |= bool(correction.reliability.min() < _MIN_EXACT_RELIABILITY)
    if not has_error:
        # Estimates from the summed score, or from skipped items alone, can be insufficient too.
        z = compute_z(theta)
        if not (is_dependent and _is_overdispersed(z[abilities.item_mask & ~study.skipped])):
            return z
    persons = np.flatnonzero(~np.isnan(theta) & (abilities.n_answered > 0))
    responses, combined = study.responses.take(persons, abilities.item_mask), theta * np.nan
    combined[persons] = combine_with_responses(
        theta[persons], responses, groups.codes[persons], is_indicator=not is_dependent
    )
    return compute_z(combined)


def is_shifted(z: Floats, matched_z: Floats) -> bool:
    """Return whether the items' `z` depart from `matched_z` by more than sampling noise."""
    shift = z.clip(-_MAX_ABS_Z, _MAX_ABS_Z) - matched_z.clip(-_MAX_ABS_Z, _MAX_ABS_Z)
    if not len(shift := shift[np.isfinite(shift)]):
        return False
    return bool(
        abs(shift.mean()) > max(_MAX_MEAN_SHIFT, 1 / np.sqrt(len(shift)))
        or np.mean(shift**2) > _MAX_MEAN_SQUARED_SHIFT + 1 / len(shift)
    )


def _is_overdispersed(z: Floats) -> bool:
    """Return whether the items' `z` vary more than without DIF and bias."""
    squares = z[np.isfinite(z)].clip(-_MAX_ABS_Z, _MAX_ABS_Z) ** 2
    return bool(squares.sum() > _MAX_MEAN_SQUARED_Z * len(squares))


def _compute_stratified_z(bins: BinCounts) -> Floats:
    """Return z of the reference group's number correct, from its hypergeometric moments."""
    n, n_correct = bins.n.sum(axis=1), bins.n_correct.sum(axis=1)
    proportion = n_correct / n
    deviation = bins.n_correct[:, REFERENCE] - bins.n[:, REFERENCE] * proportion
    variance = proportion * (1 - proportion) * bins.n[:, REFERENCE] * bins.n[:, FOCAL] / (n - 1)
    return np.asarray(np.nansum(deviation, axis=1) / np.sqrt(np.nansum(variance, axis=1)))
