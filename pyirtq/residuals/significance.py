"""χ² tests, one per item. A two-sided z test is the test of z² on one degree of freedom."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, chndtr, gammaln

from pyirtq.core.types import Floats

_NOMINAL_LEVEL = 0.05
_MIN_EIGENVALUE = 1e-12
"""An eigenvalue of a correlation matrix below this is treated as 0."""
_UNDERFLOW_LIMIT = 1e-300


class ChiSquareTest(NamedTuple):
    """(J,) statistics and degrees of freedom; NaN for an item that cannot be tested."""

    statistic: Floats
    df: Floats

    @property
    def p(self) -> Floats:
        return np.asarray(chdtrc(self.df, self.statistic))

    @property
    def negative_log_p(self) -> Floats:
        """−log p, which is finite also where p underflows to 0."""
        p, shape, x = self.p, self.df / 2, np.minimum(self.statistic, 1 / _UNDERFLOW_LIMIT) / 2
        # The leading terms of the upper incomplete gamma function's asymptotic expansion.
        asymptotic = x - (shape - 1) * np.log(x) + gammaln(shape) + np.log1p((1 - shape) / x)
        return np.where(p > _UNDERFLOW_LIMIT, -np.log(p), asymptotic)


def make_z_test(z: Floats) -> ChiSquareTest:
    """Return the two-sided test of (J,) standard normal statistics `z`."""
    return ChiSquareTest(z**2, np.ones(len(z)))


def is_level_exceeded(bias: ChiSquareTest, max_level: float) -> bool:
    """Return whether 5% tests with the noncentralities in `bias` flag over `max_level` of items."""
    noncentrality, df = bias
    # chndtr is slow for a large noncentrality, at which the rate is 1.
    rates = 1 - chndtr(chdtri(df, _NOMINAL_LEVEL), df, np.minimum(noncentrality, 1000))
    return bool(np.nansum(rates) > max_level * np.isfinite(rates).sum())


def compute_wald_test(deviation: Floats, covariance: Floats) -> ChiSquareTest:
    """Return the quadratic form of (J, d) `deviation` in the pseudo-inverse of `covariance`.

    The degrees of freedom are the rank. A component with zero variance is omitted.
    """
    is_finite = np.asarray(np.isfinite(covariance).all(axis=(1, 2)))
    covariance = np.where(is_finite[:, None, None], covariance, 0)
    variance = covariance.diagonal(axis1=1, axis2=2)
    # The rank is that of the correlations, so that a rare category is not treated as zero.
    scale = np.where(variance > _UNDERFLOW_LIMIT, variance**-0.5, 0)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance * scale[:, :, None] * scale[:, None, :])
    is_positive = eigenvalues > _MIN_EIGENVALUE
    projections = np.einsum("ja,jab->jb", deviation * scale, eigenvectors)
    statistic = np.where(is_positive, projections**2 / eigenvalues, 0).sum(axis=1)
    rank = is_positive.sum(axis=1)
    return ChiSquareTest(np.where(rank > 0, statistic, np.nan), np.where(is_finite, rank, np.nan))
