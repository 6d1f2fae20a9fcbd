"""Classification of an exam's blanks: absent examinees, items not administered and omissions.

Shapes: N examinees, J items.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.classical.answers import normalize_code, trim_value
from pyirtq.core.errors import InputError, record_warnings
from pyirtq.core.types import Bools, Ints
from pyirtq.responses.booklets import is_missing_by_design, select_design_rows
from pyirtq.responses.design import read_design

EMPTY_LABEL = "."
"""What SPSS, SAS and Stata write for an empty cell."""

_MIN_FORM_GAP = 3
_MIN_FORM_SIZE = 5
_MAX_FORM_COUNT = 10


@dataclass(frozen=True, eq=False)
class Blanks:
    """The cells without a response."""

    response_counts: Ints
    """(N,) for every examinee. The masks have no rows for those with a count of 0."""
    omitted_mask: Bools | None
    """None if there is no omission."""
    not_administered_mask: Bools | None
    """None if every item was administered."""
    short_forms: list[tuple[Ints, int]]
    """The indices of the items that each detected short form lacks, and its examinee count."""


def classify_blanks(
    responses: pd.DataFrame,
    missing: list[str],
    booklets: bool | None,
    unlisted_mask: pd.DataFrame | None,
) -> Blanks:
    """Classify the empty cells and the `missing` codes of `responses`.

    With `unlisted_mask`, exactly its cells were not administered.
    """
    empty_mask, blank_mask = find_blanks(responses, missing)
    if unlisted_mask is not None:
        empty_mask, booklets = unlisted_mask[responses.columns].to_numpy(), True
    item_count = responses.shape[1]
    if blank_mask is None:
        return Blanks(np.full(len(responses), item_count), None, None, [])
    response_counts = item_count - blank_mask.sum(axis=1, dtype=np.int32)
    rows = slice(None) if response_counts.all() else response_counts > 0
    blank_mask = blank_mask[rows]
    empty_mask = None if empty_mask is None else empty_mask[rows]

    design_mask, short_forms = None, []
    if booklets:
        design_mask = empty_mask
    elif booklets is None and blank_mask.any():
        design_mask = np.zeros(blank_mask.shape, dtype=bool, order="F")
        for items, persons in _find_short_forms(blank_mask, response_counts[rows]):
            design_mask[np.ix_(persons, items)] = True
            short_forms.append((items, len(persons)))
        if not short_forms or 2 * design_mask.any(axis=1).sum() > len(design_mask):
            short_forms = []
            masks = (mask for mask in (empty_mask, blank_mask) if mask is not None)
            design_mask = next(filter(_has_design, masks), None)
    if design_mask is not None and unlisted_mask is None and not short_forms:
        design_mask = _exclude_booklet_omissions(design_mask)
    omitted_mask = blank_mask if design_mask is None else blank_mask & ~design_mask
    return Blanks(
        response_counts, omitted_mask if omitted_mask.any() else None, design_mask, short_forms
    )


def _has_design(blank_mask: Bools) -> bool:
    return is_missing_by_design(-blank_mask[select_design_rows(len(blank_mask))].view(np.int8))


def _exclude_booklet_omissions(design_mask: Bools) -> Bools:
    """Return `design_mask` without the cells inside each examinee's booklet, which are omissions.

    The mask stays whole if it shows no distinct booklets, as for an adaptive test.
    """
    try:
        with record_warnings(emit=False):
            design = read_design(~design_mask)
    except InputError:
        return design_mask
    if len(design.labels) < 2:
        return design_mask
    outside_mask = design_mask.copy()
    for _, persons, items in design:
        cells = np.ix_(persons, items)
        if not _has_design(design_mask[cells]):
            outside_mask[cells] = False
    return outside_mask


def find_blanks(responses: pd.DataFrame, missing: list[str]) -> tuple[Bools | None, Bools | None]:
    """Return the masks of the empty cells, and of those or a `missing` code; None for no cell."""
    empty_labels = [label for label in ("", EMPTY_LABEL) if label not in missing]
    empty_mask = _find_values(responses, empty_labels, include_na=True)
    code_mask = _find_values(responses, missing, include_na=False) if missing else None
    if empty_mask is None or code_mask is None:
        return empty_mask, code_mask if empty_mask is None else empty_mask
    return empty_mask, empty_mask | code_mask


def _find_values(table: pd.DataFrame, labels: list[str], *, include_na: bool) -> Bools | None:
    """Return the mask of the cells that equal one of `labels`, or None if there is none."""
    codes = set(map(normalize_code, labels))
    numbers = [code for code in codes if isinstance(code, float)]
    # Pages of zeros take no memory until they are written.
    mask, has_match = np.zeros(table.shape, dtype=bool, order="F"), False
    for index, (_, column) in enumerate(table.items()):
        values: Any = column.array
        matches = np.asarray(values.isna()) if include_na else np.False_
        if pd.api.types.is_numeric_dtype(values):
            for number in numbers:
                matches = matches | (column == number).to_numpy(dtype=bool, na_value=False)
        else:
            distinct = values.categories if isinstance(values, pd.Categorical) else values.unique()
            texts = [
                text
                for text in pd.Index(distinct).dropna()
                if normalize_code(trim_value(text)) in codes
            ]
            if texts:
                matches = matches | np.asarray(values.isin(texts))
        if matches.any():
            mask[:, index], has_match = matches, True
    return mask if has_match else None


def _find_short_forms(blank_mask: Bools, response_counts: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yield the indices of the items that a short form lacks, and of its examinees.

    Many examinees lack exactly these items and few lack only most of them, whereas omissions
    and items not reached give a gradient.
    """
    item_count = blank_mask.shape[1]
    candidate_mask = blank_mask.T.compress(response_counts <= item_count - _MIN_FORM_GAP, axis=1).T
    patterns = np.ascontiguousarray(np.packbits(candidate_mask, axis=1))
    counts = Counter(patterns.view(f"V{patterns.shape[1]}").ravel().tolist())
    for pattern, exact_count in counts.most_common(_MAX_FORM_COUNT):
        if exact_count < _MIN_FORM_SIZE:
            return
        items = np.flatnonzero(np.unpackbits(np.frombuffer(pattern, np.uint8)))
        blank_counts = blank_mask[:, items].sum(axis=1)
        partial_count = np.count_nonzero(
            (2 * blank_counts > len(items)) & (blank_counts < len(items))
        )
        if exact_count >= 2 * partial_count + _MIN_FORM_SIZE:
            yield items, np.flatnonzero(blank_counts == len(items))
