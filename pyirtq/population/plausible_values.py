"""Parsing of plausible values: wide or long, weighted, of one or several populations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from string.templatelib import Template
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_choice, check_float_array, check_unique, to_str, to_str_list
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_value
from pyirtq.core.tables import factorize_ids, select_column, to_frame
from pyirtq.core.types import Array, Floats, Ints, TableLike, VectorLike
from pyirtq.cuts.parsing import parse_scores
from pyirtq.cuts.ratings import InputFormat
from pyirtq.population.replicates import DesignColumns, ReplicateDesign, parse_design

type PvMissing = Literal["error", "drop"]


MAX_ELEMENTS = 200_000_000
UNNAMED_POPULATION = "Population"


@dataclass(frozen=True)
class PvLayout:
    """The arguments that identify the columns of `pv_data`."""

    pv_cols: VectorLike
    respondent_id_col: str | None
    pv_id_col: str | None
    pv_value_col: str | None
    weight_col: str | None
    input_format: InputFormat
    pv_missing: PvMissing
    population_col: str | None
    design: DesignColumns = field(default_factory=DesignColumns)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Select the fields from the `arguments` of a public function. The design is optional."""

        def select_fields(record: type) -> dict[str, Any]:
            return {f.name: arguments[f.name] for f in fields(record) if f.name in arguments}

        return cls(**select_fields(cls), design=DesignColumns(**select_fields(DesignColumns)))


@dataclass(frozen=True, eq=False)
class PvDraw:
    """One plausible value of two or more respondents. The weights are positive and sum to 1."""

    values: Floats
    weights: Floats
    rows: Ints
    """A row of `pv_data` for each respondent."""
    label: str
    """The id of the plausible value."""


@dataclass(frozen=True, eq=False)
class Populations:
    """The draws of each population, keyed by name in order of appearance."""

    draws: dict[str, list[PvDraw]]
    is_grouped: bool
    """Whether `population_col` was passed."""
    design: ReplicateDesign | None

    def compute_score_range(self) -> tuple[float, float]:
        all_values = [draw.values for draws in self.draws.values() for draw in draws]
        return float(min(map(np.min, all_values))), float(max(map(np.max, all_values)))


def parse_populations(pv_data: TableLike, layout: PvLayout) -> Populations:
    """Validate `pv_data` and split it by population and plausible value."""
    drop = check_choice(layout.pv_missing, "pv_missing", ("error", "drop")) == "drop"
    frame = to_frame(pv_data, "pv_data")
    table = _PvTable(frame, layout, drop)
    design = parse_design(frame, table.weights, layout.design)
    if layout.population_col is None:
        draws = {UNNAMED_POPULATION: table.extract_draws(slice(None), t"`pv_data`")}
        return Populations(draws, is_grouped=False, design=design)

    codes, labels = factorize_ids(frame, layout.population_col, "population_col", "pv_data")
    names = to_str_list(labels, "population_col")
    if len(set(names)) < len(names) or not all(map(str.strip, names)):
        raise InputError(
            t"`population_col` has blank labels, or labels that are equal as text; rename them."
        )
    row_groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    draws = {
        name: table.extract_draws(rows, t"Population {format_value(name)} of `pv_data`")
        for name, rows in zip(names, row_groups, strict=True)
    }
    return Populations(draws, is_grouped=True, design=design)


def _select_value_columns(layout: PvLayout) -> dict[str, str]:
    """Return the labels of the value columns, each mapped to the argument that names it."""
    input_format = check_choice(layout.input_format, "input_format", ("auto", "long", "wide"))
    has_long_columns = layout.pv_id_col is not None or layout.pv_value_col is not None
    if input_format == "long" or (input_format == "auto" and has_long_columns):
        required = (layout.respondent_id_col, layout.pv_id_col, layout.pv_value_col)
        if layout.pv_cols is not None or any(label is None for label in required):
            raise InputError(
                t"Long `pv_data` needs `respondent_id_col`, `pv_id_col` and `pv_value_col`, "
                t"and no `pv_cols`."
            )
        return {to_str(layout.pv_value_col): "pv_value_col"}
    labels = [] if layout.pv_cols is None else to_str_list(layout.pv_cols, "pv_cols")
    if has_long_columns or not labels:
        raise InputError(
            t"Wide `pv_data` needs `pv_cols`, the columns of plausible values, and neither "
            t"`pv_id_col` nor `pv_value_col`."
        )
    check_unique(labels, "pv_cols")
    return dict.fromkeys(labels, "pv_cols")


