"""Conversion between irtQ's item metadata table (id, cats, model, par.1, ...) and an item bank."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import (
    check_float,
    check_float_array,
    check_int_array,
    make_numbered_names,
    to_str_array,
    to_str_list,
)
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.tables import get_columns, to_frame
from pyirtq.core.types import Array, Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank, match_models
from pyirtq.irt.models import GENERIC_DICHOTOMOUS_NAME, MODELS, THREE_PL, list_model_names

MAX_CATEGORIES = 1000
MIN_PARAMETER_COLUMNS = 3
_FIRST_PARAMETER_COLUMN = 3
INTERCEPT_ITEMS = "intercept_items"
"""The key in a table's `attrs` of the ids whose values are intercepts instead of thresholds."""
ABILITY_COLUMNS = ("ability.mean", "ability.sd")
"""The columns of a saved table that state the distribution of the group that took the items."""


def read_ability_columns(table: pd.DataFrame) -> list[float] | None:
    """Return the mean and SD in `ABILITY_COLUMNS`. A table that mixes calibrations has none."""
    if not all(label in table.columns for label in ABILITY_COLUMNS):
        return None
    rows = table[list(ABILITY_COLUMNS)].drop_duplicates()
    if len(rows) != 1 or rows.isna().any(axis=None):
        return None
    return [check_float(rows[label].iloc[0], label) for label in ABILITY_COLUMNS]


def to_item_frame(x: TableLike, name: str) -> pd.DataFrame:
    """Return `x` as a frame without `ABILITY_COLUMNS`. Its column D moves to `attrs["D"]`."""
    table = to_frame(x, name)
    labels = table.columns.tolist()
    if ability_labels := [label for label in ABILITY_COLUMNS if label in labels]:
        table = table.drop(columns=ability_labels)
    # After a column C, D may be a parameter: A, B, C, D.
    if "D" not in labels[_FIRST_PARAMETER_COLUMN:] or "C" in labels:
        return table
    column = check_float_array(table["D"], f"{name}[D]", allow_na=True, allow_empty=True)
    constants = np.unique(column[~np.isnan(column)]).tolist()
    if len(constants) > 1:
        raise InputError(
            t"The column D of `{name}` has the values {format_values(constants)}. Convert the "
            t"slopes to one scaling constant."
        )
    table = table.drop(columns="D")
    if constants:
        table.attrs["D"] = constants[0]
    return table


def check_no_intercepts(table: pd.DataFrame, ids: Array, name: str) -> None:
    """Raise `InputError` if `table` marks the values of any of `ids` as intercepts."""
    if marked_ids := sorted(set(table.attrs.get(INTERCEPT_ITEMS, ())).intersection(ids)):
        raise InputError(
            t"In `{name}`, item {format_values(marked_ids)} has flexMIRT's intercepts instead of "
            t"difficulties. Call `bring_flexmirt` with rePar=True and rePar_gpc=True."
        )


def read_item_table(x: TableLike, D: float, name: str = "x", *, check: bool = True) -> ItemBank:
    """Read the columns of `x` by position, as R does.

    With `check=False` the parameter values are not validated and may be NA, as in a table of
    items to be estimated.
    """
    table = to_item_frame(x, name)
    if table.shape[1] < _FIRST_PARAMETER_COLUMN + 2 * check or not len(table):
        raise InputError(
            t"`{name}` has {len(table)} rows and {table.shape[1]} columns; item metadata have a "
            t"row per item and the columns id, cats, model, par.1, par.2, ... (see `shape_df`)."
        )
    columns = get_columns(table)
    ids = to_str_array(columns[0], f"{name}[id]")
    cats = parse_category_counts(columns[1], f"{name}[cats]")
    models = parse_model_names(columns[2], f"{name}[model]")
    values = np.empty((len(table), len(columns) - _FIRST_PARAMETER_COLUMN), order="F")
    for index, column in enumerate(columns[_FIRST_PARAMETER_COLUMN:]):
        label = f"{name}[par.{index + 1}]"
        values[:, index] = check_float_array(column, label, allow_na=True, allow_inf=True)
    bank = make_item_bank(ids, models, cats, values, D, name)
    if check:
        check_no_intercepts(table, ids, name)
        check_parameters(bank, values, name)
    return bank


def parse_category_counts(cats: VectorLike, name: str) -> Ints:
    """Return `cats` as numbers of score categories."""
    return check_int_array(cats, name, minimum=2, maximum=MAX_CATEGORIES)


def parse_model_names(model: VectorLike, name: str, *, keep_drm: bool = False) -> Array:
    """Return `model` in upper case. Unless `keep_drm`, DRM becomes 3PLM, with R's warning."""
    labels = to_str_list(model, name)
    canonical = {label: label.strip().upper() for label in set(labels)}
    valid_names = [*MODELS, GENERIC_DICHOTOMOUS_NAME]
    if unknown := sorted(set(canonical.values()).difference(valid_names)):
        raise InputError(
            t"`{name}` has the unknown model {format_values(unknown)}; "
            t"choose among {format_values(valid_names)}."
        )
    generic = [label for label in canonical if canonical[label] == GENERIC_DICHOTOMOUS_NAME]
    if generic and not keep_drm:
        warn(t"All 'DRM' items are treated as '3PLM' items.", DataWarning)
        canonical |= dict.fromkeys(generic, THREE_PL.name)
    return np.fromiter(map(canonical.__getitem__, labels), object, len(labels))


