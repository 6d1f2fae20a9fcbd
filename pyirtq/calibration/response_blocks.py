"""Self-contained blocks of response patterns, the unit of work of the E-step.

A block refers to the test only through its group number and its category indices. Any source
that can produce `Responses` for some rows and items can therefore supply blocks, and a block
can be pickled to another process.

Shapes: n patterns in a block; J items with C categories in all.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pyirtq.calibration.factored_indicators import FactoredIndicators, factor_indicators
from pyirtq.core.types import Floats, Ints
from pyirtq.numerics.blocks import ELEMENTS_PER_BLOCK, map_blocks, split_rows
from pyirtq.responses.blocks import Indicators, Responses
from pyirtq.responses.sparse import UNANSWERED

if TYPE_CHECKING:
    from pyirtq.calibration.sample import Sample

_MAX_PATTERN_COUNT = 2**36
"""With more possible response patterns, duplicates are too rare to be worth finding."""
_MIN_ROWS_PER_BLOCK = 200


@dataclass(frozen=True, eq=False)
class ResponseBlock:
    """n response patterns of one group, restricted to the items that any of them answered."""

    group: int
    weights: Floats
    """(n,) the number of examinees with each pattern."""
    rows: Ints | slice
    """The indices of the block's categories among all C."""
    indicators: FactoredIndicators | Indicators
    """Factored if the responses are dense, else one sparse matrix."""
    max_answer_count: int


def make_block(responses: Responses, weights: Floats, group: int = 0) -> ResponseBlock:
    """Return the block of `responses`, whose rows have the case `weights`."""
    rows: Ints | slice = slice(None)
    item_mask = responses.find_answered_items()
    if item_mask.any() and not item_mask.all():
        rows = np.flatnonzero(item_mask[responses.categories.item])
        responses = responses.take(items=np.flatnonzero(item_mask))
    indicators = (
        responses.make_indicators(slice(None))
        if responses.is_sparse
        else factor_indicators(responses)
    )
    return ResponseBlock(group, weights, rows, indicators, int(responses.n_answered.max()))


def split_sample(sample: Sample, node_count: int) -> list[ResponseBlock]:
    """Return blocks of examinees with the same group and booklet, and similar scores.

    Such a block has few items, and its posteriors cover few nodes.
    """
    responses = sample.responses
    # Each block also reads a whole table, so a large bank needs more rows per block.
    min_row_count = (
        2 * len(responses.categories.item) if responses.is_sparse else _MIN_ROWS_PER_BLOCK
    )
    rows_per_block = max(ELEMENTS_PER_BLOCK // node_count, min_row_count)
    tasks = [
        (persons[rows], weights[rows], group)
        for group, group_rows in enumerate(sample.groups)
        for persons, weights in _split_booklets(sample, *_find_patterns(sample, group_rows))
        for rows in _split_evenly(len(persons), rows_per_block)
    ]
    return map_blocks(lambda task: make_block(sample.take(task[0]), *task[1:]), tasks)


def _split_evenly(row_count: int, rows_per_block: int) -> list[slice]:
    block_count = math.ceil(row_count / rows_per_block)
    if block_count > 2:
        # With an odd count, one of an even number of threads would be idle for the last block.
        block_count -= block_count % 2
    blocks = split_rows((row_count, 1), max_elements=math.ceil(row_count / block_count))
    # Extreme scores cover the most nodes; scheduling them first balances the threads.
    return sorted(blocks, key=lambda rows: min(rows.start, row_count - rows.stop))


def _find_patterns(sample: Sample, rows: slice) -> tuple[Ints, Floats]:
    """Return one person for each distinct pattern in `rows`, and the pattern's total weight."""
    persons = rows.start + np.flatnonzero(sample.case_weights[rows])
    weights = sample.case_weights[persons]
    responses = sample.responses
    radixes = responses.categories.cats + (not responses.is_complete)
    if responses.is_sparse or np.log(radixes).sum() > math.log(_MAX_PATTERN_COUNT):
        return persons, weights
    keys = np.einsum("nj,j->n", responses.codes[persons], np.cumprod(radixes) // radixes)
    # `return_index` would need a stable sort, which is several times slower.
    distinct_keys, inverse = np.unique(keys, return_inverse=True)
    representatives = np.empty(len(distinct_keys), dtype=np.intp)
    representatives[inverse] = persons
    return representatives, np.bincount(inverse, weights).astype(float)


def _split_booklets(
    sample: Sample, persons: Ints, weights: Floats
) -> Iterator[tuple[Ints, Floats]]:
    """Yield `persons` and `weights` of each large booklet, then all others, by mean score."""
    responses, booklet = sample.responses, np.zeros(len(persons), dtype=np.intp)
    if not responses.is_complete:
        keys = np.concatenate(sample.map_rows(_compute_booklet_keys, persons))
        _, booklet, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        booklet[sizes[booklet] < _MIN_ROWS_PER_BLOCK] = len(sizes)
    mean_score = responses.sum_scores[persons] / np.maximum(responses.n_answered[persons], 1)
    # Keys of 16 bits get a radix sort.
    score_keys = mean_score * (np.iinfo(np.uint16).max / responses.categories.cats.max())
    order = np.lexsort((score_keys.astype(np.uint16), booklet))
    for indices in np.split(order, np.flatnonzero(np.diff(booklet[order])) + 1):
        yield persons[indices], weights[indices]


def _compute_booklet_keys(responses: Responses) -> Ints:
    """Return a key of each row's first and last answered item, which omissions rarely change."""
    item_count = responses.shape[1]
    if responses.is_sparse:
        starts, items = responses.answers.starts, np.append(responses.answers.item, [0])
        keys: Ints = items[starts[:-1]] * item_count + (item_count - 1 - items[starts[1:] - 1])
        return np.where(responses.n_answered > 0, keys, 0)
    answered = responses.codes != UNANSWERED
    return np.asarray(answered.argmax(axis=1) * item_count + answered[:, ::-1].argmax(axis=1))
