"""Dispatch from a result to the function that adds its section."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration.results import EstIrt, EstItem, EstMg
from pyirtq.classical.booklets import CttByBooklet
from pyirtq.classical.ctt import CttTables
from pyirtq.classical.distractors import OptionDistribution
from pyirtq.classical.key_check import KeyCheck
from pyirtq.classical.keyed import ScoredResponses
from pyirtq.classification.accuracy import Classification
from pyirtq.classification.impact import CutImpact
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result
from pyirtq.cuts.result import CutsResult
from pyirtq.diagnostics.booklets import Sx2ByBooklet
from pyirtq.diagnostics.irtfit import IrtFit
from pyirtq.diagnostics.m2 import M2
from pyirtq.diagnostics.q3 import Q3
from pyirtq.diagnostics.reliability import Reliability
from pyirtq.diagnostics.sx2 import Sx2Fit
from pyirtq.dif.mantel_haenszel import MantelHaenszel
from pyirtq.dif.results import DifResult
from pyirtq.io.assessment.exam import Exam
from pyirtq.linking.result import Link
from pyirtq.parity.comparison import Comparison
from pyirtq.parity.script_comparison import ScriptComparison
from pyirtq.population.latent_regression import LatentRegression
from pyirtq.population.shares import PopulationShares
from pyirtq.reporting import (
    check_sections,
    cut_sections,
    dif_sections,
    impact_sections,
    irt_sections,
    item_sections,
    other_sections,
    population_sections,
    score_sections,
)
from pyirtq.reporting.builder import ReportBuilder
from pyirtq.scoring.est_score import SumScoreEstimates
from pyirtq.workflows.anchors import AnchoredFit
from pyirtq.workflows.calibration import ModelChoice
from pyirtq.workflows.exam_analysis import ExamAnalysis
from pyirtq.workflows.form_link import FormLink
from pyirtq.workflows.item_analysis import ItemAnalysis
from pyirtq.workflows.population import PopulationAnalysis

type SectionWriter = Callable[[Any, ReportBuilder], None]

_WRITERS_BY_CLASS: dict[tuple[type[Result], ...], SectionWriter] = {
    (CutsResult,): cut_sections.add_cuts,
    (CutImpact,): impact_sections.add_impact,
    (Classification,): impact_sections.add_classification,
    (PopulationAnalysis,): population_sections.add_population_analysis,
    (PopulationShares,): population_sections.add_population_shares,
    (LatentRegression,): population_sections.add_latent_regression,
    (CttTables, CttByBooklet): item_sections.add_item_analysis,
    (KeyCheck,): item_sections.add_key_check,
    (OptionDistribution,): item_sections.add_option_distribution,
    (ScoredResponses,): item_sections.add_scored_responses,
    (ModelChoice,): irt_sections.add_model_choice,
    (EstIrt, EstMg, EstItem): irt_sections.add_calibration,
    (Link,): irt_sections.add_linking,
    (Comparison, ScriptComparison): irt_sections.add_comparison,
    (Sx2Fit, Sx2ByBooklet): check_sections.add_summed_score_fit,
    (IrtFit,): check_sections.add_ability_fit,
    (Q3,): check_sections.add_local_dependence,
    (M2,): check_sections.add_overall_fit,
    (Reliability,): check_sections.add_reliability,
    (MantelHaenszel,): dif_sections.add_mantel_haenszel,
    (DifResult,): dif_sections.add_differential_functioning,
    (Exam,): other_sections.add_exam,
}
# Functions that return a plain table are identified by its columns. The first match applies.
_WRITERS_BY_COLUMNS: dict[frozenset[str], SectionWriter] = {
    cut_sections.INTERVAL_COLUMNS: cut_sections.add_intervals,
    impact_sections.COUNT_COLUMNS: score_sections.add_score_counts,
    check_sections.RESIDUAL_FIT_COLUMNS: check_sections.add_residual_fit,
    frozenset({"lz", "lz_star", "flag"}): check_sections.add_person_fit,
    frozenset({"est.theta", "se.theta"}): score_sections.add_abilities,
    frozenset({"sum.score", "equated.score"}): irt_sections.add_equating,
    frozenset({"sum.score", "true.score", "observed.score"}): irt_sections.add_equating,
    frozenset({"model", "loglikelihood", "aic"}): irt_sections.add_fit_comparison,
    frozenset({"alpha", "lower", "upper"}): item_sections.add_alpha_interval,
    frozenset({"PV1"}): population_sections.add_plausible_values,
}


def flatten_results(results: Iterable[Any]) -> tuple[list[Any], list[ExamAnalysis]]:
    """Return the distinct results that `results` contain, and the analyses that held them."""
    distinct = {id(result): result for result in _iterate_results(results)}.values()
    analyses = [result for result in distinct if isinstance(result, ExamAnalysis)]
    return [result for result in distinct if not isinstance(result, ExamAnalysis)], analyses


def _iterate_results(results: Iterable[Any]) -> Iterator[Any]:
    for result in results:
        match result:
            case ExamAnalysis():
                yield from (result, *_iterate_results(result.results))
            case ItemAnalysis() | FormLink() | SumScoreEstimates():
                yield from (component for component in result.values() if component is not None)
            case AnchoredFit():
                yield from (result, result.drift)
            case dict() if any(isinstance(value, Result) for value in result.values()):
                yield from _iterate_results(value for value in result.values() if value is not None)
            case _:
                yield result


def find_section_writer(result: object, number: int) -> SectionWriter:
    """Return the function that adds `result`, which is result `number` from 1, to a report."""
    for classes, writer in _WRITERS_BY_CLASS.items():
        if isinstance(result, classes):
            return writer
    if isinstance(result, pd.DataFrame):
        for columns, writer in _WRITERS_BY_COLUMNS.items():
            if columns <= set(result.columns):
                return writer
        if cut_sections.is_rater_influence(result):
            return cut_sections.add_rater_influence
    if isinstance(result, Mapping | pd.DataFrame | pd.Series | np.ndarray | float):
        return other_sections.add_other_result
    # A plot can exist only if plotnine is loaded.
    if (plotnine := sys.modules.get("plotnine")) and isinstance(result, plotnine.ggplot):
        return other_sections.add_plot
    raise InputError(
        t"Result {number} is a {type(result).__name__}, for which the report has no section. "
        t"Pass each result as an argument of its own, such as that of `analyze_exam` or `est_irt`."
    )
