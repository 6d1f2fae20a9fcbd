import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import pyirtq
from pyirtq import config_context, est_irt, est_item, est_mg
from r_reference.inputs.calibration import make_rasch_items, select_rows
from tests.calibration.helpers import (
    MIXED,
    NODES,
    RATING,
    compute_gradients,
    compute_hessian,
    compute_log_likelihoods,
    compute_probabilities,
    get_values,
    simulate_responses,
)
from tools.benchmarks import inputs


@pytest.mark.parametrize("D", [1, 1.702])
def test_standard_errors_match_the_spread_of_the_estimates(D):
    items = pd.concat([RATING, select_rows(MIXED, 2, 3)], ignore_index=True)
    fits = [
        est_irt(items, simulate_responses(items, 1500, seed, D=D), D, accelerate=True)
        for seed in range(100)
    ]
    spread = np.std([get_values(fit.par_est) for fit in fits], axis=0, ddof=1)
    ratios = np.mean([get_values(fit.se_est) for fit in fits], axis=0) / spread
    # The SD of 100 draws is off by 7% itself; R's errors are off by 70% with D = 1.702.
    assert np.nanmean(ratios) == pytest.approx(1, abs=0.06)
    assert np.nanmax(abs(np.log(ratios))) < 3.5 * 0.07


@pytest.mark.parametrize("answered", [1, 0.8])
def test_the_information_is_the_cross_product_of_the_examinees_gradients(answered):
    items = pd.concat([MIXED, make_rasch_items([0.3]).assign(id="c5")], ignore_index=True)
    data = simulate_responses(items, 400, D=1.702)
    data[np.random.default_rng(1).random(data.shape) > answered] = np.nan
    with config_context(r_defaults=True):
        fit = est_irt(items, data, 1.702, fix_g=True, g_val=0.1, Etol=0.01)
    scores = compute_gradients(
        lambda parameters: compute_log_likelihoods(items, parameters, data, 1.702), fit
    )
    np.testing.assert_allclose(
        np.linalg.inv(fit.covariance), scores @ scores.T, rtol=1e-5, atol=1e-5
    )


def test_guessing_fixed_at_0_is_the_2plm():
    data = pyirtq.load_lsat6()
    constrained = est_irt(data=data, model="3PLM", fix_g=True, g_val=0, Etol=1e-7)
    expected = est_irt(data=data, model="2PLM", Etol=1e-7)
    np.testing.assert_allclose(constrained.covariance, expected.covariance, atol=1e-4)


def test_est_item_inverts_the_observed_information_of_a_common_slope():
    pyirtq.set_seed(1)
    items, theta = make_rasch_items([-1, 0.2, 1]), pyirtq.rnorm(300)
    data = np.asarray(pyirtq.simdat(items, theta, D=1.702), dtype=int)
    fit = est_item(items, data, theta, 1.702)

    def compute_total(parameters):
        curves = (compute_probabilities("1PLM", 2, row, theta, 1.702) for row in parameters)
        selected = (
            curve[scores, np.arange(300)] for curve, scores in zip(curves, data.T, strict=True)
        )
        return sum(np.log(prob).sum() for prob in selected)

    hessian = compute_hessian(compute_total, fit)
    np.testing.assert_allclose(np.linalg.inv(fit.covariance), -hessian, atol=1e-3)


def compute_error_ratios(fits):
    """Return the root mean square standard errors divided by the spread of the estimates."""
    estimates, errors = np.array(fits).swapaxes(0, 1)
    return np.sqrt(np.mean(errors**2, axis=0)) / np.std(estimates, axis=0, ddof=1)


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize(
    ("item_count", "person_count", "models"),
    [(100, 250, ["2PLM"]), (100, 150, ["2PLM"]), (20, 250, ["GRM", "GPCM"])],
)
def test_standard_errors_match_the_spread_in_small_samples(item_count, person_count, models):
    rng = np.random.default_rng(1)
    items, fits = inputs.draw_items(rng, item_count, models), []
    for _ in range(25):
        data = inputs.draw_responses(rng, items, rng.normal(size=person_count))
        fit = est_irt(items, data, accelerate=True, Etol=1e-3)
        fits.append([get_values(table)[:, :2] for table in (fit.par_est, fit.se_est)])
    np.testing.assert_allclose(np.median(compute_error_ratios(fits), axis=0), 1, atol=0.15)


