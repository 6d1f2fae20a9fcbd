"""The per-item tables of an `irtfit` result."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.types import Array, Floats, Ints
from pyirtq.diagnostics.ability_groups import AbilityGroups, ItemResiduals
from pyirtq.diagnostics.chi_square import compute_score_moments
from pyirtq.irt.bank import ItemBank
from pyirtq.responses.sparse import Storage, get_row_answers


def tabulate_by_id(
    tabulate: Callable[[ItemResiduals], pd.DataFrame], keys: list[str], items: list[ItemResiduals]
) -> dict[str, pd.DataFrame]:
    """Return `tabulate` of each of `items`, under `keys`."""
    return {key: tabulate(item) for key, item in zip(keys, items, strict=True)}


def tabulate_merged_groups(item: ItemResiduals) -> pd.DataFrame:
    """Return the table of `item` in `contingency.fitstat`."""
    observed, expected = item.merged_observed, item.merged_expected
    total = observed.sum(axis=1, keepdims=True)
    by_category = {
        "obs.freq": observed,
        "exp.freq": expected,
        "obs.prop": observed / total,
        "exp.prob": expected / total,
        "raw.rsd": (observed - expected) / total,
    }
    return pd.DataFrame({"total": total[:, 0], **_split_categories(by_category)})


def tabulate_groups(item: ItemResiduals) -> pd.DataFrame:
    """Return the table of `item` in `contingency.plot`."""
    groups = item.groups
    proportion = item.observed / groups.sizes[:, None]
    by_category = {
        "obs.freq": item.observed,
        "obs.prop": proportion,
        "exp.prob": item.prob,
        "raw.rsd": proportion - item.prob,
        "se": item.se,
        "std.rsd": item.standardized,
    }
    columns = {"interval": _format_intervals(groups), "point": groups.theta, "total": groups.sizes}
    return pd.DataFrame(columns | _split_categories(by_category))


def tabulate_person_residuals(
    keys: list[str],
    bank: ItemBank,
    codes_by_item: Storage,
    theta: Floats,
    order: Ints,
    index: pd.Index[Any],
) -> dict[str, pd.DataFrame]:
    """Return `individual.info`, undoing the sort `order` of `codes_by_item` and `theta`."""
    tables = {}
    for item, key in enumerate(keys):
        persons, scores = get_row_answers(codes_by_item, item)
        inverse = np.argsort(order[persons])
        persons, scores = persons[inverse], scores[inverse]
        mean, variance = compute_score_moments(
            bank.take(np.array([item])).groups[0], theta[persons]
        )
        columns = {"resid": scores - mean[0], "Var": variance[0]}
        tables[key] = pd.DataFrame(
            columns, index if len(persons) == len(index) else index[order[persons]]
        )
    return tables


def _split_categories(tables: dict[str, Array]) -> dict[str, Any]:
    """Return each of the (rows, K) `tables` as the columns name.0, name.1, ..."""
    return {
        f"{name}.{score}": column
        for name, table in tables.items()
        for score, column in enumerate(table.T)
    }


def _format_intervals(groups: AbilityGroups) -> list[str]:
    """Return labels such as "[-1.5,0)", with the fewest digits from 7 that keep edges distinct."""
    edges = (groups.edges + 0.0).tolist()
    for digits in range(7, 18):
        limits = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(limits)) == len(set(edges)):
            break
    return [
        f"[{limits[index]},{limits[index + 1]}{']' if index == len(edges) - 2 else ')'}"
        for index in groups.interval_indices
    ]
