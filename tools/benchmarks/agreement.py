"""The agreement of pairs of raters."""

from collections.abc import Iterator

import numpy as np

from tools.benchmarks.jobs import Arguments, Job


def draw_ratings(rng: np.random.Generator) -> Arguments:
    ratings = rng.integers(4, size=(5000, 1)) + rng.integers(2, size=(5000, 12))
    return {"dat": np.where(rng.random(ratings.shape) < 0.3, np.nan, ratings)}


def make_jobs() -> Iterator[Job]:
    for function in ("meanAgree", "meanKappa"):
        yield Job(function, "usual", "5,000 × 12 raters", draw_ratings)
