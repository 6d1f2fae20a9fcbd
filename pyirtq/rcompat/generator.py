"""NumPy generators for the functions that have a `seed` argument."""

import numpy as np

from pyirtq.core.checks import check_int
from pyirtq.rcompat.random import runif


def make_generator(seed: int | None) -> np.random.Generator:
    """Return a generator seeded by `seed` or, if that is None, from the `set_seed` stream."""
    if seed is None:
        return np.random.default_rng(int(np.asarray(runif(1)).item() * 2**32))
    return np.random.default_rng(check_int(seed, "seed", maximum=2**53))
