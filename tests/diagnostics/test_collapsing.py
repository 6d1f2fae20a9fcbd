import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyirtq.diagnostics.collapsing import merge_categories, merge_small_cells


@pytest.mark.parametrize(
    ("expected", "starts"),
    [
        ([0.5, 3, 3, 0.5], [0, 2]),
        ([3, 3, 0.5, 3, 3], [0, 1, 2, 4]),
        ([3, 3, 3, 0.5, 3], [0, 1, 2, 4]),
        ([3, 0.5], [0]),
        ([0.1, 0.1, 0.1], [0]),
        ([1, 1], [0, 1]),
    ],
)
def test_a_small_cell_joins_its_neighbour_towards_the_centre(expected, starts):
    assert merge_small_cells(expected, 1)[0] == starts


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30), st.integers(0, 9))
def test_every_run_reaches_the_minimum_unless_one_is_left(expected, minimum):
    runs = np.add.reduceat(expected, merge_small_cells(expected, minimum)[0])
    assert len(runs) == 1 or runs.min() >= minimum
    assert runs.sum() == sum(expected)


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30), st.integers(0, 9))
def test_merging_follows_the_rule_as_stated(expected, minimum):
    runs = list(expected)
    while len(runs) > 1 and (
        small := [index for index, count in enumerate(runs) if count < minimum]
    ):
        is_early = small[0] <= len(runs) // 2
        left = min(small[0] if is_early else small[-1] - 1, len(runs) - 2)
        runs[left : left + 2] = [runs[left] + runs[left + 1]]
    assert np.add.reduceat(expected, merge_small_cells(expected, minimum)[0]).tolist() == runs


def test_merged_categories_are_aligned_left_and_cut_to_the_widest_row():
    expected = np.array([[0.2, 2, 3], [0.1, 0.2, 0.7]])
    observed, merged = merge_categories(np.array([[1, 2, 2], [0, 0, 1]]), expected, 1)
    np.testing.assert_allclose(observed, [[3, 2], [1, np.nan]])
    np.testing.assert_allclose(merged, [[2.2, 3], [1, np.nan]])
