"""Calibration of one group by marginal maximum likelihood."""

import time
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from pyirtq.calibration.fipc import find_fixed_items, warn_if_fixing_without_fipc
from pyirtq.calibration.fitting import CalibrationProblem, calibrate_items, to_count
from pyirtq.calibration.inputs import (
    Form,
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
from pyirtq.calibration.partitioned import make_partitioned_sample
from pyirtq.calibration.population import parse_population
from pyirtq.calibration.priors import GUESSING_PRIOR, SLOPE_PRIOR, THRESHOLD_PRIOR
from pyirtq.calibration.results import EstIrt
from pyirtq.calibration.sample import Sample, SampleSource
from pyirtq.calibration.schedule import parse_schedule
from pyirtq.calibration.tables import make_item_tables
from pyirtq.core.calls import format_current_call, public
from pyirtq.core.checks import check_bool, is_dask_collection, unwrap_scalar
from pyirtq.core.result import make_lazy
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.responses.partitions import PartitionedScoreTable, encode_partitions


@public
def est_irt(
    x: TableLike = None,
    data: TableLike = None,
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
    Quadrature: VectorLike = (49, 6),
    weights: TableLike = None,
    group_mean: float = 0,
    group_var: float = 1,
    EmpHist: bool = False,
    use_startval: bool = False,
    Etol: float = 1e-4,
    MaxE: int = 500,
    control: Mapping[str, float] = CONTROL,
    fipc: bool = False,
    fipc_method: Literal["MEM", "OEM"] = "MEM",
    fix_loc: VectorLike = None,
    fix_id: VectorLike = None,
    se: bool = True,
    verbose: bool = True,
    *,
    case_weights: VectorLike = None,
    accelerate: bool = False,
    estimate_variance: bool = False,
) -> EstIrt:
    """Estimate item parameters by marginal maximum likelihood, with the EM algorithm.

    Parameters
    ----------
    x : table or fit, optional
        Item metadata (see `shape_df`), in place of `model` and `cats`. Its values
        are used only with `use_startval`, or for fixed items.
    data : table, LongResponses or Dask collection
        Scores from 0 up: a row per examinee, a column per item.
    D : float
        Scaling constant: 1 for the logistic metric, 1.702 for the normal one.
    model : str or vector of str
        "1PLM", "2PLM", "3PLM", "GRM" or "GPCM", for all items or for each.
    cats : int or vector of int
        Number of score categories, at most 100. It can be omitted for dichotomous models.
    item_id : vector of str, optional
        By default the ids of `x`, or V1, V2, ...
    fix_a_1pl, fix_a_gpcm, fix_g : bool
        Fix the 1PLM slopes, the GPCM slopes or the 3PLM guessing at the values below.
        Otherwise the 1PLM items share one estimated slope.
    a_val_1pl, a_val_gpcm, g_val : float
        The fixed values.
    use_aprior, use_bprior, use_gprior : bool
        Whether slopes, thresholds and guessing have a prior.
    aprior, bprior, gprior : dict
        `dist` ("norm", "lnorm" or "beta") and its two `params`. `aprior` is the prior of D a.
    missing : scalar, optional
        A code in `data` that means no response.
    Quadrature : (int, float)
        The number of ability nodes, and the limit L of their range from −L to L.
    weights : table, optional
        Custom nodes and weights (see `gen_weight`). They replace `Quadrature`, `group_mean`
        and `group_var`.
    group_mean, group_var : float
        The moments of ability, which set the scale. With `fipc` they are only start values.
    EmpHist : bool
        Estimate the shape of the ability distribution as a histogram over the nodes.
    use_startval : bool
        Start from the values in `x`.
    Etol : float
        Stop when no item parameter changes by more than this in a cycle. Unless `Etol` or
        `MaxE` is passed, the cycles continue if that is more than 0.02 from the maximum.
    MaxE : int
        The maximum number of cycles.
    control : dict
        Limits of an M-step: `iter.max` and `eval.max` on its steps, and `x.tol`, if under
        1e-4, on its last step. Other settings of R's `nlminb` are accepted and have no effect.
    fipc : bool
        Fix some items at their values in `x`, and estimate the others and the ability
        distribution on their scale.
    fipc_method : {"MEM", "OEM"}
        Cycle to convergence, or take a single cycle.
    fix_loc, fix_id : vector, optional
        The fixed items, by position from 1 or by id.
    se : bool
        Compute standard errors. Above 12,000 free item parameters (3,000 for sparse
        `LongResponses`) they are computed per item, and `covariance` is None.
    verbose : bool
        Show a progress bar on a terminal or in a notebook.
    case_weights : vector, optional
        How many examinees each row represents: pattern counts, or survey weights.
    accelerate : bool
        Extrapolate the EM cycles. This converges to the same maximum in far fewer cycles than R.
        It has no effect with `EmpHist`.
    estimate_variance : bool
        Fit the Rasch and partial credit models as TAM and ConQuest do: fix the 1PLM and GPCM
        slopes at `a_val_1pl` and `a_val_gpcm`, and estimate the variance of ability. The mean
        stays at `group_mean`. Unless `Quadrature` or `weights` is passed, the nodes adapt.

    Returns
    -------
    EstIrt
        Among its components, `par_est` is the metadata table that other functions take,
        `estimates` has the standard errors too, and `group_par` and `weights` describe the
        ability distribution. `summary` gives the full report.

    Examples
    --------
    >>> from pyirtq import est_irt, load_lsat6
    >>> fit = est_irt(data=load_lsat6(), model="2PLM")
    >>> fit.niter, round(fit.loglikelihood, 3)
    (50, -2466.653)
    >>> fit.par_est["par.2"].round(2).tolist()
    [-3.36, -1.37, -0.28, -1.87, -3.13]
    """
    start_time = time.perf_counter()
    estimate_variance = check_bool(estimate_variance, "estimate_variance")
    options = MStepOptions(
        parse_constraints(
            fix_a_1pl, fix_a_gpcm, fix_g, a_val_1pl, a_val_gpcm, g_val, estimate_variance
        ),
        parse_priors(use_aprior, use_bprior, use_gprior, aprior, bprior, gprior),
        parse_control(control),
    )
    schedule = parse_schedule(Etol, MaxE, fipc, fipc_method, se, verbose, accelerate)
    population = parse_population(
        Quadrature, weights, group_mean, group_var, EmpHist, estimate_variance
    )
    data = encode_partitions(data, missing)
    form = parse_form(
        x, data, D, model, cats, item_id, missing, fipc=fipc, estimate_variance=estimate_variance
    )
    fixed, fixed_locations = np.zeros(len(form.bank), dtype=bool), None
    if fipc:
        [fixed_indices] = find_fixed_items(
            [form.bank.ids], None if fix_loc is None else [fix_loc], fix_id, [""]
        )
        fixed[fixed_indices], fixed_locations = True, unwrap_scalar(fixed_indices + 1)
    else:
        warn_if_fixing_without_fipc(fix_loc, fix_id)
    form.check_values(options, start=check_bool(use_startval, "use_startval"), fixed=fixed)
    bank = apply_start_values(form.bank, keep_mask=fixed | use_startval)
    if is_dask_collection(case_weights):
        case_weights = case_weights.compute()
    row_weights = None if case_weights is None else parse_case_weights(case_weights, form.scores)
    sample, data_component = _make_sample(form, row_weights)

    fit = calibrate_items(
        CalibrationProblem(bank, fixed, sample, population, np.array([bool(fipc)])),
        options,
        schedule,
        start_time,
    )

    return EstIrt(
        **make_item_tables(bank, fit.estimates),
        **fit.components,
        loglikelihood=fit.log_likelihoods[0],
        group_par=fit.group_pars[0],
        weights=fit.weights[0],
        data=data_component,
        ncase=to_count(fit.sizes[0]),
        nitem=len(bank),
        fix_loc=fixed_locations,
        call=format_current_call(),
        _case_weights=row_weights,
    )


def _make_sample(form: Form, case_weights: Floats | None) -> tuple[SampleSource, Any]:
    """Return the examinees of `form`, and the lazy component `data`."""
    scores = form.scores
    if isinstance(scores, PartitionedScoreTable):
        partitioned = make_partitioned_sample(scores, form.bank.categories, case_weights)
        return partitioned, make_lazy(scores.decode_lazily)
    responses = form.make_responses()
    weights = np.ones(len(responses)) if case_weights is None else case_weights
    sample = Sample(responses, [slice(0, len(responses))], weights)
    labels = scores.columns, scores.index, scores.is_long
    return sample, make_lazy(decode_scores, responses.storage, *labels)
