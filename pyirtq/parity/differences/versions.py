"""Predicates of the differences that depend on the installed version of irtQ."""

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_float_array, to_str_list
from pyirtq.parity.differences.dif import STAGES, get_statistics
from pyirtq.parity.differences.models import get_item_argument
from pyirtq.parity.records import CallContext, Predicate
from pyirtq.parity.tolerances import TOLERANCES

_GRDIF_LIMIT = 4
_OLD_MIN_BIN_SIZE = 3
_MAX_Z_SHIFT = 0.25
"""A bound on the effect of a few examinees who move to a neighboring bin."""


def _may_precede_1_3(context: CallContext) -> bool:
    """Return whether the version is before 1.3.0 or, as for a saved result, unknown."""
    return context.package_version < (1, 3)


def _precedes_1_3(context: CallContext) -> bool:
    return () < context.package_version < (1, 3)


def _follows_1_3_1(context: CallContext) -> bool:
    """Return whether the version is 1.4.0 or later, or a development version of it."""
    return context.package_version > (1, 3, 1)


def _has_old_guessing_bug(context: CallContext) -> bool:
    models = get_item_argument(context).iloc[:, 2].astype(str).str.upper()
    return _may_precede_1_3(context) and bool(models.isin(["3PLM", "DRM"]).any())


def _has_permuted_estimates(context: CallContext) -> bool:
    """Return whether R's rows of estimates are pyirtq's in another order."""
    estimates, r_estimates = (
        result["par.est"].iloc[:, 3:].fillna(0).to_numpy(dtype=float)
        for result in (context.python_result, context.r_result)
    )
    tolerance = TOLERANCES["iteration"]
    match_mask = np.isclose(estimates[:, None], r_estimates, tolerance, tolerance).all(axis=2)
    is_permutation = match_mask.any(axis=0).all() and match_mask.any(axis=1).all()
    return _may_precede_1_3(context) and bool(is_permutation and not match_mask.diagonal().all())


def _has_misordered_rows(context: CallContext) -> bool:
    if _precedes_1_3(context) and not context.arguments["fix_a_1pl"]:
        # The order is right only if the 1PLM items come first.
        common_slope_mask = context.python_result["par.est"]["model"] == "1PLM"
        return not common_slope_mask.is_monotonic_decreasing
    return _has_permuted_estimates(context)


def _reports_signed_change(context: CallContext) -> bool:
    result, r_result = context.python_result, context.r_result
    is_same_cycle = result["niter"] == r_result["niter"]
    is_smaller = r_result["maxpar.diff"] < result["maxpar.diff"]
    return bool(_precedes_1_3(context) and is_same_cycle and is_smaller)


def _uses_old_guessing_prior(context: CallContext) -> bool:
    has_guessing = (context.python_result["par.est"]["model"] == "3PLM").any()
    uses_default = context.arguments["use_gprior"] and "gprior" not in context.passed_arguments
    return bool(_precedes_1_3(context) and has_guessing and uses_default)


def _r_dropped_empty_rows(context: CallContext) -> bool:
    scores, r_scores = context.python_result["est.theta"], context.r_result["est.theta"]
    return _may_precede_1_3(context) and len(scores) > len(r_scores) == scores.count()


def _has_missing_guessing(context: CallContext) -> bool:
    guessing = check_float_array(context.arguments["g_drm"], "g_drm", allow_na=True)
    return _precedes_1_3(context) and bool(np.isnan(guessing).any())


def _meets_old_catsib_rules(context: CallContext) -> bool:
    arguments = context.arguments
    return _precedes_1_3(context) and (
        arguments["min_binsize"] != _OLD_MIN_BIN_SIZE
        or np.ndim(arguments["se"]) == 2
        or any("The reliability of" in warning for warning in context.python_warnings)
        or _has_slightly_shifted_bins(context)
    )


