"""Panels of raters for the tests of the cut methods."""

import numpy as np
import pandas as pd

from r_reference.inputs.ratings import make_rating_table

TRUE_CUTS = np.array([-1.0, 0.0, 1.0])
RATING_NOISE = 0.4
BOUNDARIES = [1.5, 2.5, 3.5]
LONG = {"item_id_col": "item", "rater_id_col": "judge", "rating_col": "level"}


def simulate_panel(
    seed: int,
    n_raters: int = 6,
    n_items: int = 40,
    *,
    missing_fraction: float = 0,
    rater_sd: float = 0.3,
    item_sd: float = 0.3,
) -> pd.DataFrame:
    """Return wide ratings around `TRUE_CUTS`, with normal rater and item effects."""
    rng = np.random.default_rng(seed)
    est = rng.uniform(-2.5, 2.5, n_items)
    perceived_difficulty = (
        est + rng.normal(0, item_sd, n_items) + rng.normal(0, rater_sd, (n_raters, 1))
    )
    stages = 1.0 + np.digitize(rng.logistic(perceived_difficulty, RATING_NOISE), TRUE_CUTS)
    stages[rng.random(stages.shape) < missing_fraction] = np.nan
    return make_rating_table(est, *stages).assign(item=[f"I{index}" for index in range(n_items)])


def get_stages(dat: pd.DataFrame) -> np.ndarray:
    """Return the (items, raters) ratings of `dat`."""
    return dat.filter(like="Rater").to_numpy()
