"""The numbers behind the population views and the Wright map."""

import numpy as np
import pandas as pd

from pyirtq.parity.calls import Call
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options
from r_reference.random_calls.ordinal import draw_ratings


def draw_pv_arguments(rng: np.random.Generator, mean: float, sd: float) -> dict[str, object]:
    n, pvs = int(rng.integers(6, 200)), [f"PV{m + 1}" for m in range(rng.integers(1, 6))]
    values = rng.normal(mean, sd, (n, 1)) + rng.normal(0, sd / 3, (n, len(pvs)))
    values = values.round(draw_choice(rng, 0, 8, 8))
    values[rng.random(values.shape) < draw_choice(rng, 0, 0, 0.05)] = np.nan
    wide = pd.DataFrame(values, columns=pvs).assign(
        id=draw_choice(rng, rng.permutation(n), [f"s{number}" for number in range(n)]),
        weight=rng.choice([0, 0.3, 1, 2.5, 40], n),
        group=rng.choice(draw_choice(rng, [9, 8], ["west", "east", "North"], ["all"]), n),
    )
    options = draw_options(rng, 0.5, weight_col="weight", population_col="group")
    options |= draw_options(rng, 0.8, pv_missing="drop")
    options |= draw_options(
        rng, density_bw=sd * rng.uniform(0.01, 1), density_adjust=rng.uniform(0.3, 3)
    )
    if rng.random() < 0.6:
        return (
            options | {"pv_data": wide, "pv_cols": pvs} | draw_options(rng, respondent_id_col="id")
        )
    long = wide.melt(["id", "weight", "group"], var_name="pv", value_name="score")
    long = long.sample(frac=draw_choice(rng, 1, 1, 0.9), random_state=rng, ignore_index=True)
    columns = {"respondent_id_col": "id", "pv_id_col": "pv", "pv_value_col": "score"}
    return options | {"pv_data": long} | columns


def draw_wright_arguments(rng: np.random.Generator, mean: float, sd: float) -> dict[str, object]:
    n = int(rng.integers(1, 40))
    table = pd.DataFrame(
        {
            "item": [f"M{number}" for number in rng.integers(40, size=n)],
            "category": range(n),
            "difficulty": rng.normal(mean, sd * draw_choice(rng, 1, 3), n),
        }
    )
    difficulties = table.drop_duplicates("item").set_index("item")["difficulty"]
    return {"items": draw_choice(rng, table, difficulties)} | draw_options(
        rng,
        0.4,
        person_geom="histogram",
        binwidth=sd * draw_choice(rng, 0.125, 0.5, 2),
        item_step=sd * draw_choice(rng, 0, 0.25, 1),
        item_origin=rng.normal(mean, sd),
        cuts=np.sort(rng.normal(mean, sd, rng.integers(1, 5)).round()),
    )


def draw_call(rng: np.random.Generator) -> RandomCall:
    mean, sd = draw_choice(rng, (0, 1), (500, 100))
    options = draw_pv_arguments(rng, mean, sd)
    function = draw_choice(rng, "plotPopulationCuts", "plotPopulationCutsIDM", "plotWrightMap")
    if function == "plotWrightMap":
        options |= draw_wright_arguments(rng, mean, sd)
    elif function == "plotPopulationCuts":
        options["cuts"] = np.sort(
            rng.normal(mean, sd, rng.integers(1, 5)).round(draw_choice(rng, 0, 2))
        )
    else:
        dat = draw_ratings(rng, n_levels=3).assign(
            est=lambda d: mean + sd * d["est"] / d["est"].std()
        )
        dat["est"] -= dat["est"].mean() - mean
        options["res_list"] = Call("computeCutsIDMMAPT", (dat, [1.5, 2.5]))
        options["cut_selection"] = draw_choice(rng, "mean", "individual", "both")
    attribute = "wright_data" if function == "plotWrightMap" else "population_percentages"
    call = Call("attribute", (Call(function, (), options), attribute))
    return RandomCall(call, loose={"lower": "optimum", "upper": "optimum"})
