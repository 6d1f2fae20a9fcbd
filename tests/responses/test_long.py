import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from pyirtq.core.errors import InputError
from pyirtq.responses.blocks import Responses
from pyirtq.responses.categories import Categories
from pyirtq.responses.codes import read_scores
from pyirtq.responses.long import LongResponses
from pyirtq.responses.sparse import UNANSWERED, SparseAnswers, to_answers

LOG = {
    "person": ["p10", "p2", "p10", "p2", "p3"],
    "item": ["b", "b", "a", "c", "a"],
    "response": [1, 0, 2, 1, None],
}


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, pl.DataFrame])
def test_ids_are_in_natural_order_and_missing_responses_keep_their_person(convert):
    data = LongResponses(convert(LOG))
    assert (data.persons.tolist(), data.items.tolist()) == (["p2", "p3", "p10"], ["a", "b", "c"])
    expected = [[np.nan, 0, 1], [np.nan] * 3, [2, 1, np.nan]]
    assert_array_equal(data.to_wide(), expected)
    assert_array_equal(read_scores(data).codes, np.nan_to_num(expected, nan=UNANSWERED))


def test_categorical_columns_set_the_order():
    items = pd.Categorical(LOG["item"], categories=["c", "unused", "b", "a"])
    assert LongResponses(LOG | {"item": items}).items.tolist() == ["c", "b", "a"]


def test_repeated_pair_is_reported_with_both_rows():
    with pytest.raises(InputError, match=r"person 'p2', item 'b' twice, in rows 2 and 4"):
        LongResponses(LOG | {"item": ["b", "b", "a", "b", "a"]})


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (LOG, {"person": "user"}, "no column has that name"),
        (LOG, {"response": "item"}, "three different columns"),
        (LOG | {"person": ["a", None, "b", "c", "d"]}, {}, "missing, empty or infinite in row 2"),
        (LOG | {"item": [1, "1", 2, 3, 4]}, {}, "`item` repeats '1'"),
        (pd.DataFrame(LOG).iloc[:0], {}, "no rows"),
    ],
)
def test_invalid_tables_are_refused(table, arguments, message):
    with pytest.raises(InputError, match=message):
        LongResponses(table, **arguments)


@pytest.mark.parametrize("value", ["x", -1, 0.5])
def test_invalid_score_is_reported_with_its_row_unless_declared_missing(value):
    data = LongResponses(LOG | {"response": [1, 0, value, 1, 0]})
    with pytest.raises(InputError, match=r"in row 3 \(person 'p10', item 'a'\)"):
        read_scores(data)
    assert read_scores(data, missing=value).codes[2].tolist() == [UNANSWERED, 1, UNANSWERED]


def test_items_are_matched_by_id():
    scores = read_scores(LongResponses(LOG))
    assert scores.match_items(["c", "z", "b", "a"], "x").codes[0].tolist() == [1, -1, 0, -1]
    with pytest.raises(InputError, match="item 'c', which is not in `x`"):
        scores.match_items(["a", "b"], "x")
    with pytest.raises(InputError, match=r"2 for item 'a'.*person 'p10'"):
        scores.check_categories(np.full(3, 2), ["a", "b", "c"])


def test_to_pandas_keeps_persons_without_answers():
    scores = read_scores(LongResponses(LOG))
    data = LongResponses.from_answers(scores.storage, scores.index, scores.columns)
    restored = LongResponses(data.to_pandas()).to_wide()
    pd.testing.assert_frame_equal(restored, data.to_wide(), check_names=False)


def test_sparse_storage_agrees_with_dense_storage():
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((200, 40)) < 0.05, rng.integers(3, size=(200, 40)), UNANSWERED)
    categories = Categories(np.full(40, 3))
    dense = Responses(codes.astype(np.int8), categories)
    sparse = Responses(to_answers(dense.codes), categories)
    assert isinstance(sparse.storage, SparseAnswers)
    for persons in (slice(3, 90), rng.permutation(200)[:80], rng.random(200) < 0.5):
        for items in (None, rng.permutation(40)[:30], rng.random(40) < 0.5):
            actual, expected = sparse.take(persons, items), dense.take(persons, items)
            assert_array_equal(actual.codes, expected.codes)
            assert_array_equal(actual.answers.item, expected.answers.item)
            assert_array_equal(actual.sum_scores, expected.sum_scores)
            assert_array_equal(actual.n_answered, expected.n_answered)
            assert_array_equal(actual.count_item_responses(), expected.count_item_responses())
            assert_array_equal(actual.find_answered_items(), expected.find_answered_items())
            assert_array_equal(actual.find_respondents(2), expected.find_respondents(2))


@pytest.mark.parametrize("is_long", [True, False])
def test_few_values_far_apart_are_not_taken_as_categories(is_long):
    wide = pd.DataFrame({"a": [0, 1, 2, 12] * 10, "b": [0, 1] * 20})
    table = wide.stack().rename_axis(["person", "item"]).reset_index(name="response")
    with pytest.raises(InputError, match="only the values 0, 1, 2, 12 for item 'a'"):
        read_scores(LongResponses(table) if is_long else wide).infer_categories()


@pytest.mark.parametrize(
    "rubric",
    [(0, 10), (0, 5, 10), (0, 5, 10, 15, 20), (0, 1, 3, 5, 10), (0, 2, 7, 12), (0, 12, 13, 14, 15)],
)
def test_rubrics_with_gaps_need_no_category_counts(rubric):
    wide = pd.DataFrame({"a": rubric * 20, "b": [0, 1] * 10 * len(rubric)})
    assert read_scores(wide).infer_categories().tolist() == [rubric[-1] + 1, 2]
