"""Item tables and responses for the suites `models` and `scoring`."""

import numpy as np

import pyirtq

MIXED = pyirtq.shape_df(
    {"a": [1.3, 0.8, 1, 1.9], "b": [-0.6, 0.4, 1.1, 0.1], "g": [0.18, None, None, 0.12]},
    {"a": [1.2, 0.7, 1], "d": [[-1.1, 0.2, 0.9], [0.6, -0.5], [-1.4, -0.2, 0.3, 1.5]]},
    item_id=["c1", "p1", "c2", "p2", "c3", "p3", "c4"],
    cats=[2, 4, 2, 3, 2, 5, 2],
    model=["3PLM", "GRM", "2PLM", "GPCM", "1PLM", "GPCM", "3PLM"],
)
BINARY = MIXED[MIXED["cats"] == 2].iloc[:, :6].reset_index(drop=True)
SHORT = pyirtq.shape_df({"a": [1, 2, 2], "b": [-1, 0, 1], "g": 0.2}, cats=2, model="3PLM")
STEEP = pyirtq.shape_df(
    {"a": [3.24, 4.17, 2.11], "b": [-1.137, -0.91, 0.021], "g": [0.236, 0.178, 0.254]},
    cats=2,
    model="3PLM",
)
ESSAY = pyirtq.shape_df(par_prm={"a": 3, "d": np.linspace(-2, 2.2, 8)}, cats=9, model="GPCM")


def make_rasch_items(difficulties, slope=1):
    """Return 1PLM items with the given `difficulties` and one `slope`."""
    slopes = np.full(len(difficulties), slope)
    return pyirtq.shape_df({"a": slopes, "b": difficulties}, cats=2, model="1PLM")


def replace_cell(items, column, row, value):
    """Return a copy of `items` with `value` at `row` and `column`."""
    items = items.copy()
    items.loc[row, column] = value
    return items


def insert_missing(scores, code=np.nan):
    """Return `scores` with a random 15% replaced by `code`."""
    return np.where(pyirtq.runif(scores.size).reshape(scores.shape) < 0.15, code, scores)
