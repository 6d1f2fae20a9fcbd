import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.stats import binom

from pyirtq import InputError, bind_fill, lwrc
from r_reference.inputs.known_items import MIXED, make_rasch_items
from tests.irt import textbook


@given(textbook.item_tables)
def test_the_distribution_is_the_product_of_the_items_polynomials(x):
    actual = lwrc(x, [-2, 0.5], D=1.702)
    assert_allclose(actual, textbook.compute_score_distribution(x, [-2, 0.5], D=1.702), atol=1e-14)
    assert_allclose(actual.sum(), 1)


def test_two_thousand_equal_items_give_the_binomial_distribution():
    actual = lwrc(make_rasch_items(np.zeros(2000)), np.log([1, 3]))
    expected = binom.pmf(np.arange(2001)[:, None], 2000, [0.5, 0.75])
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-250)


def test_one_ability_and_a_frame_of_probabilities_agree():
    prob = pd.DataFrame(bind_fill(textbook.compute_probabilities(MIXED, 0.5)))
    assert_allclose(lwrc(prob=prob, cats=MIXED["cats"]), lwrc(MIXED, 0.5)["theta.1"])


def test_results_do_not_depend_on_block_boundaries():
    theta = np.linspace(-3, 3, 9001)
    assert_allclose(lwrc(MIXED, theta).iloc[:, ::1000], lwrc(MIXED, theta[::1000]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give either `x` and `theta`"),
        ({"prob": [[0.5, 0.5]], "cats": 3}, "up to 3 categories"),
        ({"prob": [[50, 50]], "cats": 2}, "50 for score 0 of item 1"),
    ],
)
def test_invalid_arguments_raise_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        lwrc(**arguments)
