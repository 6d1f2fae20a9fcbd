"""The chain rule from a model's logits to its item parameters.

Shapes: n items with K categories and P parameters each, and Q abilities.

A row of `parameters` is in *threshold form*, (D a, b_1, ..., b_{K−1}), or in *intercept form*,
with −D a b_k in place of b_k. A guessing parameter is the last column. In intercept form the
log-likelihood of every built-in model but the 3PL is concave, and a slope can cross 0.
"""

from typing import NamedTuple

import numpy as np

from pyirtq.core.types import Floats


class Derivatives(NamedTuple):
    """Each item's Σ count · log P over categories and abilities, with its derivatives."""

    value: Floats
    """(n,)."""
    gradient: Floats
    """(n, P)."""
    information: Floats
    """(n, P, P) the negative Hessian."""


class LogitDerivatives(NamedTuple):
    """Σ count · log P over categories, differentiated by the M = P − 1 logits and guessing."""

    value: Floats
    """(n, Q)."""
    gradient: Floats
    """(M, n, Q)."""
    information: Floats
    """(M, M, n, Q) the negative Hessian."""


def compute_powers(theta: Floats) -> Floats:
    """Return (Q, 3) `theta` to the powers 0, 1 and 2."""
    return np.array([np.ones_like(theta), theta, theta**2]).T


def to_intercept_form(parameters: Floats, cats: int) -> Floats:
    """Convert (n, P) `parameters` from threshold form to intercept form."""
    converted = parameters.copy()
    converted[:, 1:cats] *= -parameters[:, :1]
    return converted


def compute_logits(parameters: Floats, cats: int, theta: Floats) -> Floats:
    """Return the (K − 1, n, Q) logits of `parameters` in intercept form."""
    return parameters[:, :1] * theta + parameters.T[1:cats, :, None]


def sum_over_abilities(terms: LogitDerivatives, powers: Floats, cats: int) -> Derivatives:
    """Return the derivatives in intercept form, given `terms` at the abilities of `powers`."""
    first = (terms.gradient @ powers).T
    second = (terms.information.reshape(-1, len(powers)) @ powers).T
    second = second.reshape(3, *terms.information.shape[:-1]).transpose(0, 3, 1, 2)

    # Every logit has the derivative θ by the slope, and 1 by its own intercept.
    logits = slice(cats - 1)
    item_count, parameter_count = len(terms.value), len(terms.gradient) + 1
    gradient = np.empty((item_count, parameter_count))
    gradient[:, 0] = first[1, :, logits].sum(axis=1)
    gradient[:, 1:] = first[0]
    information = np.empty((item_count, parameter_count, parameter_count))
    information[:, 0, 0] = second[2, :, logits, logits].sum(axis=(1, 2))
    information[:, 0, 1:] = information[:, 1:, 0] = second[1, :, logits].sum(axis=1)
    information[:, 1:, 1:] = second[0]
    return Derivatives(terms.value.sum(axis=1), gradient, information)


def to_threshold_derivatives(
    derivatives: Derivatives, parameters: Floats, cats: int
) -> Derivatives:
    """Convert `derivatives` in intercept form to those at `parameters` in threshold form."""
    jacobian = compute_jacobian(parameters, cats)
    information = jacobian.mT @ derivatives.information @ jacobian
    # An intercept is a product of two parameters, so its mixed second derivative is nonzero.
    information[:, 0, 1:cats] += derivatives.gradient[:, 1:cats]
    information[:, 1:cats, 0] += derivatives.gradient[:, 1:cats]
    gradient = (derivatives.gradient[:, None, :] @ jacobian)[:, 0]
    return Derivatives(derivatives.value, gradient, information)


def compute_jacobian(parameters: Floats, cats: int) -> Floats:
    """Return the (n, P, P) Jacobian of intercept form by `parameters` in threshold form."""
    jacobian = np.tile(np.eye(parameters.shape[1]), (len(parameters), 1, 1))
    jacobian[:, 1:cats] *= -parameters[:, :1, None]
    jacobian[:, 1:cats, 0] = -parameters[:, 1:cats]
    return jacobian
