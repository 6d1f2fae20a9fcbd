"""The pictures of the page on Angoff and Bookmark."""

import numpy as np
from plotnine import ggplot

import pyirtq
from tools.benchmarks.fixed_form import draw_panel


def make_pictures() -> dict[str, ggplot]:
    panel = draw_panel(np.random.default_rng(1), 10, 50)
    angoff = pyirtq.compute_cuts_angoff(panel["ratings"], x=panel["x"])
    bookmark = pyirtq.compute_cuts_bookmark(panel["bookmarks"], x=panel["x"])
    return {
        "angoff-items": angoff.plot("items"),
        "angoff-rounds": angoff.plot(intervals=pyirtq.cut_intervals(angoff)),
        "bookmark-booklet": bookmark.plot("booklet"),
    }
