"""Asymptotic covariances of item parameter estimates, from the parameters alone."""

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_float_array,
    check_positions,
    make_numbered_names,
    make_unique,
    recycle_values,
)
from pyirtq.core.errors import ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.tables import to_frame
from pyirtq.core.types import Floats, Ints, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank, ItemGroup, match_models
from pyirtq.irt.item_table import is_dichotomous, parse_model_names
from pyirtq.irt.models import PARTIAL_CREDIT, compute_powers
from pyirtq.irt.parse import Fitted, check_result_size, parse_item_bank, parse_prior
from pyirtq.irt.quadrature import Quadrature

_MIN_EIGENVALUE = 1e-13


class ItemCovariances(Result):
    """The result of `covirt`.

    Attributes
    ----------
    cov : dict of pandas.DataFrame
        By item id, the covariance matrix of the free parameters.
    se : dict of pandas.Series
        By item id, their standard errors.
    """

    matrices_in_r = ("cov",)

    cov: dict[str, pd.DataFrame]
    se: dict[str, pd.Series[float]]


@public
def covirt(
    x: TableLike | Fitted,
    D: float = 1,
    nstd: VectorLike = 1000,
    pcm_loc: VectorLike = None,
    norm_prior: VectorLike = (0, 1),
    nquad: int = 41,
    weights: TableLike = None,
) -> ItemCovariances:
    """Compute the asymptotic covariances of item parameter estimates, given known abilities.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt` or `est_item`, which supplies `D`.
    D : float
        The scaling constant.
    nstd : float or vector
        The number of examinees, for all items or for each.
    pcm_loc : vector, optional
        The positions, from 1, of the GPCM items whose slope is fixed.
    norm_prior : (float, float)
        Mean and standard deviation of the normal ability distribution.
    nquad : int
        The number of its Gauss–Hermite nodes.
    weights : table, optional
        Nodes and weights to use instead, as from `gen_weight`.

    Returns
    -------
    ItemCovariances
        `cov` and `se`, each by item id. An item with singular information gets NaN.

    Examples
    --------
    >>> from pyirtq import covirt, shape_df
    >>> item = shape_df(par_prm={"a": 1.2, "d": [[-1, 0, 1]]}, cats=4, model="GRM")
    >>> covirt(item, nstd=1000).se["V1"].round(3).to_dict()
    {'par.1': 0.073, 'par.2': 0.079, 'par.3': 0.058, 'par.4': 0.079}
    """
    bank = parse_item_bank(x, D)
    sizes = recycle_values(check_float_array(nstd, "nstd", above=0), "nstd", len(bank))
    starts, stops = _find_free_parameters(x, bank, check_positions(pcm_loc, "pcm_loc", len(bank)))
    prior = parse_prior(weights, norm_prior, nquad)
    check_result_size(int((bank.cats**2).sum()) * len(prior.nodes), "x")

    ids = make_unique(bank.ids.tolist())
    cov, se = dict.fromkeys(ids, pd.DataFrame()), dict.fromkeys(ids, pd.Series(dtype=float))
    singular: list[int] = []
    for group in bank.groups:
        information = _compute_fisher_information(group, bank.D, prior)
        for start, stop in set(zip(starts[group.items], stops[group.items], strict=True)):
            selected = (starts[group.items] == start) & (stops[group.items] == stop)
            items, free = group.items[selected], slice(start, stop)
            matrices = (
                _invert_matrices(information[selected, free, free]) / sizes[items, None, None]
            )
            errors = np.sqrt(matrices.diagonal(axis1=1, axis2=2))
            names = pd.Index(make_numbered_names("par.", stop - start, start=start + 1))
            for item, matrix, error in zip(items, matrices, errors, strict=True):
                cov[ids[item]] = pd.DataFrame(matrix, index=names, columns=names, copy=False)
                se[ids[item]] = pd.Series(error, index=names, copy=False)
            singular += items[np.isnan(errors[:, 0])].tolist()
    if singular:
        warn(
            t"The information of item {format_values(bank.ids[sorted(singular)])} is singular, so "
            t"its covariances are NA. Check its slope, or increase `nquad`.",
            ResultWarning,
        )
    return ItemCovariances(cov=cov, se=se)


def _compute_fisher_information(group: ItemGroup, D: float, prior: Quadrature) -> Floats:
    """Return the (n, P, P) expected information per examinee about par.1, par.2, ..."""
    guessing = [group.guessing] if group.model.has_guessing else []
    parameters = np.hstack([group.slope, *group.thresholds, *guessing])
    counts = prior.weights * group.compute_probabilities(prior.nodes)
    powers = compute_powers(prior.nodes)
    information = group.model.compute_threshold_derivatives(parameters, powers, counts).information
    information[:, 0] *= D
    information[:, :, 0] *= D
    return information


def _find_free_parameters(x: TableLike, bank: ItemBank, fixed_slope: Ints) -> tuple[Ints, Ints]:
    """Return the (J,) start and stop indices of each item's free parameters."""
    is_fixed = match_models(bank.models, lambda model: model.has_common_slope)
    if len(fixed_slope):
        is_partial_credit = bank.models == PARTIAL_CREDIT.name
        if not isinstance(x, Fitted):
            # In `bank`, a polytomous item with two categories is a 2PLM item.
            declared = parse_model_names(to_frame(x, "x").iloc[:, 2], "x[model]", keep_drm=True)
            is_partial_credit |= (bank.cats == 2) & ~is_dichotomous(declared)
        is_fixed[fixed_slope] |= is_partial_credit[fixed_slope]
    return is_fixed.astype(np.intp), bank.cats + bank.has_guessing


def _invert_matrices(information: Floats) -> Floats:
    """Invert (n, P, P) `information`; return NaN where its correlation matrix is singular."""
    scale = information.diagonal(axis1=1, axis2=2) ** -0.5
    scales = scale[:, :, None] * scale[:, None, :]
    standardized = information * scales
    standardized[~np.isfinite(standardized).all(axis=(1, 2))] = 0
    values, vectors = np.linalg.eigh(standardized)
    values[values[:, 0] < _MIN_EIGENVALUE] = np.nan
    return np.asarray((vectors / values[:, None, :]) @ vectors.mT * scales)
