"""The colors, percentages and statistics that all population plots have in common."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from plotnine import element_text, guide_legend, labs, scale_fill_manual, theme

from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import check_bool, check_float, check_int, to_vector
from pyirtq.core.errors import DataWarning, warn
from pyirtq.core.types import TableLike
from pyirtq.plots._plotnine.percentage_band import (
    PopulationPlot,
    compute_band_height,
    make_percentage_band,
)
from pyirtq.plots.cuts.marks import parse_text_size
from pyirtq.plots.population.colors import (
    MAX_DISTINGUISHABLE_COLORS,
    make_population_palette,
    parse_color,
    scale_alpha,
    wrap_legend_label,
)
from pyirtq.plots.style import MAX_FIGURE_INCHES
from pyirtq.population.densities import estimate_densities
from pyirtq.population.plausible_values import PvLayout, parse_populations
from pyirtq.population.tables import estimate_moments, estimate_percentages
from pyirtq.rcompat.rounding import round_like_r

_GRAY = "#7F7F7F"
_INCHES_PER_CHARACTER = 0.075
_INCHES_PER_LINE = 0.2
_KEYS_PER_COLUMN = 30
_MAX_ROW_NAME_LENGTH = 16


@dataclass(frozen=True)
class PopulationStyle:
    """The validated options for drawing populations."""

    fills: list[str] | None
    alpha: float
    is_alpha_passed: bool
    colors: object
    show_percentages: bool
    percentage_digits: int
    percentage_points: float
    show_stats: bool
    stats_digits: int
    show_caption: bool

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Validate the style options among the `arguments` of a public plot function."""

        def parse_option[T](check: Callable[..., T], name: str, **limits: float) -> T:
            return check(arguments[name], name, **limits)

        fills = None
        if is_argument_passed("population_fill") and arguments["population_fill"] is not None:
            names = parse_option(to_vector, "population_fill")
            fills = [parse_color(name, "population_fill") for name in names]
        return cls(
            fills=fills,
            alpha=parse_option(check_float, "population_alpha", minimum=0, maximum=1),
            is_alpha_passed=is_argument_passed("population_alpha"),
            colors=arguments["population_colors"],
            show_percentages=parse_option(check_bool, "show_percentages"),
            percentage_digits=parse_option(check_int, "percentage_digits", maximum=10),
            percentage_points=parse_option(parse_text_size, "percentage_size"),
            show_stats=parse_option(check_bool, "show_population_stats"),
            stats_digits=parse_option(check_int, "population_stats_digits", maximum=10),
            show_caption=parse_option(check_bool, "show_caption"),
        )


