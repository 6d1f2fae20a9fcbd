"""The pictures of the pages on cut scores."""

import numpy as np
from plotnine import ggplot

import pyirtq
from tools.benchmarks.cuts import draw_rating_panel


def make_pictures() -> dict[str, ggplot]:
    mapt = pyirtq.computeCutsIDMMAPT(
        draw_rating_panel(np.random.default_rng(1), 12, 60), per_rater=False
    )
    return {
        "cuts-moving-average": pyirtq.computeCutsIDM(pyirtq.load_rating_panel()).plot(
            show_aggregate=True
        ),
        "cuts-intervals": mapt.plot(intervals=pyirtq.cut_intervals(mapt, seed=1)),
    }
