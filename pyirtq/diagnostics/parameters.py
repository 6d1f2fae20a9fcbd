"""Which parameters a calibration estimated."""

from typing import Any, NamedTuple

import numpy as np

from pyirtq.calibration.results import EstItem, EstMg
from pyirtq.core.types import Bools, Ints
from pyirtq.irt.bank import ItemBank, match_models
from pyirtq.irt.item_table import get_parameter_values

FIXED = -1


class DistributionParameters(NamedTuple):
    """What was estimated of the G ability distributions."""

    free_mask: Bools
    """(G,) the mean and the variance."""
    free_variance_mask: Bools
    """(G,) the variance; with `estimate_variance`, that of every group."""
    is_histogram: bool
    """Whether every group's weights were estimated."""


def index_item_parameters(bank: ItemBank, fit: Any = None) -> Ints:
    """Return each value's (J, W) index among the estimates of `fit`, or `FIXED`.

    The columns are par.1, par.2, ...; the items with a common slope share its index. Without `fit`,
    every parameter of the item models is an estimate.
    """
    width = get_parameter_values(bank).shape[1]
    free_mask = np.arange(width) < (bank.cats + bank.has_guessing)[:, None]
    shares_slope = match_models(bank.models, lambda model: model.has_common_slope)
    if fit is not None:
        is_listed = np.zeros(free_mask.shape, dtype=bool)
        if fit.pos_par is not None:
            positions = fit.pos_par.filter(like="par.").to_numpy(dtype=float)[:, :width]
            if isinstance(fit, EstItem):
                positions = positions[np.atleast_1d(fit.n_response) > 0]
            is_listed[:, : positions.shape[1]] = ~np.isnan(positions)
        free_mask &= is_listed
        # `pos.par` lists the common slope once, at its first item.
        shares_slope &= free_mask.any(axis=1) & free_mask[shares_slope, 0].any()
    repeats = np.flatnonzero(shares_slope)[1:]
    free_mask[repeats, 0] = False
    indices = np.where(free_mask, free_mask.cumsum().reshape(free_mask.shape) - 1, FIXED)
    indices[repeats, 0] = indices[shares_slope.argmax(), 0]
    return indices


def find_distribution_parameters(fit: Any, item_indices: Ints) -> DistributionParameters:
    """Return the distribution parameters of an `est_irt` or `est_mg` fit with `item_indices`."""
    tables = fit.group_par.values() if isinstance(fit, EstMg) else [fit.group_par]
    weights = next(iter(fit.weights.values())) if isinstance(fit, EstMg) else fit.weights
    mean_errors = np.array([table.iloc[1, 0] for table in tables], dtype=float)
    free_mask = ~np.isnan(mean_errors)
    extra_count = fit.npar_est - (item_indices.max() + 1) - 2 * free_mask.sum()
    reference_count = len(free_mask) - free_mask.sum()
    is_histogram = bool(extra_count > reference_count)
    # A histogram adds a weight per node, less one each for its sum, mean and variance.
    variance_count = extra_count - is_histogram * len(free_mask) * (len(weights) - 3)
    return DistributionParameters(
        free_mask, free_mask | (variance_count == reference_count), is_histogram
    )
