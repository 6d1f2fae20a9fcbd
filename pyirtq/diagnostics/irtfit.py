"""`irtfit`: X², G², infit and outfit at given abilities."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from pyirtq.calibration.results import get_fit_weights
from pyirtq.core.calls import format_current_call, is_argument_passed, public
from pyirtq.core.checks import (
    check_choice,
    check_float,
    check_float_array,
    check_int,
    check_interval,
    check_positions,
    make_unique,
)
from pyirtq.core.config import get_config
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.printing import format_call, format_number, format_table
from pyirtq.core.result import Result, make_lazy, r_key
from pyirtq.core.tables import check_row_order
from pyirtq.core.types import Array, Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.diagnostics import chi_square, fit_tables
from pyirtq.diagnostics.ability_groups import (
    GroupingOptions,
    ItemResiduals,
    compute_averaged_fit,
    compute_item_residuals,
)
from pyirtq.diagnostics.counts import transpose_in_order
from pyirtq.diagnostics.leave_one_out_fit import compute_leave_one_out_fit
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import tabulate_bank
from pyirtq.irt.parse import (
    Fitted,
    get_fit_argument,
    parse_item_bank,
    parse_responses,
    parse_theta,
)
from pyirtq.rcompat.rounding import round_like_r
from pyirtq.residuals.dependence import diagnose_abilities
from pyirtq.residuals.significance import ChiSquareTest
from pyirtq.responses.blocks import Responses
from pyirtq.responses.sparse import UNANSWERED, SparseAnswers, Storage, take_rows

MAX_GROUPS = 1000
MAX_ABS_THETA = 1e6


class IrtFit(Result, r_class="irtfit"):
    """The result of `irtfit`.

    Attributes
    ----------
    fit_stat : pandas.DataFrame
        A row per item: `X2` and `G2` with their degrees of freedom, critical values and p-values,
        `outfit`, `infit`, the number of respondents `N`, and `overSR.prop`.
    contingency_fitstat : dict of pandas.DataFrame
        By item id, the merged groups from which `X2` and `G2` are computed.
    contingency_plot : dict of pandas.DataFrame
        By item id, all groups with their raw and standardized residuals.
    item_df : pandas.DataFrame
        The metadata of the evaluated items.
    individual_info : dict of pandas.DataFrame
        By item id, each respondent's residual and its variance.
    ancillary : dict
        The settings `range.score`, `alpha`, `overSR` and `scale.D`.
    call : str
        The call as text.
    """

    fit_stat: pd.DataFrame
    contingency_fitstat: dict[str, pd.DataFrame] = r_key("contingency.fitstat")
    contingency_plot: dict[str, pd.DataFrame] = r_key("contingency.plot")
    item_df: pd.DataFrame
    individual_info: dict[str, pd.DataFrame] = r_key("individual.info")
    ancillary: dict[str, Any]
    call: str
    _is_calibrated: bool | None

    @property
    def is_calibrated(self) -> bool:
        """Whether the p-values come from another test than R's."""
        return bool(self._is_calibrated)

    def to_string(self) -> str:
        """Return the significance level and the table of fit statistics."""
        alpha = format_number(self.ancillary["alpha"])
        return (
            f"{format_call(self.call)}\n"
            f"Significance level for chi-square fit statistic: {alpha}\n\n"
            f"Item fit statistics:\n{format_table(self.fit_stat, row_names=True, gap=2)}\n\n"
            "Infit and outfit were made for Rasch models; read them with care for other models."
        )


