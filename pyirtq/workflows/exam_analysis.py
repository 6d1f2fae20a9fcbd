"""`analyze_exam`: every analysis of the committee report that the inputs allow."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from pyirtq.classical.booklets import CttByBooklet
from pyirtq.classical.ctt import Ctt
from pyirtq.classical.key_check import KeyCheck
from pyirtq.classification.impact import CutImpact
from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_float, to_str_list
from pyirtq.core.errors import InputError, PyirtqWarning, record_warnings
from pyirtq.core.messages import Message
from pyirtq.core.result import Result
from pyirtq.core.types import VectorLike
from pyirtq.cuts.result import CutsResult
from pyirtq.diagnostics.booklets import Sx2ByBooklet
from pyirtq.diagnostics.m2 import M2
from pyirtq.diagnostics.q3 import Q3
from pyirtq.diagnostics.reliability import Reliability
from pyirtq.diagnostics.sx2 import Sx2Fit
from pyirtq.dif.mantel_haenszel import MantelHaenszel
from pyirtq.io.assessment.exam import Exam, check_exam
from pyirtq.io.assessment.items import ItemsLike
from pyirtq.io.assessment.names import normalize_name
from pyirtq.io.assessment.ratings import RatingTable, to_rating_table
from pyirtq.io.source import PathLike
from pyirtq.irt.parse import Fitted
from pyirtq.linking.result import Link
from pyirtq.population.shares import PopulationShares
from pyirtq.workflows.analysis_run import AnalysisRun
from pyirtq.workflows.calibration import (
    ModelChoice,
    parse_calibration_options,
)
from pyirtq.workflows.groups import parse_groups
from pyirtq.workflows.inputs import (
    CutsLike,
    Scale,
    list_files,
    parse_scale,
    read_cuts,
)
from pyirtq.workflows.levels import name_levels
from pyirtq.workflows.omissions import check_omission_rule
from pyirtq.workflows.provenance import restore_provenance


class ExamAnalysis(Result):
    """The input of `report`. A component is None if its analysis did not run.

    Attributes
    ----------
    item_analysis, alpha_interval, key_check
        The results of `ctt` (or `ctt_by_booklet`), `alpha_interval` and `check_key`.
    model_choice : ModelChoice
        The selected `model` and the `reason`, if no model was passed.
    fit, item_fit
        The results of `est_irt` and `sx2_fit` (or `sx2_by_booklet`).
    residual_fit, q3, m2, person_fit, reliability
        The results of `compute_residual_fit`, `compute_q3`, `compute_m2`, `compute_person_fit`
        and `compute_reliability`.
    dif : dict
        For each focal group, the result of `compute_mantel_haenszel` against the reference group.
    score_counts : pandas.DataFrame
        The `freq` of each summed `score`, by `group` if there are groups. None for booklets.
    group_shares : PopulationShares
        For booklets with groups and cuts, each group's estimated percentage per level.
    drift : Link
        The displacement of the anchors, if `anchors` was passed.
    cuts, intervals, rater_influence, impact, score_table
        The cuts, and the results of `cut_intervals`, `rater_influence`, `cut_impact` and
        `score_table`. With several sets of cuts, those of the last.
    levels : list of str
        The names of their levels, lowest first.
    scale : pair of float
        The argument of the call.
    results : list
        All results, including those that were passed in.
    notes, warnings : list
        What was inferred or skipped, and the warnings, from reading the files onwards.
    files : list of pathlib.Path
        The files that were read.
    """

    item_analysis: Ctt | CttByBooklet | None
    alpha_interval: pd.DataFrame | None
    key_check: KeyCheck | None
    model_choice: ModelChoice | None
    fit: Fitted | None
    drift: Link | None
    item_fit: Sx2Fit | Sx2ByBooklet | None
    residual_fit: pd.DataFrame | None
    q3: Q3 | None
    m2: M2 | None
    person_fit: pd.DataFrame | None
    reliability: Reliability | None
    dif: dict[str, MantelHaenszel] | None
    score_counts: pd.DataFrame | None
    group_shares: PopulationShares | None
    cuts: CutsResult | None
    intervals: pd.DataFrame | None
    rater_influence: pd.DataFrame | None
    impact: CutImpact | None
    score_table: pd.DataFrame | None
    levels: list[str] | None
    scale: Scale | None
    results: list[Any]
    notes: list[Message]
    warnings: list[PyirtqWarning]
    files: list[Path]

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        """Build the result from the components of R's list."""
        restored = restore_provenance(components)
        restored["scale"] = parse_scale(components.get("scale"))
        if components.get("levels") is not None:
            restored["levels"] = to_str_list(components["levels"], "levels")
        return super().from_r(restored)

    def to_string(self) -> str:
        """Return the names of the analyses that ran, and the notes."""
        names = [name for name in self if isinstance(self[name], Mapping | pd.DataFrame)]
        return "\n".join([f"Analyses: {', '.join(names)}", *map(str, self.notes)])


