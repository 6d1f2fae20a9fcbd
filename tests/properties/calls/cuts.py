import pandas as pd

import pyirtq


def make_calls(rng, sample):
    panel = {"dat": pyirtq.load_rating_panel(), "item_id_col": "item"}
    cuts = pyirtq.computeCutsIDMMAPT(**panel)
    values = pd.DataFrame(rng.normal(450, 90, (30, 2)), columns=["PV1", "PV2"])
    pv_arguments = {"pv_data": values, "pv_cols": ["PV1", "PV2"]}
    items = pyirtq.shape_df({"a": [1, 1.2, 0.8, 1.5], "b": [-1, 0, 1, 2]}, cats=2, model="2PLM")
    ratings = pd.DataFrame({"Rater1": [0.8, 0.6, 0.4, 0.2], "Rater2": [0.9, 0.6, 0.5, 0.1]})
    bookmarks = pd.DataFrame({"rater": ["A", "B", "C"], "basic": [2, 2, 3], "high": [3, 4, 4]})
    return {
        "compute_cuts_angoff": {"ratings": ratings, "x": items},
        "compute_cuts_bookmark": {"bookmarks": bookmarks, "x": items},
        "compute_item_locations": {"x": items, "response_probability": 0.67},
        "computeCutsIDM": panel,
        "computeCutsIDMMAPT": panel,
        "computeCutsIDMOrdinal": panel | {"random_effects": "rater"},
        "cut_intervals": {"result": cuts, "n_boot": 100, "seed": 1},
        "plotCutsIDM": {"res_list": cuts, **pv_arguments},
        "rater_influence": {"result": cuts},
    }
