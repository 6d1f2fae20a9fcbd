"""Ability estimates and log-likelihoods."""

import numpy as np
import pandas as pd

from pyirtq.parity.calls import Call
from pyirtq.scoring.options import METHODS
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options
from r_reference.random_calls.models import draw_encoding, draw_items, draw_prior
from tools.benchmarks import inputs


def _draw_data(rng: np.random.Generator, x: pd.DataFrame, D: float) -> dict[str, object]:
    scores = inputs.draw_responses(rng, x, rng.normal(0, 1.5, draw_choice(rng, 1, 3, 12, 30)), D)
    incomplete = inputs.mask_at_random(rng, scores, draw_choice(rng, 0, 0.1, 0.25))
    return draw_choice(
        rng,
        {"data": scores},
        {"data": incomplete},
        {"data": incomplete[0]},
        {"data": pd.DataFrame(incomplete, columns=x["id"])},
        {"data": np.nan_to_num(incomplete, nan=-9), "missing": -9},
    )


def draw_call(rng: np.random.Generator) -> RandomCall:
    x, D = draw_items(rng, draw_choice(rng, 1, 3, 6, 12, 30, 80)), draw_choice(rng, 1, 1.702)
    x["par.1"] *= draw_choice(rng, 1, 1, 1, 0.4, 2.5)
    arguments = {"x": draw_encoding(rng, x), **_draw_data(rng, x, D), "D": D}
    arguments |= draw_options(
        rng, fence_a=rng.uniform(1, 4), fence_b=rng.uniform(2, 6, 2) * [-1, 1]
    )
    if rng.random() < 0.15:
        arguments |= draw_options(rng, norm_prior=[rng.normal(), rng.uniform(0.5, 2)])
        arguments |= {"theta": rng.normal(0, 2, draw_choice(rng, 1, 7))}
        arguments |= {"method": draw_choice(rng, "ML", "MLF", "WL", "MAP")}
        # R loses digits in 1 − P where P is near 1, and the logarithm shows it.
        return RandomCall(Call("llike_score", (), arguments), loose={"Resp.*": "optimum"})
    arguments |= draw_prior(rng) | draw_options(
        rng,
        0.25,
        range=rng.uniform(2, 7, 2).round(2) * [-1, 1] + draw_choice(rng, 0, 0, 3),
        tol=10.0 ** -rng.integers(2, 8),
        max_iter=draw_choice(rng, 20, 51, 300),
        se=False,
        stval_opt=draw_choice(rng, 2, 3),
        intpol=False,
        range_tcc=rng.uniform(3, 9, 2) * [-1, 1],
    )
    return RandomCall(Call("est_score", (), arguments | {"method": draw_choice(rng, *METHODS)}))
