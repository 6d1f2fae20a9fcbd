import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import pyirtq
from r_reference.inputs.dif import insert_missing, replace_values
from tests.dif.helpers import (
    SCORING_METHODS,
    TWO_GROUP_METHODS,
    get_table,
    make_seeded_study,
    run_analysis,
)

ALL_METHODS = (*SCORING_METHODS, "pcd2")
METHODS_WITH_ITEM_SKIP = (*TWO_GROUP_METHODS, "pcd2")
SAMPLE = make_seeded_study(120, [2] * 6)
THREE_LABELS = np.arange(120) % 3

INVALID_INPUTS = [
    (ALL_METHODS, {"data": replace_values(SAMPLE.data, (0, 0), -9)}, "missing=-9"),
    (ALL_METHODS, {"data": replace_values(SAMPLE.data, (0, 0), 2)}, "scored 0 to 1"),
    (ALL_METHODS, {"data": SAMPLE.data[:, :5]}, "5 columns for 6 items"),
    (
        ALL_METHODS,
        {"data": pd.DataFrame(SAMPLE.data, columns=SAMPLE.x["id"][::-1])},
        "another order",
    ),
    (ALL_METHODS, {"data": None}, "`data` is required"),
    (ALL_METHODS, {"min_resp": -1}, "`min_resp`"),
    (ALL_METHODS, {"purify": True, "max_iter": 0}, "`max_iter`"),
    (ALL_METHODS, {"purify": True, "max_iter": 1.5}, "`max_iter`"),
    (METHODS_WITH_ITEM_SKIP, {"item_skip": 0}, "count from 1"),
    (METHODS_WITH_ITEM_SKIP, {"item_skip": [7]}, "from 1 to 6"),
    (METHODS_WITH_ITEM_SKIP, {"item_skip": ["I1"]}, "`item_skip` holds text"),
    (METHODS_WITH_ITEM_SKIP, {"item_skip": "3"}, "`item_skip` holds text"),
    (METHODS_WITH_ITEM_SKIP, {"item_skip": [True, False]}, "2 logical values for 6 items"),
    (SCORING_METHODS, {"alpha": 1}, "`alpha`"),
    (SCORING_METHODS, {"alpha": 0}, "`alpha`"),
    (SCORING_METHODS, {"group": SAMPLE.group[:100]}, "100 labels for the 120 rows"),
    (SCORING_METHODS, {"group": None}, "`group` is required"),
    (SCORING_METHODS, {"group": np.ones(120)}, "nobody is in the reference"),
    (SCORING_METHODS, {"focal_name": "female"}, "nobody has that label"),
    (SCORING_METHODS, {"score": SAMPLE.score[:100]}, "`score` has 100 values"),
    (SCORING_METHODS, {"score": SAMPLE.score.astype(str)}, "`score` holds text"),
    (SCORING_METHODS, {"score": np.full(120, np.nan)}, "Nobody in group"),
    (SCORING_METHODS, {"score": None, "method": "EAP.SUM"}, "`method`"),
    (SCORING_METHODS, {"purify": True, "method": "INV.TCC"}, "`method`"),
    (SCORING_METHODS, {"purifi": True}, "unknown .*'purifi'"),
    (TWO_GROUP_METHODS, {"focal_name": [0, 1]}, "`grdif` compares several"),
    (("rdif", "crdif", "grdif"), {"group": THREE_LABELS, "focal_name": 1}, "2 labels besides"),
    (("rdif", "crdif", "grdif", "ripd"), {"purify_by": "both"}, "`purify_by`"),
    (("grdif",), {"group": THREE_LABELS, "focal_name": [1, 1]}, "repeats"),
    (("ripd", "catsib", "pcd2"), {"x": make_seeded_study(2, [2, 3] * 3).x}, "polytomous items"),
    (("catsib",), {"se": None}, "without `se`"),
    (("catsib",), {"se": -SAMPLE.se}, "`se`"),
    (("catsib",), {"x": None, "purify": True}, "needed to purify"),
    (("catsib",), {"x": None, "score": None}, "needed to estimate"),
    (("catsib",), {"n_bin": [10, 80]}, "maximum number of bins, then"),
    (("catsib",), {"n_bin": [10**6, 10]}, "at most 1000"),
    (("catsib",), {"min_binsize": 1}, "`min_binsize`"),
    (("catsib",), {"min_binsize": 2.5}, "`min_binsize`"),
    (("catsib",), {"max_del": 1}, "`max_del`"),
    (("catsib",), {"range": [8, 9]}, "inside `range`"),
    (("pcd2",), {"crit_val": -0.1}, "`crit_val`"),
    (("pcd2",), {"crit_val": "0.1"}, "`crit_val`"),
]


@pytest.mark.parametrize(
    ("names", "options", "message"), INVALID_INPUTS, ids=[r[2] for r in INVALID_INPUTS]
)
def test_input_errors_name_the_cause(names, options, message):
    for name in names:
        with pytest.raises(pyirtq.InputError, match=message):
            run_analysis(name, SAMPLE, **options)


@pytest.mark.parametrize("name", ["ripd", "catsib"])
def test_other_labels_are_pooled_as_the_reference(name):
    pooled = run_analysis(name, SAMPLE, group=THREE_LABELS == 1, focal_name=True)
    assert_frame_equal(get_table(run_analysis(name, SAMPLE, group=THREE_LABELS)), get_table(pooled))


