"""The role of each column of a response table, as declared or detected."""

from typing import Literal

import pandas as pd

from pyirtq.core.errors import InputError
from pyirtq.core.messages import Message, format_values, make_hint, to_message
from pyirtq.core.types import VectorLike
from pyirtq.io.assessment import exam_columns, exam_rows
from pyirtq.io.assessment.exam_layouts import WideTable
from pyirtq.io.assessment.key import KeyTable
from pyirtq.io.assessment.long_table import is_item_column_name
from pyirtq.io.assessment.names import check_number_order, find_column, find_columns, normalize_name
from pyirtq.io.assessment.naming_pattern import detect_background_columns
from pyirtq.io.assessment.source import TableSource, check_no_duplicates

type ColumnRole = Literal["item", "constructed", "id", "group", "background", "excluded"]

POSITIONAL_MATCH_NOTE = to_message(
    t"No column is named like an item, so columns and items are matched by position."
)
_OVERRIDE_HINT = make_hint("override", t"`keep` overrides this.")


class ColumnRoles:
    """Assigns a role and a reason to each column of `wide`. The default role is "item"."""

    def __init__(self, wide: WideTable, source: TableSource) -> None:
        self.id_column: str | None = None
        self.group_column: str | None = None
        self.item_names: dict[str, str] = {}
        """The id in the item table of each matched column, in the order of that table."""
        self.notes: list[Message] = list(wide.notes)
        self._wide, self._table, self._source = wide, wide.table, source
        self._roles: dict[str, tuple[ColumnRole, str]] = dict.fromkeys(
            wide.table.columns, ("item", "default")
        )
        self._known_items = set(map(normalize_name, wide.item_columns or []))
        self._assign_role(wide.item_columns or [], "item", "the layout")

    def assign_declared(
        self,
        *,
        ignore: VectorLike,
        keep: VectorLike,
        exclude: VectorLike,
        constructed: VectorLike,
    ) -> None:
        """Assign the roles that the arguments of `read_exam` declare."""
        kept = find_columns(self._table, keep, "keep")
        excluded = find_columns(self._table, exclude, "exclude")
        scored = find_columns(self._table, constructed, "constructed")
        self._known_items |= set(map(normalize_name, [*kept, *excluded, *scored]))
        self._assign_role(kept, "item", "declared")
        self._assign_role(scored, "constructed", "declared")
        self._assign_role(excluded, "excluded", "declared")
        self._assign_role(find_columns(self._table, ignore, "ignore"), "background", "declared")
        if (group := self._wide.group) is not None:
            self.group_column = find_column(self._table, group, "group")
            self._assign_role([self.group_column], "group", "declared")
        if (id := self._wide.id) is not None:
            self.id_column = find_column(self._table, id, "id")
            self._assign_role(
                [self.id_column], "id", "the layout" if self._wide.item_columns else "declared"
            )

    def select_responses(self, item_ids: list[str] | None, key: KeyTable | None) -> pd.DataFrame:
        """Return the checked item columns, excluded ones included, indexed by examinee id.

        With `item_ids`, the columns that match none of them are excluded.
        """
        self._known_items |= set(map(normalize_name, item_ids or []))
        if self._wide.answers is None:
            self._assign_detected_ids()
        self._assign_detected_background(key)
        responses = self._table[self.get_columns("item", "constructed", "excluded")]
        exam_columns.check_has_item_columns(responses)
        if self.id_column is not None and self._wide.answers is None:
            ids = pd.Index(self._table[self.id_column])
            if isinstance(ids, pd.CategoricalIndex):
                ids = ids.astype(ids.categories.dtype)
            responses = responses.set_axis(ids)
            exam_rows.check_unique_ids(responses)
        elif not responses.index.equals(pd.RangeIndex(len(responses))):
            # R's row names are ids, even if they are numbers.
            responses = responses.rename_axis(str(responses.index.name or "row"))
        if not self._wide.is_long:
            exam_rows.check_all_rows_are_examinees(responses, self._source)
        if item_ids is not None:
            responses = self._select_items(responses, item_ids)
        self._exclude_empty_columns(responses)
        exam_columns.check_all_columns_are_items(responses, self._known_items, self._source)
        return responses

    def assign_constructed(self, names: list[str]) -> None:
        """Mark the items `names` as scored already."""
        if names:
            self._assign_role(names, "constructed", "scores without a key")
            note = t"Read as constructed-response scores, without a key: {format_values(names)}."
            self.notes.append(to_message(note))

    def is_declared(self, name: str) -> bool:
        """Return whether an argument assigned the role of the column `name`."""
        return self._roles[name][1] == "declared"

    def get_all_columns(self) -> list[str]:
        """Return the names of the table's columns."""
        return list(self._roles)

    def get_columns(self, *roles: ColumnRole) -> list[str]:
        """Return the columns that have one of `roles`, in the order of the table."""
        return [name for name, (role, _) in self._roles.items() if role in roles]

    def get_background_columns(self) -> list[str]:
        """Return the columns that are neither analyzed items nor the index."""
        names = self.get_columns("id", "group", "background", "excluded")
        return [name for name in names if name != self.id_column or name == self.group_column]

    def tabulate_roles(self) -> pd.DataFrame:
        """Return each column's name, role and reason."""
        records = [(name, *assignment) for name, assignment in self._roles.items()]
        return pd.DataFrame(records, columns=["column", "role", "reason"])

    def _assign_role(self, names: list[str], role: ColumnRole, reason: str) -> None:
        self._roles |= dict.fromkeys(names, (role, reason))

    def _assign_detected_ids(self) -> None:
        sample = self._table.head(exam_columns.SAMPLE_ROW_COUNT)
        candidates = sample[self.get_columns("item", "excluded", "id")]
        detected = exam_columns.detect_id_columns(candidates, self._known_items)
        if self.id_column is None and detected and is_item_column_name(detected[0]):
            raise InputError(
                t"Column {detected[0]!r} of {self._source} suggests a row per item. Transpose the "
                t"table to a row per examinee, or, if that column has their ids, pass it as `id`."
            )
        if names := [name for name in detected if name != self.id_column]:
            self._assign_role(names, "id", "detected by name or values")
            self.id_column = self.id_column or names[0]
            note = t"Read as ids, not as items: {format_values(names)}. {_OVERRIDE_HINT}"
            self.notes.append(to_message(note))

    def _assign_detected_background(self, key: KeyTable | None) -> None:
        names = self.get_columns("item", "constructed", "excluded")
        keyed_items = key.find_keyed_columns(names) if key else []
        if key and not (keyed_items or self._wide.has_item_order):
            raise InputError(t"With a row per answer, {key.name} must name the items.")
        if self._wide.item_columns is not None:
            others = [name for name in names if normalize_name(name) not in self._known_items]
            reasons = dict.fromkeys(others, "the layout")
        elif key and not keyed_items and len(key.infer_items()) == len(names):
            return
        else:
            sample = self._table[names].head(exam_columns.SAMPLE_ROW_COUNT)
            reasons = detect_background_columns(
                sample, self._known_items, keyed_items, self._source
            )
        for name, reason in reasons.items():
            self._assign_role([name], "background", reason)
        if reasons:
            note = t"Read as background, not as items: {format_values(reasons)}. {_OVERRIDE_HINT}"
            self.notes.append(to_message(note))

    def _exclude_empty_columns(self, responses: pd.DataFrame) -> None:
        counts = responses.head(exam_columns.SAMPLE_ROW_COUNT).count()
        names = [
            name
            for name in counts.index[counts == 0]
            if normalize_name(name) not in self._known_items and responses[name].isna().all()
        ]
        if names:
            self._assign_role(names, "excluded", "empty")
            self.notes.append(to_message(t"Empty, and left out: {format_values(names)}."))

    def _select_items(self, responses: pd.DataFrame, item_ids: list[str]) -> pd.DataFrame:
        excluded = self.get_columns("excluded")
        names = [name for name in responses.columns if name not in excluded]
        matches = exam_columns.match_items(names, item_ids, self._source)
        if not matches:
            if not self._wide.has_item_order:
                raise InputError(t"With a row per answer, `items` must have the file's item names.")
            if len(names) == len(item_ids):
                check_number_order(names, item_ids, t"`items`")
                self.notes.append(POSITIONAL_MATCH_NOTE)
            return responses
        check_no_duplicates([item for item in item_ids if item in matches], t"`items`")
        if unused := pd.Index(names).difference(list(matches.values()), sort=False).tolist():
            self._assign_role(unused, "excluded", "not in the item table")
            note = t"Not among the items, and not scored: {format_values(unused)}."
            self.notes.append(to_message(note))
            self._known_items |= set(map(normalize_name, unused))
        if len(matches) < len(item_ids):
            absent = format_values(item for item in item_ids if item not in matches)
            self.notes.append(to_message(t"Items without a column, which are not used: {absent}."))
        self.item_names = {column: item for item, column in matches.items()}
        return responses
