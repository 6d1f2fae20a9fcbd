"""Predicates of the differences from R in ability estimation."""

import inspect
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.errors import DataWarning
from pyirtq.core.types import Bools, Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import read_item_table
from pyirtq.irt.models import PARTIAL_CREDIT
from pyirtq.irt.parse import Fitted, parse_responses
from pyirtq.parity.differences.classical import make_refusal_predicate
from pyirtq.parity.records import CallContext, Predicate
from pyirtq.responses.blocks import Responses
from pyirtq.scoring.equation import Equation
from pyirtq.scoring.iteration import MIN_INFORMATION
from pyirtq.scoring.options import ScoringOptions, parse_scoring_options

_ESTIMATES = ("est.theta", "se.theta")
_R_FLOOR = 1e-10
_R_MAX_EXPONENT = 700


def _parse_call(context: CallContext) -> tuple[ItemBank, Responses, ScoringOptions]:
    arguments = context.arguments
    x = arguments["x"]
    table, D = (x.get_data_items(), x.scale_D) if isinstance(x, Fitted) else (x, arguments["D"])
    parameters = inspect.signature(parse_scoring_options).parameters
    # The call itself has given these warnings already.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        bank = read_item_table(table, D)
        options = parse_scoring_options(
            **{name: arguments[name] for name in parameters if name in arguments}
        )
    return bank, parse_responses(arguments["data"], bank, arguments["missing"], x=x)[0], options


def _get_estimates(result: Any) -> Floats:
    """Return the (2, rows) estimates and standard errors of `result` or of its score table."""
    table = result if isinstance(result, pd.DataFrame) else result["score.table"]
    return np.asarray(table[list(_ESTIMATES)].to_numpy(dtype=float).T)


def _find_differing_rows(context: CallContext) -> Bools:
    is_close = np.isclose(
        _get_estimates(context.python_result),
        _get_estimates(context.r_result),
        1e-6,
        1e-6,
        equal_nan=True,
    )
    return np.asarray(~is_close.all(axis=0))


def _r_did_not_converge(context: CallContext) -> Bools:
    bank, responses, options = _parse_call(context)
    if options.method == "EAP":
        return np.zeros(len(responses), dtype=bool)
    theta = _get_estimates(context.r_result)[0]
    with np.errstate(all="ignore"):
        value, information = Equation(bank, responses, options)(theta, np.arange(len(theta)))
    is_far = abs(value) >= options.tol * information
    return np.asarray((is_far | (information < MIN_INFORMATION)) & (responses.n_answered > 0))


def _has_answer_below_floor(context: CallContext) -> Bools:
    """Return a mask of the persons with a probability below R's floor near either estimate."""
    bank, responses, _ = _parse_call(context)
    category_index = bank.categories.first + np.maximum(responses.codes, 0)
    persons = np.arange(len(responses))[:, None]
    below = np.zeros(len(responses), dtype=bool)
    for result in (context.python_result, context.r_result):
        for shift in (-1, 1):
            prob = bank.compute_probabilities(np.nan_to_num(_get_estimates(result)[0]) + shift)[
                category_index, persons
            ]
            below |= ((prob < _R_FLOOR) & (responses.codes >= 0)).any(axis=1)
    return below


def _is_scored_by_fences_alone(context: CallContext) -> Bools:
    return np.asarray(
        np.isnan(_get_estimates(context.python_result)[0])
        & ~np.isnan(_get_estimates(context.r_result)[0])
    )


def _starts_on_plateau(context: CallContext) -> Bools:
    """Return a mask of the persons whose likelihood is flat before a limit under R's clipping."""
    bank, responses, options = _parse_call(context)
    complements = 1 - bank.compute_probabilities(np.array(options.range))
    category_index = bank.categories.first + np.maximum(responses.codes, 0)
    is_certain = (complements[category_index] < _R_FLOOR) | (responses.codes < 0)[:, :, None]
    uses_grid = options.method == "WL" and options.stval_opt == 1
    is_certain_at_limit = np.any(np.all(is_certain, axis=1), axis=1)
    return np.asarray(is_certain_at_limit & (responses.n_answered > 0) & uses_grid)


_CAUSES = (
    _r_did_not_converge,
    _has_answer_below_floor,
    _starts_on_plateau,
    _is_scored_by_fences_alone,
)


