"""The report's sections on item fit, the other model checks and reliability."""

import functools
import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd
lazy from plotnine import geom_vline, ggplot, labs

from pyirtq.diagnostics.booklets import Sx2ByBooklet
from pyirtq.diagnostics.irtfit import IrtFit
from pyirtq.diagnostics.m2 import M2
from pyirtq.diagnostics.q3 import Q3
from pyirtq.diagnostics.reliability import Reliability
from pyirtq.diagnostics.sx2 import Sx2Fit
from pyirtq.irt.group_fits import GROUP_COLUMN
from pyirtq.reporting.builder import DECISION_ALPHA, ReportBuilder
from pyirtq.reporting.impact_sections import find_ability_cuts

RESIDUAL_FIT_COLUMNS = frozenset({"id", "rmsd", "adjusted_infit", "critical_rmsd", "flag"})

_MIN_EFFECT_SIZE = 0.2
"""Cohen's w of an RMSD of 0.1 at a probability of 0.5."""
_MAX_RMSEA = 0.05
_MAX_CONSTANT_INFIT = 0.01
"""An item on which everybody has the same score has no residuals, which is not misfit."""


def add_residual_fit(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the table of `compute_residual_fit`, and flag the items with material misfit."""
    labels = {"id": "Item", "n": "Responses", "rmsd": "RMSD", "adjusted_infit": "Adjusted infit"}
    labels |= {"infit": "Infit", "outfit": "Outfit"}
    is_misfit = table["flag"] & (table["adjusted_infit"].fillna(1) > _MAX_CONSTANT_INFIT)
    for row in table[is_misfit].itertuples():
        finding = f"misfit (RMSD {row.rmsd:.2f}, adjusted infit {row.adjusted_infit:.2f})"
        builder.flag_items([row.id], [finding])
    for group in (name.removeprefix("flag_") for name in table.columns if name.startswith("flag_")):
        labels[f"rmsd_{group}"] = f"RMSD, {group}"
        flagged = table[table[f"flag_{group}"]]
        findings = (
            f"misfit in group {group} (RMSD {rmsd:.2f})" for rmsd in flagged[f"rmsd_{group}"]
        )
        builder.flag_items(flagged["id"], findings)
        is_misfit = is_misfit | table[f"flag_{group}"]
    note = (
        f"{is_misfit.sum()} of {len(table)} items misfit materially. RMSD is the typical distance "
        "between the observed and the model's probabilities; 0 is a perfect fit. The adjusted "
        "infit is 1 for an item that fits. The plain mean squares are below 1 on a short test."
    )
    builder.add_table("Item fit", "Size of the misfit", table, labels, note, is_misfit)


def add_summed_score_fit(result: Sx2Fit | Sx2ByBooklet, builder: ReportBuilder) -> None:
    """Add the S-X² statistics."""
    table = result.fit_stat
    if isinstance(result, Sx2Fit):
        # With groups, `obs_freq` has one dict of items per group.
        groups = result["obs_freq"].values() if GROUP_COLUMN in table else [result.obs_freq]
        frequencies = itertools.chain.from_iterable(group.values() for group in groups)
        table = table.assign(n_examinee=[_sum_frequencies(values) for values in frequencies])
    labels = {"group": "Group", "id": "Item", "chisq": "S-X²", "df": "df"}
    _add_fit_test("S-X²", table, labels | {"crit.val": "Critical value", "p": "p"}, builder)


def _sum_frequencies(frequencies: pd.DataFrame | None) -> float:
    return np.nan if frequencies is None else np.nansum(np.asarray(frequencies, dtype=float))


def add_ability_fit(result: IrtFit, builder: ReportBuilder) -> None:
    """Add the statistics of `irtfit`."""
    names = {"X2": "chisq", "df.X2": "df", "crit.val.X2": "crit.val", "p.X2": "p"}
    table = result.fit_stat.rename(columns=names | {"N": "n_examinee"})
    labels = {"id": "Item", "chisq": "χ²", "df": "df", "crit.val": "Critical value", "p": "p"}
    labels |= {"infit": "Infit", "outfit": "Outfit", "n_examinee": "Examinees"}
    _add_fit_test("χ² over ability groups", table, labels, builder)


def _add_fit_test(
    statistic: str, table: pd.DataFrame, labels: Mapping[str, str], builder: ReportBuilder
) -> None:
    """Add a χ² test per item. It flags items only if the report has no residual fit."""
    values = table[["chisq", "df", "crit.val", "p", "n_examinee"]].astype(float)
    effect = np.sqrt((values["chisq"] - values["df"]).clip(lower=0) / values["n_examinee"])
    is_significant = values["chisq"] > values["crit.val"]
    is_material = is_significant & (values["p"] < DECISION_ALPHA) & (effect >= _MIN_EFFECT_SIZE)
    if not builder.find_tables(RESIDUAL_FIT_COLUMNS):
        builder.flag_items(table["id"], np.where(is_material, f"misfit by {statistic}", ""))
    note = (
        f"{is_significant.sum()} of {len(table)} items exceed the critical value, which a large "
        f"sample does with trivial misfit. Marked: p below {DECISION_ALPHA:g} and an effect size "
        f"(Cohen's w) of {_MIN_EFFECT_SIZE:g} or more."
    )
    labels = {**labels, "effect": "Effect size"}
    rows = table.assign(effect=effect)
    builder.add_table("Item fit", f"Fit: {statistic}", rows, labels, note, is_material)


def add_local_dependence(result: Q3, builder: ReportBuilder) -> None:
    """Add the dependent item pairs and the check of dimensionality, and flag both."""
    pairs = result.flagged_pairs
    strongest: dict[str, str] = {}
    for row in pairs.itertuples():
        for item, other in ((row.item_1, row.item_2), (row.item_2, row.item_1)):
            strongest.setdefault(str(item), f"dependent on {other} (Q3 {row.adjusted:.2f})")
    builder.flag_items(strongest, strongest.values())
    largest = result.adjusted.max().max()
    note = (
        f"{len(pairs) or 'No'} item pair{'s have' if len(pairs) > 1 else ' has'} more in common "
        f"than ability explains: a significant adjusted Q3 above {result.limit:g}."
    ) + (f" The largest value is {largest:.2f}." if pd.notna(largest) else "")
    labels = {"item_1": "Item", "item_2": "Other item", "n": "Examinees"}
    labels |= {"q3": "Q3", "adjusted": "Adjusted Q3"}
    builder.add_table("Model checks", "Local dependence", pairs, labels, note)
    if len(pairs):
        builder.add_figure("Model checks", "Adjusted Q3 of all pairs", result.plot)

    eigenvalues = result.eigenvalues
    verdict = "The residuals show no further dimension that matters."
    if count := int(eigenvalues["flag"].sum()):
        first = eigenvalues.iloc[0]
        verdict = (
            f"The residuals suggest {count} further dimension{'s' * (count > 1)}: their first "
            f"eigenvalue is {first['observed']:.2f}, and {first['expected']:.2f} is expected."
        )
        builder.add_decision("Dimensionality", verdict, "Report one score, or several?")
    elif eigenvalues["observed"].isna().all():
        verdict = "The data are too few for this check."
    labels = {"component": "Component", "observed": "Eigenvalue"}
    labels |= {"expected": "Expected under the model", "limit": "Limit"}
    title = "Dimensionality"
    builder.add_table("Model checks", title, eigenvalues, labels, verdict, eigenvalues["flag"])


def add_overall_fit(result: M2, builder: ReportBuilder) -> None:
    """Add the test of overall fit, and flag an RMSEA whose whole interval is above the limit."""
    verdict = f"Judge the RMSEA, not p: up to {_MAX_RMSEA:g} is a close fit."
    is_misfit = pd.notna(result.rmsea_lower) and result.rmsea_lower > _MAX_RMSEA
    if is_misfit:
        finding = f"The RMSEA is {result.rmsea:.3f}; up to {_MAX_RMSEA:g} is a close fit."
        builder.add_decision("Overall fit", finding, "Keep the model?")
    labels = {"statistic": result.name, "df": "df", "p": "p", "rmsea": "RMSEA"}
    labels |= {"rmsea_lower": "Lower limit", "rmsea_upper": "Upper limit", "srmsr": "SRMSR"}
    rows = pd.DataFrame([[result[key] for key in labels]], columns=list(labels), dtype=float)
    note = result.note or verdict
    builder.add_table("Model checks", "Overall fit", rows, labels, note, [is_misfit])


def add_person_fit(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the number of unusual response patterns. The report names no examinee."""
    tested_count, flagged_count = table["lz_star"].count(), table["flag"].sum()
    summary = {"Examinees tested": tested_count, "Flagged": flagged_count}
    summary["Flagged %"] = 100 * flagged_count / tested_count if tested_count else np.nan
    note = (
        "Response patterns that are unusual for the examinee's ability, by Snijders' lz*. "
        "At the usual level of 0.05, up to 5% are flagged by chance."
    )
    builder.add_table("Model checks", "Person fit", pd.DataFrame([summary]), note=note)


def add_reliability(result: Reliability, builder: ReportBuilder) -> None:
    """Add the model-based reliabilities, and the curves of information and conditional SEM."""
    labels = {"group": "Group"} if len(result.by_group) > 1 else {}
    labels |= {"marginal": "Marginal", "empirical": "Empirical", "raw": "Of the raw score"}
    note = "The first two are of the ability estimates."
    builder.add_table("Reliability", "Reliability under the model", result.by_group, labels, note)
    note = "Scores are most precise where the information is high and the SEM of ability is low."
    make_plot = functools.partial(_plot_precision, result, find_ability_cuts(builder))
    builder.add_figure("Reliability", "Information and conditional SEM", make_plot, note)


def _plot_precision(result: Reliability, cuts: pd.Series[float] | None) -> ggplot:
    if cuts is None:
        return result.plot()
    lines = geom_vline(xintercept=cuts.tolist(), linetype="dashed", color="#555555")
    return (
        result.plot()
        + lines
        + labs(caption=f"Dashed: where a level starts ({', '.join(cuts.index)})")
    )
