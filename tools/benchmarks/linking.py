"""Linking and equating."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, RPeer, Size

ITEM_COUNTS: dict[Size, int] = {"usual": 40, "large": 400}

TAM_LINKING = RPeer(
    "TAM",
    """function(new, base, ...) {
        theta <- matrix(seq(-4, 4, 0.1))
        slopes <- function(x) array(cbind(0, x$par.1), c(nrow(x), 2, 1))
        intercepts <- function(x) cbind(0, -x$par.1 * x$par.2)
        TAM:::tam_linking_2studies(slopes(base), intercepts(base), base$par.3, slopes(new),
            intercepts(new), new$par.3, theta, dnorm(theta[, 1]), "SL")
    }""",
)


def draw_forms(item_count: int, rng: np.random.Generator) -> Arguments:
    base = inputs.draw_items(rng, item_count)
    new = base.copy()
    new["par.1"] *= rng.lognormal(0.1, 0.1, item_count)
    new["par.2"] = base["par.2"] / 1.1 + rng.normal(-0.3, 0.1, item_count)
    return {"new": new, "base": base}


def make_jobs() -> Iterator[Job]:
    for size, item_count in ITEM_COUNTS.items():
        draw = partial(draw_forms, item_count)
        yield Job("link", size, f"{item_count} anchors", draw, peers={"TAM": TAM_LINKING})
        yield Job("equate_observed_score", size, f"{item_count} items", draw)
        yield Job("equate_true_score", size, f"{item_count} items", draw)
