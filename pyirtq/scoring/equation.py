"""The estimating equations of ML, MLF, WL and MAP, for many persons at once.

Shapes: N persons, m responses per person to the items of one group, Q abilities.
"""

from dataclasses import dataclass

import numpy as np

from pyirtq.core.types import Floats, Ints
from pyirtq.irt.bank import ItemBank, ItemGroup
from pyirtq.irt.models import MIN_PROBABILITY, ItemModel, compute_logistic
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED
from pyirtq.scoring.options import ScoringOptions

_MAX_BLOCK_ELEMENTS = 2**16


@dataclass(frozen=True, eq=False)
class _GroupResponses:
    """The responses to the items of one `ItemGroup`, with a column per person."""

    group: ItemGroup
    scores: Ints
    """(m, N), with `UNANSWERED` for a missing response."""
    members: Ints | None
    """(m, N) the index in `group` of each score's item; None if row i is item i."""
    has_missing: bool

    def sum_derivatives(self, theta: Floats, persons: Ints, order: int) -> Floats:
        """Return the first `order` of information, gradient and bias term of `persons`."""
        model, slope, thresholds, guessing = self._gather_parameters(persons)
        scores = self.scores.take(persons, axis=1)
        z = theta - thresholds
        z *= slope
        weight = slope * (scores != UNANSWERED) if self.has_missing else slope
        sums = np.empty((order, len(theta)))
        derivatives = model.compute_theta_derivatives(z, guessing, scores, with_bias=order > 2)
        squared = weight * slope
        np.einsum("mn,mn->n", squared, derivatives.information, out=sums[0])
        np.einsum("mn,mn->n", weight, derivatives.gradient, out=sums[1])
        if derivatives.bias is not None:
            np.einsum("mn,mn->n", squared * slope, derivatives.bias, out=sums[2])
        return sums

    def _gather_parameters(self, persons: Ints) -> tuple[ItemModel, Floats, Floats, Floats]:
        group = self.group
        if self.members is None:
            return group.model, group.slope, group.thresholds, group.guessing
        members = self.members.take(persons, axis=1)
        thresholds = group.thresholds[:, :, 0].take(members, axis=1)
        return group.model, group.slope.take(members), thresholds, group.guessing.take(members)


class Equation:
    """The estimating equation, whose root in θ is the estimate."""

    def __init__(self, bank: ItemBank, responses: Responses, options: ScoringOptions) -> None:
        make_responses = _make_packed_responses if responses.is_sparse else _make_dense_responses
        self._groups = [make_responses(group, responses) for group in bank.groups]
        self._width = max(len(block.scores) * len(block.group.thresholds) for block in self._groups)
        self._options, self._D = options, bank.D

    def __call__(self, theta: Floats, persons: Ints) -> tuple[Floats, Floats]:
        """Return the value and the information of `persons` at their `theta`."""
        options = self._options
        order = 3 if options.method == "WL" else 2

        def sum_block(rows: slice) -> Floats:
            sums = [g.sum_derivatives(theta[rows], persons[rows], order) for g in self._groups]
            return sum(sums[1:], sums[0])

        blocks = split_rows((len(theta), self._width), max_elements=_MAX_BLOCK_ELEMENTS)
        totals = np.hstack(map_blocks(sum_block, blocks))
        information, value = totals[0], totals[1]
        if options.method == "WL":
            value += totals[2] / (2 * np.maximum(information, MIN_PROBABILITY))
        elif options.method == "MAP":
            mean, sd = options.norm_prior
            value -= (theta - mean) / sd / sd
            information += 1 / sd / sd
        elif options.method == "MLF":
            p_correct, p_incorrect = compute_fence_probabilities(theta, options, self._D)
            slope = self._D * options.fence_a
            value += slope * (p_incorrect[0] - p_correct[1])
            information += slope * slope * (p_correct * p_incorrect).sum(axis=0)
        return value, information


def compute_fence_probabilities(
    theta: Floats, options: ScoringOptions, D: float
) -> tuple[Floats, Floats]:
    """Return the (2, Q) probabilities of a correct and an incorrect response to MLF's fences."""
    return compute_logistic(D * options.fence_a * (theta - np.array(options.fence_b)[:, None]))


def compute_log_penalty(theta: Floats, options: ScoringOptions, D: float) -> Floats:
    """Return the log density of MAP's prior or the log-likelihood of MLF's fences at `theta`."""
    if options.method == "MAP":
        mean, sd = options.norm_prior
        return np.asarray(-0.5 * ((theta - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi)))
    if options.method == "MLF":
        p_correct, p_incorrect = compute_fence_probabilities(theta, options, D)
        return np.asarray(np.log(p_correct[0]) + np.log(p_incorrect[1]))
    return np.zeros(len(theta))


def _make_dense_responses(group: ItemGroup, responses: Responses) -> _GroupResponses:
    scores = np.ascontiguousarray(responses.codes.T[group.items])
    return _GroupResponses(group, scores, None, has_missing=bool(scores.min() == UNANSWERED))


def _make_packed_responses(group: ItemGroup, responses: Responses) -> _GroupResponses:
    """Return the sparse `responses` to `group`, packed into the first rows of each column."""
    answers = responses.answers
    member_of_item = np.full(responses.shape[1], -1)
    member_of_item[group.items] = np.arange(len(group.items))
    member = member_of_item[answers.item]
    indices = np.flatnonzero(member >= 0)
    starts = np.searchsorted(indices, answers.starts)
    counts = np.diff(starts)
    person = np.repeat(np.arange(len(responses)), counts)
    row = np.arange(len(indices)) - starts[person]
    scores = np.full((int(counts.max(initial=1)), len(responses)), UNANSWERED, answers.score.dtype)
    members = np.zeros(scores.shape, dtype=np.intp)
    scores[row, person], members[row, person] = answers.score[indices], member[indices]
    return _GroupResponses(group, scores, members, has_missing=len(indices) < scores.size)
