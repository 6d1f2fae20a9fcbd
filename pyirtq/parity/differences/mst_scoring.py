"""Predicates of the differences from R in the ability estimates of multistage tests."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.parity.records import CallContext, Predicate, load_differences

_FAULTS_OF_ITERATION = ("est_score-not-converged", "est_score-floored-probability")
_ITERATIVE = ("ML", "MLF", "WL", "MAP")
_R_GRID_STEP = 0.01


def _iterate_stage_calls(context: CallContext) -> Iterator[CallContext]:
    """Yield each differing stage as a call of `est_score`, on the persons with equal paths."""
    arguments, results = context.arguments, (context.python_result, context.r_result)
    responses = (
        context.r_result["full.resp"] if arguments["response"] is None else arguments["response"]
    )
    paths = np.array([result["path"] for result in results], dtype=int) - 1
    item_mask, n_stages = np.asarray(arguments["module"]).T == 1, paths.shape[2]
    for stage in range(1, n_stages + 1):
        administered_mask = item_mask[paths[0, :, :stage]].any(axis=1)
        data = np.where(administered_mask, np.asarray(responses, dtype=float), np.nan)
        data[np.isin(data, arguments["missing"])] = np.nan
        same_path_mask = (paths[0] == paths[1])[:, :stage].all(axis=1) & ~np.isnan(data).all(axis=1)
        settings = context.python_result["final.score" if stage == n_stages else "route.score"]
        options = {key.replace(".", "_"): value for key, value in settings.items()}
        python_values, r_values = (
            _get_stage_estimates(result, stage, settings["method"])[same_path_mask]
            for result in results
        )
        if not np.allclose(python_values, r_values, 1e-6, 1e-6, equal_nan=True):
            yield CallContext(
                "est_score",
                {**arguments, **options, "data": data[same_path_mask]},
                python_values,
                r_values,
            )


def _get_stage_estimates(run: Any, stage: int, method: str) -> pd.DataFrame:
    theta = np.asarray(run["theta.route"], dtype=float)
    se = run["se.theta"] if stage == theta.shape[1] and method in _ITERATIVE else np.nan
    return pd.DataFrame({"est.theta": theta[:, stage - 1], "se.theta": se})


def _iteration_fails(context: CallContext) -> bool:
    """Return whether some stages differ, and a fault of R's iteration explains each of them."""
    faults = [load_differences()[name] for name in _FAULTS_OF_ITERATION]
    explained = [
        stage.arguments["method"] in _ITERATIVE and any(f.is_triggered(stage) for f in faults)
        for stage in _iterate_stage_calls(context)
    ]
    return bool(explained) and all(explained)


def _has_undefined_scores(context: CallContext) -> Any:
    final = context.python_result["final.score"]
    has_missing = not final["intpol"] or np.isnan(context.python_result["est.theta"]).any()
    return final["method"] == "INV.TCC" and has_missing


def _has_root_on_grid(context: CallContext) -> Any:
    def get_estimates(result: Any) -> Any:
        tables = (
            [result["theta.route"]]
            if context.function == "run_mst"
            else result["eq.theta"].values()
        )
        return np.hstack([np.ravel(table) for table in tables])

    grid_position, error = (
        get_estimates(context.python_result) / _R_GRID_STEP,
        get_estimates(context.python_result) - get_estimates(context.r_result),
    )
    return (
        (abs(grid_position - np.rint(grid_position)) < 1e-8) & (abs(error / _R_GRID_STEP - 1) < 0.1)
    ).any()


def _has_refined_eap(context: CallContext) -> bool:
    """Return whether an EAP method is used and several estimates differ from R's."""
    run = context.python_result
    uses_eap = any(run[key]["method"].startswith("EAP") for key in ("route.score", "final.score"))
    is_close = np.isclose(run["theta.route"], context.r_result["theta.route"], equal_nan=True)
    return uses_eap and bool((~is_close).sum() > 1)


PREDICATES: dict[str, Predicate] = {
    "run_mst-coarse-eap-grid": _has_refined_eap,
    "run_mst-not-converged": _iteration_fails,
    "run_mst-scrambled-errors": _has_undefined_scores,
    "mst-inv-tcc-root-on-grid": _has_root_on_grid,
}
