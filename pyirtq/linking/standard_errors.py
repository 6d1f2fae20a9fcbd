"""Standard errors of the linking constants and of the anchors' displacements.

Every method solves Σ_j W_j' r_j = 0, where r_j is anchor j's difference between the two forms in
M features: curves on the grid, or moments of its parameters. Linearizing that equation gives the
delta method and a jackknife that needs no refit.

Shapes: J anchors, M features, W columns par.1, par.2, ..., P free parameters of a fit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy from scipy.sparse import coo_array

from pyirtq.core.types import Bools, Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import get_parameter_values, make_item_bank
from pyirtq.linking.anchors import AnchorEstimates
from pyirtq.linking.transformation import Criterion

_STEP = 1e-6
_MIN_JACKKNIFE_ANCHORS = 3


@dataclass(frozen=True, eq=False)
class LinkErrors:
    """(2,) standard errors of A and B, NaN where they are not estimable."""

    total: Floats
    sampling: Floats
    jackknife: Floats
    displacement: Floats
    """(J,) the sampling error of each anchor's displacement."""


def compute_link_errors(
    criterion: Criterion,
    new: AnchorEstimates,
    base: AnchorEstimates,
    used_mask: Bools,
    constants: tuple[float, float],
) -> LinkErrors:
    """Return the errors of the `constants` A and B that the anchors in `used_mask` gave."""
    A, B = constants
    features = criterion.compute_features(new.bank.rescale(A, B))
    shifted = (new.bank.rescale(A * (1 + _STEP), B), new.bank.rescale(A, B + _STEP))
    jacobian = np.stack([criterion.compute_features(bank) - features for bank in shifted], axis=2)
    jacobian *= used_mask[:, None, None] / (_STEP * np.array([A, 1]))
    weights = jacobian if criterion.is_by_item else jacobian.sum(axis=0) * used_mask[:, None, None]
    # (J, 2, M): the change of A and B per unit of each anchor's residuals.
    influence = -_invert_2x2((weights.mT @ jacobian).sum(axis=0)) @ weights.mT
    leverage = -influence @ jacobian

    def compute_effects(bank: ItemBank) -> Floats:
        """Return (J, 3) each anchor's terms of A and B, and its mean threshold."""
        terms = np.matvec(influence, criterion.compute_features(bank))
        return np.column_stack([terms, bank.mean_thresholds])

    count = int(used_mask.sum())
    factor = (count - 1) / count if count >= _MIN_JACKKNIFE_ANCHORS else np.nan
    residuals = (features - criterion.compute_features(base.bank)) * used_mask[:, None]
    changes = _compute_deletion_changes(jacobian, residuals, criterion.is_by_item)
    jackknife = factor * (changes**2).sum(axis=0)

    forms = ((new, lambda bank: compute_effects(bank.rescale(A, B))), (base, compute_effects))
    covariances = [
        _propagate_covariance(form, function)
        for form, function in forms
        if form.covariance is not None
    ]
    if not covariances:
        unknown = np.full(len(used_mask), np.nan)
        return LinkErrors(np.sqrt(jackknife), np.full(2, np.nan), np.sqrt(jackknife), unknown)
    covariance = np.sum(covariances, axis=0)
    sampling = covariance[:, :2, :, :2].sum(axis=(0, 2)).diagonal()
    # The jackknife includes part of the sampling error, which must not count twice.
    inflation = _invert_2x2(np.eye(2) - leverage)
    centered = _compute_contrast_variances(
        covariance, np.pad(inflation, [(0, 0), (0, 0), (0, 1)]), -inflation @ leverage
    )
    excess = np.fmax(jackknife - factor * centered.sum(axis=0), 0)
    by_constants = np.column_stack([new.bank.mean_thresholds, np.ones(len(used_mask))])
    displacement = _compute_contrast_variances(
        covariance, np.tile([0.0, 0, 1], (len(used_mask), 1, 1)), by_constants[:, None]
    )
    variances = (sampling + excess, sampling, jackknife, displacement[:, 0])
    return LinkErrors(*(np.sqrt(np.maximum(variance, 0)) for variance in variances))


def _compute_deletion_changes(jacobian: Floats, residuals: Floats, is_by_item: bool) -> Floats:
    """Return the (J, 2) Gauss–Newton steps of A and B after deleting each anchor.

    `jacobian` is (J, M, 2) and `residuals` is (J, M).
    """
    if not is_by_item:
        jacobian, residuals = jacobian.sum(axis=0) - jacobian, residuals.sum(axis=0) - residuals
    hessian, gradient = jacobian.mT @ jacobian, np.vecmat(residuals, jacobian)
    if is_by_item:
        hessian, gradient = hessian.sum(axis=0) - hessian, gradient.sum(axis=0) - gradient
    return np.asarray(-np.matvec(_invert_2x2(hessian), gradient))


def _invert_2x2(matrices: Floats) -> Floats:
    """Invert (..., 2, 2) `matrices`; singular ones give NaN or infinite values."""
    (a, b), (c, d) = np.moveaxis(matrices, (-2, -1), (0, 1))
    inverses: Floats = np.array([[d, -b], [-c, a]]) / (a * d - b * c)
    return np.moveaxis(inverses, (0, 1), (-2, -1))


def _propagate_covariance(
    form: AnchorEstimates, compute_effects: Callable[[ItemBank], Floats]
) -> Floats:
    """Return the (J, 3, J, 3) covariance of `compute_effects`, whose rows depend on one item."""
    bank, values = form.bank, get_parameter_values(form.bank)
    effects = compute_effects(bank)
    gradients = np.zeros((*form.positions.shape, effects.shape[1]))
    for column in np.flatnonzero((form.positions >= 0).any(axis=0)):
        shifted = values + _STEP * (np.arange(values.shape[1]) == column)
        shifted_bank = make_item_bank(bank.ids, bank.models, bank.cats, shifted, bank.D, "x")
        gradients[:, column] = (compute_effects(shifted_bank) - effects) / _STEP
    item, column, effect = np.nonzero((form.positions >= 0)[:, :, None] & (gradients != 0))
    covariance = np.asarray(form.covariance)
    jacobian = coo_array(
        (
            gradients[item, column, effect],
            (item * effects.shape[1] + effect, form.positions[item, column]),
        ),
        shape=(effects.size, len(covariance)),
    ).tocsr()
    return np.asarray(jacobian @ (jacobian @ covariance).T).reshape(effects.shape * 2)


def _compute_contrast_variances(covariance: Floats, by_item: Floats, by_total: Floats) -> Floats:
    """Return (J, K) variances of combinations of an anchor's effects and of the errors of A and B.

    `by_item` (J, K, 3) and `by_total` (J, K, 2) are the coefficients.
    """
    cross = covariance[:, :, :, :2].sum(axis=2)
    return np.asarray(
        np.einsum("jka,jab,jkb->jk", by_item, np.einsum("jajb->jab", covariance), by_item)
        + 2 * np.einsum("jka,jab,jkb->jk", by_item, cross, by_total)
        + np.einsum("jka,ab,jkb->jk", by_total, cross[:, :2].sum(axis=0), by_total)
    )
