"""Item scores minus their expectations, for the blocks of `make_item_blocks`.

Shapes: a block has r rows and w columns, and its items have K categories.
"""

from typing import NamedTuple

import numpy as np

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.models import compute_mean_score
from pyirtq.residuals.blocks import NO_GROUP, ItemResponseBlock, make_item_blocks
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED

MIN_VARIANCE = 1e-12
"""Keeps a standardized residual finite where a probability rounds to 0 or 1."""


class SquaredResiduals(NamedTuple):
    """The (r, w) terms of Wright and Masters' mean squares."""

    squared: Floats
    variance: Floats
    standardized: Floats
    """`squared` / `variance`."""


def make_scored_blocks(
    bank: ItemBank, responses: Responses, theta: Floats
) -> list[ItemResponseBlock]:
    """Return the item blocks of the persons whose `theta` is not NaN."""
    if np.isnan(theta).all():
        return []
    return make_item_blocks(bank, responses, np.where(np.isnan(theta), NO_GROUP, 0), 1)


def compute_squared_residuals(probabilities: Floats, scores: Ints) -> SquaredResiduals:
    """Return the terms for the (r, w) `scores` under the (K, r, w) `probabilities`."""
    expected = compute_mean_score(probabilities)
    if len(probabilities) == 2:
        variance = probabilities[0] * expected
    else:
        variance = np.zeros(expected.shape)
        for score, probability in enumerate(probabilities):
            variance += probability * (score - expected) ** 2
    variance += MIN_VARIANCE
    squared = scores - expected
    squared *= squared
    return SquaredResiduals(squared, variance, squared / variance)


def get_response_mask(block: ItemResponseBlock) -> Bools | None:
    """Return the (r, w) mask of the responses in `block`, or None if every element is one."""
    return None if block.scores.min() != UNANSWERED else block.scores != UNANSWERED
