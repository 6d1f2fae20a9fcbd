"""Predicates of the differences from R in multistage tests."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.parity.differences.classical import make_refusal_predicate
from pyirtq.parity.records import CallContext, Predicate


def _get_panel(context: CallContext) -> Any:
    key = {"reval_mst": "panel.info", "run_mst": "panel"}.get(context.function)
    return context.python_result[key] if key else context.python_result


def _get_pathways(context: CallContext) -> Any:
    return _get_panel(context)["pathway"].to_numpy()


def _has_max_module_before_last_stage(context: CallContext) -> Any:
    if context.function != "find_cut":
        return _get_pathways(context)[:, -1].max() < _get_pathways(context).max()
    curves = context.python_result["tif_data"]
    return curves["module"].iloc[-1] < curves["module"].max()


def _has_other_first_module(context: CallContext) -> Any:
    first = np.unique(_get_pathways(context)[:, 0])
    return len(first) == 1 and first[0] != 1


def _pathway_order_is_not_numerical(context: CallContext) -> bool:
    routes_by_cuts = (
        context.function == "reval_mst" or context.python_result["route.method"] is None
    )
    decreases = any((np.diff(pd.unique(stage)) < 0).any() for stage in _get_pathways(context).T)
    return routes_by_cuts and decreases


def _has_root_on_grid(context: CallContext) -> Any:
    pairs = [
        p
        for stage in context.python_result["details"].values()
        for p in (stage["pairs"] or {}).values()
    ]
    roots = [pair[f"{kind}_crossings"] for pair in pairs for kind in ("proper", "anomalous")]
    return np.isin(np.hstack(roots), context.python_result["tif_data"]["theta"]).any()


def _raises_in_reval_mst(context: CallContext) -> Any:
    theta, items = np.asarray(context.arguments["theta"]), pd.DataFrame(context.arguments["x"])
    lacks_guessing = items.iloc[:, 5:6].isna().to_numpy().any()
    has_null_cuts = any(cuts is None for cuts in context.arguments["cut_score"])
    has_unsupported_theta = theta.size == 1 or theta.dtype.kind == "i"
    is_linear = len(_get_pathways(context)) == 1
    return context.r_error and (
        has_unsupported_theta or lacks_guessing or has_null_cuts or is_linear
    )


def _repeats_an_item(context: CallContext) -> Any:
    return (
        np.asarray(context.arguments["module"])[:, _get_pathways(context) - 1].sum(axis=2) > 1
    ).any()


def _lacks_warning_in_r(context: CallContext) -> Any:
    methods = {context.python_result[key]["method"] for key in ("route.score", "final.score")}
    scores_missing_as_zero = context.arguments["response"] is not None and methods & {
        "EAP.SUM",
        "INV.TCC",
    }
    ignores_cuts = (
        context.arguments["cut_score"] is not None and context.python_result["route.method"]
    )
    return (
        np.isnan(context.python_result["est.theta"]).any() or scores_missing_as_zero or ignores_cuts
    )


PREDICATES: dict[str, Predicate] = {
    "panel-ends-at-highest-module": _has_max_module_before_last_stage,
    "mst-invalid-panel": make_refusal_predicate("In `route_map`", "`module` has"),
    "mst-cuts-in-pathway-order": _pathway_order_is_not_numerical,
    "mst-invalid-cuts": make_refusal_predicate("`cut_score"),
    "mst-repeated-item": _repeats_an_item,
    "find_cut-stops": lambda context: (
        context.python_result and "must be a numeric binary" in (context.r_error or "")
    ),
    "find_cut-root-on-grid": _has_root_on_grid,
    "reval_mst-first-module": _has_other_first_module,
    "reval_mst-score-without-estimate": make_refusal_predicate("have no estimate"),
    "reval_mst-stops": _raises_in_reval_mst,
    "run_mst-first-module": _has_other_first_module,
    "run_mst-invalid-input": make_refusal_predicate(
        "`response` has", "`route_score", "`final_score"
    ),
    "run_mst-settings-lack-fence": lambda context: any(
        "fence.b" not in context.r_result[key] for key in ("route.score", "final.score")
    ),
    "run_mst-silent-losses": _lacks_warning_in_r,
}
