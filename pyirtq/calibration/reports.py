"""The sections of irtQ's printed calibration reports."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_int
from pyirtq.core.printing import format_call, format_number, format_table
from pyirtq.rcompat.rounding import round_like_r

_MAX_DIGITS = 15
_PARAMETER_KINDS = frozendict(
    item="Item parameters",
    dist="Latent distribution parameters (mean and variance)",
    weight="Latent distribution weights (empirical histogram)",
)


def format_report(call: str | Iterable[str], *sections: list[str]) -> str:
    """Return `call`, which R may split into lines, then `sections` separated by blank lines."""
    header = format_call(call if isinstance(call, str) else "\n".join(call))
    return "\n".join([header, *("\n".join(lines) + "\n" for lines in sections)])


def format_optional(value: float | None) -> str:
    return "" if value is None else format_number(value)


def format_deviance(log_likelihood: float, digits: int = 7) -> str:
    return format_number(round_like_r(-2 * log_likelihood, 3), digits)


def format_by_group(values: Iterable[object], names: Iterable[str]) -> str:
    return "  By group: " + ", ".join(
        f"{value}({name})" for value, name in zip(values, names, strict=True)
    )


def count_elements(vector: Any) -> int:
    return 0 if vector is None else int(np.size(vector))


def format_rounded_table(table: pd.DataFrame, digits: int) -> str:
    decimals = check_int(digits, "digits", maximum=_MAX_DIGITS)
    floats = table.select_dtypes("float")
    rounded = table.assign(
        **{str(name): round_like_r(column.to_numpy(), decimals) for name, column in floats.items()}
    )
    return format_table(rounded, row_names=True, gap=2)


def format_notes(fit: Mapping[str, Any], indent: str = "") -> list[str]:
    return [
        f"{indent}First-order test: {fit['test.1']}",
        f"{indent}Second-order test: {fit['test.2']}",
        f"{indent}Computation of variance-covariance matrix: ",
        f"  {fit['var.note']}",
    ]


def format_em_fit(
    fit: Mapping[str, Any], title: str, node_count: int, log_likelihood: float
) -> str:
    """Return the printed form of an `est_irt` or `est_mg` result."""
    cycles = f"{fit['niter']} E-step cycles were completed using {node_count} quadrature points."
    return format_report(
        fit["call"],
        [title, cycles, *format_notes(fit)],
        [f"Log-likelihood: {format_optional(log_likelihood)}"],
    )


def format_em_process(
    summary: Mapping[str, Any], weights: pd.DataFrame, fixed_items: list[str]
) -> list[list[str]]:
    """Return the sections of `summary` that describe the estimation process."""
    nodes = weights.iloc[:, 0]
    process = [
        "Summary of Estimation Process ",
        f" Maximum number of EM cycles: {format_optional(summary['MaxE'])}",
        f" Convergence criterion of E-step: {format_optional(summary['Etol'])}",
        f" Number of rectangular quadrature points: {len(nodes)}",
        f" Minimum & Maximum quadrature points: {format_optional(nodes.min())}, "
        f"{format_optional(nodes.max())}",
        f" Number of free parameters: {format_optional(summary['npar.est'])}",
        *_format_parameter_counts(summary["npar.detail"]),
        *fixed_items,
        f" Number of E-step cycles completed: {summary['niter']}",
        f" Maximum parameter change: {format_optional(summary['maxpar.diff'])}",
    ]
    times = [
        "Processing time (in seconds) ",
        f" EM algorithm: {format_optional(summary['EMtime'])}",
        f" Standard error computation: {format_optional(summary['SEtime'])}",
        f" Total computation: {format_optional(summary['TotalTime'])}",
    ]
    return [process, times, ["Convergence and Stability of Solution ", *format_notes(summary, " ")]]


def _format_parameter_counts(counts: Mapping[str, int] | None) -> list[str]:
    if counts is None:
        return []
    return [f"   - {label}: {counts[kind]}" for kind, label in _PARAMETER_KINDS.items()]


def format_criteria(summary: Mapping[str, Any]) -> list[str]:
    aic, bic = (format_optional(round_like_r(summary[name], 3)) for name in ("aic", "bic"))
    return [
        f" Akaike Information Criterion (AIC): {aic}",
        f" Bayesian Information Criterion (BIC): {bic}",
    ]
