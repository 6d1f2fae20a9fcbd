"""R's `round`."""

from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from pyirtq.core.types import Array, Floats

_SIGNIFICANT_DIGITS = 15


@overload
def round_like_r(x: float, digits: int = 0) -> float: ...
@overload
def round_like_r(x: Array, digits: int = 0) -> Floats: ...
def round_like_r(x: ArrayLike, digits: int = 0) -> float | Floats:
    """Round `x` as R 4 does: to the nearer candidate in double precision, ties to even.

    >>> round_like_r(0.6125, 3), round_like_r(0.4625, 3)
    (0.613, 0.462)
    """
    values = np.asarray(x, dtype=float)
    absolute_values = np.abs(values)
    with np.errstate(all="ignore"):
        scale = np.float64(10.0) ** digits
        scaled = absolute_values * scale
        floor = np.floor(scaled)
        lower, upper = floor / scale, np.ceil(scaled) / scale
        lower_distance, upper_distance = absolute_values - lower, upper - absolute_values
        round_down_mask = (lower_distance < upper_distance) | (
            (lower_distance == upper_distance) & (floor % 2 == 0)
        )
        # R returns `x` unchanged if `digits` exceeds the precision of a double.
        magnitude = (np.frexp(absolute_values)[1] - 0.5) * np.log10(2)
    unchanged_mask = ~np.isfinite(scaled) | (
        (digits != 0) & (digits + magnitude > _SIGNIFICANT_DIGITS)
    )
    rounded = np.where(
        unchanged_mask, values, np.copysign(np.where(round_down_mask, lower, upper), values)
    )
    return rounded if rounded.ndim else float(rounded)
