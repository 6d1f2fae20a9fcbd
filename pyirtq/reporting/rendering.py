"""Rendering of a report as one HTML page and as a workbook of the same tables."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pyirtq.core.checks import make_unique
from pyirtq.core.errors import InputError, record_warnings
from pyirtq.io.export import write_xlsx
from pyirtq.io.html import write_page
from pyirtq.rcompat.rounding import round_like_r
from pyirtq.reporting.builder import ReportBuilder, ReportFigure, ReportTable, choose_decimals

type Provenance = Mapping[str, Mapping[str, str]]
"""Library versions and input hashes, by heading and name."""

DECISIONS_SHEET = "Needs a decision"
_MAX_PAGE_COLUMNS = 20
_MIN_P = 0.001
_IMAGE_DPI, _DISPLAY_DPI = 130, 85


def write_html(path: Path, builder: ReportBuilder, provenance: Provenance) -> None:
    """Write the self-contained page to `path`."""
    sections = {
        heading: [
            _render_figure(element) if isinstance(element, ReportFigure) else _render_table(element)
            for element in elements
            if isinstance(element, ReportFigure) or element.max_page_rows
        ]
        for heading, elements in builder.get_sections().items()
    }
    write_page(
        path,
        "pyirtq.reporting",
        "report.html",
        title=builder.title,
        remarks=builder.remarks,
        facts=builder.facts,
        notes=builder.notes,
        decisions=_tabulate_decisions(builder),
        sections={heading: elements for heading, elements in sections.items() if elements},
        provenance=provenance,
    )


def write_workbook(path: Path, builder: ReportBuilder, provenance: Provenance) -> None:
    """Write each table, unrounded, to a sheet of the workbook at `path`."""
    elements = (element for section in builder.get_sections().values() for element in section)
    tables = [element for element in elements if isinstance(element, ReportTable)]
    sheets = {DECISIONS_SHEET: _tabulate_decisions(builder)}
    for title, table in zip(make_unique([table.title for table in tables]), tables, strict=True):
        is_highlighted = any(table.highlighted)
        sheets[title] = (
            table.rows.assign(Marked=table.highlighted) if is_highlighted else table.rows
        )
    if notes := builder.remarks + builder.notes:
        sheets["Notes"] = pd.DataFrame({"Note": notes})
    for heading, values in provenance.items():
        sheets[heading] = pd.DataFrame(values.items(), columns=["Name", "Value"])
    write_xlsx(sheets, path)


def _tabulate_decisions(builder: ReportBuilder) -> pd.DataFrame:
    return pd.DataFrame(builder.list_decisions(), columns=["Subject", "Finding", "To decide"])


def _render_table(table: ReportTable) -> dict[str, Any]:
    rows = table.rows.iloc[: table.max_page_rows, :_MAX_PAGE_COLUMNS].apply(_format_column)
    note = table.note
    if omitted_count := len(table.rows) - len(rows):
        note += f" {omitted_count:,} more rows are in the workbook."
    if (omitted_count := table.rows.shape[1] - _MAX_PAGE_COLUMNS) > 0:
        note += f" {omitted_count:,} more columns are in the workbook."
    return {
        "title": table.title,
        "note": note,
        "rows": rows,
        "numeric": [_is_number(column) for _, column in table.rows.items()],
        "highlighted": table.highlighted,
    }


def _is_number(column: pd.Series[Any]) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def _format_column(column: pd.Series[Any]) -> pd.Series[Any]:
    if pd.api.types.is_bool_dtype(column):
        return column.map({True: "yes", False: "no"})
    if not _is_number(column):
        return column
    values, decimals = column.astype(float), choose_decimals(column)
    if "%" not in str(column.name) and column.name != "p" and values.dropna().mod(1).eq(0).all():
        decimals = 0
    rounded = pd.Series(round_like_r(values.to_numpy(), decimals), column.index)
    texts = rounded.map(f"{{:z,.{decimals}f}}".format, na_action="ignore").astype(object)
    return texts.mask(values < _MIN_P, f"< {_MIN_P}") if column.name == "p" else texts


def _render_figure(figure: ReportFigure) -> dict[str, Any]:
    image = io.BytesIO()
    with record_warnings(emit=False):
        try:
            plot = figure.make_plot()
        except InputError as error:
            return {"title": figure.title, "note": f"Not drawn. {error}"}
        plot.save(image, format="png", dpi=_IMAGE_DPI, verbose=False, limitsize=False)
    width = round(plot.theme.getp("figure_size")[0] * _DISPLAY_DPI)
    png = base64.b64encode(image.getvalue()).decode()
    return {"title": figure.title, "note": figure.note, "png": png, "width": width}
