"""Warnings that name the items whose estimates are unreliable."""

import math

import numpy as np

from pyirtq.core.errors import ConvergenceWarning, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.irt.bank import ItemBank

_MAX_SLOPE = 15
"""In logits per standard deviation of ability."""
_MAX_THRESHOLD_DISTANCE = 12
"""From the mean, in standard deviations of ability."""
_MIN_ITEMS_FOR_SLOPES = 3
_MAX_LISTED_ITEMS = 20


def count_used_categories(bank: ItemBank, category_counts: Ints) -> Ints:
    """Return the (J,) number of each item's categories that have a response."""
    return np.bincount(bank.categories.item[category_counts > 0], minlength=len(bank))


def warn_about_responses(bank: ItemBank, item_mask: Bools, category_counts: Ints) -> Bools:
    """Warn of constant items and unused categories in `item_mask`, and return a mask of both."""
    used_counts = count_used_categories(bank, category_counts)
    is_constant = item_mask & (used_counts == 1)
    has_unused = item_mask & (used_counts > 1) & (used_counts < bank.cats)
    if is_constant.any():
        warn(
            t"All examinees have the same score on item {_format_ids(bank, is_constant)}, so its "
            t"parameters are not identified. The other items are not affected; remove the item "
            t"or check its scoring.",
            ResultWarning,
        )
    if has_unused.any():
        item, score = bank.categories.item, bank.categories.score
        unused = np.flatnonzero(has_unused[item] & (category_counts == 0))
        labels = [f"{score[index]} of item {bank.ids[item[index]]!r}" for index in unused]
        omitted_count = len(labels) - _MAX_LISTED_ITEMS
        suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
        warn(
            t"No examinee has the score {', '.join(labels[:_MAX_LISTED_ITEMS])}{suffix}, so the "
            t"thresholds of that category are not identified. Scores start at 0: if yours start "
            t"at 1, subtract 1. Otherwise merge the category with an adjacent one and lower "
            t"`cats`.",
            ResultWarning,
        )
    return np.asarray(is_constant | has_unused)


def warn_about_estimates(
    bank: ItemBank, item_mask: Bools, values: Floats, mean: float, sd: float
) -> Bools:
    """Warn of negative slopes and divergence in `item_mask`, and return a mask of the latter.

    `mean` and `sd` are those of ability.
    """
    slopes = bank.D * values[:, 0] * sd
    is_threshold = np.arange(1, values.shape[1]) < bank.cats[:, None]
    is_extreme = is_threshold & (abs(values[:, 1:] - mean) > _MAX_THRESHOLD_DISTANCE * sd)
    if (negative_mask := item_mask & (slopes < 0)).any():
        warn(
            t"Item {_format_ids(bank, negative_mask)} has a negative slope: its score decreases "
            t"with ability. Check its key and the direction of its scores.",
            ResultWarning,
        )
    diverged_mask: Bools = item_mask & (is_extreme.any(axis=1) | (abs(slopes) > _MAX_SLOPE))
    if diverged_mask.any():
        warn(
            t"The estimates of item {_format_ids(bank, diverged_mask)} diverged: its slope is "
            t"extreme, or a threshold is far outside the ability range. The item may be reversed, "
            t"unrelated to the others or a duplicate. Check its scores, or use `use_aprior` and "
            t"`use_bprior`.",
            ResultWarning,
        )
    return diverged_mask


def has_too_few_patterns(bank: ItemBank, parameter_count: int, group_count: int) -> bool:
    """Return whether the response patterns have fewer free proportions than `parameter_count`."""
    pattern_count: int = math.prod(bank.cats[: parameter_count.bit_length() + 1].tolist())
    return parameter_count > group_count * (pattern_count - 1)


def warn_if_unidentified(bank: ItemBank, parameter_indices: Ints, group_count: int) -> None:
    """Warn if the response patterns cannot identify the (J, W) free `parameter_indices`."""
    free_count = int(parameter_indices.max()) + 1
    slope_indices = parameter_indices[:, 0]
    slope_count = len(np.unique(slope_indices[slope_indices >= 0]))
    has_too_few_items = slope_count == len(bank) < _MIN_ITEMS_FOR_SLOPES
    if has_too_few_items or has_too_few_patterns(bank, free_count, group_count):
        warn(
            t"The model is not identified: item {format_values(bank.ids)} cannot determine "
            t"{free_count} parameters, so the estimates depend on start values and priors. Add "
            t"items, or choose a simpler model.",
            ResultWarning,
        )


def warn_if_unconverged(bank: ItemBank, unconverged_mask: Bools) -> None:
    """Warn of the items whose M-step did not converge."""
    if unconverged_mask.any():
        warn(
            t"The M-step of item {_format_ids(bank, unconverged_mask)} did not converge; its last "
            t"values are reported. Raise the limits in `control`, or use priors.",
            ConvergenceWarning,
        )


def _format_ids(bank: ItemBank, item_mask: Bools) -> str:
    return format_values(bank.ids[item_mask], _MAX_LISTED_ITEMS)
