"""The items that two calibrations share, matched by id.

Shapes: J anchors, W columns par.1, par.2, ..., P free parameters of a fit.
"""

from dataclasses import dataclass
from typing import TypeGuard

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_unique, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.messages import MessageLike, format_values
from pyirtq.core.types import Array, Bools, Floats, Ints, VectorLike
from pyirtq.irt.bank import ItemBank, match_models
from pyirtq.irt.models import MODELS
from pyirtq.irt.parse import Fitted

DEFAULT_MIN_ANCHORS = 3
MAX_THRESHOLD_SE = 1.0
"""Beyond this standard error, even a displacement that distorts the link is not significant."""


@dataclass(frozen=True, eq=False)
class AnchorEstimates:
    """The anchors in one calibration, and the covariance of their parameters if it is known."""

    bank: ItemBank
    positions: Ints
    """(J, W) indices in `covariance`; −1 for a parameter that was not estimated."""
    covariance: Floats | None


def match_anchors(
    new: ItemBank, base: ItemBank, anchors: VectorLike, min_count: int
) -> tuple[ItemBank, ItemBank]:
    """Return the anchors of both forms, in the order of `new`."""
    check_unique(new.ids.tolist(), "new[id]")
    check_unique(base.ids.tolist(), "base[id]")
    base_indices = {name: index for index, name in enumerate(base.ids)}
    shared = base_indices.keys() & set(new.ids)
    requested = shared if anchors is None else set(to_str_list(anchors, "anchors"))
    if missing := sorted(requested - shared):
        raise InputError(
            t"`anchors` has {format_values(missing)}; give ids that are in both forms."
        )
    if len(requested) < min_count:
        actual = f"only the anchor {format_values(sorted(requested))}" if requested else "no anchor"
        raise InputError(
            t"There is {actual}, but `min_anchors` is {min_count}: `new` has the ids "
            t"{format_values(new.ids, 3)}, `base` has {format_values(base.ids, 3)}. Give common "
            t"items the same id in both, and in `anchors`."
        )
    new = new.take(np.array([name in requested for name in new.ids]))
    base = base.take(np.array([base_indices[name] for name in new.ids]))
    model_differs = [
        MODELS[a].general_model is not MODELS[b].general_model
        for a, b in zip(new.models, base.models, strict=True)
    ]
    check_anchors(
        (new.cats != base.cats) | model_differs,
        new.ids,
        "has other categories or another kind of model",
    )
    return new, base


def check_anchors(
    invalid_mask: Bools, ids: Array, reason: str, alternative: MessageLike = ""
) -> None:
    """Raise `InputError` that names the `ids` in `invalid_mask` and the `reason`."""
    if invalid_mask.any():
        raise InputError(
            t"Anchor {format_values(ids[invalid_mask])} {reason} in one form. Correct it"
            t"{alternative}, or name the other common items in `anchors`."
        )


def find_imprecise_anchors(
    anchors: ItemBank,
    *forms: object,
    max_se: float = MAX_THRESHOLD_SE,
    min_count: int = DEFAULT_MIN_ANCHORS,
) -> Bools:
    """Return a mask of the `anchors` with a threshold SE above `max_se` in a fit among `forms`.

    The mask is all False if it would leave fewer than `min_count` anchors.
    """
    imprecise_mask = np.zeros(len(anchors), dtype=bool)
    for fit in filter(_has_covariance, forms):
        positions = _get_positions(anchors, fit)[:, 1:]
        is_threshold = np.arange(positions.shape[1]) < anchors.cats[:, None] - 1
        item, column = np.nonzero(is_threshold & ~np.isnan(positions))
        variances = np.diagonal(fit["covariance"])[positions[item, column].astype(np.intp) - 1]
        imprecise_mask[item[~(np.sqrt(variances) <= max_se)]] = True
    return imprecise_mask & (np.count_nonzero(~imprecise_mask) >= min_count)


def attach_covariance(bank: ItemBank, x: object) -> AnchorEstimates:
    """Return the anchors `bank` with their covariance in `x`, if `x` is a fit that has one."""
    unknown = AnchorEstimates(bank, np.empty((len(bank), 0), dtype=np.intp), None)
    if not _has_covariance(x):
        return unknown
    positions = _get_positions(bank, x)
    is_free = ~np.isnan(positions)
    used, inverse = np.unique(positions[is_free].astype(np.intp) - 1, return_inverse=True)
    covariance = np.asarray(x["covariance"])[np.ix_(used, used)]
    if not (len(used) and np.isfinite(covariance).all() and (covariance.diagonal() > 0).all()):
        return unknown
    indices = np.full(positions.shape, -1)
    indices[is_free] = inverse
    return AnchorEstimates(bank, indices, covariance)


def _has_covariance(x: object) -> TypeGuard[Fitted]:
    return isinstance(x, Fitted) and x.get("covariance") is not None


def _get_positions(anchors: ItemBank, fit: Fitted) -> Floats:
    """Return the (J, W) 1-based positions in the covariance of `fit`; NaN if not estimated."""
    table = fit["pos.par"]
    positions = table.iloc[:, 3:].to_numpy(dtype=float, na_value=np.nan, copy=True)
    # Only the first item with the common slope has its position.
    has_common_slope = match_models(table["model"].to_numpy(), lambda model: model.has_common_slope)
    positions[has_common_slope, 0] = np.fmax.reduce(positions[has_common_slope, 0], initial=np.nan)
    return np.asarray(
        positions[pd.Index(table["id"].astype(str)).get_indexer(pd.Index(anchors.ids))]
    )
