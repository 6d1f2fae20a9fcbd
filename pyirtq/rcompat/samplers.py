"""The sampling algorithms behind `rbinom`, `rbeta` and `sample`, which consume R's stream."""

import numpy as np

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.rcompat.stream import STREAM

_PROPOSALS_PER_BLOCK = 2**13
# The precision of these constants is R's, and decides which proposals are accepted.
_LOG_4 = 1.3862944
_ONE_PLUS_LOG_5 = 2.609438


def invert_binomial(uniforms: Floats, trials: Ints, probabilities: Floats) -> Ints:
    """Return the minimum count whose cumulative probability exceeds each of `uniforms`."""
    odds = probabilities / (1 - probabilities)
    mass = (1 - probabilities) ** trials
    active_mask = uniforms >= mass
    counts: Ints = active_mask.astype(np.int64)
    for count in range(1, int(trials.max(initial=0))):
        if not active_mask.any():
            break
        uniforms -= mass
        mass = mass * (odds * (trials + 1) / count - odds)
        active_mask &= (uniforms >= mass) & (count < trials)
        counts += active_mask
    return counts


def draw_beta(count: int, shape1: float, shape2: float) -> Floats:
    """Draw `count` beta numbers by the rejection algorithms BB and BC of Cheng (1978)."""
    minimum, maximum = sorted((shape1, shape2))
    propose, a, b = (
        (_propose_bb, minimum, maximum) if minimum > 1 else (_propose_bc, maximum, minimum)
    )
    # With equal shapes, R returns the complement in BC but not in BB.
    is_complement = shape1 != a if minimum > 1 else shape1 == b
    accepted: list[Floats] = [np.empty(0)]
    while count:
        u1, u2 = STREAM.draw_uniforms(2 * min(count, _PROPOSALS_PER_BLOCK)).reshape(-1, 2).T
        w, accepted_mask = propose(u1, u2, a, b)
        accepted.append(((b if is_complement else w) / (b + w))[accepted_mask])
        count -= len(accepted[-1])
    return np.concatenate(accepted)


def _transform_proposal(u1: Floats, a: float, beta: float) -> tuple[Floats, Floats]:
    """Return Cheng's V and W."""
    v = beta * np.log(u1 / (1 - u1))
    return v, np.minimum(a * np.exp(v), np.finfo(float).max)


def _propose_bb(u1: Floats, u2: Floats, a: float, b: float) -> tuple[Floats, Bools]:
    """Return W and the acceptance mask for 1 < `a` ≤ `b`, in Cheng's notation."""
    alpha = a + b
    beta = np.sqrt((alpha - 2) / (2 * a * b - alpha))
    v, w = _transform_proposal(u1, a, beta)
    z = u1 * u1 * u2
    r = (a + 1 / beta) * v - _LOG_4
    s, t = a + r - w, np.log(z)
    return w, (s + _ONE_PLUS_LOG_5 >= 5 * z) | (s > t) | (r + alpha * np.log(alpha / (b + w)) >= t)


def _propose_bc(u1: Floats, u2: Floats, a: float, b: float) -> tuple[Floats, Bools]:
    """Return W and the acceptance mask for `b` ≤ min(`a`, 1), in Cheng's notation."""
    alpha, beta, delta = a + b, 1 / b, 1 + a - b
    k1 = delta * (0.0138889 + 0.0416667 * b) / (a * beta - 0.777778)
    k2 = 0.25 + (0.5 + 0.25 / delta) * b
    v, w = _transform_proposal(u1, a, beta)
    z = u1 * u1 * u2
    passes_pretest = np.where(u1 < 0.5, 0.25 * u2 + z - u1 * u2 < k1, z < k2)
    passes_test = alpha * (np.log(alpha / (b + w)) + v) - _LOG_4 >= np.log(z)
    return w, ((u1 >= 0.5) & (z <= 0.25)) | (passes_pretest & passes_test)


def draw_indices_discarding_repeats(population: int, count: int) -> Ints:
    """Draw with replacement until `count` indices are distinct, as R does in a huge population."""
    selected: dict[int, None] = {}
    with STREAM.acquire_lock():
        while len(selected) < count:
            selected |= dict.fromkeys(
                STREAM.draw_indices(population, count - len(selected)).tolist()
            )
    return np.array(list(selected), dtype=np.int64)


def draw_weighted_indices(probabilities: Floats, count: int, replace: bool) -> Ints:
    """Draw `count` indices by inversion of `probabilities` in descending order."""
    order = np.array(_heapsort_descending(probabilities.tolist()))
    uniforms = STREAM.draw_uniforms(count)
    if replace:
        return order[np.searchsorted(probabilities[order].cumsum()[:-1], uniforms)]
    selected, remaining_mass = [], 1.0
    for uniform in uniforms:
        index = np.searchsorted(probabilities[order].cumsum()[:-1], uniform * remaining_mass)
        selected.append(order[index])
        remaining_mass -= probabilities[order[index]]
        order = np.delete(order, index)
    return np.array(selected, dtype=np.int64)


def _heapsort_descending(keys: list[float]) -> list[int]:
    """Return the indices that sort `keys`. The min-heap determines R's order of equal keys."""
    order = list(range(len(keys)))

    def sift_down(parent: int, end: int) -> None:
        while (child := 2 * parent + 1) < end:
            if child + 1 < end and keys[order[child + 1]] < keys[order[child]]:
                child += 1
            if keys[order[child]] >= keys[order[parent]]:
                return
            order[parent], order[child] = order[child], order[parent]
            parent = child

    for parent in reversed(range(len(keys) // 2)):
        sift_down(parent, len(keys))
    for end in reversed(range(1, len(keys))):
        order[0], order[end] = order[end], order[0]
        sift_down(0, end)
    return order
