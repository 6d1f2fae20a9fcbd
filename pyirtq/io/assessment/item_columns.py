"""Conversion of an item bank's columns, as other programs name them, to irtQ's metadata."""

import re

import numpy as np
import pandas as pd

from pyirtq.core.checks import make_numbered_names, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.types import Array
from pyirtq.io.assessment.bank_table import BankTable, filter_names
from pyirtq.io.assessment.named_parameters import convert_named_parameters
from pyirtq.io.assessment.names import compile_name_matcher
from pyirtq.io.assessment.source import check_no_summary_rows
from pyirtq.irt.item_table import is_dichotomous, read_ability_columns
from pyirtq.irt.models import (
    GRADED,
    ONE_PL,
    PARTIAL_CREDIT,
    THREE_PL,
    TWO_PL,
)
from pyirtq.irt.parse import ABILITY_MOMENTS

_ID_NAMES = (r"id", r"(item|question)(id|name|code)?", r"name|label", r"item(no|nr|number)|entry")
is_item_id_name = compile_name_matcher("|".join(_ID_NAMES))
_MODEL_ALIASES = {
    r"1plm?|rasch": ONE_PL.name,
    r"2plm?": TWO_PL.name,
    r"3plm?": THREE_PL.name,
    r"grm?|graded(response)?": GRADED.name,
    r"g?pcm?|2ppc|(generali[sz]ed)?partialcredit": PARTIAL_CREDIT.name,
}
is_model_name = compile_name_matcher("|".join([*_MODEL_ALIASES, "drm"]))


def convert_item_table(table: pd.DataFrame, source: object) -> pd.DataFrame:
    """Return the columns id, cats, model, par.1, ... of `table`, with its D in `attrs`."""
    attributes = dict(table.attrs)
    if moments := read_ability_columns(table):
        attributes[ABILITY_MOMENTS] = moments
    # Winsteps starts its header with a semicolon.
    table = _name_columns(table).rename(columns={";ENTRY": "ENTRY"})
    if {"ENTRY", "MEASURE"} <= set(table.columns):
        # Winsteps' other columns, such as G, are no parameters of the model.
        table = table.filter(["ENTRY", "MEASURE", "NAME"])
    id_name = next(iter(filter_names(table.columns, _ID_NAMES)), None)
    if id_name is not None:
        ids = _read_labels(table[id_name], source)
    elif isinstance(table.index, pd.RangeIndex):
        ids = make_numbered_names("V", len(table))
    else:
        ids = list(map(to_str, table.index))
    check_no_summary_rows(pd.Index(ids), source)
    bank = BankTable(table.set_axis(ids), source)
    model_name = bank.find_name(r"(item)?model|irtmodel|itemtype")
    models = None if model_name is None else _parse_models(_read_labels(table[model_name], source))
    cats = bank.read_values(r"n?cat(egorie)?s?|numcats?")
    values = bank.read_series("par")
    if not values.shape[1]:
        values, models = convert_named_parameters(bank, models, attributes)
    elif name := bank.find_name("d"):
        attributes["D"] = bank.read_constant(name)
    if models is None:
        has_third = ~np.isnan(values[:, 2:]).all(axis=1)
        bank.check_items(has_third & (cats != 2), "no model; add the column model")
        models = np.where(np.nansum(values[:, 2:], axis=1) > 0, THREE_PL.name, TWO_PL.name)
    inferred_cats = np.where(is_dichotomous(models), 2, 1 + np.isfinite(values[:, 1:]).sum(axis=1))
    cats = np.where(np.isnan(cats), inferred_cats, cats)
    bank.check_items(~(cats < 2**31) | (cats % 1 != 0), "a value of cats that is no count")
    parameters = dict(zip(make_numbered_names("par.", values.shape[1]), values.T, strict=True))
    items = pd.DataFrame({"id": ids, "cats": cats.astype(int), "model": models, **parameters})
    items.attrs = attributes
    return items


def _read_labels(column: pd.Series[str], source: object) -> list[str]:
    if column.hasnans:
        raise InputError(
            t"Column {column.name!r} of {source} is empty in row {column.isna().argmax() + 1} "
            t"below the header. Fill it in, or delete that row."
        )
    return list(map(to_str, column))


def _parse_models(texts: list[str]) -> Array:
    matchers = {name: compile_name_matcher(pattern) for pattern, name in _MODEL_ALIASES.items()}
    names = {
        text: next((name for name in matchers if matchers[name](text)), text.strip().upper())
        for text in set(texts)
    }
    return np.array([names[text] for text in texts], dtype=object)


def _name_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Name the columns of a table without a header: [id,] [cats,] model, [cats,] parameters."""
    if not all(re.fullmatch(r"V?\d+", name) for name in table.columns):
        return table
    indices = [index for index, value in enumerate(table.iloc[0, :3]) if is_model_name(value)]
    if not indices:
        return table
    names = [*["id", "cats"][: indices[-1]], "model"]
    if "cats" not in names and table.shape[1] > len(names):
        following = pd.to_numeric(table.iloc[:, len(names)], errors="coerce")
        if following.isin(range(2, 100)).all():
            names.append("cats")
    parameters = make_numbered_names("par.", table.shape[1] - len(names))
    return table.set_axis([*names, *parameters], axis="columns")
