"""The report's section for results that have no section of their own."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
lazy from plotnine import ggplot

from pyirtq.core.checks import make_unique
from pyirtq.core.result import Result
from pyirtq.io.assessment.exam import Exam
from pyirtq.reporting.builder import Heading, ReportBuilder
lazy from pyirtq.plots.dispatch import find_plot_function

_HEADING: Heading = "Other results"
_MAX_PAGE_ROWS = 40
_MAX_TABLES = 12
_MAX_ELEMENTS = 200_000
_MAX_SHEET_COLUMNS = 16_000


def add_plot(plot: ggplot, builder: ReportBuilder) -> None:
    """Add a plot that the caller made."""
    builder.add_figure(_HEADING, plot.labels.title or "Figure", lambda: plot)


def add_exam(exam: Exam, builder: ReportBuilder) -> None:
    """Add how the columns of a response file were read. The report holds no responses."""
    labels = {"column": "Column", "role": "Read as", "reason": "Reason"}
    note = exam.to_string().partition("\n")[0]
    builder.add_table(_HEADING, "Response file", exam.columns, labels, f"{note}.")


def add_other_result(result: Any, builder: ReportBuilder) -> None:
    """Add the plot of `result`, if it has one, and its components as tables."""
    title = "Table" if isinstance(result, pd.DataFrame) else "Values"
    if isinstance(result, Result):
        title = re.sub("(?<=[a-z])(?=[A-Z])", " ", type(result).__name__).capitalize()
        if find_plot_function(type(result)):
            builder.add_figure(_HEADING, title, result.plot)
    elif isinstance(result, pd.DataFrame) and {"id", "model", "par.1"} <= set(result):
        title = "Item table"

    leaves = sorted(_iterate_leaves(result), key=lambda leaf: len(leaf[0]))
    scalars = {", ".join(path) or "Value": value for path, value in leaves if np.isscalar(value)}
    if scalars:
        texts = [
            f"{value:.6g}" if isinstance(value, float) else str(value) for value in scalars.values()
        ]
        rows = pd.DataFrame({"Name": list(scalars), "Value": texts})
        builder.add_table(_HEADING, title, rows, max_page_rows=_MAX_PAGE_ROWS)
    arrays = [(path, value) for path, value in leaves if not np.isscalar(value)]
    for number, (path, value) in enumerate(arrays[:_MAX_TABLES], 1):
        table, note = _to_table(value), ""
        if table.size > _MAX_ELEMENTS or table.shape[1] > _MAX_SHEET_COLUMNS:
            note = f"The start of {len(table):,} rows and {table.shape[1]:,} columns."
            table = table.iloc[:, :_MAX_SHEET_COLUMNS]
            table = table.head(_MAX_ELEMENTS // table.shape[1])
        if number == _MAX_TABLES < len(arrays):
            note += f" {len(arrays) - number:,} more components are omitted."
        name = f"{title}: {', '.join(path)}" if path else title
        builder.add_table(_HEADING, name, table, note=note, max_page_rows=_MAX_PAGE_ROWS)


def _iterate_leaves(
    value: Any, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the scalars, arrays and tables in `value`, each with its path of keys."""
    if isinstance(value, Mapping):
        for key, element in value.items():
            yield from _iterate_leaves(element, (*path, str(key)))
    elif isinstance(value, np.ndarray) and value.ndim == 0:
        yield path, value.item()
    elif np.isscalar(value) or isinstance(value, pd.DataFrame | pd.Series | np.ndarray):
        yield path, value


def _to_table(value: Any) -> pd.DataFrame:
    """Return `value` with unique text as column names, and its row labels as a first column."""
    if isinstance(value, np.ndarray):
        table = pd.DataFrame(value.reshape(len(value), -1) if value.size else None)
        table.columns = pd.RangeIndex(1, table.shape[1] + 1)
    else:
        table = pd.DataFrame(value)
    if not isinstance(table.index, pd.RangeIndex):
        table = table.rename_axis([name or "Row" for name in table.index.names])
        table = table.reset_index(allow_duplicates=True)
    return table.set_axis(make_unique(list(map(str, table.columns))), axis=1)
