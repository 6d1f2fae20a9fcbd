import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import pyirtq
from pyirtq import InputError, ResultWarning, computeCutsIDMOrdinal
from pyirtq.cuts.idm.ordinal_fixed import FixedEffectsModel, count_levels
from pyirtq.cuts.idm.ordinal_laplace import LaplaceObjective
from pyirtq.rbridge.decode import from_r
from r_reference.golden_files import parse_reply, read_golden
from r_reference.inputs.ratings import make_rating_table
from r_reference.inputs.standard_setting import simulate_ordinal_ratings
from r_reference.suites import load_suite

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")

THREE_LEVELS = [1.5, 2.5]
EFFECTS = [["rater", "item"], ["rater"], ["item"], []]


def make_panel(seed, n_items=16, n_raters=5, sds=(0.9, 0.9)):
    pyirtq.set_seed(seed)
    return simulate_ordinal_ratings(n_items, n_raters, (-1, 1), sds)


def compute_reference_objective(parameters, stages, difficulty):
    """Return the Laplace approximation, using dense matrices and a generic optimizer."""
    *thresholds, slope, rater_sd, item_sd = parameters
    rater, item = np.nonzero(stages)
    design = np.hstack(
        [rater_sd * np.eye(len(stages))[rater], item_sd * np.eye(len(difficulty))[item]]
    )
    edges = np.array([-np.inf, *thresholds, np.inf])[[stages[rater, item] - 1, stages[rater, item]]]

    def compute_cumulative(modes):
        return expit(edges - slope * difficulty[item] - design @ modes)

    def compute_penalized_loss(modes):
        below, above = compute_cumulative(modes)
        value = modes @ modes / 2 - np.log(above - below).sum()
        return value, modes + (1 - above - below) @ design

    def compute_curvature(modes):
        weights = (compute_cumulative(modes) * (1 - compute_cumulative(modes))).sum(axis=0)
        return np.eye(len(modes)) + design.T * weights @ design

    start = np.zeros(design.shape[1])
    minimum = minimize(
        compute_penalized_loss,
        start,
        jac=True,
        hess=compute_curvature,
        method="trust-exact",
        tol=1e-10,
    )
    return minimum.fun + np.linalg.slogdet(compute_curvature(minimum.x)).logabsdet / 2


def make_reference_objective(fit):
    """Return the reference objective for the ratings of `fit`, and its parameters."""
    ratings, model = fit.get_ratings(), fit.model
    stages = np.nan_to_num(ratings.stages).astype(int)
    difficulty = (ratings.est - model.est_center) / model.est_scale
    parameters = np.array([*model.alpha, model.beta, *model.sd.reindex(EFFECTS[0], fill_value=0)])
    return lambda point: compute_reference_objective(point, stages, difficulty), parameters


def assert_is_a_maximum(fit):
    objective, parameters = make_reference_objective(fit)
    assert objective(parameters) == pytest.approx(-fit.model.logLik, abs=1e-7)
    in_model = [True] * len(fit.rating_levels) + [g in fit.random_effects for g in EFFECTS[0]]
    for step in 0.01 * np.eye(len(parameters))[in_model]:
        assert min(objective(parameters + step), objective(parameters - step)) > -fit.model.logLik


@pytest.mark.parametrize("shape", [(3, 8), (8, 3), (4, 4)])
def test_objective_and_gradient_match_dense_reference(shape):
    rng = np.random.default_rng(1)
    stages, difficulty = rng.integers(5, size=shape), rng.normal(size=shape[1])
    parameters = np.array([-1, 0.2, 1.5, 1.2, 0.7, -1.1])
    with np.errstate(all="ignore"):
        values, gradients = LaplaceObjective(stages[None], difficulty[None], 4)(
            parameters[None], np.arange(1)
        )
    assert values[0] == pytest.approx(compute_reference_objective(parameters, stages, difficulty))
    expected = approx_fprime(parameters, compute_reference_objective, 1e-5, stages, difficulty)
    assert_allclose(gradients[0], expected, atol=2e-3)


@pytest.mark.parametrize("n_levels", [2, 5])
def test_fixed_effects_derivatives_match_reference(n_levels):
    rng = np.random.default_rng(2)
    stages, difficulty = rng.integers(n_levels + 1, size=(4, 9)), rng.normal(size=9)
    point = np.append(np.linspace(-1, 1.5, n_levels - 1), 1.2)
    model = FixedEffectsModel(count_levels(stages[None], n_levels), difficulty[None])
    value, gradient, information = (array[0] for array in model.evaluate_at(point[None]))
    assert -value == pytest.approx(compute_reference_objective([*point, 0, 0], stages, difficulty))
    assert_allclose(
        gradient, approx_fprime(point, lambda p: model.evaluate_at(p[None])[0][0]), atol=1e-5
    )
    assert_allclose(
        -information, approx_fprime(point, lambda p: model.evaluate_at(p[None])[1][0]), atol=1e-5
    )