def _has_slightly_shifted_bins(context: CallContext) -> bool:
    """Return whether `catsib` estimated abilities, and every z is close to R's."""
    result, r_result = context.python_result, context.r_result
    is_rescored = bool(result["with_purify"]["n.iter"])
    z, r_z = (
        np.hstack([get_statistics(side, stage)["z.beta"] for stage in STAGES[: 1 + is_rescored]])
        for side in (result, r_result)
    )
    is_estimated = context.arguments["score"] is None or is_rescored
    return is_estimated and np.allclose(z, r_z, 0, _MAX_Z_SHIFT, equal_nan=True)


def _has_estimate_on_routing_cut(context: CallContext) -> bool:
    estimates = np.hstack([np.ravel(table) for table in context.python_result["eq.theta"].values()])
    cuts = np.hstack([stage for stage in context.arguments["cut_score"] if stage is not None])
    return _precedes_1_3(context) and bool(np.isclose(estimates[:, None], cuts).any())


def _is_rejected_by_old_version(context: CallContext) -> bool:
    if not _precedes_1_3(context) or context.python_error is not None:
        return False
    arguments = context.arguments
    match context.function:
        case "cac_rud":
            return not {"x", "D"}.isdisjoint(context.passed_arguments)
        case "est_item":
            items = context.python_result["par.est"]
            return bool(((items["model"] == "GRM") & (items["cats"] == 3)).any())
        case "est_score":
            is_summed = arguments["method"].upper() in ("EAP.SUM", "INV.TCC")
            return is_summed and isinstance(arguments["data"], pd.DataFrame)
        case "getirt":
            return arguments["what"] in ("posterior.dist", "scale.D")
        case "shape_df_fipc":
            return 1 in (np.size(arguments["cats"]), np.size(arguments["model"]))
    return "'names'" in (context.r_error or "")


def _r_ignores_item_id(context: CallContext) -> bool:
    arguments = context.arguments
    has_both = arguments["x"] is not None and arguments["item_id"] is not None
    is_accepted = context.python_error is None or "item_id" in context.python_error
    return has_both and is_accepted and not arguments.get("fipc") and not _follows_1_3_1(context)


def _uses_new_default(context: CallContext, argument: str) -> bool:
    return _follows_1_3_1(context) and argument not in context.passed_arguments


def _has_score_at_old_limit(context: CallContext) -> bool:
    passes = [context.python_result[name] or {} for name in ("no_purify", "with_purify")]
    scores = np.hstack([dict(result).get("score", ()) for result in passes]).astype(float)
    return _uses_new_default(context, "range") and bool((abs(scores) == _GRDIF_LIMIT).any())


def _has_reoriented_pairs(context: CallContext) -> bool:
    focal_labels = to_str_list(context.arguments["focal_name"], "focal_name")
    labels = to_str_list(np.sort(pd.Series(context.arguments["group"]).dropna().unique()), "group")
    return _follows_1_3_1(context) and labels[1:] != focal_labels


def _rejects_polytomous_items(context: CallContext) -> bool:
    is_polytomous = get_item_argument(context).iloc[:, 1] > 2
    return _follows_1_3_1(context) and context.python_error is None and bool(is_polytomous.any())


PREDICATES: dict[str, Predicate] = {
    "covirt-guessing-is-difficulty": _has_old_guessing_bug,
    "est_item-rows-misordered": _has_misordered_rows,
    "em-signed-change": _reports_signed_change,
    "est_item-guessing-prior-default": _uses_old_guessing_prior,
    "est_score-empty-rows-dropped": _r_dropped_empty_rows,
    "simdat-missing-guessing": _has_missing_guessing,
    "catsib-before-1-3": _meets_old_catsib_rules,
    "reval_mst-ties-routed-down": _has_estimate_on_routing_cut,
    "irtQ-1-0-stops": _is_rejected_by_old_version,
    "calibration-item-id-ignored": _r_ignores_item_id,
    "catsib-rho-screen-default": lambda context: _uses_new_default(context, "rho_screen"),
    "grdif-range-default": _has_score_at_old_limit,
    "grdif-pair-orientation": _has_reoriented_pairs,
    "grdif-polytomous-rejected": _rejects_polytomous_items,
    "reval_mst-normalized-metadata": _follows_1_3_1,
}
