"""The results of `est_irt`, `est_mg` and `est_item`."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pyirtq.calibration import reports
from pyirtq.calibration.summaries import ByGroup, EstIrtSummary, EstItemSummary, EstMgSummary
from pyirtq.core.checks import check_choice, check_str
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.irt.parse import Fitted
from pyirtq.responses.long import COLUMNS, LongResponses

_WEIGHTS_IN_CALL = re.compile(r"[( ]case_weights = (?!None\b)")


def _restore_long_data(data: Any) -> Any:
    """Return `data` with each table that a `LongResponses` was saved as converted back."""
    if isinstance(data, Mapping):
        return {key: _restore_long_data(value) for key, value in data.items()}
    is_long = isinstance(data, pd.DataFrame) and tuple(data.columns) == COLUMNS
    return LongResponses(data) if is_long and data["item"].dtype == "category" else data


class _Calibration(Result):
    """The components that every calibration starts with, and R's generics."""

    estimates: Any
    par_est: Any = r_key("par.est")
    se_est: Any = r_key("se.est")
    pos_par: pd.DataFrame | None = r_key("pos.par")
    covariance: Floats | None
    loglikelihood: Any
    _case_weights: Floats | None
    """(N,) the argument, if it was passed."""

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        fit = super().from_r({**components, "data": _restore_long_data(components.get("data"))})
        for table in fit._get_parameter_tables():
            table.attrs["D"] = components["scale.D"]
        return fit

    def _get_parameter_tables(self) -> list[pd.DataFrame]:
        return [self.par_est]

    def _collect_summary_components(
        self, summary: type[Result], extra: Mapping[str, Any]
    ) -> dict[str, Any]:
        shared = {key: self[key] for key in summary._attributes if key in self}
        return {**shared, "call.expr": self["call"], **extra}

    def coef(self) -> Any:
        """Return the item parameters with their standard errors."""
        return self.estimates

    def logLik(self) -> Any:
        """Return the log-likelihood, without priors."""
        return self.loglikelihood

    def vcov(self) -> Floats | None:
        """Return the covariance matrix of the free item parameters, in the order of `pos.par`."""
        return self.covariance

    def getirt(self, what: str) -> Any:
        """Return the component that R calls `what`."""
        return self[check_choice(check_str(what, "what").replace("_", "."), "what", list(self))]


class _EmCalibration(_Calibration):
    aic: float
    bic: float
    group_par: Any = r_key("group.par")
    weights: Any
    posterior_dist: Floats = r_key("posterior.dist")
    data: Any
    scale_D: float = r_key("scale.D")
    ncase: Any
    nitem: Any
    Etol: float
    MaxE: int
    aprior: dict[str, Any] | None
    bprior: dict[str, Any] | None
    gprior: dict[str, Any] | None
    npar_est: int = r_key("npar.est")
    niter: int
    maxpar_diff: float = r_key("maxpar.diff")
    EMtime: float
    SEtime: float | None
    TotalTime: float
    test_1: str = r_key("test.1")
    test_2: str = r_key("test.2")
    var_note: str = r_key("var.note")
    fipc: bool
    fipc_method: str | None = r_key("fipc.method")
    fix_loc: Any = r_key("fix.loc")
    call: str
    npar_detail: pd.Series[int] | None = r_key("npar.detail")

    matrices_in_r: ClassVar[tuple[str, ...]] = ("data",)


class EstIrt(_EmCalibration, Fitted, r_class="est_irt"):
    """The result of `est_irt`.

    Attributes
    ----------
    par_est, se_est, estimates : pandas.DataFrame
        The item metadata, its standard errors, and both in one table.
    covariance, pos_par
        The covariance of the free item parameters, and each parameter's position in it, from 1.
    loglikelihood, aic, bic, npar_est
        The marginal log-likelihood without priors, its criteria, and the number of parameters.
    npar_detail : pandas.Series
        `npar_est` by kind: item parameters (item), means and variances (dist), and histogram
        weights (weight). None in a result that was saved without it.
    group_par, weights : pandas.DataFrame
        The moments of ability with their standard errors, and its distribution over the nodes.
    posterior_dist : numpy.ndarray
        Each examinee's posterior over the nodes, computed on first access.
    data, ncase, nitem
        The scores, long or Dask if the argument was, and the numbers of examinees and items.
    niter, maxpar_diff
        The number of EM cycles, and the largest parameter change in the last one.
    test_1, test_2, var_note : str
        Notes on convergence, the information matrix and the covariance matrix.
    EMtime, SEtime, TotalTime : float
        Durations in seconds.
    scale_D, Etol, MaxE, aprior, bprior, gprior, fipc, fipc_method, fix_loc, call
        The settings of the call.
    """

    estimates: pd.DataFrame
    par_est: pd.DataFrame = r_key("par.est")
    se_est: pd.DataFrame = r_key("se.est")
    loglikelihood: float
    group_par: pd.DataFrame = r_key("group.par")
    weights: pd.DataFrame
    data: Array | pd.DataFrame | LongResponses
    ncase: float
    nitem: int
    fix_loc: Ints | int | None = r_key("fix.loc")

    def to_string(self, digits: int = 2) -> str:
        title = "Item parameter estimation using MMLE-EM. "
        return reports.format_em_fit(self, title, len(self.weights), self.loglikelihood)

    def summary(self) -> EstIrtSummary:
        """Return the full report."""
        return EstIrtSummary.from_r(self._collect_summary_components(EstIrtSummary, {}))


