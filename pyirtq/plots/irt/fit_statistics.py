"""The plots of the tables of `compute_person_fit` and `compute_residual_fit`."""

import numpy as np
import pandas as pd
import plotnine as p9

from pyirtq.core.errors import InputError
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.labels import shorten_label
from pyirtq.plots.style import make_default_theme

_COLORS = {"Not flagged": "#3B6EA5", "Flagged": "#C8371E"}
_MAX_ITEMS, _MAX_GROUPS = 60, 6
_BIN_WIDTH, _MAX_ABS_Z = 0.2, 6


@plot_result.register(pd.DataFrame)
def plot_fit_table(table: pd.DataFrame) -> p9.ggplot:
    """Draw a table of person fit or of residual fit, which its columns identify."""
    if {"lz_star", "flag"} <= set(table):
        return _plot_person_fit(table.dropna(subset="lz_star"))
    if {"id", "rmsd", "adjusted_infit", "flag"} <= set(table):
        return _plot_residual_fit(table.dropna(subset="rmsd").reset_index(drop=True))
    raise InputError(
        t"`plot` is not defined for this DataFrame. Pass a result that has a plot, or the table "
        t"of `compute_person_fit` or `compute_residual_fit`."
    )


def _plot_person_fit(table: pd.DataFrame) -> p9.ggplot:
    """Draw the histogram of `lz_star` under the standard normal curve."""
    _check_not_empty(table, "examinee")
    centers = (table["lz_star"].clip(-_MAX_ABS_Z, _MAX_ABS_Z) / _BIN_WIDTH).round() * _BIN_WIDTH
    persons = pd.DataFrame({"z": centers.to_numpy(), "status": _label_flags(table["flag"])})
    bins = persons.groupby(["z", "status"], observed=True).size().reset_index(name="count")
    z = np.linspace(min(centers.min(), -3.5), max(centers.max(), 3.5), 201)
    expected = len(table) * _BIN_WIDTH * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    plot = Plot(bins, p9.aes("z", "count"))
    plot += [
        p9.geom_col(p9.aes(fill="status"), width=0.9 * _BIN_WIDTH),
        p9.geom_line(data=pd.DataFrame({"z": z, "count": expected}), linetype="dashed"),
        p9.scale_fill_manual(_COLORS),
        p9.labs(
            title="Person fit",
            subtitle=f"Flagged: {table['flag'].sum():,} of {len(table):,} examinees "
            f"({table['flag'].mean():.1%}). Dashed: the standard normal curve",
            x=f"lz* (low for an unexpected pattern; limited to ±{_MAX_ABS_Z})",
            y="Examinees",
            fill="",
        ),
        make_default_theme(figure_size=(7, 4), legend_position="bottom"),
    ]
    return plot


def _plot_residual_fit(table: pd.DataFrame) -> p9.ggplot:
    """Draw each item's distance from a perfect fit, with a panel per statistic and group."""
    _check_not_empty(table, "item")
    groups = [name.removeprefix("rmsd_") for name in table.columns if str(name).startswith("rmsd_")]
    groups = sorted(groups, key=lambda group: -table[f"flag_{group}"].sum())[:_MAX_GROUPS]
    panels = [
        ("Adjusted infit", "adjusted_infit", "flag", 1),
        ("RMSD", "rmsd", "flag", 0),
        *((f"RMSD, {group}", f"rmsd_{group}", f"flag_{group}", 0) for group in groups),
    ]
    is_flagged = table[[flag for _, _, flag, _ in panels]].any(axis=1)
    items = table.iloc[np.sort(np.lexsort((-table["rmsd"], ~is_flagged))[:_MAX_ITEMS])]
    rows = list(range(len(items)))
    points = pd.concat(
        pd.DataFrame(
            {
                "panel": pd.Categorical([title] * len(rows), [panel[0] for panel in panels]),
                "row": rows,
                "value": items[column].to_numpy(),
                "ideal": ideal,
                "status": _label_flags(items[flag]),
            }
        )
        for title, column, flag, ideal in panels
    )
    selection = f"; the {len(items)} worst are drawn" if len(items) < len(table) else ""

    plot = Plot(points.dropna().reset_index(drop=True), p9.aes("value", "row", color="status"))
    plot += [
        p9.geom_segment(p9.aes(xend="ideal", yend="row"), size=0.6, show_legend=False),
        p9.geom_point(size=2),
        p9.facet_wrap("panel", nrow=1, scales="free_x"),
        p9.scale_color_manual(_COLORS),
        p9.scale_y_reverse(breaks=rows, labels=[shorten_label(str(name)) for name in items["id"]]),
        p9.labs(
            title="Item misfit",
            subtitle=f"Flagged: {is_flagged.sum():,} of {len(table):,} items{selection}",
            x="",
            y="",
            color="",
        ),
        make_default_theme(
            figure_size=(2 + 2.2 * len(panels), 2.2 + 0.16 * len(items)),
            legend_position="bottom",
            panel_spacing_x=0.03,
            axis_text=p9.element_text(size=8),
            panel_grid_minor=p9.element_blank(),
        ),
    ]
    return plot


def _label_flags(flags: pd.Series[bool]) -> pd.Categorical:
    return pd.Categorical(np.where(flags, "Flagged", "Not flagged"), list(_COLORS))


def _check_not_empty(table: pd.DataFrame, unit: str) -> None:
    if table.empty:
        raise InputError(t"The fit is NA for every {unit}, so there is nothing to draw.")