class PopulationView:
    """Parsed populations with their densities and colors."""

    def __init__(
        self,
        pv_data: TableLike,
        layout: PvLayout,
        density_bw: float | None,
        density_adjust: float,
        style: PopulationStyle,
    ) -> None:
        self.style = style
        self.populations = parse_populations(pv_data, layout)
        self.alpha = (
            style.alpha if style.is_alpha_passed else scale_alpha(style.alpha, self.populations)
        )
        self.densities = estimate_densities(self.populations, density_bw, density_adjust)
        self.score_range = self.densities["score"].iloc[0], self.densities["score"].iloc[-1]
        self._colors = dict(zip(self.populations.draws, self._select_colors(), strict=True))

    def add_annotations(
        self,
        plot: PopulationPlot,
        cuts: pd.DataFrame,
        notes: list[str],
        y: float,
        n_bands: int,
        **facets: Any,
    ) -> PopulationPlot:
        """Add the fill scale, legend, statistics and the percentages for `cuts` to `plot`.

        `notes` are the first lines of the caption. `y` is any y coordinate inside the panels.
        `n_bands` is the number of panel rows with percentages, and `facets` are the facet columns
        that select those rows.
        """
        names, stats = list(self._colors), self._format_statistics()
        grouped = self.populations.is_grouped
        legend_labels = [
            "\n".join([*wrap_legend_label(name), *stats.get(name, [])]) for name in names
        ]
        n_columns = math.ceil(len(names) / _KEYS_PER_COLUMN)
        subtitle = [*([] if grouped else stats.get(names[0], [])), plot.labels.subtitle]
        captions = (
            [plot.labels.caption, *notes, *self._make_caption_lines()]
            if self.style.show_caption
            else []
        )
        if design := self.populations.design:
            captions.append(f"± one standard error ({design.description}).")
        legend: Any = guide_legend(ncol=n_columns) if grouped else None
        plot += scale_fill_manual(
            name="Population", values=self._colors, limits=names, labels=legend_labels, guide=legend
        )
        plot += labs(subtitle=_join_lines(subtitle), caption=_join_lines(captions))
        if self.style.show_percentages:
            plot.population_percentages = table = self.tabulate_percentages(cuts)
            if size := self.style.percentage_points:
                labels = self._make_band_labels(table, cuts["panel"].cat.categories)
                plot += make_percentage_band(
                    labels.assign(x=self.score_range[0], y=y, **facets), size
                )
                plot.band_points = compute_band_height(len(names), size)
        self._resize_figure(plot, legend_labels if grouped else [], n_columns, n_bands)
        return plot

    def tabulate_percentages(self, cuts: pd.DataFrame) -> pd.DataFrame:
        """Return the percentages for `cuts`, with the column `se` only under a sampling design."""
        table = estimate_percentages(self.populations, cuts, needs_design=True).to_frame()
        return table if self.populations.design else table.drop(columns="se")

    def _select_colors(self) -> list[str]:
        palette = make_population_palette(self.populations, self.style.colors)
        default, fills = palette if self.populations.is_grouped else [_GRAY], self.style.fills
        if fills is None or self.style.colors is not None:
            return default
        if len(fills) in (1, len(default)):
            return fills * (len(default) // len(fills))
        warn(
            t"`population_fill` has {len(fills)} colours for {len(default)} populations, so the "
            t"default colours are used. Give one, or one for each.",
            DataWarning,
        )
        return default

    def _format_statistics(self) -> dict[str, list[str]]:
        """Return the line with each population's mean and SD; empty unless `show_stats` is set."""
        if not self.style.show_stats:
            return {}
        digits = self.style.stats_digits

        def format_statistic(value: float, se: float) -> str:
            return f"{round_like_r(value, digits) + 0.0:.{digits}f}{self._format_error(se, digits)}"

        moments = estimate_moments(self.populations, needs_design=True).to_frame()
        return {
            name: [f"M = {format_statistic(mean, se)}; SD = {format_statistic(sd, sd_se)}"]
            for name, mean, sd, se, sd_se in moments.itertuples(index=False)
        }

    def _format_error(self, se: float, digits: int) -> str:
        return f" ± {se:.{digits}f}" if self.populations.design and np.isfinite(se) else ""

    def _make_caption_lines(self) -> list[str]:
        percentages = "Percentages are weighted; a value on a cut counts to the level above."
        stats = (
            "M is the average mean of the plausible values, SD the root of their average variance."
        )
        return [percentages] * self.style.show_percentages + [stats] * self.style.show_stats

    def _make_band_labels(self, table: pd.DataFrame, panels: pd.Index[Any]) -> pd.DataFrame:
        names = pd.Index(list(self._colors))
        digits = self.style.percentage_digits
        estimates = table.reindex(columns=["percentage", "se"]).to_numpy()
        labels = table.assign(
            text=[
                f"{value:.{digits}f}%{self._format_error(se, digits)}" for value, se in estimates
            ],
            band_row=names.get_indexer(pd.Index(table["population"])),
            color=table["population"].map(self._colors),
        )
        if len(names) > MAX_DISTINGUISHABLE_COLORS:
            labels = _prepend_row_names(labels)
        if len(incomplete_panels := panels[~panels.isin(table["panel"])]):
            notice = {"text": "No percentages: a cut is missing", "band_row": 0, "color": _GRAY}
            whole_axis = {"lower": -np.inf, "upper": np.inf}
            notices = pd.DataFrame({"panel": incomplete_panels} | notice | whole_axis)
            labels = pd.concat([labels, notices], ignore_index=True) if len(labels) else notices
        return labels.assign(panel=pd.Categorical(labels["panel"], categories=panels))

    def _resize_figure(
        self, plot: PopulationPlot, legend_labels: list[str], n_columns: int, n_bands: int
    ) -> None:
        """Enlarge the figure by the size of the percentage bands, the notes and the legend."""
        width, height = plot.theme.getp("figure_size")
        lines = [line for key in legend_labels for line in key.splitlines()]
        column_inches = _INCHES_PER_CHARACTER * max(map(len, lines), default=0) + 0.4
        width += max(n_columns * column_inches - 1.3, 0)
        notes = _join_lines([plot.labels.subtitle, plot.labels.caption]) or ""
        height += n_bands * plot.band_points / 72 + _INCHES_PER_LINE * len(notes.splitlines())
        height = max(height, 2.2 + _INCHES_PER_LINE * len(lines) / n_columns)
        size = (min(width, MAX_FIGURE_INCHES), min(height, MAX_FIGURE_INCHES))
        plot += theme(figure_size=size, legend_key_spacing_y=4, legend_text=element_text(ma="left"))
        if len(legend_labels) > MAX_DISTINGUISHABLE_COLORS:
            # The bands shift the panels down, so a legend centered on them would be clipped.
            plot += theme(legend_justification_right="bottom")


def _prepend_row_names(labels: pd.DataFrame) -> pd.DataFrame:
    """Return `labels` with each population's truncated name at the start of its row."""
    first_levels = labels[labels["interval"] == 1]
    names = [
        name if len(name) <= _MAX_ROW_NAME_LENGTH else f"{name[: _MAX_ROW_NAME_LENGTH - 1]}…"
        for name in first_levels["population"]
    ]
    return pd.concat([first_levels.assign(text=names, upper=-np.inf), labels]).sort_index(
        kind="stable", ignore_index=True
    )


def _join_lines(lines: list[str | None]) -> str | None:
    return "\n".join(filter(None, lines)) or None
