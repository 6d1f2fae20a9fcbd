"""Information matrices of a block per item and a border of the parameters that items share.

Shapes: J items with up to W parameters each, S shared parameters, P parameters in all.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyirtq.calibration.information import invert_information
from pyirtq.core.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class ArrowLayout:
    """The indices of the parameters of each block and of the border."""

    blocks: Ints
    """(J, W), padded with −1."""
    shared: Ints
    """(S,)."""
    size: int

    def get_pairs(self) -> Ints:
        """Return the (2, n) row and column indices of the elements of the matrix."""
        within = np.reshape(
            np.broadcast_arrays(self.blocks[:, :, None], self.blocks[:, None]), (2, -1)
        )
        border = np.reshape(np.meshgrid(np.arange(self.size), self.shared), (2, -1))
        return np.hstack([within[:, within.min(axis=0) >= 0], border])

    def compute_inverse_diagonal(self, matrix: Any) -> Floats:
        """Return the (P,) diagonal of the inverse of the sparse `matrix`.

        A block that is not positive definite gets NaN, and its parameters count as known.
        """
        matrix, is_used = matrix.tocsr(), self.blocks >= 0
        rows, columns = np.broadcast_arrays(self.blocks[:, :, None], self.blocks[:, None])
        is_element = (rows >= 0) & (columns >= 0)
        identity = np.eye(self.blocks.shape[1])
        blocks = np.broadcast_to(identity, rows.shape).copy()
        if is_element.any():
            blocks[is_element] = matrix[rows[is_element], columns[is_element]]
        is_definite = np.linalg.eigvalsh(np.nan_to_num(blocks, posinf=0, neginf=0))[:, 0] > 0
        is_definite &= np.isfinite(blocks).all(axis=(1, 2)) & (np.linalg.det(blocks) > 0)
        blocks[~is_definite] = identity
        inverses = np.linalg.inv(blocks)
        block_variances = inverses.diagonal(axis1=1, axis2=2).copy()
        variances = np.full(self.size, np.nan)
        if len(self.shared):
            border = matrix[:, self.shared].toarray()
            cross = np.where((is_used & is_definite[:, None])[..., None], border[self.blocks], 0)
            solved = inverses @ cross
            schur_complement = border[self.shared] - np.einsum("jws,jwt->st", cross, solved)
            covariance, is_border_definite = invert_information(schur_complement)
            if covariance is not None and is_border_definite:
                variances[self.shared] = covariance.diagonal()
                block_variances += np.vecdot(solved @ covariance, solved)
        block_variances[~is_definite] = np.nan
        variances[self.blocks[is_used]] = block_variances[is_used]
        return variances


def make_arrow_layout(parameter_indices: Ints, extra_count: int) -> ArrowLayout:
    """Return the layout of the (J, W) `parameter_indices` and `extra_count` shared ones."""
    item_counts = np.bincount(parameter_indices[parameter_indices >= 0])
    is_shared = np.append(item_counts > 1, np.ones(extra_count, dtype=bool))
    blocks = np.where(is_shared[parameter_indices], -1, parameter_indices)
    return ArrowLayout(blocks, np.flatnonzero(is_shared), len(is_shared))
