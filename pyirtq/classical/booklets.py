"""Item analysis where each examinee was given only some of the items."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.classical import analysis
from pyirtq.classical.analysis import Rounding, format_section
from pyirtq.classical.scored import parse_item_ids, parse_numeric_scores, resolve_category_counts
from pyirtq.core.calls import format_current_call, public
from pyirtq.core.checks import is_na, to_str, to_vector
from pyirtq.core.errors import DataWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.printing import format_call
from pyirtq.core.result import Result
from pyirtq.core.tables import check_row_order, to_frame
from pyirtq.core.types import Array, Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.responses.codes import ScoreTable
from pyirtq.responses.design import Design, read_design
from pyirtq.responses.sparse import UNANSWERED

_CORRELATIONS = ("discrimination_raw", "discrimination_corrected")


class CttByBooklet(Result):
    """An item analysis within booklets, and pooled over them.

    Attributes
    ----------
    item : pandas.DataFrame
        item, cats, n_booklet, n_administered, n_not_administered, n_omitted, difficulty,
        difficulty_answered (without omissions), the two discriminations (the booklets' values,
        weighted by sample size) and flag.
    by_booklet : pandas.DataFrame
        A row per booklet and item.
    alpha : pandas.DataFrame
        The test statistics of `ctt`, with a row per booklet.
    design : pandas.DataFrame
        Booklets × items, True where the booklet contains the item.
    booklet : pandas.Series
        Each examinee's booklet.
    crit, call
        As in `Ctt`.
    """

    item: pd.DataFrame
    by_booklet: pd.DataFrame
    alpha: pd.DataFrame
    design: pd.DataFrame
    booklet: pd.Series[Any]
    crit: Mapping[str, Any]
    call: str
    _unrounded_alpha: Floats | None

    def to_string(self, digits: int = 3) -> str:
        """Return the pooled items and each booklet's reliability, to `digits` decimals."""
        digits = analysis.check_digits(digits)
        chunks = [
            format_call(self.call),
            format_section(f"Items, Pooled over {len(self.alpha)} Booklet(s)", self.item, digits),
            analysis.format_thresholds(self.item, self.crit),
            format_section("Reliability by Booklet", self.alpha, digits),
        ]
        return "\n".join(chunks)


@public
def ctt_by_booklet(
    data: TableLike,
    booklet: VectorLike = None,
    item_id: VectorLike = None,
    cats: VectorLike = None,
    *,
    missing: VectorLike = None,
    omitted: VectorLike = None,
    correct: bool = False,
    crit_p: VectorLike = (0.10, 0.95),
    crit_dis: float = 0.20,
    rounded: bool = True,
) -> CttByBooklet:
    """Analyse each booklet as `ctt` does, and pool each item over the booklets that contain it.

    A booklet contains the items that its examinees responded to. A missing response inside the
    examinee's booklet is an omission and scores 0; one outside it is excluded from all
    statistics. Examinees who match no booklet, or not the one given, are excluded with a warning.

    Parameters
    ----------
    data : table
        Item scores, examinees in rows and all items of all booklets in columns.
    booklet : vector, optional
        Each examinee's booklet. By default the booklets are found from the empty cells.
    item_id : vector of text, optional
        One id per item. By default the column names, else V1, V2, ...
    cats : vector of int, optional
        Each item's number of score categories. By default its highest score + 1, at least 2.
    missing : scalar or vector, optional
        Codes that mean an empty cell.
    omitted : scalar or vector, optional
        Codes that mark an item as administered but omitted.
    correct, crit_p, crit_dis, rounded
        As in `ctt`. The pooled statistics are flagged.

    Returns
    -------
    CttByBooklet
        The statistics pooled over the booklets, and within each.

    Examples
    --------
    >>> from pyirtq import ctt_by_booklet, load_lsat6
    >>> scores = load_lsat6().astype(float)
    >>> scores.iloc[0::2, 0] = scores.iloc[1::2, 4] = None
    >>> ctt_by_booklet(scores).item[["item", "n_administered", "difficulty"]].head(2)
         item  n_administered  difficulty
    0  item.1             500       0.924
    1  item.2            1000       0.709
    """
    rounding = analysis.parse_rounding(rounded)
    crit = analysis.parse_criteria(crit_p, crit_dis, correct)
    empty_codes, omitted_codes = _parse_codes(missing, "missing"), _parse_codes(omitted, "omitted")
    scores = parse_numeric_scores(data, [*empty_codes, *omitted_codes])
    ids = parse_item_ids(
        scores.columns if item_id is None else item_id, scores.columns, scores.codes.shape[1]
    )
    counts = resolve_category_counts(scores, cats, ids)
    administered_mask = scores.codes != UNANSWERED
    if omitted_codes:
        administered_mask |= _find_codes(data, omitted_codes)
    check_row_order(booklet, scores.labels, "booklet")
    design = read_design(administered_mask, booklet)
    if not (covered_mask := design.item_mask.any(axis=0)).all():
        uncovered = format_values(ids[index] for index in np.flatnonzero(~covered_mask))
        warn(t"No booklet contains item {uncovered}, so its statistics are NA.", DataWarning)

    by_booklet, tests, alphas = _analyze_booklets(scores.codes, counts, design, rounding)
    item, pooled = _pool_booklets(by_booklet, counts, int((design.booklet >= 0).sum()), rounding)

    return CttByBooklet(
        item=pd.DataFrame({"item": ids, **item, "flag": analysis.make_flags(pooled, crit)}),
        by_booklet=_make_booklet_table(by_booklet, ids, design, rounding),
        alpha=pd.DataFrame(tests),
        design=pd.DataFrame(design.item_mask, pd.Index(design.labels, name="booklet"), ids),
        booklet=pd.Series(
            pd.Categorical.from_codes(design.booklet, pd.Index(design.labels)),
            index=scores.index,
            name="booklet",
        ),
        crit=crit,
        call=format_current_call(),
        _unrounded_alpha=alphas,
    )


