"""The plots of results, rendered to PNG."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import pyirtq
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job
from tools.benchmarks.pictures import render_png

# Some of irtQ's methods draw the plot themselves, and it has none for DIF.
_R_PLOT_CALLS = {
    "info": ("irtQ", "print(plot(list(...)$x))"),
    "traceline": ("irtQ", "plot(list(...)$x)"),
    "irtfit": ("irtQ", "plot(list(...)$x, item.loc = 1, show.table = FALSE)"),
    "rdif": (),
}


def draw_plot_arguments(function: str, n_items: int, rng: np.random.Generator) -> Arguments:
    x, theta = inputs.draw_items(rng, n_items), rng.normal(size=1000)
    if function in ("info", "traceline"):
        return {"x": getattr(pyirtq, function)(x, np.linspace(-4, 4, 81))}
    tested = {"x": x, "data": inputs.draw_responses(rng, x, theta), "score": theta}
    if function == "irtfit":
        return {"x": pyirtq.irtfit(**tested), "item_loc": 1, "show_table": False}
    return {"x": pyirtq.rdif(**tested, group=rng.integers(2, size=1000), focal_name=1)}


def make_jobs() -> Iterator[Job]:
    for function, r_call in _R_PLOT_CALLS.items():
        job = Job("plot", "usual", "40 items", partial(draw_plot_arguments, function, 40), function)
        yield render_png(job, pyirtq.plot, *r_call)
