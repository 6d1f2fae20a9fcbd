"""Information matrices of an EM calibration.

The parameters are the F free item parameters, followed by the groups' free means and SDs.

Shapes: n patterns in a block, Q nodes, T score terms.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
lazy from scipy.linalg import lapack
lazy from scipy.sparse import coo_array, csc_array, csr_array, vstack

from pyirtq.calibration.e_step import LogTables, compute_block_posterior
from pyirtq.calibration.em_map import EmMap, EmState
from pyirtq.calibration.factored_indicators import FactoredIndicators
from pyirtq.calibration.item_estimator import InformationBlocks, ScoreTerms
from pyirtq.calibration.response_blocks import ResponseBlock
from pyirtq.core.types import Array, Floats, Ints
from pyirtq.numerics.blocks import split_rows
from pyirtq.responses.blocks import Responses

MAX_STANDARD_ERROR = 99999.0

_MAX_GATHERED_ELEMENTS = 2**15
"""Two gathered arrays of this size fit in a core's L2 cache."""
_MAX_DEGREE = 8
_NEGLIGIBLE_VARIANCE_PROPORTION = 2e-3
"""The expansion ends with the first degree that adds less to the variance of every score."""
_MIN_NORM = 1e-7


class InformationEstimator:
    """Two estimates of the information at `state`, both including that of the priors.

    With the (2, n) row and column indices `pairs`, they are sparse matrices of those elements.
    """

    def __init__(self, em_map: EmMap, state: EmState, pairs: Ints | None = None) -> None:
        self._em_map, self._state = em_map, state
        self._tables = em_map.make_tables(state)
        free_moments = em_map.groups.free_moments
        self._size = em_map.items.free_count + int(free_moments.sum())
        moment_indices = em_map.items.free_count - 1 + free_moments.cumsum().reshape(-1, 2)
        self._products = _ScoreProducts(
            self._tables,
            em_map.groups.nodes,
            em_map.items.compute_score_terms(state.values),
            {
                group: (moment_indices[group, mask], self._compute_group_scores(group)[mask])
                for group, mask in enumerate(free_moments)
                if mask.any()
            },
            self._size,
            pairs,
        )

    def compute_cross_products(self) -> Any:
        """Return the sum of the outer products of the examinees' marginal scores."""
        priors = self._em_map.items.compute_prior_information(self._state.values)
        return self._add_blocks(self._sum_products(0), priors)

    def compute_observed(self) -> Any:
        """Return the negative Hessian: complete minus missing information (Louis, 1982)."""
        items, values = self._em_map.items, self._state.values
        expected = self._em_map.e_step.compute_counts(self._tables)
        blocks = items.compute_complete_information(values, expected.categories)
        blocks += items.compute_prior_information(values)
        for group, (indices, scores) in self._products.groups.items():
            counts = expected.examinees[group].sum() * self._state.distributions.weights[group]
            blocks.append(InformationBlocks(indices[None], (scores * counts @ scores.T)[None]))
        return self._add_blocks(-self._sum_covariances(), blocks)

    def _add_blocks(self, products: Floats, blocks: list[InformationBlocks]) -> Any:
        """Return the matrix of `products`, with `blocks` added."""
        elements: list[tuple[Array, ...]] = [
            np.broadcast_arrays(values, indices[:, :, None], indices[:, None])
            for indices, values in blocks
        ]
        if (pairs := self._products.pairs) is None:
            for values, *indices in elements:
                np.add.at(products, tuple(indices), values)
            return products
        values, *indices = (
            np.concatenate(arrays, axis=None)
            for arrays in zip((products, *pairs), *elements, strict=True)
        )
        return coo_array((values, tuple(indices)), shape=(self._size, self._size))

    def _compute_group_scores(self, group: int) -> Floats:
        """Return the (2, Q) derivatives of the log weights of `group` by its mean and its SD.

        The weights vary in the exponential family of θ and θ², which covers histograms too.
        """
        groups, weights = self._em_map.groups, self._state.distributions.weights[group]
        [(mean, sd)] = groups.compute_moments(weights[None])
        z = (groups.nodes - mean) / sd
        statistics = np.array([z, (z**2 - 1) / 2])
        covariance = np.nan_to_num(statistics * weights @ statistics.T)
        return np.asarray(np.linalg.pinv(covariance) @ statistics / sd)

    def _sum_covariances(self) -> Floats:
        """Return the sum of the posterior covariances of the examinees' scores.

        A posterior covariance is the sum of the outer products of the score's coefficients in the
        posterior's orthonormal polynomials. Scores are smooth in θ, so a few degrees suffice.
        All blocks stop at the same degree, so the result does not depend on the partitioning.
        """
        pairs, products = self._products.pairs, self._sum_products(1)
        diagonal = np.diag_indices(self._size) if pairs is None else pairs[0] == pairs[1]
        for degree in range(2, _MAX_DEGREE + 1):
            increment = self._sum_products(degree)
            products += increment
            if (increment[diagonal] <= _NEGLIGIBLE_VARIANCE_PROPORTION * products[diagonal]).all():
                break
        return products

    def _sum_products(self, degree: int) -> Floats:
        sum_block = partial(self._products.sum_block, degree=degree)
        return self._em_map.e_step.sum_over_blocks(sum_block, self._tables)


