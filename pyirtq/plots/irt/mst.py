"""The information curves of a panel's modules, with the cuts between them."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd
import plotnine as p9

from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_choice, check_interval
from pyirtq.core.errors import InputError
from pyirtq.core.types import VectorLike
from pyirtq.mst.find_cut import FindCut
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.style import MAX_FIGURE_INCHES, make_default_theme, make_hue_palette

_LINE_STYLES = {
    "cut": ("black", "solid", "solid black: selected cut"),
    "unselected": ("#7F7F7F", "dashed", "dashed grey: other proper crossing"),
    "anomalous": ("firebrick", "dashed", "dashed red: anomalous crossing"),
}


@plot_result.register(FindCut)
@public
def plot_find_cut(
    x: FindCut,
    theta_range: VectorLike = None,
    show_anomalous: bool = True,
    label_cuts: bool = True,
    layout: Literal["vertical", "horizontal"] = "vertical",
) -> p9.ggplot:
    """Draw each stage's information curves, with a line at every crossing.

    Parameters
    ----------
    x : FindCut
    theta_range : pair, optional
        The horizontal axis; by default the range that was searched.
    show_anomalous : bool
        Mark the crossings above which the harder module is less informative.
    label_cuts : bool
        Write each cut's value beside it.
    layout : {"vertical", "horizontal"}
        The stages below or beside one another.
    """
    limits = tuple(x.tif_data["theta"].agg(["min", "max"]))
    if theta_range is not None:
        limits = check_interval(theta_range, "theta_range")
    curves = x.tif_data[x.tif_data["theta"].between(*limits)]
    if curves["theta"].nunique() < 2:
        raise InputError(t"`theta_range` contains fewer than two points of the grid; widen it.")
    crossings = pd.DataFrame(_iterate_crossings(x), columns=["stage", "theta", "tif", "kind"])
    crossings = crossings[crossings["theta"].between(*limits)]
    if not check_bool(show_anomalous, "show_anomalous"):
        crossings = crossings[crossings["kind"] != "anomalous"]
    show_labels = check_bool(label_cuts, "label_cuts")
    vertical = check_choice(layout, "layout", ("vertical", "horizontal")) == "vertical"

    maxima = curves.loc[curves.groupby("module")["tif"].idxmax()]
    n_stages = len(x.details) + 1
    size = (8, 2.2 * n_stages + 1.2) if vertical else (3.6 * n_stages + 1.5, 4.5)
    legend = [
        text for kind, (_, _, text) in _LINE_STYLES.items() if (crossings["kind"] == kind).any()
    ]
    # plotnine takes a function here, which its annotation doesn't say.
    stage_title: Any = "Stage {}".format
    plot = Plot(curves, p9.aes("theta", "tif"))
    plot += [
        *_make_curve_layers(maxima),
        *_make_crossing_layers(crossings, maxima, show_labels, vertical),
        p9.facet_wrap(
            "stage", ncol=1 if vertical else n_stages, scales="free_y", labeller=stage_title
        ),
        p9.scale_x_continuous(limits=limits, expand=(0.01, 0)),
        p9.scale_y_continuous(expand=(0.03, 0, 0.1, 0)),
        p9.labs(
            x="θ",
            y="Test Information (TIF)",
            title="Module information and cuts by stage",
            caption="; ".join(["numbers: modules", *legend]),
        ),
        make_default_theme(
            figure_size=tuple(np.minimum(size, MAX_FIGURE_INCHES)),
            legend_position="none",
            strip_text=p9.element_text(weight="bold", size=11),
            plot_caption=p9.element_text(ha="left", size=9, color="#666666"),
        ),
    ]
    return plot


def _make_curve_layers(maxima: pd.DataFrame) -> list[Any]:
    """Return the curves, colored by index within the stage and labeled at their `maxima`."""
    indices = maxima.groupby("stage").cumcount()
    colors = np.array(make_hue_palette(indices.max() + 1))[indices]
    label_mapping = p9.aes(color="factor(module)", label="module")
    return [
        p9.geom_line(p9.aes(color="factor(module)"), size=0.9),
        p9.geom_label(
            label_mapping, maxima, size=9, fontweight="bold", label_size=0, label_padding=0.1
        ),
        p9.scale_color_manual(values=colors.tolist()),
    ]


def _iterate_crossings(x: FindCut) -> Iterator[tuple[int, float, float, str]]:
    """Yield the stage, ability, information and kind of every crossing in `x`."""
    for stage, details in enumerate(x.details.values(), start=2):
        for pair in (details["pairs"] or {}).values():
            curve = x.tif_data[x.tif_data["module"] == pair["left_module"]]
            kinds = dict.fromkeys(np.ravel(pair["anomalous_crossings"]), "anomalous")
            kinds |= dict.fromkeys(np.ravel(pair["proper_crossings"]), "unselected")
            kinds[pair["selected_cut"]] = "cut"
            for theta, kind in kinds.items():
                yield stage, theta, float(np.interp(theta, curve["theta"], curve["tif"])), kind


def _make_crossing_layers(
    crossings: pd.DataFrame, maxima: pd.DataFrame, show_labels: bool, vertical: bool
) -> list[Any]:
    layers: list[Any] = [
        p9.geom_vline(p9.aes(xintercept="theta"), lines, color=color, linetype=style, size=0.7)
        for kind, (color, style, _) in _LINE_STYLES.items()
        if len(lines := crossings[crossings["kind"] == kind])
    ]
    cuts = crossings[crossings["kind"] == "cut"]
    if len(cuts):
        layers.append(p9.geom_point(data=cuts, fill="white", size=2.5, stroke=1))
    if len(cuts) and show_labels:
        above_curves = 1.16 * cuts["stage"].map(maxima.groupby("stage")["tif"].max())
        values = cuts.assign(label=cuts["theta"].map("{:.3f}".format), tif=above_curves)
        # Side by side, the panels are too narrow for horizontal labels.
        angle = 0 if vertical else 90
        layers.append(
            p9.geom_label(p9.aes(label="label"), values, size=9, label_size=0, angle=angle)
        )
    return layers
