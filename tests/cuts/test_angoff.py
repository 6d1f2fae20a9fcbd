import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq import DataWarning, InputError, ResultWarning, compute_cuts_angoff

RATERS = ["Rater1", "Rater2", "Rater3"]
# The sums are 2.6, 3.0 and 3.4: their mean is 3 and their SD is 0.4.
RATINGS = pd.DataFrame(
    {
        "item": ["a", "b", "c", "d"],
        "Rater1": [0.8, 0.7, 0.6, 0.5],
        "Rater2": [0.9, 0.7, 0.8, 0.6],
        "Rater3": [1.0, 0.7, 0.7, 1.0],
    }
)
# The expected total is 4 / (1 + exp(1 − 2 θ)), so a sum s has θ = (1 + log(s / (4 − s))) / 2.
ITEMS = pyirtq.shape_df({"a": [2] * 4, "b": [0.5] * 4}, item_id=list("abcd"), cats=2, model="2PLM")
MIXED_ITEMS = pd.DataFrame(
    [["mc", 2, "2PLM", 1, 0, np.nan], ["essay", 3, "GPCM", 1, 0, 0]], columns=ITEMS.columns
)


def convert_sum(total):
    return (1 + np.log(np.divide(total, np.subtract(4, total)))) / 2


def replace_rating(table, row, rater, value):
    table = table.astype({rater: object})
    table.loc[row, rater] = value
    return table


def make_rounds():
    """Return two levels in rounds 9 and 10, unsorted. In round 10 the raters' spread is halved."""
    mean = RATINGS[RATERS].mean(axis=1)
    closer = RATINGS.assign(**{rater: (RATINGS[rater] + mean) / 2 - 0.05 for rater in RATERS})
    return pd.concat(
        table.assign(Round=label, level=level, **(table[RATERS] * factor))
        for label, table in [("R10", closer), ("R9", RATINGS)]
        for level, factor in [("Advanced", 1), ("Basic", 0.5)]
    )


def test_raw_cut_matches_hand_calculation():
    result = compute_cuts_angoff(RATINGS)
    assert result.main_cuts().to_dict() == pytest.approx({"cut1": 3})
    np.testing.assert_allclose(result.cuts_per_person["cut1"], [2.6, 3, 3.4])
    interval = pyirtq.cut_intervals(result).iloc[0]
    assert interval["se"] == pytest.approx(0.4 / 3**0.5)
    assert interval["upper"] == pytest.approx(3 + 4.302653 * 0.4 / 3**0.5)
    np.testing.assert_allclose(pyirtq.rater_influence(result)["cut1"], [3.2, 3, 2.8])


def test_ability_cut_matches_hand_calculation():
    result = compute_cuts_angoff(RATINGS, x=ITEMS)
    assert result.main_cuts().item() == pytest.approx(convert_sum(3))
    assert result.raw_cuts["raw_cut"].item() == pytest.approx(3)
    np.testing.assert_allclose(result.cuts_per_person["cut1"], convert_sum([2.6, 3, 3.4]))
    np.testing.assert_allclose(pyirtq.rater_influence(result)["cut1"], convert_sum([3.2, 3, 2.8]))
    # The slope of the expected total is 4 · 2 · 0.75 · 0.25 = 1.5.
    se = 0.4 / 3**0.5 / 1.5
    assert pyirtq.cut_intervals(result)["se"].item() == pytest.approx(se)
    with_errors = pyirtq.cut_intervals(result, est_se=0.2)
    assert with_errors["se"].item() == pytest.approx(np.hypot(se, 0.2 / 4**0.5))


def test_agreement_matches_hand_calculation():
    # The sums of squares are 0.09 for items, 0.08 for raters and 0.10 for the residual.
    items, raters, error = 0.09 / 3, 0.08 / 2, 0.10 / 6
    agreement = compute_cuts_angoff(RATINGS).agreement.iloc[0]
    assert agreement["icc_consistency"] == pytest.approx((items - error) / (items + 2 * error))
    assert agreement["icc_agreement"] == pytest.approx(
        (items - error) / (items + 2 * error + 3 / 4 * (raters - error))
    )


