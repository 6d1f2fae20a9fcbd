"""The histogram of summed scores in the report."""

from collections.abc import Mapping

import pandas as pd
import plotnine as p9
from matplotlib.ticker import MaxNLocator

from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots.labels import shorten_label
from pyirtq.plots.style import make_default_theme

_BAR_COLOR = "#9DB7D5"
_CUT_COLORS = ("#C8371E", "#1B7837", "#762A83", "#B26A00", "#1D2733", "#0F7C8A")


def plot_score_histogram(counts: pd.DataFrame, raw_cuts: Mapping[str, int]) -> p9.ggplot:
    """Draw the `freq` of each `score`, a panel per `group`, and a line below each raw cut."""
    panel_count = counts["group"].nunique() if "group" in counts else 1
    plot = Plot(counts, p9.aes("score", "freq"))
    plot += [
        p9.geom_col(fill=_BAR_COLOR, width=0.9),
        p9.scale_x_continuous(breaks=_make_integer_breaks),
        p9.scale_y_continuous(expand=(0, 0, 0.05, 0)),
        p9.labs(x="Raw score", y="Examinees", color="Raw cut"),
        make_default_theme(
            figure_size=(8.5, 1.5 + 1.5 * panel_count), panel_grid_minor=p9.element_blank()
        ),
    ]
    if "group" in counts:
        plot += p9.facet_wrap("group", ncol=1, scales="free_y")
    if raw_cuts:
        labels = [f"{shorten_label(name)}: {score}" for name, score in raw_cuts.items()]
        lines = pd.DataFrame({"x": [score - 0.5 for score in raw_cuts.values()]})
        lines["label"] = pd.Categorical(labels, list(dict.fromkeys(labels)))
        plot += p9.geom_vline(p9.aes(xintercept="x", color="label"), lines, size=1)
        plot += p9.scale_color_manual(values=(_CUT_COLORS * len(labels))[: len(labels)])
    return plot


def _make_integer_breaks(limits: tuple[float, float]) -> list[float]:
    breaks = MaxNLocator(15, steps=[1, 2, 5, 10], integer=True).tick_values(*limits)
    return [value for value in breaks if limits[0] + 0.5 <= value <= limits[1] - 1]
