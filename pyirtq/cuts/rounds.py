"""Parsing of the rater, round and level columns of Angoff and Bookmark tables."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from pyirtq.core.checks import to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.tables import select_column, to_frame
from pyirtq.core.types import Array, Ints, TableLike
from pyirtq.cuts.columns import factorize_id_column

_NUMBER = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """A column of labels as indices into its distinct `labels`."""

    codes: Ints
    labels: Array
    is_ordered: bool = True
    """False if the table states no order, so that `labels` are in order of appearance."""

    def reorder(self, labels: list[str]) -> Self:
        """Return the column with `labels`, a permutation of its own."""
        indices = pd.Index(labels).get_indexer(pd.Index(self.labels))
        return type(self)(indices[self.codes], np.array(labels, dtype=object))

    def format_location(self, index: int, noun: str) -> str:
        """Return " in round '2'" for a message, or nothing if there is only one label."""
        return f" in {noun} {format_value(self.labels[index])}" if len(self.labels) > 1 else ""


def parse_panel_table(value: TableLike, name: str, *id_names: str) -> pd.DataFrame:
    """Return `value` as a frame whose index, if it is named or holds ids, becomes columns.

    An unnamed index of strings becomes the first of `id_names`, unless a column has one of them.
    """
    table = to_frame(value, name)
    if not len(table):
        raise InputError(t"`{name}` has no rows; give the judgments of at least one rater.")
    if all(label is not None and label not in table for label in table.index.names):
        return table.reset_index()
    if is_string_dtype(table.index) and find_column(table, None, *id_names) is None:
        return table.rename_axis(id_names[0]).reset_index()
    return table


def find_column(table: pd.DataFrame, label: str | None, *default_names: str) -> str | None:
    """Return `label`, or else the column with one of `default_names` in any case, or None."""
    if label is not None:
        return to_str(label)
    columns = {to_str(column).strip().lower(): to_str(column) for column in table.columns}
    return next((columns[name] for name in default_names if name in columns), None)


def parse_label_column(
    table: pd.DataFrame, label: str | None, argument: str, table_name: str
) -> LabelColumn:
    """Return the column `label` as codes, or a constant "1" if `label` is None.

    The order is that of an ordered categorical, or else that of the number in labels that differ
    in nothing else: "Level 2" follows "Level 1", but "A2" does not follow "B1".
    """
    if label is None:
        return LabelColumn(np.zeros(len(table), dtype=np.intp), np.array(["1"], dtype=object))
    column = LabelColumn(*factorize_id_column(table, label, argument, table_name), is_ordered=False)
    dtype = select_column(table, label, argument).dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return column.reorder([c for c in map(to_str, dtype.categories) if c in column.labels])
    numbers = {text: _NUMBER.findall(text) for text in column.labels}
    stems = {"".join(_NUMBER.sub("", text).casefold().split()) for text in column.labels}
    if len(stems) == 1 and all(len(matches) == 1 for matches in numbers.values()):
        return column.reorder(sorted(numbers, key=lambda text: float(numbers[text][0])))
    return column


def find_final_round(rounds: LabelColumn, final_round: object) -> int:
    """Return the index of the round labelled `final_round`, by default of the last one."""
    labels: list[str] = rounds.labels.tolist()
    if final_round is None:
        return len(labels) - 1
    if to_str(final_round) not in labels:
        raise InputError(
            t"`final_round` is {format_value(final_round)}; give one of {format_values(labels)}."
        )
    return labels.index(to_str(final_round))
