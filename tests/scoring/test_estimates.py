"""ML, MLF, WL, MAP and EAP give what their definitions say."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from pyirtq import est_score, gen_weight, llike_score
from pyirtq.scoring import estimate
from pyirtq.scoring.options import PATTERN_METHODS
from r_reference.inputs.known_items import MIXED, SHORT, STEEP, make_rasch_items
from tests.irt import textbook
from tools.benchmarks import inputs

MODAL_METHODS = ("ML", "MLF", "WL", "MAP")


def simulate_responses(rng, x, n_persons, D=1, missing_rate=0.2):
    scores = inputs.draw_responses(rng, x, rng.normal(0, 1.5, n_persons), D)
    return np.hstack([scores[:, :1], inputs.mask_at_random(rng, scores[:, 1:], missing_rate)])


def evaluate_equation(x, data, theta, method, D):
    """Return each person's estimating function and information at `theta`, under N(0, 1)."""
    if method == "MLF":
        x = pd.concat([x, make_rasch_items([-5, 5], slope=3)])
        data = np.column_stack([data, np.ones(len(data)), np.zeros(len(data))])
    value, information, warm = np.zeros((3, len(data)))
    for (prob, first, second), scores in zip(
        textbook.compute_derivatives(x, theta, D), data.T, strict=True
    ):
        slope = first / np.maximum(prob, 1e-12) * ~np.isnan(scores)
        value += slope[np.nan_to_num(scores).astype(int), np.arange(len(data))]
        information += (slope * first).sum(axis=0)
        warm += (slope * second).sum(axis=0)
    if method == "MAP":
        return value - theta, information + 1
    return value + (warm / (2 * information) if method == "WL" else 0), information


def assert_solved(x, data, method, D, **options):
    theta, se = est_score(x, data, D, method, **options).to_numpy().T
    value, information = evaluate_equation(x, data, theta, method, D)
    on_bound = abs(theta) == 5
    assert (value[on_bound] * theta[on_bound] >= -1e-9).all()
    assert (se[on_bound] == 99.9999).all()
    # The equation changes its sign from rising to falling within the tolerance of R's stop.
    before, after = (
        evaluate_equation(x, data, theta + step, method, D)[0] for step in (-5e-3, 5e-3)
    )
    assert ((before > 0) & (after < 0))[~on_bound].all()
    assert_allclose(se[~on_bound], np.maximum(information, 1e-5)[~on_bound] ** -0.5, rtol=2e-3)


@given(textbook.item_tables, textbook.generators, st.sampled_from(MODAL_METHODS), st.integers(1, 3))
def test_each_estimate_solves_its_equation_or_lies_on_a_bound(x, rng, method, stval_opt):
    assert_solved(x, simulate_responses(rng, x, 30), method, D=1, stval_opt=stval_opt)


@pytest.mark.parametrize("method", MODAL_METHODS)
@pytest.mark.parametrize("max_iter", [1, 100, 101])
def test_every_pattern_of_a_short_3pl_test_is_solved(method, max_iter):
    x = inputs.draw_items(np.random.default_rng(3), 10)
    patterns = np.array(list(itertools.product([0.0, 1.0], repeat=10)))
    assert_solved(x, patterns, method, D=1.7, max_iter=max_iter)


@pytest.mark.parametrize("max_iter", [100, 101])
def test_the_pattern_on_which_r_oscillates(max_iter):
    actual = est_score(SHORT, [0, 0, 0], D=1.7, method="WL", max_iter=max_iter)
    assert actual["est.theta"][0] == pytest.approx(-1.655, abs=5e-4)


def test_an_interior_maximum_is_selected_although_the_bound_is_higher():
    theta = est_score(SHORT, [0, 1, 1], D=1.7)["est.theta"][0]
    at_peak, at_bound = textbook.compute_log_likelihood(SHORT, [0, 1, 1], [theta, -5], D=1.7)
    assert theta == pytest.approx(0.118, abs=5e-4)
    assert at_bound > at_peak


def test_a_perfect_score_has_no_maximum_to_start_from_however_wide_the_range():
    wide = est_score(STEEP, [1, 1, 1], D=1.702, method="WL", range=(-2.18, 6.49))
    assert wide.equals(est_score(STEEP, [1, 1, 1], D=1.702, method="WL", stval_opt=3))
    assert_solved(STEEP, np.ones((1, 3)), "WL", D=1.702)


