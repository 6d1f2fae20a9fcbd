"""Ability estimates from responses and known item parameters."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.errors import DataWarning, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.group_fits import split_group_fits, stack_examinee_tables, stack_group_tables
from pyirtq.irt.parse import Fitted, check_no_scaling_constant, parse_item_bank
from pyirtq.responses.blocks import Responses
from pyirtq.responses.booklets import check_not_missing_by_design, select_design_rows
from pyirtq.scoring.estimate import estimate_abilities
from pyirtq.scoring.examinees import Examinees, parse_examinees
from pyirtq.scoring.options import (
    SUM_METHODS,
    Method,
    ScoringOptions,
    check_ncore,
    get_if_passed,
    parse_scoring_options,
)
from pyirtq.scoring.score_table import make_conversion_table
from pyirtq.scoring.sum_scores import SumScoreTable, tabulate_sum_scores


class SumScoreEstimates(Result):
    """The result of EAP.SUM and INV.TCC: two tables with sum.score, est.theta and se.theta.

    Attributes
    ----------
    est_par : pandas.DataFrame
        A row per examinee.
    score_table : pandas.DataFrame
        A row per possible summed score.
    """

    est_par: pd.DataFrame = r_key("est.par")
    score_table: pd.DataFrame = r_key("score.table")


@public
def est_score(
    x: TableLike | Result,
    data: TableLike = None,
    D: float = 1,
    method: Method = "ML",
    range: VectorLike = (-5, 5),
    norm_prior: VectorLike = (0, 1),
    nquad: int = 41,
    weights: TableLike = None,
    fence_a: float = 3.0,
    fence_b: VectorLike = None,
    tol: float = 1e-4,
    max_iter: int = 100,
    se: bool = True,
    stval_opt: int = 1,
    intpol: bool = True,
    range_tcc: VectorLike = (-7, 7),
    missing: VectorLike = None,
    ncore: int = 1,
) -> pd.DataFrame | SumScoreEstimates:
    """Estimate each examinee's ability.

    Parameters
    ----------
    x : table or fit
        Item metadata, a `Link`, or the result of `est_irt`, `est_item` or `est_mg`, which
        supplies `data` and `D`.
    data : table, LongResponses or Dask collection
        Examinees × items, scored from 0, in the order of `x`. A vector is one examinee.
    D : float
        The scaling constant; by default that of `x`, if it has one.
    method : {"ML", "MLF", "WL", "MAP", "EAP", "EAP.SUM", "INV.TCC"}
        Maximum likelihood, plain or with fences; Warm's weighted likelihood; the posterior's
        mode or mean; and from the summed score alone, the posterior mean or the inverse of the
        test characteristic curve. The last two count a missing response as 0.
    range : (float, float)
        The limits of ML, MLF, WL and MAP. An estimate on a limit has the SE 99.9999.
    norm_prior : (float, float)
        Mean and standard deviation of the normal prior. By default a fit or a `Link` supplies
        those of its ability distribution, and `est_mg` those of each group.
    nquad : int
        The number of Gauss–Hermite nodes for EAP and EAP.SUM. Unless it is passed, a finer grid
        replaces the 41 nodes where they are inaccurate for the items in `x`.
    weights : table, optional
        Nodes and weights to use instead, as from `gen_weight`.
    fence_a : float
        The slope of MLF's two fence items.
    fence_b : (float, float), optional
        Their difficulties; by default `range`.
    tol : float
        An iteration stops at a step shorter than this.
    max_iter : int
        The maximum number of Fisher scoring steps, after which the root is bracketed.
    se : bool
        Whether the pattern methods give standard errors, or NaN.
    stval_opt : {1, 2, 3}
        Start from the highest local maximum on a grid, the log odds of the summed score, or 0.
    intpol : bool
        Whether INV.TCC interpolates for the scores that its curve never reaches.
    range_tcc : (float, float)
        The abilities that it then gives to the lowest and the highest score.
    missing : scalar or vector, optional
        Codes that mean no response, besides NA.
    ncore : int
        Has no effect; the number of threads follows `OMP_NUM_THREADS`.

    Returns
    -------
    pandas.DataFrame or SumScoreEstimates
        `est.theta` and `se.theta` with the index of `data`, NaN for examinees without any
        response. EAP.SUM and INV.TCC give `est.par` (by examinee) and `score.table` (by score).
        For Dask `data` the table by examinee is a lazy Dask frame.
        For `est_mg` the groups are stacked, and each table has the column `group`.

    Examples
    --------
    >>> from pyirtq import est_score, shape_df
    >>> items = shape_df({"a": [1, 2, 2], "b": [-1, 0, 1], "g": 0.2}, cats=2, model="3PLM")
    >>> est_score(items, [[0, 0, 0], [1, 1, 0]], D=1.7, method="WL").round(3)
       est.theta  se.theta
    0     -1.655     1.932
    1      0.289     0.686
    """
    parse_options = partial(
        parse_scoring_options,
        method,
        range=range,
        norm_prior=get_if_passed("norm_prior", norm_prior),
        nquad=get_if_passed("nquad", nquad),
        weights=weights,
        fence_a=fence_a,
        fence_b=fence_b,
        tol=tol,
        max_iter=max_iter,
        se=se,
        stval_opt=stval_opt,
        intpol=intpol,
        range_tcc=range_tcc,
    )

    def score_fit(fit: TableLike | Fitted) -> pd.DataFrame | SumScoreEstimates:
        return _score_examinees(fit, data, D, missing, ncore, parse_options)

    if not (groups := split_group_fits(x)):
        return score_fit(x)
    estimates, score_tables = {}, {}
    for name, fit in groups.items():
        if isinstance(result := score_fit(fit), SumScoreEstimates):
            estimates[name], score_tables[name] = result.est_par, result.score_table
        else:
            estimates[name] = result
    est_par = stack_examinee_tables(estimates)
    if not score_tables:
        return est_par
    return SumScoreEstimates(est_par=est_par, score_table=stack_group_tables(score_tables))


def _score_examinees(
    x: TableLike | Fitted,
    data: TableLike,
    D: float,
    missing: VectorLike,
    ncore: int,
    parse_options: Callable[..., ScoringOptions],
) -> pd.DataFrame | SumScoreEstimates:
    check_no_scaling_constant(x)
    bank = parse_item_bank(x, D)
    examinees = parse_examinees(x, data, bank, missing)
    options = parse_options(x=x)
    if options.method in SUM_METHODS:
        return _estimate_from_sum_scores(bank, examinees, options)
    check_ncore(ncore, examinees.scores.shape[0])
    _warn_about_empty_rows(examinees)
    abilities: pd.DataFrame = examinees.make_frame(partial(_tabulate_abilities, bank, options))
    return abilities


def _tabulate_abilities(
    bank: ItemBank, options: ScoringOptions, responses: Responses, index: pd.Index[Any]
) -> pd.DataFrame:
    estimates = estimate_abilities(bank, responses, options)
    table = pd.DataFrame({"est.theta": estimates.theta, "se.theta": estimates.se}, index)
    return _record_defaults(table, options, estimates.is_refined)


def _record_defaults(
    table: pd.DataFrame, options: ScoringOptions, is_refined: bool
) -> pd.DataFrame:
    """Note in `table.attrs` the defaults that differ from R's, which `compare` cites."""
    if is_refined:
        table.attrs["refined_grid"] = True
    if options.has_fitted_prior:
        table.attrs["fitted_prior"] = options.norm_prior
    return table


