"""The examinees whose performance level differs between pyirtq's result and R's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_float_array
from pyirtq.core.errors import InputError
from pyirtq.core.tables import get_row_labels
from pyirtq.core.types import Floats
from pyirtq.irt.parse import Fitted
from pyirtq.scoring.est_score import est_score


def find_level_changes(python_result: Any, r_result: Any, cuts: Floats) -> tuple[pd.DataFrame, str]:
    """Return the examinees whose level at `cuts` differs, and a sentence that counts them."""
    python_scores, r_scores = _extract_scores(python_result), _extract_scores(r_result)
    if len(python_scores) != len(r_scores):
        raise InputError(
            t"`cuts` needs the same examinees on both sides, but there are {len(python_scores)} "
            t"scores from pyirtq and {len(r_scores)} from R."
        )
    examinees = get_row_labels(python_scores, len(python_scores))
    scores = np.array([python_scores, r_scores], dtype=float)
    # A score on a cut belongs to the higher level; level 0 stands for a missing score.
    levels = np.where(np.isnan(scores), 0, np.searchsorted(cuts, scores, "right") + 1)
    table = pd.DataFrame(
        {
            "row": np.arange(1, len(examinees) + 1),
            "examinee": examinees + 1 if isinstance(examinees, pd.RangeIndex) else examinees,
            "score": scores[0],
            "score_r": scores[1],
            "level": pd.arrays.IntegerArray(levels[0], levels[0] == 0),
            "level_r": pd.arrays.IntegerArray(levels[1], levels[1] == 0),
        },
        index=examinees,
    )
    changes = table[levels[0] != levels[1]]
    is_calibration = isinstance(python_result, Fitted)
    method = ", scored by ML with each side's estimates," if is_calibration else ""
    cut_list = ", ".join(f"{cut:g}" for cut in cuts)
    return (
        changes,
        f"{len(changes)} of {len(table)} examinees{method} change level at the cuts {cut_list}.",
    )


def _extract_scores(result: Any) -> Any:
    if isinstance(result, Fitted):
        result = est_score(result)
    if isinstance(result, Mapping) and "est.par" in result:
        result = result["est.par"]
    if isinstance(result, Mapping | pd.DataFrame) and "est.theta" in result:
        return result["est.theta"] if np.ndim(result["est.theta"]) else [result["est.theta"]]
    if isinstance(result, pd.Series | np.ndarray | list) and np.ndim(result) == 1:
        check_float_array(result, "result", allow_na=True)
        return result
    raise InputError(
        t"`cuts` applies to scores: a result of `est_score` or `run_mst`, a calibration, or a "
        t"vector. This comparison is of a {type(result).__name__}; omit `cuts`."
    )
