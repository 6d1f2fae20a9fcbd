"""The plot of the IDM methods: ratings and cuts in a panel per rater."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from plotnine import (
    aes,
    geom_blank,
    geom_errorbarh,
    geom_rect,
    ggplot,
    labs,
    scale_x_continuous,
    scale_y_continuous,
)

from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_str
from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.cuts.idm.moving_average_result import MovingAverageCuts
from pyirtq.cuts.idm.ordinal_result import OrdinalCuts
from pyirtq.cuts.idm.result import IdmCuts, LogisticCuts
from pyirtq.cuts.ratings import InputFormat
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots._plotnine.panel_geoms import geom_panel_hlines, stat_whole_layer
from pyirtq.plots.cuts.curves import make_curve_spec
from pyirtq.plots.cuts.density_background import DensityBackground
from pyirtq.plots.cuts.facet_layout import (
    RATINGS,
    RESIDUALS,
    FacetGrid,
    LayerOptions,
    LayerSpec,
    assign_facet_row,
)
from pyirtq.plots.cuts.marks import CutLabelStyle, make_cut_layers, parse_intervals, parse_text_size
from pyirtq.plots.cuts.series import make_series_spec
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.population.view import PopulationStyle
from pyirtq.plots.style import make_default_theme, make_hue_palette
from pyirtq.population.plausible_values import PvLayout, PvMissing
from pyirtq.population.replicates import ReplicateMethod

_LABEL_MARGIN_POINTS = 9
_MAX_AXIS_LENGTH = 1e15
_PANEL_GAP_INCHES = 0.16
_ORDINAL_SUBTITLE = "Item effects = 0; the reference also sets the rater effect to 0."
_ORDINAL_CAPTION = "Points are observed proportions. A rater's curves include that rater's effect."
_DEVIATION_CAPTION = "A deviation is a proportion minus the curve; it includes the item effect."


@public
def plotCutsIDM(
    res_list: IdmCuts,
    est_col: str | None = None,
    show_raw: bool = True,
    show_smoothed: bool = True,
    show_residuals: bool = False,
    show_aggregate: bool = False,
    show_aggregate_labels: bool = True,
    show_cut_values: bool = True,
    show_item_numbers: bool = True,
    cut_value_digits: int = 0,
    item_number_size: float = 2,
    cut_value_size: float = 2.6,
    aggregate_label_size: float = 3,
    pv_data: TableLike = None,
    pv_cols: VectorLike = None,
    respondent_id_col: str | None = None,
    pv_id_col: str | None = None,
    pv_value_col: str | None = None,
    weight_col: str | None = None,
    input_format: InputFormat = "auto",
    pv_missing: PvMissing = "error",
    density_bw: float | None = None,
    density_adjust: float = 1,
    population_height: float = 0.25,
    population_fill: str = "grey50",
    population_alpha: float = 0.15,
    population_col: str | None = None,
    population_colors: VectorLike = None,
    show_percentages: bool = True,
    percentage_digits: int = 1,
    percentage_size: float = 3,
    show_population_stats: bool = True,
    population_stats_digits: int = 2,
    show_caption: bool = False,
    *,
    intervals: TableLike = None,
    show_raters: bool = True,
    jk2: Mapping[str, str] | None = None,
    replicate_weights: VectorLike = None,
    replicate_method: ReplicateMethod | None = None,
    fay_factor: float = 0.5,
) -> ggplot:
    """Draw each rater's ratings against item difficulty, with the fitted lines and the cuts.

    For `computeCutsIDM` a panel shows the ratings in grey, their moving average in dashed blue
    and the isotonic fit in red. For the logistic methods it shows the proportion of ratings above
    each boundary and the fitted curve, dotted outside the range of the panel's items.
    `result.plot(...)` is equivalent.

    Parameters
    ----------
    res_list : MaptCuts, MovingAverageCuts or OrdinalCuts
        The result of `computeCutsIDMMAPT`, `computeCutsIDM` or `computeCutsIDMOrdinal`.
    est_col : str, optional
        The name of the scale in the x axis title; by default the name of their column.
    show_raw : bool
        Whether to draw the ratings, or their proportions.
    show_smoothed : bool
        Whether to draw the moving average.
    show_residuals : bool
        Whether to add a panel of residuals for each rater.
    show_aggregate : bool
        Whether to add a panel with the cuts of `cuts_summary`. It is the only panel of a result
        without raters' cuts.
    show_aggregate_labels : bool
        Whether to name the raters' lines in the moving-average method's aggregate panel.
    show_cut_values : bool
        Whether to write each cut's value beside its line.
    show_item_numbers : bool
        Whether to number the ratings of the moving-average method, where space permits.
    cut_value_digits : int
        Decimals of the cuts' values. If omitted, enough to distinguish them.
    item_number_size, cut_value_size, aggregate_label_size : float
        Sizes of text in millimetres, as in ggplot2.
    pv_data : table, optional
        Plausible values, whose distribution is drawn behind the ratings.
    pv_cols, respondent_id_col, pv_id_col, pv_value_col, weight_col, input_format, pv_missing
        How to read `pv_data`, as in `plotPopulationCuts`.
    density_bw, density_adjust : float
        The bandwidth of the distribution, and a factor for it.
    population_height : float
        The height of the distribution's peak, as a fraction of the y axis.
    population_fill, population_alpha, population_col, population_colors
        The populations and their style, as in `plotPopulationCuts`.
    show_percentages, percentage_digits, percentage_size
        Whether and how to write the population's percentage in each level.
    show_population_stats, population_stats_digits
        Whether and how to give the population's mean and SD.
    show_caption : bool
        Whether to explain the distribution and the ordinal curves below the plot.
    intervals : pandas.DataFrame, optional
        The result of `cut_intervals`, drawn as bands in the aggregate panel, which is then shown.
    show_raters : bool
        Whether to draw the raters' panels. Without them the aggregate panel stands alone.
    jk2, replicate_weights, replicate_method, fay_factor
        The sampling design, as for `population_shares`. With one, the numbers get standard errors.

    Returns
    -------
    plotnine.ggplot

    Examples
    --------
    >>> from pyirtq import computeCutsIDMMAPT, load_rating_panel, plotCutsIDM
    >>> plot = plotCutsIDM(computeCutsIDMMAPT(load_rating_panel()), show_aggregate=True)
    >>> plot.labels.x
    'Item difficulty (est)'
    """
    if not isinstance(result := res_list, IdmCuts):
        raise InputError(
            t"`res_list` is a {type(res_list).__name__}; pass the result of `computeCutsIDM`, "
            t"`computeCutsIDMMAPT` or `computeCutsIDMOrdinal`. Other results have a `plot` method."
        )
    scale_name = result.get_scale_name() if est_col is None else check_str(est_col, "est_col")
    options = LayerOptions(
        raters=check_bool(show_raters, "show_raters"),
        raw=check_bool(show_raw, "show_raw"),
        smoothed=check_bool(show_smoothed, "show_smoothed"),
        residuals=check_bool(show_residuals, "show_residuals"),
        aggregate_labels=check_bool(show_aggregate_labels, "show_aggregate_labels"),
        item_numbers=check_bool(show_item_numbers, "show_item_numbers"),
        item_number_size=parse_text_size(item_number_size, "item_number_size"),
        aggregate_label_size=parse_text_size(aggregate_label_size, "aggregate_label_size"),
    )
    label_style = CutLabelStyle.parse(show_cut_values, cut_value_digits, cut_value_size)
    aggregate = check_bool(show_aggregate, "show_aggregate") or intervals is not None
    cuts = result.tabulate_panel_cuts(raters=options.raters, aggregate=aggregate)
    bars = None if intervals is None else parse_intervals(intervals, cuts)
    style = PopulationStyle.from_arguments(locals())
    background = None
    if pv_data is not None:
        layout = PvLayout.from_arguments(locals())
        background = DensityBackground(
            pv_data, layout, density_bw, density_adjust, style, population_height
        )

    plot = _draw_panels(result, cuts, bars, options, label_style, background)

    plot += labs(x=f"Item difficulty ({scale_name})")
    return _add_ordinal_notes(plot, result, options, style.show_caption)


plot_result.register(IdmCuts, plotCutsIDM)


def _draw_panels(
    result: IdmCuts,
    cuts: pd.DataFrame,
    bars: pd.DataFrame | None,
    options: LayerOptions,
    label_style: CutLabelStyle,
    background: DensityBackground | None,
) -> ggplot:
    grid = FacetGrid(len(cuts["panel"].cat.categories), options.residuals)
    extra_limits: list[Any] = [] if bars is None else [bars["lower"], bars["upper"]]
    extra_limits += [] if background is None else [background.score_range]
    x_limits = _compute_x_limits(
        np.concatenate([result.get_ratings().est, cuts["cut"], *extra_limits])
    )
    span = x_limits[1] - x_limits[0]
    spec = _make_layer_spec(result, cuts, options, x_limits)
    low, high = spec.y_limits
    # Reserve space for the cut labels above the data.
    label_fraction = min(
        (label_style.compute_height(cuts, span) + spec.overhang + _LABEL_MARGIN_POINTS)
        / grid.panel_height_points,
        0.5,
    )
    top = high + (high - low) * label_fraction / (1 - label_fraction)
    width, height = grid.compute_figure_size(cuts)

    plot = Plot() if background is None else background.make_base_plot(spec.y_limits, row=RATINGS)
    plot += _make_axis_layers(cuts, spec, options, x_limits, top)
    plot += spec.layers + _make_interval_layers(bars, spec.y_limits)
    plot += make_cut_layers(
        cuts, label_style, top=top, span=span, other_colors=spec.colors, row=RATINGS
    )
    plot += [
        grid.make_facets(spec.row_titles),
        scale_x_continuous(expand=(0.05, 0, spec.right_margin, 0)),
        scale_y_continuous(breaks=spec.y_breaks.tolist(), labels=spec.y_labels, expand=(0.03, 0)),
        labs(y=spec.y_title),
        make_default_theme(figure_size=(width, height), panel_spacing=_PANEL_GAP_INCHES / width),
    ]
    if background is None:
        return plot
    return background.annotate_plot(
        plot, cuts, 1 if grid.is_stacked else grid.shape[0], row=RATINGS
    )


def _compute_x_limits(values: Floats) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = 0 if low < high else max(0.5, abs(low) / 100)
    if max(-low, high) > _MAX_AXIS_LENGTH or high - low + margin < 1 / _MAX_AXIS_LENGTH:
        raise InputError(
            t"`res_list` would take an axis from {low:g} to {high:g}, which is too extreme to "
            t"draw. Check the items' difficulties, or put them on another scale."
        )
    return low - margin, high + margin


def _make_layer_spec(
    result: IdmCuts, cuts: pd.DataFrame, options: LayerOptions, x_limits: tuple[float, float]
) -> LayerSpec:
    if isinstance(result, MovingAverageCuts):
        return make_series_spec(result, cuts, options)
    assert isinstance(result, LogisticCuts)
    # An ordinal curve excludes the item effects, so the distance to it is not a residual.
    residual_title = "Deviation" if isinstance(result, OrdinalCuts) else "Residual"
    return make_curve_spec(result, cuts, options, x_limits, residual_title)


def _make_axis_layers(
    cuts: pd.DataFrame,
    spec: LayerSpec,
    options: LayerOptions,
    x_limits: tuple[float, float],
    top: float,
) -> list[Any]:
    """Return blank layers at the axis limits, so that every panel is drawn on the same axes."""
    panels = cuts["panel"].unique()

    def make_limits_layer(y_limits: tuple[float, float], row: str) -> geom_blank:
        x, y = np.tile([x_limits, y_limits], len(panels))
        corners = pd.DataFrame({"panel": panels.repeat(2), "x": x, "y": y}, copy=False)
        return geom_blank(aes("x", "y"), assign_facet_row(corners, row), stat=stat_whole_layer)

    layers = [make_limits_layer((spec.y_limits[0], top), RATINGS)]
    if not options.residuals:
        return layers
    zero = assign_facet_row(pd.DataFrame({"y": [0.0]}), RESIDUALS)
    axis = geom_panel_hlines(aes(yintercept="y"), zero, size=0.4, color="#8C8C8C")
    return [*layers, make_limits_layer(spec.residual_limits, RESIDUALS), axis]


def _make_interval_layers(bars: pd.DataFrame | None, y_limits: tuple[float, float]) -> list[Any]:
    """Return a band per interval, and error bars at distinct heights since bands may overlap."""
    if bars is None or bars.empty:
        return []
    low, high = y_limits
    names = bars["cut_name"].cat
    heights = low + (high - low) * (names.codes + 0.5) / len(names.categories)
    bars = assign_facet_row(bars.assign(y=heights))
    # The fill scale is used by the populations.
    fills = np.array(make_hue_palette(len(names.categories)))[names.codes].tolist()
    band = aes(xmin="lower", xmax="upper", ymin=low, ymax=high)
    bar = aes(xmin="lower", xmax="upper", y="y", color="cut_name")
    return [
        geom_rect(band, bars, fill=fills, alpha=0.13),
        geom_errorbarh(bar, bars, height=(high - low) / 25, size=1.2, show_legend=False),
    ]


def _add_ordinal_notes(
    plot: ggplot, result: IdmCuts, options: LayerOptions, show_caption: bool
) -> ggplot:
    if not isinstance(result, OrdinalCuts):
        return plot
    plot += labs(subtitle="\n".join(filter(None, [plot.labels.subtitle, _ORDINAL_SUBTITLE])))
    if show_caption:
        lines = [
            plot.labels.caption,
            _ORDINAL_CAPTION,
            _DEVIATION_CAPTION if options.residuals else "",
        ]
        plot += labs(caption="\n".join(filter(None, lines)))
    return plot
