import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from pyirtq import InputError, drm, info, prm, shape_df, traceline
from pyirtq.irt.item_table import read_item_table
from r_reference.inputs.known_items import BINARY, MIXED
from tests.irt import textbook

THETA = np.linspace(-3, 3, 7)


@given(textbook.item_tables)
def test_probabilities_equal_the_textbook_formulas(x):
    curves = traceline(x, THETA, D=1.702)
    expected = textbook.compute_probabilities(x, THETA, D=1.702)
    for actual, prob in zip(curves.prob_cats.values(), expected, strict=True):
        assert_allclose(actual.T, prob, atol=1e-14)
    assert_allclose(curves.icc.T, [np.arange(len(prob)) @ prob for prob in expected], atol=1e-13)
    assert_allclose(curves.tcc, curves.icc.sum(axis=1))


def test_graded_middle_category_is_precise_in_both_tails():
    theta = np.array([-200.0, -40, 40, 200])
    # With thresholds at ±1 the difference of the two curves has this closed form.
    expected = np.sinh(1) / (np.cosh(theta) + np.cosh(1))
    assert_allclose(prm(theta, a=1, d=[-1, 1])[:, 1], expected, rtol=1e-12)


@given(textbook.item_tables)
def test_expected_scores_follow_from_the_probabilities(x):
    bank = read_item_table(x, D=1.702)
    assert_allclose(bank.compute_expected_scores(THETA), bank.compute_traces(THETA)[1], atol=1e-13)


def test_column_labels_do_not_depend_on_the_ability_count():
    short, long = (info(MIXED, np.zeros(n)).iif.columns for n in (10, 1000))
    assert list(long) == [f"theta.{number}" for number in range(1, 1001)]
    assert (long.dtype, long.name) == (short.dtype, short.name)


@given(textbook.item_tables)
def test_probabilities_sum_to_one_at_any_ability(x):
    bank, theta = read_item_table(x, D=1.702), np.array([-1e6, -300, -20, 0, 20, 300, 1e6])
    prob = bank.compute_probabilities(theta)
    assert (prob >= 0).all()
    assert_allclose(bank.categories.sum_by_item(prob), 1, rtol=1e-14)
    assert np.isfinite(bank.compute_log_probabilities(theta)).all()


@given(textbook.item_tables)
def test_probability_gradients_equal_finite_differences(x):
    expected = np.vstack([first for _, first, _ in textbook.compute_derivatives(x, THETA, 1.702)])
    actual = read_item_table(x, D=1.702).compute_probability_gradients(THETA)
    assert_allclose(actual, expected, atol=1e-6)


def test_information_is_the_sum_of_squared_slopes_over_probabilities():
    expected = [
        (d**2 / p).sum(axis=0) for p, d, _ in textbook.compute_derivatives(MIXED, THETA, 1.702)
    ]
    actual = info(MIXED, THETA, D=1.702)
    assert_allclose(actual.iif, expected, rtol=1e-6)
    assert_allclose(actual.tif, np.sum(expected, axis=0), rtol=1e-6)


def test_results_do_not_depend_on_block_boundaries():
    theta = np.linspace(-4, 4, 40_001)
    assert_allclose(info(MIXED, theta).tif[::5000], info(MIXED, theta[::5000]).tif)
    assert_allclose(traceline(MIXED, theta).tcc[::5000], traceline(MIXED, theta[::5000]).tcc)
    assert_allclose(prm(theta, 1, [0, 1])[::5000], prm(theta[::5000], 1, [0, 1]))


def test_information_at_extreme_abilities_is_finite():
    assert_allclose(info(BINARY, [-900, 900]).iif, 0, atol=1e-300)
    steep = shape_df(par_prm={"a": 3, "d": np.linspace(-2, 2, 10)}, cats=11, model="GPCM")
    # All but the top two categories are negligible there, which leaves a 2PL item.
    assert info(steep, 6, D=1.7).tif == pytest.approx(5.1**2 * np.exp(-5.1 * 4), rel=1e-6)


def test_extreme_ability_does_not_affect_other_rows():
    actual = prm([0, 300], 1, [-1, 0, 1], pr_model="GPCM")
    assert_allclose(actual[0], np.array([1, np.e, np.e, 1]) / (2 + 2 * np.e))
    assert_allclose(actual[1], [0, 0, 0, 1], atol=1e-100)


def test_drm_accepts_integer_abilities_and_missing_guessing():
    assert_allclose(drm(range(2), [1, 1], [0, 1], [0.2, None]).diagonal(), [0.6, 0.5])


def test_one_ability_still_gives_tables():
    assert [prob.shape for prob in traceline(MIXED, 0.5).prob_cats.values()] == [
        (1, cats) for cats in MIXED["cats"]
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: prm(0, 1, [1, -1]), "`d` is out of order"),
        (lambda: prm(0, 1, [-1, 1], pr_model="GMR"), "`pr_model` is 'GMR'"),
        (lambda: drm(0, [1, 2], [0, 1, 2]), "`a` has 2 values"),
        (lambda: drm(0, 1, 0, g=20), "`g` is 20"),
        (lambda: info(MIXED, [0, None]), "`theta` has NA at position 2"),
        (lambda: drm(np.zeros(10**5), 1, np.zeros(10**5)), "Pass `theta` in chunks"),
    ],
)
def test_invalid_arguments_raise_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