@pytest.mark.parametrize("effects", EFFECTS)
def test_the_fit_maximises_the_likelihood(effects):
    assert_is_a_maximum(computeCutsIDMOrdinal(make_panel(1), THREE_LEVELS, random_effects=effects))


@pytest.mark.r("ordinal")
@pytest.mark.parametrize("terms", ["(1 | person) + (1 | item_id)", "(1 | person)", "(1 | item_id)"])
def test_agrees_with_clmm(r, terms):
    dat = make_panel(2, 20, 6)
    dat.loc[::4, "Rater2"] = np.nan
    groups = {"rater": "person", "item": "item_id"}
    effects = [effect for effect, column in groups.items() if column in terms]
    fit = computeCutsIDMOrdinal(dat, THREE_LEVELS, random_effects=effects)
    expected = r.call(
        """function(rows, terms) {
          rows[c("person", "item_id")] <- lapply(rows[c("person", "item_id")], factor)
          model <- as.formula(paste("ordered(stage_raw) ~ est +", terms))
          fit <- ordinal::clmm(model, data = rows, control = list(useMatrix = TRUE))
          list(cuts = fit$alpha / fit$beta, logLik = fit$logLik, sd = lapply(fit$ST, c),
               effects = lapply(ordinal::ranef(fit), function(x) setNames(x[[1]], rownames(x))))
        }""",
        fit.data_used,
        terms,
    )
    assert_allclose(fit.main_cuts(), expected["cuts"], atol=1e-4)
    assert fit.model.logLik == pytest.approx(expected["logLik"], abs=1e-6)
    for effect in effects:
        column = groups[effect]
        actual = fit[f"{effect}_effects"].set_index(column)["effect"]
        assert fit.model.sd[effect] == pytest.approx(expected["sd"][column], abs=1e-3)
        assert_allclose(actual, expected["effects"][column][actual.index], atol=1e-3)


def test_fixed_effects_fit_matches_statsmodels():
    fit = computeCutsIDMOrdinal(make_panel(3), THREE_LEVELS, random_effects=[])
    model = OrderedModel(fit.data_used["stage_raw"], fit.data_used[["est"]], distr="logit")
    expected = model.fit(method="newton", disp=False).params.to_numpy()
    cuts = model.transform_threshold_params(expected)[1:-1] / expected[0]
    assert_allclose(fit.main_cuts(), cuts, atol=1e-5)
    assert fit.variance_components.empty


@pytest.mark.parametrize("effects", EFFECTS[1:])
def test_excluded_effect_has_zero_sd(effects):
    for seed in range(25):
        fit = computeCutsIDMOrdinal(
            make_panel(seed, sds=(2, 2)), THREE_LEVELS, random_effects=effects
        )
        objective, parameters = make_reference_objective(fit)
        assert objective(parameters) == pytest.approx(-fit.model.logLik, abs=1e-7)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(-1000, 1000), st.floats(0.01, 200))
def test_cuts_are_scale_equivariant_and_order_invariant(seed, shift, factor):
    dat = make_panel(seed)
    other = dat.assign(est=shift + factor * dat["est"]).iloc[::-1, ::-1]
    first, second = (computeCutsIDMOrdinal(d, THREE_LEVELS).main_cuts() for d in (dat, other))
    assert_allclose((second - shift) / factor, first, atol=1e-5)
    assert not first.iloc[0] >= first.iloc[1]


@pytest.mark.parametrize("effects", [["rater"], []])
def test_influence_refits_the_same_model(effects):
    def fit_model(dat):
        return computeCutsIDMOrdinal(dat, THREE_LEVELS, random_effects=effects)

    for rater, cuts in (
        pyirtq.rater_influence(fit_model(make_panel(1))).set_index("person").iterrows()
    ):
        assert_allclose(cuts, fit_model(make_panel(1).drop(columns=rater)).main_cuts(), atol=1e-4)


def test_boundaries_only_select_from_one_fit():
    both, upper = (
        computeCutsIDMOrdinal(make_panel(4), boundaries) for boundaries in (THREE_LEVELS, 2.5)
    )
    assert upper.main_cuts().to_dict() == {"cut23": both.main_cuts()["cut23"]}


def test_a_raters_curve_crosses_one_half_at_that_raters_cut():
    rows = computeCutsIDMOrdinal(make_panel(4), THREE_LEVELS).diagnostics_per_person
    assert_allclose(rows["intercept"] + rows["slope"] * rows["cut"], 0, atol=1e-12)
    assert rows["rater_effect"].nunique() == 5


