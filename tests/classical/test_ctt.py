import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import pyirtq
from pyirtq import DataWarning, InputError, alpha_interval, ctt, freq_score, summary
from tests.classical.helpers import compute_alpha, make_item_mask, simulate_scores

MIXED = simulate_scores(200, [2, 3, 2, 5, 2, 4])


@pytest.mark.parametrize(
    ("n_persons", "cats"),
    [(200, [2, 3, 5, 2]), (9000, [2] * 40), (3000, [900] * 50), (12, [3] * 700)],
)
def test_statistics_follow_their_definitions(n_persons, cats):
    data = simulate_scores(n_persons, cats)
    result = ctt(data, cats=cats, rounded=False)
    total = data.sum(axis=1)
    for index in (0, len(cats) - 1):
        item_scores, row = data[:, index], result.item.iloc[index]
        expected = {
            "difficulty": item_scores.mean() / (cats[index] - 1),
            "discrimination_raw": np.corrcoef(item_scores, total)[0, 1],
            "discrimination_corrected": np.corrcoef(item_scores, total - item_scores)[0, 1],
            "alpha_removed": compute_alpha(np.delete(data, index, axis=1)),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-10)
    test = result.alpha.iloc[0]
    assert test["alpha"] == pytest.approx(compute_alpha(data))
    assert test["alpha_std"] == pytest.approx(compute_alpha(data / data.std(axis=0)))
    assert test["sem"] == pytest.approx(total.std(ddof=1) * (1 - compute_alpha(data)) ** 0.5)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda data: data.astype(np.float32),
        lambda data: pd.DataFrame(data, dtype="Int8"),
        lambda data: pd.DataFrame(data, dtype=object),
        lambda data: pd.DataFrame(data, dtype="category"),
        pl.DataFrame,
        lambda data: data[::-1],
    ],
)
def test_form_and_order_of_the_data_have_no_effect(convert):
    assert_frame_equal(ctt(convert(MIXED)).item, ctt(MIXED).item)


def test_first_example_of_irtq_gives_its_report():
    pyirtq.set_seed(1)
    dat = pyirtq.rbinom(300 * 8, 1, 0.6).reshape(8, 300).T
    report = str(ctt(data=dat))
    assert report.startswith("\nCall:\nctt(data = dat)\n\nClassical Test Theory (CTT) Analysis\n")
    assert " Cronbach's alpha: 0.081\n SEM: 1.372\n Mean difficulty: 0.613\n" in report


