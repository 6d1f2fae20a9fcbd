"""Scored responses as the classical functions take them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_int_array, make_numbered_names, to_str, to_str_list
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import make_hint
from pyirtq.core.result import Result
from pyirtq.core.tables import check_label_order, to_table
from pyirtq.core.types import Array, Bools, Ints, TableLike, VectorLike
from pyirtq.irt.item_table import MAX_CATEGORIES
from pyirtq.responses.booklets import is_missing_by_design, select_design_rows
from pyirtq.responses.codes import ScoreTable, read_scores
from pyirtq.responses.sparse import UNANSWERED

_MIN_PERSONS_FOR_CHECKS = 30
"""In fewer examinees, scores may lack a 0, or look like ids or totals, by chance."""
_MIN_ONE_COUNT = 10
"""With fewer scores of 1, the absence of 0 is no evidence of 1-based coding."""
_BOOKLET_HINT = make_hint(
    "booklets", t"Use `ctt_by_booklet`, which analyses each booklet and pools the items."
)
_RAW_ANSWERS_HINT = make_hint(
    "raw_answers",
    t"Score raw answers with `score_resp`, convert digits to numbers, and drop id columns.",
)
_MIN_SCORE_HINT = make_hint("min_score", t"Subtract 1")
_OMISSIONS_HINT = make_hint("score_omissions", t"score omitted responses as 0")


@dataclass(frozen=True, eq=False)
class CompleteScores:
    """The n examinees who answered all J items."""

    table: ScoreTable
    ids: list[str]
    cats: Ints
    source: ScoreTable
    """All rows of the data."""

    @property
    def codes(self) -> Ints:
        """(n, J). Never written to: it may be the caller's."""
        return self.table.codes

    @property
    def complete_mask(self) -> Bools:
        """Selects these examinees from the rows of the data."""
        return _find_complete_rows(self.source.codes)


def parse_item_ids(item_id: VectorLike, columns: list[str] | None, n_items: int) -> list[str]:
    """Return `item_id` as text, or R's default V1, V2, ..."""
    if item_id is None:
        return make_numbered_names("V", n_items)
    ids = to_str_list(item_id, "item_id", length=n_items)
    check_label_order(columns, ids, "data", "item_id")
    return ids


def parse_numeric_scores(
    data: TableLike, missing: VectorLike, name: str = "data", first_row: int = 0
) -> ScoreTable:
    """Parse `data` as scores. Text is an error, as in R, because digits may be option labels."""
    if isinstance(data, ScoreTable):
        return data
    if isinstance(data, Result):
        raise InputError(
            t"`{name}` is a {type(data).__name__}; pass a table of item scores, such as the "
            t"component `scored` of what `score_resp` returns."
        )
    values = to_table(data, name)
    if isinstance(values, pd.DataFrame):
        kinds = [dtype.kind for dtype in values.dtypes.tolist()]
        non_numeric = [
            values.iloc[:, index] for index, kind in enumerate(kinds) if kind not in "biuf"
        ]
        locations = [f"column {str(column.name)!r}" for column in non_numeric]
        has_text = [_is_text(column.dropna().to_numpy()) for column in non_numeric]
    else:
        locations, has_text = ["its cells"], [_is_text(values.ravel(order="K"))]
    if any(has_text):
        raise InputError(
            t"`{name}` has text in {locations[has_text.index(True)]}, but item scores are numbers. "
            t"{_RAW_ANSWERS_HINT}"
        )
    return read_scores(values, missing, name, one_item=True, first_row=first_row)


def _is_text(values: Array) -> bool:
    return len(values) > 0 and pd.api.types.infer_dtype(values, skipna=True) == "string"


def resolve_category_counts(scores: ScoreTable, cats: VectorLike, ids: list[str]) -> Ints:
    """Return `cats`, validated against `scores`, or the category counts inferred from them."""
    if cats is None:
        inferred = scores.infer_categories()
        if inferred.max() > 2:
            _check_zero_based(scores)
            if not scores.is_long:
                _check_no_id_or_total(scores, inferred - 1)
        return inferred
    check_label_order(get_vector_names(cats), scores.columns or ids, "cats", scores.name)
    counts = check_int_array(cats, "cats", minimum=2, maximum=MAX_CATEGORIES, length=len(ids))
    scores.check_categories(counts, ids)
    return counts


