"""The distributions of one or more populations, divided by cut scores."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from plotnine import aes, after_scale, geom_blank, labs, scale_y_continuous

from pyirtq.core.calls import public
from pyirtq.core.checks import check_str
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.cuts.ratings import InputFormat
from pyirtq.cuts.result import CutsResult, check_cuts_result
from pyirtq.plots._plotnine.panel_geoms import geom_panel_areas
from pyirtq.plots._plotnine.percentage_band import PopulationPlot
from pyirtq.plots.cuts.facet_layout import FacetGrid
from pyirtq.plots.cuts.marks import CutLabelStyle, make_cut_layers
from pyirtq.plots.population.view import PopulationStyle, PopulationView
from pyirtq.plots.style import make_default_theme
from pyirtq.population.cut_panels import CutSelection, make_single_panel, select_panels
from pyirtq.population.plausible_values import PvLayout, PvMissing
from pyirtq.population.replicates import ReplicateMethod


@public
def plotPopulationCuts(
    cuts: object,
    pv_data: TableLike,
    pv_cols: VectorLike = None,
    respondent_id_col: str | None = None,
    pv_id_col: str | None = None,
    pv_value_col: str | None = None,
    weight_col: str | None = None,
    input_format: InputFormat = "auto",
    pv_missing: PvMissing = "error",
    density_bw: float | None = None,
    density_adjust: float = 1,
    cut_labels: VectorLike = None,
    est_col: str | None = None,
    show_cut_values: bool = True,
    cut_value_digits: int = 0,
    cut_value_size: float = 2.6,
    population_fill: VectorLike = "grey50",
    population_alpha: float = 0.25,
    population_col: str | None = None,
    population_colors: Mapping[str, str] | None = None,
    show_percentages: bool = True,
    percentage_digits: int = 1,
    percentage_size: float = 3,
    show_population_stats: bool = True,
    population_stats_digits: int = 2,
    show_caption: bool = False,
    *,
    jk2: Mapping[str, str] | None = None,
    replicate_weights: VectorLike = None,
    replicate_method: ReplicateMethod | None = None,
    fay_factor: float = 0.5,
) -> PopulationPlot:
    """Plot each population's density with cut scores, and the percentage in each level.

    Parameters
    ----------
    cuts : sequence of float, one-row table or result of a cut method
        Increasing cut scores on the scale of the plausible values.
    pv_data, pv_cols, respondent_id_col, pv_id_col, pv_value_col, weight_col, input_format, \
pv_missing
        The plausible values and their layout, as for `population_shares`.
    density_bw : float, optional
        The bandwidth of the densities. By default Silverman's rule, averaged over all draws.
    density_adjust : float
        A factor for the bandwidth.
    cut_labels : sequence of str, optional
        The cuts' names in the legend.
    est_col : str, optional
        The name of the scale, for the axis title.
    show_cut_values, cut_value_digits, cut_value_size
        Whether to write the cuts' values, with how many decimals, and how large in millimetres.
        Unless `cut_value_digits` is given, there are enough decimals to distinguish the cuts.
    population_fill : str or sequence of str
        One colour, or one per population. Unless it is given, populations get a colour each.
    population_alpha : float
        The opacity of the areas. Unless it is given, it decreases with more than four populations.
    population_col : str, optional
        The column of population labels.
    population_colors : dict, optional
        A colour for each population, by name. It overrides `population_fill`.
    show_percentages, percentage_digits, percentage_size
        Whether to write the percentages, with how many decimals, and how large in millimetres.
    show_population_stats, population_stats_digits
        Whether to give each population's mean and SD, and with how many decimals.
    show_caption : bool
        Whether to explain the numbers below the plot.
    jk2, replicate_weights, replicate_method, fay_factor
        The sampling design, as for `population_shares`. With one, the numbers get standard errors.

    Returns
    -------
    ggplot
        Its attribute `population_percentages` holds the unrounded percentages.

    Examples
    --------
    >>> from pyirtq import plotPopulationCuts
    >>> pvs = {"PV1": [400, 450, 500, 620], "PV2": [420, 440, 560, 580], "w": [1, 2, 3, 4]}
    >>> plot = plotPopulationCuts([450, 550], pvs, ["PV1", "PV2"], weight_col="w")
    >>> plot.population_percentages["percentage"].round(1).tolist()
    [20.0, 25.0, 55.0]
    """
    table = make_single_panel(cuts, cut_labels)
    layout = PvLayout.from_arguments(locals())
    style = PopulationStyle.from_arguments(locals())
    label_style = CutLabelStyle.parse(show_cut_values, cut_value_digits, cut_value_size)
    view = PopulationView(pv_data, layout, density_bw, density_adjust, style)
    plot = _draw_densities(view, table, label_style, est_col)
    percentages = plot.population_percentages
    if percentages is None:
        percentages = view.tabulate_percentages(table)
    plot.population_percentages = percentages.drop(columns="panel")
    return plot


@public
def plotPopulationCutsIDM(
    res_list: CutsResult,
    pv_data: TableLike,
    pv_cols: VectorLike = None,
    respondent_id_col: str | None = None,
    pv_id_col: str | None = None,
    pv_value_col: str | None = None,
    weight_col: str | None = None,
    input_format: InputFormat = "auto",
    pv_missing: PvMissing = "error",
    density_bw: float | None = None,
    density_adjust: float = 1,
    cut_selection: CutSelection = "mean",
    est_col: str | None = None,
    show_cut_values: bool = True,
    cut_value_digits: int = 0,
    cut_value_size: float = 2.6,
    population_fill: VectorLike = "grey50",
    population_alpha: float = 0.25,
    population_col: str | None = None,
    population_colors: Mapping[str, str] | None = None,
    show_percentages: bool = True,
    percentage_digits: int = 1,
    percentage_size: float = 3,
    show_population_stats: bool = True,
    population_stats_digits: int = 2,
    show_caption: bool = False,
    *,
    jk2: Mapping[str, str] | None = None,
    replicate_weights: VectorLike = None,
    replicate_method: ReplicateMethod | None = None,
    fay_factor: float = 0.5,
) -> PopulationPlot:
    """Plot each population's density with the cuts of a panel of raters.

    Parameters
    ----------
    res_list : result of a cut method
        The result of any cut method. Angoff cuts must be abilities.
    pv_data, pv_cols, respondent_id_col, pv_id_col, pv_value_col, weight_col, input_format, \
