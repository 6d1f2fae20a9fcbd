"""The groups of an exam, and the DIF analysis between them."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pyirtq.core.checks import to_str
from pyirtq.core.errors import InputError, record_warnings, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.dif.mantel_haenszel import MantelHaenszel, compute_mantel_haenszel
from pyirtq.io.assessment.exam import Exam
from pyirtq.io.assessment.names import match_names, parse_str_list
from pyirtq.workflows.inputs import find_background_column

_MAX_GROUP_COUNT = 20
_MAX_EXCLUDED_PROPORTION = 1 / 3
"""Purification assumes that few items have DIF. Beyond this, the remaining items are arbitrary."""


@dataclass(frozen=True, eq=False)
class ExamGroups:
    """Each examinee's group, which may be NA, and the names of the groups by role."""

    labels: pd.Series[Any]
    reference_name: str
    focal_names: list[str]

    def compute_dif(
        self, scores: TableLike, cats: VectorLike, focal_name: str, alpha: float
    ) -> MantelHaenszel:
        """Compare one focal group with the reference group. The focal groups share `alpha`."""
        labels = self.labels.where(self.labels.isin([self.reference_name, focal_name])).to_numpy()
        alpha /= len(self.focal_names)
        for purify in (True, False):
            with record_warnings(emit=False) as warnings:
                result = compute_mantel_haenszel(
                    scores, labels, focal_name, cats=cats, purify=purify, alpha=alpha
                )
            if len(result.excluded_items) <= _MAX_EXCLUDED_PROPORTION * len(result.dif_stat):
                break
        for warning in warnings:
            # The other groups are unlabelled on purpose.
            if "group" not in warning.arguments:
                warn(warning.message, type(warning))
        return result


def parse_groups(exam: Exam | None, group: str | None, focal: VectorLike) -> ExamGroups | None:
    """Return the groups in the background column `group`, by default `exam.group`, if any."""
    requested = parse_str_list(focal, "focal")
    if exam is None or (group is None and exam.group is None):
        if requested:
            raise InputError(t"`focal` needs `group`, the column that holds the groups.")
        return None
    column = find_background_column(exam, exam.group if group is None else group, "group")
    sizes = exam.background[column].value_counts()
    names = list(map(to_str, sizes.index[sizes > 0]))
    if not 2 <= len(names) <= _MAX_GROUP_COUNT:
        raise InputError(
            t"`group` {column!r} has {len(names)} group(s) ({format_values(names)}); "
            t"give a column with 2 to {_MAX_GROUP_COUNT}."
        )
    focal_names = [name for label in requested or names[1:] for name in match_names(names, label)]
    if requested and not len(requested) == len(set(focal_names)) == len(names) - 1:
        raise InputError(
            t"`focal` is {format_values(requested)}; give all but one of "
            t"{format_values(names, 20)}."
        )
    reference_name = next(name for name in names if name not in focal_names)
    # In a sentence of the report, a bare numeric code would read as a figure.
    prefix = f"{column} " if pd.to_numeric(pd.Series(names), errors="coerce").notna().all() else ""
    labels = exam.background[column].astype(object).map(to_str, na_action="ignore")
    return ExamGroups(
        labels.map(lambda label: prefix + label, na_action="ignore"),
        prefix + reference_name,
        [prefix + name for name in focal_names],
    )
