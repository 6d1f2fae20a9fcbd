"""The plots of Angoff and Bookmark cuts: the rounds, the rated items and the booklet."""

from typing import Literal

import numpy as np
import pandas as pd
from plotnine import (
    aes,
    element_blank,
    facet_wrap,
    geom_abline,
    geom_hline,
    geom_path,
    geom_point,
    geom_rect,
    geom_segment,
    geom_text,
    ggplot,
    labs,
    scale_color_manual,
    scale_fill_manual,
    scale_size_area,
    scale_x_continuous,
    scale_y_continuous,
    scale_y_reverse,
)

from pyirtq.core.checks import check_bool, check_choice
from pyirtq.core.errors import InputError
from pyirtq.core.types import TableLike
from pyirtq.cuts.angoff.result import AngoffCuts
from pyirtq.cuts.bookmark.result import BookmarkCuts
from pyirtq.cuts.fixed_form import FixedFormCuts
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots.cuts.marks import parse_intervals
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.style import make_default_theme, make_hue_palette

_FLAG_COLORS = {"Consistent": "#3B6EA5", "Flagged": "#D1495B"}
_MAX_ITEM_LABELS = 12
_ROW_HEIGHT = 0.6
"""The part of a round's row over which the raters are spread."""


@plot_result.register(AngoffCuts)
def plot_angoff(
    result: AngoffCuts,
    type: Literal["rounds", "items"] = "rounds",
    *,
    intervals: TableLike = None,
    show_raters: bool = True,
) -> ggplot:
    """Plot the raters' and the panel's cuts by round, or the ratings against item difficulty.

    Parameters
    ----------
    type : {"rounds", "items"}
        "items" shows the final round's mean ratings against the expected scores at the cut.
    intervals : pandas.DataFrame, optional
        The table of `cut_intervals`, drawn as bands in the plot of the rounds.
    show_raters : bool
        Whether lines connect each rater's cuts across the rounds.
    """
    if check_choice(type, "type", ("rounds", "items")) == "items":
        return _plot_items(result)
    return _plot_rounds(result, intervals, check_bool(show_raters, "show_raters"))


@plot_result.register(BookmarkCuts)
def plot_bookmark(
    result: BookmarkCuts,
    type: Literal["rounds", "booklet"] = "rounds",
    *,
    intervals: TableLike = None,
    show_raters: bool = True,
) -> ggplot:
    """Plot the raters' and the panel's cuts by round, or the bookmarks in the booklet.

    Parameters
    ----------
    type : {"rounds", "booklet"}
        "booklet" shows each page's location, with the final round's bookmarks and cuts.
    intervals : pandas.DataFrame, optional
        The table of `cut_intervals`, drawn as bands in the plot of the rounds.
    show_raters : bool
        Whether lines connect each rater's cuts across the rounds.
    """
    if check_choice(type, "type", ("rounds", "booklet")) == "booklet":
        return _plot_booklet(result)
    return _plot_rounds(result, intervals, check_bool(show_raters, "show_raters"))


def _plot_rounds(result: FixedFormCuts, intervals: TableLike, show_raters: bool) -> ggplot:
    names = result.main_cuts().index
    rounds = pd.Index(result["rounds"]["round"].unique())
    panel, raters = (
        _order_levels(table, names).assign(row=rounds.get_indexer(table["round"]))
        for table in (result["rounds"], result["rater_cuts"])
    )
    # Each rater has a fixed offset within the row, so that equal cuts do not hide each other.
    codes, persons = pd.factorize(raters["person"])
    raters["row"] += _ROW_HEIGHT * ((codes + 0.5) / len(persons) - 0.5)
    raters["series"] = codes * len(names) + raters["cut_name"].cat.codes
    panel, raters = panel.dropna(subset="cut"), raters.dropna(subset="cut")
    if raters.empty:
        raise InputError(t"The result has no cut to plot: no ability has any rater's sum.")

    plot = Plot(raters, aes("cut", "row", color="cut_name"))
    if intervals is not None:
        bands = parse_intervals(intervals, _order_levels(result.tabulate_cuts(), names))
        plot += geom_rect(
            aes(xmin="lower", xmax="upper", ymin="row - 0.45", ymax="row + 0.45", fill="cut_name"),
            bands.assign(row=rounds.get_loc(result["final_round"])),
            alpha=0.15,
            inherit_aes=False,
            show_legend=False,
        )
        plot += scale_fill_manual(
            values=make_hue_palette(len(names)), limits=list(names), guide=None
        )
    if show_raters and raters["series"].duplicated().any():
        plot += geom_path(aes(group="series"), alpha=0.25, size=0.4, show_legend=False)
    decimals = 1 if result.scale_kind == "raw" else 2
    panel["label"] = [f"{cut:.{decimals}f}" for cut in panel["cut"]]
    plot += [
        geom_point(size=1.8, alpha=0.8),
        geom_segment(
            aes(xend="cut", y="row - 0.35", yend="row + 0.35"), panel, size=1.2, show_legend=False
        ),
        geom_text(aes(y="row - 0.37", label="label"), panel, color="#222222", size=8, va="bottom"),
        scale_y_reverse(breaks=range(len(rounds)), labels=list(rounds), expand=(0, 0.17)),
        scale_color_manual(values=make_hue_palette(len(names)), limits=list(names), name="Level"),
        labs(
            title=f"{result.method_name} cuts by round",
            subtitle="A point is a rater's cut, and a bar the panel's.",
            x=f"Cut ({result.get_scale_name()})",
            y="Round",
        ),
        make_default_theme(
            figure_size=(7.5, min(2.2 + 1.1 * len(rounds), 12)),
            legend_position="bottom",
            panel_grid_minor=element_blank(),
        ),
    ]
    return plot


