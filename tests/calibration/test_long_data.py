import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyirtq
from pyirtq.calibration import sample
from pyirtq.core.errors import DataWarning, ResultWarning
from pyirtq.responses import sparse
from pyirtq.responses.long import LongResponses

ITEM_COUNT = 60


def simulate_log(model="2PLM", person_count=3000, answer_count=6, mean=0, seed=0):
    """Return items, abilities, the wide table and the same responses as shuffled long data."""
    rng = np.random.default_rng(seed)
    parameters = np.random.default_rng(0).uniform([0.9, -1], [1.5, 1], (ITEM_COUNT, 2)).T
    ids = [f"q{number}" for number in range(ITEM_COUNT)]
    items = pyirtq.shape_df(
        dict(zip("ab", parameters, strict=True)), item_id=ids, cats=2, model=model
    )
    theta = rng.normal(mean, size=person_count)
    correct = rng.logistic(size=(person_count, ITEM_COUNT)) < parameters[0] * (
        theta[:, None] - parameters[1]
    )
    is_answered = rng.random(correct.shape).argsort(axis=1) < answer_count
    persons = [f"s{seed}-{number}" for number in range(person_count)]
    wide = pd.DataFrame(np.where(is_answered, correct, np.nan), persons, ids)
    table = wide.stack().dropna().reset_index().sample(frac=1, random_state=0)
    return items, theta, wide, LongResponses(table, "level_0", "level_1", 0)


ITEMS, THETA, WIDE, LONG = simulate_log()


@pytest.fixture(autouse=True)
def forbid_expansion(monkeypatch):
    monkeypatch.setattr(sparse, "_MAX_EXPANDED_SIZE", 0)


def assert_same_estimates(actual, expected):
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-7, atol=1e-7)


def test_est_irt_equals_the_wide_fit_and_keeps_long_data(tmp_path):
    fit = pyirtq.est_irt(data=LONG, model="2PLM", accelerate=True)
    expected = pyirtq.est_irt(ITEMS, WIDE, accelerate=True)
    assert_same_estimates(fit.estimates, expected.estimates)
    assert_allclose(fit.posterior_dist, expected.posterior_dist, atol=1e-7)
    pd.testing.assert_frame_equal(fit.data.to_wide(), WIDE, check_names=False)
    pyirtq.write_rds(fit, tmp_path / "fit.rds")
    scores = pyirtq.est_score(pyirtq.read_r(tmp_path / "fit.rds"), method="EAP")
    pd.testing.assert_frame_equal(
        scores, pyirtq.est_score(expected, method="EAP"), check_names=False, atol=1e-6
    )


def test_item_id_selects_the_order_of_model():
    ids, models = ITEMS["id"][::-1].tolist(), ["1PLM"] * 10 + ["2PLM"] * 50
    fit = pyirtq.est_irt(data=LONG, model=models, item_id=ids, accelerate=True, se=False)
    assert (fit.par_est["id"].tolist(), fit.par_est["model"].tolist()) == (ids, models)
    assert np.corrcoef(fit.par_est["par.2"], ITEMS["par.2"][::-1])[0, 1] > 0.9
    with pytest.warns(DataWarning, match="State the order with `item_id`"):
        pyirtq.est_irt(data=LONG, model=models, accelerate=True, se=False)


def test_est_item_equals_the_wide_fit():
    weights = np.arange(len(WIDE)) % 3
    fit, expected = (pyirtq.est_item(ITEMS, d, THETA, case_weights=weights) for d in (LONG, WIDE))
    pd.testing.assert_frame_equal(fit.estimates, expected.estimates, atol=1e-5)
    assert_allclose(fit.n_response, expected.n_response)
    pd.testing.assert_frame_equal(fit.data.to_wide(), WIDE, check_names=False)


def test_est_mg_equals_the_wide_fit(tmp_path):
    *_, wide, long = simulate_log(mean=0.5, seed=1)
    options = {"free_group": 2, "accelerate": True}
    fit = pyirtq.est_mg(data=[LONG, long], model="2PLM", **options)
    expected = pyirtq.est_mg([ITEMS, ITEMS], [WIDE, wide], **options)
    assert_same_estimates(fit.estimates.overall, expected.estimates.overall)
    pd.testing.assert_frame_equal(fit.data.group["g2"].to_wide(), wide, check_names=False)
    assert fit.data.overall.persons.tolist() == [*WIDE.index, *wide.index]
    pyirtq.write_rds(fit, tmp_path / "fit.rds")
    saved = pyirtq.read_r(tmp_path / "fit.rds")
    pd.testing.assert_frame_equal(pyirtq.est_score(saved), pyirtq.est_score(fit), check_names=False)


@pytest.mark.parametrize(
    ("model", "options"),
    [("2PLM", {}), ("1PLM", {}), ("2PLM", {"fipc": True, "fix_loc": range(1, 31)})],
)
@pytest.mark.parametrize("is_long", [True, False])
def test_per_item_errors_are_near_those_of_the_covariance(monkeypatch, model, options, is_long):
    items, _, wide, long = simulate_log(model, 6000, 7 if is_long else 12)
    data = long if is_long else wide
    expected = pyirtq.est_irt(items, data, accelerate=True, **options)
    monkeypatch.setattr(sample, "_MAX_LONG_COVARIANCE_SIZE", 50)
    monkeypatch.setattr(sample, "MAX_COVARIANCE_SIZE", 50)
    with pytest.warns(ResultWarning, match="computed per item"):
        fit = pyirtq.est_irt(items, data, accelerate=True, **options)
    assert fit.covariance is None
    assert "per item" in fit.var_note
    columns = ["par.1", "par.2"]
    assert_allclose(fit.se_est[columns], expected.se_est[columns], rtol=0.15)
    assert_allclose(fit.group_par, expected.group_par, rtol=0.15)
