import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.optimize import brentq

import pyirtq
from pyirtq import DataWarning, InputError, PyirtqWarning, run_mst
from pyirtq.mst.simulation import DEFAULT_SCORING
from pyirtq.scoring.options import METHODS, PATTERN_METHODS
from r_reference.inputs.panels import CROSSED, ONE_TWO, make_module_matrix
from tests.mst.helpers import CUTS, PANEL, X, renumber_modules

THETA = np.linspace(-2.5, 2.5, 200)
pyirtq.set_seed(2)
ANSWERS = pyirtq.simdat(X, THETA)
EAP = {"method": "EAP"}


@pytest.mark.parametrize("method", PATTERN_METHODS)
def test_the_final_estimate_is_est_score_on_the_items_given(method):
    run = run_mst(**PANEL, theta=THETA, final_score={"method": method}, return_full_resp=True)
    assert (run.full_resp.count(axis=1) == 15).all()
    scored = pyirtq.est_score(X, run.full_resp, method=method)
    np.testing.assert_allclose(np.c_[run.est_theta, run.se_theta], scored, atol=1e-9)


def test_bmat_and_mfi_choose_by_location_and_by_information():
    options = {**PANEL, "response": ANSWERS, "route_score": EAP}
    by_location, by_information = run_mst(**options), run_mst(**options, route_method="mfi")
    theta, modules = (
        by_location.theta_route["stage.1"],
        [X[index : index + 5] for index in (5, 10, 15)],
    )
    distance = [abs(theta - items["par.2"].mean()) for items in modules]
    information = [pyirtq.info(items, theta).tif for items in modules]
    assert (by_location.path["stage.2"] == 2 + np.argmin(distance, axis=0)).all()
    assert (by_information.path["stage.2"] == 2 + np.argmax(information, axis=0)).all()


def test_cuts_belong_to_modules_by_number_on_crossed_routes():
    cuts = {"route_method": None, "cut_score": [0, [-0.9, 0.9]]}
    run = run_mst(
        X[:30], CROSSED, make_module_matrix(6), response=ANSWERS[:, :30], route_score=EAP, **cuts
    )
    theta, second = run.theta_route["stage.2"], run.path["stage.2"]
    expected = np.where(second == 2, 5 + (theta >= 0.9), 4 + (theta >= -0.9))
    assert (run.path["stage.3"] == expected).all()


def test_module_numbers_change_no_estimate():
    renumbered_result = run_mst(**renumber_modules(PANEL, [5, 6, 7, 2, 3, 4, 1]), response=ANSWERS)
    assert (renumbered_result.path["stage.1"] == 7).all()
    assert_frame_equal(
        renumbered_result.theta_route, run_mst(**PANEL, response=ANSWERS).theta_route
    )


@pytest.mark.parametrize(("ini_mod", "draws"), [(None, 3), (1, 0)])
def test_a_single_first_module_is_still_drawn(ini_mod, draws):
    pyirtq.set_seed(3)
    expected = pyirtq.runif(3 * 35 + draws + 1)[-1]
    pyirtq.set_seed(3)
    run_mst(**PANEL, theta=[0, 1, 2], ini_mod=ini_mod)
    assert pyirtq.runif(1)[0] == expected


@pytest.mark.parametrize("method", METHODS)
def test_an_examinee_without_answers_is_routed_from_zero_and_gets_na(method):
    answers, scoring = np.vstack([np.full(35, np.nan), ANSWERS[1:]]), {"method": method}
    with pytest.warns(DataWarning, match="1 examinee") as caught:
        run = run_mst(**PANEL, response=answers, route_score=scoring, final_score=scoring)
    assert len(caught) == 1
    np.testing.assert_array_equal(run.theta_route.iloc[0], [0, 0, np.nan])
    assert np.isnan(run.se_theta).tolist() == [True] + [False] * 199


def test_sum_scores_count_a_missing_response_as_wrong_and_warn():
    options = {**PANEL, "route_score": {"method": "EAP.SUM"}, "final_score": {"method": "INV.TCC"}}
    with pytest.warns(DataWarning, match="as 0"):
        missing_rate = run_mst(**options, response=np.where(np.arange(35) == 0, np.nan, ANSWERS))
    zeros = run_mst(**options, response=ANSWERS * (np.arange(35) > 0))
    assert_frame_equal(missing_rate.theta_route, zeros.theta_route)


