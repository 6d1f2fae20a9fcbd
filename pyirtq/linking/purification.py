"""Estimation of a link, with stepwise removal of displaced anchors. J is the number of anchors."""

from dataclasses import dataclass

import numpy as np

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import Array, Bools
from pyirtq.linking.anchors import AnchorEstimates
from pyirtq.linking.standard_errors import compute_link_errors
from pyirtq.linking.transformation import Criterion

_CRITICAL_Z = 2.576
"""Two-sided at the 1% level."""


@dataclass(frozen=True, eq=False)
class LinkStep:
    """One estimate of the constants, and the anchor that was removed after it, if any."""

    used_mask: Bools
    A: float
    B: float
    removed_id: str | None = None
    displacement: float = np.nan


def purify_anchors(
    criterion: Criterion,
    new: AnchorEstimates,
    base: AnchorEstimates,
    used_mask: Bools,
    limit: float,
    min_count: int,
) -> list[LinkStep]:
    """Remove the most displaced anchor and relink, until none exceeds `limit` significantly.

    `used_mask` selects the anchors of the first link. Without a covariance, every displacement
    beyond `limit` counts as significant.
    """
    has_covariance = new.covariance is not None or base.covariance is not None
    steps: list[LinkStep] = []
    while True:
        _check_remaining(new.bank.ids, used_mask, min_count)
        A, B = criterion.estimate_constants(new.bank.take(used_mask), base.bank.take(used_mask))
        displacement = new.bank.rescale(A, B).mean_thresholds - base.bank.mean_thresholds
        is_displaced = used_mask & (abs(displacement) > limit)
        if has_covariance and is_displaced.any():
            se = compute_link_errors(criterion, new, base, used_mask, (A, B)).displacement
            is_displaced &= ~(abs(displacement) <= _CRITICAL_Z * se)
        if not is_displaced.any():
            return [*steps, LinkStep(used_mask, A, B)]
        index = np.where(is_displaced, abs(displacement), 0).argmax()
        steps.append(LinkStep(used_mask, A, B, new.bank.ids[index], displacement[index]))
        used_mask = used_mask & (np.arange(len(used_mask)) != index)


def _check_remaining(ids: Array, used_mask: Bools, min_count: int) -> None:
    if used_mask.sum() < min_count:
        raise InputError(
            t"Too few anchors are stable: removing {format_values(ids[~used_mask])} leaves "
            t"{format_values(ids[used_mask]) or 'none'}, but `min_anchors` is {min_count}. Check "
            t"that equal ids mean the same item, add anchors, or increase `crit_displacement`."
        )
