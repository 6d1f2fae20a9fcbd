"""Predicates of the differences that concern only `catsib`."""

import numpy as np

from pyirtq.dif.results import to_position_list
from pyirtq.parity.differences.dif import STAGES, get_statistics, is_calibrated
from pyirtq.parity.records import Predicate

PREDICATES: dict[str, Predicate] = {
    "catsib-no-shared-bin": lambda context: any(
        (get_statistics(context.r_result, stage)["n.total"] == 0).any() for stage in STAGES
    ),
    "catsib-biased-matching": is_calibrated,
    "catsib-lost-component": lambda context: (
        not to_position_list(context.python_result["no_purify"]["dif_item"])
    ),
    "catsib-silent-exclusion": lambda context: (
        np.isnan(np.asarray(context.arguments["score"]).astype(float)).any()
        and context.arguments["score"] is not None
    ),
}
