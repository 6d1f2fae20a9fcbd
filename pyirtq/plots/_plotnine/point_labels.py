"""Numeric labels beside points, without overlaps."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from plotnine import geom_text

from pyirtq.plots._plotnine.panel_geoms import IDENTITY_PARAMS
from pyirtq.plots.style import LATIN_FONT

_OFFSET_POINTS = 2
_PADDING = 1.15


class geom_point_numbers(geom_text):
    """Integers at the upper right of their points; of overlapping labels the first is drawn.

    A panel's numbers are one artist, since a `Text` each would take most of the plot's time.
    """

    DEFAULT_PARAMS: ClassVar[dict[str, Any]] = geom_text.DEFAULT_PARAMS | IDENTITY_PARAMS  # type: ignore[misc]

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        ax.add_artist(_NumberLabels(ax, coord.transform(data, panel_params), self.params["zorder"]))


class _NumberLabels(Artist):
    def __init__(self, panel: Axes, data: pd.DataFrame, zorder: float) -> None:
        super().__init__()
        self.panel, self.data = panel, data
        self.set(zorder=zorder, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        font = FontProperties(family=LATIN_FONT, size=self.data["size"].iloc[0])
        digit_width, height, _ = renderer.get_text_width_height_descent("0", font, ismath=False)
        labels = [str(label) for label in self.data["label"]]
        corners = self.panel.transData.transform(self.data[["x", "y"]].to_numpy())
        corners += renderer.points_to_pixels(_OFFSET_POINTS)
        upper_corners = corners + _PADDING * np.array(
            [(digit_width * len(label), height) for label in labels]
        )

        graphics_context = renderer.new_gc()
        graphics_context.set_foreground(self.data["color"].iloc[0])
        graphics_context.set_clip_rectangle(self.panel.bbox)
        visible_mask = np.ones(len(labels), dtype=bool)
        for index, (x, y) in enumerate(corners):
            if visible_mask[index]:
                visible_mask &= (
                    (corners >= upper_corners[index]) | (upper_corners <= corners[index])
                ).any(axis=1)
                canvas_y = renderer.get_canvas_width_height()[1] - y if renderer.flipy() else y
                renderer.draw_text(graphics_context, x, canvas_y, labels[index], font, 0)
        graphics_context.restore()
