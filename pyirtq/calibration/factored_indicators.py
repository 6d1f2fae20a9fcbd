"""The indicator matrix of a block as a product of sparse factors, for repeated products.

A bundle of adjacent items has few joint outcomes, whatever the number of persons. Its table
rows are combined once per outcome, and each person then needs one term per bundle, not per item.
In the same way, an outcome needs one term for each half of its bundle.

Shapes: n persons, J items with C categories in all, B bundles with R outcomes in all, Q nodes.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.numerics.blocks import split_rows
from pyirtq.responses.blocks import Responses

_MIN_PERSONS_PER_OUTCOME = 8
"""With more outcomes in a bundle, the terms per outcome cost more than they save."""
_MIN_ANSWERED_BUNDLE_PROPORTION = 0.6
"""Below this, skipping the unanswered bundles saves more time than a rectangular layout."""
_MAX_LOG_PATTERN_COUNT = 400
_MAX_GATHERED_ELEMENTS = 2**19


class _Factor(NamedTuple):
    """A matrix of 0 and 1, whose rows each select some of K rows of a table."""

    indices: Ints
    """The selected rows, padded with K."""
    transposed: Any
    """The sparse transpose of the matrix."""


class _Bundles(NamedTuple):
    """The grouping of J items into B bundles, which blocks with the same items share."""

    radix_weights: Any
    """(B, J) sparse: the weight of each item's digit in its bundle's outcome."""
    first_outcomes: Ints
    """(B + 1,)."""
    factors: tuple[_Factor, _Factor]
    """From categories to the outcomes of halves, and from those to the outcomes of bundles."""


class FactoredIndicators:
    """The interface of `Indicators`, for the product of `outcomes` and the factors of `bundles`.

    Parameters
    ----------
    responses : the responses that the matrix encodes
    outcomes : (n, R) sparse, 1 at each person's outcome of each bundle
    bundles : the definition of the outcomes
    """

    def __init__(self, responses: Responses, outcomes: Any, bundles: _Bundles) -> None:
        self.responses = responses
        self._outcomes, self._factors = outcomes, bundles.factors
        self._transposed_outcomes = outcomes.T
        is_rectangular = outcomes.nnz == len(responses) * bundles.radix_weights.shape[0]
        log_pattern_count = float(np.log(responses.categories.cats).sum())
        self.allows_products: bool = is_rectangular and log_pattern_count < _MAX_LOG_PATTERN_COUNT
        """Whether every person has an outcome of every bundle, and products rarely underflow."""

    def sum_by_person(self, table: Floats) -> Floats:
        """Return each person's (n, Q) sum of the rows of `table` at the categories scored."""
        return np.asarray(self._outcomes @ self._reduce_by_outcome(np.add, table))

    def multiply_by_person(self, table: Floats) -> Floats:
        """Return the (n, Q) products in place of those sums. Requires `allows_products`."""
        indices = self._outcomes.indices.reshape(len(self.responses), -1)
        return _reduce_rows(np.multiply, self._reduce_by_outcome(np.multiply, table), indices)

    def _reduce_by_outcome(self, operation: np.ufunc, table: Floats) -> Floats:
        padding = np.full((1, table.shape[1]), operation.identity)
        for factor in self._factors:
            table = _reduce_rows(operation, np.concatenate([table, padding]), factor.indices)
        return table

    def sum_by_category(self, weights: Floats) -> Floats:
        """Return each category's (C, Q) sum of the (n, Q) `weights` of those who scored it."""
        sums = self._transposed_outcomes @ weights
        for factor in reversed(self._factors):
            sums = factor.transposed @ sums
        return np.asarray(sums)


def _reduce_rows(operation: np.ufunc, table: Floats, indices: Ints) -> Floats:
    """Return, for each row of `indices`, the reduction of those rows of `table`."""
    reduced = np.empty((len(indices), table.shape[1]))
    for rows in split_rows((len(indices), indices[0].size * table[0].size), _MAX_GATHERED_ELEMENTS):
        # The mode skips the bounds check; few large calls keep threads from waiting for the GIL.
        operation.reduce(
            table.take(indices[rows].T, axis=0, mode="clip"), out=reduced[rows], initial=None
        )
    return reduced


