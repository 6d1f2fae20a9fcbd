"""The assignment of examinees to the reference group and the focal groups."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_unique, to_str, to_vector
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.tables import check_row_order
from pyirtq.core.types import Ints, VectorLike
from pyirtq.residuals.blocks import NO_GROUP
from pyirtq.residuals.group_labels import factorize_group_labels

REFERENCE, FOCAL = 0, 1
MAX_FOCAL_GROUPS = 100


@dataclass(frozen=True, eq=False)
class ExamineeGroups:
    """The reference group has the code 0; the focal groups follow in the order of `focal_name`."""

    codes: Ints
    """(N,); `NO_GROUP` where the label is missing."""
    labels: list[str]
    """By code."""
    sorted_codes: list[int]
    """The codes in the order of their sorted labels."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def pairs(self) -> Ints:
        """(P, 2) every pair of groups, the one with the earlier label first."""
        return np.array(list(combinations(self.sorted_codes, 2)))


def parse_groups(
    group: VectorLike,
    focal_name: VectorLike,
    row_labels: pd.Index[Any] | None,
    n_persons: int,
    *,
    allow_multiple_focal: bool = False,
    pool_reference: bool = False,
) -> ExamineeGroups:
    """Parse the labels. With `pool_reference`, all non-focal labels form the reference group."""
    check_row_order(group, row_labels, "group")
    label_indices, labels = factorize_group_labels(group, n_persons)
    names = [to_str(label) for label in labels]
    focal = [
        _find_label(name, labels, names)
        for name in _parse_focal_names(focal_name, allow_multiple_focal)
    ]
    check_unique([names[index] for index in focal], "focal_name")
    reference = [name for index, name in enumerate(names) if index not in focal]
    if not reference:
        raise InputError(
            t"`group` has only focal labels ({format_values(names)}), so nobody is in the "
            t"reference group. Remove the reference group's label from `focal_name`."
        )
    if len(reference) > 1 and not pool_reference:
        raise InputError(
            t"`group` has {len(reference)} labels besides `focal_name` "
            t"({format_values(reference)}), but there is one reference group. Merge them into one "
            t"label, or name all but one as focal groups in `grdif`."
        )
    code_by_label = np.array([REFERENCE] * len(labels) + [NO_GROUP])
    code_by_label[focal] = FOCAL + np.arange(len(focal))
    group_labels = [" + ".join(reference[:8]), *(names[index] for index in focal)]
    return ExamineeGroups(
        code_by_label[label_indices], group_labels, list(dict.fromkeys(code_by_label[:-1].tolist()))
    )


def _parse_focal_names(focal_name: VectorLike, allow_multiple: bool) -> list[Any]:
    names: list[Any] = to_vector(focal_name, "focal_name").tolist()
    if not 1 <= len(names) <= (MAX_FOCAL_GROUPS if allow_multiple else 1):
        expected = (
            t"1 to {MAX_FOCAL_GROUPS}"
            if allow_multiple
            else t"one (`grdif` compares several groups)"
        )
        raise InputError(t"`focal_name` has {len(names)} labels; give {expected}.")
    return names


def _find_label(name: object, labels: list[Any], label_texts: list[str]) -> int:
    """Return the index of `name` in `labels`. As in R, 1.0, "1" and True match the label 1."""
    text = to_str(name)
    if text in label_texts:
        return label_texts.index(text)
    if isinstance(name, int | float) and name in labels:
        return labels.index(name)
    raise InputError(
        t"`focal_name` has {format_value(name)}, but nobody has that label in `group`, "
        t"whose labels are {format_values(label_texts) or 'all missing'}."
    )
