"""The E-step: expected counts of each score category at each ability node.

Shapes: B blocks, G groups, N persons, C score categories over all items, Q nodes.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from pyirtq.calibration.factored_indicators import FactoredIndicators
from pyirtq.calibration.response_blocks import ResponseBlock
from pyirtq.core.types import Floats
from pyirtq.irt.likelihood import compute_posterior
from pyirtq.numerics.blocks import map_blocks, sum_blocks
from pyirtq.responses.blocks import Responses
from pyirtq.responses.categories import Categories

_ALL_NODES = slice(None)
_MIN_LOG_WEIGHT = -1e9
"""Replaces the logarithm of 0, so that differences are finite."""
_MIN_UNSCALED_LOG_PROBABILITY = -300
"""The product of two such probabilities and a case weight does not underflow."""
_MIN_UNSCALED_MARGINAL = 1e-200
"""Above this, a likelihood underflows only at nodes without mass."""


class LogTables(NamedTuple):
    """The input of an E-step."""

    log_prob: Floats
    """(C, Q)."""
    log_weights: Floats
    """(G, Q) of the ability distributions."""


class ExpectedCounts(NamedTuple):
    """The output of an E-step."""

    categories: Floats
    """(C, Q)."""
    examinees: Floats
    """(G, Q)."""
    log_likelihoods: Floats
    """(G,) marginal."""


class _JointFactors(NamedTuple):
    """The (n, Q) joint probabilities, as `likelihood` · `prior` · exp(`log_scale`)."""

    likelihood: Floats
    """(n, Q)."""
    prior: Floats
    """(Q,)."""
    marginal: Floats
    """(n,) `likelihood @ prior`."""
    log_scale: Floats | float
    """(n,), or one value for all rows."""


type BlockFunction[T] = Callable[[ResponseBlock, slice], T]
"""A function of a block and its nodes. It must pickle, without a reference to the E-step."""


class EStepSums(Protocol):
    """The sums over examinees that a calibration needs. Each adds over partitions of the data."""

    def compute_counts(self, tables: LogTables) -> ExpectedCounts: ...
    def compute_log_likelihoods(self, tables: LogTables) -> Floats: ...
    def sum_over_blocks[T](self, function: BlockFunction[T], tables: LogTables) -> T: ...


def compute_block_counts(
    block: ResponseBlock, tables: LogTables, nodes: slice
) -> tuple[Floats, Floats, float]:
    """Return the counts of the categories and examinees of `block`, and its log-likelihood."""
    likelihood, prior, marginal, log_scale = _factor_joint_probabilities(block, tables, nodes)
    row_factors = block.weights / marginal
    examinees = (row_factors @ likelihood) * prior
    likelihood *= row_factors[:, None]
    log_likelihood = float(block.weights @ (np.log(marginal) + log_scale))
    return block.indicators.sum_by_category(likelihood) * prior, examinees, log_likelihood


def compute_block_posterior(block: ResponseBlock, tables: LogTables, nodes: slice) -> Floats:
    """Return the (n, Q) posterior of each pattern in `block` over `nodes`."""
    likelihood, prior, marginal, _ = _factor_joint_probabilities(block, tables, nodes)
    likelihood /= marginal[:, None]
    return likelihood * prior


def _factor_joint_probabilities(
    block: ResponseBlock, tables: LogTables, nodes: slice
) -> _JointFactors:
    """Return the joint probabilities of the patterns of `block` and `nodes`.

    Rows are scaled only if they could underflow, since scaling costs a third of an E-step.
    """
    log_prob, log_prior = tables.log_prob[block.rows, nodes], tables.log_weights[block.group, nodes]
    indicators = block.indicators
    if isinstance(indicators, FactoredIndicators) and indicators.allows_products:
        # Products of probabilities save the exponentials, which would take half of the time.
        likelihood, prior = indicators.multiply_by_person(np.exp(log_prob)), np.exp(log_prior)
        if (marginal := likelihood @ prior).min() > _MIN_UNSCALED_MARGINAL:
            return _JointFactors(likelihood, prior, marginal, 0.0)
    log_likelihood = indicators.sum_by_person(log_prob)
    if min(log_likelihood.min(), log_prior.max()) > _MIN_UNSCALED_LOG_PROBABILITY:
        prior = np.exp(log_prior)
        log_scale: Floats = np.zeros(1)
    else:
        log_likelihood += log_prior
        prior, log_scale = np.ones(len(log_prior)), log_likelihood.max(axis=1)
        log_likelihood -= log_scale[:, None]
    likelihood = np.exp(log_likelihood, out=log_likelihood)
    return _JointFactors(likelihood, prior, likelihood @ prior, log_scale)


class EStep:
    """The E-steps of one calibration, summed over `blocks`.

    Each block skips the nodes at which its proportion of mass is provably below `min_mass`.
    The change of the tables between two E-steps bounds the increase of a log posterior, so each
    block keeps an upper bound of its mass. A node is computed again once that exceeds `min_mass`.
    """

    def __init__(
        self, blocks: list[ResponseBlock], categories: Categories, min_mass: float = 0
    ) -> None:
        self._blocks = blocks
        scores = np.arange(categories.cats.max())[:, None]
        self._padded_categories = categories.first + np.minimum(scores, categories.cats - 1)
        self._max_answer_count = max(block.max_answer_count for block in blocks)
        self._groups = np.array([block.group for block in blocks])
        self._group_indicators = np.eye(self._groups.max() + 1)[:, self._groups]
        self._min_mass = min_mass
        self._skips_nodes = min_mass > 0 and len(blocks) > len(self._group_indicators)
        self._previous: tuple[LogTables, Floats] | None = None

    def compute_counts(self, tables: LogTables) -> ExpectedCounts:
        """Return the expected counts and the log-likelihoods at `tables`."""
        bound = self._compute_mass_bound(tables)
        windows = self._select_windows(bound)
        tasks = list(zip(self._blocks, windows, strict=True))
        results = map_blocks(lambda task: compute_block_counts(task[0], tables, task[1]), tasks)
        counts: Floats = np.zeros(tables.log_prob.shape)
        mass, log_likelihoods = np.zeros((len(tasks), counts.shape[1])), np.zeros(len(tasks))
        for index, (block, nodes) in enumerate(tasks):
            block_counts, mass[index, nodes], log_likelihoods[index] = results[index]
            counts[block.rows, nodes] += block_counts
        if self._skips_nodes:
            self._store_mass_bound(tables, mass, bound, windows)
        return ExpectedCounts(
            counts, self._group_indicators @ mass, self._group_indicators @ log_likelihoods
        )

    def compute_log_likelihoods(self, tables: LogTables) -> Floats:
        """Return each group's marginal log-likelihood over all nodes."""

        def compute_total(block: ResponseBlock) -> float:
            *_, marginal, log_scale = _factor_joint_probabilities(block, tables, _ALL_NODES)
            return float(block.weights @ (np.log(marginal) + log_scale))

        return np.asarray(self._group_indicators @ map_blocks(compute_total, self._blocks))

    def sum_over_blocks[T](self, function: BlockFunction[T], tables: LogTables) -> T:
        """Return the sum of `function` over the blocks and their nodes with mass under `tables`."""
        windows = self._select_windows(self._compute_mass_bound(tables))
        tasks = list(zip(self._blocks, windows, strict=True))
        return sum_blocks(lambda task: function(*task), tasks)

    def _select_windows(self, bound: Floats | None) -> list[slice]:
        """Return, for each block, the range from its first to its last node above `min_mass`."""
        if bound is None:
            return [_ALL_NODES] * len(self._blocks)
        active_mask, node_count = ~(bound <= np.log(self._min_mass)), bound.shape[1]
        starts, stops = active_mask.argmax(axis=1), node_count - active_mask[:, ::-1].argmax(axis=1)
        # The sparse products are vectorized over pairs of nodes, so an even count is faster.
        stops = np.minimum(stops + (stops - starts) % 2, node_count)
        starts = np.maximum(starts - (stops - starts) % 2, 0)
        return list(map(slice, starts.tolist(), stops.tolist(), strict=True))

    def _store_mass_bound(
        self, tables: LogTables, mass: Floats, bound: Floats | None, windows: list[slice]
    ) -> None:
        log_mass = np.log(mass / mass.sum(axis=1, keepdims=True) + np.finfo(float).tiny)
        bound = log_mass if bound is None else bound
        for index, nodes in enumerate(windows):
            bound[index, nodes] = log_mass[index, nodes]
        self._previous = tables, bound

    def _compute_mass_bound(self, tables: LogTables) -> Floats | None:
        """Return a (B, Q) upper bound of the log of each block's proportion of mass."""
        if self._previous is None:
            return None
        previous, bound = self._previous
        prior_change = np.maximum(tables.log_weights, _MIN_LOG_WEIGHT)
        prior_change -= np.maximum(previous.log_weights, _MIN_LOG_WEIGHT)
        maximum, minimum = self._compute_change_range(tables.log_prob - previous.log_prob)
        increase = maximum + prior_change[self._groups]
        decrease = -minimum - prior_change[self._groups]
        # A posterior is a ratio: it also increases when the nodes that have mass decrease.
        denominator_decrease = decrease.max(
            axis=1, keepdims=True, where=bound > np.log(self._min_mass), initial=-np.inf
        )
        return np.asarray(bound + increase + denominator_decrease)

    def _compute_change_range(self, change: Floats) -> tuple[Floats, Floats]:
        """Return (Q,) upper and lower bounds of any log-likelihood's change under `change`."""
        by_score = change[self._padded_categories]
        gains, losses = by_score.max(axis=0, initial=0), by_score.min(axis=0, initial=0)
        return (
            np.minimum(gains.sum(axis=0), self._max_answer_count * gains.max(axis=0)),
            np.maximum(losses.sum(axis=0), self._max_answer_count * losses.min(axis=0)),
        )


def compute_posteriors(responses: Responses, groups: list[slice], tables: LogTables) -> Floats:
    """Return the (N, Q) posterior of every examinee, in the order of the data."""
    weights = np.empty((len(responses), tables.log_prob.shape[1]))
    group = np.repeat(np.arange(len(groups)), [rows.stop - rows.start for rows in groups])

    def fill_rows(rows: slice) -> None:
        weights[rows] = compute_posterior(
            responses.make_indicators(rows), tables.log_prob, tables.log_weights[group[rows]]
        )[0]

    map_blocks(fill_rows, responses.split_persons(weights.shape[1]))
    return weights
