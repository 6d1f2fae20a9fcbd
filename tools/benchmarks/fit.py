"""Item fit statistics."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

import pyirtq
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, PythonPeer, Size

SHAPES: dict[Size, tuple[int, int]] = {
    "usual": (20_000, 60),
    "large": (200_000, 60),
}


def draw_complete(
    rng: np.random.Generator, shape: tuple[int, int], models: Sequence[str], with_score: bool
) -> Arguments:
    x, theta = inputs.draw_items(rng, shape[1], models), rng.normal(size=shape[0])
    return {"x": x, "data": inputs.draw_responses(rng, x, theta)} | (
        {"score": theta} if with_score else {}
    )


def draw_with_missing(rng: np.random.Generator) -> Arguments:
    arguments = draw_complete(rng, (8000, 40), inputs.MIXED, with_score=True)
    data = inputs.mask_at_random(rng, arguments["data"])
    return arguments | {"data": data, "group_method": "equal.freq"}


def draw_with_estimates(rng: np.random.Generator) -> Arguments:
    arguments = draw_complete(rng, SHAPES["usual"], ("3PLM",), with_score=False)
    return arguments | {"score": pyirtq.est_score(**arguments)["est.theta"].to_numpy()}


def draw_with_omissions(rng: np.random.Generator) -> Arguments:
    arguments = draw_complete(rng, (8000, 40), inputs.MIXED, with_score=False)
    return arguments | {"data": inputs.mask_at_random(rng, arguments["data"])}


def draw_adaptive(rng: np.random.Generator, n_persons: int) -> Arguments:
    x, theta = inputs.draw_items(rng, 300), rng.normal(size=n_persons)
    return {"x": x, "data": inputs.mask_adaptively(rng, x, theta), "score": theta}


def draw_booklets(rng: np.random.Generator, shape: tuple[int, int]) -> Arguments:
    """Return responses to six blocks of items, of which each examinee gets two adjacent ones."""
    arguments = draw_complete(rng, shape, inputs.MIXED, with_score=False)
    block, first = np.arange(shape[1]) * 6 // shape[1], rng.integers(6, size=(shape[0], 1))
    return arguments | {"data": np.where((block - first) % 6 < 2, arguments["data"], np.nan)}


def run_with_all_tables(function: str, **arguments: object) -> object:
    """Call `function` and access every component, since the per-item tables are lazy."""
    return dict(getattr(pyirtq, function)(**arguments))


def make_mirt_call(statistics: list[str], arguments: Arguments) -> Callable[[], object]:
    from mirt.diagnostics.itemfit import compute_itemfit
    from mirt.models import ThreeParameterLogistic

    a, b, g = (arguments["x"][f"par.{k}"].to_numpy() for k in (1, 2, 3))
    model = ThreeParameterLogistic(len(a))
    model.set_parameters(discrimination=a, difficulty=b, guessing=g)
    theta = arguments["score"][:, None] if "score" in arguments else None
    return partial(compute_itemfit, model, arguments["data"], statistics, theta=theta)


def make_jobs() -> Iterator[Job]:
    statistics = {"irtfit": ["X2", "G2", "infit", "outfit"], "sx2_fit": ["S_X2"]}
    for size, shape in SHAPES.items():
        size_label = f"{shape[0]:,} × {shape[1]}"
        for function, mirt_statistics in statistics.items():
            draw_arguments = partial(draw_complete, shape=shape, with_score=function == "irtfit")
            yield Job(
                function,
                size,
                size_label,
                partial(draw_arguments, models=("3PLM",)),
                "3PL",
                peers={"PyPI mirt": PythonPeer("mirt", partial(make_mirt_call, mirt_statistics))},
                forms_of="data",
            )
            if size != "large":
                mixed, run = (
                    partial(draw_arguments, models=inputs.MIXED),
                    partial(run_with_all_tables, function),
                )
                yield Job(function, size, size_label, mixed, "mixed, all tables read", run=run)
        draw_arguments = partial(draw_booklets, shape=shape)
        yield Job("sx2_by_booklet", size, size_label, draw_arguments, "6 booklets", forms_of="data")
    yield Job("irtfit", "usual", "8,000 × 40", draw_with_missing, "missing, equal frequencies")
    yield Job("irtfit", "usual", "20,000 × 60", draw_with_estimates, "3PL, calibrated")
    yield Job("sx2_fit", "usual", "8,000 × 40", draw_with_omissions, "missing")
    yield Job(
        "irtfit", "usual", "10,000 × 300", partial(draw_adaptive, n_persons=10_000), "adaptive"
    )
    large = partial(draw_adaptive, n_persons=100_000)
    yield Job("irtfit", "large", "100,000 × 300", large, "adaptive", original=False)
