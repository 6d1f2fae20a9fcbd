import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyirtq
from pyirtq import ResultWarning, est_irt, est_item, est_mg
from r_reference.inputs.calibration import (
    append_blank_rows,
    make_rasch_items,
    recode_score,
    replace_cell,
    select_rows,
)
from tests.calibration.helpers import (
    MIXED,
    RATING,
    compute_gradients,
    compute_log_likelihoods,
    get_values,
    simulate_responses,
)

LSAT6 = pyirtq.load_lsat6()


def test_lsat6_takes_50_cycles():
    fit = est_irt(data=LSAT6, model="2PLM")
    assert (fit.niter, round(fit.loglikelihood, 3)) == (50, -2466.653)


@pytest.mark.parametrize("D", [1, 1.702])
def test_the_estimates_are_a_maximum_of_the_plain_likelihood(D):
    items = pd.concat([MIXED, make_rasch_items([0.3]).assign(id="c5")], ignore_index=True)
    data = simulate_responses(items, 800, D=D)
    data[::7, 2] = np.nan
    fit = est_irt(items, data, D, fix_g=True, Etol=1e-7)

    def compute_total(parameters):
        return compute_log_likelihoods(items, parameters, data, D).sum()

    assert fit.loglikelihood == pytest.approx(compute_total(get_values(fit.par_est)), abs=1e-7)
    assert abs(compute_gradients(compute_total, fit)).max() < 1e-3


def test_a_threshold_prior_allows_the_slope_to_change_sign():
    theta = stats.norm.ppf(np.arange(0.5, 600) / 600)
    pyirtq.set_seed(3)
    items = pyirtq.shape_df(
        {"a": [0.4, -0.8, 0.5, -1.5], "b": [2, 2, -2, -1]}, cats=2, model="2PLM"
    )
    data = pyirtq.simdat(items, theta)
    prior = {"use_bprior": True, "bprior": {"dist": "norm", "params": [0, 2]}}
    with pytest.warns(ResultWarning, match="'V2', 'V4' has a negative slope"):
        fits = [
            est_item(items, data, theta, use_startval=use_start, **prior)
            for use_start in (False, True)
        ]
    np.testing.assert_allclose(*(get_values(fit.par_est) for fit in fits), atol=1e-4)


def test_a_slope_passes_through_0_to_the_mirrored_fit():
    data, items = np.array(LSAT6), make_rasch_items([-3, -1, 0, -2, -3]).assign(model="2PLM")
    data[:, 0] = 1 - data[:, 0]
    with pytest.warns(ResultWarning, match="negative slope"):
        fit = est_irt(items, data, use_startval=True)
    assert fit.loglikelihood == pytest.approx(-2466.653, abs=1e-3)
    np.testing.assert_allclose(get_values(fit.par_est)[0, :2], [-0.83, -3.36], atol=0.01)


def test_a_rare_category_keeps_its_thresholds_in_order():
    data = recode_score(simulate_responses(RATING, 300), 0, 1, 0)
    data[0, 0] = 1
    fit = est_irt(RATING, data)
    thresholds = get_values(fit.par_est)[0, 1:]
    assert 0 < thresholds[1] - thresholds[0] < 0.05
    assert fit.loglikelihood == pytest.approx(
        compute_log_likelihoods(RATING, get_values(fit.par_est), data).sum()
    )


def test_an_unused_inner_category_gives_the_fit_without_it():
    data = recode_score(simulate_responses(RATING, 300), 0, 1, 0)
    with pytest.warns(ResultWarning, match="score 1 of item 'V1'"):
        fit = est_irt(RATING, data, se=False)
    merged = est_irt(
        data=recode_score(recode_score(data, 0, 2, 1), 0, 3, 2), model="GRM", cats=[3, 3, 4, 3]
    )
    assert fit.loglikelihood == pytest.approx(merged.loglikelihood, abs=1e-3)
    np.testing.assert_allclose(
        get_values(fit.par_est)[0, [0, 1, 3]], get_values(merged.par_est)[0, :3], 1e-2
    )


def test_a_test_of_1300_items_does_not_underflow():
    items = make_rasch_items(np.linspace(-1, 1, 1300), 0.3)
    data = simulate_responses(items, 12)
    fit = est_irt(items, data, fipc=True, fix_loc=range(1, 1301))
    expected = compute_log_likelihoods(
        items, get_values(items), data, weights=fit.weights["weight"]
    )
    assert fit.loglikelihood == pytest.approx(expected.sum())


def test_fipc_recovers_the_group_moments_and_ignores_empty_rows():
    data = simulate_responses(RATING, 4000, mean=0.5, sd=1.2)
    fit, padded = (
        est_irt(RATING, scores, fipc=True, fix_loc=[1, 3], Etol=1e-6)
        for scores in (data, append_blank_rows(data))
    )
    np.testing.assert_allclose(
        fit.group_par.loc["estimates", ["mu", "sigma"]], [0.5, 1.2], atol=0.06
    )
    np.testing.assert_allclose(padded.group_par, fit.group_par, atol=1e-4)
    np.testing.assert_array_equal(get_values(fit.par_est)[[0, 2]], get_values(RATING)[[0, 2]])


