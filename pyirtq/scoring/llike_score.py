"""The log-likelihood of response patterns."""

from typing import Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import make_numbered_names
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.parse import (
    Fitted,
    check_result_size,
    parse_item_bank,
    parse_responses,
    parse_theta,
)
from pyirtq.numerics.blocks import map_blocks
from pyirtq.scoring.equation import compute_fence_probabilities, compute_log_penalty
from pyirtq.scoring.options import ScoringOptions, get_if_passed, parse_scoring_options

_MIN_PROBABILITY = 1e-10


@public
def llike_score(
    x: TableLike | Fitted,
    data: TableLike = None,
    theta: VectorLike = None,
    D: float = 1,
    method: Literal["ML", "MLF", "WL", "MAP"] = "ML",
    norm_prior: VectorLike = (0, 1),
    fence_a: float = 3.0,
    fence_b: VectorLike = None,
    missing: VectorLike = None,
) -> pd.DataFrame:
    """Compute the log-likelihood of each examinee's responses at each value of `theta`.

    As in R, response probabilities have a lower bound of about 1e-10.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt` or `est_item`, which supplies `data` and `D`.
    data : table
        Examinees × items, scored from 0, in the order of `x`. A vector is one examinee.
    theta : vector
        Abilities. Required.
    D : float
        The scaling constant.
    method : {"ML", "MLF", "WL", "MAP"}
        MLF adds the two fence items, MAP the log density of the prior. WL is the same as ML.
    norm_prior : (float, float)
        Mean and standard deviation of MAP's normal prior; by default as in `est_score`.
    fence_a : float
        The slope of the fence items.
    fence_b : (float, float), optional
        Their difficulties; by default −5 and 5.
    missing : scalar or vector, optional
        Codes that mean no response, besides NA.

    Returns
    -------
    pandas.DataFrame
        A row per ability and a column per examinee, `Resp.1` onwards; NaN without any response.

    Examples
    --------
    >>> from pyirtq import llike_score, shape_df
    >>> items = shape_df(cats=2, model=["2PLM", "2PLM"], default_par=True)
    >>> llike_score(items, [[1, 0], [1, 1]], theta=[0, 1]).round(3)
       Resp.1  Resp.2
    0  -1.386  -1.386
    1  -1.627  -0.627
    """
    bank = parse_item_bank(x, D)
    responses, _ = parse_responses(data, bank, missing, x=x)
    abilities = parse_theta(theta)
    check_result_size(len(abilities) * max(len(responses), int(bank.cats.sum())), "theta")
    options = parse_scoring_options(
        method,
        x=x,
        norm_prior=get_if_passed("norm_prior", norm_prior),
        fence_a=fence_a,
        fence_b=fence_b,
        methods=("ML", "MLF", "WL", "MAP"),
    )
    log_prob = np.log(_compute_floored_probabilities(bank, abilities))
    penalty = _compute_floored_penalty(abilities, options, bank.D)
    log_likelihood = np.empty((len(responses), len(abilities)))

    def fill_block(rows: slice) -> None:
        np.add(
            responses.make_indicators(rows).sum_by_person(log_prob),
            penalty,
            out=log_likelihood[rows],
        )

    map_blocks(fill_block, responses.split_persons(len(abilities)))
    log_likelihood[responses.n_answered == 0] = np.nan
    return pd.DataFrame(
        log_likelihood.T, columns=make_numbered_names("Resp.", len(responses)), copy=False
    )


def _compute_floored_probabilities(bank: ItemBank, theta: Floats) -> Floats:
    """Return (C, Q) probabilities at `theta`, clipped to R's limits."""
    prob = bank.compute_probabilities(theta)
    zero_rows = bank.categories.first[bank.cats == 2]
    p_correct = _clip_probability(prob[zero_rows + 1])
    np.maximum(prob, _MIN_PROBABILITY, out=prob)
    prob[zero_rows], prob[zero_rows + 1] = 1 - p_correct, p_correct
    return prob


def _compute_floored_penalty(theta: Floats, options: ScoringOptions, D: float) -> Floats:
    if options.method != "MLF":
        return compute_log_penalty(theta, options, D)
    p_correct = _clip_probability(compute_fence_probabilities(theta, options, D)[0])
    return np.asarray(np.log(p_correct[0] * (1 - p_correct[1])))


def _clip_probability(prob: Floats) -> Floats:
    return np.where(
        prob < _MIN_PROBABILITY, prob + _MIN_PROBABILITY, np.minimum(prob, 1 - _MIN_PROBABILITY)
    )
