"""The cuts and the examinees of a classification: a distribution, or individual abilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_float_array, to_str_list
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.tables import get_row_labels
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.cuts.parsing import parse_cuts
from pyirtq.cuts.result import RAW_SCALE, CutsResult, ScaleKind
from pyirtq.irt.group_fits import GROUP_COLUMN, GroupFit
from pyirtq.irt.parse import parse_theta, parse_weights

MAX_CUTS = 1000


@dataclass(frozen=True, eq=False)
class WeightedAbilities:
    """Q abilities with weights that sum to 1, and their standard errors if these were given."""

    theta: Floats
    weights: Floats
    se: Floats | None
    index: pd.Index[Any]


def parse_population(
    theta: VectorLike, weights: TableLike, se: VectorLike = None
) -> WeightedAbilities:
    """Parse `weights` if passed, else `theta`. Rows with NA in `theta` or `se` are excluded."""
    if weights is not None:
        grid = parse_weights(weights)
        values, mass, source = grid.nodes, grid.weights, weights
    elif theta is not None:
        values = parse_theta(theta, allow_na=True)
        mass, source = np.full(len(values), 1 / len(values)), theta
    else:
        raise InputError(
            t"Neither `theta` nor `weights` is given. Pass the examinees' abilities as `theta`, or "
            t"their distribution as `weights` (see `gen_weight`)."
        )
    index = get_row_labels(source, len(values))
    standard_errors, valid_mask = None, ~np.isnan(values)
    if se is not None:
        standard_errors = check_float_array(
            se, "se", length=len(values), allow_na=True, allow_inf=True, above=0
        )
        valid_mask &= ~np.isnan(standard_errors)
    if valid_mask.all():
        return WeightedAbilities(values, mass, standard_errors, index)
    if not mass[valid_mask].any():
        raise InputError(t"Every `theta` or its `se` is NA; give at least one examinee with both.")
    warn(t"{(~valid_mask).sum()} examinee(s) whose ability or SE is NA were excluded.", DataWarning)
    standard_errors = None if standard_errors is None else standard_errors[valid_mask]
    return WeightedAbilities(
        values[valid_mask],
        mass[valid_mask] / mass[valid_mask].sum(),
        standard_errors,
        index[valid_mask],
    )


def get_scale_kind(cuts: object) -> ScaleKind | None:
    """Return the scale of the result of a cut-score method, and None for any other `cuts`."""
    return cuts.scale_kind if isinstance(cuts, CutsResult) else None


def parse_summed_cuts(cuts: VectorLike, name: str) -> Floats:
    """Return `cuts` as summed scores; a result must not hold abilities."""
    if get_scale_kind(cuts) == "ability":
        raise InputError(t"`{name}` is a result whose cuts are abilities. Pass cut_obs=False.")
    is_raw = get_scale_kind(cuts) == RAW_SCALE
    return parse_cut_scores(cuts.main_cuts().to_numpy() if is_raw else cuts, name)


def parse_cut_scores(cuts: VectorLike, name: str) -> Floats:
    """Return `cuts` as at most `MAX_CUTS` strictly increasing values."""
    values = parse_cuts(cuts, name).values
    if len(values) > MAX_CUTS:
        raise InputError(
            t"`{name}` has {len(values)} values, but up to {MAX_CUTS} cuts are supported. "
            t"Check that it holds cuts, not abilities."
        )
    return values


def _get_examinee_table(theta: VectorLike) -> VectorLike:
    return theta["est.par"] if isinstance(theta, Result) and "est.par" in theta else theta


def extract_theta(theta: VectorLike) -> VectorLike:
    """Return the abilities in a result of `est_score`; any other `theta` is returned as it is."""
    table = _get_examinee_table(theta)
    return table["est.theta"] if "est.theta" in getattr(table, "columns", ()) else table


def split_theta(theta: VectorLike, groups: Mapping[str, GroupFit]) -> dict[str, VectorLike]:
    """Return each group's abilities, from the column `group` or else from the groups' sizes."""
    if theta is None:
        return dict.fromkeys(groups)
    table = _get_examinee_table(theta)
    values = check_float_array(extract_theta(table), "theta", allow_na=True)
    if GROUP_COLUMN in getattr(table, "columns", ()):
        labels = np.array(to_str_list(table[GROUP_COLUMN], f"theta[{GROUP_COLUMN}]"))
    else:
        labels = np.repeat(list(groups), [len(fit.data) for fit in groups.values()])
    if len(labels) != len(values) or set(labels) != groups.keys():
        raise InputError(
            t"`theta` does not match the groups {format_values(groups)} of `x`. Pass the result of "
            t"`est_score(x)`, or one ability per examinee of `x`, group by group."
        )
    return {name: values[labels == name] for name in groups}
