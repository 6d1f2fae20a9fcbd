"""Each item's Mantel–Haenszel effect size against the limits of the ETS classes."""

import numpy as np
import pandas as pd
import plotnine as p9
from scipy.special import ndtri

from pyirtq.core.checks import check_int
from pyirtq.core.errors import InputError
from pyirtq.dif.mantel_haenszel import MantelHaenszel
from pyirtq.dif.mantel_haenszel_statistics import DELTA_LIMITS, EFFECT_SIZE_LIMITS
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.labels import shorten_label
from pyirtq.plots.style import make_default_theme

_COLORS = {"A": "#4C6A85", "B": "#E09F3E", "C": "#C8371E"}
_SHAPES = {"A": "o", "B": "s", "C": "D"}
_LIMITS = {"Delta": DELTA_LIMITS, "SMD in standard deviations": EFFECT_SIZE_LIMITS}


@plot_result.register(MantelHaenszel)
def plot_mantel_haenszel(result: MantelHaenszel, max_items: int = 60) -> p9.ggplot:
    """Draw `delta` with its confidence interval, or `effect_size` for a polytomous item.

    Parameters
    ----------
    max_items : int
        The largest number of items to draw, up to 150. Those of the highest classes and the
        largest effects are selected.
    """
    max_items = check_int(max_items, "max_items", minimum=1, maximum=150)
    tested = result.dif_stat.dropna(subset="p")
    if tested.empty:
        raise InputError(t"DIF is NA for every item, so there is nothing to draw.")
    ranks = np.lexsort((tested["effect_size"].abs(), tested["ets_class"].to_numpy(dtype=str)))
    items = tested.iloc[np.sort(ranks[-max_items:])].reset_index(drop=True)
    items["row"], items["effect"] = items.index, items["delta"].fillna(items["effect_size"])
    items["panel"] = np.where(items["delta"].notna(), *_LIMITS)
    margin = ndtri(1 - result.alpha / 2) * items["se_delta"]
    items["lower"], items["upper"] = items["delta"] - margin, items["delta"] + margin
    # An infinite delta is drawn just beyond all others.
    edge = 1.1 * np.nanmax([DELTA_LIMITS[1], *items[["lower", "upper"]].abs().max()])
    items["effect"] = items["effect"].replace([-np.inf, np.inf], [-edge, edge])
    limits = pd.DataFrame(
        {"panel": panel, "limit": sign * limit, "start": ets_class}
        for panel in items["panel"].unique()
        for ets_class, limit in zip("BC", _LIMITS[panel], strict=True)
        for sign in (-1, 1)
    )
    reference, focal = shorten_label(result.reference), shorten_label(result.focal)
    counts = ", ".join(f"{(tested['ets_class'] == name).sum()} {name}" for name in _COLORS)
    selection = f"; the {len(items)} largest are drawn" if len(items) < len(tested) else ""

    plot = Plot(items, p9.aes("effect", "row", color="ets_class"))
    plot += [
        p9.geom_vline(xintercept=0, color="#555555"),
        p9.geom_vline(p9.aes(xintercept="limit", linetype="start"), limits, color="#888888"),
        p9.geom_segment(
            p9.aes(x="lower", xend="upper", yend="row"),
            items.dropna(subset="lower"),
            show_legend=False,
        ),
        p9.geom_point(p9.aes(shape="ets_class"), size=2.2),
        p9.facet_wrap("panel", scales="free_x"),
        p9.scale_color_manual(_COLORS),
        p9.scale_shape_manual(_SHAPES),
        p9.scale_linetype_manual({"B": "dotted", "C": "dashed"}, guide=None),
        p9.scale_y_reverse(
            breaks=items["row"].tolist(),
            labels=[shorten_label(name) for name in items["id"]],
            expand=(0, 0.7),
        ),
        p9.labs(
            title="Mantel–Haenszel DIF",
            subtitle=f"{counts}{selection}. B begins at the dotted lines, C at the dashed ones",
            x=f"← favours {reference}          favours {focal} →",
            y="",
            color="ETS class",
            shape="ETS class",
        ),
        make_default_theme(
            figure_size=(7.5, 2 + 0.14 * len(items)), panel_grid_minor=p9.element_blank()
        ),
    ]
    return plot
