import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyirtq import DataWarning, InputError, check_key, ctt_by_booklet, ctt_distr, score_resp
from tests.classical.helpers import make_item_mask, simulate_answers, simulate_scores

ANSWERS = simulate_answers(400, 12)
KEY = ["A"] * 12
IN_BOOKLETS = ANSWERS.where(make_item_mask([[0, 1], [1, 2]], [4, 4, 4])[np.arange(400) % 2])


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.to_numpy(dtype="U1"),
        lambda data: data.to_numpy(dtype="S1"),
        lambda data: data.to_numpy().tolist(),
        lambda data: data.astype("category"),
        lambda data: data.astype(object),
        lambda data: data.map(lambda value: f" {value.lower()}\t"),
        pl.from_pandas,
    ],
)
def test_answers_are_scored_in_any_form(convert):
    assert_array_equal(score_resp(convert(ANSWERS), KEY).scored, ANSWERS == "A")


def test_scores_keep_the_labels():
    data = pd.DataFrame({"x": pd.array([1, None], dtype="Int64")}, index=["Ada", "Bo"])
    assert score_resp(data, 1).scored.to_dict() == {"x": {"Ada": 1, "Bo": 0}}


def test_hundreds_of_options_stay_distinct():
    data = np.column_stack([np.arange(300) % 2, np.arange(300)])
    assert score_resp(data, [1, 256]).resp_summary["n_correct"].tolist() == [150, 1]


def test_kinds_of_wrong_answer_are_counted():
    with pytest.warns(DataWarning, match="1 response.*'V1'"):
        result = score_resp(["2", "02", "3", "1,2", "b", "", None, "9", -(2**31)], 2, missing=9)
    counts = result.resp_summary.iloc[0]
    assert counts[["n_correct", "n_blank", "n_double", "n_invalid"]].tolist() == [2, 4, 1, 1]


@pytest.mark.parametrize(
    ("values", "key", "code"), [(["09", "9.0", 1], 1, 9), ([*"xXA"], "A", "X")]
)
def test_missing_code_matches_as_options_do(values, key, code):
    assert score_resp(values, key, code).resp_summary["n_blank"].item() == 2


def test_booklets_are_not_scored_as_wrong():
    with pytest.raises(InputError, match=r"look like booklets.*not_administered"):
        score_resp(IN_BOOKLETS, KEY)
    with pytest.raises(InputError, match=r"look like booklets.*check_key"):
        ctt_distr(IN_BOOKLETS, key=KEY)


def test_not_administered_stays_distinct_from_omitted():
    data = IN_BOOKLETS.copy()
    data.iloc[0, 0] = "-"
    result = score_resp(data, KEY, missing="-", not_administered="")
    assert_array_equal(result.scored.isna(), data.isna())
    assert result.resp_summary.loc[0, ["n", "n_blank", "pct_blank"]].tolist() == [200, 1, 0.5]


def test_scattered_omissions_are_wrong():
    data = ANSWERS.where(np.random.default_rng(0).random(ANSWERS.shape) > 0.25)
    assert_array_equal(score_resp(data, KEY).scored, data == "A")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"key": {"b": 1, "a": 2}}, "another order"),
        ({"key": {"b": 1, "c": 2}}, "position 1 is 'b'"),
        ({"key": {"item": [1.9, 2.2], "key": [1, 2]}}, "each position"),
        ({"key": pd.DataFrame({"a": [1], "b": [2]})}, "needs 'item'"),
        ({"missing": "02"}, "code for no response"),
        ({"key": [1, None]}, "a blank for item 2"),
        ({"data": [[[1], 2]]}, "`data`"),
        ({"data": np.arange(40_000).reshape(-1, 2)}, "different answers"),
    ],
)
def test_invalid_key_or_answers_raise(arguments, message):
    with pytest.raises(InputError, match=message):
        score_resp(**{"data": {"a": [1, 2], "b": [2, 2]}, "key": [1, 2], **arguments})


@pytest.mark.parametrize("keyed", [True, False])
def test_point_biserials_follow_their_definition(keyed):
    data = ANSWERS.to_numpy() if keyed else simulate_scores(400, [2, 4, 3])
    points = (data == "A") if keyed else data
    total = 1e6 + points.sum(axis=1) + np.random.default_rng(0).normal(size=400)
    table = ctt_distr(data, key=KEY if keyed else None, total=total, rounded=False).distr
    for row in table[table["item"] == "V2"].itertuples():
        selected_mask = data[:, 1] == row.option
        expected = np.corrcoef([selected_mask, total, total - points[:, 1]])[0, 1:]
        assert_allclose([row.pb_raw, row.pb_corrected], expected, rtol=1e-8)
        assert row.freq == selected_mask.sum()


def test_distractor_without_correlation_is_not_flagged():
    data = np.array([[1, 2, 3, 3, 2, 3, 2, 3, 1], [2, 1, 3, 1, 1, 2, 2, 1, 2]]).T
    table = ctt_distr(data, key=[1, 1], rounded=False).distr
    assert table.loc[table["pb_raw"] == 0, "flag"].tolist() == [""]


def test_options_are_trimmed_and_listed_once():
    table = ctt_distr(ANSWERS, key=KEY, opt=["A", "a", " B"]).distr
    assert table["freq"][:3].tolist() == [
        (ANSWERS[q] == o).sum() for q, o in [("q1", "A"), ("q1", "B"), ("q2", "A")]
    ]


