"""The picture of the page on multistage tests."""

import numpy as np
from plotnine import ggplot, theme

import pyirtq
from tools.benchmarks.mst import draw_panel


def make_pictures() -> dict[str, ggplot]:
    cuts = pyirtq.find_cut(**draw_panel(np.random.default_rng(1), "usual"), theta_range=(-4, 4))
    return {"routing-cuts": cuts.plot() + theme(figure_size=(7, 6))}
