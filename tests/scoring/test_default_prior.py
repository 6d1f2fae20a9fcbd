"""The default quadrature and the default prior of EAP, EAP.SUM and MAP."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyirtq
from pyirtq import config_context, est_score, gen_weight, score_table
from r_reference.inputs.known_items import MIXED
from tools.benchmarks import inputs


def make_dense_weights(mean=0, sd=1):
    return gen_weight(theta=np.linspace(-1, 1, 2001) * (7 * sd + 3) + mean, mu=mean, sigma=sd)


def simulate_test(item_count, D, person_count=200):
    """Return mixed items and responses that include the two extreme patterns."""
    rng = np.random.default_rng(item_count)
    items = inputs.draw_items(rng, item_count, inputs.MIXED)
    theta = np.append(rng.normal(0, 1.5, person_count), [-50, 50])
    return items, inputs.draw_responses(rng, items, theta, D).astype(float)


@pytest.mark.parametrize("prior", [(0, 1), (2.5, 0.3), (-1, 3)])
@pytest.mark.parametrize(("item_count", "D"), [(3, 8), (8, 1), (28, 4), (100, 1.702)])
def test_every_estimate_is_within_tolerance_of_the_exact_posterior(item_count, D, prior):
    items, data = simulate_test(item_count, D)
    data[:50, ::2] = np.nan
    weights = make_dense_weights(*prior)
    assert_allclose(
        est_score(items, data, D, "EAP", norm_prior=prior),
        est_score(items, data, D, "EAP", weights=weights),
        atol=0.02,
    )
    assert_allclose(
        score_table(items, D, method="EAP.SUM", norm_prior=prior),
        score_table(items, D, method="EAP.SUM", weights=weights),
        atol=0.02,
    )


def test_an_adaptive_bank_gives_exact_estimates_alone_and_in_a_batch():
    items, data = simulate_test(800, 1.702)
    data[np.random.default_rng(0).random(data.shape) > 0.05] = np.nan
    batch = est_score(items, data, 1.702, "EAP")
    exact = est_score(items, data, 1.702, "EAP", weights=make_dense_weights())
    assert_allclose(batch, exact, atol=1e-3)
    assert_allclose(est_score(items, data[0], 1.702, "EAP"), batch[:1], atol=1e-9)


@pytest.mark.parametrize("method", ["EAP", "EAP.SUM"])
def test_rs_nodes_are_used_if_accurate_or_under_r_defaults(method):
    def compute_scores(items, data, **options):
        result = est_score(items, data, method=method, **options)
        return result if method == "EAP" else result.est_par

    short = (MIXED, np.ones(len(MIXED)))
    assert compute_scores(*short).equals(compute_scores(*short, nquad=41))
    long = simulate_test(100, 1)
    coarse = compute_scores(*long, nquad=41)
    assert abs(compute_scores(*long) - coarse).max(axis=None) > 0.02
    with config_context(r_defaults=True):
        assert compute_scores(*long).equals(coarse)


def test_run_mst_scores_on_the_accurate_grid():
    items, data = simulate_test(80, 1.702)
    panel = (items, [[0, 1], [0, 0]], np.repeat(np.eye(2), 40, axis=0))
    for settings, options in (({}, {}), ({"nquad": 41}, {"nquad": 41})):
        final_score = {"method": "EAP", **settings}
        run = pyirtq.run_mst(*panel, response=data, D=1.702, final_score=final_score, verbose=False)
        assert_allclose(run.est_theta, est_score(items, data, 1.702, "EAP", **options)["est.theta"])


@pytest.mark.parametrize(
    ("item_count", "person_count", "mean", "sd"), [(10, 2000, 1.3, 1), (30, 800, -0.8, 1.4)]
)
def test_a_fixed_item_calibration_supplies_the_prior(item_count, person_count, mean, sd):
    rng = np.random.default_rng(0)
    items, theta = inputs.draw_items(rng, item_count), rng.normal(mean, sd, person_count)
    data = inputs.draw_responses(rng, items, theta)
    fixed = list(range(1, item_count))
    fit = pyirtq.est_irt(items, data, fipc=True, fix_loc=fixed, EmpHist=True, verbose=False)
    nodes, weights = fit.weights.to_numpy().T
    prior = (nodes @ weights, np.cov(nodes, aweights=weights, ddof=0) ** 0.5)

    assert est_score(fit, method="EAP")["est.theta"].mean() == pytest.approx(theta.mean(), abs=0.1)
    assert_allclose(
        score_table(fit, method="EAP.SUM"),
        score_table(fit.par_est, method="EAP.SUM", norm_prior=prior),
    )
    for method in ("EAP", "MAP"):
        expected = est_score(fit.par_est, data, method=method, norm_prior=prior)
        assert_allclose(est_score(fit, method=method), expected, atol=1e-9)
    standard = est_score(fit.par_est, data, method="MAP")
    assert est_score(fit, method="MAP", norm_prior=(0, 1)).equals(standard)
    with config_context(r_defaults=True):
        assert est_score(fit, method="MAP").equals(standard)


def test_a_standard_normal_fit_leaves_the_prior_unchanged():
    data = pyirtq.load_lsat6()
    fit = pyirtq.est_irt(data=data, model="2PLM", cats=2, verbose=False)
    expected = est_score(fit, method="EAP", norm_prior=(0, 1), nquad=41)
    assert est_score(fit, method="EAP").equals(expected)


@pytest.mark.parametrize("prior", [(1e300, 1), (2, 1e-300), (50, 1e-3)])
def test_a_degenerate_prior_determines_the_estimate(prior):
    estimate = est_score(MIXED, np.ones(len(MIXED)), method="EAP", norm_prior=prior)
    assert estimate["est.theta"][0] == pytest.approx(prior[0], rel=1e-4)
