"""Item metadata from vectors of parameters."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_bool,
    check_float_array,
    check_settings,
    make_numbered_names,
    recycle_values,
    to_str_list,
)
from pyirtq.core.errors import InputError
from pyirtq.core.types import Array, Floats, Ints, VectorLike
from pyirtq.irt.bank import match_models
from pyirtq.irt.item_table import (
    MIN_PARAMETER_COLUMNS,
    is_dichotomous,
    make_item_table,
    parse_category_counts,
    parse_model_names,
)
from pyirtq.irt.models import list_model_names

_DEFAULT_GUESSING = 0.2

type NamedArgument = tuple[Any, str]
"""An unvalidated value and its name in messages."""


@public
def shape_df(
    par_drm: Mapping[str, VectorLike] | None = None,
    par_prm: Mapping[str, Any] | None = None,
    item_id: VectorLike = None,
    cats: VectorLike = None,
    model: VectorLike = None,
    default_par: bool = False,
) -> pd.DataFrame:
    """Build the table of item metadata that the other functions take as `x`.

    Parameters
    ----------
    par_drm : dict, optional
        `a`, `b` and `g`: slopes, difficulties and guessing values of the dichotomous items, in
        their order. `g` may be omitted, or be one value for all.
    par_prm : dict, optional
        `a` and `d`: slopes of the polytomous items, and a list with each one's thresholds.
    item_id : vector of str, optional
        By default V1, V2, ...
    cats : int or vector
        Each item's number of score categories. Required.
    model : str or vector
        "1PLM", "2PLM", "3PLM" or "DRM" for two categories, "GRM" or "GPCM" for more. Required.
    default_par : bool
        Ignore the parameters, and give slopes of 1, difficulties of 0 and guessing of 0.2.

    Returns
    -------
    pandas.DataFrame
        `id`, `cats`, `model`, then the slope `par.1`; `par.2` and `par.3` are difficulty and
        guessing, or `par.2` onwards the thresholds.

    Examples
    --------
    >>> from pyirtq import shape_df
    >>> shape_df(
    ...     par_drm={"a": [1.1], "b": [0.3], "g": [0.2]},
    ...     par_prm={"a": [0.9], "d": [[-1, 0, 1]]},
    ...     cats=[2, 4],
    ...     model=["3PLM", "GRM"],
    ... )
       id  cats model  par.1  par.2  par.3  par.4
    0  V1     2  3PLM    1.1    0.3    0.2    NaN
    1  V2     4   GRM    0.9   -1.0    0.0    1.0
    """
    models = parse_model_names(model, "model", keep_drm=True)
    counts = parse_category_counts(cats, "cats")
    ids = None if item_id is None else to_str_list(item_id, "item_id")
    if check_bool(default_par, "default_par"):
        counts, models = _recycle_items(
            counts, models, max(len(counts), len(models), len(ids or ()))
        )
        values = _make_default_values(counts)
    else:
        a, b, g = _split_parameters(par_drm, "par_drm", ("a", "b", "g"))
        slopes, steps = _split_parameters(par_prm, "par_prm", ("a", "d"))
        n_items = len(_parse_floats(b)) + len(_split_thresholds(steps[0]))
        counts, models = _recycle_items(counts, models, len(counts) if len(counts) > 1 else n_items)
        values = make_parameter_matrix(counts, (a, b, g), (slopes, steps), shared_slope=True)
    if ids is not None and len(ids) != len(counts):
        raise InputError(t"`item_id` has {len(ids)} values for {len(counts)} items; give one each.")
    has_guessing = match_models(models, lambda model: model.has_guessing)
    values[(counts == 2) & match_models(models, lambda model: not model.has_guessing), 2] = np.nan
    values[has_guessing & np.isnan(values[:, 2]), 2] = 0
    return make_item_table(ids or make_numbered_names("V", len(counts)), counts, models, values)


def make_parameter_matrix(
    cats: Ints,
    dichotomous: tuple[NamedArgument, NamedArgument, NamedArgument],
    polytomous: tuple[NamedArgument, NamedArgument],
    *,
    shared_slope: bool = False,
) -> Floats:
    """Return the matrix par.1, par.2, ... from `dichotomous` (a, b, g) and `polytomous` (a, d).

    With `shared_slope`, a single slope may apply to all polytomous items.
    """
    (a, b, g), (slopes, steps) = dichotomous, polytomous
    binary, ordinal = np.flatnonzero(cats == 2), np.flatnonzero(cats > 2)
    values = np.full((len(cats), max(MIN_PARAMETER_COLUMNS, int(cats.max()))), np.nan)
    values[binary, 0] = _parse_item_values(a, len(binary), "dichotomous")
    values[binary, 1] = _parse_item_values(b, len(binary), "dichotomous")
    values[binary, 2] = (
        0 if g[0] is None else _parse_item_values(g, len(binary), "dichotomous", shared=True)
    )
    values[ordinal, 0] = _parse_item_values(slopes, len(ordinal), "polytomous", shared=shared_slope)
    values[ordinal, 1:] = _parse_threshold_rows(steps, cats[ordinal], ordinal, values.shape[1] - 1)
    return values


def _parse_threshold_rows(argument: NamedArgument, cats: Ints, items: Ints, width: int) -> Floats:
    """Return the (n, width) thresholds of the polytomous `items`, padded with NaN."""
    lists, name = _split_thresholds(argument[0]), argument[1]
    _check_length(name, len(lists), len(items), "polytomous")
    lengths = np.array([len(thresholds) for thresholds in lists], dtype=np.intp)
    columns = np.arange(max(width, int(lengths.max(initial=0))))
    rows = np.full((len(lists), len(columns)), np.nan)
    rows[columns < lengths[:, None]] = _parse_floats((list(chain.from_iterable(lists)), name))
    has_surplus = ((columns >= cats[:, None] - 1) & ~np.isnan(rows)).any(axis=1)
    invalid = has_surplus | (lengths < cats - 1)
    if invalid.any():
        row = invalid.argmax()
        raise InputError(
            t"`{name}` has {lengths[row]} thresholds for item {items[row] + 1}, which has "
            t"{cats[row]} categories; give {cats[row] - 1}, or correct `cats`."
        )
    return rows[:, :width]


def _split_parameters(parameters: Any, name: str, keys: tuple[str, ...]) -> list[NamedArgument]:
    """Return the entries `keys` of `parameters`, which is a dict, a table or a sequence."""
    if isinstance(parameters, pd.DataFrame):
        parameters = dict(parameters.items())
    elif isinstance(parameters, list | tuple) and len(parameters) <= len(keys):
        parameters = dict(zip(keys, parameters, strict=False))
    settings = check_settings(parameters, name, keys)
    return [(settings.get(key), f"{name}[{key!r}]") for key in keys]


def _recycle_items(cats: Ints, models: Array, n_items: int) -> tuple[Ints, Array]:
    """Return `cats` and `models` with `n_items` values each, checked against each other."""
    if not n_items:
        raise InputError(t"There are no items; give `par_drm` or `par_prm`, or default_par=True.")
    cats, models = recycle_values(cats, "cats", n_items), recycle_values(models, "model", n_items)
    invalid = is_dichotomous(models) != (cats == 2)
    if invalid.any():
        item = invalid.argmax()
        raise InputError(
            t"`model` is {models[item]!r} for item {item + 1}, which has {cats[item]} categories. "
            t"Use {', '.join(list_model_names(dichotomous=True))} or DRM for two categories, "
            t"and {' or '.join(list_model_names(dichotomous=False))} for more."
        )
    return cats, models


def _make_default_values(cats: Ints) -> Floats:
    values = np.where(
        np.arange(max(MIN_PARAMETER_COLUMNS, int(cats.max()))) < cats[:, None], 0.0, np.nan
    )
    values[:, 0] = 1
    values[cats == 2, 2] = _DEFAULT_GUESSING
    return values


def _parse_floats(argument: NamedArgument) -> Floats:
    value, name = argument
    return check_float_array([] if value is None else value, name, allow_na=True, allow_empty=True)


def _parse_item_values(
    argument: NamedArgument, n_items: int, kind: str, *, shared: bool = False
) -> Floats:
    values = _parse_floats(argument)
    if not (shared and len(values) == 1):
        _check_length(argument[1], len(values), n_items, kind)
    return values


def _check_length(name: str, actual: int, n_items: int, kind: str) -> None:
    if actual != n_items:
        raise InputError(
            t"`{name}` has {actual} entries, but by `cats` there are {n_items} {kind} items; "
            t"give one entry for each."
        )


def _split_thresholds(steps: Any) -> list[list[Any]]:
    """Return a list per item from `steps`: a list of vectors, a table, or one item's vector."""
    if isinstance(steps, Mapping):
        steps = list(steps.values())
    elif isinstance(steps, pd.DataFrame):
        steps = steps.to_numpy()
    if steps is None:
        return []
    if not (is_list_like(steps) and all(map(is_list_like, steps))):
        return [list(steps) if is_list_like(steps) else [steps]]
    return [item.tolist() if isinstance(item, np.ndarray) else list(item) for item in steps]