def _parse_codes(codes: VectorLike, name: str) -> list[Any]:
    values = [] if codes is None else to_vector(codes, name).tolist()
    return [code for code in values if not is_na(code)]


def _find_codes(data: TableLike, codes: Sequence[Any]) -> Bools:
    """Return a mask of the elements of `data` that equal one of `codes`, as a number or text."""
    texts = [to_str(code) for code in codes]
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce").dropna().tolist()
    return to_frame(data, "data").isin([*texts, *numbers]).to_numpy(dtype=bool)


def _analyze_booklets(
    codes: Ints, cats: Ints, design: Design, rounding: Rounding
) -> tuple[dict[str, Array], list[dict[str, Any]], Floats]:
    """Return unrounded columns by booklet and item, and each booklet's summary and alpha."""
    chunks, tests, alphas = [], [], []
    for label, persons, items in design:
        booklet_codes = codes[persons][:, items]
        scores = ScoreTable(np.maximum(booklet_codes, 0), None, pd.Index(persons), "data")
        statistics = analysis.analyze_scores(scores, cats[items], rounding)
        counts = {
            "item": items,
            "n_examinee": np.full(len(items), len(persons)),
            "n_omitted": (booklet_codes == UNANSWERED).sum(axis=0),
            "points": statistics.moments.item_sum,
        }
        chunks.append(counts | statistics.unrounded)
        tests.append({"booklet": label, **statistics.test})
        alphas.append(statistics.moments.alpha)
    by_booklet = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    return by_booklet, tests, np.array(alphas)


def _pool_booklets(
    by_booklet: dict[str, Array], cats: Ints, n_persons: int, rounding: Rounding
) -> tuple[dict[str, Array], dict[str, Floats]]:
    """Return the pooled output columns, and the pooled statistics before rounding."""

    def sum_by_item(values: Array) -> Array:
        return np.bincount(by_booklet["item"], values, len(cats)).astype(values.dtype)

    sample_sizes = by_booklet["n_examinee"]
    n, n_omitted, points = (
        sum_by_item(sample_sizes),
        sum_by_item(by_booklet["n_omitted"]),
        sum_by_item(by_booklet["points"]),
    )
    pooled = {
        "difficulty": points / n / (cats - 1),
        "difficulty_answered": points / (n - n_omitted) / (cats - 1),
    }
    for name in _CORRELATIONS:
        valid_mask = ~np.isnan(by_booklet[name])
        pooled[name] = sum_by_item(
            np.where(valid_mask, sample_sizes * by_booklet[name], 0)
        ) / sum_by_item(sample_sizes * valid_mask)
    counts = {
        "cats": cats,
        "n_booklet": sum_by_item(np.ones_like(sample_sizes)),
        "n_administered": n,
        "n_not_administered": n_persons - n,
        "n_omitted": n_omitted,
    }
    return counts | {
        name: rounding.round_statistic(values) for name, values in pooled.items()
    }, pooled


def _make_booklet_table(
    by_booklet: dict[str, Array], ids: list[str], design: Design, rounding: Rounding
) -> pd.DataFrame:
    statistics = ("difficulty", *_CORRELATIONS, "alpha_removed")
    return pd.DataFrame(
        {
            "booklet": np.repeat(
                np.array(design.labels, dtype=object), design.item_mask.sum(axis=1)
            ),
            "item": np.array(ids, dtype=object)[by_booklet["item"]],
            "n_examinee": by_booklet["n_examinee"],
            "n_omitted": by_booklet["n_omitted"],
            **{name: rounding.round_statistic(by_booklet[name]) for name in statistics},
        }
    )
