import numpy as np

import pyirtq
from r_reference.inputs.panels import ONE_THREE_THREE, make_module_matrix, simulate_bank

pyirtq.set_seed(1)
X = simulate_bank([0, -1, 0, 1, -1.2, 0.1, 1.1])
PANEL = {"x": X, "route_map": ONE_THREE_THREE, "module": make_module_matrix(7)}
CUTS = [[-0.5, 0.5], [-0.6, 0.4]]


def renumber_modules(panel, old_numbers):
    """Return `panel` with its module `old_numbers[k]` as module k + 1."""
    order = np.array(old_numbers) - 1
    route_map = panel["route_map"][np.ix_(order, order)]
    return panel | {"route_map": route_map, "module": panel["module"][:, order]}
