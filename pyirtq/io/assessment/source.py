"""The table behind a reader: its file, its layout options and the checks that all readers share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pyirtq.core.checks import check_choice, check_in_memory, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.io.assessment.names import compile_name_matcher, normalize_name
from pyirtq.io.source import PathLike, check_input_file, to_path
from pyirtq.io.tables.layout import is_number
from pyirtq.io.tables.reader import open_table, parse_layout_options
from pyirtq.io.tables.type_inference import TypeOptions

_SEPARATOR_ALIASES = frozendict({"tab": "\t", "\\t": "\t", "space": " "})
_is_summary_label = compile_name_matcher(r"(grand|sub)?totals?:?|sum:?|mean:?|average:?")


@dataclass(frozen=True, eq=False)
class TableSource:
    """A file or DataFrame, with the layout options of `read_table`. `str` gives its name."""

    path: PathLike | pd.DataFrame
    sep: str | None = None
    decimal: str | None = None
    header: bool | int | str | None = None
    sheet: str | int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_in_memory(self.path, "path")

    def __str__(self) -> str:
        return "the DataFrame" if isinstance(self.path, pd.DataFrame) else str(self.path)

    @property
    def files(self) -> list[Path]:
        """The path in a list, which is empty for a DataFrame."""
        return [] if isinstance(self.path, pd.DataFrame) else [to_path(self.path, "path")]

    def read_table(
        self,
        keep_text: Callable[[str], bool] = lambda name: False,
        *,
        compact: bool = False,
        keep_spaces: bool = False,
        pad_rows: bool = False,
        default_decimal: str | None = None,
        default_sheet: str | None = None,
    ) -> pd.DataFrame:
        """Return the table with unique `str` column names and at least one row.

        Columns whose name satisfies `keep_text` are not converted to numbers. `default_decimal`
        and `default_sheet` apply where the `decimal` and `sheet` options are None.
        """
        if isinstance(self.path, pd.DataFrame):
            table = self.path
        else:
            decimal = default_decimal
            if self.decimal is not None:
                decimal = check_choice(self.decimal, "decimal", (".", ","))
            sep = _SEPARATOR_ALIASES.get(self.sep, self.sep) if isinstance(self.sep, str) else None
            layout = parse_layout_options(
                sep or self.sep, _parse_header(self.header), self.sheet, self.encoding
            )
            table = open_table(
                check_input_file(self.path, "path"),
                replace(layout, default_sheet=default_sheet, pad_rows=pad_rows),
                TypeOptions(decimal, keep_text, compact, keep_spaces=keep_spaces),
            )
        names = list(map(to_str, table.columns))
        check_no_duplicates(names, self)
        if table.empty:
            raise InputError(t"{self} has no data. Check that it is the right file.")
        return table.set_axis(names, axis="columns")


def _parse_header(header: bool | int | str | None) -> bool | int | None:
    if not isinstance(header, str):
        return header
    if normalize_name(header) == "none":
        return False
    if not header.isdecimal() or not int(header[:9]):
        raise InputError(t"`header` is {header!r}; give a row number, counted from 1, or 'none'.")
    return int(header[:9])


def check_no_duplicates(labels: list[str], source: object) -> None:
    """Raise InputError if a value occurs more than once in `labels`."""
    index = pd.Index(labels)
    if index.has_duplicates:
        duplicates = format_values(index[index.duplicated()].unique())
        raise InputError(t"{source} repeats {duplicates}; give each only once.")


def check_numeric_column(column: pd.Series[Any], source: object) -> None:
    """Raise InputError at the first value of `column` that is not a number in any notation."""
    if not pd.api.types.is_numeric_dtype(column):
        for row_number, value in enumerate(column, start=1):
            if isinstance(value, str) and not is_number(value):
                raise InputError(
                    t"{source} has {format_value(value)} in column {column.name!r}, row "
                    t"{row_number} below the header. Replace it with a number."
                )


def check_no_summary_rows(labels: pd.Index[Any] | pd.Series[Any], source: object) -> None:
    """Raise InputError if one of the first or last `labels` is "Total", "Mean" or similar."""
    for label in filter(_is_summary_label, (*labels.array[:3], *labels.array[-5:])):
        raise InputError(t"{source} has the summary row {label!r}; delete it.")
