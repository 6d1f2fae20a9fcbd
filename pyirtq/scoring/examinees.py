"""The examinees of `est_score`, in memory or in Dask partitions."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import is_dask_collection
from pyirtq.core.types import Ints, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.parse import Fitted, get_fit_argument, parse_responses, parse_score_table
from pyirtq.responses.blocks import Responses
from pyirtq.responses.categories import Categories
from pyirtq.responses.codes import ScoreTable
from pyirtq.responses.partitions import PartitionedScoreTable, encode_partitions

type _Tabulator = Callable[[Responses, pd.Index[Any]], pd.DataFrame]

_MAX_FETCHED_LABELS = 100


class Examinees:
    """Responses and their labels. In memory they are one partition."""

    def __init__(self, scores: ScoreTable, responses: Responses) -> None:
        self.scores, self._responses = scores, responses

    def map_responses[T](self, function: Callable[[Responses], T]) -> list[T]:
        """Return `function` applied to each nonempty partition."""
        return [function(self._responses)]

    def make_frame(self, tabulate: _Tabulator) -> Any:
        """Return the rows that `tabulate` makes of the responses and their labels."""
        return tabulate(self._responses, self.scores.index)

    def get_labels(self, rows: Ints) -> list[Any]:
        """Return the labels of the ascending `rows`, for a message that lists the first few."""
        return self.scores.index[rows].tolist()

    def find_empty_rows(self) -> Ints:
        """Return the positions of the examinees without any response."""
        lengths, rows = zip(*self.map_responses(_find_empty_rows), strict=True)
        starts = accumulate(lengths, initial=0)
        return np.concatenate([start + chunk for start, chunk in zip(starts, rows, strict=False)])


class _PartitionedExaminees(Examinees):
    def __init__(self, scores: PartitionedScoreTable, categories: Categories) -> None:
        self.scores, self._partitions, self._categories = scores, scores.storage, categories

    def map_responses[T](self, function: Callable[[Responses], T]) -> list[T]:
        return self.scores.map_codes(partial(_apply_to_responses, function, self._categories))

    def make_frame(self, tabulate: _Tabulator) -> Any:
        return self._partitions.make_frame(partial(_apply_to_responses, tabulate, self._categories))

    def get_labels(self, rows: Ints) -> list[Any]:
        _, labels = self._partitions.take_rows(rows[:_MAX_FETCHED_LABELS])
        return labels.tolist() + [None] * (len(rows) - len(labels))


def _apply_to_responses(
    function: Callable[..., Any], categories: Categories, codes: Ints, *arguments: Any
) -> Any:
    return function(Responses(codes, categories), *arguments)


def _find_empty_rows(responses: Responses) -> tuple[int, Ints]:
    return len(responses), np.flatnonzero(responses.n_answered == 0)


def parse_examinees(x: object, data: TableLike, bank: ItemBank, missing: VectorLike) -> Examinees:
    """Return the responses in `data`, or in a fit `x`, validated against `bank`."""
    source = get_fit_argument(x, "data", data)
    if not is_dask_collection(source):
        responses, scores = parse_responses(data, bank, missing, x=x)
        return Examinees(scores, responses)
    partitioned = encode_partitions(source, missing)
    if not isinstance(x, Fitted):
        parse_score_table(partitioned, bank)
    return _PartitionedExaminees(partitioned, bank.categories)
