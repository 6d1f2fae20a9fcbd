"""Ability nodes with weights."""

from typing import Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_float, check_float_array, check_int
from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats, VectorLike
from pyirtq.irt.quadrature import MAX_NODES, Quadrature, make_gauss_hermite, make_normal_quadrature


@public
def gen_weight(
    n: int = 41,
    dist: Literal["norm", "unif", "emp"] = "norm",
    mu: float = 0,
    sigma: float = 1,
    l: float = -4,  # noqa: E741
    u: float = 4,
    theta: VectorLike = None,
) -> pd.DataFrame:
    """Describe an ability distribution by nodes and weights.

    Parameters
    ----------
    n : int
        The number of nodes, unless `theta` is given.
    dist : {"norm", "unif", "emp"}
        "norm" is the Gauss–Hermite rule, or normalised densities at `theta`. "unif" has equal
        weights on equally spaced nodes from `l` to `u`. "emp" gives each value of `theta`
        the same weight.
    mu, sigma : float
        Mean and standard deviation of "norm".
    l, u : float
        Limits of "unif".
    theta : vector, optional
        The nodes, for "norm" and "emp".

    Returns
    -------
    pandas.DataFrame
        `theta` and `weight`; the weights sum to 1.

    Examples
    --------
    >>> from pyirtq import gen_weight
    >>> gen_weight(n=3).round(3)
       theta  weight
    0 -1.732   0.167
    1  0.000   0.667
    2  1.732   0.167
    """
    distribution = check_choice(dist, "dist", ("norm", "unif", "emp"))
    if distribution == "emp":
        return _make_uniform_quadrature(check_float_array(theta, "theta")).to_frame()
    if distribution == "unif":
        if theta is not None:
            raise InputError(
                t"`theta` is given with dist='unif', which generates its nodes from `l` and `u`. "
                t"For equal weights at `theta`, pass dist='emp'."
            )
        lower = check_float(l, "l")
        upper = check_float(u, "u", above=lower)
        return _make_uniform_quadrature(np.linspace(lower, upper, _check_node_count(n))).to_frame()
    mean, sd = check_float(mu, "mu"), check_float(sigma, "sigma", above=0)
    if theta is None:
        return make_gauss_hermite(_check_node_count(n), mean, sd).to_frame()
    return make_normal_quadrature(check_float_array(theta, "theta"), mean, sd).to_frame()


def _check_node_count(n: int) -> int:
    return check_int(n, "n", minimum=1, maximum=MAX_NODES)


def _make_uniform_quadrature(nodes: Floats) -> Quadrature:
    return Quadrature(nodes, np.full(len(nodes), 1 / len(nodes)))
