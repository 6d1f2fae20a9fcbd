"""Functions mapped over Dask partitions, on the scheduler that the user has configured.

The scheduler keeps the graph behind a persisted partition, so it recomputes those of a lost worker.
"""

import functools
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import numpy as np
lazy import dask

from pyirtq.numerics.blocks import add_results

type Task = Any
"""A `dask.delayed.Delayed`."""

_FAN_IN = 8


def map_tasks(function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Task]:
    """Return a task that calls `function` for each element of `arguments`, which may be tasks."""
    # As a node of the graph, `function` and the arrays bound to it reach each worker once.
    shared = dask.delayed(_OpaqueFunction(function), traverse=False)
    call = dask.delayed(_apply_function)
    return [call(shared, *values) for values in zip(*arguments, strict=True)]


def compute_tasks(tasks: Sequence[Task]) -> list[Any]:
    """Return the results of `tasks`."""
    return list(dask.compute(*tasks))


def persist_tasks(tasks: Sequence[Task]) -> list[Task]:
    """Return `tasks` with their results kept in the workers' memory."""
    return list(dask.persist(*tasks))


def sum_tasks(tasks: Sequence[Task]) -> Any:
    """Return the sum of the results of `tasks`, added on the workers in a fixed tree."""
    add = dask.delayed(functools.reduce)
    while len(tasks) > 1:
        tasks = [add(add_results, list(terms)) for terms in batched(tasks, _FAN_IN, strict=False)]
    return tasks[0].compute()


class _OpaqueFunction:
    """A function that Dask treats as data."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def _apply_function(call: _OpaqueFunction, *arguments: Any) -> Any:
    with np.errstate(all="ignore"):
        return call.function(*arguments)