def test_fipc_shows_no_errors_in_the_columns_of_wider_fixed_items():
    fit = est_irt(MIXED, simulate_responses(MIXED, 300), fipc=True, fix_loc=[2, 6], Etol=0.01)
    assert fit.estimates[["se.4", "se.5"]].isna().all(axis=None)
    form = pyirtq.shape_df_fipc(RATING, [1, 2, 4, 5], "new", 2, "2PLM")
    np.testing.assert_array_equal(get_values(form)[2], [1, 0, np.nan, np.nan])


def test_a_histogram_on_custom_nodes_matches_the_grid_and_counts_its_parameters():
    data, nodes = simulate_responses(RATING, 300), np.linspace(-4, 4, 15)
    custom_weights = pyirtq.gen_weight(dist="norm", theta=nodes)
    variance = custom_weights["weight"] @ nodes**2
    options = {"EmpHist": True, "Etol": 0.005}
    custom_fit = est_irt(RATING, data, weights=custom_weights, **options)
    grid = est_irt(RATING, data, Quadrature=[15, 4], group_var=variance, **options)
    np.testing.assert_allclose(custom_fit.weights, grid.weights, atol=1e-4)
    assert custom_fit.npar_est == RATING["cats"].sum() + 15 - 3
    assert custom_fit.aic == pytest.approx(2 * custom_fit.npar_est - 2 * custom_fit.loglikelihood)


def test_weights_are_rescaled():
    data, custom_weights = simulate_responses(RATING, 200), pyirtq.gen_weight(n=11)
    with pytest.warns(pyirtq.DataWarning, match="sum to 4"):
        fit = est_irt(RATING, data, weights=custom_weights * [1, 4])
    assert fit.loglikelihood == pytest.approx(
        est_irt(RATING, data, weights=custom_weights).loglikelihood
    )


def test_groups_that_are_not_free_are_one_group():
    data = simulate_responses(RATING, 500)
    joint = est_mg([RATING] * 2, [data[:200], data[200:]], Etol=1e-4)
    pd.testing.assert_frame_equal(joint.estimates.overall, est_irt(RATING, data).estimates)


def test_common_items_link_a_free_group_however_often_it_is_named():
    forms = [select_rows(MIXED, 1, 2, 3, 5), select_rows(MIXED, 5, 3, 4)]
    data = [
        simulate_responses(forms[0], 3000),
        simulate_responses(forms[1], 3000, seed=2, mean=0.6),
    ]
    fit = est_mg(forms, data, free_group=[2, 2])
    assert fit.group_par["g2"].loc["estimates", "mu"] == pytest.approx(0.6, abs=0.1)
    assert fit.npar_est == len(fit.covariance) + 2
    assert fit.par_est.group["g2"]["id"].tolist() == ["p3", "p2", "c3"]


def test_est_item_reports_the_likelihood_without_priors():
    pyirtq.set_seed(1)
    theta, item = pyirtq.rnorm(400), select_rows(MIXED, 0)
    scores = np.ravel(pyirtq.simdat(item, theta))
    fit = est_item(item, scores, theta, gprior={"dist": "beta", "params": [50, 200]})
    p_correct = np.ravel(pyirtq.drm(theta, *get_values(fit.par_est)[0]))
    assert fit.loglikelihood == pytest.approx(stats.bernoulli.logpmf(scores, p_correct).sum())


def test_est_item_follows_the_scale_of_the_abilities():
    pyirtq.set_seed(1)
    theta = pyirtq.rnorm(400)
    data = pyirtq.simdat(RATING, theta)
    standard, scaled = (
        get_values(est_item(RATING, data, s).par_est) for s in (theta, 500 + 100 * theta)
    )
    np.testing.assert_allclose(100 * scaled[:, 0], standard[:, 0], 1e-4)
    np.testing.assert_allclose(scaled[:, 1:], 500 + 100 * standard[:, 1:], 1e-4)


def test_categorical_labels_are_parsed_as_scores():
    data = simulate_responses(RATING, 200)
    labels = pd.DataFrame(data).astype(int).astype(str)
    labels.iloc[0, 0], data[0, 0] = ".", np.nan
    factors = labels.astype(pd.CategoricalDtype(["3", ".", "2", "1", "0"]))
    assert (
        est_irt(RATING, factors, missing=".").loglikelihood == est_irt(RATING, data).loglikelihood
    )


def test_two_category_polytomous_items_are_2plm_items():
    fit = est_irt(data=LSAT6, model="GPCM", cats=2)
    pd.testing.assert_frame_equal(fit.estimates, est_irt(data=LSAT6, model="2PLM").estimates)


def test_a_steep_fixed_partial_credit_item_stays_finite():
    items = replace_cell(MIXED, "par.1", 5, 60.0)
    fit = est_irt(items, simulate_responses(items, 300), fipc=True, fix_loc=[2, 6], Etol=0.01)
    assert np.isfinite(fit.loglikelihood)
    assert np.isfinite(fit.covariance).all()
