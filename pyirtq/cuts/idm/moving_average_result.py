"""The result of `computeCutsIDM` and its summary."""

import math
from typing import ClassVar

import pandas as pd

from pyirtq.core.checks import check_int
from pyirtq.core.result import Result
from pyirtq.core.types import Array, Floats
from pyirtq.cuts.idm.levels import format_stage_label
from pyirtq.cuts.idm.result import IdmCuts
from pyirtq.cuts.idm.smoothing import compute_resampled_cuts
from pyirtq.cuts.ratings import Ratings
from pyirtq.cuts.result import Resamples, format_rounded_table

_DEFAULT_DIGITS = 2
_TITLES = {
    "settings": "Settings",
    "boundaries": "Boundaries",
    "cuts_summary": "Mean cuts on difficulty scale",
    "cut_statistics": "Cut statistics",
    "level_statistics": "Level statistics",
    "modal_values": "Modal values per item",
    "rater_modal_correlations": "Rater correlations with modal values",
    "kappa_summary": "Pairwise Cohen kappa summary",
    "rater_kappa_statistics": "Rater pairwise Cohen kappa",
    "fleiss_kappa": "Fleiss kappa",
    "icc_statistics": "ICC agreement and consistency",
}


class MovingAverageSummary(Result, r_class="summary.cutsIDM"):
    """The summary of `computeCutsIDM`.

    `settings` has the arguments and the counts of raters, items and cuts. `boundaries` has each
    cut's boundary and adjacent levels. The other tables are those of `MovingAverageCuts`.
    """

    settings: pd.DataFrame
    boundaries: pd.DataFrame
    cuts_summary: pd.DataFrame
    cut_statistics: pd.DataFrame
    level_statistics: pd.DataFrame
    modal_values: pd.DataFrame
    rater_modal_correlations: pd.DataFrame
    kappa_summary: pd.DataFrame
    rater_kappa_statistics: pd.DataFrame
    fleiss_kappa: pd.DataFrame
    icc_statistics: pd.DataFrame
    _digits: int | None

    def to_string(self, digits: int | None = None) -> str:
        """Return the report with `digits` decimals: by default those passed to `summary`, or 2."""
        choices = (digits, self._digits, _DEFAULT_DIGITS)
        digits = check_int(next(choice for choice in choices if choice is not None), "digits")
        tables = (
            f"{title}\n{format_rounded_table(self[key], digits)}"
            for key, title in _TITLES.items()
            if self[key] is not None
        )
        return "\n\n".join(["IDM cut-score summary", *tables])


class MovingAverageCuts(IdmCuts, r_class="cutsIDM"):
    """The result of `computeCutsIDM`.

    `cuts_summary` has the mean cuts, `cuts_per_person` and `cut_positions_per_person` each rater's
    cuts as difficulties and as item positions, and `cut_statistics` their mean, SD and SE.
    `level_statistics` describes the items per level. `modal_values`, `rater_modal_correlations`,
    the four kappa tables and `icc_statistics` measure agreement. `plot_data` has the raw, smoothed
    and isotonic series, which are padded with `min_val` and `max_val`. The remaining components
    record the arguments.
    """

    method_name: ClassVar[str] = "moving average"
    panel_title: ClassVar[str] = "Mean"

    cuts_per_person: pd.DataFrame
    cut_positions_per_person: pd.DataFrame
    cuts_summary: pd.DataFrame
    cut_statistics: pd.DataFrame
    level_statistics: pd.DataFrame
    modal_values: pd.DataFrame
    rater_modal_correlations: pd.DataFrame
    kappa_pairwise: pd.DataFrame
    kappa_summary: pd.DataFrame
    rater_kappa_statistics: pd.DataFrame
    fleiss_kappa: pd.DataFrame
    icc_statistics: pd.DataFrame
    plot_data: pd.DataFrame
    boundaries: Floats
    cut_labels: Array
    min_val: float
    max_val: float
    est_col: str
    item_id_col: str | None
    rater_cols: pd.Series[str]
    rater_id_col: str | None
    rating_col: str | None
    rating_levels: Array | None
    rating_labels: Array | None
    input_format: str
    missing: str

    def get_ratings(self) -> Ratings:
        return Ratings.from_rows(self.plot_data)

    def refit_cuts(self, ratings: Ratings, resamples: Resamples) -> Floats:
        fill_missing = self.missing == "smooth"
        return compute_resampled_cuts(
            ratings.stages, self.boundaries, resamples, fill_missing=fill_missing
        )

    def summary(self, digits: int | None = None) -> MovingAverageSummary:
        """Return the panel-level tables, which print with `digits` decimals (default 2)."""
        settings = {
            **{key: [self[key]] for key in ("input_format", "missing", "est_col", "item_id_col")},
            "n_raters": len(self.cuts_per_person),
            "n_items": self.plot_data["item_id"].nunique(),
            "n_cuts": len(self.boundaries),
        }
        levels = None if self.rating_labels is None else list(self.rating_labels)
        boundaries = {
            "cut": self.cut_labels,
            "boundary": self.boundaries,
            "lower_level": [
                format_stage_label(math.floor(value), levels) for value in self.boundaries
            ],
            "upper_level": [
                format_stage_label(math.ceil(value), levels) for value in self.boundaries
            ],
        }
        return MovingAverageSummary(
            settings=pd.DataFrame(settings),
            boundaries=pd.DataFrame(boundaries),
            **{key: self[key] for key in _TITLES if key not in ("settings", "boundaries")},
            _digits=None if digits is None else check_int(digits, "digits"),
        )
