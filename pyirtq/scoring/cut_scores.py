"""The ability range in which `score_table` and `cut_impact` accept cut scores."""

import numpy as np

from pyirtq.core.errors import InputError
from pyirtq.core.messages import MessageLike
from pyirtq.core.types import Floats

DEFAULT_RANGE_TCC = (-7, 7)


def check_cut_range(cuts: Floats, abilities: Floats, hint: MessageLike) -> None:
    """Raise if one of `cuts` is outside both `DEFAULT_RANGE_TCC` and the range of `abilities`."""
    values = np.append(abilities, DEFAULT_RANGE_TCC)
    lower, upper = np.nanmin(values), np.nanmax(values)
    if len(outside := cuts[(cuts < lower) | (cuts > upper)]):
        raise InputError(
            t"`cuts` has the ability {outside[0]:g}, outside {lower:g} to {upper:g}. {hint}"
        )
