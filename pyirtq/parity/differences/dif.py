"""Predicates of the differences in the residual tests, some shared with `catsib` and `pcd2`."""

import re
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import chdtrc

from pyirtq.dif.analysis import is_uninformative_theta
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import read_item_table
from pyirtq.irt.parse import Fitted, parse_responses
from pyirtq.parity.differences.classical import make_refusal_predicate
from pyirtq.parity.records import CallContext, Predicate
from pyirtq.parity.tolerances import TOLERANCES
from pyirtq.scoring.equation import Equation
from pyirtq.scoring.iteration import run_fisher_scoring
from pyirtq.scoring.options import parse_scoring_options
from pyirtq.scoring.start import make_start_rule

STAGES = ("no_purify", "with_purify")
_CHECKED_ARGUMENTS = (
    *("data", "group", "focal_name", "score", "se", "item_skip", "D", "alpha", "max_iter"),
    *("min_resp", "n_bin", "min_binsize", "max_del", "crit_val", "method"),
)
_MAX_ROUNDING_ERROR = 5e-5


def get_statistics(result: Any, stage: str = "no_purify") -> pd.DataFrame:
    """Return the table of `stage` in a DIF or drift `result` from Python or R."""
    table: pd.DataFrame = result[stage].get("dif_stat", result[stage].get("ipd_stat"))
    return table


def is_calibrated(context: CallContext) -> bool:
    """Return whether the Python result has p-values from another null distribution than R's."""
    return bool(context.python_result.is_calibrated)


def _has_different_bayesian_abilities(context: CallContext) -> bool:
    """Return whether many EAP or MAP abilities differ from R's, by the two results alone."""
    python_score, r_score = (
        result["no_purify"].get("score") for result in (context.python_result, context.r_result)
    )
    if python_score is None or not re.search("'(EAP|MAP)'", context.python_result["call"] or ""):
        return False
    return bool(np.mean(np.abs(python_score - r_score) > TOLERANCES["iteration"]) > 0.1)


def _get_item_bank(context: CallContext) -> ItemBank:
    x = context.arguments["x"]
    if isinstance(x, Fitted):
        return read_item_table(x.get_data_items(), x.scale_D)
    return read_item_table(x, context.arguments["D"])


def has_r_error(context: CallContext, *keywords: str) -> bool:
    """Return whether only R raises an error, with any of `keywords` in its message."""
    return context.python_result is not None and any(
        text in (context.r_error or "") for text in keywords
    )


def _has_polytomous_df(context: CallContext) -> bool:
    return bool((get_statistics(context.r_result)["df.crdifr"] > 2).any())


def _has_missing_ability(context: CallContext) -> bool:
    scores = (context.python_result[stage]["score"] for stage in STAGES)
    is_observable = context.r_result is None or str(context.arguments["method"]).upper() == "MLF"
    return is_observable and any(s is not None and np.isnan(s).any() for s in scores)


def _has_different_abilities(context: CallContext) -> bool:
    if context.function == "catsib":  # It returns no abilities.
        return _has_r_iteration_failure(context)
    pairs = [
        (context.python_result[stage]["score"], context.r_result[stage]["score"])
        for stage in STAGES
    ]
    differences = [
        python_score - r_score
        for python_score, r_score in pairs
        if python_score is not None and r_score is not None
    ]
    return bool((np.abs(differences) > TOLERANCES["iteration"]).any()) and _has_r_iteration_failure(
        context
    )


def _has_r_iteration_failure(context: CallContext) -> bool:
    """Return whether R's Fisher scoring fails for an examinee in any pass."""
    arguments, bank = context.arguments, _get_item_bank(context)
    scoring_arguments = {name: arguments[name] for name in ("method", "range", "norm_prior")}
    options = parse_scoring_options(**scoring_arguments, **arguments["scoring"])
    if options.method == "EAP":
        return False
    responses, _ = parse_responses(arguments["data"], bank, arguments["missing"], x=arguments["x"])
    last_pass = np.zeros(len(bank), dtype=int)
    if context.python_result.is_purified:
        last_pass = get_statistics(context.python_result, "with_purify")["n.iter"].to_numpy()
    for pass_index in range(arguments["score"] is not None, last_pass.max() + 1):
        items, pass_responses = (
            bank.take(last_pass >= pass_index),
            responses.take(items=last_pass >= pass_index),
        )
        with np.errstate(all="ignore"):
            theta, persons = (
                make_start_rule(items, options)(pass_responses),
                np.flatnonzero(pass_responses.n_answered),
            )
            equation = Equation(items, pass_responses, options)
            if len(run_fisher_scoring(equation, theta, np.empty_like(theta), persons, options)):
                return True
    return False


