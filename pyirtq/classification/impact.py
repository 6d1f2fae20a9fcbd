"""`cut_impact`: raw cuts, level proportions and classification accuracy of a set of cuts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pyirtq.classification import levels
from pyirtq.classification.inputs import (
    WeightedAbilities,
    extract_theta,
    get_scale_kind,
    parse_cut_scores,
    parse_population,
    split_theta,
)
from pyirtq.classification.levels import LevelProbabilities
from pyirtq.core.calls import is_argument_passed, public
from pyirtq.core.checks import check_float, check_float_array, check_int
from pyirtq.core.errors import InputError
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.cuts.parsing import parse_cuts
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.group_fits import split_group_fits, stack_group_tables
from pyirtq.irt.parse import Fitted, get_ability_moments, parse_item_bank, parse_normal_prior
from pyirtq.irt.quadrature import compute_mean_and_sd
from pyirtq.scoring.cut_scores import check_cut_range
from pyirtq.scoring.obtainable_scores import tabulate_obtainable_scores

_NORMAL_GRID = np.linspace(-6, 6, 601)


class CutImpact(Result):
    """Raw cuts, the proportion of examinees per level, and the accuracy of the classification.

    With intervals, `cuts` has lower and upper, and the columns raw_cut, share_reaching and share
    are repeated with the suffixes _at_lower and _at_upper. For a result of `est_mg`, each table
    has the rows of every group, under the column group.

    Attributes
    ----------
    cuts : pandas.DataFrame
        cut_name, cut, theta, true_score, raw_cut (the minimum summed score whose ability in
        `score_table` reaches the cut) and share_reaching.
    levels : pandas.DataFrame
        level, min_score, max_score, share (by ability) and share_by_score (expected under the
        raw cuts).
    classification : pandas.DataFrame
        method (Lee, Rudner), cut_name ("all" for all levels together, then each cut as a
        pass/fail decision), accuracy and consistency.
    population : pandas.DataFrame
        source, mean and sd of the abilities that the proportions refer to.
    """

    cuts: pd.DataFrame
    levels: pd.DataFrame
    classification: pd.DataFrame
    population: pd.DataFrame | None

    def to_string(self, digits: int = 3) -> str:
        """Return the tables, rounded to `digits` decimals."""
        decimals = check_int(digits, "digits", maximum=22)
        sections = {
            "Cuts, and the share of examinees who reach each": self.cuts,
            "Shares of examinees per level": self.levels,
            "Accuracy and consistency of the classification": self.classification,
            "Abilities of the examinees": self.population,
        }
        return "\n\n".join(
            f"{title}:\n{format_table(table.round(decimals), gap=2)}"
            for title, table in sections.items()
            if table is not None
        )


@dataclass(frozen=True, eq=False)
class _ResolvedCuts:
    names: list[str]
    reported: dict[str, Floats]
    """"cut", and with intervals "lower" and "upper", on the caller's scale."""
    theta: dict[str, Floats]
    """The same on the ability scale."""
    true_scores: Floats
    raw: dict[str, Floats]
    """The minimum summed scores that reach them; the maximum score + 1 if none does."""


