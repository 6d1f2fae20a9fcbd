"""The false positive rate and power of `irtfit`, in simulations with known truth."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pyirtq
from tests.residuals.simulation import draw_responses, shift_items, simulate_groups

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
P_COLUMNS = ["p.X2", "p.G2"]


def fit_at_estimates(x, data, method="EAP", **options):
    return pyirtq.irtfit(x, pyirtq.est_score(x, data, method=method)["est.theta"], data, **options)


def compute_rejection_rates(fits):
    p_values = pd.concat(fit.fit_stat[P_COLUMNS] for fit in fits).dropna()
    return (p_values <= 0.05).mean()


@pytest.mark.parametrize(
    ("n_items", "n_persons", "model", "method", "test_length", "options"),
    [
        (5, 1000, "1PLM", "ML", None, {}),
        (15, 1000, "3PLM", "EAP", None, {}),
        (20, 5000, "3PLM", "ML", None, {"range_score": (-2, 2)}),
        (40, 300, "2PLM", "WL", None, {"group_method": "equal.freq"}),
        (12, 2000, "mixed", "MAP", None, {}),
        (80, 4000, "3PLM", "EAP", 15, {}),
    ],
)
def test_level_at_estimated_abilities(n_items, n_persons, model, method, test_length, options):
    samples = (
        simulate_groups(seed, n_items, n_persons // 2, 1, model, test_length=test_length)
        for seed in range(240 // n_items)
    )
    rates = compute_rejection_rates(
        fit_at_estimates(sample.x, sample.data, method, **options) for sample in samples
    )
    assert rates.between(0, 0.1, inclusive="right").all(), rates


@pytest.mark.parametrize("calibration", ["est_irt", "est_item"])
def test_level_at_estimated_item_parameters(calibration):
    fits = []
    for seed in range(12):
        sample = simulate_groups(seed, 15, 1000, 0, "2PLM")
        options = {"data": sample.data, "model": "2PLM", "cats": 2, "verbose": False}
        fit = pyirtq.est_irt(**options, se=False)
        score = pyirtq.est_score(fit, method="EAP")["est.theta"]
        arguments = (
            (fit, score) if calibration == "est_irt" else (pyirtq.est_item(**options, score=score),)
        )
        fits.append(pyirtq.irtfit(*arguments))
    assert compute_rejection_rates(fits).between(0.01, 0.1).all()


@pytest.mark.parametrize("misfit", ["difficulty", "slope", "non-monotone"])
def test_a_misfitting_item_is_flagged(misfit):
    sample, rng = simulate_groups(1, 20, 1000, 0, "2PLM"), np.random.default_rng(2)
    actual_items = shift_items(sample.x, [0], 0.4 * (misfit == "difficulty"))
    actual_items.loc[0, "par.1"] /= 2 if misfit == "slope" else 1
    theta = np.minimum(sample.score, 2 - sample.score) if misfit == "non-monotone" else sample.score
    sample.data[:, 0] = draw_responses(rng, actual_items, theta)[:, 0]
    p_values = fit_at_estimates(sample.x, sample.data).fit_stat["p.X2"]
    assert p_values[0] < 0.001
    assert (p_values[1:] <= 0.05).sum() <= 3


def test_a_misfitting_item_is_flagged_in_an_adaptive_test():
    sample = simulate_groups(1, 80, 2000, 0, test_length=15)
    item = np.isnan(sample.data).mean(axis=0).argmin()
    p_values = fit_at_estimates(shift_items(sample.x, [item], 0.3), sample.data).fit_stat["p.X2"]
    assert p_values[item] < 0.001


def test_level_when_zero_and_perfect_scores_have_no_ability():
    sample = simulate_groups(1, 10, 3000, 0, "1PLM")
    score = pyirtq.est_score(sample.x, sample.data)["est.theta"]
    score = score.mask(sample.data.sum(axis=1) % 10 == 0)
    assert (pyirtq.irtfit(sample.x, score, sample.data).fit_stat["p.X2"] <= 0.05).sum() <= 1


def test_only_p_values_and_critical_values_differ_from_r_defaults():
    sample = simulate_groups(1, 15, 500, 0)
    fit = fit_at_estimates(sample.x, sample.data, "ML", alpha=0.3)
    with pyirtq.config_context(r_defaults=True):
        r_fit = fit_at_estimates(sample.x, sample.data, "ML", alpha=0.3)
    table = fit.fit_stat
    statistics = table.filter(regex=r"^(?!p\.|crit)")
    assert_frame_equal(statistics, r_fit.fit_stat[statistics.columns])
    assert (fit.is_calibrated, r_fit.is_calibrated) == (True, False)
    for name in ("X2", "G2"):
        assert (table[name] >= table[f"crit.val.{name}"]).equals(table[f"p.{name}"] <= 0.3)


def test_level_at_abilities_with_independent_error():
    samples = [simulate_groups(seed, 20, 1500, 0) for seed in range(6)]
    error = np.random.default_rng(9).normal(0, 0.5, 3000)
    fits = (pyirtq.irtfit(sample.x, sample.score + error, sample.data) for sample in samples)
    assert compute_rejection_rates(fits).between(0.01, 0.1).all()


def test_level_when_the_default_groups_are_too_wide():
    sample = simulate_groups(1, 60, 10_000, 2, "2PLM")
    fit = pyirtq.irtfit(sample.x, sample.score, sample.data)
    r_fit = pyirtq.irtfit(sample.x, sample.score, sample.data, n_width=10)
    assert (fit.is_calibrated, r_fit.is_calibrated) == (True, False)
    assert compute_rejection_rates([fit]).max() <= 0.1 < compute_rejection_rates([r_fit]).min()


def test_r_p_values_are_kept_at_the_true_abilities():
    sample = simulate_groups(1, 15, 500, 0)
    assert not pyirtq.irtfit(sample.x, sample.score, sample.data).is_calibrated


def test_a_fit_with_case_weights_is_refused():
    sample = simulate_groups(1, 5, 100, 0, "2PLM")
    fit = pyirtq.est_irt(sample.x, sample.data, case_weights=1 + sample.group, verbose=False)
    with pytest.raises(pyirtq.InputError, match="fitted with `case_weights`"):
        pyirtq.irtfit(fit, sample.score)