@public
def irtfit(
    x: TableLike | Fitted,
    score: VectorLike = None,
    data: TableLike = None,
    group_method: Literal["equal.width", "equal.freq"] = "equal.width",
    n_width: int = 10,
    loc_theta: Literal["average", "middle"] = "average",
    range_score: VectorLike = None,
    D: float = 1,
    alpha: float = 0.05,
    missing: VectorLike = None,
    overSR: float = 2,
    min_collapse: float = 1,
    pcm_loc: VectorLike = None,
) -> IrtFit:
    """Compare each item's responses with its model, in groups of examinees of similar ability.

    Each item is evaluated on its respondents, so booklets and adaptive tests are supported.

    If `score` was estimated from `data`, the residuals reveal its measurement error, or the
    default groups are too wide for a large sample, X² and G² have no χ² distribution. The p-values
    and critical values then come from a valid test, unless `r_defaults` is set.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt` (which supplies `data` and `D`) or of
        `est_item` (`score` too).
    score : vector
        Each examinee's ability. Examinees with NA are excluded.
    data : table
        Item scores, examinees × items. Items with fewer than two responses are excluded.
    group_method : {"equal.width", "equal.freq"}
        Groups of equal width in ability, or of equal size.
    n_width : int
        The number of groups, at most 1000.
    loc_theta : {"average", "middle"}
        The ability of a group's expected proportions: its members' mean, or the midpoint of its
        interval.
    range_score : pair, optional
        Abilities are clipped to these limits.
    D : float
        The scaling constant of the item models.
    alpha : float
        The significance level of the critical values, and of the plot's intervals.
    missing : scalar, optional
        The code of a missing response, besides NA.
    overSR : float
        Standardized residuals beyond this size count in `overSR.prop`.
    min_collapse : float
        Adjacent groups are merged until every expected count reaches this value.
    pcm_loc : vector, optional
        Positions, from 1, of partial credit items, whose slope was not estimated.

    Returns
    -------
    IrtFit
        The statistics and tables. `.plot(item_loc=...)` draws an item's residuals.

    Examples
    --------
    >>> from pyirtq import irtfit, rnorm, set_seed, shape_df, simdat
    >>> x = shape_df(par_drm={"a": [1, 1.5], "b": [-0.5, 0.5]}, cats=2, model="2PLM")
    >>> set_seed(1)
    >>> theta = rnorm(500)
    >>> fit = irtfit(x, theta, simdat(x, theta))
    >>> fit.fit_stat[["id", "X2", "df.X2", "p.X2", "infit"]]
       id      X2  df.X2   p.X2  infit
    0  V1  12.927      5  0.024  1.029
    1  V2   8.367      4  0.079  0.980
    """
    if get_fit_weights(x) is not None:
        raise InputError(
            t"`x` was fitted with `case_weights`, but every row would count once here. Pass its "
            t"par.est, with a row of `data` per examinee, or use `compute_residual_fit`."
        )
    bank = parse_item_bank(x, D)
    responses, scores = parse_responses(data, bank, missing, x=x)
    check_row_order(score, scores.labels, "score")
    unclipped_theta, limits = _parse_score(get_fit_argument(x, "score", score), range_score)
    grouping = GroupingOptions(
        check_int(n_width, "n_width", minimum=1, maximum=MAX_GROUPS),
        check_choice(group_method, "group_method", ("equal.width", "equal.freq")) == "equal.freq",
        check_choice(loc_theta, "loc_theta", ("average", "middle")) == "middle",
        check_float(min_collapse, "min_collapse", minimum=0),
    )
    alpha = check_float(alpha, "alpha", above=0, below=1)
    overSR = check_float(overSR, "overSR", minimum=0)
    n_parameters = chi_square.count_parameters(bank, pcm_loc)
    n_estimated = n_parameters * _get_estimated_mask(x, len(bank))

    theta = unclipped_theta.clip(*limits)
    order = _sort_by_ability(theta, len(responses))
    codes_by_item = transpose_in_order(responses.storage, order)
    item_mask = _select_answered_items(codes_by_item, bank.ids)
    item_df = make_lazy(_tabulate_items, bank, item_mask)
    if not item_mask.all():
        bank, responses = bank.take(item_mask), responses.take(items=item_mask)
        codes_by_item = take_rows(codes_by_item, item_mask)
    items = compute_item_residuals(bank, codes_by_item, theta[order], grouping)
    n_estimated, calibrated_test = n_estimated[item_mask], None
    if not get_config()["r_defaults"]:
        if _is_score_biased(x, unclipped_theta, responses):
            calibrated_test = compute_leave_one_out_fit(bank, responses, theta, n_estimated)
        elif not any(map(is_argument_passed, ("group_method", "n_width", "loc_theta"))):
            calibrated_test = compute_averaged_fit(items, n_estimated, grouping.min_expected_count)

    keys, by_id = make_unique(bank.ids.tolist()), fit_tables.tabulate_by_id
    person_data = (keys, bank, codes_by_item, theta[order], order, scores.index)
    return IrtFit(
        fit_stat=_tabulate_fit(
            bank.ids, items, n_parameters[item_mask], calibrated_test, alpha, overSR
        ),
        contingency_fitstat=make_lazy(by_id, fit_tables.tabulate_merged_groups, keys, items),
        contingency_plot=make_lazy(by_id, fit_tables.tabulate_groups, keys, items),
        item_df=item_df,
        individual_info=make_lazy(fit_tables.tabulate_person_residuals, *person_data),
        ancillary={"range.score": limits, "alpha": alpha, "overSR": overSR, "scale.D": bank.D},
        call=format_current_call(),
        _is_calibrated=calibrated_test is not None,
    )


def _parse_score(score: VectorLike, range_score: VectorLike) -> tuple[Floats, Floats]:
    """Return the abilities and their limits: `range_score`, or integers that enclose them."""
    bounds: dict[str, Any] = {"minimum": -MAX_ABS_THETA, "maximum": MAX_ABS_THETA}
    if range_score is None:
        theta = parse_theta(score, "score", allow_na=True, **bounds)
        limit = np.ceil(np.nanmax(abs(theta), initial=0))
        return theta, np.array([-limit, limit])
    limits = check_interval(check_float_array(range_score, "range_score", **bounds), "range_score")
    return parse_theta(score, "score", allow_na=True, allow_inf=True), np.array(limits)


