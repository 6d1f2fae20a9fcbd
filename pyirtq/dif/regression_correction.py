"""CATSIB's regression correction: abilities shrunk towards their group's mean.

An axis of 2 is the reference group, then the focal group.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from pyirtq.core.types import Floats, Ints
from pyirtq.dif.abilities import Abilities
from pyirtq.dif.groups import ExamineeGroups
from pyirtq.dif.purification import UntestableError
from pyirtq.residuals.blocks import NO_GROUP

MIN_RELIABILITY = 0.05
"""Below this, the two groups would shrink to two points and share no bin."""
_HALF_MANTISSA_BITS = 25


@dataclass(frozen=True, eq=False)
class RegressionCorrection:
    """The (2,) group means, and the reliabilities before they are bounded below."""

    mean: Floats
    reliability: Floats

    def correct_abilities(self, theta: Floats, group_codes: Ints) -> Floats:
        """Return the (N,) corrected `theta`; NaN for a person in no group."""
        mean = self.mean[group_codes]
        slope = np.maximum(self.reliability, MIN_RELIABILITY)
        corrected = mean + slope[group_codes] * (theta - mean)
        return np.where(group_codes == NO_GROUP, np.nan, corrected)


def fit_regression_correction(
    abilities: Abilities, groups: ExamineeGroups, limits: tuple[float, float], rho_screen: bool
) -> RegressionCorrection:
    """Estimate each group's mean and reliability from the abilities strictly inside `limits`.

    With `rho_screen`, persons whose error variance reaches their group's variance are omitted.
    """
    lower, upper = limits
    inside = (abilities.theta > lower) & (abilities.theta < upper)
    means, reliabilities = np.empty((2, 2))
    for code, label in enumerate(groups.labels):
        members = (groups.codes == code) & inside
        theta, error_variance = abilities.theta[members], abilities.se[members] ** 2
        if len(theta) < 2 or np.isnan(error_variance).all():
            raise UntestableError(
                t"Group {label!r} needs two or more abilities inside `range` ({lower:g}, "
                t"{upper:g}) with standard errors, to estimate their reliability."
            )
        if rho_screen:
            retained = ~(error_variance >= compute_exact_moments(theta)[1])
            if retained.sum() >= 2 and not np.isnan(error_variance[retained]).all():
                theta, error_variance = theta[retained], error_variance[retained]
        means[code], variance = compute_exact_moments(theta)
        mean_error = _divide_exact_sum(error_variance[~np.isnan(error_variance)])
        # Equal abilities without error give 0 / 0; any reliability leaves them unchanged.
        reliabilities[code] = np.fmin(1 - np.float64(mean_error) / variance, 1)
    return RegressionCorrection(means, reliabilities)


def compute_exact_moments(values: Floats) -> tuple[float, float]:
    """Return the mean and sample variance of `values`, rounded once on every platform.

    Rounded abilities fall on bin edges, where the last bit decides the bin. R accumulates in
    extended precision, which `np.longdouble` does not have on Windows and Apple silicon.
    """
    mean = _divide_exact_sum(values)
    high, low = _split_floats(np.append(values, mean), _HALF_MANTISSA_BITS)
    high, low = high[:-1] - high[-1], low[:-1] - low[-1]
    return mean, _divide_exact_sum(np.append(high**2, low @ (2 * high + low)), len(values) - 1)


def _divide_exact_sum(values: Floats, divisor: int | None = None) -> float:
    """Return the sum of `values` over `divisor`, by default their number, rounded once."""
    divisor = divisor or len(values)
    high, low = _split_floats(values, np.finfo(float).nmant - len(values).bit_length())
    if not np.isfinite(high.sum()):
        return float(values.sum() / divisor)
    return float((Fraction(float(high.sum())) + Fraction(float(low.sum()))) / divisor)


def _split_floats(values: Floats, n_bits: int) -> tuple[Floats, Floats]:
    """Split `values` exactly into `n_bits`-bit multiples of one power of 2, and remainders."""
    unit = np.ldexp(1.0, np.frexp(np.abs(values).max())[1] - n_bits)
    high = np.rint(values / unit) * unit
    return high, values - high
