"""Inputs that have broken other scoring tools, and those that must be refused."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import pyirtq
from pyirtq import DataWarning, InputError, est_score
from pyirtq.scoring.options import METHODS, PATTERN_METHODS
from r_reference.inputs.known_items import BINARY, MIXED, make_rasch_items
from tests.irt import textbook
from tools.benchmarks import inputs

EQUAL = make_rasch_items([0, 0, 0, 0])
THREE_OF_FOUR = [np.log(3), (4 * 0.75 * 0.25) ** -0.5]
TWO_OF_THREE = [np.log(2), (3 * 2 / 9) ** -0.5]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, np.atleast_2d])
def test_one_single_examinee(form):
    assert_allclose(est_score(EQUAL, form([1, 1, 0, 1]), tol=1e-9), [THREE_OF_FOUR])


@pytest.mark.parametrize("method", PATTERN_METHODS)
def test_rows_without_any_answer_keep_their_position_and_label(method):
    data = pd.DataFrame([[None] * 4, [1, 1, 0, 1], [None] * 4], index=["Ada", "Bo", "Ada"])
    with pytest.warns(DataWarning, match="2 of 3 examinees have no response") as caught:
        actual = est_score(BINARY, data, method=method)
    assert len(caught) == 1
    assert list(actual.index) == ["Ada", "Bo", "Ada"]
    assert actual.loc["Ada"].isna().all(axis=None)
    assert_allclose(actual.loc[["Bo"]], est_score(BINARY, [1, 1, 0, 1], method=method))


@pytest.mark.parametrize("method", PATTERN_METHODS)
def test_all_responses_missing(method):
    with pytest.warns(DataWarning, match="100 of 100"):
        assert est_score(MIXED, np.full((100, 7), np.nan), method=method).isna().all(axis=None)


@pytest.mark.parametrize(
    "data",
    [
        [[True, None, False, True]],
        pd.DataFrame([[True, pd.NA, False, True]], dtype="boolean"),
        pd.DataFrame([[True, np.nan, False, 1]], dtype=object),
        pd.DataFrame([["TRUE", "", "false", "1"]]),
    ],
)
def test_true_and_false_mixed_with_nulls(data):
    assert_allclose(est_score(EQUAL, data, tol=1e-9), [TWO_OF_THREE])


@pytest.mark.parametrize("dtype", [np.int32, np.int64, float, object])
def test_the_integer_that_encodes_rs_na(dtype):
    data = np.array([[1, -2147483648, 0, 1]], dtype=dtype)
    assert_allclose(est_score(EQUAL, data, tol=1e-9), [TWO_OF_THREE])


def test_perfect_and_zero_scores():
    data = [[0, 0, 0, 0], [1, 1, 1, 1]]
    assert est_score(EQUAL, data, range=(-4, 6)).to_numpy().tolist() == [
        [-4, 99.9999],
        [6, 99.9999],
    ]
    assert_allclose(est_score(EQUAL, data, method="WL")["est.theta"], np.log([1 / 9, 9]), atol=1e-4)
    # The posterior's mode solves θ = 4 (1 − P(θ)).
    assert_allclose(est_score(EQUAL, data, method="MAP")["est.theta"], [-1.0426, 1.0426], atol=1e-4)
    assert list(est_score(EQUAL, data, method="INV.TCC").est_par["est.theta"]) == [-7, 7]


@pytest.mark.parametrize("method", METHODS)
def test_a_test_of_two_thousand_items(method):
    x, scores = make_rasch_items(np.zeros(2000)), np.arange(2000) % 4 > 0
    grid = np.linspace(-3, 3, 301)
    options = {"weights": pyirtq.gen_weight(dist="emp", theta=grid), "range_tcc": (-8, 8)}
    actual = est_score(x, scores, method=method, **options)
    theta, se = (actual if method in PATTERN_METHODS else actual.est_par).iloc[0, -2:]
    if method.startswith("EAP"):
        assert theta == pytest.approx(
            softmax(textbook.compute_log_likelihood(x, scores, grid)) @ grid
        )
    shrinkage = 375 / 376 if method == "MAP" else 1
    assert theta == pytest.approx(np.log(3) * shrinkage, abs=1e-3)
    assert se == pytest.approx(375**-0.5, rel=0.005)


def test_columns_in_another_order_than_the_items_raise():
    data = pd.DataFrame([[1, 0, 1, 0]], columns=["c1", "c3", "c2", "c4"])
    for table in (data, data.iloc[0]):
        with pytest.raises(InputError, match="position 2 is 'c3', where `x` has 'c2'"):
            est_score(BINARY, table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [1, 9, 0, 1]}, "9 for item 'c2', which is scored 0 to 1.*missing=9"),
        ({"data": [1, -1, 0, 1]}, "has -1 in item 2"),
        ({"data": [1, 0, 1]}, "3 columns for 4 items"),
        ({"data": None}, "`data` is required"),
        ({"stval_opt": 4}, "`stval_opt` is 4"),
        ({"tol": 0}, "`tol` is 0"),
        ({"max_iter": 2.5}, "`max_iter` is 2.5"),
        ({"range": (5, -5)}, "lower limit first"),
        ({"norm_prior": (0, 0)}, "standard deviation 0"),
        ({"method": "EAP", "weights": [[0, -1], [1, 2]]}, r"`weights\[weight\]` has -1"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(InputError, match=message):
        est_score(**{"x": BINARY, "data": [1, 0, 1, 1]} | arguments)


def test_weights_are_rescaled_with_a_warning():
    nodes = pyirtq.gen_weight(9)
    with pytest.warns(DataWarning, match="sum to 2"):
        actual = est_score(BINARY, [1, 0, 1, 1], method="EAP", weights=nodes * [1, 2])
    assert_allclose(actual, est_score(BINARY, [1, 0, 1, 1], method="EAP", weights=nodes))


@pytest.mark.parametrize("calibration", ["est_irt", "est_item"])
def test_a_fit_supplies_its_data_and_scaling_constant(calibration):
    rng = np.random.default_rng(0)
    theta = rng.normal(size=300)
    data = inputs.draw_responses(rng, BINARY, theta)
    arguments = {"score": theta} if calibration == "est_item" else {}
    fit = getattr(pyirtq, calibration)(
        data=data, D=1.702, model="1PLM", cats=2, verbose=False, **arguments
    )
    assert est_score(fit).equals(est_score(fit.par_est, data, D=1.702))
    for extra_arguments in ({"data": data}, {"D": 1}, {"D": 1.702}):
        with pytest.raises(InputError, match="is a fit and supplies"):
            est_score(fit, **extra_arguments)


@pytest.mark.parametrize("method", ["ML", "EAP"])
def test_working_memory_stays_below_the_size_of_the_data(method):
    rng = np.random.default_rng(0)
    x = inputs.draw_items(rng, 100)
    data = np.tile(inputs.draw_responses(rng, x, rng.normal(size=1000)).astype(float), (100, 1))
    tracemalloc.start()
    with threadpool_limits(2):
        est_score(x, data, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes * 0.75