def test_every_key_has_a_row():
    table = ctt_distr(ANSWERS, key=["E", *KEY[1:]]).distr
    assert table.loc[table["is_key"], "freq"].iloc[0] == 0
    with pytest.raises(InputError, match="lacks the key 'A'"):
        ctt_distr(ANSWERS, key=KEY, opt=["B", "C"])


def test_labels_sort_by_code_point():
    assert ctt_distr(["ä", "z", "ä"], key="Ä").distr["option"].tolist() == ["Z", "Ä"]


@pytest.mark.parametrize("data", [ANSWERS, IN_BOOKLETS])
def test_wrong_keys_are_found(data):
    assert check_key(data, KEY).suspect == []
    result = check_key(data, [*"AABAAEAAAAAA"])
    assert result.suspect == ["q3", "q6"]
    assert result.item.loc[[2, 5], "distractor"].tolist() == ["A", "A"]
    assert "q3" in str(result)


def test_key_check_rejects_scores():
    with pytest.raises(InputError, match="No answer"):
        check_key(simulate_scores(50, [2] * 12), KEY)


def test_key_check_agrees_with_the_distractor_table():
    expected = ctt_distr(ANSWERS, key=KEY, rounded=False).distr
    columns = ["freq", "pct", "pb_corrected"]
    assert_allclose(check_key(ANSWERS, KEY).options[columns], expected[columns])


def test_option_curves_are_proportions_by_total_score_group():
    total = (ANSWERS == "A").sum(axis=1)
    group = ((total.rank() - 0.5) / len(total) * 4).astype(int) + 1
    expected = pd.crosstab(group, ANSWERS["q5"], normalize="index")
    curves = check_key(ANSWERS, KEY, n_groups=4).curves.query("item == 'q5'")
    assert_allclose(curves.pivot(index="group", columns="option", values="share"), expected)


def test_option_curves_count_only_those_given_the_item():
    curves = check_key(IN_BOOKLETS, KEY, booklet=np.arange(400) % 2).curves.query("is_key")
    assert curves.groupby("item")["n"].sum()[["q1", "q5"]].tolist() == [200, 400]


def test_option_curves_draw_the_suspect_items():
    result = check_key(ANSWERS, ["B", *KEY[1:]], item_id=["$x$", *"abcdefghijk"])
    assert result.plot().data["panel"].unique().tolist() == ["$x$ (key B)"]
    assert len(result.plot(item_loc=[2, 3]).draw().axes) == 2


def test_key_in_another_order_is_detected_in_any_letter_case():
    data = {"q1": ["A", "B"], "q2": ["B", "B"]}
    with pytest.raises(InputError, match="another order"):
        score_resp(data, {"Q2": "B", "Q1": "A"})
    assert score_resp(data, {"Q1": "A", "Q2": "B"}).resp_summary["n_correct"].tolist() == [1, 2]


def test_series_in_another_order_of_examinees_raises():
    named = ANSWERS.rename(index="s{}".format)
    scored = score_resp(named, KEY).scored
    total = scored.sum(axis=1).sort_values()
    for call in (
        lambda: ctt_distr(named, key=KEY, total=total),
        lambda: ctt_distr(scored, total=total),
        lambda: check_key(named, KEY, booklet=total % 2),
        lambda: ctt_by_booklet(scored, booklet=total % 2),
    ):
        with pytest.raises(InputError, match="labels of `data` in another order"):
            call()
    assert ctt_distr(scored, total=total.loc[scored.index]).distr.equals(ctt_distr(scored).distr)


def test_last_page_not_reached_is_scored_by_following_the_message():
    data = ANSWERS.copy()
    data.iloc[::4, 8:] = None
    right = (data == "A").sum().tolist()
    with pytest.raises(InputError, match=r"not reached, pass not_administered=\[\]"):
        score_resp(data, KEY)
    assert score_resp(data, KEY, not_administered=[]).scored.sum(skipna=False).tolist() == right
    with pytest.raises(InputError, match='not reached, write "-"'):
        ctt_distr(data, key=KEY)
    with pytest.warns(DataWarning, match="scored 0"):
        marked = ctt_distr(data.fillna("-"), key=KEY)
    assert marked.distr.query("is_key")["freq"].tolist() == right


@pytest.mark.parametrize(
    ("answers", "key", "expected"),
    [
        (["A", "c", "B", "A,C"], "A|C", [1, 1, 0, 0]),
        (["A", "c", "B", None], "A or C", [1, 1, 0, 0]),
        ([3, 5, 4, 5], "3/5", [1, 1, 0, 1]),
        (["3/5", "3", "2/5", "3/5"], "3/5", [1, 0, 0, 1]),
    ],
)
def test_key_may_accept_several_options(answers, key, expected):
    result = score_resp({"q1": answers}, [key])
    assert result.scored["q1"].tolist() == expected
    assert result.resp_summary["n_correct"].item() == sum(expected)


def test_option_statistics_treat_both_accepted_options_as_keys():
    key = ["A|B", *KEY[1:]]
    options = ctt_distr(ANSWERS, key=key, rounded=False).distr.head(3)
    total = score_resp(ANSWERS, key).scored.sum(axis=1)
    assert options["is_key"].tolist() == [True, True, False]
    assert_allclose(options["pb_raw"][1], total.corr(ANSWERS.iloc[:, 0] == "B"))
    assert check_key(ANSWERS, key).options["is_key"].sum() == 13
