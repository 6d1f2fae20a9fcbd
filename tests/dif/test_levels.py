"""The false positive rate and power of the DIF tests, in simulations with known truth."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pyirtq
from tests.dif.helpers import SCORING_METHODS, get_table, run_analysis
from tests.residuals.simulation import draw_items, draw_responses, simulate_groups

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")


def simulate_for_method(name, seed, *args, **options):
    return simulate_groups(seed, *args, n_groups=3 if name == "grdif" else 2, **options)


def estimate_scores(x, data, method):
    estimates = pyirtq.est_score(x, data, method=method)
    return {"score": estimates["est.theta"].to_numpy(), "se": estimates["se.theta"].to_numpy()}


def collect_flags(results):
    """Return the flags of all tested items, with a column per test and the item as index."""
    tables = [{test: result.item_tests(test) for test in result.tests} for result in results]
    return pd.concat(
        pd.DataFrame({test: table.dropna()["flagged"] for test, table in by_test.items()})
        for by_test in tables
    ).astype(float)


@pytest.mark.parametrize(
    ("name", "model"),
    [*((name, "3PLM") for name in SCORING_METHODS), ("rdif", "GRM"), ("crdif", "mixed")],
)
def test_level_at_the_true_abilities(name, model):
    # Given the abilities the items are independent: 2,000 replications, standard error 0.005.
    sample = simulate_for_method(name, 5, 2000, 500, 0.5, model)
    rates = collect_flags([run_analysis(name, sample)]).mean()
    assert rates.between(0.035, 0.065).all(), rates


@pytest.mark.parametrize(
    ("name", "n_items", "group_size", "impact", "model", "options"),
    [
        ("rdif", 20, 5000, 1, "3PLM", {"purify": True}),
        ("rdif", 10, 2000, 1, "3PLM", {"method": "MAP"}),
        ("rdif", 40, 300, 0.5, "2PLM", {"method": "WL"}),
        ("rdif", 10, 1000, 0, "3PLM", {"method": "MLF"}),
        ("ripd", 15, 1000, -1, "3PLM", {"method": "EAP", "purify": True}),
        ("crdif", 12, 2000, 1, "mixed", {}),
        ("grdif", 12, 1000, 1.5, "mixed", {"method": "EAP", "purify": True}),
        ("catsib", 40, 1000, 0.5, "3PLM", {}),
        ("catsib", 20, 5000, 1, "3PLM", {}),
        ("catsib", 15, 500, 1, "2PLM", {"method": "EAP", "purify": True}),
    ],
)
def test_level_at_estimated_abilities(name, n_items, group_size, impact, model, options):
    seeds = range(200 // n_items)
    samples = (
        simulate_for_method(name, seed, n_items, group_size, impact, model) for seed in seeds
    )
    rates = collect_flags(
        run_analysis(name, sample, score=None, **options) for sample in samples
    ).mean()
    assert rates.between(0.01, 0.1).all(), rates


@pytest.mark.parametrize("method", ["ML", "EAP"])
@pytest.mark.parametrize("test_length", [None, 15], ids=["complete", "adaptive"])
@pytest.mark.parametrize("name", ["rdif", "catsib"])
def test_level_when_the_estimates_are_passed_as_score(name, test_length, method):
    n_items, results = 80 if test_length else 15, []
    for seed in range(240 // n_items):
        sample = simulate_for_method(name, seed, n_items, 2000, 1, test_length=test_length)
        vars(sample).update(estimate_scores(sample.x, sample.data, method))
        results.append(run_analysis(name, sample, x=None if name == "catsib" else sample.x))
    assert collect_flags(results).mean().between(0.01, 0.1).all()


@pytest.mark.parametrize("name", ["rdif", "crdif", "grdif", "catsib"])
def test_a_shift_of_half_a_logit_is_detected(name):
    samples = (simulate_for_method(name, seed, 20, 2000, 1, shift=0.5) for seed in range(6))
    flags = collect_flags(
        run_analysis(name, sample, score=None, method="EAP", purify=True) for sample in samples
    ).iloc[:, -1]
    assert flags[0].sum() >= 5
    assert flags.drop(0).mean() <= 0.1


@pytest.mark.parametrize("name", SCORING_METHODS)
def test_only_p_values_and_flags_differ_from_r_defaults(name):
    sample = simulate_for_method(name, 1, 10, 2000, 1)
    pyirtq.set_seed(1)
    result, repeated = (run_analysis(name, sample, score=None, method="MAP") for _ in range(2))
    next_draws = pyirtq.runif(3)
    with pyirtq.config_context(r_defaults=True):
        r_result = run_analysis(name, sample, score=None, method="MAP")
    statistics = get_table(result).filter(regex=r"^(?!p\b)")
    assert_frame_equal(statistics, get_table(r_result)[statistics.columns])
    assert (result.is_calibrated, r_result.is_calibrated) == (True, False)
    assert result.item_tests()["flagged"].sum() <= 2 < r_result.item_tests()["flagged"].sum()
    assert_frame_equal(get_table(result), get_table(repeated))
    pyirtq.set_seed(1)
    np.testing.assert_array_equal(pyirtq.runif(3), next_draws)


@pytest.mark.parametrize("name", SCORING_METHODS)
def test_calibrated_flags_are_where_the_statistic_reaches_the_critical_value(name):
    sample = simulate_for_method(name, 1, 10, 2000, 1, shift=0.7)
    result = run_analysis(name, sample, score=None, method="MAP", purify=True)
    for test in result.tests:
        for purified in (False, True):
            items = result.item_tests(test, purified)
            assert items["flagged"].equals(items["statistic"].abs() >= items["critical"])
            assert items["flagged"].equals(items["p"] <= 0.05)


@pytest.mark.parametrize("name", SCORING_METHODS)
def test_r_p_values_are_kept_at_the_true_abilities(name):
    assert not run_analysis(name, simulate_for_method(name, 1, 10, 2000, 1)).is_calibrated


@pytest.mark.parametrize("impact", [0, 0.5])
def test_r_p_values_are_kept_on_a_long_test(impact):
    assert not run_analysis(
        "rdif", simulate_for_method("rdif", 1, 60, 500, impact), score=None
    ).is_calibrated


def estimate_on_other_test(sample, n_items, method):
    rng = np.random.default_rng(2)
    x = draw_items(rng, n_items)
    return estimate_scores(x, draw_responses(rng, x, sample.score), method)


@pytest.mark.parametrize(
    ("name", "n_items", "n_other_items", "method"),
    [
        ("catsib", 30, 15, "ML"),
        ("catsib", 8, 15, "EAP"),
        ("catsib", 100, 35, "WL"),
        ("rdif", 30, 15, "ML"),
        ("rdif", 20, 15, "EAP"),
        ("grdif", 30, 10, "WL"),
    ],
)
def test_level_and_power_with_abilities_from_another_test(name, n_items, n_other_items, method):
    seeds = range(120 // n_items)
    samples = (simulate_for_method(name, seed, n_items, 2000, 1, shift=0.7) for seed in seeds)
    for_method = {"x": None} if name == "catsib" else {}
    results = []
    for sample in samples:
        vars(sample).update(estimate_on_other_test(sample, n_other_items, method))
        results.append(run_analysis(name, sample, **for_method))
    flags = collect_flags(results)
    assert flags.loc[[0]].iloc[:, -1].mean() >= 0.75
    assert (flags.drop(0).mean() <= 0.1).all(), flags.drop(0).mean()


@pytest.mark.parametrize("name", ["rdif", "catsib"])
def test_level_with_abilities_from_some_of_the_items(name):
    samples = [simulate_for_method(name, seed, 40, 2000, 1) for seed in range(4)]
    for sample in samples:
        vars(sample).update(estimate_scores(sample.x[:18], sample.data[:, :18], "EAP"))
    assert (collect_flags(run_analysis(name, sample) for sample in samples).mean() <= 0.1).all()


def test_abilities_from_another_test_reveal_dif_in_every_item():
    sample = simulate_for_method("rdif", 1, 20, 2000, 1, "2PLM")
    sample.data = draw_responses(
        np.random.default_rng(3), sample.x, sample.score - 0.5 * sample.group
    )
    vars(sample).update(estimate_on_other_test(sample, 30, "EAP"))
    assert run_analysis("rdif", sample).item_tests()["flagged"].mean() >= 0.8


def test_catsib_level_with_abilities_from_the_summed_score():
    samples = [simulate_for_method("catsib", seed, 20, 5000, 1.5) for seed in range(6)]
    for sample in samples:
        estimates = pyirtq.est_score(sample.x, sample.data, method="EAP.SUM")["est.par"]
        sample.score, sample.se = estimates["est.theta"], estimates["se.theta"]
    assert (collect_flags(run_analysis("catsib", sample) for sample in samples).mean() <= 0.1).all()


def test_catsib_level_when_the_groups_barely_overlap():
    samples = (simulate_for_method("catsib", seed, 30, 3000, 3, "2PLM") for seed in range(5))
    flags = collect_flags(run_analysis("catsib", sample, score=None) for sample in samples)
    assert (flags.mean() <= 0.1).all()


def test_catsib_does_not_absorb_dif_in_every_item():
    sample = simulate_for_method("catsib", 1, 30, 1000, 0.5, "2PLM")
    sample.data = draw_responses(
        np.random.default_rng(2), sample.x, sample.score - 0.5 * sample.group
    )
    result = run_analysis("catsib", sample, se=np.full(2000, 0.1))
    assert result.item_tests()["flagged"].mean() > 0.9


def test_catsib_level_for_pretest_items():
    samples = [simulate_for_method("catsib", seed, 30, 2000, 1) for seed in range(8)]
    for sample in samples:
        vars(sample).update(estimate_scores(sample.x[:15], sample.data[:, :15], "ML"))
    results = (run_analysis("catsib", sample, item_skip=range(1, 16)) for sample in samples)
    assert (collect_flags(results).mean() <= 0.1).all()


@pytest.mark.parametrize("name", ["rdif", "catsib"])
def test_r_p_values_are_kept_with_abilities_from_a_long_other_test(name):
    sample = simulate_for_method(name, 1, 20, 500, 0.5)
    vars(sample).update(estimate_on_other_test(sample, 100, "WL"))
    assert not run_analysis(name, sample).is_calibrated
