import numpy as np
import pandas as pd

import pyirtq


def make_calls(rng, sample):
    panel = {"dat": pyirtq.load_rating_panel(), "item_id_col": "item"}
    cuts = pyirtq.computeCutsIDMMAPT(**panel)
    values = pd.DataFrame(rng.normal(450, 90, (30, 2)), columns=["PV1", "PV2"])
    pv_arguments = {"pv_data": values, "pv_cols": ["PV1", "PV2"]}
    items = pd.Series([300.0, 420.0, 600.0], index=["a", "b", "c"])
    covariates = pd.DataFrame({"ses": rng.normal(size=120), "sex": ["f", "m"] * 60})
    survey = {"x": sample.mixed_items, "data": sample.mixed_scores, "covariates": covariates}
    zoned = values.assign(zone=np.arange(30) // 6, half=np.arange(30) % 2)
    design = {"pv_data": zoned, "jk2": {"PSU": "zone", "repInd": "half"}}
    return {
        "draw_plausible_values": {"model": pyirtq.fit_latent_regression(**survey), "seed": 1},
        "fit_latent_regression": survey,
        "population_shares jk2": {"cuts": [400, 500], **pv_arguments, **design},
        "plotPopulationCuts": {"cuts": [400, 500], **pv_arguments},
        "plotPopulationCutsIDM": {"res_list": cuts, **pv_arguments},
        "plotWrightMap": {"items": items, "cuts": [400, 500], **pv_arguments},
        "population_shares": {"cuts": [400, 500], **pv_arguments},
    }
