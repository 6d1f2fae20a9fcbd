"""The quadrature of EAP and EAP.SUM, derived from the items and the prior alone.

Shapes: C score categories counted over all items, Q nodes, P probe response patterns.
"""

import math
import pickle
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from pyirtq.core.types import Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.quadrature import Quadrature, compute_mean_and_sd, make_gauss_hermite
from pyirtq.scoring.options import DEFAULT_NQUAD, ScoringOptions

MAX_MOMENT_ERROR = 0.0195
"""The error in a posterior mean or SD up to which R's quadrature is used: just under 0.02."""

_MAX_PROBE_ERROR = 0.015
"""Lower than `MAX_MOMENT_ERROR`, because the probes are a subset of the response patterns."""
_MAX_PROBED_NODES = 120
"""A longer fine grid implies posteriors too narrow for R's 41 nodes."""
_MIN_STEP = 0.03
"""The error of a mean or SD is at most half the step, however narrow the posterior is."""
_MAX_NODES = 4001
_NEGLIGIBLE_LOG_DENSITY = 15.0


@dataclass(frozen=True)
class _SinhTransform:
    """θ = center + scale × sinh(u). Equal steps in u are short near the items and long beyond."""

    center: float
    scale: float

    def compute_jacobian(self, theta: Floats) -> Floats:
        """Return dθ/du at `theta`."""
        return np.asarray(np.hypot(self.scale, theta - self.center))

    def make_nodes(self, lower: float, upper: float, step: float) -> Floats:
        """Return nodes from `lower` to `upper` that are at most `step` apart in u."""
        start, stop = np.arcsinh((np.array([lower, upper]) - self.center) / self.scale)
        node_count = int(np.fmax(np.minimum((stop - start) / step + 2, _MAX_NODES), 5))
        return self.center + self.scale * np.sinh(np.linspace(start, stop, node_count))


@dataclass(frozen=True)
class _CachedBank:
    """An item bank that is hashed and compared by its serialized parameters."""

    bank: ItemBank = field(compare=False)
    parameters: bytes


def select_eap_quadrature(bank: ItemBank, options: ScoringOptions) -> Quadrature:
    """Return `options.prior` if it is fixed or accurate for `bank`, else a fine quadrature."""
    if not options.refine_prior:
        return options.prior
    parameters = pickle.dumps((bank.models.tolist(), bank.a, bank.b, bank.g, bank.D))
    return _refine_quadrature(_CachedBank(bank, parameters), *options.norm_prior) or options.prior


# An adaptive test scores one examinee per call, on the same large bank.
@lru_cache(maxsize=8)
def _refine_quadrature(key: _CachedBank, mean: float, sd: float) -> Quadrature | None:
    """Return the fine quadrature, or None if R's matches it on probe response patterns."""
    bank = key.bank
    fine = make_fine_quadrature(bank, mean, sd)
    if len(fine.nodes) > _MAX_PROBED_NODES:
        return fine
    # The pilot nodes add the patterns that conflict with the prior, up to the extreme ones.
    _, pilot = _make_pilot_grid(bank, mean, sd)
    midpoints = (fine.nodes[1:] + fine.nodes[:-1]) / 2
    probes = _make_probe_patterns(bank, np.concatenate([fine.nodes, midpoints, pilot]))
    coarse = make_gauss_hermite(DEFAULT_NQUAD, mean, sd)
    errors = _compute_probe_moments(bank, probes, coarse) - _compute_probe_moments(
        bank, probes, fine
    )
    return None if abs(errors).max() <= _MAX_PROBE_ERROR else fine


