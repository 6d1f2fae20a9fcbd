"""Residual tests among several groups: `grdif`."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, make_numbered_names
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import Floats, Ints, TableLike, VectorLike
from pyirtq.dif.abilities import PassRunner, ScoringArguments
from pyirtq.dif.analysis import AnalysisStage, ResidualTests, analyse_residuals
from pyirtq.dif.formatting import format_residual_report
from pyirtq.dif.groups import ExamineeGroups, parse_groups
from pyirtq.dif.moments import POWERS, RAW, SQUARED, ResidualMoments
from pyirtq.dif.null_distribution import PassMoments
from pyirtq.dif.purification import parse_purification_options
from pyirtq.dif.rdif import make_difference_columns
from pyirtq.dif.results import (
    DifResult,
    Positions,
    StatisticSpec,
    make_count_columns,
    make_item_frame,
    round_columns,
)
from pyirtq.dif.study import parse_items_and_score, parse_study
from pyirtq.irt.parse import Fitted


class GrdifItems(Result):
    """The items that each test flags."""

    grdifr: Positions
    grdifs: Positions
    grdifrs: Positions


class GrdifMoments(Result):
    """The null distribution of each group's mean raw (mrr) and mean squared (msr) residual."""

    mu: pd.DataFrame
    var: pd.DataFrame
    covariance: pd.DataFrame


class PostHoc(Result):
    """The tests of `rdif` between all pairs of groups, for the items that each test flags."""

    by_grdifr: pd.DataFrame | None = r_key("by.grdifr")
    by_grdifs: pd.DataFrame | None = r_key("by.grdifs")
    by_grdifrs: pd.DataFrame | None = r_key("by.grdifrs")


class GrdifFirst(Result):
    """The first pass, with abilities from all items."""

    dif_stat: pd.DataFrame
    moments: GrdifMoments
    dif_item: GrdifItems
    score: Floats
    post_hoc: PostHoc = r_key("post.hoc")


class GrdifPurified(Result):
    """The tests after purification; all None without it."""

    purify_by: str | None = r_key("purify.by")
    dif_stat: pd.DataFrame | None
    moments: GrdifMoments | None
    dif_item: Positions
    n_iter: int | None = r_key("n.iter")
    score: Floats | None
    post_hoc: pd.DataFrame | None = r_key("post.hoc")
    complete: bool | None


class Grdif(DifResult, r_class="grdif"):
    """The result of `grdif`.

    Attributes
    ----------
    no_purify : GrdifFirst
        The first pass: the table `dif_stat`, the null `moments`, the positions `dif_item` of the
        items that each test flags, the abilities `score`, and the pairwise tests `post.hoc`.
    purify : bool
        Whether purification was requested.
    with_purify : GrdifPurified
        Each item's last pass, with the number of passes `n.iter` and whether the purification is
        `complete`. All components are None without purification.
    alpha : float
        The significance level.
    call : str
        The call as text.
    """

    tests: ClassVar[Mapping[str, StatisticSpec]] = {
        f"grdif{suffix}": StatisticSpec(
            f"GRDIF({suffix.upper()})", "χ²", f"grdif{suffix}", f"p.grdif{suffix}"
        )
        for suffix in POWERS
    }

    no_purify: GrdifFirst
    with_purify: GrdifPurified
    alpha: float
    call: str

    def to_string(self) -> str:
        return format_residual_report(self, "GRDIF")


