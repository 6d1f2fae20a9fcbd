import numpy as np

from tools.benchmarks import inputs


def make_calls(rng, sample):
    theta = sample.theta
    x = inputs.draw_items(rng, 12, ("2PLM",))
    x["par.2"] = np.repeat([0.0, -1.0, 1.0], 4)
    routes = {"route_map": np.array([[0, 1, 1], [0, 0, 0], [0, 0, 0]])}
    panel = routes | {"x": x, "module": np.eye(3, dtype=int).repeat(4, axis=0)}
    return {
        "find_cut": panel,
        "panel_info": routes,
        "reval_mst": panel | {"cut_score": [[0.0]]},
        "run_mst": panel | {"theta": theta[:20]},
    }
