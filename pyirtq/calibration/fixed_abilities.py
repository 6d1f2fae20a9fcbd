"""Calibration on known abilities: one M-step, with each examinee's ability as a node.

Shapes: N persons, J items, and a batch of n items with K categories and P parameters.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pyirtq.calibration.information import compute_standard_errors, invert_information
from pyirtq.calibration.item_batches import ItemBatch, index_free_parameters, make_item_batches
from pyirtq.calibration.m_step import (
    compute_threshold_derivatives,
    maximize_items,
    pad_unused_categories,
)
from pyirtq.calibration.options import MStepOptions
from pyirtq.calibration.tables import ItemEstimates, make_estimates
from pyirtq.core.progress import show_progress
from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.irt.bank import MAX_BLOCK_ELEMENTS, ItemBank
from pyirtq.irt.item_table import get_parameter_values
from pyirtq.irt.models import Derivatives, compute_powers
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.numerics.blocks import map_blocks, split_rows, sum_blocks
from pyirtq.responses.sparse import SparseAnswers, Storage, gather_rows

type _CountBlock = tuple[Floats, Array]
"""The `compute_powers` of a block of persons' abilities, and their (K, n, persons) counts."""


@dataclass(frozen=True, eq=False)
class FixedAbilityData:
    """The responses and abilities of a calibration."""

    codes: Storage
    """(J, N)."""
    theta: Floats
    case_weights: Floats | None
    unused: Bools
    """(C,) the categories without responses."""


@dataclass(frozen=True, eq=False)
class _BatchSolution:
    """The estimates of one batch."""

    batch: ItemBatch
    parameters: Floats
    converged: Bools
    log_likelihood: float
    information: Floats
    """(n, P, P) observed information plus that of the priors, by a rather than D a."""


@dataclass(frozen=True, eq=False)
class FixedAbilitySolution:
    """The estimates of all items."""

    estimates: ItemEstimates
    free_count: int
    covariance_blocks: list[tuple[Ints, Floats]]
    log_likelihood: float
    unconverged: Bools


def estimate_items(
    bank: ItemBank, estimated: Bools, options: MStepOptions, data: FixedAbilityData, verbose: bool
) -> FixedAbilitySolution:
    """Estimate the `estimated` items of `bank`, starting from its values; the others get NaN."""
    batches = make_item_batches(bank, estimated, options)
    values, unconverged = get_parameter_values(bank), np.zeros(len(bank), dtype=bool)
    values[~estimated] = np.nan
    for batch in batches:
        batch.constrain_start_values(values)
    indices, is_first = index_free_parameters(batches, values.shape)

    with limit_blas_threads():
        solutions = _solve_batches(batches, values, data, verbose)
        blocks = [
            block
            for solution in solutions
            for block in _compute_covariance_blocks(solution, indices)
        ]
    for solution in solutions:
        solution.batch.store_parameters(solution.parameters, values)
        unconverged[solution.batch.items] = ~solution.converged
    variances = np.empty(is_first.sum())
    for block_indices, block in blocks:
        variances[block_indices] = block.diagonal()
    estimates = make_estimates(bank, values, is_first, compute_standard_errors(variances))
    log_likelihood = sum(solution.log_likelihood for solution in solutions)
    return FixedAbilitySolution(estimates, len(variances), blocks, log_likelihood, unconverged)


def _solve_batches(
    batches: list[ItemBatch], values: Floats, data: FixedAbilityData, verbose: bool
) -> list[_BatchSolution]:
    """Solve `batches` on threads, each in chunks of items unless they share a slope."""
    chunks = [
        _slice_batch(batch, items)
        for batch in batches
        for items in ([slice(None)] if batch.shares_slope else _split_items(batch, data))
    ]
    with show_progress("Items", sum(len(batch.items) for batch in batches), verbose) as advance:

        def solve_chunk(chunk: ItemBatch) -> _BatchSolution:
            solution = _solve_batch(chunk, values, data)
            advance(len(chunk.items))
            return solution

        return map_blocks(solve_chunk, chunks)


