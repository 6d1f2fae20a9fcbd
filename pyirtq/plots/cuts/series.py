"""The layers of `plotCutsIDM` for the moving-average method: each rater's series of ratings."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from mizani.palettes import hue_pal
from plotnine import aes, geom_segment

from pyirtq.core.types import Floats
from pyirtq.cuts.idm.levels import format_stage_label
from pyirtq.cuts.idm.moving_average_result import MovingAverageCuts
from pyirtq.plots._plotnine.label_layout import make_separated_text
from pyirtq.plots._plotnine.panel_geoms import geom_panel_dots, geom_panel_hlines, geom_panel_paths
from pyirtq.plots._plotnine.point_labels import geom_point_numbers
from pyirtq.plots.cuts.facet_layout import (
    RATINGS,
    RESIDUALS,
    LayerOptions,
    LayerSpec,
    assign_facet_row,
    make_constant_column,
)

_MAX_TICKS = 12
_MAX_NAME_LENGTH = 18


def make_series_spec(
    result: MovingAverageCuts, cuts: pd.DataFrame, options: LayerOptions
) -> LayerSpec:
    """Return the layers of `result` for the panel table `cuts`."""
    rater, raters = pd.factorize(result.plot_data["person"])
    series = assign_facet_row(result.plot_data.assign(rater=rater))
    low, high = _compute_limits(
        np.append(series["stage_raw"].to_numpy(), series["stage_sm"].to_numpy())
    )
    boundaries = pd.DataFrame(
        {"y": [boundary for boundary in result.boundaries if low <= boundary <= high]}
    )
    layers = _make_optional_layer(
        geom_panel_hlines,
        aes(yintercept="y"),
        assign_facet_row(boundaries),
        linetype="dashed",
        color="#999999",
    )
    titles = cuts["panel"].cat.categories
    if options.raters:
        rater_panels = pd.Categorical(raters, titles).take(rater)
        layers += _make_rater_layers(series.assign(panel=rater_panels), options)
    has_mean = not options.raters or len(titles) > len(result.cuts_per_person)
    colors: dict[str, str] = {}
    if has_mean:
        # The names of cuts start with "cut", so these can share their colour scale.
        aggregate_series = series.assign(
            line="rater " + series["person"],
            panel=make_constant_column(titles[-1], cuts["panel"].dtype, len(series)),
        )
        lines = aggregate_series["line"].unique()
        colors = dict(zip(lines, hue_pal(h=0, c=80, l=55)(len(lines)), strict=True))
        layers += _make_mean_layers(aggregate_series.dropna(subset="stage_iso"), options)

    residual_limits = _compute_limits(np.append(series["stage_resid"].to_numpy(), 0))
    y_min = min(low, residual_limits[0]) if options.residuals else low
    y_max = max(high, residual_limits[1]) if options.residuals else high
    ticks = np.asarray(
        MaxNLocator(_MAX_TICKS, integer=True, min_n_ticks=1).tick_values(y_min, y_max)
    )
    ticks = ticks[ticks <= y_max]
    levels = (
        None if options.residuals or result.rating_labels is None else list(result.rating_labels)
    )
    has_item_numbers = options.raters and options.raw and options.item_numbers
    return LayerSpec(
        layers=layers,
        y_limits=(low, high),
        residual_limits=residual_limits,
        y_title="Level / residual" if options.residuals else "Level",
        y_breaks=ticks,
        y_labels=[format_stage_label(tick, levels) for tick in ticks],
        row_titles={RATINGS: "Ratings", RESIDUALS: "Residuals"},
        right_margin=0.2 if has_mean and options.aggregate_labels else 0.08,
        overhang=options.item_number_size + 2 if has_item_numbers else 0,
        colors=colors,
    )


def _compute_limits(values: Floats) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def _make_optional_layer(
    geom: Any, mapping: aes, data: pd.DataFrame, **aesthetics: Any
) -> list[Any]:
    """Return a list with the `geom` layer, or an empty list if `data` has no rows."""
    return [geom(mapping, data, show_legend=False, **aesthetics)] if len(data) else []


def _make_line_layer(series: pd.DataFrame, column: str, **aesthetics: Any) -> list[Any]:
    """Return a line per rater through `column` of `series`, skipping missing values."""
    rater, valid_mask = series["rater"].to_numpy(), ~np.isnan(series[column].to_numpy())
    points = series[valid_mask & (np.bincount(rater, valid_mask)[rater] > 1)]
    mapping = aes(
        "est", column, group="person", **({} if "color" in aesthetics else {"color": "line"})
    )
    return _make_optional_layer(geom_panel_paths, mapping, points, **aesthetics)


def _make_rater_layers(series: pd.DataFrame, options: LayerOptions) -> list[Any]:
    rated = series[series["stage_raw"].notna().to_numpy()]
    layers = []
    if options.raw:
        layers += _make_line_layer(series, "stage_raw", size=0.3, color="#737373", alpha=0.7)
        layers.append(geom_panel_dots(aes("est", "stage_raw"), rated, alpha=0.35, size=1))
    layers += _make_line_layer(series, "stage_iso", size=1, color="red")
    if options.smoothed:
        layers += _make_line_layer(
            series, "stage_sm", size=0.5, color="blue", alpha=0.8, linetype=(0, (3, 3))
        )
    if options.raw and options.item_numbers and options.item_number_size:
        mapping = aes("est", "stage_raw", label="item_position")
        layers.append(
            geom_point_numbers(mapping, rated, size=options.item_number_size, color="#595959")
        )
    if options.residuals:
        mapping = aes(x="est", xend="est", y=0, yend="stage_resid")
        layers.append(
            geom_segment(mapping, assign_facet_row(rated, RESIDUALS), size=0.4, color="#595959")
        )
    return layers


def _make_mean_layers(fitted: pd.DataFrame, options: LayerOptions) -> list[Any]:
    """Return every rater's isotonic fit, labelled at the right edge."""
    layers = _make_line_layer(fitted, "stage_iso", size=0.5, alpha=0.85)
    if options.aggregate_labels and options.aggregate_label_size:
        last_points = fitted.drop_duplicates("person", keep="last")
        names = [textwrap.fill(name, _MAX_NAME_LENGTH) for name in last_points["person"]]
        layers += _make_optional_layer(
            make_separated_text,
            aes("est", "stage_iso", label="name", color="line"),
            last_points.assign(est=fitted["est"].max(), name=names),
            along="y",
            offset=(3, 0),
            ha="left",
            size=options.aggregate_label_size,
            background_color="#FFFFFFD0",
        )
    return layers
