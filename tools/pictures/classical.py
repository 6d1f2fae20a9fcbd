"""The pictures of the pages on item analysis and linking."""

import numpy as np
from plotnine import ggplot

import pyirtq
from tools.benchmarks import inputs


def plot_option_curves() -> ggplot:
    rng = np.random.default_rng(1)
    x = inputs.draw_items(rng, 30, ("2PLM",))
    is_correct = inputs.draw_responses(rng, x, rng.normal(size=1500))
    answers = np.where(
        is_correct, "A", rng.choice(list("BCD"), is_correct.shape, p=[0.5, 0.3, 0.2])
    )
    key = ["A"] * 30
    key[2] = "B"
    return pyirtq.check_key(answers, key).plot(item_loc=[1, 2, 3])


def plot_displacements() -> ggplot:
    rng = np.random.default_rng(2)
    base = inputs.draw_items(rng, 14)
    new = base.copy()
    new["par.1"] *= 1.1
    new["par.2"] = (base["par.2"] - 0.4) / 1.1 + rng.normal(0, 0.07, len(base))
    new.loc[4, "par.2"] -= 0.5
    return pyirtq.link(new, base).plot()


def make_pictures() -> dict[str, ggplot]:
    return {"option-curves": plot_option_curves(), "anchor-displacement": plot_displacements()}
