import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import pyirtq
from pyirtq.residuals.significance import ChiSquareTest
from r_reference.inputs.dif import insert_missing, replace_values
from tests.dif.helpers import compute_joint_test, get_table, make_seeded_study, run_analysis

MIXED = [2, 3, 2, 5, 4, 2]
ROUNDING = 5.1e-5


@pytest.mark.parametrize(
    "missing_proportion", [0, 0.3, 0.95], ids=["complete", "missing", "sparse"]
)
@pytest.mark.parametrize(("name", "n_groups"), [("rdif", 2), ("crdif", 2), ("grdif", 3)])
def test_joint_statistics_follow_their_definition(name, n_groups, missing_proportion):
    sample = make_seeded_study(600 if missing_proportion > 0.9 else 150, MIXED * 2, n_groups)
    sample.data = insert_missing(sample.data, missing_proportion)
    actual = get_table(run_analysis(name, sample))
    for item in (0, 1, 3, 8, 10):
        statistic, df = compute_joint_test(sample, item, by_category=name == "crdif")
        assert actual[f"{name}rs"][item] == pytest.approx(statistic, abs=ROUNDING)
        assert actual[f"p.{name}rs"][item] == pytest.approx(
            stats.chi2.sf(statistic, df), abs=ROUNDING
        )


def test_blocks_and_packing_change_nothing():
    sample = make_seeded_study(3000, [2] * 70 + [4] * 3)
    sample.data = insert_missing(sample.data, 0.8)
    together = run_analysis("crdif", sample).no_purify.moments.cov_crdifrs
    for item in (0, 69, 72):
        answered = ~np.isnan(sample.data[:, item])
        separate = pyirtq.crdif(
            sample.x[item : item + 1],
            sample.data[answered, item],
            sample.score[answered],
            sample.group[answered],
            1,
        )
        key = sample.x["id"][item]
        assert_allclose(together[key], separate.no_purify.moments.cov_crdifrs[key], rtol=1e-10)


def test_crdif_has_one_degree_of_freedom_less_than_raw_residuals():
    actual = get_table(run_analysis("crdif", make_seeded_study(200, MIXED)))
    assert actual["df.crdifr"].tolist() == [1, 2, 1, 4, 3, 1]
    assert actual["df.crdifs"].tolist() == [1, 3, 1, 5, 4, 1]
    assert actual["df.crdifrs"].tolist() == [2, 5, 2, 9, 7, 2]
    assert_allclose(
        actual["p.crdifr"], stats.chi2.sf(actual["crdifr"], actual["df.crdifr"]), atol=2e-4
    )


def test_the_four_methods_agree_on_two_groups_and_dichotomous_items():
    sample = make_seeded_study(200, [2] * 6)
    rdif_table = get_table(run_analysis("rdif", sample))
    for name in ("crdif", "grdif", "ripd"):
        for suffix in ("r", "s", "rs"):
            assert get_table(run_analysis(name, sample))[f"p.{name}{suffix}"].equals(
                rdif_table[f"p.rdif{suffix}"]
            )


@pytest.mark.parametrize("name", ["rdif", "crdif", "grdif", "ripd"])
@pytest.mark.parametrize("n_persons", [100, 100_000])
def test_equal_abilities_leave_one_degree_of_freedom(name, n_persons):
    sample = make_seeded_study(n_persons, [2] * 4, shift=0)
    with pytest.warns(pyirtq.ResultWarning, match="'I1', 'I2', 'I3', 'I4' have a singular"):
        result = run_analysis(name, sample, score=np.full(n_persons, 0.3))
    joint = result.item_tests(f"{name}rs")
    assert_allclose(joint["p"], result.item_tests(f"{name}r")["p"], atol=1e-4)
    assert_allclose(joint["critical"], stats.chi2.isf(0.05, 1))


