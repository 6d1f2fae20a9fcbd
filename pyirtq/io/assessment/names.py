"""Matching of column names and option values, regardless of letter case and outer whitespace."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

import pandas as pd

from pyirtq.core.checks import to_str, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import VectorLike

_NUMBERED_NAME = re.compile(r"(\D*)(\d{1,15})")


def normalize_name(name: object) -> str:
    """Return `name` as case-folded text without outer whitespace."""
    return to_str(name).strip().casefold()


def compile_name_matcher(pattern: str) -> Callable[[object], bool]:
    """Return a predicate that matches whole names, ignoring whitespace and the characters ._-"""
    regex = re.compile(pattern)
    return lambda name: bool(regex.fullmatch(re.sub(r"[\s._-]", "", normalize_name(name))))


def parse_str_list(value: VectorLike, argument: str) -> list[str]:
    """Return the elements of `value` as text. A single string is split at commas."""
    if isinstance(value, str):
        return [token.strip() for token in value.split(",") if token.strip()]
    return [] if value is None else to_str_list(value, argument)


def match_names(names: Iterable[str], requested: str) -> list[str]:
    """Return [`requested`] if it is in `names`, else the names that equal it once normalized."""
    matches = [name for name in names if normalize_name(name) == normalize_name(requested)]
    return [requested] if requested in matches else matches


def parse_name_numbers(names: list[str]) -> list[int]:
    """Return the final number of each of `names`, or [] unless they differ only in that."""
    matches = list(filter(None, map(_NUMBERED_NAME.fullmatch, names)))
    is_series = len(matches) == len(names) and len({match[1] for match in matches}) == 1
    return [int(match[2]) for match in matches] if is_series else []


def sort_numbered_names(names: list[str]) -> list[str]:
    """Return `names` by number, or [] unless they differ only in a final number."""
    return [name for _, name in sorted(zip(parse_name_numbers(names), names, strict=False))]


def check_number_order(columns: list[str], labels: list[str], source: object) -> None:
    """Raise InputError if the `labels` in `source` have the numbers of `columns`, reordered."""
    column_numbers, label_numbers = parse_name_numbers(columns), parse_name_numbers(labels)
    if column_numbers != label_numbers and sorted(column_numbers) == sorted(label_numbers):
        raise InputError(
            t"{source} has the items {format_values(labels, 3)} and the responses have "
            t"{format_values(columns, 3)}, so matching by number and by position differ. Give the "
            t"items the names of the response columns."
        )


def find_column(table: pd.DataFrame, requested: object, argument: str) -> str:
    """Return the name of the one column of `table` that matches `requested`."""
    name = to_str(requested)
    matches = match_names(table.columns, name)
    if len(matches) != 1:
        reason = f"could mean {format_values(matches)}" if matches else "names no column"
        raise InputError(
            t"`{argument}` {name!r} {reason}. The columns are {format_values(table.columns, 20)}."
        )
    return matches[0]


def find_columns(table: pd.DataFrame, requested: VectorLike, argument: str) -> list[str]:
    """Return the columns that `requested` names.

    Commas separate names, and * and ? are wildcards, unless a column has that very name.
    """
    values = [requested] if isinstance(requested, str) else parse_str_list(requested, argument)
    names, columns = [], []
    for value in values:
        names += [value] if match_names(table.columns, value) else parse_str_list(value, argument)
    for name in names:
        matches = []
        if not match_names(table.columns, name):
            pattern = normalize_name(name)
            matches = [column for column in table if fnmatchcase(normalize_name(column), pattern)]
        columns += list(map(str, matches)) or [find_column(table, name, argument)]
    return columns
