"""Scores, raw answers and items for the cases of item analysis and classification."""

import numpy as np
import pandas as pd

import pyirtq


def simulate_scores(n_persons, cats):
    """Return positively correlated scores on items with `cats` categories."""
    ability = pyirtq.rnorm(n_persons)
    probabilities = (
        1 / (1 + np.exp(-1.3 * ability + shift)) for shift in np.linspace(-2, 2, len(cats))
    )
    columns = [pyirtq.rbinom(n_persons, k - 1, p) for k, p in zip(cats, probabilities, strict=True)]
    return np.column_stack(columns).astype(float)


def simulate_help_page_scores():
    """Return the scores of the first example in irtQ's help page of `ctt`."""
    pyirtq.set_seed(1)
    return pyirtq.rbinom(300 * 8, 1, 0.6).reshape(8, 300).T


def simulate_answers(n_persons, key, options):
    """Return `key` where a simulated score is 1, and otherwise a random one of `options`."""
    correct_mask = simulate_scores(n_persons, [2] * len(key)) == 1
    guesses = (
        (pyirtq.runif(correct_mask.size) * len(options)).astype(int).reshape(correct_mask.shape)
    )
    values = np.where(
        correct_mask, np.array(key, dtype=object), np.array(options, dtype=object)[guesses]
    )
    return pd.DataFrame(
        values, columns=[f"q{index + 1}" for index in range(len(key))]
    ).infer_objects()


def replace_cells(table, values):
    """Return a copy of `table` with `values`, which are keyed by index."""
    changed = table.copy()
    for position, value in values.items():
        changed[position] = value
    return changed


def simulate_two_booklets(n_persons):
    """Return numeric answers in which each half of the examinees lacks four of ten items."""
    values = simulate_answers(n_persons, [1] * 10, [1, 2, 3]).to_numpy(dtype=float)
    values[::2, :4] = values[1::2, 6:] = np.nan
    return values


def make_mixed_items():
    """Return six items of all models, with 11 points."""
    nan = np.nan
    return pd.DataFrame(
        [
            ["a", 2, "3PLM", 1.2, -0.8, 0.2, nan],
            ["b", 2, "2PLM", 0.9, 0.1, nan, nan],
            ["c", 2, "1PLM", 1.0, 0.9, nan, nan],
            ["d", 4, "GRM", 1.4, -1.1, 0.0, 1.2],
            ["e", 3, "GPCM", 0.8, 0.4, -0.3, nan],
            ["f", 4, "GPCM", 1.1, -0.9, 0.2, 1.0],
        ],
        columns=["id", "cats", "model", "par.1", "par.2", "par.3", "par.4"],
    )
