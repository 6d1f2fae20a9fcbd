import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import pyirtq
from pyirtq import DataWarning, InputError, ResultWarning, sx2_fit
from tests.diagnostics.helpers import simulate_test, split_into_booklets

X, _, DATA = simulate_test(1)
ignore_warnings = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")


def test_expected_counts_equal_those_from_all_response_patterns():
    x, _, data = simulate_test(2, n_items=4, models=("2PLM",))
    theta, weight = pyirtq.gen_weight(30).to_numpy().T
    correct = pyirtq.drm(theta, x["par.1"], x["par.2"])[:, None]
    patterns = np.array(list(itertools.product([0, 1], repeat=4)))
    probability = weight @ np.where(patterns, correct, 1 - correct).prod(axis=2)
    by_score = np.array([probability * (patterns.sum(axis=1) == score) for score in (1, 2, 3)])
    examinees = np.bincount(data.sum(axis=1).astype(int))[1:4, None]
    expected = examinees * (by_score @ patterns) / by_score.sum(axis=1, keepdims=True)

    fit = sx2_fit(x, data)
    actual = np.column_stack([table["score.1"] for table in fit.exp_freq.values()])
    np.testing.assert_allclose(actual, expected)
    assert fit.fit_stat["df"].tolist() == [1] * 4


def test_expected_counts_of_a_long_mixed_test_follow_from_lwrc_on_the_other_items():
    x, _, data = simulate_test(6, 300, 150, ("2PLM", "3PLM", "2PLM", "GPCM", "2PLM"))
    theta, weight = pyirtq.gen_weight(30).to_numpy().T
    marginal = np.asarray(pyirtq.lwrc(x, theta)) @ weight
    examinees = np.bincount(data.sum(axis=1).astype(int), minlength=len(marginal))
    fit = sx2_fit(x, data, min_collapse=0)
    for item in (0, 77, 149):
        correct = np.asarray(pyirtq.traceline(x[item : item + 1], theta).icc).ravel()
        joint = np.asarray(pyirtq.lwrc(x.drop(index=item), theta)) @ (weight * correct)
        expected = joint[:-1] * (examinees / marginal)[1:-1]
        np.testing.assert_allclose(fit.exp_freq[f"X{item + 1}"]["score.1"], expected, rtol=1e-6)


def test_a_test_too_short_gives_na_and_the_reason():
    x, _, data = simulate_test(2, n_items=4, models=("3PLM",))
    with pytest.warns(ResultWarning, match="too short"):
        table = sx2_fit(x, data).fit_stat
    assert table[["crit.val", "p"]].isna().all(axis=None)


@ignore_warnings
@given(
    st.integers(0, 999), st.integers(1, 80), st.integers(2, 6), st.integers(3, 7), st.integers(0, 5)
)
def test_each_examinee_with_an_inner_score_is_counted_once(seed, n_persons, n_items, cats, minimum):
    x, _, data = simulate_test(seed, n_persons, n_items, ("GPCM", "3PLM", "2PLM", "GRM"), cats)
    inner = np.count_nonzero(data.sum(axis=1) % (x["cats"] - 1).sum())
    fit = sx2_fit(x, data, min_collapse=minimum)
    for table in (*fit.obs_freq.values(), *fit.exp_freq.values()):
        assert np.nansum(table) == pytest.approx(inner)
    assert np.isfinite(fit.fit_stat["chisq"]).all()
    assert len(fit.exp_prob) == n_items


def test_a_lone_polytomous_item_has_the_default_columns():
    x, _, data = simulate_test(3, n_items=7, models=("GRM", *["2PLM"] * 6))
    assert sx2_fit(x, data).obs_freq["X1"].columns.tolist() == ["score.0", "score.1", "score.2"]


def test_omissions_count_as_wrong_and_are_named():
    data = DATA.copy()
    data[::7, 4] = np.nan
    with pytest.warns(DataWarning, match="item 'V5'"):
        actual = sx2_fit(X, np.nan_to_num(data, nan=9), missing=9)
    assert_frame_equal(actual.fit_stat, sx2_fit(X, np.nan_to_num(data)).fit_stat)


def test_text_responses_count_by_their_labels():
    text = pd.DataFrame(DATA).astype(int).astype(str)
    assert_frame_equal(sx2_fit(X, text).fit_stat, sx2_fit(X, DATA).fit_stat)


def test_a_fit_supplies_its_ability_distribution_unless_another_is_given():
    fit = pyirtq.est_irt(data=DATA, model=X["model"], cats=X["cats"], group_mean=2, verbose=False)
    fitted_prior, standard = sx2_fit(fit).fit_stat, sx2_fit(fit, nquad=30).fit_stat
    assert_frame_equal(fitted_prior, sx2_fit(fit.par_est, DATA, weights=fit.weights).fit_stat)
    assert_frame_equal(standard, sx2_fit(fit.par_est, DATA).fit_stat)
    assert standard["chisq"].sum() > fitted_prior["chisq"].sum()
    with pyirtq.config_context(r_defaults=True):
        assert_frame_equal(sx2_fit(fit).fit_stat, standard)


def test_a_standard_normal_fit_is_tested_on_the_nodes_of_r():
    fit = pyirtq.est_irt(data=DATA, model=X["model"], cats=X["cats"], verbose=False)
    assert_frame_equal(sx2_fit(fit).fit_stat, sx2_fit(fit, nquad=30).fit_stat)


def test_a_result_pickles_before_its_tables_are_read():
    copy = pickle.loads(pickle.dumps(sx2_fit(X, DATA)))
    np.testing.assert_allclose(copy.exp_prob["X3"].sum(axis=1), 1)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"data": split_into_booklets(DATA)[0]}, "booklets.*sx2_by_booklet"),
        ({"x": X[:1], "data": DATA[:, :1]}, "one item"),
        ({"data": DATA + 1}, "scored 0 to 1"),
        ({"data": None}, "required"),
        ({"min_collapse": -1}, "min_collapse"),
        ({"norm_prior": (0, 0)}, "standard deviation"),
    ],
)
def test_bad_input_raises_input_error(overrides, message):
    with pytest.raises(InputError, match=message):
        sx2_fit(**{"x": X, "data": DATA, **overrides})


def test_a_summed_score_that_the_model_rules_out_raises_input_error():
    x, _, data = simulate_test(4, 50, 90, ("2PLM",))
    with pytest.raises(InputError, match="rule out"):
        sx2_fit(x, data, weights=[[100.0, 1]])


@pytest.mark.r("mirt")
def test_the_statistics_equal_those_of_r_mirt(r):
    x, _, data = simulate_test(5, 3000, 7, ("2PLM",))
    code = """function(data, a, d) {
      colnames(data) <- paste0("V", seq_along(a))
      values <- mirt::mirt(data, 1, pars = "values")
      values$value[values$name == "a1"] <- a
      values$value[values$name == "d"] <- d
      model <- mirt::mirt(data, 1, pars = values, TOL = NaN, verbose = FALSE)
      mirt::itemfit(model)$S_X2
    }"""
    a, b = x["par.1"].to_numpy(), x["par.2"].to_numpy()
    reference_value = r.call(code, data, a, -a * b)
    np.testing.assert_allclose(sx2_fit(x, data).fit_stat["chisq"], reference_value, atol=1e-3)
