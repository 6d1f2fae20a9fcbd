"""Ability estimation on arrays, without validation, warnings or labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pyirtq.core.types import Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.likelihood import compute_posterior
from pyirtq.irt.quadrature import compute_mean_and_sd
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import SparseAnswers
from pyirtq.scoring.eap_grid import select_eap_quadrature
from pyirtq.scoring.equation import Equation
from pyirtq.scoring.iteration import solve_equation
from pyirtq.scoring.options import SUM_METHODS, ScoringOptions
from pyirtq.scoring.start import make_start_rule
from pyirtq.scoring.sum_scores import tabulate_sum_scores

_MAX_BATCH_ELEMENTS = 2**23
_MAX_BATCH_PERSONS = 2**17
_MAX_PERSONS_FOR_SUBSET = 64

type _Scorer = Callable[[Responses], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Estimates:
    """(N,) abilities and their standard errors."""

    theta: Floats
    se: Floats
    is_refined: bool = False
    """Whether a fine quadrature replaced R's."""


def estimate_abilities(bank: ItemBank, responses: Responses, options: ScoringOptions) -> Estimates:
    """Return each person's ability by `options.method`.

    The pattern methods give NaN to a person without responses. The summed-score methods count a
    missing response as 0.
    """
    if options.method in SUM_METHODS:
        table = tabulate_sum_scores(bank, options)
        return Estimates(
            table.theta[responses.sum_scores], table.se[responses.sum_scores], table.is_refined
        )
    is_refined = False
    if options.method == "EAP":
        prior = select_eap_quadrature(bank, options)
        is_refined = prior is not options.prior
        options = replace(options, prior=prior, refine_prior=False)
    if len(responses) <= _MAX_PERSONS_FOR_SUBSET and not responses.is_complete:
        # An adaptive test scores one person per call, who has answered few items of the bank.
        answered_mask = responses.find_answered_items()
        if answered_mask.any():
            bank, responses = bank.take(answered_mask), responses.take(items=answered_mask)
    theta, se = np.empty((2, len(responses)))
    is_long = isinstance(responses.storage, SparseAnswers)
    # Sparse answers are padded to the longest test, with an 8-byte item index per answer.
    width = 8 * int(responses.n_answered.max()) + 1 if is_long else len(bank)
    max_elements = min(_MAX_BATCH_ELEMENTS, _MAX_BATCH_PERSONS * width)
    make_scorer = _make_eap_scorer if options.method == "EAP" else _make_modal_scorer
    with np.errstate(all="ignore"), limit_blas_threads():
        score_batch = make_scorer(bank, options)
        for rows in split_rows((len(responses), width), max_elements=max_elements):
            batch = responses if rows.stop - rows.start == len(responses) else responses.take(rows)
            theta[rows], se[rows] = score_batch(batch)
    if not options.se:
        se[:] = np.nan
    return Estimates(theta, se, is_refined)


def _make_modal_scorer(bank: ItemBank, options: ScoringOptions) -> _Scorer:
    compute_start = make_start_rule(bank, options)

    def score_batch(responses: Responses) -> tuple[Floats, Floats]:
        equation, persons = Equation(bank, responses, options), np.flatnonzero(responses.n_answered)
        return solve_equation(equation, compute_start(responses), persons, options)

    return score_batch


def _make_eap_scorer(bank: ItemBank, options: ScoringOptions) -> _Scorer:
    prior = options.prior
    log_prob, log_prior = bank.compute_log_probabilities(prior.nodes), prior.log_weights

    def score_batch(responses: Responses) -> tuple[Floats, Floats]:
        def compute_moments(rows: slice) -> tuple[Floats, Floats]:
            weights, _ = compute_posterior(responses.make_indicators(rows), log_prob, log_prior)
            return compute_mean_and_sd(weights, prior.nodes)

        blocks = responses.split_persons(len(prior.nodes))
        theta, se = np.hstack(map_blocks(compute_moments, blocks))
        empty_mask = responses.n_answered == 0
        theta[empty_mask] = se[empty_mask] = np.nan
        return theta, se

    return score_batch
