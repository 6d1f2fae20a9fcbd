import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import norm

import pyirtq
from pyirtq import InputError, draw_plausible_values, fit_latent_regression, population_shares
from tools.benchmarks import inputs

PVS = [f"PV{number}" for number in range(1, 11)]


def draw_assessment(seed, n=1500, item_count=12, models=inputs.MIXED):
    """Return items, scores in three booklets, covariates and abilities. The group gap is 0.8."""
    rng = np.random.default_rng(seed)
    x = inputs.draw_items(rng, item_count, models, cats=3)
    covariates = pd.DataFrame({"ses": rng.normal(size=n), "group": np.resize(["a", "b"], n)})
    theta = rng.normal(0.3 * covariates["ses"] + 0.8 * (covariates["group"] == "b"), 0.9)
    scores = inputs.draw_responses(rng, x, theta).astype(float)
    scores[np.arange(n)[:, None] % 3 == np.arange(item_count) % 3] = np.nan
    return x, scores, covariates, theta


@pytest.fixture(scope="module")
def assessment():
    return draw_assessment(1)[:3]


def test_estimates_and_errors_match_direct_maximization():
    x, scores, covariates, _ = draw_assessment(2, n=300)
    nodes = np.linspace(-8, 8, 161)
    log_likelihood = pyirtq.llike_score(x, scores, nodes).to_numpy().T
    design = np.column_stack([np.ones(300), covariates["ses"], covariates["group"] == "b"])

    def compute_deviance(point):
        log_prior = norm.logpdf(nodes, (design @ point[:3])[:, None], np.sqrt(point[3]))
        return -logsumexp(log_likelihood + log_prior, b=0.1, axis=1).sum()

    expected = minimize(compute_deviance, [0, 0.3, 0.8, 0.8], method="BFGS", jac="3-point")
    steps = 1e-3 * np.eye(4)
    hessian = [
        [
            sum(
                i * j * compute_deviance(expected.x + i * u + j * v)
                for i in (1, -1)
                for j in (1, -1)
            )
            for v in steps
        ]
        for u in steps
    ]
    se = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-6)))

    model = fit_latent_regression(x, scores, covariates=covariates)
    assert model.coefficients.index.tolist() == ["(Intercept)", "ses", "group[b]"]
    assert_allclose(
        [*model.coefficients["estimate"], model.residual_variance], expected.x, atol=1e-4
    )
    assert_allclose([*model.coefficients["se"], model.residual_variance_se], se, rtol=1e-3)
    assert model.loglikelihood == pytest.approx(-expected.fun, abs=1e-3)


@pytest.mark.parametrize(("slope", "shift"), [(100, 500), (0.2, -3)])
def test_estimates_follow_a_linear_change_of_scale(slope, shift):
    x, scores, covariates, _ = draw_assessment(3, models=["2PLM"])
    rescaled = x.assign(**{"par.1": x["par.1"] / slope, "par.2": x["par.2"] * slope + shift})
    base, other = (fit_latent_regression(i, scores, covariates=covariates) for i in (x, rescaled))
    expected = base.coefficients["estimate"] * slope + [shift, 0, 0]
    assert_allclose(other.coefficients["estimate"], expected, atol=1e-4 * slope)


def test_whole_weights_equal_repeated_rows_and_other_weights_have_no_scale(assessment):
    x, scores, covariates = assessment
    counts = np.arange(len(scores)) % 4
    rows = np.arange(len(scores)).repeat(counts)

    def fit_model(weights):
        return fit_latent_regression(x, scores, covariates=covariates, case_weights=weights)

    repeated = fit_latent_regression(x, scores[rows], covariates=covariates.iloc[rows])
    assert_allclose(fit_model(counts).coefficients, repeated.coefficients, atol=1e-5)
    assert_allclose(
        fit_model(counts * 1e-5).coefficients, fit_model(counts * 77.7).coefficients, atol=1e-5
    )
    assert_allclose(
        fit_model(np.full(len(scores), 0.3)).coefficients, fit_model(None).coefficients, atol=1e-5
    )


def test_missing_and_collinear_covariates(assessment):
    x, scores, covariates = assessment
    table = covariates.assign(
        ses=covariates["ses"].mask(np.arange(len(scores)) % 7 == 0),
        group=pd.Categorical(covariates["group"], ["b", "unused", "a"]),
        in_a=covariates["group"] == "a",
        constant=0.1,
    )
    with pytest.warns(pyirtq.DataWarning, match="'in_a', 'constant'"):
        model = fit_latent_regression(x, scores, covariates=table)
    assert model.coefficients.index.tolist() == ["(Intercept)", "ses", "ses[missing]", "group[a]"]
    assert model.coefficients.loc["group[a]", "estimate"] == pytest.approx(-0.8, abs=0.2)