def test_large_panel_recovers_true_parameters():
    fit = computeCutsIDMOrdinal(make_panel(5, 400, 150, sds=(0.5, 1)), THREE_LEVELS)
    assert_allclose(fit.main_cuts(), [-1 / 1.6, 1 / 1.6], atol=0.1)
    assert_allclose(fit.variance_components["sd"], [0.5, 1], atol=0.1)


def test_two_raters_give_cuts():
    fit = computeCutsIDMOrdinal(pyirtq.load_rating_panel())
    assert_allclose(fit.main_cuts(), [314.63, 396.68, 493.63, 602.27], atol=0.005)
    assert_is_a_maximum(fit)


def test_variances_keep_their_names_with_as_many_raters_as_items():
    dat = make_rating_table([1, 2, 3, 4], [1, 1, 1, 1], [1, 2, 1, 2], [1, 1, 2, 2], [2, 2, 2, 2])
    fit = computeCutsIDMOrdinal(dat, 1.5)
    assert fit.model.sd.to_dict() == pytest.approx({"rater": 2.696, "item": 0}, abs=1e-3)
    assert_is_a_maximum(fit)


def test_with_both_variances_zero_the_cuts_are_those_without_effects():
    dat = pyirtq.load_rating_panel()
    with pytest.warns(ResultWarning, match="estimated as zero"):
        fit = computeCutsIDMOrdinal(dat)
    assert (fit.variance_components["sd"] < 1e-4).all()
    assert fit.model_diagnostics["singular"].item()
    assert_allclose(fit.main_cuts(), computeCutsIDMOrdinal(dat, random_effects=[]).main_cuts())


def test_a_small_variance_that_r_sets_to_zero_has_the_higher_likelihood():
    dat = load_suite("ordinal").get_case("small-variance").call.args[0]
    fit = computeCutsIDMOrdinal(dat, THREE_LEVELS)
    reduced_fit = computeCutsIDMOrdinal(dat, THREE_LEVELS, random_effects="item")
    assert_is_a_maximum(fit)
    assert fit.model.sd["rater"] > 0.2
    assert fit.model.logLik > reduced_fit.model.logLik + 1e-3


def test_large_effects_converge_where_r_fails():
    fit = computeCutsIDMOrdinal(*load_suite("ordinal").get_case("large-effects").call.args)
    assert fit.cuts_ordered
    assert_is_a_maximum(fit)


def load_recorded_case(case):
    """Return the ratings of the parity `case`, and R's result."""
    reply = parse_reply(read_golden("ordinal")["cases"][case])
    return load_suite("ordinal").get_case(case).call.args[0], from_r(reply.value)


def test_exact_likelihood_increases_beyond_r_optimum():
    dat, expected = load_recorded_case("false-optimum")
    assert expected["model_diagnostics"]["status"].item() == "ok"
    curve, sd = expected["cut_diagnostics"].iloc[0], expected["variance_components"]["sd"].item()
    modes = np.linspace(-8, 8, 20_001)[:, None]
    logits = curve["intercept"] + curve["slope"] * dat["est"].to_numpy() + sd * modes
    signs = np.where(dat.filter(like="Rater").T == 2, 1, -1)[:, None]

    def compute_exact_likelihood(factor):
        probabilities = expit(factor * signs * logits).prod(axis=0)
        return np.log(
            np.average(probabilities, axis=0, weights=np.exp(-(modes[:, 0] ** 2) / 2))
        ).sum()

    assert (np.diff([compute_exact_likelihood(factor) for factor in (1, 2, 4, 8, 16)]) > 0).all()
    fit = computeCutsIDMOrdinal(dat, 1.5, random_effects="item")
    assert fit.model_diagnostics["status"].item() == "fit_error"


def test_where_the_fit_diverges_rs_cuts_depend_on_the_order_of_rows():
    (_, in_order), (dat, expected) = map(
        load_recorded_case, ("two-dissents", "two-dissents-shuffled")
    )
    assert (in_order["cuts_summary"] - expected["cuts_summary"]).abs().max(axis=None) > 0.07
    assert computeCutsIDMOrdinal(dat).model_diagnostics["status"].item() == "fit_error"
    # After the shuffle R stops at a rater SD of zero, although the likelihood rises from there.
    reduced_fit = computeCutsIDMOrdinal(dat, random_effects="item")
    assert_allclose(reduced_fit.cuts_summary, expected["cuts_summary"], atol=1e-3)
    objective, parameters = make_reference_objective(reduced_fit)
    assert objective(parameters + np.array([0, 0, 0, 0, 0, 0.5, 0])) < objective(parameters) - 0.01


EST = range(1, 10)
NON_MONOTONE = [1, 1, 2, 1, 2, 3, 2, 3, 3]
OUTLYING_LEVEL = make_rating_table([1, 2, 3, 4, 60, 61], [1, 2, 1, 2, 3, 3], [1, 1, 2, 2, 3, 3])
EXACT_CUT_POINTS = [np.digitize(EST, [low, low + 3]) + 1 for low in (2, 3, 4, 5)]


