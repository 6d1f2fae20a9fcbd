"""A reporting scale: a linear function of ability, rounded and bounded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyirtq.core.checks import check_float, check_float_array, check_int, check_settings
from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats

_SCALE_KEYS = ("slope", "intercept", "digits", "lowest", "highest")
_MAX_DIGITS = 10


@dataclass(frozen=True)
class ReportingScale:
    """`slope` × ability + `intercept`, rounded to `digits` and kept from `lowest` to `highest`."""

    slope: float
    intercept: float
    digits: int | None
    lowest: float
    highest: float

    def convert_abilities(self, theta: Floats) -> Floats:
        """Return the scale scores of `theta`; halves are rounded up."""
        scores = self.slope * theta + self.intercept
        if self.digits is not None:
            factor = 10.0**self.digits
            # The tolerance rounds up a half that floating point represents as slightly less.
            scores = np.round(np.floor(scores * factor + (0.5 + 1e-9)) / factor, self.digits)
        return scores.clip(self.lowest, self.highest)


def parse_reporting_scale(scale: Any) -> ReportingScale:
    """Validate `scale`: a dict of the fields of `ReportingScale`, or slope and intercept."""
    if not isinstance(scale, Mapping):
        scale = dict(zip(_SCALE_KEYS, check_float_array(scale, "scale", length=2), strict=False))
    settings = check_settings(scale, "scale", _SCALE_KEYS)
    slope = check_float(settings.get("slope"), "scale['slope']", above=0)
    intercept = check_float(settings.get("intercept"), "scale['intercept']")
    if (digits := settings.get("digits", 0)) is not None:
        digits = check_int(digits, "scale['digits']", minimum=-_MAX_DIGITS, maximum=_MAX_DIGITS)
    lowest, highest = (
        default if settings.get(key) is None else check_float(settings[key], f"scale[{key!r}]")
        for key, default in (("lowest", -np.inf), ("highest", np.inf))
    )
    if lowest >= highest:
        raise InputError(
            t"`scale` runs from {lowest:g} to {highest:g}; put `lowest` below `highest`."
        )
    return ReportingScale(slope, intercept, digits, lowest, highest)