def test_principal_components_keep_the_direct_columns(assessment):
    x, scores, covariates = assessment
    noise = np.random.default_rng(4).normal(size=(len(scores), 6))
    table = pd.DataFrame(covariates[["ses"]].to_numpy() + 0.3 * noise).add_prefix("proxy")
    table["group"] = covariates["group"]

    def fit_model(**options):
        return fit_latent_regression(x, scores, covariates=table, **options)

    reduced = fit_model(n_components=0.8, direct_columns="group")
    assert reduced.coefficients.index.tolist() == ["(Intercept)", "group[b]", "PC1"]
    assert reduced.coefficients.loc["PC1", "estimate"] == pytest.approx(0.3, abs=0.1)
    assert fit_model(n_components=7).loglikelihood == pytest.approx(
        fit_model().loglikelihood, abs=1e-3
    )


def test_draws_are_continuous_repeatable_and_keep_the_index(assessment):
    x, scores, covariates = assessment
    index = pd.Index([f"s{number}" for number in range(len(scores))])
    data = pd.DataFrame(scores, index)
    model = fit_latent_regression(x, data, covariates=covariates.set_axis(index))
    draws = draw_plausible_values(model, seed=1)
    assert draws.columns.tolist() == PVS
    assert draws.index.equals(index)
    assert len(np.unique(draws)) == draws.size
    assert draws.equals(draw_plausible_values(model, seed=1))


def test_draws_follow_the_posterior_and_include_the_coefficient_error():
    x, scores, _, _ = draw_assessment(5, n=60)
    scores[:30] = np.nan
    model = fit_latent_regression(x, scores)
    intercept, se = model.coefficients.iloc[0]
    draws = draw_plausible_values(model, n_draws=1500, seed=1).to_numpy()
    # The mean of 30 examinees without responses varies with the intercept and with the draw.
    expected_variance = se**2 + model.residual_variance / 30
    assert draws[:30].mean(axis=0).var() == pytest.approx(expected_variance, rel=0.15)
    assert draws[:30].mean() == pytest.approx(intercept, abs=0.02)

    x, scores, _, _ = draw_assessment(6, n=4000, item_count=30)
    model = fit_latent_regression(x, scores)
    prior = (model.coefficients.iloc[0, 0], np.sqrt(model.residual_variance))
    mean, sd = pyirtq.est_score(x, scores, method="EAP", norm_prior=prior, nquad=201).to_numpy().T
    residuals = (draw_plausible_values(model, seed=1).to_numpy() - mean[:, None]) / sd[:, None]
    assert_allclose([residuals.mean(), residuals.std()], [0, 1], atol=0.015)


def test_group_differences_and_tail_shares_are_unbiased_with_calibrated_intervals():
    true_tail = 100 * norm.cdf(-1 / np.hypot(0.3, 0.9))
    z_scores = []
    for seed in range(60):
        x, scores, covariates, _ = draw_assessment(seed, n=600, item_count=18)
        model = fit_latent_regression(x, scores, covariates=covariates)
        table = draw_plausible_values(model, seed=seed).assign(group=covariates["group"])
        shares = population_shares([-1], table, PVS, population_col="group")
        gap, tail = shares.differences.iloc[0], shares.percentages.iloc[0]
        z_scores.append(
            [(gap["difference"] - 0.8) / gap["se"], (tail["percentage"] - true_tail) / tail["se"]]
        )
    # With 60 replications, the mean of z has an SE of 0.13 and its SD one of 0.09.
    assert_allclose(np.mean(z_scores, axis=0), 0, atol=0.35)
    assert_allclose(np.std(z_scores, axis=0), 1, atol=0.25)


def test_a_level_with_only_perfect_scores_is_dropped(assessment):
    x, scores, covariates = assessment
    scores = np.vstack([x["cats"] - 1, scores[1:]])
    table = covariates.assign(rare=np.arange(len(scores)) == 0)
    with pytest.warns(pyirtq.DataWarning, match="without a finite estimate.*'rare'"):
        model = fit_latent_regression(x, scores, covariates=table)
    assert model.coefficients.loc["group[b]", "estimate"] == pytest.approx(0.8, abs=0.2)
    assert np.abs(draw_plausible_values(model, seed=1).to_numpy()).max() < 6