def _make_cause_predicate(cause: Any) -> Any:
    """Return a predicate: `cause` applies to a differing row, and every such row has a cause."""

    def predicate(context: CallContext) -> bool:
        if not isinstance(context.python_result, pd.DataFrame):
            return False
        differing = _find_differing_rows(context)
        explained = np.any([has_cause(context) for has_cause in _CAUSES], axis=0)
        # Where R only just converges, the safeguard may have gone on to the exact root.
        distance = abs(
            _get_estimates(context.python_result)[0] - _get_estimates(context.r_result)[0]
        )
        explained |= distance < context.arguments["tol"]
        return bool(cause(context)[differing].any() and explained[differing].all())

    return predicate


def _r_underflowed(context: CallContext) -> bool:
    is_undefined = np.isnan(_get_estimates(context.r_result)).any(axis=0) & ~np.isnan(
        _get_estimates(context.python_result)[0]
    )
    return context.arguments["method"].startswith("EAP") and bool(is_undefined.any())


def _r_rescales_gpcm_exponents(context: CallContext) -> bool:
    bank, _, options = _parse_call(context)
    nodes = options.prior.nodes
    theta = {"INV.TCC": np.array([-20.0, 20.0]), "EAP.SUM": nodes, "EAP": nodes}[options.method]
    return any(
        abs(group.compute_logits(theta).cumsum(axis=0) + group.slope * theta).max()
        > _R_MAX_EXPONENT
        for group in bank.groups
        if group.model is PARTIAL_CREDIT
    )


def _r_has_negative_variance(context: CallContext) -> bool:
    python_values, r_values = (
        _get_estimates(context.python_result)[1],
        _get_estimates(context.r_result)[1],
    )
    differs_mask = ~np.isclose(python_values, r_values, 1e-3, 1e-3, equal_nan=True)
    return bool(
        differs_mask.any() and (np.isnan(r_values) & (python_values < 1e-3))[differs_mask].all()
    )


def _has_missing_table_estimates(context: CallContext) -> bool:
    return bool(context.python_result["score.table"]["est.theta"].isna().any())


def _has_root_on_grid(context: CallContext) -> bool:
    python_values, r_values = (
        _get_estimates(result["score.table"])[0]
        for result in (context.python_result, context.r_result)
    )
    is_on_edge = abs(python_values * 12_800 - np.rint(python_values * 12_800)) < 1e-6
    return bool(
        (
            is_on_edge
            & (abs(python_values - r_values) > 1e-9)
            & (abs(python_values - r_values) < 0.011)
        ).any()
    )


def _guessing_sums_to_a_score(context: CallContext) -> bool:
    bank, _, options = _parse_call(context)
    is_whole = bool(abs(bank.g.sum() - round(bank.g.sum())) < 1e-9 < bank.g.sum())
    return options.method == "INV.TCC" and context.python_result is not None and is_whole


def _raises_in_r(context: CallContext) -> bool:
    arguments = context.arguments
    if context.python_result is None:
        return False
    lacks_fences = arguments["method"] == "MLF" and arguments["fence_b"] is None
    return lacks_fences or bool(context.python_result.isna().any(axis=None))


def _has_attribute(name: str, context: CallContext) -> bool:
    result = context.python_result
    return name in (result if isinstance(result, pd.DataFrame) else result["est.par"]).attrs


PREDICATES: dict[str, Predicate] = {
    "eap-coarse-grid": partial(_has_attribute, "refined_grid"),
    "scoring-fitted-prior": partial(_has_attribute, "fitted_prior"),
    "est_score-not-converged": _make_cause_predicate(_r_did_not_converge),
    "est_score-floored-probability": _make_cause_predicate(_has_answer_below_floor),
    "est_score-false-peak": _make_cause_predicate(_starts_on_plateau),
    "est_score-gpcm-overflow": _r_rescales_gpcm_exponents,
    "est_score-negative-variance": _r_has_negative_variance,
    "est_score-fences-alone": _make_cause_predicate(_is_scored_by_fences_alone),
    "scoring-fences-numeric-ids": lambda context: (
        "Can't combine `..1$id`" in (context.r_error or "")
    ),
    "est_score-underflow": _r_underflowed,
    "scoring-invalid-responses": make_refusal_predicate("`data` has"),
    "est_score-booklets": make_refusal_predicate("look like booklets"),
    "est_score-invalid-option": make_refusal_predicate(
        "lower limit first", "`tol`", "`max_iter`", "is a fit and supplies"
    ),
    "scoring-weights-rescaled": lambda context: (
        abs(np.asarray(context.arguments["weights"])[:, 1].sum() - 1) > 1e-6
    ),
    "inv-tcc-scrambled-errors": _has_missing_table_estimates,
    "inv-tcc-root-on-grid": _has_root_on_grid,
    "inv-tcc-whole-guessing-sum": _guessing_sums_to_a_score,
    "llike_score-stops": _raises_in_r,
}
