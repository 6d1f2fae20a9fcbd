"""`estimate_variance`: the Rasch and partial credit models, with slopes of 1."""

import numpy as np
import pytest

from pyirtq import DataWarning, InputError, compare_fits, compute_m2, est_irt, est_mg, gen_weight
from tests.calibration.helpers import compute_log_likelihoods, get_values
from tools.benchmarks import inputs


def simulate_rasch(sd, person_count=800, models=("1PLM",), item_count=10, mean=0, seed=1):
    items = inputs.draw_items(np.random.default_rng(0), item_count, models, cats=3)
    items["par.1"] = 1.0
    rng = np.random.default_rng(seed)
    return items, inputs.draw_responses(rng, items, rng.normal(mean, sd, person_count))


@pytest.mark.parametrize("sd", [0.2, 1, 1.7, 4])
def test_a_free_variance_equals_a_common_slope(sd):
    items, data = simulate_rasch(sd, 3000)
    fit = est_irt(items, data, estimate_variance=True)
    common = est_irt(items, data, Quadrature=(201, 7), accelerate=True, Etol=1e-7)
    slope = common.par_est["par.1"].iloc[0]
    assert fit.loglikelihood == pytest.approx(common.loglikelihood, abs=0.01)
    assert fit.group_par.loc["estimates", "sigma"] == pytest.approx(slope, abs=0.02)
    np.testing.assert_allclose(fit.par_est["par.2"], slope * common.par_est["par.2"], atol=0.01)
    assert (fit.par_est["par.1"] == 1).all()
    assert (fit.npar_est, fit.npar_detail["dist"]) == (common.npar_est, 1)
    assert fit.group_par["mu"].fillna(-1).tolist() == [0, -1]
    assert fit.posterior_dist.shape == (3000, len(fit.weights))


def test_standard_errors_invert_the_joint_hessian():
    items, data = simulate_rasch(1.1, 300, ["1PLM", "GPCM"], 4)
    fit = est_irt(items, data, estimate_variance=True, Etol=1e-7)
    values, nodes = get_values(fit.par_est).copy(), fit.weights["theta"].to_numpy()
    is_free = ~np.isnan(get_values(fit.pos_par))

    def compute_total(point):
        values[is_free], density = point[:-1], np.exp(-(nodes**2) / point[-1] / 2)
        weights = density / density.sum()
        return compute_log_likelihoods(items, values, 1.0 * data, 1, nodes, weights).sum()

    point = np.append(values[is_free], fit.group_par.loc["estimates", "sigma2"])
    steps = 1e-3 * np.eye(len(point))
    hessian = [
        [
            sum(
                s * t * compute_total(point + s * row + t * column)
                for s in (1, -1)
                for t in (1, -1)
            )
            for column in steps
        ]
        for row in steps
    ]
    errors = np.append(get_values(fit.se_est)[is_free], fit.group_par.loc["se", "sigma2"])
    np.testing.assert_allclose(errors**2, np.linalg.inv(hessian).diagonal() * -4e-6, rtol=5e-3)


@pytest.mark.parametrize("options", [{}, {"EmpHist": True, "Etol": 0.01}])
def test_every_group_has_its_own_variance(options):
    (items, first), (_, second) = (
        simulate_rasch(1.5, 3000),
        simulate_rasch(0.7, 3000, mean=1, seed=2),
    )
    fit = est_mg([items] * 2, [first, second], free_group=2, estimate_variance=True, **options)
    moments = np.array([table[["mu", "sigma"]].to_numpy() for table in fit.group_par.values()])
    np.testing.assert_allclose(moments[:, 0], [[0, 1.5], [1, 0.7]], atol=0.1)
    assert np.isnan(moments[:, 1]).tolist() == [[True, False], [False, False]]
    shape_count = 2 * (len(fit.weights["g1"]) - 3) * options.get("EmpHist", 0)
    assert fit.npar_est == 10 + 3 + shape_count


def test_a_gpcm_item_with_two_categories_has_a_slope_of_1():
    items, data = simulate_rasch(1.3, models=["1PLM", "GPCM"])
    fit = est_irt(data=data, model="GPCM", cats=items["cats"], estimate_variance=True)
    assert fit.par_est.equals(est_irt(items, data, estimate_variance=True).par_est)
    with pytest.raises(InputError, match="a_val_1pl"):
        est_irt(data=data, model="GPCM", cats=items["cats"], estimate_variance=True, a_val_gpcm=2)