@public
def cut_impact(
    x: TableLike | Result,
    cuts: VectorLike | TableLike | Result,
    theta: VectorLike | TableLike = None,
    *,
    weights: TableLike = None,
    norm_prior: VectorLike = (0, 1),
    D: float = 1,
    cut_scale: Mapping[str, float | None] | VectorLike = None,
) -> CutImpact:
    """Compute raw cuts, the proportion of examinees per level, and classification accuracy.

    Parameters
    ----------
    x : table or fit
        The test's item metadata, a `Link`, or the result of `est_irt`, `est_item` or `est_mg`.
    cuts : vector, result or table
        Increasing cuts; the result of a cut method; or the table of `cut_intervals`, whose limits
        are evaluated too.
    theta : vector or result, optional
        The examinees' abilities, or what `est_score` returned. NA is excluded, with a warning.
    weights : table, optional
        An ability distribution, as from `gen_weight`, instead of `theta`. Its nodes count as
        points, so they should be close together.
    norm_prior : pair of float, default (0, 1)
        Without `theta` and `weights`, the mean and SD of normal abilities. By default, those of
        a fit, of each group of `est_mg`, or of the new group of a `Link` or its `rescaled` items.
    D : float, default 1
        The scaling constant; by default that of `x`, if it has one.
    cut_scale : dict or (float, float), optional
        The slope and intercept of the reporting scale that `cuts` are on, like the `scale` of
        `score_table`. By default they are on the ability scale.

    Returns
    -------
    CutImpact
        The tables `cuts`, `levels` and `classification`, and the `population` that they refer to.

    Examples
    --------
    >>> from pyirtq import cut_impact, shape_df
    >>> items = shape_df({"a": [1.5] * 20, "b": [-1, -0.5, 0, 0.5, 1] * 4}, cats=2, model="2PLM")
    >>> cut_impact(items, cuts=[-0.5, 1]).cuts[["raw_cut", "share_reaching"]].round(3)
       raw_cut  share_reaching
    0        8           0.691
    1       16           0.159
    """
    moments = parse_normal_prior(norm_prior) if is_argument_passed("norm_prior") else None

    def evaluate_form(form: TableLike | Fitted, abilities: VectorLike) -> CutImpact:
        bank = parse_item_bank(form, D)
        resolved = _resolve_cuts(cuts, cut_scale, bank)
        if abilities is not None or weights is not None:
            population = parse_population(abilities, weights)
            source = "theta" if weights is None else "weights"
            mean, sd = compute_mean_and_sd(population.weights, population.theta)
            return _compute_impact(bank, resolved, population, (source, float(mean), float(sd)))
        normal = moments or get_ability_moments(form)
        source = "norm_prior" if moments else "normal, from x" if normal else "normal, assumed"
        normal = normal or (0.0, 1.0)
        population = _discretize_normal(*normal, resolved)
        return _compute_impact(bank, resolved, population, (source, *normal))

    if not (groups := split_group_fits(x)):
        return evaluate_form(x, extract_theta(theta))
    group_theta = split_theta(theta, groups)
    impacts = {name: evaluate_form(fit, group_theta[name]) for name, fit in groups.items()}
    return CutImpact(
        **{
            key: stack_group_tables({name: impact[key] for name, impact in impacts.items()})
            for key in ("cuts", "levels", "classification", "population")
        }
    )


def _compute_impact(
    bank: ItemBank,
    resolved: _ResolvedCuts,
    population: WeightedAbilities,
    description: tuple[str, float, float],
) -> CutImpact:
    standard_errors = levels.compute_standard_errors(bank, population.theta)
    by_ability = levels.classify_by_estimate(
        population.theta, standard_errors, resolved.theta["cut"]
    )
    scored, _ = levels.classify_by_score(bank, population.theta, resolved.raw["cut"])
    by_score = LevelProbabilities(by_ability.level, scored.probabilities)
    return CutImpact(
        cuts=_make_cut_table(bank, resolved, population),
        levels=_make_level_table(bank, resolved, population, by_score),
        classification=_make_accuracy_table(
            {"Lee": by_score, "Rudner": by_ability}, resolved, population
        ),
        population=pd.DataFrame([description], columns=["source", "mean", "sd"]),
    )


def _resolve_cuts(cuts: VectorLike, cut_scale: VectorLike, bank: ItemBank) -> _ResolvedCuts:
    parsed = parse_cuts(cuts)
    values = {"cut": parse_cut_scores(parsed.values, "cuts"), **parsed.limits}
    slope, intercept = (1, 0) if cut_scale is None else _parse_cut_scale(cut_scale)
    if (slope, intercept) != (1, 0) and get_scale_kind(cuts) == "ability":
        raise InputError(t"`cuts` is a result whose cuts are abilities already. Omit `cut_scale`.")
    theta: dict[str, Floats] = {kind: (cut - intercept) / slope for kind, cut in values.items()}
    abilities = _compute_score_abilities(bank, theta["cut"])
    hint = (
        t"For cuts on a reporting scale, give its slope and intercept as `cut_scale`; for summed "
        t"scores use `cac_lee`."
    )
    check_cut_range(theta["cut"], abilities, hint)
    true_scores = levels.convert_cuts_to_scores(bank, theta["cut"], "cuts")
    raw = {
        kind: _compute_raw_cuts(bank, abilities, theta_cuts) for kind, theta_cuts in theta.items()
    }
    return _ResolvedCuts(parsed.names, values, theta, true_scores, raw)


def _compute_score_abilities(bank: ItemBank, cuts: Floats) -> Floats:
    """Return the abilities of `score_table`; an empty array if the curve cannot be inverted."""
    try:
        return tabulate_obtainable_scores(bank, cuts).theta
    except InputError:
        return np.empty(0)


