"""Multistage panels with invented items."""

import numpy as np
import pandas as pd

import pyirtq


def make_route_map(*links):
    """Return a route map from rows of the form (module, next, next, ...)."""
    route_map = np.zeros((max(map(max, links)),) * 2)
    for module, *following in links:
        route_map[module - 1, np.array(following) - 1] = 1
    return route_map


def simulate_bank(locations, models=("3PLM", "2PLM", "2PLM", "3PLM", "2PLM")):
    """Return one item per model near each of `locations`; polytomous items have 3 categories."""
    model = np.tile(models, len(locations))
    polytomous = np.isin(model, ("GRM", "GPCM"))
    b = np.repeat(locations, len(models)) + pyirtq.runif(len(model), -0.5, 0.5)
    guessing = np.where(model == "3PLM", pyirtq.runif(len(model), 0.05, 0.2), 0)
    return pd.DataFrame(
        {
            "id": [f"I{number + 1}" for number in range(len(model))],
            "cats": 2 + polytomous,
            "model": model,
            "par.1": pyirtq.runif(len(model), 1.2, 1.8).round(2),
            "par.2": (b - 0.5 * polytomous).round(2),
            "par.3": np.where(polytomous, b + 0.5, guessing).round(2),
        }
    )


def make_module_matrix(n_modules, items_each=5):
    """Return the module matrix of a bank that lists its items module by module."""
    return np.repeat(np.eye(n_modules), items_each, axis=0)


ONE_TWO = make_route_map((1, 2, 3))
ONE_THREE_THREE = make_route_map((1, 2, 3, 4), (2, 5, 6), (3, 5, 6, 7), (4, 6, 7))
ONE_TWO_ONE = make_route_map((1, 2, 3), (2, 4), (3, 4))
TWO_THREE = make_route_map((1, 3, 4, 5), (2, 3, 4, 5))
CROSSED = make_route_map((1, 2, 3), (2, 5, 6), (3, 4, 5))
