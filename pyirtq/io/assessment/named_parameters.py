"""Item parameters in columns such as a, b, c, or in slope-intercept form.

Shapes: J items, K thresholds at most.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from pyirtq.core.checks import make_numbered_names
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import Array, Floats
from pyirtq.io.assessment.bank_table import BankTable, filter_names
from pyirtq.io.assessment.names import normalize_name
from pyirtq.irt.item_table import is_dichotomous
from pyirtq.irt.models import (
    GENERIC_DICHOTOMOUS_NAME,
    GRADED,
    ONE_PL,
    PARTIAL_CREDIT,
    THREE_PL,
    TWO_PL,
)

_MIN_PROPORTION_COUNT = 5
_GUESSING_NAMES = r"g|gussng|(pseudo)?(guess(ing)?|chance)|(lower)?asymptote"


def convert_named_parameters(
    bank: BankTable, models: Array | None, attributes: dict[Hashable, object]
) -> tuple[Floats, Array]:
    """Return par.1, par.2, ... and the models from columns such as a, b, c or a1, d, g."""
    table = bank.table
    thresholds = _read_thresholds(bank)
    if name := _find_constant_column(table, has_thresholds=thresholds is not None):
        attributes["D"] = bank.read_constant(name)
        bank.table = table.drop(columns=name)
    slopes = bank.read_values(r"a1?|slope|disc(rim(ination)?)?|dscrmn|alpha")
    bank.check_items(np.nan_to_num(bank.read_values("a2")) != 0, "a slope on a second dimension")
    is_rasch = np.isnan(slopes).all()
    slopes = np.ones(len(table)) if is_rasch else slopes
    # flexMIRT and IRTPRO call the intercept c and the guessing parameter g.
    has_c_intercept = thresholds is None and not bank.find_name("d|intercept", "(d|intercept)1")
    guessing = bank.read_values(_GUESSING_NAMES, *[] if has_c_intercept else ["c"])
    upper = bank.read_values(r"u|upperasymptote")
    if thresholds is not None and bank.find_name("c"):
        upper = np.fmin(upper, bank.read_values("d"))
    bank.check_items(upper < 1, "an upper asymptote below 1, which no model of pyirtq has")
    if thresholds is None:
        stem = "c" if has_c_intercept else "d|intercept"
        thresholds, models = _convert_intercepts(bank, stem, slopes, models)
        attributes.setdefault("D", 1.0)
    counts = 1 + np.isfinite(thresholds).sum(axis=1)
    binary_models = np.where(guessing > 0, THREE_PL.name, (ONE_PL if is_rasch else TWO_PL).name)
    if models is None:
        models = np.full(len(table), "", dtype=object)
    bank.check_items(
        (models == "") & (counts > 2),
        f"several thresholds; add the column model, with {GRADED.name} or {PARTIAL_CREDIT.name}",
    )
    models = np.where(models == "", binary_models, models)
    is_binary = is_dichotomous(models)
    bank.check_items(is_binary & (counts > 2), "a dichotomous model but several thresholds")
    bank.check_items(
        (guessing > 0) & ~np.isin(models, [THREE_PL.name, GENERIC_DICHOTOMOUS_NAME]),
        f"a guessing parameter, which its model lacks; change the model to {THREE_PL.name}",
    )
    if is_rasch or np.isnan(guessing).all():
        bank.warn_about_unmatched_columns("slope" if is_rasch else "guessing parameter")
    values = np.column_stack([slopes, thresholds, np.full(len(table), np.nan)])
    values[is_binary, 2] = guessing[is_binary]
    return values[:, : max(3, 1 + thresholds.shape[1])], models


def _find_constant_column(table: pd.DataFrame, *, has_thresholds: bool) -> str | None:
    """Return the column of the scaling constant. D may also be an intercept, and d the constant."""
    if "D" in table:
        has_intercepts = filter_names(table.columns.drop("D"), [r"(d|intercept)\d*"])
        is_constant = len(table) > 1 and table["D"].nunique() == 1
        return "D" if has_thresholds or has_intercepts or is_constant else None
    if has_thresholds and "d" in table and table["d"].isin([1.7, 1.702]).all():
        return "d"
    return next(iter(filter_names(table.columns, [r"scal(e|ing)(constant|factor)|scaling"])), None)


def _merge_series(single: Floats, series: Floats) -> Floats:
    """Return the (J, K) `series`, with the (J,) `single` values for the items that have none."""
    merged = series.copy() if series.shape[1] else np.full((len(single), 1), np.nan)
    merged[:, 0] = np.where(np.isnan(merged[:, 0]), single, merged[:, 0])
    return merged


def _read_thresholds(bank: BankTable) -> Floats | None:
    """Return the (J, K) difficulties or thresholds, or None if the bank has no such column."""
    patterns = (r"b|beta", r"diff(iculty)?|dffclt|loc(ation)?|measure|threshold|xsi")
    locations, series = bank.read_values(*patterns), bank.read_series("b|beta|threshold")
    if np.isnan(locations).all() and not series.shape[1]:
        return None
    name = normalize_name(bank.find_name(*patterns))
    is_proportion = ((locations >= 0) & (locations <= 1)).all() and name.startswith("diff")
    if is_proportion and len(locations) >= _MIN_PROPORTION_COUNT:
        raise InputError(
            t"All difficulties in {bank.source} are between 0 and 1, like proportions correct. If "
            t"they are IRT parameters, rename the column to b."
        )
    steps = bank.read_series("d|step|tau")
    has_steps = np.isfinite(steps).any(axis=1) & np.isnan(series).all(axis=1)
    bank.check_items(
        has_steps & np.isfinite(locations),
        "a location and step parameters, whose sign differs between programs. Give the "
        "thresholds themselves as the columns b1, b2 and so on",
    )
    return _merge_series(locations, series if series.shape[1] else steps)


def _convert_intercepts(
    bank: BankTable, stem: str, slopes: Floats, models: Array | None
) -> tuple[Floats, Array | None]:
    """Return the (J, K) thresholds and the models of a bank in slope-intercept form."""
    intercepts = _merge_series(bank.read_values(stem), bank.read_series(stem))
    if np.isnan(intercepts).all():
        if list(bank.table) == make_numbered_names("V", bank.table.shape[1]):
            raise InputError(
                t"{bank.source} has neither column names nor models, so its numbers may be "
                t"difficulties or intercepts. Add a first row such as item,a,b,c."
            )
        raise InputError(
            t"{bank.source} has the columns {format_values(bank.table.columns)}; item parameters "
            t"need id, cats, model, par.1, par.2, ..., as `pyirtq calibrate --out` writes them, "
            t"or item, a, b, c, or a slope a and intercepts d."
        )
    # mirt writes d0 for partial credit items only, and their intercepts are cumulative.
    first_intercepts = bank.read_values(f"({stem})0")
    if models is None:
        is_polytomous = np.isfinite(intercepts).sum(axis=1) > 1
        polytomous = np.where(np.isnan(first_intercepts), GRADED.name, PARTIAL_CREDIT.name)
        models = np.where(is_polytomous, polytomous, "").astype(object)
    differences = np.diff(intercepts, prepend=np.nan_to_num(first_intercepts)[:, None])
    intercepts = np.where((models == PARTIAL_CREDIT.name)[:, None], differences, intercepts)
    bank.check_items(slopes == 0, "a slope of 0, so it has no difficulty")
    return -intercepts / slopes[:, None], models
