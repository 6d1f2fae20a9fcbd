"""Base classes of the results of the item descriptor matching (IDM) methods."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pyirtq.core.types import Floats
from pyirtq.cuts.idm.panel import sort_ratings
from pyirtq.cuts.ratings import Ratings
from pyirtq.cuts.result import ResampledCuts

_VECTOR_DTYPES = {"boundaries": float, "cut_labels": object, "random_effects": object}
"""The components that remain vectors when R stores a single value."""


class IdmCuts(ResampledCuts):
    """The result of an IDM method. Its methods use only the components that R's list has."""

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        vectors = {
            key: np.array(components[key], dtype=dtype, ndmin=1)
            for key, dtype in _VECTOR_DTYPES.items()
            if key in components
        }
        return super().from_r({**components, **vectors})


class LogisticCuts(IdmCuts):
    """The result of the MAPT or the ordinal method, which have `data_used` and diagnostics."""

    def get_ratings(self) -> Ratings:
        return sort_ratings(Ratings.from_rows(self["data_used"]))

    def tabulate_cuts(self) -> pd.DataFrame:
        diagnostics = self["cut_diagnostics"]
        columns = {key: diagnostics[key].array for key in ("status", "extrapolated")}
        return super().tabulate_cuts().assign(**columns)

    def _get_summary_components(self, per_rater: bool) -> dict[str, Any]:
        """Return the components that the summaries of both methods have."""
        rows = self["data_used"]
        copied_keys = ("cuts_summary", "cut_diagnostics", "n_dropped", "cuts_ordered", "method")
        rater_keys = ("cuts_per_person", "diagnostics_per_person")
        return {
            **{key: self[key] for key in copied_keys},
            **{key: self[key] if per_rater else None for key in rater_keys},
            "n_ratings": len(rows),
            "n_items": rows["item_id"].nunique(),
            "n_raters": rows["person"].nunique(),
            "per_rater_available": self.get_rater_cuts() is not None,
            "per_rater": per_rater,
        }


def is_strictly_increasing(cuts: Floats) -> bool | float:
    """Return whether `cuts` increase strictly, or NaN if any of them is NaN."""
    return np.nan if np.isnan(cuts).any() else bool((np.diff(cuts) > 0).all())
