"""Simulated coverage of `cut_intervals`. As a script, it prints the table of the docs."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from pyirtq import computeCutsIDM, computeCutsIDMMAPT, computeCutsIDMOrdinal, cut_intervals
from tests.cuts.panels import BOUNDARIES, RATING_NOISE, TRUE_CUTS, simulate_panel

METHODS = [computeCutsIDMMAPT, computeCutsIDM, computeCutsIDMOrdinal]
DESIGNS = [
    *({"n_raters": n_raters} for n_raters in (2, 4, 6, 12)),
    {"n_raters": 4, "rater_sd": 0.6},
    {"n_raters": 6, "rater_sd": 0, "item_sd": 0},
    {"n_raters": 6, "est_se": 0.3},
]


def compute_true_cuts(method, item_sd):
    """Return the cuts that `method` estimates. A moving average estimates the mean rating."""
    if method is not computeCutsIDM:
        return TRUE_CUTS
    est = np.linspace(-2.5, 2.5, 501)
    item_effects = item_sd * ndtri(np.linspace(0.005, 0.995, 100))
    logits = (est[:, None, None] + item_effects[:, None] - TRUE_CUTS) / RATING_NOISE
    return np.interp(BOUNDARIES, 1 + expit(logits).mean(axis=1).sum(axis=1), est)


def simulate_coverage(
    method, n_raters, *, n_panels, n_boot, level=0.95, rater_sd=0.3, item_sd=0.3, est_se=None
):
    """Return whether each available interval of `n_panels` panels contains its true cut."""
    true_cuts, tables = compute_true_cuts(method, item_sd), []
    for seed in range(n_panels):
        dat = simulate_panel(seed, n_raters, rater_sd=rater_sd, item_sd=item_sd)
        table = cut_intervals(
            method(dat, BOUNDARIES), level=level, n_boot=n_boot, seed=n_panels + seed, est_se=est_se
        )
        tables.append(table.assign(true=true_cuts))
    intervals = pd.concat(tables).dropna()
    return intervals["true"].between(intervals["lower"], intervals["upper"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for design in DESIGNS:
        results = (
            simulate_coverage(method, **design, n_panels=n_panels, n_boot=80)
            for method, n_panels in zip(METHODS, (200, 200, 100), strict=True)
        )
        cells = (f"{mask.mean():.1%} of {len(mask)}" if len(mask) else "none" for mask in results)
        print(design, *cells, sep=" | ", flush=True)