pv_missing
        The plausible values and their layout, as for `population_shares`.
    density_bw : float, optional
        The bandwidth of the densities. By default Silverman's rule, averaged over all draws.
    density_adjust : float
        A factor for the bandwidth.
    cut_selection : {"mean", "individual", "both"}
        One panel with the main cuts, a panel per rater, or both.
    est_col : str, optional
        The name of the scale, for the axis title; by default that of the result's difficulties.
    show_cut_values, cut_value_digits, cut_value_size, show_percentages, percentage_digits, \
percentage_size, show_population_stats, population_stats_digits, show_caption
        The text annotations, as for `plotPopulationCuts`.
    population_fill, population_alpha, population_col, population_colors
        The populations and their style, as for `plotPopulationCuts`.
    jk2, replicate_weights, replicate_method, fay_factor
        The sampling design, as for `population_shares`. With one, the numbers get standard errors.

    Returns
    -------
    ggplot
        If percentages are shown, its attribute `population_percentages` holds them unrounded.

    Examples
    --------
    >>> from pyirtq import computeCutsIDM, plotPopulationCutsIDM
    >>> ratings = {"est": [400, 450, 500, 550, 600], "Rater1": [1, 1, 2, 2, 2]}
    >>> pvs = {"PV1": [400, 450, 500, 620], "PV2": [420, 440, 560, 580]}
    >>> plot = plotPopulationCutsIDM(computeCutsIDM(ratings, 1.5), pvs, ["PV1", "PV2"])
    >>> plot.population_percentages["percentage"].tolist()
    [50.0, 50.0]
    """
    result = check_cuts_result(res_list, "res_list")
    table = select_panels(result, cut_selection)
    layout = PvLayout.from_arguments(locals())
    style = PopulationStyle.from_arguments(locals())
    label_style = CutLabelStyle.parse(show_cut_values, cut_value_digits, cut_value_size)
    view = PopulationView(pv_data, layout, density_bw, density_adjust, style)
    return _draw_densities(
        view, table, label_style, result.get_scale_name() if est_col is None else est_col
    )


def _draw_densities(
    view: PopulationView, cuts: pd.DataFrame, label_style: CutLabelStyle, est_col: str | None
) -> PopulationPlot:
    x_title = "Score" if est_col is None else f"Score ({check_str(est_col, 'est_col')})"
    grid = FacetGrid(cuts["panel"].nunique(), residuals=False)
    span = float(np.ptp([*view.score_range, *cuts["cut"].dropna()]))
    # Reserve space for the cut labels above the maximum density.
    label_fraction = min(
        label_style.compute_height(cuts, span) / grid.panel_height_points + 0.05, 0.5
    )
    top = view.densities["density"].max() / (1 - label_fraction)

    plot = PopulationPlot()
    plot += [
        geom_panel_areas(
            aes("score", ymin=0, ymax="density", fill="population", color=after_scale("fill")),
            view.densities,
            alpha=view.alpha,
            size=0.5,
            show_legend={"color": False},
        ),
        # plotnine omits a panel without data, such as that of a rater without cuts.
        geom_blank(data=cuts[["panel"]]),
        *make_cut_layers(cuts, label_style, top=0.99 * top, span=span),
        grid.make_facets({}),
        scale_y_continuous(limits=(0, top), expand=(0, 0)),
        labs(x=x_title, y="Population density"),
        make_default_theme(figure_size=grid.compute_figure_size(cuts)),
    ]
    note = "Densities are averaged over the plausible values; each has an area of one."
    return view.add_annotations(plot, cuts, [note], 0, grid.shape[0])
