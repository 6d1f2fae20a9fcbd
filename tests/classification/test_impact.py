import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import pyirtq
from pyirtq import InputError, cac_lee, cac_rud, cut_impact
from r_reference.inputs.classical import make_mixed_items

ITEMS = make_mixed_items()
CUTS = [-0.8, 0.65]
THETA = np.random.default_rng(0).normal(size=300)


def make_3pl_items(slope):
    parameters = {"a": [slope] * 20, "b": np.linspace(-1, 2, 20), "g": [0.24] * 20}
    return pyirtq.shape_df(parameters, cats=2, model="3PLM")


def test_normal_proportions_are_exact():
    result = cut_impact(ITEMS, CUTS, norm_prior=(0.3, 1.2))
    assert_allclose(result.cuts["share_reaching"], norm.sf(CUTS, 0.3, 1.2))
    assert_allclose(result.levels["share"], np.diff([0, *norm.cdf(CUTS, 0.3, 1.2), 1]))


def test_indices_are_lees_and_rudners():
    table = cut_impact(ITEMS, CUTS, THETA).classification.set_index(["method", "cut_name"])
    for name, cuts in (("all", CUTS), ("cut2", CUTS[1])):
        lee, rudner = cac_lee(ITEMS, cuts, THETA, cut_obs=False), cac_rud(ITEMS, cuts, THETA)
        for method, result in (("Lee", lee), ("Rudner", rudner)):
            assert table.loc[method, name].tolist() == pytest.approx(
                result.marginal.iloc[-1, 1:].tolist()
            )


@pytest.mark.parametrize("items", [ITEMS, make_3pl_items(1.2), make_3pl_items(0.3), ITEMS[:1]])
def test_raw_cuts_agree_with_the_score_table(items):
    # Cuts on a score's own ability, a hair off it, and among the scores within guessing.
    abilities = pyirtq.score_table(items)["est.theta"].to_numpy()
    cuts = np.union1d(np.linspace(-7, 7, 57), np.add.outer(abilities, [-2e-5, 0, 2e-5]).clip(-7, 7))
    scores = pyirtq.score_table(items, cuts=cuts).groupby("level")["sum.score"]
    levels = cut_impact(items, cuts).levels.dropna().set_index("level")
    assert levels["min_score"].to_dict() == scores.min().to_dict()
    assert levels["max_score"].to_dict() == scores.max().to_dict()


@pytest.mark.parametrize("slope", [1.2, 0.3, 0.05])
def test_raw_cut_is_the_true_score_rounded_up_even_on_a_flat_test(slope):
    cuts = cut_impact(make_3pl_items(slope), CUTS).cuts
    assert cuts["raw_cut"].tolist() == np.ceil(cuts["true_score"]).tolist()


def test_proportions_by_score_are_those_of_simulated_examinees():
    pyirtq.set_seed(1)
    data = np.asarray(pyirtq.simdat(ITEMS, pyirtq.rnorm(40_000)))
    expected = cut_impact(ITEMS, CUTS)
    observed = np.bincount(np.digitize(data.sum(axis=1), expected.cuts["raw_cut"])) / len(data)
    assert_allclose(expected.levels["share_by_score"], observed, atol=0.01)
    scored = pyirtq.est_score(ITEMS, data, method="INV.TCC")
    assert_allclose(cut_impact(ITEMS, CUTS, scored).levels["share"], observed)


def test_interval_limits_are_evaluated():
    table = pd.DataFrame(
        {"cut_name": ["pass", "merit"], "cut": CUTS, "lower": [-1, 0.4], "upper": [-0.5, np.nan]}
    )
    result = cut_impact(ITEMS, table, THETA)
    at_lower = cut_impact(ITEMS, table["lower"], THETA)
    assert_allclose(result.levels["share_at_lower"], at_lower.levels["share"])
    assert result.cuts["raw_cut_at_lower"].tolist() == at_lower.cuts["raw_cut"].tolist()
    assert_allclose(result.levels["share_at_upper"], [(THETA < -0.5).mean(), np.nan, np.nan])
    assert "merit" in str(result)


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize(
    "method", ["computeCutsIDM", "computeCutsIDMMAPT", "computeCutsIDMOrdinal"]
)
def test_panel_cuts_come_from_their_reporting_scale(method):
    panel = getattr(pyirtq, method)(pyirtq.load_rating_panel(), item_id_col="item")
    result = cut_impact(ITEMS, panel, cut_scale={"slope": 100, "intercept": 500})
    assert result.cuts["cut_name"].tolist() == list(panel.cuts_summary)
    assert_allclose(result.cuts["theta"], (panel.cuts_summary.iloc[0] - 500) / 100)
    with pytest.raises(InputError, match="cut_scale"):
        cut_impact(ITEMS, panel)


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_table_of_cut_intervals_is_accepted():
    panel = pyirtq.computeCutsIDMMAPT(pyirtq.load_rating_panel(), item_id_col="item")
    intervals = pyirtq.cut_intervals(panel, n_boot=200, seed=1)
    result = cut_impact(ITEMS, intervals, cut_scale=(100, 500))
    assert_allclose(result.cuts["share_reaching_at_lower"], norm.sf(intervals["lower"], 500, 100))


def test_a_cut_that_the_score_table_takes_is_accepted():
    flat = make_3pl_items(0.4)
    table = pyirtq.score_table(flat, cuts=[7.2])
    assert cut_impact(flat, [7.2]).cuts["raw_cut"][0] == table["level"].eq(2).argmax()


def test_level_without_a_score_has_no_range():
    levels = cut_impact(ITEMS, [0.01, 0.02]).levels
    assert levels["min_score"].isna().tolist() == [False, True, False]
    assert levels["share_by_score"][1] == 0


@pytest.mark.parametrize("cuts", [[1, 0], [0, np.nan], [4, 8], None, pyirtq.ctt([[0, 1], [1, 1]])])
def test_invalid_cuts_raise(cuts):
    with pytest.raises(InputError, match="`cuts`"):
        cut_impact(ITEMS, cuts)


def test_the_scale_of_a_cut_result_is_respected():
    items = pyirtq.shape_df({"a": [1] * 8, "b": np.linspace(-1, 1, 8)}, cats=2, model="2PLM")
    ratings = pd.DataFrame({"item": items["id"], "Rater1": 0.6, "Rater2": 0.75})
    raw = pyirtq.compute_cuts_angoff(ratings, item_id_col="item")
    ability = pyirtq.compute_cuts_angoff(ratings, x=items, item_id_col="item")
    expected = pyirtq.cac_lee(items, ability, [0, 1], cut_obs=False).cutscore
    assert pyirtq.cac_lee(items, raw, [0, 1]).cutscore == pytest.approx(expected)
    with pytest.raises(pyirtq.InputError, match="cut_obs=False"):
        pyirtq.cac_lee(items, ability, [0, 1])
    with pytest.raises(pyirtq.InputError, match="Omit `cut_scale`"):
        pyirtq.cut_impact(items, ability, cut_scale=(100, 500))
