"""The ordinal cuts, the population views and the Wright map."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import pyirtq
from pyirtq.parity.calls import Either
from tools.benchmarks.cuts import draw_rating_panel
from tools.benchmarks.jobs import Arguments, Job, RPeer, Size
from tools.benchmarks.pictures import render_png

PANELS: dict[Size, tuple[int, int]] = {"usual": (10, 40), "large": (25, 150)}
"""Raters and items."""
SAMPLES: dict[Size, tuple[int, int]] = {
    "usual": (10_000, 15),
    "large": (100_000, 15),
}
"""Respondents and plausible values."""
CUTS = [-1.1, -0.35, 0.35, 1.1]


def make_rating_arguments(
    rng: np.random.Generator, size: Size, missing_fraction: float = 0
) -> Arguments:
    dat = draw_rating_panel(rng, *PANELS[size])
    missing_mask = rng.random(dat.shape) < missing_fraction * dat.columns.str.startswith("Rater")
    return {"dat": dat.mask(missing_mask)}


def make_fixed_effects_arguments(rng: np.random.Generator, size: Size) -> Arguments:
    return make_rating_arguments(rng, size) | {"random_effects": Either([], "character()")}


def make_result_arguments(rng: np.random.Generator, size: Size) -> Arguments:
    return {"result": pyirtq.computeCutsIDMOrdinal(**make_rating_arguments(rng, size))}


def make_wide_arguments(
    rng: np.random.Generator, size: Size, **extra_arguments: object
) -> Arguments:
    n, n_pvs = SAMPLES[size]
    values = rng.normal(size=(n, 1)) + rng.normal(0, 0.3, (n, n_pvs))
    columns = [f"PV{number + 1}" for number in range(n_pvs)]
    pv_data = pd.DataFrame(values, columns=columns).assign(
        weight=rng.lognormal(0, 0.5, n), state=rng.choice(["north", "east", "south", "west"], n)
    )
    layout = {"pv_cols": columns, "weight_col": "weight", "population_col": "state"}
    return {"pv_data": pv_data} | layout | extra_arguments


def make_long_arguments(rng: np.random.Generator, size: Size) -> Arguments:
    """Return long input with string ids, in random order and with 10% of the rows missing."""
    respondents = (
        make_wide_arguments(rng, size)["pv_data"]
        .rename_axis("id")
        .rename(index="s{}".format)
        .reset_index()
    )
    rows = respondents.melt(["id", "weight", "state"], var_name="pv", value_name="score")
    return {
        "cuts": CUTS,
        "pv_data": rows.sample(frac=0.9, random_state=rng, ignore_index=True),
        "respondent_id_col": "id",
        "pv_id_col": "pv",
        "pv_value_col": "score",
        "weight_col": "weight",
        "pv_missing": "drop",
    }


def make_rater_cut_arguments(rng: np.random.Generator, size: Size) -> Arguments:
    result = pyirtq.computeCutsIDMMAPT(draw_rating_panel(rng, 6, 200))
    return make_wide_arguments(rng, size, res_list=result, cut_selection="both")


def make_wright_arguments(
    rng: np.random.Generator, size: Size, **extra_arguments: object
) -> Arguments:
    items = pd.Series(rng.normal(size=120), [f"item{number + 1}" for number in range(120)])
    return make_wide_arguments(rng, size, items=items, cuts=CUTS, **extra_arguments)


def make_jobs() -> Iterator[Job]:
    for size, (n_raters, n_items) in PANELS.items():
        shape = f"{n_raters} raters × {n_items} items"
        for variant, make in {
            "complete": make_rating_arguments,
            "sparse": partial(make_rating_arguments, missing_fraction=0.6),
            "no random effects": make_fixed_effects_arguments,
        }.items():
            yield Job("computeCutsIDMOrdinal", size, shape, partial(make, size=size), variant)
        yield Job(
            "rater_influence", size, shape, partial(make_result_arguments, size=size), "ordinal"
        )
        yield Job(
            "cut_intervals",
            size,
            f"2,000 × {shape}",
            partial(make_result_arguments, size=size),
            "ordinal",
        )

    # R has the percentages only as part of a plot. Plots are only built, unless they go to PNG.
    plot_peer = {"eatPrep's plot": RPeer("eatPrep", "eatPrep::plotPopulationCuts")}
    for size, (n, n_pvs) in SAMPLES.items():
        shape, make_cut_arguments = f"{n:,} × {n_pvs} PVs", partial(make_wide_arguments, cuts=CUTS)
        for function, variant, make in (
            ("population_shares", "wide", make_cut_arguments),
            ("population_shares", "long, missing rows", make_long_arguments),
            ("plotPopulationCuts", "wide", make_cut_arguments),
            ("plotPopulationCutsIDM", "7 panels", make_rater_cut_arguments),
            ("plotWrightMap", "density", make_wright_arguments),
            ("plotWrightMap", "histogram", partial(make_wright_arguments, person_geom="histogram")),
        ):
            peers = plot_peer if function == "population_shares" and size != "large" else {}
            yield (job := Job(function, size, shape, partial(make, size=size), variant, peers))
            if size == "usual" and function.startswith("plot"):
                drawing = f"print(eatPrep::{function}(...))"
                yield render_png(job, getattr(pyirtq, function), "eatPrep", drawing)
