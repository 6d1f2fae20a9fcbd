"""Panels whose inner axes draw their grid without a tick for each line."""

from dataclasses import replace
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, YAxis
from matplotlib.backend_bases import RendererBase
from plotnine import facet_grid, facet_wrap
from plotnine.facets.facet import facet


class _TicklessInnerAxes(facet):
    """A facet that creates ticks only on the axes that have labels.

    Ticks on all panels take a third of the rendering time, and inner axes show only their grid.
    """

    def set_limits_breaks_and_labels(self, panel_params: Any, ax: Axes) -> None:
        panel = self.layout.layout.iloc[self.axs.index(ax)]
        for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
            if not panel[f"AXIS_{name.upper()}"]:
                scale = getattr(panel_params, name)
                ax.add_artist(_GridLines(axis, scale.breaks, scale.minor_breaks))
                tickless = replace(scale, breaks=[], minor_breaks=[], labels=[])
                panel_params = replace(panel_params, **{name: tickless})
        super().set_limits_breaks_and_labels(panel_params, ax)


class facet_panels(_TicklessInnerAxes, facet_wrap):
    """`facet_wrap`, drawn faster."""


class facet_panel_grid(_TicklessInnerAxes, facet_grid):
    """`facet_grid`, drawn faster."""


class _GridLines(Artist):
    """The grid lines of an axis without ticks, styled by the theme of that axis."""

    def __init__(self, axis: Axis, major: Any, minor: Any) -> None:
        super().__init__()
        self._axis, self._positions = axis, (major, minor)
        self.set_in_layout(False)

    @property
    def zorder(self) -> float:  # type: ignore[override]
        """The z-order of the axis, which a theme may raise. As in matplotlib, y is above x."""
        return self._axis.zorder + 0.01 * isinstance(self._axis, YAxis)

    def draw(self, renderer: RendererBase) -> None:
        (major,), (minor,) = self._axis.get_major_ticks(1), self._axis.get_minor_ticks(1)
        for tick, positions in zip((major, minor), self._positions, strict=True):
            for position in positions:
                tick.update_position(position)
                tick.gridline.draw(renderer)