class EstMg(_EmCalibration, r_class="est_mg"):
    """The result of `est_mg`, with the components of `EstIrt`.

    Attributes
    ----------
    par_est, se_est, estimates, loglikelihood, data, ncase, nitem, fix_loc : ByGroup
        `overall` for all groups together, and `group` by group name.
    group_par, weights : dict of pandas.DataFrame
        Each group's moments of ability, and its distribution over the nodes.
    """

    estimates: ByGroup[pd.DataFrame]
    par_est: ByGroup[pd.DataFrame] = r_key("par.est")
    se_est: ByGroup[pd.DataFrame] = r_key("se.est")
    loglikelihood: ByGroup[float]
    group_par: dict[str, pd.DataFrame] = r_key("group.par")
    weights: dict[str, pd.DataFrame]
    data: ByGroup[Array | pd.DataFrame | LongResponses]
    ncase: ByGroup[float]
    nitem: ByGroup[int]
    fix_loc: ByGroup[Ints | int | None] = r_key("fix.loc")

    def _get_parameter_tables(self) -> list[pd.DataFrame]:
        return [self.par_est.overall, *self.par_est.group.values()]

    def to_string(self, digits: int = 2) -> str:
        title = "Multiple-Group Item parameter estimation using MMLE-EM. "
        node_count = len(next(iter(self.weights.values())))
        return reports.format_em_fit(self, title, node_count, self.loglikelihood.overall)

    def summary(self) -> EstMgSummary:
        """Return the full report."""
        names = list(self.weights)
        fixed = ByGroup(
            overall=self.fix_loc.overall, group=self.fix_loc.group or dict.fromkeys(names)
        )
        extra = {"fix.loc": fixed, "group.name": names, "ngroup": len(names)}
        return EstMgSummary.from_r(self._collect_summary_components(EstMgSummary, extra))


class EstItem(_Calibration, Fitted, r_class="est_item"):
    """The result of `est_item`.

    Attributes
    ----------
    par_est, se_est, estimates, covariance, pos_par, npar_est
        The item parameters and their errors, as in `EstIrt`.
    loglikelihood : float
        The log-likelihood at the given abilities, without priors.
    data, score, group_par
        The responses, the abilities, and the mean and SD of the abilities.
    nitem, n_response, deleted_item
        The number of items, each item's number of responses, and the positions, from 1, of the
        items without any.
    convergence : str
        A note on convergence.
    scale_D, TotalTime, call
        The scaling constant, the duration in seconds, and the call.
    """

    estimates: pd.DataFrame
    par_est: pd.DataFrame = r_key("par.est")
    se_est: pd.DataFrame = r_key("se.est")
    loglikelihood: float
    group_par: pd.Series[float] = r_key("group.par")
    data: pd.DataFrame | LongResponses
    score: Floats
    scale_D: float = r_key("scale.D")
    convergence: str
    nitem: int
    deleted_item: Ints | int = r_key("deleted.item")
    npar_est: int = r_key("npar.est")
    n_response: Any = r_key("n.response")
    TotalTime: float
    call: str

    def get_data_items(self) -> pd.DataFrame:
        has_responses: Bools = np.atleast_1d(self.n_response) > 0
        return self.par_est[has_responses].reset_index(drop=True)

    def to_string(self, digits: int = 2) -> str:
        return reports.format_report(
            self.call,
            ["Fixed ability parameter calibration (Stocking's Method A). ", f"{self.convergence} "],
            [f"Log-likelihood: {reports.format_optional(self.loglikelihood)}"],
        )

    def summary(self) -> EstItemSummary:
        """Return the full report."""
        extra = {"nitem.del": reports.count_elements(self.deleted_item)}
        return EstItemSummary.from_r(self._collect_summary_components(EstItemSummary, extra))


def get_fit_weights(x: object, name: str = "x") -> Floats | None:
    """Return the (N,) case weights of a fit `x`, or None if it has none or is no fit."""
    if not isinstance(x, _Calibration):
        return None
    if x._case_weights is None and _WEIGHTS_IN_CALL.search(x["call"] or ""):
        raise InputError(
            t"`{name}` was fitted with case weights, which a saved fit does not hold. Fit the "
            t"model again, or pass `case_weights` where the function takes it."
        )
    return x._case_weights
