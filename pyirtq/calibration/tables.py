"""The item tables of a calibration result."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import MIN_PARAMETER_COLUMNS, make_item_table


class ItemEstimates(NamedTuple):
    """(J, W) arrays laid out as par.1, par.2, ..., with NaN where an item has no such parameter."""

    values: Floats
    errors: Floats
    positions: Floats
    """One-based indices into the covariance matrix."""


def make_estimates(
    bank: ItemBank, values: Floats, free_mask: Bools, errors: Floats | None
) -> ItemEstimates:
    """Return `values` with the free parameters' standard `errors` scattered to `free_mask`."""
    estimates = ItemEstimates(values.copy(), *np.full((2, *values.shape), np.nan))
    estimates.values[(bank.cats == 2) & ~bank.has_guessing, 2] = np.nan
    estimates.positions[free_mask] = np.arange(1, free_mask.sum() + 1)
    if errors is not None:
        estimates.errors[free_mask] = errors
    return estimates


def make_item_tables(
    bank: ItemBank, estimates: ItemEstimates, items: Ints | slice = slice(None)
) -> dict[str, Any]:
    """Return the components `estimates`, `par_est` and `se_est` of `items`.

    The tables have the columns of the whole `bank`.
    """
    descriptors = bank.ids[items], bank.cats[items], bank.models[items]
    columns = dict(zip(("id", "cats", "model"), descriptors, strict=True))
    for index in range(estimates.values.shape[1]):
        columns[f"par.{index + 1}"] = estimates.values[items, index]
        columns[f"se.{index + 1}"] = estimates.errors[items, index]
    par_est = make_item_table(*descriptors, _trim_columns(estimates.values)[items])
    par_est.attrs["D"] = bank.D
    return {
        "estimates": pd.DataFrame(columns),
        "par_est": par_est,
        "se_est": make_item_table(*descriptors, _trim_columns(estimates.errors)[items]),
    }


def make_position_table(bank: ItemBank, estimates: ItemEstimates) -> pd.DataFrame:
    """Return the component `pos_par`."""
    return make_item_table(bank.ids, bank.cats, bank.models, _trim_columns(estimates.positions))


def _trim_columns(values: Floats) -> Floats:
    """Drop the trailing all-NaN columns of `values`, unless all after the first are NaN."""
    nonempty = np.flatnonzero(~np.isnan(values[:, 1:]).all(axis=0))
    return values[:, : max(nonempty[-1] + 2, MIN_PARAMETER_COLUMNS)] if len(nonempty) else values
