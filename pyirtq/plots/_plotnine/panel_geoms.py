"""Lines, points and areas for plots of many panels: each layer is one artist per panel.

They render like their base classes, which spend milliseconds in pandas on every group of every
panel. Aesthetics are constant within a group, and alpha within a layer.
"""

from itertools import chain
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PathCollection, PolyCollection
from matplotlib.colors import is_color_like, to_rgba_array
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import IdentityTransform
from mizani.palettes import gradient_n_pal
from plotnine import geom_hline, geom_path, geom_point, geom_ribbon, geom_vline, stat_identity

from pyirtq.core.types import Array, Floats, Ints

_POINTS_PER_SIZE = np.sqrt(np.pi)


class stat_whole_layer(stat_identity):
    """`stat_identity` without the split and concatenation by panel."""

    def compute_layer(self, data: pd.DataFrame, layout: Any) -> pd.DataFrame:
        return data.reset_index(drop=True)


IDENTITY_PARAMS: dict[str, Any] = {"stat": stat_whole_layer}


class geom_panel_paths(geom_path):
    """A line through the points of each group, in the order of their rows."""

    DEFAULT_PARAMS: ClassVar[dict[str, Any]] = geom_path.DEFAULT_PARAMS | IDENTITY_PARAMS  # type: ignore[misc]

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        points, groups = _transform_points(data, panel_params, coord), _split_groups(data)
        first_rows = np.array([rows[0] for rows in groups])
        _add_lines(ax, [points[rows] for rows in groups], data, first_rows, self.params)


class geom_panel_vlines(geom_vline):
    DEFAULT_PARAMS: ClassVar[dict[str, Any]] = geom_vline.DEFAULT_PARAMS | IDENTITY_PARAMS  # type: ignore[misc]

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        _add_reference_lines(ax, "x", "y", data, panel_params, coord, self.params)


class geom_panel_hlines(geom_hline):
    DEFAULT_PARAMS: ClassVar[dict[str, Any]] = geom_hline.DEFAULT_PARAMS | IDENTITY_PARAMS  # type: ignore[misc]

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        _add_reference_lines(ax, "y", "x", data, panel_params, coord, self.params)


class geom_panel_dots(geom_point):
    """Filled circles of one size."""

    DEFAULT_PARAMS: ClassVar[dict[str, Any]] = geom_point.DEFAULT_PARAMS | IDENTITY_PARAMS  # type: ignore[misc]

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        circle = MarkerStyle("o")
        colors = _to_rgba(data["color"].to_numpy(), data["alpha"].iloc[0])
        size, stroke = data["size"].iloc[0], data["stroke"].iloc[0]
        dots = PathCollection(
            [circle.get_path().transformed(circle.get_transform())],
            sizes=[(_POINTS_PER_SIZE * (size + stroke)) ** 2],
            offsets=_transform_points(data, panel_params, coord),
            offset_transform=ax.transData,
            transform=IdentityTransform(),
            facecolors=colors,
            edgecolors=colors,
            linewidths=_POINTS_PER_SIZE * stroke,
        )
        _add_collection(ax, dots, self.params)


class geom_panel_areas(geom_ribbon):
    """The area from `ymin` to `ymax` of each group, with a solid line along `ymax`."""

    DEFAULT_PARAMS: ClassVar[dict[str, Any]] = geom_ribbon.DEFAULT_PARAMS | IDENTITY_PARAMS  # type: ignore[misc]

    def handle_na(self, data: pd.DataFrame) -> pd.DataFrame:
        """Drop the rows outside the limits of a scale."""
        return data.dropna(subset=["x", "ymin", "ymax"])

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Axes) -> None:
        lower, upper = (
            _transform_points(pd.DataFrame({"x": data["x"], "y": data[edge]}), panel_params, coord)
            for edge in ("ymin", "ymax")
        )
        groups = _split_groups(data)
        first_rows = [rows[0] for rows in groups]
        # Areas and lines alternate, so that a later area is blended over an earlier line.
        shapes = [[np.vstack([upper[rows], lower[rows][::-1]]), upper[rows]] for rows in groups]
        fills, edges = np.zeros((2, 2 * len(groups), 4))
        fills[::2] = _to_rgba(data["fill"].to_numpy()[first_rows], data["alpha"].iloc[0])
        edges[1::2] = _to_rgba(data["color"].to_numpy()[first_rows], 1)
        areas = PolyCollection(
            list(chain.from_iterable(shapes)),
            closed=False,
            facecolors=fills,
            edgecolors=edges,
            capstyle="butt",
            joinstyle="miter",
            linewidths=_POINTS_PER_SIZE * data["size"].iloc[0],
        )
        _add_collection(ax, areas, self.params)


def _split_groups(data: pd.DataFrame) -> list[Ints]:
    """Return the row indices of each group."""
    groups = data["group"].to_numpy()
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]


def _transform_points(data: pd.DataFrame, panel_params: Any, coord: Any) -> Floats:
    transformed = coord.transform(data, panel_params)
    return np.column_stack([transformed["x"].to_numpy(), transformed["y"].to_numpy()])


def _to_rgba(column: Array, alpha: float) -> Floats:
    codes, names = pd.factorize(column)
    colors = to_rgba_array([*map(_to_matplotlib_color, names), "none"])
    colors[colors[:, 3] == 1, 3] = alpha
    return colors[codes]


def _to_matplotlib_color(color: Any) -> Any:
    """Resolve colour names that only plotnine supports, such as "crayon:plum"."""
    return color if is_color_like(color) else gradient_n_pal([color, color])([0])[0]


def _add_reference_lines(
    ax: Axes,
    intercept_axis: str,
    span_axis: str,
    data: pd.DataFrame,
    panel_params: Any,
    coord: Any,
    params: dict[str, Any],
) -> None:
    """Add a line across the panel for each row of `data`, at its intercept."""
    span = getattr(coord.backtransform_range(panel_params), span_axis)
    endpoints = {
        intercept_axis: data[f"{intercept_axis}intercept"].to_numpy().repeat(2),
        span_axis: np.tile(span, len(data)),
    }
    lines = _transform_points(pd.DataFrame(endpoints), panel_params, coord).reshape(-1, 2, 2)
    _add_lines(ax, list(lines), data, np.arange(len(data)), params)


def _add_lines(
    ax: Axes, lines: list[Floats], data: pd.DataFrame, rows: Ints, params: dict[str, Any]
) -> None:
    """Add each of the (points, xy) `lines` with the aesthetics of its entry in `rows`."""
    collection = LineCollection(
        lines,
        colors=_to_rgba(data["color"].to_numpy()[rows], data["alpha"].iloc[0]),
        linewidths=_POINTS_PER_SIZE * data["size"].to_numpy()[rows],
        linestyles=data["linetype"].to_numpy()[rows].tolist(),
        capstyle="butt",
        joinstyle="round",
    )
    _add_collection(ax, collection, params)


def _add_collection(ax: Axes, collection: Collection, params: dict[str, Any]) -> None:
    collection.set_zorder(params["zorder"])
    collection.set_rasterized(params["raster"])
    ax.add_collection(collection, autolim=False)
