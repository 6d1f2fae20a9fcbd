from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from plotnine import aes, geom_point, ggplot, labs, scale_x_continuous, theme

from pyirtq import (
    InputError,
    computeCutsIDM,
    computeCutsIDMMAPT,
    cut_intervals,
    load_rating_panel,
    plotCutsIDM,
)
from pyirtq.plots.style import make_default_theme
from r_reference.inputs.ratings import make_rating_table
from tests.cuts.panels import BOUNDARIES, simulate_panel

pytestmark = [
    pytest.mark.filterwarnings("error::plotnine.exceptions.PlotnineWarning"),
    pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning"),
]

PANEL = load_rating_panel()
METHODS = [computeCutsIDM, computeCutsIDMMAPT]


def render_plot(plot):
    figure = plot.draw()
    figure.draw_without_rendering()
    return figure


def get_visible_strings(figure):
    return {text.get_text() for text in figure.findobj(Text) if text.get_visible()}


def get_cut_labels(panel):
    return [text for text in panel.texts if text.get_rotation() == 90]


def get_cut_strings_by_panel(figure):
    return [[text.get_text() for text in get_cut_labels(panel)] for panel in figure.axes]


def get_layer_data(plot, geom):
    return [layer.geom.data for layer in plot.layers if type(layer.geom).__name__ == geom]


def test_mapt_shows_each_rater_and_the_pooled_fit():
    plot = plotCutsIDM(computeCutsIDMMAPT(PANEL), "points", show_aggregate=True)
    figure = render_plot(plot + labs(title="Reading"))
    assert {
        "Rater1",
        "Pooled (MAPT)",
        "cut45",
        "Item difficulty (points)",
        "Reading",
    } <= get_visible_strings(figure)
    assert get_cut_strings_by_panel(figure) == [
        ["335", "411", "488", "625"],
        ["317", "387", "488", "599"],
        ["328", "398", "488", "610"],
    ]
    colors = [text.get_color() for text in get_cut_labels(figure.axes[0])]
    assert [color[:7].upper() for color in colors] == [
        "#F8766D",
        "#7CAE00",
        "#00BFC4",
        "#C77CFF",
    ]


@pytest.mark.parametrize("show_raters", [True, False])
def test_the_pooled_curve_and_residuals_are_those_of_the_model(show_raters):
    result = computeCutsIDMMAPT(PANEL, 2.5)
    plot = result.plot(show_aggregate=True, show_residuals=True, show_raters=show_raters)
    fit = result.cut_diagnostics.iloc[0]
    curve, residuals = (
        get_layer_data(plot, geom)[0].query("panel == 'Pooled (MAPT)'")
        for geom in ("geom_panel_paths", "geom_segment")
    )

    def compute_probability(est):
        return 1 / (1 + np.exp(-fit["intercept"] - fit["slope"] * est))

    np.testing.assert_allclose(curve["probability"], compute_probability(curve["est"]))
    proportions = (PANEL[["Rater1", "Rater2"]] > 2.5).mean(axis=1)
    np.testing.assert_allclose(
        residuals["residual"], proportions - compute_probability(PANEL["est"])
    )


def test_extrapolated_curves_and_missing_cuts_are_labelled():
    dat = make_rating_table(np.arange(10), [1, 1, 1, 2, 1, 1, 1, 2, 1, 1], [1] * 10, [np.nan] * 10)
    figure = render_plot(computeCutsIDMMAPT(dat, 1.5).plot())
    assert {"Model range", "Beyond the items"} <= get_visible_strings(figure)
    notices = ["No valid cut" in [text.get_text() for text in axes.texts] for axes in figure.axes]
    assert notices == [False, True, True]


def test_the_moving_average_has_residuals_below_its_ratings():
    figure = render_plot(computeCutsIDM(PANEL).plot(show_aggregate=True, show_residuals=True))
    assert {"Mean", "Ratings", "Residuals"} <= get_visible_strings(figure)
    assert get_cut_strings_by_panel(figure)[2:] == [["320", "400", "484", "606"], [], [], []]


