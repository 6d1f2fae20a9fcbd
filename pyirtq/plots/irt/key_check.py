"""Option curves: the proportion of examinees who choose each option, by total-score group."""

import math
import textwrap

import numpy as np
import pandas as pd
from plotnine import (
    aes,
    element_blank,
    geom_line,
    geom_point,
    ggplot,
    labs,
    scale_color_manual,
    scale_linetype_manual,
    scale_x_continuous,
    scale_y_continuous,
)

from pyirtq.classical.key_check import KeyCheck
from pyirtq.core.checks import check_positions
from pyirtq.core.errors import InputError
from pyirtq.core.types import Ints, VectorLike
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots._plotnine.panels import facet_panels
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.style import make_default_theme, make_hue_palette

_DEFAULT_PANELS, _MAX_PANELS = 12, 40
_MAX_OPTIONS = 8
_LINE_TYPES = {"Key": "solid", "Distractor": "dashed"}


@plot_result.register(KeyCheck)
def plot_key_check(result: KeyCheck, item_loc: VectorLike = None) -> ggplot:
    """Draw the option curves, with a panel per item.

    Parameters
    ----------
    item_loc : vector of int, optional
        The positions of up to 40 items, from 1. By default up to 12 suspect items, or without
        any, the items whose key exceeds the best distractor by the least.
    """
    items = _select_items(result.item, item_loc)
    curves = pd.concat([_get_item_curves(result, item) for item in items], ignore_index=True)
    curves["panel"] = pd.Categorical(curves["panel"], curves["panel"].unique())
    n_columns = min(len(items), 3 if len(items) <= 9 else 4)
    plot = Plot(curves, aes("group", "share", color="option"))
    plot += [
        *([geom_line(aes(linetype="role"), size=0.9)] if curves["group"].nunique() > 1 else []),
        geom_point(size=1.5),
        facet_panels("panel", ncol=n_columns),
        scale_color_manual(values=make_hue_palette(curves["option"].nunique())),
        scale_linetype_manual(values=_LINE_TYPES, breaks=list(_LINE_TYPES)),
        scale_x_continuous(breaks=sorted(curves["group"].unique())),
        scale_y_continuous(limits=(0, 1), labels=lambda values: [f"{s:.0%}" for s in values]),
        labs(x="Total-score group, low to high", y="Share choosing", color="Option", linetype=""),
        make_default_theme(
            figure_size=(2.2 + 2.2 * n_columns, 1 + 2.1 * math.ceil(len(items) / n_columns)),
            panel_grid_minor=element_blank(),
        ),
    ]
    return plot


def _select_items(item: pd.DataFrame, item_loc: VectorLike) -> Ints:
    if item_loc is not None:
        indices = check_positions(item_loc, "item_loc", len(item), distinct=True)
        if not 1 <= len(indices) <= _MAX_PANELS:
            raise InputError(t"`item_loc` has {len(indices)} items; give 1 to {_MAX_PANELS}.")
        return indices
    candidates = item[item["suspect"]] if item["suspect"].any() else item
    key_margin = candidates["pb_key"].fillna(0) - candidates["pb_distractor"].fillna(-1)
    return np.sort(key_margin.nsmallest(_DEFAULT_PANELS).index.to_numpy())


def _get_item_curves(result: KeyCheck, item: int) -> pd.DataFrame:
    """Return the curves of the key and the most frequent distractors of `item`."""
    name, key = result.item["item"].iloc[item], result.item["key"].iloc[item]
    options = result.options[result.options["item"] == name]
    ranked = options.sort_values(["is_key", "freq"], ascending=False)
    visible_options = ranked["option"].head(_MAX_OPTIONS)
    curves: pd.DataFrame = result.curves[result.curves["item"] == name]
    curves = curves[curves["option"].isin(visible_options)]
    return curves.assign(
        panel=textwrap.fill(f"{name} (key {key})", 26),
        role=np.where(curves["is_key"], "Key", "Distractor"),
    )
