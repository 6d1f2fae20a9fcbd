"""Simulated coverage of Angoff and Bookmark intervals. As a script, it prints the docs' table."""

import numpy as np
import pandas as pd

from pyirtq import compute_cuts_angoff, compute_cuts_bookmark, compute_item_locations, shape_df
from pyirtq.irt.item_table import read_item_table

RATER_COUNTS = (4, 5, 6, 8, 12, 30)
RATER_SD = 0.4
PANEL_COUNT = 4000


def make_items(item_count=60):
    rng = np.random.default_rng(0)
    parameters = {"a": rng.uniform(0.8, 1.8, item_count), "b": rng.normal(-0.3, 1, item_count)}
    return shape_df(parameters | {"g": [0.2] * item_count}, cats=2, model="3PLM")


def draw_normal(rng, shape):
    return rng.normal(0, RATER_SD, shape)


def draw_heavy_tailed(rng, shape):
    return RATER_SD * rng.standard_t(3, shape)


def compute_coverage(result, judgments, true_cuts):
    """Return the coverage of the estimator of `result` for the (raters, panels) `judgments`."""
    with np.errstate(all="ignore"):
        limits = result.make_estimator().estimate_cuts(judgments, 0.95)
    return np.mean((limits.lower <= true_cuts) & (true_cuts <= limits.upper))


def simulate_angoff(rater_count, draw_effects=draw_normal):
    """The true cut is the ability at the mean sum of the population of raters."""
    rng, x = np.random.default_rng(rater_count), make_items()
    result = compute_cuts_angoff({"Rater1": [0.6] * len(x)}, x=x)
    sums = read_item_table(x, 1).compute_expected_total(0.3 + draw_effects(rng, 10_000))
    sums += rng.normal(0, 0.1 * len(x) ** 0.5, len(sums))
    true_cut = result.make_estimator().convert_judgments(sums.mean(keepdims=True))
    return compute_coverage(result, rng.choice(sums, (rater_count, PANEL_COUNT)), true_cut)


def simulate_bookmark(rater_count, draw_effects=draw_normal):
    """The true cut is that of the median rater of the population, which varies by panel."""
    rng, x = np.random.default_rng(rater_count), make_items()
    result = compute_cuts_bookmark({"rater": ["A"], "pass": [2]}, x=x)
    locations = compute_item_locations(x, 0.67)["location"].to_numpy()
    centers = rng.uniform(-0.6, 1, PANEL_COUNT)
    theta = centers + draw_effects(rng, (rater_count, PANEL_COUNT))
    pages = np.clip(np.searchsorted(locations, theta) + 1.0, 2, len(locations))
    return compute_coverage(result, pages, locations[np.searchsorted(locations, centers) - 1])


if __name__ == "__main__":
    rows = {
        (simulate.__name__, draw.__name__): [100 * simulate(n, draw) for n in RATER_COUNTS]
        for simulate in (simulate_angoff, simulate_bookmark)
        for draw in (draw_normal, draw_heavy_tailed)
    }
    print(pd.DataFrame(rows, index=RATER_COUNTS).T.round(1))