def _plot_items(result: AngoffCuts) -> ggplot:
    names = result.main_cuts().index
    items = _order_levels(result.select_final_items(), names).dropna(subset="expected")
    if items.empty:
        raise InputError(
            t"The plot of the items needs their difficulties and a cut. Give "
            t"`compute_cuts_angoff` the items as `x`, or a column of difficulties in `est_col`."
        )
    for column in ("mean", "expected", "residual"):
        items[column] /= items["max_score"]
    items["status"] = pd.Categorical.from_codes(items["flag"].astype(int), pd.Index(_FLAG_COLORS))
    flagged = items[items["flag"]].sort_values("residual", key=abs)
    column_count = min(len(names), 3)
    row_count = -(-len(names) // column_count)
    plot = Plot(items, aes("expected", "mean", color="status"))
    plot += [
        geom_abline(color="#888888", linetype="dashed"),
        geom_point(size=1.8, alpha=0.8),
        geom_text(
            aes(y="mean + 0.02", label="item"),
            flagged.groupby("cut_name").tail(_MAX_ITEM_LABELS),
            size=7,
            va="bottom",
            show_legend=False,
        ),
        facet_wrap("cut_name", ncol=column_count),
        scale_color_manual(values=_FLAG_COLORS),
        scale_x_continuous(limits=(0, 1)),
        scale_y_continuous(limits=(0, 1.02)),
        labs(
            title="Angoff ratings against item difficulty",
            subtitle="Both are proportions of the item's maximum score.",
            x="Score expected from the difficulty",
            y="Mean rating",
            color="",
        ),
        make_default_theme(
            figure_size=(2 + 3 * column_count, min(1.8 + 3 * row_count, 20)),
            legend_position="bottom",
        ),
    ]
    return plot


def _plot_booklet(result: BookmarkCuts) -> ggplot:
    names = result.main_cuts().index
    final = result.rater_cuts[result.rater_cuts["round"] == result.final_round]
    bookmarks = _order_levels(final.value_counts(["cut_name", "page"]).reset_index(), names)
    bookmarks["location"] = result.booklet["location"].to_numpy()[bookmarks["page"] - 1]
    counts = np.unique(bookmarks["count"]).tolist()
    cuts = _order_levels(result.tabulate_cuts(), names)
    plot = Plot(result.booklet, aes("page", "location"))
    plot += [
        geom_hline(aes(yintercept="cut", color="cut_name"), cuts, size=0.7, show_legend=False),
        geom_point(color="#777777", size=0.8),
        geom_point(aes(color="cut_name", size="count"), bookmarks, alpha=0.65),
        scale_size_area(max_size=7, limits=(0, counts[-1]), breaks=counts, name="Raters"),
        scale_color_manual(values=make_hue_palette(len(names)), limits=list(names), name="Level"),
        labs(
            title="Bookmarks in the ordered item booklet",
            subtitle=f"Round {result.final_round}. A line is the panel's cut.",
            x="Page",
            y=f"Location ({result.get_scale_name()})",
        ),
        make_default_theme(figure_size=(7.5, 4.8)),
    ]
    return plot


def _order_levels(table: pd.DataFrame, names: pd.Index[str]) -> pd.DataFrame:
    """Return `table` with `cut_name` as a categorical in the order of `names`."""
    return table.assign(cut_name=pd.Categorical(table["cut_name"], names))
