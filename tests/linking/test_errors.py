"""Standard errors of the linking constants, and stepwise removal of anchors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyirtq
from pyirtq import ResultWarning, link
from tests.linking.helpers import BASE, METHODS, transform_items

ITEMS = pyirtq.shape_df(
    {"a": np.resize([1, 1.4, 1.8], 12), "b": np.linspace(-1.3, 1.6, 12)}, cats=2, model="2PLM"
)


def calibrate_sample(items, size, mean=0, sd=1):
    data = pyirtq.simdat(items, pyirtq.rnorm(size, mean, sd))
    return pyirtq.est_irt(items, data, verbose=False, accelerate=True)


@pytest.mark.parametrize("method", METHODS)
def test_jackknife_matches_relinking_without_each_anchor(method):
    new = transform_items(ITEMS, 1.2, -0.4, noise=0.1)
    result = link(new, ITEMS, method)
    refits = [link(new.drop(index), ITEMS, method).errors["estimate"] for index in new.index]
    assert_allclose([result.se_A, result.se_B], np.std(refits, axis=0) * 11**0.5, rtol=0.08)
    assert result.errors["se_sampling"].isna().all()


@pytest.mark.parametrize("method", METHODS)
def test_sampling_error_is_the_delta_method_for_every_model(method):
    pyirtq.set_seed(1)
    fit = calibrate_sample(BASE, 3000)
    result, positions = link(fit, fit.par_est, method), fit.pos_par.iloc[:, 3:].to_numpy()
    gradients = np.zeros((len(fit.covariance), 2))
    for row, column in np.argwhere(~np.isnan(positions)):
        shifted = fit.par_est.copy()
        shifted.iloc[row, 3 + column] += 1e-5
        estimate = link(shifted, fit.par_est, method).errors["estimate"]
        gradients[int(positions[row, column]) - 1] = (estimate - [1, 0]) / 1e-5
    expected = np.sqrt(np.diag(gradients.T @ fit.covariance @ gradients))
    assert_allclose(result.errors["se_sampling"], expected, rtol=1e-3)


@pytest.mark.parametrize(("model", "drift"), [("2PLM", 0.25), ("1PLM", 0)])
def test_standard_errors_match_the_spread_over_samples(model, drift):
    pyirtq.set_seed(2)
    items = ITEMS.assign(**{"par.1": 1.3}, model=model)
    rows = []
    for _ in range(50):
        drifted = items.assign(**{"par.2": items["par.2"] + drift * pyirtq.rnorm(12)})
        result = link(calibrate_sample(drifted, 600, 0.5, 1.2), calibrate_sample(items, 600))
        rows.append([result.A, result.B, result.se_A, result.se_B])
    # The SD of 50 replicates has a relative standard error of 0.1.
    assert_allclose(np.mean(rows, axis=0)[2:], np.std(rows, axis=0)[:2], rtol=0.25)


def test_two_anchors_have_no_jackknife_error():
    result = link(transform_items(ITEMS, 1.2, 0, 0.1), ITEMS[:2], min_anchors=2)
    assert np.isnan([result.se_A, result.se_B]).all()


@pytest.mark.parametrize("method", METHODS)
def test_purify_removes_the_displaced_anchors_in_order(method):
    new = transform_items(ITEMS, 1.2, -0.4)
    new.loc[[4, 7], "par.2"] += [0.6, 1.2]
    result = link(new, ITEMS, method, purify=True)
    assert result.steps["removed"].dropna().tolist() == ["V8", "V5"]
    assert result.anchors.query("removed")["id"].tolist() == ["V5", "V8"]
    assert_allclose([result.A, result.B, result.se_B], [1.2, -0.4, 0], atol=1e-6)
    assert "on 10 anchor" in str(result)
    assert "Removed" in result.plot().data["status"].cat.categories


def test_purify_keeps_anchors_displaced_by_sampling_error():
    pyirtq.set_seed(3)
    drifted = ITEMS.assign(**{"par.2": ITEMS["par.2"] + 1.2 * (ITEMS.index == 5)})
    fit = calibrate_sample(drifted, 250)
    assert link(fit, ITEMS, purify=True).anchors.query("removed")["id"].tolist() == ["V6"]
    assert link(fit.par_est, ITEMS, purify=True).anchors["removed"].sum() > 1


def test_purify_removes_a_negative_slope_and_warns_about_a_majority():
    new = ITEMS.assign(**{"par.1": ITEMS["par.1"] * np.where(ITEMS.index < 7, -1, 1)})
    with pytest.warns(ResultWarning, match="removed 7 of 12"):
        assert pytest.approx(1) == link(new, ITEMS, purify=True).A