@public
def analyze_exam(
    exam: Exam | None = None,
    *,
    ratings: RatingTable | PathLike | pd.DataFrame | None = None,
    cuts: CutsLike = None,
    levels: VectorLike = None,
    results: Sequence[Any] = (),
    group: str | None = None,
    focal: VectorLike = None,
    model: VectorLike = None,
    D: float | None = None,
    cats: VectorLike = None,
    anchors: ItemsLike | None = None,
    accelerate: bool | None = None,
    alpha: float = 0.05,
    method: str = "mapt",
    boundaries: VectorLike = None,
    response_probability: float | None = None,
    scale: VectorLike = None,
    verbose: bool = True,
) -> ExamAnalysis:
    """Run the analyses of `pyirtq report`. Pass the result to `report`.

    Responses give item analysis, calibration, model checks and DIF. Cuts get intervals and, with
    a calibration, their impact. An analysis that the data do not allow is skipped with a note.
    Every item of `exam` is analyzed, including one whose key looks wrong.

    Parameters
    ----------
    exam : Exam, optional
        The result of `read_exam`.
    ratings : RatingTable, str, path or pandas.DataFrame, optional
        As in `compute_cuts`. The calibration supplies its `items`.
    cuts : vector, result, str or path, optional
        Cuts that were set earlier, instead of `ratings`: numbers, the result of a cut method, or
        a file that `pyirtq cuts` saved.
    levels : list of str, optional
        The names of the levels that `cuts` separate, lowest first. Ratings get theirs from
        `read_ratings`.
    results : list, optional
        Earlier results to include. Their cuts, and their fit if there is one, are used too.
    group : str, optional
        The background column whose groups are tested for DIF; by default `exam.group`.
    focal : str or list of str, optional
        The focal groups; by default all but the largest.
    model : str or list of str, optional
        As in `calibrate_exam`, or "none" for no calibration. By default dichotomous items get
        the 2PL or the 3PL model, whichever the data support, and polytomous items the GPCM.
    D, cats, anchors, accelerate : optional
        As in `calibrate_exam`.
    alpha : float
        The significance level of the item fit, local dependence and DIF tests.
    method, boundaries, response_probability : optional
        As in `compute_cuts`.
    scale : pair of float, optional
        The slope and intercept that map ability to the reporting scale; (1, 0) for logits. Numbers
        in `cuts`, and ratings' own difficulties, are on that scale. The impact of the latter
        needs it.
    verbose : bool
        Show progress on a terminal or in a notebook.

    Returns
    -------
    ExamAnalysis

    Examples
    --------
    >>> from pyirtq import analyze_exam, load_lsat6, read_exam
    >>> analyze_exam(read_exam(load_lsat6())).model_choice.model
    '2PLM'
    """
    if not isinstance(results, list | tuple):
        raise InputError(t"`results` is a {type(results).__name__}; pass a list of results.")
    if exam is None and ratings is None and not results:
        raise InputError(t"There is nothing to report. Give responses, `ratings` or saved results.")
    alpha = check_float(alpha, "alpha", above=0, below=1)
    if cuts is not None and ratings is not None:
        raise InputError(t"`cuts` and `ratings` are two sources of cut scores; pass only one.")
    standard = None if cuts is None else read_cuts(cuts)
    if standard is None and levels is not None:
        raise InputError(t"`levels` names the levels of `cuts`; pass both or neither.")
    level_names = [] if standard is None else name_levels(standard, levels)
    if exam is not None:
        check_omission_rule(check_exam(exam))
    rating_table = None if ratings is None else to_rating_table(ratings)
    groups = parse_groups(exam, group, focal)
    has_calibration = not (isinstance(model, str) and normalize_name(model) == "none")
    if anchors is not None and not has_calibration:
        raise InputError(t"`anchors` needs a calibration; omit either it or `model` none.")

    sources = [source for source in (exam, rating_table) if source is not None]
    run = AnalysisRun(results, parse_scale(scale), check_bool(verbose, "verbose"))
    with record_warnings() as warnings:
        if exam is not None:
            run.analyze_items(exam, cats)
            if has_calibration:
                options = parse_calibration_options(
                    exam, model=model, cats=cats, anchors=anchors, D=D, accelerate=accelerate
                )
                run.calibrate(exam, options, alpha)
            run.count_scores(exam, groups)
            if groups is not None:
                run.compute_dif(exam, groups, cats, alpha)
        for result in results:
            if isinstance(result, CutsResult):
                run.evaluate_saved_cuts(result)
        if standard is not None:
            run.apply_standard(standard, level_names)
        if rating_table is not None:
            cut_options = {"boundaries": boundaries, "response_probability": response_probability}
            run.compute_cuts(rating_table, method, cut_options)
        run.add_score_table()
        if groups is not None:
            run.estimate_group_shares(groups)

    components: dict[str, Any] = dict.fromkeys(ExamAnalysis._attributes)
    components |= run.components
    components |= {"results": run.results, "notes": run.notes, "warnings": warnings}
    components["files"] = list_files(anchors, cuts)
    for name in ("notes", "warnings", "files"):
        components[name] = [value for source in (*sources, components) for value in source[name]]
    return ExamAnalysis(**components)
