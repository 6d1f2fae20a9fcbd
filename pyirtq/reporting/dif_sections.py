"""The report's sections on differential item functioning and item drift."""

import numpy as np
import pandas as pd

from pyirtq.core.messages import format_values
from pyirtq.dif.mantel_haenszel import MantelHaenszel
from pyirtq.dif.results import DifResult
from pyirtq.reporting.builder import DECISION_ALPHA, Heading, ReportBuilder

_DIF_HEADING: Heading = "Differential item functioning"
_MIN_EFFECT_SIZE = 0.25
"""In standard deviations of the item score, as for ETS class C of a polytomous item."""
_MIN_RMSD = 0.1
_MAX_FIGURES = 4


def add_mantel_haenszel(result: MantelHaenszel, builder: ReportBuilder) -> None:
    """Add the comparison of two groups, and flag the items of ETS class C."""
    table, groups = result.dif_stat, f"{result.focal} against {result.reference}"
    is_large = table["ets_class"].isin(["C"])
    for row in table[is_large].to_dict("records"):
        other = result.focal if row["favours"] == result.reference else result.reference
        name, size = (
            ("delta", row["delta"])
            if pd.notna(row["delta"])
            else ("effect size", row["effect_size"])
        )
        finding = f"DIF of class C: favours {row['favours']} over {other} ({name} {abs(size):.2f})"
        builder.flag_items([row["id"]], [finding])

    class_counts = table["ets_class"].value_counts()
    note = (
        f"{result.focal} (focal group, {table['n_foc'].max():,} matched examinees) is compared "
        f"with {result.reference} (reference group, {table['n_ref'].max():,}) at equal total "
        f"scores. A positive value favours {result.focal}, a negative one {result.reference}. "
        f"Of {len(table)} items, {class_counts.get('C', 0)} have large DIF (class C), "
        f"{class_counts.get('B', 0)} moderate (B) and {class_counts.get('A', 0)} negligible (A)."
    )
    if excluded := format_values(np.atleast_1d(result.excluded_items).tolist()):
        note += f" The total is purified: {excluded} count only towards their own test."
    if is_large.any() or len(builder.find_results(MantelHaenszel)) <= _MAX_FIGURES:
        builder.add_figure(_DIF_HEADING, groups, result.plot, note)
        note = ""
    labels = {"id": "Item", "ets_class": "ETS class", "favours": "Favours", "delta": "Delta"}
    labels |= {"se_delta": "SE", "effect_size": "Effect size", "chi_square": "χ²", "p": "p"}
    rows = table.assign(favours=table["favours"].where(table["ets_class"].isin(["B", "C"])))
    builder.add_table(_DIF_HEADING, f"DIF, {groups}", rows, labels, note, is_large)


def add_differential_functioning(result: DifResult, builder: ReportBuilder) -> None:
    """Add the main test of an IRT-based DIF or drift method, and flag its large effects."""
    is_drift = result.subject == "ipd"
    heading: Heading = "Item drift" if is_drift else _DIF_HEADING
    tests, name = result.item_tests(), result.tests[result.main_test].label
    stage = result.with_purify if result.is_purified else result.no_purify
    statistics = stage[f"{result.subject}_stat"].reset_index(drop=True)
    if "alpha" in result:
        tests["effect"] = _compute_effect_sizes(result, tests["statistic"], statistics)
        is_material = (tests["p"] < DECISION_ALPHA) & (tests["effect"] >= _MIN_EFFECT_SIZE)
        rule = f"p below {DECISION_ALPHA:g} and a difference of {_MIN_EFFECT_SIZE:g} SD or more"
    else:
        tests["effect"] = np.sqrt(tests["statistic"])
        is_material, rule = tests["effect"] >= _MIN_RMSD, f"an RMSD of {_MIN_RMSD:g} or more"
    is_material &= tests["flagged"]

    findings = pd.Series(f"{'drift' if is_drift else 'DIF'} by {name}", tests.index)
    if (focal_advantage := _get_focal_advantage(statistics)) is not None:
        favored = pd.Series(np.where(focal_advantage > 0, "focal group", "reference group"))
        tests["favours"] = favored.where(tests["flagged"])
        findings += ": favours the " + favored
    builder.flag_items(tests["id"], findings.where(is_material, ""))
    title = f"{name}, after purification" if result.is_purified else name
    note = f"The test flags {tests['flagged'].sum()} of {len(tests)} items."
    builder.add_figure(heading, title, result.plot, note)
    labels = {"id": "Item", "statistic": "Statistic", "critical": "Critical value", "p": "p"}
    labels |= {"effect": "Effect size", "favours": "Favours"}
    note = f"Marked: flagged, with {rule}."
    builder.add_table(heading, f"{title}: all items", tests, labels, note, is_material)


def _compute_effect_sizes(
    result: DifResult, statistic: pd.Series[float], statistics: pd.DataFrame
) -> pd.Series[float]:
    """Return the standardized difference between groups that gives each test `statistic`."""
    chi_square = statistic**2 if result.tests[result.main_test].scale == "z" else statistic
    sizes = statistics.filter(regex=r"^n\.(ref|foc)").astype(float)
    total = sizes.sum(axis=1)
    # For two groups this is 1 / (1 / n_ref + 1 / n_foc).
    effective_size = (total - (sizes**2).sum(axis=1) / total) / 2
    return (chi_square / effective_size) ** 0.5


def _get_focal_advantage(statistics: pd.DataFrame) -> pd.Series[float] | None:
    """Return a signed statistic that is positive where the focal group does better, if any."""
    signs = {"rdifr": 1, "ripdr": 1, "beta": -1}
    name = next(filter(statistics.__contains__, signs), None)
    return None if name is None else signs[name] * statistics[name].astype(float)
