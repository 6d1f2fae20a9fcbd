"""The pictures of the pages on choosing a cut method and on population views."""

import numpy as np
import pandas as pd
from plotnine import ggplot, theme

import pyirtq
from tools.benchmarks.cuts import draw_rating_panel

METHODS = {
    "moving-average": pyirtq.computeCutsIDM,
    "mapt": pyirtq.computeCutsIDMMAPT,
    "ordinal": pyirtq.computeCutsIDMOrdinal,
}


def draw_grade_samples(rng: np.random.Generator) -> dict[str, object]:
    grade = rng.integers(8, 10, 4000)
    values = rng.normal(500 + 60 * (grade - 8.5), 80) + rng.normal(0, 30, (5, len(grade)))
    columns = {f"PV{number}": row for number, row in enumerate(values, start=1)}
    pv_data = pd.DataFrame(columns).assign(grade=[f"Grade {year}" for year in grade])
    return {"pv_data": pv_data.sort_values("grade"), "pv_cols": list(columns)}


def make_pictures() -> dict[str, ggplot]:
    rng = np.random.default_rng(4)
    ratings = draw_rating_panel(rng, 6, 40).assign(est=lambda dat: 500 + 100 * dat["est"])
    results = {name: method(ratings) for name, method in METHODS.items()}
    cuts, pv_arguments = results["ordinal"], draw_grade_samples(rng)
    items = ratings.set_index("item")["est"].rename(lambda item: item.replace("item", "M"))
    return {
        f"method-{name}": result.plot(show_raters=False) + theme(figure_size=(7.5, 3.6))
        for name, result in results.items()
    } | {
        "population-cuts": pyirtq.plotPopulationCutsIDM(
            cuts, **pv_arguments, population_col="grade"
        ),
        "wright-map": pyirtq.plotWrightMap(items, **pv_arguments, cuts=cuts),
    }
