"""The parts of a report that draw on all results: the headline figures and the histogram."""

import functools

import pandas as pd

from pyirtq.calibration.results import EstIrt
from pyirtq.classical.ctt import CttTables
from pyirtq.cuts.result import CutsResult
from pyirtq.irt.group_fits import GROUP_COLUMN
from pyirtq.reporting.builder import ReportBuilder
from pyirtq.reporting.impact_sections import (
    find_only_impact,
    find_rated_form_counts,
    find_score_counts,
    round_raw_cut,
)
lazy from pyirtq.plots.irt.score_histogram import plot_score_histogram

_MAX_HISTOGRAM_GROUPS = 6


def add_overview(builder: ReportBuilder) -> None:
    """Add the size, model and reliability of the test, and the histogram of its scores."""
    if len(fits := builder.find_results(EstIrt)) == 1:
        items = fits[0].get_data_items()
        builder.facts |= {"Examinees": f"{fits[0].ncase:,.0f}", "Items": f"{len(items):,}"}
        builder.facts["Model"] = ", ".join(items["model"].unique())
    if len(analyses := builder.find_results(CttTables)) == 1:
        summary = analyses[0].alpha.iloc[0]
        builder.facts.setdefault("Examinees", f"{summary['n_examinee']:,.0f}")
        builder.facts.setdefault("Items", f"{summary['n_item']:,.0f}")
        if pd.notna(summary["alpha"]):
            builder.facts["Reliability (alpha)"] = f"{summary['alpha']:.2f}"

    if (counts := find_score_counts(builder, find_only_impact(builder))) is None:
        return
    mean = counts["score"] @ counts["freq"] / counts["freq"].sum()
    # The table of `freq_score` ends at the highest observed score, not at the maximum.
    maximum = "" if "pct" in counts else f" of {counts['score'].max()}"
    builder.facts["Mean raw score"] = f"{mean:.1f}{maximum}"
    if GROUP_COLUMN in counts and counts[GROUP_COLUMN].nunique() > _MAX_HISTOGRAM_GROUPS:
        counts = counts.groupby("score", as_index=False)[["freq"]].sum()
    raw_cuts, note = _find_raw_cuts(builder), "Omissions count as 0 points."
    if raw_cuts:
        note += " The examinees to the right of a line reach its cut."
    make_plot = functools.partial(plot_score_histogram, counts, raw_cuts)
    builder.add_figure("Score distribution", "Raw scores", make_plot, note)


def _find_raw_cuts(builder: ReportBuilder) -> dict[str, int]:
    """Return the raw cuts of the only impact, or else of the only panel, by level name."""
    panels = builder.find_results(CutsResult)
    if (impact := find_only_impact(builder)) is not None:
        cuts = impact.cuts.set_index("cut_name")["raw_cut"]
    elif len(panels) == 1 and find_rated_form_counts(panels[0], builder) is not None:
        cuts = panels[0].main_cuts()
    else:
        return {}
    labels = builder.get_cut_labels(list(cuts.index))
    return {labels[str(name)]: round_raw_cut(cut) for name, cut in cuts.dropna().items()}
