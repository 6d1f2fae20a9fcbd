"""The items and responses of a calibration, parsed from its arguments."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyirtq.calibration.options import MStepOptions
from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import (
    check_float,
    check_int_array,
    make_numbered_names,
    recycle_values,
    to_floats,
    to_str_array,
    to_str_list,
)
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.tables import check_label_order, check_row_weights, is_reordered
from pyirtq.core.types import Array, Bools, Floats, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import (
    check_no_intercepts,
    check_parameters,
    get_parameter_values,
    is_dichotomous,
    make_item_bank,
    parse_category_counts,
    parse_model_names,
    read_item_table,
    to_item_frame,
)
from pyirtq.irt.models import MODELS, ONE_PL, PARTIAL_CREDIT, list_model_names
from pyirtq.irt.parse import Fitted, check_scaling_constant
from pyirtq.responses.blocks import Responses
from pyirtq.responses.codes import LongScoreTable, ScoreTable, read_scores
from pyirtq.responses.long import LongResponses
from pyirtq.responses.sparse import UNANSWERED, Storage, expand_storage, to_answers

_MAX_ESTIMATED_CATEGORIES = 100
_MAX_D = 1e6


@dataclass(frozen=True, eq=False)
class Form:
    """The items that one group took, and its scores on them."""

    bank: ItemBank
    """With the values of `x`, which are still unchecked."""
    scores: ScoreTable
    x: pd.DataFrame | None
    x_name: str
    binary_gpcm: Bools
    """The GPCM items with two categories, which are 2PLM or 1PLM items in `bank`."""

    def make_responses(self) -> Responses:
        """Return the scores in row-major order, copied if they are a view of the caller's array."""
        responses = Responses(self.scores.storage, self.bank.categories)
        if self.scores.is_borrowed or not (
            responses.is_sparse or responses.codes.flags.c_contiguous
        ):
            return replace(responses, storage=np.array(responses.codes, order="C"))
        return responses

    def check_values(self, options: MStepOptions, *, start: Bools | bool, fixed: Bools) -> None:
        """Validate the parameters in `x` of the items that are `fixed` or have `start` values."""
        slopes = options.constraints.slopes
        binary_models = set(self.bank.models[self.binary_gpcm & ~fixed])
        if PARTIAL_CREDIT in slopes and any(
            slopes.get(MODELS[name]) != slopes[PARTIAL_CREDIT] for name in binary_models
        ):
            raise InputError(
                t"GPCM item {format_values(self.bank.ids[self.binary_gpcm])} has two categories, "
                t"so `fix_a_gpcm` and `a_val_gpcm` would not fix its slope. Give such items the "
                t"model '1PLM', and pass fix_a_1pl=True and `a_val_1pl` too."
            )
        used = fixed | start
        if not used.any():
            return
        if self.x is None:
            raise InputError(t"`use_startval` needs start values; give them in `x`.")
        if fixed.any():
            check_scaling_constant(self.bank.D, self.x.attrs.get("D", self.bank.D), self.x_name)
        ids = to_str_array(self.x.iloc[:, 0], f"{self.x_name}[id]")
        check_no_intercepts(self.x, ids[used], self.x_name)
        values = to_floats(self.x.to_numpy(dtype=object)[used, 3:])
        check_parameters(self.bank.take(used), values, self.x_name)


def parse_form(
    x: TableLike,
    data: TableLike,
    D: float,
    model: VectorLike,
    cats: VectorLike,
    item_id: VectorLike,
    missing: VectorLike,
    *,
    fipc: bool = False,
    estimate_variance: bool = False,
    group: str = "",
) -> Form:
    """Return one group's items and scores.

    `x` takes precedence over `model` and `cats`, and `item_id` replaces its ids. `group` is the
    suffix of argument names in messages.
    """
    scale = check_float(select_scaling_constant(D, [x]), "D", above=0, maximum=_MAX_D)
    scores = read_scores(data, missing, f"data{group}", one_item=True)
    if isinstance(scores, LongScoreTable):
        scores, item_id = _match_long_scores(scores, x, item_id, (model, cats), group)
    n_items = scores.shape[1]
    if x is not None:
        table = get_item_table(x, f"x{group}")
        bank = read_item_table(table, scale, f"x{group}", check=False)
    elif fipc:
        raise InputError(t"`fipc` needs the values of the fixed items; give them in `x`.")
    else:
        table, bank = None, _make_empty_bank(model, cats, n_items, scale, group)
    if len(bank) != n_items:
        raise InputError(
            t"`data{group}` has {n_items} columns, but `x{group}` has {len(bank)} items. "
            t"Give one column per item, in the items' order, and no others."
        )
    is_permuted = is_reordered(scores.columns or [], bank.ids.tolist())
    is_renamed = fipc and item_id is not None
    if x is not None and (is_permuted or not is_renamed):
        check_label_order(scores.columns, bank.ids.tolist(), scores.name, f"x{group}")
    elif item_id is None and is_permuted:
        warn(
            t"The items are named V1, V2, ... by position, and the columns of `{scores.name}` have "
            t"those names in another order. Pass the columns' names as `item_id{group}`.",
            DataWarning,
        )
    if item_id is not None:
        ids = to_str_list(item_id, f"item_id{group}", length=n_items)
        check_label_order(scores.columns, ids, scores.name, f"item_id{group}")
        bank = replace(bank, ids=np.array(ids, dtype=object))
    check_int_array(bank.cats, f"cats{group}", maximum=_MAX_ESTIMATED_CATEGORIES)
    scores.check_categories(bank.cats, bank.ids)
    declared = model if table is None else table.iloc[:, 2]
    is_gpcm = parse_model_names(declared, "model", keep_drm=True) == PARTIAL_CREDIT.name
    binary_gpcm = is_gpcm & (bank.cats == 2)
    if estimate_variance:
        bank = replace(bank, models=np.where(binary_gpcm, ONE_PL.name, bank.models))
    return Form(bank, scores, table, f"x{group}", binary_gpcm)


