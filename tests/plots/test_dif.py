import numpy as np
import pytest
from matplotlib.text import Text

import pyirtq
from tests.dif.helpers import SCORING_METHODS, make_seeded_study, run_analysis

pytestmark = pytest.mark.filterwarnings("error::plotnine.exceptions.PlotnineWarning")


def draw_texts(plot):
    """Return the labels beside the points, and all text of the figure."""
    figure = plot.draw()
    return figure.axes[0].texts, [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize("name", [*SCORING_METHODS, "pcd2"])
def test_the_flagged_items_are_named(name):
    result = run_analysis(name, make_seeded_study(400, [2] * 6, shift=2.5))
    items = result.item_tests()
    names, _ = draw_texts(pyirtq.plot(result))
    assert [text.get_text() for text in names] == items["id"][items["flagged"]].tolist() != []


def test_options_choose_the_test_and_the_pass():
    sample = make_seeded_study(400, [2] * 12, shift=2)
    sample.x["id"] = ["$a$ 数学", *sample.x["id"][1:]]
    result = run_analysis("rdif", sample, purify=True, item_skip=3)
    plot = result.plot(test="rdifr", purified=False)
    assert plot.data["statistic"].equals(result.no_purify.dif_stat["z.rdifr"])
    assert result.plot().data["statistic"].equals(result.with_purify.dif_stat["rdifrs"])
    assert (plot.labels.title, plot.data["name"][0]) == ("RDIF(R) without purification", "$a$ 数学")


@pytest.mark.parametrize(("name", "test"), [("rdif", "rdifr"), ("catsib", "beta")])
def test_the_axis_says_which_side_is_harder_for_the_focal_group(name, test):
    plot = run_analysis(name, make_seeded_study(400, [2] * 6, shift=2.5)).plot(test)
    side = "below" if plot.data["statistic"][1] < 0 else "above"
    assert plot.labels.x == f"z ({side} 0: harder for the focal group)"


def test_names_in_a_large_pool_do_not_overlap():
    names, texts = draw_texts(
        run_analysis("rdif", make_seeded_study(200, [2] * 400), alpha=0.5).plot()
    )
    rows = np.sort([text.get_position()[1] for text in names])
    assert len(rows) == 50
    assert np.diff(rows).min() >= 400 / 50 - 1e-9
    assert any("the 50 most extreme are named" in text for text in texts)


@pytest.mark.parametrize("options", [{"crit_val": None}, {"item_skip": [1, 2, 3]}])
def test_a_result_without_flags_is_drawn(options):
    names, texts = draw_texts(
        run_analysis("pcd2", make_seeded_study(50, [2] * 3), **options).plot()
    )
    assert not names
    assert {"I1", "I2", "I3"} <= set(texts)
