"""The distribution of each response, given the examinee's responses to all other items.

A residual at an ability that was estimated from the same response is biased, by an amount that
depends on the examinee's group. A residual from these probabilities has mean 0 and the variance
that they imply, so tests that use it have their nominal null distribution without simulation.

Shapes: N persons, Q nodes, C score categories over all items, K categories of one item.
"""

from dataclasses import dataclass

import numpy as np

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.likelihood import compute_posterior
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.numerics.blocks import map_blocks
from pyirtq.residuals.blocks import NO_GROUP, ItemResponseBlock
from pyirtq.responses.blocks import Responses

_MIN_LOG_PROBABILITY = -100.0
"""Keeps the ratios of category probabilities finite."""
_NODE_COUNT_LIMITS = (31, 121)
_NODE_SPACING_IN_SE = 1.5
_GRID_HALF_WIDTH = 4.5
"""In standard deviations of the abilities, or in logits of the median item if that is wider."""
_MAX_EM_ITERATIONS = 100
_LOG_LIKELIHOOD_TOLERANCE = 0.1


@dataclass(frozen=True, eq=False)
class LeaveOneOutPredictor:
    """Posterior ability distributions, from which one response at a time is removed."""

    posterior: Floats
    """(N, Q) given all responses; rows sum to 1."""
    probabilities: Floats
    """(C, Q) at the nodes."""

    def compute_weights(self, block: ItemResponseBlock) -> Floats:
        """Return the (r, w, Q) posterior of each response in `block`, without that response."""
        categories = block.items.rows[0, :, None] + np.maximum(block.scores, 0)
        weights = self.probabilities.take(categories, axis=0)
        np.divide(self.posterior[block.persons], weights, out=weights)
        weights *= 1 / (weights @ np.ones(weights.shape[2]))[..., None]
        return np.asarray(weights)

    def compute_probabilities(self, block: ItemResponseBlock) -> Floats:
        """Return the (K, r, w) category probabilities of `block`; faster than via the weights."""
        curves = self.probabilities[block.items.rows]
        posterior = self.posterior[block.persons].mT
        predictive = np.ones((len(curves), *block.scores.shape))
        for score, curve in enumerate(curves):
            # Dividing the posterior by the curve of the observed score removes that response.
            others = np.arange(len(curves)) != score
            ratios = curves[others] / curve
            if posterior.ndim == 2:
                odds = np.tensordot(ratios, posterior, axes=1)
            else:
                odds = (ratios.swapaxes(0, 1) @ posterior).swapaxes(0, 1)
            predictive[others] += (odds - 1) * (block.scores == score)
        predictive /= predictive.sum(axis=0)
        return predictive


def fit_leave_one_out_predictor(
    bank: ItemBank,
    responses: Responses,
    theta: Floats,
    group_codes: Ints,
    item_mask: Bools | None = None,
) -> LeaveOneOutPredictor:
    """Estimate each group's ability distribution nonparametrically, and each person's posterior.

    Parameters
    ----------
    theta : (N,)
        Ability estimates, which only position the nodes and start the estimation. Persons with
        NaN are excluded.
    group_codes : (N,)
        From 0, or `NO_GROUP`.
    item_mask : (J,), optional
        The items whose responses enter the posteriors. Only their predictions are valid.
    """
    group_codes = np.where(np.isnan(theta), NO_GROUP, group_codes)
    nodes, probabilities, posterior = compute_likelihoods(
        bank, responses, theta[group_codes != NO_GROUP], item_mask
    )
    with limit_blas_threads():
        for group in range(group_codes.max() + 1):
            members = group_codes == group
            likelihood = posterior[members]
            spread = max(theta[members].std(), np.ptp(nodes) / 12)
            start = np.exp(-0.5 * ((nodes - theta[members].mean()) / spread) ** 2)
            likelihood *= _estimate_node_weights(likelihood, start / start.sum())
            likelihood /= likelihood.sum(axis=1, keepdims=True)
            posterior[members] = likelihood
    return LeaveOneOutPredictor(posterior, probabilities)


