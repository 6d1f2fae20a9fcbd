"""Predicates of the differences from R in classification accuracy and consistency."""

import numpy as np

from pyirtq.irt.curves import traceline
from pyirtq.parity.differences.classical import make_refusal_predicate
from pyirtq.parity.records import CallContext, Predicate


def _has_level_without_score(context: CallContext) -> bool:
    return bool((context.python_result["prob.level"].filter(like="p.level.") == 0).all().any())


def _has_true_score_on_cut(context: CallContext) -> bool:
    python_values, r_values = context.python_result["conditional"], context.r_result["conditional"]
    differs_mask = python_values["level"].to_numpy(dtype=int) != np.asarray(
        r_values["level"]
    ).astype(int)
    distances = (
        python_values["true.score"].to_numpy()[differs_mask, None]
        - context.python_result["cutscore"]
    )
    return bool(differs_mask.any() and (abs(distances).min(axis=1) < 1e-9).all())


def _crashed_on_one_ability(context: CallContext) -> bool:
    return context.r_result is None and len(context.python_result["conditional"]) == 1


def _has_missing_ability(context: CallContext) -> bool:
    arguments = [context.arguments.get(name) for name in ("theta", "se")]
    values = [np.asarray(vector, dtype=float) for vector in arguments if vector is not None]
    return context.python_result is not None and any(np.isnan(vector).any() for vector in values)


def _has_floored_probability(context: CallContext) -> bool:
    arguments, python_values, r_values = context.arguments, context.python_result, context.r_result
    probabilities = [
        result["prob.level"].filter(like="p.level.").to_numpy()
        for result in (python_values, r_values)
    ]
    differs_mask = (abs(probabilities[0] - probabilities[1]) > 1e-10).any(axis=1)
    theta = python_values["conditional"]["theta"].to_numpy()[differs_mask]
    curves = np.hstack(list(traceline(arguments["x"], theta, arguments["D"]).prob_cats.values()))
    return arguments["se"] is None and bool((curves.min(axis=1) < 1e-10).all())


def _has_unnormalized_weights(context: CallContext) -> bool:
    return bool(abs(context.r_result["conditional"]["weights"].sum() - 1) > 1e-9)


def _differs_on_limit(context: CallContext) -> bool:
    """Return whether both tables differ from R's at an extreme ability far from 0."""
    theta = context.python_result["conditional"]["theta"]
    limit_mask = (theta.isin([theta.min(), theta.max()]) & (theta.abs() >= 2)).to_numpy()
    return not any(
        np.allclose(
            *(
                r[table][column].to_numpy()[limit_mask]
                for r in (context.python_result, context.r_result)
            )
        )
        for table, column in (("conditional", "accuracy"), ("prob.level", "p.level.1"))
    )


PREDICATES: dict[str, Predicate] = {
    "cac_rud-censored-estimates": _differs_on_limit,
    "cac-lee-level-without-score": _has_level_without_score,
    "cac-lee-ability-on-cut": _has_true_score_on_cut,
    "cac-lee-one-ability": _crashed_on_one_ability,
    "cac-lee-cut-off-the-scale": make_refusal_predicate("does not split the"),
    "cac-cuts-not-rising": make_refusal_predicate("above the one before it"),
    "cac-missing-ability": _has_missing_ability,
    "cac-weights-not-normalised": _has_unnormalized_weights,
    "cac-negative-weight": make_refusal_predicate("`weights"),
    "cac-rud-far-from-items": _has_floored_probability,
    "cac-rud-se-not-positive": make_refusal_predicate("`se` "),
}
