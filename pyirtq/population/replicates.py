"""The replicate weights of a complex sample: jackknife zones or published weight columns.

Shapes: N rows of `pv_data`, n of them in one draw, R replicates, F features.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array, diags_array

from pyirtq.core.checks import (
    check_choice,
    check_float,
    check_float_array,
    check_settings,
    check_unique,
    to_str,
    to_str_list,
)
from pyirtq.core.config import get_config
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.tables import factorize_ids, select_column
from pyirtq.core.types import Floats, Ints, VectorLike

type ReplicateMethod = Literal["JK2", "JK2-full", "BRR", "Fay"]

REPLICATE_METHODS: tuple[ReplicateMethod, ...] = ("JK2", "JK2-full", "BRR", "Fay")
_JK2_KEYS = ("PSU", "repInd")


@dataclass(frozen=True)
class DesignColumns:
    """The arguments that describe the sampling design of `pv_data`."""

    jk2: object = None
    replicate_weights: VectorLike = None
    replicate_method: ReplicateMethod | None = None
    fay_factor: float = 0.5

    def list_labels(self) -> list[str]:
        """Return the labels of the columns that the design uses."""
        zone_labels = check_settings(self.jk2, "jk2", _JK2_KEYS).values()
        if self.replicate_weights is None:
            return list(map(to_str, zone_labels))
        return to_str_list(self.replicate_weights, "replicate_weights")


@dataclass(frozen=True, eq=False)
class ReplicateDesign:
    """The replicates of a sample. A variance is `scale` times the sum of squared deviations."""

    weight_changes: Any
    """(N, R) dense or sparse: each replicate weight over the full-sample weight, minus 1."""
    scale: float
    description: str

    def compute_means(self, rows: Ints, weights: Floats, features: Any) -> Floats:
        """Return the (R, F) replicate means of the (n, F) `features` of `rows`.

        `weights` sum to 1. A replicate that gives `rows` no weight has NaN means.
        """
        changes = self.weight_changes[rows].T
        sums = changes @ (diags_array(weights) @ features) + weights @ features
        totals = 1 + changes @ weights
        return np.asarray(sums / np.where(totals > 1e-12, totals, np.nan)[:, None])


def parse_design(
    frame: pd.DataFrame, weights: Floats, columns: DesignColumns
) -> ReplicateDesign | None:
    """Return the design that `columns` describe, or None. `weights` are the (N,) full weights."""
    if columns.replicate_weights is not None:
        if columns.jk2 is not None:
            raise InputError(t"`jk2` and `replicate_weights` are two designs; pass only one.")
        return _parse_replicate_weights(frame, weights, columns)
    if columns.replicate_method is not None:
        raise InputError(t"`replicate_method` needs `replicate_weights`, the weight columns.")
    return None if columns.jk2 is None else _parse_zones(frame, weights, columns.jk2)


def _parse_zones(frame: pd.DataFrame, weights: Floats, jk2: object) -> ReplicateDesign:
    labels = check_settings(jk2, "jk2", _JK2_KEYS)
    if len(labels) < len(_JK2_KEYS):
        raise InputError(t"`jk2` needs the keys 'PSU' and 'repInd', each with a column name.")
    zones, zone_ids = factorize_ids(frame, labels["PSU"], "jk2", "pv_data")
    name = f"pv_data[{to_str(labels['repInd'])!r}]"
    halves = check_float_array(select_column(frame, labels["repInd"], "jk2"), name)
    if (invalid_mask := (halves != 0) & (halves != 1)).any():
        raise InputError(
            t"`{name}` has {halves[invalid_mask][0]:g} in row {invalid_mask.argmax() + 1}; "
            t"code the two halves of each zone of `jk2` as 0 and 1."
        )
    has_half = np.zeros((len(zone_ids), 2), dtype=bool)
    has_half[zones[weights > 0], halves[weights > 0].astype(np.intp)] = True
    if (unpaired_mask := has_half.sum(axis=1) == 1).any():
        raise InputError(
            t"`jk2` has zones with only one half: {format_values(zone_ids[unpaired_mask])}. Every "
            t"zone needs respondents with repInd 0 and with repInd 1; merge it with another zone."
        )
    # TIMSS and PIRLS double the half with the indicator 1; eatPrep doubles the other one.
    doubled_half = 0 if get_config()["r_defaults"] else 1
    changes = np.where(halves == doubled_half, 1.0, -1.0)
    matrix = csr_array((changes, zones, np.arange(len(frame) + 1)), (len(frame), len(zone_ids)))
    return ReplicateDesign(matrix, 1.0, f"JK2 with {len(zone_ids)} zones")


def _parse_replicate_weights(
    frame: pd.DataFrame, weights: Floats, columns: DesignColumns
) -> ReplicateDesign:
    labels = columns.list_labels()
    check_unique(labels, "replicate_weights")
    if len(labels) < 2:
        raise InputError(t"`replicate_weights` has {len(labels)} column(s); give at least two.")
    if columns.replicate_method is None:
        raise InputError(
            t"`replicate_weights` needs `replicate_method`, one of "
            t"{format_values(REPLICATE_METHODS)}; the study's technical report states it."
        )
    method = check_choice(columns.replicate_method, "replicate_method", REPLICATE_METHODS)
    fay_factor = check_float(columns.fay_factor, "fay_factor", minimum=0, below=1)
    scale = {
        "JK2": 1.0,
        "JK2-full": 0.5,
        "BRR": 1 / len(labels),
        "Fay": 1 / (len(labels) * (1 - fay_factor) ** 2),
    }[method]

    changes = np.zeros((len(frame), len(labels)))
    for index, label in enumerate(labels):
        column = select_column(frame, label, "replicate_weights")
        replicate = check_float_array(column, f"pv_data[{label!r}]", minimum=0)
        _check_replicate_total(replicate, weights, label)
        np.divide(replicate - weights, weights, out=changes[:, index], where=weights > 0)
    return ReplicateDesign(changes, scale, f"{method} with {len(labels)} replicates")


def _check_replicate_total(replicate: Floats, weights: Floats, label: str) -> None:
    """Raise if the replicate cannot derive from `weights`, which would inflate every variance."""
    shared_mask = (replicate > 0) & (weights > 0)
    ratios = replicate[shared_mask] / weights[shared_mask]
    if not len(ratios) or not 1 / 3 < np.median(ratios) < 3:
        raise InputError(
            t"Column {format_value(label)} of `replicate_weights` is not on the scale of "
            t"`weight_col`. Pass the full-sample weight that the replicate weights derive from."
        )
