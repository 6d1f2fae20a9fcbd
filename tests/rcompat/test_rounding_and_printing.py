import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyirtq.core.printing import format_numbers, format_table
from pyirtq.rcompat.rounding import round_like_r


@pytest.mark.parametrize(
    ("x", "digits", "expected"),
    [(0.5, 0, 0), (1.5, 0, 2), (-2.5, 0, -2), (0.15, 1, 0.1), (1250, -2, 1200), (1e300, 5, 1e300)],
)
def test_rounding_of_ties_and_extreme_values(x, digits, expected):
    assert round_like_r(x, digits) == expected


@given(st.floats(-1e9, 1e9), st.integers(-2, 6))
def test_rounding_is_near_symmetric_and_idempotent(x, digits):
    rounded = round_like_r(x, digits)
    assert abs(rounded - x) <= 0.5 * 10.0**-digits + abs(x) * 1e-15
    assert round_like_r(-x, digits) == -rounded
    assert round_like_r(rounded, digits) == rounded


@pytest.mark.r
@pytest.mark.parametrize("digits", [-1, 0, 1, 2, 3, 4, 7, 14])
def test_rounding_matches_r(r, digits):
    rng = np.random.default_rng(digits + 1)
    ties = (rng.integers(-(10**5), 10**5, 5000) + 0.5) / 10.0**digits
    values = np.concatenate([ties, rng.normal(size=2000) * 10.0 ** rng.integers(-6, 9, 2000)])
    np.testing.assert_array_equal(round_like_r(values, digits), r.call("round", values, digits))


@pytest.mark.r
def test_numbers_are_formatted_as_in_r(r):
    rng = np.random.default_rng(1)
    columns = [
        np.round(rng.normal(size=3), rng.integers(0, 9)) * 10.0 ** rng.integers(-9, 12, size)
        for size in (1, 3) * 150
    ]
    r_output = r.call("function(columns) lapply(columns, format, trim = TRUE)", columns)
    assert [format_numbers(column) for column in columns] == [list(texts) for texts in r_output]


@pytest.mark.r
@pytest.mark.parametrize("row_names", [True, False])
def test_tables_are_printed_as_in_r(r, row_names):
    table = pd.DataFrame(
        {
            "id": ["a", None, "long label"] * 4,
            "n": [1, 200, 3] * 4,
            "p": [0.5, np.nan, -12.125] * 4,
            "ok": pd.array([True, None, False] * 4, dtype="boolean"),
        }
    )
    print_code = "function(x, ...) capture.output(print(x, print.gap = 2, ...))"
    r_output = r.call(print_code, table, **{"row.names": row_names})
    assert format_table(table, row_names=row_names, gap=2).splitlines() == list(r_output)
