import numpy as np

from tools.benchmarks import inputs


def simulate_test(seed, n_persons=600, n_items=10, models=inputs.MIXED, cats=3):
    """Items, abilities, and float scores that fit them."""
    rng = np.random.default_rng(seed)
    x, theta = inputs.draw_items(rng, n_items, models, cats), rng.normal(size=n_persons)
    return x, theta, inputs.draw_responses(rng, x, theta).astype(float)


def split_into_booklets(data):
    """Three blocks of items; examinee i lacks block i mod 3."""
    booklet = np.arange(len(data)) % 3
    block = np.arange(data.shape[1]) * 3 // data.shape[1]
    return np.where(booklet[:, None] == block, np.nan, data), booklet
