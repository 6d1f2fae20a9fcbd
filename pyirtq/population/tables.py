"""Percentages per level, moments and their differences between populations, as tables."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Floats
from pyirtq.population.plausible_values import Populations
from pyirtq.population.standard_errors import DrawEstimates, Statistic, estimate_by_population

MAX_COMPARED_POPULATIONS = 300


@dataclass(frozen=True, eq=False)
class PopulationEstimates:
    """S statistics of G populations."""

    names: list[str]
    statistics: pd.DataFrame
    """A row that identifies each statistic."""
    values: Floats
    """(G, S)."""
    draws: list[DrawEstimates]

    def compute_se(self) -> Floats:
        """Return the (G, S) standard errors."""
        return np.array([estimates.compute_se() for estimates in self.draws])

    def tabulate_pairs(self) -> pd.DataFrame:
        """Return a row per pair of populations and statistic, indexed by the pair."""
        reference, other = np.array(list(combinations(range(len(self.names)), 2))).T
        se = [
            self.draws[second].compute_difference_se(self.draws[first])
            for first, second in zip(reference, other, strict=True)
        ]
        pair, statistic = np.indices(np.shape(se)).reshape(2, -1)
        names = np.array(self.names, dtype=object)
        return (
            self.statistics.iloc[statistic]
            .set_axis(pair)
            .assign(
                population=names[other[pair]],
                reference=names[reference[pair]],
                difference=(self.values[other] - self.values[reference]).ravel(),
                se=np.ravel(se),
            )
        )


class PercentageEstimates(PopulationEstimates):
    """The percentage in each level of each panel of cuts."""

    def to_frame(self) -> pd.DataFrame:
        """Return a row per panel, population and level."""
        population, statistic = np.indices(self.values.shape).reshape(2, -1)
        table = self.statistics.iloc[statistic].assign(
            population=np.array(self.names, dtype=object)[population],
            percentage=self.values.ravel(),
            se=self.compute_se().ravel(),
        )
        columns = ["panel", "population", "interval", "lower", "upper", "percentage", "se"]
        return table[columns].sort_index(kind="stable", ignore_index=True)


class MomentEstimates(PopulationEstimates):
    """The mean and the SD."""

    def to_frame(self) -> pd.DataFrame:
        """Return a row per population."""
        columns = ["mean", "sd", "se", "sd_se"]
        table = pd.DataFrame(np.hstack([self.values, self.compute_se()]), columns=columns)
        return table.assign(population=self.names)[["population", *columns]]


def estimate_percentages(
    populations: Populations, cuts: pd.DataFrame, *, needs_design: bool = False
) -> PercentageEstimates:
    """Estimate the percentages for each panel of `cuts`. Panels with a NaN cut are omitted."""
    titles = cuts["panel"].cat.categories.to_numpy()
    values = cuts["cut"].to_numpy().reshape(len(titles), -1)
    complete_mask = np.isfinite(values).all(axis=1)
    if (decreasing_mask := complete_mask & (np.diff(values) < 0).any(axis=1)).any():
        raise InputError(
            t"The cuts of {format_values(titles[decreasing_mask])} decrease, so they define no "
            t"levels. Select other cuts or, in a plot, pass show_percentages=False."
        )
    if not complete_mask.all():
        incomplete = format_values(titles[~complete_mask])
        warn(t"There are no percentages for {incomplete}, where a cut is missing.", ResultWarning)

    values = values[complete_mask]
    edges = np.pad(values, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    panel, level = np.indices(edges[:, 1:].shape).reshape(2, -1)
    columns = {
        "panel": titles[complete_mask][panel],
        "statistic": "percentage",
        "interval": level + 1,
        "lower": edges[panel, level],
        "upper": edges[panel, level + 1],
    }
    draws = estimate_by_population(
        populations, Statistic.from_cuts(values), needs_design=needs_design
    )
    percentages = np.array([estimates.values.mean(axis=0) for estimates in draws])
    names = list(populations.draws)
    return PercentageEstimates(names, pd.DataFrame(columns, index=panel), percentages, draws)


def estimate_moments(populations: Populations, *, needs_design: bool = False) -> MomentEstimates:
    """Estimate the average mean and the root of the average variance of each of `populations`."""
    statistic = Statistic.from_score_range(*populations.compute_score_range())
    draws = estimate_by_population(populations, statistic, needs_design=needs_design)
    means, sds = zip(*(estimates.values.T for estimates in draws), strict=True)
    values = [(mean.mean(), np.sqrt(np.mean(sd**2))) for mean, sd in zip(means, sds, strict=True)]
    statistics = pd.DataFrame({"statistic": ["mean", "sd"]})
    moments = MomentEstimates(list(populations.draws), statistics, np.array(values), draws)
    if (undefined_mask := np.isnan(moments.compute_se()[:, 0])).any():
        warn(
            t"There are no standard errors for "
            t"{format_values(np.array(moments.names)[undefined_mask].tolist())}: a replicate "
            t"gives all of its respondents the weight zero. Merge it with another population.",
            ResultWarning,
        )
    return moments


def tabulate_differences(
    moments: MomentEstimates, percentages: PercentageEstimates, dropped_columns: list[str]
) -> pd.DataFrame | None:
    """Return the differences of all pairs, or None beyond `MAX_COMPARED_POPULATIONS`."""
    if len(moments.names) > MAX_COMPARED_POPULATIONS:
        return None
    table = pd.concat([moments.tabulate_pairs(), percentages.tabulate_pairs()])
    columns = ["population", "reference", "statistic", "panel", "interval", "difference", "se"]
    table = table[columns].astype({"interval": "Int64"}).drop(columns=dropped_columns)
    return table.sort_index(kind="stable", ignore_index=True)
