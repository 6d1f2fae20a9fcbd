"""Scoring raw answers with a key."""

import numpy as np
import pandas as pd

from pyirtq.classical.analysis import parse_rounding
from pyirtq.classical.answers import (
    BLANK,
    DOUBLE,
    INVALID,
    NOT_ADMINISTERED,
    parse_choices,
)
from pyirtq.classical.options import sum_by_choice
from pyirtq.core.calls import public
from pyirtq.core.messages import make_hint
from pyirtq.core.result import Result
from pyirtq.core.types import Array, TableLike, VectorLike

_NOT_ADMINISTERED_HINT = make_hint(
    "booklets",
    t'Pass the code of the items that were not given as `not_administered` ("" for empty cells), '
    t"and analyse the scores with `ctt_by_booklet`.",
)
_NOT_REACHED_HINT = make_hint("not_reached", t"pass not_administered=[]")
_BOOKLET_HINT = (
    t"{_NOT_ADMINISTERED_HINT} If all items were given and some not reached, {_NOT_REACHED_HINT}."
)


class ScoredResponses(Result):
    """Item scores, and counts of each item's kinds of response.

    Attributes
    ----------
    scored : pandas.DataFrame
        The scores, with the labels of `data`.
    resp_summary : pandas.DataFrame
        item, key, n, n_correct, n_wrong, n_blank, n_double, n_invalid, pct_blank and pct_double.
    """

    scored: pd.DataFrame
    resp_summary: pd.DataFrame


@public
def score_resp(
    data: TableLike,
    key: VectorLike,
    missing: VectorLike = None,
    *,
    not_administered: VectorLike = None,
    rounded: bool = True,
) -> ScoredResponses:
    """Score selected responses as right (1) or wrong (0).

    An item's key sets how its answers are compared: as numbers ("01" is 1), as letters in any
    case, or as other labels. Blanks, double marks such as "B,D" and answers of another kind
    than the key are wrong; the last give a warning.

    Parameters
    ----------
    data : table
        The options chosen, examinees in rows and items in columns.
    key : vector or table
        The correct options in the order of the columns, or a table with the columns item (the
        column's name, or its position from 1) and key. "A|C" or "3/5" accepts either option,
        unless examinees give that very text as their answer.
    missing : scalar or vector, optional
        Codes for an omitted answer, besides NA and empty text.
    not_administered : scalar or vector, optional
        Codes for an item that the examinee was not given; "" stands for NA and empty cells.
        These stay NA and don't count in `n`. Without it, data that look like booklets are
        refused; `[]` says that every item was administered to every examinee.
    rounded : bool, default True
        Round percentages to two decimals, as R does.

    Returns
    -------
    ScoredResponses
        The item scores, and the counts of each kind of response.

    Examples
    --------
    >>> from pyirtq import score_resp
    >>> answers = {"q1": ["A", "b", None], "q2": ["D", "B,D", "d"]}
    >>> score_resp(answers, key=["A", "D"]).scored
       q1  q2
    0   1   1
    1   0   0
    2   0   1
    """
    rounding = parse_rounding(rounded)
    choices = parse_choices(data, key, missing, not_administered)
    if not_administered is None:
        choices.check_no_booklets("score_resp", _BOOKLET_HINT)

    [counts] = sum_by_choice(choices.codes, len(choices.options))
    choices.warn_about_invalid(counts[:, INVALID])
    scored: Array = choices.is_correct.astype(np.int32)
    if counts[:, NOT_ADMINISTERED].any():
        scored = np.where(choices.codes == NOT_ADMINISTERED, np.nan, scored)

    n = len(scored) - counts[:, NOT_ADMINISTERED]
    n_correct = counts[:, : len(choices.options)].sum(axis=1, where=choices.key_mask)
    summary = {
        "item": choices.names,
        "key": choices.key_text,
        "n": n,
        "n_correct": n_correct,
        "n_wrong": n - n_correct,
        "n_blank": counts[:, BLANK],
        "n_double": counts[:, DOUBLE],
        "n_invalid": counts[:, INVALID],
        "pct_blank": rounding.compute_percent(counts[:, BLANK], n),
        "pct_double": rounding.compute_percent(counts[:, DOUBLE], n),
    }
    return ScoredResponses(
        scored=pd.DataFrame(scored, index=choices.index, columns=choices.names, copy=False),
        resp_summary=pd.DataFrame(summary),
    )
