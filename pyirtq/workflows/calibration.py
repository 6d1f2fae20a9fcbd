"""`calibrate_exam`, and the data-driven choice between the 2PL and 3PL models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration.est_irt import est_irt
from pyirtq.calibration.results import EstIrt
from pyirtq.core.calls import public
from pyirtq.core.errors import InputError, record_warnings, warn
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.types import Floats, Ints, VectorLike
from pyirtq.io.assessment.exam import Exam, check_exam
from pyirtq.io.assessment.items import ItemsLike
from pyirtq.io.assessment.names import normalize_name, parse_str_list
from pyirtq.irt.item_table import is_dichotomous, parse_model_names
from pyirtq.responses.codes import read_scores
from pyirtq.workflows.anchors import calibrate_on_anchors, select_anchors
from pyirtq.workflows.inputs import drop_none, parse_weight_column
from pyirtq.workflows.item_analysis import parse_cats

_MAX_INFERRED_CATEGORIES = 100
_BASE_MODEL, _GUESSING_MODEL, _POLYTOMOUS_MODEL = "2PLM", "3PLM", "GPCM"
DEFAULT_MIXED_MODELS = (_BASE_MODEL, _POLYTOMOUS_MODEL)
_RASCH_MODELS = ("1PLM", "GPCM")
_CHANCE_GAIN_PER_PARAMETER = 0.5
"""The expected log-likelihood gain of a superfluous free parameter.

