"""Two forms of the same items on different scales."""

import numpy as np

from pyirtq import shape_df, traceline

METHODS = ["stocking-lord", "haebara", "mean-mean", "mean-sigma"]
BASE = shape_df(
    {"a": [1.2, 0.9, 1], "b": [-0.8, 0.1, 0.9], "g": [0.2, None, None]},
    {"a": [1.4, 0.8, 1.1], "d": [[-1.1, 0, 1.2], [0.4, -0.3], [-0.9, 0.2, 1]]},
    item_id=list("abcdef"),
    cats=[2, 2, 2, 4, 3, 4],
    model=["3PLM", "2PLM", "1PLM", "GRM", "GPCM", "GPCM"],
)


def transform_items(items, A, B, noise=0.0):
    """Return `items` on the scale that A θ + B maps to theirs, with errors of SD `noise`."""
    rng = np.random.default_rng(0)
    result = items.copy()
    result["par.1"] *= A * np.exp(rng.normal(0, noise, len(items)))
    shift = rng.normal(0, noise, len(items))
    for step, name in enumerate(items.columns[4:], start=1):
        result[name] = result[name].mask(items["cats"] > step, (items[name] - B) / A + shift)
    return result


def compute_tcc(items, theta):
    return np.asarray(traceline(items, theta).tcc)


NEW = transform_items(BASE, 1.2, -0.4, noise=0.12)
