"""The category axis: the C score categories of J items, item by item."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyirtq.core.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Categories:
    """The indices of each item's categories on the axis of all C categories."""

    cats: Ints
    """(J,) number of categories."""

    @cached_property
    def first(self) -> Ints:
        """(J,) index of each item's category 0."""
        return np.asarray(np.cumsum(self.cats) - self.cats)

    @cached_property
    def item(self) -> Ints:
        """(C,) the item that a category belongs to."""
        return np.repeat(np.arange(len(self.cats)), self.cats)

    @cached_property
    def score(self) -> Ints:
        """(C,) the score that a category represents."""
        return np.asarray(np.arange(len(self.item)) - self.first[self.item])

    @cached_property
    def above_zero(self) -> Ints:
        """(C − J,) indices of the categories with a score above 0."""
        return np.flatnonzero(self.score)

    @cached_property
    def zero_below(self) -> Ints:
        """(C − J,) for each of those, the index of its item's category 0."""
        return self.first[self.item[self.above_zero]]

    def sum_by_item(self, values: Floats) -> Floats:
        """Return the (J, ...) sums of (C, ...) `values` over each item's categories."""
        return np.add.reduceat(values, self.first, axis=0)

    def compute_variances(self, probabilities: Floats, means: Floats) -> Floats:
        """Return the (J, Q) variances of the scores under (C, Q) `probabilities` with `means`."""
        return self.sum_by_item(probabilities * (self.score[:, None] - means[self.item]) ** 2)

    def split(self, values: Floats) -> list[Floats]:
        """Return (C, ...) `values` as one (K, ...) array per item."""
        ranges = zip(self.first.tolist(), self.cats.tolist(), strict=True)
        return [values[first : first + cats] for first, cats in ranges]
