"""Ordinal cuts, on panels from tiny to usual, from noisy to unanimous."""

import numpy as np
import pandas as pd

from pyirtq.parity.calls import Call, Either
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options

LABELS = ["A1", "A2", "B1+", "B 2", "C"]
OPTIMIZER_DIAGNOSTICS = ("max_gradient", "max_scaled_gradient", "condition_number")


def draw_ratings(rng: np.random.Generator, n_levels: int) -> pd.DataFrame:
    n_items, n_raters = int(rng.integers(6, 28)), int(rng.integers(2, 9))
    est = rng.normal(size=n_items).round(draw_choice(rng, 1, 3))
    rater_sd, item_sd = rng.choice([0, 0.5, 1, 1.5], 2)
    latent = draw_choice(rng, -1, 0.3, 1, 1.5, 2, 2, 3, 3) * est + rng.normal(0, item_sd, n_items)
    latent = latent + rng.normal(0, rater_sd, (n_raters, 1))
    latent += rng.logistic(0, draw_choice(rng, 1, 1, 0.5, 0.25, 0.1), latent.shape)
    levels = 1.0 + np.linspace(-3, 3, n_levels + 1)[1:-1].searchsorted(latent)
    levels[rng.random(levels.shape) < draw_choice(rng, 0, 0, 0.1, 0.4)] = np.nan
    items = {"item": rng.permutation(n_items) + 1, "est": draw_choice(rng, est, 500 + 100 * est)}
    return pd.DataFrame(items | {f"Rater{3 * index + 1}": row for index, row in enumerate(levels)})


def draw_call(rng: np.random.Generator) -> RandomCall:
    n_levels = int(rng.integers(2, 6))
    dat = draw_ratings(rng, n_levels)
    raters = list(dat.columns[2:])
    boundaries = np.sort(rng.permutation(n_levels - 1)[: rng.integers(1, 6)]) + 1.5
    options = {"boundaries": boundaries} | draw_options(
        rng,
        cut_labels=[f"level {boundary + 0.5:g}" for boundary in boundaries],
        per_rater=False,
        random_effects=draw_choice(
            rng, "rater", "item", ["item", "rater"], Either([], "character()")
        ),
        control={"gradTol": 1e-6},
    )
    options |= draw_options(rng, 0.05, missing="error")
    if rng.random() < 0.3:
        options["rating_levels"] = LABELS[:n_levels]
        dat[raters] = dat[raters].map(dict(enumerate(LABELS, start=1)).get)
    if rng.random() < 0.3:
        dat = dat.melt(["item", "est"], var_name="judge", value_name="level")
        dat = dat.sample(frac=0.95, random_state=rng, ignore_index=True)
        options |= {"item_id_col": "item", "rater_id_col": "judge", "rating_col": "level"}
    else:
        options |= draw_options(
            rng, item_id_col="item", rater_cols=raters[::-1], input_format="wide"
        )
    return RandomCall(Call("computeCutsIDMOrdinal", (dat,), options), skip=OPTIMIZER_DIAGNOSTICS)
