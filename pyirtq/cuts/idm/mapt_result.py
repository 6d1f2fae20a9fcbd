"""The result of `computeCutsIDMMAPT`: its components, its models and its report."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
lazy from statsmodels.genmod.families import Binomial
lazy from statsmodels.genmod.generalized_linear_model import GLM

from pyirtq.core.checks import check_bool, check_int, is_na
from pyirtq.core.result import Result, make_lazy
from pyirtq.core.types import Array, Floats
from pyirtq.cuts.idm.mapt_fit import compute_resampled_cuts
from pyirtq.cuts.idm.result import LogisticCuts
from pyirtq.cuts.ratings import Ratings
from pyirtq.cuts.result import Resamples, format_rounded_table

type Models = dict[str, Any]
"""A statsmodels `GLMResults` by cut name; None where nothing could be fitted."""

_ISSUE_COLUMNS = ["scope", "person", "cut_name", "status", "extrapolated", "warning"]
_MAX_PRINTED_ISSUES = 20


class MaptSummary(Result, r_class="summary.cutsIDMMAPT"):
    """The summary of `computeCutsIDMMAPT`.

    `cuts_summary`, `cut_diagnostics`, `cuts_ordered` and `method` are those of `MaptCuts`. `issues`
    lists the fits that failed, extrapolate or have a warning. `n_ratings`, `n_items`, `n_raters`
    and `n_dropped` count the input. `cuts_per_person` and `diagnostics_per_person` are None unless
    `per_rater` was requested and `per_rater_available` is true.
    """

    cuts_summary: pd.DataFrame
    cut_diagnostics: pd.DataFrame
    issues: pd.DataFrame
    n_ratings: int
    n_items: int
    n_raters: int
    n_dropped: int
    cuts_ordered: bool | float
    per_rater_available: bool
    per_rater: bool
    cuts_per_person: pd.DataFrame | None
    diagnostics_per_person: pd.DataFrame | None
    method: str

    def to_string(self, digits: int = 3) -> str:
        """Return the report, rounded to `digits` decimals."""
        digits = check_int(digits, "digits", maximum=15)
        cuts = self.cut_diagnostics[["cut_name", "cut", "status", "extrapolated"]]
        lines = [
            "MAPT pooled binary logistic cuts (no rating trimming)",
            f"{self.n_ratings} ratings from {self.n_raters} raters on {self.n_items} items; "
            f"{self.n_dropped} missing ratings dropped.",
            "\nPooled cuts (all raters fitted together):",
            format_rounded_table(cuts, digits),
            *self._format_order_lines(),
            *self._format_issue_lines(digits),
            "Extrapolated = cut outside the observed item difficulty range.",
            *self._format_rater_lines(digits),
            "Models and ratings remain in the original result: "
            ".models, .models_per_person, .data_used.",
        ]
        return "\n".join(lines)

    def _format_order_lines(self) -> list[str]:
        if is_na(self.cuts_ordered):
            return ["Cut order cannot be checked: at least one pooled cut is unavailable."]
        if not self.cuts_ordered:
            return ["ATTENTION: pooled cuts are not strictly increasing in boundary order."]
        return []

    def _format_issue_lines(self, digits: int) -> list[str]:
        if self.issues.empty:
            return ["\nNo flagged fits."]
        lines = [
            f"\nFlagged fits (pooled and available individual fits): {len(self.issues)} ",
            format_rounded_table(self.issues.head(_MAX_PRINTED_ISSUES), digits),
        ]
        if len(self.issues) > _MAX_PRINTED_ISSUES:
            lines.append(
                f"Only the first {_MAX_PRINTED_ISSUES} are printed; all are in summary(x).issues."
            )
        return lines

    def _format_rater_lines(self, digits: int) -> list[str]:
        if not self.per_rater:
            hint = "Individual cuts: summary(x, per_rater=True)."
            return [hint] if self.per_rater_available else []
        if self.cuts_per_person is None:
            return ["\nIndividual fits unavailable: compute with per_rater=True."]
        table = format_rounded_table(self.cuts_per_person, digits)
        return ["\nIndividual rater cuts (comparison results):", table]


class MaptCuts(LogisticCuts, r_class="cutsIDMMAPT"):
    """The result of `computeCutsIDMMAPT`.

    `cuts_summary` has the pooled cuts, `cut_diagnostics` the counts, coefficients and status of
    each, and `cuts_ordered` whether they increase. `cuts_per_person`, `cuts_summary_per_person`
    (their means) and `diagnostics_per_person` describe the raters, or are None. `models` and
    `models_per_person` hold statsmodels results by cut name. `data_used` has a row per rating, and
    `n_dropped` counts the missing ones. The remaining components record the arguments.
    """

    method_name: ClassVar[str] = "MAPT"
    panel_title: ClassVar[str] = "Pooled (MAPT)"
    models_in_r: ClassVar[tuple[str, ...]] = ("models", "models_per_person")

    cuts_summary: pd.DataFrame
    cuts_per_person: pd.DataFrame | None
    cuts_summary_per_person: pd.DataFrame | None
    cut_diagnostics: pd.DataFrame
    diagnostics_per_person: pd.DataFrame | None
    models: Models
    models_per_person: dict[str, Models] | None
    data_used: pd.DataFrame
    n_dropped: int
    boundaries: Floats
    rating_levels: Array
    cut_labels: Array
    input_format: str
    est_col: str
    item_id_col: str | None
    rater_id_col: str | None
    rating_col: str | None
    missing: str
    cuts_ordered: bool | float
    method: str

    @classmethod
    def from_components(cls, **components: Any) -> Self:
        """Return the result with `components` and lazily fitted statsmodels objects."""
        rows, rater_diagnostics = components["data_used"], components["diagnostics_per_person"]
        components["models"] = make_lazy(_fit_models, rows, components["cut_diagnostics"])
        components["models_per_person"] = (
            None
            if rater_diagnostics is None
            else make_lazy(_fit_rater_models, rows, rater_diagnostics)
        )
        return cls(**components)

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        return cls.from_components(**super().from_r(components))

    def refit_cuts(self, ratings: Ratings, resamples: Resamples) -> Floats:
        return compute_resampled_cuts(ratings.stages, self.boundaries, resamples)

    def summary(self, per_rater: bool = False) -> MaptSummary:
        """Return the pooled cuts and the flagged fits; with `per_rater`, the rater cuts too."""
        per_rater = check_bool(per_rater, "per_rater")
        return MaptSummary(
            issues=self._tabulate_issues(), **self._get_summary_components(per_rater)
        )

    def to_string(self, digits: int = 3) -> str:
        """Return the report of the summary, rounded to `digits` decimals."""
        return self.summary().to_string(digits)

    def _tabulate_issues(self) -> pd.DataFrame:
        fits = pd.concat([self.cut_diagnostics, self.diagnostics_per_person], ignore_index=True)
        flagged_mask = (
            fits["status"].ne("ok") | fits["extrapolated"].isin([True]) | fits["warning"].ne("")
        )
        fits["scope"] = np.where(fits.index < len(self.cut_diagnostics), "pooled", "rater")
        return fits[flagged_mask].reindex(columns=_ISSUE_COLUMNS).reset_index(drop=True)


def _fit_rater_models(rows: pd.DataFrame, diagnostics: pd.DataFrame) -> dict[str, Models]:
    return {
        str(person): _fit_models(rows[rows["person"] == person], fits)
        for person, fits in diagnostics.groupby("person", sort=False)
    }


def _fit_models(rows: pd.DataFrame, diagnostics: pd.DataFrame) -> Models:
    return {
        fit["cut_name"]: _fit_glm(rows, fit) if np.isfinite(fit["slope"]) else None
        for fit in diagnostics.to_dict("records")
    }


def _fit_glm(rows: pd.DataFrame, fit: Mapping[Any, Any]) -> Any:
    """Return the statsmodels equivalent of `fit`, on standardized difficulties as in R."""

    center, scale = fit["est_center"], fit["est_scale"]
    data = {
        "response": (rows["stage_raw"].to_numpy() > fit["boundary"]).astype(int),
        "difficulty": (rows["est"].to_numpy() - center) / scale,
    }
    start = np.array([fit["intercept"] + fit["slope"] * center, fit["slope"] * scale])
    # The diagnostics already report where probabilities reach 0 or 1.
    with np.errstate(all="ignore"):
        model = GLM.from_formula("response ~ difficulty", pd.DataFrame(data), family=Binomial())
        glm = model.fit(start_params=start)
    glm.est_center, glm.est_scale = center, scale
    return glm
