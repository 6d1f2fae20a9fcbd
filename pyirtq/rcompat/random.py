"""R's random numbers: the same draws after the same seed."""

from collections.abc import Callable

import numpy as np

from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.checks import (
    MAX_INT,
    check_bool,
    check_float_array,
    check_int,
    check_int_array,
    to_vector,
)
from pyirtq.core.errors import InputError
from pyirtq.core.types import Array, Floats, Ints, VectorLike
from pyirtq.rcompat import samplers
from pyirtq.rcompat.stream import DEFAULT_GENERATOR_CODE, STATE_WORDS, STREAM

_MAX_DRAWS = 10**9
# Beyond these three thresholds R switches to another algorithm.
_BTPE_MIN_MEAN = 30
_WALKER_THRESHOLD = 200
_HASHING_THRESHOLD = 10**7


@public
def set_seed(seed: VectorLike) -> None:
    """Seed the generator as R's `set.seed` does.

    Parameters
    ----------
    seed : int or vector
        An integer with an absolute value of at most 2147483647, or a saved `.Random.seed` of R's
        default generator, from which the draws then continue.

    Examples
    --------
    >>> from pyirtq import runif, set_seed
    >>> set_seed(1)
    >>> runif(2)
    array([0.26550866, 0.3721239 ])
    """
    if len(to_vector(seed, "seed")) != STATE_WORDS + 2:
        STREAM.seed(check_int(seed, "seed", minimum=-MAX_INT))
        return
    state = check_int_array(seed, "seed", minimum=-MAX_INT - 1, maximum=MAX_INT)
    if (
        state[0] != DEFAULT_GENERATOR_CODE
        or not 0 <= state[1] <= STATE_WORDS
        or not state[2:].any()
    ):
        raise InputError(t"`seed` is not a `.Random.seed` of R's default generator.")
    STREAM.set_state(state[1:])


@public
def runif(n: VectorLike, min: VectorLike = 0, max: VectorLike = 1) -> Floats:
    """Draw uniform numbers.

    Parameters
    ----------
    n : int
        The number of draws. A vector stands for its length.
    min, max : float or vector
        The limits, recycled over the draws.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyirtq import runif, set_seed
    >>> set_seed(1)
    >>> runif(2, min=10, max=20)
    array([12.65508663, 13.721239  ])
    """
    count = _check_draw_count(n)
    lower = _recycle_values(check_float_array(min, "min"), count)
    width = _recycle_values(check_float_array(max, "max"), count) - lower
    if (width < 0).any():
        raise InputError(t"`min` is greater than `max`; swap them.")
    return _draw_location_scale(STREAM.draw_uniforms, count, lower, width)


@public
def rnorm(n: VectorLike, mean: VectorLike = 0, sd: VectorLike = 1) -> Floats:
    """Draw normal numbers, by inversion.

    Parameters
    ----------
    n : int
        The number of draws. A vector stands for its length.
    mean, sd : float or vector
        Recycled over the draws.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyirtq import rnorm, set_seed
    >>> set_seed(1)
    >>> rnorm(3)
    array([-0.62645381,  0.18364332, -0.83562861])
    """
    mean, sd = check_float_array(mean, "mean"), check_float_array(sd, "sd", minimum=0)
    return _draw_location_scale(STREAM.draw_normals, _check_draw_count(n), mean, sd)


@public
def rlnorm(n: VectorLike, meanlog: VectorLike = 0, sdlog: VectorLike = 1) -> Floats:
    """Draw log-normal numbers.

    Parameters
    ----------
    n : int
        The number of draws. A vector stands for its length.
    meanlog, sdlog : float or vector
        The mean and standard deviation of the logarithm, recycled over the draws.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyirtq import rlnorm, set_seed
    >>> set_seed(1)
    >>> rlnorm(2).round(4)
    array([0.5345, 1.2016])
    """
    mean, sd = check_float_array(meanlog, "meanlog"), check_float_array(sdlog, "sdlog", minimum=0)
    return np.exp(_draw_location_scale(STREAM.draw_normals, _check_draw_count(n), mean, sd))


@public
def rlogis(n: VectorLike, location: VectorLike = 0, scale: VectorLike = 1) -> Floats:
    """Draw logistic numbers.

    Parameters
    ----------
    n : int
        The number of draws. A vector stands for its length.
    location, scale : float or vector
        Recycled over the draws.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyirtq import rlogis, set_seed
    >>> set_seed(1)
    >>> rlogis(2).round(4)
    array([-1.0175, -0.5231])
    """

    def draw_standard(count: int) -> Floats:
        uniforms = STREAM.draw_uniforms(count)
        return np.log(uniforms / (1 - uniforms))

    location = check_float_array(location, "location")
    scale = check_float_array(scale, "scale", minimum=0)
    return _draw_location_scale(draw_standard, _check_draw_count(n), location, scale)


@public
def rbeta(n: VectorLike, shape1: VectorLike, shape2: VectorLike, ncp: float = 0) -> Floats:
    """Draw beta numbers.

    Parameters
    ----------
    n : int
        The number of draws. A vector stands for its length.
    shape1, shape2 : float or vector
        Positive shape parameters, recycled over the draws.
    ncp : float
        R's non-central algorithm is not ported, so passing `ncp` raises an error.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyirtq import rbeta, set_seed
    >>> set_seed(1)
    >>> rbeta(2, 5, 16).round(4)
    array([0.1766, 0.2583])
    """
    count = _check_draw_count(n)
    if is_argument_passed("ncp"):
        raise InputError(t"With `ncp`, even 0, R uses an algorithm that is not ported; omit `ncp`.")
    shapes = np.empty((2, count))
    shapes[0] = _recycle_values(check_float_array(shape1, "shape1", above=0), count)
    shapes[1] = _recycle_values(check_float_array(shape2, "shape2", above=0), count)
    # Consecutive draws with equal shapes are made together.
    change_mask = (shapes[:, 1:] != shapes[:, :-1]).any(axis=0)
    runs = np.split(shapes, np.flatnonzero(change_mask) + 1, axis=1) if count else []
    with STREAM.acquire_lock():
        draws = [samplers.draw_beta(run.shape[1], *run[:, 0]) for run in runs]
    return np.concatenate([np.empty(0), *draws])