def test_standard_errors_include_the_error_of_the_link_between_groups():
    rng = np.random.default_rng(1)
    items, fits = inputs.draw_items(rng, 10, ["2PLM"]), []
    for _ in range(60):
        data = [
            inputs.draw_responses(rng, items, rng.normal(mean, 1, size))
            for mean, size in ((0, 200), (0.5, 2000))
        ]
        fit = est_mg([items] * 2, data, free_group=2, accelerate=True)
        item_rows = [
            get_values(table.overall)[:, :2].ravel() for table in (fit.par_est, fit.se_est)
        ]
        fits.append(np.hstack([item_rows, fit.group_par["g2"]]))
    ratios = compute_error_ratios(fits)
    assert np.median(ratios[:-3]) == pytest.approx(1, abs=0.15)
    np.testing.assert_allclose(ratios[-3:], 1, atol=0.25)


@pytest.mark.parametrize("answer_rate", [1, 0.8])
def test_a_small_sample_inverts_the_hessian_of_the_likelihood(answer_rate, monkeypatch):
    monkeypatch.setattr("pyirtq.calibration.covariance._MAX_RELATIVE_ERROR", 0)
    rng = np.random.default_rng(1)
    items = inputs.draw_items(rng, 6, ["1PLM", "3PLM", "GRM", "1PLM", "GPCM", "2PLM"], cats=3)
    data = inputs.draw_responses(rng, items, rng.normal(size=120), 1.702).astype(float)
    data[rng.random(data.shape) > answer_rate] = np.nan
    fit = est_irt(items, data, 1.702, fix_g=True, Etol=1e-6)
    hessian = compute_hessian(
        lambda point: compute_log_likelihoods(items, point, data, 1.702).sum(), fit
    )
    np.testing.assert_allclose(
        fit.covariance.diagonal(), np.linalg.inv(-hessian).diagonal(), rtol=0.01
    )


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_a_constant_item_does_not_change_the_errors_of_the_others():
    rng = np.random.default_rng(1)
    data = inputs.draw_responses(rng, inputs.draw_items(rng, 40, ["2PLM"]), rng.normal(size=120))
    fit, extended = (est_irt(data=x, model="2PLM") for x in (data, np.c_[data, np.ones(120)]))
    np.testing.assert_allclose(get_values(extended.se_est)[:40], get_values(fit.se_est), rtol=0.02)


def test_accurate_errors_are_those_of_r():
    fit = est_irt(data=pyirtq.load_lsat6(), model="2PLM")
    with config_context(r_defaults=True):
        np.testing.assert_array_equal(
            fit.covariance, est_irt(data=pyirtq.load_lsat6(), model="2PLM").covariance
        )


@pytest.mark.parametrize("answer_count", [4, 50], ids=["sparse", "dense"])
def test_the_observed_information_includes_the_moments_of_a_free_group(answer_count, monkeypatch):
    monkeypatch.setattr("pyirtq.calibration.covariance._MAX_RELATIVE_ERROR", 0)
    monkeypatch.setattr("pyirtq.calibration.covariance._MIN_CATEGORY_COUNT", np.inf)
    rng = np.random.default_rng(1)
    items = inputs.draw_items(rng, 50, ["2PLM"])
    data = inputs.draw_responses(rng, items, rng.normal(0.4, 1, 900)).astype(float)
    data[rng.random(data.shape).argsort(axis=1) >= answer_count] = np.nan
    fit = est_irt(items, data, fipc=True, fix_loc=range(2, 51), Etol=1e-7, accelerate=True)

    def compute_total(offset):
        parameters = get_values(fit.par_est).copy()
        parameters[0, :2] += offset[:2]
        mean, sd = fit.group_par.loc["estimates", ["mu", "sigma"]] + offset[2:]
        weights = softmax(-(((NODES - mean) / sd) ** 2) / 2)
        return compute_log_likelihoods(items, parameters, data, weights=weights).sum()

    steps = 1e-3 * np.eye(4)
    hessian = [
        [sum(s * t * compute_total(s * u + t * v) for s in (1, -1) for t in (1, -1)) for v in steps]
        for u in steps
    ]
    actual = [*get_values(fit.se_est)[0, :2], *fit.group_par.loc["se", ["mu", "sigma"]]]
    expected = np.sqrt(np.linalg.inv(np.divide(hessian, -4e-6)).diagonal())
    np.testing.assert_allclose(actual, expected, rtol=0.005)
