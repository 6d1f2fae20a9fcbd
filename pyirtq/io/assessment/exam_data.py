"""An exam's responses and scores without its absent examinees, held dense or sparse."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pyirtq.core.errors import InputError
from pyirtq.core.messages import Message, format_values, make_hint, to_message
from pyirtq.core.result import make_lazy
from pyirtq.core.types import Ints
from pyirtq.io.assessment.exam_key import check_no_absence_rows
from pyirtq.io.assessment.exam_layouts import WideTable
from pyirtq.io.assessment.exam_scores import ScoringRules
from pyirtq.io.assessment.missingness import Blanks, find_blanks
from pyirtq.io.assessment.sparse_answers import GridAnswers
from pyirtq.responses.long import LongResponses


@dataclass(frozen=True, eq=False)
class ExamData:
    """The components of an `Exam` that depend on how its responses are held."""

    all_ids: pd.Index[Any]
    response_counts: Ints
    """For each of `all_ids`; 0 for an absent examinee."""
    responses: pd.DataFrame
    scores: pd.DataFrame
    long: LongResponses | None
    has_scores: bool
    """Whether `responses` are the scores, apart from missing codes."""
    booklets: bool
    omission_count: int
    notes: list[Message]

    def tabulate_rows(self, key_row_index: int | None) -> pd.DataFrame:
        """Return each row's role and response count."""
        roles = np.where(self.response_counts > 0, "examinee", "absent")
        rows = pd.DataFrame({"role": roles, "response_count": self.response_counts}, self.all_ids)
        if key_row_index is None:
            return rows
        label = pd.Index(["key"], name=self.all_ids.name)
        key_row = pd.DataFrame({"role": "key", "response_count": 0}, label)
        return pd.concat([rows.iloc[:key_row_index], key_row, rows.iloc[key_row_index:]])


def assemble_dense(
    wide: WideTable,
    responses: pd.DataFrame,
    blanks: Blanks,
    rules: ScoringRules,
    booklets: bool | None,
) -> ExamData:
    """Return the data of an exam with a row per examinee in `responses`."""
    _check_has_responses(blanks.response_counts)
    has_design = blanks.not_administered_mask is not None
    has_booklets = bool(booklets or blanks.short_forms or (has_design and wide.is_long))
    if rules.key is not None:
        check_no_absence_rows(responses, rules.key, rules.missing)
        if has_design and not has_booklets:
            hint = make_hint("no_booklets", t"pass booklets=False")
            raise InputError(
                t"The blanks look like booklets or an adaptive test, and the key would score them "
                t"as wrong. If empty cells were not administered, pass `booklets`; if every item "
                t"was administered, {hint}."
            )
    present = responses if blanks.response_counts.all() else responses[blanks.response_counts > 0]
    masks = blanks.omitted_mask, blanks.not_administered_mask
    notes = [
        t"{examinee_count:,} examinees lack the same {len(indices)} items "
        t"({format_values(responses.columns[indices], 3)}). They are read as a short form: those "
        t"items were not administered."
        for indices, examinee_count in blanks.short_forms
    ]
    return ExamData(
        all_ids=responses.index,
        response_counts=blanks.response_counts,
        responses=present,
        scores=make_lazy(rules.compute_scores, present, *masks),
        long=None,
        has_scores=rules.keeps_responses(present, blanks.omitted_mask),
        booklets=has_booklets,
        omission_count=0 if masks[0] is None else int(np.count_nonzero(masks[0])),
        notes=list(map(to_message, notes)),
    )


def assemble_sparse(
    answers: GridAnswers,
    grid: pd.DataFrame,
    file_grid: pd.DataFrame,
    file_missing: list[str],
    rules: ScoringRules,
) -> ExamData:
    """Return the data of a sparse exam. `file_grid` and `file_missing` precede any recoding."""
    _, blank_mask = find_blanks(file_grid, file_missing)
    is_blank = answers.get_values(np.asarray(blank_mask))
    counts = np.bincount(answers.person_indices[~is_blank], minlength=len(answers.persons))
    _check_has_responses(counts)
    all_ids = pd.Index(answers.persons.iloc[:, 0].to_numpy(), name=answers.persons.columns[0])
    scores = rules.compute_scores(grid, blank_mask, None).to_numpy(dtype=np.float32)
    return ExamData(
        all_ids=all_ids,
        response_counts=counts,
        responses=make_lazy(_raise_too_large),
        scores=make_lazy(_raise_too_large),
        long=answers.to_long_responses(answers.get_values(scores), all_ids[counts > 0]),
        has_scores=False,
        booklets=True,
        omission_count=int(np.count_nonzero(counts[answers.person_indices[is_blank]])),
        notes=[],
    )


def describe_absentees(absent: pd.Index[Any]) -> list[Message]:
    """Return a note on the `absent` ids, if there are any."""
    if not len(absent):
        return []
    labels = format_values(absent if absent.name else absent + 1)
    note = (
        t"{len(absent):,} absent examinee(s) without any response are left out "
        t"({absent.name or 'row'} {labels})."
    )
    return [to_message(note)]


def _check_has_responses(response_counts: Ints) -> None:
    if not response_counts.any():
        raise InputError(t"The table has no response at all. Check the file and `missing`.")


def _raise_too_large() -> NoReturn:
    raise InputError(
        t"The exam has a row per answer and is too sparse for a table of examinees by items, "
        t"which this analysis needs. It can be calibrated and scored."
    )
