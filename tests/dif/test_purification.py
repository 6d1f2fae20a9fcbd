import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import pyirtq
from r_reference.inputs.dif import insert_missing, replace_values
from tests.dif.helpers import SCORING_METHODS, get_table, make_seeded_study, run_analysis

ALL_METHODS = (*SCORING_METHODS, "pcd2")


def get_flagged_indices(result):
    return np.flatnonzero(result.item_tests()["flagged"]).tolist()


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
@pytest.mark.parametrize("missing_proportion", [0, 0.7])
@pytest.mark.parametrize("name", ALL_METHODS)
def test_each_row_is_that_of_a_fresh_analysis_of_the_items_then_left(name, missing_proportion):
    sample = make_seeded_study(1000, [2] * 60, shifted=[1, 7, 20], shift=2)
    sample.data = insert_missing(sample.data, missing_proportion)
    options = {} if name == "pcd2" else {"score": None, "alpha": 0.001}
    purified = get_table(run_analysis(name, sample, purify=True, **options), "with_purify")
    assert set(purified["n.iter"].nsmallest(3).index) == {1, 7, 20}
    for pass_index in purified["n.iter"].unique():
        remaining_mask = (purified["n.iter"] >= pass_index).to_numpy()
        expected = get_table(
            run_analysis(
                name,
                sample,
                x=sample.x[remaining_mask],
                data=sample.data[:, remaining_mask],
                **options,
            )
        )
        rows = purified[remaining_mask].reset_index(drop=True)
        last = rows.pop("n.iter") == pass_index
        assert_frame_equal(rows[last], expected[last], atol=1.1e-4 if options else 1e-12)


def test_the_only_widest_item_can_be_removed():
    result = run_analysis(
        "rdif", make_seeded_study(400, [2, 5, 3, 2, 2, 3, 2, 2]), purify=True, alpha=0.001
    )
    assert result.with_purify.dif_item == 2
    assert result.with_purify.complete


def test_the_most_extreme_item_is_removed_first_when_p_underflows():
    sample = make_seeded_study(20_000, [3, 3, 3, 3, 3, 3], shifted=[0, 3], shift=3)
    sample.data[sample.group == 1, 3] = 0
    result = run_analysis("crdif", sample, purify=True, method="EAP", alpha=1e-100)
    assert (get_table(result)["crdifrs"][[0, 3]] > 2000).all()
    assert get_table(result, "with_purify")["n.iter"][[3, 0]].tolist() == [0, 1]


def test_items_still_flagged_at_max_iter_are_listed():
    sample = make_seeded_study(600, [2] * 12, shifted=[1, 4, 6], shift=2)
    with pytest.warns(pyirtq.ConvergenceWarning, match="max_iter"):
        result = run_analysis("rdif", sample, purify=True, max_iter=1, alpha=0.001)
    assert (result.with_purify.complete, result.with_purify.n_iter) == (False, 1)
    assert {1, 4, 6} <= set(get_flagged_indices(result))


@pytest.mark.parametrize("name", ["rdif", "crdif", "grdif", "ripd", "pcd2"])
def test_purification_stops_when_every_item_is_flagged(name):
    options = {"crit_val": 0} if name == "pcd2" else {"alpha": 1 - 1e-12, "method": "EAP"}
    with pytest.warns(pyirtq.ConvergenceWarning, match="Every item was flagged"):
        result = run_analysis(name, make_seeded_study(101, [2] * 3), purify=True, **options)
    assert get_flagged_indices(result) == [0, 1, 2]
    assert sorted(get_table(result, "with_purify")["n.iter"]) == [0, 1, 2]
    assert (result.with_purify.complete, result.with_purify.n_iter) == (False, 2)


@pytest.mark.parametrize("name", SCORING_METHODS)
def test_a_group_without_abilities_ends_it_at_the_last_finished_pass(name):
    sample = make_seeded_study(300, [2] * 6, shift=2)
    with pytest.warns(pyirtq.ConvergenceWarning, match="Nobody in group"):
        result = run_analysis(name, sample, purify=True, min_resp=6)
    assert (result.with_purify.complete, result.with_purify.n_iter) == (False, 0)
    assert_frame_equal(get_table(result, "with_purify").drop(columns="n.iter"), get_table(result))
    assert_allclose(result.with_purify.get("score", sample.score), sample.score)


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize("name", SCORING_METHODS)
def test_examinees_without_a_score_are_excluded(name):
    sample = make_seeded_study(400, [2] * 20, shift=2)
    with pytest.warns(pyirtq.DataWarning, match="5 of 400 examinees were left out"):
        result = run_analysis(
            name,
            sample,
            score=replace_values(sample.score, slice(5), np.nan),
            purify=True,
            alpha=0.001,
        )
    sample.data, sample.score, sample.se, sample.group = (
        sample.data[5:],
        sample.score[5:],
        sample.se[5:],
        sample.group[5:],
    )
    without = run_analysis(name, sample, purify=True, alpha=0.001)
    assert result.with_purify.n_iter > 0
    for stage in ("no_purify", "with_purify"):
        assert_frame_equal(get_table(result, stage), get_table(without, stage))


def test_min_resp_applies_in_every_pass_and_warns_once_for_each_stage():
    sample = make_seeded_study(600, [2] * 12, shifted=[0, 1], shift=2.5)
    sample.data = insert_missing(sample.data, 0.4)
    n_answered = (~np.isnan(sample.data)).sum(axis=1)
    with pytest.warns(pyirtq.DataWarning) as caught:
        result = run_analysis("rdif", sample, min_resp=6, purify=True, alpha=0.001)
    assert get_flagged_indices(result) == [0, 1]
    assert np.array_equal(np.isnan(result.no_purify.score), n_answered < 6)
    assert np.array_equal(np.isnan(result.with_purify.score), n_answered < 8)
    counts = [int(str(warning.message).split()[0]) for warning in caught]
    assert counts == [(n_answered < 6).sum(), np.isin(n_answered, [6, 7]).sum()]


def test_ripd_applies_min_resp_only_to_the_focal_group():
    sample = make_seeded_study(100, [2] * 6)
    with pytest.warns(pyirtq.DataWarning):
        result = run_analysis(
            "ripd", sample, data=replace_values(sample.data, np.s_[:4, :3], np.nan), min_resp=4
        )
    assert np.flatnonzero(np.isnan(result.no_purify.score)).tolist() == [1, 3]


def test_min_resp_that_everybody_meets_changes_nothing_beside_missing_labels():
    sample = make_seeded_study(100, [2] * 6)
    options = {"score": None, "group": replace_values(sample.group, [0, 7], np.nan)}
    actual = get_table(run_analysis("ripd", sample, min_resp=2, **options))
    assert_frame_equal(actual, get_table(run_analysis("ripd", sample, **options)))
    assert actual["n.total"].eq(98).all()


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize("name", ["rdif", "crdif", "ripd", "catsib", "pcd2"])
def test_logical_item_skip_applies_in_every_pass(name):
    sample = make_seeded_study(600, [2] * 30, shifted=[1, 4], shift=2)
    result = run_analysis(name, sample, item_skip=np.arange(30) == 4, purify=True)
    assert result.with_purify.n_iter > 0
    assert np.flatnonzero(result.item_tests()["statistic"].isna()).tolist() == [4]
