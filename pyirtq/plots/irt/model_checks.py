"""The plots of `Q3` and `Reliability`."""

from typing import Literal

import numpy as np
import pandas as pd
import plotnine as p9

from pyirtq.core.checks import check_choice
from pyirtq.core.errors import InputError
from pyirtq.diagnostics.q3 import Q3
from pyirtq.diagnostics.reliability import Reliability
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.labels import shorten_label
from pyirtq.plots.style import make_default_theme

_BLUE, _RED, _GRAY = "#3B6EA5", "#C8371E", "#777777"
_MAX_LABELS, _MAX_TILE_ITEMS = 60, 300
_SERIES = {"observed": "Observed", "expected": "Expected under the model", "limit": "Limit"}
_PANELS = {
    "information": "Test information",
    "sem_theta": "SEM of ability",
    "sem_raw": "SEM of the raw score",
    "sem_scale": "SEM of the scale score",
}
_MAX_SEM_RATIO = 4
"""An SEM curve ends at this multiple of its minimum, since it grows without bound."""


@plot_result.register(Q3)
def plot_q3(result: Q3, type: Literal["pairs", "eigenvalues"] = "pairs") -> p9.ggplot:
    """Draw the adjusted Q3 of every pair with the flagged ones outlined, or the eigenvalues.

    Parameters
    ----------
    type : {"pairs", "eigenvalues"}
        Of more than 300 items, "pairs" draws those with the largest adjusted Q3.
    """
    if np.isnan(result.mean):
        raise InputError(t"Q3 is NA for every item pair, so there is nothing to draw.")
    if check_choice(type, "type", ("pairs", "eigenvalues")) == "eigenvalues":
        return _plot_eigenvalues(result.eigenvalues)
    maxima = result.adjusted.max().to_numpy()
    items = np.sort(np.argsort(-maxima, kind="stable")[:_MAX_TILE_ITEMS])
    ids, values = result.adjusted.columns[items], result.adjusted.to_numpy()[np.ix_(items, items)]
    rows, columns = np.nonzero(~np.isnan(values))
    tiles = pd.DataFrame({"column": columns, "row": rows, "adjusted": values[rows, columns]})
    pairs = result.flagged_pairs
    first, second = (ids.get_indexer(pd.Index(pairs[key])) for key in ("item_1", "item_2"))
    flagged = pd.DataFrame({"column": [*first, *second], "row": [*second, *first]}, dtype=int)
    outlined = flagged[flagged.min(axis=1) >= 0]
    color_limit = max(1.5 * result.limit, float(tiles["adjusted"].abs().max()))
    breaks = list(range(0, len(ids), -(-len(ids) // _MAX_LABELS)))
    labels = [shorten_label(name) for name in ids[breaks]]
    side = float(np.clip(2.5 + 0.11 * len(ids), 4.5, 9))

    plot = Plot(tiles, p9.aes("column", "row"))
    plot += [
        p9.geom_tile(p9.aes(fill="adjusted"), width=1, height=1),
        p9.geom_tile(data=outlined, fill="none", color="black", size=0.8, width=1, height=1),
        p9.scale_fill_gradient2(_BLUE, "#F7F7F7", _RED, limits=(-color_limit, color_limit)),
        p9.scale_x_continuous(breaks=breaks, labels=labels, expand=(0, 0)),
        p9.scale_y_reverse(breaks=breaks, labels=labels, expand=(0, 0)),
        p9.labs(
            title="Residual correlations of the item pairs",
            subtitle=f"Flagged above {result.limit:g} (outlined): {len(first)}",
            x="",
            y="",
            fill="Adjusted Q3",
        ),
        make_default_theme(
            figure_size=(side + 1, side),
            axis_text=p9.element_text(size=8),
            axis_text_x=p9.element_text(rotation=90),
            panel_grid_major=p9.element_blank(),
            panel_grid_minor=p9.element_blank(),
        ),
    ]
    return plot


def _plot_eigenvalues(table: pd.DataFrame) -> p9.ggplot:
    curves = table.melt("component", list(_SERIES), "series", "eigenvalue")
    curves["series"] = pd.Categorical(curves["series"].map(_SERIES), list(_SERIES.values()))
    plot = Plot(curves, p9.aes("component", "eigenvalue", color="series"))
    plot += [
        p9.geom_line(p9.aes(linetype="series"), size=0.8),
        p9.geom_point(data=curves[: len(table)], size=2.5, show_legend=False),
        p9.scale_color_manual([_BLUE, _GRAY, _RED]),
        p9.scale_linetype_manual(["solid", "dotted", "dashed"]),
        p9.scale_x_continuous(breaks=table["component"].tolist()),
        p9.expand_limits(y=0),
        p9.labs(
            title="Eigenvalues of the residual correlations",
            x="Component",
            y="Eigenvalue",
            color="",
            linetype="",
        ),
        make_default_theme(figure_size=(6, 4), legend_position="bottom"),
    ]
    return plot


@plot_result.register(Reliability)
def plot_reliability(result: Reliability) -> p9.ggplot:
    """Draw the test information and the conditional SEM on each scale, against ability."""
    table = result.conditional.dropna(axis=1, how="all")
    panels = {name: title for name, title in _PANELS.items() if name in table}
    curves = table.melt("theta", list(panels), "panel")
    minima = curves.groupby("panel")["value"].transform("min")
    is_unbounded = curves["panel"].isin(["sem_theta", "sem_scale"])
    curves = curves[~(is_unbounded & (curves["value"] > _MAX_SEM_RATIO * minima))]
    curves["panel"] = pd.Categorical(curves["panel"].map(panels), list(panels.values()))
    coefficients = (key for key in ("marginal", "empirical", "raw") if not np.isnan(result[key]))
    column_count = 3 if len(panels) == 3 else 2

    plot = Plot(curves, p9.aes("theta", "value"))
    plot += [
        p9.geom_line(color=_BLUE, size=0.9) if len(table) > 1 else p9.geom_point(color=_BLUE),
        p9.facet_wrap("panel", ncol=column_count, scales="free_y"),
        p9.expand_limits(y=0),
        p9.labs(
            title="Precision by ability",
            subtitle="Reliability: "
            + ", ".join(f"{key} {result[key]:.2f}" for key in coefficients),
            x="Ability",
            y="",
        ),
        make_default_theme(figure_size=(8, 6 if len(panels) == 4 else 3.6)),
    ]
    return plot
