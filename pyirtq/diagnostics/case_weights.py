"""The case weights of a model check: those of the fit, or the argument `case_weights`."""

import numpy as np

from pyirtq.calibration.inputs import parse_case_weights
from pyirtq.calibration.results import get_fit_weights
from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats, Ints, VectorLike
from pyirtq.responses.blocks import Responses
from pyirtq.responses.codes import ScoreTable

_MAX_REPEATED_RESPONSES = 10**8


def parse_frequencies(x: object, case_weights: VectorLike, scores: ScoreTable) -> Floats:
    """Return the (N,) number of examinees that each row counts as in a test of significance.

    Whole weights are frequencies. Survey weights are scaled to sum to Kish's effective sample size.
    """
    weights = get_fit_weights(x) if case_weights is None else None
    if weights is None:
        weights = parse_case_weights(case_weights, scores)
    return weights * (weights.sum() / (weights @ weights)) if (weights % 1).any() else weights


def make_repeated_rows(responses: Responses, weights: Floats, statistic: str) -> Ints:
    """Return each row's index, as often as its weight, for a `statistic` that needs counts."""
    if (weights % 1).any():
        raise InputError(
            t"The fit has `case_weights` that are not whole numbers, under which {statistic} has "
            t"no χ² distribution. Use `compute_residual_fit` and `compute_q3`, which take them."
        )
    if (size := weights @ np.maximum(responses.n_answered, 1)) > _MAX_REPEATED_RESPONSES:
        raise InputError(
            t"The `case_weights` of the fit represent {size:,.0f} responses; the limit for "
            t"{statistic} is {_MAX_REPEATED_RESPONSES:,}. Use `compute_residual_fit`."
        )
    return np.repeat(np.arange(len(weights)), weights.astype(np.intp))
