import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import norm

from pyirtq import (
    DataWarning,
    InputError,
    cac_lee,
    cac_rud,
    config_context,
    est_score,
    info,
    traceline,
)
from r_reference.inputs.classical import make_mixed_items
from tools.benchmarks import inputs

ITEMS = make_mixed_items()
THETA = np.array([-1.3, 0.2, 0.9])


def get_level_probabilities(result):
    return result.prob_level.filter(like="p.level.").to_numpy()


def enumerate_level_probabilities(theta, cuts):
    """Return the probability of each level at `theta`, summed over all response patterns."""
    items = [np.asarray(item)[0] for item in traceline(ITEMS, [theta]).prob_cats.values()]
    levels = np.zeros(len(cuts) + 1)
    for pattern in itertools.product(*(range(len(item)) for item in items)):
        probability = np.prod([item[score] for item, score in zip(items, pattern, strict=True)])
        levels[sum(sum(pattern) >= cut for cut in cuts)] += probability
    return levels


@pytest.mark.parametrize("cuts", [[4, 8], [2.2, 2.5, 2.8], [5, 11.5]])
def test_lee_sums_the_patterns_of_each_level_even_for_one_examinee(cuts):
    assert_allclose(
        get_level_probabilities(cac_lee(ITEMS, cuts, 0.3))[0],
        enumerate_level_probabilities(0.3, cuts),
        atol=1e-14,
    )


def test_rudner_takes_normal_estimates():
    passing = norm.sf(0.5, THETA, np.asarray(info(ITEMS, THETA).tif) ** -0.5)
    result = cac_rud(ITEMS, 0.5, THETA)
    assert_allclose(result.conditional["accuracy"], np.where(THETA > 0.5, passing, 1 - passing))
    assert_allclose(result.conditional["consistency"], passing**2 + (1 - passing) ** 2)


def test_rudner_takes_the_exact_information_far_from_the_items():
    # Far below a graded item, only its first threshold tells anything, as a 2PL item's would.
    slope = 1.702 * 1.4
    passing = norm.sf(0, -10, (slope**2 * np.exp(slope * (-10 + 1.1))) ** -0.5)
    assert get_level_probabilities(cac_rud(ITEMS[3:4], 0, -10, D=1.702))[0, 1] == pytest.approx(
        passing, abs=1e-10
    )


def test_ability_on_a_cut_is_in_the_higher_level():
    cuts = np.linspace(-2, 2, 41)
    for result in (cac_lee(ITEMS, cuts, cuts, cut_obs=False), cac_rud(ITEMS, cuts, cuts)):
        assert result.conditional["level"].tolist() == list(range(2, 43))


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=6),
    st.lists(st.floats(-30, 30), min_size=1, max_size=4, unique=True).map(sorted),
)
def test_tables_are_probabilities_that_are_consistent(theta, cuts):
    for result in (cac_lee(ITEMS, cuts, theta, cut_obs=False), cac_rud(ITEMS, cuts, theta)):
        assert (get_level_probabilities(result) >= 0).all()
        assert_allclose(get_level_probabilities(result).sum(axis=1), 1)
        assert_allclose(np.trace(result.confusion), result.marginal["accuracy"].iloc[-1], atol=1e-6)
        assert list(pickle.loads(pickle.dumps(result))) == list(result)


def test_examinees_do_not_depend_on_each_other():
    many = np.concatenate([THETA, np.random.default_rng(0).normal(size=20_000), THETA])
    assert_allclose(
        get_level_probabilities(cac_lee(ITEMS, 6, many))[-3:],
        get_level_probabilities(cac_lee(ITEMS, 6, THETA)),
    )


def test_missing_abilities_and_errors_are_excluded():
    theta = pd.Series([-1, None, 1, 2], index=list("abcd"), dtype=float)
    with pytest.warns(DataWarning, match="2 examinee"):
        result = cac_rud(cutscore=0, theta=theta, se=[1, 1, 1, None])
    assert result.conditional["weights"].to_dict() == {"a": 0.5, "c": 0.5}
    assert result.marginal["accuracy"].iloc[-1] == pytest.approx(norm.cdf(1))
    with pytest.warns(DataWarning, match="1 examinee"):
        assert cac_lee(ITEMS, 5, theta).conditional.index.tolist() == ["a", "c", "d"]


