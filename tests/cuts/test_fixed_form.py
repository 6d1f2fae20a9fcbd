"""Angoff and Bookmark results in the functions that take any cuts."""

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq import InputError, ResultWarning
from tests.cuts.fixed_form_coverage import RATER_COUNTS, simulate_angoff, simulate_bookmark
from tools.benchmarks.fixed_form import draw_panel

PANEL = draw_panel(np.random.default_rng(1), 5, 20)
ITEMS = PANEL["x"]
PLAUSIBLE_VALUES = {"pv_data": {"PV": np.linspace(-3, 3, 601)}, "pv_cols": "PV"}
RESULTS = {
    "angoff": pyirtq.compute_cuts_angoff(PANEL["ratings"], x=ITEMS),
    "bookmark": pyirtq.compute_cuts_bookmark(PANEL["bookmarks"], x=ITEMS),
    "raw": pyirtq.compute_cuts_angoff(PANEL["ratings"]),
}


def reload_result(result, directory):
    pyirtq.write_rds(result, directory / "cuts.rds")
    return pyirtq.read_r(directory / "cuts.rds")


@pytest.mark.parametrize("simulate", [simulate_angoff, simulate_bookmark])
@pytest.mark.parametrize("rater_count", RATER_COUNTS)
def test_coverage_is_nominal(simulate, rater_count):
    assert 0.93 <= simulate(rater_count) <= 0.98


@pytest.mark.parametrize("method", ["angoff", "bookmark"])
def test_consumers_use_the_main_cuts(method):
    result, cuts = RESULTS[method], RESULTS[method].main_cuts().to_numpy()
    for argument in (result, pyirtq.cut_intervals(result)):
        np.testing.assert_allclose(pyirtq.cut_impact(ITEMS, argument).cuts["theta"], cuts)
    assert pyirtq.score_table(ITEMS, cuts=result).equals(pyirtq.score_table(ITEMS, cuts=cuts))
    shares = pyirtq.population_shares(result, **PLAUSIBLE_VALUES).percentages
    np.testing.assert_allclose(shares["percentage"], np.diff([-3, *cuts, 3]) / 0.06, atol=0.3)
    plot = pyirtq.plotPopulationCutsIDM(result, **PLAUSIBLE_VALUES, cut_selection="both")
    assert plot.population_percentages["panel"].nunique() == 6


@pytest.mark.parametrize("method", RESULTS)
def test_result_survives_an_rds_file(method, tmp_path):
    result = RESULTS[method]
    restored = reload_result(result, tmp_path)
    assert (type(restored), str(restored)) == (type(result), str(result))
    for function in (pyirtq.cut_intervals, pyirtq.rater_influence):
        pd.testing.assert_frame_equal(function(restored), function(result))


@pytest.mark.parametrize(
    "select_cuts",
    [
        lambda result, _: result,
        lambda result, _: result.main_cuts(),
        lambda result, _: result.cuts_summary,
        lambda result, _: result.tabulate_cuts(),
        lambda result, directory: reload_result(result, directory).cuts_summary,
        lambda result, directory: reload_result(pyirtq.cut_intervals(result), directory),
    ],
)
def test_raw_cuts_are_never_abilities(select_cuts, tmp_path):
    cuts = select_cuts(RESULTS["raw"], tmp_path)
    for call in (
        lambda: pyirtq.cut_impact(ITEMS, cuts),
        lambda: pyirtq.score_table(ITEMS, cuts=cuts),
        lambda: pyirtq.population_shares(cuts, **PLAUSIBLE_VALUES),
        lambda: pyirtq.plotWrightMap(ITEMS, **PLAUSIBLE_VALUES, cuts=cuts),
        lambda: pyirtq.plotPopulationCutsIDM(RESULTS["raw"], **PLAUSIBLE_VALUES),
    ):
        with pytest.raises(InputError, match="raw scale"):
            call()


def test_single_rater_has_a_cut_but_no_interval():
    result = pyirtq.compute_cuts_bookmark(PANEL["bookmarks"][:1], x=ITEMS)
    with pytest.warns(ResultWarning, match="fewer than two raters"):
        intervals = pyirtq.cut_intervals(result)
    assert intervals["cut"].notna().all()
    assert intervals[["se", "lower", "upper"]].isna().all(axis=None)
    with pytest.raises(InputError, match="one rater"):
        pyirtq.rater_influence(result)


@pytest.mark.parametrize(
    ("method", "plot_type", "row_count"),
    [("raw", "rounds", 45), ("angoff", "items", 60), ("bookmark", "booklet", 20)],
)
def test_plots_draw_every_judgment(method, plot_type, row_count):
    result = RESULTS[method]
    plot = result.plot(plot_type, intervals=pyirtq.cut_intervals(result))
    assert len(plot.data) == row_count
    assert plot.draw().axes


@pytest.mark.parametrize("prepare_items", [lambda x: x, pyirtq.compute_item_locations])
def test_wright_map_has_a_row_per_threshold(prepare_items):
    x = pd.DataFrame(
        [["mc", 2, "3PLM", 1, 0.3, 0.2], ["essay", 3, "GRM", 1, -1, 1]], columns=ITEMS.columns
    )
    items = pyirtq.plotWrightMap(prepare_items(x), **PLAUSIBLE_VALUES).wright_data["items"]
    expected = {"essay_cat1": -1, "mc": 0.3, "essay_cat2": 1}
    assert items.set_index("item")["difficulty"].to_dict() == pytest.approx(expected)


def test_wright_map_takes_a_fit():
    fit = pyirtq.est_irt(data=pyirtq.load_lsat6(), model="2PLM", cats=2, verbose=False)
    items = pyirtq.plotWrightMap(fit, **PLAUSIBLE_VALUES).wright_data["items"]
    np.testing.assert_allclose(items["difficulty"], np.sort(fit.par_est["par.2"]))