def factor_indicators(responses: Responses) -> FactoredIndicators:
    """Return the indicators of `responses`, with bundles sized for the number of persons.

    An outcome is a mixed-radix number whose digits are the scores of a bundle's items. With
    missing responses, the digit 0 means unanswered and the scores count from 1.
    """
    offset = int(not responses.is_complete)
    max_outcomes = len(responses) // _MIN_PERSONS_PER_OUTCOME
    bundles = _make_bundles(tuple(responses.categories.cats.tolist()), offset, max_outcomes)
    numbers = (bundles.radix_weights @ (responses.codes + offset).T).T
    is_answered = numbers >= offset
    is_rectangular = is_answered.mean() >= _MIN_ANSWERED_BUNDLE_PROPORTION
    outcomes = _make_indicator_matrix(
        np.add(numbers, bundles.first_outcomes[:-1], order="C"),
        None if is_rectangular else is_answered,
        int(bundles.first_outcomes[-1]),
    )
    return FactoredIndicators(responses, outcomes, bundles)


@lru_cache(maxsize=4)
def _make_bundles(cats: tuple[int, ...], offset: int, max_outcomes: int) -> _Bundles:
    """Return bundles of at most `max_outcomes` outcomes, in which score 0 is the digit `offset`."""
    radixes = np.array(cats) + offset
    bounds = _split_items(radixes, max_outcomes)
    half_bounds = np.unique(np.append(bounds, (bounds[:-1] + bounds[1:]) // 2))
    half_weights, half_sizes, halves = _combine_digits(radixes, half_bounds, offset)
    weights, sizes, wholes = _combine_digits(half_sizes, half_bounds.searchsorted(bounds), 0)
    first_outcomes = np.append(0, np.cumsum(sizes)).astype(np.int32)
    return _Bundles((weights @ half_weights).astype(np.int32), first_outcomes, (halves, wholes))


def _split_items(radixes: Ints, max_outcomes: int) -> Ints:
    """Return the (B + 1,) bounds of bundles with at most `max_outcomes` outcomes, or one item."""
    bounds, size = [], max_outcomes + 1
    for item, radix in enumerate(radixes.tolist()):
        size *= radix
        if size > max_outcomes:
            bounds.append(item)
            size = radix
    return np.array([*bounds, len(radixes)])


def _combine_digits(radixes: Ints, bounds: Ints, offset: int) -> tuple[Any, Ints, _Factor]:
    """Combine the digits between adjacent `bounds` into numbers.

    Return the sparse weights of the digits, each number's count of values, and the factor that
    selects a value's digits from a table that has a row for each digit from `offset` up.
    """
    lengths = np.diff(bounds)[:, None]
    is_digit = np.arange(lengths.max()) < lengths
    positions = np.where(is_digit, bounds[:-1, None] + np.arange(lengths.max()), 0)
    digit_radixes = np.where(is_digit, radixes[positions], 1)
    weights = digit_radixes.cumprod(axis=1) // digit_radixes
    sizes = digit_radixes.prod(axis=1)

    number = np.repeat(np.arange(len(sizes)), sizes)
    values = np.arange(len(number)) - (np.cumsum(sizes) - sizes)[number]
    digits = values[:, None] // weights[number] % digit_radixes[number] - offset
    first_rows = np.append(0, np.cumsum(radixes - offset))
    mask, row_count = is_digit[number] & (digits >= 0), int(first_rows[-1])
    indices = np.where(mask, first_rows[positions[number]] + digits, row_count)
    return (
        csr_array((weights[is_digit], np.arange(len(radixes)), bounds)),
        sizes,
        _Factor(indices, _make_indicator_matrix(indices, mask, row_count).T.astype(float)),
    )


def _make_indicator_matrix(columns: Ints, mask: Bools | None, width: int) -> Any:
    """Return the sparse int8 matrix with a 1 at each row's `columns`, except where not `mask`."""
    if mask is None:
        indices, lengths = columns.ravel(), np.full(len(columns), columns.shape[1])
    else:
        indices, lengths = columns[mask], mask.sum(axis=1)
    starts = np.concatenate([[0], np.cumsum(lengths)], dtype=np.int32)
    ones = np.ones(len(indices), dtype=np.int8)
    return csr_array((ones, indices.astype(np.int32, copy=False), starts), (len(columns), width))
