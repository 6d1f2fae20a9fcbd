"""Random tests and responses that the benchmarks of several families fraction."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import pyirtq
from pyirtq.irt.item_table import make_item_table

MIXED = ("3PLM", "2PLM", "GRM", "3PLM", "GPCM")


def draw_items(
    rng: np.random.Generator, n_items: int, models: Sequence[str] = ("3PLM",), cats: int = 5
) -> pd.DataFrame:
    """Draw item metadata that cycle through `models`, with `cats` categories if polytomous."""
    model = np.resize(np.array(models, dtype=object), n_items)
    polytomous = np.isin(model, ("GRM", "GPCM"))
    values = np.full((n_items, max(3, cats) if polytomous.any() else 3), np.nan)
    values[:, 0] = np.where(model == "1PLM", 1, rng.lognormal(0.1, 0.25, n_items))
    values[:, 1] = rng.normal(0, 0.9, n_items)
    values[:, 2] = np.where(model == "3PLM", rng.uniform(0.1, 0.25, n_items), np.nan)
    for item in np.flatnonzero(polytomous):
        steps = rng.uniform(0.5, 1, cats - 1).cumsum()
        values[item, 1:cats] = steps - steps.mean() + values[item, 1] / 2
    ids = [f"V{number + 1}" for number in range(n_items)]
    return make_item_table(ids, np.where(polytomous, cats, 2), model, values)


def draw_responses(
    rng: np.random.Generator, x: pd.DataFrame, theta: np.ndarray, D: float = 1
) -> np.ndarray:
    """Draw complete int8 scores."""
    pyirtq.set_seed(int(rng.integers(2**31 - 1)))
    chunks = np.array_split(theta, len(theta) * len(x) // 10**7 + 1)
    return np.vstack([np.asarray(pyirtq.simdat(x, chunk, D=D), dtype=np.int8) for chunk in chunks])


def mask_at_random(
    rng: np.random.Generator, scores: np.ndarray, fraction: float = 0.1
) -> np.ndarray:
    """Return `scores` as floats, with a random `fraction` of them set to NaN."""
    return np.where(rng.random(scores.shape) < fraction, np.nan, scores)


def mask_adaptively(
    rng: np.random.Generator, x: pd.DataFrame, theta: np.ndarray, answers: int = 30, D: float = 1
) -> np.ndarray:
    """Draw float32 scores on a dichotomous bank, on `answers` items near each ability."""
    a, b, g = (x[f"par.{k}"].fillna(0).to_numpy() for k in (1, 2, 3))
    by_difficulty = np.argsort(b)
    stride = max(len(x) // (5 * answers), 1)
    centre = np.searchsorted(b[by_difficulty], theta + rng.normal(0, 0.5, len(theta)))
    first = np.clip(centre - stride * answers // 2, 0, len(x) - stride * answers)
    offsets = stride * np.arange(answers) + rng.integers(stride, size=(len(theta), answers))
    administered = by_difficulty[first[:, None] + offsets]
    p_correct = g[administered] + (1 - g[administered]) / (
        1 + np.exp(-D * a[administered] * (theta[:, None] - b[administered]))
    )
    scores = np.full((len(theta), len(x)), np.nan, dtype=np.float32)
    np.put_along_axis(scores, administered, rng.random(administered.shape) < p_correct, axis=1)
    return scores
