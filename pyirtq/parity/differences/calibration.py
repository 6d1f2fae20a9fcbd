"""Predicates of the differences from R in calibration."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.config import config_context
from pyirtq.core.tables import to_float_matrix
from pyirtq.core.types import Bools, Floats
from pyirtq.parity.calls import Call, run_in_python
from pyirtq.parity.differences.classical import make_refusal_predicate
from pyirtq.parity.records import CallContext, Predicate

_MAX_DISTANCE = 0.02
_MAX_RELATIVE_ERROR = 0.15
_GUESSING_IN_R_ERRORS = 0.2
_MAX_GAMMA_ARGUMENT = 171
_M_STEP_TOLERANCE = 1e-4
_MIN_UNDERFLOW_LENGTH = 500
_MIN_UNIDENTIFIED_ERROR = 10
_MIN_DIVERGED_VALUE = 15
_SLOPE_TOLERANCE = 1e-3


def _get_overall(result: Mapping[str, Any], component: str) -> Any:
    value = result[component]
    return value["overall"] if isinstance(value, Mapping) else value


def get_item_table(result: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(_get_overall(result, "par.est"))


def _get_scores(context: CallContext) -> pd.DataFrame:
    return pd.DataFrame(_get_overall(context.python_result, "data"))


def _get_values(table: pd.DataFrame) -> Floats:
    return np.asarray(table.iloc[:, 3:].to_numpy(dtype=float))


def get_free_mask(context: CallContext, column: str = "par.2") -> Bools:
    """Return a mask of the items whose parameter in `column` was estimated."""
    return np.asarray(context.python_result["pos.par"][column].notna())


def make_rejection_predicate(*causes: str) -> Callable[[CallContext], bool]:
    return lambda context: any(make_refusal_predicate(cause)(context) for cause in causes)


def _stopped_early(context: CallContext) -> bool:
    python_result, r_result = context.python_result, context.r_result
    if r_result["niter"] >= python_result["niter"]:
        return False
    if r_result["maxpar.diff"] == 0:
        return True
    if not () < context.package_version < (1, 3):
        return False
    arguments = {name: context.arguments[name] for name in context.passed_arguments}
    shortened_call = Call(
        context.function, (), arguments | {"MaxE": r_result["niter"], "se": False}
    )
    with config_context(r_defaults=True):
        shortened_result = run_in_python(shortened_call).value
    values, r_values = (_get_values(get_item_table(side)) for side in (shortened_result, r_result))
    return np.allclose(values, r_values, _M_STEP_TOLERANCE, _M_STEP_TOLERANCE, equal_nan=True)


def _r_item_diverged(context: CallContext) -> bool:
    results = context.python_result, context.r_result
    values, r_values = (abs(_get_values(get_item_table(side))) for side in results)
    log_likelihood, r_log_likelihood = (_get_overall(side, "loglikelihood") for side in results)
    diverged_mask = (r_values > _MIN_DIVERGED_VALUE) & (values <= _MIN_DIVERGED_VALUE)
    return bool(diverged_mask.any() and log_likelihood > r_log_likelihood)


def _stopped_far_from_maximum(context: CallContext) -> bool:
    python_result, r_result = context.python_result, context.r_result
    python_items, r_items = (
        _get_values(get_item_table(side)) for side in (python_result, r_result)
    )
    change = np.append(
        python_items - r_items, _get_group_row(python_result, 0) - _get_group_row(r_result, 0)
    )
    return bool(
        r_result["niter"] < python_result["niter"]
        and 0 < r_result["maxpar.diff"] <= r_result["Etol"]
        and np.nanmax(abs(change)) > _MAX_DISTANCE
    )


def _get_group_row(result: Mapping[str, Any], row: int) -> Floats:
    """Return the estimates (`row` 0) or the standard errors (1) of all groups' moments."""
    tables = result["group.par"]
    tables = tables.values() if isinstance(tables, Mapping) else [tables]
    return np.array([np.asarray(table, dtype=float)[row] for table in tables])


