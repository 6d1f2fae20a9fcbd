"""`read_exam`: a response file with its ids, background columns and key."""

from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_choice, to_str
from pyirtq.core.errors import InputError, PyirtqWarning, record_warnings
from pyirtq.core.messages import Message, format_values
from pyirtq.core.result import Result, make_lazy
from pyirtq.core.types import VectorLike
from pyirtq.io.assessment.exam_columns import check_has_item_columns
from pyirtq.io.assessment.exam_data import assemble_dense, assemble_sparse, describe_absentees
from pyirtq.io.assessment.exam_key import align_exam_key
from pyirtq.io.assessment.exam_layouts import LayoutArguments, read_wide_table
from pyirtq.io.assessment.exam_roles import ColumnRoles
from pyirtq.io.assessment.exam_rows import check_first_row_is_not_key
from pyirtq.io.assessment.exam_scores import ScoringRules
from pyirtq.io.assessment.key import KeyLike, KeyTable, is_path
from pyirtq.io.assessment.missingness import classify_blanks
from pyirtq.io.assessment.names import parse_str_list
from pyirtq.io.assessment.recoding import (
    CodeMap,
    parse_code_map,
    parse_score_scale,
    recode_responses,
)
from pyirtq.io.assessment.source import TableSource
from pyirtq.io.source import PathLike
from pyirtq.responses.long import LongResponses
lazy from pyirtq.io.assessment.items import ItemsLike, read_items


class Exam(Result):
    """The contents of a response file, and how it was read.

    Attributes
    ----------
    responses : pandas.DataFrame
        The item columns as the file has them, after `recode`, indexed by `ids`.
    scores : pandas.DataFrame
        The item scores, under `key` and the omission rule. NaN is a missing score.
    long : LongResponses or None
        The scores of a large, sparse file with a row per answer. `responses` and `scores` then
        raise InputError, since they would not fit in memory.
    ids : pandas.Index
        The examinees' ids, or row positions from 0 if the file has none.
    item_ids : list of str
        The names of the items.
    absent : pandas.Index
        The ids of the examinees without any response. The other components exclude them.
    background : pandas.DataFrame
        All other columns, indexed by `ids`.
    key : pandas.Series or None
        The correct option of each multiple-choice item.
    group : str or None
        The column of `background` that holds the groups.
    missing : list of str or None
        The codes for no response in `responses`.
    booklets : bool
        Whether booklets were declared or a short form was detected.
    omitted : str or None
        The omission rule, "wrong" or "skip". Without one, omissions are missing scores.
    omission_count : int
        The number of blanks and missing codes among the items that were administered.
    columns : pandas.DataFrame
        For each column of the file, its `role` ("item", "constructed", "id", "group",
        "background" or "excluded") and the `reason` for it.
    rows : pandas.DataFrame
        For each row, or each person of a file with a row per answer, its `role` ("examinee",
        "absent" or "key") and its `response_count`.
    notes, warnings : list
        What was inferred, and the warnings that reading emitted. `report` repeats both.
    files : list of pathlib.Path
        The files that were read.
    """

    responses: pd.DataFrame
    scores: pd.DataFrame
    long: LongResponses | None
    ids: pd.Index[Any]
    item_ids: list[str]
    absent: pd.Index[Any]
    background: pd.DataFrame
    key: pd.Series[str] | None
    group: str | None
    missing: list[str] | None
    booklets: bool
    omitted: str | None
    omission_count: int
    columns: pd.DataFrame
    rows: pd.DataFrame
    notes: list[Message]
    warnings: list[PyirtqWarning]
    files: list[Path]
    _has_scores: bool | None

    def get_scores_and_missing_codes(self) -> tuple[Any, list[str] | None]:
        """Return the `data` and `missing` of an analysis, without copying numeric scores."""
        if self.long is not None:
            return self.long, None
        if self._has_scores:
            return self.responses, self.missing
        return self.scores, None

    def to_string(self) -> str:
        """Return the numbers of examinees and items, and the columns of each role."""
        kind = "scores" if self.key is None else "answers with a key"
        lines = [f"{len(self.ids):,} examinees, {len(self.item_ids):,} items: {kind}"]
        for (role, reason), names in self.columns.groupby(["role", "reason"], sort=False)["column"]:
            lines.append(f"{role} ({reason}): {format_values(names)}")
        if len(self.absent):
            lines.append(f"absent ({len(self.absent):,}): {format_values(self.absent)}")
        if self.omission_count:
            lines.append(f"omissions ({self.omitted or 'no rule'}): {self.omission_count:,}")
        return "\n".join(lines)


