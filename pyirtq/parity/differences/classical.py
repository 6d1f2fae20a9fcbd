"""Predicates of the differences from R in item analysis and key scoring."""

import numpy as np

from pyirtq.classical.answers import normalize_code, trim_value
from pyirtq.core.checks import to_str_list
from pyirtq.core.tables import is_reordered
from pyirtq.parity.records import CallContext, Predicate


def make_refusal_predicate(*fragments: str) -> Predicate:
    """Return a predicate: only pyirtq raises an error, and its message has one of `fragments`."""
    return lambda context: (
        context.r_error is None and any(text in (context.python_error or "") for text in fragments)
    )


def _has_item_on_threshold(context: CallContext) -> bool:
    item, crit = context.python_result["item"], context.python_result["crit"]
    discrimination = item["discrimination_corrected" if crit["correct"] else "discrimination_raw"]
    threshold_mask = item["difficulty"].isin(crit["crit.p"]) | (discrimination == crit["crit.dis"])
    differs_mask = item["flag"].to_numpy() != context.r_result["item"]["flag"].to_numpy()
    return bool(differs_mask.any() and threshold_mask[differs_mask].all())


def _has_distractor_on_threshold(context: CallContext) -> bool:
    distr = context.python_result["distr"]
    threshold = context.arguments.get("crit_distractor", 0)
    threshold_mask = (distr[["pb_raw", "pb_corrected"]] == threshold).any(axis=1)
    differs_mask = distr["flag"].to_numpy() != context.r_result["distr"]["flag"].to_numpy()
    return bool(differs_mask.any() and threshold_mask[differs_mask].all())


def _has_sem_of_zero(context: CallContext) -> bool:
    return bool(context.python_result["alpha"]["sem"].item() == 0)


def _has_tiny_negative_score(context: CallContext) -> bool:
    scores = np.asarray(context.arguments["data"], dtype=float)
    return context.python_result is not None and bool(((scores < 0) & (scores >= -1e-8)).any())


def _has_code_variant(context: CallContext) -> bool:
    code = trim_value(context.arguments["missing"])
    values = set(map(trim_value, np.asarray(context.arguments["data"], dtype=object).ravel()))
    return any(value != code and normalize_code(value) == normalize_code(code) for value in values)


def _has_unnormalized_options(context: CallContext) -> bool:
    options = [option.upper() for option in to_str_list(context.arguments["opt"], "opt")]
    return context.python_result is not None and options != list(
        dict.fromkeys(map(trim_value, options))
    )


def _lists_unchosen_key(context: CallContext) -> bool:
    distr = context.python_result["distr"]
    added = distr[~distr["option"].isin(context.r_result["distr"]["option"])]
    return bool(added["is_key"].any() and not added["freq"].any())


def _has_reordered_options(context: CallContext) -> bool:
    python_values, r_values = (
        result["distr"]["option"].tolist() for result in (context.python_result, context.r_result)
    )
    return context.arguments.get("opt") is None and is_reordered(python_values, r_values)


PREDICATES: dict[str, Predicate] = {
    "ctt-flag-on-threshold": _has_item_on_threshold,
    "ctt-sem-of-identical-items": _has_sem_of_zero,
    "ctt-score-a-hair-below-zero": _has_tiny_negative_score,
    "ctt-coded-from-one": make_refusal_predicate("coded from 1"),
    "distr-total-in-another-order": make_refusal_predicate(
        "`total` has the labels of `data` in another order"
    ),
    "ctt-undeclared-missing-code": make_refusal_predicate("far above the other scores"),
    "ctt-id-or-total-column": make_refusal_predicate("would be analysed as an item"),
    "ctt-invalid-score-in-dropped-row": make_refusal_predicate("means no response, pass missing="),
    "ctt-labels-in-other-order": make_refusal_predicate("in another order"),
    "score-resp-booklets": make_refusal_predicate("look like booklets"),
    "score-resp-fractional-item-number": make_refusal_predicate("give each position"),
    "score-resp-key-is-missing-code": make_refusal_predicate("code for no response"),
    "score-resp-spelling-of-missing-code": _has_code_variant,
    "ctt-distr-flag-on-threshold": _has_distractor_on_threshold,
    "ctt-distr-untidy-options": _has_unnormalized_options,
    "ctt-distr-key-not-in-opt": make_refusal_predicate("lacks the key"),
    "ctt-distr-key-chosen-by-nobody": _lists_unchosen_key,
    "ctt-distr-order-of-labels": _has_reordered_options,
}
