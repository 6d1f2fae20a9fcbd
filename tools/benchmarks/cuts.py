"""The moving-average and MAPT cuts, their intervals and their plot."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import pyirtq
from tools.benchmarks.jobs import Arguments, Job, PythonPeer, Size
from tools.benchmarks.pictures import render_png

METHODS = {"MAPT": "computeCutsIDMMAPT", "moving average": "computeCutsIDM"}
PANELS: dict[Size, tuple[int, int]] = {"usual": (12, 120), "large": (30, 480)}
"""Raters and items."""
LEVELS = ["A1", "A2", "B1", "B2", "C1"]


def draw_rating_panel(rng: np.random.Generator, n_raters: int, n_items: int) -> pd.DataFrame:
    """Return wide ratings on five levels, with normal rater and item effects."""
    est = rng.normal(size=n_items)
    perceived = est + rng.normal(0, 0.25, n_items) + rng.normal(0, 0.25, (n_raters, 1))
    stages = 1 + np.digitize(rng.logistic(perceived, 0.35), [-1.1, -0.35, 0.35, 1.1])
    items = {"item": [f"item{index + 1}" for index in range(n_items)], "est": est}
    return pd.DataFrame(items | {f"Rater{index + 1}": row for index, row in enumerate(stages)})


def make_wide_arguments(rng: np.random.Generator, size: Size) -> Arguments:
    return {"dat": draw_rating_panel(rng, *PANELS[size]), "item_id_col": "item"}


def make_long_arguments(rng: np.random.Generator, size: Size) -> Arguments:
    """Return labelled long ratings in random order, with a third of the items per rater."""
    rows = make_wide_arguments(rng, size)["dat"].melt(
        ["item", "est"], var_name="rater", value_name="level"
    )
    rows = rows.sample(frac=1 / 3, random_state=rng, ignore_index=True)
    rows["level"] = rows["level"].map(dict(enumerate(LEVELS, start=1)))
    columns = {"item_id_col": "item", "rater_id_col": "rater", "rating_col": "level"}
    return {"dat": rows, "rating_levels": LEVELS} | columns


def make_result_arguments(
    rng: np.random.Generator, size: Size, function: str, name: str = "result"
) -> Arguments:
    return {name: getattr(pyirtq, function)(**make_wide_arguments(rng, size))}


def prepare_statsmodels_fits(arguments: Arguments) -> Callable[[], object]:
    """Return a function that fits the pooled and the rater curves without checks or tables."""
    from statsmodels.api import GLM, add_constant, families

    # Importing statsmodels switches its warnings back on.
    warnings.simplefilter("ignore")
    rows = arguments["dat"].melt(["item", "est"]).dropna()
    groups = [rows, *(group for _, group in rows.groupby("variable"))]
    arrays = [
        (add_constant(group["est"].to_numpy()), group["value"].to_numpy()) for group in groups
    ]

    def fit_all() -> list[np.ndarray]:
        return [
            GLM(1.0 * (stages > boundary), design, families.Binomial()).fit().params
            for design, stages in arrays
            for boundary in (1.5, 2.5, 3.5, 4.5)
        ]

    return fit_all


def prepare_repeated_fits(arguments: Arguments) -> Callable[[], object]:
    rows = arguments["result"].data_used
    dat = rows.pivot(index=["item_id", "est"], columns="person", values="stage_raw").reset_index()
    return lambda: [pyirtq.computeCutsIDMMAPT(dat, item_id_col="item_id") for _ in range(100)]


def make_render_job(size: Size, shape: str, method: str) -> Job:
    function = METHODS[method]
    return render_png(
        Job(
            "plotCutsIDM",
            size,
            shape,
            partial(make_wide_arguments, size=size),
            f"{method}, ratings",
        ),
        lambda **ratings: pyirtq.plotCutsIDM(getattr(pyirtq, function)(**ratings)),
        "eatPrep",
        f"print(eatPrep::plotCutsIDM(eatPrep::{function}(...)))",
    )


def make_jobs() -> Iterator[Job]:
    statsmodels_peer = {"statsmodels loop": PythonPeer("statsmodels", prepare_statsmodels_fits)}
    repeated_fits = {"100 plain calls": PythonPeer("pyirtq", prepare_repeated_fits)}
    for size, (n_raters, n_items) in PANELS.items():
        shape = f"{n_raters} raters × {n_items} items"
        for method, function in METHODS.items():
            is_mapt = method == "MAPT"
            make = partial(make_wide_arguments, size=size)
            yield Job(function, size, shape, make, "complete", statsmodels_peer if is_mapt else {})
            yield Job(
                function, size, shape, partial(make_long_arguments, size=size), "long, sparse"
            )
            result = partial(make_result_arguments, size=size, function=function)
            peers = repeated_fits if is_mapt and size == "usual" else {}
            yield Job("cut_intervals", size, f"2,000 × {shape}", result, method, peers)
            yield Job("rater_influence", size, shape, result, method)
            yield Job("plotCutsIDM", size, shape, partial(result, name="res_list"), method)
            # Tracing the memory of a large picture would take minutes.
            if size != "large":
                yield make_render_job(size, shape, method)
