"""Predicates of the differences that concern only the drift functions."""

import numpy as np
import pandas as pd

from pyirtq.parity.differences.dif import get_statistics, has_r_error
from pyirtq.parity.records import Predicate

PREDICATES: dict[str, Predicate] = {
    "ripd-missing-label-with-min-resp": lambda context: (
        has_r_error(context, "subscripted assignments")
        and context.arguments["min_resp"] is not None
        and np.any(pd.isna(context.arguments["group"]))
    ),
    "pcd2-node-without-mass": lambda context: (
        get_statistics(context.r_result)["pcd2"].isna().sum()
        > get_statistics(context.python_result)["pcd2"].isna().sum()
    ),
    "pcd2-needless-warning": lambda context: (
        context.arguments["min_resp"] is not None
        and get_statistics(context.python_result)["N"].all()
    ),
}
