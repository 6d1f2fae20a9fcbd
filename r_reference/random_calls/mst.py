"""Multistage panels of random shape. Modules are numbered by stage, or R would never return."""

from itertools import pairwise

import numpy as np
import pandas as pd

from pyirtq.parity.calls import Call
from pyirtq.scoring.options import METHODS
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options
from tools.benchmarks import inputs

MODELS = (("2PLM", "1PLM"), ("3PLM",), ("3PLM", "GRM", "2PLM", "GPCM"), ("GRM", "GPCM"))
Arguments = dict[str, object]


def draw_call(rng: np.random.Generator) -> RandomCall:
    function = draw_choice(rng, "panel_info", *["find_cut", "reval_mst"] * 2, *["run_mst"] * 5)
    design = [draw_choice(rng, 1, 1, 1, 1, 2), *rng.integers(1, 4, rng.integers(1, 4))]
    route_map = _draw_route_map(rng, design)
    arguments: Arguments = {"route_map": draw_choice(rng, route_map, pd.DataFrame(route_map))}
    if function != "panel_info":
        arguments |= _draw_modules(rng, design) | draw_options(rng, 0.5, D=1.702)
        cuts = [np.sort(rng.normal(0, 0.7, count - 1)) for count in design[1:]]
        generators = {
            "find_cut": _draw_find_cut,
            "reval_mst": _draw_reval_mst,
            "run_mst": _draw_run_mst,
        }
        arguments |= generators[function](rng, arguments["x"], cuts)
    return RandomCall(Call(function, (), arguments), seed=int(rng.integers(1000)))


def _draw_route_map(rng: np.random.Generator, design: list[int]) -> np.ndarray:
    route_map = np.zeros((sum(design),) * 2)
    stages = np.split(np.arange(sum(design)), np.cumsum(design)[:-1])
    for current, following in pairwise(stages):
        route_map[np.ix_(current, following)] = rng.random((len(current), len(following))) < 0.7
        route_map[current, np.sort(rng.choice(following, len(current)))] = 1
        route_map[np.sort(rng.choice(current, len(following))), following] = 1
    return route_map


def _draw_modules(rng: np.random.Generator, design: list[int]) -> Arguments:
    """The bank lists its items in random order."""
    models, lengths = draw_choice(rng, *MODELS), np.repeat(rng.integers(3, 8, len(design)), design)
    locations = np.concatenate([np.arange(count) - (count - 1) / 2 for count in design])
    module_items = [inputs.draw_items(rng, length, models, cats=3) for length in lengths]
    x, module_index = (
        pd.concat(module_items, ignore_index=True),
        np.repeat(range(len(module_items)), lengths),
    )
    x["id"] = [f"I{number}" for number in range(len(x))]
    x["par.2"] += locations[module_index]
    x["par.3"] = x["par.3"].fillna(0) + locations[module_index] * (x["cats"] > 2)
    order = rng.permutation(len(x))
    return {
        "x": x.iloc[order].reset_index(drop=True),
        "module": np.eye(len(module_items))[module_index[order]],
    }


def _draw_find_cut(rng: np.random.Generator, x: pd.DataFrame, cuts: list[np.ndarray]) -> Arguments:
    limits = [rng.uniform(-9, -2), rng.uniform(2, 9)]
    return draw_options(
        rng, theta_range=limits, n_grid=rng.integers(100, 900), ref_theta=rng.normal()
    )


def _draw_reval_mst(rng: np.random.Generator, x: pd.DataFrame, cuts: list[np.ndarray]) -> Arguments:
    theta = rng.normal(0, 2, rng.integers(1, 6)).round(draw_choice(rng, 1, 14))
    options = draw_options(
        rng, 0.6, theta=theta, range_tcc=[-12, 9], tol=draw_choice(rng, 1e-2, 1e-7)
    )
    return {"cut_score": cuts, **options, **draw_options(rng, 0.05, intpol=False)}


def _draw_run_mst(rng: np.random.Generator, x: pd.DataFrame, cuts: list[np.ndarray]) -> Arguments:
    theta = rng.normal(0, 1.3, draw_choice(rng, 1, 8, 25))
    response = inputs.mask_at_random(
        rng, inputs.draw_responses(rng, x, theta), draw_choice(rng, 0, 0.1, 0.6)
    )
    examinees = draw_choice(
        rng,
        {"theta": theta, "return_full_resp": True},
        {"response": response, **draw_options(rng, theta=theta, return_full_resp=True)},
        {"response": pd.DataFrame(np.nan_to_num(response, nan=9)), "missing": 9},
    )
    rule = draw_choice(rng, {}, {"route_method": "mfi"}, {"route_method": None, "cut_score": cuts})
    scoring = draw_options(rng, 0.9, route_score=_draw_scoring(rng), final_score=_draw_scoring(rng))
    return examinees | rule | scoring | draw_options(rng, ini_mod=1, se=False, verbose=False)


def _draw_scoring(rng: np.random.Generator) -> Arguments:
    options = {
        "range": [-4, 3.5],
        "norm.prior": [0.3, 1.4],
        "nquad": 15,
        "tol": 1e-6,
        "max.iter": 300,
        "fence.a": 2,
        "fence.b": [-3, 3],
        "intpol": False,
        "range.tcc": [-10, 9],
        "max.it": 200,
    }
    return {"method": draw_choice(rng, *METHODS), **draw_options(rng, 0.25, **options)}