def get_vector_names(values: VectorLike) -> list[str] | None:
    """Return the labels of a dict or a labeled Series, else None."""
    if isinstance(values, dict):
        return [to_str(label) for label in values]
    if isinstance(values, pd.Series) and not isinstance(values.index, pd.RangeIndex):
        return [to_str(label) for label in values.index]
    return None


def _check_zero_based(scores: ScoreTable) -> None:
    first_rows = scores.take_codes(np.arange(min(scores.shape[0], _MIN_PERSONS_FOR_CHECKS)))
    if not first_rows.all() or scores.find_cells(lambda codes, _: codes == 0):
        return
    message = (
        t"`{scores.name}` has no 0 at all, so it looks coded from 1, and every item would gain an "
        t"empty category 0 and look easier. {_MIN_SCORE_HINT}, or give `cats` if 0 is "
        t"possible."
    )
    ones = scores.find_cells(lambda codes, _: codes == 1)
    one_count = ones.match_count if ones else 0
    if scores.shape[0] >= _MIN_PERSONS_FOR_CHECKS and one_count >= _MIN_ONE_COUNT:
        raise InputError(message)
    warn(message, DataWarning)


def find_total_columns(scores: Array, candidates: list[int]) -> list[int]:
    """Return the `candidates` that equal the sum of the other columns of (N, J) `scores`."""
    sums = scores.sum(axis=1)
    return [index for index in candidates if (sums - scores[:, index] == scores[:, index]).all()]


def _check_no_id_or_total(scores: ScoreTable, max_scores: Ints) -> None:
    row_count, index = scores.shape[0], int(max_scores.argmax())
    if row_count < _MIN_PERSONS_FOR_CHECKS or max_scores[index] < 4 * np.median(max_scores):
        return
    values = np.concatenate(scores.map_codes(lambda codes: pd.unique(codes[:, index])))
    if len(np.unique(values)) == row_count:
        reason = "differs for every examinee, like an id"
    elif all(scores.map_codes(lambda codes: find_total_columns(np.maximum(codes, 0), [index]))):
        reason = "is the sum of the others"
    else:
        return
    column = repr(scores.columns[index]) if scores.columns else index + 1
    raise InputError(
        t"In `{scores.name}`, column {column} {reason}, and would be analysed as an item. "
        t"Drop it, or give `cats` if it is one."
    )


def parse_complete_scores(
    data: TableLike,
    item_id: VectorLike = None,
    cats: VectorLike = None,
    missing: VectorLike = None,
    *,
    min_items: int = 2,
    name: str = "data",
) -> CompleteScores:
    """Validate `data`, and exclude the examinees with a missing score, with a warning."""
    scores = parse_numeric_scores(data, missing, name)
    n_items = scores.shape[1]
    if n_items < min_items:
        raise InputError(t"`{name}` has one item; correlations and alpha need two or more columns.")
    ids = parse_item_ids(item_id, scores.columns, n_items)
    counts = resolve_category_counts(scores, cats, ids)
    if _check_complete_rows(scores) == scores.shape[0]:
        return CompleteScores(scores, ids, counts, scores)
    table = scores.filter_rows(_find_complete_rows)
    if cats is None:
        counts = np.maximum(table.compute_max_scores() + 1, 2)
    return CompleteScores(table, ids, counts, scores)


def _find_complete_rows(codes: Ints) -> Bools:
    if codes.min(initial=0) != UNANSWERED:
        return np.ones(len(codes), dtype=bool)
    return np.asarray(codes.min(axis=1) != UNANSWERED)


def _check_complete_rows(scores: ScoreTable) -> int:
    """Return the number of complete rows, which must be 2 or more, and warn of the others."""
    row_count = scores.shape[0]
    complete_count = int(sum(scores.map_codes(lambda codes: _find_complete_rows(codes).sum())))
    if complete_count == row_count > 1:
        return complete_count
    has_booklets = complete_count < row_count and is_missing_by_design(
        scores.take_codes(select_design_rows(row_count))
    )
    hint = t" The data look like booklets. {_BOOKLET_HINT}" if has_booklets else t""
    if complete_count < 2:
        hint = hint if has_booklets else t" Add examinees, or {_OMISSIONS_HINT}."
        raise InputError(
            t"`{scores.name}` has {complete_count} examinee(s) with a score on every item, of "
            t"{row_count}; at least two are needed.{hint}"
        )
    incomplete_count = row_count - complete_count
    warn(
        t"{incomplete_count} examinee(s) with missing item responses were excluded.{hint}",
        DataWarning,
    )
    return complete_count