def make_fine_quadrature(bank: ItemBank, mean: float, sd: float) -> Quadrature:
    """Return a trapezoidal rule for N(`mean`, `sd`²) that resolves every posterior on `bank`.

    The rule converges exponentially once its step is below the posterior's SD. The step and the
    limits follow from bounds over all response patterns, evaluated on a pilot grid.
    """
    transform, pilot = _make_pilot_grid(bank, mean, sd)
    increments = np.diff(bank.compute_log_probabilities(pilot), axis=1)
    prior_increments = np.diff(-0.5 * ((pilot - mean) / sd) ** 2)
    last = _find_last_index(_sum_item_maxima(bank, increments) + prior_increments)
    reverse_increments = (_sum_item_maxima(bank, -increments) - prior_increments)[::-1]
    first = len(pilot) - 1 - _find_last_index(reverse_increments)

    slope_changes = np.diff(increments / np.diff(pilot), axis=1)
    curvature = _sum_item_maxima(bank, -slope_changes).clip(0) * 2 / (pilot[2:] - pilot[:-2])
    min_posterior_sd = (np.pad(curvature, 1) + np.float64(sd) ** -2) ** -0.5
    steps = np.maximum(min_posterior_sd, min(_MIN_STEP, sd)) / transform.compute_jacobian(pilot)

    nodes = transform.make_nodes(pilot[first], pilot[last], float(steps[first : last + 1].min()))
    log_weights = np.log(transform.compute_jacobian(nodes)) - 0.5 * ((nodes - mean) / sd) ** 2
    weights = softmax(log_weights)
    # Parameters near the limits of floating point overflow the bounds.
    if not np.isfinite(weights).all():
        return make_gauss_hermite(DEFAULT_NQUAD, mean, sd)
    return Quadrature(nodes, weights)


def _make_pilot_grid(bank: ItemBank, mean: float, sd: float) -> tuple[_SinhTransform, Floats]:
    """Return a transform centered on the items, and nodes that cover the items and the prior."""
    item, threshold = np.nonzero(~np.isnan(bank.b))
    # The prior counts as one more item, which keeps the moments defined if all slopes are 0.
    locations = np.append(bank.b[item, threshold], mean)
    slopes = np.append(bank.D * abs(bank.a[item]), 1 / max(sd, _MIN_STEP))
    weights = slopes**2 / (slopes**2).sum()
    center = weights @ locations
    scale = 2 * max(math.sqrt(weights @ (locations - center) ** 2), 1 / (weights @ slopes))
    transform = _SinhTransform(center, scale)
    margin = 8 * sd + 4 * scale
    step = max(1 / (slopes.max() * math.sqrt(bank.cats.max() - 1)), _MIN_STEP) / scale
    lower, upper = min(mean, center) - margin, max(mean, center) + margin
    return transform, transform.make_nodes(lower, upper, step)


def _sum_item_maxima(bank: ItemBank, values: Floats) -> Floats:
    """Return the (Q,) sum over items of the maximum of (C, Q) `values` over their categories."""
    return np.asarray(sum(values[group.rows].max(axis=0).sum(axis=0) for group in bank.groups))


def _find_last_index(max_increments: Floats) -> int:
    """Return the node index from which any log posterior within `max_increments` is negligible."""
    envelope = np.append(0, np.cumsum(max_increments))
    has_mass = ~(envelope < np.maximum.accumulate(envelope) - _NEGLIGIBLE_LOG_DENSITY)
    return min(int(np.flatnonzero(has_mass)[-1]) + 1, len(max_increments))


def _make_probe_patterns(bank: ItemBank, theta: Floats) -> Floats:
    """Return (P, C) indicators of the expected, modal and median responses at each `theta`."""
    expected = bank.compute_probabilities(theta)
    modal, median = np.empty((2, *expected.shape))
    for group in bank.groups:
        probabilities, scores = expected[group.rows], np.arange(len(group.rows))[:, None, None]
        modal[group.rows] = scores == probabilities.argmax(axis=0)
        median[group.rows] = scores == (probabilities.cumsum(axis=0) < 0.5).sum(axis=0)
    return np.hstack([expected, modal, median]).T


def _compute_probe_moments(bank: ItemBank, probes: Floats, prior: Quadrature) -> Floats:
    """Return the (2, P) posterior means and SDs of `probes` under `prior`."""
    log_joint = probes @ bank.compute_log_probabilities(prior.nodes) + prior.log_weights
    return np.array(compute_mean_and_sd(softmax(log_joint, axis=1), prior.nodes))
