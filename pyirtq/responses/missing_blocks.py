"""Detection of item sets that are missing for some persons too regularly to be omissions."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import lgamma

import numpy as np

from pyirtq.core.types import Bools, Floats

MIN_PERSON_COUNT = 3
MIN_PERSON_PROPORTION = 0.05
"""Items that a smaller proportion of a group left unanswered count as omitted."""

_MIN_BLOCK_WIDTH = 3


@dataclass(frozen=True, eq=False)
class MissingBlock:
    """A set of items, and all persons who answered none of them."""

    item_mask: Bools
    person_mask: Bools
    min_other_answer_count: int
    """The minimum, over the other items, of the number of these persons who answered it."""

    @property
    def area(self) -> int:
        return int(self.item_mask.sum() * self.person_mask.sum())


def find_missing_blocks(missing_mask: Bools, association: Floats) -> Iterator[MissingBlock]:
    """Yield the planned blocks in `missing_mask`, whose columns have the (j, j) `association`."""
    # The top-ranked item may also be omitted often and give no block, so several are tried.
    ranked = np.argsort(association.diagonal() - association.sum(axis=1), kind="stable")
    starts = {
        int(missing_mask.sum(axis=0).argmax()),
        *ranked[np.arange(4) * len(ranked) // 6].tolist(),
    }
    for item in sorted(starts):
        yield from (
            block
            for block in _generate_nested_blocks(missing_mask, item)
            if _is_planned(block, missing_mask)
        )


def _generate_nested_blocks(missing_mask: Bools, item: int) -> Iterator[MissingBlock]:
    """Yield blocks that contain `item`, with more items and fewer persons each."""
    person_mask = missing_mask[:, item]
    min_count = max(MIN_PERSON_COUNT, MIN_PERSON_PROPORTION * len(missing_mask))
    while (person_count := int(person_mask.sum())) >= min_count:
        missing_counts = missing_mask[person_mask].sum(axis=0)
        item_mask = missing_counts == person_count
        if item_mask.all():
            return
        item = int(np.where(item_mask, -1, missing_counts).argmax())
        yield MissingBlock(item_mask, person_mask, person_count - int(missing_counts[item]))
        person_mask = person_mask & missing_mask[:, item]


def _is_planned(block: MissingBlock, missing_mask: Bools) -> bool:
    person_count, width = int(block.person_mask.sum()), int(block.item_mask.sum())
    is_nearly_universal = len(missing_mask) - person_count <= max(
        MIN_PERSON_COUNT - 1, MIN_PERSON_PROPORTION * len(missing_mask)
    )
    if not (
        is_nearly_universal
        or (width >= _MIN_BLOCK_WIDTH and _has_sharp_boundary(block, missing_mask))
    ):
        return False
    omission_rate = (np.count_nonzero(missing_mask) - block.area + 1) / (
        missing_mask.size - block.area + 2
    )
    log_block_count = _compute_log_binomial(len(missing_mask), person_count)
    log_block_count += _compute_log_binomial(len(block.item_mask), width)
    return bool(log_block_count + block.area * np.log(omission_rate) < np.log(0.01))


def _has_sharp_boundary(block: MissingBlock, missing_mask: Bools) -> bool:
    """Return whether few persons miss all but one item of `block`, unlike with omissions."""
    near_miss_count = np.count_nonzero(
        missing_mask[:, block.item_mask].sum(axis=1) == block.item_mask.sum() - 1
    )
    noise = 2 * (block.min_other_answer_count + near_miss_count) ** 0.5
    return bool(
        block.person_mask.sum() >= 4 * near_miss_count
        and block.min_other_answer_count >= 2 * near_miss_count + noise
    )


def _compute_log_binomial(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