def test_steep_items_do_not_stall_short_of_the_bound():
    assert list(est_score(make_rasch_items([0, 0.5], slope=8), [[0, 0], [1, 1]])["est.theta"]) == [
        -5,
        5,
    ]


def test_the_closed_forms_of_equal_rasch_items():
    x, data = make_rasch_items(np.zeros(10)), np.tri(11, 10, -1)
    right = np.arange(11)
    ml, wl = (est_score(x, data, method=method, tol=1e-9)["est.theta"] for method in ("ML", "WL"))
    assert_allclose(ml[1:-1], np.log(right[1:-1] / (10 - right[1:-1])), atol=1e-8)
    assert_allclose(wl, np.log((right + 0.5) / (10.5 - right)), atol=1e-8)


@given(textbook.item_tables, textbook.generators)
@settings(max_examples=15)
def test_eap_is_the_mean_and_sd_of_the_posterior(x, rng):
    data, nodes = simulate_responses(rng, x, 3), gen_weight(theta=np.linspace(-3, 3, 13), mu=0.4)
    theta, weight = nodes.to_numpy().T
    posterior = softmax(
        [textbook.compute_log_likelihood(x, row, theta) for row in data] + np.log(weight), 1
    )
    mean = posterior @ theta
    sd = np.sqrt((posterior * (theta - mean[:, None]) ** 2).sum(axis=1))
    assert_allclose(est_score(x, data, method="EAP", weights=nodes).T, [mean, sd], atol=1e-8)


def test_a_very_unlikely_answer_counts_in_full():
    x, (theta, weight) = make_rasch_items([-6, 0, 0.2, 0.4], slope=5), gen_weight().to_numpy().T
    posterior = softmax(textbook.compute_log_likelihood(x, [0, 1, 1, 1], theta) + np.log(weight))
    assert est_score(x, [0, 1, 1, 1], method="EAP").iloc[0, 0] == pytest.approx(posterior @ theta)


@pytest.mark.parametrize("method", PATTERN_METHODS)
@pytest.mark.parametrize("missing_rate", [0, 0.3, 0.93], ids=["complete", "gaps", "sparse"])
def test_a_score_does_not_depend_on_the_batch(method, missing_rate, monkeypatch):
    rng = np.random.default_rng(1)
    x = inputs.draw_items(rng, 80, inputs.MIXED)
    data = simulate_responses(rng, x, 3000, missing_rate=missing_rate)
    batch = est_score(x, data, method=method).to_numpy()
    separate = [est_score(x, row, method=method).iloc[0] for row in data[::150]]
    assert_allclose(separate, batch[::150], rtol=1e-9, atol=1e-9)

    monkeypatch.setattr(estimate, "_MAX_BATCH_ELEMENTS", 80 * 700)
    assert_allclose(est_score(x, data[::-1], method=method)[::-1], batch, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("method", ["WL", "EAP"])
def test_neither_ncore_nor_the_number_of_threads_changes_a_digit(method):
    data = simulate_responses(np.random.default_rng(2), MIXED, 30_000)
    with threadpool_limits(1):
        expected = est_score(MIXED, data, method=method)
    with threadpool_limits(2):
        assert est_score(MIXED, data, method=method, ncore=3).equals(expected)


@pytest.mark.parametrize("method", ["ML", "WL", "MLF", "MAP"])
def test_llike_score_adds_the_methods_penalty(method):
    data, theta = simulate_responses(np.random.default_rng(4), MIXED, 3), np.array([-2, 0.3, 3])
    penalty = {
        "MLF": textbook.compute_log_likelihood(make_rasch_items([-5, 5], slope=3), [1, 0], theta),
        "MAP": -(theta**2) / 2 - np.log(2 * np.pi) / 2,
    }.get(method, 0)
    expected = [textbook.compute_log_likelihood(MIXED, row, theta) + penalty for row in data]
    actual = llike_score(MIXED, np.vstack([data, np.full(7, np.nan)]), theta, method=method)
    assert_allclose(actual.T, [*expected, np.full(3, np.nan)], atol=1e-8)
