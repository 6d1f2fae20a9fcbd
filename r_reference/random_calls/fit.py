"""`irtfit` and `sx2_fit` on short tests and small samples, where most cells are merged."""

import numpy as np
import pandas as pd

import pyirtq
from pyirtq.parity.calls import Call
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options
from tools.benchmarks import inputs

MODELS = (("1PLM", "2PLM", "3PLM"), ("GRM", "GPCM"), inputs.MIXED, ("GPCM", *["2PLM"] * 20))


def draw_call(rng: np.random.Generator) -> RandomCall:
    x = inputs.draw_items(rng, rng.integers(2, 11), draw_choice(rng, *MODELS), rng.integers(3, 6))
    theta = rng.normal(0, draw_choice(rng, 1, 1, 2), draw_choice(rng, 15, 80, 300, 900))
    scale = draw_options(rng, D=1.702)
    data = inputs.mask_at_random(
        rng, inputs.draw_responses(rng, x, theta, **scale), draw_choice(rng, 0, 0, 0.1)
    )
    options = scale | draw_options(
        rng,
        alpha=rng.uniform(0.001, 0.3),
        min_collapse=draw_choice(rng, 0, 0.5, 2.5, 5),
        pcm_loc=rng.choice(len(x), 2, replace=False) + 1,
    )
    function, function_options = draw_choice(
        rng, ("irtfit", _draw_irtfit_options), ("sx2_fit", _draw_sx2_options)
    )
    options |= function_options(rng, theta, data)
    table = draw_choice(rng, data, pd.DataFrame(data, columns=x["id"]))
    return RandomCall(Call(function, (), {"x": x, "data": table, **options}))


def _draw_irtfit_options(
    rng: np.random.Generator, theta: np.ndarray, data: np.ndarray
) -> dict[str, object]:
    """Return options; also recode missing values in `data`, or leave an item too few responses."""
    if rng.random() < 0.15:
        data[rng.integers(3) :, 0] = np.nan
    code = draw_options(rng, missing=-9)
    data[np.isnan(data)] = code.get("missing", np.nan)
    score = theta.round(draw_choice(rng, 1, 2, 12))
    options = draw_options(
        rng,
        0.4,
        group_method="equal.freq",
        n_width=rng.integers(2, 25),
        loc_theta=draw_choice(rng, "middle", "Average"),
        range_score=draw_choice(rng, [-2, 2], [-1, 3.5]),
        overSR=rng.uniform(0.5, 3),
    )
    return {"score": draw_choice(rng, score, pd.DataFrame({"theta": score})), **code, **options}


def _draw_sx2_options(
    rng: np.random.Generator, theta: np.ndarray, data: np.ndarray
) -> dict[str, object]:
    return draw_options(
        rng,
        norm_prior=[rng.normal(0, 0.5), rng.uniform(0.6, 2)],
        nquad=rng.integers(3, 60),
        weights=pyirtq.gen_weight(rng.integers(2, 20), "unif"),
    )
