"""The printed reports of the DIF and drift methods, in R's layout."""

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_choice
from pyirtq.core.printing import format_call, format_number, format_table
from pyirtq.dif.results import DifResult, Positions, to_position_list
from pyirtq.rcompat.rounding import round_like_r

_STAR_LIMITS = (0.001, 0.01, 0.05, 0.1)
_STARS = np.array(["***", "**", "*", ".", ""])
_LEGEND = "'***'p < 0.001 '**'p < 0.01 '*'p < 0.05 '.'p < 0.1 ' 'p < 1  "
_DECIMALS = 3


def format_residual_report(result: DifResult, family: str, what: str = "all") -> str:
    """Return the report of a method with three tests, whose collective name is `family`."""
    subject, main_test = result.subject, result.main_test
    table = result.no_purify[f"{subject}_stat"]
    columns = [name for name in table if name.startswith(("n.ref", "n.foc"))]
    columns += [name for test in result.tests for name in (test, f"df.{test}", f"p.{test}")]

    def format_flagged(test: str, items: Positions) -> str:
        heading = f"{subject.upper()} Items identified by {result.tests[test].label}"
        return _format_items(heading, items)

    flagged = result.no_purify[f"{subject}_item"]
    before = [format_flagged(test, flagged[test]) for test in result.tests]
    after = [
        f"  - {family} statistic used for purification: {result.tests[main_test].label}",
        format_flagged(main_test, result.with_purify[f"{subject}_item"]),
    ]
    title, caption = f"three {family} statistics", f"{family} Statistics"
    return _format_report(result, title, caption, columns, (before, after), what)


def format_single_test_report(
    result: DifResult, title: str, columns: list[str], what: str = "all"
) -> str:
    """Return the report of a method with one test, showing `columns` of its table."""
    before, after = (
        [
            _format_items(
                f"Potential {result.subject.upper()} Items", stage[f"{result.subject}_item"]
            )
        ]
        for stage in (result.no_purify, result.with_purify)
    )
    return _format_report(result, title, "Test Statistic", columns, (before, after), what)


def _format_report(
    result: DifResult,
    title: str,
    caption: str,
    columns: list[str],
    flagged_lines: tuple[list[str], list[str]],
    what: str,
) -> str:
    what = check_choice(what, "what", ("all", "no_purify", "with_purify"))

    def format_stage(purified: bool) -> list[str]:
        table = (result.with_purify if purified else result.no_purify)[f"{result.subject}_stat"]
        lines = [*flagged_lines[purified]]
        if result.subject == "ipd" and (untested := table.iloc[:, 1].isna().to_numpy()).any():
            lines.append(_format_items("Items without statistics", np.flatnonzero(untested) + 1))
        lines += [f"  - {caption}: \n", _format_statistics(table, columns), ""]
        if "alpha" in result:
            return [*lines, _LEGEND, f"Significance level: {format_number(result['alpha'])} \n"]
        critical = "none" if result["crit.val"] is None else format_number(result["crit.val"])
        return [*lines, f"Critical value: {critical} \n"]

    lines = [format_call(result["call"])] if result["call"] else []
    lines.append(f"{result.subject.upper()} analysis using {title} \n")
    if what != "with_purify":
        lines += [" 1. Without purification \n", *format_stage(purified=False), ""]
    if what != "no_purify":
        lines.append(" 2. With purification \n")
        if result.is_purified:
            complete = str(result.with_purify["complete"]).upper()
            lines.append(f"  - Completion of purification: {complete}")
            lines.append(f"  - Number of iterations: {result.with_purify['n.iter']:g}")
            lines += format_stage(purified=True)
        else:
            lines.append("  - Purification was not implemented. \n")
    return "\n".join(lines)


def _format_items(heading: str, items: Positions) -> str:
    return f"  - {heading}: \n    {', '.join(map(str, to_position_list(items)))} "


def _format_statistics(table: pd.DataFrame, names: list[str]) -> str:
    """Format those columns in `names` that `table` has, with stars after each p-value."""
    columns, n_tests = [table["id"].reset_index(drop=True)], 0
    for name in filter(table.__contains__, ["n.iter", *names]):
        values = table[name].to_numpy(dtype=float, na_value=np.nan)
        # D² is typically below 0.01, and needs more decimals than R's other statistics.
        values = round_like_r(values, 2 * _DECIMALS if name == "pcd2" else _DECIMALS)
        is_count = name == "N" or name.startswith("n.")
        columns.append(pd.Series(values, name=name).astype(int if is_count else float))
        if name.split(".")[0] == "p":
            n_tests += 1  # R names the columns of stars " ", "  " and so on.
            stars = _STARS[np.searchsorted(_STAR_LIMITS, values)]  # NaN sorts last: no star.
            columns.append(pd.Series(stars, name=" " * n_tests))
    return format_table(pd.concat(columns, axis=1), digits=_DECIMALS, row_names=True)