def test_an_estimate_that_oscillates_in_r_is_the_root():
    a, b = np.array([1, 2, 2]), np.array([-1, 0, 1])
    x = pyirtq.shape_df({"a": [*a] * 3, "b": [*b] * 3, "g": [0.2] * 9}, cats=2, model="3PLM")

    def compute_weighted_score(theta):
        p_star = 1 / (1 + np.exp(-1.7 * a * (theta - b)))
        right, slope = 0.2 + 0.8 * p_star, 0.8 * 1.7 * a * p_star * (1 - p_star)
        information = slope**2 / (right * (1 - right))
        warm = information @ (1.7 * a * (1 - 2 * p_star)) / (2 * information.sum())
        return warm - (slope / (1 - right)).sum()

    options = {"response": np.zeros((1, 9)), "D": 1.7, "route_score": {"method": "WL"}}
    actual = run_mst(x, ONE_TWO, make_module_matrix(3, 3), **options).theta_route.iloc[0, 0]
    assert actual == pytest.approx(brentq(compute_weighted_score, -3, -1), abs=1e-4)


def test_errors_without_interpolation_are_those_of_est_score():
    options = {"method": "INV.TCC", "intpol": False}
    run = run_mst(**PANEL, response=ANSWERS[[100]], final_score=options, return_full_resp=True)
    administered = run.full_resp.notna().to_numpy()[0]
    expected = pyirtq.est_score(X[administered], ANSWERS[[100]][:, administered], **options).est_par
    assert run.se_theta == pytest.approx(expected["se.theta"][0])


def test_only_an_item_that_one_pathway_repeats_warns():
    module = make_module_matrix(7)
    module[5, [2, 6]] = 1  # The item is in module 2, which doesn't lead to 7; module 3 does.
    with pytest.warns(DataWarning, match="item 'I6' into two"):
        run_mst(**PANEL | {"module": module}, theta=0)
    module[5, 2] = 0
    with warnings.catch_warnings(action="error"):
        run_mst(**PANEL | {"module": module}, theta=0)


def test_unused_cuts_warn():
    with pytest.warns(PyirtqWarning, match="route_method=None"):
        run_mst(**PANEL, theta=0, cut_score=CUTS)


def test_results_keep_row_labels_and_the_complete_settings():
    answers = pd.DataFrame(ANSWERS[:2], index=["Ann", "Bo"])
    run = run_mst(**PANEL, response=answers, final_score={"max_iter": 50}, return_full_resp=True)
    run = pickle.loads(pickle.dumps(run))
    assert run.path.index.tolist() == run.full_resp.index.tolist() == ["Ann", "Bo"]
    assert run.route_score == DEFAULT_SCORING
    assert run.final_score == {**DEFAULT_SCORING, "max.iter": 50}


def test_one_examinee_gives_scalars_and_a_report():
    run = run_mst(X[:15], ONE_TWO, make_module_matrix(3), theta=0.5)
    assert isinstance(run.est_theta, float)
    assert "SD   : NA" in str(run)


@given(st.permutations(range(30)), st.sampled_from(METHODS), st.sampled_from(["bmat", "mfi"]))
def test_the_order_of_examinees_has_no_effect(order, method, rule):
    options = {**PANEL, "route_method": rule, "route_score": {"method": method}}
    answers = ANSWERS[::6]
    shuffled = run_mst(**options, response=answers[order]).theta_route
    np.testing.assert_allclose(
        shuffled, run_mst(**options, response=answers).theta_route.iloc[order]
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"theta": None}, "Give `theta`"),
        ({"theta": [0, np.nan]}, "NA at position 2"),
        ({"response": ANSWERS[1:]}, "give 199 values"),
        ({"response": ANSWERS * 2}, "`response` has 2"),
        ({"route_method": "random"}, "route_method"),
        ({"ini_mod": 0}, "count from 1"),
        ({"ini_mod": []}, "one position"),
        ({"route_score": {"tol": 0}}, "route_score"),
        ({"final_score": {"max.iter": 2.5}}, "final_score"),
        ({"final_score": {"methd": "EAP"}}, "unknown key"),
        ({"final_score": "EAP"}, "must be a dict"),
    ],
)
def test_invalid_input_raises(change, message):
    with pytest.raises(InputError, match=message):
        run_mst(**PANEL | {"theta": THETA} | change)
