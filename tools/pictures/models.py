"""The picture of the page on item models."""

import numpy as np
from plotnine import ggplot, theme

import pyirtq


def make_pictures() -> dict[str, ggplot]:
    items = pyirtq.shape_df(
        par_drm={"a": [1.4, 0.9], "b": [-0.5, 0.6], "g": [0.2, None]},
        par_prm={"a": [1.3, 0.9], "d": [[-1.4, 0, 1.3], [-0.8, 1]]},
        item_id=["choice", "short", "essay", "steps"],
        cats=[2, 2, 4, 3],
        model=["3PLM", "2PLM", "GRM", "GPCM"],
    )
    curves = pyirtq.traceline(items, np.linspace(-4, 4, 81))
    picture = curves.plot(item_loc=[1, 3], overlap=True, axis_size=11, lab_size=12)
    return {"category-curves": picture + theme(figure_size=(7.5, 3.3))}
