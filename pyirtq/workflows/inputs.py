"""The arguments that several workflows share: saved results, cuts and background columns."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pyirtq.core.checks import check_float, check_float_array, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.io.assessment.names import find_column, match_names, normalize_name, parse_str_list
from pyirtq.io.assessment.source import TableSource
from pyirtq.io.source import PathLike, check_input_file, read_text
lazy from pyirtq.cuts.parsing import parse_cuts
lazy from pyirtq.cuts.result import RAW_SCALE, SCALE_KEY, CutsResult
lazy from pyirtq.io.assessment.exam import Exam
lazy from pyirtq.io.assessment.items import ItemsLike, read_items
lazy from pyirtq.io.r_files import read_r
lazy from pyirtq.irt.parse import Fitted

type CutsLike = VectorLike | TableLike | Result | PathLike

type Scale = tuple[float, float]
"""The slope and intercept that map ability to a reporting scale."""

ABILITY_SCALE: Scale = (1.0, 0.0)
_SCALE_KINDS = ("ability", "difficulty", RAW_SCALE)


def drop_none(**arguments: Any) -> dict[str, Any]:
    """Return the `arguments` that are not None, so that the callee's defaults apply."""
    return {name: value for name, value in arguments.items() if value is not None}


def list_files(*values: object) -> list[Path]:
    """Return those of `values` that name a file."""
    paths = (value for value in values if isinstance(value, str | os.PathLike))
    return [Path(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113 (never raises)


def read_fit_or_items(items: ItemsLike, encoding: str | None = None) -> pd.DataFrame | Fitted:
    """Return `read_items(items)`, or the whole fit if `items` is one or is its .rds file."""
    if isinstance(items, str | os.PathLike) and Path(items).suffix.lower() == ".rds":
        content = read_r(items)
        items = content if isinstance(content, Fitted) else items
    return items if isinstance(items, Fitted) else read_items(items, encoding=encoding)


def read_cuts(cuts: CutsLike) -> Any:
    """Return `cuts` as `parse_cuts` takes them. Text is a list of numbers or a file name."""
    if isinstance(cuts, str | os.PathLike):
        text = os.fspath(cuts)
        try:
            cuts = [float(token) for token in parse_str_list(text, "cuts")]
        except ValueError:
            if not (Path(text).suffix[1:].isalpha() or list_files(text)):
                raise InputError(
                    t"`cuts` is {text!r}; give numbers between commas, such as -0.5,0.8, or "
                    t"the name of a file."
                ) from None
            cuts = _read_cuts_file(check_input_file(text, "cuts"))
    parse_cuts(cuts)
    return cuts


def _read_cuts_file(path: Path) -> Any:
    match path.suffix.lower():
        case ".rds":
            content = read_r(path)
            if isinstance(content, CutsResult):
                _check_not_raw(content.scale_kind, path)
            is_plain_list = isinstance(content, Mapping) and not isinstance(content, Result)
            return content.get("cuts_summary", content) if is_plain_list else content
        case ".json":
            try:
                table = pd.DataFrame(json.loads(read_text(path))["cuts_summary"])
            except ValueError, TypeError, KeyError, RecursionError:
                raise InputError(t"{path} is not what `pyirtq cuts --out` writes.") from None
        case _:
            table = TableSource(path).read_table(default_sheet="cuts_summary")
    table = table.rename(columns=dict.fromkeys(match_names(table.columns, SCALE_KEY), SCALE_KEY))
    if SCALE_KEY not in table or "cut" in table:
        return table
    label = table.pop(SCALE_KEY).iloc[0]
    if (scale_kind := normalize_name(label)) not in _SCALE_KINDS:
        raise InputError(
            t"Column {SCALE_KEY} of {path} has {to_str(label)!r}; expected one of "
            t"{format_values(_SCALE_KINDS)}. Correct it, or delete the column."
        )
    _check_not_raw(scale_kind, path)
    cuts = table.iloc[0]
    cuts.attrs[SCALE_KEY] = scale_kind
    return cuts


def _check_not_raw(scale_kind: str, path: Path) -> None:
    if scale_kind == RAW_SCALE:
        raise InputError(
            t"{path} holds raw scores, which apply to the rated form only. Run `pyirtq cuts` again "
            t"with that form's item parameters."
        )


def get_cut_scale(cuts: Any, scale: Scale | None) -> Scale:
    """Return the scale of the result of `read_cuts`: `scale`, unless it holds abilities."""
    is_result = isinstance(cuts, CutsResult)
    scale_kind = cuts.scale_kind if is_result else getattr(cuts, "attrs", {}).get(SCALE_KEY)
    return ABILITY_SCALE if scale_kind == "ability" else scale or ABILITY_SCALE


def parse_scale(scale: VectorLike) -> Scale | None:
    """Return the slope and intercept in `scale`, or None if it is None."""
    if scale is None:
        return None
    slope, intercept = check_float_array(scale, "scale", length=2).tolist()
    return check_float(slope, "scale", above=0), intercept


def find_background_column(exam: Exam, name: object, argument: str) -> str:
    """Return the column of `exam.background` that `name` matches."""
    if match_names(exam.item_ids, to_str(name)):
        raise InputError(
            t"Column {name!r} of `{argument}` was read as an item; pass it to `read_exam` as "
            t"`ignore`."
        )
    return find_column(exam.background, name, argument)


def parse_weight_column(exam: Exam, weight: str | None) -> Floats | None:
    """Return the non-negative weights in the background column `weight`, if it is not None."""
    if weight is None:
        return None
    column = exam.background[find_background_column(exam, weight, "weight")]
    values = pd.to_numeric(column, errors="coerce").astype(float)
    if (invalid_mask := ~values.between(0, float("inf"), inclusive="left").to_numpy()).any():
        index = int(invalid_mask.argmax())
        value = "empty" if pd.isna(column.iloc[index]) else repr(to_str(column.iloc[index]))
        examinee = exam.ids[index] if exam.ids.name else f"in row {exam.ids[index] + 1}"
        raise InputError(
            t"`weight` {column.name!r} is {value} for the examinee {examinee} "
            t"({invalid_mask.sum()} such rows in all). Give every examinee a weight of 0 or more."
        )
    if not values.any():
        raise InputError(t"`weight` {column.name!r} is 0 for every examinee; name another column.")
    return values.to_numpy()
