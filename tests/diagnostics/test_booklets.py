import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import pyirtq
from pyirtq import DataWarning, InputError, ResultWarning, sx2_by_booklet, sx2_fit
from tests.diagnostics.helpers import simulate_test, split_into_booklets

X, THETA, COMPLETE = simulate_test(1, 1500, 15)
DATA, BOOKLET = split_into_booklets(COMPLETE)
STATISTICS = ["id", "chisq", "df", "crit.val", "p"]


def test_one_booklet_gives_sx2_fit():
    options = {
        "alpha": 0.01,
        "min_collapse": 2,
        "norm_prior": (0.2, 1.1),
        "nquad": 21,
        "pcm_loc": 5,
    }
    actual = sx2_by_booklet(X, COMPLETE, **options).fit_stat
    assert_frame_equal(actual[STATISTICS], sx2_fit(X, COMPLETE, **options).fit_stat)


def test_statistics_add_up_and_parameters_are_subtracted_once():
    fit = sx2_by_booklet(X, DATA, np.array(list("abc"))[BOOKLET])
    single_booklet = sx2_fit(X[5:], DATA[BOOKLET == 0, 5:]).fit_stat
    assert_frame_equal(fit.by_booklet.query("booklet == 'a'")[STATISTICS], single_booklet)
    rows, pooled = fit.by_booklet.query("id == 'V1'"), fit.fit_stat.iloc[0]
    assert pooled["chisq"] == pytest.approx(rows["chisq"].sum(), abs=0.002)
    assert pooled["df"] == rows["df"].sum() + 3
    assert pooled[["n_booklet", "n_examinee", "n_omitted"]].tolist() == [2, 1000, 0]


def test_booklets_are_found_from_the_pattern():
    actual = pickle.loads(pickle.dumps(sx2_by_booklet(X, DATA)))
    assert_frame_equal(actual.fit_stat, sx2_by_booklet(X, DATA, BOOKLET).fit_stat)
    assert "3 booklet" in str(actual)


def test_omitted_is_distinguished_from_not_administered():
    omitted = (np.random.default_rng(1).random(DATA.shape) < 0.03) & ~np.isnan(DATA)
    coded, complete_mask = np.where(omitted, 9, DATA), ~omitted.any(axis=1)
    with pytest.warns(DataWarning, match="count as 0"):
        wrong = sx2_by_booklet(X, coded, missing=9).fit_stat
    with pytest.warns(DataWarning, match="left out"):
        excluded = sx2_by_booklet(X, coded, missing=9, omitted="exclude").fit_stat
    assert wrong["n_omitted"].tolist() == omitted.sum(axis=0).tolist()
    as_zero = sx2_by_booklet(X, np.where(omitted, 0, DATA)).fit_stat
    assert_frame_equal(wrong[STATISTICS], as_zero[STATISTICS])
    assert_frame_equal(
        excluded[STATISTICS], sx2_by_booklet(X, DATA[complete_mask]).fit_stat[STATISTICS]
    )


def test_a_booklet_of_one_examinee_is_not_pooled():
    fit = sx2_by_booklet(X, DATA, np.r_[7, BOOKLET[1:]])
    assert not fit.by_booklet.query("booklet == '7'")["pooled"].any()
    assert_frame_equal(fit.fit_stat, sx2_by_booklet(X, DATA[1:], BOOKLET[1:]).fit_stat)


def test_an_item_in_no_booklet_has_no_statistic():
    with pytest.warns(ResultWarning, match="'V1'"):
        first = sx2_by_booklet(X, DATA[BOOKLET == 0], np.zeros(500)).fit_stat.iloc[0]
    assert first[["chisq", "p"]].isna().all()
    assert first["n_booklet"] == 0


def test_booklets_of_one_item_raise_input_error():
    with pytest.raises(InputError, match="two items"):
        sx2_by_booklet(X[:1], COMPLETE[:, :1])


def test_the_pooled_test_holds_its_level_after_calibration():
    p_values = []
    for seed in range(25):
        _, _, complete = simulate_test(seed, 1500, 18, ("2PLM",))
        data, booklet = split_into_booklets(complete)
        fit = pyirtq.est_irt(data=data, model="2PLM", cats=2, se=False, verbose=False)
        p_values += sx2_by_booklet(fit, booklet=booklet).fit_stat["p"].tolist()
    # Three standard errors of a proportion of 450 tests.
    assert np.mean(np.array(p_values) < 0.05) == pytest.approx(0.05, abs=0.031)


def test_an_item_that_misfits_has_the_largest_statistic():
    complete = COMPLETE.copy()
    complete[:, 1] = abs(THETA) < 0.7
    assert sx2_by_booklet(X, split_into_booklets(complete)[0]).fit_stat["chisq"].idxmax() == 1
