"""Responses with a row per answer.

Shapes: N persons, J items, R rows of the table.
"""

import re
from typing import Any, Self

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_unique, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value
from pyirtq.core.tables import factorize_ids, select_column, to_frame
from pyirtq.core.types import Array, Ints, TableLike, VectorLike
from pyirtq.responses.encoding import Encoder
from pyirtq.responses.sparse import UNANSWERED, SparseAnswers

COLUMNS = ("person", "item", "response")

_DIGITS = re.compile(r"[0-9]+")
_PADDED_NUMBER_WIDTH = 24


class LongResponses:
    """A table with a row per answer, for use as `data` in place of examinees × items.

    Time and memory then depend on the number of answers, not on the number of cells. Items are
    matched to `x` by id, and results carry the labels of the persons and items.

    Parameters
    ----------
    table : table
        A row per answer, in any order. A person and an item occur together at most once.
    person, item, response : str
        The names of the columns with the person's id, the item's id and the score.

    Attributes
    ----------
    persons, items : pandas.Index
        The ids in ascending order ("P2" before "P10"), or in the order of a categorical column's
        categories. Arguments with a value per examinee or per item follow these orders.
    shape : (int, int)
        Their numbers.

    Examples
    --------
    >>> from pyirtq import LongResponses, est_score, shape_df
    >>> parameters = {"a": [1, 1, 1], "b": [-1, 0, 1]}
    >>> items = shape_df(parameters, item_id=["a", "b", "c"], cats=2, model="2PLM")
    >>> log = {"user": ["u2", "u1", "u2"], "task": ["c", "b", "a"], "correct": [0, 1, 1]}
    >>> data = LongResponses(log, person="user", item="task", response="correct")
    >>> data
    LongResponses(2 persons, 3 items, 3 rows)
    >>> est_score(items, data, method="EAP")["se.theta"].round(1).to_dict()
    {'u1': 0.9, 'u2': 0.9}
    """

    persons: pd.Index[Any]
    items: pd.Index[str]
    _answers: SparseAnswers
    """Its scores are indices into `_values`, or −1 for NA."""
    _values: pd.Index[Any]
    _rows: Ints | None
    """(R,) each answer's row in `table`, for messages."""

    def __init__(
        self,
        table: TableLike,
        person: str = "person",
        item: str = "item",
        response: str = "response",
    ) -> None:
        frame = to_frame(table, "table")
        column = select_column(frame, response, "response")
        person_codes, self.persons = _factorize_sorted(frame, person, "person")
        item_codes, items = _factorize_sorted(frame, item, "item")
        if len({to_str(person), to_str(item), to_str(response)}) < len(COLUMNS):
            raise InputError(t"`person`, `item` and `response` must name three different columns.")
        if not len(frame):
            raise InputError(t"`table` has no rows; give a row per answer.")
        self.items = pd.Index([to_str(label) for label in items.tolist()], name=items.name)
        try:
            value_codes, self._values = pd.factorize(column)
        except TypeError, NotImplementedError:
            raise InputError(t"`response` holds sequences; give one score per row.") from None
        keys = person_codes * np.int64(len(items)) + item_codes
        rows = np.argsort(keys, kind="stable")
        self._check_unique_pairs(keys[rows], rows)
        self._rows = rows.astype(np.min_scalar_type(-len(rows)))
        value_codes = value_codes.astype(np.min_scalar_type(-len(self._values) - 1))
        starts = np.append([0], np.cumsum(np.bincount(person_codes)))
        self._answers = SparseAnswers(starts, item_codes[rows], value_codes[rows], len(items))

    @classmethod
    def from_answers(cls, answers: SparseAnswers, persons: pd.Index[Any], items: list[str]) -> Self:
        """Return the encoded `answers` with the labels `persons` and `items`."""
        data = cls.__new__(cls)
        data.persons, data.items, data._answers, data._rows = (
            persons,
            pd.Index(items),
            answers,
            None,
        )
        data._values = pd.RangeIndex(int(answers.score.max(initial=0)) + 1)
        return data

    @property
    def shape(self) -> tuple[int, int]:
        return self._answers.shape

    def __len__(self) -> int:
        return len(self.persons)

    def __repr__(self) -> str:
        (person_count, item_count), row_count = self.shape, len(self._answers.item)
        return f"LongResponses({person_count:,} persons, {item_count:,} items, {row_count:,} rows)"

    def to_wide(self) -> pd.DataFrame:
        """Return the persons × items table, with NaN where there is no row."""
        values = self._get_values()
        return pd.DataFrame(values[self._answers.to_codes()], self.persons, self.items, copy=False)

    def to_pandas(self) -> pd.DataFrame:
        """Return the rows as the columns `person`, `item` and `response`, by person and item."""
        answers = self._answers
        # A person without answers keeps one row, with a missing response.
        empty_persons = np.flatnonzero(np.diff(answers.starts) == 0)
        indices = answers.starts[empty_persons]
        person = np.insert(answers.get_persons(), indices, empty_persons)
        item = np.insert(answers.item, indices, 0)
        value = np.insert(answers.score, indices, UNANSWERED)
        is_sorted_numeric = (
            self.persons.dtype.kind in "iuf" and self.persons.is_monotonic_increasing
        )
        columns = (
            self.persons[person] if is_sorted_numeric else _make_categorical(person, self.persons),
            _make_categorical(item, self.items),
            self._get_values()[value],
        )
        return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))

    def _get_values(self) -> Array:
        """Return the distinct responses, and NaN as the last."""
        values = self._values.infer_objects().to_numpy()
        return np.append(values if values.dtype.kind in "biuf" else values.astype(object), [np.nan])

    def encode_scores(self, missing: VectorLike, name: str) -> SparseAnswers:
        """Return the integer scores, without the rows that are NA or have a code in `missing`."""
        answers = self._answers

        def locate_value(value_index: int, _column: int) -> str:
            return self._format_answer(int((answers.score == value_index).argmax()))

        encoder = Encoder(name, missing, locate_value)
        scores = encoder.encode_array(self._get_values()[:, None])[:, 0].take(answers.score)
        answered_mask = scores != UNANSWERED
        if answered_mask.all():
            return SparseAnswers(answers.starts, answers.item, scores, answers.item_count)
        starts = np.append([0], np.cumsum(answers.sum_by_person(answered_mask)))
        return SparseAnswers(
            starts, answers.item[answered_mask], scores[answered_mask], answers.item_count
        )

    def _format_answer(self, answer_index: int) -> str:
        person = self._answers.starts.searchsorted(answer_index, "right") - 1
        pair = self._format_pair(person, self._answers.item[answer_index])
        return pair if self._rows is None else f"row {int(self._rows[answer_index]) + 1} ({pair})"

    def _format_pair(self, person: Any, item: Any) -> str:
        return f"person {format_value(self.persons[person])}, item {self.items[item]!r}"

    def _check_unique_pairs(self, sorted_keys: Ints, rows: Ints) -> None:
        repeats = np.flatnonzero(sorted_keys[1:] == sorted_keys[:-1])
        if not len(repeats):
            return
        first = repeats[rows[repeats + 1].argmin()]
        pair = self._format_pair(*divmod(sorted_keys[first], len(self.items)))
        raise InputError(
            t"`table` has {pair} twice, in rows {rows[first] + 1} and {rows[first + 1] + 1} "
            t"(counted from 1; repeated rows in all: {len(repeats)}). Keep one response per "
            t"person and item, such as the first attempt."
        )


def _factorize_sorted(frame: pd.DataFrame, label: object, name: str) -> tuple[Ints, pd.Index[Any]]:
    """Return the codes and ids of a column, in an order that is independent of the row order."""
    codes, ids = factorize_ids(frame, label, name, "table")
    if ids.dtype == object:
        check_unique([to_str(value) for value in ids.tolist()], name)
    if pd.api.types.is_string_dtype(ids.dtype):
        keys = [_make_natural_key(to_str(value)) for value in ids.tolist()]
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)
    else:
        order = ids.argsort()
    ids = ids[order].rename(label)
    if isinstance(ids, pd.CategoricalIndex):
        ids = ids.astype(ids.categories.dtype)
    return np.argsort(order).astype(np.int32)[codes], ids


def _make_natural_key(text: str) -> tuple[str, str]:
    return _DIGITS.sub(lambda match: match[0].zfill(_PADDED_NUMBER_WIDTH), text), text


def _make_categorical(codes: Ints, labels: pd.Index[Any]) -> Any:
    return pd.Categorical.from_codes(codes, dtype=pd.CategoricalDtype(labels))
