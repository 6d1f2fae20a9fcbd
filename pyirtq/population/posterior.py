"""Ability posteriors under a normal prior with one mean per examinee, on an even grid.

Shapes: N examinees, n examinees in a block, Q nodes, M draws.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pyirtq.core.types import Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.likelihood import normalize_log_weights
from pyirtq.numerics.blocks import map_blocks
from pyirtq.responses.blocks import Responses

_MAX_STEP = 1.3
"""In posterior SDs. The relative error of the trapezoidal rule is then about 1e-5."""
_MIN_MARGIN = 5.5
"""In prior SDs beyond the most extreme prior mean."""
_MAX_NODES = 400


@dataclass(frozen=True)
class GridRequirement:
    """The range and the resolution that a set of posteriors needs."""

    lower: float
    upper: float
    step: float

    @classmethod
    def from_prior(cls, bank: ItemBank, max_answers: int, means: Floats, sd: float) -> Self:
        """Return the requirement for examinees with at most `max_answers` responses."""
        lower, upper = float(means.min()) - _MIN_MARGIN * sd, float(means.max()) + _MIN_MARGIN * sd
        information = np.sort(bank.compute_information(np.linspace(lower, upper, 101)), axis=0)
        max_precision = information[-max_answers:].sum(axis=0).max() + sd**-2
        step = max(_MAX_STEP / math.sqrt(max_precision), (upper - lower) / _MAX_NODES)
        return cls(lower, upper, step)

    def is_met_by(self, nodes: Floats) -> bool:
        """Return whether the even grid `nodes` is wide and fine enough."""
        is_wide = nodes[0] <= self.lower and nodes[-1] >= self.upper
        return bool(is_wide and nodes[1] - nodes[0] <= self.step)

    def make_nodes(self) -> Floats:
        """Return an even grid with a reserve of 15% in range and resolution."""
        margin = 0.075 * (self.upper - self.lower)
        return np.arange(self.lower - margin, self.upper + margin + self.step, 0.85 * self.step)


@dataclass(frozen=True, eq=False)
class GridLikelihood:
    """The log-likelihood of each examinee's responses at each node."""

    nodes: Floats
    blocks: list[tuple[slice, Floats]]
    """The rows of each block, and their (n, Q) log-likelihoods."""

    @classmethod
    def from_responses(cls, bank: ItemBank, responses: Responses, nodes: Floats) -> Self:
        """Evaluate the log-likelihood of `responses` at `nodes`."""
        log_prob = bank.compute_log_probabilities(nodes)

        def evaluate_block(rows: slice) -> tuple[slice, Floats]:
            values = responses.make_indicators(rows).sum_by_person(log_prob)
            return rows, np.asfortranarray(values)

        return cls(nodes, map_blocks(evaluate_block, responses.split_persons(len(nodes))))

    @property
    def step(self) -> float:
        return float(self.nodes[1] - self.nodes[0])

    def compute_moments(self, means: Floats, sd: float, max_power: int) -> tuple[Floats, Floats]:
        """Return the posterior moments of θ − `means`, and the (N,) marginal log-likelihoods.

        The moments have the shape (`max_power`, N), for the powers from 1.
        """
        center = self.nodes.mean()
        powers = np.vander(self.nodes - center, max_power + 1, increasing=True)

        def compute_block(block: tuple[slice, Floats]) -> Floats:
            rows, log_likelihood = block
            weights, log_marginal = self._compute_weights(log_likelihood, means[rows], sd)
            moments: Floats = powers.T @ weights.T
            # Repeated synthetic division moves the origin of the moments to the prior mean.
            for power in range(max_power):
                moments[power + 1 :] += (center - means[rows]) * moments[power:-1]
            moments[0] = log_marginal
            return moments

        moments = np.hstack(map_blocks(compute_block, self.blocks))
        return moments[1:], moments[0]

    def draw_abilities(self, means: Floats, sds: Floats, rng: np.random.Generator) -> Floats:
        """Return (N, M) posterior draws, one under each prior of (N, M) `means` and (M,) `sds`.

        A draw is a node plus triangular noise, which interpolates the density linearly. It is
        then scaled about the posterior mean, so that the noise adds no variance.
        """
        noise_variance = self.step**2 / 6
        offsets = self.nodes - self.nodes.mean()

        def draw_block(task: tuple[tuple[slice, Floats], np.random.Generator]) -> Floats:
            (rows, log_likelihood), block_rng = task
            draws = block_rng.triangular(-self.step, 0, self.step, (len(sds), len(log_likelihood)))
            for values, prior_means, sd in zip(draws, means[rows].T, sds, strict=True):
                weights, _ = self._compute_weights(log_likelihood, prior_means, sd)
                mean = weights @ offsets
                variance = np.maximum(weights @ offsets**2 - mean**2, 0)
                values += offsets[_draw_indices(weights, block_rng)] - mean
                values *= np.sqrt(variance / (variance + noise_variance))
                values += mean
            return draws.T

        tasks = list(zip(self.blocks, rng.spawn(len(self.blocks)), strict=True))
        return np.asarray(np.vstack(map_blocks(draw_block, tasks)) + self.nodes.mean())

    def _compute_weights(
        self, log_likelihood: Floats, means: Floats, sd: float
    ) -> tuple[Floats, Floats]:
        """Return the (n, Q) posterior weights and the (n,) marginal log-likelihoods."""
        log_joint = np.subtract.outer(self.nodes / sd, means / sd).T
        log_joint *= log_joint
        log_joint *= -0.5
        log_joint += log_likelihood
        weights, log_total = normalize_log_weights(log_joint)
        return weights, log_total + np.log(self.step / (sd * math.sqrt(math.tau)))


def _draw_indices(weights: Floats, rng: np.random.Generator) -> Ints:
    """Draw one column index from each row of the (n, Q) probabilities `weights`."""
    remaining = rng.random(len(weights))
    indices = np.zeros(len(weights), dtype=np.intp)
    # Column by column this is several times faster than `cumsum` along the short axis.
    for column in weights.T[:-1]:
        remaining -= column
        indices += remaining > 0
    return indices