@public
def grdif(
    x: TableLike | Fitted,
    data: TableLike = None,
    score: VectorLike = None,
    group: VectorLike = None,
    focal_name: VectorLike = None,
    D: float = 1,
    alpha: float = 0.05,
    missing: VectorLike = None,
    purify: bool = False,
    purify_by: Literal["grdifrs", "grdifr", "grdifs"] = "grdifrs",
    max_iter: int = 10,
    min_resp: int | None = None,
    post_hoc: bool = True,
    method: str = "ML",
    range: VectorLike = (-4, 4),
    norm_prior: VectorLike = (0, 1),
    nquad: int = 41,
    weights: TableLike = None,
    ncore: int = 1,
    verbose: bool = True,
    **scoring: Any,
) -> Grdif:
    """Test each item for DIF among a reference group and several focal groups at once.

    With G focal groups, the tests of the raw residuals, the squared ones and both have G, G and
    2G degrees of freedom.

    Parameters
    ----------
    x, data, score
        As in `rdif`.
    group : vector
        Each examinee's label: that of a focal group, one other, or NA for no group.
    focal_name : vector
        The focal groups' labels. The tables number the groups in this order.
    D, alpha, missing, purify
        As in `rdif`.
    purify_by : {"grdifrs", "grdifr", "grdifs"}
        The test that controls the purification.
    max_iter, min_resp
        As in `rdif`.
    post_hoc : bool
        For each flagged item, run the tests of `rdif` between all pairs of groups. Of a pair's
        sorted labels, the later one is focal. The p-values are not adjusted.
    method, range, norm_prior, nquad, weights, ncore, verbose, **scoring
        As in `rdif`.

    Returns
    -------
    Grdif
        As the result of `rdif`, with `post.hoc` in both stages. After purification that is one
        table, for the items in the order of their removal.

    Examples
    --------
    >>> from pyirtq import grdif, rnorm, set_seed, shape_df, simdat
    >>> items = shape_df(cats=[2] * 20, model="2PLM", default_par=True)
    >>> set_seed(1)
    >>> theta = rnorm(900)
    >>> data = simdat(items, theta)
    >>> data[600:750, 2] = 0  # Half of the Italian group fails item 3.
    >>> language = ["de"] * 300 + ["fr"] * 300 + ["it"] * 300
    >>> result = grdif(items, data, theta, language, ["fr", "it"], alpha=0.001)
    >>> pairs = result.no_purify.post_hoc.by_grdifr
    >>> pairs.loc[pairs["p.rdifr"] < 0.001, "group.pair"].tolist()
    ['de & it', 'fr & it']
    """
    bank, score = parse_items_and_score(x, score, D)
    study = parse_study(bank, data, missing, None, x)
    groups = parse_groups(
        group, focal_name, study.row_labels, len(study.responses), allow_multiple_focal=True
    )
    arguments = ScoringArguments(x, method, range, norm_prior, nquad, weights, ncore, scoring)
    purification = parse_purification_options(purify, max_iter, verbose)
    runner = PassRunner(study, groups, score, min_resp, arguments, purification)
    tabulate = partial(_tabulate_stage, groups, check_bool(post_hoc, "post_hoc"))
    return analyse_residuals(Grdif, tabulate, runner, alpha, purify_by)


def _tabulate_stage(groups: ExamineeGroups, post_hoc: bool, stage: AnalysisStage) -> dict[str, Any]:
    make_frame = partial(make_item_frame, stage.study.bank.ids, last_pass=stage.last_pass)
    names = ("ref", *make_numbered_names("foc", len(groups) - 1))
    statistics = {name: test.statistic for name, test in stage.reported.items()}
    columns = round_columns(statistics | stage.p_columns)
    columns |= make_count_columns(stage.moments.reported.n, names)
    covariance = stage.moments.reported.covariance[:, :, :, 0, :, 0]

    def tabulate_by_group(values: Floats) -> pd.DataFrame:
        labels = [f"{power}.{name}" for name in names for power in ("mrr", "msr")]
        return make_frame(dict(zip(labels, values.reshape(len(values), -1).T, strict=True)))

    moments = {
        "mu": tabulate_by_group(stage.moments.reported.expected),
        "var": tabulate_by_group(covariance.diagonal(axis1=2, axis2=3)),
        "covariance": make_frame(dict(zip(names, covariance[:, :, RAW, SQUARED].T, strict=True))),
    }
    pairs: object
    if stage.purified is None:
        flags = stage.flags.items() if post_hoc else ()
        pairs = {
            f"by.{name}": _tabulate_pairs(stage, groups, np.flatnonzero(mask))
            for name, mask in flags
        }
    else:
        pairs = _tabulate_pairs(stage, groups, stage.purified.removed) if post_hoc else None
    return {"dif_stat": make_frame(columns), "moments": moments, "post.hoc": pairs}


def _tabulate_pairs(
    stage: AnalysisStage, groups: ExamineeGroups, items: Ints
) -> pd.DataFrame | None:
    """Return the tests of `rdif` for each of `items` and each pair of `groups`."""
    if not len(items):
        return None
    pairs = groups.pairs
    labels = [f"{groups.labels[first]} & {groups.labels[second]}" for first, second in pairs]
    rows, group_indices = np.repeat(items, len(pairs)), np.tile(pairs, (len(items), 1))
    moments = PassMoments._make(
        ResidualMoments._make(values[rows[:, None], group_indices] for values in group_moments)
        for group_moments in stage.moments
    )
    columns = make_difference_columns(ResidualTests(moments, "rdif"))
    columns |= make_count_columns(moments.reported.n)
    if stage.last_pass is not None:
        columns["n_iter"] = stage.last_pass[rows]
    pair_column = {"group.pair": np.array(labels * len(items), dtype=object)}
    return make_item_frame(stage.study.bank.ids[rows], pair_column | columns)
