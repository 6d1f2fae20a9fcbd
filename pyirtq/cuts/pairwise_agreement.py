"""`meanKappa` and `meanAgree`: the mean agreement over all pairs of raters."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_bool,
    check_choice,
    check_float,
    check_float_array,
    make_numbered_names,
    to_str,
)
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result, r_key
from pyirtq.core.tables import get_column_labels, to_frame
from pyirtq.core.types import Floats, Ints, TableLike
from pyirtq.cuts.agreement import compute_kappa
from pyirtq.rcompat.rounding import round_like_r

type _Distance = Callable[[Floats, Floats], Floats]
"""Returns the disagreement of each pair from a (K, 1) and a (K,) array of increasing categories."""

_MAX_CATEGORIES = 2000
_BRENNAN_PREDIGER_DIGITS = 5


def _subtract_ranks(x: Floats, y: Floats) -> Floats:
    """Return the `_Distance` that counts the steps between two categories."""
    ranks = np.arange(len(y), dtype=float)
    return np.asarray(abs(ranks[:, None] - ranks))


_COHEN_DISTANCES: frozendict[str, _Distance] = frozendict(
    unweighted=lambda x, y: np.sign(abs(x - y)),
    equal=_subtract_ranks,
    squared=lambda x, y: _subtract_ranks(x, y) ** 2,
)
_BRENNAN_PREDIGER_DISTANCES: frozendict[str, _Distance] = frozendict(
    quadratic=lambda x, y: (x - y) ** 2,
    linear=lambda x, y: abs(x - y),
    ordinal=lambda x, y: _subtract_ranks(x, y) * (_subtract_ranks(x, y) + 1),
    radical=lambda x, y: np.sqrt(abs(x - y)),
    ratio=lambda x, y: ((x - y) / (x + y)) ** 2,
    circular=lambda x, y: np.sin(np.pi * (x - y) / (y[-1] - y[0] + 1)) ** 2,
    bipolar=lambda x, y: (x - y) ** 2 / ((x + y - 2 * y[0]) * (2 * y[-1] - x - y)),
    unweighted=_COHEN_DISTANCES["unweighted"],
)


class MeanAgreement(Result):
    """The result of `meanAgree`.

    Attributes
    ----------
    agree_pairwise : pandas.DataFrame
        Per pair of raters with common ratings: Coder1, Coder2, N and agree, a proportion.
    meanagree : float
        The mean of `agree`.
    """

    agree_pairwise: pd.DataFrame = r_key("agree.pairwise")
    meanagree: float


class MeanKappa(Result):
    """The result of `meanKappa`.

    Attributes
    ----------
    agree_pairwise : pandas.DataFrame
        Per pair of raters with common ratings: Coder1, Coder2, N and kappa. For Brennan and
        Prediger's kappa also agree, the weighted proportion of agreement, and SE.
    meankappa : float
        The mean of `kappa`.
    """

    agree_pairwise: pd.DataFrame = r_key("agree.pairwise")
    meankappa: float


@public
def meanAgree(dat: TableLike, tolerance: float = 0, weight_mean: bool = True) -> MeanAgreement:
    """Compute the proportion of agreement of each pair of raters, and its mean.

    Parameters
    ----------
    dat : table
        One row per rated object and one column per rater. Ratings may be missing.
    tolerance : float
        The maximum difference of two numeric ratings that agree. Labels must be equal.
    weight_mean : bool
        Whether to weight each pair by its number of common ratings.

    Returns
    -------
    MeanAgreement

    Examples
    --------
    >>> from pyirtq import meanAgree
    >>> meanAgree({"A": [1, 2, 3, 3], "B": [1, 2, 3, 1]}).meanagree
    0.75
    """
    raters, ratings, is_numeric = _parse_ratings(dat, str)
    tolerance = check_float(tolerance, "tolerance", minimum=0) * is_numeric
    table = _tabulate_pairs(
        raters, ratings, lambda pair: {"agree": np.mean(abs(pair[0] - pair[1]) <= tolerance)}
    )
    return MeanAgreement(
        agree_pairwise=table, meanagree=_average_pairs(table, "agree", weight_mean)
    )


@public
def meanKappa(
    dat: TableLike,
    type: Literal["Cohen", "BrennanPrediger"] = "Cohen",
    weight: str = "unweighted",
    weight_mean: bool = True,
) -> MeanKappa:
    """Compute kappa for each pair of raters, and its mean.

    Parameters
    ----------
    dat : table
        One row per rated object and one column per rater. Ratings may be missing. For `weight`,
        labels are ordered as the categories of categorical columns, or else alphabetically.
    type : {"Cohen", "BrennanPrediger"}
        Chance agreement comes from the raters' marginal proportions, or from equally likely
        categories. Either way, the categories of a pair are those that it used.
    weight : str
        "unweighted"; for Cohen also "equal" or "squared"; for Brennan and Prediger also
        "quadratic", "linear", "ordinal", "radical", "ratio", "circular" or "bipolar".
    weight_mean : bool
        Whether to weight each pair by its number of common ratings.

    Returns
    -------
    MeanKappa

    Examples
    --------
    >>> from pyirtq import meanKappa
    >>> meanKappa({"A": [1, 1, 2, 2], "B": [1, 1, 2, 1]}).meankappa
    0.5
    """
    if _match_prefix(type, "type", ("Cohen", "BrennanPrediger")) == "Cohen":
        distance = _COHEN_DISTANCES[_match_prefix(weight, "weight", list(_COHEN_DISTANCES))]
        raters, ratings, _ = _parse_ratings(dat, str)
        compute_statistics = partial(_compute_cohen_kappa, distance=distance)
    else:
        distances = _BRENNAN_PREDIGER_DISTANCES
        distance = distances[_match_prefix(weight, "weight", list(distances))]
        raters, ratings, is_numeric = _parse_ratings(dat, lambda label: label.strip().upper())
        compute_statistics = partial(
            _compute_brennan_prediger, distance=distance, is_numeric=is_numeric
        )
    table = _tabulate_pairs(raters, ratings, compute_statistics)
    return MeanKappa(agree_pairwise=table, meankappa=_average_pairs(table, "kappa", weight_mean))


def _match_prefix(value: object, name: str, options: Sequence[str]) -> str:
    """Return the one of `options` that starts with `value`, as R's `match.arg` does."""
    matches = [option for option in options if isinstance(value, str) and option.startswith(value)]
    return matches[0] if len(matches) == 1 else check_choice(value, name, options)


