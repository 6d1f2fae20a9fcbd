"""Dispatch from a result's class to its plot function."""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

from plotnine import ggplot

from pyirtq import plots
from pyirtq.core.errors import InputError


@functools.singledispatch
def plot_result(result: object, *args: Any, **options: Any) -> ggplot:
    """Return the plot of `result`. Plot modules add to it with `@plot_result.register`."""
    raise InputError(t"There is no plot for a {type(result).__name__}.")


def find_plot_function(result_class: type) -> Callable[..., ggplot] | None:
    """Return the function registered for `result_class`, or None if it has no plot."""
    _import_plot_modules()
    function = plot_result.dispatch(result_class)
    return None if function is plot_result.dispatch(object) else function


def draw_result(result: object, *args: Any, **options: Any) -> ggplot:
    """Draw `result` with the function registered for its class."""
    _import_plot_modules()
    return plot_result(result, *args, **options)


@functools.cache
def _import_plot_modules() -> None:
    for module in pkgutil.walk_packages(plots.__path__, f"{plots.__name__}."):
        importlib.import_module(module.name)