def test_labels_and_tables_come_in_any_form():
    expected = get_table(run_analysis("rdif", SAMPLE))
    labels = np.array(["ref", "foc"])[SAMPLE.group]
    for options in (
        {"group": SAMPLE.group.astype(float), "focal_name": "1"},
        {"group": SAMPLE.group == 1},
        {"group": pd.Categorical(labels, ["unused", "ref", "foc"]), "focal_name": "foc"},
        {"group": pl.Series(labels), "focal_name": ["foc"], "data": pl.DataFrame(SAMPLE.data)},
        {"group": pd.DataFrame({"sex": labels}), "focal_name": "foc"},
        {
            "score": pd.DataFrame({"theta": SAMPLE.score}),
            "data": SAMPLE.data.astype(int).astype(str),
        },
    ):
        assert_frame_equal(get_table(run_analysis("rdif", SAMPLE, **options)), expected)


@pytest.mark.parametrize("name", ["rdif", "crdif", "grdif", "ripd"])
def test_a_fit_supplies_data_scale_and_scores(name):
    fit = pyirtq.est_item(data=SAMPLE.data, score=SAMPLE.score, D=1.702, model="2PLM")
    unsupplied = {"x": fit, "data": None, "score": None}
    expected = get_table(run_analysis(name, SAMPLE, x=fit.par_est, D=1.702))
    assert_frame_equal(get_table(run_analysis(name, SAMPLE, **unsupplied)), expected)
    for argument, value in {"data": SAMPLE.data, "score": SAMPLE.score, "D": 1.702}.items():
        with pytest.raises(pyirtq.InputError, match=f"Omit `{argument}`"):
            run_analysis(name, SAMPLE, **unsupplied | {argument: value})


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize("name", ["rdif", "crdif", "grdif", "ripd"])
def test_sum_scores_in_place_of_abilities_are_detected(name):
    sample = make_seeded_study(200, [2] * 24)
    with pytest.warns(pyirtq.DataWarning, match="scale of `x`, not sum scores"):
        run_analysis(name, sample, score=sample.data.sum(axis=1))


@pytest.mark.filterwarnings("error")
def test_items_and_abilities_may_share_any_scale():
    x = SAMPLE.x.assign(
        **{"par.1": SAMPLE.x["par.1"] / 100, "par.2": 500 + 100 * SAMPLE.x["par.2"]}
    )
    assert_frame_equal(
        get_table(run_analysis("rdif", SAMPLE, x=x, score=500 + 100 * SAMPLE.score)),
        get_table(run_analysis("rdif", SAMPLE)),
    )


def test_repeated_ids_lose_no_item():
    x = SAMPLE.x.assign(id="same")
    assert len(run_analysis("catsib", SAMPLE, x=x).no_purify.contingency) == 6
    assert len(run_analysis("crdif", SAMPLE, x=x).no_purify.moments.cov_crdifr) == 6


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
@pytest.mark.parametrize("name", ALL_METHODS)
def test_inputs_are_not_modified_and_row_order_is_irrelevant(name):
    sample = copy.deepcopy(SAMPLE)
    sample.data = sample.data.astype(np.int8)
    result = run_analysis(name, sample, purify=True)
    for key, value in vars(SAMPLE).items():
        assert np.array_equal(getattr(sample, key), value)
    assert not np.shares_memory(result.no_purify.get("score", np.empty(1)), sample.score)
    sample.data, sample.score, sample.se, sample.group = (
        sample.data[::-1],
        sample.score[::-1],
        sample.se[::-1],
        sample.group[::-1],
    )
    reversed_result = pickle.loads(pickle.dumps(run_analysis(name, sample, purify=True)))
    assert_frame_equal(reversed_result.item_tests(), result.item_tests())


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
@settings(max_examples=150)
@given(
    name=st.sampled_from(ALL_METHODS),
    n_persons=st.integers(2, 30),
    cats=st.sampled_from([[2], [2, 2], [2] * 7, [2, 4, 3]]),
    missing_proportion=st.sampled_from([0, 0.5, 1]),
    scale=st.sampled_from([None, 0, 1e-300, 1, 50, 1e300]),
    slope=st.sampled_from([1e-9, 1, 300]),
    min_resp=st.none() | st.integers(0, 3),
    purify=st.booleans(),
)
def test_extreme_input_gives_a_result_or_an_input_error(
    name, n_persons, cats, missing_proportion, scale, slope, min_resp, purify
):
    sample = make_seeded_study(n_persons, cats, shifted=[0])
    sample.data, sample.score = (
        insert_missing(sample.data, missing_proportion),
        None if scale is None else scale * sample.score,
    )
    options = {"D": slope, "min_resp": min_resp, "purify": purify}
    try:
        result = run_analysis(name, sample, **options | ({} if name == "pcd2" else {"alpha": 0.7}))
    except pyirtq.InputError:
        return
    tests = result.item_tests()
    assert len(tests) == len(cats)
    assert tests["p"].dropna().between(0, 1).all()
    assert tests["statistic"][tests["flagged"]].notna().all()
    assert str(result)
