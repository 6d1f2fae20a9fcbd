"""Responses rearranged by item and examinee group, in cache-sized blocks.

Shapes: N persons, J items, G groups; a block has r rows and w columns.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyirtq.core.types import Array, Ints
from pyirtq.irt.bank import ItemBank, ItemGroup
from pyirtq.numerics.blocks import split_rows
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED

NO_GROUP = -1
"""The group code of a person who is excluded."""

_MIN_DENSE_PROPORTION = 0.4
_MAX_PROBABILITIES_PER_BLOCK = 2**16
_MAX_ITEMS_PER_BLOCK = 64
_PACKED_WIDTH_LIMITS = (16, 256)


@dataclass(frozen=True, eq=False)
class ResponseRuns:
    """The non-missing responses. Run j G + g contains the responses of group g to item j."""

    starts: Ints
    """(J G + 1,) offsets into `person` and `score`."""
    person: Ints
    score: Ints


@dataclass(frozen=True, eq=False)
class ItemResponseBlock:
    """A table in which each row contains responses of one group to one item."""

    items: ItemGroup
    """The item of each row."""
    group: Ints
    """(r,) the group of each row, or (1,) if all rows have the same."""
    persons: Ints
    """(r, w) person indices, or (w,) if all rows have the same."""
    scores: Ints
    """(r, w); `UNANSWERED` for missing responses and padding."""


def is_mostly_missing(responses: Responses) -> bool:
    """Return whether `responses` is processed faster as runs than as a dense table."""
    return bool(responses.n_answered.sum() < _MIN_DENSE_PROPORTION * math.prod(responses.shape))


def sort_into_runs(responses: Responses, group_codes: Ints, n_groups: int) -> ResponseRuns:
    """Sort the responses by item, then by the (N,) `group_codes`, omitting `NO_GROUP`."""
    answers = responses.answers
    n_runs = responses.shape[1] * n_groups
    person = answers.get_persons()
    group = np.repeat(group_codes.astype(np.int8), responses.n_answered)
    run = np.where(group == NO_GROUP, n_runs, answers.item * n_groups + group)
    # On 16-bit keys, NumPy's stable sort is a radix sort.
    order = np.argsort(run.astype(np.min_scalar_type(n_runs)), kind="stable")
    lengths = np.bincount(run, minlength=n_runs)[:n_runs]
    return ResponseRuns(np.append(0, np.cumsum(lengths)), person[order], answers.score[order])


def make_item_blocks(
    bank: ItemBank, responses: Responses, group_codes: Ints, n_groups: int
) -> list[ItemResponseBlock]:
    """Split `responses` into blocks, whose total size is proportional to the response count."""
    if is_mostly_missing(responses):
        runs = sort_into_runs(responses, group_codes, n_groups)
        return [block for items in bank.groups for block in _pack_runs(items, runs, n_groups)]
    return [
        block
        for group in range(n_groups)
        for block in _split_dense(bank, responses, np.flatnonzero(group_codes == group), group)
    ]


def _split_dense(
    bank: ItemBank, responses: Responses, persons: Ints, group: int
) -> Iterator[ItemResponseBlock]:
    scores_by_item = responses.codes[persons].T
    for item_group in bank.groups:
        for rows in split_rows((len(item_group.items), 1), _MAX_ITEMS_PER_BLOCK):
            items = _take_items(item_group, rows)
            for columns in split_rows(
                (len(persons), items.rows.size), _MAX_PROBABILITIES_PER_BLOCK
            ):
                scores = np.ascontiguousarray(scores_by_item[items.items, columns])
                yield ItemResponseBlock(items, np.array([group]), persons[columns], scores)


def _pack_runs(items: ItemGroup, runs: ResponseRuns, n_groups: int) -> Iterator[ItemResponseBlock]:
    """Split each run of `items` into rows of equal width, padding only its last row."""
    run = (items.items[:, None] * n_groups + np.arange(n_groups)).ravel()
    starts, ends = runs.starts[run], runs.starts[run + 1]
    width = int(np.clip((ends - starts).mean() / 4, *_PACKED_WIDTH_LIMITS))
    n_rows = -((starts - ends) // width)
    run_of_row = np.repeat(np.arange(len(run)), n_rows)
    row_in_run = np.arange(len(run_of_row)) - (np.cumsum(n_rows) - n_rows)[run_of_row]
    row_starts = starts[run_of_row] + width * row_in_run
    shape = (len(run_of_row), width * len(items.rows))
    for rows in split_rows(shape, _MAX_PROBABILITIES_PER_BLOCK):
        indices = row_starts[rows, None] + np.arange(width)
        scores = runs.score.take(indices, mode="clip")
        scores[indices >= ends[run_of_row[rows], None]] = UNANSWERED
        item, group = np.divmod(run_of_row[rows], n_groups)
        persons = runs.person.take(indices, mode="clip")
        yield ItemResponseBlock(_take_items(items, item), group, persons, scores)


def _take_items(items: ItemGroup, indices: Array | slice) -> ItemGroup:
    return replace(
        items,
        items=items.items[indices],
        rows=items.rows[:, indices],
        slope=items.slope[indices],
        thresholds=items.thresholds[:, indices],
        guessing=items.guessing[indices],
    )
