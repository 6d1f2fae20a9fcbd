"""Ratings that follow the ordinal model, and plausible values."""

import numpy as np
import pandas as pd

import pyirtq


def simulate_ordinal_ratings(n_items, n_raters, thresholds=(-2.4, -0.8, 0.8, 2.4), sds=(0.9, 0.9)):
    """Return wide ratings of items whose difficulty `est` is in logits."""
    est = pyirtq.rnorm(n_items).round(2)
    uniform = pyirtq.runif(n_items * n_raters).reshape(n_raters, n_items)
    effects = sds[0] * pyirtq.rnorm(n_raters)[:, None] + sds[1] * pyirtq.rnorm(n_items)
    latent = 1.6 * est + effects + np.log(uniform / (1 - uniform))
    ratings = np.searchsorted(thresholds, latent) + 1.0
    return pd.DataFrame({"est": est} | {f"Rater{j + 1}": row for j, row in enumerate(ratings)})


def simulate_plausible_values(n):
    """Return `n` respondents with the columns id, grade, weight and PV1 to PV3."""
    ability = pyirtq.rnorm(n, 500, 90)
    values = {f"PV{m}": (ability + pyirtq.rnorm(n, 0, 30)).round(1) for m in (1, 2, 3)}
    respondents = {
        "id": [f"s{number}" for number in range(n)],
        "grade": np.resize(["nine", "eight", "nine"], n),
        "weight": pyirtq.runif(n, 0.5, 3).round(2),
    }
    return pd.DataFrame(respondents | values)