@pytest.mark.parametrize(
    "table",
    [
        RATINGS.assign(**RATINGS[RATERS] * 100),
        RATINGS.assign(**RATINGS[RATERS].map("{:.0%}".format)),
        RATINGS.astype(str),
        RATINGS.drop(columns="item"),
        RATINGS.assign(item=[1, 2, 3, 4]),
        RATINGS[::-1],
        RATINGS[::-1].rename(columns={"item": "question"}),
        RATINGS[::-1].set_index("item").rename_axis(None),
        RATINGS.melt("item", var_name="rater", value_name="rating").sample(frac=1, random_state=1),
        RATINGS.convert_dtypes(),
    ],
)
def test_table_forms_give_the_same_result(table):
    result = compute_cuts_angoff(table, x=ITEMS)
    assert result.main_cuts().item() == pytest.approx(convert_sum(3))
    means = result.item_statistics.set_index("item")["mean"].to_dict()
    assert means == pytest.approx({"a": 0.9, "b": 0.7, "c": 0.7, "d": 0.7})


@pytest.mark.parametrize(("yes", "no"), [("Yes", " no"), ("Y", "N"), (True, False), (1, 0)])
def test_yes_no_ratings(yes, no):
    result = compute_cuts_angoff({"Rater1": [yes, yes, no], "Rater2": [yes, no, no]})
    assert (result.main_cuts().item(), result.rating_type) == (1.5, "yes/no")


@pytest.mark.parametrize(
    ("ratings", "rating_type"),
    [([0.5, 1], "auto"), ([50, 1], "auto"), ([50, 50], "auto"), ([0.5, 0.5], "probability")],
)
def test_polytomous_items_take_expected_scores_or_fractions(ratings, rating_type):
    result = compute_cuts_angoff({"Rater1": ratings}, x=MIXED_ITEMS, rating_type=rating_type)
    assert result.raw_cuts["raw_cut"].item() == 1.5
    assert result.main_cuts().item() == pytest.approx(0, abs=1e-9)


def test_max_scores_declare_polytomous_items_without_x():
    table = replace_rating(RATINGS, 3, "Rater2", 3.6)
    assert compute_cuts_angoff(table, max_scores={"d": 4}).main_cuts().item() == pytest.approx(4)


def test_only_the_rated_items_of_a_bank_count():
    bank = pd.concat([MIXED_ITEMS, ITEMS])
    assert compute_cuts_angoff(RATINGS, x=bank).main_cuts().item() == pytest.approx(convert_sum(3))


def test_levels_and_rounds_are_ordered_and_show_convergence():
    result = compute_cuts_angoff(make_rounds())
    assert list(result.main_cuts().index) == ["Basic", "Advanced"]
    np.testing.assert_allclose(result.main_cuts(), [1.4, 2.8])
    advanced = result.rounds.query("cut_name == 'Advanced'")
    assert advanced["round"].tolist() == ["R9", "R10"]
    np.testing.assert_allclose(
        advanced[["sd", "change", "rater_change"]], [[0.4, np.nan, np.nan], [0.2, -0.2, 0.2]]
    )
    first = compute_cuts_angoff(make_rounds(), final_round="R9")
    np.testing.assert_allclose(pyirtq.cut_intervals(first)["cut"], [1.5, 3])


def test_declared_levels_whose_cuts_decrease_warn():
    with pytest.warns(ResultWarning, match="'Basic' is not above"):
        compute_cuts_angoff(make_rounds(), levels=["Advanced", "Basic"])


def test_rater_absent_from_the_final_round_is_left_out():
    table = make_rounds()
    table["Rater1"] = table["Rater1"].where(table["Round"] == "R9")
    with pytest.warns(DataWarning, match="'Rater1' did not judge"):
        result = compute_cuts_angoff(table)
    np.testing.assert_allclose(result.main_cuts(), [1.45, 2.9])
    assert result.rounds["n_raters"].tolist() == [3, 3, 2, 2]


def test_item_mean_replaces_a_missing_rating():
    result = compute_cuts_angoff(replace_rating(RATINGS, 3, "Rater1", None), missing="item_mean")
    assert result.cuts_per_person["cut1"][0] == pytest.approx(2.1 + 0.8)


