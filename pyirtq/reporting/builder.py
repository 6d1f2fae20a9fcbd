"""The content of a report, independent of its rendering as HTML or a workbook."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

import pandas as pd
lazy from plotnine import ggplot

from pyirtq.workflows.inputs import Scale
from pyirtq.workflows.levels import infer_level_names

Heading = Literal[
    "Cut scores",
    "Impact",
    "Score distribution",
    "Score table",
    "Population results",
    "Flagged items",
    "Differential item functioning",
    "Item drift",
    "Linking",
    "Reliability",
    "Item statistics",
    "Calibration",
    "Item fit",
    "Model checks",
    "Comparison with R",
    "Other results",
]
"""The section headings, in the order of the page."""

MAX_PAGE_ROWS = 500
CRITICAL_Z = 1.96
DECISION_ALPHA = 0.01
"""The level at which a test without an effect criterion of its own can flag an item."""


@dataclass(frozen=True)
class ReportTable:
    """A table of the page, which is also a sheet of the workbook."""

    title: str
    rows: pd.DataFrame
    note: str = ""
    highlighted: tuple[bool, ...] = ()
    """One flag per row, or empty."""
    max_page_rows: int = MAX_PAGE_ROWS
    """0 puts the table in the workbook only."""


@dataclass(frozen=True)
class ReportFigure:
    """A plot of the page."""

    title: str
    make_plot: Callable[[], ggplot]
    """Called only when the page is written."""
    note: str = ""


class Decision(NamedTuple):
    """A row of the section "Needs a decision"."""

    subject: str
    finding: str
    question: str


@dataclass
class ReportBuilder:
    """Collects the tables, figures and decisions that each result contributes."""

    results: tuple[Any, ...]
    """All results, for sections that combine several, such as cuts and their intervals."""
    title: str
    remarks: list[str]
    """The caller's text under the title."""
    notes: list[str] = field(default_factory=list)
    """What the analyses inferred, skipped or warned of."""
    scale: Scale | None = None
    """The reporting scale, if an analysis has one."""
    facts: dict[str, str] = field(default_factory=dict)
    """The headline figures above the decisions, by label."""
    level_names: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    """The names of the levels, by the names of their cuts."""
    _decisions: list[Decision] = field(default_factory=list)
    _item_findings: dict[str, list[str]] = field(default_factory=dict)
    _item_questions: dict[str, str] = field(default_factory=dict)
    _elements: dict[Heading, list[ReportTable | ReportFigure]] = field(default_factory=dict)

    def add_table(
        self,
        heading: Heading,
        title: str,
        rows: pd.DataFrame,
        labels: Mapping[str, str] | None = None,
        note: str = "",
        highlighted: Iterable[object] = (),
        max_page_rows: int = MAX_PAGE_ROWS,
    ) -> None:
        """Add `rows` under `heading`. `labels` selects and renames the columns that exist."""
        if labels is not None:
            rows = rows[[name for name in labels if name in rows]].rename(columns=labels)
        flags = tuple(map(bool, highlighted))
        table = ReportTable(title, rows.reset_index(drop=True), note, flags, max_page_rows)
        self._elements.setdefault(heading, []).append(table)

    def add_figure(
        self, heading: Heading, title: str, make_plot: Callable[[], ggplot], note: str = ""
    ) -> None:
        """Add the plot that `make_plot` returns under `heading`."""
        self._elements.setdefault(heading, []).append(ReportFigure(title, make_plot, note))

    def add_decision(self, subject: str, finding: str, question: str) -> None:
        """Add a decision about a cut or the whole test."""
        self._decisions.append(Decision(subject, finding, question))

    def flag_items(self, item_ids: Iterable[object], findings: Iterable[str]) -> None:
        """Record one finding per item. An empty finding is ignored."""
        for item, finding in zip(map(str, item_ids), findings, strict=True):
            if finding and finding not in self._item_findings.get(item, ()):
                self._item_findings.setdefault(item, []).append(finding)

    def flag_item(self, item_id: object, finding: str, question: str) -> None:
        """Record the leading `finding` of an item, whose `question` replaces "Keep or drop?"."""
        findings = self._item_findings.setdefault(str(item_id), [])
        if finding not in findings:
            findings.insert(0, finding)
        self._item_questions[str(item_id)] = question

    def find_results[T](self, result_class: type[T]) -> list[T]:
        """Return the results that are instances of `result_class`."""
        return [result for result in self.results if isinstance(result, result_class)]

    def find_tables(self, columns: frozenset[str]) -> list[pd.DataFrame]:
        """Return the results that are tables with all of `columns`."""
        return [table for table in self.find_results(pd.DataFrame) if columns <= set(table)]

    def get_level_names(self, cut_names: Iterable[str]) -> list[str]:
        """Return the names of the levels that the cuts separate, lowest first."""
        key = tuple(cut_names)
        return self.level_names.get(key) or infer_level_names(key)

    def get_cut_labels(self, cut_names: Sequence[str] | pd.Series[str]) -> dict[str, str]:
        """Return the name of the level that starts at each of the distinct `cut_names`."""
        names = list(dict.fromkeys(cut_names))
        return dict(zip(names, self.get_level_names(names)[1:], strict=True))

    def get_sections(self) -> dict[str, list[ReportTable | ReportFigure]]:
        """Return the elements of each non-empty section, in the order of the page."""
        return {name: self._elements[name] for name in get_args(Heading) if name in self._elements}

    def list_decisions(self) -> list[Decision]:
        """Return the decisions on cuts and the test, then on items, by descending finding count.

        Items with a question of their own come first. Items with equal findings share one decision.
        """
        item_groups: dict[tuple[str, str], list[str]] = {}
        for item, findings in sorted(
            self._item_findings.items(),
            key=lambda pair: (pair[0] not in self._item_questions, -len(pair[1])),
        ):
            finding = "; ".join(findings)
            question = self._item_questions.get(item, "Keep or drop?")
            item_groups.setdefault((f"{finding[0].upper()}{finding[1:]}.", question), []).append(
                item
            )
        return self._decisions + [
            Decision(_format_items(items), finding, question)
            for (finding, question), items in item_groups.items()
        ]


def _format_items(item_ids: list[str]) -> str:
    """Return "Item Q1" or "Items Q1, Q2", without that word if the ids start with it."""
    names = ", ".join(item_ids)
    if all(item_id.lower().startswith("item") for item_id in item_ids):
        return names
    return f"Item{'s' * (len(item_ids) > 1)} {names}"


def choose_decimals(column: pd.Series[float]) -> int:
    """Return 1 for percentages and for values that are all at least 10 in magnitude, else 3."""
    return 1 if "%" in str(column.name) or column.dropna().abs().ge(10).all() else 3
