import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pyirtq
from pyirtq import InputError, reval_mst
from r_reference.inputs.panels import CROSSED, ONE_TWO, ONE_TWO_ONE, TWO_THREE, make_module_matrix
from tests.mst.helpers import CUTS, PANEL, X, renumber_modules


def test_the_recursion_equals_running_every_response_pattern():
    x = pyirtq.shape_df({"a": [1.4] * 12, "b": np.linspace(-1, 1, 12)}, cats=2, model="2PLM")
    panel = {
        "x": x,
        "route_map": CROSSED,
        "module": make_module_matrix(6, 2),
        "cut_score": [0.1, [-0.6, -0.2]],
    }
    patterns = np.array(list(itertools.product([0, 1], repeat=12)))
    right = pyirtq.drm(0.4, x["par.1"], x["par.2"]).ravel()
    probability = np.where(patterns, right, 1 - right).prod(axis=1)
    scoring = {key: {"method": "INV.TCC"} for key in ("route_score", "final_score")}
    final = pyirtq.run_mst(**panel, response=patterns, route_method=None, **scoring).est_theta

    actual = reval_mst(**panel, theta=0.4).eval_tb.iloc[0]
    assert actual["mu"] == pytest.approx(probability @ final)
    assert actual["sigma2"] == pytest.approx(probability @ (final - probability @ final) ** 2)


def test_half_correct_on_a_symmetric_module_is_on_the_cut_and_goes_up():
    x = pyirtq.shape_df({"a": [1] * 6, "b": [-1, 1, -2, 0, 0, 2]}, cats=2, model="2PLM")
    actual = reval_mst(x, 1, ONE_TWO, make_module_matrix(3, 2), [0], theta=0)
    assert actual.eq_theta["stage.1"].iloc[1, 0] == 0
    both_wrong = 1 / (1 + np.e) / (1 + 1 / np.e)
    assert actual.jdist_by_path["stage.2"]["0"][:, 0].sum() == pytest.approx(both_wrong)


def test_a_panel_without_any_choice_is_a_linear_test():
    actual = reval_mst(
        X[:15], 1, np.eye(3, k=1), make_module_matrix(3), [None, None], theta=0.3
    ).eval_tb
    estimates = pyirtq.est_score(X[:15], np.ones(15), method="INV.TCC")["score.table"]["est.theta"]
    assert actual["mu"][0] == pytest.approx(estimates @ np.ravel(pyirtq.lwrc(X[:15], 0.3)))


def test_module_numbers_have_no_effect():
    renumbered_result = reval_mst(**renumber_modules(PANEL, [5, 6, 7, 2, 3, 4, 1]), cut_score=CUTS)
    assert_frame_equal(renumbered_result.eval_tb, reval_mst(**PANEL, cut_score=CUTS).eval_tb)


def test_each_stage_has_total_probability_one():
    actual = pickle.loads(pickle.dumps(reval_mst(**PANEL, cut_score=CUTS, theta=range(-1, 2))))
    for by_ability in actual.jdist_by_path.values():
        assert list(by_ability) == ["-1", "0", "1"]
        assert [table.sum() for table in by_ability.values()] == pytest.approx([1, 1, 1])


def test_rows_are_reported_as_given_and_do_not_follow_the_input():
    x = X[:20].assign(**{"par.3": np.nan, "model": "2PLM"})
    actual, expected = reval_mst(x, 1, ONE_TWO_ONE, make_module_matrix(4), [0, None]), x[:5].copy()
    x.iloc[0, 3] = 99.0
    assert_frame_equal(actual.item_by_mod["m.1"], expected)
    assert len(actual.item_by_path["stage.3"]["path.2"]) == 15


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cut_score": None}, "needed"),
        ({"cut_score": CUTS[:1]}, "1 entries"),
        ({"cut_score": [[0.5, -0.5], [0, 1]]}, "above the one before"),
        ({"cut_score": [[0, 1, 2], [0, 1]]}, "3 cuts for 3 modules"),
        ({"cut_score": [None, [0, 1]]}, "0 cuts for 3 modules"),
        ({"cut_score": {"stage.3": [0, 1], "stage.2": [0, 1]}}, "another order"),
        ({"module": pd.DataFrame(make_module_matrix(7), index=X["id"])[::-1]}, "another order"),
        ({"intpol": False}, "intpol=True"),
        ({"range_tcc": (-1, 1)}, "Widen"),
        ({"x": X[:34], "module": make_module_matrix(7)[:34]}, "5, 5, 4"),
        ({"module": make_module_matrix(8)[:35]}, "8 columns"),
        ({"route_map": None}, "required"),
    ],
)
def test_invalid_input_raises(change, message):
    with pytest.raises(InputError, match=message):
        reval_mst(**PANEL | {"cut_score": CUTS} | change)


def test_several_first_modules_raise():
    with pytest.raises(InputError, match="one first module"):
        reval_mst(X[:25], 1, TWO_THREE, make_module_matrix(5), [[-1, 1]])
