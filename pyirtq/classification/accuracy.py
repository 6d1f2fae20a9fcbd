"""Classification accuracy and consistency."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pyirtq.classification import levels
from pyirtq.classification.censored import (
    correct_censored,
    find_estimates_on_limits,
    is_bound_marker,
)
from pyirtq.classification.inputs import (
    WeightedAbilities,
    parse_cut_scores,
    parse_population,
    parse_summed_cuts,
)
from pyirtq.classification.levels import LevelProbabilities
from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, make_numbered_names
from pyirtq.core.config import get_config
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result, r_key
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.irt.parse import Fitted, parse_item_bank
from pyirtq.rcompat.rounding import round_like_r


class Classification(Result):
    """Classification accuracy and consistency.

    Attributes
    ----------
    confusion : pandas.DataFrame
        Proportions by true level (rows) and expected level.
    marginal : pandas.DataFrame
        Each level's term of the two indices, and their sums in the row "marginal".
    conditional : pandas.DataFrame
        The two indices at each ability.
    prob_level : pandas.DataFrame
        The probability of each level at each ability.
    cutscore : float or numpy.ndarray
        The cuts.
    """

    matrices_in_r: ClassVar[tuple[str, ...]] = ("confusion",)

    confusion: pd.DataFrame
    marginal: pd.DataFrame
    conditional: pd.DataFrame
    prob_level: pd.DataFrame = r_key("prob.level")
    cutscore: Floats | float


@public
def cac_lee(
    x: TableLike | Fitted,
    cutscore: VectorLike,
    theta: VectorLike = None,
    weights: TableLike = None,
    D: float = 1,
    cut_obs: bool = True,
) -> Classification:
    """Compute accuracy and consistency of classifying by the summed score (Lee's method).

    The true level is that of the expected summed score. A score on a cut is in the higher level.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt` or `est_item`.
    cutscore : vector of float
        Increasing cut scores.
    theta : vector of float, optional
        The examinees' abilities. Those that are NA are excluded, with a warning.
    weights : table, optional
        An ability distribution, as from `gen_weight`. It is used instead of `theta`.
    D : float, default 1
        The scaling constant.
    cut_obs : bool, default True
        Whether the cuts are summed scores. If not, they are abilities, and are put on the score
        scale through the test characteristic curve.

    Returns
    -------
    Classification
        Its `cutscore` holds the cuts as summed scores.

    Examples
    --------
    >>> from pyirtq import cac_lee, shape_df
    >>> items = shape_df({"a": [1.5] * 10, "b": [-1, -0.5, 0, 0.5, 1] * 2}, cats=2, model="2PLM")
    >>> cac_lee(items, cutscore=6, theta=[-1, 0, 1.5]).conditional["accuracy"].round(3).tolist()
    [0.993, 0.64, 0.997]
    """
    bank = parse_item_bank(x, D)
    is_summed = check_bool(cut_obs, "cut_obs")
    cuts = (parse_summed_cuts if is_summed else parse_cut_scores)(cutscore, "cutscore")
    if not is_summed:
        cuts = levels.convert_cuts_to_scores(bank, cuts, "cutscore")
    elif cuts[0] <= 0 or cuts[-1] >= bank.max_score + 1:
        raise InputError(
            t"`cutscore` has {cuts[0] if cuts[0] <= 0 else cuts[-1]:g}, which does not split the "
            t"scores from 0 to {bank.max_score}. For cuts on the ability scale pass cut_obs=False."
        )
    population = parse_population(theta, weights)

    classified, true_scores = levels.classify_by_score(bank, population.theta, cuts)

    level = pd.Categorical.from_codes(classified.level, pd.RangeIndex(1, len(cuts) + 2))
    return _make_result(classified, population, cuts, {"true.score": true_scores, "level": level})


@public
def cac_rud(
    x: TableLike | Fitted = None,
    cutscore: VectorLike = None,
    theta: VectorLike = None,
    se: VectorLike = None,
    weights: TableLike = None,
    D: float = 1,
) -> Classification:
    """Compute accuracy and consistency of classifying by the ability estimate (Rudner's method).

    The estimate is taken as normal around the ability. One on a cut is in the higher level.
    Estimates on a limit of the `range` of `est_score` are treated as censored: their marker
    99.9999 is not used as a standard error.

    Parameters
    ----------
    x : table or fit, optional
        Item metadata, or the result of `est_irt` or `est_item`. Needed without `se`; with
        it, the items make the indices of censored estimates more accurate on a short test.
    cutscore : vector of float
        Increasing cut scores on the ability scale. Required.
    theta : vector of float, optional
        The examinees' abilities. Those that are NA, or whose `se` is, are excluded.
    se : vector of float, optional
        The standard error at each ability or node. By default from the test information.
    weights : table, optional
        An ability distribution, as from `gen_weight`. It is used instead of `theta`.
    D : float, default 1
        The scaling constant.

    Returns
    -------
    Classification
        The components of `cac_lee`, without the column true.score.

    Examples
    --------
    >>> from pyirtq import cac_rud
    >>> cac_rud(cutscore=0, theta=[-0.6, 0.3], se=[0.3, 0.3]).marginal.round(3)
          level  accuracy  consistency
    0         1     0.489        0.478
    1         2     0.421        0.367
    2  marginal     0.909        0.844
    """
    cuts = parse_cut_scores(cutscore, "cutscore")
    population = parse_population(theta, weights, se)
    abilities, standard_errors, is_sample = population.theta, population.se, weights is None
    if standard_errors is not None:
        censored_mask = is_bound_marker(standard_errors)
    elif x is not None:
        standard_errors = levels.compute_standard_errors(parse_item_bank(x, D), abilities)
        censored_mask = find_estimates_on_limits(abilities) & is_sample
    else:
        raise InputError(t"Neither `se` nor `x` is given. Pass standard errors, or the items.")

    classified = levels.classify_by_estimate(abilities, standard_errors, cuts)
    if censored_mask.any() and not get_config()["r_defaults"]:
        bank = None if x is None else parse_item_bank(x, D)
        classified = correct_censored(
            classified, abilities, standard_errors, cuts, censored_mask, is_sample, bank
        )

    return _make_result(classified, population, cuts, {"level": classified.level + 1})


def _make_result(
    classified: LevelProbabilities,
    population: WeightedAbilities,
    cuts: Floats,
    true_columns: dict[str, Any],
) -> Classification:
    names = make_numbered_names("", len(cuts) + 1)
    indices = {"accuracy": classified.accuracy, "consistency": classified.consistency}
    marginal: dict[str, Any] = {
        "level": pd.Categorical.from_codes(
            np.arange(len(names) + 1), pd.Index([*names, "marginal"])
        )
    }
    for name, values in indices.items():
        level_sums = classified.sum_by_level(values * population.weights)
        marginal[name] = np.append(level_sums, level_sums.sum())
    common_columns = {"theta": population.theta, "weights": population.weights, **true_columns}
    probabilities = dict(
        zip(make_numbered_names("p.level.", len(names)), classified.probabilities.T, strict=True)
    )
    return Classification(
        confusion=pd.DataFrame(
            round_like_r(classified.compute_confusion(population.weights), 7),
            index=pd.Index(names, name="True"),
            columns=pd.Index(names, name="Expected"),
        ),
        marginal=pd.DataFrame(marginal),
        conditional=pd.DataFrame(common_columns | indices, index=population.index),
        prob_level=pd.DataFrame(common_columns | probabilities, index=population.index),
        cutscore=cuts if len(cuts) > 1 else float(cuts[0]),
    )
