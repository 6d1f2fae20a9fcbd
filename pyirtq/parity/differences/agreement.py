"""Predicates for the differences in `meanKappa`."""

import numpy as np

from pyirtq.core.checks import to_str
from pyirtq.core.tables import to_frame
from pyirtq.parity.records import CallContext, Predicate


def _has_misordered_categories(context: CallContext) -> bool:
    ratings = to_frame(context.arguments["dat"], "dat").melt()["value"].dropna().unique()
    is_weighted = not "unweighted".startswith(context.arguments["weight"])
    if any(isinstance(rating, str) for rating in ratings):
        return is_weighted
    texts = list(map(to_str, np.sort(np.asarray(ratings))))
    return is_weighted and "SE" not in context.r_result["agree.pairwise"] and texts != sorted(texts)


def _has_undefined_statistics(context: CallContext) -> bool:
    missing_mask = context.python_result["agree.pairwise"].isna()
    return bool((context.r_result["agree.pairwise"].isna() & ~missing_mask).any(axis=None))


PREDICATES: dict[str, Predicate] = {
    "meanKappa-category-order": _has_misordered_categories,
    "meanKappa-undefined": _has_undefined_statistics,
}
