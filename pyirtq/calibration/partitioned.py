"""The examinees of a calibration in Dask partitions.

Each partition is a `Sample` with its own `EStep`, which stays on its worker. A cycle sends the
tables of log-probabilities out, and adds up the expected counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np

from pyirtq.calibration.e_step import BlockFunction, ExpectedCounts, LogTables, compute_posteriors
from pyirtq.calibration.sample import MAX_COVARIANCE_SIZE, Sample, SampleTotals
from pyirtq.core.result import make_lazy
from pyirtq.core.types import Floats, Ints
from pyirtq.responses.blocks import Responses
from pyirtq.responses.categories import Categories
from pyirtq.responses.dask_tasks import Task, map_tasks, persist_tasks, sum_tasks
from pyirtq.responses.partitions import PartitionedScoreTable, Partitions

_BYTES_PER_CODE = 2
"""The approximate size of a partition's blocks, by which the scheduler avoids moving them."""


@dataclass(frozen=True, eq=False)
class PartitionedSample:
    """One group's responses in partitions; a `SampleSource`."""

    partitions: Partitions
    categories: Categories
    case_weights: Sequence[Floats | None]
    """By partition."""
    max_covariance_size: int = MAX_COVARIANCE_SIZE

    @cached_property
    def totals(self) -> SampleTotals:
        compute_totals = partial(_compute_totals, self.categories)
        totals: SampleTotals = sum_tasks(
            self.partitions.map_codes(compute_totals, self.case_weights)
        )
        return totals

    def make_e_step(self, node_count: int, min_mass: float) -> PartitionedEStep:
        make_step = partial(_make_partition_step, self.categories, node_count, min_mass)
        tasks = self.partitions.map_codes(make_step, self.case_weights)
        # A partition whose case weights are all 0 has no blocks.
        lengths = np.diff(self.partitions.starts)
        has_weight = (
            weights is None or weights.any() for weights in compress(self.case_weights, lengths)
        )
        steps = persist_tasks(list(compress(tasks, has_weight)))
        self.partitions.release()
        return PartitionedEStep(steps)

    def make_posteriors(self, tables: LogTables) -> Any:
        compute = partial(_compute_partition_posteriors, self.categories, tables)
        return make_lazy(self.partitions.make_array, compute, tables.log_prob.shape[1])


def make_partitioned_sample(
    scores: PartitionedScoreTable, categories: Categories, case_weights: Floats | None
) -> PartitionedSample:
    """Return the sample of `scores`. The (N,) `case_weights` are held in the client's memory."""
    partitions = scores.storage
    if case_weights is None:
        return PartitionedSample(partitions, categories, [None] * len(partitions.tasks))
    return PartitionedSample(partitions, categories, partitions.split_values(case_weights))


@dataclass(frozen=True, eq=False)
class PartitionedEStep:
    """The sums of `EStep` over all partitions; an `EStepSums`."""

    steps: list[Task]

    def compute_counts(self, tables: LogTables) -> ExpectedCounts:
        counts: ExpectedCounts = self._sum_method("compute_counts", tables)
        return counts

    def compute_log_likelihoods(self, tables: LogTables) -> Floats:
        return np.asarray(self._sum_method("compute_log_likelihoods", tables))

    def sum_over_blocks[T](self, function: BlockFunction[T], tables: LogTables) -> T:
        total: T = self._sum_method("sum_over_blocks", function, tables)
        return total

    def _sum_method(self, method: str, *arguments: Any) -> Any:
        return sum_tasks(map_tasks(partial(_call_method, method, arguments), self.steps))


class _PartitionStep:
    """The `EStep` of a partition. Its mass bounds are only a cache, so it can be rebuilt."""

    def __init__(self, sample: Sample, node_count: int, min_mass: float) -> None:
        self.e_step = sample.make_e_step(node_count, min_mass)
        self._size = _BYTES_PER_CODE * sample.responses.codes.size

    def __sizeof__(self) -> int:
        return self._size


def _call_method(method: str, arguments: tuple[Any, ...], step: _PartitionStep) -> Any:
    return getattr(step.e_step, method)(*arguments)


def _make_sample(categories: Categories, codes: Ints, weights: Floats | None) -> Sample:
    weights = np.ones(len(codes)) if weights is None else weights
    return Sample(Responses(codes, categories), [slice(0, len(codes))], weights)


def _compute_totals(categories: Categories, codes: Ints, weights: Floats | None) -> SampleTotals:
    return _make_sample(categories, codes, weights).totals


def _make_partition_step(
    categories: Categories, node_count: int, min_mass: float, codes: Ints, weights: Floats | None
) -> _PartitionStep:
    return _PartitionStep(_make_sample(categories, codes, weights), node_count, min_mass)


def _compute_partition_posteriors(categories: Categories, tables: LogTables, codes: Ints) -> Floats:
    return compute_posteriors(Responses(codes, categories), [slice(0, len(codes))], tables)
