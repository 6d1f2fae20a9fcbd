"""The result of `computeCutsIDMOrdinal`, its summary and their reports."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_bool, check_int
from pyirtq.core.result import Result
from pyirtq.core.types import Array, Floats, Ints
from pyirtq.cuts.idm.ordinal_fit import fit_ordinal, refit_ordinal
from pyirtq.cuts.idm.result import LogisticCuts
from pyirtq.cuts.ratings import Ratings
from pyirtq.cuts.result import Resamples, format_rounded_table

_REPORTED_CHECKS = [
    *("status", "converged", "max_gradient", "max_scaled_gradient"),
    *("hessian_positive_definite", "singular", "warning"),
]


def encode_ratings(ratings: Ratings) -> Ints:
    """Return the (raters, items) 1-based levels of `ratings`, with 0 for a missing rating."""
    return np.nan_to_num(ratings.stages).astype(np.int16)


class OrdinalModel(Result):
    """The fitted model, with difficulty standardised by `est_center` and `est_scale`.

    `alpha` holds all thresholds and `beta` the slope. `gradient` and `Hessian` are those of the
    negative log-likelihood, without any SD that is estimated as zero.
    """

    alpha: pd.Series[float]
    beta: float
    sd: pd.Series[float]
    logLik: float
    gradient: pd.Series[float]
    Hessian: pd.DataFrame
    est_center: float
    est_scale: float


class OrdinalSummary(Result, r_class="summary.cutsIDMOrdinal"):
    """The summary of `computeCutsIDMOrdinal`.

    The tables, `cuts_ordered`, `random_effects` and `method` are those of `OrdinalCuts`.
    `n_ratings`, `n_items`, `n_raters` and `n_dropped` count the input. `cuts_per_person` and
    `diagnostics_per_person` are None unless `per_rater` was requested and `per_rater_available` is
    true.
    """

    cuts_summary: pd.DataFrame
    cut_diagnostics: pd.DataFrame
    model_diagnostics: pd.DataFrame
    variance_components: pd.DataFrame
    n_ratings: int
    n_items: int
    n_raters: int
    n_dropped: int
    cuts_ordered: bool | float
    random_effects: Array
    per_rater_available: bool
    per_rater: bool
    cuts_per_person: pd.DataFrame | None
    diagnostics_per_person: pd.DataFrame | None
    method: str

    def to_string(self, digits: int = 3) -> str:
        """Return the report, rounded to `digits` decimals."""
        digits = check_int(digits, "digits", maximum=15)
        tables = {
            "Reference cuts (rater and item effects set to zero)": self.cut_diagnostics[
                ["cut_name", "cut", "status", "extrapolated"]
            ],
            "Model diagnostics": self.model_diagnostics[_REPORTED_CHECKS],
            "Random-intercept variance components (logit scale)": self.variance_components,
            "Conditional rater cuts (joint fit, item effect set to zero)": self.cuts_per_person,
        }
        lines = [
            "Joint ordinal IDM cuts (cumulative logit)",
            f"{self.n_ratings} ratings from {self.n_raters} raters on {self.n_items} items; "
            f"{self.n_dropped} missing ratings dropped.",
            f"Random intercepts: {', '.join(np.atleast_1d(self.random_effects)) or 'none'}",
        ]
        for heading, table in tables.items():
            if table is not None and len(table):
                lines += ["", f"{heading}:", format_rounded_table(table, digits)]
        lines.append("")
        if self.per_rater and not self.per_rater_available:
            lines.append("The raters' cuts were not computed; pass per_rater=True.")
        elif self.per_rater_available and not self.per_rater:
            lines.append("For the raters' cuts, see summary(result, per_rater=True).")
        lines += [
            "Reference cuts are not the mean of the raters' cuts. cut_intervals gives intervals.",
            "The result also holds model, rater_effects, item_effects and data_used.",
        ]
        return "\n".join(lines)


class OrdinalCuts(LogisticCuts, r_class="cutsIDMOrdinal"):
    """The result of `computeCutsIDMOrdinal`.

    `cuts_summary` has the reference cuts, at which all random effects are zero. `cuts_per_person`
    shifts them by each rater's effect; a positive effect means higher ratings and lower cuts.
    `cut_diagnostics` and `diagnostics_per_person` have the counts, coefficients and status of each
    cut. `model`, `model_diagnostics`, `rater_effects`, `item_effects` and `variance_components`
    describe the fit. `data_used` has a row per rating, and `n_dropped` counts the missing ones. The
    remaining components record the arguments.
    """

    method_name = "ordinal model"
    panel_title = "Reference (ordinal)"
    models_in_r = ("model",)

    cuts_summary: pd.DataFrame
    cuts_per_person: pd.DataFrame | None
    cut_diagnostics: pd.DataFrame
    diagnostics_per_person: pd.DataFrame | None
    model: OrdinalModel | None
    model_diagnostics: pd.DataFrame
    rater_effects: pd.DataFrame
    item_effects: pd.DataFrame
    variance_components: pd.DataFrame
    data_used: pd.DataFrame
    n_dropped: int
    boundaries: Floats
    rating_levels: Array
    cut_labels: Array
    random_effects: Array
    control: dict[str, Any]
    input_format: str
    est_col: str
    item_id_col: str | None
    rater_id_col: str | None
    rating_col: str | None
    missing: str
    cuts_ordered: bool | float
    method: str

    def summary(self, per_rater: bool = False) -> OrdinalSummary:
        """Return the cuts and diagnostics; with `per_rater`, those of each rater too."""
        per_rater = check_bool(per_rater, "per_rater")
        return OrdinalSummary(
            model_diagnostics=self.model_diagnostics,
            variance_components=self.variance_components,
            random_effects=self.random_effects,
            **self._get_summary_components(per_rater),
        )

    def to_string(self, digits: int = 3) -> str:
        """Return the report of the summary, rounded to `digits` decimals."""
        return self.summary().to_string(digits)

    def refit_cuts(self, ratings: Ratings, resamples: Resamples) -> Floats:
        stages = encode_ratings(ratings)
        fit = fit_ordinal(stages, ratings.est, len(self.rating_levels), list(self.random_effects))
        if fit.status != "ok":
            return np.full((len(resamples.est), len(self.boundaries)), np.nan)
        resampled_stages = stages[resamples.raters[:, :, None], resamples.items[:, None, :]]
        cuts = refit_ordinal(fit, resampled_stages, resamples.est)
        return cuts[:, self.boundaries.astype(int) - 1]
