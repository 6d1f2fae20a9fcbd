"""Simulated rating tables."""

import numpy as np
import pandas as pd

import pyirtq
from r_reference.inputs.known_items import replace_cell

__all__ = ["replace_cell"]

LABELS = ["A1", "A2", "B1+", "B 2"]


def simulate_ratings(n_items, n_raters, n_levels=3, missing_rate=0.0, digits=2):
    """Return wide ratings that increase with difficulty, with `missing_rate` of them missing."""
    est = pyirtq.rnorm(n_items).round(digits)
    perceived = est + pyirtq.rnorm(n_raters * n_items, 0, 1).reshape(n_raters, n_items)
    levels = 1.0 + np.searchsorted(np.linspace(-1.6, 1.6, n_levels + 1)[1:-1], perceived)
    levels[pyirtq.runif(levels.size).reshape(levels.shape) < missing_rate] = np.nan
    raters = {f"Rater{number}": row for number, row in enumerate(levels, start=1)}
    return pd.DataFrame({"item": [f"I{index:02}" for index in range(n_items)], "est": est} | raters)


def make_rating_table(est, *raters):
    columns = {f"Rater{number}": row for number, row in enumerate(raters, start=1)}
    return pd.DataFrame({"est": est} | columns, dtype=float)


def stack_ratings(wide, labels=None):
    """Return `wide` with a row per rating, and with `labels` instead of the level numbers."""
    rows = wide.melt(["item", "est"], var_name="judge", value_name="level")
    if labels:
        rows["level"] = rows["level"].map(dict(enumerate(labels, start=1)))
    return rows
