"""Calibration of several groups on one scale."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyirtq.calibration.fipc import find_fixed_items, warn_if_fixing_without_fipc
from pyirtq.calibration.fitting import CalibrationFit, CalibrationProblem, calibrate_items, to_count
from pyirtq.calibration.groups import (
    GroupDesign,
    check_unit_is_linked,
    parse_free_groups,
    parse_group_design,
    split_by_group,
)
from pyirtq.calibration.inputs import apply_start_values, decode_scores
from pyirtq.calibration.options import (
    CONTROL,
    MStepOptions,
    parse_constraints,
    parse_control,
    parse_priors,
)
from pyirtq.calibration.population import parse_population
from pyirtq.calibration.priors import GUESSING_PRIOR, SLOPE_PRIOR, THRESHOLD_PRIOR
from pyirtq.calibration.results import EstMg
from pyirtq.calibration.schedule import parse_schedule
from pyirtq.calibration.summaries import ByGroup
from pyirtq.calibration.tables import make_item_tables
from pyirtq.core.calls import format_current_call, public
from pyirtq.core.checks import check_bool, unwrap_scalar
from pyirtq.core.result import make_lazy
from pyirtq.core.types import Bools, Floats, TableLike, VectorLike
from pyirtq.irt.bank import match_models
from pyirtq.responses.blocks import Responses


@public
def est_mg(
    x: Iterable[TableLike] | None = None,
    data: Iterable[TableLike] | None = None,
    group_name: VectorLike = None,
    D: float = 1,
    model: VectorLike = None,
    cats: VectorLike = None,
    item_id: VectorLike = None,
    free_group: VectorLike = None,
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
    Etol: float = 1e-3,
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
) -> EstMg:
    """Estimate item parameters and ability distributions of several groups on one scale.

    Items with the same id are one item, and link the groups that took it.

    Parameters
    ----------
    x : list of tables, optional
        Each group's item metadata, in place of `model` and `cats`.
    data : list of tables
        Each group's scores.
    group_name : vector of str, optional
        By default g1, g2, ... The keys of a dict given as `data` are not used, as in R.
    D : float
        Scaling constant: 1 for the logistic metric, 1.702 for the normal one.
    model, cats : list or scalar
        For each group, as in `est_irt`. A single value applies to all groups.
    item_id : list of vectors of str
        Each group's item ids, which link the groups. They replace those of `x`.
    free_group : vector, optional
        The groups whose mean and variance are estimated, by name or by position from 1.
        The others have `group_mean` and `group_var`.
    fix_a_1pl, fix_a_gpcm, fix_g, a_val_1pl, a_val_gpcm, g_val
        Constraints, as in `est_irt`.
    use_aprior, use_bprior, use_gprior, aprior, bprior, gprior
        Priors, as in `est_irt`.
    missing : scalar, optional
        A code in `data` that means no response.
    Quadrature, weights, group_mean, group_var, EmpHist
        The ability distribution that every group starts from, as in `est_irt`.
    use_startval, Etol, MaxE, control, fipc, fipc_method, se, verbose
        As in `est_irt`; `Etol` has a looser default here.
    fix_loc : list of vectors of int, optional
        For each group, the positions from 1 of fixed items on its form, or None. An item that
        is fixed in one group is fixed in all.
    fix_id : vector of str, optional
        The ids of the fixed items, in place of `fix_loc`.
    case_weights : list of vectors, optional
        For each group, how many examinees each row represents, or None.
    accelerate : bool
        Extrapolate the EM cycles, as in `est_irt`.
    estimate_variance : bool
        Fix the 1PLM and GPCM slopes, as in `est_irt`, and estimate every group's variance. The
        groups outside `free_group` keep `group_mean`.

    Returns
    -------
    EstMg
        The components of `est_irt`. Item tables, log-likelihoods, data and counts come as
        `overall` and by `group`; `group_par` and `weights` are dicts by group.

    Examples
    --------
    >>> from pyirtq import est_mg, rnorm, set_seed, shape_df, simdat
    >>> items = shape_df(cats=[4] * 8, model="GPCM", default_par=True)
    >>> set_seed(1)
    >>> data = [simdat(items, rnorm(2000, mean)) for mean in (0, 0.5)]
    >>> fit = est_mg(x=[items, items], data=data, group_name=["2024", "2025"], free_group="2025")
    >>> float(fit.group_par["2025"].loc["estimates", "mu"].round(1))
    0.5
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
    design = parse_group_design(
        x,
        data,
        group_name,
        D,
        model,
        cats,
        item_id,
        missing,
        fipc=fipc,
        estimate_variance=estimate_variance,
    )
    fixed_mask, fixed_locations = _parse_fixed_items(design, fix_loc, fix_id, fipc=fipc)
    design.check_values(options, start=check_bool(use_startval, "use_startval"), fixed=fixed_mask)
    bank = apply_start_values(design.bank, keep_mask=fixed_mask | use_startval)
    sample = design.make_sample(case_weights)
    free_mask = parse_free_groups(free_group, design, sample, fixed_mask)
    if estimate_variance:
        has_fixed_slope = match_models(
            bank.models, lambda model: model in options.constraints.slopes
        )
        check_unit_is_linked(design, sample, fixed_mask | has_fixed_slope)

    fit = calibrate_items(
        CalibrationProblem(bank, fixed_mask, sample, population, free_mask),
        options,
        schedule,
        start_time,
    )

    row_weights = None if case_weights is None else sample.case_weights
    return _make_result(fit, design, sample.responses, sample.groups, fixed_locations, row_weights)