@pytest.mark.parametrize("source", ["x", "est", "yes/no"])
def test_only_the_item_that_contradicts_its_difficulty_is_flagged(source):
    b = np.linspace(-2, 2, 20)
    probabilities = 1 / (1 + np.exp(np.where(np.arange(20) == 1, -b, b)))
    ratings = {
        rater: probabilities + shift for rater, shift in zip(RATERS, [-0.05, 0, 0.05], strict=True)
    }
    x = pyirtq.shape_df({"a": [1] * 20, "b": b}, cats=2, model="1PLM")
    if source == "yes/no":
        ratings = {rater: values > 0.5 for rater, values in ratings.items()}
    result = compute_cuts_angoff(ratings | {"est": b}, x=None if source == "est" else x)
    assert np.flatnonzero(result.item_statistics["flag"]).tolist() == [1]
    assert "contradict their difficulty" in str(result)


def test_maximum_sum_has_no_ability_but_counts_towards_the_raw_cut():
    result = compute_cuts_angoff({"Rater1": [1] * 4, "Rater2": [1, 1, 0, 0]}, x=ITEMS)
    np.testing.assert_allclose(result.cuts_per_person["cut1"], [np.nan, convert_sum(2)])
    assert result.main_cuts().item() == pytest.approx(convert_sum(3))


def test_raw_cut_below_the_guessing_floor_has_no_ability():
    x = ITEMS.assign(model="3PLM", **{"par.3": 0.25})
    with pytest.warns(ResultWarning, match="raw cut 0.75 is not between 1.000 and 4.000"):
        result = compute_cuts_angoff(RATINGS[RATERS] / 4, x=x)
    assert result.main_cuts().isna().all()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (replace_rating(RATINGS, 1, "Rater2", 1.2), {}, "1.2 from rater 'Rater2' for item 'b'"),
        (replace_rating(RATINGS, 1, "Rater2", 70), {}, "70 from rater 'Rater2'.*0 to 1\\."),
        (replace_rating(RATINGS, 1, "Rater2", -0.1), {}, "outside its range"),
        (replace_rating(RATINGS, 1, "Rater2", "high"), {}, "'high' from rater 'Rater2'"),
        (
            replace_rating(RATINGS, 1, "Rater2", None),
            {},
            "no rating from rater 'Rater2' for item 'b'",
        ),
        ({"Rater1": [60, 120]}, {}, "120 from rater 'Rater1' for item '2'.*0 to 100"),
        ({"Rater1": [60, 70], "Rater2": [50, 40], "Rater3": [0.6, 0.7]}, {}, "'Rater3'.*among"),
        ({"Rater1": [0.5, 2.5]}, {"x": MIXED_ITEMS}, "item 'essay'.*0 to 2\\."),
        ({"Rater1": ["yes", "yes"]}, {"x": MIXED_ITEMS}, "item 'essay'.*several score points"),
        (RATINGS.assign(item=list("abcz")), {"x": ITEMS}, "lacks the rated item 'z'"),
        (RATINGS[RATERS][:3], {"x": ITEMS}, "3 items and `x` has 4"),
        (RATINGS.assign(item=list("abca")), {}, "second row \\(row 4\\) for item 'a'"),
        (make_rounds()[1:], {}, "item 'a' in level 'Advanced' in round 'R10'"),
        (make_rounds(), {"final_round": 3}, "one of 'R9', 'R10'"),
        (make_rounds(), {"levels": ["Basic"]}, "List exactly those"),
    ],
)
def test_errors_name_the_rater_or_item(table, options, message):
    with pytest.raises(InputError, match=message):
        compute_cuts_angoff(table, **options)


def test_levels_whose_labels_differ_in_more_than_a_number_are_ordered_by_their_cuts():
    ratings = pd.concat(
        RATINGS.assign(level=level, **(RATINGS[RATERS] * factor))
        for level, factor in {"B1": 0.8, "A1": 0.4, "B2": 1, "A2": 0.6}.items()
    )
    cuts = compute_cuts_angoff(ratings).main_cuts()
    assert cuts.to_dict() == pytest.approx({"A1": 1.2, "A2": 1.8, "B1": 2.4, "B2": 3})
    assert cuts.index.tolist() == ["A1", "A2", "B1", "B2"]
