"""The background columns that `analyze_population` uses: group, covariates and design."""

import pandas as pd

from pyirtq.core.checks import to_str
from pyirtq.core.errors import InputError
from pyirtq.core.types import VectorLike
from pyirtq.io.assessment.exam import Exam
from pyirtq.io.assessment.names import find_columns, parse_str_list
from pyirtq.workflows.inputs import find_background_column

_MAX_GROUP_COUNT = 300


def find_background_columns(exam: Exam, names: VectorLike, argument: str) -> list[str]:
    """Return the columns of `exam.background` that `names` match, which may be patterns."""
    try:
        return find_columns(exam.background, names, argument)
    except InputError:
        # This raises the more specific error if one of `names` was read as an item.
        for name in parse_str_list(names, argument):
            find_background_column(exam, name, argument)
        raise


def find_group_column(exam: Exam, group: str | None) -> str | None:
    """Return the background column `group`, which must label every examinee, if it is not None."""
    if group is None:
        return None
    column = find_background_column(exam, group, "group")
    labels = exam.background[column]
    if missing_count := labels.isna().sum():
        raise InputError(
            t"`group` {column!r} is empty for {missing_count} examinee(s). Give them a label, "
            t"such as 'unknown'."
        )
    if (group_count := labels.nunique()) > _MAX_GROUP_COUNT:
        raise InputError(
            t"`group` {column!r} has {group_count:,} values, and the limit is {_MAX_GROUP_COUNT}. "
            t"Pass a continuous variable as `covariates`."
        )
    return column


def find_zone_columns(
    exam: Exam, zone: str | None, half: str | None, replicate_weights: VectorLike
) -> dict[str, str] | None:
    """Return the `jk2` argument of `population_shares`, or None without a jackknife design."""
    if zone is None and half is None:
        return None
    if zone is None or half is None:
        raise InputError(t"A jackknife design needs both `zone` and `half`.")
    if replicate_weights is not None:
        raise InputError(t"`zone` and `replicate_weights` are two designs; pass only one.")
    return {
        "PSU": find_background_column(exam, zone, "zone"),
        "repInd": find_background_column(exam, half, "half"),
    }


def select_covariates(
    exam: Exam, group_column: str | None, covariates: VectorLike, categorical: VectorLike
) -> pd.DataFrame | None:
    """Return the predictors, with the group and the `categorical` columns as factors."""
    factor_names = [
        *filter(None, [group_column]),
        *find_background_columns(exam, categorical, "categorical"),
    ]
    names = list(
        dict.fromkeys([*factor_names, *find_background_columns(exam, covariates, "covariates")])
    )
    if not names:
        return None
    # The reference level is the first to appear, as in the differences of `population_shares`.
    factors = {}
    for name in factor_names:
        codes, levels = pd.factorize(exam.background[name])
        factors[name] = pd.Categorical.from_codes(codes, pd.Index(map(to_str, levels)))
    return exam.background[names].assign(**factors)
