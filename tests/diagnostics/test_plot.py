import io

import numpy as np
import plotnine as p9
import pytest
from scipy import stats

from pyirtq import InputError, irtfit, plot
from pyirtq.diagnostics.irtfit import IrtFit
from pyirtq.plots.irt.item_fit import compute_proportion_interval
from tests.diagnostics.helpers import simulate_test

X, THETA, DATA = simulate_test(1, n_items=3)
FIT = irtfit(X.assign(id=["$\\frac$", "b", "c"]), THETA, DATA)


def get_layer_data(ggplot, column):
    tables = (layer.geom.data for layer in ggplot.layers)
    return next(table for table in tables if column in table)


@pytest.mark.parametrize(("item", "kind", "panels"), [(1, "both", 2), (3, "icc", 3), (3, "sr", 3)])
def test_each_shown_category_has_its_panels(item, kind, panels):
    figure = (plot(FIT, item, kind, show_table=False) + p9.labs(caption="more")).draw()
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == panels


def test_the_table_is_printed_on_request(capsys):
    FIT.plot(item_loc=2, show_table=False)
    assert capsys.readouterr().out == ""
    IrtFit.from_r(dict(FIT)).plot(**{"item.loc": 2})
    assert "std.rsd.1" in capsys.readouterr().out


def test_labels_apply_to_both_panel_rows():
    labels = FIT.plot(1, xlab_text="Ability", main_text="Item one", show_table=False).labels
    assert (labels.x, labels.title) == ("Ability", "Item one")


def test_large_residuals_stay_visible_and_keep_their_style():
    misfit = irtfit(X, THETA, np.zeros_like(DATA), "equal.freq", 5)
    points = get_layer_data(misfit.plot(2, "sr", show_table=False), "status")
    assert set(points["status"]) == {"beyond"}
    assert (points["y"].min(), points["marker"].iloc[-1]) == (-4, "below")
    adjusted = misfit.plot(2, "sr", show_table=False, ylim_sr_adjust=True)
    assert set(get_layer_data(adjusted, "marker")["marker"]) == {"beyond"}


@pytest.mark.parametrize(
    ("method", "reference_value"), [("wilson", "wilson"), ("wilson.cr", "wilsoncc")]
)
def test_wilson_intervals_equal_scipys(method, reference_value):
    counts = np.array([0, 3, 17, 20])
    actual = compute_proportion_interval(counts / 20, np.full(4, 20), None, method, 0.1)
    expected = [stats.binomtest(count, 20).proportion_ci(0.9, reference_value) for count in counts]
    np.testing.assert_allclose(actual.T, expected, atol=1e-12)


def test_the_wald_interval_is_two_sided():
    actual = compute_proportion_interval(np.array([0.5]), None, np.array([0.1]), "wald", 0.05)
    np.testing.assert_allclose(actual[:, 0], stats.norm.interval(0.95, 0.5, 0.1))


@pytest.mark.parametrize(
    "options",
    [{}, {"item_loc": 4}, {"item_loc": [1, 2]}, {"item_loc": 1, "type": "raw"}],
)
def test_bad_options_raise_input_error(options):
    with pytest.raises(InputError):
        FIT.plot(**options)
