"""`score_exam`: abilities from known item parameters."""

import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_float_array
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.io.assessment.exam import Exam, check_exam
from pyirtq.io.assessment.exam_columns import match_items
from pyirtq.io.assessment.exam_roles import POSITIONAL_MATCH_NOTE
from pyirtq.io.assessment.items import ItemsLike, read_items
from pyirtq.irt.parse import ABILITY_MOMENTS, get_ability_moments
from pyirtq.scoring.est_score import SumScoreEstimates, est_score
from pyirtq.scoring.options import METHODS, SUM_METHODS
from pyirtq.workflows.inputs import drop_none, read_fit_or_items
from pyirtq.workflows.omissions import check_omission_rule

BAYESIAN_METHODS = ("MAP", "EAP", "EAP.SUM")


@public
def score_exam(
    exam: Exam,
    items: ItemsLike,
    *,
    method: str = "ML",
    D: float | None = None,
    prior: VectorLike = None,
) -> pd.DataFrame | SumScoreEstimates:
    """Estimate each examinee's ability with `est_score`, as `pyirtq score` does.

    Parameters
    ----------
    exam : Exam
        The result of `read_exam`. Its columns are matched to `items` by name, or by position if
        no name matches. If it has omissions, it needs a rule for them.
    items : str, path, table or fit
        Item parameters, as for `read_items`. Items that `exam` lacks are ignored.
    method : str
        As in `est_score`.
    D : float, optional
        The scaling constant. By default that of `items`, or 1.
    prior : pair of float, optional
        The mean and SD of the normal prior of MAP, EAP and EAP.SUM. By default those of the
        calibration's ability distribution if `items` states it, else 0 and 1.

    Returns
    -------
    pandas.DataFrame or result
        The result of `est_score`, indexed by examinee id.

    Examples
    --------
    >>> from pyirtq import calibrate_exam, load_lsat6, read_exam, score_exam
    >>> exam = read_exam(load_lsat6())
    >>> list(score_exam(exam, calibrate_exam(exam), method="EAP"))
    ['est.theta', 'se.theta']
    """
    check_omission_rule(check_exam(exam))
    method = check_choice(method, "method", METHODS)
    if prior is not None and method not in BAYESIAN_METHODS:
        raise InputError(t"`prior` does not apply to `method` {method}; omit it, or choose EAP.")
    if exam.omitted == "skip" and exam.omission_count and method in SUM_METHODS:
        raise InputError(
            t"`method` {method} uses the summed score, in which an omission counts as wrong. "
            t"Set `omitted` to wrong, or choose another method."
        )
    source = read_fit_or_items(items)
    table, scores, missing = match_scores_to_items(exam, read_items(source))
    if moments := get_ability_moments(source):
        table.attrs[ABILITY_MOMENTS] = moments
    if prior is not None:
        prior = check_float_array(prior, "prior", length=2).tolist()
    options = drop_none(D=D, missing=missing, norm_prior=prior)
    return est_score(table, scores, method=method, **options)


def match_scores_to_items(
    exam: Exam, table: pd.DataFrame
) -> tuple[pd.DataFrame, TableLike, list[str] | None]:
    """Return the rows of the item `table` that `exam` has, their scores and the missing codes."""
    scores, missing = exam.get_scores_and_missing_codes()
    if columns := match_items(exam.item_ids, list(table["id"]), t"`exam`"):
        table = table[table["id"].isin(columns)].reset_index(drop=True)
        if exam.long is not None:
            # Long responses are matched by exact id.
            return table.assign(id=table["id"].map(columns)), scores, missing
        if unused := format_values(scores.columns.difference(list(columns.values()), sort=False)):
            warn(t"Not among the items, and not scored: {unused}.", DataWarning)
        scores = scores[list(columns.values())].set_axis(list(columns), axis="columns")
    elif exam.long is not None or len(exam.item_ids) != len(table):
        raise InputError(
            t"`items` has {len(table)} items ({format_values(table['id'], 3)}), and none is named "
            t"like one of the exam's {len(exam.item_ids)} ({format_values(exam.item_ids, 3)}). Use "
            t"the same ids in both, or pass other columns as `ignore`."
        )
    elif POSITIONAL_MATCH_NOTE not in exam.notes:
        warn(POSITIONAL_MATCH_NOTE, DataWarning)
    return table, scores, missing
