"""The picture of the page on item fit."""

import numpy as np
from plotnine import ggplot

import pyirtq
from tools.benchmarks import inputs


def plot_residuals() -> ggplot:
    """A graded item whose first threshold is lower than its parameters say."""
    rng = np.random.default_rng(1)
    x, theta = inputs.draw_items(rng, 1, ("GRM",), cats=3), rng.normal(size=2000)
    data = inputs.draw_responses(rng, x.assign(**{"par.2": x["par.2"] - 0.25}), theta)
    fit = pyirtq.irtfit(x, theta, data, "equal.freq", range_score=(-3, 3))
    return fit.plot(1, show_table=False, lab_size=12, main_size=13, axis_size=10, strip_size=10)


def make_pictures() -> dict[str, ggplot]:
    return {"item-residuals": plot_residuals()}
