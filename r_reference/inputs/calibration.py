"""Tests and responses for the suites `est-irt`, `est-mg` and `est-item`."""

import numpy as np

import pyirtq
from r_reference.inputs.known_items import (
    BINARY,
    MIXED,
    insert_missing,
    make_rasch_items,
    replace_cell,
)

__all__ = ["BINARY", "MIXED", "insert_missing", "make_rasch_items", "replace_cell"]

RATING = pyirtq.shape_df(
    par_prm={"a": [1.4, 1.1, 1.8, 0.9], "d": [[-1, 0, 1], [-0.5, 0.6], [-1.2, 0.1, 0.8], [0, 1]]},
    cats=[4, 3, 4, 3],
    model="GRM",
)


def simulate_normal_scores(items, n_persons, mean=0, sd=1, D=1):
    """Return the scores of `n_persons` examinees with normal abilities."""
    return np.asarray(pyirtq.simdat(items, pyirtq.rnorm(n_persons, mean, sd), D=D), dtype=float)


def select_rows(items, *positions):
    return items.iloc[list(positions)].reset_index(drop=True)


def recode_score(scores, item, old, new):
    """Return a copy of `scores` with `old` replaced by `new` in the column `item`."""
    scores = scores.copy()
    scores[scores[:, item] == old, item] = new
    return scores


def append_blank_rows(scores):
    return np.vstack([scores, np.full((40, scores.shape[1]), np.nan)])
