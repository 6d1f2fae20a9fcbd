"""The forms of several groups, merged into one test by their item ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration.inputs import Form, parse_case_weights, parse_form, select_scaling_constant
from pyirtq.calibration.options import MStepOptions
from pyirtq.calibration.sample import Sample
from pyirtq.core.checks import (
    check_positions,
    check_unique,
    make_numbered_names,
    to_str_list,
    to_vector,
)
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Bools, Ints, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import get_parameter_values, make_item_bank
from pyirtq.responses.blocks import Responses
from pyirtq.responses.long import LongResponses
from pyirtq.responses.sparse import UNANSWERED, Storage, stack_answers, to_answers

_VALUE_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class GroupDesign:
    """The groups, and the subset of the J items that each took."""

    names: list[str]
    forms: list[Form]
    bank: ItemBank
    """All items by first appearance, with the values of the first group that has them."""
    items: list[Ints]
    """For each group, the indices of its items in `bank`."""

    @property
    def labels(self) -> list[str]:
        return _make_labels(self.names)

    def key_by_name[T](self, values: Iterable[T]) -> dict[str, T]:
        return dict(zip(self.names, values, strict=True))

    def check_values(self, options: MStepOptions, *, start: bool, fixed: Bools) -> None:
        """Check the values in use, and warn if a fixed item's values differ between groups."""
        values = get_parameter_values(self.bank)
        is_checked, differs = np.zeros((2, len(self.bank)), dtype=bool)
        for form, items in zip(self.forms, self.items, strict=True):
            form.check_values(
                options, start=start & ~is_checked[items], fixed=fixed[items] & ~is_checked[items]
            )
            table = get_parameter_values(form.bank)
            differences = abs(table - values[items, : table.shape[1]])
            differs[items] |= (differences > _VALUE_TOLERANCE).any(axis=1)
            is_checked[items] = True
        if (differs & fixed).any():
            warn(
                t"The fixed item {format_values(self.bank.ids[differs & fixed])} has different "
                t"values in different groups of `x`; those of its first group were used.",
                DataWarning,
            )

    def make_sample(self, case_weights: VectorLike) -> Sample:
        """Return the stacked responses of all groups."""
        ends = np.cumsum([0, *(form.scores.shape[0] for form in self.forms)]).tolist()
        groups = [slice(start, stop) for start, stop in pairwise(ends)]
        entries = zip(
            split_by_group(case_weights, "case_weights", len(groups)),
            self.forms,
            self.labels,
            strict=True,
        )
        weights = [
            parse_case_weights(entry, form.scores, f"case_weights{label}")
            for entry, form, label in entries
        ]
        responses = Responses(self._stack_scores(groups), self.bank.categories)
        return Sample(responses, groups, np.concatenate(weights))

    @property
    def is_long(self) -> bool:
        return any(form.scores.is_long for form in self.forms)

    def _stack_scores(self, groups: list[slice]) -> Storage:
        tables = zip(self.forms, self.items, groups, strict=True)
        if self.is_long:
            return stack_answers(
                [
                    to_answers(form.scores.storage).move_items(items, len(self.bank))
                    for form, items, _ in tables
                ]
            )
        codes = np.full((groups[-1].stop, len(self.bank)), UNANSWERED, dtype=np.int8)
        for form, items, rows in tables:
            codes[rows, items] = form.scores.codes
        return codes


def split_by_group(value: Any, name: str, group_count: int, *, shared: bool = False) -> list[Any]:
    """Return the entry of `value` for each group. With `shared`, one value applies to all."""
    if value is None or (shared and pd.api.types.is_scalar(value)):
        return [value] * group_count
    entries = _to_entries(value, name)
    if shared and len(entries) == 1:
        return entries * group_count
    if len(entries) != group_count:
        raise InputError(
            t"`{name}` has {len(entries)} entries for {group_count} groups; give one each."
        )
    return entries


def _to_entries(value: Any, name: str) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    if hasattr(value, "columns") or not pd.api.types.is_list_like(value, allow_sets=False):
        raise InputError(
            t"`{name}` is a {type(value).__name__}; give a list with an entry per group."
        )
    return list(value)


def _make_labels(names: list[str]) -> list[str]:
    return [f"[{name!r}]" for name in names]


