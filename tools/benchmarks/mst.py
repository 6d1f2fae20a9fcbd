"""Multistage tests."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, Size

DESIGNS: dict[Size, tuple[tuple[int, ...], int]] = {
    "usual": ((1, 3, 3), 12),
    "large": ((1, 3, 4, 5), 25),
}
"""Modules per stage, and items per module."""
EXAMINEES: dict[Size, int] = {"usual": 2000, "large": 20_000}


def make_layout(design: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return each module's location, and routes to the nearby modules of the next stage."""
    stage = np.repeat(np.arange(len(design)), design)
    location = np.concatenate([np.arange(count) - (count - 1) / 2 for count in design])
    is_near = abs(location[:, None] - location) <= 1
    return location, ((stage[:, None] + 1 == stage) & is_near).astype(float)


def draw_panel(rng: np.random.Generator, size: Size) -> Arguments:
    design, length = DESIGNS[size]
    location, route_map = make_layout(design)
    x = inputs.draw_items(rng, length * len(location))
    x["par.1"] = rng.uniform(1, 1.4, len(x))
    x["par.2"] = np.repeat(location, length) + rng.normal(0, 0.3, len(x))
    module = np.repeat(np.eye(len(location)), length, axis=0)
    return {"x": x, "route_map": route_map, "module": module, "D": 1.702}


def draw_panel_with_cuts(rng: np.random.Generator, size: Size) -> Arguments:
    cuts = [np.arange(1, count) - count / 2 for count in DESIGNS[size][0][1:]]
    return draw_panel(rng, size) | {"cut_score": cuts}


def make_route_map(rng: np.random.Generator, size: Size) -> Arguments:
    return {"route_map": make_layout(DESIGNS[size][0])[1]}


def draw_evaluation(rng: np.random.Generator, size: Size) -> Arguments:
    return draw_panel_with_cuts(rng, size) | {"theta": np.linspace(-4, 4, 41)}


def draw_simulation(rng: np.random.Generator, n_persons: int, method: str) -> Arguments:
    """Draw a run that routes by location for ML, information for EAP, and cuts for INV.TCC."""
    rule = {"ML": "bmat", "EAP": "mfi", "INV.TCC": None}[method]
    scoring = {"method": method}
    return (draw_panel if rule else draw_panel_with_cuts)(rng, "usual") | {
        "theta": rng.normal(size=n_persons),
        "route_method": rule,
        "route_score": scoring,
        "final_score": scoring,
        "verbose": False,
    }


def draw_recorded_responses(rng: np.random.Generator, n_persons: int) -> Arguments:
    """Draw a panel and responses with values missing at random."""
    arguments = draw_panel(rng, "usual")
    response = inputs.draw_responses(rng, arguments["x"], rng.normal(size=n_persons), 1.702)
    return arguments | {"response": inputs.mask_at_random(rng, response), "verbose": False}


def make_jobs() -> Iterator[Job]:
    yield Job("panel_info", "large", "1-3-4-5", partial(make_route_map, size="large"))
    for size, (design, length) in DESIGNS.items():
        description = f"{'-'.join(map(str, design))}, {length} items each"
        yield Job("find_cut", size, description, partial(draw_panel, size=size))
        make = partial(draw_evaluation, size=size)
        yield Job("reval_mst", size, description, make)
    for size, n_persons in EXAMINEES.items():
        shape = f"{n_persons:,} examinees, 1-3-3"
        for method in ("ML", "EAP", "INV.TCC"):
            make = partial(draw_simulation, n_persons=n_persons, method=method)
            run_original = size != "large"
            yield Job("run_mst", size, shape, make, method, original=run_original)
        make, variant = (
            partial(draw_recorded_responses, n_persons=n_persons),
            "ML, responses with gaps",
        )
        yield Job(
            "run_mst", size, shape, make, variant, forms_of="response", original=size != "large"
        )