def test_scores_are_never_copied_as_floats():
    data = np.random.default_rng(0).integers(3, size=(200_000, 100), dtype=np.int8)
    tracemalloc.start()
    try:
        ctt(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * data.nbytes


def test_result_pickles_with_its_report():
    result = summary(ctt(MIXED))
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_value_on_a_threshold_is_not_flagged():
    three_of_thirty = ctt({"a": [3] + [0] * 9, "b": [1, 0] * 5}, cats=[4, 2])
    assert "difficulty" not in three_of_thirty.item["flag"][0]
    # The sum of products is 3 / 4 and the sums of squares are 15 / 8 and 15 / 2, so r is 1 / 5.
    fifth = ctt({"a": [0, 0, 0, 0, 1, 1, 0, 1], "b": [1, 0, 3, 2, 2, 3, 2, 1]}, correct=True)
    assert fifth.item["flag"].tolist() == ["", ""]


def test_identical_items_have_no_error():
    assert ctt(np.tile([[1], [0], [0]], 7)).alpha[["alpha", "sem"]].iloc[0].tolist() == [1, 0]


def test_score_slightly_below_zero_is_zero():
    assert ctt([[0.3 - 0.1 - 0.2, 0], [1, 1]]).item["difficulty"].tolist() == [0.5, 0.5]


def test_incomplete_rows_are_dropped_with_one_warning():
    data = np.vstack([MIXED, [9, 0, 0, 0, 0, 0], [np.nan] * 6])
    with pytest.warns(DataWarning, match="2 examinee") as caught:
        result = ctt(data, missing=9)
    assert len(caught) == 1
    assert_frame_equal(result.item, ctt(MIXED).item)


def test_booklets_error_names_ctt_by_booklet():
    item_mask = make_item_mask([[0, 1], [1, 2]], [4, 4, 4])[np.arange(100) % 2]
    with pytest.raises(InputError, match=r"look like booklets.*ctt_by_booklet"):
        ctt(np.where(item_mask, simulate_scores(100, [2] * 12), np.nan))


def test_data_coded_from_one_need_their_categories():
    with pytest.raises(InputError, match="coded from 1"):
        ctt(MIXED + 1)
    with pytest.warns(DataWarning, match="coded from 1"):
        ctt(MIXED[:10] + 1)
    assert ctt(MIXED + 1, cats=[6] * 6).alpha["alpha"].item() == ctt(MIXED).alpha["alpha"].item()


def test_rubrics_whose_low_end_is_rare_need_no_zero():
    essays = np.random.default_rng(0).binomial(10, 0.6, (300, 3)).clip(1)
    with pytest.warns(DataWarning, match="no 0 at all"):
        result = ctt(essays, rounded=False)
    assert result.item["difficulty"].tolist() == pytest.approx(essays.mean(0) / essays.max(0))


@pytest.mark.parametrize(("extra", "reason"), [(range(200), "an id"), (MIXED.sum(axis=1), "sum")])
def test_column_of_ids_or_totals_is_no_item(extra, reason):
    data = pd.DataFrame(MIXED).add_prefix("q").assign(extra=extra)
    with pytest.raises(InputError, match=f"`x`, column 'extra'.*{reason}"):
        alpha_interval(data)
    assert len(ctt(data, cats=[200] * 7).item) == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [[0, 1], [1, 99], [1, 0]]}, "missing=99"),
        ({"data": {"id": ["a", "b"], "x": [0, 1]}}, "text in column 'id'"),
        ({"data": pyirtq.score_resp([[1, 2]], [1, 2])}, "component `scored`"),
        ({"data": [0, 1, 1]}, "one item"),
        ({"data": [[0, 1]]}, "at least two"),
        ({"item_id": ["b", "a"]}, "another order"),
        ({"cats": {"b": 3, "a": 2}}, "another order"),
        ({"cats": [2, 2]}, "scored 0 to 1"),
        ({"data": [[3, None], [1, 0], [0, 1]], "cats": [2, 2]}, "examinee 1 of 3"),
        ({"crit_p": [0.9, 0.1]}, "lower bound first"),
        ({"rounded": "no"}, "True or False"),
    ],
)
def test_invalid_input_raises(arguments, message):
    with pytest.raises(InputError, match=message):
        ctt(**{"data": {"a": [0, 1, 1], "b": [0, 2, 1]}, **arguments})


def test_frequencies_can_stay_unrounded():
    table = freq_score([2, 0, 2], rounded=False)
    assert_allclose(table[["pct", "cum_pct"]], np.array([[1, 1], [0, 1], [2, 3]]) * 100 / 3)


def test_frequencies_name_the_text_they_drop():
    with pytest.warns(DataWarning, match="2 missing.*'absent'"):
        assert freq_score(["3", "absent", None, 3.0])["freq"].tolist() == [2]


@pytest.mark.parametrize("score", [[0, 1e12], [np.inf], [], [[1], [2, 3]], [1e300]])
def test_frequencies_reject_invalid_scores(score):
    with pytest.raises(InputError, match="`score`"):
        freq_score(score)


def test_interval_is_the_same_from_scores_and_from_results():
    for result in (ctt(MIXED), summary(ctt(MIXED))):
        assert_frame_equal(alpha_interval(result, 0.9), alpha_interval(MIXED, 0.9))


def test_interval_covers_the_true_alpha():
    cats = [2, 3, 2, 2, 4, 2, 2, 2]
    population = simulate_scores(60_000, cats)
    true_alpha = compute_alpha(population)
    actual = pd.concat(alpha_interval(sample, cats=cats) for sample in np.split(population, 400))
    assert 0.93 < ((actual["lower"] < true_alpha) & (true_alpha < actual["upper"])).mean() < 0.995


@pytest.mark.r("psych")
def test_statistics_and_interval_agree_with_psych(r):
    r_result = r.call(
        """function(x) {
            a <- psych::alpha(as.data.frame(x))
            list(test = c(a$total$raw_alpha, a$total$std.alpha), raw = a$item.stats$raw.r,
                 corrected = a$item.stats$r.drop, removed = a$alpha.drop$raw_alpha,
                 feldt = unname(unlist(c(a$feldt$lower.ci, a$feldt$upper.ci))))
        }""",
        MIXED,
    )
    python_result = ctt(MIXED, rounded=False)
    assert_allclose(python_result.alpha[["alpha", "alpha_std"]].iloc[0], r_result["test"])
    assert_allclose(python_result.item["discrimination_raw"], r_result["raw"])
    assert_allclose(python_result.item["discrimination_corrected"], r_result["corrected"])
    assert_allclose(python_result.item["alpha_removed"], r_result["removed"])
    assert_allclose(alpha_interval(python_result)[["lower", "upper"]].iloc[0], r_result["feldt"])
