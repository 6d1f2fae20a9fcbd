"""The population densities in the background of `plotCutsIDM`."""

from typing import Any

import pandas as pd
from plotnine import aes

from pyirtq.core.checks import check_float
from pyirtq.core.types import TableLike
from pyirtq.plots._plotnine.panel_geoms import geom_panel_areas
from pyirtq.plots._plotnine.percentage_band import PopulationPlot
from pyirtq.plots.population.view import PopulationStyle, PopulationView
from pyirtq.population.plausible_values import PvLayout


class DensityBackground(PopulationView):
    """Densities at the bottom of every panel. Call `make_base_plot`, then `annotate_plot`."""

    def __init__(
        self,
        pv_data: TableLike,
        layout: PvLayout,
        density_bw: float | None,
        density_adjust: float,
        style: PopulationStyle,
        population_height: float,
    ) -> None:
        self._height = check_float(population_height, "population_height", minimum=0, maximum=1)
        super().__init__(pv_data, layout, density_bw, density_adjust, style)

    def make_base_plot(self, y_limits: tuple[float, float], **facets: Any) -> PopulationPlot:
        """Return a plot of the densities alone. `facets` restrict them to one row of panels."""
        self._base, top = y_limits
        relative_density = self.densities["density"] / self.densities["density"].max()
        heights = (top - self._base) * self._height * relative_density
        areas = self.densities.assign(base=self._base, top=self._base + heights, **facets)
        plot = PopulationPlot()
        plot += geom_panel_areas(
            aes("score", ymin="base", ymax="top", fill="population"),
            areas,
            alpha=self.alpha,
            inherit_aes=False,
        )
        return plot

    def annotate_plot(
        self, plot: Any, cuts: pd.DataFrame, n_bands: int = 1, **facets: Any
    ) -> PopulationPlot:
        """Add the percentages for `cuts`, the statistics and the legend to `plot`."""
        note = "A silhouette shows only the shape of a population; the y axis doesn't apply to it."
        return self.add_annotations(plot, cuts, [note], self._base, n_bands, **facets)