@public
def read_exam(
    path: PathLike | pd.DataFrame,
    *,
    key: KeyLike | None = None,
    id: str | None = None,
    group: str | None = None,
    ignore: VectorLike = None,
    keep: VectorLike = None,
    exclude: VectorLike = None,
    items: ItemsLike | None = None,
    missing: VectorLike = None,
    omitted: Literal["wrong", "skip"] | None = None,
    booklets: bool | None = None,
    constructed: VectorLike = None,
    recode: CodeMap = None,
    min_score: int | None = None,
    reverse: CodeMap = None,
    strings: VectorLike = None,
    item_column: str | None = None,
    response_column: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | int | str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Exam:
    """Read a response file: a column per item, response strings, or a row per answer.

    Ids, and columns that are not named like the items, are not scored. An ambiguous column or
    row raises an error that names it. Examinees without any response are left out. Column names
    match in any letter case.

    Parameters
    ----------
    path : str, path or pandas.DataFrame
        Any file that `read_table` opens.
    key : str, path, vector or dict, optional
        The correct options, as for `read_key`, if the table holds raw answers and not scores.
        By default a row labelled KEY, Correct or similar.
    id : str, optional
        The column of examinee ids.
    group : str, optional
        The column of groups, for the DIF analysis of `analyze_exam`.
    ignore : str or list of str, optional
        Other columns that are not items.
    keep : str or list of str, optional
        Columns that are items, whatever their names and values.
    exclude : str or list of str, optional
        Items to leave out of every analysis. The key may still list them.
    items : str, path, table or fit, optional
        Item parameters, as for `read_items`. Only their columns are items, in their order.
        There may be more items than columns.
    missing : scalar or vector, optional
        Codes for no response.
    omitted : {"wrong", "skip"}, optional
        Whether an omitted item scores 0 or is missing. With a key the default is "wrong".
    booklets : bool, optional
        Whether empty cells are items that were not administered. By default only those of a
        detected short form are.
    constructed : str or list of str, optional
        With a key, the items that hold scores. By default the numeric items that have no key.
    recode : dict or str, optional
        Replacements for the responses, as in "1=0,2=1,9=NA".
    min_score : int, optional
        The lowest score as it is coded, such as 1. It is subtracted from the scores.
    reverse : str or list of str, optional
        Items whose scores are reversed. "Q3=5" also gives the highest score as it is coded.
    strings : str or list of str, optional
        The column of response strings, or their character positions in fixed-width records, such
        as "6-25". `id` and `group` are then positions too.
    item_column, response_column : str, optional
        With a row per answer, the columns of the item and the response; `id` is the examinee.
    sep, decimal, header, sheet, encoding : optional
        As in `read_table`. `encoding` also applies to `key`.

    Returns
    -------
    Exam

    Examples
    --------
    >>> from pyirtq import load_example_exam, read_exam
    >>> example = load_example_exam()
    >>> table = example.answers.assign(sex=example.group)
    >>> exam = read_exam(table, key=example.key, group="sex", exclude="Q09")
    >>> exam.scores.shape, list(exam.background)
    ((1200, 29), ['Q09', 'sex'])
    """
    source = TableSource(path, sep, decimal, header, sheet, encoding)
    booklets = None if booklets is None else check_bool(booklets, "booklets")
    rule = None if omitted is None else check_choice(omitted, "omitted", ("wrong", "skip"))
    code_map = parse_code_map(recode)
    missing_codes = parse_str_list(missing, "missing")
    missing_codes += [to_str(old) for old, new in code_map.items() if not new]
    with record_warnings() as warnings:
        item_ids = None if items is None else list(read_items(items).iloc[:, 0])
        key_table = None if key is None else KeyTable(key, encoding)
        layout = LayoutArguments(
            id,
            group,
            parse_str_list(strings, "strings"),
            item_column,
            response_column,
            key_table,
            booklets,
        )
        wide = read_wide_table(source, layout)
        if key_table is None and wide.key:
            key_table = KeyTable(wide.key, encoding, t"The key row of {source}")
        roles = ColumnRoles(wide, source)
        roles.assign_declared(ignore=ignore, keep=keep, exclude=exclude, constructed=constructed)
        responses = roles.select_responses(item_ids, key_table)
        names = list(roles.item_names) or roles.get_columns("item", "constructed")
        file_responses = responses[names]
        check_has_item_columns(file_responses)
        file_missing = missing_codes
        if code_map:
            responses, missing_codes = recode_responses(responses, code_map, missing_codes), []
        answer_key = None
        if key_table is not None:
            answer_key = align_exam_key(key_table, responses, roles, missing_codes)
        if not (wide.key or wide.is_long):
            check_first_row_is_not_key(responses, answer_key, source)

    scored = responses = responses[names].rename(columns=roles.item_names)
    if answer_key is not None:
        answer_key = answer_key.rename(roles.item_names).reindex(responses.columns).dropna()
        scored, rule = responses.drop(columns=answer_key.index), rule or "wrong"
    rules = ScoringRules(
        answer_key, missing_codes, parse_score_scale(min_score, reverse, scored), rule
    )
    if wide.answers is None:
        blanks = classify_blanks(file_responses, file_missing, booklets, wide.unlisted_mask)
        components = assemble_dense(wide, responses, blanks, rules, booklets)
        persons = wide.table
    else:
        answers = wide.answers.select_items(names, list(responses.columns))
        components = assemble_sparse(answers, responses, file_responses, file_missing, rules)
        persons = answers.persons
    is_present = components.response_counts > 0
    ids, absent = components.all_ids[is_present], components.all_ids[~is_present]
    background = persons.filter(roles.get_background_columns())
    return Exam(
        responses=components.responses,
        scores=components.scores,
        long=components.long,
        ids=ids if len(absent) else components.all_ids,
        item_ids=list(responses.columns),
        absent=absent,
        background=background[is_present].set_axis(ids),
        key=answer_key,
        group=roles.group_column,
        missing=missing_codes or None,
        booklets=components.booklets,
        omitted=rule,
        omission_count=components.omission_count,
        columns=roles.tabulate_roles(),
        rows=make_lazy(components.tabulate_rows, wide.key_row_index),
        notes=[*roles.notes, *components.notes, *describe_absentees(absent)],
        warnings=warnings,
        files=[*source.files, *([Path(key)] if is_path(key) else [])],
        _has_scores=components.has_scores,
    )


def check_exam(exam: object) -> Exam:
    """Return `exam` if it is a result of `read_exam`."""
    if not isinstance(exam, Exam):
        raise InputError(t"`exam` is a {type(exam).__name__}; pass the result of `read_exam`.")
    return exam
