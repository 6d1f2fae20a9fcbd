"""The result of comparing one call in pyirtq and in R."""

import textwrap
from collections.abc import Iterable, Mapping

import pandas as pd

from pyirtq.core.printing import format_table
from pyirtq.core.result import Result
from pyirtq.io.source import PathLike
from pyirtq.parity.diagnosis import AGREES, Diagnosis
from pyirtq.parity.records import Difference, load_differences
from pyirtq.parity.versions import get_python_versions
lazy from pyirtq.io.html import write_page

METHOD = (
    "Numbers agree if they differ by at most tolerance × (1 + |R's value|). Names, order, shapes, "
    "text and missing positions must be the same. Calls, run times, fitted model objects and the "
    "wording of messages are not compared."
)
MAX_PRINTED_ROWS = 60
LINE_WIDTH = 100
_CITATION_HEADINGS = frozendict(
    bug="Recorded fault of R",
    default="Recorded inaccurate default of R",
    version="Recorded change between R package versions",
)
_CITATION_LABELS = frozendict(
    trigger="Trigger", r_gives="R gives", we_give="pyirtq gives", why="Why"
)


class Comparison(Result):
    """The result of `compare` and `compare_with_r`.

    Attributes
    ----------
    agrees : bool
        Whether every component agrees. A difference with a recorded cause is still a difference.
    verdict : str
        The outcome in a few sentences.
    subject : str
        The call or the file that was compared.
    table : pandas.DataFrame
        Per component: largest_difference, where, tolerance, verdict.
    citations : pandas.DataFrame
        The recorded differences from R that explain a mismatch: id, trigger, r_gives, we_give, why.
    level_changes : pandas.DataFrame or None
        With `cuts`, the examinees whose level differs.
    versions, hashes : dict
        The software versions, and the SHA-256 of each input.
    """

    agrees: bool
    verdict: str
    subject: str
    table: pd.DataFrame
    citations: pd.DataFrame
    level_changes: pd.DataFrame | None
    versions: dict[str, str]
    hashes: dict[str, str]
    _level_summary: str | None

    def to_string(self) -> str:
        """Return the report as text."""
        rows = self._format_rows()
        if len(rows) > MAX_PRINTED_ROWS:
            # Print the mismatches, then the largest differences within tolerance.
            ranking = self.table.assign(agrees=self.table["verdict"] == AGREES).sort_values(
                ["agrees", "largest_difference"], ascending=[True, False]
            )
            rows = rows.loc[ranking.index[:MAX_PRINTED_ROWS].sort_values()]
        omitted_count = len(self.table) - len(rows)
        footer = f"\n... and {omitted_count} more in `.table`" if omitted_count else ""
        sections = [
            f"pyirtq against R: {self.subject}\n{self.verdict}",
            format_left_aligned(rows) + footer,
            textwrap.fill(METHOD, LINE_WIDTH),
            *format_citations(self.citations),
        ]
        if self.level_changes is not None:
            changes = self.level_changes.head(MAX_PRINTED_ROWS)
            change_table = f"\n{format_table(changes)}" if len(changes) else ""
            sections.append(f"{self._level_summary}{change_table}")
        sections.append(format_mapping("Versions", self.versions))
        sections.append(format_mapping("Inputs (SHA-256)", self.hashes))
        return "\n\n".join(sections)

    def to_html(self, path: PathLike) -> None:
        """Write the report to `path` as one self-contained page with signature lines."""
        write_page(
            path,
            "pyirtq.parity",
            "comparison.html",
            title="Comparison of pyirtq with R",
            comparison=self,
            rows=self._format_rows(),
            method=METHOD,
            level_summary=self._level_summary,
        )

    def _format_rows(self) -> pd.DataFrame:
        columns = ["component", "verdict", "largest_difference", "tolerance", "where"]
        return format_float_columns(self.table[columns], "largest_difference", "tolerance")


def make_comparison(
    subject: str,
    diagnosis: Diagnosis,
    r_versions: dict[str, str],
    hashes: dict[str, str],
    levels: tuple[pd.DataFrame, str] | None = None,
) -> Comparison:
    """Return the comparison for `diagnosis`. `levels` is the value of `find_level_changes`."""
    agrees, verdict = not diagnosis.mismatches, diagnosis.format_verdict()
    level_changes, level_summary = levels or (None, None)
    if level_changes is not None and len(level_changes):
        # Scores within tolerance can still lie on opposite sides of a cut.
        agrees, verdict = False, f"{verdict} {level_summary}"
    return Comparison(
        agrees=agrees,
        verdict=verdict,
        subject=subject,
        table=diagnosis.to_frame(),
        citations=tabulate_citations(diagnosis.citations),
        level_changes=level_changes,
        versions=get_python_versions() | r_versions,
        hashes=hashes,
        _level_summary=level_summary,
    )


def tabulate_citations(records: Iterable[Difference]) -> pd.DataFrame:
    """Return the `citations` table of `records`."""
    rows = [
        (record.id, record.trigger, record.r_behavior, record.python_behavior, record.reason)
        for record in records
    ]
    return pd.DataFrame(rows, columns=["id", *_CITATION_LABELS])


def format_citations(citations: pd.DataFrame) -> list[str]:
    """Return one paragraph per row of `citations`."""
    wrapper = textwrap.TextWrapper(LINE_WIDTH, initial_indent="  ", subsequent_indent="    ")
    paragraphs = []
    for citation in citations.to_dict("records"):
        record = load_differences().get(citation["id"])
        heading = f"{_CITATION_HEADINGS[record.kind if record else 'bug']}: {citation['id']}"
        lines = (
            wrapper.fill(f"{label}: {citation[key]}") for key, label in _CITATION_LABELS.items()
        )
        paragraphs.append("\n".join([heading, *lines]))
    return paragraphs


def format_mapping(heading: str, values: Mapping[str, str]) -> str:
    """Return `heading` and one indented line per entry of `values`."""
    return "\n".join([heading, *(f"  {name}: {value}" for name, value in values.items())])


def format_float_columns(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Return `table` with the columns `names` as text of two significant digits."""
    return table.assign(
        **{
            name: ["" if pd.isna(number) else f"{number:.2g}" for number in table[name]]
            for name in names
        }
    )


def format_left_aligned(table: pd.DataFrame) -> str:
    """Return a `table` of strings with left-aligned columns."""
    rows = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