AIC and BIC penalize the 3PL model too much: its guessing parameters have a prior centered on 0.2,
so without guessing its log-likelihood is below the 2PL model's.
"""


class ModelChoice(Result):
    """The model that the data select for the dichotomous items.

    Attributes
    ----------
    model : str
        "2PLM" or "3PLM".
    reason : str
        The choice and its evidence, as a sentence.
    table : pandas.DataFrame
        The `model` and `loglikelihood` of both calibrations.
    """

    model: str
    reason: str
    table: pd.DataFrame


@dataclass(frozen=True, eq=False)
class CalibrationOptions:
    """The checked arguments of `calibrate_exam`."""

    model: VectorLike
    category_counts: Ints
    anchors: ItemsLike | None
    arguments: dict[str, Any]
    """The other arguments of `est_irt` that the caller passed."""


@public
def calibrate_exam(
    exam: Exam,
    *,
    model: VectorLike = None,
    D: float | None = None,
    cats: VectorLike = None,
    anchors: ItemsLike | None = None,
    weight: str | None = None,
    accelerate: bool | None = None,
    max_cycles: int | None = None,
) -> EstIrt:
    """Estimate an exam's item parameters with `est_irt`, as `pyirtq calibrate` does.

    Parameters
    ----------
    exam : Exam
        The result of `read_exam`.
    model : str or list of str, optional
        One model, one dichotomous and one polytomous model, or one model per item. By default
        2PLM, or the anchors' most frequent models. "Rasch" is the Rasch and partial credit
        model, with slopes of 1 and the `estimate_variance` of `est_irt`.
    D : float, optional
        The scaling constant. By default that of `anchors`, or 1.
    cats : int or vector of int, optional
        The number of score categories, for all items or for each. By default from the data.
    anchors : str, path, table or fit, optional
        An item bank, as for `read_items`, whose scale the results get. The exam's items that it
        has are fixed at its values, except those that `link` finds to have drifted.
    weight : str, optional
        The background column that holds the `case_weights` of `est_irt`.
    accelerate : bool, optional
        As in `est_irt`.
    max_cycles : int, optional
        The `MaxE` of `est_irt`.

    Returns
    -------
    EstIrt
        With `anchors`, it has the additional component `drift`: the result of `link`.

    Examples
    --------
    >>> from pyirtq import calibrate_exam, load_lsat6, read_exam
    >>> round(calibrate_exam(read_exam(load_lsat6())).loglikelihood, 3)
    -2466.653
    """
    options = parse_calibration_options(
        check_exam(exam),
        model=model,
        cats=cats,
        anchors=anchors,
        weights=parse_weight_column(exam, weight),
        D=D,
        accelerate=accelerate,
        MaxE=max_cycles,
    )
    return calibrate_items(exam, options)


def parse_calibration_options(
    exam: Exam,
    *,
    model: VectorLike = None,
    cats: VectorLike = None,
    anchors: ItemsLike | None = None,
    weights: Floats | None = None,
    **arguments: Any,
) -> CalibrationOptions:
    """Pack the options of a calibration of `exam`. `arguments` go to `est_irt` unless None."""
    passed = drop_none(case_weights=weights, **arguments)
    return CalibrationOptions(model, _get_category_counts(exam, cats), anchors, passed)


def calibrate_items(exam: Exam, options: CalibrationOptions) -> EstIrt:
    """Calibrate the items of `exam`."""
    scores, missing = exam.get_scores_and_missing_codes()
    item_ids, counts = exam.item_ids, options.category_counts
    arguments = drop_none(data=scores, missing=missing) | options.arguments
    is_rasch = isinstance(options.model, str) and normalize_name(options.model) == "rasch"
    model = _RASCH_MODELS if is_rasch else options.model
    if options.anchors is None:
        models = _assign_models(_BASE_MODEL if model is None else model, counts, item_ids)
        arguments |= drop_none(estimate_variance=is_rasch or None)
        return est_irt(model=models, cats=counts, item_id=item_ids, **arguments)

    anchors = select_anchors(options.anchors, item_ids)
    form = pd.DataFrame({"id": item_ids, "cats": counts})
    bank_rows = anchors.set_index("id").reindex(item_ids).reset_index(drop=True)
    is_new = bank_rows["model"].isna().to_numpy()
    model = _list_default_models(anchors) if model is None else model
    # Anchors keep the bank's model, so a polytomous one needs none in `model`.
    form["model"] = _assign_models(model, np.where(is_new, counts, 2), item_ids)
    form = bank_rows[["cats", "model"]].combine_first(form).astype({"cats": int})
    return calibrate_on_anchors(form, anchors, arguments, is_rasch=is_rasch)


def calibrate_selected_model(
    exam: Exam, options: CalibrationOptions
) -> tuple[EstIrt, ModelChoice | None]:
    """Calibrate with the 2PL and the 3PL model, and return the fit that the data support.

    Polytomous items use the GPCM. The choice is None if there is no dichotomous item.
    """
    category_counts = options.category_counts
    if (category_counts > 2).all():
        return calibrate_items(exam, replace(options, model=_POLYTOMOUS_MODEL)), None
    fits, warnings = {}, {}
    for model in (_BASE_MODEL, _GUESSING_MODEL):
        with record_warnings(emit=False) as warnings[model]:
            fits[model] = calibrate_items(exam, replace(options, model=[model, _POLYTOMOUS_MODEL]))
    gain = fits[_GUESSING_MODEL].loglikelihood - fits[_BASE_MODEL].loglikelihood
    min_gain = _CHANCE_GAIN_PER_PARAMETER * np.count_nonzero(category_counts == 2)
    selected = _GUESSING_MODEL if gain > min_gain else _BASE_MODEL
    for warning in warnings[selected]:
        warn(warning.message, type(warning))
    reason = (
        f"The model is {selected}, because the data show {'' if gain > min_gain else 'no '}"
        f"evidence of guessing: {_GUESSING_MODEL} changes the log-likelihood of {_BASE_MODEL} by "
        f"{gain:+,.1f}, and up to {min_gain:+,.1f} is expected by chance."
    )
    table = pd.DataFrame(
        {"model": list(fits), "loglikelihood": [fit.loglikelihood for fit in fits.values()]}
    )
    return fits[selected], ModelChoice(model=selected, reason=reason, table=table)


def _get_category_counts(exam: Exam, cats: VectorLike) -> Ints:
    item_ids = exam.item_ids
    if (declared := parse_cats(cats, len(item_ids))) is not None:
        return declared
    counts = read_scores(*exam.get_scores_and_missing_codes()).infer_categories()
    if counts.max() > _MAX_INFERRED_CATEGORIES:
        raise InputError(
            t"Item {item_ids[counts.argmax()]!r} has the score {counts.max() - 1}. If that means "
            t"no response, pass it as `missing`; if the column is not an item, as `ignore`."
        )
    return counts


def _list_default_models(anchors: pd.DataFrame) -> list[str]:
    """Return the most frequent dichotomous and polytomous model of `anchors`, or the defaults."""
    models = anchors["model"]
    binary_mask = is_dichotomous(models.to_numpy())
    return [
        next(iter(models[mask].mode()), default)
        for mask, default in zip((binary_mask, ~binary_mask), DEFAULT_MIXED_MODELS, strict=True)
    ]


def _assign_models(model: VectorLike, category_counts: Ints, item_ids: list[str]) -> list[str]:
    """Return one model name per item from the `model` argument of `calibrate_exam`."""
    names = parse_model_names(parse_str_list(model, "model"), "model")
    if len(names) == len(item_ids) > 2:
        return list(names)
    dichotomous, polytomous = names[is_dichotomous(names)], names[~is_dichotomous(names)]
    if not len(names) or max(len(dichotomous), len(polytomous)) > 1:
        raise InputError(
            t"`model` has {len(names)} models; give one, one dichotomous and one polytomous, "
            t"or one for each of the {len(item_ids)} items."
        )
    if not len(polytomous) and (category_counts > 2).any():
        raise InputError(
            t"Item {format_values(np.array(item_ids)[category_counts > 2])} has scores above 1. "
            t"Add a polytomous model, as in `model` {names[0]},GRM; or pass codes for no response "
            t"as `missing`. Raw answers need `key`."
        )
    dichotomous_model = dichotomous[0] if len(dichotomous) else _BASE_MODEL
    return [dichotomous_model if count == 2 else polytomous[0] for count in category_counts]
