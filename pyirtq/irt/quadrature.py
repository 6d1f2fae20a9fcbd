"""Discrete ability distributions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import roots_hermitenorm

from pyirtq.core.types import Floats

MAX_NODES = 100_000


@dataclass(frozen=True, eq=False)
class Quadrature:
    """Q ability nodes with weights that sum to 1."""

    nodes: Floats
    weights: Floats

    @property
    def log_weights(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.weights)

    @property
    def mean(self) -> float:
        return float(self.weights @ self.nodes)

    @property
    def variance(self) -> float:
        return float(self.weights @ (self.nodes - self.mean) ** 2)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"theta": self.nodes, "weight": self.weights})


def make_gauss_hermite(n_nodes: int, mean: float, sd: float) -> Quadrature:
    """Return the Gauss–Hermite rule with `n_nodes` nodes for N(`mean`, `sd`²)."""
    nodes, weights = roots_hermitenorm(n_nodes)
    return Quadrature(mean + sd * nodes, weights / weights.sum())


def make_normal_quadrature(nodes: Floats, mean: float, sd: float) -> Quadrature:
    """Return `nodes` with weights proportional to the density of N(`mean`, `sd`²)."""
    exponent = -0.5 * ((nodes - mean) / sd) ** 2
    density = np.exp(exponent - exponent.max())
    return Quadrature(nodes, density / density.sum())


def compute_mean_and_sd(weights: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    """Return the (n,) means and SDs of the distributions over `nodes` in (n, Q) `weights`."""
    mean = weights @ nodes
    return mean, np.sqrt(np.maximum(weights @ nodes**2 - mean**2, 0))
