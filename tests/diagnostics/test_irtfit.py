import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

import pyirtq
from pyirtq import DataWarning, InputError, ResultWarning, irtfit
from tests.diagnostics.helpers import simulate_test

X, THETA, DATA = simulate_test(1)
ignore_warnings = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")


def test_the_statistics_follow_their_definitions():
    a, b, g = X.iloc[0, 3:6]
    correct = DATA[:, 0]

    def compute_curve(theta):
        return g + (1 - g) / (1 + np.exp(-a * (theta - b)))

    groups = pd.DataFrame({"theta": THETA, "right": correct}).groupby(pd.qcut(THETA, 5).codes)
    proportion, expected = groups["right"].mean(), compute_curve(groups["theta"].mean())
    counts = 120 * np.r_[proportion, 1 - proportion], 120 * np.r_[expected, 1 - expected]
    x2, g2 = (stats.power_divergence(*counts, lambda_=power)[0] for power in (1, 0))
    squared, variance = (
        (correct - compute_curve(THETA)) ** 2,
        compute_curve(THETA) * (1 - compute_curve(THETA)),
    )
    reference = [
        x2,
        g2,
        stats.chi2.sf(x2, 2),
        (squared / variance).mean(),
        squared.sum() / variance.sum(),
    ]

    actual = irtfit(X, THETA, DATA, "equal.freq", 5).fit_stat.iloc[0]
    assert actual[["X2", "G2", "p.X2", "outfit", "infit"]].tolist() == pytest.approx(
        reference, abs=5e-4
    )


def test_without_degrees_of_freedom_there_is_no_p_value():
    with pytest.warns(ResultWarning, match="'V1'"):
        table = irtfit(X, THETA, DATA, "equal.freq", n_width=3).fit_stat
    assert table["df.X2"][0] == 0
    assert table["p.X2"].isna().equals(table["df.X2"] <= 0)
    assert table["crit.val.X2"].isna().equals(table["df.X2"] <= 0)


def test_examinees_without_a_score_are_left_out():
    with pytest.warns(DataWarning, match="left out: 5"):
        actual = irtfit(X, np.r_[[np.nan] * 5, THETA[5:]], DATA)
    assert_frame_equal(actual.fit_stat, irtfit(X, THETA[5:], DATA[5:]).fit_stat)
    assert actual.individual_info["V1"].index[0] == 5


def test_one_item_may_be_left():
    data = np.column_stack([np.r_[1, [np.nan] * 599], DATA[:, 1]])
    with pytest.warns(DataWarning, match="'V1'"):
        actual = irtfit(X[:2], THETA, data)
    assert actual.fit_stat.iloc[0].equals(irtfit(X, THETA, DATA).fit_stat.iloc[1])


@ignore_warnings
def test_an_item_may_be_merged_into_one_row():
    table = irtfit(X, THETA, DATA, min_collapse=1000).contingency_fitstat["V1"]
    assert table[["total", "obs.freq.1"]].to_numpy().tolist() == [[600, DATA[:, 0].sum()]]


@ignore_warnings
def test_respondents_of_one_ability_make_one_group():
    theta, data = np.r_[0.5, 0.5, THETA[2:]], DATA.copy()
    data[2:, 0] = np.nan
    assert irtfit(X, theta, data).contingency_plot["V1"]["interval"].tolist() == ["[0.5,0.5]"]


def test_interval_labels_take_the_digits_that_distinguish_them():
    with pytest.warns(ResultWarning):
        fit = irtfit(X[:1], 1 + 1e-8 * (np.arange(600) % 3), DATA[:, 0], n_width=2)
    labels = fit.contingency_plot["V1"]["interval"].tolist()
    assert labels == ["[1,1.00000001)", "[1.00000001,1.00000002]"]


@pytest.mark.parametrize("form", ["string", "category", "Int8"])
def test_responses_count_by_their_labels(form):
    labelled = pd.DataFrame(DATA).astype(int).astype(form)
    assert_frame_equal(irtfit(X, THETA, labelled).fit_stat, irtfit(X, THETA, DATA).fit_stat)


def test_a_fit_supplies_its_data_and_scale():
    options = {"D": 1.702, "model": X["model"], "cats": X["cats"], "verbose": False}
    fit = pyirtq.est_item(data=DATA, score=THETA, **options)
    assert_frame_equal(irtfit(fit).fit_stat, irtfit(fit.par_est, THETA, DATA, D=1.702).fit_stat)
    with pytest.raises(InputError, match="supplies `score`"):
        irtfit(fit, THETA)


def test_tables_keep_row_labels_and_repeated_ids():
    data = pd.DataFrame(DATA, index=[f"p{i}" for i in range(600)], copy=True)
    data.iloc[0, 1] = np.nan
    person_tables = irtfit(X.assign(id="same"), THETA, data).individual_info
    assert len(person_tables) == 10
    assert (person_tables["same"].index[0], person_tables["same.1"].index[0]) == ("p0", "p1")


def test_a_result_pickles_and_does_not_alias_its_inputs():
    theta, data = THETA.copy(), np.asfortranarray(DATA, dtype=np.int8)
    fit, expected = irtfit(X, theta, data), irtfit(X, THETA, DATA)
    theta[:], data[:] = 0, 0
    copy = pickle.loads(pickle.dumps(fit))
    for key in ("individual.info", "contingency.plot", "contingency.fitstat"):
        assert_frame_equal(copy[key]["V3"], expected[key]["V3"])


def test_many_examinees_give_the_same_statistics_in_any_order():
    x, theta, data = simulate_test(2, 20_000)
    assert_frame_equal(irtfit(x, theta, data).fit_stat, irtfit(x, theta[::-1], data[::-1]).fit_stat)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"score": THETA[1:]}, "599 values"),
        ({"score": np.ones(600)}, "no two different"),
        ({"score": np.full(600, np.nan)}, "no two different"),
        ({"score": None}, "required"),
        ({"range_score": (2, -2)}, "lower limit first"),
        ({"range_score": (50, 60)}, "no two different"),
        ({"loc_theta": "median"}, "loc_theta"),
        ({"n_width": 0}, "n_width"),
        ({"alpha": 1}, "alpha"),
        ({"pcm_loc": 0}, "count from 1"),
        ({"data": DATA + 1}, "scored 0 to 1"),
        ({"data": DATA * np.nan}, "No item"),
    ],
)
def test_bad_input_raises_input_error(overrides, message):
    with pytest.raises(InputError, match=message):
        irtfit(**{"x": X, "score": THETA, "data": DATA, **overrides})


@ignore_warnings
@given(
    st.lists(st.floats(), min_size=12, max_size=12),
    st.sampled_from(["equal.width", "equal.freq"]),
    st.integers(1, 30),
    st.sampled_from([None, (-3, 3)]),
)
def test_any_abilities_give_finite_statistics_or_an_input_error(score, method, n_width, limits):
    try:
        fit = irtfit(X, score, DATA[:12], method, n_width, range_score=limits)
    except InputError:
        return
    assert np.isfinite(fit.fit_stat[["X2", "G2", "infit", "outfit"]]).all(axis=None)
    assert fit.contingency_plot["V1"]["total"].sum() == fit.fit_stat["N"][0]