def parse_group_design(
    x: Any,
    data: Any,
    group_name: VectorLike,
    D: float,
    model: VectorLike,
    cats: VectorLike,
    item_id: VectorLike,
    missing: VectorLike,
    *,
    fipc: bool,
    estimate_variance: bool,
) -> GroupDesign:
    """Return the design that the arguments of `est_mg` describe."""
    scores = _to_entries(data, "data")
    group_count = len(scores)
    if group_count < 2 or (isinstance(data, np.ndarray) and data.ndim == 2):
        raise InputError(
            t"`data` must list the scores of two or more groups; for one, use `est_irt`."
        )
    names = (
        make_numbered_names("g", group_count)
        if group_name is None
        else to_str_list(group_name, "group_name", length=group_count)
    )
    check_unique(names, "group_name")
    uses_vectors = x is None
    tables = split_by_group(x, "x", group_count)
    D = select_scaling_constant(D, tables)
    entries = zip(
        tables,
        scores,
        split_by_group(model if uses_vectors else None, "model", group_count, shared=True),
        split_by_group(cats if uses_vectors else None, "cats", group_count, shared=True),
        split_by_group(item_id, "item_id", group_count),
        _make_labels(names),
        strict=True,
    )
    forms = []
    for group_x, group_data, group_model, group_cats, group_ids, label in entries:
        if group_x is None and group_ids is None and not isinstance(group_data, LongResponses):
            raise InputError(
                t"Item ids link the groups; give them in `x{label}` or `item_id{label}`."
            )
        form = parse_form(
            group_x,
            group_data,
            D,
            group_model,
            group_cats,
            group_ids,
            missing,
            fipc=fipc,
            estimate_variance=estimate_variance,
            group=label,
        )
        check_unique(form.bank.ids.tolist(), f"{'x' if group_ids is None else 'item_id'}{label}")
        forms.append(form)
    return GroupDesign(names, forms, *_merge_banks([form.bank for form in forms]))


def _merge_banks(banks: list[ItemBank]) -> tuple[ItemBank, list[Ints]]:
    ids, models, cats = (
        np.concatenate([getattr(bank, name) for bank in banks])
        for name in ("ids", "models", "cats")
    )
    width = max(3, cats.max())
    value_tables = map(get_parameter_values, banks)
    values = np.vstack(
        [
            np.pad(table, [(0, 0), (0, width - table.shape[1])], constant_values=np.nan)
            for table in value_tables
        ]
    )
    item, _ = pd.factorize(ids)
    _, first = np.unique(item, return_index=True)
    conflicts = (models != models[first][item]) | (cats != cats[first][item])
    if conflicts.any():
        raise InputError(
            t"Item {format_values(dict.fromkeys(ids[conflicts]))} has different models or "
            t"`cats` in different groups. Items with one id are one item: give it the same model "
            t"and `cats` in every group, or rename it."
        )
    bank = make_item_bank(ids[first], models[first], cats[first], values[first], banks[0].D, "x")
    return bank, np.split(item, np.cumsum([len(group_bank) for group_bank in banks])[:-1])


def parse_free_groups(
    free_group: VectorLike, design: GroupDesign, sample: Sample, fixed: Bools
) -> Bools:
    """Return the mask of `free_group`, and reject free groups that are not linked to a scale."""
    free_mask = np.zeros(len(design.names), dtype=bool)
    selected = [] if free_group is None else to_vector(free_group, "free_group").tolist()
    if any(isinstance(group, str) for group in selected):
        if unknown := [group for group in selected if group not in design.names]:
            raise InputError(
                t"`free_group` has {format_values(unknown)}; "
                t"the groups are {format_values(design.names)}."
            )
        selected = [design.names.index(group) + 1 for group in selected]
    free_mask[check_positions(selected, "free_group", len(free_mask))] = True
    if fixed.any() and not free_mask.any():
        raise InputError(
            t"`fipc` needs `free_group`: the groups to place on the fixed items' scale."
        )

    if unlinked := _find_unlinked_groups(design, sample, ~free_mask, fixed):
        raise InputError(
            t"Nothing sets the scale of the free group {format_values(unlinked)}: no common "
            t"items link it to a fixed item or to a group that is not free. Leave a reference "
            t"group out of `free_group`, and give common items the same id in every group."
        )
    return free_mask


def check_unit_is_linked(design: GroupDesign, sample: Sample, fixed_slope_mask: Bools) -> None:
    """Reject groups whose variance is not linked to an item of the (J,) `fixed_slope_mask`."""
    no_groups = np.zeros(len(design.names), dtype=bool)
    if unlinked := _find_unlinked_groups(design, sample, no_groups, fixed_slope_mask):
        raise InputError(
            t"The variance of group {format_values(unlinked)} is not identified: with "
            t"`estimate_variance`, a group needs an item with a fixed slope, or common items that "
            t"link it to one. Use the model '1PLM' or 'GPCM', or omit `estimate_variance`."
        )


def _find_unlinked_groups(
    design: GroupDesign, sample: Sample, group_mask: Bools, item_mask: Bools
) -> list[str]:
    """Return the groups that no chain of common items links to `group_mask` or `item_mask`."""
    persons = (rows.start + np.flatnonzero(sample.case_weights[rows]) for rows in sample.groups)
    answered_mask = np.array([sample.take(indices).find_answered_items() for indices in persons])
    for _ in design.names:
        linked_items = item_mask | answered_mask[group_mask].any(axis=0)
        group_mask = group_mask | answered_mask[:, linked_items].any(axis=1)
    return [name for name, is_linked in design.key_by_name(group_mask).items() if not is_linked]
