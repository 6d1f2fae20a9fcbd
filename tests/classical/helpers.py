import numpy as np
import pandas as pd


def simulate_scores(n_persons, cats, seed=0):
    rng = np.random.default_rng(seed)
    logits = 1.3 * rng.normal(size=(n_persons, 1)) + np.linspace(-1, 1, len(cats))
    return rng.binomial(np.array(cats) - 1, 1 / (1 + np.exp(-logits)))


def simulate_answers(n_persons, n_items, seed=0):
    """Return letter responses with the key A."""
    wrong = np.random.default_rng(seed + 1).choice(list("BCD"), (n_persons, n_items))
    values = np.where(simulate_scores(n_persons, [2] * n_items, seed), "A", wrong)
    return pd.DataFrame(values, columns=[f"q{index + 1}" for index in range(n_items)])


def make_item_mask(booklets, sizes):
    """Return booklets × items for `booklets`, which list blocks of `sizes` items."""
    block = np.repeat(np.arange(len(sizes)), sizes)
    return np.array([np.isin(block, blocks) for blocks in booklets])


def compute_alpha(table):
    k = table.shape[1]
    return k / (k - 1) * (1 - table.var(axis=0).sum() / table.sum(axis=1).var())
