"""Item tables, curves, score distributions and simulation."""

import numpy as np
import pandas as pd

import pyirtq
from pyirtq.irt.item_table import make_item_table
from pyirtq.parity.calls import Call, Either
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options

BINARY = ("1PLM", "2PLM", "3PLM")
POLYTOMOUS = ("GRM", "GPCM")


def draw_items(rng: np.random.Generator, n_items: int) -> pd.DataFrame:
    """Return metadata of a random mix of models; polytomous items have 3 to 6 categories."""
    models = rng.choice(
        draw_choice(rng, ["3PLM"], BINARY, POLYTOMOUS, BINARY + POLYTOMOUS), n_items
    )
    cats = np.where(np.isin(models, BINARY), 2, rng.integers(3, 7, n_items))
    values = np.full((n_items, max(3, cats.max())), np.nan)
    values[:, 0] = rng.lognormal(0.1, 0.35, n_items)
    for row, model, count in zip(values, models, cats, strict=True):
        steps = rng.normal(0, 1.1, count - 1)
        row[1:count] = np.sort(steps) if model == "GRM" else steps
        if model == "3PLM":
            row[2] = rng.uniform(0, 0.3)
    ids = [f"{draw_choice(rng, 'V', 'item ', 'ü')}{number + 1}" for number in range(n_items)]
    return make_item_table(ids, cats, models.astype(object), values)


def draw_encoding(rng: np.random.Generator, x: pd.DataFrame) -> pd.DataFrame:
    """Return `x` in a random one of the encodings that irtQ accepts."""
    return draw_choice(
        rng,
        x,
        x.assign(model=x["model"].str.lower()),
        x.assign(model=x["model"].replace("3PLM", "DRM")),
        x.astype({"id": "category", "model": "category"}),
        x.assign(id=np.arange(len(x)) + 101),
        x.assign(spare=np.nan),
        x.set_axis([f"column{number}" for number in range(x.shape[1])], axis=1),
    )


def draw_prior(rng: np.random.Generator) -> dict[str, object]:
    grid = np.linspace(-4, 4, rng.integers(9, 40))
    return draw_options(
        rng,
        norm_prior=[rng.normal(0, 0.5), rng.uniform(0.6, 2)],
        nquad=int(rng.integers(7, 60)),
        weights=draw_choice(rng, pd.DataFrame, np.array)(
            pyirtq.gen_weight(theta=grid, mu=rng.normal())
        ),
    )


def _split_parameters(x: pd.DataFrame) -> tuple[dict[str, object], dict[str, object]]:
    binary, ordinal = (
        rows.iloc[:, 3:].to_numpy() for rows in (x[x["cats"] == 2], x[x["cats"] > 2])
    )
    dichotomous = {
        key: binary[:, index] if len(binary) else None for index, key in enumerate("abg")
    }
    steps = [row[1:][~np.isnan(row[1:])] for row in ordinal]
    return dichotomous, {"a": ordinal[:, 0] if steps else None, "d": steps or None}


def draw_call(rng: np.random.Generator) -> RandomCall:
    x = draw_items(rng, draw_choice(rng, 1, 2, 5, 12))
    theta = rng.normal(0, draw_choice(rng, 1, 3), draw_choice(rng, 1, 2, 9))
    scale = draw_options(rng, 0.5, D=draw_choice(rng, 1.7, 1.702))
    curves = {"x": draw_encoding(rng, x), "theta": theta, **scale}
    drm, prm = _split_parameters(x)
    descriptors = {"cats": x["cats"].tolist(), "model": x["model"].tolist()}
    ids = draw_options(rng, item_id=x["id"].tolist())
    vectors = {f"{key}_drm": v for key, v in drm.items()} | {f"{k}_prm": v for k, v in prm.items()}
    vectors["pr_model"] = x["model"][x["cats"] > 2].tolist() or None
    a, b, g = rng.uniform(0.4, 2.5, 3), np.sort(rng.normal(size=3)), rng.uniform(0, 0.3, 3)
    model = draw_choice(rng, "GRM", "GPCM", "gpcm")
    ragged = [rng.normal(size=length) for length in rng.integers(1, 6, rng.integers(1, 5))]
    prob = pyirtq.bind_fill([rng.dirichlet(np.ones(cats)) for cats in x["cats"]])
    nodes = draw_options(rng, 0.5, n=int(rng.integers(2, 80)), mu=b[0], sigma=a[0], l=-a[1], u=a[2])
    sizes = draw_options(rng, nstd=draw_choice(rng, 250, rng.integers(100, 5000, len(x))))
    fixed = draw_options(rng, pcm_loc=[int(rng.integers(len(x))) + 1])
    cubic = Either(lambda x, c: x**3 - c, "function(x, c) x^3 - c")
    stopping_rule = draw_options(
        rng, tol=10.0 ** -rng.integers(1, 10), max_it=int(rng.integers(5, 50))
    )
    function, arguments = draw_choice(
        rng,
        ("shape_df", {"par_drm": drm, "par_prm": prm, **descriptors, **ids}),
        ("shape_df", {**descriptors, **ids, "default_par": True}),
        ("drm", {"theta": theta, "a": a, "b": b, **draw_options(rng, 0.6, g=g), **scale}),
        ("prm", {"theta": theta, "a": a[0], "d": b, "pr_model": model, **scale}),
        ("traceline", curves),
        ("info", curves | draw_options(rng, tif=False)),
        ("lwrc", curves),
        ("lwrc", {"prob": prob, "cats": descriptors["cats"]}),
        ("simdat", curves),
        ("simdat", {"theta": theta, "cats": descriptors["cats"], **vectors, **scale}),
        ("gen_weight", {"dist": draw_choice(rng, "norm", "unif"), **nodes}),
        ("gen_weight", {"dist": draw_choice(rng, "norm", "emp"), **nodes, "theta": theta}),
        ("covirt", {"x": curves["x"], **scale, **sizes, **fixed, **draw_prior(rng)}),
        ("bind_fill", {"List": ragged, "type": draw_choice(rng, "rbind", "cbind"), "fill": 0}),
        ("bisection", {"fun": cubic, "c": b[0], "lb": -a[0] - 1, "ub": a[1] + 1, **stopping_rule}),
    )
    return RandomCall(Call(function, (), arguments), seed=int(rng.integers(1000)))
