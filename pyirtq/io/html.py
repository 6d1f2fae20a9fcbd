"""Self-contained HTML pages. Jinja escapes every value, so users' text stays text."""

import functools
from typing import Any

import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from pyirtq.core.printing import format_column
from pyirtq.io.output import write_atomically
from pyirtq.io.source import PathLike


def write_page(path: PathLike, package: str, template: str, **context: Any) -> None:
    """Render `template` from the templates of `package` to `path`; it may extend page.html."""
    page = _get_environment(package).get_template(template).render(context)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8")


@functools.cache
def _get_environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("pyirtq.io")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_columns"] = _format_columns
    return environment


def _format_columns(table: pd.DataFrame, digits: int) -> list[dict[str, Any]]:
    """Return the name, the formatted cells and the numeric flag of each column of `table`."""
    return [
        {
            "name": name,
            "numeric": pd.api.types.is_numeric_dtype(column),
            "cells": [
                "–" if is_missing else cell
                for cell, is_missing in zip(
                    format_column(column, digits), column.isna(), strict=True
                )
            ],
        }
        for name, column in table.items()
    ]