def is_dichotomous(models: Array) -> Bools:
    """Return a mask of the names in `models` whose model has two categories by definition."""
    is_generic: Bools = models == GENERIC_DICHOTOMOUS_NAME
    return is_generic | match_models(models, lambda model: model.is_dichotomous)


def make_item_bank(
    ids: Array, models: Array, cats: Ints, values: Floats, D: float, name: str
) -> ItemBank:
    """Return a bank from (J, any) `values` laid out as par.1, par.2, ...

    A polytomous item with two categories gets its model's `binary_model`.
    """
    dichotomous = is_dichotomous(models)
    if (mismatched := dichotomous != (cats == 2)).any():
        alternatives = " or ".join(list_model_names(dichotomous=False))
        reason = f"a dichotomous model but more than 2 categories; use {alternatives}"
        _check_items(mismatched & dichotomous, ids, name, reason)
        binary_names = [(MODELS[model].binary_model or MODELS[model]).name for model in models]
        models = np.where(mismatched, binary_names, models)
    max_cats = int(cats.max())
    width = max(MIN_PARAMETER_COLUMNS, max_cats, values.shape[1])
    padded = np.full((len(ids), width), np.nan, order="F")
    padded[:, : values.shape[1]] = values
    has_guessing = match_models(models, lambda model: model.has_guessing)
    return ItemBank(
        ids,
        models,
        cats,
        a=padded[:, 0],
        b=np.where(np.arange(1, max_cats) < cats[:, None], padded[:, 1:max_cats], np.nan),
        g=np.where(has_guessing & ~np.isnan(padded[:, 2]), padded[:, 2], 0.0),
        D=D,
    )


def check_parameters(bank: ItemBank, values: Floats, name: str) -> None:
    """Raise `InputError` if the `values` that `bank` was made from are not valid parameters."""
    b = bank.b.T
    is_required = np.arange(1, len(b) + 1)[:, None] < bank.cats
    is_surplus = np.arange(MIN_PARAMETER_COLUMNS, values.shape[1])[:, None] >= bank.cats
    must_be_ordered = match_models(bank.models, lambda model: model.has_ordered_thresholds)
    is_unordered = must_be_ordered & (np.diff(b, axis=0) * bank.a < 0).any(axis=0)
    unordered_models = "/".join(dict.fromkeys(bank.models[is_unordered]))
    for invalid, reason in (
        (~np.isfinite(bank.a), "no finite slope; give it in par.1"),
        (
            is_required & ~np.isfinite(b),
            "a missing or infinite difficulty; give cats − 1 of them from par.2 on",
        ),
        (
            is_surplus & ~np.isnan(values.T[MIN_PARAMETER_COLUMNS:]),
            "more than cats − 1 thresholds; correct cats, or set the surplus to NA",
        ),
        ((bank.g < 0) | (bank.g >= 1), "a guessing value outside [0, 1); give it as a probability"),
        (is_unordered, f"{unordered_models} thresholds out of order; they must increase"),
    ):
        _check_items(invalid, bank.ids, name, reason)


def get_parameter_values(bank: ItemBank, *, no_guessing: float = 0.0) -> Floats:
    """Return the (J, max(3, max(cats))) matrix par.1, par.2, ... of `bank`.

    `no_guessing` is the par.3 of dichotomous items whose model has no guessing parameter.
    """
    max_cats = int(bank.cats.max())
    values = np.full((len(bank), max(MIN_PARAMETER_COLUMNS, max_cats)), np.nan)
    values[:, 0] = bank.a
    values[:, 1:max_cats] = bank.b[:, : max_cats - 1]
    is_binary = bank.cats == 2
    values[is_binary, 2] = np.where(bank.has_guessing, bank.g, no_guessing)[is_binary]
    return values


def make_item_table(ids: Any, cats: Ints, models: Any, values: Floats) -> pd.DataFrame:
    """Return the metadata table with (J, any) `values` as par.1, par.2, ..."""
    parameters = dict(zip(make_numbered_names("par.", values.shape[1]), values.T, strict=True))
    return pd.DataFrame({"id": ids, "cats": cats, "model": models, **parameters})


def tabulate_bank(bank: ItemBank, *, no_guessing: float = 0.0) -> pd.DataFrame:
    """Return `bank` as a metadata table with its `D`; `no_guessing` is the default par.3."""
    values = get_parameter_values(bank, no_guessing=no_guessing)
    table = make_item_table(bank.ids, bank.cats, bank.models, values)
    table.attrs["D"] = bank.D
    return table


def _check_items(invalid: Bools, ids: Array, name: str, reason: str) -> None:
    """Raise `InputError` for the items in `invalid`, a (J,) or (parameters, J) mask."""
    if invalid.any():
        invalid_ids = ids[np.atleast_2d(invalid).any(axis=0)]
        raise InputError(t"In `{name}`, item {format_values(invalid_ids)} has {reason}.")
