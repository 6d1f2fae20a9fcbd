"""Classification of a response table's columns into ids, background columns and items."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pyirtq.classical.scored import find_total_columns
from pyirtq.core.checks import to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import Floats
from pyirtq.io.assessment.names import compile_name_matcher, normalize_name

SAMPLE_ROW_COUNT = 2000
"""Columns and rows are classified from this many rows."""

_MIN_SUBTOTAL_ROWS = 20
"""In fewer rows, a column can equal a subtotal by chance."""
_MAX_SUBTOTAL_ROWS = 100
_MAX_DISTINCT_RESPONSES = 12
_MIN_CORRELATED_COLUMN_COUNT = 6
_PERSON = "person|student|pupil|examinee|candidate|respondent|participant|subject|user|case|row"
is_id_name = compile_name_matcher(
    rf"({_PERSON})(id|no|nr|number|code|name)?|id({_PERSON}|stud)?|[psu]id|nr|no|#|email"
    r"|(first|last|full|sur)?name"
)
is_background_name = compile_name_matcher(
    r"(total|sum|raw)(score)?|score|percent|theta|gender|sex|age|weight"
    r"|(group|class|grade|school|form|booklet|country)(id|no)?"
)


def detect_id_columns(sample: pd.DataFrame, known_items: Collection[str]) -> list[str]:
    """Return the columns of `sample` that have the name or the values of an id.

    `known_items` are the normalized names of columns that are items in any case.
    """
    distinct_counts = sample.nunique()
    median_count = float(distinct_counts.median())
    return [
        name
        for name, count in zip(sample.columns, distinct_counts, strict=True)
        if normalize_name(name) not in known_items
        if is_id_name(name)
        or (count == len(sample) >= 3 and _has_id_values(sample[name], median_count))
    ]


def _has_id_values(unique_column: pd.Series[Any], median_distinct_count: float) -> bool:
    """Return whether `unique_column` holds consecutive integers or multi-character labels."""
    if pd.api.types.is_numeric_dtype(unique_column):
        is_consecutive = bool((np.diff(unique_column.to_numpy(dtype=float)) == 1).all())
        return is_consecutive and len(unique_column) > median_distinct_count + 1
    is_label = all(len(str(value)) > 1 for value in unique_column)
    return is_label and len(unique_column) > median_distinct_count


def check_has_item_columns(responses: pd.DataFrame) -> None:
    """Raise InputError if `responses` has no column, or only one that holds response strings."""
    columns = [column.dropna() for _, column in responses.iloc[:SAMPLE_ROW_COUNT, :2].items()]
    if not columns or (len(columns) == 1 and all(len(to_str(text)) > 3 for text in columns[0])):
        raise InputError(
            t"The table has no column for each item. If its cells were not separated, pass `sep`; "
            t"if a row's responses are written as one word, pass their column or character "
            t"positions as `strings`."
        )


def match_items(columns: list[str], item_ids: list[str], source: object) -> dict[str, str]:
    """Return the column of each of `item_ids` that has one. It is empty if no name matches.

    Either side may have surplus names, but not both.
    """
    names = {normalize_name(column): column for column in columns}
    exact_names = set(columns)
    matches = {
        item: item if item in exact_names else names[normalize_name(item)]
        for item in item_ids
        if normalize_name(item) in names
    }
    matched_columns = set(matches.values())
    unmatched_columns = [column for column in columns if column not in matched_columns]
    if matches and unmatched_columns and len(matches) < len(item_ids):
        unmatched_items = format_values(item for item in item_ids if item not in matches)
        raise InputError(
            t"{source} has no column for item {unmatched_items}, and `items` lacks its column "
            t"{format_values(unmatched_columns)}. Correct the names, or pass those columns as "
            t"`ignore`."
        )
    return matches


def check_all_columns_are_items(
    responses: pd.DataFrame, known_items: Collection[str], source: object
) -> None:
    """Raise InputError for the columns outside `known_items` that are implausible as items."""
    sample = responses.head(SAMPLE_ROW_COUNT)
    counts = sample.nunique()
    max_count = max(_MAX_DISTINCT_RESPONSES, 3 * counts.quantile(0.5, interpolation="lower"))
    total_columns = detect_total_columns(sample)
    names_by_reason: dict[str, list[str]] = defaultdict(list)
    for name, count in counts.items():
        if normalize_name(name) in known_items:
            continue
        if name in total_columns:
            reason = "is the sum of other columns"
        elif count > max_count or (count == len(sample) > 3 and count > 2 * counts.median()):
            reason = "has far more distinct values than the items"
        elif is_background_name(name):
            reason = "has the name of a background variable"
        else:
            continue
        names_by_reason[reason].append(str(name))
    for reason, names in names_by_reason.items():
        raise_ambiguous_columns(names, reason, source)


def raise_ambiguous_columns(names: list[str], reason: str, source: object) -> NoReturn:
    """Raise the InputError for columns that may or may not be items."""
    raise InputError(
        t"Column {format_values(names)} of {source} {reason}. Pass it as `id` or `ignore`, or, if "
        t"it is an item, as `keep`."
    )


def find_unrelated_edge_columns(scores: Floats) -> list[int]:
    """Return the indices of the leading and trailing columns that don't correlate like the rest.

    `scores` has a row per examinee, with NaN for no score.
    """
    if scores.shape[1] < _MIN_CORRELATED_COLUMN_COUNT:
        return []
    table = pd.DataFrame(scores)
    with np.errstate(all="ignore"):
        deviations = (table - table.mean()).fillna(0).to_numpy()
        standardized = np.nan_to_num(deviations / deviations.std(axis=0))
        rest_totals = standardized.sum(axis=1, keepdims=True) - standardized
        correlations = (standardized * rest_totals).mean(axis=0) / rest_totals.std(axis=0)
    # A rating scale may be reversed.
    correlations = np.where(table.nunique() > 2, np.abs(correlations), correlations)
    median = np.median(correlations)
    is_item = ~(correlations < min(median / 3, median - 3 / len(scores) ** 0.5))
    is_item |= table.count().to_numpy() < len(table) / 2
    first, last = np.flatnonzero(is_item)[[0, -1]]
    return [*range(first), *range(last + 1, len(is_item))]


def detect_total_columns(sample: pd.DataFrame) -> list[str]:
    """Return the columns of `sample` that are the sum of all other or some adjacent columns."""
    numeric = sample.select_dtypes("number")
    values = np.nan_to_num(numeric.to_numpy(dtype=float, na_value=np.nan), posinf=0, neginf=0)
    if values.shape[1] < 3:
        return []
    maxima = values.max(axis=0)
    candidates = np.flatnonzero(maxima > np.median(maxima)).tolist()
    totals = find_total_columns(values, candidates)
    return [
        numeric.columns[index]
        for index in candidates
        if index in totals or _is_subtotal(values, index)
    ]


def _is_subtotal(values: Floats, column_index: int) -> bool:
    """Return whether three or more adjacent columns of `values` sum to column `column_index`."""
    sample = values[:: 1 + len(values) // _MAX_SUBTOTAL_ROWS]
    column = sample[:, column_index]
    if len(values) < _MIN_SUBTOTAL_ROWS or np.ptp(column) <= 1:
        return False
    other_columns = np.delete(sample, column_index, axis=1)
    prefix_sums = np.pad(other_columns, ((0, 0), (1, 0))).cumsum(axis=1).T
    end_by_sums = {sums.tobytes(): end for end, sums in enumerate(prefix_sums)}
    return any(
        end_by_sums.get(sums.tobytes(), 0) >= start + 3
        for start, sums in enumerate(prefix_sums + column)
    )
