"""Numbers and tables as R prints them. Wide tables are not wrapped."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

_MAX_PRINTED_ROWS = 60


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """Format `values` in one common notation with `digits` significant digits, as R's `format`.

    >>> format_numbers([0.87, 1, float("nan")]), format_numbers([1e-10, 0.5])
    (['0.87', '1.00', 'NA'], ['1e-10', '5e-01'])
    """
    numbers = [float(value) + 0.0 for value in values]
    precisions = [_measure_number(number, digits) for number in numbers if math.isfinite(number)]
    format_spec = ""
    if precisions:
        decimals = max(max(digit_count - 1 - exponent, 0) for digit_count, exponent in precisions)
        mantissa = max(digit_count - 1 for digit_count, _ in precisions)
        finite = [number for number in numbers if math.isfinite(number)]
        # R takes fixed notation unless scientific is narrower.
        format_spec = min(
            (f".{decimals}f", f".{mantissa}e"),
            key=lambda spec: max(len(format(number, spec)) for number in finite),
        )
    return [format(n, format_spec) if math.isfinite(n) else _format_non_finite(n) for n in numbers]


def format_number(value: float, digits: int = 7) -> str:
    """Format `value` as R's `cat` and `format` do."""
    return format_numbers([value], digits)[0]


def _measure_number(number: float, digits: int) -> tuple[int, int]:
    """Return the significant digit count and the decimal exponent of `number`."""
    mantissa, exponent = f"{abs(number):.{digits - 1}e}".split("e")
    return max(len(mantissa.replace(".", "").rstrip("0")), 1), int(exponent)


def _format_non_finite(number: float) -> str:
    return "NA" if math.isnan(number) else "Inf" if number > 0 else "-Inf"


def format_column(column: pd.Series[Any], digits: int = 7) -> list[str]:
    """Format the values of `column` as R prints them, without padding."""
    if pd.api.types.is_bool_dtype(column):
        return ["NA" if pd.isna(cell) else str(cell).upper() for cell in column]
    if pd.api.types.is_integer_dtype(column):
        return ["NA" if pd.isna(cell) else str(cell) for cell in column]
    if pd.api.types.is_float_dtype(column):
        return format_numbers(column.to_numpy(dtype=float, na_value=np.nan), digits)
    return ["<NA>" if pd.isna(cell) else str(cell) for cell in column]


def format_table(
    table: pd.DataFrame, *, digits: int = 7, row_names: bool = False, gap: int = 1
) -> str:
    """Format `table` as R's `print.data.frame` does; `gap` is R's `print.gap`.

    Row names count from 1 where the index is pandas' default one.
    """
    labels = table.index + 1 if isinstance(table.index, pd.RangeIndex) else table.index
    row_labels = ["", *(str(label) if row_names else "" for label in labels)]
    label_width = max(map(len, row_labels))
    lines = [row_label.ljust(label_width) for row_label in row_labels]
    for name, column in table.items():
        cells = [str(name), *format_column(column, digits)]
        width = gap + max(map(len, cells))
        lines = [line + cell.rjust(width) for line, cell in zip(lines, cells, strict=True)]
    return "\n".join(lines)


def format_call(call: str) -> str:
    """Format the "Call:" header of irtQ's reports."""
    return f"\nCall:\n{call}\n"


def format_components(components: Mapping[str, Any], prefix: str = "") -> str:
    """Format each of `components` under R's `$name` heading."""
    sections = []
    for key, value in components.items():
        heading = f"{prefix}${key}"
        if isinstance(value, Mapping) and value:
            sections.append(format_components(value, heading))
        elif isinstance(value, pd.DataFrame) and len(value) <= _MAX_PRINTED_ROWS:
            sections.append(f"{heading}\n{format_table(value, row_names=True)}")
        else:
            sections.append(f"{heading}\n{'NULL' if value is None else value}")
    return "\n\n".join(sections)
