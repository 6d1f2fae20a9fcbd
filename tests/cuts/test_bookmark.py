import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq import DataWarning, InputError, compute_cuts_bookmark

# The pages 1 to 8 have the difficulties −2, −1, −0.5, 0, 0.2, 1, 1.4 and 3.
ITEMS = pyirtq.shape_df(
    {"a": [1] * 8, "b": [1, -2, 3, 0, -0.5, 1.4, -1, 0.2]}, cats=2, model="1PLM"
)
SHIFT = np.log(0.67 / 0.33)
BOOKMARKS = pd.DataFrame({"rater": list("ABCD"), "basic": [2, 3, 4, 6], "high": [5, 7, 7, 8]})


def test_default_matches_hand_calculation():
    result = compute_cuts_bookmark(BOOKMARKS, x=ITEMS)
    np.testing.assert_allclose(result.cuts_per_person["basic"] - SHIFT, [-2, -1, -0.5, 0.2])
    assert (result.main_cuts() - SHIFT).to_dict() == pytest.approx({"basic": -0.75, "high": 1})
    without = pyirtq.rater_influence(result)
    np.testing.assert_allclose(without["basic"] - SHIFT, [-0.5, -0.5, -1, -1])


@pytest.mark.parametrize(
    ("options", "expected", "description"),
    [
        ({"convention": "on"}, -0.25, "location of the bookmarked page"),
        ({"convention": "midpoint"}, -0.5, "midpoint"),
        ({"aggregate": "mean"}, -0.825, "mean of the raters"),
        ({"aggregate": "median_page"}, -1, "median bookmark"),
    ],
)
def test_conventions_are_applied_and_printed(options, expected, description):
    result = compute_cuts_bookmark(BOOKMARKS, x=ITEMS, response_probability=0.5, **options)
    assert result.main_cuts()["basic"] == pytest.approx(expected)
    assert description in " ".join(str(result).split())


def test_a_booklet_supplies_its_response_probability():
    booklet = pyirtq.compute_item_locations(ITEMS, 0.5)
    result = compute_cuts_bookmark(BOOKMARKS, x=booklet)
    assert (result.response_probability, result.main_cuts()["high"]) == (0.5, 1)
    unlabelled = compute_cuts_bookmark(
        BOOKMARKS, x=pd.DataFrame({"location": range(100, 900, 100)})
    )
    assert (unlabelled.response_probability, unlabelled.main_cuts()["high"]) == (None, 600)
    assert (result.scale_kind, unlabelled.scale_kind) == ("ability", "difficulty")
    with pytest.raises(InputError, match=r"`response_probability` 0\.67 cannot change"):
        compute_cuts_bookmark(BOOKMARKS, x=booklet, response_probability=0.67)
    with pytest.raises(InputError, match="is not 1 to 7"):
        compute_cuts_bookmark(BOOKMARKS, x=booklet[1:])


def test_rounds_show_convergence():
    table = pd.concat([BOOKMARKS.assign(round=2, basic=4), BOOKMARKS.assign(round=1)])
    basic = compute_cuts_bookmark(table, x=ITEMS).rounds.query("cut_name == 'basic'")
    assert basic["median_page"].tolist() == [3.5, 4]
    np.testing.assert_allclose(
        basic[["sd", "change", "rater_change"]].iloc[1], [0, 0.25, 2.7 / 4], atol=1e-12
    )


def test_missing_bookmark_is_left_out_of_its_level():
    with pytest.warns(DataWarning, match="'A' did not judge 'basic'"):
        result = compute_cuts_bookmark(BOOKMARKS.assign(basic=[None, 3, 4, 6]), x=ITEMS)
    np.testing.assert_allclose(result.main_cuts() - SHIFT, [-0.5, 1])
    assert pyirtq.cut_intervals(result)["n_usable"].tolist() == [3, 4]


def test_limits_are_order_statistics_at_their_binomial_level():
    result = compute_cuts_bookmark({"rater": list("ABCDEFG"), "pass": range(2, 9)}, x=ITEMS)
    # The second and sixth of seven values miss the median with probability 2 (1 + 7) / 128.
    limits = pyirtq.cut_intervals(result, level=1 - 16 / 128)[["lower", "upper"]].iloc[0]
    np.testing.assert_allclose(limits - SHIFT, [-1, 1])


def test_item_errors_enter_through_the_middle_pages():
    result = compute_cuts_bookmark(BOOKMARKS, x=ITEMS)
    variances = [pyirtq.cut_intervals(result, est_se=se)["se"] ** 2 for se in (None, 0.2)]
    np.testing.assert_allclose(variances[1] - variances[0], [0.02, 0.04])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"high": [5, 9, 7, 8]}, "9 from rater 'B' for 'high', beyond the last page, 8"),
        ({"high": [5, 7, 3, 8]}, "3 from rater 'C' for 'high', before that rater's bookmark"),
        ({"basic": [1, 3, 4, 6]}, "rater 'A' for 'basic', but page 1 has no page before it"),
        ({"basic": [0, 3, 4, 6]}, "0 from rater 'A' for 'basic', which is not a page"),
        ({"basic": [2, 3.5, 4, 6]}, "3.5 from rater 'B'"),
        ({"school": list("wxyz")}, "'w' from rater 'A' for 'school'.*`level_cols`"),
        ({"rater": list("ABCA")}, "second row \\(row 4\\) for rater 'A'"),
        ({"high": np.nan}, "No rater judged 'high'"),
    ],
)
def test_errors_name_the_rater(columns, message):
    with pytest.raises(InputError, match=message):
        compute_cuts_bookmark(BOOKMARKS.assign(**columns), x=ITEMS)


def test_blank_bookmark_is_missing_and_the_summary_keeps_the_level_names():
    items = pyirtq.shape_df({"a": [1] * 4, "b": [-1, 0, 1, 2]}, cats=2, model="2PLM")
    bookmarks = {"rater": ["A", "B"], "Basic": ["2", " "], "Advanced": ["4", "4"]}
    with pytest.warns(pyirtq.DataWarning, match="'B' did not judge 'Basic'"):
        result = compute_cuts_bookmark(bookmarks, x=items, response_probability=0.5)
    cuts = pyirtq.cut_impact(items, result.cuts_summary).cuts
    assert dict(zip(cuts["cut_name"], cuts["cut"], strict=True)) == {"Basic": -1, "Advanced": 1}