@public
def rbinom(n: VectorLike, size: VectorLike, prob: VectorLike) -> Ints:
    """Draw binomial counts.

    Parameters
    ----------
    n : int
        The number of draws. A vector stands for its length.
    size, prob : number or vector
        The number of trials and the success probability, recycled over the draws. From
        `size * min(prob, 1 - prob) >= 30` R uses another algorithm, and the call raises an error.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyirtq import rbinom, set_seed
    >>> set_seed(1)
    >>> rbinom(6, 1, 0.6)
    array([1, 1, 1, 0, 1, 0])
    """
    count = _check_draw_count(n)
    trials = _recycle_values(check_int_array(size, "size", maximum=MAX_INT - 1), count)
    probabilities = _recycle_values(check_float_array(prob, "prob", minimum=0, maximum=1), count)
    minor_probabilities = np.minimum(probabilities, 1 - probabilities)
    means = trials * minor_probabilities
    if (means >= _BTPE_MIN_MEAN).any():
        raise InputError(
            t"`size` × min(`prob`, 1 − `prob`) reaches {means.max():g}. From {_BTPE_MIN_MEAN} "
            t"on, R uses an algorithm that is not ported; use numpy.random.default_rng()."
        )
    uniforms = _draw_where_nonzero(STREAM.draw_uniforms, count, means)
    counts = samplers.invert_binomial(uniforms, trials, minor_probabilities)
    return np.subtract(trials, counts, out=counts, where=probabilities > 0.5)


@public
def sample(
    x: VectorLike, size: int | None = None, replace: bool = False, prob: VectorLike = None
) -> Array:
    """Draw elements of a vector.

    Parameters
    ----------
    x : vector or number
        The elements. As in R, a single number from 1 up stands for 1, ..., x.
    size : int, optional
        The number of draws; by default the number of elements.
    replace : bool
        Whether an element can be drawn again.
    prob : vector, optional
        A weight per element. With replacement and over 200 likely elements R uses another
        algorithm, and the call raises an error.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyirtq import sample, set_seed
    >>> set_seed(1)
    >>> sample(5)
    array([1, 4, 3, 5, 2])
    """
    elements = to_vector(x, "x")
    is_range = len(elements) == 1 and elements.dtype.kind in "iuf" and elements[0] >= 1
    population = check_int(x, "x", maximum=2**52) if is_range else len(elements)
    count = check_int(population if size is None else size, "size", maximum=_MAX_DRAWS)
    replace = check_bool(replace, "replace")
    if count > population and not (replace and population):
        raise InputError(
            t"`size` is {count}, but `x` has {population} elements. "
            t"Draw fewer, or pass replace=True."
        )
    if prob is not None:
        probabilities = _check_probabilities(prob, population, count, replace)
        indices = samplers.draw_weighted_indices(probabilities, count, replace)
    elif replace:
        indices = STREAM.draw_indices(population, count)
    elif population > _HASHING_THRESHOLD and count <= population / 2:
        indices = samplers.draw_indices_discarding_repeats(population, count)
    else:
        indices = STREAM.draw_distinct_indices(population, count)
    return indices + 1 if is_range else elements[indices]


def _check_draw_count(n: VectorLike) -> int:
    length = len(to_vector(n, "n"))
    return check_int(n, "n", maximum=_MAX_DRAWS) if length == 1 else length


def _check_probabilities(prob: VectorLike, population: int, count: int, replace: bool) -> Floats:
    """Return the weights `prob` of `sample`, normalized to sum to 1."""
    weights = check_float_array(prob, "prob", length=population, minimum=0)
    required_count = 1 if replace else max(count, 1)
    if np.count_nonzero(weights) < required_count:
        raise InputError(t"`prob` has too few positive weights; the draws need {required_count}.")
    probabilities: Floats = weights / weights.cumsum()[-1]
    if replace and np.count_nonzero(population * probabilities > 0.1) > _WALKER_THRESHOLD:
        raise InputError(
            t"`prob` has over {_WALKER_THRESHOLD} likely elements. R then uses an algorithm "
            t"that is not ported; use numpy.random.default_rng().choice."
        )
    return probabilities


def _recycle_values(values: Array, count: int) -> Array:
    """Return `values` repeated to length `count`. A single value is left to broadcast."""
    return values if len(values) == 1 else np.resize(values, count)


def _draw_location_scale(
    draw: Callable[[int], Floats], count: int, location: Floats, scale: Floats
) -> Floats:
    scale = _recycle_values(scale, count)
    values = _draw_where_nonzero(draw, count, scale)
    values *= scale
    values += _recycle_values(location, count)
    return values


def _draw_where_nonzero(draw: Callable[[int], Floats], count: int, scale: Floats) -> Floats:
    """Return `count` values that are 0 where `scale` is 0, since R draws no number there."""
    if scale.all():
        return draw(count)
    draw_mask = np.broadcast_to(scale != 0, count)
    values = np.zeros(count)
    values[draw_mask] = draw(int(draw_mask.sum()))
    return values
