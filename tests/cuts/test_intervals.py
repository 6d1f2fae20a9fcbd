import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyirtq import (
    InputError,
    ResultWarning,
    computeCutsIDM,
    computeCutsIDMMAPT,
    computeCutsIDMOrdinal,
    cut_intervals,
    load_rating_panel,
    rater_influence,
    set_seed,
)
from pyirtq.cuts.result import Resamples
from r_reference.inputs.ratings import make_rating_table
from tests.cuts.coverage import METHODS, simulate_coverage
from tests.cuts.panels import BOUNDARIES, simulate_panel

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")


@pytest.mark.parametrize("method", [computeCutsIDMMAPT, computeCutsIDM])
@pytest.mark.parametrize(
    "design",
    [{"n_raters": 4, "rater_sd": 0.6}, {"n_raters": 6, "est_se": 0.3}, {"n_raters": 12}],
    ids=str,
)
def test_95_percent_intervals_cover_true_cuts(method, design):
    assert 0.93 <= simulate_coverage(method, **design, n_panels=150, n_boot=80).mean() <= 0.98


def test_ordinal_intervals_cover_true_cuts():
    covered = simulate_coverage(computeCutsIDMOrdinal, 4, rater_sd=0.6, n_panels=25, n_boot=30)
    assert covered.mean() == pytest.approx(0.95, abs=0.05)


@pytest.mark.parametrize(("method", "level"), [(computeCutsIDMMAPT, 0.5), (computeCutsIDM, 0.8)])
def test_intervals_cover_at_other_levels(method, level):
    covered = simulate_coverage(method, 5, n_panels=150, n_boot=80, level=level)
    assert covered.mean() == pytest.approx(level, abs=0.05)


@pytest.mark.parametrize("n_raters", [2, 3])
def test_intervals_of_tiny_panels_do_not_undercover(n_raters):
    assert simulate_coverage(computeCutsIDMMAPT, n_raters, n_panels=150, n_boot=80).mean() >= 0.93


