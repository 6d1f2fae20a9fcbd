"""The interface of an item model.

A model is a function of the logits z_k = D a (θ − b_k), one per threshold. Shapes: n items with
K categories and P parameters each, and Q abilities. `z` is (K − 1, n, Q), and `guessing`
broadcasts against `z[0]`. A *shift* adds one value to all logits of an item, so D a times a
derivative by the shift is the derivative by θ.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import elementwise

from pyirtq.core.types import Array, Floats, Ints
from pyirtq.irt.models.derivatives import (
    Derivatives,
    LogitDerivatives,
    compute_jacobian,
    compute_logits,
    sum_over_abilities,
    to_intercept_form,
    to_threshold_derivatives,
)

MIN_PROBABILITY = 1e-300
"""Keeps a log-probability finite, so that its product with an indicator of 0 is 0."""

_START_GUESSING = 0.2


class ThetaDerivatives(NamedTuple):
    """The terms of the scoring equations, by the shift, each shaped as `z[0]`."""

    information: Floats
    """Fisher's Σ P'² / P."""
    gradient: Floats
    """Of the observed score's log-probability; undefined where the score is negative."""
    bias: Floats | None
    """Warm's Σ P' P'' / P, if requested."""


class ItemModel(ABC):
    """An item response model with one slope.

    A subclass sets `name` and implements `compute_probabilities` and `compute_logit_derivatives`.
    Every other method follows from those two; a subclass overrides it with a faster closed form.
    """

    name: str
    """In upper case."""
    is_dichotomous = False
    has_guessing = False
    """Requires `is_dichotomous`, since item tables store guessing in par.3."""
    has_common_slope = False
    """Whether calibration estimates one slope for all items. Requires `is_dichotomous`."""
    has_ordered_thresholds = False
    binary_model: ItemModel | None = None
    """The dichotomous model that a polytomous one equals with two categories."""

    @property
    def general_model(self) -> ItemModel:
        """The model that this one constrains. Items that share it are evaluated together."""
        return self

    # Parameters, in the order of par.1, par.2, ...

    def get_parameter_names(self, cats: int) -> tuple[str, ...]:
        """Return the P parameter names of an item with `cats` categories."""
        thresholds = ["b"] if cats == 2 else [f"b{score}" for score in range(1, cats)]
        return ("a", *thresholds, *(["g"] if self.has_guessing else []))

    def get_bounds(self, cats: int) -> tuple[Floats, Floats]:
        """Return the (P,) exclusive lower and upper bounds of the estimates."""
        upper = np.full(cats + self.has_guessing, np.inf)
        lower = -upper
        if not self.is_dichotomous:
            lower[0] = 0
        lower[cats:], upper[cats:] = 0, 1
        return lower, upper

    def get_start_values(self, cats: int) -> Floats:
        """Return irtQ's (P,) start values: a slope of 1, and thresholds from −1 to 1."""
        thresholds = (2 * np.arange(cats - 1) - (cats - 2)) / max(cats - 2, 1)
        return np.array([1.0, *thresholds, *([_START_GUESSING] if self.has_guessing else [])])

    def rescale(self, a: Floats, b: Floats, A: float, B: float) -> tuple[Floats, Floats]:
        """Return the slopes `a` and thresholds `b` on the scale A θ + B."""
        return a / A, A * b + B

    # Probabilities

    @abstractmethod
    def compute_probabilities(self, z: Floats, guessing: Floats) -> Floats:
        """Return the (K, n, Q) category probabilities, as a new array."""

    def compute_log_probabilities(self, z: Floats, guessing: Floats) -> Floats:
        """Return the (K, n, Q) log-probabilities, which are always finite."""
        return np.log(np.maximum(self.compute_probabilities(z, guessing), MIN_PROBABILITY))

    def compute_expected_scores(self, z: Floats, guessing: Floats) -> Floats:
        """Return the (n, Q) item characteristic curves."""
        return compute_mean_score(self.compute_probabilities(z, guessing))

    def draw_scores(self, z: Floats, guessing: Floats, uniforms: Floats) -> Array:
        """Return the (n, Q) scores that irtQ derives from `uniforms`. May overwrite `z`."""
        cumulative = self.compute_probabilities(z, guessing)[:-1]
        for score in range(1, len(cumulative)):
            cumulative[score] += cumulative[score - 1]
        return np.asarray((cumulative <= uniforms).sum(axis=0, dtype=np.int16))

    def compute_locations(
        self, slope: Floats, thresholds: Floats, guessing: Floats, response_probability: float
    ) -> Floats:
        """Return the (K − 1, n) abilities at which P(score ≥ k) is `response_probability`.

        `slope` (D a) and `guessing` are (n,), and `thresholds` is (K − 1, n). The probability
        includes `guessing`; the location is NaN where no ability has that probability.
        """
        intercepts = -slope * thresholds
        scores = np.arange(len(thresholds) + 1)[:, None]

        def compute_residuals(shift: Floats, step: Ints, item: Ints) -> Floats:
            item = item.ravel()
            z = (shift.ravel() + intercepts[:, item])[:, :, None]
            prob = self.compute_probabilities(z, guessing[item, None])[:, :, 0]
            tail = prob.sum(axis=0, where=scores > step.ravel())
            return np.reshape(tail - response_probability, shift.shape)

        indices = tuple(np.indices(thresholds.shape))
        bracket = elementwise.bracket_root(compute_residuals, -intercepts, args=indices, maxiter=60)
        root = elementwise.find_root(compute_residuals, bracket.bracket, args=indices)
        return np.where(root.success, root.x / np.where(slope == 0, np.nan, slope), np.nan)

    # Derivatives by θ

    def compute_log_gradients(self, z: Floats, guessing: Floats) -> Floats:
        """Return the (K, n, Q) derivatives of the log-probabilities by the shift."""
        terms = self._differentiate_categories(z, guessing)
        return np.array([term.gradient[: len(z)].sum(axis=0) for term in terms])

    def compute_log_odds_gradient(self, z: Floats, guessing: Floats, p_correct: Floats) -> Floats:
        """Return the (n, Q) derivative of a dichotomous item's log odds by the shift."""
        incorrect, correct = self.compute_log_gradients(z, guessing)
        return np.asarray(correct - incorrect)

    def compute_information(self, z: Floats, guessing: Floats) -> Floats:
        """Return the (n, Q) Fisher information about the shift."""
        gradients = self.compute_log_gradients(z, guessing)
        return sum_products(self.compute_probabilities(z, guessing) * gradients, gradients)

    def compute_theta_derivatives(
        self, z: Floats, guessing: Floats, scores: Ints, *, with_bias: bool = False
    ) -> ThetaDerivatives:
        """Return the terms of the scoring equations for the (n, Q) observed `scores`."""
        gradients = self.compute_log_gradients(z, guessing)
        prob_gradients = self.compute_probabilities(z, guessing) * gradients
        bias = None
        if with_bias:
            terms, logits = self._differentiate_categories(z, guessing), slice(len(z))
            curvature = np.array([t.information[logits, logits].sum(axis=(0, 1)) for t in terms])
            bias = sum_products(prob_gradients, gradients**2 - curvature)
        information = sum_products(prob_gradients, gradients)
        return ThetaDerivatives(information, select_categories(gradients, scores), bias)

    # Derivatives by the item parameters; see `derivatives` for their two forms.

    @abstractmethod
    def compute_logit_derivatives(
        self, z: Floats, guessing: Floats, counts: Floats
    ) -> LogitDerivatives:
        """Differentiate Σ `counts` · log P by each logit, then by `guessing` if the model has it.

        `counts` is (K, n, Q). `guessing` is (n, 1) if the model has it, and is ignored otherwise.
        """

    def compute_intercept_derivatives(
        self, parameters: Floats, powers: Floats, counts: Floats
    ) -> Derivatives:
        """Return the derivatives at `parameters` in intercept form.

        `counts` is (K, n, Q), at the abilities whose `compute_powers` are `powers`.
        """
        cats = len(counts)
        z = compute_logits(parameters, cats, powers[:, 1])
        terms = self.compute_logit_derivatives(z, parameters[:, cats:], counts)
        return sum_over_abilities(terms, powers, cats)

    def compute_threshold_derivatives(
        self, parameters: Floats, powers: Floats, counts: Floats
    ) -> Derivatives:
        """Return what `compute_intercept_derivatives` does, for `parameters` in threshold form."""
        cats = len(counts)
        intercept_form = to_intercept_form(parameters, cats)
        derivatives = self.compute_intercept_derivatives(intercept_form, powers, counts)
        return to_threshold_derivatives(derivatives, parameters, cats)

    def compute_category_gradients(self, parameters: Floats, cats: int, theta: Floats) -> Floats:
        """Return the (K, n, P, Q) gradients of log P by `parameters` in threshold form."""
        z = compute_logits(to_intercept_form(parameters, cats), cats, theta)
        gradients = [
            np.stack([terms.gradient[: cats - 1].sum(axis=0) * theta, *terms.gradient], axis=1)
            for terms in self._differentiate_categories(z, parameters[:, cats:])
        ]
        return np.asarray(compute_jacobian(parameters, cats).mT @ np.array(gradients))

    def _differentiate_categories(self, z: Floats, guessing: Floats) -> Iterator[LogitDerivatives]:
        """Yield the derivatives of each category's log-probability."""
        for indicator in np.eye(len(z) + 1):
            counts = np.broadcast_to(indicator[:, None, None], (len(indicator), *z.shape[1:]))
            yield self.compute_logit_derivatives(z, guessing, counts)


def compute_mean_score(prob: Floats) -> Floats:
    """Return the expected score under the (K, ...) category probabilities `prob`."""
    total: Floats = prob[1]
    for score in range(2, len(prob)):
        total = total + score * prob[score]
    return total


def sum_products(first: Floats, second: Floats) -> Floats:
    """Return the sum of `first` · `second` over the first axis."""
    return np.asarray(np.einsum("k...,k...->...", first, second))


def select_categories(values: Floats, scores: Ints) -> Floats:
    """Return the elements of (K, ...) `values` whose first index is in (...) `scores`."""
    indices = scores.astype(np.intp).ravel()
    indices *= scores.size
    indices += np.arange(scores.size)
    return values.take(indices).reshape(scores.shape)
