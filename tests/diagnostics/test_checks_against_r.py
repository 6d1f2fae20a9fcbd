"""The model checks against R's mirt, TAM and sirt, on their real data sets."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyirtq
from tests.calibration.test_against_mirt import DATA

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")

DATA_SETS = DATA | {
    "FIMS": """local({
      data("data.fims.Aus.Jpn.scored", package = "TAM", envir = environment())
      as.matrix(data.fims.Aus.Jpn.scored[, 2:15])
    })"""
}
CASES = [
    ("SAT12", "2PLM", "2PL"),
    ("FIMS", "2PLM", "2PL"),
    ("Science", "GRM", "graded"),
    ("Science", "GPCM", "gpcm"),
]
MIRT_CHECKS = """function(data, itemtype, theta) {
  suppressMessages(library(mirt))
  fit <- mirt(as.data.frame(data), 1, itemtype, quadpts = 49, TOL = 1e-8, verbose = FALSE,
    technical = list(NCYCLES = 5000))
  theta <- matrix(theta)
  grid <- matrix(-2:2)
  list(
    person = personfit(fit, Theta = theta),
    item = as.data.frame(itemfit(fit, "infit", Theta = theta)),
    q3 = unname(unclass(residuals(fit, type = "Q3", Theta = theta, verbose = FALSE))),
    m2 = as.data.frame(M2(fit, type = if (itemtype == "2PL") "M2*" else "C2", quadpts = 49)),
    variance = sapply(seq_len(ncol(data)), function(item) {
      expected.item(extract.item(fit, item), theta, include.var = TRUE)$VAR
    }),
    marginal = marginal_rxx(fit),
    empirical = unname(empirical_rxx(fscores(fit, full.scores.SE = TRUE))),
    information = testinfo(fit, grid),
    expected = expected.test(fit, grid)
  )
}"""


@functools.cache
def load_scores(r, name):
    return np.asarray(r.call(f"function() unname({DATA_SETS[name]})"), dtype=float)


@functools.cache
def fit_model(r, name, model):
    data = load_scores(r, name)
    cats = int(data.max()) + 1
    return pyirtq.est_irt(data=data, model=model, cats=cats, Etol=1e-7, se=False, verbose=False)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0]}-{case[1]}")
def case(request, r):
    if not (r.has_package("mirt") and r.has_package("TAM")):
        pytest.skip("R lacks mirt or TAM")
    name, model, itemtype = request.param
    fit = fit_model(r, name, model)
    theta = pyirtq.est_score(fit, method="EAP")["est.theta"].to_numpy()
    return fit, theta, r.call(MIRT_CHECKS, fit.data, itemtype, theta)


@pytest.mark.r
def test_lz_matches_mirt(case):
    fit, theta, expected = case
    actual = pyirtq.compute_person_fit(fit, score=theta)
    assert_allclose(actual["lz"], expected["person"]["Zh"], atol=1e-3)


@pytest.mark.r
def test_mean_squares_match_mirt(case):
    fit, theta, expected = case
    # mirt raises a variance below this floor to the floor, so those cases are not comparable.
    is_above_floor = expected["variance"] > 1e-5**0.5
    persons = pyirtq.compute_person_fit(fit, score=theta)
    items = pyirtq.compute_residual_fit(fit, score=theta)
    for actual, key, axis in ((persons, "person", 1), (items, "item", 0)):
        rows, columns = is_above_floor.all(axis=axis), ["infit", "outfit"]
        assert rows.mean() > 0.5
        assert_allclose(actual.loc[rows, columns], expected[key].loc[rows, columns], 1e-3)


@pytest.mark.r
def test_q3_matches_mirt(case):
    fit, theta, expected = case
    assert_allclose(pyirtq.compute_q3(fit, score=theta).q3, expected["q3"], atol=1e-4)


@pytest.mark.r
def test_m2_matches_mirt(case):
    fit, _, expected = case
    actual, expected = pyirtq.compute_m2(fit), expected["m2"].iloc[0]
    assert actual.df == expected["df"]
    assert_allclose(actual.srmsr, expected["SRMSR"], 1e-3)
    if (fit.par_est["model"] == "GPCM").any():
        # mirt's derivative by a partial credit slope differs from its own numerical one.
        # test_m2.py checks that model against the definition of the statistic.
        return
    assert_allclose([actual.statistic, actual.p], expected[["M2", "p"]], 1e-4, 1e-12)
    keys = ("rmsea", "rmsea_lower", "rmsea_upper")
    columns = ["RMSEA", "RMSEA_5", "RMSEA_95"]
    assert_allclose([actual[key] for key in keys], expected[columns], 2e-3)


@pytest.mark.r
def test_reliability_matches_mirt(case):
    fit, _, expected = case
    actual = pyirtq.compute_reliability(fit, theta=range(-2, 3))
    assert_allclose(actual.marginal, expected["marginal"], 1e-4)
    assert_allclose(actual.empirical, expected["empirical"], 1e-4)
    assert_allclose(actual.conditional["information"], expected["information"], 1e-3)
    assert_allclose(actual.conditional["raw_score"], expected["expected"], 1e-3)


@pytest.mark.r("mirt", "TAM")
def test_likelihood_ratio_matches_mirt(r):
    expected = r.call(
        """function(data) {
          fit <- function(model) mirt::mirt(as.data.frame(data), mirt::mirt.model(model),
            quadpts = 49, TOL = 1e-7, verbose = FALSE)
          as.data.frame(mirt::anova(fit("F = 1-14\nCONSTRAIN = (1-14, a1)"), fit("F = 1-14")))
        }""",
        load_scores(r, "FIMS"),
    )
    actual = pyirtq.compare_fits(fit_model(r, "FIMS", "1PLM"), fit_model(r, "FIMS", "2PLM"))
    columns = ["loglikelihood", "aic", "bic", "chi_square", "df"]
    assert_allclose(actual[columns], expected[["logLik", "AIC", "BIC", "X2", "df"]], atol=1e-3)


TAM_CHECKS = """function(data, group) {
  colnames(data) <- paste0("V", seq_len(ncol(data)))
  fit <- TAM::tam.mml(data, group = if (length(unique(group)) > 1) group, verbose = FALSE,
    control = list(nodes = seq(-8, 8, length.out = 49), conv = 1e-5, convD = 1e-4))
  utils::capture.output(rmsd <- CDM::IRT.RMSD(fit)$RMSD)
  list(
    steps = unname(t(apply(cbind(0, -fit$AXsi[, -1, drop = FALSE]), 1, diff))), rmsd = rmsd,
    item = TAM::msq.itemfitWLE(fit)$fit_data
  )
}"""


def make_rasch_items(steps, item_count):
    steps = np.reshape(steps, (item_count, -1))
    columns = {f"par.{index + 2}": column for index, column in enumerate(steps.T)}
    ids, cats = [f"V{index + 1}" for index in range(item_count)], steps.shape[1] + 1
    model = "1PLM" if cats == 2 else "GPCM"
    return pd.DataFrame({"id": ids, "cats": cats, "model": model, "par.1": 1.0, **columns})


@pytest.mark.r("mirt", "TAM")
@pytest.mark.parametrize("name", DATA_SETS)
def test_rmsd_and_mean_squares_match_tam(r, name):
    data = load_scores(r, name)
    expected = r.call(TAM_CHECKS, data, np.ones(len(data)))
    items = make_rasch_items(expected["steps"], data.shape[1])
    actual = pyirtq.compute_residual_fit(items, data)
    assert_allclose(actual["rmsd"], expected["rmsd"]["Group1"], atol=5e-4)
    assert_allclose(actual[["infit", "outfit"]], expected["item"][["Infit", "Outfit"]], 2e-3)


@pytest.mark.r("TAM")
def test_rmsd_by_country_matches_tam(r):
    data, country = load_scores(r, "FIMS"), np.repeat([1, 2], [4320, 2051])
    expected = r.call(TAM_CHECKS, data, country)
    actual = pyirtq.compute_residual_fit(
        make_rasch_items(expected["steps"], data.shape[1]), data, group=country
    )
    assert_allclose(actual[["rmsd_1", "rmsd_2"]], expected["rmsd"][["Group1", "Group2"]], atol=1e-3)


@pytest.mark.r("mirt", "sirt")
def test_q3_with_missing_responses_matches_sirt(r):
    data = load_scores(r, "SAT12").copy()
    data[np.random.default_rng(0).random(data.shape) < 0.2] = np.nan
    steps, theta = np.linspace(-1, 1, data.shape[1]), np.nanmean(data, axis=1) * 4 - 2
    expected = r.call(
        """function(data, theta, b) {
          colnames(data) <- paste0("V", seq_along(b))
          unname(sirt::Q3(data, theta, b, progress = FALSE)$q3.matrix)
        }""",
        *(data, theta, steps),
    )
    actual = pyirtq.compute_q3(make_rasch_items(steps, len(steps)), data, score=theta)
    assert_allclose(actual.q3, expected, atol=1e-10)


@pytest.mark.r("mirt", "TAM")
@pytest.mark.parametrize("name", ["SAT12", "FIMS"])
def test_mantel_haenszel_matches_mantelhaen_test(r, name):
    data = load_scores(r, name)
    is_focal = np.arange(len(data)) >= (4320 if name == "FIMS" else 350)
    expected = r.call(
        """function(data, focal) {
          total <- rowSums(data)
          keep <- total %in% total[duplicated(total)]
          t(apply(data, 2, function(item) {
            test <- mantelhaen.test(table(focal[keep], 1 - item[keep], total[keep]))
            c(test$estimate, test$statistic, test$p.value, diff(log(test$conf.int)))
          }))
        }""",
        *(data, is_focal),
    )
    actual = pyirtq.compute_mantel_haenszel(data, is_focal, True).dif_stat
    expected = np.asarray(expected) * [1, 1, 1, 2.35 / 2 / 1.959963984540054]
    assert_allclose(actual[["odds_ratio", "chi_square", "p", "se_delta"]], expected, 1e-9)
    assert_allclose(actual["delta"], -2.35 * np.log(expected[:, 0]), 1e-9)
