"""Calibration on the scale of an item bank, through the items that an exam shares with it."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration.est_irt import est_irt
from pyirtq.calibration.results import EstIrt, get_fit_weights
from pyirtq.core.errors import DataWarning, InputError, ResultWarning, record_warnings, warn
from pyirtq.core.messages import format_values
from pyirtq.diagnostics.residual_fit import compute_residual_fit
from pyirtq.io.assessment.items import ItemsLike, read_items
from pyirtq.io.assessment.names import normalize_name
from pyirtq.irt.item_table import parse_model_names
from pyirtq.irt.models import MODELS
from pyirtq.irt.parse import check_scaling_constant, parse_item_bank
from pyirtq.linking.anchors import DEFAULT_MIN_ANCHORS, find_imprecise_anchors
from pyirtq.linking.fixed_anchors import make_fipc_form
from pyirtq.linking.link import link
from pyirtq.linking.result import Link
from pyirtq.workflows.inputs import drop_none

_FIXED_SLOPE_ARGUMENTS = frozendict(
    {"1PLM": ("fix_a_1pl", "a_val_1pl"), "GPCM": ("fix_a_gpcm", "a_val_gpcm")}
)


class AnchoredFit(EstIrt):
    """A fixed-item calibration, with the components of `EstIrt` and one more.

    Attributes
    ----------
    drift : Link
        The link from a free calibration to the bank. Its `anchors` table shows each common item's
        displacement, and whether it was `removed` from the fixed items.
    """

    drift: Link
    _free_fit: EstIrt


def select_anchors(bank: ItemsLike, item_ids: list[str]) -> pd.DataFrame:
    """Return the rows of `bank` that match one of `item_ids`, under those ids."""
    table = read_items(bank)
    ids_by_name = {normalize_name(item_id): item_id for item_id in item_ids}
    exact_ids = set(item_ids)
    matches = table["id"].map(
        lambda name: name if name in exact_ids else ids_by_name.get(normalize_name(name))
    )
    if matches.isna().all():
        raise InputError(
            t"`anchors` has none of the exam's items: it has {format_values(table['id'], 3)}, "
            t"and the exam {format_values(item_ids, 3)}. Give common items the same id in both."
        )
    anchors = table.assign(id=matches)[matches.notna()].reset_index(drop=True)
    if duplicates := format_values(anchors["id"][anchors["id"].duplicated()]):
        raise InputError(t"`anchors` repeats the item {duplicates}; give each only once.")
    if len(anchors) < DEFAULT_MIN_ANCHORS:
        common_ids = format_values(sorted(anchors["id"], key=item_ids.index))
        raise InputError(
            t"`anchors` shares only {common_ids} with the exam, and the drift "
            t"check needs {DEFAULT_MIN_ANCHORS} items. Give common items the same id in both."
        )
    return anchors.assign(model=parse_model_names(anchors["model"], "anchors"))


def calibrate_on_anchors(
    form: pd.DataFrame, anchors: pd.DataFrame, arguments: dict[str, Any], *, is_rasch: bool
) -> AnchoredFit:
    """Fix the `anchors` that have not drifted, and estimate the other items of `form`.

    `form` has the columns id, cats and model. `arguments` go to `est_irt`. With `is_rasch`, the
    slopes of new items are fixed even if no anchor has their model.
    """
    D = arguments.get("D", anchors.attrs.get("D", 1))
    check_scaling_constant(D, anchors.attrs.get("D", D), "anchors")
    arguments = arguments | {"D": D}
    # The final calibration repeats any warning about the data.
    with record_warnings(emit=False):
        # The drift check needs the maximum, whatever limits the final calibration.
        free_arguments = drop_none(**arguments | {"accelerate": True, "MaxE": None})
        free_fit = est_irt(
            model=form["model"], cats=form["cats"], item_id=form["id"], **free_arguments
        )
    is_imprecise = find_imprecise_anchors(parse_item_bank(anchors, D, "anchors"), free_fit)
    drift = link(free_fit, anchors, D=D, anchors=anchors["id"][~is_imprecise], purify=True)
    if reversed_ids := format_values(drift.anchors.query("a_new <= 0")["id"]):
        warn(t"Anchor {reversed_ids} now has a negative slope. Check its key.", DataWarning)
    items, fixed_ids = make_fipc_form(drift, anchors)
    if is_imprecise.any():
        fitting = _select_fitting_anchors(anchors[is_imprecise], items, free_fit)
        items, fixed_ids = _replace_items(items, fitting), [*fixed_ids, *fitting["id"]]
    if drifted := anchors["id"][~anchors["id"].isin(fixed_ids)].tolist():
        warn(
            t"{len(drifted)} of {len(anchors)} anchors have drifted, and are estimated like new "
            t"items: {format_values(drifted)}.",
            DataWarning,
        )
    constraints = _make_slope_constraints(anchors)
    if is_rasch:
        constraints |= {switch: True for switch, _ in _FIXED_SLOPE_ARGUMENTS.values()}
    fit = est_irt(x=items, fipc=True, fix_id=fixed_ids, **arguments, **constraints)
    return AnchoredFit(**fit._components, drift=drift, _free_fit=free_fit)


def warn_about_unanchored_cuts() -> None:
    """Warn that cuts from an earlier calibration are applied to a free one."""
    warn(
        t"The cuts are applied on a scale that these examinees define, with their mean at 0. If "
        t"the cuts were set for another cohort, pass its items as `anchors`.",
        ResultWarning,
    )


def _select_fitting_anchors(
    anchors: pd.DataFrame, items: pd.DataFrame, free_fit: EstIrt
) -> pd.DataFrame:
    """Return the `anchors` whose bank values fit the responses, given the other `items`."""
    with record_warnings(emit=False):
        statistics = compute_residual_fit(
            _replace_items(items, anchors), free_fit.data, case_weights=get_fit_weights(free_fit)
        )
    is_misfit = statistics["rmsd"] > statistics["critical_rmsd"]
    return anchors[~anchors["id"].isin(statistics["id"][is_misfit])]


def _replace_items(items: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    merged = pd.concat([rows, items]).drop_duplicates("id").set_index("id").loc[items["id"]]
    table = merged.reset_index()[items.columns]
    table.attrs = items.attrs
    return table


def _make_slope_constraints(anchors: pd.DataFrame) -> dict[str, Any]:
    """Return the arguments of `est_irt` that give new items the common slope of Rasch `anchors`."""
    constraints: dict[str, Any] = {}
    for model, (switch, value) in _FIXED_SLOPE_ARGUMENTS.items():
        slopes = anchors["par.1"][anchors["model"] == model].to_numpy(dtype=float)
        # One GPCM item shows a constraint only by a slope of exactly 1.
        min_count = 1 if MODELS[model].has_common_slope or (slopes == 1).all() else 2
        if len(slopes) >= min_count and np.ptp(slopes) == 0:
            constraints |= {switch: True, value: float(slopes[0])}
    return constraints
