"""The logistic function. These forms are faster than SciPy's `expit` and exact in both tails."""

import numpy as np

from pyirtq.core.types import Floats

_MAX_ABS_LOGIT = 700.0


def compute_failure_odds(
    z: Floats, out: Floats | None = None, max_abs_logit: float = _MAX_ABS_LOGIT
) -> Floats:
    """Return exp(−z), with `z` clipped to ±`max_abs_logit`, so it is finite and positive."""
    exponent = np.negative(z, out=out)
    exponent.clip(-max_abs_logit, max_abs_logit, out=exponent)
    return np.exp(exponent, out=exponent)


def invert_failure_odds(odds: Floats) -> Floats:
    """Return the success probability 1 / (1 + `odds`)."""
    total = odds + 1
    return np.divide(1, total, out=total)


def compute_logistic(z: Floats, max_abs_logit: float = _MAX_ABS_LOGIT) -> tuple[Floats, Floats]:
    """Return logistic(z) and logistic(−z), both positive."""
    odds = compute_failure_odds(z, max_abs_logit=max_abs_logit)
    success = invert_failure_odds(odds)
    odds *= success
    return success, odds


def compute_success_probability(
    z: Floats, guessing: Floats | float, out: Floats | None = None
) -> Floats:
    """Return `guessing` + (1 − `guessing`) logistic(z), without temporary arrays."""
    prob = compute_failure_odds(z, out)
    prob += 1
    np.divide(1 - guessing, prob, out=prob)
    prob += guessing
    return prob


def compute_binomial_terms(
    z: Floats, successes: Floats, failures: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the binomial log-likelihood, its derivative by `z` and its negative second one."""
    p, q = compute_logistic(z)
    value = successes * np.log(p) + failures * np.log(q)
    return value, successes * q - failures * p, (successes + failures) * p * q
