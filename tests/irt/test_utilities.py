import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyirtq import ConvergenceWarning, InputError, bind_fill, bisection, gen_weight


def test_the_normal_rule_has_the_normal_moments():
    theta, weight = gen_weight(5, mu=1, sigma=2).to_numpy().T
    assert_allclose(
        [weight @ (theta - 1) ** power for power in range(7)], [1, 0, 4, 0, 48, 0, 960], atol=1e-9
    )


def test_densities_far_from_the_mean_still_sum_to_one():
    assert_allclose(gen_weight(theta=[100, 101])["weight"], [1, np.exp(-100.5)])


@pytest.mark.parametrize(
    "arguments", [{"dist": "beta"}, {"dist": "emp"}, {"theta": [0, None]}, {"sigma": 0}, {"n": 0}]
)
def test_gen_weight_rejects_invalid_arguments(arguments):
    with pytest.raises(InputError, match=r"`(dist|theta|sigma|n)`"):
        gen_weight(**arguments)


def test_bind_fill_splits_a_matrix_and_keeps_missing_values():
    actual = bind_fill([[[1, 2], [3, 4]], [5, None, 6], 7], type="cbind", fill=0)
    assert_array_equal(actual, [[1, 2, 5, 7], [3, 4, np.nan, 0], [0, 0, 6, 0]])


@pytest.mark.parametrize(("lb", "ub"), [(0, 5), (5, 0), (2, 5), (0, 2), (0, 4)])
def test_bisection_finds_a_root_anywhere_in_the_interval(lb, ub):
    assert bisection(lambda x, c: x**3 - c, 8, lb=lb, ub=ub).root == pytest.approx(2, abs=1e-4)


def test_bisection_warns_without_sign_change_or_convergence():
    with pytest.warns(ConvergenceWarning, match="same sign"):
        bisection(np.exp, lb=0, ub=1)
    with pytest.warns(ConvergenceWarning, match="After 3 steps"):
        actual = bisection(np.tanh, lb=-1, ub=2, max_it=3)
    assert dict(actual) == {"root": -0.0625, "iter": 3, "delta": 0.375}


def test_bisection_explains_a_misspelt_option():
    with pytest.raises(InputError, match="maxit"):
        bisection(lambda x: x, lb=-1, ub=2, maxit=3)
