"""Residual tests of every score category: `crdif`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_int_array, unwrap_scalar
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.dif.abilities import PassRunner, ScoringArguments
from pyirtq.dif.analysis import AnalysisStage, analyse_residuals
from pyirtq.dif.formatting import format_residual_report
from pyirtq.dif.groups import FOCAL, REFERENCE, parse_groups
from pyirtq.dif.moments import POWERS, RAW
from pyirtq.dif.purification import parse_purification_options
from pyirtq.dif.results import (
    DifResult,
    Positions,
    StatisticSpec,
    make_count_columns,
    make_item_frame,
    mask_skipped,
    round_columns,
)
from pyirtq.dif.study import parse_items_and_score, parse_study
from pyirtq.irt.parse import Fitted

MAX_CATEGORIES = 101


class CrdifItems(Result):
    """The items that each test flags."""

    crdifr: Positions
    crdifs: Positions
    crdifrs: Positions


class CrdifMoments(Result):
    """The null distribution of the differences, by item id; raw residuals come before squared."""

    mu_crdifr: dict[str, Floats | float] = r_key("mu.crdifr")
    mu_crdifs: dict[str, Floats | float] = r_key("mu.crdifs")
    mu_crdifrs: dict[str, Floats | float] = r_key("mu.crdifrs")
    cov_crdifr: dict[str, Floats | float] = r_key("cov.crdifr")
    cov_crdifs: dict[str, Floats | float] = r_key("cov.crdifs")
    cov_crdifrs: dict[str, Floats | float] = r_key("cov.crdifrs")


class CrdifFirst(Result):
    """The first pass, with abilities from all items."""

    dif_stat: pd.DataFrame
    moments: CrdifMoments
    dif_item: CrdifItems
    score: Floats


class CrdifPurified(Result):
    """The tests after purification; all None without it."""

    purify_by: str | None = r_key("purify.by")
    dif_stat: pd.DataFrame | None
    moments: CrdifMoments | None
    dif_item: Positions
    n_iter: int | None = r_key("n.iter")
    score: Floats | None
    complete: bool | None


class Crdif(DifResult, r_class="crdif"):
    """The result of `crdif`.

    Attributes
    ----------
    no_purify : CrdifFirst
        The first pass: the table `dif_stat`, the null `moments`, the positions `dif_item` of the
        items that each test flags, and the abilities `score`.
    purify : bool
        Whether purification was requested.
    with_purify : CrdifPurified
        Each item's last pass, with the number of passes `n.iter` and whether the purification is
        `complete`. All components are None without purification.
    alpha : float
        The significance level.
    call : str
        The call as text.
    """

    tests: ClassVar[Mapping[str, StatisticSpec]] = {
        f"crdif{suffix}": StatisticSpec(
            f"RDIF({suffix.upper()})-CR", "χ²", f"crdif{suffix}", f"p.crdif{suffix}"
        )
        for suffix in POWERS
    }

    no_purify: CrdifFirst
    with_purify: CrdifPurified
    alpha: float
    call: str

    def to_string(self) -> str:
        return format_residual_report(self, "RDIF-CR")


@public
def crdif(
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
    purify_by: Literal["crdifrs", "crdifr", "crdifs"] = "crdifrs",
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
) -> Crdif:
    """Test each item for DIF in any score category, from its category residuals.

    This finds DIF that cancels out in the expected score, which `rdif` misses. For an item of
    K > 2 categories, the tests of the raw residuals, the squared ones and both have K − 1, K and
    2K − 1 degrees of freedom. On an item scored 0 or 1 they are the tests of `rdif`.

    Parameters
    ----------
    x, data, score, group, focal_name, item_skip, D, alpha, missing, purify
        As in `rdif`.
    purify_by : {"crdifrs", "crdifr", "crdifs"}
        The test that controls the purification.
    max_iter, min_resp, method, range, norm_prior, nquad, weights, ncore, verbose, **scoring
        As in `rdif`.

    Returns
    -------
    Crdif
        As the result of `rdif`; `moments` has mean vectors and covariance matrices by item id.

    Examples
    --------
    >>> from pyirtq import crdif, rnorm, set_seed, shape_df, simdat
    >>> items = shape_df(cats=[3] * 8, model="GPCM", default_par=True)
    >>> set_seed(1)
    >>> theta = rnorm(600)
    >>> data = simdat(items, theta)
    >>> data[300:400, 1] = 1  # A third of the focal group ticks the middle of item 2.
    >>> result = crdif(items, data, theta, [0] * 300 + [1] * 300, 1, alpha=0.001)
    >>> result.no_purify.dif_item.crdifr
    2
    """
    bank, score = parse_items_and_score(x, score, D)
    max_cats = int(check_int_array(bank.cats, "x[cats]", maximum=MAX_CATEGORIES).max())
    study = parse_study(bank, data, missing, item_skip, x)
    groups = parse_groups(group, focal_name, study.row_labels, len(study.responses))
    arguments = ScoringArguments(x, method, range, norm_prior, nquad, weights, ncore, scoring)
    purification = parse_purification_options(purify, max_iter, verbose)
    runner = PassRunner(study, groups, score, min_resp, arguments, purification)
    return analyse_residuals(
        Crdif, _tabulate_stage, runner, alpha, purify_by, _count_residuals(max_cats)
    )


def _count_residuals(cats: int) -> int:
    return cats if cats > 2 else 1


def _tabulate_stage(stage: AnalysisStage) -> dict[str, Any]:
    columns = {}
    for name, test in stage.reported.items():
        columns[name] = test.statistic
        columns[f"df.{name}"] = np.where(np.isnan(test.df), stage.full_df[name], test.df)
    columns = mask_skipped(round_columns(columns | stage.p_columns), stage.study.skipped)
    columns |= make_count_columns(stage.moments.reported.n)
    table = make_item_frame(stage.study.bank.ids, columns, stage.last_pass)
    return {"dif_stat": table, "moments": _tabulate_null_moments(stage)}


def _tabulate_null_moments(stage: AnalysisStage) -> dict[str, dict[str, Floats | float]]:
    bank = stage.study.bank
    mean = stage.moments.reported.expected[:, FOCAL] - stage.moments.reported.expected[:, REFERENCE]
    mean[:, RAW] = 0  # Also for an item without responses from a group, as in R.
    covariance = stage.moments.reported.covariance.sum(axis=1)
    tested = [
        (item, _count_residuals(bank.cats[item])) for item in np.flatnonzero(~stage.study.skipped)
    ]
    keys = stage.study.item_keys
    moments: dict[str, dict[str, Floats | float]] = {}
    for suffix, powers in POWERS.items():
        means: dict[str, Floats | float] = dict.fromkeys(keys, np.nan)
        covariances = means.copy()
        for item, width in tested:
            vector = mean[item, powers, :width].flatten()
            matrix = covariance[item, powers, :width, powers, :width].copy()
            means[keys[item]] = unwrap_scalar(vector)
            covariances[keys[item]] = matrix.reshape(len(vector), -1)
        moments |= {f"mu.crdif{suffix}": means, f"cov.crdif{suffix}": covariances}
    return moments
