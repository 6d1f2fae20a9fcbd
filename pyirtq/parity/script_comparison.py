"""The result of comparing the calls of an R script with pyirtq."""

import textwrap

import pandas as pd

from pyirtq.core.result import Result
from pyirtq.io.source import PathLike, to_path
from pyirtq.parity.comparison import (
    LINE_WIDTH,
    MAX_PRINTED_ROWS,
    METHOD,
    Comparison,
    format_citations,
    format_float_columns,
    format_left_aligned,
    format_mapping,
)
from pyirtq.parity.diagnosis import AGREES, DIFFERS
from pyirtq.parity.script_translation import write_script
lazy from pyirtq.io.html import write_page

_MAX_PRINTED_MISMATCHES = 3


class ScriptComparison(Result):
    """The result of `compare_script`.

    Attributes
    ----------
    agrees : bool
        Whether the script ran to its end, at least one call was compared, and all such calls
        agree. A difference with a recorded cause is still a difference.
    verdict : str
        The outcome in a few sentences.
    subject : str
        The script's file name.
    table : pandas.DataFrame
        One row per call: line, function, verdict, largest_difference, cause (the ids of the
        recorded differences), r_seconds, python_seconds and python_call.
    comparisons : list of Comparison or None
        For each row of `table`, its components; None for a call that was not compared.
    citations : pandas.DataFrame
        The recorded differences that `cause` names: id, trigger, r_gives, we_give, why.
    not_ported : pandas.DataFrame
        The line and function of each call of irtQ or eatPrep that pyirtq does not port.
    error : str or None
        R's message, if the script failed or exceeded `time_limit`.
    versions, hashes : dict
        The software versions, and the SHA-256 of the script.
    """

    agrees: bool
    verdict: str
    subject: str
    table: pd.DataFrame
    comparisons: list[Comparison | None]
    citations: pd.DataFrame
    not_ported: pd.DataFrame
    error: str | None
    versions: dict[str, str]
    hashes: dict[str, str]
    _code_blocks: list[str]
    _inputs: dict[str, bytes]

    def to_string(self) -> str:
        """Return the report as text."""
        rows = self._format_rows().drop(columns="Python call")
        # A long table keeps the rows that do not agree.
        ranking = rows["verdict"].map({DIFFERS: 0, AGREES: 2}).fillna(1).sort_values(kind="stable")
        printed_rows = rows.loc[ranking.index[:MAX_PRINTED_ROWS].sort_values()]
        omitted_count = len(rows) - len(printed_rows)
        footer = f"\n... and {omitted_count} more in `.table`" if omitted_count else ""
        sections = [
            f"pyirtq against R: {self.subject}\n{textwrap.fill(self.verdict, LINE_WIDTH)}",
            format_left_aligned(printed_rows) + footer if len(rows) else "",
            *(
                "\n  ".join([heading, *lines])
                for heading, lines in self._describe_mismatches(printed_rows.index)
            ),
            *format_citations(self.citations),
            format_mapping("Versions", self.versions),
        ]
        return "\n\n".join(filter(None, sections))

    def to_html(self, path: PathLike) -> None:
        """Write the report to `path` as one self-contained page."""
        write_page(
            path,
            "pyirtq.parity",
            "script_comparison.html",
            title="Comparison of an R script with pyirtq",
            comparison=self,
            rows=self._format_rows(),
            mismatches=self._describe_mismatches(self.table.index),
            method=METHOD,
        )

    def to_python(self, path: PathLike) -> None:
        """Write a script to `path` that runs the calls on the inputs that they had in R.

        The inputs are written beside it: those of migrated.py to the directory migrated_inputs.
        """
        write_script(to_path(path, "path"), self._code_blocks, self._inputs)

    def _format_rows(self) -> pd.DataFrame:
        table = format_float_columns(self.table, "largest_difference")
        for name in ("r_seconds", "python_seconds"):
            table[name] = ["" if pd.isna(seconds) else f"{seconds:.3f}" for seconds in table[name]]
        labels = {
            "largest_difference": "difference",
            "r_seconds": "R (s)",
            "python_seconds": "pyirtq (s)",
            "python_call": "Python call",
        }
        return table.astype(str).rename(columns=labels)

    def _describe_mismatches(self, row_indices: pd.Index[int]) -> list[tuple[str, list[str]]]:
        """Return a heading and detail lines for each of the rows that differs."""
        descriptions = []
        for row_index in row_indices:
            comparison = self.comparisons[row_index]
            if comparison is None or comparison.agrees:
                continue
            table, row = comparison.table, self.table.loc[row_index]
            mismatches = table[table["verdict"] == DIFFERS].head(_MAX_PRINTED_MISMATCHES)
            if len(mismatches) or "r_defaults" in comparison.verdict:
                lines = textwrap.wrap(comparison.verdict, LINE_WIDTH - 2)
                lines += list(mismatches["component"] + ": " + mismatches["where"])
                descriptions.append((f"Line {row['line']}, {row['function']}:", lines))
        return descriptions
