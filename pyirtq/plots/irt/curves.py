"""The plots of `traceline` and `info`."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import is_color_like
from plotnine import (
    aes,
    element_text,
    geom_line,
    geom_point,
    ggplot,
    guide_legend,
    guides,
    labeller,
    labs,
    scale_color_manual,
    theme,
)

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_bool,
    check_float,
    check_int,
    check_positions,
    check_str,
    make_unique,
)
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value
from pyirtq.core.types import Floats, Ints, VectorLike
from pyirtq.irt.curves import Information, Traceline
from pyirtq.plots._plotnine.base import Plot, coord_plain
from pyirtq.plots._plotnine.panels import facet_panels
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.style import MAX_FIGURE_INCHES, make_default_theme, make_hue_palette

_MAX_PANELS = 200
_INCHES_PER_PANEL = (2.4, 1.9)
_MIN_INCHES = (7, 5)
_INCHES_PER_CHARACTER = 0.13
"""Of a plot title or a bold panel title at its default size."""
_MAX_LEGEND_WIDTH, _MAX_LEGEND_ROWS = 24, 14


@dataclass(frozen=True)
class _CurveData:
    """The data of a plot. `lines` has theta and value, and optionally panel and color."""

    lines: pd.DataFrame
    title: str
    y_title: str
    y_max: float | None = None
    legend: str = "Item"


@plot_result.register(Traceline)
@public
def plot_traceline(
    x: Traceline,
    item_loc: VectorLike = None,
    score_curve: bool = False,
    overlap: bool = False,
    layout_col: int = 2,
    xlab_text: str | None = None,
    ylab_text: str | None = None,
    main_text: str | None = None,
    lab_size: float = 15,
    main_size: float = 15,
    axis_size: float = 15,
    line_color: str | None = None,
    line_size: float = 1,
    strip_size: float = 12,
    **line: Any,
) -> ggplot:
    """Plot the test characteristic curve, or the category or expected score curves of items.

    Parameters
    ----------
    x : Traceline
    item_loc : vector of int, optional
        The positions, from 1, of the items to plot. By default the test is plotted.
    score_curve : bool
        Whether to plot the items' expected scores instead of their category probabilities.
    overlap : bool
        Whether an item's categories, or all items' score curves, share one panel.
    xlab_text, ylab_text, main_text : str, optional
        The axis titles and the plot title.
    lab_size, main_size, axis_size, strip_size : float
        The font sizes of the axis titles, plot title, tick labels and panel titles.
    line_color : str, optional
        The colour of the curves, unless colour distinguishes them.
    line_size : float
        The line width.
    layout_col : int
        The number of panel columns.
    **line
        Further arguments of `geom_line`.
    """
    items = check_positions(item_loc, "item_loc", x.icc.shape[1], distinct=True)
    overlap = check_bool(overlap, "overlap")
    if not len(items):
        max_score = sum(prob.shape[1] - 1 for prob in x.prob_cats.values())
        curve_data = _CurveData(
            _tabulate_curve(x.theta, x.tcc),
            "Test Characteristic Curve",
            "Expected Score",
            max_score,
        )
    elif check_bool(score_curve, "score_curve"):
        curve_data = _collect_score_curves(x, items, overlap)
    else:
        curve_data = _collect_category_curves(x, items, overlap)
    plot = _draw_curves(curve_data, layout_col, line_color, line_size, line)
    return _add_labels(
        plot, (xlab_text, ylab_text, main_text), lab_size, main_size, axis_size, strip_size
    )


@plot_result.register(Information)
@public
def plot_info(
    x: Information,
    item_loc: VectorLike = None,
    overlap: bool = False,
    csee: bool = False,
    xlab_text: str | None = None,
    ylab_text: str | None = None,
    main_text: str | None = None,
    lab_size: float = 15,
    main_size: float = 15,
    axis_size: float = 15,
    line_color: str | None = None,
    line_size: float = 1,
    layout_col: int = 4,
    strip_size: float = 12,
    **line: Any,
) -> ggplot:
    """Plot the test information, the standard error, or the information of items.

    Parameters
    ----------
    x : Information
    item_loc : vector of int, optional
        The positions, from 1, of the items to plot. By default the test is plotted.
    overlap : bool
        Whether the items share one panel.
    csee : bool
        Whether to plot the test's conditional standard error of estimation.
    xlab_text, ylab_text, main_text : str, optional
        The axis titles and the plot title.
    lab_size, main_size, axis_size, strip_size : float
        The font sizes of the axis titles, plot title, tick labels and panel titles.
    line_color : str, optional
        The colour of the curves, unless colour distinguishes them.
    line_size : float
        The line width.
    layout_col : int
        The number of panel columns.
    **line
        Further arguments of `geom_line`.
    """
    items = check_positions(item_loc, "item_loc", len(x.iif), distinct=True)
    if check_bool(csee, "csee"):
        errors = _tabulate_curve(x.theta, _get_test_information(x) ** -0.5)
        curve_data = _CurveData(
            errors, "Conditional Standard Error of Estimation", "Standard Error"
        )
    elif not len(items):
        curve_data = _CurveData(
            _tabulate_curve(x.theta, _get_test_information(x)), "Test Information", "Information"
        )
    else:
        ids = _select_ids(x.iif.index, items)
        aesthetic = "color" if check_bool(overlap, "overlap") else "panel"
        lines = _tabulate_curves(x.theta, x.iif.to_numpy()[items], **{aesthetic: ids})
        curve_data = _CurveData(lines, _format_title("Item Information", ids), "Information")
    plot = _draw_curves(curve_data, layout_col, line_color, line_size, line)
    return _add_labels(
        plot, (xlab_text, ylab_text, main_text), lab_size, main_size, axis_size, strip_size
    )


def _get_test_information(x: Information) -> Floats:
    if x.tif is None:
        raise InputError(t"`x` has no test information; call `info` with tif=True.")
    return np.atleast_1d(x.tif)


def _collect_score_curves(x: Traceline, items: Ints, overlap: bool) -> _CurveData:
    ids, by_item = _select_ids(x.icc.columns, items), list(x.prob_cats.values())
    lines = _tabulate_curves(
        x.theta, x.icc.to_numpy().T[items], **{"color" if overlap else "panel": ids}
    )
    max_score = max(by_item[item].shape[1] - 1 for item in items)
    return _CurveData(lines, _format_title("Item Score Curve", ids), "Expected Score", max_score)


def _collect_category_curves(x: Traceline, items: Ints, overlap: bool) -> _CurveData:
    if len(items) > 1 and not overlap:
        raise InputError(
            t"`item_loc` has {len(items)} items, but a panel per category shows only one. "
            t"Pass overlap=True for a panel per item, or score_curve=True."
        )
    ids, by_item = _select_ids(x.icc.columns, items), list(x.prob_cats.values())
    curves = [by_item[item].to_numpy().T for item in items]
    scores = [str(score) for prob in curves for score in range(len(prob))]
    if overlap:
        panels = [label for label, prob in zip(ids, curves, strict=True) for _ in prob]
        lines = _tabulate_curves(x.theta, np.vstack(curves), panel=panels, color=scores)
    else:
        lines = _tabulate_curves(x.theta, curves[0], panel=[f"Score: {score}" for score in scores])
    return _CurveData(
        lines, _format_title("Item Characteristic Curve", ids), "Probability", 1, "Category"
    )


def _select_ids(labels: pd.Index[Any], items: Ints) -> list[str]:
    ids = make_unique(labels.tolist())
    return [ids[item] for item in items]


def _format_title(subject: str, ids: list[str]) -> str:
    return f"{subject}: {ids[0]}" if len(ids) == 1 else subject


def _tabulate_curve(theta: Floats | float, values: Floats | float) -> pd.DataFrame:
    return _tabulate_curves(theta, np.atleast_2d(values))


def _tabulate_curves(theta: Floats | float, curves: Floats, **labels: list[str]) -> pd.DataFrame:
    """Return (lines, Q) `curves` as a long table, with `labels` as factors in input order."""
    n_lines, n_points = curves.shape
    factors = {
        aesthetic: pd.Categorical(names, categories=list(dict.fromkeys(names))).repeat(n_points)
        for aesthetic, names in labels.items()
    }
    return pd.DataFrame({"theta": np.tile(theta, n_lines), "value": curves.ravel(), **factors})


def _draw_curves(
    curve_data: _CurveData, layout_col: int, color: str | None, size: float, line: dict[str, Any]
) -> ggplot:
    lines, columns = curve_data.lines, check_int(layout_col, "layout_col", minimum=1)
    geom = geom_line if lines["theta"].nunique() > 1 else geom_point
    if unknown := sorted(set(line) - geom.aesthetics() - set(geom.DEFAULT_PARAMS)):
        raise InputError(t"`{unknown[0]}` is an option neither of this plot nor of `geom_line`.")
    if color is not None and not is_color_like(color):
        raise InputError(t"`line_color` is {format_value(color)}; give a name or '#RRGGBB'.")
    aesthetics = {"size": check_float(size, "line_size", above=0), **line}
    n_panels = lines["panel"].nunique() if "panel" in lines else 1
    if n_panels > _MAX_PANELS:
        raise InputError(t"`item_loc` needs {n_panels} panels; the maximum is {_MAX_PANELS}.")
    columns = min(columns, n_panels)
    figure_size = np.multiply(_INCHES_PER_PANEL, (columns, math.ceil(n_panels / columns)))
    width, height = np.clip(figure_size, _MIN_INCHES, MAX_FIGURE_INCHES).tolist()

    plot = Plot(lines, aes("theta", "value"))
    plot += labs(x="θ", y=curve_data.y_title, title=_wrap_text(curve_data.title, width))
    if "panel" in lines:
        names = {name: _wrap_text(name, width / columns) for name in lines["panel"].cat.categories}
        strips: Any = labeller(panel=names.__getitem__)  # plotnine's annotation allows only names.
        plot += facet_panels("panel", ncol=columns, labeller=strips)
    if "color" in lines:
        color_scale, legend_width = _make_color_scale(
            lines["color"].cat.categories.tolist(), curve_data.legend
        )
        plot += [geom(aes(color="color"), **aesthetics), *color_scale]
        width = min(width + legend_width, MAX_FIGURE_INCHES)
    else:
        plot += geom(**{"color": color or make_hue_palette(1)[0], **aesthetics})
    if curve_data.y_max is not None:
        plot += coord_plain(ylim=(0, curve_data.y_max))
    plot += make_default_theme(figure_size=(width, height), panel_spacing_x=0.3 / width)
    return plot


def _make_color_scale(names: list[str], title: str) -> tuple[list[Any], float]:
    """Return the colour scale and legend for `names`, and the legend's width in inches."""
    labels = [textwrap.fill(name, _MAX_LEGEND_WIDTH) for name in names]
    columns = math.ceil(len(names) / _MAX_LEGEND_ROWS)
    scale = scale_color_manual(make_hue_palette(len(names)), name=title, labels=labels)
    label_width = min(max(map(len, names)), _MAX_LEGEND_WIDTH)
    return [scale, guides(color=guide_legend(ncol=columns))], columns * (0.4 + 0.07 * label_width)


def _wrap_text(text: str, inches: float) -> str:
    return textwrap.fill(text, max(int(inches / _INCHES_PER_CHARACTER), 8))


def _add_labels(
    plot: ggplot,
    texts: tuple[str | None, ...],
    lab_size: float,
    main_size: float,
    axis_size: float,
    strip_size: float,
) -> ggplot:
    argument_names = {"x": "xlab_text", "y": "ylab_text", "title": "main_text"}
    titles = {
        label: check_str(text, name)
        for (label, name), text in zip(argument_names.items(), texts, strict=True)
        if text is not None
    }
    sizes = theme(
        axis_title=element_text(size=check_float(lab_size, "lab_size", above=0)),
        plot_title=element_text(size=check_float(main_size, "main_size", above=0)),
        axis_text=element_text(size=check_float(axis_size, "axis_size", above=0)),
        strip_text=element_text(size=check_float(strip_size, "strip_size", above=0), weight="bold"),
    )
    plot += [labs(**titles), sizes]
    return plot