def test_passed_nodes_are_kept_with_a_warning_if_they_truncate():
    items, data = simulate_rasch(3)
    with pytest.warns(DataWarning, match="estimated variance is too low"):
        fit = est_irt(items, data, estimate_variance=True, Quadrature=(21, 6))
    assert len(fit.weights) == 21


def test_a_variance_of_0_gives_the_independence_model():
    items, data = simulate_rasch(0, seed=3)
    fit, proportions = est_irt(items, data, estimate_variance=True, se=False), data.mean(axis=0)
    assert fit.group_par.loc["estimates", "sigma"] < 0.2
    np.testing.assert_allclose(fit.par_est["par.2"], np.log(1 / proportions - 1), atol=0.02)


def test_unidentified_models_are_refused():
    items, data = simulate_rasch(1, 200)
    single_answers = np.where(np.eye(10)[np.arange(200) % 10], data, np.nan)
    for arguments, cause in [
        ({"data": data, "model": "2PLM"}, "free slope"),
        ({"data": data, "model": "3PLM", "fix_a_1pl": True}, "free slope"),
        ({"data": data[:, :1], "model": "1PLM"}, "too few items"),
        ({"data": data[:, :2], "model": ["1PLM", "2PLM"]}, "too few items"),
        ({"data": single_answers, "model": "1PLM"}, "too few items"),
        ({"data": data, "x": items, "weights": gen_weight(11)}, "equally spaced"),
    ]:
        with pytest.raises(InputError, match=cause):
            est_irt(**arguments, estimate_variance=True)
    other = items.assign(id=items["id"] + "b", model="2PLM")
    with pytest.raises(InputError, match="variance of group 'g2' is not identified"):
        est_mg([items, other], [data, data], estimate_variance=True)


FIT_TIMSS = """function(by_country) {
  timss <- get(data(data.timssAusTwn.scored, package = "TAM"))
  fit <- TAM::tam.mml(timss[, 1:11], group = if (by_country) timss$IDCNTRY, verbose = FALSE,
    control = list(nodes = seq(-12, 12, len = 97), conv = 1e-6, convD = 1e-6))
  list(unname(as.matrix(timss[, 1:11])), timss$IDCNTRY, -fit$deviance / 2, fit$ic$Npars,
    fit$xsi$xsi, unique(round(c(fit$variance), 8)))
}"""


@pytest.mark.r("TAM")
@pytest.mark.parametrize("by_country", [False, True])
def test_estimates_are_those_of_tam(r, by_country):
    data, country, log_likelihood, parameter_count, steps, variances = r.call(FIT_TIMSS, by_country)
    data, country = np.asarray(data, dtype=float), np.asarray(country)
    options = {"model": "GPCM", "estimate_variance": True}
    cats = np.nanmax(data, axis=0) + 1
    if by_country:
        groups = [data[country == code] for code in np.unique(country)]
        ids = [list("abcdefghijk")] * 2
        fit = est_mg(data=groups, cats=[cats], item_id=ids, free_group=2, Etol=1e-5, **options)
        actual, items, tables = (
            fit.loglikelihood.overall,
            fit.par_est.overall,
            fit.group_par.values(),
        )
    else:
        fit = est_irt(data=data, cats=cats, **options)
        actual, items, tables = fit.loglikelihood, fit.par_est, [fit.group_par]
        assert round(actual, 1) >= -10_808.1
    assert actual == pytest.approx(log_likelihood, abs=0.01)
    assert fit.npar_est == parameter_count
    thresholds = get_values(items)[:, 1:]
    np.testing.assert_allclose(thresholds[~np.isnan(thresholds)], steps, atol=0.005)
    estimates = [table.loc["estimates", "sigma2"] for table in tables]
    np.testing.assert_allclose(estimates, variances, atol=0.005)


@pytest.mark.parametrize("se", [False, True])
def test_model_checks_count_the_variance_as_one_parameter(se):
    items, data = simulate_rasch(1.2, item_count=6)
    fit, common = (est_irt(items, data, se=se, estimate_variance=flag) for flag in (True, False))
    m2, expected = compute_m2(fit), compute_m2(common)
    assert (m2.statistic, m2.df) == pytest.approx((expected.statistic, expected.df), abs=0.01)
    narrower, wider = est_irt(items, data, fix_a_1pl=True), est_irt(data=data, model="2PLM")
    assert compare_fits(narrower, fit, wider)["df"].tolist()[1:] == [1, 5]
