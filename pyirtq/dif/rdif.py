"""Residual tests between two groups: `rdif`, and `ripd`, its twin for item parameter drift."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.dif.abilities import PassRunner, ScoringArguments
from pyirtq.dif.analysis import AnalysisStage, ResidualTests, analyse_residuals
from pyirtq.dif.formatting import format_residual_report
from pyirtq.dif.groups import FOCAL, REFERENCE, parse_groups
from pyirtq.dif.moments import RAW, SQUARED, compute_z_statistics
from pyirtq.dif.purification import parse_purification_options
from pyirtq.dif.results import (
    Columns,
    DifResult,
    Positions,
    StatisticSpec,
    make_count_columns,
    make_item_frame,
    mask_skipped,
    round_columns,
)
from pyirtq.dif.study import check_dichotomous, parse_items_and_score, parse_study
from pyirtq.irt.parse import Fitted


def _make_statistic_specs(prefix: str) -> dict[str, StatisticSpec]:
    raw, squared, joint, family = f"{prefix}r", f"{prefix}s", f"{prefix}rs", prefix.upper()
    sign_note = "below 0: harder for the focal group"
    return {
        raw: StatisticSpec(f"{family}(R)", "z", f"z.{raw}", f"p.{raw}", sign_note),
        squared: StatisticSpec(f"{family}(S)", "z", f"z.{squared}", f"p.{squared}"),
        joint: StatisticSpec(f"{family}(RS)", "χ²", joint, f"p.{joint}"),
    }


class RdifItems(Result):
    """The items that each test flags."""

    rdifr: Positions
    rdifs: Positions
    rdifrs: Positions


class RdifFirst(Result):
    """The first pass, with abilities from all items."""

    dif_stat: pd.DataFrame
    moments: pd.DataFrame
    dif_item: RdifItems
    score: Floats


class RdifPurified(Result):
    """The tests after purification; all None without it."""

    purify_by: str | None = r_key("purify.by")
    dif_stat: pd.DataFrame | None
    moments: pd.DataFrame | None
    dif_item: Positions
    n_iter: int | None = r_key("n.iter")
    score: Floats | None
    complete: bool | None


class Rdif(DifResult, r_class="rdif"):
    """The result of `rdif`.

    Attributes
    ----------
    no_purify : RdifFirst
        The first pass: the table `dif_stat`, the null `moments`, the positions `dif_item` of the
        items that each test flags, and the abilities `score`.
    purify : bool
        Whether purification was requested.
    with_purify : RdifPurified
        Each item's last pass, with the number of passes `n.iter` and whether the purification is
        `complete`. All components are None without purification.
    alpha : float
        The significance level.
    call : str
        The call as text.
    """

    tests: ClassVar[Mapping[str, StatisticSpec]] = _make_statistic_specs("rdif")

    no_purify: RdifFirst
    with_purify: RdifPurified
    alpha: float
    call: str

    def to_string(self) -> str:
        return format_residual_report(self, "RDIF")


class RipdItems(Result):
    """The items that each test flags."""

    ripdr: Positions
    ripds: Positions
    ripdrs: Positions


class RipdFirst(Result):
    """The first pass, with abilities from all items."""

    ipd_stat: pd.DataFrame
    moments: pd.DataFrame
    ipd_item: RipdItems
    score: Floats


class RipdPurified(Result):
    """The tests after purification; all None without it."""

    purify_by: str | None = r_key("purify.by")
    ipd_stat: pd.DataFrame | None
    moments: pd.DataFrame | None
    ipd_item: Positions
    n_iter: int | None = r_key("n.iter")
    score: Floats | None
    complete: bool | None


class Ripd(DifResult, r_class="ripd"):
    """The result of `ripd`.

    Attributes
    ----------
    no_purify : RipdFirst
        The first pass: the table `ipd_stat`, the null `moments`, the positions `ipd_item` of the
        items that each test flags, and the abilities `score`.
    purify : bool
        Whether purification was requested.
    with_purify : RipdPurified
        Each item's last pass, with the number of passes `n.iter` and whether the purification is
        `complete`. All components are None without purification.
    alpha : float
        The significance level.
    call : str
        The call as text.
    """

    tests: ClassVar[Mapping[str, StatisticSpec]] = _make_statistic_specs("ripd")
    subject: ClassVar[Literal["ipd"]] = "ipd"

    no_purify: RipdFirst
    with_purify: RipdPurified
    alpha: float
    call: str

    def to_string(self, what: Literal["all", "no_purify", "with_purify"] = "all") -> str:
        """Return the report; `what` selects the first pass, the purification or both."""
        return format_residual_report(self, "RIPD", what)


@public
def rdif(
    x: TableLike | Fitted,
    data: TableLike = None,
    score: VectorLike = None,
    group: VectorLike = None,
    focal_name: VectorLike = None,
    item_skip: VectorLike = None,
    D: float = 1,
    alpha: float = 0.05,
    missing: VectorLike = None,
    purify: bool = False,
    purify_by: Literal["rdifrs", "rdifr", "rdifs"] = "rdifrs",
    max_iter: int = 10,
    min_resp: int | None = None,
    method: str = "ML",
    range: VectorLike = (-5, 5),
    norm_prior: VectorLike = (0, 1),
    nquad: int = 41,
    weights: TableLike = None,
    ncore: int = 1,
    verbose: bool = True,
    **scoring: Any,
) -> Rdif:
    """Test each item for DIF between a focal and a reference group, from its score residuals.

    `rdifr`, the difference in mean residuals, finds uniform DIF, and is negative where an item
    is harder for the focal group. `rdifs`, the difference in mean squared residuals, finds
    non-uniform DIF. `rdifrs` tests both at once.

    R's p-values are too small if the abilities are estimates and the groups differ in ability.
    Unless `r_defaults` is set, the p-values and flags then come from residuals that allow for the
    estimation error; the statistics remain R's.

    Parameters
    ----------
    x : table or fit
        Item metadata, calibrated on both groups together. The result of `est_irt` also supplies
        `data` and `D`, and that of `est_item` `score` too.
    data : table
        Item scores, a row per examinee and a column per item.
    score : vector, optional
        Abilities on the scale of `x`, estimated if omitted. Examinees with NA are excluded.
    group : vector
        Each examinee's label: that of the focal group, one other, or NA for neither.
    focal_name : scalar
        The focal group's label.
    item_skip : vector, optional
        Items that count for the abilities but are not tested: positions from 1, or one logical
        per item.
    D : float
        The scaling constant of the item parameters.
    alpha : float
        An item is flagged where p ≤ `alpha`.
    missing : scalar, optional
        The code for no response.
    purify : bool
        Remove the most extreme flagged item, estimate the abilities without it and test the
        rest, until none is flagged.
    purify_by : {"rdifrs", "rdifr", "rdifs"}
        The test that controls the purification.
    max_iter : int
        The maximum number of items to remove.
    min_resp : int, optional
        Exclude examinees with fewer responses to the remaining items.
    method, range, norm_prior, nquad, weights, ncore
        How abilities are estimated, as in `est_score`. The method is ML, WL, MLF, MAP or EAP.
    verbose : bool
        Show the progress of the purification.
    **scoring
        Further options of `est_score`, such as `fence_b` or `tol`.

    Returns
    -------
    Rdif
        The statistics and flagged items, before and after purification. `item_tests()` returns
        one test as a table, and `plot()` draws it.

    Examples
    --------
    >>> from pyirtq import rdif, rnorm, set_seed, shape_df, simdat
    >>> items = shape_df(cats=[2] * 20, model="2PLM", default_par=True)
    >>> set_seed(1)
    >>> data = simdat(items, rnorm(600))
    >>> data[300:450, 2] = 0  # Half of the focal group fails item 3.
    >>> group = ["paper"] * 300 + ["screen"] * 300
    >>> result = rdif(items, data, group=group, focal_name="screen", alpha=0.01, purify=True)
    >>> result.with_purify.dif_item
    3
    """
    bank, score = parse_items_and_score(x, score, D)
    study = parse_study(bank, data, missing, item_skip, x)
    groups = parse_groups(group, focal_name, study.row_labels, len(study.responses))
    arguments = ScoringArguments(x, method, range, norm_prior, nquad, weights, ncore, scoring)
    purification = parse_purification_options(purify, max_iter, verbose)
    runner = PassRunner(study, groups, score, min_resp, arguments, purification)
    return analyse_residuals(Rdif, partial(_tabulate_stage, "dif_stat"), runner, alpha, purify_by)


@public
def ripd(
    x: TableLike | Fitted,
    data: TableLike = None,
    score: VectorLike = None,
    group: VectorLike = None,
    focal_name: VectorLike = None,
    item_skip: VectorLike = None,
    D: float = 1,
    alpha: float = 0.05,
    missing: VectorLike = None,
    purify: bool = False,
    purify_by: Literal["ripdrs", "ripdr", "ripds"] = "ripdrs",
    max_iter: int = 10,
    min_resp: int | None = None,
    method: str = "ML",
    range: VectorLike = (-5, 5),
    norm_prior: VectorLike = (0, 1),
    nquad: int = 41,
    weights: TableLike = None,
    ncore: int = 1,
    verbose: bool = True,
    **scoring: Any,
) -> Ripd:
    """Test each dichotomous item for parameter drift, with the residual tests of `rdif`.

    The focal group is the current examinees. The reference group responded according to `x`; in
    adaptive testing it is usually simulated from `x` at the focal group's abilities.

    Parameters
    ----------
    x : table or fit
        The item parameters from before any drift.
    data, score, group
        As in `rdif`. All labels but `focal_name` make up the reference group.
    focal_name : scalar
        The label of the current examinees.
    item_skip, D, alpha, missing, purify, max_iter
        As in `rdif`.
    purify_by : {"ripdrs", "ripdr", "ripds"}
        The test that controls the purification.
    min_resp : int, optional
        Exclude focal examinees with fewer responses to the remaining items.
    method, range, norm_prior, nquad, weights, ncore, verbose, **scoring
        As in `rdif`.

    Returns
    -------
    Ripd
        As the result of `rdif`, with `ipd_stat` and `ipd_item` for `dif_stat` and `dif_item`.

    Examples
    --------
    >>> from pyirtq import ripd, rnorm, set_seed, shape_df, simdat
    >>> items = shape_df(cats=[2] * 20, model="2PLM", default_par=True)
    >>> set_seed(1)
    >>> theta = rnorm(600)
    >>> data = simdat(items, theta)
    >>> data[300:450, 4] = 1  # Half of this year's examinees knew item 5 beforehand.
    >>> year = [2024] * 300 + [2025] * 300
    >>> ripd(items, data, theta, year, 2025, alpha=0.001).no_purify.ipd_item.ripdr
    5
    """
    bank, score = parse_items_and_score(x, score, D)
    study = parse_study(check_dichotomous(bank, "ripd"), data, missing, item_skip, x)
    groups = parse_groups(
        group, focal_name, study.row_labels, len(study.responses), pool_reference=True
    )
    arguments = ScoringArguments(x, method, range, norm_prior, nquad, weights, ncore, scoring)
    purification = parse_purification_options(purify, max_iter, verbose)
    runner = PassRunner(
        study, groups, score, min_resp, arguments, purification, min_resp_focal_only=True
    )
    return analyse_residuals(Ripd, partial(_tabulate_stage, "ipd_stat"), runner, alpha, purify_by)


def make_difference_columns(tests: ResidualTests) -> Columns:
    """Return the rounded statistics and p-values of `tests` between two groups."""
    raw, squared, joint = tests.reported
    moments = tests.moments.reported
    difference, z = _subtract_reference(moments.observed), compute_z_statistics(moments)
    columns = {raw: difference[:, RAW], f"z.{raw}": z[:, RAW]}
    columns |= {squared: difference[:, SQUARED], f"z.{squared}": z[:, SQUARED]}
    return round_columns(columns | {joint: tests.reported[joint].statistic} | tests.p_columns)


def _subtract_reference(means: Floats) -> Floats:
    """Return the (J, 2) focal minus reference difference of (J, G, 2, 1) `means`."""
    return (means[:, FOCAL] - means[:, REFERENCE])[..., 0]


def _tabulate_stage(key: str, stage: AnalysisStage) -> dict[str, Any]:
    ids, skipped, moments = stage.study.bank.ids, stage.study.skipped, stage.moments.reported
    columns = mask_skipped(make_difference_columns(stage), skipped) | make_count_columns(moments.n)
    mean = _subtract_reference(moments.expected)
    covariance = moments.covariance.sum(axis=1)[:, :, 0, :, 0]
    null_moments = {}
    for power, name in zip((RAW, SQUARED), stage.reported, strict=False):
        null_moments[f"mu.{name}"] = mean[:, power]
        null_moments[f"sigma.{name}"] = np.sqrt(covariance[:, power, power])
    null_moments["covariance"] = covariance[:, RAW, SQUARED]
    return {
        key: make_item_frame(ids, columns, stage.last_pass),
        "moments": make_item_frame(ids, mask_skipped(null_moments, skipped), stage.last_pass),
    }