def test_each_flag_removes_its_layers():
    result = computeCutsIDM(PANEL)
    layer_count = len(result.plot(show_aggregate=True).layers)
    removed_counts = {
        flag: layer_count - len(result.plot(show_aggregate=True, **{f"show_{flag}": False}).layers)
        for flag in ("raw", "smoothed", "aggregate_labels", "cut_values", "item_numbers")
    }
    assert list(removed_counts.values()) == [3, 1, 1, 1, 1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_raters", [2, 20])
def test_labels_do_not_overlap_and_logit_cuts_are_distinct(method, n_raters):
    dat = simulate_panel(1, n_raters, 30)
    # Boundaries that nearly coincide would have overlapping labels.
    boundaries = [1.5, 2.5, 2.52, 3.5] if method is computeCutsIDM else BOUNDARIES
    result = method(dat, boundaries)
    figure = render_plot(result.plot(show_aggregate=True))
    assert len(figure.axes) == n_raters + 1
    for panel in figure.axes:
        boxes = [text.get_window_extent() for text in panel.texts if text.get_visible()]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(text.get_visible() for text in get_cut_labels(panel))
    displayed_cuts = np.array(get_cut_strings_by_panel(figure)[-1], dtype=float)
    assert len(set(displayed_cuts)) == len(boundaries)
    np.testing.assert_allclose(displayed_cuts, result.main_cuts(), atol=0.005)


def test_explicit_digits_are_used():
    plot = computeCutsIDM(PANEL).plot(show_raters=False, cut_value_digits=1)
    assert get_cut_strings_by_panel(render_plot(plot)) == [["319.8", "400", "484.4", "606.2"]]


def test_names_and_levels_are_drawn_verbatim():
    names, levels = {"Rater1": "Mean", "Rater2": "$a$ Ελένη"}, ["$1", "$2$", "B1", "B2", "C"]
    dat = PANEL.rename(columns=names)
    dat[list(names.values())] = np.array(levels)[PANEL[list(names)] - 1]
    result = computeCutsIDM(dat, rater_cols=list(names.values()), rating_levels=levels)
    assert {*names.values(), "Mean_1", *levels} <= get_visible_strings(
        render_plot(result.plot(show_aggregate=True))
    )


@pytest.mark.parametrize("method", METHODS)
def test_aggregate_panel_shows_intervals(method):
    result = method(simulate_panel(2), BOUNDARIES)
    intervals = cut_intervals(result, n_boot=50, seed=1)
    intervals.loc[1, ["lower", "upper"]] = np.nan
    plot = result.plot(intervals=intervals.iloc[::-1], show_raters=False)
    (bars,) = get_layer_data(plot, "geom_errorbarh")
    assert list(bars["cut_name"]) == ["cut34", "cut12"]
    assert list(bars["lower"]) == list(intervals["lower"][[2, 0]])
    figure = render_plot(plot)
    assert len(figure.axes) == 1
    assert result.panel_title in get_visible_strings(figure)


def test_errors_name_the_fix():
    result = computeCutsIDM(PANEL)
    other_intervals = cut_intervals(computeCutsIDM(PANEL, 2.5, cut_labels="cut_pass"), n_boot=20)
    with pytest.raises(InputError, match="Pass its own `cut_intervals`"):
        result.plot(intervals=other_intervals)
    with pytest.raises(InputError, match="pass the result of `computeCutsIDM`"):
        plotCutsIDM(result.summary())
    with pytest.raises(InputError, match="show_raters=False"):
        computeCutsIDM(simulate_panel(1, 101, 5)).plot()
    with pytest.raises(InputError, match="put them on another scale"):
        computeCutsIDM(PANEL.assign(est=PANEL["est"] * 1e300)).plot()


def test_every_label_has_all_fonts_even_if_there_are_as_many_labels_as_fonts():
    theme = make_default_theme()
    fonts = list(theme.getp(("text", "family")))
    plot = ggplot(pd.DataFrame({"x": range(len(fonts))}), aes("x", "x")) + geom_point() + theme
    labels = (
        render_plot(plot + scale_x_continuous(breaks=range(len(fonts)))).axes[0].get_xticklabels()
    )
    assert [list(label.get_fontfamily()) for label in labels] == [fonts] * len(fonts)


@pytest.mark.parametrize("suffix", ["pdf", "svg"])
def test_a_plot_with_every_kind_of_label_can_be_saved_as_vectors(suffix, tmp_path):
    plot = plotCutsIDM(computeCutsIDM(load_rating_panel()), show_aggregate=True)
    plot.save(tmp_path / f"cuts.{suffix}", verbose=False)
    assert (tmp_path / f"cuts.{suffix}").stat().st_size > 10_000


def test_overlapping_item_numbers_are_omitted(tmp_path):
    def count_item_numbers(n_items):
        ratings = {"est": np.arange(n_items), "Rater1": 1 + 2 * np.arange(n_items) // n_items}
        plot = plotCutsIDM(computeCutsIDM(ratings, 1.5), item_number_size=2, show_cut_values=False)
        (plot + theme(svg_usefonts=True)).save(tmp_path / "cuts.svg", verbose=False)
        return (tmp_path / "cuts.svg").read_text().count("fill: #595959")

    assert count_item_numbers(10) == 10
    assert 10 < count_item_numbers(1000) < 100
