"""DIF and drift: with abilities given or estimated, with purification, and on adaptive tests."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, Size

Design = Literal["3PL", "mixed", "missing", "adaptive"]
Task = Literal["", "calibrated", "purified"]
Shapes = dict[Size, tuple[int, int]]

FIXED_TESTS: Shapes = {"usual": (20_000, 60), "large": (200_000, 60)}
ADAPTIVE_TESTS: Shapes = {"usual": (6_000, 360), "large": (60_000, 360)}
PURIFIED_TESTS: Shapes = {"usual": (2_000, 40)}
N_SHIFTED = 3


def draw_arguments(
    function: str, shape: tuple[int, int], design: Design, task: Task, rng: np.random.Generator
) -> Arguments:
    """Return arguments in which a few items are harder for the last group."""
    n_persons, n_items = shape
    x = inputs.draw_items(rng, n_items, inputs.MIXED if design == "mixed" else ("3PLM",))
    shifted = x.copy()
    central_items = x["par.2"][x["cats"] == 2].abs().nsmallest(N_SHIFTED).index
    shifted.loc[central_items, "par.2"] += 0.8
    n_groups = 3 if function == "grdif" else 2
    group = np.arange(n_persons) % n_groups
    # With estimated abilities, a group difference triggers the calibrated p-values.
    theta = rng.normal(size=n_persons) - (task == "calibrated") * group
    draw_data = inputs.mask_adaptively if design == "adaptive" else inputs.draw_responses
    data = draw_data(rng, x, theta)
    focal_mask = (group == n_groups - 1) | (function == "pcd2")
    data[focal_mask] = draw_data(rng, shifted, theta[focal_mask])
    arguments = {"x": x, "data": inputs.mask_at_random(rng, data) if design == "missing" else data}
    arguments |= {"purify": task == "purified", "max_iter": N_SHIFTED, "verbose": False}
    if function == "pcd2":
        return arguments | {"crit_val": 0.005}
    arguments |= {"group": group, "focal_name": list(range(1, n_groups)), "alpha": 0.001}
    if task:
        return arguments
    arguments["score"] = theta + rng.normal(0, 0.3, n_persons)
    return arguments | ({"se": np.full(n_persons, 0.3)} if function == "catsib" else {})


def make_sized_jobs(
    function: str, shapes: Shapes, design: Design, task: Task = ""
) -> Iterator[Job]:
    # R scores, and bins an adaptive test, too slowly for the large input.
    is_slow_in_r = function != "pcd2" and (task or design == "adaptive")
    for size, shape in shapes.items():
        yield Job(
            function,
            size,
            f"{shape[0]:,} × {shape[1]}",
            partial(draw_arguments, function, shape, design, task),
            variant=", ".join(filter(None, (design, task))),
            forms_of="data" if shapes is FIXED_TESTS else None,
            original=not (size == "large" and is_slow_in_r),
        )


def make_jobs() -> Iterator[Job]:
    usual_size: Shapes = {"usual": FIXED_TESTS["usual"]}
    for function in ("rdif", "crdif", "grdif", "ripd", "catsib", "pcd2"):
        design: Design = "mixed" if function == "crdif" else "3PL"
        yield from make_sized_jobs(function, FIXED_TESTS, design)
        yield from make_sized_jobs(function, PURIFIED_TESTS, design, "purified")
        yield from make_sized_jobs(function, ADAPTIVE_TESTS, "adaptive")
    yield from make_sized_jobs("rdif", usual_size, "missing")
    for function in ("rdif", "catsib"):
        yield from make_sized_jobs(function, usual_size, "3PL", "calibrated")
    yield from make_sized_jobs("ripd", ADAPTIVE_TESTS, "adaptive", "purified")