@dataclass(frozen=True, eq=False)
class _ScoreProducts:
    """The products of the examinees' scores, block by block. It holds no responses."""

    tables: LogTables
    nodes: Floats
    terms: ScoreTerms
    groups: dict[int, tuple[Ints, Floats]]
    """The (M,) parameter indices and the (M, Q) scores of each group with M free moments."""
    size: int
    pairs: Ints | None

    def sum_block(self, block: ResponseBlock, nodes: slice, *, degree: int) -> Floats:
        """Return the sum over `block` of the products of the scores' coefficients of `degree`."""
        terms, parameters = self._select_terms(block, nodes)
        group_scores: Floats = np.empty((0, terms.gradient.shape[1]))
        if block.group in self.groups:
            group_indices, scores = self.groups[block.group]
            parameters, group_scores = np.append(parameters, group_indices), scores[:, nodes]
        pairs = None
        if self.pairs is not None:
            local_index = np.full(self.size, -1)
            local_index[parameters] = np.arange(len(parameters))
            pair_mask = local_index[self.pairs].min(axis=0) >= 0
            pairs = local_index[self.pairs[:, pair_mask]]
        posterior = compute_block_posterior(block, self.tables, nodes)
        kernel = _compute_polynomial_kernel(posterior, self.nodes[nodes], degree)
        weights = kernel * np.sqrt(block.weights)[:, None]
        scores = _compute_scores(block, weights, terms, group_scores, len(parameters))
        products = _multiply_scores(scores, pairs)
        if len(parameters) == self.size:
            return products
        total = np.zeros((self.size, self.size) if pairs is None else len(pair_mask))
        total[np.ix_(parameters, parameters) if pairs is None else pair_mask] = products
        return total

    def _select_terms(self, block: ResponseBlock, nodes: slice) -> tuple[ScoreTerms, Ints]:
        """Return the terms of `block` in its local indices, and its parameters' global indices."""
        terms = self.terms
        local_category = np.full(len(self.tables.log_prob), -1)
        local_category[block.rows] = np.arange(len(local_category[block.rows]))
        mask = local_category[terms.category] >= 0
        parameters, local_parameter = np.unique(terms.parameter[mask], return_inverse=True)
        category, gradient = local_category[terms.category[mask]], terms.gradient[mask, nodes]
        return ScoreTerms(category, local_parameter, gradient), parameters


def _compute_polynomial_kernel(posterior: Floats, nodes: Floats, degree: int) -> Floats:
    """Return the (n, Q) `posterior` times each row's orthonormal polynomial of `degree`."""
    if not degree:
        return posterior
    root = np.sqrt(posterior)
    basis = [root]
    for _ in range(degree):
        vector = basis[-1] * nodes
        for previous in reversed(basis):
            vector -= np.vecdot(vector, previous)[:, None] * previous
        norm = np.linalg.norm(vector, axis=1, keepdims=True)
        basis.append(vector / np.where(norm > _MIN_NORM, norm, np.inf))
    return np.asarray(root * basis[-1])


