"""A confidence interval for Cronbach's alpha."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri

from pyirtq.classical.booklets import CttByBooklet
from pyirtq.classical.ctt import CttTables
from pyirtq.classical.moments import compute_moments
from pyirtq.classical.scored import parse_complete_scores
from pyirtq.core.calls import public
from pyirtq.core.checks import check_float
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result
from pyirtq.core.types import TableLike, VectorLike


@public
def alpha_interval(
    x: TableLike | CttTables | CttByBooklet,
    level: float = 0.95,
    *,
    cats: VectorLike = None,
    missing: VectorLike = None,
) -> pd.DataFrame:
    """Compute Cronbach's alpha with Feldt's confidence interval.

    The interval takes (1 − true alpha) / (1 − sample alpha) to follow an F distribution with
    n − 1 and (n − 1)(k − 1) degrees of freedom, for n examinees and k items. That is exact for
    parallel, normal items and approximate for others.

    Parameters
    ----------
    x : table or result
        Item scores as for `ctt`, or the result of `ctt` or `ctt_by_booklet`. A result that was
        saved in R holds alpha to three decimals only.
    level : float, default 0.95
        The confidence level.
    cats, missing : optional
        As in `ctt`, where `x` holds scores.

    Returns
    -------
    pandas.DataFrame
        One row, or one per booklet: n_examinee, n_item, alpha, lower, upper and level; unrounded.

    Examples
    --------
    >>> from pyirtq import alpha_interval, load_lsat6
    >>> alpha_interval(load_lsat6()).round(3)
       n_examinee  n_item  alpha  lower  upper  level
    0        1000       5  0.295  0.223  0.362   0.95
    """
    confidence = check_float(level, "level", above=0, below=1)
    columns = (
        _get_alpha_columns(x) if isinstance(x, Result) else _compute_alpha_columns(x, cats, missing)
    )
    person_df, item_df = columns["n_examinee"] - 1, columns["n_item"] - 1
    tail = (1 - confidence) / 2
    for bound, probability in (("lower", 1 - tail), ("upper", tail)):
        columns[bound] = 1 - (1 - columns["alpha"]) * fdtri(
            person_df, person_df * item_df, probability
        )
    return pd.DataFrame({**columns, "level": confidence})


def _get_alpha_columns(x: Result) -> dict[str, Any]:
    if not isinstance(x, CttTables | CttByBooklet):
        raise InputError(
            t"`x` is a {type(x).__name__}; pass item scores, or the result of `ctt` or "
            t"`ctt_by_booklet`."
        )
    names = [name for name in ("booklet", "n_examinee", "n_item", "alpha") if name in x.alpha]
    columns = {name: x.alpha[name].to_numpy() for name in names}
    if x._unrounded_alpha is not None:
        columns["alpha"] = np.atleast_1d(x._unrounded_alpha)
    return columns


def _compute_alpha_columns(
    data: TableLike, cats: VectorLike, missing: VectorLike
) -> dict[str, Any]:
    scores = parse_complete_scores(data, cats=cats, missing=missing, name="x")
    alpha = compute_moments(scores.table, int(scores.cats.max()) - 1).alpha
    values = {"n_examinee": len(scores.codes), "n_item": len(scores.cats), "alpha": alpha}
    return {name: np.array([value]) for name, value in values.items()}
