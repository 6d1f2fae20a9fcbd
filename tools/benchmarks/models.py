"""Item tables, curves, score distributions and simulation."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pyirtq.parity.calls import Either
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, Size

SIZES: tuple[Size, ...] = ("usual", "large")


def draw_item_vectors(n_items: int, rng: np.random.Generator) -> Arguments:
    n_each = n_items // 2
    return {
        "par_drm": {key: rng.uniform(0.1, 0.3, n_each) for key in "abg"},
        "par_prm": {"a": rng.uniform(1, 2, n_each), "d": list(rng.normal(size=(n_each, 3)))},
        "cats": np.tile([2, 4], n_each),
        "model": ["3PLM", "GPCM"] * n_each,
    }


def draw_items_and_abilities(n_items: int, n_thetas: int, rng: np.random.Generator) -> Arguments:
    return {"x": inputs.draw_items(rng, n_items, inputs.MIXED), "theta": rng.normal(size=n_thetas)}


def draw_drm_arguments(n_items: int, n_thetas: int, rng: np.random.Generator) -> Arguments:
    a, b, g = inputs.draw_items(rng, n_items).iloc[:, 3:].to_numpy().T
    return {"theta": rng.normal(size=n_thetas), "a": a, "b": b, "g": g}


def draw_prm_arguments(n_thetas: int, rng: np.random.Generator) -> Arguments:
    steps = np.sort(rng.normal(size=4))
    return {"theta": rng.normal(size=n_thetas), "a": 1.2, "d": steps, "pr_model": "GPCM"}


def draw_mixed_items(n_items: int, rng: np.random.Generator) -> Arguments:
    return {"x": inputs.draw_items(rng, n_items, inputs.MIXED)}


def draw_ragged_vectors(n_vectors: int, rng: np.random.Generator) -> Arguments:
    vectors = [rng.normal(size=length) for length in rng.integers(2, 9, n_vectors)]
    return {"List": vectors, "type": "rbind"}


def draw_node_arguments(n_nodes: int, rng: np.random.Generator) -> Arguments:
    return {"n": n_nodes, "mu": rng.normal()}


def draw_bisection_arguments(rng: np.random.Generator) -> Arguments:
    function = Either(lambda x: x**3 - 2, "function(x) x^3 - 2")
    return {"fun": function, "lb": -rng.uniform(1, 9), "ub": rng.uniform(2, 9)}


def make_sized_jobs(
    function: str, make: Callable[..., Arguments], shape: str, *sizes: tuple[int, ...]
) -> Iterator[Job]:
    for size, dimensions in zip(SIZES, sizes, strict=True):
        yield Job(function, size, shape.format(*dimensions), partial(make, *dimensions))


def make_jobs() -> Iterator[Job]:
    grid = "{} items × {:,} abilities"
    yield from make_sized_jobs("shape_df", draw_item_vectors, "{:,} items", (200,), (2000,))
    yield Job("gen_weight", "large", "610 nodes", partial(draw_node_arguments, 610))
    yield from make_sized_jobs("drm", draw_drm_arguments, grid, (60, 5000), (60, 50_000))
    yield from make_sized_jobs("prm", draw_prm_arguments, "{:,} abilities", (20_000,), (200_000,))
    for function in ("traceline", "info"):
        yield from make_sized_jobs(
            function, draw_items_and_abilities, grid, (60, 2000), (60, 20_000)
        )
    yield from make_sized_jobs("lwrc", draw_items_and_abilities, grid, (60, 121), (60, 1210))
    yield from make_sized_jobs(
        "simdat", draw_items_and_abilities, grid, (60, 20_000), (60, 200_000)
    )
    yield from make_sized_jobs("covirt", draw_mixed_items, "{} items", (60,), (600,))
    yield from make_sized_jobs("bind_fill", draw_ragged_vectors, "{:,} vectors", (200,), (2000,))
    yield Job("bisection", "small", "one root", draw_bisection_arguments)
