import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

import pyirtq
from pyirtq import InputError, population_shares

PVS = ["PV1", "PV2", "PV3"]
CUTS = [450, 550]
JK2 = {"PSU": "zone", "repInd": "half"}
ZONE_COUNT = 16
REPLICATES = [f"w{zone}" for zone in range(ZONE_COUNT)]


def draw_sample(seed=1):
    """Return 20 pupils from each of two schools per zone; girls score 20 points higher."""
    rng = np.random.default_rng(seed)
    school = np.arange(2 * ZONE_COUNT).repeat(20)
    sex = np.resize(["boy", "girl"], len(school))
    means = rng.normal(490, 40, 2 * ZONE_COUNT)[school] + 20 * (sex == "girl")
    ability = rng.normal(means, 70)
    values = {name: rng.normal(ability, 25) for name in PVS}
    weights = rng.uniform(10, 30, len(school))
    return pd.DataFrame(values).assign(zone=school // 2, half=school % 2, weight=weights, sex=sex)


def add_replicates(sample, method):
    signs = (2 * sample["half"] - 1).to_numpy()[:, None]
    pattern = np.eye(ZONE_COUNT) if method == "JK2" else hadamard(ZONE_COUNT)
    factors = 1 + (0.5 if method == "Fay" else 1) * signs * pattern[sample["zone"]]
    return sample.join(pd.DataFrame(factors * sample[["weight"]].to_numpy(), columns=REPLICATES))


def compute_shares(sample, **options):
    return population_shares(CUTS, sample, PVS, weight_col="weight", **options)


def test_jk2_follows_its_definition():
    sample = add_replicates(draw_sample(), "JK2")

    def compute_gap(weight):
        is_top = (sample[PVS] >= 550).mul(100 * sample[weight], axis=0)
        percentages = is_top.groupby(sample["sex"]).sum().T / sample.groupby("sex")[weight].sum()
        return (percentages["girl"] - percentages["boy"]).to_numpy()

    gap = compute_gap("weight")
    sampling_variance = sum((compute_gap(name) - gap) ** 2 for name in REPLICATES).mean()
    expected = [gap.mean(), np.sqrt(sampling_variance + (1 + 1 / 3) * gap.var(ddof=1))]
    for design in ({"jk2": JK2}, {"replicate_weights": REPLICATES, "replicate_method": "jk2"}):
        row = compute_shares(sample, population_col="sex", **design).differences.iloc[-1]
        assert (row["population"], row["reference"], row["interval"]) == ("girl", "boy", 3)
        assert_allclose([row["difference"], row["se"]], expected)


def test_r_defaults_doubles_the_half_with_indicator_zero():
    sample = draw_sample()
    with pyirtq.config_context(r_defaults=True):
        actual = compute_shares(sample, jk2=JK2).percentages
    expected = compute_shares(sample.assign(half=1 - sample["half"]), jk2=JK2).percentages
    pd.testing.assert_frame_equal(actual, expected)


def test_without_a_design_the_errors_are_those_of_a_simple_random_sample():
    values = draw_sample()[["PV1"]]
    shares, n = population_shares(CUTS, values, "PV1"), len(values)
    p = shares.percentages["percentage"]
    assert_allclose(shares.percentages["se"], np.sqrt(p * (100 - p) / (n - 1)), rtol=1e-6)
    assert_allclose(shares.moments["se"], values["PV1"].sem(), rtol=1e-6)
    assert_allclose(shares.moments["sd_se"], values["PV1"].std() / np.sqrt(2 * n), rtol=0.1)


def test_long_input_gives_the_errors_of_wide_input():
    sample = draw_sample().rename_axis("pupil").reset_index()
    long = sample.melt(sample.columns.drop(PVS), var_name="pv").sample(frac=1, random_state=1)
    options = {"weight_col": "weight", "jk2": JK2}
    actual = population_shares(CUTS, long, None, "pupil", "pv", "value", **options)
    pd.testing.assert_frame_equal(actual.percentages, compute_shares(sample, jk2=JK2).percentages)
    long.loc[0, "half"] = 1
    with pytest.raises(InputError, match="different values of 'half' for respondent 0"):
        population_shares(CUTS, long, None, "pupil", "pv", "value", **options)


def test_jk2_errors_match_the_spread_in_cluster_samples():
    moments = pd.concat(
        population_shares(CUTS, draw_sample(seed), "PV1", weight_col="weight", jk2=JK2).moments
        for seed in range(120)
    )
    # The SD of 120 means has a relative standard error of 6.5%.
    assert np.sqrt((moments["se"] ** 2).mean()) == pytest.approx(moments["mean"].std(), rel=0.15)


def test_plots_show_the_errors():
    sample = draw_sample()
    plot = pyirtq.plotPopulationCuts(CUTS, sample, PVS, weight_col="weight", jk2=JK2)
    expected = compute_shares(sample, jk2=JK2).percentages
    pd.testing.assert_frame_equal(plot.population_percentages, expected)
    labels = [text.get_text() for text in plot.draw().axes[0].texts]
    assert "{percentage:.1f}% ± {se:.1f}".format(**expected.iloc[0]) in labels


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"half": lambda t: t["half"].mask(t["zone"] == 3, 1)}, {"jk2": JK2}, "only one half: 3"),
        ({"half": lambda t: t["half"] + 1}, {"jk2": JK2}, "has 2 in row 21"),
        ({"weight": -1.0}, {"jk2": JK2}, "give a number of at least 0"),
        ({}, {"jk2": {"PSU": "zone"}}, "needs the keys"),
        ({}, {"replicate_weights": REPLICATES}, "needs `replicate_method`"),
        ({}, {"replicate_weights": REPLICATES, "jk2": JK2}, "two designs"),
        ({"weight": 1}, {"replicate_weights": REPLICATES, "replicate_method": "JK2"}, "scale of"),
    ],
)
def test_an_invalid_design_is_rejected(changes, options, message):
    with pytest.raises(InputError, match=message):
        compute_shares(add_replicates(draw_sample(), "JK2").assign(**changes), **options)


@pytest.mark.r("survey")
@pytest.mark.parametrize("method", ["JK2", "BRR", "Fay"])
def test_errors_agree_with_survey(r, method):
    sample = add_replicates(draw_sample(), method)
    estimates = r.call(
        """function(sample, type) {
          design <- suppressWarnings(survey::svrepdesign(data = sample, weights = ~weight,
            repweights = "w[0-9]+", type = type, rho = if (type == "Fay") 0.5, mse = TRUE))
          t(sapply(paste0("PV", 1:3), function(pv) {
            formula <- as.formula(sprintf("~ %s + I(100 * (%s < 450))", pv, pv))
            means <- survey::svymean(formula, design)
            unname(c(coef(means), survey::SE(means)))
          }))
        }""",
        sample,
        method,
    )
    values, se = np.hsplit(np.asarray(estimates), 2)
    expected = np.sqrt((se**2).mean(axis=0) + (1 + 1 / 3) * values.var(axis=0, ddof=1))
    shares = compute_shares(sample, replicate_weights=REPLICATES, replicate_method=method)
    assert_allclose([shares.moments["se"][0], shares.percentages["se"][0]], expected)
