import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyirtq import ResultWarning, compute_reliability, est_mg, est_score
from tests.diagnostics.exams import apply_design, draw_exam
from tools.benchmarks import inputs


def test_coefficients_match_the_simulated_truth():
    items, data, theta = draw_exam(0, 20_000, 25, mean=0.7)
    retest = inputs.draw_responses(np.random.default_rng(1), items, theta)
    estimates = est_score(items, data, method="EAP", norm_prior=(0.7, 1))["est.theta"]
    result = compute_reliability(items, data)
    assert_allclose(result.by_group.loc[0, ["mean", "sd"]].tolist(), [0.7, 1], atol=0.03)
    assert result.empirical == pytest.approx(np.corrcoef(estimates, theta)[0, 1] ** 2, abs=0.005)
    assert result.marginal == pytest.approx(result.empirical, abs=0.01)
    assert result.raw == pytest.approx(np.corrcoef(data.sum(1), retest.sum(1))[0, 1], abs=0.007)
    without_data = compute_reliability(items, norm_prior=(0.7, 1))
    assert without_data.marginal == pytest.approx(result.marginal, abs=0.005)
    assert np.isnan(without_data.empirical)


def test_conditional_sem_on_each_scale():
    items, _, _ = draw_exam(1, 1, 25)
    totals = inputs.draw_responses(np.random.default_rng(0), items, np.full(20_000, 0.5)).sum(1)
    scale = {"slope": 100, "intercept": 500, "highest": 800}
    table = compute_reliability(items, theta=[0.5, 4], scale=scale).conditional
    assert_allclose(table.loc[0, ["raw_score", "sem_raw"]], [totals.mean(), totals.std()], 0.015)
    assert table["scale_score"].tolist() == [550, 800]
    assert_allclose(table["sem_scale"], 100 / np.sqrt(table["information"]))


def test_reliability_does_not_depend_on_the_ability_scale():
    items, _, _ = draw_exam(2, 1, 12, ("2PLM",))
    scaled = items.assign(**{"par.1": items["par.1"] / 100, "par.2": 500 + 100 * items["par.2"]})
    actual = compute_reliability(scaled, norm_prior=(500, 100))
    assert actual.marginal == pytest.approx(compute_reliability(items).marginal)


@pytest.mark.parametrize("design", ["booklets", "routing", "sparse"])
def test_information_is_that_of_the_administered_items(design):
    items, data, _ = draw_exam(3, 4000, 60)
    with pytest.warns(ResultWarning, match="took different items"):
        result = compute_reliability(items, apply_design(design, items, data))
    assert result.marginal == pytest.approx(result.empirical, abs=0.02)
    assert result.marginal < compute_reliability(items).marginal - 0.01
    assert np.isnan(result.raw)


def test_omissions_leave_one_form():
    items, data, _ = draw_exam(4, 2000, 20)
    result = compute_reliability(items, apply_design("omissions", items, data))
    assert result.raw == pytest.approx(compute_reliability(items, data).raw, abs=0.01)


def test_each_group_has_its_form_and_distribution():
    items, data, _ = draw_exam(5, 1200, 12, ("2PLM",), mean=np.repeat([0, 0.8], 600))
    forms = [items[:8], items[4:].reset_index(drop=True)]
    fit = est_mg(forms, [data[:600, :8], data[600:, 4:]], free_group=[2], verbose=False)
    with pytest.warns(ResultWarning, match="took different items"):
        row = compute_reliability(fit).by_group.iloc[1]
    expected = compute_reliability(fit.par_est.group.g2, fit.data.group.g2, weights=fit.weights.g2)
    for key in ("marginal", "empirical", "raw"):
        assert row[key] == pytest.approx(expected[key])


def test_few_examinees_give_na_with_the_reason():
    items, data, _ = draw_exam(6, 5, 10)
    with pytest.warns(ResultWarning, match="5 examinees"):
        result = compute_reliability(items, data)
    assert np.isnan(result.empirical)
    assert result.marginal == pytest.approx(compute_reliability(items).marginal, abs=1e-3)
