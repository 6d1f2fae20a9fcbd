"""The choice of the residuals on which the p-values of a residual test are based.

R's null distribution treats the abilities as known. If they have error and the groups differ in
ability, it is biased, and residuals that allow for the error replace it: leave-one-out residuals
for abilities from the tested responses, and residuals given the group and the ability's bin for
abilities from other items.
"""

from typing import NamedTuple

import numpy as np

from pyirtq.core.types import Bools, Floats
from pyirtq.dif.abilities import Abilities
from pyirtq.dif.groups import ExamineeGroups
from pyirtq.dif.moments import POWERS, ResidualMoments, compute_contrast_test, compute_moments
from pyirtq.dif.study import Study
from pyirtq.residuals.blocks import ItemResponseBlock, make_item_blocks
from pyirtq.residuals.dependence import has_group_difference
from pyirtq.residuals.leave_one_out import (
    LeaveOneOutPredictor,
    fit_leave_one_out_predictor,
    impute_extreme_abilities,
)
from pyirtq.residuals.score_indicator import ScoreBinPredictor, fit_score_bin_predictor
from pyirtq.residuals.significance import is_level_exceeded

_MAX_ACTUAL_LEVEL = 0.07
"""R's p-values are kept if their predicted false positive rate at `alpha` = 0.05 is lower."""
_MAX_ACTUAL_LEVEL_EXTERNAL = 0.09
"""For abilities from other items, where sampling noise adds about 0.015 to the prediction."""


class PassMoments(NamedTuple):
    """The moments of one pass. Both fields are the same object where R's null holds."""

    reported: ResidualMoments
    """At the abilities: the source of R's statistics."""
    tested: ResidualMoments
    """The source of the p-values."""


class MomentCalculator:
    """Computes the moments of each pass, with W = `n_residuals` residuals per response."""

    def __init__(
        self, study: Study, groups: ExamineeGroups, n_residuals: int, r_defaults: bool
    ) -> None:
        self._study, self._group_codes, self._r_defaults = study, groups.codes, r_defaults
        self._blocks = make_item_blocks(study.bank, study.responses, groups.codes, len(groups))
        self._shape = (len(study.bank), len(groups), n_residuals)

    def compute_pass_moments(self, abilities: Abilities) -> PassMoments:
        """Return the moments at `abilities`, and those for the p-values."""
        person_mask = ~np.isnan(abilities.theta)
        theta = np.where(person_mask, abilities.theta, 0)

        def predict(block: ItemResponseBlock) -> Floats:
            return block.items.compute_probabilities(theta[block.persons])

        reported = compute_moments(self._blocks, predict, person_mask, self._shape)
        return PassMoments(
            reported, reported if self._r_defaults else self._select_moments(abilities, reported)
        )

    def _select_moments(self, abilities: Abilities, reported: ResidualMoments) -> ResidualMoments:
        """Return the moments of unbiased residuals if `reported` is biased, else itself."""
        theta, item_mask, responses = abilities.theta, abilities.item_mask, self._study.responses
        if not (
            item_mask.sum() > 1
            and has_group_difference(theta, abilities.n_answered, self._group_codes)
            and any(diagnosis := abilities.diagnose(responses))
        ):
            return reported
        is_external = not diagnosis.depends_on_responses
        bank, codes = self._study.bank, self._group_codes
        predictor: ScoreBinPredictor | LeaveOneOutPredictor
        if is_external:
            predictor = fit_score_bin_predictor(bank, responses, theta, codes)
        else:
            theta = impute_extreme_abilities(theta, responses)
            predictor = fit_leave_one_out_predictor(bank, responses, theta, codes, item_mask)
        unbiased = compute_moments(
            self._blocks, predictor.compute_probabilities, ~np.isnan(theta), self._shape
        )
        max_level = _MAX_ACTUAL_LEVEL_EXTERNAL if is_external else _MAX_ACTUAL_LEVEL
        is_biased = _is_bias_material(
            reported, unbiased, item_mask & ~self._study.skipped, max_level
        )
        return unbiased if is_biased else reported


def _is_bias_material(
    reported: ResidualMoments, unbiased: ResidualMoments, item_mask: Bools, max_level: float
) -> bool:
    """Return whether the bias of `reported` makes a test flag too many items of `item_mask`."""
    bias = reported._replace(observed=reported.observed - (unbiased.observed - unbiased.expected))
    bias = ResidualMoments._make(values[item_mask] for values in bias)
    tests = (compute_contrast_test(bias, powers) for powers in POWERS.values())
    return bool(item_mask.any()) and any(is_level_exceeded(test, max_level) for test in tests)
