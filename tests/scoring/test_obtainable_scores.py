"""The lowest and highest obtainable abilities of `score_table`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyirtq
from pyirtq import cut_impact, score_table, traceline
from tools.benchmarks import inputs


def make_items(count, slope=1.2, guessing=0.2):
    parameters = {"a": np.resize(slope, count), "b": np.linspace(-2, 2, count), "g": guessing}
    return pyirtq.shape_df(parameters, cats=2, model="3PLM")


def test_limits_are_half_a_point_from_the_chance_and_maximum_scores():
    items = make_items(40, slope=3)
    theta = score_table(items)["est.theta"]
    assert_allclose(traceline(items, theta.iloc[[0, -1]]).tcc, [8.5, 39.5], atol=1e-6)
    assert theta[:9].nunique() == 1
    assert (np.diff(theta[8:]) > 0).all()


def test_weak_items_do_not_stretch_the_limits():
    table = score_table(make_items(90, slope=[0.1, 1.5, 1.5]))
    assert_allclose(table["se.theta"].iloc[[0, -1]], 2)
    assert table["est.theta"].abs().max() < 5
    assert "at most 2" in table.attrs["limit_rule"]


@pytest.mark.parametrize("count", [1, 2, 5, 30, 150])
@pytest.mark.parametrize("seed", range(4))
def test_abilities_increase_and_errors_grow_at_the_ends(count, seed):
    table = score_table(inputs.draw_items(np.random.default_rng(seed), count))
    theta, se = table["est.theta"].to_numpy(), table["se.theta"].to_numpy()
    assert np.isfinite(table).all(axis=None)
    assert (np.diff(theta) >= 0).all()
    assert theta[0] < theta[-1]
    assert count < 3 or (se[0] >= se[1] and se[-1] >= se[-2])


def test_inner_abilities_are_those_of_est_score():
    items = make_items(30)
    expected = pyirtq.est_score(items, np.zeros(30), method="INV.TCC").score_table["est.theta"]
    assert_allclose(score_table(items)["est.theta"][8:30], expected[8:30], atol=1e-12)


def test_standard_error_is_the_simulated_spread():
    pyirtq.set_seed(1)
    items = make_items(60)
    table = score_table(items)
    scores = pyirtq.simdat(items, np.full(5000, table["est.theta"][36])).sum(axis=1).astype(int)
    assert table["se.theta"][36] == pytest.approx(table["est.theta"][scores].std(), rel=0.05)


@pytest.mark.parametrize("cut", [-6.5, -4, -2.9, -1, 0.3, 3.5, 6.9])
@pytest.mark.parametrize("slope", [1.2, [0.1, 1.5, 1.5], [1.5] * 9 + [-0.3]])
def test_raw_cut_is_the_true_score_rounded_up(cut, slope):
    items = make_items(30, slope)
    expected = np.ceil(traceline(items, [cut]).tcc).item()
    actual = score_table(items, cuts=cut).query("level == 2")["sum.score"].min()
    if min(np.atleast_1d(slope)) < 0 and abs(cut) > 2.5:
        # The curve decreases there, so only the order of the levels is defined.
        assert score_table(items, cuts=cut)["level"].is_monotonic_increasing
    else:
        assert actual == cut_impact(items, cut).cuts["raw_cut"].item() == expected
