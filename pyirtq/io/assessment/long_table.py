"""Response files with a row per answer."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pyirtq.core.checks import to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import Ints
from pyirtq.io.assessment.exam_columns import is_id_name
from pyirtq.io.assessment.names import compile_name_matcher, find_column, sort_numbered_names
from pyirtq.io.tables.reshape import to_wide

is_item_column_name = compile_name_matcher(
    r"(item|question|problem|task)(id|name|no|nr|number|code)?|qid|variable"
)
_is_answer_name = compile_name_matcher(
    r"(item|raw|selected|given|student)?(resp|response|answer|choice|option|value)"
)
_is_score_name = compile_name_matcher(r"(item)?(score|points?|marks?)|(is)?correct")
_is_key_name = compile_name_matcher(r"(answer)?key|correct(answer|option|response)")
_MIN_CROSSED_ROW_COUNT, _MAX_CROSSED_ROW_COUNT, _MAX_CROSSED_COLUMN_COUNT = 30, 10**5, 5


@dataclass(frozen=True)
class LongColumns:
    """The names of the columns of a table with a row per answer."""

    person: str
    item: str
    response: str
    key: str | None


def resolve_long_columns(
    table: pd.DataFrame, person: str | None, item: str | None, response: str | None, has_key: bool
) -> LongColumns | None:
    """Return the declared or detected columns, or None if `table` has a row per examinee."""
    key = next(filter(_is_key_name, table.columns), None)
    answers, scores = (list(filter(f, table.columns)) for f in (_is_answer_name, _is_score_name))
    candidates = {
        "id": (person, list(filter(is_id_name, table.columns))),
        "item_column": (item, list(filter(is_item_column_name, table.columns))),
        "response_column": (response, answers or scores if has_key or key else scores or answers),
    }
    names = {
        argument: defaults if declared is None else [find_column(table, declared, argument)]
        for argument, (declared, defaults) in candidates.items()
    }
    is_declared = item is not None or response is not None
    if not is_declared and (
        not all(names.values()) or all(table[n].is_unique for n in names["id"])
    ):
        if _is_crossed(table.head(_MAX_CROSSED_ROW_COUNT)) and person is None:
            raise_undeclared_long_table()
        return None
    if len(names["id"]) > 1:
        # A serial number of the rows is no person id.
        names["id"] = [name for name in names["id"] if not table[name].is_unique][:1]
    for argument, columns in names.items():
        if len(columns) != 1:
            raise InputError(
                t"With a row per answer, pass `{argument}`: one of the columns "
                t"{format_values(columns or table.columns, 20)}."
            )
    (person,), (item,), (response,) = names.values()
    return LongColumns(person, item, response, None if _is_score_name(response) else key)


def _is_crossed(table: pd.DataFrame) -> bool:
    """Return whether `table` is narrow, and its first two columns are crossed without repeats."""
    if not 3 <= table.shape[1] <= _MAX_CROSSED_COLUMN_COUNT:
        return False
    pairs = table.iloc[:, :2]
    counts = pairs.nunique().to_numpy()
    is_complete = 2 * len(pairs) > counts.prod() and len(pairs) >= _MIN_CROSSED_ROW_COUNT
    return bool(is_complete and counts.max() < len(pairs) / 2 and not pairs.duplicated().any())


def raise_undeclared_long_table() -> NoReturn:
    """Raise the InputError for a table with a row per answer and unfamiliar column names."""
    raise InputError(
        t"The table seems to have a row per answer, not per examinee. Name its columns in "
        t"`id`, `item_column` and `response_column`."
    )


def order_items(labels: pd.Series[Any]) -> tuple[pd.Categorical[str], bool]:
    """Return `labels` with the items as categories, and whether their order is that of the form.

    Q1, Q2, ... are ordered by number, and other names by first appearance.
    """
    codes, distinct = pd.factorize(labels)
    items = pd.Categorical.from_codes(codes, pd.Index(list(map(to_str, distinct))))
    if names := sort_numbered_names(list(items.categories)):
        return items.reorder_categories(names), True
    return items, False


def extract_key(table: pd.DataFrame, columns: LongColumns) -> dict[str, str] | None:
    """Return the key by item from the key column, if there is one."""
    if columns.key is None:
        return None
    pairs = table[[columns.item, columns.key]].dropna().drop_duplicates()
    items = pairs[columns.item]
    if not items.is_unique:
        raise InputError(
            t"Column {columns.key!r} has several keys for item "
            t"{format_values(items[items.duplicated()].unique())}. Correct it, or pass `key`."
        )
    return dict(zip(map(to_str, items), map(to_str, pairs[columns.key]), strict=True))


def tabulate_persons(table: pd.DataFrame, columns: LongColumns) -> tuple[pd.DataFrame, Ints]:
    """Return the columns that are constant within each person, and each answer's row in them."""
    for name in (columns.person, columns.item):
        if (is_missing := table[name].isna().to_numpy()).any():
            raise InputError(
                t"Column {name!r} is empty in row {is_missing.argmax() + 1} below the header; fill "
                t"it in, or delete that row."
            )
    person_codes: Ints = pd.factorize(table[columns.person])[0]
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(person_codes), prepend=-1))
    names = [columns.person]
    for name in table.columns.difference(list(filter(None, vars(columns).values())), sort=False):
        codes = pd.factorize(table[name])[0]
        if (codes == codes[first_rows][person_codes]).all():
            names.append(name)
    return table[names].iloc[first_rows].reset_index(drop=True), person_codes


def pivot_responses(
    table: pd.DataFrame, columns: LongColumns, persons: pd.Series[Any]
) -> pd.DataFrame:
    """Return a row of responses for each of `persons`."""
    wide = to_wide(table, columns.person, columns.item, columns.response)
    return wide.reindex(pd.Index(persons.to_numpy())).reset_index(drop=True)