def _is_on_another_scale(context: CallContext) -> bool:
    return is_uninformative_theta(
        _get_item_bank(context), float(np.nanmedian(context.python_result["no_purify"]["score"]))
    )


def _has_different_counts(context: CallContext) -> bool:
    return bool(
        (
            get_statistics(context.python_result)["n.total"].to_numpy()
            != get_statistics(context.r_result)["n.total"]
        ).any()
    )


def _has_rounding_dependent_flag(context: CallContext) -> bool:
    result = context.python_result
    stages = (False, True) if result.is_purified else (False,)
    tests = pd.concat(result.item_tests(test, stage) for test in result.tests for stage in stages)
    is_near_alpha = (tests["p"] - result["alpha"]).abs() <= _MAX_ROUNDING_ERROR
    return bool((is_near_alpha & ((tests["p"] <= result["alpha"]) != tests["flagged"])).any())


def _has_reduced_rank(context: CallContext) -> bool:
    ranks = (stage.values() for stage in context.python_result._ranks)
    return any((joint < raw + squared).any() or 0 in squared for raw, squared, joint in ranks)


def _has_item_unanswered_by_a_group(context: CallContext) -> bool:
    return bool(
        (get_statistics(context.python_result).filter(regex=r"^n\.(ref|foc)") == 0).any(axis=None)
    )


def _has_at_most_one_item_left(context: CallContext) -> bool:
    n_items = len(get_statistics(context.python_result))
    return (
        context.r_result is None and context.python_result["with_purify"]["n.iter"] >= n_items - 1
    )


def _has_tied_zero_p(context: CallContext) -> bool:
    table, test = (
        get_statistics(context.python_result),
        context.python_result["with_purify"]["purify.by"],
    )
    return bool((chdtrc(table[f"df.{test}"], table[test]) == 0).sum() > 1)


PREDICATES: dict[str, Predicate] = {
    "dif-estimated-abilities": is_calibrated,
    "dif-eap-defaults": _has_different_bayesian_abilities,
    "crdif-degrees-of-freedom": _has_polytomous_df,
    "crdif-tied-zero-p": _has_tied_zero_p,
    "dif-examinee-without-ability": _has_missing_ability,
    "dif-abilities-differ": _has_different_abilities,
    "dif-min-resp-with-score": lambda context: (
        context.arguments["score"] is not None
        and context.arguments["min_resp"]
        and _has_different_counts(context)
    ),
    "dif-invalid-input": lambda context: (
        make_refusal_predicate(*(f"`{name}`" for name in _CHECKED_ARGUMENTS))(context)
        and not make_refusal_predicate("labels besides")(context)
    ),
    "dif-score-on-another-scale": _is_on_another_scale,
    "dif-second-reference-label": make_refusal_predicate("labels besides"),
    "dif-flags-from-rounded-p": _has_rounding_dependent_flag,
    "dif-singular-covariance": _has_reduced_rank,
    "dif-mixed-formats": lambda context: has_r_error(context, "non-conformable"),
    "dif-purified-to-one-item": _has_at_most_one_item_left,
    "dif-purification-loses-a-group": lambda context: (
        context.r_result is None
        and context.python_result.with_purify["complete"] is False
        and context.python_result.with_purify["n.iter"] < context.arguments["max_iter"]
    ),
    "dif-logical-item-skip": lambda context: (
        np.asarray(context.arguments["item_skip"]).dtype == bool
        and context.python_result["with_purify"]["n.iter"]
    ),
    "rdif-sigma-of-unseen-item": _has_item_unanswered_by_a_group,
    "grdif-unseen-item": _has_item_unanswered_by_a_group,
    "grdif-missing-label": lambda context: np.any(pd.isna(context.arguments["group"])),
}
