"""The frequency table of the summed scores, overall or by group."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import to_str
from pyirtq.core.types import TableLike
from pyirtq.responses.booklets import is_missing_by_design
from pyirtq.responses.codes import read_scores
from pyirtq.responses.long import LongResponses

UNGROUPED_LABEL = "(no group)"


def count_summed_scores(
    data: TableLike, max_score: int | None = None, groups: pd.Series[Any] | None = None
) -> pd.DataFrame | None:
    """Return the `freq` of each `score` from 0 to `max_score`, in each `group` of `groups`.

    An omission scores 0. The result is None if responses are missing by design, since summed
    scores are then not comparable.
    """
    if isinstance(data, LongResponses):
        return None
    table = read_scores(data, None)
    if is_missing_by_design(table.codes):
        return None
    totals = table.codes.sum(axis=1, where=table.codes > 0, dtype=np.intp)
    scores = np.arange(1 + (max_score or (table.infer_categories() - 1).sum()))
    if groups is None:
        return pd.DataFrame({"score": scores, "freq": np.bincount(totals, minlength=len(scores))})
    codes, labels = pd.factorize(groups, sort=True, use_na_sentinel=False)
    names = [UNGROUPED_LABEL if pd.isna(label) else to_str(label) for label in labels]
    counts = np.bincount(codes * len(scores) + totals, minlength=len(names) * len(scores))
    columns = {"group": np.repeat(names, len(scores)), "score": np.tile(scores, len(names))}
    return pd.DataFrame({**columns, "freq": counts})
