"""The columns of an item bank of J items, found by patterns of their names."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_float_array
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Bools, Floats
from pyirtq.io.assessment.names import compile_name_matcher
from pyirtq.io.assessment.source import check_numeric_column

_is_statistic_name = compile_name_matcher(
    r"se.*|.*(se|err|error|fit|msq|mnsq|bis|biserial|corr|correlation|time|weight|mean|sd)"
    r"|d|p|pval(ue)?|r|rit|rir"
)


class BankTable:
    """A table indexed by item id, which records the columns that were looked up."""

    def __init__(self, table: pd.DataFrame, source: object) -> None:
        self.table, self.source = table, source
        self.matched_names: set[str] = set()

    def find_name(self, *patterns: str) -> str | None:
        """Return the column that matches the first pattern that has a match."""
        for pattern in patterns:
            is_match = compile_name_matcher(f"(irt|par(am)?)?({pattern})(par(am(eter)?)?|value)?")
            names = [name for name in self.table.columns if is_match(_remove_parentheses(name))]
            self.matched_names.update(names)
            if len(names) > 1:
                raise InputError(
                    t"{self.source} has the columns {format_values(names)} for one parameter. "
                    t"Delete or rename all but one."
                )
            if names:
                return names[0]
        return None

    def read_values(self, *patterns: str) -> Floats:
        """Return the (J,) numbers of a column, which are NaN if there is no such column."""
        if (name := self.find_name(*patterns)) is None:
            return np.full(len(self.table), np.nan)
        check_numeric_column(self.table[name], self.source)
        return check_float_array(self.table[name], name, allow_na=True, allow_inf=True)

    def read_series(self, stem: str) -> Floats:
        """Return the (J, any) columns that are named `stem` and numbered from 1."""
        columns: list[Floats] = []
        while self.find_name(pattern := f"({stem})0?{len(columns) + 1}"):
            columns.append(self.read_values(pattern))
        return np.reshape(columns, (-1, len(self.table))).T

    def read_constant(self, name: str) -> float:
        """Return the one value in the column `name`, the scaling constant."""
        check_numeric_column(self.table[name], self.source)
        if len(constants := np.unique(self.table[name].dropna().to_numpy(dtype=float))) != 1:
            raise InputError(
                t"The column {name} of {self.source} has the values {format_values(constants)}; "
                t"give one scaling constant."
            )
        return float(constants[0])

    def warn_about_unmatched_columns(self, absent_parameter: str) -> None:
        """Warn of the columns of decimals that may hold `absent_parameter` under another name."""
        names = [
            name
            for name, column in self.table.select_dtypes(float).items()
            if name not in self.matched_names and not _is_statistic_name(name)
            if (column % 1 > 0).any()
        ]
        if names:
            warn(
                t"{self.source} has no {absent_parameter}, and its column {format_values(names)} "
                t"is not used. If that is an item parameter, rename it to a, b or c.",
                DataWarning,
            )

    def check_items(self, invalid: Bools, reason: str) -> None:
        """Raise InputError for the items in `invalid`."""
        if invalid.any():
            items = format_values(self.table.index[invalid])
            raise InputError(t"In {self.source}, item {items} has {reason}.")


def filter_names(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """Return the `names` that match one of `patterns`, in the order of `patterns`."""
    return [name for pattern in patterns for name in filter(compile_name_matcher(pattern), names)]


def _remove_parentheses(name: str) -> str:
    """Return "Slope" for "Slope (a)", but keep a name such as "a (SE)"."""
    return re.sub(r"(?i)(?<=\w{3}) *\([a-dg]\)$", "", name)
