import matplotlib.pyplot as plt
import numpy as np
import pytest

import pyirtq
from pyirtq import InputError, compute_mantel_haenszel, compute_q3, compute_reliability
from tests.diagnostics.exams import draw_exam

ITEMS, DATA, _ = draw_exam(0, 400, 8)
GROUP = np.repeat(["a", "b"], 200)


def draw_texts(plot):
    figure = plot.draw()
    texts = {text.get_text() for text in figure.findobj(plt.Text)}
    plt.close(figure)
    return texts


def test_q3_outlines_the_flagged_pairs():
    data = DATA.copy()
    data[:, 1] = data[:, 0]
    result = compute_q3(ITEMS, data)
    assert {"V8", "Flagged above 0.2 (outlined): 1"} <= draw_texts(result.plot())
    assert "Expected under the model" in draw_texts(result.plot("eigenvalues"))


def test_reliability_has_a_panel_per_scale():
    texts = draw_texts(compute_reliability(ITEMS, scale=(100, 500)).plot())
    assert {"Test information", "SEM of the raw score", "SEM of the scale score"} <= texts


def test_person_fit_counts_every_examinee():
    table = pyirtq.compute_person_fit(ITEMS, DATA)
    plot = pyirtq.plot(table)
    counts = plot.data.groupby("status")["count"].sum()
    assert counts.tolist() == [400 - table["flag"].sum(), table["flag"].sum()]
    assert "Person fit" in draw_texts(plot)


def test_residual_fit_has_a_panel_per_group_and_keeps_the_flagged_items():
    items, data, _ = draw_exam(1, 400, 70)
    data[:, 69] = data[:, 69].max() - data[:, 69]
    table = pyirtq.compute_residual_fit(items, data, group=GROUP)
    plot = pyirtq.plot(table)
    assert plot.data.groupby("panel")["row"].nunique().tolist() == [60] * 4
    assert {"V70", "RMSD, b"} <= draw_texts(plot)


def test_other_tables_have_no_plot():
    with pytest.raises(InputError, match="not defined for this DataFrame"):
        pyirtq.plot(ITEMS)


def test_mantel_haenszel_selects_the_largest_effects():
    data = DATA.copy()
    data[200:, 1] = 0
    plot = compute_mantel_haenszel(data, GROUP, "b").plot(max_items=3)
    assert len(plot.data) == 3
    assert np.isfinite(plot.data["effect"]).all()
    assert "V2" in draw_texts(plot)


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_results_without_values_are_refused():
    with pytest.raises(InputError, match="nothing to draw"):
        compute_q3(ITEMS, DATA[:5]).plot()
    with pytest.raises(InputError, match="nothing to draw"):
        compute_mantel_haenszel(DATA[195:205], GROUP[195:205], "b").plot()
