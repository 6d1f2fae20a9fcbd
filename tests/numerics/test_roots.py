import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyirtq.numerics.roots import find_bracketed_roots, find_local_maxima

ROOTS = np.array([-3, -1 / 3, 0, 2.5, 4])


@pytest.mark.parametrize("function", [np.tanh, np.cbrt, np.expm1, np.sign, lambda x: -(x**3)])
def test_each_function_gets_its_own_root(function):
    brackets = np.full(5, -3.0), np.full(5, 4.0)
    with np.errstate(all="ignore"):
        actual = find_bracketed_roots(
            lambda x, indices: function(x - ROOTS[indices]),
            brackets,
            tuple(function(x - ROOTS) for x in brackets),
        )
    assert_allclose(actual, ROOTS, atol=1e-10)


def test_the_search_ends_at_the_nearest_maximum_or_limit():
    start = np.array([-2.5, 0, 3, 5, 99])
    with np.errstate(all="ignore"):
        actual = find_local_maxima(lambda x, indices: np.cos(x), start, (-3, 6), 0.1)
    assert_allclose(actual, [-3, np.pi / 2, np.pi / 2, 6, 6])
