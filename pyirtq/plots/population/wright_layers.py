"""The layers of a Wright map: persons in the left panel, items in the right."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from mizani.breaks import breaks_extended

from pyirtq.plots._plotnine.base import Plot, coord_plain
from pyirtq.plots._plotnine.panel_geoms import IDENTITY_PARAMS, geom_panel_hlines, geom_panel_vlines
from pyirtq.plots._plotnine.panels import facet_panel_grid
from pyirtq.plots.cuts.facet_layout import make_constant_column
from pyirtq.plots.cuts.marks import CutLabelStyle
from pyirtq.plots.population.colors import wrap_legend_label
from pyirtq.plots.population.wright_items import join_names_by_position
from pyirtq.plots.population.wright_names import make_names_layer
from pyirtq.plots.style import MAX_FIGURE_INCHES, make_default_theme

_SIDES = pd.CategoricalDtype(["persons", "items"])
_CHARACTER_INCHES_PER_POINT = 0.58 / 72
_AXIS_INCHES = 0.9


class WrightMap(Plot):
    """A Wright map.

    Attributes
    ----------
    wright_data : dict
        The plotted data: the tables `items`, `item_labels` and `population`; `person_geom`,
        `item_step`, `item_origin` and `binwidth`; and the table `cuts` if there are any.
    """

    wright_data: dict[str, Any]


@dataclass(frozen=True)
class WrightStyle:
    """The validated style options of a Wright map. Text sizes are in points."""

    person_prop: float
    item_size: float
    base_size: float
    font_family: str
    score_label: str
    score_limits: tuple[float, float] | None
    person_label: str
    item_label: str
    title: str
    person_fill: str
    person_color: str
    item_color: str
    line_color: str
    cut_color: str
    cut_values: CutLabelStyle
    population_palette: dict[str, str] | None
    population_alpha: float


def draw_wright_map(data: dict[str, Any], style: WrightStyle) -> WrightMap:
    """Return the Wright map of `data`, which is stored as its attribute `wright_data`."""
    outlines = _compute_outlines(data["population"])
    cuts = data.get("cuts")
    scores = [outlines["y"], data["items"]["difficulty"], data["items"]["stage"]]
    all_scores = np.concatenate(scores if cuts is None else [*scores, cuts["cut"]])
    margin = 0.04 * max(np.ptp(all_scores), 1)
    limits = style.score_limits or (all_scores.min() - margin, all_scores.max() + margin)
    stages = data["item_labels"].rename(columns={"stage": "y"})
    x_limits = pd.DataFrame(
        {"side": pd.Categorical.from_codes([0, 0, 1, 1], dtype=_SIDES), "x": [-1.05, 0, 0, 1]}
    )
    width, height = _compute_figure_size(style, stages["label"])
    legend, legend_inches = _make_legend(style, width)
    headings: Any = p9.labeller(side=lambda side: _format_heading(side, style, width))

    plot = WrightMap()
    plot.wright_data = data
    plot += [
        p9.geom_blank(p9.aes("x"), x_limits, **IDENTITY_PARAMS),
        _make_person_layer(outlines, style),
        *legend,
        geom_panel_vlines(xintercept=0, color=style.line_color, size=0.6),
        *([] if cuts is None else _make_cut_layers(cuts, style, span=limits[1] - limits[0])),
        make_names_layer(
            _assign_side("items", stages), style.item_size, style.item_color, style.line_color
        ),
        # Each panel shows its half of these dots.
        p9.geom_point(
            p9.aes(0, "y"), stages, color=style.person_color, size=2, stroke=0, **IDENTITY_PARAMS
        ),
        facet_panel_grid(
            cols="side",
            scales="free_x",
            space={"x": [style.person_prop, 1 - style.person_prop], "y": [1]},
            labeller=headings,
        ),
        p9.scale_x_continuous(breaks=[]),
        p9.scale_y_continuous(breaks=breaks_extended(n=9)(limits)),
        coord_plain(ylim=limits, expand=False),
        p9.labs(
            y=style.score_label, title=_wrap_text(style.title, width, 1.2 * style.base_size) or None
        ),
        _make_theme(style, (width, min(height + legend_inches, MAX_FIGURE_INCHES))),
    ]
    return plot


def _assign_side(side: str, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(side=make_constant_column(side, _SIDES, len(table)))


def _compute_outlines(population: pd.DataFrame) -> pd.DataFrame:
    """Return the vertices `x` and `y` of each density curve or histogram in `population`."""
    x = -population["density"].to_numpy() / population["density"].max()
    if "score" in population:
        return population.assign(x=x, y=population["score"])
    # Bars of several populations would overlap, so these are drawn as step outlines.
    baseline_factor = 1 if "population" in population else 0
    return population.iloc[np.arange(len(x)).repeat(4)].assign(
        x=np.outer(x, [baseline_factor, 1, 1, baseline_factor]).ravel(),
        y=population[["lower", "lower", "upper", "upper"]].to_numpy().ravel(),
    )


def _make_person_layer(outlines: pd.DataFrame, style: WrightStyle) -> p9.geom_polygon:
    colors = style.population_palette
    # Each polygon is closed along the axis, at the y of its first and last vertex.
    vertex_indices = np.arange(len(outlines)).reshape(len(colors or [None]), -1)
    vertices = outlines.take(np.pad(vertex_indices, [(0, 0), (1, 1)], "edge").ravel())
    x = np.pad(outlines["x"].to_numpy()[vertex_indices], [(0, 0), (1, 1)]).ravel()
    return p9.geom_polygon(
        p9.aes("x", "y", fill="population", color="population") if colors else p9.aes("x", "y"),
        _assign_side("persons", vertices.reset_index(drop=True).assign(x=x)),
        alpha=style.population_alpha,
        size=0.6,
        **IDENTITY_PARAMS,
        **({} if colors else {"fill": style.person_fill, "color": style.person_color}),
    )


def _make_legend(style: WrightStyle, width: float) -> tuple[list[Any], float]:
    """Return the population scales, with as many columns as fit in `width`, and their height."""
    if not (colors := style.population_palette):
        return [], 0
    legend_labels = list(map(wrap_legend_label, colors))
    character_count = max(len(line) for key in legend_labels for line in key)
    key_inches = 0.4 + character_count * _CHARACTER_INCHES_PER_POINT * 0.8 * style.base_size
    n_columns = int(np.clip((width - 2 * _AXIS_INCHES) // key_inches, 1, len(legend_labels)))
    scale_options = {
        "name": "Population",
        "limits": list(colors),
        "labels": list(map("\n".join, legend_labels)),
    }
    scale_classes: list[Any] = [p9.scale_fill_manual, p9.scale_color_manual]
    row_inches = 0.1 + max(map(len, legend_labels)) * style.base_size / 72
    scales = [
        scale(colors, **scale_options, guide=p9.guide_legend(ncol=n_columns))
        for scale in scale_classes
    ]
    return scales, row_inches * math.ceil(len(legend_labels) / n_columns)


def _format_heading(side: str, style: WrightStyle, width: float) -> str:
    label, width_fraction = style.person_label, style.person_prop
    if side == "items":
        label, width_fraction = style.item_label, 1 - width_fraction
    return _wrap_text(label, width_fraction * width, style.base_size) or " "


def _wrap_text(text: str, inches: float, size: float) -> str:
    """Wrap bold `text` of `size` points to a width of `inches`."""
    character_count = max(int(0.75 * inches / (_CHARACTER_INCHES_PER_POINT * size)), 12)
    return "\n".join(textwrap.fill(line, character_count) for line in text.splitlines())


def _make_cut_layers(cuts: pd.DataFrame, style: WrightStyle, span: float) -> list[Any]:
    positions, labels = join_names_by_position(cuts["label"].tolist(), cuts["cut"].to_numpy())
    if style.cut_values.is_visible:
        values = style.cut_values.format_cuts(positions, [0] * len(positions), span)
        labels = [f"{label}: {value}" for label, value in zip(labels, values, strict=True)]
    lines = _assign_side("persons", pd.DataFrame({"y": positions, "label": labels}))
    return [
        geom_panel_hlines(p9.aes(yintercept="y"), lines, color=style.cut_color, size=0.8),
        make_names_layer(
            lines, style.cut_values.size, style.cut_color, style.cut_color, has_background=True
        ),
    ]


def _compute_figure_size(style: WrightStyle, labels: pd.Series[str]) -> tuple[float, float]:
    """Return the width and height in inches, which grow with the number and length of `labels`."""
    lengths = labels.str.len().to_numpy() * _CHARACTER_INCHES_PER_POINT * style.item_size
    width = np.clip((lengths.max() + 0.4) / (1 - style.person_prop) + _AXIS_INCHES, 6.5, 12)
    n_lines = np.ceil(lengths / ((width - _AXIS_INCHES) * (1 - style.person_prop))).sum()
    height = np.clip(1.5 + n_lines * style.item_size * 1.6 / 72, 7, 12)
    return float(width), float(height)


def _make_theme(style: WrightStyle, inches: tuple[float, float]) -> p9.theme:
    return make_default_theme(
        style.base_size,
        style.font_family,
        figure_size=inches,
        text=p9.element_text(color=style.item_color),
        plot_title=p9.element_text(weight="bold", ha="left"),
        strip_text=p9.element_text(size=style.base_size, weight="bold", color=style.item_color),
        axis_text_x=p9.element_blank(),
        axis_title_x=p9.element_blank(),
        panel_grid_major_x=p9.element_blank(),
        panel_grid_minor=p9.element_blank(),
        panel_spacing=0,
        legend_position="bottom",
        legend_text=p9.element_text(ma="left"),
    )
