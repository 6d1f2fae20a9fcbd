import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from plotnine import scale_x_reverse, theme, theme_bw

import pyirtq
from pyirtq import InputError, plotPopulationCuts, plotPopulationCutsIDM, plotWrightMap
from r_reference.inputs.standard_setting import simulate_ordinal_ratings, simulate_plausible_values

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning", "error:Glyph")

PVS = ["PV1", "PV2", "PV3"]
CUTS = [430, 490, 495, 580]
SPECIAL_LABELS = ["$5 to $10", "Ελληνικά Русский", r"$\frac{$"]
LONG_NAME = "Schülerinnen und Schüler der Jahrgangsstufe 8 an Gymnasien in Baden-Württemberg"


def make_pv_data(*groups):
    pyirtq.set_seed(1)
    return simulate_plausible_values(240).assign(grade=np.resize(groups or ["eight", "nine"], 240))


def fit_ordinal_cuts(*raters):
    pyirtq.set_seed(2)
    dat = simulate_ordinal_ratings(25, len(raters), (-1, 1)).set_axis(["est", *raters], axis=1)
    dat["est"] = 500 + 100 * dat["est"]
    return pyirtq.computeCutsIDMOrdinal(dat, [1.5, 2.5], rater_cols=raters)


class RenderedPlot:
    """The visible texts of a rendered plot and their bounding boxes."""

    def __init__(self, plot):
        self.figure = plot.draw()
        self.figure.draw_without_rendering()
        artists = self.figure.findobj(lambda a: isinstance(a, Text) and a.get_visible())
        self.texts = [text for text in dict.fromkeys(artists) if text.get_text().strip()]
        self.strings = [text.get_text() for text in self.texts]

    def get_boxes(self, substring=""):
        return [text.get_window_extent() for text in self.texts if substring in text.get_text()]

    def assert_legible(self, substring):
        """Assert that the texts containing `substring` are inside the figure and disjoint."""
        boxes, figure_box = self.get_boxes(substring), self.figure.bbox.padded(1)
        assert boxes
        assert all(figure_box.contains(*box.min) and figure_box.contains(*box.max) for box in boxes)
        assert not any(a.padded(-1).overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_plot_labels_match_population_shares():
    options = {"pv_cols": PVS, "weight_col": "weight", "population_col": "grade"}
    expected = pyirtq.population_shares(CUTS, make_pv_data(), **options)
    plot = plotPopulationCuts(CUTS, make_pv_data(), **options)
    rendered = RenderedPlot(plot)
    pd.testing.assert_frame_equal(
        plot.population_percentages, expected.percentages.drop(columns="se")
    )
    labels = [text for text in rendered.strings if text.endswith("%")]
    assert labels == [f"{percentage:.1f}%" for percentage in expected.percentages["percentage"]]
    for name, mean, sd in expected.moments[["population", "mean", "sd"]].to_numpy():
        assert f"{name}\nM = {mean:.2f}; SD = {sd:.2f}" in rendered.strings
    rendered.assert_legible("%")


def test_percentages_follow_a_reversed_axis_in_a_small_figure_of_another_theme():
    plot = plotPopulationCuts(CUTS, make_pv_data(), PVS) + scale_x_reverse() + theme_bw()
    rendered = RenderedPlot(plot + theme(figure_size=(4, 3)))
    rendered.assert_legible("%")
    assert (np.diff([box.x0 for box in rendered.get_boxes("%")]) < 0).all()


def test_many_populations_have_row_names_and_unclipped_legend():
    states = make_pv_data(*(f"State {number}" for number in range(16)))
    rendered = RenderedPlot(plotPopulationCuts(CUTS, states, PVS, population_col="grade"))
    assert len(rendered.get_boxes("State")) == 2 * 16
    rendered.assert_legible("State")
    rendered.assert_legible("%")


def test_cuts_in_logits_keep_their_decimals():
    logits = (make_pv_data()[PVS] - 500) / 100
    assert {"-1.43", "-0.52"} <= set(
        RenderedPlot(plotPopulationCuts([-1.43, -0.52], logits, PVS)).strings
    )


def test_each_rater_has_a_panel_with_verbatim_labels():
    plot = plotPopulationCutsIDM(
        fit_ordinal_cuts(*SPECIAL_LABELS),
        make_pv_data(*SPECIAL_LABELS),
        PVS,
        population_col="grade",
        cut_selection="both",
    )
    rendered = RenderedPlot(plot)
    assert {*SPECIAL_LABELS, "Reference (ordinal)"} <= set(rendered.strings)
    assert len(rendered.get_boxes("%")) == 4 * 3 * 3
    rendered.assert_legible("%")


def test_panel_without_cuts_has_notice():
    ratings = pyirtq.load_rating_panel().assign(Rater2=np.nan)
    result = pyirtq.computeCutsIDMMAPT(ratings)
    rendered = RenderedPlot(
        plotPopulationCutsIDM(result, make_pv_data(), PVS, cut_selection="individual")
    )
    assert len(rendered.get_boxes("No percentages")) == 1
    assert len(rendered.get_boxes("%")) == 5


def test_background_percentages_are_above_rating_panels_only():
    result = fit_ordinal_cuts("Ann", "Bo", "Cy")
    plot = result.plot(pv_data=make_pv_data(), pv_cols=PVS, show_residuals=True, show_caption=True)
    rendered = RenderedPlot(plot)
    expected = pyirtq.population_shares(result, make_pv_data(), PVS, cut_selection="individual")
    pd.testing.assert_frame_equal(
        plot.population_percentages, expected.percentages.drop(columns="se")
    )
    assert len(rendered.get_boxes("%")) == 3 * 3
    assert rendered.get_boxes("A silhouette shows only the shape")


@pytest.mark.parametrize(
    ("options", "colors"),
    [
        ({}, ["#0072B2", "#E69F00"]),
        ({"population_fill": "grey20"}, ["#333333", "#333333"]),
        (
            {"population_fill": "black", "population_colors": {"nine": "red", "eight": "#00ff00"}},
            ["#00ff00", "#ff0000"],
        ),
    ],
)
def test_colors_override_fill_which_overrides_palette(options, colors):
    plot = plotPopulationCuts(500, make_pv_data(), PVS, population_col="grade", **options)
    assert list(plot.scales.get_scales("fill").map(["eight", "nine"])) == colors


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population_fill": "blurple"}, "unknown colour 'blurple'"),
        ({"population_col": "grade", "population_colors": {"nine": "red"}}, "each of 'eight'"),
        ({"density_bw": 1e-3}, "density_bw"),
        ({"cut_labels": ["a", "b"]}, "`cut_labels` has 2 values; give 1"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        plotPopulationCuts(500, make_pv_data(), PVS, **options)


@pytest.mark.parametrize(("n_items", "inches"), [(1, None), (300, None), (120, (4, 3))])
def test_wright_map_shows_every_item(n_items, inches):
    names = [f"M{number:03}" for number in range(n_items)]
    items = pd.Series(np.random.default_rng(1).normal(500, 100, n_items), names)
    plot = plotWrightMap(items, make_pv_data(), pv_cols=PVS, cuts=CUTS)
    rendered = RenderedPlot(plot + theme(figure_size=inches) if inches else plot)
    words = " ".join(rendered.strings).split()
    assert sorted(word for word in words if word.startswith("M")) == names
    rendered.assert_legible("M")
    rendered.assert_legible("cut")


def test_wright_map_does_not_clip_long_or_special_labels():
    plot = plotWrightMap(
        dict(zip([*SPECIAL_LABELS, LONG_NAME], CUTS, strict=True)),
        make_pv_data(*SPECIAL_LABELS, LONG_NAME),
        pv_cols=PVS,
        person_geom="histogram",
        population_col="grade",
        person_label=LONG_NAME,
        item_step=0,
    )
    rendered = RenderedPlot(plot)
    assert [rendered.strings.count(label) for label in SPECIAL_LABELS] == [2, 2, 2]
    assert len(rendered.get_boxes("Schülerinnen")) == 3
    rendered.assert_legible("Schülerinnen")


def test_score_limits_hide_the_items_beyond_them():
    plot = plotWrightMap(
        {"easy": 300, "fair": 500}, make_pv_data(), pv_cols=PVS, score_limits=[400, 600]
    )
    assert {"easy", "fair"} & set(RenderedPlot(plot).strings) == {"fair"}
    assert len(plot.wright_data["items"]) == 2
