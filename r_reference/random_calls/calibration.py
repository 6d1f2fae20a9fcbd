"""Random calls of est_irt, est_mg, est_item and shape_df_fipc."""

from typing import Any

import numpy as np
import pandas as pd

import pyirtq
from pyirtq.parity.calls import Call
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options
from tools.benchmarks import inputs

MODELS = ("1PLM", "2PLM", "3PLM", "GRM", "GPCM")
Arguments = dict[str, Any]


def draw_call(rng: np.random.Generator) -> RandomCall:
    samplers = {
        "est_irt": _draw_est_irt,
        "est_mg": _draw_est_mg,
        "est_item": _draw_est_item,
        "shape_df_fipc": _draw_shape_df_fipc,
    }
    function = draw_choice(rng, *["est_irt"] * 5, *["est_mg", "est_item"] * 3, "shape_df_fipc")
    return RandomCall(Call(function, (), samplers[function](rng)))


def _draw_est_irt(rng: np.random.Generator) -> Arguments:
    x, arguments = (
        _draw_items(rng, rng.integers(5, 10)),
        _draw_item_options(rng) | _draw_em_options(rng),
    )
    theta = rng.normal(0.2, 1, rng.integers(250, 600))
    arguments["data"] = _draw_scores(rng, x, theta, arguments)
    if rng.random() < 0.6:
        return arguments | _draw_item_description(rng, x)
    fixed = rng.permutation(len(x))[: draw_choice(rng, 3, 4, len(x))]
    fixed_arguments = draw_choice(rng, {"fix_loc": fixed + 1}, {"fix_id": x["id"][fixed].tolist()})
    return (
        arguments
        | fixed_arguments
        | _draw_fipc_options(rng)
        | {"x": x}
        | draw_options(rng, use_startval=True)
    )


def _draw_est_mg(rng: np.random.Generator) -> Arguments:
    n_groups, arguments = rng.integers(2, 4), _draw_item_options(rng) | _draw_em_options(rng)
    pool = _draw_items(rng, 4 + 2 * n_groups)
    rows = [rng.permutation(6) + 2 * group for group in range(n_groups)]
    forms = [pool.iloc[indices].reset_index(drop=True) for indices in rows]
    arguments["data"] = [
        _draw_scores(rng, form, rng.normal(0.3 * group, 1, rng.integers(250, 400)), arguments)
        for group, form in enumerate(forms)
    ]
    names = ["north", "east", "south"][:n_groups]
    arguments |= draw_choice(
        rng, {"free_group": range(2, n_groups + 1)}, {"group_name": names, "free_group": "east"}
    )
    if rng.random() < 0.35:
        fixed_arguments = {"fix_loc": [[1, 2, 5], *[None] * (n_groups - 2), [3, 4]]}
        fixed_arguments = draw_choice(
            rng, fixed_arguments, {"fix_id": pool["id"][: draw_choice(rng, 4, None)].tolist()}
        )
        return arguments | fixed_arguments | _draw_fipc_options(rng) | {"x": forms}
    if rng.random() < 0.5:
        return arguments | {"x": forms} | draw_options(rng, use_startval=True, free_group=None)
    columns = {"item_id": "id", "model": "model", "cats": "cats"}
    return arguments | {
        name: [form[key].tolist() for form in forms] for name, key in columns.items()
    }


def _draw_est_item(rng: np.random.Generator) -> Arguments:
    x, arguments = _draw_items(rng, rng.integers(2, 7)), _draw_item_options(rng)
    theta = rng.normal(draw_choice(rng, 0, 0.5), draw_choice(rng, 1, 1.4), rng.integers(300, 900))
    return (
        arguments
        | _draw_item_description(rng, x)
        | {"data": _draw_scores(rng, x, theta, arguments), "score": theta}
    )


def _draw_shape_df_fipc(rng: np.random.Generator) -> Arguments:
    fixed, new = (_draw_items(rng, rng.integers(1, 6)) for _ in range(2))
    return {
        "x": fixed,
        "fix_loc": rng.permutation(len(fixed) + len(new))[: len(fixed)] + 1,
        **draw_choice(rng, {"cats": 2, "model": "3plm"}, new[["cats", "model"]].to_dict("list")),
        **draw_options(rng, 0.7, item_id=[f"new{index}" for index in range(len(new))]),
    }


def _draw_items(rng: np.random.Generator, n_items: int) -> pd.DataFrame:
    models = rng.choice(MODELS, draw_choice(rng, 1, 2, 5))
    return inputs.draw_items(rng, n_items, models.tolist(), cats=int(rng.integers(3, 6)))


def _draw_scores(
    rng: np.random.Generator, x: pd.DataFrame, theta: Any, arguments: Arguments
) -> Any:
    scores = inputs.draw_responses(rng, x, theta, arguments.get("D", 1))
    if rng.random() < 0.05:
        scores[:, 0] = x["cats"][0] - 1 - scores[:, 0]
    scores = inputs.mask_at_random(rng, scores, draw_choice(rng, 0, 0, 0.1, 0.3))
    scores = np.nan_to_num(scores, nan=arguments.get("missing", np.nan))
    return draw_choice(rng, scores, pd.DataFrame(scores, columns=x["id"].tolist()))


def _draw_item_description(rng: np.random.Generator, x: pd.DataFrame) -> Arguments:
    by_vectors = x[["model", "cats"]].to_dict("list") | draw_options(rng, item_id=x["id"].tolist())
    return draw_choice(rng, by_vectors, {"x": x}, {"x": x, "use_startval": True})


def _draw_fipc_options(rng: np.random.Generator) -> Arguments:
    return {"fipc": True} | draw_options(rng, fipc_method="OEM")


def _draw_item_options(rng: np.random.Generator) -> Arguments:
    def draw_prior(*choices: tuple[str, float, float]) -> dict[str, Any]:
        dist, *params = draw_choice(rng, *choices)
        return {"dist": dist, "params": params}

    return {"verbose": False} | draw_options(
        rng,
        D=1.702,
        fix_a_1pl=True,
        fix_a_gpcm=True,
        fix_g=True,
        a_val_1pl=1.2,
        a_val_gpcm=0.8,
        g_val=draw_choice(rng, 0, 0.15),
        use_aprior=True,
        use_bprior=True,
        aprior=draw_prior(("lnorm", 0.2, 0.3), ("norm", 1.2, 0.5)),
        bprior=draw_prior(("norm", 0, 2), ("norm", 0.5, 0.7)),
        gprior=draw_prior(("beta", 8, 32), ("lnorm", -1.7, 0.3), ("norm", 0.2, 0.03)),
        missing=draw_choice(rng, -9, 99),
        control=draw_choice(rng, {"iter.max": 100}, {"x.tol": 1e-6, "eval.max": 300}),
    )


def _draw_em_options(rng: np.random.Generator) -> Arguments:
    custom_weights = pyirtq.gen_weight(n=21, dist="norm", mu=0.2, sigma=1.1)
    return {
        "MaxE": draw_choice(rng, 3, 25, 60),
        **draw_choice(rng, {}, {}, {"EmpHist": True}, {"weights": custom_weights}),
        **draw_options(
            rng, Quadrature=[21, 4], group_mean=0.3, group_var=1.4, Etol=0.005, se=False
        ),
    }