def _parse_ratings(
    dat: TableLike, normalize_label: Callable[[str], str]
) -> tuple[list[str], Floats, bool]:
    """Return the raters, the (R, N) ratings, and whether these are numbers, not label ranks."""
    frame = to_frame(dat, "dat").infer_objects()
    if frame.shape[1] < 2:
        raise InputError(t"`dat` has {frame.shape[1]} column(s); give at least two raters.")
    raters = get_column_labels(frame) or make_numbered_names("V", frame.shape[1])
    present_mask = frame.notna().to_numpy().T
    values = frame.to_numpy().T[present_mask]
    ratings = np.full(present_mask.shape, np.nan)
    is_numeric = pd.api.types.infer_dtype(values) not in ("string", "mixed", "mixed-integer")
    if is_numeric:
        ratings[present_mask] = check_float_array(values, "dat", allow_empty=True)
        return raters, ratings, True
    codes, distinct_values = pd.factorize(values)
    labels = [normalize_label(to_str(label)) for label in distinct_values]
    # A column may lack categories, so the column with the most comes first.
    declared = sorted((getattr(dtype, "categories", []) for dtype in frame.dtypes), key=len)[-1]
    order = [normalize_label(to_str(label)) for label in declared]
    if not set(labels) <= {*order, ""}:
        order = sorted(labels, key=str.casefold)
    ranks = {label: rank for rank, label in enumerate(order)} | {"": np.nan}
    ratings[present_mask] = np.array([ranks[label] for label in labels])[codes]
    return raters, ratings, False


def _tabulate_pairs(
    raters: list[str], ratings: Floats, compute_statistics: Callable[[Floats], dict[str, float]]
) -> pd.DataFrame:
    """Apply `compute_statistics` to the (2, n) common ratings of each pair of `raters`."""
    rows, present_mask = [], ~np.isnan(ratings)
    for first, second in combinations(range(len(raters)), 2):
        common_indices = np.flatnonzero(present_mask[first] & present_mask[second])
        if len(common_indices):
            row = {"Coder1": raters[first], "Coder2": raters[second], "N": len(common_indices)}
            rows.append(row | compute_statistics(ratings[np.ix_([first, second], common_indices)]))
    if not rows:
        raise InputError(
            t"`dat` has no row with ratings in two columns, so agreement is undefined."
        )
    return pd.DataFrame(rows)


def _average_pairs(table: pd.DataFrame, column: str, weight_mean: bool) -> float:
    weights = table["N"] if check_bool(weight_mean, "weight_mean") else None
    return float(np.average(table[column], weights=weights))


def _compute_disagreement(pair: Floats, distance: _Distance) -> tuple[Floats, Ints]:
    """Return the (K, K) disagreement weights, with maximum 1, and the (2, n) category indices."""
    categories, indices = np.unique(pair, return_inverse=True)
    if len(categories) > _MAX_CATEGORIES:
        raise InputError(
            t"`dat` has {len(categories):,} distinct ratings for one pair of raters; the limit "
            t"is {_MAX_CATEGORIES:,}. Remove id columns, and round continuous ratings."
        )
    weights = distance(categories[:, None], categories)
    np.fill_diagonal(weights, 0)
    return weights / (weights.max() or 1), indices


def _compute_cohen_kappa(pair: Floats, distance: _Distance) -> dict[str, float]:
    weights, indices = _compute_disagreement(pair, distance)
    first, second = (np.bincount(row, minlength=len(weights)) / len(row) for row in indices)
    return {"kappa": float(compute_kappa(weights[*indices].mean(), first @ weights @ second))}


def _compute_brennan_prediger(
    pair: Floats, distance: _Distance, is_numeric: bool
) -> dict[str, float]:
    if not is_numeric:
        pair = np.unique(pair, return_inverse=True)[1] + 1.0
    weights, indices = _compute_disagreement(pair, distance)
    disagreements = weights[*indices]
    kappas = compute_kappa(disagreements, float(weights.mean()))
    error = kappas.std() / np.sqrt(len(kappas) - 1)
    return {
        "agree": 1 - disagreements.mean(),
        "kappa": round_like_r(float(kappas.mean()), _BRENNAN_PREDIGER_DIGITS),
        "SE": round_like_r(float(error), _BRENNAN_PREDIGER_DIGITS),
    }
