"""Reference implementations of the textbook formulas, sharing no code with the package."""

import numpy as np
from hypothesis import strategies as st
from scipy.special import expit, softmax

from r_reference.random_calls.models import draw_items

generators = st.integers(0, 2**32).map(np.random.default_rng)
item_tables = st.builds(draw_items, generators, st.integers(1, 8))


def compute_category_probabilities(model, values, theta, D=1):
    """Return the (K, Q) probabilities for the `values` a, b, g or a, d1, d2, ..."""
    theta = np.atleast_1d(theta)
    a, *rest = values[~np.isnan(values)]
    if model.endswith("PLM"):
        b, g = (*rest, 0)[:2]
        z = D * a * (theta - b)
        return np.array([(1 - g) * expit(-z), g + (1 - g) * expit(z)])
    z = D * a * (theta - np.array(rest)[:, None])
    if model == "GRM":
        return np.diff(expit(-z), axis=0, prepend=0, append=1)
    return softmax(np.vstack([np.zeros(len(theta)), z.cumsum(axis=0)]), axis=0)


def compute_probabilities(x, theta, D=1):
    """Return one (K, Q) array per item of `x`."""
    rows = zip(x["model"], x.iloc[:, 3:].to_numpy(dtype=float), strict=True)
    return [compute_category_probabilities(model, values, theta, D) for model, values in rows]


def compute_derivatives(x, theta, D=1, h=1e-4):
    """Return each item's P and its first two derivatives by central differences."""
    below, centre, above = (compute_probabilities(x, np.add(theta, step), D) for step in (-h, 0, h))
    return [
        (p, (high - low) / (2 * h), (high - 2 * p + low) / h**2)
        for low, p, high in zip(below, centre, above, strict=True)
    ]


def compute_log_likelihood(x, scores, theta, D=1):
    """Return the (Q,) log-likelihood of one person's `scores`; NaN is a missing response."""
    answers = zip(compute_probabilities(x, theta, D), scores, strict=True)
    return sum(np.log(prob[int(score)]) for prob, score in answers if not np.isnan(score))


def compute_score_distribution(x, theta, D=1):
    """Return the (S + 1, Q) distribution as the product of the items' generating polynomials."""
    columns = [np.ones(1)] * np.size(theta)
    for prob in compute_probabilities(x, theta, D):
        columns = list(map(np.convolve, columns, prob.T, strict=True))
    return np.transpose(columns)
