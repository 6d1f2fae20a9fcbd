"""Predicates of the differences between the moving-average and MAPT cuts and eatPrep's."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.cuts.idm.mapt_fit import LOGIT_ERROR
from pyirtq.parity.differences.classical import make_refusal_predicate
from pyirtq.parity.records import CallContext, Predicate
from pyirtq.rcompat.rounding import round_like_r

_ROUNDING_ERROR = 1e-9


def _misses_boundary_by_rounding(context: CallContext) -> bool:
    """Return whether R's cut is past a point of a rater's fit that equals the boundary."""
    lines = context.r_result["plot_data"]
    cuts = context.r_result["cut_positions_per_person"].set_index("person").loc[lines["person"]]
    fitted, positions = (
        lines[[name]].to_numpy(dtype=float) for name in ("stage_iso", "item_position")
    )
    on_boundary = np.abs(fitted - context.python_result["boundaries"]) <= _ROUNDING_ERROR
    reached = cuts.to_numpy(dtype=float) <= positions + _ROUNDING_ERROR
    return bool((on_boundary & ~reached).any())


def _smooths_an_empty_rater(context: CallContext) -> bool:
    counts = context.python_result["plot_data"].groupby("person")["stage_raw"].count()
    return context.python_result["missing"] == "smooth" and bool((counts == 0).any())


def _has_decreasing_mean_cuts(context: CallContext) -> bool:
    return not context.python_result.main_cuts().dropna().is_monotonic_increasing


def _has_cut_on_edge(context: CallContext) -> bool:
    cuts = context.r_result["cuts_summary"].to_numpy(dtype=float)[0]
    tolerance = _ROUNDING_ERROR * (1 + np.abs(cuts))
    excess = cuts - context.python_result["plot_data"]["est"].to_numpy()[:, None]
    on_rounding_tie = round_like_r(cuts - tolerance, 2) < round_like_r(cuts + tolerance, 2)
    return bool(((excess > 0) & (excess <= tolerance)).any() or on_rounding_tie.any())


def _has_no_error_variance(context: CallContext) -> bool:
    icc = context.python_result["icc_statistics"].iloc[0]
    return bool(pd.notna(icc["df1"]) and pd.isna(icc["f_value"]))


def _has_near_zero_df(context: CallContext) -> bool:
    python_values, r_values = (
        result["icc_statistics"].iloc[0] for result in (context.python_result, context.r_result)
    )
    return bool(
        python_values["f_value"] == 0 or (pd.isna(r_values["lbound"]) and python_values["icc"] < 0)
    )


def _tests_on_satterthwaite_df(context: CallContext) -> bool:
    agreement, consistency = context.r_result["icc_statistics"]["df2"].to_numpy(dtype=float)
    return bool(agreement != consistency and not np.isnan(consistency))


def _has_constant_rater(context: CallContext) -> bool:
    shared = (
        np.array(pair)[:, ~np.isnan(sum(pair))]
        for pair in combinations(context.python_result.get_ratings().stages, 2)
    )
    constant_flags = (pair.size and not np.ptp(pair, axis=1).all() for pair in shared)
    return context.python_result["kappa_pairwise"].empty or any(constant_flags)


def _merges_ids(context: CallContext) -> bool:
    ids = context.arguments["dat"][context.arguments["item_id_col"]]
    return len({f"{value:.15g}" for value in ids}) < len(set(ids))


def _get_rating_rows(result: Mapping[str, Any]) -> pd.DataFrame:
    rows: pd.DataFrame = result["data_used"] if "data_used" in result else result["plot_data"]
    return rows


def _formats_ids_scientifically(context: CallContext) -> bool:
    python_values, r_values = (
        set(_get_rating_rows(result)[["item_id", "person"]].stack())
        for result in (context.python_result, context.r_result)
    )
    return any("e+" in str(label) for label in r_values - python_values)


def _sorts_by_locale(context: CallContext) -> bool:
    keys = ["est", "stage_raw", "person", "item_id"]
    python_values, r_values = (
        result["data_used"][keys].to_numpy().tolist()
        for result in (context.python_result, context.r_result)
    )
    return bool(python_values != r_values and python_values == sorted(r_values))


def _extrapolates_by_rounding(context: CallContext) -> bool:
    fits = pd.concat(
        [context.r_result["cut_diagnostics"], context.r_result["diagnostics_per_person"]]
    )
    flagged = fits[fits["extrapolated"].isin([True])]
    distance = np.maximum(flagged["min_est"] - flagged["cut"], flagged["cut"] - flagged["max_est"])
    return bool((flagged["slope"] * distance <= LOGIT_ERROR).any())


def _has_far_difficulty(context: CallContext) -> bool:
    est = context.python_result["data_used"]["est"].drop_duplicates()
    distances = (est - est.median()).abs()
    return bool(distances.max() > 1e5 * distances.median())


PREDICATES: dict[str, Predicate] = {
    "idm-plateau-on-boundary": _misses_boundary_by_rounding,
    "idm-rater-without-ratings": _smooths_an_empty_rater,
    "idm-mean-cuts-cross": _has_decreasing_mean_cuts,
    "idm-cut-on-an-edge": _has_cut_on_edge,
    "idm-icc-without-error": _has_no_error_variance,
    "idm-icc-limit-overflows": _has_near_zero_df,
    "idm-icc-df-of-old-irr": _tests_on_satterthwaite_df,
    "idm-constant-rater-warning": _has_constant_rater,
    "idm-column-in-two-roles": make_refusal_predicate(
        "several columns", "`rater_cols` includes", "name two columns"
    ),
    "idm-long-ids": _merges_ids,
    "idm-missing-code": make_refusal_predicate(
        "like a missing code", "far from every boundary", "whole numbers from"
    ),
    "idm-round-ids": _formats_ids_scientifically,
    "mapt-rows-by-locale": _sorts_by_locale,
    "mapt-far-difficulty": _has_far_difficulty,
    "mapt-cut-on-an-edge": _extrapolates_by_rounding,
}