def _compute_raw_cuts(bank: ItemBank, abilities: Floats, cuts: Floats) -> Floats:
    by_true_score = levels.round_cuts_up(bank.compute_expected_total(cuts))
    if not len(abilities):
        return by_true_score
    # The limit of an interval may lie outside the obtainable abilities.
    is_obtainable = (cuts > abilities[0]) & (cuts <= abilities[-1])
    return np.where(is_obtainable, np.searchsorted(abilities, cuts), by_true_score)


def _parse_cut_scale(scale: VectorLike) -> tuple[float, float]:
    if isinstance(scale, Mapping):
        scale = [scale.get("slope"), scale.get("intercept")]
    slope, intercept = check_float_array(scale, "cut_scale (slope, intercept)", length=2).tolist()
    return check_float(slope, "cut_scale['slope']", above=0), intercept


def _discretize_normal(mean: float, sd: float, cuts: _ResolvedCuts) -> WeightedAbilities:
    """Split N(`mean`, `sd`²) into intervals with every cut as an edge, so proportions are exact."""
    cut_values = np.concatenate(list(cuts.theta.values()))
    edges = np.union1d(mean + sd * _NORMAL_GRID, cut_values[~np.isnan(cut_values)])
    edges = np.concatenate([edges[:1] - sd, edges, edges[-1:] + sd])
    mass = np.diff(ndtr((edges[1:-1] - mean) / sd), prepend=0, append=1)
    return WeightedAbilities((edges[:-1] + edges[1:]) / 2, mass, None, pd.RangeIndex(len(mass)))


def _make_column_suffix(kind: str) -> str:
    return "" if kind == "cut" else f"_at_{kind}"


def _compute_proportion_reaching(population: WeightedAbilities, cuts: Floats) -> Floats:
    proportions = [population.weights[population.theta >= cut].sum() for cut in cuts]
    return np.where(np.isnan(cuts), np.nan, proportions)


def _make_cut_table(
    bank: ItemBank, cuts: _ResolvedCuts, population: WeightedAbilities
) -> pd.DataFrame:
    columns: dict[str, object] = {
        "cut_name": cuts.names,
        **cuts.reported,
        "theta": cuts.theta["cut"],
        "true_score": cuts.true_scores,
    }
    for kind, raw in cuts.raw.items():
        missing_mask = ~(raw <= bank.max_score)
        columns[f"raw_cut{_make_column_suffix(kind)}"] = pd.arrays.IntegerArray(
            raw.astype(np.intp), missing_mask
        )
    for kind, theta in cuts.theta.items():
        columns[f"share_reaching{_make_column_suffix(kind)}"] = _compute_proportion_reaching(
            population, theta
        )
    return pd.DataFrame(columns)


def _make_level_table(
    bank: ItemBank, cuts: _ResolvedCuts, population: WeightedAbilities, by_score: LevelProbabilities
) -> pd.DataFrame:
    edges = np.array([0, *cuts.raw["cut"], bank.max_score + 1], dtype=np.intp)
    empty_mask = edges[:-1] >= edges[1:]
    columns: dict[str, object] = {
        "level": np.arange(1, len(edges)),
        "min_score": pd.arrays.IntegerArray(edges[:-1], empty_mask),
        "max_score": pd.arrays.IntegerArray(edges[1:] - 1, empty_mask.copy()),
    }
    for kind, theta in cuts.theta.items():
        # Where the limits of two intervals cross, the level between them is empty.
        increasing = np.where(np.isnan(theta), np.nan, np.fmax.accumulate(theta))
        reaching = np.array([1, *_compute_proportion_reaching(population, increasing), 0])
        columns[f"share{_make_column_suffix(kind)}"] = np.maximum(reaching[:-1] - reaching[1:], 0)
    columns["share_by_score"] = population.weights @ by_score.probabilities
    return pd.DataFrame(columns)


def _make_accuracy_table(
    methods: dict[str, LevelProbabilities], cuts: _ResolvedCuts, population: WeightedAbilities
) -> pd.DataFrame:
    rows = []
    for method, classified in methods.items():
        decisions = [classified, *map(classified.dichotomize_at, range(len(cuts.names)))]
        for name, decision in zip(["all", *cuts.names], decisions, strict=True):
            indices = (decision.accuracy, decision.consistency)
            rows.append((method, name, *(population.weights @ values for values in indices)))
    return pd.DataFrame(rows, columns=["method", "cut_name", "accuracy", "consistency"])
