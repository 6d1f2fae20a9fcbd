"""True-score and observed-score equating."""

import numpy as np
import pandas as pd

from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.lord_wingersky import compute_score_distribution
from pyirtq.irt.parse import Fitted, get_ability_moments, parse_normal_prior, parse_weights
from pyirtq.irt.quadrature import make_normal_quadrature
from pyirtq.linking.link import parse_forms
from pyirtq.linking.result import Link
from pyirtq.scoring.sum_scores import find_tcc_roots

_ROUNDING_TOLERANCE = 1e-10
_STANDARD_NODES = np.linspace(-6, 6, 241)


@public
def equate_true_score(
    new: TableLike | Fitted | Link, base: TableLike | Fitted, D: float = 1
) -> pd.DataFrame:
    """Compute the base form's equivalent of each summed score on the new form.

    Two scores are equivalent if they are expected at the same ability. No ability has an
    expected score at or below the sum of the guessing values; those scores are equated along
    the line from (0, 0) to the two forms' sums. The highest scores are equated to each other.

    Parameters
    ----------
    new : table, fit or Link
        The new form's items on the scale of `base`, or the result of `link`, which contains them.
    base : table or fit
        The base form's items.
    D : float, default 1
        The scaling constant of both. By default the one that they hold.

    Returns
    -------
    pandas.DataFrame
        sum.score (on the new form), theta (NaN where no ability gives the score) and
        equated.score (on the base form, unrounded).

    Examples
    --------
    >>> from pyirtq import equate_true_score, shape_df
    >>> base = shape_df({"a": [1, 1, 1], "b": [-1, 0, 1]}, cats=2, model="2PLM")
    >>> harder = shape_df({"a": [1, 1, 1], "b": [-0.5, 0.5, 1.5]}, cats=2, model="2PLM")
    >>> equate_true_score(harder, base)["equated.score"].round(3).tolist()
    [0.0, 1.306, 2.271, 3.0]
    """
    new_form, base_form = _parse_equated_forms(new, base, D)
    for name, form in (("new", new_form), ("base", base_form)):
        if (nonpositive := form.a <= 0).any():
            raise InputError(
                t"In `{name}`, item {format_values(form.ids[nonpositive])} has a slope of 0 or "
                t"less, but equating needs expected scores that increase with ability. Rescore "
                t"or remove it."
            )

    scores = np.arange(new_form.max_score + 1)
    guessing_sum, base_guessing_sum = float(new_form.g.sum()), float(base_form.g.sum())
    solvable = (scores > guessing_sum + _ROUNDING_TOLERANCE) & (scores < new_form.max_score)
    theta = np.full(len(scores), np.nan)
    theta[solvable] = find_tcc_roots(new_form, scores[solvable].astype(float))
    equated = np.interp(scores, [0, max(guessing_sum, _ROUNDING_TOLERANCE)], [0, base_guessing_sum])
    equated[solvable] = base_form.compute_expected_total(theta[solvable])
    equated[-1] = base_form.max_score

    return pd.DataFrame({"sum.score": scores, "theta": theta, "equated.score": equated})


@public
def equate_observed_score(
    new: TableLike | Fitted | Link,
    base: TableLike | Fitted,
    D: float = 1,
    *,
    norm_prior: VectorLike = None,
    weights: TableLike = None,
) -> pd.DataFrame:
    """Compute the base form's score with the same percentile rank as each score on the new form.

    The model gives both score distributions in one population. Each integer score is spread
    uniformly over ±0.5, so equivalents range from −0.5 to the maximum score + 0.5.

    Parameters
    ----------
    new : table, fit or Link
        The new form's items on the scale of `base`, or the result of `link`, which contains them.
    base : table or fit
        The base form's items.
    D : float, default 1
        The scaling constant of both. By default the one that they hold.
    norm_prior : (float, float), optional
        The mean and SD of the normal population, on the base scale. By default those of the new
        group if `new` is a fit, a `Link` or its `rescaled` items, else 0 and 1.
    weights : table, optional
        Nodes and weights of another population; see `gen_weight`.

    Returns
    -------
    pandas.DataFrame
        sum.score (on the new form) and equated.score (on the base form, unrounded).

    Examples
    --------
    >>> from pyirtq import equate_observed_score, shape_df
    >>> base = shape_df({"a": [1, 1, 1], "b": [-1, 0, 1]}, cats=2, model="2PLM")
    >>> harder = shape_df({"a": [1, 1, 1], "b": [-0.5, 0.5, 1.5]}, cats=2, model="2PLM")
    >>> equate_observed_score(harder, base)["equated.score"].round(2).tolist()
    [0.27, 1.31, 2.28, 3.2]
    """
    forms = _parse_equated_forms(new, base, D)
    if weights is not None:
        population = parse_weights(weights)
    else:
        moments = get_ability_moments(new) if norm_prior is None else parse_normal_prior(norm_prior)
        mean, sd = moments or (0, 1)
        population = make_normal_quadrature(mean + sd * _STANDARD_NODES, mean, sd)

    new_mass, base_mass = (
        compute_score_distribution(form, population.nodes) @ population.weights for form in forms
    )
    # Ranks near 1 have no precision, so the upper half is equated from the top.
    from_below = _match_percentile_ranks(new_mass, base_mass)
    from_above = forms[1].max_score - _match_percentile_ranks(new_mass[::-1], base_mass[::-1])[::-1]
    equated = np.where(new_mass.cumsum() - new_mass / 2 <= 0.5, from_below, from_above)

    return pd.DataFrame({"sum.score": np.arange(len(new_mass)), "equated.score": equated})


def _parse_equated_forms(new: TableLike, base: TableLike, D: float) -> tuple[ItemBank, ItemBank]:
    """Return both banks; the `D` of a link also applies to a `base` that holds none."""
    is_from_link = isinstance(new, Link) and not is_argument_passed("D")
    return parse_forms(new, base, new.D if is_from_link else D)


def _match_percentile_ranks(new_mass: Floats, base_mass: Floats) -> Floats:
    """Return the quantiles of the continuized `base_mass` at the midpoint ranks of `new_mass`."""
    edges = np.arange(len(base_mass) + 1) - 0.5
    return np.interp(new_mass.cumsum() - new_mass / 2, np.append(0, base_mass.cumsum()), edges)
