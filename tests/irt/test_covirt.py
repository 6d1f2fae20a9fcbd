import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyirtq import ResultWarning, covirt, gen_weight, shape_df
from r_reference.inputs.known_items import BINARY, MIXED, replace_cell
from tests.irt.textbook import compute_category_probabilities

NODES = gen_weight(21)


def compute_multinomial_information(model, values, free, D):
    def compute_prob(values):
        return compute_category_probabilities(model, values, NODES["theta"].to_numpy(), D)

    steps = 1e-6 * np.eye(len(values))[free]
    gradients = (
        np.array([compute_prob(values + step) - compute_prob(values - step) for step in steps])
        / 2e-6
    )
    weights = NODES["weight"].to_numpy() / np.maximum(compute_prob(values), 1e-12)
    return np.einsum("ikq,jkq,kq->ij", gradients, gradients, weights)


def test_a_covariance_is_the_inverse_of_the_multinomial_information():
    actual = covirt(MIXED, D=1.702, nstd=500, pcm_loc=6, weights=NODES)
    for item, values in zip(MIXED.itertuples(), MIXED.iloc[:, 3:].to_numpy(), strict=True):
        has_fixed_slope = item.model == "1PLM" or item.Index == 5
        free = np.flatnonzero(~np.isnan(values))[int(has_fixed_slope) :]
        information = 500 * compute_multinomial_information(item.model, values, free, 1.702)
        assert list(actual.se[item.id].index) == [f"par.{index + 1}" for index in free]
        assert_allclose(actual.cov[item.id], np.linalg.inv(information), rtol=1e-5, atol=1e-9)
        assert_allclose(actual.se[item.id] ** 2, np.diag(actual.cov[item.id]))


def test_a_partial_credit_item_of_two_categories_is_a_1pl_item():
    x = shape_df({"a": [1], "b": [0.3]}, cats=2, model="1PLM")
    assert covirt(x.assign(model="GPCM"), pcm_loc=1).se["V1"].equals(covirt(x).se["V1"])


def test_singular_information_gives_missing_values_for_that_item_alone():
    with pytest.warns(ResultWarning, match="item 'c2' is singular"):
        actual = covirt(replace_cell(BINARY, "par.1", 1, 0))
    assert actual.se["c2"].isna().to_dict() == {"par.1": True, "par.2": True}
    assert actual.se["c1"].equals(covirt(BINARY).se["c1"])