def _warn_about_empty_rows(examinees: Examinees) -> None:
    if len(empty_rows := examinees.find_empty_rows()):
        warn(
            t"{len(empty_rows)} of {examinees.scores.shape[0]} examinees have no response and get "
            t"NA (index {format_values(examinees.get_labels(empty_rows))}).",
            DataWarning,
        )


def _estimate_from_sum_scores(
    bank: ItemBank, examinees: Examinees, options: ScoringOptions
) -> SumScoreEstimates:
    if not all(examinees.map_responses(attrgetter("is_complete"))):
        hint = "Use a method that skips them (ML, MLF, WL, MAP, EAP), or score each form by itself."
        scores = examinees.scores
        codes = scores.take_codes(select_design_rows(scores.shape[0]))
        check_not_missing_by_design(codes, options.method, hint)
        empty_count = len(examinees.find_empty_rows())
        detail = (
            f", so {empty_count} examinee(s) without any response score 0" if empty_count else ""
        )
        warn(t"{options.method} counts each missing response as 0{detail}.", DataWarning)
    table = tabulate_sum_scores(bank, options)
    if table.warning:
        warn(table.warning, ResultWarning)
    return SumScoreEstimates(
        est_par=examinees.make_frame(partial(_convert_sum_scores, table, options)),
        score_table=make_conversion_table(table, np.arange(len(table.theta))),
    )


def _convert_sum_scores(
    table: SumScoreTable, options: ScoringOptions, responses: Responses, index: pd.Index[Any]
) -> pd.DataFrame:
    estimates = make_conversion_table(table, responses.sum_scores, index)
    return _record_defaults(estimates, options, table.is_refined)
