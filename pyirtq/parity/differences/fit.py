"""Predicates of the differences in `irtfit` and `sx2_fit`."""

from typing import Any

import numpy as np

from pyirtq.parity.records import CallContext, Predicate


def _lacks_degrees_of_freedom(context: CallContext) -> Any:
    return (
        context.python_result["fit_stat"]["df" if context.function == "sx2_fit" else "df.X2"] <= 0
    ).any()


def _get_category_counts(context: CallContext) -> Any:
    return context.python_result["item_df"]["cats"].to_numpy()


def _has_overlapping_ends(context: CallContext) -> Any:
    max_scores = _get_category_counts(context) - 1
    return max_scores.sum() - 1 < 2 * max_scores.max()


def _has_irtfit_r_error(context: CallContext) -> Any:
    fit = context.python_result["fit_stat"]
    has_one_row = (fit["df.G2"] == _get_category_counts(context) - 1).any()
    score = np.asarray(context.arguments["score"], dtype=float)
    return context.r_error and (len(fit) == 1 or has_one_row or np.isnan(score).any())


def _has_sx2_r_error(context: CallContext) -> Any:
    max_scores = _get_category_counts(context) - 1
    is_short = max_scores.sum() - 2 <= 2 * max_scores.max()
    return context.r_error and (is_short or _lacks_degrees_of_freedom(context))


def _takes_distribution_from_fit(context: CallContext) -> bool:
    arguments = context.arguments
    is_default = tuple(arguments["norm_prior"]) == (0, 1) and arguments["nquad"] == 30
    return "weights" in arguments["x"] and arguments["weights"] is None and is_default


PREDICATES: dict[str, Predicate] = {
    "irtfit-estimated-abilities": lambda context: context.python_result.is_calibrated,
    "fit-no-degrees-of-freedom": _lacks_degrees_of_freedom,
    "fit-score-outside-categories": lambda context: (
        "which is scored 0 to" in (context.python_error or "")
    ),
    "irtfit-stops": _has_irtfit_r_error,
    "irtfit-invalid-option": lambda context: (context.python_error or "").startswith(
        ("`loc_theta`", "`range_score`")
    ),
    "irtfit-scores-in-other-order": lambda context: (context.python_error or "").startswith(
        "`score` has the labels"
    ),
    "sx2-booklets": lambda context: "missing by design" in (context.python_error or ""),
    "sx2-stops": _has_sx2_r_error,
    "sx2-overlapping-ends": _has_overlapping_ends,
    "sx2-lone-polytomous-names": lambda context: (_get_category_counts(context) > 2).sum() == 1,
    "sx2-fitted-distribution": _takes_distribution_from_fit,
}
