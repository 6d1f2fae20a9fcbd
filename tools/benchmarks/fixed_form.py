"""The Angoff and Bookmark cuts, their intervals and the item locations."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import pyirtq
from tools.benchmarks.jobs import Arguments, Job

RATER_COUNT, ITEM_COUNT = 30, 200
TRUE_CUTS = {"Basic": -0.8, "Proficient": 0.2, "Advanced": 1.1}
RATER_SDS = (0.4, 0.25, 0.12)
"""The SD of the raters' cuts in each round."""


def draw_panel(
    rng: np.random.Generator, rater_count: int = RATER_COUNT, item_count: int = ITEM_COUNT
) -> dict[str, pd.DataFrame]:
    """Return Rasch items `x`, and one panel's Angoff `ratings` and `bookmarks` for them."""
    b = rng.normal(0, 1.2, item_count)
    x = pyirtq.shape_df({"a": np.ones(item_count), "b": b}, cats=2, model="1PLM")
    locations = pyirtq.compute_item_locations(x, 0.67)["location"]
    raters = [f"Rater{number + 1}" for number in range(rater_count)]
    severity, item_effects = rng.normal(size=rater_count), rng.normal(0, 0.4, (item_count, 1))
    ratings, bookmarks = [], []
    for number, sd in enumerate(RATER_SDS, start=1):
        pages = {}
        for level, cut in TRUE_CUTS.items():
            theta = rng.normal(cut + sd * severity, sd / 3)
            logits = rng.normal(theta - b[:, None] + item_effects, 0.4)
            table = pd.DataFrame(expit(logits).round(2), columns=raters)
            ratings.append(table.assign(item=x["id"], level=level, round=number))
            pages[level] = np.clip(np.searchsorted(locations, theta) + 1, 2, item_count)
        bookmarks.append(pd.DataFrame({"rater": raters, "round": number} | pages))
    return {"x": x, "ratings": pd.concat(ratings), "bookmarks": pd.concat(bookmarks)}


def make_arguments(rng: np.random.Generator, names: list[str]) -> Arguments:
    panel = draw_panel(rng)
    return {name: panel[name] for name in names}


def make_result_arguments(rng: np.random.Generator, function: str, table: str) -> Arguments:
    return {"result": getattr(pyirtq, function)(**make_arguments(rng, [table, "x"]))}


def make_jobs() -> Iterator[Job]:
    shape = f"{RATER_COUNT} raters × {ITEM_COUNT} items, 3 levels, 3 rounds"
    for method, table in {"Angoff": "ratings", "Bookmark": "bookmarks"}.items():
        function = f"compute_cuts_{method.lower()}"
        yield Job(function, "usual", shape, partial(make_arguments, names=[table, "x"]))
        make_result = partial(make_result_arguments, function=function, table=table)
        yield Job("cut_intervals", "usual", shape, make_result, method)
    yield Job(
        "compute_item_locations",
        "usual",
        f"{ITEM_COUNT} items",
        partial(make_arguments, names=["x"]),
    )
