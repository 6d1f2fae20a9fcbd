"""The percentages per level, in a band between each panel and its title."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from plotnine import aes, element_rect, element_text, theme

from pyirtq.plots._plotnine.arranged_text import PanelText, geom_arranged_text
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots._plotnine.label_layout import compute_label_shifts

_ROW_PITCH = 1.55
_BOX_PADDING = 0.2
"""Both in multiples of the font size."""
_LEADER_POINTS = 8
_TINT = 0.18
_ASCENT = 0.76
"""plotnine scales a strip's margins by the height of its letters over the font size."""


class PopulationPlot(Plot):
    """A plot of populations and cuts.

    Attributes
    ----------
    population_percentages : DataFrame or None
        The unrounded percentages, as in `population_shares`.
    """

    population_percentages: pd.DataFrame | None = None
    band_points: float = 0

    def draw(self, *, show: bool = False) -> Figure:
        # The margin is set at draw time, so that it survives a replacement of the theme.
        if self.band_points:
            margin: Any = {"t": 4, "b": (self.band_points + 4) / _ASCENT, "unit": "pt"}
            self.theme = self.theme + theme(
                strip_text_x=element_text(margin=margin),
                # plotnine counts the margin only if the strip has a background.
                strip_background_x=element_rect(fill="none", color="none"),
            )
        return super().draw(show=show)


def compute_band_height(n_rows: int, size: float) -> float:
    """Return the height in points of a band with `n_rows` rows of font `size`."""
    return _LEADER_POINTS + n_rows * size * _ROW_PITCH


def make_percentage_band(labels: pd.DataFrame, size: float) -> geom_arranged_text:
    """Return the layer of `labels`: `text` boxed in `color`, in `band_row`, `lower` to `upper`.

    A panel's labels come row by row, each row from the lowest level. `x` and `y` are any
    point of the panel. A label whose `upper` is minus infinity is the name of its row.
    """
    return geom_arranged_text(
        aes(label="text", xmin="lower", xmax="upper", row="band_row", tint="color", x="x", y="y"),
        labels,
        arrange=functools.partial(_arrange_labels, size=size),
        color="#222222",
        inherit_aes=False,
        show_legend=False,
    )


def _arrange_labels(band: PanelText, size: float) -> None:
    """Position each level's labels as near the level's centre as possible without overlap."""
    data, box = band.data, band.panel.bbox
    shape = (int(data["row"].max()) + 1, -1)
    for text in band.texts:
        text.set_fontsize(size)
    widths = np.array([band.measure_width(text.get_text(), text) for text in band.texts])
    widths = widths.reshape(shape).max(axis=0) + 2 * _BOX_PADDING * size * band.point
    scale = min(box.width / (1.15 * widths.sum()), 1)

    edges = np.array([band.to_pixels(data[end], axis=0) for end in ("xmin", "xmax")])
    centers = edges.clip(box.x0, box.x1).mean(axis=0).reshape(shape)[0]
    # On a reversed axis the highest level is leftmost.
    order = slice(None, None, 1 if edges[0, 0] <= edges[1, -1] else -1)
    spans = centers[:, None] + np.outer(widths * scale, [-0.5, 0.5])
    positions = centers + compute_label_shifts(spans[order], box.intervalx)[order]

    bottom = box.y1 + _LEADER_POINTS * band.point
    heights = bottom + (shape[0] - 0.5 - data["row"]) * _ROW_PITCH * size * scale * band.point
    for text, x, y, color in zip(
        band.texts, np.tile(positions, shape[0]), heights, data["tint"], strict=True
    ):
        fill = 1 - _TINT * (1 - np.array(to_rgb(color)))
        frame = {"boxstyle": f"round,pad={_BOX_PADDING}", "fc": fill, "ec": color, "lw": 0.7}
        text.set(position=(x, y), fontsize=size * scale, va="center_baseline", bbox=frame)
    is_level = data["xmax"].to_numpy()[: len(positions)] > -np.inf
    moved = is_level & (np.abs(positions - centers) > band.point)
    leaders = zip(centers[moved], positions[moved], strict=True)
    band.draw_leaders(
        [[(center, box.y1), (position, bottom)] for center, position in leaders], "#8C8C8C"
    )
