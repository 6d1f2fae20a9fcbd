"""EAP.SUM, INV.TCC and `score_table`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import pyirtq
from pyirtq import DataWarning, InputError, ResultWarning, est_score, score_table
from r_reference.inputs.known_items import ESSAY, MIXED, SHORT, make_rasch_items
from tests.irt import textbook

SYMMETRIC = make_rasch_items([-1, -0.5, 0.5, 1])


def compute_table(x, method, **options):
    return est_score(x, np.zeros(len(x)), method=method, **options).score_table


def compute_moments(weights, values):
    weights = weights / weights.sum(axis=1, keepdims=True)
    mean = weights @ values
    return mean, np.sqrt((weights * (values - mean[:, None]) ** 2).sum(axis=1))


@given(textbook.item_tables)
def test_eap_sum_is_the_posterior_given_the_summed_score(x):
    theta, weight = pyirtq.gen_weight(15).to_numpy().T
    expected = compute_moments(textbook.compute_score_distribution(x, theta) * weight, theta)
    assert_allclose(compute_table(x, "EAP.SUM", nquad=15).iloc[:, 1:].T, expected, atol=1e-7)


def test_inv_tcc_inverts_the_curve_and_interpolates_below_guessing():
    x = pd.concat([MIXED, SHORT, SHORT])
    scores, theta, se = compute_table(x, "INV.TCC", D=1.702, tol=1e-10).to_numpy().T
    probabilities = textbook.compute_score_distribution(x, theta, D=1.702)
    assert_allclose((scores @ probabilities)[2:-1], scores[2:-1])
    assert_allclose(theta[[0, 1, -1]], [-7, (theta[2] - 7) / 2, 7])
    assert_allclose(se, compute_moments(probabilities.T, theta)[1], atol=1e-7)


def test_inv_tcc_inverts_the_curve_of_a_steep_partial_credit_item():
    scores, theta, _ = compute_table(ESSAY, "INV.TCC", D=1.702, tol=1e-10).to_numpy().T
    assert_allclose(
        (scores @ textbook.compute_score_distribution(ESSAY, theta, 1.702))[1:-1], scores[1:-1]
    )


def test_a_score_that_is_certain_at_its_ability_has_no_error():
    assert compute_table(make_rasch_items([0, 0.5], slope=9), "INV.TCC")["se.theta"][
        2
    ] == pytest.approx(0, abs=1e-6)


def test_a_root_on_the_search_grid_is_exact():
    assert compute_table(SYMMETRIC, "INV.TCC")["est.theta"][2] == 0


def test_errors_use_the_scores_that_have_an_ability():
    x = make_rasch_items([-1, -0.5, 0.5, 1.001])
    _, theta, se = compute_table(x, "INV.TCC", intpol=False).to_numpy().T
    probabilities = textbook.compute_score_distribution(x, theta[1:-1])[1:-1]
    assert_allclose(se, [np.nan, *compute_moments(probabilities.T, theta[1:-1])[1], np.nan])
    assert se[1] == pytest.approx(0.738, abs=5e-4)


def test_guessing_values_that_sum_to_a_score_leave_it_to_interpolation():
    x = make_rasch_items(np.linspace(-1, 1, 10)).assign(model="3PLM", **{"par.3": 0.1})
    theta = compute_table(x, "INV.TCC")["est.theta"]
    assert theta[1] == pytest.approx((theta[2] - 7) / 2)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (SHORT.assign(**{"par.3": 0.8}), "sum to 2.4"),
        (make_rasch_items([0] * 9, 0.05), "does not rise"),
    ],
)
def test_a_curve_that_cannot_be_inverted_raises(x, message):
    with pytest.raises(InputError, match=message):
        compute_table(x, "INV.TCC")


@pytest.mark.parametrize("method", ["EAP.SUM", "INV.TCC"])
def test_a_missing_response_counts_as_zero_unless_it_is_by_design(method):
    data = pd.DataFrame([[1, None, 1, 0], [None] * 4], index=["Ada", "Bo"])
    with pytest.warns(DataWarning, match="as 0, so 1 examinee"):
        actual = est_score(SYMMETRIC, data, method=method)
    assert actual.est_par.equals(actual.score_table.iloc[[2, 0]].set_axis(["Ada", "Bo"]))

    booklets = np.where(np.arange(100)[:, None] % 2 == np.arange(20) // 10, 1, np.nan)
    with pytest.raises(InputError, match="look like booklets"):
        est_score(make_rasch_items(np.zeros(20)), booklets, method=method)


@pytest.mark.parametrize("method", ["EAP.SUM", "INV.TCC"])
def test_score_table_is_the_table_of_est_score_under_r_defaults(method):
    with pyirtq.config_context(r_defaults=True):
        expected = compute_table(MIXED, method, D=1.702)
        assert score_table(MIXED, 1.702, method=method).equals(expected)


def test_by_default_every_score_has_an_ability_and_a_level():
    flat = make_rasch_items(np.zeros(20), slope=0.4)
    table = score_table(flat, cuts=[0])
    assert_allclose(table["est.theta"][[0, 1, 20]], np.log([1 / 39, 1 / 19, 39]) / 0.4, atol=1e-4)
    assert table.notna().all(axis=None)
    with pytest.warns(ResultWarning, match="Widen `range_tcc`"):
        narrow = score_table(flat, cuts=[0], range_tcc=(-7, 7))
    assert list(narrow.index[narrow["level"].isna()]) == [0, 20]


def test_an_ability_on_a_cut_is_in_the_higher_level():
    assert list(score_table(SYMMETRIC, cuts=[0, 3])["level"]) == [1, 1, 2, 2, 3]


def test_cuts_may_come_as_a_table():
    intervals = pd.DataFrame({"cut_name": ["cut12"], "cut": [0.0], "se": [0.1]})
    assert score_table(SYMMETRIC, cuts=intervals).equals(score_table(SYMMETRIC, cuts=0))


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ((10, 50.5), [-19, 38, 51, 63, 121]),
        ({"slope": 10, "intercept": 50, "lowest": 0, "highest": 99}, [0, 37, 50, 63, 99]),
        ({"slope": 100, "intercept": 500, "digits": -1}, [-200, 370, 500, 630, 1200]),
        ({"slope": 1, "intercept": 1.005, "digits": 2}, [-5.99, -0.25, 1.01, 2.26, 8.01]),
    ],
)
def test_scale_scores_round_halves_up_and_stay_within_their_limits(scale, expected):
    assert list(score_table(SYMMETRIC, scale=scale, range_tcc=(-7, 7))["scale.score"]) == expected


def test_an_unrounded_scale_is_linear_in_ability_and_error():
    table = score_table(MIXED, scale={"slope": 15, "intercept": 100, "digits": None})
    assert_allclose(table["scale.score"], 100 + 15 * table["est.theta"])
    assert_allclose(table["se.scale"], 15 * table["se.theta"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cuts": [1, -1]}, "above the one before"),
        ({"cuts": [450, 550], "scale": (100, 500)}, "Give the cuts as abilities"),
        ({"cuts": pyirtq.info(MIXED, 0)}, "`cuts` is a Information"),
        ({"scale": {"slope": 10}}, r"`scale\['intercept'\]` is required"),
        ({"scale": {"slope": 1, "intercept": 0, "lowest": 2, "highest": 1}}, "`lowest` below"),
        ({"method": "ML"}, "choose one of 'EAP.SUM', 'INV.TCC'"),
    ],
)
def test_score_table_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        score_table(MIXED, **options)