class _PvTable:
    """The validated columns of `pv_data`."""

    def __init__(self, frame: pd.DataFrame, layout: PvLayout, drop_missing: bool) -> None:
        self._drop_missing = drop_missing
        value_columns = _select_value_columns(layout)
        other_columns = (
            layout.respondent_id_col,
            layout.pv_id_col,
            layout.weight_col,
            layout.population_col,
            *layout.design.list_labels(),
        )
        used_columns = [
            *value_columns,
            *(to_str(label) for label in other_columns if label is not None),
        ]
        if repeated := [label for label in used_columns if used_columns.count(label) > 1]:
            raise InputError(
                t"Column {format_value(repeated[0])} of `pv_data` is named by two arguments; "
                t"values, ids, weights and populations require separate columns."
            )
        if not len(frame):
            raise InputError(t"`pv_data` has no rows; give at least two respondents.")

        self._values = [
            parse_scores(select_column(frame, label, name), f"pv_data[{label!r}]", allow_na=True)
            for label, name in value_columns.items()
        ]
        self.weights: Floats = np.ones(len(frame))
        if layout.weight_col is not None:
            weights = select_column(frame, layout.weight_col, "weight_col")
            self.weights = check_float_array(weights, f"pv_data[{layout.weight_col!r}]", minimum=0)
        self._respondent_columns: dict[str, Array] = {"weights": self.weights} | {
            f"values of {label!r}": frame[label].to_numpy()
            for label in layout.design.list_labels()
            if label in frame
        }
        self._respondents: Ints = np.arange(len(frame))
        self._respondent_ids = frame.index
        if layout.respondent_id_col is not None:
            self._respondents, self._respondent_ids = factorize_ids(
                frame, layout.respondent_id_col, "respondent_id_col", "pv_data"
            )
        self._pvs, self._pv_ids = None, pd.Index(list(value_columns))
        if layout.pv_id_col is not None:
            self._pvs, self._pv_ids = factorize_ids(frame, layout.pv_id_col, "pv_id_col", "pv_data")

    def extract_draws(self, rows: Ints | slice, subject: Template) -> list[PvDraw]:
        """Return the draws of the population in `rows`; `subject` names it in messages."""
        row_indices: Ints = np.arange(len(self.weights))[rows]
        if self._pvs is None:
            self._check_unique_keys(self._respondents[rows], rows, subject, "")
            pv_values: Sequence[Floats] = [values[rows] for values in self._values]
            weights, pv_ids = self.weights[rows], self._pv_ids
        else:
            pvs, distinct = pd.factorize(self._pvs[rows])
            pv_ids = self._pv_ids[distinct]
            pv_values, row_indices = self._pivot_rows(row_indices, pvs, len(pv_ids), subject)
            weights = self.weights[row_indices]

        if n_missing := sum(np.count_nonzero(np.isnan(values)) for values in pv_values):
            total = len(pv_values) * len(weights)
            reason = t"{subject} lacks {n_missing} of its {total} plausible values"
            if not self._drop_missing:
                raise InputError(t"{reason}. To drop them, pass pv_missing='drop'.")
            warn(t"{reason}. Each draw is weighted without them.", DataWarning)
        return [
            _make_draw(values, weights, row_indices, subject, pv)
            for values, pv in zip(pv_values, pv_ids, strict=True)
        ]

    def _pivot_rows(
        self, rows: Ints, pvs: Ints, n_pvs: int, subject: Template
    ) -> tuple[list[Floats], Ints]:
        """Return long `rows` as a vector per plausible value, and each respondent's row."""
        respondents, distinct = pd.factorize(self._respondents[rows])
        if n_pvs * len(distinct) > MAX_ELEMENTS:
            raise InputError(
                t"{subject} has {len(distinct):,} respondents and {n_pvs:,} ids of plausible "
                t"values, which exceeds {MAX_ELEMENTS:,} values. Check `pv_id_col`."
            )
        flat_indices = pvs * len(distinct) + respondents
        self._check_unique_keys(flat_indices, rows, subject, " and one plausible value")
        respondent_rows = np.empty(len(distinct), dtype=np.intp)
        respondent_rows[respondents] = rows
        for description, column in self._respondent_columns.items():
            if (mismatch_mask := column[respondent_rows][respondents] != column[rows]).any():
                raise InputError(
                    t"{subject} has different {description} for "
                    t"{self._format_respondent(rows, mismatch_mask)}; give a respondent the same "
                    t"value in every row."
                )
        pv_values = np.full((n_pvs, len(distinct)), np.nan)
        pv_values.put(flat_indices, self._values[0][rows])
        return list(pv_values), respondent_rows

    def _check_unique_keys(
        self, keys: Ints, rows: Ints | slice, subject: Template, detail: str
    ) -> None:
        if np.bincount(keys).max() > 1:
            repeated = pd.Index(keys).duplicated()
            raise InputError(
                t"{subject} has several rows for {self._format_respondent(rows, repeated)}"
                t"{detail}; keep one, or distinguish them with `population_col`."
            )

    def _format_respondent(self, rows: Ints | slice, mask: Array) -> str:
        first = self._respondents[rows][mask.argmax()]
        return f"respondent {format_value(self._respondent_ids[first])}"


def _make_draw(
    values: Floats, weights: Floats, rows: Ints, subject: Template, pv: object
) -> PvDraw:
    if not (valid_mask := ~np.isnan(values) & (weights > 0)).all():
        values, weights, rows = values[valid_mask], weights[valid_mask], rows[valid_mask]
    if len(values) < 2:
        raise InputError(
            t"{subject} has {len(values)} respondents with a positive weight and a value for "
            t"{format_value(pv)}; every plausible value needs at least two."
        )
    # The sum of huge weights could overflow.
    weights = weights / weights.max()
    weights /= weights.sum()
    return PvDraw(values, weights, rows, to_str(pv))
