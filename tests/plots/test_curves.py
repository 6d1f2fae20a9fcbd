import numpy as np
import plotnine as p9
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from pyirtq import InputError, info, plot, traceline
from r_reference.inputs.known_items import MIXED, replace_cell

THETA = np.linspace(-3, 3, 7)
MATH_TEXT_ID = r"1 $\frac$"
ITEMS = replace_cell(replace_cell(MIXED, "id", 0, MATH_TEXT_ID), "id", 2, "word " * 14 + "end")
CURVES, INFORMATION = traceline(ITEMS, THETA), info(ITEMS, THETA)


def render_texts(graph):
    figure = graph.draw()
    figure.draw_without_rendering()
    return {text.get_text(): text for text in figure.findobj(Text)}, figure


@pytest.mark.parametrize(
    ("result", "options", "values"),
    [
        (CURVES, {}, CURVES.tcc),
        (CURVES, {"item_loc": 2}, CURVES.prob_cats["p1"].T),
        (CURVES, {"item_loc": [4, 2], "score_curve": True}, CURVES.icc[["p2", "p1"]].T),
        (INFORMATION, {}, INFORMATION.tif),
        (INFORMATION, {"csee": True}, INFORMATION.tif**-0.5),
        (INFORMATION, {"item.loc": [4, 2], "overlap": True}, INFORMATION.iif.loc[["p2", "p1"]]),
    ],
)
def test_plot_data_equal_the_result_values(result, options, values):
    assert_allclose(plot(result, **options).data["value"], np.ravel(values))


def test_ids_are_drawn_literally_and_panels_named_by_score():
    texts, _ = render_texts(CURVES.plot(1, xlab_text="Ability") + p9.labs(caption="more"))
    assert {f"Item Characteristic Curve: {MATH_TEXT_ID}", "Score: 1", "Ability", "more"} <= set(
        texts
    )


@pytest.mark.parametrize("overlap", [False, True])
def test_long_id_is_narrower_than_the_panel(overlap):
    texts, figure = render_texts(INFORMATION.plot([1, 2, 3, 4], overlap=overlap))
    label = next(text for content, text in texts.items() if content.endswith("end"))
    assert label.get_window_extent().width < figure.axes[0].get_window_extent().width


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        (CURVES, {"item_loc": [1, 2]}, "overlap=True"),
        (CURVES, {"item_loc": 0}, "count from 1"),
        (CURVES, {"line_color": "reddish"}, "`line_color`"),
        (CURVES, {"main": "Title"}, "`main` is an option neither"),
        (info(ITEMS, THETA, tif=False), {}, "tif=True"),
    ],
)
def test_invalid_arguments_raise_input_error(result, options, message):
    with pytest.raises(InputError, match=message):
        plot(result, **options)
