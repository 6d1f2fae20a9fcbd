"""The agreement of Angoff raters with each other, and with the items' difficulties.

`scores` is (R, T, K, I): raters, rounds, levels and items. An absent rater's are NaN.
"""

import numpy as np
import pandas as pd

from pyirtq.core.types import Array, Floats
from pyirtq.cuts.agreement import compute_correlations, compute_intraclass_correlations
from pyirtq.cuts.fixed_form import Judgments
from pyirtq.cuts.result import compute_column_means, describe_columns

_MIN_STANDARDIZED_RESIDUAL = 2


def tabulate_agreement(judgments: Judgments, proportions: Floats) -> pd.DataFrame:
    """Return a row per round and level. `proportions` are `scores` over the maximum scores."""
    rows = []
    for panel in proportions.reshape(len(proportions), -1, proportions.shape[-1]).swapaxes(0, 1):
        complete = panel[~np.isnan(panel[:, 0])]
        icc = np.full(2, np.nan)
        if min(complete.shape) > 1:
            icc = compute_intraclass_correlations(complete)["icc"]
        rows.append([*icc, describe_columns(panel)[2].mean()])
    columns = dict(
        zip(("icc_agreement", "icc_consistency", "item_sd"), np.transpose(rows), strict=True)
    )
    return pd.DataFrame(judgments.make_round_keys() | columns)


def regress_on_difficulty(proportions: Floats, est: Floats) -> Floats:
    """Return the (T, K, I) nonincreasing least-squares lines of the mean ratings on `est`."""
    means, centered = compute_column_means(proportions), est - est.mean()
    slopes = np.fmin(means @ centered / (centered @ centered), 0)
    lines: Floats = means.mean(axis=-1, keepdims=True) + slopes[..., None] * centered
    return lines.clip(0, 1)


def correlate_raters(proportions: Floats, expected: Floats) -> Floats:
    """Return the (R, T, K) correlations of each rater's ratings with the (T, K, I) `expected`."""
    item_count = proportions.shape[-1]
    _, correlations = compute_correlations(
        proportions.reshape(-1, item_count),
        np.broadcast_to(expected, proportions.shape).reshape(-1, item_count),
    )
    return correlations.reshape(proportions.shape[:-1])


def tabulate_items(
    judgments: Judgments,
    scores: Floats,
    expected: Floats,
    item_ids: Array,
    max_scores: Floats,
    crit_residual: float,
) -> pd.DataFrame:
    """Return a row per round, level and item, with the (T, K, I) `expected` scores."""
    count, mean, sd = describe_columns(scores)
    residual = mean - expected
    flag = (abs(residual) > crit_residual * max_scores) & ~(
        abs(residual) < _MIN_STANDARDIZED_RESIDUAL * sd / np.sqrt(count)
    )
    # A yes states only that success is more likely than not, so its distance from 1 is no error.
    is_yes_no = (np.isnan(scores) | (scores == 0) | (scores == 1)).mean(axis=0) > 0.5
    is_yes_no = (is_yes_no | (max_scores != 1)).all(axis=-1, keepdims=True) & (max_scores == 1)
    flag &= ~is_yes_no | ((mean - 0.5) * (expected - 0.5) < 0)

    keys = {name: key.repeat(len(item_ids)) for name, key in judgments.make_round_keys().items()}
    columns = {"item": item_ids, "max_score": max_scores, "mean": mean, "sd": sd}
    columns |= {"expected": expected, "residual": residual, "flag": flag}
    return pd.DataFrame(
        keys | {name: np.broadcast_to(c, mean.shape).flatten() for name, c in columns.items()}
    )
