"""`cac_lee` and `cac_rud`, with abilities on the cuts and levels that stay empty."""

import numpy as np

import pyirtq
from pyirtq.parity.calls import Call
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options
from tools.benchmarks import inputs

MODELS = (("1PLM", "2PLM", "3PLM"), ("GRM", "GPCM"), inputs.MIXED)


def draw_call(rng: np.random.Generator) -> RandomCall:
    x = inputs.draw_items(
        rng, draw_choice(rng, 1, 3, 8, 25), draw_choice(rng, *MODELS), rng.integers(3, 6)
    )
    theta = rng.normal(0, draw_choice(rng, 1, 3), draw_choice(rng, 1, 2, 7, 15)).round(
        draw_choice(rng, 0, 9)
    )
    weights = draw_choice(
        rng,
        pyirtq.gen_weight(rng.integers(2, 12)),
        pyirtq.gen_weight(9, "unif").to_numpy(),
        pyirtq.gen_weight(mu=0.5, theta=np.arange(-3, 3.1, 0.5)),
    )
    population = draw_choice(
        rng, {"theta": theta}, {"weights": weights}, {"theta": 0, "weights": weights}
    )
    n_cuts = rng.integers(1, 5)
    cuts = np.unique(rng.normal(size=n_cuts).round(draw_choice(rng, 0, 3)))
    arguments = {"x": x, "cutscore": cuts, **population, **draw_options(rng, D=1.702)}
    if rng.random() < 0.4:
        n_abilities = len(population.get("weights", theta))
        errors = draw_options(rng, 0.5, se=rng.uniform(0.1, 1.5, n_abilities))
        return RandomCall(Call("cac_rud", (), arguments | errors | draw_options(rng, 0.1, x=None)))
    scores = np.unique(rng.uniform(0, (x["cats"] - 1).sum(), n_cuts).round(draw_choice(rng, 0, 1)))
    scale = draw_choice(rng, {"cutscore": scores}, {"cut_obs": False})
    return RandomCall(Call("cac_lee", (), arguments | scale))
