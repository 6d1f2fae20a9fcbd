import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM, GLMResultsWrapper

from pyirtq import ResultWarning, computeCutsIDMMAPT, load_rating_panel
from pyirtq.cuts.idm import mapt_result
from pyirtq.cuts.idm.mapt_fit import STATUSES
from r_reference.inputs.ratings import make_rating_table, stack_ratings
from tests.cuts.panels import BOUNDARIES, LONG, simulate_panel

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")

DIFFICULTIES = np.arange(1.0, 10)
OVERLAPPING = [1, 1, 1, 1, 1, 2, 1, 2, 2]
INPUT_BY_STATUS = {
    "no_data": (DIFFICULTIES, [np.nan] * 9),
    "one_class": (DIFFICULTIES, [1] * 9),
    "constant_est": ([5] * 9, OVERLAPPING),
    "separation": (DIFFICULTIES, sorted(OVERLAPPING)),
    "non_finite": (DIFFICULTIES * 1e200, OVERLAPPING),
    "fit_error": (DIFFICULTIES * 1e-162, OVERLAPPING),
    "non_convergence": ([*DIFFICULTIES[:8], 1e100], OVERLAPPING),
    "nonpositive_slope": (DIFFICULTIES, OVERLAPPING[::-1]),
    "ok": (DIFFICULTIES, OVERLAPPING),
}


def fit_single_curve(est, ratings):
    return computeCutsIDMMAPT(make_rating_table(est, ratings), 1.5).cut_diagnostics.iloc[0]


@pytest.mark.parametrize("status", STATUSES)
def test_status_determines_missing_components(status):
    result = computeCutsIDMMAPT(make_rating_table(*INPUT_BY_STATUS[status], OVERLAPPING), 1.5)
    fit = result.diagnostics_per_person.iloc[0]
    assert fit["status"] == status
    assert pd.notna(fit["cut"]) == pd.notna(fit["extrapolated"]) == (status == "ok")
    has_model = result.models_per_person["Rater1"]["cut12"] is not None
    assert has_model == pd.notna(fit["slope"]) == (status in STATUSES[-3:])
    assert bool(fit["warning"]) == (status in STATUSES[-4:-1])
    assert ("Rater1" in list(result.summary().issues["person"])) == (status != "ok")


@pytest.mark.parametrize("ratings", [[1, 1, 2, 2], [1, 2, 1, 2], [2, 2, 1, 1]])
def test_quasi_complete_separation_is_detected(ratings):
    assert fit_single_curve([1, 2, 2, 3], ratings)["status"] == "separation"


@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e9, 1e15, 1e30])
@pytest.mark.parametrize("sign", [1, -1])
def test_outlying_difficulty_does_not_change_cut(outlier, sign):
    design = np.column_stack([np.ones(8), DIFFICULTIES[:8]])
    intercept, slope = GLM(np.array(OVERLAPPING[:8]) - 1, design, Binomial()).fit().params
    ratings = 1.5 + sign * (np.array(OVERLAPPING) - 1.5)
    fit = fit_single_curve(sign * np.append(DIFFICULTIES[:8], outlier), ratings)
    assert fit["status"] == "ok"
    assert sign * fit["cut"] == pytest.approx(-intercept / slope) == pytest.approx(6.5814, abs=1e-4)


def test_extrapolated_cut_is_returned_and_flagged():
    with pytest.warns(ResultWarning, match="outside the items") as caught:
        fit = fit_single_curve(np.arange(10), [1, 1, 1, 2, 1, 1, 1, 2, 1, 1])
    assert len(caught) == 1
    assert (fit["status"], fit["extrapolated"], fit["cut"] > 9) == ("ok", True, True)


@pytest.mark.parametrize("min_difficulty", [0.0003, 0.1, -7.3, 300])
def test_a_cut_on_the_easiest_item_is_not_extrapolated(min_difficulty):
    fit = fit_single_curve(
        min_difficulty + abs(min_difficulty) * np.array([0, 0, 2, 2, 2, 2]), [1, 2, 1, 2, 2, 2]
    )
    assert (fit["cut"], fit["extrapolated"]) == (pytest.approx(min_difficulty), False)