def select_scaling_constant(D: float, tables: list[TableLike | Fitted]) -> float:
    """Return `D` if it was passed, else the constant that the item `tables` hold, if any."""
    if is_argument_passed("D"):
        return D
    constants = (get_item_table(x, "x").attrs.get("D") for x in tables if x is not None)
    stored: set[float] = {constant for constant in constants if constant is not None}
    if len(stored) > 1:
        raise InputError(
            t"The tables in `x` have the scaling constants {format_values(sorted(stored))}. "
            t"Convert their slopes to one constant."
        )
    return stored.pop() if stored else D


def _match_long_scores(
    scores: LongScoreTable,
    x: TableLike,
    item_id: VectorLike,
    descriptors: tuple[VectorLike, ...],
    group: str,
) -> tuple[ScoreTable, VectorLike]:
    """Return `scores` in the order of `item_id` or else of `x`, and the `item_id` to use."""
    if item_id is not None:
        ids = to_str_list(item_id, f"item_id{group}")
        return scores.match_items(ids, f"item_id{group}"), ids
    if x is not None:
        ids = to_str_list(get_item_table(x, f"x{group}").iloc[:, 0], f"x{group}[id]")
        return scores.match_items(ids, f"x{group}"), None
    if any(
        np.ndim(values) and len(set(to_str_list(values, "model"))) > 1 for values in descriptors
    ):
        warn(
            t"`model{group}` and `cats{group}` were matched to the items of `{scores.name}` in "
            t"the order {format_values(scores.columns)}. State the order with `item_id{group}`.",
            DataWarning,
        )
    return scores, scores.columns


def get_item_table(x: TableLike | Fitted, name: str) -> pd.DataFrame:
    """Return `x` as a table, or its `par_est` if it is a fit."""
    return to_item_frame(x.par_est if isinstance(x, Fitted) else x, name)


def _make_empty_bank(
    model: VectorLike, cats: VectorLike, n_items: int, D: float, group: str
) -> ItemBank:
    """Return a bank without parameter values from the arguments `model` and `cats`."""
    if model is None:
        raise InputError(t"Describe the items with `model{group}`, such as '2PLM', or with `x`.")
    models = recycle_values(parse_model_names(model, f"model{group}"), f"model{group}", n_items)
    if cats is None and not is_dichotomous(models).all():
        names = " and ".join(list_model_names(dichotomous=False))
        raise InputError(t"{names} items need `cats{group}`, each item's number of categories.")
    counts = parse_category_counts(2 if cats is None else cats, f"cats{group}")
    counts = recycle_values(counts, f"cats{group}", n_items)
    ids = np.array(make_numbered_names("V", n_items), dtype=object)
    return make_item_bank(ids, models, counts, np.empty((n_items, 0)), D, f"model{group}")


def apply_start_values(bank: ItemBank, keep_mask: Bools) -> ItemBank:
    """Return `bank` with the start values of each item's model, except in `keep_mask`."""
    values = get_parameter_values(bank)
    item_models = (
        (item, MODELS[bank.models[item]]) for item in np.flatnonzero(~keep_mask).tolist()
    )
    for model, items, rows in bank.group_items(item_models):
        start = model.get_start_values(len(rows))
        values[items, : len(start)] = start
    return make_item_bank(bank.ids, bank.models, bank.cats, values, bank.D, "x")


def parse_case_weights(
    case_weights: VectorLike, scores: ScoreTable, name: str = "case_weights"
) -> Floats:
    """Return the (N,) frequency weights of the rows of `scores`; all 1 by default."""
    weights = check_row_weights(case_weights, scores.labels, scores.shape[0], name)
    total = weights.sum()
    if total == 0:
        raise InputError(t"`{name}` is 0 for every row; give some rows a positive weight.")
    if total < min(2, int(np.count_nonzero(weights))):
        warn(
            t"`{name}` sums to {total:g}, and priors and standard errors take that as the number "
            t"of examinees. Rescale the weights to sum to the sample size.",
            DataWarning,
        )
    return weights


def decode_scores(
    storage: Storage, columns: list[str] | None, index: pd.Index, is_long: bool = False
) -> Array | pd.DataFrame | LongResponses:
    """Return long data, or else floats with NaN for missing values, in a frame if labelled."""
    if is_long and columns is not None:
        return LongResponses.from_answers(to_answers(storage), index, columns)
    codes = expand_storage(storage)
    scores = np.where(codes == UNANSWERED, np.nan, codes)
    if columns is None and index.equals(pd.RangeIndex(len(codes))):
        return scores
    return pd.DataFrame(scores, index=index, columns=columns, copy=False)
