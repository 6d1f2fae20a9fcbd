import numpy as np

import pyirtq


def make_calls(rng, sample):
    x = sample.mixed_items
    grid = [-1.0, 0.0, 1.5]
    return {
        "bind_fill": {"List": [[1, 2], [3]]},
        "bisection": {"fun": np.tanh, "lb": -1, "ub": 2},
        "covirt": {"x": x},
        "drm": {"theta": grid, "a": [1, 2], "b": [0, 1]},
        "gen_weight": {},
        "info": {"x": x, "theta": grid},
        "lwrc": {"x": x, "theta": grid},
        "plot": {"x": pyirtq.info(x, grid)},
        "prm": {"theta": grid, "a": 1, "d": [-1, 0.5]},
        "shape_df": {
            "par_drm": {"a": [1], "b": [0], "g": [0.2]},
            "par_prm": {"a": [1], "d": [[-1, 1]]},
            "cats": [2, 3],
            "model": ["3PLM", "GRM"],
        },
        "simdat": {"x": x, "theta": grid},
        "traceline": {"x": x, "theta": grid},
    }