def _split_items(batch: ItemBatch, data: FixedAbilityData) -> list[slice]:
    person_count = len(data.theta)
    if isinstance(data.codes, SparseAnswers):
        # Each item adds its respondents to a chunk, whose size thus grows with the square.
        respondent_count = len(data.codes.item) / len(data.codes)
        person_count = math.ceil(math.sqrt(respondent_count * MAX_BLOCK_ELEMENTS / batch.cats))
    return split_rows((len(batch.items), batch.cats * person_count), MAX_BLOCK_ELEMENTS)


def _slice_batch(batch: ItemBatch, items: slice) -> ItemBatch:
    return replace(batch, items=batch.items[items], rows=batch.rows[:, items])


def _solve_batch(batch: ItemBatch, values: Floats, data: FixedAbilityData) -> _BatchSolution:
    start = batch.get_parameters(values)
    chunks = [
        (items, _count_responses(_slice_batch(batch, items), start[items], data))
        for items in _split_items(batch, data)
    ]
    likelihood = partial(_compute_derivatives, batch, chunks)
    estimates, converged = maximize_items(batch, start, likelihood)
    derivatives = compute_threshold_derivatives(batch, estimates, likelihood)
    log_likelihood = float(derivatives.value.sum())
    batch.add_priors(derivatives, estimates)
    derivatives.information[:, 0] *= batch.D
    derivatives.information[:, :, 0] *= batch.D
    return _BatchSolution(batch, estimates, converged, log_likelihood, derivatives.information)


def _count_responses(batch: ItemBatch, start: Floats, data: FixedAbilityData) -> list[_CountBlock]:
    """Return the counts of the persons who responded to any item of `batch`, in blocks."""
    (persons, codes), unused = gather_rows(data.codes, batch.items), data.unused[batch.rows]
    scores = np.arange(batch.cats, dtype=codes.dtype)[:, None, None]
    blocks = []
    for rows in split_rows((len(persons), batch.rows.size), MAX_BLOCK_ELEMENTS):
        theta = data.theta[persons[rows]]
        counts: Array = codes[:, rows] == scores
        if data.case_weights is not None:
            counts = counts * data.case_weights[persons[rows]]
        if unused.any():
            counts = counts.astype(float)
            pad_unused_categories(counts, unused, batch.compute_log_probabilities(start, theta))
        blocks.append((compute_powers(theta), counts))
    return blocks


def _compute_derivatives(
    batch: ItemBatch, chunks: list[tuple[slice, list[_CountBlock]]], parameters: Floats
) -> Derivatives:
    """Return the derivatives at `parameters` in intercept form, summed over blocks of persons."""

    def differentiate_block(items: slice, block: _CountBlock) -> tuple[Floats, ...]:
        powers, counts = block[0], np.asarray(block[1], float)
        return tuple(batch.model.compute_intercept_derivatives(parameters[items], powers, counts))

    sums = map_blocks(
        lambda chunk: sum_blocks(partial(differentiate_block, chunk[0]), chunk[1]), chunks
    )
    return Derivatives(*map(np.concatenate, zip(*sums, strict=True)))


def _compute_covariance_blocks(
    solution: _BatchSolution, indices: Ints
) -> Iterator[tuple[Ints, Floats]]:
    """Yield free parameters' indices and covariance: by item, or jointly with a shared slope.

    A block is NaN if its information is singular.
    """
    batch, free = solution.batch, solution.batch.free_columns
    item_indices, matrices = indices[batch.items, free], solution.information[:, free, free]
    if batch.shares_slope:
        joint_indices, inverse = np.unique(item_indices, return_inverse=True)
        pooled = np.zeros((len(joint_indices), len(joint_indices)))
        np.add.at(pooled, (inverse[:, :, None], inverse[:, None, :]), matrices)
        item_indices, matrices = joint_indices[None], pooled[None]
    for block_indices, information in zip(item_indices, matrices, strict=True):
        covariance, _ = invert_information(information)
        yield block_indices, information * np.nan if covariance is None else covariance


def assemble_covariance(blocks: list[tuple[Ints, Floats]], size: int) -> Floats:
    """Return the (size, size) block-diagonal matrix of `blocks`."""
    covariance = np.zeros((size, size))
    for indices, block in blocks:
        covariance[np.ix_(indices, indices)] = block
    return covariance