def compute_likelihoods(
    bank: ItemBank, responses: Responses, theta: Floats, item_mask: Bools | None = None
) -> tuple[Floats, Floats, Floats]:
    """Return (Q,) nodes that cover `theta`, (C, Q) probabilities and (N, Q) scaled likelihoods."""
    nodes = _make_nodes(bank, theta, int(responses.n_answered.mean()) + 1)
    log_prob = np.maximum(bank.compute_log_probabilities(nodes), _MIN_LOG_PROBABILITY)
    log_table = log_prob if item_mask is None else log_prob * item_mask[bank.categories.item, None]
    likelihood = np.empty((len(responses), len(nodes)))

    def fill_likelihood(rows: slice) -> None:
        indicators = responses.make_indicators(rows)
        likelihood[rows], _ = compute_posterior(indicators, log_table, np.zeros(len(nodes)))

    map_blocks(fill_likelihood, responses.split_persons(len(nodes)))
    return nodes, np.exp(log_prob), likelihood


def impute_extreme_abilities(theta: Floats, responses: Responses) -> Floats:
    """Return `theta` with its minimum or maximum in place of NaN for zero or perfect scores.

    This applies only if all such scores have NaN, as from an estimator that has no finite value
    for them. Excluding them would select on the responses, and bias leave-one-out residuals.
    """
    if not (is_missing := np.isnan(theta)).any():
        return theta
    imputed = theta.copy()
    extremes = (0, np.nanmin(theta)), (responses.compute_max_sum_scores(), np.nanmax(theta))
    for sum_score, limit in extremes:
        is_extreme = responses.sum_scores == sum_score
        is_extreme &= responses.n_answered > 0
        if is_missing[is_extreme].all():
            imputed[is_extreme] = limit
    return imputed


def _make_nodes(bank: ItemBank, theta: Floats, test_length: int) -> Floats:
    """Return a grid that covers `theta` and resolves the posterior of `test_length` items."""
    slopes = np.concatenate([items.slope for items in bank.groups], axis=None)
    # The bound keeps a few extreme estimates, or slopes near 0, from coarsening the grid.
    spread = np.subtract(*np.quantile(theta, [0.84, 0.16])) / 2
    half_width = _GRID_HALF_WIDTH * max(spread, 1 / max(np.median(np.abs(slopes)), 0.5))
    lower, upper = float(np.median(theta) - half_width), float(np.median(theta) + half_width)
    return make_ability_grid(bank, lower, upper, test_length)


def make_ability_grid(bank: ItemBank, lower: float, upper: float, test_length: int) -> Floats:
    """Return nodes from `lower` to `upper` that resolve the posterior of `test_length` items."""
    information = np.sort(bank.compute_information(np.linspace(lower, upper, 21)), axis=0)
    max_information = information[-test_length:].sum(axis=0).max()
    n_nodes = np.nan_to_num((upper - lower) * np.sqrt(max_information) / _NODE_SPACING_IN_SE)
    return np.linspace(lower, upper, int(np.clip(n_nodes, *_NODE_COUNT_LIMITS)))


def _estimate_node_weights(likelihood: Floats, weights: Floats) -> Floats:
    """Maximize the marginal of the (n, Q) `likelihood` by EM, from the (Q,) start `weights`."""
    previous_log_likelihood = -np.inf
    for _ in range(_MAX_EM_ITERATIONS):
        marginal = likelihood @ weights
        log_likelihood = np.log(marginal).sum()
        if log_likelihood - previous_log_likelihood < _LOG_LIKELIHOOD_TOLERANCE:
            break
        previous_log_likelihood = log_likelihood
        weights = weights * (1 / marginal @ likelihood) / len(likelihood)
    return weights
