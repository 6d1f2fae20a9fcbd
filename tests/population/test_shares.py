import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm

import pyirtq
from pyirtq import DataWarning, InputError, ResultWarning, plotWrightMap, population_shares
from pyirtq.plots.population.wright_items import choose_default_step
from r_reference.inputs.ratings import make_rating_table
from r_reference.inputs.standard_setting import simulate_plausible_values

EXAMPLE = pd.DataFrame(
    {"PV1": [400, 450, 500, 620], "PV2": [420, 440, 560, 580], "w": [1, 2, 3, 4]}
)
WEIGHTED = {"pv_cols": ["PV1", "PV2"], "weight_col": "w"}
PVS = ["PV1", "PV2", "PV3"]
LONG = {"respondent_id_col": "id", "pv_id_col": "variable", "pv_value_col": "value"}


def make_sample(seed=1, n=60):
    pyirtq.set_seed(seed)
    return simulate_plausible_values(n)


def to_long(wide):
    return wide.melt(["id", "grade", "weight"])


def get_wright_data(pv_data=EXAMPLE, items=None, **options):
    items = {"M1": 500} if items is None else items
    return plotWrightMap(items, pv_data, **options or WEIGHTED).wright_data


def test_example_percentages_and_moments_match_r():
    result = population_shares([450, 550], EXAMPLE, **WEIGHTED)
    assert_allclose(result.percentages["percentage"], [20, 25, 55])
    assert_allclose(result.moments[["mean", "sd"]], [[529, 83.968248]], atol=1e-6)


def test_example_density_matches_r():
    wright_data = get_wright_data()
    score, density = wright_data["population"].to_numpy().T
    assert len(score) == 512
    assert (400 - score[0]) / 3 == pytest.approx(51.387171, abs=1e-6)
    assert_allclose(score[[0, -1]], [245.838486, 774.161514], atol=1e-6)
    assert density.max() == pytest.approx(0.0041905, abs=1e-7)
    assert score[density.argmax()] == pytest.approx(574.6188, abs=1e-4)
    assert wright_data["item_step"] == 10


def test_example_histogram_matches_r():
    bins = get_wright_data(person_geom="histogram", binwidth=100, **WEIGHTED)["population"]
    assert_allclose(bins[["lower", "proportion"]], [[400, 0.3], [500, 0.5], [600, 0.2]])


@settings(max_examples=20)
@given(st.integers(0, 1000), st.sets(st.integers(250, 750), min_size=1, max_size=5))
def test_percentages_and_moments_are_weighted_averages(seed, cuts):
    wide, cuts = make_sample(seed).round(), sorted(cuts)
    options = {"weight_col": "weight", "population_col": "grade"}
    for result in (
        population_shares(cuts, wide, PVS, **options),
        population_shares(cuts, to_long(wide)[::-1], **LONG, **options),
    ):
        percentages = result.percentages.set_index("population")["percentage"]
        moments = result.moments.set_index("population")
        for grade, rows in wide[wide["weight"] > 0].groupby("grade"):
            values, weights, n = rows[PVS].to_numpy(), rows["weight"], len(rows)
            in_level = np.digitize(values, cuts)[:, :, None] == np.arange(len(cuts) + 1)
            means = np.average(values, 0, weights)
            variances = np.average((values - means) ** 2, 0, weights) * n / (n - 1)
            expected = 100 * np.average(in_level, 0, weights).mean(axis=0)
            assert_allclose(percentages[grade], expected, atol=1e-10)
            assert_allclose(
                moments.loc[grade, ["mean", "sd"]], [means.mean(), np.sqrt(variances.mean())]
            )


def test_the_density_is_close_to_the_exact_sum_of_kernels():
    wide = make_sample()
    wright_data = get_wright_data(
        wide, pv_cols=PVS, weight_col="weight", density_bw=10, density_adjust=2
    )
    score, density = wright_data["population"].to_numpy().T
    kernels = norm.pdf(score, wide[PVS].to_numpy()[:, :, None], 20)
    exact = np.average(kernels, 0, wide["weight"]).mean(axis=0)
    assert_allclose(density, exact, atol=1e-3 * exact.max())