def test_squared_residuals_that_cannot_vary_are_not_tested():
    x = pyirtq.shape_df(cats=[2, 2], model="1PLM", default_par=True)
    with pytest.warns(pyirtq.ResultWarning):
        actual = get_table(pyirtq.rdif(x, [[0, 1], [1, 1], [0, 0], [0, 1]], [0] * 4, [0, 1] * 2, 1))
    assert actual["p.rdifs"].isna().all()
    assert_allclose(actual["rdifrs"], actual["z.rdifr"] ** 2)


@pytest.mark.parametrize("name", ["rdif", "grdif", "ripd", "catsib"])
def test_flags_come_from_exact_p_values(name):
    sample = make_seeded_study(400, [2] * 6, shift=2)
    test = run_analysis(name, sample).item_tests()
    assert test["p"][1] == 0
    assert test["flagged"][1]
    assert not run_analysis(name, sample, alpha=1e-100).item_tests()["flagged"].any()


@pytest.mark.parametrize("name", ["rdif", "crdif", "grdif", "ripd"])
def test_an_item_that_a_group_did_not_answer_is_not_tested(name):
    sample = make_seeded_study(100, [2] * 5)
    actual = get_table(
        run_analysis(name, sample, data=replace_values(sample.data, (sample.group == 1, 2), np.nan))
    )
    assert actual.filter(like="p.").isna().all(axis=1).tolist() == [
        False,
        False,
        True,
        False,
        False,
    ]
    assert_frame_equal(actual.drop(2), get_table(run_analysis(name, sample)).drop(2))


def test_an_unanswered_item_has_no_moments():
    sample = make_seeded_study(100, [2] * 5)
    moments = run_analysis(
        "rdif", sample, data=replace_values(sample.data, (sample.group == 1, 2), np.nan)
    ).no_purify.moments
    assert moments.iloc[2, 1:].isna().all()


def test_post_hoc_tests_are_rdif_on_each_pair():
    sample = make_seeded_study(300, MIXED, n_groups=3, shift=2)
    labels = np.array(["mid", "Zulu", "alpha"])[sample.group]
    result = pyirtq.grdif(
        sample.x, sample.data, sample.score, labels, ["Zulu", "alpha"], alpha=0.001
    )
    pairs = result.no_purify.post_hoc.by_grdifrs
    assert pairs["group.pair"].tolist() == ["alpha & mid", "alpha & Zulu", "mid & Zulu"]
    for row, pair in enumerate(pairs["group.pair"]):
        rows = np.isin(labels, names := pair.split(" & "))
        separate = get_table(
            pyirtq.rdif(sample.x, sample.data[rows], sample.score[rows], labels[rows], names[1])
        )
        assert pairs.drop(columns="group.pair").iloc[row].tolist() == separate.iloc[1].tolist()


@pytest.mark.parametrize("name", ["rdif", "crdif", "grdif", "ripd", "catsib"])
def test_a_missing_label_is_in_no_group(name):
    sample = make_seeded_study(300, [2] * 4)
    labels = pd.Series(replace_values(sample.group, slice(10), np.nan)).astype("Int64")
    actual = get_table(run_analysis(name, sample, group=labels))
    sample.data, sample.score, sample.se, sample.group = (
        sample.data[10:],
        sample.score[10:],
        sample.se[10:],
        sample.group[10:],
    )
    assert_frame_equal(actual, get_table(run_analysis(name, sample)))


@pytest.mark.parametrize("df", [1, 2, 9])
def test_negative_log_p_is_finite_where_p_underflows(df):
    statistic = np.array([3.0, 1300, 1420, 1500, 1e5, np.inf])
    with np.errstate(all="ignore"):
        negative_log_p = ChiSquareTest(statistic, np.full(6, df)).negative_log_p
    assert (np.diff(negative_log_p) > 0).all()
    exact = {1: -np.log(2) - stats.norm.logsf(statistic**0.5), 2: statistic / 2}
    expected = exact.get(df, -stats.chi2.logsf(statistic, df))
    assert_allclose(
        negative_log_p[: 5 if df in exact else 3], expected[: 5 if df in exact else 3], rtol=1e-7
    )
