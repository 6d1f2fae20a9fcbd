"""Calibration of items on given abilities."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration import diagnostics
from pyirtq.calibration.fitting import get_elapsed_seconds
from pyirtq.calibration.fixed_abilities import FixedAbilityData, assemble_covariance, estimate_items
from pyirtq.calibration.inputs import (
    apply_start_values,
    decode_scores,
    parse_case_weights,
    parse_form,
)
from pyirtq.calibration.options import (
    CONTROL,
    MStepOptions,
    parse_constraints,
    parse_control,
    parse_priors,
)
from pyirtq.calibration.priors import GUESSING_PRIOR, SLOPE_PRIOR, THRESHOLD_PRIOR
from pyirtq.calibration.results import EstItem
from pyirtq.calibration.sample import Sample
from pyirtq.calibration.tables import make_item_tables, make_position_table
from pyirtq.core.calls import format_current_call, public
from pyirtq.core.checks import check_bool, check_float_array, make_numbered_names, unwrap_scalar
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.result import make_lazy
from pyirtq.core.tables import check_row_order
from pyirtq.core.types import Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.responses.blocks import Responses
from pyirtq.responses.codes import ScoreTable
from pyirtq.responses.sparse import SparseAnswers, Storage, gather_rows


@public
def est_item(
    x: TableLike = None,
    data: TableLike = None,
    score: VectorLike = None,
    D: float = 1,
    model: VectorLike = None,
    cats: VectorLike = None,
    item_id: VectorLike = None,
    fix_a_1pl: bool = False,
    fix_a_gpcm: bool = False,
    fix_g: bool = False,
    a_val_1pl: float = 1,
    a_val_gpcm: float = 1,
    g_val: float = 0.2,
    use_aprior: bool = False,
    use_bprior: bool = False,
    use_gprior: bool = True,
    aprior: Mapping[str, Any] = SLOPE_PRIOR,
    bprior: Mapping[str, Any] = THRESHOLD_PRIOR,
    gprior: Mapping[str, Any] = GUESSING_PRIOR,
    missing: VectorLike = None,
    use_startval: bool = False,
    control: Mapping[str, float] = CONTROL,
    verbose: bool = True,
    *,
    case_weights: VectorLike = None,
) -> EstItem:
    """Estimate item parameters from given abilities, as for pretest items in an adaptive test.

    Parameters
    ----------
    x : table, optional
        Item metadata, instead of `model` and `cats`.
    data : table or vector
        Scores from 0 up: a row per examinee, a column per item. A vector is one item. An item
        without responses is excluded, with a warning.
    score : vector
        Each examinee's ability, taken as exact.
    D, model, cats, item_id
        The items, as in `est_irt`.
    fix_a_1pl, fix_a_gpcm, fix_g, a_val_1pl, a_val_gpcm, g_val
        Constraints, as in `est_irt`.
    use_aprior, use_bprior, use_gprior, aprior, bprior, gprior
        Priors, as in `est_irt`.
    missing, use_startval, control, verbose, case_weights
        As in `est_irt`.

    Returns
    -------
    EstItem
        `par_est` is the metadata table that other functions take, and `estimates` has the
        standard errors too. They come from the observed information, priors included.

    Examples
    --------
    >>> from pyirtq import est_item, rnorm, set_seed, shape_df, simdat
    >>> pretest = shape_df({"a": [1.0, 2.0], "b": [-1.0, 0.0]}, cats=2, model="2PLM")
    >>> set_seed(1)
    >>> ability = rnorm(5000)
    >>> fit = est_item(data=simdat(pretest, ability), score=ability, model="2PLM")
    >>> fit.par_est["par.1"].round().tolist()
    [1.0, 2.0]
    """
    start_time = time.perf_counter()
    options = MStepOptions(
        parse_constraints(fix_a_1pl, fix_a_gpcm, fix_g, a_val_1pl, a_val_gpcm, g_val),
        parse_priors(use_aprior, use_bprior, use_gprior, aprior, bprior, gprior),
        parse_control(control),
    )
    form = parse_form(x, data, D, model, cats, item_id, missing)
    bank, responses = form.bank, Responses(form.scores.storage, form.bank.categories)
    form.check_values(
        options, start=check_bool(use_startval, "use_startval"), fixed=np.zeros(len(bank), bool)
    )
    check_row_order(score, form.scores.labels, "score")
    theta = check_float_array(score, "score", length=len(responses), minimum=-1e6, maximum=1e6)
    weights = parse_case_weights(case_weights, form.scores)
    mean, sd = _compute_moments(theta, weights)
    usage = Sample(responses, [slice(0, len(responses))], weights).usage
    answered = _find_answered_items(bank, usage)
    degenerate = diagnostics.warn_about_responses(bank, answered, usage)
    storage = responses.storage
    item_codes = (
        storage.transpose()
        if isinstance(storage, SparseAnswers)
        else np.array(storage.T, order="C")
    )
    sample = FixedAbilityData(
        item_codes, theta, None if case_weights is None else weights, usage == 0
    )

    start = bank if use_startval else _scale_start_values(bank, mean, sd)
    fit = estimate_items(start, answered, options, sample, check_bool(verbose, "verbose"))

    diagnostics.warn_if_unconverged(bank, fit.unconverged)
    diagnostics.warn_about_estimates(bank, answered & ~degenerate, fit.estimates.values, mean, sd)
    return EstItem(
        **make_item_tables(bank, fit.estimates),
        pos_par=make_position_table(bank, fit.estimates),
        covariance=make_lazy(assemble_covariance, fit.covariance_blocks, fit.free_count),
        loglikelihood=fit.log_likelihood,
        group_par=pd.Series({"mu": mean, "sigma": sd}),
        data=_make_data_component(item_codes, answered, form.scores),
        score=theta,
        scale_D=bank.D,
        convergence=_format_convergence(fit.unconverged),
        nitem=len(bank),
        deleted_item=unwrap_scalar(np.flatnonzero(~answered) + 1),
        npar_est=fit.free_count,
        n_response=unwrap_scalar(_count_responses(bank, usage, sample)),
        TotalTime=get_elapsed_seconds(start_time),
        call=format_current_call(),
        _case_weights=None if case_weights is None else weights,
    )


def _compute_moments(theta: Floats, weights: Floats) -> tuple[float, float]:
    """Return the weighted mean of `theta` and its standard deviation with divisor n − 1."""
    mean = np.average(theta, weights=weights)
    return float(mean), float(np.sqrt((weights * (theta - mean) ** 2).sum() / (weights.sum() - 1)))


def _find_answered_items(bank: ItemBank, usage: Ints) -> Bools:
    """Return a mask of the items with any response, and warn about the others."""
    answered = diagnostics.count_used_categories(bank, usage) > 0
    if not answered.any():
        raise InputError(t"`data` has no response at all; check `missing`.")
    if not answered.all():
        warn(
            t"Item {format_values(bank.ids[~answered])} has no response and was excluded.",
            DataWarning,
        )
    return answered


def _scale_start_values(bank: ItemBank, mean: float, sd: float) -> ItemBank:
    """Return the start values on the abilities' scale, which may be a reporting scale."""
    start = apply_start_values(bank, keep_mask=np.zeros(len(bank), bool))
    start = start.rescale(sd if sd > 0 else 1, mean)
    return replace(start, a=start.a / bank.D)


def _count_responses(bank: ItemBank, usage: Ints, sample: FixedAbilityData) -> Ints | Floats:
    if sample.case_weights is None:
        return np.add.reduceat(usage, bank.categories.first)
    respondents = (gather_rows(sample.codes, item)[0] for item in np.arange(len(bank))[:, None])
    return np.array([sample.case_weights[persons].sum() for persons in respondents])


def _make_data_component(item_codes: Storage, answered: Bools, scores: ScoreTable) -> Any:
    labels = np.array(scores.columns or make_numbered_names("X", len(item_codes)))
    columns = labels[answered].tolist()
    return make_lazy(_decode_answered, item_codes, answered, columns, scores.index, scores.is_long)


def _decode_answered(item_codes: Storage, answered: Bools, *labels: Any) -> Any:
    if isinstance(item_codes, SparseAnswers):
        return decode_scores(item_codes.take_persons(answered).transpose(), *labels)
    return decode_scores(item_codes[answered].T, *labels)


def _format_convergence(unconverged: Bools) -> str:
    if not unconverged.any():
        return "All item parameters were successfully converged."
    items = ", ".join(f"Item {index + 1}" for index in np.flatnonzero(unconverged))
    return f"{items} was(were) not successfully converged."
