"""The layer specification and the facet layout of `plotCutsIDM`."""

import math
import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from plotnine import labeller

from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats
from pyirtq.plots._plotnine.panels import facet_panel_grid, facet_panels
from pyirtq.plots.style import MAX_FIGURE_INCHES

RATINGS, RESIDUALS = "ratings", "residuals"

MAX_PANELS = 100

_ROWS = pd.CategoricalDtype([RATINGS, RESIDUALS])
_MAX_PANELS_IN_TWO_COLUMNS = 8
_MAX_PANELS_PER_ROW = 5
_CHARACTERS_PER_INCH = 13
_TITLE_POINTS = 25


@dataclass(frozen=True)
class LayerOptions:
    """The layers to draw, and their text sizes in points."""

    raters: bool
    raw: bool
    smoothed: bool
    residuals: bool
    aggregate_labels: bool
    item_numbers: bool
    item_number_size: float
    aggregate_label_size: float


@dataclass(frozen=True, kw_only=True)
class LayerSpec:
    """The layers of one cut method, excluding the cut lines, and their y axis."""

    layers: list[Any]
    y_limits: tuple[float, float]
    residual_limits: tuple[float, float]
    y_title: str
    y_breaks: Floats
    y_labels: list[str]
    row_titles: dict[str, str]
    right_margin: float = 0.05
    """The margin to the right of the data, as a fraction of their range."""
    overhang: float = 0
    """The height in points of the labels above `y_limits`."""
    colors: dict[str, str] = field(default_factory=dict)


def make_constant_column(label: str, dtype: Any, length: int) -> pd.Categorical:
    """Return `length` copies of `label` as a categorical of type `dtype`."""
    codes = np.full(length, dtype.categories.get_loc(label))
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def assign_facet_row(table: pd.DataFrame, row: str = RATINGS) -> pd.DataFrame:
    """Return `table` restricted to the facet `row`: `RATINGS` or `RESIDUALS`."""
    return table.assign(row=make_constant_column(row, _ROWS, len(table)))


class _PairedFacets(facet_panels):
    """Facets by two variables. plotnine would duplicate panels for a layer that has only one."""

    def compute_layout(self, data: list[pd.DataFrame]) -> pd.DataFrame:
        return super().compute_layout([table for table in data if set(self.vars) <= set(table)])


@dataclass(frozen=True)
class FacetGrid:
    """The arrangement of `n_panels` panels, which wrap so that each remains legible."""

    n_panels: int
    residuals: bool

    def __post_init__(self) -> None:
        if self.n_panels > MAX_PANELS:
            raise InputError(
                t"`res_list` would take {self.n_panels} panels; the limit is {MAX_PANELS}. "
                t"Pass show_raters=False, or compute the cuts for fewer raters."
            )

    @property
    def is_stacked(self) -> bool:
        """Whether residuals are drawn below the ratings instead of beside them."""
        return self.residuals and self.n_panels <= _MAX_PANELS_PER_ROW

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and columns."""
        if self.is_stacked:
            return 2, self.n_panels
        facets_per_panel = 1 + self.residuals
        column_count = min(self.n_panels, 2)
        if self.n_panels > _MAX_PANELS_IN_TWO_COLUMNS:
            column_count = math.ceil(math.sqrt(self.n_panels / facets_per_panel))
        return math.ceil(self.n_panels / column_count), column_count * facets_per_panel

    @property
    def panel_inches(self) -> Floats:
        """The width and height of one panel."""
        counts = np.array(self.shape[::-1])
        preferred_inches = np.clip(np.array([8.0, 5.2]) / counts, [3.0, 2.3], [7.0, 4.2])
        inches: Floats = np.minimum(preferred_inches, (MAX_FIGURE_INCHES - 4) / counts)
        return inches

    @property
    def panel_height_points(self) -> float:
        """The approximate height of a panel without its title."""
        return float(72 * self.panel_inches[1]) - _TITLE_POINTS

    def compute_figure_size(self, cuts: pd.DataFrame) -> tuple[float, float]:
        """Return the width and height in inches, including the axis and the legend of `cuts`."""
        legend_inches = (
            1 + max(*map(len, cuts["cut_name"].cat.categories), 10) / _CHARACTERS_PER_INCH
        )
        width, height = self.panel_inches * self.shape[::-1]
        return min(width + 0.7 + legend_inches, MAX_FIGURE_INCHES), height + 0.6

    def make_facets(self, row_titles: dict[str, str]) -> Any:
        character_count = max(int(_CHARACTERS_PER_INCH * self.panel_inches[0]), 1)
        titles: Any = labeller(
            panel=lambda title: textwrap.fill(title, character_count), row=row_titles.__getitem__
        )
        if self.is_stacked:
            return facet_panel_grid("row", "panel", scales="free_y", labeller=titles)
        if self.residuals:
            return _PairedFacets(
                ["panel", "row"], ncol=self.shape[1], scales="free_y", labeller=titles
            )
        return facet_panels("panel", ncol=self.shape[1], labeller=titles)