def _has_inaccurate_errors(python_errors: Floats, r_errors: Floats) -> bool:
    """Return whether one error is off by over 15% and most differ, as when all were replaced."""
    relative_errors = abs(r_errors / python_errors - 1)[np.isfinite(python_errors)]
    return bool(
        (relative_errors > _MAX_RELATIVE_ERROR).any() and np.mean(relative_errors > 1e-3) > 0.5
    )


def _has_inaccurate_item_errors(context: CallContext) -> bool:
    results = context.python_result, context.r_result
    values, r_values = (_get_values(get_item_table(side)) for side in results)
    # Errors at other estimates differ for that reason alone.
    return np.allclose(values, r_values, atol=_MAX_DISTANCE, equal_nan=True) and (
        _has_inaccurate_errors(*(_get_values(_get_overall(side, "se.est")) for side in results))
    )


def _has_inaccurate_group_errors(context: CallContext) -> bool:
    results = context.python_result, context.r_result
    return _has_inaccurate_errors(*(_get_group_row(side, 1) for side in results))


def _has_polytomous_errors_with_d(context: CallContext) -> bool:
    polytomous = get_item_table(context.python_result)["cats"] > 2
    return bool(context.python_result["scale.D"] != 1 and polytomous[get_free_mask(context)].any())


def _fixes_other_guessing(context: CallContext) -> bool:
    items = get_item_table(context.python_result)
    fixed_mask = (
        (items["model"] == "3PLM") & get_free_mask(context) & ~get_free_mask(context, "par.3")
    )
    return bool((items["par.3"][fixed_mask] != _GUESSING_IN_R_ERRORS).any())


def _has_common_slope_with_d(context: CallContext) -> bool:
    one_parameter = get_item_table(context.python_result)["model"] == "1PLM"
    return bool(
        context.python_result["scale.D"] != 1
        and one_parameter[get_free_mask(context, "par.1")].any()
    )


def _uses_a_prior(context: CallContext) -> bool:
    arguments = context.arguments
    guesses = (get_item_table(context.python_result)["model"] == "3PLM")[
        get_free_mask(context, "par.3")
    ].any()
    return bool(
        (guesses and arguments.get("use_gprior", True))
        or (get_free_mask(context, "par.1").any() and arguments.get("use_aprior"))
        or arguments.get("use_bprior")
    )


def _underflows(context: CallContext) -> bool:
    is_undefined = context.r_result is None or not np.isfinite(
        _get_overall(context.r_result, "loglikelihood")
    )
    return is_undefined and len(get_item_table(context.python_result)) > _MIN_UNDERFLOW_LENGTH


def _r_crossed_thresholds(context: CallContext) -> bool:
    items = get_item_table(context.r_result)
    return bool((np.diff(_get_values(items[items["model"] == "GRM"])[:, 1:]) <= 0).any())


def _has_undetermined_item(context: CallContext) -> bool:
    """Return whether an item has an unused category or an unidentified estimate."""
    items = get_item_table(context.python_result)
    answered = items["par.1"].notna().to_numpy()
    used = _get_scores(context).nunique().to_numpy()
    has_unused_category = (used < items["cats"][answered])[get_free_mask(context)[answered]].any()
    errors = _get_values(_get_overall(context.python_result, "se.est"))
    is_extreme = abs(_get_values(items)[get_free_mask(context)]) > _MIN_DIVERGED_VALUE
    return bool(has_unused_category or is_extreme.any() or (errors > _MIN_UNIDENTIFIED_ERROR).any())


def _r_stalled_at_slope_zero(context: CallContext) -> bool:
    python_slopes, r_slopes = (
        get_item_table(side)["par.1"].to_numpy()
        for side in (context.python_result, context.r_result)
    )
    fits = [
        _get_overall(side, "loglikelihood") for side in (context.python_result, context.r_result)
    ]
    return bool(
        ((python_slopes < 0) & (r_slopes - python_slopes > _SLOPE_TOLERANCE)).any()
        and fits[0] > fits[1]
    )


def _has_histogram(context: CallContext) -> bool:
    weights = context.python_result["weights"]
    groups = list(weights.values()) if isinstance(weights, Mapping) else [weights]
    omitted_count = context.python_result["npar.est"] - context.r_result["npar.est"]
    return bool(omitted_count == sum(len(group) - 3 for group in groups))


