"""`read_table` and its dispatch by file format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_float, check_int, check_positions
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value
from pyirtq.io.source import PathLike, check_encoding, check_input_file
from pyirtq.io.tables import typed_tables
from pyirtq.io.tables.delimited import read_delimited
from pyirtq.io.tables.layout import Header
from pyirtq.io.tables.type_inference import TypeOptions, infer_types
lazy from pyirtq.io.tables.workbook import read_workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
R_SUFFIXES = (".rds", ".rda", ".rdata")
TYPED_SUFFIXES = (*R_SUFFIXES, *typed_tables.READSTAT_FORMATS, ".parquet")
_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class LayoutOptions:
    """The caller's options for the layout of a file; None means infer."""

    sep: str | None = None
    header: Header = None
    sheet: str | int | None = None
    encoding: str | None = None
    default_sheet: str | None = None
    """Without `sheet`, the sheet of this name is read if it exists."""
    pad_rows: bool = False
    """Whether the rows of a text file without a header may differ in length."""


@public
def read_table(
    path: PathLike,
    *,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    header: bool | int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table: CSV, TSV, Excel, SPSS, Stata, SAS, Parquet, or a data frame saved by R.

    The suffix selects the format. Any other than .xlsx, .xlsm, .xls, .sav, .zsav, .dta,
    .sas7bdat, .xpt, .parquet, .rds, .rda and .RData means text. Text, SPSS, Stata and SAS files
    may be compressed. The separator, the decimal mark and the header row are inferred. If one is
    ambiguous, the error names the argument to pass.

    Parameters
    ----------
    path : str or path
    sep : str, optional
        The character between cells. A space stands for any number of spaces.
    decimal : {".", ","}, optional
        The decimal mark.
    header : bool or int, optional
        Whether there is a row of column names, or the number of that row, counted from 1.
    sheet : str or int, optional
        The sheet of a workbook, or the table of an R file, by name or counted from 1.
    encoding : str, optional
        The encoding of a text file that is not in UTF-8, UTF-16 or Windows-1252, such as "cp1251".

    Returns
    -------
    pandas.DataFrame
        A column of numbers is numeric, of TRUE and FALSE logical; any other is text, so that
        007, T and F stay as they are. Empty cells, NA and codes that the file declares missing
        are missing, empty rows are dropped, and R's row names become the index. Columns without
        names are V1, V2, ... An answer key above the header is in `attrs["key"]`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pyirtq import read_table
    >>> file = pathlib.Path(tempfile.mkdtemp(), "scores.csv")
    >>> _ = file.write_text("Spring exam;;\\nid;q1;theta\\n007;T;0,25\\n012;F;-1,5\\n")
    >>> read_table(file)
        id q1  theta
    0  007  T   0.25
    1  012  F  -1.50
    """
    layout = parse_layout_options(sep, header, sheet, encoding)
    decimal_mark = None if decimal is None else check_choice(decimal, "decimal", (".", ","))
    return open_table(check_input_file(path, "path"), layout, TypeOptions(decimal=decimal_mark))


def parse_layout_options(
    sep: str | None, header: Header, sheet: str | int | None, encoding: str | None = None
) -> LayoutOptions:
    """Validate the layout arguments of `read_table`."""
    if sep is not None and not (
        isinstance(sep, str) and len(sep) == 1 and sep.isascii() and sep not in '"\r\n\0'
    ):
        raise InputError(t"`sep` is {format_value(sep)}; give one character, such as ';' or '\\t'.")
    if header is not None and not isinstance(header, bool):
        header = int(check_positions(check_float(header, "header"), "header", 10_000)[0]) + 1
    if sheet is not None and not isinstance(sheet, str):
        sheet = check_int(sheet, "sheet")
    return LayoutOptions(sep, header, sheet, check_encoding(encoding))


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix of `path`, which is ".dta" for "a.dta.gz" too."""
    inner_suffix = Path(path.stem).suffix.lower()
    is_compressed = path.suffix.lower() in _COMPRESSION_SUFFIXES
    if is_compressed and inner_suffix in typed_tables.READSTAT_FORMATS:
        return inner_suffix
    return path.suffix.lower()


def is_text_file(path: Path) -> bool:
    """Return whether the suffix of `path` selects text."""
    return get_format_suffix(path) not in (*WORKBOOK_SUFFIXES, *TYPED_SUFFIXES)


def open_table(path: Path, layout: LayoutOptions, type_options: TypeOptions) -> pd.DataFrame:
    """Read the table in the existing file `path`."""
    suffix = get_format_suffix(path)
    for name, value, is_applicable in (
        ("sep", layout.sep, is_text_file(path)),
        ("header", layout.header, suffix not in TYPED_SUFFIXES),
        ("sheet", layout.sheet, suffix in (*WORKBOOK_SUFFIXES, *R_SUFFIXES)),
    ):
        if value is not None and not is_applicable:
            raise InputError(t"`{name}` does not apply to the format of {path}; omit it.")

    if suffix in R_SUFFIXES:
        return typed_tables.read_r_table(path, layout.sheet)
    if suffix in typed_tables.READSTAT_FORMATS:
        return typed_tables.read_statistical_file(path, suffix, layout.encoding)
    if suffix == ".parquet":
        return typed_tables.read_parquet(path)
    if suffix in WORKBOOK_SUFFIXES:
        table = read_workbook(path, layout.sheet, layout.header, layout.default_sheet)
        return infer_types(table, type_options)
    return infer_types(
        read_delimited(path, layout.sep, layout.header, layout.encoding, layout.pad_rows),
        type_options,
    )