def test_error_free_ratings_give_the_t_interval_of_the_rater_cuts():
    est = np.linspace(-3, 3, 300)
    result = computeCutsIDM(
        make_rating_table(est, *(1 + (est > cut) for cut in (-1, 0, 0.5, 2))), 1.5
    )
    row = cut_intervals(result, n_boot=100, seed=1).iloc[0]
    expected = stats.ttest_1samp(result.cuts_per_person["cut12"], 0).confidence_interval()
    np.testing.assert_allclose([row["lower"], row["upper"]], expected, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gets_a_row_per_cut(method):
    result = method(simulate_panel(1), BOUNDARIES)
    intervals = cut_intervals(result, n_boot=40, seed=1)
    assert list(intervals) == ["cut_name", "cut", "se", "lower", "upper", "n_usable"]
    assert intervals.set_index("cut_name")["cut"].to_dict() == result.main_cuts().to_dict()
    assert intervals["cut"].between(intervals["lower"], intervals["upper"]).all()


@pytest.mark.parametrize("method", METHODS)
def test_replicate_equals_fit_to_resampled_panel(method):
    result = method(simulate_panel(2, missing_fraction=0.1), BOUNDARIES)
    ratings, rng = result.get_ratings(), np.random.default_rng(2)
    raters, items = rng.integers(6, size=(3, 6)), np.sort(rng.integers(40, size=(3, 40)))
    with np.errstate(all="ignore"):
        replicates = result.refit_cuts(ratings, Resamples(raters, items, ratings.est[items]))
    for cuts, resampled in zip(
        replicates, map(ratings.select, raters, items, strict=True), strict=True
    ):
        refitted = method(make_rating_table(resampled.est, *resampled.stages), BOUNDARIES)
        np.testing.assert_allclose(cuts, refitted.main_cuts(), atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_influence_equals_fit_without_each_rater(method):
    dat = simulate_panel(3, 4, missing_fraction=0.1).assign(Rater5=np.nan)
    influence = rater_influence(method(dat, BOUNDARIES)).set_index("person")
    assert list(influence.index) == ["Rater1", "Rater2", "Rater3", "Rater4"]
    for rater, cuts in influence.iterrows():
        refitted = method(dat.drop(columns=rater), BOUNDARIES)
        np.testing.assert_allclose(cuts, refitted.main_cuts(), atol=1e-3)


def test_leaving_out_the_only_rater_of_a_top_level_changes_the_others_moving_averages():
    dat = make_rating_table(
        range(5), [1, 1, 1, 2, 2], [1, 1, 2, 5, 5], [1, 1, 1, 1, 2], [1, 1, 2, 1, 1]
    )
    influence = rater_influence(computeCutsIDM(dat, 1.5)).set_index("person")["cut12"]
    refitted = [
        computeCutsIDM(dat.drop(columns=rater), 1.5).main_cuts() for rater in influence.index
    ]
    np.testing.assert_allclose(influence, np.ravel(refitted))


def test_draws_depend_on_seed_or_set_seed():
    result = computeCutsIDMMAPT(simulate_panel(4), BOUNDARIES)

    def compute_lower_limits(state, **options):
        set_seed(state)
        return list(cut_intervals(result, n_boot=50, **options)["lower"])

    assert (
        compute_lower_limits(1, seed=7)
        == compute_lower_limits(2, seed=7)
        != compute_lower_limits(1, seed=8)
    )
    assert compute_lower_limits(1) == compute_lower_limits(1) != compute_lower_limits(2)


@pytest.mark.parametrize("method", [computeCutsIDMMAPT, computeCutsIDM])
def test_uncertain_difficulties_widen_the_intervals(method):
    result = method(simulate_panel(5, 12, rater_sd=0, item_sd=0), BOUNDARIES)
    baseline, with_errors = (
        cut_intervals(result, n_boot=300, seed=1, est_se=se) for se in (None, 0.6)
    )
    assert (with_errors["se"] > 1.2 * baseline["se"]).all()


def test_standard_errors_are_matched_by_id_or_else_by_row():
    dat = simulate_panel(6).assign(se=np.linspace(0, 0.5, 40))
    by_id, by_row = (computeCutsIDMMAPT(dat, BOUNDARIES, item_id_col=c) for c in ("item", None))
    se_by_id = dat.set_index("item")["se"][::-1]
    tables = [
        cut_intervals(result, n_boot=30, seed=1, est_se=se)
        for result, se in [(by_id, se_by_id), (by_id, se_by_id.to_dict()), (by_row, dat["se"])]
    ]
    for other in tables[1:]:
        pd.testing.assert_frame_equal(tables[0], other)
    for result, se, message in [
        (by_id, list(dat["se"]), "keyed by item id"),
        (by_id, se_by_id[1:], "no value for the items 'I39'"),
        (by_row, [0.1] * 41, "41 values, but `result` has 40 items"),
    ]:
        with pytest.raises(InputError, match=message):
            cut_intervals(result, est_se=se)


def test_too_few_replicates_with_a_cut_give_no_interval():
    result = computeCutsIDMMAPT(
        make_rating_table(np.arange(8), *[[1, 1, 1, 2, 1, 2, 2, 2]] * 2), [1.5, 2.5]
    )
    with pytest.warns(ResultWarning, match="No interval for 'cut12', 'cut23'"):
        intervals = cut_intervals(result, n_boot=400, seed=1)
    assert intervals[["se", "lower", "upper"]].isna().all(axis=None)
    assert (intervals["cut"][0], intervals["n_usable"][1]) == (pytest.approx(3.5), 0)
    assert 0 < intervals["n_usable"][0] < 200


def test_two_raters_with_equal_cuts_do_not_give_a_zero_width_interval():
    result = computeCutsIDMMAPT(load_rating_panel(), 3.5)
    assert np.ptp(result.cuts_per_person["cut34"]) < 1e-6
    assert cut_intervals(result, n_boot=200, seed=1)["se"].item() > 10


def test_the_ordinal_model_of_two_raters_gets_no_interval():
    intervals = cut_intervals(
        computeCutsIDMOrdinal(simulate_panel(0, 2), BOUNDARIES), n_boot=100, seed=1
    )
    assert intervals["cut"].notna().all()
    assert intervals["lower"].isna().all()


def test_single_rater_has_no_interval_or_influence():
    result = computeCutsIDM(load_rating_panel(), 2.5, rater_cols="Rater1")
    with pytest.warns(ResultWarning, match="needs two raters"):
        intervals = cut_intervals(result, n_boot=50, seed=1)
    assert intervals[["se", "lower", "upper"]].isna().all(axis=None)
    with pytest.raises(InputError, match="takes two or more"):
        rater_influence(result)
