"""The first- and second-order moments of the item scores, observed and under the model.

The moments are the proportion of each score above 0, then the mean product of each pair's scores.
Shapes: N persons, J items, C score categories counted over all items, Q nodes, M moments.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.diagnostics.parameters import FIXED
from pyirtq.diagnostics.samples import MIN_PERSON_COUNT
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import get_parameter_values
from pyirtq.irt.quadrature import Quadrature
from pyirtq.numerics.blocks import split_rows, sum_blocks
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED

_MAX_BLOCK_ELEMENTS = 2**22


class ObservedSums(NamedTuple):
    """Sums over persons. For item scores x and y, a (J, J) sum is over those with both."""

    counts: Floats
    """(C,)."""
    n: Floats
    x: Floats
    xx: Floats
    xy: Floats

    @property
    def correlations(self) -> Floats:
        variation = self.xx - self.x**2 / self.n
        return np.asarray((self.xy - self.x * self.x.T / self.n) / np.sqrt(variation * variation.T))


def sum_observed_scores(responses: Responses) -> ObservedSums:
    """Return the sums from which the observed moments and correlations follow."""

    def sum_block(rows: slice) -> tuple[Floats, ...]:
        block = responses.take(rows)
        counts = block.make_indicators(slice(None)).sum_by_category(np.ones((len(block), 1)))[:, 0]
        scores = np.maximum(block.codes, 0).astype(float)
        if responses.is_complete:
            answered = np.ones((len(block), 1))
        else:
            answered = (block.codes != UNANSWERED).astype(float)
        sums = (matrix.T @ answered for matrix in (answered, scores, scores**2))
        return counts, *sums, scores.T @ scores

    counts, *sums = sum_blocks(sum_block, split_rows(responses.shape))
    return ObservedSums(counts, *np.broadcast_arrays(*sums))


@dataclass(frozen=True, eq=False)
class Margins:
    """The moments of one population that enough examinees contribute to."""

    bank: ItemBank
    distribution: Quadrature
    observed: ObservedSums

    @cached_property
    def _categories(self) -> Ints:
        """The categories of the first-order moments."""
        categories = self.bank.categories
        is_used = self.observed.n.diagonal() >= MIN_PERSON_COUNT
        return np.flatnonzero((categories.score > 0) & is_used[categories.item])

    @cached_property
    def _pairs(self) -> tuple[Ints, ...]:
        return np.nonzero(np.triu(self.observed.n >= MIN_PERSON_COUNT, 1))

    @cached_property
    def _items(self) -> Ints:
        """(2, M) the items of each moment; a first-order moment has its item twice."""
        items = self.bank.categories.item[self._categories]
        return np.hstack([[items, items], self._pairs])

    @cached_property
    def _traces(self) -> tuple[Floats, Floats, Floats]:
        """The (C, Q) probabilities, and the scores' (J, Q) conditional means and variances."""
        probabilities, means = self.bank.compute_traces(self.distribution.nodes)
        return probabilities, means, self.bank.categories.compute_variances(probabilities, means)

    def __len__(self) -> int:
        return len(self._categories) + len(self._pairs[0])

    @cached_property
    def conditional_moments(self) -> Floats:
        """(M, Q) the moments at each node."""
        (probabilities, means, _), (first, second) = self._traces, self._pairs
        return np.vstack([probabilities[self._categories], means[first] * means[second]])

    def compute_residuals(self) -> Floats:
        """Return the (M,) observed moments minus the model's."""
        sums = np.append(self.observed.counts[self._categories], self.observed.xy[self._pairs])
        expected = self.conditional_moments @ self.distribution.weights
        return np.asarray(sums / self.observed.n[*self._items] - expected)

    def compute_correlation_residuals(self) -> Floats:
        """Return each pair's observed correlation minus the model's."""
        (_, means, variances), weights = self._traces, self.distribution.weights
        deviations = means - (means @ weights)[:, None]
        covariance = deviations * weights @ deviations.T + np.diag(variances @ weights)
        sd = np.sqrt(covariance.diagonal())
        return np.asarray((self.observed.correlations - covariance / np.outer(sd, sd))[self._pairs])

    def compute_covariance(self, responses: Responses) -> Floats:
        """Return the (M, M) covariance of the observed moments; only its lower triangle is valid.

        It is the covariance of the conditional moments plus the mean conditional covariance, which
        is 0 for two moments without a common item.
        """
        (probabilities, means, variances), weights = self._traces, self.distribution.weights
        centered = self.conditional_moments - (self.conditional_moments @ weights)[:, None]
        covariance: Floats = (centered * weights @ centered.T).T
        for item, prob in enumerate(self.bank.categories.split(probabilities)):
            singles, pairs, partners = self._find_moments(item)
            if not len(singles):
                continue
            weighted = prob[1:] * weights
            deviations = np.arange(1, len(prob))[:, None] - means[item]
            mixed = weighted * deviations @ means[partners].T
            moments = np.append(singles, pairs)
            covariance[np.ix_(moments, moments)] += np.block(
                [
                    [np.diag(weighted.sum(axis=1)) - weighted @ prob[1:].T, mixed],
                    [mixed.T, means[partners] * (weights * variances[item]) @ means[partners].T],
                ]
            )
        pairs = np.arange(len(self._categories), len(self))
        covariance[pairs, pairs] += (variances * weights @ variances.T)[self._pairs]
        if responses.is_complete:
            covariance /= len(responses)
        else:
            n = self.observed.n[*self._items]
            covariance *= self._count_common_persons(responses)
            covariance /= n
            covariance /= n[:, None]
        return covariance

    def compute_item_jacobian(self, parameter_indices: Ints) -> Floats:
        """Return the (M, P) derivatives by the P parameters in the (J, W) `parameter_indices`."""
        (probabilities, means, _), bank = self._traces, self.bank
        values = get_parameter_values(bank)
        values[:, 0] *= bank.D
        jacobian = np.zeros((len(self), parameter_indices.max() + 1))
        for group in bank.groups:
            cats = len(group.rows)
            parameters = values[group.items, : cats + group.model.has_guessing]
            gradients = group.model.compute_category_gradients(
                parameters, cats, self.distribution.nodes
            )
            gradients *= (probabilities[group.rows] * self.distribution.weights)[:, :, None]
            for item, item_gradients in zip(group.items, gradients.swapaxes(0, 1), strict=True):
                singles, pairs, partners = self._find_moments(item)
                is_free = parameter_indices[item, : parameters.shape[1]] != FIXED
                columns = parameter_indices[item, np.flatnonzero(is_free)]
                by_score = item_gradients[1:, is_free]
                if len(singles):
                    jacobian[np.ix_(singles, columns)] += by_score.sum(axis=2)
                    by_mean = np.tensordot(np.arange(1, cats), by_score, axes=1)
                    jacobian[np.ix_(pairs, columns)] += means[partners] @ by_mean.T
        return jacobian

    def _find_moments(self, item: int) -> tuple[Ints, Ints, Ints]:
        """Return the first- and second-order moments of `item`, and the pairs' other items."""
        is_first, is_second = self._items == item
        pairs = np.flatnonzero(is_first != is_second)
        return np.flatnonzero(is_first & is_second), pairs, self._items[:, pairs].sum(axis=0) - item

    def _count_common_persons(self, responses: Responses) -> Floats:
        """Return the lower triangle of the (M, M) numbers of persons who have both moments."""
        patterns, counts = _count_missing_patterns(responses)
        common = np.zeros((len(self), len(self)), dtype=np.float32, order="F")
        rank_update = get_blas_funcs("syrk", dtype=np.float32)
        for rows in split_rows((len(patterns), len(self)), _MAX_BLOCK_ELEMENTS):
            has_first, has_second = (patterns[rows].take(items, 1) for items in self._items)
            factors = (has_first & has_second) * np.sqrt(counts[rows, None], dtype=np.float32)
            common = rank_update(1.0, factors.T, beta=1.0, c=common, lower=True, overwrite_c=True)
        return np.rint(common, out=common)


def _count_missing_patterns(responses: Responses) -> tuple[Bools, Ints]:
    """Return the distinct masks of answered items, and how many persons have each."""
    blocks = split_rows(responses.shape)
    packed = np.vstack([np.packbits(responses.take(rows).codes >= 0, axis=1) for rows in blocks])
    patterns, counts = np.unique(packed, axis=0, return_counts=True)
    return np.unpackbits(patterns, axis=1, count=responses.shape[1]).view(bool), counts
