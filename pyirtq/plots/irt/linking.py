"""The plot of the anchors' displacements in a `Link`."""

import numpy as np
import pandas as pd
from plotnine import (
    aes,
    element_blank,
    geom_point,
    geom_segment,
    geom_vline,
    ggplot,
    labs,
    scale_color_manual,
    scale_y_continuous,
)

from pyirtq.core.checks import check_int
from pyirtq.linking.result import Link
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.labels import shorten_label
from pyirtq.plots.style import make_default_theme

_COLORS = {"Within the limit": "#3B6EA5", "Flagged": "#D1495B", "Removed": "#555555"}


@plot_result.register(Link)
def plot_link(result: Link, most: int = 60) -> ggplot:
    """Plot each anchor's displacement, in order of difficulty.

    Parameters
    ----------
    most : int
        The maximum number of anchors to draw, up to 150. Those with the largest absolute
        displacement are selected.
    """
    anchors = result.anchors
    largest = (
        anchors["displacement"].abs().nlargest(check_int(most, "most", minimum=1, maximum=150))
    )
    displayed = anchors.loc[largest.index].sort_values("b_base")
    codes = np.where(displayed["removed"], 2, displayed["flag"])
    status = pd.Categorical.from_codes(codes, pd.Index(list(_COLORS))).remove_unused_categories()
    displayed = displayed.assign(row=np.arange(len(displayed)), status=status)
    limit = result.crit_displacement
    subject = (
        "Anchors"
        if len(displayed) == len(anchors)
        else f"The {len(displayed)} most displaced anchors"
    )
    labels = [shorten_label(name) for name in displayed["id"]]
    plot = Plot(displayed, aes("displacement", "row", color="status"))
    plot += [
        geom_vline(xintercept=0, color="#555555"),
        geom_vline(xintercept=[-limit, limit], color="#888888", linetype="dashed"),
        geom_segment(aes(xend=0, yend="row"), size=0.8),
        geom_point(size=2.5),
        scale_color_manual(values=_COLORS),
        scale_y_continuous(breaks=displayed["row"].tolist(), labels=labels, expand=(0, 0.7)),
        labs(
            title="Displacement of the anchor items",
            subtitle=f"{result.method}: A = {result.A:.3f}, B = {result.B:.3f}",
            x="Rescaled new difficulty − base difficulty",
            y=f"{subject}, easy to hard",
            color="",
        ),
        make_default_theme(
            figure_size=(7, max(2.2 + 0.17 * len(displayed), 3.5)),
            legend_position="bottom",
            panel_grid_minor=element_blank(),
        ),
    ]
    return plot
