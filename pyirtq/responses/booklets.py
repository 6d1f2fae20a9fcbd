"""Detection of responses that are missing by design, as opposed to omitted.

Omissions are independent or correlated through the person, and items not reached increase
gradually with position. The tests here detect other structures, in any column order.
"""

from collections import Counter

import numpy as np
lazy from scipy.special import chdtr

from pyirtq.core.errors import InputError
from pyirtq.core.messages import Hint, MessageLike
from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.responses.missing_blocks import MIN_PERSON_PROPORTION, find_missing_blocks
from pyirtq.responses.sparse import UNANSWERED, Storage, take_rows, to_codes

_MAX_PERSONS, _MAX_ITEMS = 4000, 200
_MIN_PERSONS, _MIN_ITEMS = 4, 3
_MIN_BLOCK_PERSON_PROPORTION, _MIN_BLOCK_CELL_PROPORTION = 0.1, 0.03
_MIN_BLOCK_CORRELATION = 0.2


def select_design_rows(row_count: int) -> Ints:
    """Return the ascending indices of the rows that `is_missing_by_design` inspects."""
    if row_count <= _MAX_PERSONS:
        return np.arange(row_count)
    # A fixed stride could select a single booklet if booklets are assigned in rotation.
    return np.sort(np.random.default_rng(0).choice(row_count, _MAX_PERSONS, replace=False))


def is_missing_by_design(storage: Storage) -> bool:
    """Return whether the missing cells of `storage` indicate booklets or an adaptive test."""
    codes = to_codes(take_rows(storage, select_design_rows(len(storage))))
    missing_mask = codes == UNANSWERED
    missing_mask = missing_mask[~missing_mask.all(axis=1)]
    if len(missing_mask) < _MIN_PERSONS or not missing_mask.any():
        return False
    missing_rates = np.count_nonzero(missing_mask, axis=0) / len(missing_mask)
    if (
        _has_unused_items(missing_mask, missing_rates)
        or _is_every_row_mostly_missing(missing_mask)
        or _has_fixed_length(missing_mask, missing_rates)
    ):
        return True
    varying = np.flatnonzero((missing_rates > 0) & (missing_rates < 1))
    if len(varying) and _has_only_shared_patterns(missing_mask[:, missing_rates < 1]):
        return True
    informative = varying[np.argsort(abs(missing_rates[varying] - 0.5), kind="stable")[:_MAX_ITEMS]]
    cell_proportion = len(varying) / max(len(informative), 1) / missing_mask.size
    missing_mask, missing_rates = missing_mask[:, informative], missing_rates[informative]
    correlation = _correlate_missingness(missing_mask, missing_rates)
    if _has_exclusive_items(correlation, missing_rates, len(missing_mask)):
        return True
    has_pairs = np.count_nonzero(correlation > _MIN_BLOCK_CORRELATION) > len(missing_rates)
    return bool(has_pairs and _has_missing_block(missing_mask, correlation, cell_proportion))


def check_not_missing_by_design(
    storage: Storage, method: MessageLike, hint: MessageLike | Hint
) -> None:
    """Raise `InputError` if `method` would score items that were not administered as wrong."""
    if is_missing_by_design(storage):
        raise InputError(
            t"The responses in `data` look like booklets or an adaptive test: they are missing by "
            t"design, and {method} would score them as wrong. {hint}"
        )


def _has_unused_items(missing_mask: Bools, missing_rates: Floats) -> bool:
    """Return whether many items have no response, as when one form is read against a pool."""
    unused_count = np.count_nonzero(missing_rates == 1)
    return len(missing_mask) >= 20 and int(unused_count) >= max(_MIN_ITEMS, len(missing_rates) / 10)


def _is_every_row_mostly_missing(missing_mask: Bools) -> bool:
    return bool(
        missing_mask.size >= 100
        and 2 * np.count_nonzero(missing_mask, axis=1).min() > missing_mask.shape[1]
    )


def _has_fixed_length(missing_mask: Bools, missing_rates: Floats) -> bool:
    """Return whether the number of missing responses varies less than under independence."""
    is_often_missing = missing_rates > 0.3
    expected_variance = (missing_rates * (1 - missing_rates))[is_often_missing].sum()
    if expected_variance < 1 or missing_rates[is_often_missing].mean() < 0.45:
        return False
    ratio = np.count_nonzero(missing_mask[:, is_often_missing], axis=1).var() / expected_variance
    # Counts are integers, so a variance of 0 is more probable than under χ².
    p_value = chdtr(
        len(missing_mask) - 1, (len(missing_mask) - 1) * (ratio + 0.05 / expected_variance)
    )
    return bool(ratio < 0.5 and p_value < 1e-5)


def _has_only_shared_patterns(missing_mask: Bools) -> bool:
    """Return whether every missingness pattern has several persons; this suits small samples."""
    missing_counts = np.count_nonzero(missing_mask, axis=1)
    person_mask = missing_mask[missing_counts > 0]
    patterns = (row.tobytes() for row in person_mask)
    return bool(
        missing_counts[missing_counts > 0].min() >= _MIN_ITEMS
        and len(person_mask) >= _MIN_BLOCK_PERSON_PROPORTION * len(missing_mask)
        and missing_counts.sum() >= max(16, _MIN_BLOCK_CELL_PROPORTION * missing_mask.size)
        and min(Counter(patterns).values()) >= _MIN_PERSONS
    )


def _correlate_missingness(missing_mask: Bools, missing_rates: Floats) -> Floats:
    indicators = missing_mask.astype(np.float32)
    sd = np.sqrt(missing_rates * (1 - missing_rates))
    return np.asarray(
        (indicators.T @ indicators / len(indicators) - np.outer(missing_rates, missing_rates))
        / np.outer(sd, sd)
    )


def _has_exclusive_items(correlation: Floats, missing_rates: Floats, person_count: int) -> bool:
    """Return whether two items are answered together far less often than under independence."""
    is_significant = correlation * np.sqrt(person_count) < -5.5
    odds = np.sqrt(missing_rates / (1 - missing_rates))
    is_halved = correlation * np.outer(odds, odds) < -0.5
    return bool((is_significant & ((correlation < -0.1) | is_halved)).any())


def _has_missing_block(missing_mask: Bools, correlation: Floats, cell_proportion: float) -> bool:
    """Return whether a set of items is missing for many persons who answer most other items."""
    # A column without missing values represents the items that were dropped as uninformative.
    missing_mask, correlation = np.pad(missing_mask, ((0, 0), (0, 1))), np.pad(correlation, (0, 1))
    for block in find_missing_blocks(missing_mask, correlation):
        person_count = np.count_nonzero(block.person_mask)
        is_clear = block.min_other_answer_count >= max(0.6 * person_count, 10)
        is_common = (
            _MIN_BLOCK_PERSON_PROPORTION
            <= person_count / len(missing_mask)
            < 1 - MIN_PERSON_PROPORTION
        )
        is_large = block.area * cell_proportion >= _MIN_BLOCK_CELL_PROPORTION
        if is_clear and is_common and is_large and block.item_mask.sum() >= _MIN_ITEMS:
            return True
    return False
