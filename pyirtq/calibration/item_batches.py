"""The items to estimate, in batches that share a model and are solved together.

`values` is the (J, W) matrix par.1, par.2, ... of all items. A batch's `parameters` are its (n, P)
rows of that matrix with D a in place of a: the threshold form of `irt.models.derivatives`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyirtq.calibration.options import MStepOptions
from pyirtq.calibration.priors import Prior
from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.models import MODELS, Derivatives, ItemModel

NOT_FREE = -1
BOUND_MARGIN = 1e-8
"""The minimum distance of an estimate from an exclusive bound."""
_START_MARGIN = 0.01


@dataclass(frozen=True, eq=False)
class ItemBatch:
    """n estimated items of one model, with K categories and P parameters each."""

    model: ItemModel
    items: Ints
    """(n,) indices in the bank."""
    rows: Ints
    """(K, n) indices along the category axis."""
    D: float
    options: MStepOptions

    @property
    def cats(self) -> int:
        return len(self.rows)

    @cached_property
    def parameter_count(self) -> int:
        return len(self.model.get_parameter_names(self.cats))

    @cached_property
    def free_columns(self) -> slice:
        """The columns of `parameters` that are estimated."""
        constraints = self.options.constraints
        stop = self.parameter_count if constraints.guessing is None else self.cats
        return slice(int(self.model in constraints.slopes), stop)

    @cached_property
    def shares_slope(self) -> bool:
        return self.model.has_common_slope and self.free_columns.start == 0

    @cached_property
    def priors(self) -> list[tuple[slice, Prior, float]]:
        """The free columns that have a prior, that prior, and its weight per item."""
        priors = self.options.priors
        candidates = [
            (slice(0, 1), priors.slope, 1 / len(self.items) if self.shares_slope else 1.0),
            (slice(1, self.cats), priors.thresholds, 1.0),
            (slice(self.cats, self.cats + 1), priors.guessing, 1.0),
        ]
        return [
            (columns, prior, weight)
            for columns, prior, weight in candidates
            if prior and self.free_columns.start <= columns.start < self.free_columns.stop
        ]

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The (P,) inclusive lower and upper bounds; infinite for a fixed parameter."""
        model_lower, model_upper = self.model.get_bounds(self.cats)
        upper = np.full(self.parameter_count, np.inf)
        lower, free = -upper, self.free_columns
        lower[free], upper[free] = (
            model_lower[free] + BOUND_MARGIN,
            model_upper[free] - BOUND_MARGIN,
        )
        lower[0], upper[0] = self.D * lower[0], self.D * upper[0]
        for columns, prior, _ in self.priors:
            lower[columns] = np.maximum(lower[columns], prior.support[0] + BOUND_MARGIN)
            upper[columns] = np.minimum(upper[columns], prior.support[1] - BOUND_MARGIN)
        return lower, upper

    @cached_property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(np.array(self.bounds)).any())

    def get_parameters(self, values: Floats) -> Floats:
        """Return a copy of the batch's (n, P) parameters in `values`."""
        parameters = values[self.items, : self.parameter_count]
        parameters[:, 0] *= self.D
        return parameters

    def store_parameters(self, parameters: Floats, values: Floats) -> None:
        """Write the free columns of `parameters` into `values`."""
        unscaled = parameters.copy()
        unscaled[:, 0] /= self.D
        values[self.items, self.free_columns] = unscaled[:, self.free_columns]

    def compute_log_probabilities(self, parameters: Floats, theta: Floats) -> Floats:
        """Return the (K, n, Q) log-probabilities of `parameters` at `theta`."""
        z = parameters[:, :1] * (theta - parameters.T[1 : self.cats, :, None])
        guessing = parameters[:, self.cats :] if self.model.has_guessing else np.zeros(1)
        return self.model.compute_log_probabilities(z, guessing)

    def add_priors(self, derivatives: Derivatives, parameters: Floats) -> None:
        """Add the log priors at `parameters` to `derivatives`, in place."""
        diagonal = np.einsum("npp->np", derivatives.information)
        for columns, prior, weight in self.priors:
            value, gradient, information = prior.compute_derivatives(parameters[:, columns])
            derivatives.value[:] += weight * value.sum(axis=1)
            derivatives.gradient[:, columns] += weight * gradient
            diagonal[:, columns] += weight * information

    def select_feasible(self, candidate: Floats, fallback: Floats) -> Floats:
        """Return each item's row of `candidate` if it is in bounds and ordered, else `fallback`."""
        lower, upper = self.bounds
        is_valid = (lower < candidate) & (candidate < upper)
        if self.model.has_ordered_thresholds:
            is_valid[:, 2:] &= candidate[:, 2:] > candidate[:, 1:-1]
        axis = None if self.shares_slope else 1
        return np.where(is_valid.all(axis=axis, keepdims=True), candidate, fallback)

    def constrain_start_values(self, values: Floats) -> None:
        """Apply the constraints to `values` and move them inside the bounds, in place."""
        constraints = self.options.constraints
        if self.model in constraints.slopes:
            values[self.items, 0] = constraints.slopes[self.model]
        elif self.shares_slope:
            values[self.items, 0] = values[self.items[0], 0]
        if self.model.has_guessing and constraints.guessing is not None:
            values[self.items, self.cats] = constraints.guessing

        lower, upper = self.bounds[0] + _START_MARGIN, self.bounds[1] - _START_MARGIN
        parameters = np.clip(self.get_parameters(values), lower, upper)
        if self.model.has_ordered_thresholds:
            tied = (np.diff(parameters[:, 1:]) <= 0).any(axis=1)
            parameters[tied, 1:] = np.linspace(max(lower[1], -1), min(upper[1], 1), self.cats - 1)
        self.store_parameters(parameters, values)


def make_item_batches(bank: ItemBank, estimated: Bools, options: MStepOptions) -> list[ItemBatch]:
    """Group the `estimated` items of `bank` by model and number of categories."""
    item_models = ((item, MODELS[bank.models[item]]) for item in np.flatnonzero(estimated).tolist())
    return [ItemBatch(*group, bank.D, options) for group in bank.group_items(item_models)]


def index_free_parameters(batches: list[ItemBatch], shape: tuple[int, ...]) -> tuple[Ints, Bools]:
    """Return each value's (J, W) index among the free parameters, and a mask of first occurrences.

    Indices run item by item, and are `NOT_FREE` for other values. A shared slope has one index.
    """
    is_first = np.zeros(shape, dtype=bool)
    for batch in batches:
        is_first[batch.items, batch.free_columns] = True
        if batch.shares_slope:
            is_first[batch.items[1:], 0] = False
    indices = np.where(is_first, np.cumsum(is_first).reshape(shape) - 1, NOT_FREE)
    for batch in batches:
        if batch.shares_slope:
            indices[batch.items, 0] = indices[batch.items[0], 0]
    return indices, is_first
