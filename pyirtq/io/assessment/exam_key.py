"""Alignment of an answer key with an exam's items, some of which may be scored already."""

import re
from collections.abc import Collection
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.classical.answers import Option, normalize_code, parse_choices, split_key, trim_value
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.io.assessment.exam_columns import SAMPLE_ROW_COUNT
from pyirtq.io.assessment.exam_roles import ColumnRoles
from pyirtq.io.assessment.key import KeyTable
from pyirtq.io.assessment.names import compile_name_matcher

_is_constructed_marker = compile_name_matcher(
    r"[cfs]r|o[er]|open(ended|response)?|essay|constructed(response)?|rubric|scored"
)
_is_blank_marker = compile_name_matcher(r"n/?a|none|[*–—]?")
_ABSENCE_CODE = re.compile(r"[089]+|-\d+|[MOXZ]|\W+|abs(ent)?|omit(ted)?|blank|n/a", re.IGNORECASE)
_MIN_ROW_LENGTH = 5
_MAX_CHECKED_CODES = 100
_MIN_COMPARED_ROW_COUNT = 20


def align_exam_key(
    table: KeyTable, responses: pd.DataFrame, roles: ColumnRoles, missing: Collection[str]
) -> pd.Series[str]:
    """Return the key of the multiple-choice items, and assign the other items' role."""
    non_responses = {"", ".", *map(normalize_code, missing)}
    options = {
        str(name): _collect_options(column) - non_responses
        for name, column in responses.head(SAMPLE_ROW_COUNT).items()
    }
    numeric = {name for name in options if all(isinstance(value, float) for value in options[name])}
    declared = roles.get_columns("constructed")
    items = list(options)
    for unlisted in (declared, numeric):
        if table.is_vector and len(table.infer_items()) == len(options) - len(unlisted):
            items = [name for name in options if name not in unlisted]
            break
    key = table.align_key(
        items, lambda value: normalize_code(value) in options[items[0]], roles.get_all_columns()
    )
    key = key.reindex(list(options), fill_value="")
    key = key.drop([*roles.get_columns("excluded"), *declared], errors="ignore")

    key = key.mask(key.index.isin(numeric) & key.map(_is_blank_marker), "")
    unkeyed = [
        name
        for name, text in key.items()
        if not text or (name in numeric and _is_constructed_marker(text))
    ]
    keyed = key.drop(unkeyed)
    keyed_options = set().union(*(options[name] for name in keyed.index))
    has_letters = not set(keyed.index) <= numeric
    constructed = [
        name
        for name in unkeyed
        if name in numeric and (key[name] or has_letters or 0 in options[name] - keyed_options)
    ]
    if blank := [name for name in unkeyed if name not in constructed]:
        raise InputError(
            t"{table.name} has no key for {format_values(blank)}. Add it, or pass `ignore`; or, "
            t"if the column holds scores, `constructed`."
        )
    if keyed.empty:
        raise InputError(t"{table.name} has a key for no item. If the file has scores, omit `key`.")
    if has_letters:
        _check_no_maximum_scores(keyed, options, roles)
    roles.assign_constructed(constructed)
    _check_key_is_used(keyed, responses, options, table.name)
    _check_no_scored_copies(responses.head(SAMPLE_ROW_COUNT), keyed, constructed)
    return keyed


def check_no_absence_rows(answers: pd.DataFrame, key: pd.Series[str], missing: list[str]) -> None:
    """Raise InputError for a row of one undeclared code that is no plausible option."""
    first = answers[key.index[0]]
    declared = {"", ".", *map(normalize_code, [*missing, *chain(*map(split_key, key))])}
    for value in first.unique()[:_MAX_CHECKED_CODES] if len(key) >= _MIN_ROW_LENGTH else []:
        text = trim_value(value)
        if _ABSENCE_CODE.fullmatch(text) and normalize_code(text) not in declared:
            rows = np.flatnonzero(first.isin([value]))
            is_uniform = answers.iloc[rows][key.index].isin([value, text]).all(axis="columns")
            if is_uniform.any():
                raise InputError(
                    t"Examinee {rows[is_uniform.argmax()] + 1} has {text!r} for every item and "
                    t"would score 0. If it means no response, pass it as `missing`."
                )


def _collect_options(column: pd.Series[Any]) -> set[Option]:
    return {normalize_code(trim_value(value)) for value in column.unique()}


def _check_no_maximum_scores(
    key: pd.Series[str], options: dict[str, set[Option]], roles: ColumnRoles
) -> None:
    """Raise InputError if a key among letters may be the maximum of a constructed response."""
    for name, text in zip(key.index, key, strict=True):
        is_maximum = text.isdecimal() and 1 < int(text[:9]) < 2 * len(options[name])
        if (
            is_maximum
            and {0, int(text)} <= options[name] <= {*range(int(text) + 1)}
            and not roles.is_declared(name)
        ):
            raise InputError(
                t"Item {name!r} has the values 0 to {text} and the key {text}. If they are "
                t"scores, pass it as `constructed`; if they are answers, as `keep`."
            )


def _check_no_scored_copies(
    sample: pd.DataFrame, key: pd.Series[str], constructed: list[str]
) -> None:
    """Raise InputError if `constructed` columns repeat the scores of the items in `key`."""
    if not constructed or len(sample) < _MIN_COMPARED_ROW_COUNT:
        return
    correct_mask = parse_choices(sample[key.index], list(key), None).is_correct
    patterns = {item.tobytes() for item in correct_mask.T if item.any()}
    copies = [
        name for name in constructed if sample[name].isin([1, "1"]).to_numpy().tobytes() in patterns
    ]
    if copies:
        raise InputError(
            t"Column {format_values(copies, 3)} has no key, and repeats the scores of a keyed "
            t"item. Pass it as `ignore`, or, if it is a further item, as `constructed`."
        )


def _check_key_is_used(
    key: pd.Series[str], responses: pd.DataFrame, options: dict[str, set[Option]], source: object
) -> None:
    unused = []
    for name, text in zip(key.index, key, strict=True):
        accepted = set(map(normalize_code, [text, *split_key(text)]))
        if not (accepted & options[name] or accepted & _collect_options(responses[name])):
            unused.append(name)
            _check_not_joined_options(name, text, options[name], source)
    if len(unused) == len(key):
        raise InputError(
            t"Nobody gave any answer of {source} ({format_values(key, 5)}). Check that it is the "
            t"right key, and that it spells the options as the responses do."
        )
    if unused:
        warn(t"Nobody gave the key's answer to {format_values(unused)}; check it.", DataWarning)


def _check_not_joined_options(item: str, key: str, options: set[Option], source: object) -> None:
    """Raise InputError if `key`, which nobody gave, is several `options`, as in "A;C" or "AC"."""
    symbols = re.findall(r"\w", key)
    if len(symbols) > 1 and options.issuperset(map(normalize_code, symbols)):
        raise InputError(
            t"{source} has {key!r} for item {item!r}, which nobody answered. If each of these "
            t"options is accepted, write {'|'.join(symbols)!r}."
        )
