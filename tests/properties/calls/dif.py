import numpy as np


def make_calls(rng, sample):
    x = sample.binary_items
    binary_scores = sample.binary_scores
    theta = sample.theta
    groups = {"x": x, "data": binary_scores, "group": np.arange(120) % 2, "focal_name": 1}
    purified = groups | {"purify": True, "alpha": 0.3, "max_iter": 2}
    return {
        "catsib": purified | {"score": theta, "se": np.full(120, 0.4)},
        "crdif": purified,
        "grdif": purified | {"group": np.arange(120) % 3, "focal_name": [1, 2]},
        "pcd2": {"x": x, "data": binary_scores, "crit_val": 0.004, "purify": True, "max_iter": 2},
        "rdif": purified,
        "ripd": groups | {"score": theta},
    }
