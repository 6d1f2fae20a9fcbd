"""Labels that are laid out at draw time, when the panel's size is known."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform
from plotnine import geom_text

from pyirtq.core.types import Floats
from pyirtq.plots._plotnine.panel_geoms import IDENTITY_PARAMS


class PanelText(Artist):
    """The labels of one panel: `texts` has one for each row of `data`. Lengths are in pixels."""

    def __init__(
        self, panel: Axes, data: pd.DataFrame, texts: list[Text], arrange: Arrangement
    ) -> None:
        super().__init__()
        self.panel, self.data, self.texts, self._arrange = panel, data, texts, arrange
        self.set(zorder=texts[0].get_zorder() - 0.5, in_layout=False)
        for text in texts:
            text.set(transform=IdentityTransform(), clip_on=False, in_layout=False)

    def draw(self, renderer: RendererBase) -> None:
        self._renderer = renderer
        self.point = float(np.asarray(renderer.points_to_pixels(1)))
        self._arrange(self)
        # A renderer can't be copied or pickled with the figure.
        del self._renderer

    def to_pixels(self, values: pd.Series[float], axis: int) -> Floats:
        """Return the pixel coordinates of `values` on `axis` (0 is x); infinity is the edge."""
        limits = self.panel.viewLim.get_points()[:, axis]
        finite_values = np.nan_to_num(values, posinf=limits.max(), neginf=limits.min())
        points = np.column_stack([finite_values, finite_values])
        return self.panel.transData.transform(points)[:, axis]

    def measure_width(self, content: str, like: Text) -> float:
        """Return the width of `content` in the font of `like`."""
        font = like.get_fontproperties()
        return self._renderer.get_text_width_height_descent(content, font, ismath=False)[0]

    def measure_corners(self, text: Text) -> Floats:
        """Return the (2, xy) lower left and upper right corners of `text`."""
        return text.get_window_extent(self._renderer).get_points()

    def draw_leaders(self, lines: list[Any], color: str) -> None:
        """Draw leader `lines`, each given by its vertices."""
        leaders = LineCollection(lines, colors=color, linewidths=0.6)
        leaders.set(figure=self.panel.figure, transform=IdentityTransform())
        leaders.draw(self._renderer)


type Arrangement = Callable[[PanelText], None]


class geom_arranged_text(geom_text):
    """`geom_text` whose labels are positioned by `arrange` each time the figure is drawn.

    The extra aesthetics `xmin`, `xmax`, `row` and `tint` are inputs of `arrange`.
    """

    DEFAULT_AES: ClassVar[dict[str, Any]] = geom_text.DEFAULT_AES | dict.fromkeys(  # type: ignore[misc]
        ["xmin", "xmax", "row", "tint"], 0
    )
    DEFAULT_PARAMS: ClassVar[dict[str, Any]] = (  # type: ignore[misc]
        geom_text.DEFAULT_PARAMS | IDENTITY_PARAMS | {"arrange": None}
    )

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        previous_count = len(ax.texts)
        data = data.assign(group=1).reset_index(drop=True)
        super().draw_panel(data, panel_params, coord, ax)
        ax.add_artist(PanelText(ax, data, list(ax.texts[previous_count:]), self.params["arrange"]))
