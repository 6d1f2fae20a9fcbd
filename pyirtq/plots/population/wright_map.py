"""The Wright map: persons and items on one scale."""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.checks import check_choice, check_float, check_interval, check_str
from pyirtq.core.errors import InputError
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.cuts.parsing import parse_scores
from pyirtq.cuts.ratings import InputFormat
from pyirtq.irt.parse import Fitted
from pyirtq.plots.cuts.marks import CutLabelStyle, parse_text_size
from pyirtq.plots.population import wright_items
from pyirtq.plots.population.colors import make_population_palette, parse_color, scale_alpha
from pyirtq.plots.population.wright_layers import WrightMap, WrightStyle, draw_wright_map
from pyirtq.population.cut_panels import make_single_panel
from pyirtq.population.densities import estimate_densities, tabulate_histograms
from pyirtq.population.plausible_values import Populations, PvLayout, PvMissing, parse_populations


@public
def plotWrightMap(
    items: TableLike | Fitted,
    pv_data: TableLike,
    item_col: str = "item",
    difficulty_col: str = "difficulty",
    pv_cols: VectorLike = None,
    respondent_id_col: str | None = None,
    pv_id_col: str | None = None,
    pv_value_col: str | None = None,
    weight_col: str | None = None,
    input_format: InputFormat = "auto",
    pv_missing: PvMissing = "error",
    person_geom: Literal["density", "histogram"] = "density",
    density_bw: float | None = None,
    density_adjust: float = 1,
    binwidth: float | None = None,
    item_step: float | None = None,
    item_origin: float = 0,
    person_prop: float = 0.35,
    item_size: float = 3,
    base_size: float = 11,
    font_family: str = "",
    score_label: str | None = "Score",
    score_limits: VectorLike = None,
    person_label: str | None = "Persons",
    item_label: str | None = "Items",
    title: str | None = None,
    category_col: str | None = "category",
    person_fill: str = "#DDECEB",
    person_colour: str = "#327D83",
    item_colour: str = "#293B44",
    line_colour: str = "#A7B5BD",
    cuts: object = None,
    cut_labels: VectorLike = None,
    show_cut_values: bool = True,
    cut_value_digits: int = 0,
    cut_value_size: float = 2.6,
    cut_colour: str = "#B26A3C",
    population_col: str | None = None,
    population_colors: Mapping[str, str] | None = None,
    population_alpha: float | None = None,
    *,
    D: float = 1,
) -> WrightMap:
    """Plot the distribution of persons beside the items' difficulties, on one vertical scale.

    Items are listed on rounded stages. Their names are wrapped, spaced and, if necessary, scaled
    down, so that all are visible at any figure size.

    Parameters
    ----------
    items : table, dict, labelled series or fit
        The difficulties by item name, on the scale of the plausible values; or the table of
        `compute_item_locations`. A fit or a table of item metadata stands for that table, with a
        row per threshold at a response probability of 0.5.
    pv_data, pv_cols, respondent_id_col, pv_id_col, pv_value_col, weight_col, input_format, \
pv_missing, population_col
        The plausible values and their layout, as for `population_shares`.
    item_col, difficulty_col, category_col : str
        The columns of a table of items. An item with several rows, one per threshold, is named
        with `_cat` and its category.
    person_geom : {"density", "histogram"}
    density_bw, density_adjust : float
        The bandwidth of the density, by default Silverman's rule, and a factor for it.
    binwidth : float, optional
        For the histogram; by default a round thirtieth of the plausible values' range.
    item_step, item_origin : float
        The stages lie `item_step` apart, counted from `item_origin`; 0 is no rounding. By default
        the step is a round thirtieth of the range of items and plausible values.
    person_prop : float
        The fraction of the width for the persons, from 0.1 to 0.9.
    item_size, base_size, font_family
        The size of the items' names in millimetres, of other text in points, and the font.
    score_label, person_label, item_label, title : str, optional
    score_limits : (float, float), optional
        The part of the scale to show. It changes no estimate.
    person_fill, person_colour, item_colour, line_colour, cut_colour : str
    cuts : sequence of float, one-row table or result of a cut method, optional
    cut_labels : sequence of str, optional
    show_cut_values, cut_value_digits, cut_value_size
        As for `plotPopulationCuts`.
    population_colors : dict, optional
        A colour for each population, by name.
    population_alpha : float, optional
        The opacity of the areas; by default 1, or with `population_col` at most 0.25.
    D : float
        The scaling constant of item metadata, unless `items` supplies it.

    Returns
    -------
    ggplot
        Its attribute `wright_data` holds the stages, the density or bins, and the cuts.

    Examples
    --------
    >>> from pyirtq import plotWrightMap
    >>> pvs = {"PV1": [400, 450, 500, 620], "PV2": [420, 440, 560, 580]}
    >>> plot = plotWrightMap({"M1": 448, "M2": 452, "M3": 571}, pvs, pv_cols=["PV1", "PV2"])
    >>> plot.wright_data["item_labels"]
       stage    label
    0  450.0  M1 | M2
    1  570.0       M3
    """
    geom = check_choice(person_geom, "person_geom", ("density", "histogram"))
    width = None if binwidth is None else _parse_score(binwidth, "binwidth", above=0)
    columns = getattr(items, "columns", ())
    is_selected = is_argument_passed("difficulty_col") or difficulty_col in columns
    if not is_selected and (thresholds := wright_items.tabulate_thresholds(items, D)) is not None:
        items, item_col, category_col = thresholds, "item", "category"
    item_table = wright_items.parse_items(items, item_col, difficulty_col, category_col)
    layout = PvLayout.from_arguments(locals())
    populations = parse_populations(pv_data, layout)
    palette = make_population_palette(populations, population_colors)
    colors = dict(zip(populations.draws, palette, strict=True))
    if population_alpha is None:
        population_alpha = scale_alpha(0.25, populations) if populations.is_grouped else 1
    style = WrightStyle(
        person_prop=check_float(person_prop, "person_prop", minimum=0.1, maximum=0.9),
        item_size=parse_text_size(check_float(item_size, "item_size", above=0), "item_size"),
        base_size=check_float(base_size, "base_size", above=0, maximum=100),
        font_family=check_str(font_family, "font_family"),
        score_label=_parse_label(score_label, "score_label"),
        score_limits=_parse_limits(score_limits),
        person_label=_parse_label(person_label, "person_label"),
        item_label=_parse_label(item_label, "item_label"),
        title=_parse_label(title, "title"),
        person_fill=parse_color(person_fill, "person_fill"),
        person_color=parse_color(person_colour, "person_colour"),
        item_color=parse_color(item_colour, "item_colour"),
        line_color=parse_color(line_colour, "line_colour"),
        cut_color=parse_color(cut_colour, "cut_colour"),
        cut_values=CutLabelStyle.parse(
            show_cut_values,
            cut_value_digits,
            check_float(cut_value_size, "cut_value_size", above=0),
        ),
        population_palette=colors if populations.is_grouped else None,
        population_alpha=check_float(population_alpha, "population_alpha", minimum=0, maximum=1),
    )

    origin = _parse_score(item_origin, "item_origin")
    step = _parse_item_step(item_step, item_table, populations)
    stages = wright_items.round_to_stages(item_table["difficulty"].to_numpy(), step, origin)
    positions, labels = wright_items.join_names_by_position(item_table["item"].tolist(), stages)
    if geom == "density":
        width, population = None, estimate_densities(populations, density_bw, density_adjust)
    else:
        width = width or wright_items.choose_default_step(*populations.compute_score_range())
        population = tabulate_histograms(populations, width)
    if not populations.is_grouped:
        population = population.drop(columns="population")
    data = {
        "items": item_table.assign(stage=stages),
        "item_labels": pd.DataFrame({"stage": positions, "label": labels}),
        "population": population,
        "person_geom": geom,
        "item_step": step,
        "item_origin": origin,
        "binwidth": width,
    }
    return draw_wright_map(data | _make_cut_component(cuts, cut_labels), style)


def _parse_score(value: object, name: str, **conditions: float) -> float:
    return float(parse_scores(value, name, length=1, **conditions)[0])


def _parse_label(value: object, name: str) -> str:
    return "" if value is None else check_str(value, name)


def _parse_limits(score_limits: VectorLike) -> tuple[float, float] | None:
    if score_limits is None:
        return None
    return check_interval(parse_scores(score_limits, "score_limits"), "score_limits")


def _parse_item_step(item_step: object, items: pd.DataFrame, populations: Populations) -> float:
    if item_step is not None:
        return check_float(_parse_score(item_step, "item_step"), "item_step", minimum=0)
    scores = [*items["difficulty"], *populations.compute_score_range()]
    return wright_items.choose_default_step(min(scores), max(scores))


def _make_cut_component(cuts: object, cut_labels: VectorLike) -> dict[str, Any]:
    if cuts is None:
        if cut_labels is not None:
            raise InputError(t"`cut_labels` needs `cuts`; give both or neither.")
        return {}
    table = make_single_panel(cuts, cut_labels, allow_ties=True)
    labels = table["cut_name"].tolist()
    wright_items.check_display_names(labels, "cut_labels")
    return {"cuts": pd.DataFrame({"cut": table["cut"], "label": labels})}
