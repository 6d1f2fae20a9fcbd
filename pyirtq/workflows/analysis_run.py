"""The steps of `analyze_exam`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from string.templatelib import Template
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration.results import EstIrt
from pyirtq.classical.reliability import alpha_interval
from pyirtq.classification.impact import cut_impact
from pyirtq.core.errors import InputError, record_warnings
from pyirtq.core.messages import Message, MessageLike, make_hint, to_message
from pyirtq.core.progress import show_progress
from pyirtq.core.types import VectorLike
from pyirtq.cuts.intervals import cut_intervals, rater_influence
from pyirtq.cuts.result import RAW_SCALE, CutsResult
from pyirtq.diagnostics.booklets import Sx2ByBooklet, sx2_by_booklet
from pyirtq.diagnostics.m2 import compute_m2
from pyirtq.diagnostics.person_fit import compute_person_fit
from pyirtq.diagnostics.q3 import compute_q3
from pyirtq.diagnostics.reliability import compute_reliability
from pyirtq.diagnostics.residual_fit import compute_residual_fit
from pyirtq.diagnostics.sx2 import Sx2Fit, sx2_fit
from pyirtq.io.assessment.exam import Exam
from pyirtq.io.assessment.names import normalize_name
from pyirtq.io.assessment.ratings import RatingTable
from pyirtq.irt.parse import Fitted
from pyirtq.population.latent_regression import draw_plausible_values, fit_latent_regression
from pyirtq.population.shares import population_shares
from pyirtq.responses.long import LongResponses
from pyirtq.scoring.score_table import score_table
from pyirtq.workflows.anchors import AnchoredFit, warn_about_unanchored_cuts
from pyirtq.workflows.calibration import (
    CalibrationOptions,
    calibrate_items,
    calibrate_selected_model,
)
from pyirtq.workflows.cuts import compute_cuts, uses_item_parameters
from pyirtq.workflows.groups import ExamGroups
from pyirtq.workflows.inputs import ABILITY_SCALE, Scale, get_cut_scale
from pyirtq.workflows.item_analysis import ItemAnalysis, analyze_items, parse_cats
from pyirtq.workflows.levels import name_levels
from pyirtq.workflows.omissions import describe_omissions
from pyirtq.workflows.score_counts import UNGROUPED_LABEL, count_summed_scores

_SEED = 1
_MAX_M2_ITEMS = 80
"""The time of M2 grows with the sixth power of the number of items."""
_MAX_Q3_ITEMS = 500


class AnalysisRun:
    """Runs the steps of `analyze_exam`, and collects their results and notes."""

    def __init__(self, saved_results: Sequence[Any], scale: Scale | None, verbose: bool) -> None:
        fits = [result for result in saved_results if isinstance(result, Fitted)]
        self.results = list(saved_results)
        self.components: dict[str, Any] = {
            "fit": fits[0] if len(fits) == 1 else None,
            "scale": scale,
        }
        self.notes: list[Message] = []
        self._scale, self._verbose = scale, verbose
        self._reporting_scale = None if scale == ABILITY_SCALE else scale
        self._has_own_scale = False
        """Whether this run calibrated without anchors, so that its examinees set the scale."""

    def analyze_items(self, exam: Exam, cats: VectorLike) -> None:
        """Run the classical analyses."""
        self.notes += describe_omissions(exam)
        if exam.long is not None:
            self._add_note(t"No classical item analysis: most items have few of the examinees.")
            return
        # An adaptive test has no booklets to analyze, but can be calibrated.
        with self._try_step("classical item analysis") if exam.booklets else nullcontext():
            self._add_item_analysis(analyze_items(exam, cats=cats))

    def _add_item_analysis(self, analysis: ItemAnalysis) -> None:
        statistics = self._add_result("item_analysis", analysis.statistics)
        with self._try_step("interval for alpha"):
            self._add_result("alpha_interval", alpha_interval(statistics))
        if analysis.key_check is not None:
            self._add_result("key_check", analysis.key_check)

    def calibrate(self, exam: Exam, options: CalibrationOptions, alpha: float) -> None:
        """Calibrate the items, and check the model at the level `alpha`."""
        if options.model is None and options.anchors is None:
            fit, choice = calibrate_selected_model(exam, options)
            if choice is not None:
                self._add_result("model_choice", choice)
                hint = make_hint("override", t"`model` overrides this.")
                self._add_note(t"{choice.reason} {hint}")
        else:
            fit = calibrate_items(exam, options)
        self._add_result("fit", fit)
        self._has_own_scale = options.anchors is None
        free_fit = fit
        if isinstance(fit, AnchoredFit):
            self._add_result("drift", fit.drift)
            # With fixed values, the bank's sampling error would count as misfit.
            free_fit = fit._free_fit
        self._check_model(free_fit, alpha)
        # The warning that booklets have no reliability of the summed score needs no action.
        with self._try_step("reliability under the model"), record_warnings(emit=not exam.booklets):
            self._add_result("reliability", compute_reliability(fit, scale=self._reporting_scale))

    def _check_model(self, fit: EstIrt, alpha: float) -> None:
        item_count = len(fit.par_est)
        # Both can flag an item, so they share `alpha`.
        with self._try_step("size of the item misfit"):
            self._add_result("residual_fit", compute_residual_fit(fit, alpha=alpha / 2))
        with self._try_step("check of local dependence"):
            _check_item_count(item_count, _MAX_Q3_ITEMS, t"`compute_q3`")
            q3 = compute_q3(fit, alpha=alpha / 2)
            # This runs the lazy simulation, so that its warnings are recorded.
            _ = q3.eigenvalues
            self._add_result("q3", q3)
        if not isinstance(fit.data, LongResponses):
            with self._try_step("test of item fit"):
                self._add_result("item_fit", _compute_item_fit(fit, alpha))
        with self._try_step("test of overall fit"):
            _check_item_count(item_count, _MAX_M2_ITEMS, t"`compute_m2`")
            self._add_result("m2", compute_m2(fit))
        with self._try_step("person fit"):
            self._add_result("person_fit", compute_person_fit(fit))

    def count_scores(self, exam: Exam, groups: ExamGroups | None) -> None:
        """Count the examinees per summed score and group, if summed scores are comparable."""
        if exam.booklets or exam.long is not None:
            return
        if (fit := self.components["fit"]) is not None and not _has_same_items(fit, exam):
            self._add_note(
                t"The saved fit has other items, so pass rates are of its own examinees."
            )
            return
        max_score = int((self.components["item_analysis"].item["cats"] - 1).sum())
        labels = None if groups is None else groups.labels
        counts = count_summed_scores(exam.scores, max_score, labels)
        if counts is not None:
            self._add_result("score_counts", counts)

    def compute_dif(self, exam: Exam, groups: ExamGroups, cats: VectorLike, alpha: float) -> None:
        """Compare each focal group with the reference group at the level `alpha`."""
        if ungrouped_count := groups.labels.isna().sum():
            self._add_note(t"DIF excludes {ungrouped_count} examinee(s) without a group.")
        results, counts = {}, parse_cats(cats, len(exam.item_ids))
        for name in groups.focal_names:
            with self._try_step(f"DIF analysis of {name}"):
                scores = exam.scores if exam.long is None else exam.long
                results[name] = groups.compute_dif(scores, counts, name, alpha)
        self.components["dif"] = results or None
        self.results += results.values()

    def estimate_group_shares(self, groups: ExamGroups) -> None:
        """Estimate each group's percentage per level, where no summed scores give it."""
        impact = self.components.get("impact")
        if (
            impact is None
            or "score_counts" in self.components
            or "reliability" not in self.components
        ):
            return
        with self._try_step("pass rates by group"):
            labels = groups.labels.fillna(UNGROUPED_LABEL).to_numpy()
            covariates = pd.DataFrame({"group": labels})
            regression = fit_latent_regression(self.components["fit"], covariates=covariates)
            values = draw_plausible_values(regression, seed=_SEED)
            shares = population_shares(
                impact.cuts["theta"].to_numpy(),
                values.assign(group=labels),
                pv_cols=list(values),
                population_col="group",
            )
            self._add_result("group_shares", shares)

    def add_score_table(self) -> None:
        """Add a score table without levels, unless cuts gave one or no scores were counted."""
        has_table = self.components.get("score_table") is not None
        if (
            self.components["fit"] is not None
            and "score_counts" in self.components
            and not has_table
        ):
            self._add_score_table(None)

    def compute_cuts(self, ratings: RatingTable, method: str, options: Mapping[str, Any]) -> None:
        """Compute and evaluate the cuts of `ratings`. `options` go to `compute_cuts`."""
        items = self.components["fit"] if uses_item_parameters(ratings, method) else None
        cuts = compute_cuts(ratings, method=method, items=items, **options)
        self.results.append(cuts)
        self._evaluate_cuts(cuts, self._scale if items is None else ABILITY_SCALE)

    def evaluate_saved_cuts(self, cuts: CutsResult) -> None:
        """Add the intervals, rater influence and impact of `cuts`."""
        if cuts.scale_kind == "ability" and self._has_own_scale:
            warn_about_unanchored_cuts()
        self._evaluate_cuts(cuts, ABILITY_SCALE if cuts.scale_kind == "ability" else self._scale)

    def apply_standard(self, cuts: Any, level_names: list[str]) -> None:
        """Add the impact and the score table of `cuts`, which were set earlier."""
        if self.components["fit"] is None:
            raise InputError(
                t"`cuts` are abilities, so they need a calibration: give one saved fit, or "
                t"responses without `model` none."
            )
        if self._has_own_scale:
            warn_about_unanchored_cuts()
        self.components["levels"] = level_names
        self._add_impact(cuts, get_cut_scale(cuts, self._scale))

    def _evaluate_cuts(self, cuts: CutsResult, cut_scale: Scale | None) -> None:
        self.components |= dict.fromkeys(("intervals", "rater_influence", "impact", "score_table"))
        self.components["cuts"], proposed = cuts, cuts
        self.components["levels"] = name_levels(cuts)
        with self._try_step("intervals for the cuts"):
            proposed = self._add_result("intervals", cut_intervals(cuts, seed=_SEED))
        with self._try_step("influence of each rater"):
            self._add_result("rater_influence", rater_influence(cuts))
        if self.components["fit"] is None or cuts.scale_kind == RAW_SCALE:
            return
        if cut_scale is None and cuts.scale_kind == "difficulty":
            self._add_note(t"No impact of the cuts: pass `scale`, which is 1,0 if they are logits.")
            return
        with self._try_step("impact of the cuts"):
            self._add_impact(proposed, cut_scale)

    def _add_impact(self, cuts: Any, cut_scale: Scale | None) -> None:
        fit = self.components["fit"]
        impact = self._add_result("impact", cut_impact(fit, cuts, cut_scale=cut_scale))
        self._add_score_table(impact.cuts["theta"].unique())

    def _add_score_table(self, cuts: VectorLike) -> None:
        with self._try_step("score table"):
            table = score_table(self.components["fit"], cuts=cuts, scale=self._reporting_scale)
            self._add_result("score_table", table)

    def _add_result(self, component: str, result: Any) -> Any:
        self.components[component] = result
        self.results.append(result)
        return result

    def _add_note(self, message: MessageLike) -> None:
        self.notes.append(to_message(message))

    @contextmanager
    def _try_step(self, description: str) -> Iterator[None]:
        """Turn an InputError in the block into a note, so that the other steps still run."""
        try:
            with show_progress(f"Computing the {description}", None, self._verbose):
                yield
        except InputError as error:
            self._add_note(t"No {description}: {error.message}")


def _has_same_items(fit: Fitted, exam: Exam) -> bool:
    """Return whether the items match by all ids, or by position if no id matches."""
    fit_ids = set(map(normalize_name, fit.get_data_items()["id"]))
    common_count = len(fit_ids.intersection(map(normalize_name, exam.item_ids)))
    return len(fit_ids) == len(exam.item_ids) and common_count in (0, len(fit_ids))


def _check_item_count(item_count: int, max_count: int, function: Template) -> None:
    if item_count > max_count:
        raise InputError(t"it is skipped above {max_count} items; {function} computes it.")


def _compute_item_fit(fit: EstIrt, alpha: float) -> Sx2Fit | Sx2ByBooklet:
    if not pd.isna(np.asarray(fit.data)).any():
        return sx2_fit(fit, alpha=alpha)
    # The calibration skipped missing responses, so scoring them as 0 here would cause misfit.
    return sx2_by_booklet(fit, alpha=alpha, omitted="exclude")
