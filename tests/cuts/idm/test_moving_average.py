from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyirtq import ResultWarning, computeCutsIDM, load_rating_panel
from r_reference.inputs.ratings import make_rating_table, stack_ratings
from tests.cuts.panels import BOUNDARIES, LONG, simulate_panel

DIFFICULTIES = [100, 200, 300, 400, 500]


def compute_exact_cut(ratings, boundary):
    """Return the exact cut for difficulties 0, 1, 2, ... by the max-min isotonic formula."""
    padded, n = [1, *ratings, 4], len(ratings)
    sums = [0, *accumulate(Fraction(sum(padded[index : index + 3]), 3) for index in range(n))]
    fitted = [
        max(
            min((sums[end] - sums[start]) / (end - start) for end in range(index + 1, n + 1))
            for start in range(index + 1)
        )
        for index in range(n)
    ]
    index = next((index for index, value in enumerate(fitted) if value >= boundary), None)
    if not index:
        return np.nan if index is None else 0
    return float(index - (fitted[index] - Fraction(boundary)) / (fitted[index] - fitted[index - 1]))


@given(st.lists(st.integers(1, 4), min_size=3, max_size=14))
def test_cuts_match_exact_arithmetic(ratings):
    cuts = computeCutsIDM(
        make_rating_table(np.arange(len(ratings)), ratings), BOUNDARIES
    ).main_cuts()
    np.testing.assert_allclose(
        cuts, [compute_exact_cut(ratings, boundary) for boundary in BOUNDARIES], atol=1e-12
    )


def test_a_plateau_on_the_boundary_is_cut_at_its_start():
    result = computeCutsIDM(make_rating_table(DIFFICULTIES, [3, 4, 2, 2, 1]))
    assert result.plot_data["stage_iso"][0] == pytest.approx(2.5)
    assert result.main_cuts()["cut23"] == 100


@pytest.mark.parametrize("missing", ["drop", "smooth"])
def test_a_rater_without_ratings_has_no_cuts(missing):
    dat = make_rating_table(DIFFICULTIES, [1, 1, 1, 2, 3], [np.nan] * 5)
    result = computeCutsIDM(dat, [1.5, 2.5], missing=missing)
    assert result.cuts_per_person.iloc[1, 1:].isna().all()
    np.testing.assert_allclose(result.main_cuts(), [325, 475])


def test_missing_ratings_are_skipped_or_imputed():
    dat = make_rating_table(DIFFICULTIES, [1, 2, np.nan, 3, 3])
    skipped, imputed = (
        computeCutsIDM(dat, [1.5, 2.5], missing=missing).plot_data["stage_sm"]
        for missing in ("drop", "smooth")
    )
    np.testing.assert_allclose(skipped, [4 / 3, 2, np.nan, 8 / 3, 3])
    np.testing.assert_allclose(imputed, [4 / 3, 1.5, 2.5, 3, 3])


def test_decreasing_mean_cuts_warn_and_count_each_item_once():
    dat = make_rating_table(
        np.arange(100, 900, 100), [1, 2, 3, 3, 3, 3, 3, 3], [1, 1, 1, 1, 1, 1, 1, 2]
    )
    with pytest.warns(ResultWarning, match=r"don't rise \(425, 275\)"):
        result = computeCutsIDM(dat, [1.5, 2.5])
    np.testing.assert_allclose(result.main_cuts(), [425, 275])
    assert list(result.level_statistics["n_items"]) == [4, 0, 4]


@pytest.mark.parametrize("unit", [1, 0.1, 1 / 3, 7e-3])
def test_an_item_on_a_cut_is_in_the_upper_level(unit):
    dat = load_rating_panel()
    result = computeCutsIDM(dat.assign(est=unit * dat["est"]))
    assert result.main_cuts()["cut23"] == pytest.approx(unit * dat["est"][4])
    assert list(result.level_statistics["n_items"]) == [1, 3, 4, 5, 2]


def test_rows_absent_from_long_input_count_as_missing():
    dat = simulate_panel(3, missing_fraction=0.1)
    rows = stack_ratings(dat).dropna()
    wide, long = computeCutsIDM(dat, item_id_col="item"), computeCutsIDM(rows, **LONG)
    assert wide.plot_data.equals(long.plot_data)
    assert str(wide.summary()).replace("wide", "long") == str(long.summary())


@pytest.mark.r
def test_isotonic_fit_matches_isoreg(r):
    result = computeCutsIDM(simulate_panel(4, 3, missing_fraction=0.1).round(1), BOUNDARIES)
    for _, series in result.plot_data.dropna().groupby("person"):
        x, y = series[["est", "stage_sm"]].to_numpy().T
        expected = r.call("function(x, y) stats::isoreg(x, y)$yf", x, y)
        np.testing.assert_allclose(series["stage_iso"], expected, rtol=1e-12)
