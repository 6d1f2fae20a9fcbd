"""Codes and contrasts of flexMIRT's parameter files."""

import functools

import numpy as np

from pyirtq.core.types import Floats

GROUP_LINE, ITEM_LINE = 0, 1
NORMAL, HISTOGRAM = 0, 1
THREE_PL, GRADED, NOMINAL = 1, 2, 3
TREND_CONTRASTS = 0

INTERCEPTS_ATTRIBUTE = "flexmirt_intercepts"
"""The key in a table's `attrs` for whether its values are flexMIRT's unconverted ones."""


def make_gpcm_scoring(cats: int) -> list[float]:
    """Return the scoring values that make a nominal item of `cats` categories a GPCM."""
    return [1.0] + [0.0] * (cats - 2)


@functools.lru_cache(maxsize=32)
def make_step_contrasts(cats: int) -> Floats:
    """Return the (K − 1, K − 1) map from the nominal model's gammas to slope × step.

    The intercept of category k is a linear trend in k plus a sine series, and slope × step k is its
    decrease from category k − 1.
    """
    category = np.arange(cats)[:, None]
    basis = np.sin(np.pi * category * np.arange(cats - 1) / (cats - 1))
    basis[:, :1] = category
    return -np.diff(basis, axis=0)
