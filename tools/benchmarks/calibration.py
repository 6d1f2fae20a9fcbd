"""Jobs for est_irt, est_mg, est_item and shape_df_fipc."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

import pyirtq
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, PythonPeer, RPeer, Size


def _make_r_mirt_peer(itemtype: str) -> RPeer:
    return RPeer(
        "mirt",
        f"""function(data, ...) mirt::mirt(
            as.data.frame(data), 1, itemtype = "{itemtype}", SE = TRUE, verbose = FALSE)""",
    )


def _make_pypi_mirt_peer(model: str) -> PythonPeer:
    def prepare(arguments: Arguments) -> Callable[[], object]:
        import mirt

        return partial(mirt.fit_mirt, arguments["data"].astype(int), model=model, verbose=False)

    return PythonPeer("mirt", prepare)


TAM_2PL = RPeer("TAM", "function(data, ...) TAM::tam.mml.2pl(data, verbose = FALSE)")
PEERS = {
    "2PLM": {
        "TAM": TAM_2PL,
        "R mirt": _make_r_mirt_peer("2PL"),
        "PyPI mirt": _make_pypi_mirt_peer("2PL"),
    },
    "3PLM": {"R mirt": _make_r_mirt_peer("3PL"), "PyPI mirt": _make_pypi_mirt_peer("3PL")},
    "GRM": {"R mirt": _make_r_mirt_peer("graded"), "PyPI mirt": _make_pypi_mirt_peer("GRM")},
}


def draw_one_group(
    n_persons: int, n_items: int, models: Sequence[str], rng: np.random.Generator
) -> Arguments:
    x = inputs.draw_items(rng, n_items, models)
    return {
        "x": x,
        "data": inputs.draw_responses(rng, x, rng.normal(size=n_persons)),
        "verbose": False,
    }


def draw_million_examinees(rng: np.random.Generator) -> Arguments:
    """Return a job for peak memory, which does not depend on the number of cycles."""
    return draw_one_group(1_000_000, 100, ["2PLM"], rng) | {"MaxE": 10}


def draw_near_shape(
    n_persons: int, n_items: int, model: str, options: Arguments, rng: np.random.Generator
) -> Arguments:
    """Return a job with up to 15% more or fewer examinees and items, so that no shape is tuned."""
    person_count, item_count = (round(n * rng.uniform(0.85, 1.15)) for n in (n_persons, n_items))
    return draw_one_group(person_count, item_count, [model], rng) | options


def draw_partial_credit(rng: np.random.Generator) -> Arguments:
    x = inputs.draw_items(rng, 40, ["1PLM", "1PLM", "GPCM"], cats=3).assign(**{"par.1": 1.0})
    data = inputs.draw_responses(rng, x, rng.normal(0, 1.4, 20_000))
    return {"x": x, "data": data, "estimate_variance": True, "verbose": False}


def load_lsat(rng: np.random.Generator) -> Arguments:
    return {"data": pyirtq.load_lsat6(), "model": "2PLM", "verbose": False}


def draw_with_missing(
    make: Callable[[np.random.Generator], Arguments], rng: np.random.Generator
) -> Arguments:
    arguments = make(rng)
    data = arguments["data"]
    if isinstance(data, list):
        return arguments | {"data": [inputs.mask_at_random(rng, scores) for scores in data]}
    return arguments | {"data": inputs.mask_at_random(rng, data)}


def draw_fipc(n_persons: int, rng: np.random.Generator) -> Arguments:
    arguments = draw_one_group(n_persons, 40, inputs.MIXED, rng)
    return arguments | {"fipc": True, "fix_loc": range(1, 16), "EmpHist": True}


def draw_adaptive(n_persons: int, rng: np.random.Generator) -> Arguments:
    x = inputs.draw_items(rng, 2000, ["2PLM"])
    data = inputs.mask_adaptively(rng, x, rng.normal(size=n_persons))
    is_answered = ~np.isnan(data).all(axis=0)
    return {
        "x": x[is_answered],
        "data": data[:, is_answered],
        "MaxE": 10,
        "se": False,
        "verbose": False,
    }


def draw_three_groups(n_persons: int, n_items: int, rng: np.random.Generator) -> Arguments:
    """Return three groups whose adjacent forms share a third of their items."""
    step = 2 * n_items // 3
    pool = inputs.draw_items(rng, n_items + 2 * step, inputs.MIXED)
    forms = [
        pool.iloc[start : start + n_items].reset_index(drop=True) for start in (0, step, 2 * step)
    ]
    data = [
        inputs.draw_responses(rng, form, rng.normal(mean, 1, n_persons))
        for form, mean in zip(forms, (0, 0.3, 0.6), strict=True)
    ]
    return {"x": forms, "data": data, "free_group": [2, 3], "verbose": False}


def draw_known_abilities(
    n_persons: int, n_items: int, models: Sequence[str], rng: np.random.Generator
) -> Arguments:
    x, theta = inputs.draw_items(rng, n_items, models), rng.normal(size=n_persons)
    return {"x": x, "data": inputs.draw_responses(rng, x, theta), "score": theta, "verbose": False}


def draw_adaptive_with_abilities(n_persons: int, rng: np.random.Generator) -> Arguments:
    x, theta = inputs.draw_items(rng, 300, ["2PLM"]), rng.normal(size=n_persons)
    return {"x": x, "data": inputs.mask_adaptively(rng, x, theta), "score": theta, "verbose": False}


def draw_adaptive_groups(n_persons: int, rng: np.random.Generator) -> Arguments:
    x = inputs.draw_items(rng, 300, ["2PLM"])
    data = [inputs.mask_adaptively(rng, x, rng.normal(mean, 1, n_persons)) for mean in (0, 0.3)]
    return {"x": [x, x], "data": data, "free_group": 2, "MaxE": 10, "se": False, "verbose": False}


def draw_new_form(n_items: int, rng: np.random.Generator) -> Arguments:
    return {
        "x": inputs.draw_items(rng, n_items, inputs.MIXED),
        "fix_loc": range(1, 2 * n_items, 2),
        "cats": [5] * n_items,
        "model": "GRM",
    }


def make_one_group_jobs() -> Iterator[Job]:
    """Yield R's path and accelerated cycles for the three most used models."""

    def make_job(size: Size, shape: tuple[int, int], model: str, variant: str = "") -> Job:
        options = {"accelerate": True} if variant == "accelerated" else {}
        make = partial(draw_near_shape, *shape, model, options)
        label, name = (
            f"about {shape[0]:,} × {shape[1]}",
            f"{model}, {variant}" if variant else model,
        )
        peers = {"PyPI mirt": PEERS[model]["PyPI mirt"]}
        return Job("est_irt", size, label, make, name, peers, original=False)

    for model, peers in PEERS.items():
        job, forms_of = make_job("usual", (20_000, 50), model), "data" if model == "2PLM" else None
        yield replace(job, peers=peers, forms_of=forms_of, original=True)
        yield make_job("usual", (20_000, 50), model, "accelerated")
        yield make_job("usual", (17_000, 26), model, "short test")
    yield make_job("large", (100_000, 80), "2PLM", "accelerated")
    yield make_job("large", (100_000, 80), "2PLM")


