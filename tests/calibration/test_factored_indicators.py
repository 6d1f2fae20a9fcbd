import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pyirtq.calibration.factored_indicators import factor_indicators
from pyirtq.responses.blocks import Responses
from pyirtq.responses.categories import Categories


@given(
    cats=st.lists(st.sampled_from([2, 2, 3, 5, 100]), min_size=1, max_size=12),
    n_persons=st.sampled_from([1, 40, 700, 5000]),
    missing_proportion=st.sampled_from([0, 0.1, 0.85]),
)
def test_factored_products_equal_dense_products(cats, n_persons, missing_proportion):
    rng, categories = np.random.default_rng(1), Categories(np.array(cats))
    codes = rng.integers(0, cats, (n_persons, len(cats))).astype(np.int8)
    codes[rng.random(codes.shape) < missing_proportion] = -1
    indicators = codes[:, categories.item] == categories.score
    table, weights = rng.random((sum(cats), 3)), rng.random((n_persons, 3))
    factored = factor_indicators(Responses(codes, categories))
    np.testing.assert_allclose(factored.sum_by_person(table), indicators @ table)
    np.testing.assert_allclose(factored.sum_by_category(weights), indicators.T @ weights)
    if factored.allows_products:
        products = factored.multiply_by_person(table)
        np.testing.assert_allclose(np.log(products), indicators @ np.log(table))
