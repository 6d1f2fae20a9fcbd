"""The labels that assign examinees to groups."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import to_vector
from pyirtq.core.errors import InputError
from pyirtq.core.types import Ints, VectorLike


def factorize_group_labels(group: VectorLike, n_persons: int) -> tuple[Ints, list[Any]]:
    """Return each person's index into the distinct labels, or −1, and those in R's sort order."""
    is_column = isinstance(group, pd.Series | pd.Categorical)
    values = group if is_column else to_vector(group, "group")
    if len(values) != n_persons:
        raise InputError(
            t"`group` has {len(values)} labels for the {n_persons} rows of `data`; "
            t"give one per examinee."
        )
    try:
        label_indices, distinct = pd.factorize(values, sort=True)
    except TypeError:
        raise InputError(t"`group` holds sequences or labels of mixed types; use text.") from None
    labels = distinct.tolist()
    if isinstance(values.dtype, pd.CategoricalDtype) or not all(type(x) is str for x in labels):
        return label_indices, labels
    # R's collation compares text case-insensitively first.
    order = sorted(
        range(len(labels)), key=lambda index: (labels[index].lower(), labels[index].swapcase())
    )
    return np.append(np.argsort(order), -1)[label_indices], [labels[index] for index in order]
