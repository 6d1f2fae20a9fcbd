"""A method that implements only the `ResampledCuts` interface works with all its consumers."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyirtq
from pyirtq.cuts.ratings import Ratings
from pyirtq.cuts.result import ResampledCuts, make_cut_table

RATER_CUTS = np.array([-0.2, 0.1, 0.3, 0.8])
RATERS = np.array(["A", "B", "C", "D"], dtype=object)


class MeanCuts(ResampledCuts):
    """Each rater states one cut, and the panel's cut is their mean."""

    method_name = "mean"
    panel_title = "Panel"

    cuts_summary: pd.DataFrame
    cuts_per_person: pd.DataFrame

    def get_ratings(self):
        return Ratings(RATER_CUTS[:, None], np.zeros(1), RATERS, np.array(["1"], dtype=object))

    def refit_cuts(self, ratings, resamples):
        return ratings.stages[resamples.raters].mean(axis=1)


@pytest.fixture
def result():
    return MeanCuts(
        cuts_summary=make_cut_table(RATER_CUTS.mean(keepdims=True), ["pass"]),
        cuts_per_person=make_cut_table(RATER_CUTS[:, None], ["pass"], RATERS),
    )


def test_interval_of_a_mean_is_the_t_interval(result):
    limits = pyirtq.cut_intervals(result, seed=1)[["lower", "upper"]].iloc[0]
    np.testing.assert_allclose(limits, stats.ttest_1samp(RATER_CUTS, 0).confidence_interval())


def test_influence_omits_each_rater(result):
    expected = (RATER_CUTS.sum() - RATER_CUTS) / 3
    np.testing.assert_allclose(pyirtq.rater_influence(result)["pass"], expected)


def test_population_plot_has_a_panel_per_rater(result):
    plot = pyirtq.plotPopulationCutsIDM(result, {"PV": [-1, 0, 1]}, "PV", cut_selection="both")
    assert list(plot.population_percentages["panel"].unique()) == [*RATERS, "Panel"]
