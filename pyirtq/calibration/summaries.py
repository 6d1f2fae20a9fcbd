"""The results of `summary` for the three calibration functions."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration import reports
from pyirtq.calibration.reports import (
    count_elements,
    format_by_group,
    format_optional,
    format_rounded_table,
)
from pyirtq.core.checks import to_str
from pyirtq.core.printing import format_numbers
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import Ints
from pyirtq.rcompat.rounding import round_like_r


class ByGroup[T](Result):
    """A component of `est_mg`: `overall` for all groups together, `group` by group name."""

    overall: T
    group: Any


class _EmSummary(Result):
    call_expr: str = r_key("call.expr")
    nitem: Any
    ncase: Any
    MaxE: int
    Etol: float
    weights: Any
    npar_est: int = r_key("npar.est")
    npar_detail: pd.Series[int] | None = r_key("npar.detail")
    fix_loc: Any = r_key("fix.loc")
    niter: int
    maxpar_diff: float = r_key("maxpar.diff")
    EMtime: float
    SEtime: float | None
    TotalTime: float
    test_1: str = r_key("test.1")
    test_2: str = r_key("test.2")
    var_note: str = r_key("var.note")
    loglikelihood: Any
    aic: float
    bic: float
    estimates: Any
    group_par: Any = r_key("group.par")


class EstIrtSummary(_EmSummary, r_class="summary.est_irt"):
    """The full report of `est_irt`."""

    def to_string(self, digits: int = 2) -> str:
        fixed_items = [f" Number of fixed items: {count_elements(self.fix_loc)}"]
        return reports.format_report(
            self.call_expr,
            [
                "Summary of the Data ",
                f" Number of Items: {self.nitem}",
                f" Number of Cases: {to_str(self.ncase)}",
            ],
            *reports.format_em_process(self, self.weights, fixed_items),
            [
                "Summary of Estimation Results ",
                f" -2loglikelihood: {reports.format_deviance(self.loglikelihood)}",
                *reports.format_criteria(self),
                " Item Parameters: ",
                format_rounded_table(self.estimates, digits),
                " Group Parameters: ",
                format_rounded_table(self.group_par, digits),
            ],
        )


class EstMgSummary(_EmSummary, r_class="summary.est_mg"):
    """The full report of `est_mg`."""

    group_name: list[str] = r_key("group.name")
    ngroup: int

    def to_string(self, digits: int = 2) -> str:
        names = list(self.group_name)
        fixed_items = [
            " Number of fixed items: ",
            f"  Overall: {count_elements(self.fix_loc['overall'])}",
            format_by_group(map(count_elements, self.fix_loc["group"].values()), names),
        ]
        group_par = pd.concat(self.group_par.values())
        group_par.index = pd.Index(
            [f"{row}({name})" for name in names for row in ("estimate", "se")]
        )
        deviances = (
            reports.format_deviance(value, 15) for value in self.loglikelihood["group"].values()
        )
        return reports.format_report(
            self.call_expr,
            [
                "Summary of the Data ",
                " Number of Items: ",
                f"  Overall: {self.nitem['overall']} unique items ",
                format_by_group(map(to_str, self.nitem["group"]), names),
                " Number of Cases: ",
                f"  Overall: {to_str(self.ncase['overall'])}",
                format_by_group(map(to_str, self.ncase["group"]), names),
            ],
            *reports.format_em_process(self, self.weights[names[0]], fixed_items),
            [
                "Summary of Estimation Results ",
                " -2loglikelihood: ",
                f"  Overall: {reports.format_deviance(self.loglikelihood['overall'])}",
                format_by_group(deviances, names),
            ],
            [
                *reports.format_criteria(self),
                " Item Parameters (Overall): ",
                format_rounded_table(self.estimates["overall"], digits),
                " Group Parameters: ",
                format_rounded_table(group_par, digits),
            ],
        )


class EstItemSummary(Result, r_class="summary.est_item"):
    """The full report of `est_item`."""

    call_expr: str = r_key("call.expr")
    nitem: int
    deleted_item: Ints | int = r_key("deleted.item")
    nitem_del: int = r_key("nitem.del")
    npar_est: int = r_key("npar.est")
    n_response: Any = r_key("n.response")
    TotalTime: float
    convergence: str
    loglikelihood: float
    estimates: pd.DataFrame
    group_par: pd.Series[float] = r_key("group.par")

    def to_string(self, digits: int = 2) -> str:
        responses = pd.DataFrame({"id": self.estimates["id"], "n": self.n_response})
        estimates = format_rounded_table(self.estimates, digits)
        moments = format_numbers(round_like_r(np.asarray(self.group_par), digits))
        width = max(map(len, [*moments, "sigma"]))
        return reports.format_report(
            self.call_expr,
            [
                "Summary of the Data ",
                f" Number of Items in Response Data: {self.nitem}",
                f" Number of Excluded Items: {self.nitem_del}",
                f" Number of free parameters: {self.npar_est}",
                " Number of Responses for Each Item: ",
                format_rounded_table(responses, digits),
            ],
            [
                "Processing time (in seconds) ",
                f" Total computation: {format_optional(self.TotalTime)}",
            ],
            ["Convergence of Solution ", f" {self.convergence}"],
            [
                "Summary of Estimation Results ",
                f" -2loglikelihood: {reports.format_deviance(self.loglikelihood)}",
                " Item Parameters: ",
                estimates,
            ],
            [
                " Group Parameters: ",
                *(
                    "".join(f"{text:>{width}}  " for text in row)
                    for row in (("mu", "sigma"), moments)
                ),
            ],
        )
