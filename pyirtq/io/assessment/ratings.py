"""`read_ratings`: a standard-setting panel's ratings, wide or long."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from pyirtq.classical.answers import normalize_code
from pyirtq.core.calls import public
from pyirtq.core.checks import make_numbered_names
from pyirtq.core.errors import InputError, PyirtqWarning, record_warnings
from pyirtq.core.messages import Message, format_values, make_hint, to_message
from pyirtq.core.result import Result
from pyirtq.core.types import VectorLike
from pyirtq.io.assessment.names import (
    compile_name_matcher,
    find_column,
    find_columns,
    normalize_name,
    parse_str_list,
)
from pyirtq.io.assessment.recoding import CodeMap, parse_code_map, recode_column
from pyirtq.io.assessment.source import TableSource, check_no_summary_rows, check_numeric_column
from pyirtq.io.source import PathLike

_is_est_name = compile_name_matcher("est")
_is_item_name = compile_name_matcher(r"item(id|name|no)?|id")
_is_rater_name = compile_name_matcher(r"(rater|judge|panelist)(id|name)?|person")
_is_numbered_judge_name = compile_name_matcher(r"(judge|panell?ist|expert|sme)\d+")
_is_rating_name = compile_name_matcher("rating")
_is_level_name = compile_name_matcher("level|stage")
_is_round_name = compile_name_matcher("round")
_is_derived_name = compile_name_matcher(
    r".*(mean|median|modal|mode|average|consensus|agreement|comments?|notes?)(of)?(raters?)?"
)


class RatingTable(Result):
    """The contents of a ratings file, and how it was read.

    Attributes
    ----------
    table : pandas.DataFrame
        The file's table, with levels spelled as declared and NA for no rating.
    arguments : dict
        The keyword arguments of the cut functions that name the columns and levels, as in
        `computeCutsIDM(ratings.table, **ratings.arguments)`.
    notes, warnings : list
        What was inferred, and the warnings that reading emitted. `report` repeats both.
    files : list of pathlib.Path
        The file that was read.
    """

    table: pd.DataFrame
    arguments: dict[str, Any]
    notes: list[Message]
    warnings: list[PyirtqWarning]
    files: list[Path]

    @property
    def has_difficulties(self) -> bool:
        """Whether `table` has a column of item difficulties."""
        return self.arguments["est_col"] in self.table


@public
def read_ratings(
    path: PathLike | pd.DataFrame,
    *,
    levels: VectorLike = None,
    unrated: VectorLike = None,
    recode: CodeMap = None,
    est: str | None = None,
    item: str | None = None,
    raters: VectorLike = None,
    rater: str | None = None,
    rating: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | int | str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> RatingTable:
    """Read a panel's ratings from a table with a row per item, per rating or (Bookmark) per rater.

    Parameters
    ----------
    path : str, path or pandas.DataFrame
        Any file that `read_table` opens. In a workbook, a sheet named "Ratings" is preferred.
    levels : list of str, optional
        The labels of the levels, lowest first. They match in any letter case.
    unrated : scalar or vector, optional
        Codes for no rating.
    recode : dict or str, optional
        Replacements for the ratings, as in "0=1,1=2,9=NA". They apply before `levels`.
    est, item : str, optional
        The columns of item difficulties and item ids; by default "est" and "item".
    raters : list of str, optional
        With a row per item, the raters' columns; by default those with "rater" in their name,
        or named like Judge1 or Panelist1.
    rater, rating : str, optional
        With a row per rating, the columns of the rater and the level; by default "rater" and
        "rating".
    sep, decimal, header, sheet, encoding : optional
        As in `read_table`.

    Returns
    -------
    RatingTable
        The input of `compute_cuts` and `analyze_exam`.

    Examples
    --------
    >>> from pyirtq import load_rating_panel, read_ratings
    >>> read_ratings(load_rating_panel()).arguments
    {'est_col': 'est', 'item_id_col': 'item', 'rater_cols': ['Rater1', 'Rater2']}
    """
    source = TableSource(path, sep, decimal, header, sheet, encoding)
    labels, unrated_codes = parse_str_list(levels, "levels"), parse_str_list(unrated, "unrated")
    code_map = parse_code_map(recode)
    text_columns = {normalize_name(name) for name in (item, rater) if name is not None}
    with record_warnings() as warnings:
        table = source.read_table(
            lambda name: normalize_name(name) in text_columns or _is_item_name(name),
            default_sheet="ratings",
        )

    arguments: dict[str, Any] = {
        "est_col": _resolve_column(table, est, "est", _is_est_name) or "est"
    }
    if item_column := _resolve_column(table, item, "item", _is_item_name):
        arguments["item_id_col"] = item_column
        check_no_summary_rows(table[item_column], source)
    other_columns = [name for name in table.columns if name not in arguments.values()]
    arguments |= _resolve_rating_columns(table, other_columns, raters, rater, rating)
    if arguments["est_col"] in table:
        check_numeric_column(table[arguments["est_col"]], source)
    for name in arguments.get("rater_cols") or filter(None, [arguments.get("rating_col")]):
        if code_map:
            unrated_map = dict.fromkeys(map(normalize_code, unrated_codes), "")
            table[name] = recode_column(table[name], code_map | unrated_map).to_numpy()
        table[name] = _recode_ratings(table[name], labels, [] if code_map else unrated_codes)
    if labels:
        is_numbered = labels == make_numbered_names("", len(labels))
        arguments["rating_levels"] = list(map(int, labels)) if is_numbered else labels

    notes = []
    unused = [name for name in other_columns if name not in arguments.get("rater_cols", [name])]
    unused = [name for name in unused if not (_is_level_name(name) or _is_round_name(name))]
    if unused and raters is None:
        hint = make_hint("override", t"`raters` overrides this.")
        notes.append(to_message(t"Not read as raters: {format_values(unused)}. {hint}"))
    return RatingTable(
        table=table, arguments=arguments, notes=notes, warnings=warnings, files=source.files
    )


def to_rating_table(ratings: RatingTable | PathLike | pd.DataFrame) -> RatingTable:
    """Return `ratings`, after reading it with the default options if it is a file or table."""
    return ratings if isinstance(ratings, RatingTable) else read_ratings(ratings)


def _resolve_column(
    table: pd.DataFrame, requested: str | None, argument: str, is_default: Callable[[str], bool]
) -> str | None:
    """Return the column `requested`, or else the first one whose name satisfies `is_default`."""
    if requested is not None:
        return find_column(table, requested, argument)
    return next(filter(is_default, table.columns), None)


def _resolve_rating_columns(
    table: pd.DataFrame,
    candidates: list[str],
    raters: VectorLike,
    rater: str | None,
    rating: str | None,
) -> dict[str, Any]:
    """Return `rater_id_col` and `rating_col` for a long table, or `rater_cols` for a wide one.

    A table of bookmarks, with a row per rater, gives only `rater_id_col`.
    """
    rater_column = _resolve_column(table, rater, "rater", _is_rater_name)
    rating_column = _resolve_column(table, rating, "rating", _is_rating_name)
    rating_column = rating_column or next(filter(_is_level_name, table.columns), None)
    rater_columns = find_columns(table, raters, "raters")
    is_declared_long = rater is not None or rating is not None
    if rater_column and rating_column and (is_declared_long or not rater_columns):
        return {"rater_id_col": rater_column, "rating_col": rating_column}
    if rater_column and not rater_columns and (rater is not None or _has_one_rater_column(table)):
        return {"rater_id_col": rater_column}
    if is_declared_long:
        raise InputError(t"With a row per rating, give both `rater` and `rating`.")
    rater_columns = rater_columns or [
        name
        for name in candidates
        if "rater" in normalize_name(name) or _is_numbered_judge_name(name)
        if not _is_derived_name(name)
    ]
    if not rater_columns:
        raise InputError(
            t"No column has 'rater' in its name ({format_values(table.columns, 20)}). Name the "
            t"raters' columns in `raters` or, with a row per rating, give `rater` and `rating`."
        )
    return {"rater_cols": rater_columns}


def _has_one_rater_column(table: pd.DataFrame) -> bool:
    return sum("rater" in normalize_name(name) for name in table.columns) <= 1


def _recode_ratings(
    ratings: pd.Series[Any], levels: list[str], unrated: list[str]
) -> pd.Series[Any]:
    """Respell `ratings` as in `levels`, and replace the `unrated` codes with NA."""
    replacements: dict[str, str | None] = {normalize_name(level): level for level in levels}
    if len(replacements) < len(levels) or pd.api.types.is_numeric_dtype(ratings):
        replacements = {}
    replacements |= dict.fromkeys(map(normalize_name, unrated))
    if not replacements:
        return ratings
    recoded = ratings.map(lambda value: replacements.get(normalize_name(value), value))
    numeric = pd.to_numeric(recoded, errors="coerce")
    return numeric if numeric.count() == recoded.count() else recoded