def _compute_scores(
    block: ResponseBlock, weights: Floats, terms: ScoreTerms, group_scores: Floats, size: int
) -> Any:
    """Return the (size, n) scores of the patterns, summed over the nodes by `weights`."""
    item_size, group_rows = size - len(group_scores), group_scores @ weights.T
    if isinstance(block.indicators, FactoredIndicators):
        scores = np.empty((size, len(weights)))
        _fill_dense_scores(scores[:item_size], block.indicators.responses, weights, terms)
        scores[item_size:] = group_rows
        return scores
    item_rows = _compute_sparse_scores(block.indicators.matrix, weights, terms, item_size)
    return vstack([item_rows, csc_array(group_rows)], format="csr")


def _to_dense(matrix: Floats | csr_array[np.float64]) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _multiply_scores(scores: Any, pairs: Ints | None) -> Floats:
    """Return S Sᵀ of the dense or sparse `scores` S, or only its elements at `pairs`."""
    if pairs is None:
        products = scores @ scores.T
        return _to_dense(products)
    rows, columns = pairs
    products = np.empty(len(rows))
    # A shared parameter's row is dense, so it is multiplied with all other rows at once.
    is_shared = np.bincount(columns, minlength=scores.shape[0]) == scores.shape[0]
    shared = np.flatnonzero(is_shared)
    shared_rows = _to_dense(scores[shared])
    is_border = is_shared[columns]
    border = scores @ shared_rows.T
    products[is_border] = border[rows[is_border], shared.searchsorted(columns[is_border])]
    within = np.flatnonzero(~is_border)
    for chunk in split_rows((len(within), scores.size // max(scores.shape[0], 1)), 2**20):
        indices = within[chunk]
        products[indices] = (scores[rows[indices]] * scores[columns[indices]]).sum(axis=1)
    return products


def _fill_dense_scores(
    scores: Floats, responses: Responses, weights: Floats, terms: ScoreTerms
) -> None:
    categories, codes = responses.categories, np.ascontiguousarray(responses.codes.T)
    item = categories.item[terms.category]
    term_codes = categories.score[terms.category, None].astype(codes.dtype)
    membership = _make_membership_matrix(terms.parameter, len(scores))
    for persons in split_rows((len(weights), len(item))):
        by_term = terms.gradient @ weights[persons].T
        by_term *= codes[item, persons] == term_codes
        scores[:, persons] = membership @ by_term


def _compute_sparse_scores(indicators: Any, weights: Floats, terms: ScoreTerms, size: int) -> Any:
    by_term = (indicators @ _make_membership_matrix(terms.category, indicators.shape[1])).tocoo()
    for elements in split_rows((by_term.nnz, weights.shape[1]), _MAX_GATHERED_ELEMENTS):
        by_term.data[elements] = np.vecdot(
            weights.take(by_term.row[elements], axis=0),
            terms.gradient.take(by_term.col[elements], axis=0),
        )
    return (by_term.tocsr() @ _make_membership_matrix(terms.parameter, size).T).T


def _make_membership_matrix(rows: Ints, row_count: int) -> Any:
    """Return the sparse (`row_count`, T) matrix with a 1 in row `rows[t]` of each column t."""
    starts = np.arange(len(rows) + 1)
    return csc_array((np.ones(len(rows)), rows, starts), shape=(row_count, len(rows)))


def invert_information(information: Floats) -> tuple[Floats | None, bool]:
    """Return the inverse of `information` or None, and whether it is positive definite."""
    if not np.isfinite(information).all():
        return None, False
    factor, error_code = lapack.dpotrf(np.asarray(information, dtype=np.float64))
    if not error_code:
        upper, _ = lapack.dpotri(factor, overwrite_c=True)
        return upper + np.triu(upper, 1).T, True
    try:
        return np.linalg.inv(information), False
    except np.linalg.LinAlgError:
        return None, False


def compute_standard_errors(variances: Floats) -> Floats:
    """Return the square roots of `variances`, with irtQ's 99999 for larger or undefined ones."""
    return np.fmin(np.sqrt(variances), MAX_STANDARD_ERROR)
