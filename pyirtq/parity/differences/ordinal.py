"""Predicates of the differences between the ordinal cuts and the Wright map and eatPrep's."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.types import Floats
from pyirtq.cuts.idm.ordinal_fit import fit_ordinal
from pyirtq.cuts.idm.ordinal_result import encode_ratings
from pyirtq.parity.records import CallContext, Predicate


def _get_diagnostics(context: CallContext) -> tuple[pd.Series[Any], pd.Series[Any]]:
    key = "model_diagnostics"
    return context.python_result[key].iloc[0], context.r_result[key].iloc[0]


def _swaps_variances(context: CallContext) -> bool:
    python_values = context.python_result["variance_components"]
    return len(python_values) == 2 and python_values["n_levels"].nunique() == 1


def _has_group_of_two(context: CallContext) -> bool:
    python_values, r_values = _get_diagnostics(context)
    sizes = [python_values[f"n_{group}s"] for group in context.python_result["random_effects"]]
    return r_values["status"] == "fit_error" and 2 in sizes


def _stalls_on_the_boundary(context: CallContext) -> bool:
    python_values, r_values = _get_diagnostics(context)
    is_singular = python_values["status"] != "fit_error" and bool(python_values["singular"])
    return is_singular and r_values["status"] in ("non_convergence", "ill_conditioned")


def _stops_near_zero(context: CallContext) -> bool:
    python_values, r_values = (
        result["variance_components"]["sd"] for result in (context.python_result, context.r_result)
    )
    return bool(((python_values < 1e-4) & (r_values >= 1e-4) & (r_values < 0.01)).any())


def _has_false_zero_variance(context: CallContext) -> bool:
    """Return whether the model without the effects that R sets to zero has a worse fit."""
    sds = context.python_result.model.sd
    # R's effects are labelled rightly even where its variances are not.
    max_effects = [
        context.r_result[f"{group}_effects"]["effect"].abs().max() for group in sds.index
    ]
    zeroed_mask = (sds >= 1e-3) & np.less(max_effects, 1e-6)
    ratings, remaining_groups = context.python_result.get_ratings(), list(sds.index[~zeroed_mask])
    with np.errstate(all="ignore"):
        fit = fit_ordinal(
            encode_ratings(ratings),
            ratings.est,
            len(context.python_result.rating_levels),
            remaining_groups,
        )
    return bool(
        zeroed_mask.any()
        and fit.optimum
        and fit.optimum.log_likelihood < context.python_result.model.logLik
    )


def _fails_only_in_r(context: CallContext) -> bool:
    python_values, r_values = _get_diagnostics(context)
    failed = r_values["status"] == "fit_error" and not _has_group_of_two(context)
    return failed and python_values["status"] != "fit_error" and bool(python_values["converged"])


def _stops_before_optimum(context: CallContext) -> bool:
    """Return whether R's thresholds and slope are within 0.01 standard errors of pyirtq's."""
    model, columns = context.python_result.model, ["threshold", "slope"]
    errors = np.sqrt(np.diag(np.linalg.inv(model.Hessian)))
    scales = np.broadcast_arrays(
        errors[context.python_result.boundaries.astype(int) - 1],
        errors[len(model.alpha)] / model.est_scale,
    )
    python_values, r_values = (
        result["cut_diagnostics"][columns] for result in (context.python_result, context.r_result)
    )
    differences = np.abs(python_values.to_numpy() - r_values.to_numpy())
    python_estimates, r_estimates = (
        np.append(result["cuts_summary"], result["variance_components"]["variance"])
        for result in (context.python_result, context.r_result)
    )
    exceeds_tolerance = (
        np.abs(python_estimates - r_estimates) > 1e-3 * np.abs(python_estimates)
    ).any()
    return bool(exceeds_tolerance and (differences < 0.01 * np.column_stack(scales)).all())


def _is_flat_without_effects(context: CallContext) -> bool:
    python_values, r_values = _get_diagnostics(context)
    if len(context.python_result.random_effects) or r_values["status"] != "non_convergence":
        return False
    min_eigenvalue, *_, max_eigenvalue = np.linalg.eigvalsh(context.python_result.model.Hessian)
    return bool(python_values["converged"] and min_eigenvalue < 2e-8 * max(max_eigenvalue, 1))


def _diverges(context: CallContext) -> bool:
    python_values, r_values = _get_diagnostics(context)
    return bool(python_values["status"] == "fit_error" != r_values["status"])


def _has_decimal_multiple(values: Floats, step: float | None) -> bool:
    if not step or (step * 1024).is_integer():
        return False
    return bool((np.abs(values / step - np.rint(values / step)) < 1e-9).any())


def _lies_on_a_decimal_edge(context: CallContext) -> bool:
    wright_data, arguments = (
        getattr(context.python_result, "wright_data", context.python_result),
        context.arguments,
    )
    step = wright_data["item_step"]
    tie_distances = (
        wright_data["items"]["difficulty"].to_numpy() - wright_data["item_origin"] - step / 2
    )
    columns = np.atleast_1d(arguments["pv_value_col"] or arguments["pv_cols"])
    values = pd.DataFrame(arguments["pv_data"])[columns].to_numpy(dtype=float)
    return _has_decimal_multiple(tie_distances, step) or _has_decimal_multiple(
        values, wright_data["binwidth"]
    )


PREDICATES: dict[str, Predicate] = {
    "ordinal-variances-swapped": _swaps_variances,
    "ordinal-two-raters": _has_group_of_two,
    "ordinal-zero-variance-stalls": _stalls_on_the_boundary,
    "ordinal-zero-variance-missed": _stops_near_zero,
    "ordinal-false-zero-variance": _has_false_zero_variance,
    "ordinal-fitter-gives-up": _fails_only_in_r,
    "ordinal-stops-short": _stops_before_optimum,
    "ordinal-flat-called-unconverged": _is_flat_without_effects,
    "ordinal-diverged-fit": _diverges,
    "wright-map-decimal-edges": _lies_on_a_decimal_edge,
}