@pytest.mark.parametrize(
    ("dat", "options", "status", "reason"),
    [
        (make_rating_table(EST, [2] * 9, [2] * 9), {}, "one_class", "on one level"),
        (
            make_panel(1),
            {"boundaries": [1.5, 3.5]},
            "missing_categories",
            "levels: 4.*`boundaries`",
        ),
        (make_panel(1).assign(est=3), {}, "constant_est", "equally difficult"),
        (make_rating_table(EST, *EXACT_CUT_POINTS[:2]), {}, "separation", "don't overlap"),
        (make_panel(1).assign(est=lambda d: d.est * 1e300), {}, "non_finite", "too large"),
        (
            make_rating_table(EST, NON_MONOTONE, NON_MONOTONE, NON_MONOTONE, NON_MONOTONE),
            {},
            "fit_error",
            "diverged.*all raters agree",
        ),
        (make_rating_table(EST, *EXACT_CUT_POINTS), {}, "fit_error", "diverged.*exact cut points"),
        (make_panel(1), {"control": {"iter.max": 1}}, "non_convergence", "did not converge"),
        (
            make_panel(1),
            {"control": {"maxIter": 1}, "random_effects": []},
            "non_convergence",
            "converge",
        ),
        (OUTLYING_LEVEL, {"random_effects": []}, "ill_conditioned", "don't determine"),
        (OUTLYING_LEVEL, {}, "ill_conditioned", "don't determine"),
        (make_panel(1).assign(est=lambda d: -d.est), {}, "nonpositive_slope", "don't increase"),
    ],
)
def test_failed_fit_warns_with_reason(dat, options, status, reason):
    with pytest.warns(ResultWarning, match=reason) as caught:
        fit = computeCutsIDMOrdinal(dat, **{"boundaries": THREE_LEVELS} | options)
    assert len(caught) == 1
    assert {*fit.model_diagnostics["status"], *fit.diagnostics_per_person["status"]} == {status}
    assert fit.main_cuts().isna().all()
    assert fit.cuts_per_person.drop(columns="person").isna().all(axis=None)
    assert np.isnan(fit.cuts_ordered)
    assert status in str(fit)


def test_raters_who_all_agree_get_cuts_without_the_item_effect():
    fit = computeCutsIDMOrdinal(
        make_rating_table(EST, *[NON_MONOTONE] * 4), THREE_LEVELS, random_effects="rater"
    )
    assert fit.cuts_ordered


def test_rater_without_ratings_is_listed_and_does_not_affect_cuts():
    fit = computeCutsIDMOrdinal(make_panel(1).assign(Rater9=np.nan), THREE_LEVELS)
    assert fit.diagnostics_per_person["status"].tolist()[-3:] == ["ok", "no_data", "no_data"]
    assert fit.rater_effects["effect"].isna().tolist() == [False] * 5 + [True]
    assert_allclose(fit.main_cuts(), computeCutsIDMOrdinal(make_panel(1), THREE_LEVELS).main_cuts())


def test_the_summary_lists_the_raters_only_on_request():
    fit = computeCutsIDMOrdinal(make_panel(1), THREE_LEVELS)
    assert "Rater3" not in str(fit)
    assert "Rater3" in str(fit.summary(per_rater=True))
    pooled = computeCutsIDMOrdinal(make_panel(1), THREE_LEVELS, per_rater=False)
    assert "not computed" in str(pooled.summary(per_rater=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rater_cols": "Rater1"}, "at least two raters.*leave 'rater' out"),
        ({"random_effects": "day"}, "`random_effects` has 'day'"),
        ({"control": {"relTol": 0.1}}, "unknown key 'relTol'"),
        ({"control": {"iter.max": 5}, "random_effects": []}, "unknown key 'iter.max'"),
        ({"control": {"innerCtrl": "loud"}}, "innerCtrl.*choose one of"),
        ({"rating_levels": range(1, 102)}, "101 levels"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        computeCutsIDMOrdinal(make_panel(1), THREE_LEVELS, **options)


def test_long_input_with_labels_gives_the_cuts_of_wide_input():
    levels = pd.Series(["low", "mid", "high"], [1, 2, 3])
    long = (
        make_panel(1)
        .reset_index()
        .melt(["index", "est"])
        .assign(value=lambda d: d.value.map(levels))
    )
    columns = {"item_id_col": "index", "rater_id_col": "variable", "rating_col": "value"}
    cuts = computeCutsIDMOrdinal(long, rating_levels=levels, **columns).main_cuts()
    assert cuts.index.tolist() == ["cut_low_mid", "cut_mid_high"]
    assert_allclose(cuts, computeCutsIDMOrdinal(make_panel(1), THREE_LEVELS).main_cuts(), atol=1e-6)
