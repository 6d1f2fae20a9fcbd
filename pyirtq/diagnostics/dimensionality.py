"""The leading eigenvalues of the residual correlations, against data simulated from the model.

Shapes: N persons, J items, R replications, L eigenvalues.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pyirtq.core.types import Floats, Ints
from pyirtq.diagnostics.posteriors import Posteriors, compute_sample_posteriors
from pyirtq.diagnostics.residual_correlations import ResidualCorrelations, correlate_residuals
from pyirtq.diagnostics.samples import (
    MIN_PERSON_COUNT,
    CalibratedSample,
    compute_bank_scale,
    make_weighted_likelihood_options,
)
from pyirtq.diagnostics.score_residuals import make_scored_blocks
from pyirtq.irt.bank import ItemBank
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.residuals.dependence import is_estimated_from_responses
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED
from pyirtq.scoring.equation import Equation

_EIGENVALUE_COUNT = 5
_REPLICATION_COUNT = 20
_MIN_EIGENVALUE_RATIO = 1.2
"""An eigenvalue is material from this multiple of its expectation."""
_MAX_SIMULATED_RESPONSES = 500_000
_MIN_SIMULATED_PAIR_COUNT = 2000
"""A large sample is simulated in part, but with at least this many persons per item pair."""
_STEP_TOLERANCE, _MAX_STEP_COUNT = 0.1, 6
"""Of the simulated estimates. Exact ones change the eigenvalues by less than 0.01."""


def tabulate_eigenvalues(
    sample: CalibratedSample,
    theta: Floats,
    observed: ResidualCorrelations,
    is_default_theta: bool,
    alpha: float,
    seed: int,
) -> pd.DataFrame:
    """Return the leading eigenvalues of `observed` with their simulated means and limits.

    `is_default_theta` tells that `theta` is known to be estimated from the responses of `sample`.
    """
    with np.errstate(all="ignore"), limit_blas_threads():
        eigenvalues = _compute_leading_eigenvalues(observed.correlation)
        simulated = np.full((_REPLICATION_COUNT, len(eigenvalues)), np.nan)
        if not np.isnan(eigenvalues).all():
            is_estimated = is_default_theta or is_estimated_from_responses(theta, sample.responses)
            rng = np.random.default_rng(seed)
            simulated = _simulate_eigenvalues(sample, theta, observed.n, is_estimated, rng)
        expected = simulated.mean(axis=0)
        # The upper prediction limit for one more replication.
        factor = stdtrit(len(simulated) - 1, 1 - alpha) * np.sqrt(1 + 1 / len(simulated))
        critical = expected + factor * simulated.std(axis=0, ddof=1)
    limit = np.maximum(critical, _MIN_EIGENVALUE_RATIO * expected)
    return pd.DataFrame(
        {
            "component": np.arange(1, len(eigenvalues) + 1),
            "observed": eigenvalues,
            "expected": expected,
            "critical": critical,
            "limit": limit,
            "flag": np.logical_and.accumulate(eigenvalues > limit),
        }
    )


def _compute_leading_eigenvalues(correlation: Floats) -> Floats:
    """Return the (L,) largest eigenvalues, with 0 for an undefined correlation."""
    count = min(_EIGENVALUE_COUNT, len(correlation))
    if np.isnan(correlation[np.triu_indices(len(correlation), 1)]).all():
        return np.full(count, np.nan)
    return np.linalg.eigvalsh(np.nan_to_num(correlation))[::-1][:count]


def _simulate_eigenvalues(
    sample: CalibratedSample,
    theta: Floats,
    pair_counts: Ints,
    is_estimated: bool,
    rng: np.random.Generator,
) -> Floats:
    """Return (R, L) eigenvalues of responses to the same items, scored as `theta` was."""
    # Sorted, the persons get the same random numbers in whatever order they are in `data`.
    persons = np.argsort(theta.round(8), kind="stable")[: np.isfinite(theta).sum()]
    pair_count = np.median(pair_counts[pair_counts >= MIN_PERSON_COUNT])
    fraction = max(
        _MAX_SIMULATED_RESPONSES / (sample.frequencies @ sample.responses.n_answered),
        _MIN_SIMULATED_PAIR_COUNT / pair_count,
    )
    # Each row is simulated as often as its frequency, rounded at random.
    counts = sample.frequencies[persons] * min(fraction, 1)
    if (counts % 1).any():
        counts = np.ceil(counts - rng.random(len(persons)))
    persons = persons.repeat(counts.astype(np.intp))
    subsample, theta = sample.take(persons), theta[persons]
    posteriors = compute_sample_posteriors(subsample) if is_estimated else None
    draw_responses = _make_response_sampler(sample.bank, subsample.responses)

    def simulate_replication() -> Floats:
        abilities = theta if posteriors is None else _draw_abilities(posteriors, rng)
        simulated = draw_responses(abilities, rng)
        if is_estimated:
            abilities = _approximate_estimates(sample.bank, simulated, abilities)
        residuals = correlate_residuals(sample.bank, simulated, abilities, subsample.frequencies)
        return _compute_leading_eigenvalues(residuals.correlation)

    return np.array([simulate_replication() for _ in range(_REPLICATION_COUNT)])


def _approximate_estimates(bank: ItemBank, responses: Responses, true_theta: Floats) -> Floats:
    """Return Warm's estimates after a few steps from `true_theta`, which is near them."""
    equation = Equation(bank, responses, make_weighted_likelihood_options(bank))
    _, unit = compute_bank_scale(bank)
    theta, persons = true_theta.copy(), np.flatnonzero(responses.n_answered)
    for _ in range(_MAX_STEP_COUNT):
        step = np.nan_to_num(np.divide(*equation(theta[persons], persons))).clip(-unit, unit)
        theta[persons] += step
        if not len(persons := persons[abs(step) > _STEP_TOLERANCE * unit]):
            break
    return theta


def _draw_abilities(posteriors: Posteriors, rng: np.random.Generator) -> Floats:
    """Draw from each posterior, which keeps the ability close to an adaptive test's items."""
    cumulative = posteriors.weights[:, :-1].cumsum(axis=1)
    return np.asarray(posteriors.nodes[(cumulative < rng.random((len(cumulative), 1))).sum(axis=1)])


def _make_response_sampler(
    bank: ItemBank, responses: Responses
) -> Callable[[Floats, np.random.Generator], Responses]:
    """Return a function that draws new scores, at (N,) abilities, for the answers `responses`."""
    answers = responses.answers
    # A cell's index in the (N, J) table, which increases along the answers.
    cell_indices = answers.get_persons() * np.intp(len(bank)) + answers.item
    blocks = []
    for block in make_scored_blocks(bank, responses, np.zeros(len(responses))):
        mask = block.scores != UNANSWERED
        block_cells = block.persons * np.intp(len(bank)) + block.items.items[:, None]
        blocks.append((block, mask, cell_indices.searchsorted(block_cells[mask])))

    def draw_responses(theta: Floats, rng: np.random.Generator) -> Responses:
        new_scores = np.empty(len(cell_indices), dtype=np.int16)
        for block, mask, answer_indices in blocks:
            items = block.items
            z = items.compute_logits(theta[block.persons])
            scores = items.model.draw_scores(z, items.guessing, rng.random(mask.shape))
            new_scores[answer_indices] = scores[mask]
        return Responses(replace(answers, score=new_scores), bank.categories)

    return draw_responses
