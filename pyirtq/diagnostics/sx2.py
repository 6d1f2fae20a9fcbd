"""`sx2_fit`: Orlando and Thissen's S-X², and Kang and Chen's form of it for polytomous items."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration.results import get_fit_weights
from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.checks import check_float, check_positions, make_numbered_names, make_unique
from pyirtq.core.config import get_config
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values, make_hint
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result, make_lazy
from pyirtq.core.types import Array, Floats, Ints, TableLike, VectorLike
from pyirtq.diagnostics import chi_square
from pyirtq.diagnostics.case_weights import make_repeated_rows
from pyirtq.diagnostics.summed_groups import SummedTable, compute_sx2, make_summed_tables
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.group_fits import split_group_fits, stack_group_tables
from pyirtq.irt.item_table import tabulate_bank
from pyirtq.irt.parse import Fitted, parse_item_bank, parse_prior, parse_responses, parse_weights
from pyirtq.irt.quadrature import Quadrature, make_normal_quadrature
from pyirtq.rcompat.rounding import round_like_r
from pyirtq.responses.blocks import Responses
from pyirtq.responses.booklets import check_not_missing_by_design
from pyirtq.responses.codes import ScoreTable
from pyirtq.responses.sparse import UNANSWERED

_MAX_STANDARD_NORMAL_DISTANCE = 0.016
"""The sum of the absolute differences of the weights that a mean of 0.02 causes."""


class Sx2Fit(Result):
    """The result of `sx2_fit`.

    Attributes
    ----------
    fit_stat : pandas.DataFrame
        A row per item: `id`, `chisq`, `df`, `crit.val` and `p`.
    item_df : pandas.DataFrame
        The item metadata.
    exp_freq, obs_freq, exp_prob, obs_prop : dict of pandas.DataFrame
        Each item's merged table of expected and observed counts and proportions, under its column
        name in `data`, else X1, X2, ...

    For a result of `est_mg`, `fit_stat` has the rows of every group under the column `group`,
    `item_df` has the items of all groups, and the four dicts hold one dict per group.
    """

    matrices_in_r = ("exp_prob", "obs_prop")

    fit_stat: pd.DataFrame
    item_df: pd.DataFrame
    exp_freq: dict[str, pd.DataFrame]
    obs_freq: dict[str, pd.DataFrame]
    exp_prob: dict[str, pd.DataFrame]
    obs_prop: dict[str, pd.DataFrame]

    def to_string(self) -> str:
        """Return the table of fit statistics."""
        return f"S-X2 item fit statistics:\n{format_table(self.fit_stat, row_names=True, gap=2)}"


@public
def sx2_fit(
    x: TableLike | Result,
    data: TableLike = None,
    D: float = 1,
    alpha: float = 0.05,
    min_collapse: float = 1,
    norm_prior: VectorLike = (0, 1),
    nquad: int = 30,
    weights: TableLike = None,
    pcm_loc: VectorLike = None,
    *,
    missing: VectorLike = None,
) -> Sx2Fit:
    """Test each item's fit in groups of equal summed score, without ability estimates.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt` or `est_item`, which supplies `data` and `D`.
        `est_irt` also supplies an ability distribution other than N(0, 1), unless `weights`,
        `norm_prior` or `nquad` is given. A result of `est_mg` is tested group by group, each with
        its own items and distribution.
    data : table
        Item scores, examinees × items. An omitted response counts as 0, with a warning.
        Responses missing by design are refused; see `sx2_by_booklet`.
    D : float
        The scaling constant of the item models.
    alpha : float
        The significance level of the critical values.
    min_collapse : float
        Cells are merged until every expected count reaches this value.
    norm_prior : pair
        Mean and standard deviation of the normal ability distribution.
    nquad : int
        The number of its Gaussian quadrature nodes.
    weights : table, optional
        Nodes and weights of another ability distribution; see `gen_weight`.
    pcm_loc : vector, optional
        Positions, from 1, of partial credit items, whose slope was not estimated. For `est_mg`,
        positions in `par_est.overall`.
    missing : scalar or vector, optional
        Codes of omitted responses, besides NA.

    Returns
    -------
    Sx2Fit
        The statistics, and each item's contingency tables.

    Examples
    --------
    >>> from pyirtq import est_irt, load_lsat6, sx2_fit
    >>> fit = est_irt(data=load_lsat6(), D=1, model="2PLM", cats=2, verbose=False)
    >>> sx2_fit(fit)
    S-X2 item fit statistics:
       id  chisq  df  crit.val      p
    1  V1  0.450   2     5.991  0.798
    2  V2  1.691   2     5.991  0.429
    3  V3  0.666   1     3.841  0.415
    4  V4  0.175   2     5.991  0.916
    5  V5  0.111   2     5.991  0.946
    """
    alpha = check_float(alpha, "alpha", above=0, below=1)
    min_count = check_float(min_collapse, "min_collapse", minimum=0)
    case_weights = get_fit_weights(x)

    def test_form(form: TableLike | Fitted, positions: VectorLike, rows: slice) -> Sx2Fit:
        bank = parse_item_bank(form, D)
        responses, scores = parse_responses(data, bank, missing, x=form)
        if case_weights is not None:
            responses = responses.take(make_repeated_rows(responses, case_weights[rows], "S-X²"))
        prior = parse_ability_distribution(form, weights, norm_prior, nquad)
        return _test_items(bank, responses, scores, prior, positions, alpha, min_count)

    if not (groups := split_group_fits(x)):
        return test_form(x, pcm_loc, slice(None))
    items = x["par.est"]["overall"]
    pcm_ids = items["id"].iloc[check_positions(pcm_loc, "pcm_loc", len(items))]
    starts = accumulate((len(fit.data) for fit in groups.values()), initial=0)
    results = {
        name: test_form(fit, np.flatnonzero(fit.par_est["id"].isin(pcm_ids)) + 1, slice(*limits))
        for (name, fit), limits in zip(groups.items(), pairwise(starts), strict=True)
    }
    return Sx2Fit(
        fit_stat=stack_group_tables({name: result.fit_stat for name, result in results.items()}),
        item_df=items,
        exp_freq=make_lazy(_collect_component, results, "exp_freq"),
        obs_freq=make_lazy(_collect_component, results, "obs_freq"),
        exp_prob=make_lazy(_collect_component, results, "exp_prob"),
        obs_prop=make_lazy(_collect_component, results, "obs_prop"),
    )


def _collect_component(results: dict[str, Sx2Fit], key: str) -> dict[str, Any]:
    return {name: result[key] for name, result in results.items()}


def _test_items(
    bank: ItemBank,
    responses: Responses,
    scores: ScoreTable,
    prior: Quadrature,
    pcm_loc: VectorLike,
    alpha: float,
    min_count: float,
) -> Sx2Fit:
    n_parameters = chi_square.count_parameters(bank, pcm_loc)
    if len(bank) < 2:
        raise InputError(t"`x` has one item, but S-X² needs a summed score. Use `irtfit`.")
    if not responses.is_complete:
        hint = make_hint("booklets", t"Use `sx2_by_booklet`, or `irtfit`.")
        check_not_missing_by_design(scores.codes, "S-X²", hint)
        omitted_ids = bank.ids[scores.codes.min(axis=0) == UNANSWERED]
        warn(t"Missing responses count as 0, in item {format_values(omitted_ids)}.", DataWarning)

    tables = make_summed_tables(bank, responses, prior, min_count)
    statistic = compute_sx2(tables)
    df = np.array([table.n_free_cells for table in tables]) - n_parameters
    warn_if_test_too_short(bank.ids, df)

    keys = make_unique(scores.columns or make_numbered_names("X", len(bank)))
    return Sx2Fit(
        fit_stat=pd.DataFrame(make_fit_columns(bank.ids, statistic, df, alpha)),
        item_df=make_lazy(tabulate_bank, bank),
        exp_freq=make_lazy(_tabulate_counts, keys, tables, bank.max_score, "expected", False),
        obs_freq=make_lazy(_tabulate_counts, keys, tables, bank.max_score, "observed", False),
        exp_prob=make_lazy(_tabulate_counts, keys, tables, bank.max_score, "expected", True),
        obs_prop=make_lazy(_tabulate_counts, keys, tables, bank.max_score, "observed", True),
    )


def parse_ability_distribution(
    x: object, weights: TableLike, norm_prior: VectorLike, nquad: int
) -> Quadrature:
    """Return the distribution in the arguments; by default that of a fit `x` unless N(0, 1)."""
    is_specified = any(map(is_argument_passed, ("weights", "norm_prior", "nquad")))
    is_default = not is_specified and not get_config()["r_defaults"]
    if is_default and isinstance(x, Fitted) and "weights" in x:
        fitted = parse_weights(x["weights"])
        standard = make_normal_quadrature(fitted.nodes, 0, 1)
        if abs(fitted.weights - standard.weights).sum() > _MAX_STANDARD_NORMAL_DISTANCE:
            return fitted
    return parse_prior(weights, norm_prior, nquad)


def warn_if_test_too_short(ids: Array, df: Ints) -> None:
    """Warn that the items whose `df` is below 1 have no p-value."""
    chi_square.warn_if_no_df(ids, df, "S-X²", "The test is too short, or has too few examinees.")


def make_fit_columns(ids: Array, statistic: Floats, df: Ints, alpha: float) -> dict[str, Any]:
    """Return the columns of `fit_stat`."""
    critical, p = chi_square.compute_critical_and_p(statistic, df, alpha)
    statistic, critical, p = round_like_r(np.array([statistic, critical, p]), 3)
    return {"id": ids, "chisq": statistic, "df": df, "crit.val": critical, "p": p}


def _tabulate_counts(
    keys: list[str],
    tables: list[SummedTable],
    max_score: int,
    field_name: str,
    as_proportions: bool,
) -> dict[str, pd.DataFrame]:
    frames, labels = {}, pd.Index(make_numbered_names("score.", max_score + 1, start=0))
    for key, table in zip(keys, tables, strict=True):
        values = getattr(table, field_name)
        if as_proportions:
            with np.errstate(invalid="ignore"):
                values = values / np.nansum(values, axis=1, keepdims=True)
        index = None if table.summed_scores is None else labels[table.summed_scores]
        frames[key] = pd.DataFrame(values, index=index, columns=labels[: values.shape[1]])
    return frames
