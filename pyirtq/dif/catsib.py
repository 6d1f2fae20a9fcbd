"""SIBTEST for adaptive tests, matched on estimated abilities: `catsib`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_bool,
    check_choice,
    check_float,
    check_int,
    check_int_array,
    check_interval,
)
from pyirtq.core.config import get_config
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.dif.abilities import PassRunner, ScoringArguments
from pyirtq.dif.bins import BinRule
from pyirtq.dif.catsib_analysis import CatsibOptions, analyse_bins
from pyirtq.dif.formatting import format_single_test_report
from pyirtq.dif.groups import FOCAL, REFERENCE, parse_groups
from pyirtq.dif.purification import parse_purification_options
from pyirtq.dif.results import (
    DifResult,
    Positions,
    StatisticSpec,
)
from pyirtq.dif.study import (
    check_dichotomous,
    parse_alpha,
    parse_study,
    parse_study_without_parameters,
)
from pyirtq.irt.parse import Fitted, parse_item_bank

MAX_BINS = 1000
_WEIGHTING_GROUPS = {"comb": [REFERENCE, FOCAL], "foc": [FOCAL], "ref": [REFERENCE]}


class CatsibFirst(Result):
    """The first pass, with abilities from all items."""

    dif_stat: pd.DataFrame
    dif_item: Positions
    contingency: dict[str, pd.DataFrame | float]


class CatsibPurified(Result):
    """The tests after purification; all None without it."""

    dif_stat: pd.DataFrame | None
    dif_item: Positions
    n_iter: int | None = r_key("n.iter")
    complete: bool | None
    contingency: dict[str, pd.DataFrame | float] | None


class Catsib(DifResult, r_class="catsib"):
    """The result of `catsib`.

    Attributes
    ----------
    no_purify : CatsibFirst
        The first pass: the table `dif_stat`, the positions `dif_item` of the flagged items, and
        by item id the `contingency` table of the used bins.
    purify : bool
        Whether purification was requested.
    with_purify : CatsibPurified
        Each item's last pass, with the number of passes `n.iter` and whether the purification is
        `complete`. All components are None without purification.
    alpha : float
        The significance level.
    call : str
        The call as text.
    """

    tests: ClassVar[Mapping[str, StatisticSpec]] = {
        "beta": StatisticSpec("CATSIB", "z", "z.beta", "p", "above 0: harder for the focal group")
    }

    no_purify: CatsibFirst
    with_purify: CatsibPurified
    alpha: float
    call: str

    def to_string(self) -> str:
        columns = ["n.ref", "n.foc", "n.total", "beta", "se", "z.beta", "p"]
        return format_single_test_report(self, "CATSIB method", columns)


@public
def catsib(
    x: TableLike | Fitted = None,
    data: TableLike = None,
    score: VectorLike = None,
    se: VectorLike = None,
    group: VectorLike = None,
    focal_name: VectorLike = None,
    item_skip: VectorLike = None,
    D: float = 1,
    n_bin: VectorLike = (80, 10),
    min_binsize: int = 3,
    max_del: float = 0.075,
    weight_group: Literal["comb", "foc", "ref"] = "comb",
    alpha: float = 0.05,
    missing: VectorLike = None,
    purify: bool = False,
    max_iter: int = 10,
    min_resp: int | None = None,
    method: str = "ML",
    range: VectorLike = (-5, 5),
    norm_prior: VectorLike = (0, 1),
    nquad: int = 41,
    weights: TableLike = None,
    ncore: int = 1,
    verbose: bool = True,
    *,
    rho_screen: bool = False,
    **scoring: Any,
) -> Catsib:
    """Test each dichotomous item for DIF, comparing groups within bins of ability.

    Abilities are first shrunk towards their group's mean by their reliability. `beta` is the
    weighted difference in proportions correct, positive where an item favours the reference
    group. Where that correction or wide bins bias `beta`, `p` and the flags come from a
    Mantel–Haenszel test on better matched groups, unless `r_defaults` is set.

    Parameters
    ----------
    x : table, optional
        Item metadata; needed only to estimate abilities, and so to purify.
    data : table
        Scores of 0 or 1, a row per examinee and a column per item.
    score, se : vector, optional
        Abilities with their standard errors, estimated if omitted.
    group, focal_name
        As in `rdif`. All labels but `focal_name` make up the reference group.
    item_skip, D
        As in `rdif`.
    n_bin : (int, int)
        The maximum and minimum number of bins. Each item gets as many as `max_del` allows.
    min_binsize : int
        A bin is used if it has this many responses of each group; at least 2.
    max_del : float
        The maximum proportion of a group's responses in unused bins.
    weight_group : {"comb", "foc", "ref"}
        The counts that weight the bins: of both groups, the focal or the reference group.
    alpha, missing, purify, max_iter, min_resp, method
        As in `rdif`.
    range : (float, float)
        The limits of estimated abilities. Those on or beyond them are omitted from the reliability.
    norm_prior, nquad, weights, ncore, verbose, **scoring
        As in `rdif`.
    rho_screen : bool
        Omit examinees whose squared `se` reaches their group's ability variance from the mean,
        variance and reliability; they are still tested. True gives the results of irtQ 1.4.0,
        including its p-values.

    Returns
    -------
    Catsib
        The statistics, flagged items and contingency tables, before and after purification.

    Examples
    --------
    >>> from pyirtq import catsib, rnorm, set_seed, shape_df, simdat
    >>> items = shape_df(cats=[2] * 30, model="2PLM", default_par=True)
    >>> set_seed(1)
    >>> data = simdat(items, rnorm(1000))
    >>> data[500:750, 2] = 0  # Half of the focal group fails item 3.
    >>> group = [0] * 500 + [1] * 500
    >>> catsib(items, data, group=group, focal_name=1, alpha=0.001).no_purify.dif_item
    3
    """
    purification = parse_purification_options(purify, max_iter, verbose)
    if x is not None:
        bank = check_dichotomous(parse_item_bank(x, D), "catsib")
        study = parse_study(bank, data, missing, item_skip)
    elif purification.purify or score is None:
        task = t"purify" if purification.purify else t"estimate abilities; or give `score` and `se`"
        raise InputError(t"`x` was not given, but the item metadata are needed to {task}.")
    else:
        study = parse_study_without_parameters(data, missing, item_skip)
    if score is not None and se is None:
        raise InputError(t"`score` is given without `se`; give its standard errors, or neither.")
    groups = parse_groups(
        group, focal_name, study.row_labels, len(study.responses), pool_reference=True
    )
    arguments = ScoringArguments(x, method, range, norm_prior, nquad, weights, ncore, scoring)
    runner = PassRunner(study, groups, score, min_resp, arguments, purification, se=se)
    rho_screen = check_bool(rho_screen, "rho_screen")
    options = CatsibOptions(
        _WEIGHTING_GROUPS[check_choice(weight_group, "weight_group", [*_WEIGHTING_GROUPS])],
        check_interval(range, "range"),
        _parse_bin_rule(n_bin, min_binsize, max_del),
        parse_alpha(alpha),
        rho_screen,
        use_r_p_values=rho_screen or get_config()["r_defaults"],
    )
    return analyse_bins(Catsib, runner, options)


def _parse_bin_rule(n_bin: VectorLike, min_binsize: VectorLike, max_del: VectorLike) -> BinRule:
    bounds = check_int_array(n_bin, "n_bin", length=2, minimum=1, maximum=MAX_BINS)
    max_bins, min_bins = bounds.tolist()
    if max_bins < min_bins:
        raise InputError(
            t"`n_bin` is ({max_bins}, {min_bins}); give the maximum number of bins, then the "
            t"minimum."
        )
    min_size = check_int(min_binsize, "min_binsize", minimum=2)
    return BinRule(
        max_bins, min_bins, min_size, check_float(max_del, "max_del", minimum=0, below=1)
    )
