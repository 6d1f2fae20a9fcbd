"""The estimated items of an EM calibration, as functions of one table of parameter values.

Shapes: `values` is the (J, W) table par.1, par.2, ... of all items. There are C score categories
over all items, Q nodes, F free parameters and T score terms.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from pyirtq.calibration.item_batches import BOUND_MARGIN, ItemBatch, index_free_parameters
from pyirtq.calibration.m_step import maximize_items, pad_unused_categories
from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import get_parameter_values
from pyirtq.irt.models import Derivatives, compute_powers

_MIN_SLOPE = 1e-6


class ScoreTerms(NamedTuple):
    """The pairs of a score category and a free parameter that its probability depends on."""

    category: Ints
    """(T,)."""
    parameter: Ints
    """(T,) indices of free parameters."""
    gradient: Floats
    """(T, Q) the derivative of the category's log-probability by the parameter."""


class InformationBlocks(NamedTuple):
    """n square blocks on the diagonal of an information matrix; overlapping ones add."""

    indices: Ints
    """(n, P) indices of free parameters."""
    values: Floats
    """(n, P, P)."""


class ItemEstimator:
    """The M-step, priors, coordinates and derivatives of the items in `batches`."""

    def __init__(
        self, bank: ItemBank, batches: list[ItemBatch], nodes: Floats, category_counts: Ints
    ) -> None:
        self.batches = batches
        self.D = bank.D
        self._nodes = nodes
        self._powers = compute_powers(nodes)
        self._unused_mask = category_counts == 0
        self.bank_log_prob = bank.compute_log_probabilities(nodes)
        """(C, Q) at the values of `bank`, before any constraint."""
        self.start_values = get_parameter_values(bank)
        for batch in batches:
            batch.constrain_start_values(self.start_values)
        self.parameter_indices, self.first_mask = index_free_parameters(
            batches, self.start_values.shape
        )
        self.free_count = int(self.first_mask.sum())
        self.free_mask = self.parameter_indices >= 0
        columns = np.arange(self.start_values.shape[1])
        self._threshold_mask = (columns > 0) & (columns < bank.cats[:, None])

    def compute_log_probabilities(self, values: Floats) -> Floats:
        """Return the (C, Q) log-probabilities at `values`."""
        log_prob = self.bank_log_prob.copy()
        for batch in self.batches:
            parameters = batch.get_parameters(values)
            log_prob[batch.rows] = batch.compute_log_probabilities(parameters, self._nodes)
        return log_prob

    def compute_log_prior(self, values: Floats) -> float:
        """Return the log prior density of `values`, up to a constant."""
        priors = (
            _compute_prior_derivatives(batch, values) for batch in self.batches if batch.priors
        )
        return float(sum(prior.value.sum() for prior in priors))

    def maximize(self, values: Floats, counts: Floats) -> tuple[Floats, Bools]:
        """Return the M-step's values for (C, Q) `counts`, and a mask of unconverged items."""
        new_values, unconverged_mask = values.copy(), np.zeros(len(values), dtype=bool)
        for batch in self.batches:
            start = batch.get_parameters(values)
            batch_counts, unused_mask = counts[batch.rows], self._unused_mask[batch.rows]
            if unused_mask.any():
                log_prob = batch.compute_log_probabilities(start, self._nodes)
                pad_unused_categories(batch_counts, unused_mask, log_prob)
            likelihood = partial(
                batch.model.compute_intercept_derivatives, powers=self._powers, counts=batch_counts
            )
            maximum, converged = maximize_items(batch, start, likelihood)
            batch.store_parameters(maximum, new_values)
            unconverged_mask[batch.items] = ~converged
        return new_values, unconverged_mask

    def rescale(self, values: Floats, factor: float, offset: float) -> Floats:
        """Return `values` on the ability scale `factor` θ + `offset`."""
        rescaled = np.where(self._threshold_mask, factor * values + offset, values)
        rescaled[:, 0] /= factor
        return rescaled

    def compute_rescaling_derivatives(
        self, values: Floats, counts: Floats, center: float
    ) -> tuple[Floats, Floats]:
        """Differentiate by a shift of the scale, and by the log of a factor around `center`.

        Return the (2,) gradient of the log-posterior of (C, Q) `counts`, and the (2,) negative
        second derivatives of the log prior.
        """
        gradient, information = np.zeros((2, 2))
        for batch in self.batches:
            parameters, thresholds = batch.get_parameters(values), slice(1, batch.cats)
            tangents = np.zeros((2, *parameters.shape))
            tangents[0, :, thresholds] = 1
            tangents[1, :, thresholds] = parameters[:, thresholds] - center
            tangents[1, :, 0] = -parameters[:, 0]
            likelihood = batch.model.compute_threshold_derivatives(
                parameters, self._powers, counts[batch.rows]
            )
            prior = _compute_prior_derivatives(batch, values)
            gradient += np.nansum(tangents * (likelihood.gradient + prior.gradient), axis=(1, 2))
            information += np.einsum("dnp,npp->d", tangents**2, prior.information)
            # The second derivative of a slope is the negative of its first.
            tangents[1, :, 0] *= -1
            information[1] -= np.vdot(tangents[1], prior.gradient)
        return gradient, information

    def to_vector(self, values: Floats) -> Floats:
        """Return the free values as slopes and intercepts, which are finite at a slope of 0."""
        slopes = self.D * values[:, :1]
        coordinates = np.where(self._threshold_mask, slopes * values, values)
        coordinates[:, :1] = slopes
        return coordinates[self.free_mask]

    def from_vector(self, vector: Floats, fallback: Floats) -> Floats:
        """Invert `to_vector`. Items that would be infeasible keep their `fallback` values."""
        candidate = fallback.copy()
        candidate[self.free_mask] = vector
        candidate[self.free_mask[:, 0], 0] /= self.D
        candidate[abs(candidate[:, 0]) < BOUND_MARGIN, 0] = BOUND_MARGIN
        is_intercept = self._threshold_mask & self.free_mask
        return self.select_feasible(
            np.where(is_intercept, candidate / (self.D * candidate[:, :1]), candidate), fallback
        )

    def select_feasible(self, candidate: Floats, fallback: Floats) -> Floats:
        """Return `candidate`, with the `fallback` values for items out of bounds or order.

        Items with a slope near 0 in `fallback` keep it too: their thresholds amplify any change.
        """
        candidate = np.where(abs(self.D * fallback[:, :1]) < _MIN_SLOPE, fallback, candidate)
        values = fallback.copy()
        for batch in self.batches:
            parameters = batch.get_parameters(candidate)
            batch.store_parameters(
                batch.select_feasible(parameters, batch.get_parameters(fallback)), values
            )
        return values

    def compute_score_terms(self, values: Floats) -> ScoreTerms:
        """Return the nonzero derivatives of the log-probabilities at `values`."""
        no_indices = np.empty(0, np.intp)
        terms = [ScoreTerms(no_indices, no_indices, np.empty((0, len(self._nodes))))]
        for batch in self.batches:
            gradients = batch.model.compute_category_gradients(
                batch.get_parameters(values), batch.cats, self._nodes
            )
            gradients[:, :, 0] *= self.D
            gradients = gradients[:, :, batch.free_columns]
            score, item, column = np.nonzero(gradients.any(axis=-1))
            indices = self.parameter_indices[batch.items, batch.free_columns]
            terms.append(
                ScoreTerms(
                    batch.rows[score, item], indices[item, column], gradients[score, item, column]
                )
            )
        return ScoreTerms(*map(np.concatenate, zip(*terms, strict=True)))

    def compute_prior_information(self, values: Floats) -> list[InformationBlocks]:
        """Return the negative Hessian of the log prior, by batch."""
        return [
            self._index_blocks(batch, _compute_prior_derivatives(batch, values).information)
            for batch in self.batches
        ]

    def compute_complete_information(
        self, values: Floats, counts: Floats
    ) -> list[InformationBlocks]:
        """Return the negative Hessian of the log-likelihood of (C, Q) `counts`, by batch."""

        def differentiate_batch(batch: ItemBatch) -> InformationBlocks:
            derivatives = batch.model.compute_threshold_derivatives(
                batch.get_parameters(values), self._powers, counts[batch.rows]
            )
            return self._index_blocks(batch, derivatives.information)

        return list(map(differentiate_batch, self.batches))

    def _index_blocks(self, batch: ItemBatch, blocks: Floats) -> InformationBlocks:
        """Return each item's (P, P) block, converted from derivatives by D a to those by a."""
        blocks[:, 0] *= self.D
        blocks[:, :, 0] *= self.D
        free = batch.free_columns
        return InformationBlocks(self.parameter_indices[batch.items, free], blocks[:, free, free])


def _compute_prior_derivatives(batch: ItemBatch, values: Floats) -> Derivatives:
    parameters = batch.get_parameters(values)
    item_count, parameter_count = parameters.shape
    derivatives = Derivatives(
        np.zeros(item_count),
        np.zeros(parameters.shape),
        np.zeros((item_count, parameter_count, parameter_count)),
    )
    batch.add_priors(derivatives, parameters)
    return derivatives
