"""`compute_cuts_angoff`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_float
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.cuts.angoff import diagnostics
from pyirtq.cuts.angoff.ratings import (
    ITEM_COLUMN_NAMES,
    AngoffRatings,
    parse_angoff_ratings,
    resolve_default_columns,
)
from pyirtq.cuts.angoff.result import AbilityEstimator, AngoffCuts, RawScoreEstimator
from pyirtq.cuts.angoff.scores import (
    RATING_TYPES,
    MissingRule,
    RatingType,
    convert_to_scores,
    fill_missing_scores,
    parse_max_scores,
    select_rated_items,
)
from pyirtq.cuts.fixed_form import Judgments, make_components
from pyirtq.cuts.ratings import InputFormat, RatingLayout
from pyirtq.cuts.result import compute_column_means, describe_columns
from pyirtq.cuts.rounds import find_column, find_final_round, parse_panel_table
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import tabulate_bank
lazy from pyirtq.irt.locations import SEARCH_GRID, invert_expected_total, parse_scale_items
lazy from pyirtq.irt.parse import Fitted


@public
def compute_cuts_angoff(
    ratings: TableLike,
    *,
    x: TableLike | Fitted = None,
    item_id_col: str | None = None,
    rater_cols: VectorLike = None,
    rater_pattern: str = "Rater",
    rater_id_col: str | None = None,
    rating_col: str | None = None,
    input_format: InputFormat = "auto",
    est_col: str | None = None,
    level_col: str | None = None,
    round_col: str | None = None,
    levels: VectorLike = None,
    final_round: str | int | None = None,
    rating_type: RatingType = "auto",
    max_scores: VectorLike = None,
    missing: MissingRule = "error",
    crit_residual: float = 0.2,
    D: float = 1,
) -> AngoffCuts:
    """Compute cut scores by the Angoff method.

    Each rater states what a borderline examinee would score on each item. The raw cut is the mean
    of the raters' sums. With `x`, the cut is the ability at which that score is expected.

    Parameters
    ----------
    ratings : table
        Wide, with a row per item, level and round and a column per rater; or long, with a row per
        rating. A rating is a probability, a percentage, yes or no, or an expected score.
    x : table or fit, optional
        The item metadata, or a calibration. It may have more items than were rated. Without it,
        the cuts are raw scores, which functions that need abilities reject.
    item_id_col : str, optional
        The column of item ids; by default "item", "item_id" or "id", or else a column of
        text with ids of `x`. Without one, the rows are the items of `x` in order.
    rater_cols, rater_pattern, rater_id_col, rating_col, input_format
        As for `computeCutsIDM`. A table with the columns "rater" and "rating" is long by default.
    est_col : str, optional
        A column of item difficulties, by default "est". It serves to flag items if there is no `x`.
    level_col, round_col : str, optional
        The columns of levels and rounds; by default "level" and "round", if present. Rounds are
        ordered by number if their labels differ in nothing else, or else by first appearance.
    levels : sequence of str, optional
        The levels, lowest first. By default they are ordered by number like the rounds, or else by
        their cuts. Without a column of levels, the name of the one cut.
    final_round : str or int, optional
        The round that gives the cuts; by default the last.
    rating_type : {"auto", "score", "probability", "percentage"}
        The scale of the numbers: 0 to the item's maximum score, 0 to 1, or 0 to 100. "auto" is
        "percentage" if most nonzero ratings exceed both 10 and the maximum score, else "score";
        it decides separately for dichotomous and polytomous items.
    max_scores : float, sequence or dict, optional
        Without `x`, the maximum scores: in item order, or by id for the items whose maximum is
        not 1.
    missing : {"error", "item_mean"}
        Whether a missing rating is an error, or is replaced by the other raters' mean. A rater
        without any rating in a round and level is left out of it.
    crit_residual : float
        An item is flagged if its mean rating differs from its expected score at the cut by more
        than this proportion of its maximum score, and by more than two standard errors.
    D : float
        The scaling constant, unless `x` supplies it.

    Returns
    -------
    AngoffCuts
        The cuts, each rater's cuts, the rounds, the agreement and the item statistics.

    Warns
    -----
    DataWarning
        If a rater did not rate a level in the final round.
    ResultWarning
        If the cuts do not increase, or if no ability has a raw cut as its expected score.

    Examples
    --------
    >>> from pyirtq import compute_cuts_angoff
    >>> ratings = {"Rater1": [0.8, 0.6, 0.3], "Rater2": [0.9, 0.7, 0.5]}
    >>> compute_cuts_angoff(ratings).raw_cuts.round(3)
      cut_name  raw_cut  raw_se
    0     cut1      1.9     0.2
    """
    rating_type = check_choice(rating_type, "rating_type", RATING_TYPES)
    missing = check_choice(missing, "missing", ("error", "item_mean"))
    crit_residual = check_float(crit_residual, "crit_residual", minimum=0, maximum=1)
    table = parse_panel_table(ratings, "ratings", *ITEM_COLUMN_NAMES)
    est_col = find_column(table, est_col, "est") if x is None else None
    layout = RatingLayout(
        est_col, item_id_col, rater_cols, rater_pattern, rater_id_col, rating_col, input_format
    )
    bank = None if x is None else parse_scale_items(x, D)
    layout = resolve_default_columns(table, layout, None if bank is None else bank.ids)
    parsed = parse_angoff_ratings(table, layout, level_col, round_col, levels)
    if bank is not None:
        if max_scores is not None:
            raise InputError(t"`x` supplies the maximum scores. Omit `max_scores`.")
        bank = select_rated_items(bank, parsed)
        parsed, max_scores = replace(parsed, item_ids=bank.ids), bank.cats - 1
    maxima = parse_max_scores(max_scores, parsed)
    scores, description = convert_to_scores(parsed, maxima, rating_type)
    scores = fill_missing_scores(parsed, scores, missing)
    scores, sums = _sum_by_level(parsed, scores, find_final_round(parsed.rounds, final_round))

    count, raw_cuts, raw_sd = describe_columns(sums.columns)
    raw_columns = {"raw_cut": raw_cuts, "raw_se": raw_sd / np.sqrt(count)}
    expected = _compute_expected_scores(scores, maxima, raw_cuts, bank, parsed.est)
    components = make_components(
        RawScoreEstimator() if bank is None else AbilityEstimator(bank),
        sums,
        rater_columns={
            "raw_cut": sums.values,
            "correlation": diagnostics.correlate_raters(scores / maxima, expected / maxima),
        },
        round_columns=raw_columns | {"raw_sd": raw_sd},
    )

    rounds = components["rounds"]
    final = rounds[rounds["round"] == components["final_round"]].reset_index()
    if bank is not None:
        _warn_unattainable_cuts(final, bank)
    return AngoffCuts(
        **components,
        raw_cuts=final[["cut_name", *raw_columns]],
        agreement=diagnostics.tabulate_agreement(sums, scores / maxima),
        item_statistics=diagnostics.tabulate_items(
            sums, scores, expected, parsed.item_ids, maxima, crit_residual
        ),
        x=None if bank is None else tabulate_bank(bank),
        D=None if bank is None else bank.D,
        rating_type=description,
    ).mark_raw_tables()


def _sum_by_level(
    ratings: AngoffRatings, scores: Floats, final_index: int
) -> tuple[Floats, Judgments]:
    """Return `scores` with the levels in ascending order, and the raters' sums."""
    labels = ratings.levels.labels
    if not ratings.levels.is_ordered:
        order = compute_column_means(scores[:, final_index].sum(axis=-1)).argsort(kind="stable")
        scores, labels = scores[:, :, order], labels[order]
    names = [f"cut{label}" if label.isdigit() else label for label in labels]
    sums = scores.sum(axis=-1)
    return scores, Judgments(sums, ratings.raters, ratings.rounds.labels, names, final_index)


def _compute_expected_scores(
    scores: Floats, max_scores: Floats, raw_cuts: Floats, bank: ItemBank | None, est: Floats | None
) -> Floats:
    """Return the (T, K, I) item scores that the difficulties imply; NaN without difficulties."""
    if bank is not None:
        expected = bank.compute_expected_scores(invert_expected_total(bank, raw_cuts))
        return expected.T.reshape(scores.shape[1:])
    if est is not None:
        return max_scores * diagnostics.regress_on_difficulty(scores / max_scores, est)
    return np.full(scores.shape[1:], np.nan)


def _warn_unattainable_cuts(final: pd.DataFrame, bank: ItemBank) -> None:
    if (unattainable := final[final["cut"].isna()]).empty:
        return
    curve = bank.compute_expected_total(SEARCH_GRID)
    warn(
        t"No ability for {format_values(unattainable['cut_name'])}: the raw cut "
        t"{format_values(unattainable['raw_cut'].round(3))} is not between {curve[0]:.3f} and "
        t"{curve.max():.3f}, the range of expected scores of `x`, guessing included.",
        ResultWarning,
    )