def _has_histogram_on_custom_nodes(context: CallContext) -> bool:
    arguments = context.arguments
    nodes = to_float_matrix(arguments["weights"], "weights")[:, 0]
    is_the_grid = len(nodes) == arguments["Quadrature"][0] and np.ptp(np.diff(nodes)) < 1e-9
    return bool(arguments["EmpHist"] and not is_the_grid)


def _has_blank_rows(context: CallContext) -> bool:
    return bool(_get_scores(context).isna().all(axis=1).any())


def _r_stopped_short_on_common_slope(context: CallContext) -> bool:
    differences = abs(
        _get_values(get_item_table(context.python_result))
        - _get_values(get_item_table(context.r_result))
    )
    return _has_common_slope_with_d(context) and bool(
        _M_STEP_TOLERANCE < np.nanmax(differences) < 0.01
    )


def _has_narrow_prior(context: CallContext) -> bool:
    def is_narrow(prior: Mapping[str, Any]) -> bool:
        first, second = prior["params"]
        return bool(
            first + second > _MAX_GAMMA_ARGUMENT if prior["dist"] == "beta" else second < 0.1
        )

    arguments = context.arguments
    priors = [arguments[f"{name}prior"] for name in "abg" if arguments[f"use_{name}prior"]]
    return context.python_result is not None and any(map(is_narrow, priors))


def _stops_on_valid_form(context: CallContext) -> bool:
    arguments = context.arguments
    if context.python_result is None:
        return False
    if context.function == "est_item":
        has_one_item = (
            np.count_nonzero(context.python_result["n.response"])
            == 1
            < context.python_result["nitem"]
        )
        return bool(has_one_item) or isinstance(arguments["score"], pd.DataFrame)
    if arguments["x"] is None:
        return arguments["cats"] is None or "DRM" in str(arguments["model"]).upper()
    return bool(arguments["fipc"] and arguments["item_id"] is not None)


def _has_labelled_scores(context: CallContext) -> bool:
    data = context.arguments["data"]
    forms = map(pd.DataFrame, data if context.function == "est_mg" else [data])
    return any(form.select_dtypes(exclude=["number", "bool"]).shape[1] for form in forms)


PREDICATES: dict[str, Predicate] = {
    "em-stopped-early": _stopped_early,
    "em-stops-far-from-maximum": _stopped_far_from_maximum,
    "em-item-errors-inaccurate": _has_inaccurate_item_errors,
    "em-group-errors-too-small": _has_inaccurate_group_errors,
    "em-polytomous-errors-ignore-d": _has_polytomous_errors_with_d,
    "em-errors-assume-guessing": _fixes_other_guessing,
    "est_item-common-slope-errors": _has_common_slope_with_d,
    "em-common-slope-inexact": _r_stopped_short_on_common_slope,
    "est_item-priors-in-likelihood": _uses_a_prior,
    "em-underflow": _underflows,
    "calibration-crossed-thresholds": _r_crossed_thresholds,
    "calibration-no-finite-maximum": _has_undetermined_item,
    "calibration-slope-stalls": _r_stalled_at_slope_zero,
    "calibration-item-diverges": _r_item_diverged,
    "calibration-invalid-input": make_rejection_predicate(
        "`data", "In `x", "was estimated with D", "`score`", "`MaxE`", "`weights"
    ),
    "calibration-labelled-scores": _has_labelled_scores,
    "calibration-two-category-polytomous": lambda context: (
        "Dichotomous items must" in (context.r_error or "")
    ),
    "calibration-stops": _stops_on_valid_form,
    "calibration-narrow-prior": _has_narrow_prior,
    "em-histogram-on-own-nodes": _has_histogram_on_custom_nodes,
    "em-histogram-not-counted": _has_histogram,
    "em-weights-rescaled": lambda context: (
        abs(to_float_matrix(context.arguments["weights"], "weights")[:, 1].sum() - 1) > 1e-6
    ),
    "em-blank-rows": _has_blank_rows,
}
