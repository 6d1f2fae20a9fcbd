"""flexMIRT's -sco.txt file: a line per examinee, in a layout that depends on the method."""

from typing import NoReturn

import numpy as np
import pandas as pd

from pyirtq.core.checks import make_numbered_names
from pyirtq.core.result import Result
from pyirtq.core.types import Array, Floats, Ints
from pyirtq.io.vendors.lines import OutputLines


class FlexmirtScores(Result):
    """One group's abilities `theta` and standard errors `se`.

    With several factors, `theta` is a table and `se` is None.
    """

    theta: Floats | pd.DataFrame
    se: Floats | None


class FlexmirtIteratedScores(FlexmirtScores):
    """MAP or ML abilities `theta` and `se`, with each examinee's iteration count `iter`."""

    iter: Ints


class FlexmirtImputations(FlexmirtScores):
    """Posterior draws `theta`, with the number of each draw in `imputation`; `se` is None."""

    imputation: Ints


def read_scores(lines: OutputLines, n_factors: int) -> dict[str, FlexmirtScores]:
    """Return the groups in `lines` as Group1, Group2, ..."""
    first_fields = lines.texts[0].split()
    min_fields = 3 + n_factors
    if len(first_fields) < min_fields or (n_factors == 1 and len(first_fields) > 5):
        lines.raise_error(0, t"n_factor={n_factors} does not match {len(first_fields)} fields")
    is_imputed = first_fields[2].isdecimal() and len(first_fields) == min_fields
    has_iterations = not is_imputed and (
        len(first_fields) == 5 if n_factors == 1 else first_fields[2].isdecimal()
    )

    integer_names = (
        ["imputation", "group", "id"] if is_imputed else ["group", "id", *["iter"] * has_iterations]
    )
    estimate_names = make_numbered_names(
        "X", len(first_fields) - len(integer_names), start=len(integer_names) + 1
    )
    # An id may be any text. It isn't returned, so one character suffices.
    fields = [(name, "U1" if name == "id" else "i8") for name in integer_names]
    records = _parse_records(lines, np.dtype(fields + [(name, "f8") for name in estimate_names]))

    def build_scores(group_records: Array) -> FlexmirtScores:
        columns = {name: group_records[name].copy() for name in estimate_names[:n_factors]}
        theta = columns[estimate_names[0]] if n_factors == 1 else pd.DataFrame(columns)
        if is_imputed:
            return FlexmirtImputations(
                theta=theta, se=None, imputation=group_records["imputation"].copy()
            )
        if n_factors > 1:
            return FlexmirtScores(theta=theta, se=None)
        se = group_records[estimate_names[1]].copy()
        if has_iterations:
            return FlexmirtIteratedScores(theta=theta, se=se, iter=group_records["iter"].copy())
        return FlexmirtScores(theta=theta, se=se)

    order = np.argsort(records["group"], kind="stable")
    numbers, starts = np.unique(records["group"][order], return_index=True)
    groups = np.split(records.take(order), starts[1:])
    return {
        f"Group{number}": build_scores(group_records)
        for number, group_records in zip(numbers, groups, strict=True)
    }


def _parse_records(lines: OutputLines, fields: np.dtype[np.void]) -> Array:
    try:
        records = np.loadtxt(lines.texts, dtype=fields, comments=None, ndmin=1)
    except ValueError:
        _raise_first_invalid_line(lines, fields)
    decimals = [len(text.split()[-1].partition(".")[2]) for text in lines.texts[-3:]]
    if len(decimals) == 3 and decimals[0] == decimals[1] > decimals[2]:
        lines.raise_error(-1, "the file ends within a number")
    return records


def _raise_first_invalid_line(lines: OutputLines, fields: np.dtype[np.void]) -> NoReturn:
    """Find the first line that does not parse as `fields` by bisection, and raise InputError."""
    lower, upper = 0, len(lines)
    while upper - lower > 1:
        middle = (lower + upper) // 2
        try:
            np.loadtxt(lines.texts[lower:middle], dtype=fields, comments=None)
            lower = middle
        except ValueError:
            upper = middle
    lines.raise_error(
        lower, f"{len(fields.descr)} numbers are expected, with the group and counts as integers"
    )
