"""Random calls of the DIF and drift functions."""

import numpy as np
import pandas as pd

import pyirtq
from pyirtq.parity.calls import Call
from r_reference.inputs.dif import insert_missing, replace_values, simulate_study
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options

LABELS = ([0, 1, 2, 3], [2.5, 10, 1, -4], ["ref", "B", "a", "Zürich"])
NON_ITERATIVE_TOLERANCES = {"*_stat": "calibration", "post.hoc": "calibration", "*": "formula"}
"""Tighter than the defaults; a table rounded to four decimals may differ by 1 in the last."""


def draw_call(rng: np.random.Generator) -> RandomCall:
    name = draw_choice(rng, "rdif", "crdif", "grdif", "ripd", "catsib", "pcd2")
    n_items, n_persons = int(rng.integers(8, 21)), int(rng.integers(100, 300))
    is_mixed = name.endswith("dif") and rng.random() < 0.4
    cats = rng.choice([2, 2, 3, 4] if is_mixed else [2], n_items).tolist()
    n_groups = int(rng.integers(2, 5)) if name in ("grdif", "ripd", "catsib") else 2
    D = draw_choice(rng, 1, 1, 1.702)
    pyirtq.set_seed(int(rng.integers(10**6)))
    sample = simulate_study(
        n_persons, cats, n_groups, rng.choice(n_items, rng.integers(3), replace=False), D=D
    )
    if rng.random() < 0.5:
        sample.x.loc[sample.x["cats"] == 2, ["model", "par.3"]] = "2PLM", 0

    code = draw_choice(rng, np.nan, np.nan, -9, 99)
    data = insert_missing(sample.data, draw_choice(rng, 0, 0, 0.2, 0.7), code)
    if rng.random() < 0.1:
        data = replace_values(data, (sample.group == 1, -1), code)
    arguments = {
        "x": sample.x,
        "data": draw_choice(rng, data, pd.DataFrame(data, columns=sample.x["id"])),
    }
    arguments |= {"D": D, "missing": code, "purify": rng.random() < 0.5, "verbose": False}
    arguments |= draw_options(rng, max_iter=int(rng.integers(1, 4)))
    if name != "grdif":
        arguments |= draw_options(rng, item_skip=rng.choice(n_items, rng.integers(1, 4)) + 1)
    arguments |= (
        _draw_pcd2_options(rng)
        if name == "pcd2"
        else _draw_test_options(rng, name, sample, n_groups)
    )
    is_scored = arguments["purify"] or "score" not in arguments
    is_iterative = is_scored and arguments.get("method", "EAP") != "EAP"
    return RandomCall(
        Call(name, (), arguments), loose={} if is_iterative else NON_ITERATIVE_TOLERANCES
    )


def _draw_weights(rng: np.random.Generator) -> pd.DataFrame:
    return pyirtq.gen_weight(dist="norm", theta=np.linspace(-4, 4, rng.integers(11, 40)))


def _draw_pcd2_options(rng: np.random.Generator) -> dict[str, object]:
    return draw_options(rng, 0.8, crit_val=rng.uniform(0.002, 0.02)) | draw_options(
        rng,
        Quadrature=[int(rng.integers(11, 60)), rng.uniform(3, 6)],
        weights=_draw_weights(rng),
        group_mean=rng.normal(0, 0.5),
        group_var=rng.uniform(0.5, 2),
        min_resp=int(rng.integers(80)),
    )


def _draw_test_options(
    rng: np.random.Generator, name: str, sample, n_groups: int
) -> dict[str, object]:
    labels = pd.Series(draw_choice(rng, *LABELS)[:n_groups])
    group = labels[sample.group].reset_index(drop=True)
    if rng.random() < 0.1:
        group = group.mask(rng.random(len(group)) < 0.05)
    focal = rng.permutation(labels.to_numpy())[: n_groups - 1 if name == "grdif" else 1].tolist()
    options = {
        "group": draw_choice(rng, group.to_numpy(), pd.Categorical(group, rng.permutation(labels))),
        "focal_name": focal,
        "method": draw_choice(rng, "ML", "ML", "EAP", "EAP", "MAP", "WL", "MLF"),
    }
    if rng.random() < 0.6:
        score = sample.score + rng.uniform(0, 1e-3, len(sample.score))
        options["score"] = draw_choice(rng, score, pd.DataFrame({"theta": score}))
        options |= (
            {"se": draw_choice(rng, sample.se, sample.se[:, None])} if name == "catsib" else {}
        )
    options |= draw_options(
        rng,
        alpha=draw_choice(rng, 0.001, 0.01, 0.2),
        range=[-rng.uniform(2, 6), rng.uniform(2, 6)],
        norm_prior=[rng.normal(0, 0.3), rng.uniform(0.8, 2)],
        nquad=int(rng.integers(15, 60)),
    )
    options |= draw_options(
        rng,
        0.1,
        min_resp=int(rng.integers(5)),
        weights=_draw_weights(rng),
        tol=1e-6,
        fence_b=[-3, 3.5],
    )
    if name == "catsib":
        return options | draw_options(
            rng,
            0.7,
            n_bin=[int(rng.integers(8, 20)), int(rng.integers(2, 8))],
            min_binsize=int(rng.integers(2, 7)),
            max_del=rng.uniform(0, 0.3),
            weight_group=draw_choice(rng, "comb", "foc", "ref"),
        )
    options |= draw_options(rng, 0.6, purify_by=name + draw_choice(rng, "r", "s", "rs"))
    return options | (draw_options(rng, post_hoc=False) if name == "grdif" else {})
