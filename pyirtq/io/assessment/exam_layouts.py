"""Conversion of each layout of a response file to a row per examinee and a column per item."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pyirtq.core.checks import make_numbered_names
from pyirtq.core.errors import InputError
from pyirtq.core.messages import Message, format_values, make_hint, to_message
from pyirtq.io.assessment import long_table, response_strings
from pyirtq.io.assessment.exam_rows import split_key_row
from pyirtq.io.assessment.fixed_width import format_positions, parse_positions, read_records
from pyirtq.io.assessment.key import KeyTable
from pyirtq.io.assessment.names import find_columns, normalize_name, sort_numbered_names
from pyirtq.io.assessment.source import TableSource, check_no_duplicates
from pyirtq.io.assessment.sparse_answers import GridAnswers, make_response_grid
from pyirtq.io.source import check_encoding, check_input_file
from pyirtq.io.tables.reader import is_text_file

_MAX_SPARSE_DENSITY = 0.5
_MAX_DENSE_CELLS = 10**7
_OVERRIDE_HINT = make_hint("override", t"`strings` overrides this.")


@dataclass(frozen=True)
class LayoutArguments:
    """The arguments of `read_exam` that determine the layout."""

    id: str | None
    group: str | None
    strings: list[str]
    item_column: str | None
    response_column: str | None
    key: KeyTable | None
    booklets: bool | None


@dataclass(frozen=True, eq=False)
class WideTable:
    """A row per examinee, and what the layout states about the columns."""

    table: pd.DataFrame
    id: str | None
    group: str | None
    item_columns: list[str] | None = None
    """If the layout determines them, all other columns are background columns."""
    has_item_order: bool = True
    """Whether a key or an item table may be matched by position."""
    is_long: bool = False
    unlisted_mask: pd.DataFrame | None = None
    """The pairs that have no row, if they are so many that they were not administered."""
    answers: GridAnswers | None = None
    """If given, the rows of `table` are the distinct responses of a sparse file, not examinees."""
    key: dict[str, str] | None = None
    key_row_index: int | None = None
    notes: list[Message] = field(default_factory=list)


def read_wide_table(source: TableSource, arguments: LayoutArguments) -> WideTable:
    """Read `source` in its declared or detected layout."""
    wide = _read_fixed_width(source, arguments) or _read_tabular(source, arguments)
    if wide.is_long:
        return wide
    table, row_index, key = split_key_row(wide.table)
    if table.empty:
        raise InputError(t"{source} has only a key. Check that it is the right file.")
    return wide if key is None else replace(wide, table=table, key=key, key_row_index=row_index)


def _read_tabular(source: TableSource, arguments: LayoutArguments) -> WideTable:
    declared = {
        normalize_name(name)
        for name in (arguments.id, arguments.group, arguments.item_column)
        if name is not None
    }
    text_columns = declared | set(map(normalize_name, arguments.strings))
    table = source.read_table(
        lambda name: normalize_name(name) in text_columns,
        compact=True,
        # Among raw answers, "1,3" is two marked options.
        default_decimal=None if arguments.key is None else ".",
    )
    key = table.attrs.get("key")
    table.attrs = {}
    long_columns = long_table.resolve_long_columns(
        table, arguments.id, arguments.item_column, arguments.response_column, bool(arguments.key)
    )
    if long_columns:
        return _convert_long_table(table, long_columns, arguments)
    names = find_columns(table, arguments.strings, "strings")
    names = names or response_strings.detect_string_column(table, declared)
    if not names:
        return WideTable(table, arguments.id, arguments.group, key=key)
    chunks = [response_strings.split_string_column(table, name, source) for name in names]
    responses = _decode_responses(chunks, arguments)
    if key:
        key = dict(
            zip(responses.columns, "".join(key.get(name, "") for name in names), strict=False)
        )
    note = t"Read as response strings of {responses.shape[1]} items: {format_values(names)}."
    return WideTable(
        _join_columns(table.drop(columns=names), responses, source),
        arguments.id,
        arguments.group,
        item_columns=list(responses.columns),
        key=key,
        notes=[to_message(note)],
    )


def _convert_long_table(
    table: pd.DataFrame, columns: long_table.LongColumns, arguments: LayoutArguments
) -> WideTable:
    table[columns.item], has_item_order = long_table.order_items(table[columns.item])
    persons, person_indices = long_table.tabulate_persons(table, columns)
    items = pd.Categorical(table[columns.item])
    cell_count = len(persons) * len(items.categories)
    is_sparse = len(table) < _MAX_SPARSE_DENSITY * cell_count and arguments.booklets is not False
    answers = unlisted_mask = None
    if is_sparse and cell_count > _MAX_DENSE_CELLS:
        responses, grid_rows = make_response_grid(items, table[columns.response])
        answers = GridAnswers(persons, person_indices, items, grid_rows)
        persons = persons.reindex(responses.index)
    else:
        responses = long_table.pivot_responses(table, columns, persons[columns.person])
        if is_sparse:
            is_unlisted = np.ones(responses.shape, dtype=bool)
            is_unlisted[person_indices, items.codes] = False
            unlisted_mask = pd.DataFrame(is_unlisted, columns=responses.columns)
    note = (
        t"Read as a row per answer: examinees from {columns.person!r}, items from "
        t"{columns.item!r} and responses from {columns.response!r}."
    )
    return WideTable(
        _join_columns(persons, responses, t"The table"),
        columns.person,
        arguments.group,
        item_columns=list(responses.columns),
        has_item_order=has_item_order,
        is_long=True,
        unlisted_mask=unlisted_mask,
        answers=answers,
        key=None if arguments.key else long_table.extract_key(table, columns),
        notes=[to_message(note)],
    )


def _read_fixed_width(source: TableSource, arguments: LayoutArguments) -> WideTable | None:
    """Return None unless `source` is a text file of fixed-width records."""
    declared = list(filter(None, map(parse_positions, arguments.strings)))
    if not source.files or not is_text_file(source.files[0]):
        return None
    path, encoding = check_input_file(source.path, "path"), check_encoding(source.encoding)
    if not declared and (source.sep or source.sheet or arguments.strings or arguments.item_column):
        return None
    fields = {
        name: positions
        for name, value in (("id", arguments.id), ("group", arguments.group))
        if (positions := parse_positions(value))
    }
    item_count = len(arguments.key.infer_items()) if arguments.key else None
    if not (records := read_records(path, encoding, declared, fields, item_count)):
        return None
    spans, fields = records.response_positions, records.field_positions
    responses = _decode_responses(
        [records.characters[:, s.start : s.stop] for s in spans], arguments
    )
    id_text = f", and ids at {format_positions(fields['id'])}" if "id" in fields else ""
    title_text = f", below {records.title_count} title line(s)" if records.title_count else ""
    note = (
        t"Read as fixed-width records with {responses.shape[1]} responses at positions "
        t"{', '.join(map(format_positions, spans))}{id_text}{title_text}. {_OVERRIDE_HINT}"
    )
    return WideTable(
        _join_columns(records.tabulate_fields(), responses, source),
        "id" if "id" in fields else None,
        "group" if "group" in fields else arguments.group,
        item_columns=list(responses.columns),
        notes=[to_message(note)],
    )


def _decode_responses(
    chunks: list[response_strings.Characters], arguments: LayoutArguments
) -> pd.DataFrame:
    """Return the items, named as in the key if that names exactly as many."""
    characters = chunks[0] if len(chunks) == 1 else np.hstack(chunks)
    names = arguments.key.infer_items() if arguments.key else []
    if characters.shape[1] != len(names):
        characters = response_strings.drop_spacing(characters)
    responses = response_strings.decode_responses(characters)
    is_numbered = set(names) in ({*responses}, {*make_numbered_names("", len(names))})
    if len(set(names)) == len(names) == responses.shape[1] and not is_numbered:
        responses.columns = pd.Index(sort_numbered_names(names) or names)
    return responses


def _join_columns(persons: pd.DataFrame, responses: pd.DataFrame, source: object) -> pd.DataFrame:
    if list(persons) == make_numbered_names("V", persons.shape[1]):
        persons = persons.rename(columns=lambda name: f"column {name[1:]}")
    check_no_duplicates([*persons, *responses], source)
    return pd.concat([persons, responses.set_axis(persons.index)], axis="columns")
