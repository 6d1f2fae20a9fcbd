"""The examinees of a calibration.

Shapes: N persons in G groups, J items with C categories in all, Q nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from pyirtq.calibration.e_step import EStep, EStepSums, LogTables, compute_posteriors
from pyirtq.calibration.response_blocks import split_sample
from pyirtq.core.result import make_lazy
from pyirtq.core.types import Floats, Ints
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import SparseAnswers

MAX_COVARIANCE_SIZE = 12_000
_MAX_LONG_COVARIANCE_SIZE = 3_000
"""Lower, so that the memory for long data depends on the answers rather than on the items."""


class SampleTotals(NamedTuple):
    """All that a calibration needs of its data besides E-steps. Totals add over partitions."""

    usage: Ints
    """(C,) the number of rows with a positive weight in each category."""
    sizes: Floats
    """(G,) the sums of the case weights."""
    respondent_sizes: Floats
    """(G,) the same without the examinees who answered no item."""
    weighted_row_count: int
    """The number of rows with a positive weight."""
    row_count: int
    answer_count: int


class SampleSource(Protocol):
    """The examinees of a calibration, in memory or in partitions."""

    @property
    def totals(self) -> SampleTotals: ...

    @property
    def max_covariance_size(self) -> int:
        """The number of parameters above which standard errors are computed per item."""

    def make_e_step(self, node_count: int, min_mass: float) -> EStepSums:
        """Return the E-step over all examinees."""

    def make_posteriors(self, tables: LogTables) -> Any:
        """Return the (N, Q) posteriors as a component that is computed on access."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The stacked responses of one or more groups, in memory."""

    responses: Responses
    groups: list[slice]
    case_weights: Floats
    """(N,) the number of examinees that each row represents."""

    @cached_property
    def totals(self) -> SampleTotals:
        weights, n_answered = self.case_weights, self.responses.n_answered
        sizes, respondent_sizes = (
            np.array([values[rows].sum() for rows in self.groups], dtype=float)
            for values in (weights, weights * (n_answered > 0))
        )
        counts = int(np.count_nonzero(weights)), len(weights), int(n_answered.sum())
        return SampleTotals(self.usage, sizes, respondent_sizes, *counts)

    @property
    def max_covariance_size(self) -> int:
        is_long = isinstance(self.responses.storage, SparseAnswers)
        return _MAX_LONG_COVARIANCE_SIZE if is_long else MAX_COVARIANCE_SIZE

    def make_e_step(self, node_count: int, min_mass: float) -> EStep:
        return EStep(split_sample(self, node_count), self.responses.categories, min_mass)

    def make_posteriors(self, tables: LogTables) -> Floats:
        # A new object, so that the result does not keep the caches alive.
        responses = Responses(self.responses.storage, self.responses.categories)
        return make_lazy(compute_posteriors, responses, self.groups, tables)

    def take(self, persons: Ints) -> Responses:
        """Return the responses of `persons`, reading only the answers if those are sparse."""
        responses = self.responses
        if not responses.is_sparse:
            return responses.take(persons)
        return Responses(responses.answers.take_persons(persons), responses.categories)

    def map_rows[T](self, function: Callable[[Responses], T], persons: Ints) -> list[T]:
        """Return `function` applied to the responses of `persons`, block by block."""
        responses = self.responses
        width = responses.shape[1]
        if responses.is_sparse:
            # This also fills the cache before the threads start.
            width = len(responses.answers.item) // len(responses) + 1
        blocks = split_rows((len(persons), width), max_elements=2**20)
        return map_blocks(lambda rows: function(self.take(persons[rows])), blocks)

    @cached_property
    def usage(self) -> Ints:
        """(C,) the number of rows with a positive weight in each category."""
        counts = self.map_rows(_count_categories, np.flatnonzero(self.case_weights))
        return sum(counts, np.zeros_like(self.responses.categories.item))


def _count_categories(responses: Responses) -> Ints:
    categories = responses.categories
    if isinstance(answers := responses.storage, SparseAnswers):
        category = categories.first[answers.item] + answers.score
        return np.bincount(category, minlength=len(categories.item))
    by_score = [
        (responses.codes == score).sum(axis=0, dtype=np.int32)
        for score in range(categories.cats.max())
    ]
    return np.asarray(np.array(by_score, dtype=np.intp)[categories.score, categories.item])
