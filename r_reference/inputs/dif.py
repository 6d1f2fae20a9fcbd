"""Small tests on which the last group finds some items harder."""

from types import SimpleNamespace

import numpy as np

import pyirtq
from pyirtq.irt.item_table import make_item_table


def simulate_study(n_persons, cats, n_groups=2, shifted=(1,), shift=1.5, D=1):
    """Return items with `cats` categories, responses, groups 0, 1, ..., and noisy abilities."""
    values = np.full((len(cats), max(3, *cats)), np.nan)
    values[:, 0] = pyirtq.runif(len(cats), 1, 2).round(2)
    for row, n_categories in zip(values, cats, strict=True):
        row[1:n_categories] = (
            pyirtq.runif(1, -0.9, 0.3) + 0.6 * np.arange(n_categories - 1)
        ).round(2)
    models = [
        ("GRM", "GPCM")[index % 2] if n_categories > 2 else "3PLM"
        for index, n_categories in enumerate(cats)
    ]
    values[np.equal(cats, 2), 2] = 0.1
    ids = [f"I{index + 1}" for index in range(len(cats))]
    x = make_item_table(ids, np.array(cats), np.array(models, dtype=object), values)
    harder = x.copy()
    for index in shifted:
        harder.iloc[index, 4 : 3 + cats[index]] += shift

    group = np.arange(n_persons) % n_groups
    theta = pyirtq.rnorm(n_persons)
    focal_mask = (group == n_groups - 1)[:, None]
    data = np.where(focal_mask, pyirtq.simdat(harder, theta, D=D), pyirtq.simdat(x, theta, D=D))
    score = (theta + pyirtq.rnorm(n_persons, 0, 0.3)).round(3)
    se = pyirtq.runif(n_persons, 0.25, 0.4).round(3)
    return SimpleNamespace(x=x, data=data.astype(float), group=group, score=score, se=se)


def replace_values(values, index, value):
    """Return a copy with `value` at `index`."""
    changed = np.array(values, dtype=float)
    changed[index] = value
    return changed


def insert_missing(data, proportion, code=np.nan):
    """Return `data` with `code` at random elements, except in the first two columns."""
    missing_mask = pyirtq.runif(data.size).reshape(data.shape) < proportion
    return replace_values(data, missing_mask & (np.arange(data.shape[1]) > 1), code)
