import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyirtq import InputError
from pyirtq.responses.blocks import Responses
from pyirtq.responses.categories import Categories
from pyirtq.responses.codes import read_scores
from pyirtq.responses.sparse import UNANSWERED

CATS = np.array([2, 4, 2, 3] * 5)


def draw_codes(n_persons, answer_rate):
    rng = np.random.default_rng(n_persons)
    scores = rng.integers(CATS, size=(n_persons, len(CATS)))
    return np.where(rng.random(scores.shape) < answer_rate, scores, UNANSWERED).astype(np.int8)


@pytest.mark.parametrize("n_persons", [5, 7000], ids=["whole", "chunked"])
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ma.masked_invalid,
        lambda values: values.astype(np.float32),
        lambda values: np.nan_to_num(values, nan=-(2**31)).astype(np.int32),
        lambda values: np.nan_to_num(values, nan=99).astype(np.uint8),
        lambda values: values + 1e-12,
        pd.DataFrame,
        pl.DataFrame,
        lambda values: pl.DataFrame(values).fill_nan(None).cast(pl.Int32),
        lambda values: pl.DataFrame(values).fill_nan(None).cast(pl.Int32).cast(pl.String),
        lambda values: pd.DataFrame(values).astype("Int8"),
        lambda values: pd.DataFrame(values).astype("category"),
        lambda values: pd.DataFrame(values).astype("Int8").astype("string").fillna("."),
    ],
)
def test_every_form_of_table_gives_the_same_codes(form, n_persons):
    expected = draw_codes(n_persons, 0.8)
    table = form(np.where(expected == UNANSWERED, np.nan, expected))
    assert_array_equal(read_scores(table, missing=[99, "."]).codes, expected)


def test_scores_beyond_a_byte_are_kept():
    assert read_scores([[0, 300], [None, 128]]).codes.tolist() == [[0, 300], [UNANSWERED, 128]]


@pytest.mark.parametrize("value", [-1, 1.7, np.inf, 1000, "A"])
def test_an_invalid_score_raises_with_its_row_and_column(value):
    table = pd.DataFrame(draw_codes(7000, 1)).add_prefix("q").astype({"q3": object})
    table.loc[6500, "q3"] = value
    with pytest.raises(InputError, match=r"in column 'q3' \(examinee 6501\)"):
        read_scores(table)


def test_an_undeclared_missing_code_raises():
    assert list(read_scores([[0, 6], [5, 9], [1, 7], [2, 8]]).infer_categories()) == [6, 10]
    with pytest.raises(InputError, match="pass missing=9"):
        read_scores([[0, 1]] * 3000 + [[9, 2]]).infer_categories()


@pytest.mark.parametrize("answer_rate", [1, 0.7, 0.05], ids=["complete", "missing", "sparse"])
def test_indicator_products_are_sums_over_the_answers(answer_rate):
    responses = Responses(draw_codes(60, answer_rate), Categories(CATS))
    rows, rng = slice(10, 50), np.random.default_rng(0)
    indicators = np.hstack([responses.codes[rows, [j]] == np.arange(k) for j, k in enumerate(CATS)])
    table, weights = rng.normal(size=(CATS.sum(), 3)), rng.random((40, 3))

    assert responses.is_sparse == (answer_rate == 0.05)
    assert_allclose(
        responses.make_indicators(rows).sum_by_person(table), indicators @ table, atol=1e-12
    )
    assert_allclose(
        responses.make_indicators(rows).sum_by_category(weights), indicators.T @ weights
    )
    assert_array_equal(responses.n_answered[rows], indicators.sum(axis=1))
    assert_array_equal(responses.sum_scores[rows], indicators @ responses.categories.score)


def test_row_sums_do_not_overflow():
    responses = Responses(np.full((2, 400), 100, np.int8), Categories(np.full(400, 101)))
    assert responses.sum_scores.tolist() == [40_000, 40_000]


@pytest.mark.parametrize("n_persons", [5, 64, 1000])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_highest_score_is_found_in_any_row(n_persons, order):
    codes = np.zeros((n_persons, 3), dtype=np.int8, order=order)
    codes[0, 0], codes[n_persons // 2, 1], codes[-1, 2] = 3, 4, 5
    assert read_scores(codes).compute_max_scores().tolist() == [3, 4, 5]


def test_only_complete_int8_and_bool_arrays_share_memory():
    codes = np.ones((4, 3), dtype=np.int8)
    assert read_scores(codes).is_borrowed
    assert read_scores(codes.astype(bool)).is_borrowed
    assert not read_scores(codes.astype(float)).is_borrowed
