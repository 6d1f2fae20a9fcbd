"""Densities and histograms of plausible values, averaged over the draws."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_float
from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats
from pyirtq.cuts.parsing import MAX_ABS_SCORE
from pyirtq.population.plausible_values import Populations, PvDraw

MAX_GRID_POINTS = 262_144
MAX_BINS = 10_000
_MIN_GRID_POINTS = 512


def estimate_densities(
    populations: Populations, density_bw: object, density_adjust: object
) -> pd.DataFrame:
    """Return Gaussian kernel densities on one grid: `score`, `density` and `population`."""
    bandwidth = check_float(density_adjust, "density_adjust", above=0) * (
        compute_common_bandwidth(populations)
        if density_bw is None
        else check_float(density_bw, "density_bw", above=0)
    )
    grid = _make_density_grid(*populations.compute_score_range(), bandwidth)
    curves = [_estimate_density(draws, grid, bandwidth) for draws in populations.draws.values()]
    return _stack_populations(populations, {"score": grid}, {"density": np.array(curves)})


def compute_common_bandwidth(populations: Populations) -> float:
    """Return Silverman's unweighted bandwidth, averaged over draws and then `populations`."""
    bandwidths = (
        [_compute_silverman_bandwidth(draw.values) for draw in draws]
        for draws in populations.draws.values()
    )
    return float(np.mean(list(map(np.mean, bandwidths))))


def tabulate_histograms(populations: Populations, binwidth: float) -> pd.DataFrame:
    """Return `proportion` and `density` per population in bins [lower, upper) of `binwidth`."""
    first, last = count_whole_steps(np.array(populations.compute_score_range()), binwidth)
    if not (last - first < MAX_BINS and max(abs(first), abs(last)) < 1e12):
        raise InputError(
            t"`binwidth` is {binwidth:g}, which is too narrow for these plausible values; "
            t"choose one that makes at most {MAX_BINS:,} bins."
        )
    edges = np.arange(first, last + 2) * binwidth

    def sum_weights_per_bin(draw: PvDraw) -> Floats:
        bins = (count_whole_steps(draw.values, binwidth) - first).astype(np.intp)
        return np.bincount(bins, draw.weights, len(edges) - 1).astype(float)

    proportions = np.array(
        [
            np.mean(list(map(sum_weights_per_bin, draws)), axis=0)
            for draws in populations.draws.values()
        ]
    )
    bins = {"lower": edges[:-1], "upper": edges[1:]}
    return _stack_populations(
        populations, bins, {"proportion": proportions, "density": proportions / binwidth}
    )


def count_whole_steps(values: Floats, step: float, origin: float = 0) -> Floats:
    """Return floor((values - origin) / step), allowing for rounding error: 0.3 / 0.1 is 3."""
    rounding_error = 4 * np.finfo(float).eps * (np.abs(values) + abs(origin))
    return np.floor((values - origin + rounding_error) / step)


def _stack_populations(
    populations: Populations,
    common_columns: Mapping[str, Floats],
    population_columns: Mapping[str, Floats],
) -> pd.DataFrame:
    """Return a long table of (N,) `common_columns` and (G, N) `population_columns`."""
    names = list(populations.draws)
    columns = {name: np.tile(values, len(names)) for name, values in common_columns.items()}
    columns |= {name: values.ravel() for name, values in population_columns.items()}
    codes = np.arange(len(names)).repeat(len(next(iter(common_columns.values()))))
    population = pd.Categorical.from_codes(codes, pd.Index(names))
    return pd.DataFrame({**columns, "population": population}, copy=False)


def _compute_silverman_bandwidth(values: Floats) -> float:
    sd = (values - values[0]).std(ddof=1)
    lower, upper = np.quantile(values, [0.25, 0.75])
    spread = min(sd, (upper - lower) / 1.34) or sd or abs(values[0]) or 1
    return float(0.9 * spread * len(values) ** -0.2)


def _make_density_grid(minimum: float, maximum: float, bandwidth: float) -> Floats:
    """Return at least 8 points per `bandwidth`, extending 3 bandwidths beyond the range."""
    if not max(1e-12 * max(-minimum, maximum), 1 / MAX_ABS_SCORE) < bandwidth < 10 * MAX_ABS_SCORE:
        raise InputError(
            t"The bandwidth {bandwidth:g} is out of scale with the plausible values; "
            t"change `density_bw` or `density_adjust`."
        )
    start, stop = minimum - 3 * bandwidth, maximum + 3 * bandwidth
    point_count = 8 * ((stop - start) / bandwidth + 8) + 1
    if point_count > MAX_GRID_POINTS:
        raise InputError(
            t"The bandwidth {bandwidth:g} is too small for plausible values from {minimum:g} to "
            t"{maximum:g}. Check for outliers, or increase `density_bw` or `density_adjust`."
        )
    return np.linspace(start, stop, max(_MIN_GRID_POINTS, 2 ** math.ceil(math.log2(point_count))))


def _estimate_density(draws: Sequence[PvDraw], grid: Floats, bandwidth: float) -> Floats:
    """Return the density on `grid` as R's `density` does: bin linearly, convolve, interpolate."""
    n = len(grid)
    nodes, spacing = np.linspace(grid[0] - 4 * bandwidth, grid[-1] + 4 * bandwidth, n, retstep=True)
    masses = np.zeros(n)
    for draw in draws:
        positions = (draw.values - nodes[0]) / spacing
        left = positions.astype(np.intp)
        right_weights = np.bincount(left, draw.weights * (positions - left), n)
        masses += np.bincount(left, draw.weights, n) - right_weights
        masses[1:] += right_weights[:-1]
    lags = np.fft.fftfreq(2 * n, 1 / (2 * n)) * spacing / bandwidth
    kernel = np.exp(-(lags**2) / 2) / (bandwidth * math.sqrt(2 * math.pi))
    smoothed = np.fft.irfft(np.fft.rfft(masses / len(draws), 2 * n) * np.fft.rfft(kernel))[:n]
    return np.interp(grid, nodes, np.maximum(smoothed, 0))
