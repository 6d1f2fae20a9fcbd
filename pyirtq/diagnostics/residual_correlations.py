"""The correlations of item residuals over the examinees who answered both items.

Shapes: N persons, of whom a chunk has n; J items.
"""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import coo_array

from pyirtq.core.types import Floats, Ints
from pyirtq.diagnostics.samples import MIN_PERSON_COUNT
from pyirtq.diagnostics.score_residuals import MIN_VARIANCE, make_scored_blocks
from pyirtq.irt.bank import ItemBank
from pyirtq.numerics.blocks import sum_blocks
from pyirtq.residuals.blocks import is_mostly_missing
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED, to_codes

_MIN_RESPONSES_PER_CHUNK = 2**17
_MAX_SPARSE_DENSITY = 0.05
"""Below this proportion of answered cells, sparse products of two response matrices are faster."""


class ResidualCorrelations(NamedTuple):
    """(J, J) matrices."""

    n: Ints
    correlation: Floats
    """NaN for a pair with too few persons, or with a constant residual."""
    z: Floats
    """The covariance over a standard error that does not assume normal residuals."""


def correlate_residuals(
    bank: ItemBank, responses: Responses, theta: Floats, frequencies: Floats
) -> ResidualCorrelations:
    """Correlate the item scores minus their expectations at `theta`, omitting its NaN."""
    is_included = (responses.n_answered > 1) & ~np.isnan(theta)
    theta, frequencies = np.where(is_included, theta, 0), frequencies * is_included
    # Each chunk also writes several (J, J) matrices, so many items need more rows per chunk.
    chunks = responses.split_by_answers(max(_MIN_RESPONSES_PER_CHUNK, 4 * len(bank) ** 2))
    totals = sum_blocks(
        lambda rows: _sum_products(bank, responses.take(rows), theta[rows], frequencies[rows]),
        chunks,
    )
    n, sums, squares, products, squared_products = np.broadcast_arrays(*totals)
    covariation, variation = products - sums * sums.T / n, squares - sums**2 / n
    variation[(n < MIN_PERSON_COUNT) | (variation < n * MIN_VARIANCE)] = np.nan
    correlation = (covariation / np.sqrt(variation * variation.T)).clip(-1, 1)
    z = covariation / np.sqrt(squared_products)
    return ResidualCorrelations(n.round().astype(np.intp), correlation, z)


def _sum_products(
    bank: ItemBank, responses: Responses, theta: Floats, frequencies: Floats
) -> tuple[Any, ...]:
    """Return the sums of 1, d, d², d e and d² e² for the residuals d and e of each item pair."""
    density = responses.n_answered.mean() / len(bank)
    is_sparse = 0 < density < _MAX_SPARSE_DENSITY
    if density and is_mostly_missing(responses):
        matrices = _compute_sparse_residuals(bank, responses, theta)
        residuals, answered = (m.tocsr() if is_sparse else m.toarray() for m in matrices)
    else:
        residuals, answered = _compute_dense_residuals(bank, responses, theta)
    squares = residuals * residuals
    # With the root of a frequency in both factors, the products stay symmetric, and so faster.
    roots = np.sqrt(frequencies)
    residuals *= roots
    squares *= roots
    sums: list[Any]
    if responses.is_complete:
        sums = [frequencies.sum(), residuals @ roots[:, None], squares @ roots[:, None]]
    else:
        answered = answered * roots
        sums = [matrix @ answered.T for matrix in (answered, residuals, squares)]
    sums += [residuals @ residuals.T, squares @ squares.T]
    return tuple(matrix.toarray() if is_sparse else matrix for matrix in sums)


def _compute_dense_residuals(
    bank: ItemBank, responses: Responses, theta: Floats
) -> tuple[Any, Any]:
    """Return the (J, n) residuals, with 0 for missing responses, and the mask of the responses."""
    scores = np.ascontiguousarray(to_codes(responses.storage).T)
    answered = scores != UNANSWERED
    residuals = bank.compute_expected_scores(theta)
    np.subtract(scores, residuals, out=residuals)
    if not responses.is_complete:
        residuals *= answered
    return residuals, answered


def _compute_sparse_residuals(
    bank: ItemBank, responses: Responses, theta: Floats
) -> tuple[Any, Any]:
    """Return what `_compute_dense_residuals` does, as sparse matrices."""
    triplets = []
    for block in make_scored_blocks(bank, responses, theta):
        values = block.scores - block.items.compute_expected_scores(theta[block.persons])
        arrays = np.broadcast_arrays(values, block.items.items[:, None], block.persons)
        triplets.append([array[block.scores != UNANSWERED] for array in arrays])
    elements, items, persons = map(np.concatenate, zip(*triplets, strict=True))
    shape = (len(bank), len(responses))
    residuals = coo_array((elements, (items, persons)), shape=shape)
    return residuals, coo_array((np.ones(len(elements), dtype=bool), residuals.coords), shape=shape)