def test_coinciding_cuts_are_reported():
    with pytest.warns(ResultWarning, match="don't rise"):
        result = computeCutsIDMMAPT(
            make_rating_table(DIFFICULTIES, 2 * np.array(OVERLAPPING) - 1), [1.5, 2.5]
        )
    assert result.cuts_ordered is False
    assert "ATTENTION: pooled cuts are not strictly increasing" in str(result)


@given(st.integers(0, 999))
def test_result_is_invariant_to_layout_and_row_order(seed):
    dat = simulate_panel(seed, 3, 15, missing_fraction=0.1).round(1)
    wide = computeCutsIDMMAPT(dat, BOUNDARIES, item_id_col="item")
    long = computeCutsIDMMAPT(
        stack_ratings(dat).sample(frac=1, random_state=seed), BOUNDARIES, **LONG
    )
    for key in ("cut_diagnostics", "diagnostics_per_person", "data_used"):
        pd.testing.assert_frame_equal(wide[key], long[key], check_exact=True)


@pytest.mark.parametrize(("origin", "unit"), [(500, 100), (0, 1e-12), (1e9, 1)])
def test_cuts_are_scale_equivariant(origin, unit):
    dat = simulate_panel(1)
    rescaled = computeCutsIDMMAPT(dat.assign(est=origin + unit * dat["est"]), BOUNDARIES)
    cuts = computeCutsIDMMAPT(dat, BOUNDARIES).main_cuts()
    np.testing.assert_allclose((rescaled.main_cuts() - origin) / unit, cuts, atol=1e-6)


def test_models_are_statsmodels_fits_on_standardised_difficulties():
    result = computeCutsIDMMAPT(load_rating_panel())
    models = [*result.models.values(), *result.models_per_person["Rater2"].values()]
    cuts = [*result.main_cuts(), *result.cuts_per_person.iloc[1, 1:]]
    for model, cut in zip(models, cuts, strict=True):
        assert isinstance(model, GLMResultsWrapper)
        at_cut = pd.DataFrame({"difficulty": [(cut - model.est_center) / model.est_scale]})
        assert model.predict(at_cut).item() == pytest.approx(0.5)
        np.testing.assert_allclose(model.params, model.model.fit().params, atol=1e-6)
    assert [model.nobs for model in models] == [30] * 4 + [15] * 4


def test_models_are_built_lazily_and_cached(monkeypatch):
    built = []
    monkeypatch.setattr(mapt_result, "_fit_glm", lambda rows, fit: built.append(fit["cut_name"]))
    result = computeCutsIDMMAPT(load_rating_panel(), [1.5, 2.5])
    assert str(result)
    assert built == []
    assert result.models is result["models"]
    assert built == ["cut12", "cut23"]


def test_built_models_can_be_pickled():
    result = computeCutsIDMMAPT(load_rating_panel(), 2.5)
    before = result.models["cut23"]
    after = pickle.loads(pickle.dumps(result)).models["cut23"]
    assert (after.est_scale, *after.params) == (before.est_scale, *before.params)


@pytest.mark.r
def test_coefficients_match_r_glm(r):
    dat = simulate_panel(2, 4, missing_fraction=0.1)
    fits = computeCutsIDMMAPT(dat, BOUNDARIES).diagnostics_per_person
    code = "function(x, y, edge) unname(coef(stats::glm((y > edge) ~ x, family = binomial)))"
    assert set(fits["status"]) == {"ok"}
    for fit in fits.itertuples():
        expected = r.call(code, dat["est"].to_numpy(), dat[fit.person].to_numpy(), fit.boundary)
        np.testing.assert_allclose([fit.intercept, fit.slope], expected, rtol=1e-7)