def _is_score_biased(x: object, theta: Floats, responses: Responses) -> bool:
    """Return whether the error of the abilities `theta` biases X² and G²."""
    depends_on_responses, has_independent_error = diagnose_abilities(theta, responses)
    # Curves that `est_item` fitted to the abilities have absorbed their independent error.
    is_fitted_to_theta = isinstance(x, Fitted) and x.get("score") is not None
    return depends_on_responses or (has_independent_error and not is_fitted_to_theta)


def _get_estimated_mask(x: object, n_items: int) -> Bools:
    """Return which items' parameters were estimated from the data of a fitted `x`."""
    if not isinstance(x, Fitted):
        return np.zeros(n_items, dtype=bool)
    return ~np.isin(np.arange(n_items), check_positions(x.get("fix.loc"), "x", n_items))


def _sort_by_ability(theta: Floats, n_persons: int) -> Ints:
    """Return the indices of the non-missing `theta` in ascending order."""
    if len(theta) != n_persons:
        raise InputError(
            t"`score` has {len(theta)} values for the {n_persons} rows of `data`; "
            t"give one ability per examinee."
        )
    order = np.argsort(theta)[: np.count_nonzero(~np.isnan(theta))]
    if not len(order) or theta[order[0]] == theta[order[-1]]:
        raise InputError(
            t"`score` has no two different abilities (within `range_score`), so no groups can be "
            t"formed. Give each examinee's estimate, as from `est_score`."
        )
    if n_missing := n_persons - len(order):
        warn(t"Examinees whose `score` is NA are left out: {n_missing}.", DataWarning)
    return order


def _select_answered_items(codes_by_item: Storage, ids: Array) -> Bools:
    """Return a mask of the items with at least two responses, and warn of the others."""
    if isinstance(codes_by_item, SparseAnswers):
        item_mask = np.diff(codes_by_item.starts) > 1
    else:
        item_mask = np.array([np.count_nonzero(codes != UNANSWERED) > 1 for codes in codes_by_item])
    if not item_mask.any():
        raise InputError(
            t"No item in `data` has two responses from examinees with a `score`, so fit cannot be "
            t"evaluated. Check `data` and `missing`."
        )
    if not item_mask.all():
        warn(
            t"Items with fewer than two responses are left out: {format_values(ids[~item_mask])}.",
            DataWarning,
        )
    return item_mask


def _tabulate_fit(
    ids: Array,
    items: list[ItemResiduals],
    n_parameters: Ints,
    calibrated_test: ChiSquareTest | None,
    alpha: float,
    over_sr: float,
) -> pd.DataFrame:
    """Return `fit_stat`. A `calibrated_test` supplies the p-values and critical values."""
    merged = [item.merged_observed for item in items], [item.merged_expected for item in items]
    statistics = np.array([chi_square.compute_x2(*merged), chi_square.compute_g2(*merged)])
    df_g2 = np.array([item.n_free_cells for item in items])
    df = np.array([df_g2 - n_parameters, df_g2])
    test_statistics, unbroadcast_df = calibrated_test or (statistics, df)
    test_df: Floats = np.broadcast_to(unbroadcast_df, df.shape)
    hint = t"More items, examinees or groups (`n_width`) would provide some."
    chi_square.warn_if_no_df(ids, test_df[0], "X2", hint)
    critical, p = chi_square.compute_critical_and_p(test_statistics, test_df, alpha)
    if calibrated_test:
        # On the scale of the reported statistic, which then reaches it where p ≤ alpha.
        critical = critical * statistics / test_statistics
    over_sr_proportion = [np.mean(abs(item.standardized) > over_sr) for item in items]
    outfit, infit = np.array([(item.outfit, item.infit) for item in items]).T
    x2, g2, p_x2, p_g2, outfit, infit, over_sr_proportion = round_like_r(
        np.array([*statistics, *p, outfit, infit, over_sr_proportion]), 3
    )
    critical_x2, critical_g2 = round_like_r(critical, 2)
    return pd.DataFrame(
        {
            "id": ids,
            "X2": x2,
            "G2": g2,
            "df.X2": df[0],
            "df.G2": df[1],
            "crit.val.X2": critical_x2,
            "crit.val.G2": critical_g2,
            "p.X2": p_x2,
            "p.G2": p_g2,
            "outfit": outfit,
            "infit": infit,
            "N": np.array([item.groups.sizes.sum() for item in items]),
            "overSR.prop": over_sr_proportion,
        }
    )


def _tabulate_items(bank: ItemBank, item_mask: Bools) -> pd.DataFrame:
    """Return `item_df`. As in R, it keeps the parameter columns of excluded items."""
    return tabulate_bank(bank)[item_mask].reset_index(drop=True)