def test_counts_as_weights_are_rescaled():
    with pytest.warns(DataWarning, match="rescaled"):
        counted = cac_lee(ITEMS, 5, weights=np.column_stack([THETA, [1, 2, 1]]))
    assert_frame_equal(counted.marginal, cac_lee(ITEMS, 5, THETA[[0, 1, 1, 2]]).marginal)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (cac_lee, {"cutscore": [-0.5, 1]}, "cut_obs=False"),
        (cac_lee, {"cutscore": 12}, "from 0 to 11"),
        (cac_lee, {"cutscore": [4, 4]}, "above the one before"),
        (cac_lee, {"theta": None}, "Neither"),
        (cac_lee, {"theta": [np.nan]}, "is NA"),
        (cac_lee, {"weights": [[0, -1], [1, 2]]}, "at least 0"),
        (cac_lee, {"weights": [[0, 0], [1, 0]]}, "sum to 0"),
        (cac_rud, {"cutscore": [1, -1]}, "above the one before"),
        (cac_rud, {"cutscore": None}, "required"),
        (cac_rud, {"cutscore": np.arange(2000)}, "up to 1000"),
        (cac_rud, {"se": [1, 0, 1]}, "above 0"),
        (cac_rud, {"x": None}, "Neither `se`"),
    ],
)
def test_invalid_input_raises(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(**{"x": ITEMS, "cutscore": 1, "theta": THETA, **arguments})


@pytest.mark.parametrize("cuts", [[0], [-0.8, 0.8]])
@pytest.mark.parametrize(
    ("item_count", "person_count", "mean"), [(20, 8000, -1), (20, 8000, 1.5), (40, 3000, -1.5)]
)
def test_rudner_matches_the_simulated_accuracy_of_censored_estimates(
    item_count, person_count, mean, cuts
):
    rng = np.random.default_rng(0)
    items, true_theta = inputs.draw_items(rng, item_count), rng.normal(mean, 1, person_count)
    data = inputs.draw_responses(rng, items, true_theta, 1.702)
    theta, se = est_score(items, data, 1.702).to_numpy().T
    expected = np.mean(np.digitize(theta, cuts) == np.digitize(true_theta, cuts))
    assert (se == 99.9999).mean() > 0.03
    for result in (cac_rud(None, cuts, theta, se), cac_rud(items, cuts, theta, D=1.702)):
        assert result.marginal["accuracy"].iloc[-1] == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("cuts", [[0], [-0.8, 0.8], [-1, 0, 1]])
@pytest.mark.parametrize(("item_count", "mean"), [(6, 0), (10, -1), (10, 1.2), (15, 1)])
def test_rudner_matches_the_simulated_accuracy_of_a_short_test(item_count, mean, cuts):
    rng = np.random.default_rng(1)
    items, true_theta = inputs.draw_items(rng, item_count), rng.normal(mean, 1, 8000)
    data = inputs.draw_responses(rng, items, true_theta, 1.702)
    theta, se = est_score(items, data, 1.702).to_numpy().T
    expected = np.mean(np.digitize(theta, cuts) == np.digitize(true_theta, cuts))
    for passed_se in (se, None):
        result = cac_rud(items, cuts, theta, passed_se, D=1.702)
        assert result.marginal["accuracy"].iloc[-1] == pytest.approx(expected, abs=0.025)


def test_the_marker_is_a_standard_error_only_under_r_defaults():
    arguments = {"cutscore": 0, "theta": [-5, -1, 0.5], "se": [99.9999, 0.5, 0.5]}
    assert_allclose(cac_rud(**arguments).conditional["accuracy"], norm.cdf([10, 2, 1]))
    with config_context(r_defaults=True):
        assert_allclose(cac_rud(**arguments).conditional["accuracy"], norm.cdf([5 / 99.9999, 2, 1]))