def test_populations_keep_their_order_of_appearance():
    result = population_shares(500, make_sample(), PVS, population_col="grade")
    assert result.moments["population"].tolist() == ["nine", "eight"]


def test_missing_value_is_dropped_from_its_draw_only():
    incomplete = EXAMPLE.assign(PV2=[420, 440, 560, np.nan])
    with pytest.warns(DataWarning, match="lacks 1 of its 8"):
        result = population_shares(550, incomplete, pv_missing="drop", **WEIGHTED)
    assert result.percentages["percentage"].iloc[1] == pytest.approx((40 + 50) / 2)


def test_zero_weight_row_is_ignored():
    padded = pd.concat([EXAMPLE, pd.DataFrame({"PV1": [9e9], "PV2": [0], "w": [0]})])
    assert population_shares(500, padded, **WEIGHTED).moments["sd"].item() == pytest.approx(
        83.968248
    )
    assert get_wright_data(padded)["population"].equals(get_wright_data()["population"])


def test_percentages_per_rater_warn_about_missing_cuts():
    ratings = make_rating_table(
        [400, 450, 500, 550, 600], [1, 1, 2, 2, 2], [1, 1, 1, 2, 2], [np.nan] * 5
    )
    result = pyirtq.computeCutsIDM(ratings, 1.5)
    with pytest.warns(ResultWarning, match="no percentages for 'Rater3'"):
        result = population_shares(result, EXAMPLE, cut_selection="both", **WEIGHTED)
    below = result.percentages.query("interval == 1")
    assert below["panel"].tolist() == ["Rater1", "Rater2", "Mean"]
    assert_allclose(below[["upper", "percentage"]], [[475, 30], [525, 45], [500, 30]])


@pytest.mark.parametrize(
    ("cuts", "pv_data", "options", "message"),
    [
        ([550, 450], EXAMPLE, WEIGHTED, "`cuts` has 450 at position 2"),
        (500, EXAMPLE, {}, "needs `pv_cols`"),
        (500, EXAMPLE, {"pv_cols": "PV9"}, "no column has that name"),
        (500, EXAMPLE.assign(w=[1, -1, 1, 1]), WEIGHTED, "has -1 at position 2"),
        (500, EXAMPLE.assign(w=[1, 0, 0, 0]), WEIGHTED, "needs at least two"),
        (500, EXAMPLE.assign(PV1=[1, None, 2, 3]), WEIGHTED, "pass pv_missing='drop'"),
        (500, to_long(make_sample()).iloc[[0, 0, 1]], LONG, "several rows for respondent 's0'"),
        (
            500,
            to_long(make_sample()).eval("w = value"),
            LONG | {"weight_col": "w"},
            "different weights",
        ),
        (500, EXAMPLE, WEIGHTED | {"cut_selection": "both"}, "pass the result of"),
    ],
)
def test_errors_name_the_cause(cuts, pv_data, options, message):
    with pytest.raises(InputError, match=message):
        population_shares(cuts, pv_data, **options)


def test_decimal_edges_go_to_the_bin_or_stage_above():
    options = {"pv_cols": "PV", "person_geom": "histogram", "binwidth": 0.1, "item_step": 0.1}
    wright_data = get_wright_data(
        {"PV": [0.3, 1.7, 2]}, {"a": 0.15, "b": 0.25, "c": 0.35}, **options
    )
    assert_allclose(wright_data["items"]["stage"], [0.2, 0.3, 0.4])
    assert_allclose(wright_data["population"].query("proportion > 0")["lower"], [0.3, 1.7, 2])


def test_only_items_with_several_rows_are_named_by_category():
    items = {"item": ["A", "A", "B"], "category": [1, 2, 1], "difficulty": [431, 560, 433]}
    labels = get_wright_data(items=items)["item_labels"]
    assert labels.to_numpy().tolist() == [[430, "A_cat1 | B"], [560, "A_cat2"]]


@pytest.mark.r
def test_default_step_matches_r_pretty(r):
    widths = 10 ** np.random.default_rng(1).uniform(-2, 4, 300)
    code = "function(widths) sapply(widths, function(w) diff(pretty(c(-1, w - 1), n = 30))[1])"
    assert_allclose([choose_default_step(-1, width - 1) for width in widths], r.call(code, widths))
