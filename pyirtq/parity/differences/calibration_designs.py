"""Predicates of the differences from R in fixed-item and multigroup calibration."""

import pandas as pd

from pyirtq.core.checks import check_float_array, is_na, to_vector
from pyirtq.parity.differences.calibration import (
    get_free_mask,
    get_item_table,
    make_rejection_predicate,
)
from pyirtq.parity.records import CallContext, Predicate


def _has_wider_fixed_items(context: CallContext) -> bool:
    cats = get_item_table(context.python_result)["cats"]
    return bool(cats.max() > max(cats[get_free_mask(context)].max(), 3))


def _fixes_slope_of_fixed_items(context: CallContext) -> bool:
    all_fixed = context.python_result["pos.par"] is None and context.arguments["fix_a_1pl"]
    return all_fixed and "1PLM" in set(get_item_table(context.python_result)["model"])


def _starts_from_other_moments(context: CallContext) -> bool:
    python_result = context.python_result
    all_fixed = python_result["pos.par"] is None and context.arguments["weights"] is not None
    return all_fixed and python_result["niter"] == 1


def _has_narrower_new_items(context: CallContext) -> bool:
    widest_new = check_float_array(context.arguments["cats"], "cats").max()
    return bool(context.python_result["cats"].max() > max(widest_new, 3))


def _names_a_free_group_twice(context: CallContext) -> bool:
    return bool(pd.Series(to_vector(context.arguments["free_group"], "")).duplicated().any())


PREDICATES: dict[str, Predicate] = {
    "fipc-repeated-errors": _has_wider_fixed_items,
    "fipc-all-fixed-note": lambda context: context.python_result["pos.par"] is None,
    "fipc-all-fixed-stops": _fixes_slope_of_fixed_items,
    "fipc-first-change": _starts_from_other_moments,
    "shape_df_fipc-recycled-columns": _has_narrower_new_items,
    "fipc-invalid-fixed-items": make_rejection_predicate(
        "`fix_loc", "`fix_id`", "`fipc", "scale is not identified"
    ),
    "est_mg-invalid-design": make_rejection_predicate(
        "Nothing sets the scale", "different models", "_group`", "`group_name`"
    ),
    "est_mg-free-group-twice": _names_a_free_group_twice,
    "est_mg-missing-code-kept": lambda context: not is_na(context.arguments["missing"]),
}