@pytest.mark.parametrize(
    ("make_options", "message"),
    [
        (lambda table: {"covariates": table[::-1]}, "`covariates` has the labels of `data` in"),
        (lambda table: {"covariates": table[1:]}, "1,499 rows and `data` has 1,500"),
        (lambda table: {"covariates": {"id": table.index.astype(str)}}, "1,500 levels.*'id'"),
        (lambda table: {"covariates": table.assign(ses=np.inf)}, "inf in column 'ses', row 1"),
        (lambda table: {"case_weights": table["ses"]}, "`case_weights` has -"),
        (lambda table: {"covariates": table, "direct_columns": "sex"}, "no column has"),
    ],
)
def test_invalid_input_is_rejected(assessment, make_options, message):
    x, scores, covariates = assessment
    with pytest.raises(InputError, match=message):
        fit_latent_regression(x, scores, **make_options(covariates))


@pytest.mark.r("TAM")
def test_timss_agrees_with_tam(r):
    reference = r.call(
        """function() {
          timss <- get(data(data.timssAusTwn.scored, package = "TAM"))
          fit <- TAM::tam.mml(timss[1:11], verbose = FALSE)
          Y <- cbind(taiwan = timss$IDCNTRY == 158, sex = timss$ITSEX)
          likelihood <- CDM::IRT.likelihood(TAM::tam.mml(timss[1:11], verbose = FALSE,
            xsi.fixed = fit$xsi.fixed.estimated, control = list(nodes = seq(-10, 10, 0.4))))
          model <- TAM::tam.latreg(likelihood, Y = Y, verbose = FALSE,
            control = list(conv = 1e-7, convD = 1e-7))
          set.seed(1)
          values <- TAM::tam.pv(model, nplausible = 10, verbose = FALSE)$pv[-1]
          list(timss = timss, xsi = fit$xsi$xsi, beta = c(model$beta),
               variance = c(model$variance), values = values)
        }"""
    )
    timss = reference["timss"]
    scores = timss.iloc[:, :11]
    cats = scores.max().to_numpy(int) + 1
    steps = np.split(reference["xsi"], np.cumsum(cats - 1)[:-1])
    x = pd.DataFrame([pd.Series([1, *row]) for row in steps]).add_prefix("par.")
    x = pd.concat([pd.DataFrame({"id": scores.columns, "cats": cats, "model": "GPCM"}), x], axis=1)
    covariates = pd.DataFrame({"taiwan": timss["IDCNTRY"] == 158, "sex": timss["ITSEX"]})

    model = fit_latent_regression(x, scores, covariates=covariates)
    assert_allclose(model.coefficients["estimate"], reference["beta"], atol=2e-3)
    assert model.residual_variance == pytest.approx(reference["variance"], abs=5e-3)
    actual, expected = (
        population_shares(
            [-1.4, 1.4],  # Midway between nodes, since TAM draws nodes.
            values.set_axis(PVS, axis=1).assign(country=timss["IDCNTRY"].to_numpy()),
            PVS,
            population_col="country",
        )
        for values in (draw_plausible_values(model, seed=1), reference["values"])
    )
    assert_allclose(actual.moments[["mean", "sd"]], expected.moments[["mean", "sd"]], atol=0.05)
    assert_allclose(actual.percentages["percentage"], expected.percentages["percentage"], atol=1.5)


def test_components_do_not_depend_on_the_origin_of_an_incomplete_covariate(assessment):
    x, scores, covariates = assessment
    ses = covariates["ses"].mask(covariates.index % 10 == 0)
    centered, shifted = (
        fit_latent_regression(x, scores, covariates={"ses": ses + origin}, n_components=0.9)
        for origin in (0, 2000)
    )
    assert shifted.r_squared == pytest.approx(centered.r_squared)
    assert shifted.r_squared > 0.04


def test_a_weighted_fit_supplies_its_case_weights():
    counts = pyirtq.load_lsat6().value_counts()
    fit = pyirtq.est_irt(
        data=counts.index.to_frame(index=False), model="2PLM", case_weights=counts.array
    )
    expected = fit_latent_regression(fit.par_est, pyirtq.load_lsat6().to_numpy()).coefficients
    pd.testing.assert_frame_equal(fit_latent_regression(fit).coefficients, expected, atol=1e-6)
