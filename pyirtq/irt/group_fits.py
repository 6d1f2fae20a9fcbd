"""The groups of an `est_mg` result as single-group fits, and their results as one table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.result import Result, make_lazy, r_key
from pyirtq.irt.parse import Fitted

GROUP_COLUMN = "group"


class GroupFit(Fitted):
    """One group of `est_mg`: its items, ability distribution and responses."""

    par_est: pd.DataFrame = r_key("par.est")
    scale_D: float = r_key("scale.D")
    weights: pd.DataFrame
    data: Any


def split_group_fits(x: object) -> dict[str, GroupFit]:
    """Return the fit of each group by name if `x` is a result of `est_mg`, else an empty dict."""
    if not isinstance(x, Result) or x.r_class != "est_mg":
        return {}
    return {
        name: GroupFit(
            par_est=x["par.est"]["group"][name],
            scale_D=x["scale.D"],
            weights=weights,
            data=make_lazy(_get_group_data, x, name),
        )
        for name, weights in x["weights"].items()
    }


def _get_group_data(fit: Result, name: str) -> Any:
    return fit["data"]["group"][name]


def stack_group_tables(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all `tables`, with their keys in a first column `group`."""
    stacked = pd.concat(tables.values(), ignore_index=True)
    stacked.insert(0, GROUP_COLUMN, _repeat_names(tables))
    return stacked


def stack_examinee_tables(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all `tables`, with their keys in a last column `group`.

    Row labels are kept, unless every table has the default index.
    """
    is_unlabeled = all(table.index.equals(pd.RangeIndex(len(table))) for table in tables.values())
    stacked = pd.concat(tables.values(), ignore_index=is_unlabeled)
    stacked[GROUP_COLUMN] = _repeat_names(tables)
    return stacked


def _repeat_names(tables: Mapping[str, pd.DataFrame]) -> pd.Index[str]:
    return pd.Index(list(tables)).repeat(np.array([len(table) for table in tables.values()]))
