"""The two general helpers that irtQ exports."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_float, check_int, is_na, to_floats, to_vector
from pyirtq.core.errors import ConvergenceWarning, InputError, warn
from pyirtq.core.messages import format_value
from pyirtq.core.result import Result
from pyirtq.core.tables import to_table
from pyirtq.core.types import Array

_MAX_BISECTIONS = 2200
"""After this many bisections, any interval of doubles has collapsed."""
_NUMERIC_INFERRED_TYPES = ("integer", "floating", "mixed-integer-float", "empty")


class Root(Result):
    """The result of `bisection`.

    Attributes
    ----------
    root : float
        The midpoint of the final interval.
    iter : int
        The number of iterations.
    delta : float
        The width of the final interval.
    """

    root: float
    iter: int
    delta: float


@public
def bind_fill(List: Any, type: Literal["rbind", "cbind"] = "rbind", fill: Any = None) -> Array:
    """Bind vectors of unequal length into a matrix.

    Parameters
    ----------
    List : list or dict of vectors
        A matrix among them counts as its columns.
    type : {"rbind", "cbind"}
        Whether the vectors become rows or columns.
    fill : scalar, optional
        The padding value of the shorter vectors; by default NaN.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> from pyirtq import bind_fill
    >>> bind_fill([[1, 2, 3], [4]], fill=0)
    array([[1, 2, 3],
           [4, 0, 0]])
    """
    as_rows = check_choice(type, "type", ("rbind", "cbind")) == "rbind"
    vectors = _collect_vectors(List)
    padding = to_vector(np.nan if is_na(fill) else fill, "fill")
    if len(padding) != 1:
        raise InputError(t"`fill` has {len(padding)} values; give one.")
    lengths = np.array([len(vector) for vector in vectors])
    value_mask = np.arange(lengths.max()) < lengths[:, None]
    dtypes = {vector.dtype for vector in vectors} | (set() if value_mask.all() else {padding.dtype})
    common = np.result_type(*dtypes) if all(kind.kind in "biuf" for kind in dtypes) else object
    bound = np.empty(value_mask.shape, dtype=common)
    bound[value_mask] = np.concatenate(vectors, dtype=common)
    if not value_mask.all():
        bound[~value_mask] = padding[0]
    return bound if as_rows else bound.T


def _collect_vectors(components: Any) -> list[Array]:
    """Return the vectors and matrix columns in `components`."""
    if isinstance(components, Mapping | pd.DataFrame):
        components = [component for _, component in components.items()]
    if not pd.api.types.is_list_like(components):
        raise InputError(t"`List` is {format_value(components)}; give a list of vectors.")
    vectors: list[Array] = []
    for component in components:
        values = np.asarray(
            to_table([component] if pd.api.types.is_scalar(component) else component, "List")
        )
        if (
            values.dtype == object
            and pd.api.types.infer_dtype(values.ravel()) in _NUMERIC_INFERRED_TYPES
        ):
            values = to_floats(values)
        vectors.extend(values.T if values.ndim == 2 else [values])
    if not vectors:
        raise InputError(t"`List` is empty; give at least one vector.")
    return vectors


@public
def bisection(
    fun: Callable[..., Any],
    *args: Any,
    lb: float,
    ub: float,
    tol: float = 1e-4,
    max_it: int = 100,
    **kwargs: Any,
) -> Root:
    """Find a root by bisection.

    Parameters
    ----------
    fun : callable
        Takes a number first and returns one. R's name is `.fun`.
    *args, **kwargs
        Its further arguments.
    lb, ub : float
        Ends of an interval at which `fun` has opposite signs.
    tol : float
        The width of the interval at which to stop.
    max_it : int
        The maximum number of iterations.

    Returns
    -------
    Root
        `root`, the midpoint of the final interval; `iter`; and `delta`, that interval's width.

    Examples
    --------
    >>> from pyirtq import bisection, drm
    >>> result = bisection(lambda theta, p: drm(theta, a=1, b=0.2) - p, p=0.8, lb=-10, ub=10)
    >>> round(result.root, 3), result.iter
    (1.586, 18)
    """
    if not callable(fun):
        raise InputError(t"`fun` is {format_value(fun)}; give a function.")
    lower, upper = check_float(lb, "lb"), check_float(ub, "ub")
    width = check_float(tol, "tol", above=0)
    maximum = min(check_int(max_it, "max_it", minimum=1), _MAX_BISECTIONS)

    def compute_sign(x: float) -> int:
        value = check_float(fun(x, *args, **kwargs), f"fun({x:g})", allow_inf=True)
        return 1 if value > 0 else -1 if value < 0 else 0

    try:
        lower_sign, upper_sign = compute_sign(lower), compute_sign(upper)
    except TypeError as error:
        raise InputError(
            t"`fun` does not take a number and the further arguments given ({error}). "
            t"All arguments but `lb`, `ub`, `tol` and `max_it` are passed to it."
        ) from error
    if lower_sign * upper_sign > 0:
        warn(
            t"`fun` has the same sign at `lb` and `ub`, so the result may not be a root.",
            ConvergenceWarning,
        )
    target_sign = upper_sign or -lower_sign
    steps = 0
    while abs(upper - lower) > width and steps < maximum:
        middle, steps = lower / 2 + upper / 2, steps + 1
        if not (sign := compute_sign(middle)):
            return Root(root=middle, iter=steps, delta=width)
        lower, upper = (lower, middle) if sign == target_sign else (middle, upper)
    if abs(upper - lower) > width:
        warn(t"After {steps} steps the interval is wider than `tol`.", ConvergenceWarning)
    return Root(root=lower / 2 + upper / 2, iter=steps, delta=abs(upper - lower))