def _parse_fixed_items(
    design: GroupDesign, fix_loc: VectorLike, fix_id: VectorLike, *, fipc: bool
) -> tuple[Bools, ByGroup[Any]]:
    """Return the (J,) mask of fixed items, and the component `fix.loc`."""
    fixed_mask = np.zeros(len(design.bank), dtype=bool)
    if not fipc:
        warn_if_fixing_without_fipc(fix_loc, fix_id)
        return fixed_mask, ByGroup(overall=None, group=None)
    entries = None if fix_loc is None else split_by_group(fix_loc, "fix_loc", len(design.names))
    fixed_indices = find_fixed_items(
        [form.bank.ids for form in design.forms], entries, fix_id, design.labels
    )
    for items, indices in zip(design.items, fixed_indices, strict=True):
        fixed_mask[items[indices]] = True
    locations = [
        unwrap_scalar(indices + 1) if len(indices) or fix_id is not None else None
        for indices in fixed_indices
    ]
    return fixed_mask, ByGroup(
        overall=unwrap_scalar(np.flatnonzero(fixed_mask) + 1), group=design.key_by_name(locations)
    )


def _make_result(
    fit: CalibrationFit,
    design: GroupDesign,
    responses: Responses,
    groups: list[slice],
    fix_loc: ByGroup[Any],
    case_weights: Floats | None,
) -> EstMg:
    bank, storage = design.bank, responses.storage
    overall = make_item_tables(bank, fit.estimates)
    group_tables = [make_item_tables(bank, fit.estimates, items) for items in design.items]
    tables: dict[str, Any] = {
        name: ByGroup(
            overall=table, group=design.key_by_name(group[name] for group in group_tables)
        )
        for name, table in overall.items()
    }
    forms = [
        (rows, items, form.scores.columns, form.scores.index, form.scores.is_long)
        for rows, items, form in zip(groups, design.items, design.forms, strict=True)
    ]
    sizes = pd.Series(list(map(to_count, fit.sizes)), index=design.names)
    return EstMg(
        **tables,
        **fit.components,
        loglikelihood=ByGroup(
            overall=sum(fit.log_likelihoods), group=design.key_by_name(fit.log_likelihoods)
        ),
        group_par=design.key_by_name(fit.group_pars),
        weights=design.key_by_name(fit.weights),
        data=ByGroup(
            overall=make_lazy(
                decode_scores, storage, bank.ids.tolist(), _stack_labels(design), design.is_long
            ),
            group=make_lazy(
                _decode_group_scores, Responses(storage, bank.categories), design.key_by_name(forms)
            ),
        ),
        ncase=ByGroup(overall=to_count(sum(fit.sizes)), group=sizes),
        nitem=ByGroup(
            overall=len(bank), group=pd.Series(list(map(len, design.items)), design.names)
        ),
        fix_loc=fix_loc,
        call=format_current_call(),
        _case_weights=case_weights,
    )


def _stack_labels(design: GroupDesign) -> pd.Index[Any]:
    """Return the person ids of long data if they are distinct, else row numbers."""
    first, *others = (form.scores.index for form in design.forms)
    if design.is_long and (labels := first.append(others)).is_unique:
        return labels
    return pd.RangeIndex(sum(form.scores.shape[0] for form in design.forms))


def _decode_group_scores(responses: Responses, forms: dict[str, Any]) -> dict[str, Any]:
    return {
        name: decode_scores(responses.take(rows, items).storage, *labels)
        for name, (rows, items, *labels) in forms.items()
    }
