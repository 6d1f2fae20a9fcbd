"""Simulated exams with known truth, for the tests of the model checks."""

import numpy as np

from tools.benchmarks import inputs


def draw_exam(seed, person_count, item_count, models=inputs.MIXED, mean=0, correlation=1):
    """Return items, scores and abilities. The second half of the items has its own ability."""
    rng = np.random.default_rng(seed)
    items = inputs.draw_items(rng, item_count, models, cats=3)
    theta = rng.normal(mean, 1, person_count)
    data = inputs.draw_responses(rng, items, theta)
    if correlation < 1:
        second = correlation * theta + (1 - correlation**2) ** 0.5 * rng.normal(size=person_count)
        data[:, item_count // 2 :] = inputs.draw_responses(rng, items, second)[:, item_count // 2 :]
    return items, data, theta


def mask_booklets(rng, data, block_count=3):
    """Keep two neighbouring blocks of items for each examinee."""
    block = np.arange(data.shape[1]) * block_count // data.shape[1]
    first = rng.integers(block_count, size=(len(data), 1))
    return np.where((block - first) % block_count < 2, data, np.nan)


def mask_by_routing(items, data):
    """Keep a routing test of every third item, then the easier or the harder half of the rest."""
    is_routing = np.arange(data.shape[1]) % 3 == 0
    totals, difficulty = data[:, is_routing].sum(axis=1), items["par.2"].to_numpy()
    is_routed = (totals > np.median(totals))[:, None] == (difficulty > np.median(difficulty))
    return np.where(is_routing | is_routed, data, np.nan)


def apply_design(design, items, data):
    """Return `data` with the missing responses of `design`."""
    rng = np.random.default_rng(0)
    match design:
        case "booklets":
            return mask_booklets(rng, data)
        case "routing":
            return mask_by_routing(items, data)
        case "omissions":
            return inputs.mask_at_random(rng, data)
        case "sparse":
            return mask_booklets(rng, data, block_count=data.shape[1] // 3)
    return data
