"""The moving-average and MAPT cuts, on panels of any shape."""

import numpy as np
import pandas as pd

from pyirtq.parity.calls import Call
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options

LABELS = ["A1", "A2", "B1+", "B 2", "C", "über"]


def draw_wide_panel(rng: np.random.Generator, n_levels: int) -> pd.DataFrame:
    n_items, n_raters = (
        draw_choice(rng, 1, 2, 3, 6, 15, 15, 40, 40),
        draw_choice(rng, 1, 2, 3, 5, 11),
    )
    logits = rng.normal(size=n_items).round(draw_choice(rng, 0, 1, 3, 3))
    noise = rng.normal(0, draw_choice(rng, 0.1, 0.6, 1, 3), (n_raters, n_items))
    perceived = logits + noise + rng.normal(0, 0.4, (n_raters, 1))
    stages = 1.0 + np.searchsorted(np.linspace(-1.8, 1.8, n_levels + 1)[1:-1], perceived)
    stages[rng.random(stages.shape) < draw_choice(rng, 0, 0, 0.1, 0.5)] = np.nan
    if rng.random() < 0.1:
        stages[0] = draw_choice(rng, np.nan, 2, stages[-1])
    ids = draw_choice(rng, [f"i{index}" for index in range(n_items)], rng.permutation(n_items) + 7)
    logits[0] *= 10 ** rng.uniform(1, 10) if rng.random() < 0.1 else 1
    est = draw_choice(rng, logits, 500 + 100 * logits, logits / 1000)
    raters = {f"Rater{index + 1}": stages[index] for index in rng.permutation(n_raters)}
    return pd.DataFrame({"item": ids, "est": est} | raters)


def draw_layout(rng: np.random.Generator, wide: pd.DataFrame) -> tuple[pd.DataFrame, dict]:
    if rng.random() < 0.6:
        raters = list(wide.columns[:1:-1][:3])
        return wide, draw_options(
            rng, item_id_col="item", rater_cols=raters, rater_pattern="r[1-4]$", input_format="wide"
        )
    rows = wide.melt(["item", "est"], var_name="judge", value_name="level")
    rows = rows.sample(frac=draw_choice(rng, 1, 0.9), random_state=rng).reset_index(drop=True)
    rows["judge"] = rows["judge"].astype(draw_choice(rng, "str", "category"))
    options = draw_options(rng, 0.85, item_id_col="item") | draw_options(rng, input_format="long")
    return rows, {"rater_id_col": "judge", "rating_col": "level"} | options


def draw_call(rng: np.random.Generator) -> RandomCall:
    function = draw_choice(rng, "computeCutsIDM", "computeCutsIDMMAPT")
    n_levels = int(rng.integers(2, 7))
    wide = draw_wide_panel(rng, n_levels)
    levels = draw_choice(
        rng, None, None, LABELS[:n_levels], range(1, n_levels + 1), range(n_levels)
    )
    if levels is not None:
        raters = wide.columns[2:]
        wide[raters] = wide[raters].apply(lambda c: c.map(dict(enumerate(levels, start=1))))
    dat, options = draw_layout(rng, wide)
    options |= {} if levels is None else {"rating_levels": list(levels)}
    if rng.random() < 0.2:
        dat, options["est_col"] = dat.rename(columns={"est": "b"}), "b"
    if rng.random() < 0.6:
        boundaries = 1.5 + np.unique(rng.integers(n_levels - 1, size=3))
        if function == "computeCutsIDM":
            boundaries += draw_choice(rng, 0, 0, 0.5, -0.2, 1 / 3)
        options["boundaries"] = boundaries
        options |= draw_options(
            rng, cut_labels=[f"cut {index}" for index in range(len(boundaries))]
        )
    if function == "computeCutsIDM":
        options |= draw_options(
            rng, 0.5, missing=draw_choice(rng, "drop", "smooth", "smooth", "error")
        )
    else:
        options |= draw_options(rng, missing=draw_choice(rng, "drop", "error"), per_rater=False)
    return RandomCall(Call(function, (dat,), options))
