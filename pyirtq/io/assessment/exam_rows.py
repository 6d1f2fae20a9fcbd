"""Checks that each row of a response table is one examinee."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.classical.answers import parse_choices
from pyirtq.core.checks import to_str
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.io.assessment.exam_columns import SAMPLE_ROW_COUNT
from pyirtq.io.assessment.long_table import is_item_column_name, raise_undeclared_long_table
from pyirtq.io.assessment.source import check_no_summary_rows
from pyirtq.io.tables.layout import is_key_label

_EDGE_ROW_COUNT = 3
_MIN_REGULAR_ID_COUNT = 10
_MIN_CHECKED_ROW_LENGTH = 5
_MIN_KEY_AGREEMENT = 0.8
"""A key row may differ from `key` where that corrects it or accepts several options."""
_WORDS = re.compile(r"[^\W\d_]+([ ._][^\W\d_]+)*[.:]?")
_SORTED_KEY_LABELS = ("KEY", "key", "ANSWER KEY", "Answer key", "Answer Key", "CORRECT", "Correct")
"""Labels of a key row that was sorted among the examinees. Key is a surname."""


def split_key_row(table: pd.DataFrame) -> tuple[pd.DataFrame, int | None, dict[str, str] | None]:
    """Return `table` without a row that is labelled as the key, its row index and its values."""
    row_indices = range(len(table))
    edge_indices = sorted({*row_indices[:_EDGE_ROW_COUNT], *row_indices[-1:]})
    edge_rows = table.iloc[edge_indices].astype(object).iterrows()
    for row_index, (_, row) in zip(edge_indices, edge_rows, strict=True):
        cells = row.dropna()
        values = dict(zip(cells.index, map(to_str, cells), strict=True))
        labels = [name for name, value in values.items() if is_key_label(value)]
        if is_key_label(row.name) or (labels and _is_key_row(table, values, labels)):
            key = {name: value for name, value in values.items() if name not in labels}
            rest = table.iloc[np.delete(row_indices, row_index) if row_index else slice(1, None)]
            if isinstance(table.index, pd.RangeIndex):
                rest = rest.reset_index(drop=True)
            return rest, row_index, key
    return table, None, None


def _is_key_row(table: pd.DataFrame, values: dict[str, str], labels: list[str]) -> bool:
    """Distinguish a key row from an examinee named Key, and from scores written as "correct"."""
    column = labels[0]
    is_surname = values[column] == "Key" and column != next(iter(values))
    is_repeated = table[column].head(SAMPLE_ROW_COUNT).eq(values[column]).sum() > 1
    return len(values) > len(labels) and not (is_surname or is_repeated)


def check_unique_ids(responses: pd.DataFrame) -> None:
    """Warn of duplicates in the index of `responses`, or raise InputError for a long table."""
    ids = responses.index
    if len(ids.array.unique()) == len(ids):
        return
    if any(map(is_item_column_name, responses.columns)):
        raise_undeclared_long_table()
    duplicates = format_values(ids[ids.duplicated()].unique())
    warn(t"Column {ids.name!r} repeats {duplicates}; every row is kept.", DataWarning)


def check_all_rows_are_examinees(responses: pd.DataFrame, source: object) -> None:
    """Raise InputError if `responses` has a summary row, a label row or a footer."""
    ids = responses.index
    check_no_summary_rows(ids, source)
    if len(ids) > 2 and pd.isna(ids[0]) and ids[1:].notna().all():
        raise InputError(
            t"The first row of {source} is the only one without an id. If it is the key, label it "
            t"KEY; if it has units or maximum scores, delete it; otherwise give it an id."
        )
    if _has_footer_row(responses):
        raise InputError(t"{source} ends with the remark {ids[-1]!r}; delete it.")
    _check_no_label_ids(responses, source)
    if _has_label_row(responses.head(SAMPLE_ROW_COUNT)):
        raise InputError(
            t"The row below the header of {source} ({format_values(responses.iloc[0], 3)}) holds "
            t"labels, not an examinee's answers; delete it."
        )
    columns = (column for _, column in responses.items())
    if len(ids) > 4 and all(map(_ends_with_sum, columns)) and responses.iloc[-1].max() > 2:
        raise InputError(t"The last row of {source} holds the column totals; delete it.")


def check_first_row_is_not_key(
    responses: pd.DataFrame, key: pd.Series[str] | None, source: object
) -> None:
    """Raise InputError, or warn, if the first row may be a key with an unknown label."""
    first_id, *other_ids = responses.index[:SAMPLE_ROW_COUNT]
    if not other_ids or not _is_name(first_id):
        return
    rows = responses.head(2) if key is None else responses.head(2)[key.index]
    values = rows.iloc[0].dropna().astype(object)
    if len(values) < _MIN_CHECKED_ROW_LENGTH:
        return
    if key is None:
        is_key_like = not pd.to_numeric(values, errors="coerce").eq(0).any()
        is_unique_match = False
    else:
        agreements = parse_choices(rows, list(key), None).is_correct.mean(axis=1)
        is_key_like = agreements[0] >= _MIN_KEY_AGREEMENT
        # A table that is sorted by score may start with several perfect scores.
        is_unique_match = agreements[0] == 1 > agreements[1]
    if is_key_like and not any(map(_is_name, other_ids)):
        raise InputError(
            t"The first row of {source} has {first_id!r} among numbered ids. If it is the key, "
            t"label it KEY; if it is an examinee, give it an id like the others."
        )
    if is_unique_match and len(other_ids) >= _MIN_REGULAR_ID_COUNT:
        warn(
            t"The first row of {source}, {first_id!r}, equals the key and is read as an examinee. "
            t"If it is the key, label it KEY.",
            DataWarning,
        )


def _is_name(label: object) -> bool:
    return isinstance(label, str) and not any(map(str.isdecimal, label))


def _check_no_label_ids(responses: pd.DataFrame, source: object) -> None:
    """Raise InputError for a misplaced key row, or a row of points among numbered ids."""
    ids = responses.index
    if pd.api.types.is_numeric_dtype(ids):
        return
    labels = list(ids[ids.isin(_SORTED_KEY_LABELS)])
    sample = ids[:SAMPLE_ROW_COUNT].astype("str")
    is_numbered = sample.isna() | sample.str.contains(r"\d$")
    if len(sample) > _MIN_REGULAR_ID_COUNT and is_numbered[_EDGE_ROW_COUNT:-1].all():
        edge_rows = responses.iloc[[*range(_EDGE_ROW_COUNT), -1]].dropna(how="all")
        labels += [
            label
            for label, row in edge_rows.iterrows()
            if _WORDS.fullmatch(str(label)) and pd.notna(label) and _is_points_row(row, responses)
        ]
    if labels:
        raise InputError(
            t"{source} has a row with the label {labels[0]!r} in place of an id. The one key row "
            t"must be labelled KEY and be next to the header. Delete any other such row, or give "
            t"it an id like the others."
        )


def _is_points_row(row: pd.Series[Any], responses: pd.DataFrame) -> bool:
    """Return whether `row` has one positive number throughout, or the maximum of each item."""
    points = pd.to_numeric(row, errors="coerce")
    if len(points) < _MIN_CHECKED_ROW_LENGTH or not (points > 0).all():
        return False
    sample = responses.head(SAMPLE_ROW_COUNT).astype(object).apply(pd.to_numeric, errors="coerce")
    return bool(points.nunique() == 1 or (points >= sample.max()).all())


def _has_footer_row(responses: pd.DataFrame) -> bool:
    """Return whether the last row is empty and its id has 2 or more words beyond any other."""
    *others, last = (len(str(label).split()) for label in responses.index[-SAMPLE_ROW_COUNT:])
    return last > max(others, default=last) + 1 and bool(responses.iloc[-1].isna().all())


def _has_label_row(sample: pd.DataFrame) -> bool:
    """Return whether each value of the first row is a word that is unique in its column."""
    return len(sample) > 10 and all(
        isinstance(value := column.iloc[0], str) and len(value) > 1 and (column == value).sum() == 1
        for _, column in sample.items()
    )


def _ends_with_sum(column: pd.Series[Any]) -> bool:
    # Slicing `column` itself would first build a hash table of its index.
    values = pd.Series(column.array)
    is_number = pd.api.types.is_numeric_dtype(values) and pd.notna(values.iloc[-1])
    return bool(is_number and values.iloc[:-1].sum() == values.iloc[-1])
