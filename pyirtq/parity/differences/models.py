"""Predicates of the differences from R in item tables, item models and utilities."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_float_array, to_vector
from pyirtq.core.tables import to_frame
from pyirtq.irt.parse import Fitted
from pyirtq.parity.differences.classical import make_refusal_predicate
from pyirtq.parity.records import CallContext, Predicate

_MAX_R_EXPONENT = 175
"""R takes the fourth power of a GPCM item's denominator, and e^(4 × 178) overflows."""


def get_item_argument(context: CallContext) -> pd.DataFrame:
    """Return the item table of the argument `x`, which may be a fit."""
    x = context.arguments["x"]
    return to_frame(x["par.est"] if isinstance(x, Fitted) else x, "x")


def _has_two_category_polytomous_item(context: CallContext) -> bool:
    items = get_item_argument(context)
    return bool(
        (items.iloc[:, 2].str.upper().isin(["GRM", "GPCM"]) & (items.iloc[:, 1] == 2)).any()
    )


def _has_missing_guessing(context: CallContext) -> bool:
    if context.function == "drm":
        return bool(pd.isna(to_vector(context.arguments["g"], "g")).any())
    items = get_item_argument(context)
    guessing = items.iloc[:, 5] if items.shape[1] > 5 else pd.Series(np.nan, index=items.index)
    needs_column = items.shape[1] == 5 and (items.iloc[:, 2].str.upper() != "2PLM").any()
    return bool(
        needs_column or guessing[items.iloc[:, 2].str.upper().isin(["3PLM", "DRM"])].isna().any()
    )


def _overflows_in_r(context: CallContext) -> bool:
    arguments = context.arguments
    if context.function == "prm":
        rows = np.append(arguments["a"], arguments["d"])[None]
    else:
        items = get_item_argument(context)
        rows = items[items.iloc[:, 2].str.upper() == "GPCM"].iloc[:, 3:].to_numpy(dtype=float)
    theta = check_float_array(arguments["theta"], "theta")[:, None, None]
    steps = np.column_stack([np.zeros(len(rows)), rows[:, 1:]])
    exponents = np.nancumsum(arguments["D"] * rows[:, :1] * (theta - steps), axis=2)
    return bool(abs(exponents).max(initial=0) > _MAX_R_EXPONENT)


def _r_has_nan_information(context: CallContext) -> bool:
    return bool(context.r_result["iif"].isna().any(axis=None))


def _differs_for_polytomous_items_only(context: CallContext) -> bool:
    items = get_item_argument(context)
    python_errors, r_errors = (
        list(result["se"].values()) for result in (context.python_result, context.r_result)
    )
    is_close = [
        np.allclose(actual, expected, rtol=1e-5, equal_nan=True)
        for actual, expected in zip(python_errors, r_errors, strict=True)
    ]
    return bool(((items.iloc[:, 1].to_numpy() > 2) | is_close).all() and not all(is_close))


def _has_singular_item(context: CallContext) -> bool:
    return any(errors.isna().all() for errors in context.python_result["se"].values())


def _is_read_by_position(context: CallContext) -> bool:
    drm, prm = (context.arguments[name] for name in ("par_drm", "par_prm"))
    if isinstance(prm, Mapping) and list(prm) != ["a", "d"]:
        return True
    return isinstance(drm, Mapping) and (
        list(drm) != ["a", "b", "g"] or np.size(drm["g"]) < np.size(drm["b"])
    )


def _has_one_model_for_several_items(context: CallContext) -> bool:
    return np.size(context.arguments["pr_model"]) == 1 < np.size(context.arguments["a_prm"])


def _is_valid_input_that_fails_in_r(context: CallContext) -> bool:
    arguments = context.arguments
    if context.python_result is None or context.r_error is None:
        return False
    return (
        "not a 'integer'" in context.r_error
        or isinstance(arguments.get("theta"), range)
        or isinstance(arguments.get("prob"), pd.DataFrame)
        or (context.function == "lwrc" and np.size(arguments["theta"]) == 1)
        or (context.function == "prm" and "length > 1" in context.r_error)
    )


def _is_bisection_edge_case(context: CallContext) -> bool:
    arguments = context.arguments
    function = getattr(arguments["fun"], "python", arguments["fun"])
    endpoint_signs = [
        np.sign(function(arguments[end], *arguments["args"], **arguments["kwargs"]))
        for end in ("lb", "ub")
    ]
    return bool(
        context.r_result["iter"] > arguments["max_it"] or endpoint_signs[0] * endpoint_signs[1] >= 0
    )


PREDICATES: dict[str, Predicate] = {
    "labels-match-in-part": make_refusal_predicate("only in part"),
    "items-invalid-parameters": make_refusal_predicate(
        "In `x`, item", "In `a_drm", "`d` is out of order", "`g` "
    ),
    "items-other-scaling-constant": make_refusal_predicate("was estimated with D="),
    "items-two-category-polytomous": _has_two_category_polytomous_item,
    "items-missing-guessing": _has_missing_guessing,
    "models-stops": _is_valid_input_that_fails_in_r,
    "models-gpcm-overflow": _overflows_in_r,
    "info-far-from-item": _r_has_nan_information,
    "traceline-one-ability": lambda context: np.size(context.python_result["theta"]) == 1,
    "prm-unknown-model": make_refusal_predicate("`pr_model` is"),
    "lwrc-no-probability": make_refusal_predicate("give a probability"),
    "shape_df-by-position": _is_read_by_position,
    "models-lengths-do-not-fit": make_refusal_predicate(
        "thresholds for item", "entries, but by `cats`", "one per item"
    ),
    "simdat-one-model": _has_one_model_for_several_items,
    "covirt-polytomous": _differs_for_polytomous_items_only,
    "covirt-singular": _has_singular_item,
    "bisection-edges": _is_bisection_edge_case,
}
