"""Roots and local maxima of many functions of one variable."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
lazy from scipy.optimize.elementwise import find_root

from pyirtq.core.types import Floats, Ints

type Functions = Callable[[Floats, Ints], Floats]
"""`function(x, indices)` evaluates function `indices[i]` at `x[i]`."""

_TOLERANCE = 1e-12


def find_bracketed_roots(
    function: Functions, brackets: tuple[Floats, Floats], bracket_values: tuple[Floats, Floats]
) -> Floats:
    """Return a root of each function in its bracket, whose `bracket_values` differ in sign."""
    roots = np.where(abs(bracket_values[0]) < abs(bracket_values[1]), *brackets)
    if not roots.size:
        return roots
    result = find_root(
        cast(Any, function),
        (np.minimum(*brackets), np.maximum(*brackets)),
        args=(np.arange(len(roots)),),
        tolerances={"xatol": _TOLERANCE, "xrtol": _TOLERANCE, "fatol": 0},
    )
    # If a root is at an end of its bracket, rounding can give both ends the same sign.
    return np.where(result.success, result.x, roots)


def find_local_maxima(
    derivative: Functions, start: Floats, limits: tuple[float, float], step: float
) -> Floats:
    """Return the nearest maximum or limit in the direction of `derivative` from each `start`.

    `step` doubles until the derivative changes sign. A derivative of exactly 0 after the start
    counts as underflow, not as a maximum.
    """
    current = np.clip(start, *limits)
    active = np.arange(len(current))
    current_values = derivative(current, active)
    direction = np.sign(current_values)
    outer, outer_values = current.copy(), np.zeros(len(current))
    while len(active := active[direction[active] != 0]):
        trial = np.clip(current[active] + step * direction[active], *limits)
        values = derivative(trial, active)
        crossed = values * direction[active] < 0
        bracketed, advanced = active[crossed], active[~crossed]
        outer[bracketed], outer_values[bracketed] = trial[crossed], values[crossed]
        current[advanced], current_values[advanced] = trial[~crossed], values[~crossed]
        active = active[~crossed & (trial > limits[0]) & (trial < limits[1])]
        step *= 2
    bracketed = np.flatnonzero(outer_values)
    current[bracketed] = find_bracketed_roots(
        lambda x, indices: derivative(x, bracketed[indices]),
        (current[bracketed], outer[bracketed]),
        (current_values[bracketed], outer_values[bracketed]),
    )
    return current