def make_jobs() -> Iterator[Job]:
    yield Job("est_irt", "small", "1,000 × 5", load_lsat, "LSAT6")
    yield from make_one_group_jobs()
    peers = {"TAM": RPeer("TAM", "function(data, ...) TAM::tam.mml(data, verbose = FALSE)")}
    yield Job(
        "est_irt",
        "usual",
        "20,000 × 40",
        draw_partial_credit,
        "PCM, free variance",
        peers,
        original=False,
    )
    yield Job(
        "est_irt", "large", "1,000,000 × 100", draw_million_examinees, "10 cycles", original=False
    )
    make = partial(draw_with_missing, partial(draw_fipc, 5000))
    yield Job("est_irt", "usual", "5,000 × 40", make, "FIPC, histogram, missing")
    for size, n in (("usual", 20_000), ("large", 200_000)):
        shape = f"{n:,} × 30 of 2,000"
        yield Job(
            "est_irt", size, shape, partial(draw_adaptive, n), "sparse, 10 cycles", original=False
        )

    yield Job("est_mg", "small", "3 × 300 × 12", partial(draw_three_groups, 300, 12))
    yield Job(
        "est_mg", "usual", "3 × 3,000 × 30", partial(draw_three_groups, 3000, 30), forms_of="data"
    )
    make = partial(draw_with_missing, partial(draw_three_groups, 3000, 30))
    yield Job("est_mg", "usual", "3 × 3,000 × 30", make, "missing")
    for size, n in (("usual", 3000), ("large", 30_000)):
        shape, make = f"2 × {n:,} × 30 of 300", partial(draw_adaptive_groups, n)
        yield Job("est_mg", size, shape, make, "sparse, 10 cycles", original=size == "usual")

    for variant, models in (("2PLM", ["2PLM"]), ("mixed", inputs.MIXED)):
        make = partial(draw_known_abilities, 10_000, 30, models)
        yield Job("est_item", "usual", "10,000 × 30", make, variant, forms_of="data")
    yield Job(
        "est_item", "usual", "10,000 × 30", partial(draw_with_missing, make), "mixed, missing"
    )
    make = partial(draw_known_abilities, 100_000, 30, inputs.MIXED)
    yield Job("est_item", "large", "100,000 × 30", make, "mixed")
    for size, n in (("usual", 10_000), ("large", 100_000)):
        shape, make = f"{n:,} × 30 of 300", partial(draw_adaptive_with_abilities, n)
        yield Job("est_item", size, shape, make, "sparse", original=size == "usual")

    yield Job("shape_df_fipc", "usual", "50 + 50 items", partial(draw_new_form, 50))
