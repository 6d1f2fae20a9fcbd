"""The report's section on the consequences of cut scores."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pyirtq.classical.booklets import CttByBooklet
from pyirtq.classical.keyed import ScoredResponses
from pyirtq.classification.accuracy import Classification
from pyirtq.classification.impact import CutImpact
from pyirtq.classification.levels import round_cuts_up
from pyirtq.core.types import Ints
from pyirtq.cuts.result import RAW_SCALE, CutsResult
from pyirtq.irt.group_fits import GROUP_COLUMN
from pyirtq.irt.parse import Fitted
from pyirtq.reporting.builder import ReportBuilder, choose_decimals
from pyirtq.workflows.score_counts import count_summed_scores

COUNT_COLUMNS = frozenset({"score", "freq"})

_MAX_HEADLINE_GROUPS = 4
_CUT_LABELS = frozendict(
    group="Group",
    cut_name="Cut for",
    cut="Score",
    scale_cut="On the reporting scale",
    raw_cut="Raw cut",
    observed_count="Observed count",
    observed_percent="Observed %",
    raw_cut_at_lower="Raw cut, lower limit",
    raw_cut_at_upper="Raw cut, upper limit",
    share_reaching="Model-based %",
    share_reaching_at_lower="Model-based %, cut at lower limit",
    share_reaching_at_upper="Model-based %, cut at upper limit",
)
_LEVEL_LABELS = frozendict(
    group="Group",
    level="Level",
    min_score="Raw score from",
    max_score="to",
    observed_count="Observed count",
    observed_percent="Observed %",
    share_by_score="Model-based % by raw score",
    share="Model-based % by ability",
    share_at_lower="Model-based %, cuts at lower limit",
    share_at_upper="Model-based %, cuts at upper limit",
)
_ACCURACY_LABELS = frozendict(
    group="Group",
    method="Method",
    cut_name="Decision",
    level="Level",
    accuracy="Accuracy",
    consistency="Consistency",
)
_IMPACT_NOTE = (
    "The raw cut is the lowest summed score that reaches the cut. Observed figures count the "
    "examinees with at least that score, with omissions as 0 points. Model-based figures estimate "
    "the percentage whose ability is above the cut."
)
_ACCURACY_NOTE = (
    "Both are model-based. Accuracy is the probability of being classified in one's true level; "
    "consistency that of being classified equally by two parallel tests."
)


def add_impact(impact: CutImpact, builder: ReportBuilder) -> None:
    """Add the observed and model-based percentages per cut, per group and per level."""
    labels = builder.get_cut_labels(impact.cuts["cut_name"])
    names = builder.get_level_names(labels)
    cuts = _to_percentages(impact.cuts).assign(cut_name=impact.cuts["cut_name"].map(labels))
    levels = _to_percentages(impact.levels)
    levels["level"] = [names[level - 1] for level in levels["level"]]
    if builder.scale and cuts["cut"].equals(cuts["theta"]):
        cuts["scale_cut"] = builder.scale[0] * cuts["theta"] + builder.scale[1]
    counts = find_score_counts(builder, impact)
    if counts is not None:
        total, reaching = counts["freq"].sum(), _count_reaching(counts, impact)
        cuts, levels = (
            table.assign(observed_count=values, observed_percent=100 * values / total)
            for table, values in ((cuts, reaching), (levels, -np.diff([total, *reaching, 0])))
        )
    note = _IMPACT_NOTE
    if impact.population is not None and "assumed" in impact.population["source"].iloc[0]:
        note += " They assume normal abilities with the mean 0 and the SD 1."
    builder.add_table("Impact", "Who reaches each cut", cuts, _CUT_LABELS, note)
    if counts is not None and GROUP_COLUMN in counts:
        rates = _tabulate_group_rates(counts, impact, list(labels.values()))
        builder.add_table("Impact", "Pass rates by group", rates, note="Observed, by raw score.")
    builder.add_table("Impact", "Examinees per level", levels, _LEVEL_LABELS)

    decisions = {name: f"{label} or above" for name, label in labels.items()}
    accuracy = impact.classification.replace({"cut_name": {"all": "All levels", **decisions}})
    if len(labels) == 1:
        accuracy = accuracy[accuracy["cut_name"] != "All levels"]
    title = "Accuracy of the decisions"
    builder.add_table("Impact", title, accuracy, _ACCURACY_LABELS, _ACCURACY_NOTE)
    _add_standard_decisions(impact, labels, builder)


def _add_standard_decisions(
    impact: CutImpact, labels: dict[str, str], builder: ReportBuilder
) -> None:
    """Add a decision for each cut of `impact` that was set earlier, so has no section."""
    proposed = [cut for result in builder.find_results(CutsResult) for cut in result.main_cuts()]
    for table in builder.find_tables(frozenset({"cut", "n_usable"})):
        proposed += table["cut"].tolist()
    cuts = impact.cuts.drop_duplicates("cut_name")
    decimals = choose_decimals(cuts["cut"])
    for name, cut in zip(cuts["cut_name"], cuts["cut"], strict=True):
        if cut not in proposed:
            sentences = [f"Set at {cut:z.{decimals}f}.", *_describe_cut(impact, cut, builder)]
            builder.add_decision(f"Cut for {labels[name]}", " ".join(sentences), "Apply the cut?")


def _tabulate_group_rates(
    counts: pd.DataFrame, impact: CutImpact, labels: list[str]
) -> pd.DataFrame:
    rows = []
    for group, table in counts.groupby(GROUP_COLUMN, sort=False):
        total = table["freq"].sum()
        row = {"Group": group, "Examinees": total}
        row["Mean raw score"] = table["score"] @ table["freq"] / total
        for label, count in zip(labels, _count_reaching(table, impact), strict=True):
            row |= {f"{label} or above": count, f"{label} or above, %": 100 * count / total}
        rows.append(row)
    return pd.DataFrame(rows)


def add_classification(result: Classification, builder: ReportBuilder) -> None:
    """Add the classification accuracy and consistency per level."""
    title = "Accuracy by level"
    builder.add_table("Impact", title, result.marginal, _ACCURACY_LABELS, _ACCURACY_NOTE)


def describe_impact(cut: float, builder: ReportBuilder) -> list[str]:
    """Return sentences on the raw cut and the pass rates of `cut`; [] if no impact lists it."""
    for impact in builder.find_results(CutImpact):
        if (impact.cuts["cut"] == cut).any():
            return _describe_cut(impact, cut, builder)
    return []


def _describe_cut(impact: CutImpact, cut: float, builder: ReportBuilder) -> list[str]:
    rows = impact.cuts[impact.cuts["cut"] == cut]
    if GROUP_COLUMN in rows:
        estimates = (f"{row.group}: {row.share_reaching:.0%}" for row in rows.itertuples())
        return [f"Model-based estimates, by ability ({'; '.join(estimates)})."]
    row = rows.iloc[0]
    observed = "No raw score reaches it."
    if pd.notna(row["raw_cut"]):
        counts = find_score_counts(builder, impact)
        observed = describe_raw_cut(row["raw_cut"], counts)
        if counts is None and builder.find_results(CttByBooklet):
            observed = f"It takes {row['raw_cut']} points on all items together, not on a booklet."
    limits = [row.get(f"share_reaching_at_{limit}", np.nan) for limit in ("upper", "lower")]
    interval = "" if np.isnan(limits).any() else " ({:.0%} to {:.0%})".format(*limits)
    estimate = f"{row['share_reaching']:.0%}{interval}"
    return [observed, f"Model-based estimate, by ability: {estimate}."]


def describe_raw_cut(raw_cut: int, counts: pd.DataFrame | None) -> str:
    """Return a sentence on `raw_cut`, and on who reaches it according to `counts`."""
    text = f"It takes {raw_cut} points"
    if counts is None:
        return f"{text}."
    counts = counts.assign(reaching=counts["freq"] * (counts["score"] >= raw_cut))
    count, total = counts["reaching"].sum(), counts["freq"].sum()
    text += f", and {count:,} of {total:,} examinees ({count / total:.1%}) reach it"
    if GROUP_COLUMN in counts and counts[GROUP_COLUMN].nunique() <= _MAX_HEADLINE_GROUPS:
        sums = counts.groupby(GROUP_COLUMN, sort=False).sum()
        rates = sums["reaching"] / sums["freq"]
        text += f" ({'; '.join(f'{group}: {rate:.1%}' for group, rate in rates.items())})"
    return f"{text}."


def round_raw_cut(cut: float) -> int:
    """Return the lowest summed score that reaches `cut`."""
    return int(round_cuts_up(np.array([cut], dtype=float))[0])


def find_rated_form_counts(result: CutsResult, builder: ReportBuilder) -> pd.DataFrame | None:
    """Return the score frequencies of the form that `result` rated, if its cuts are raw scores."""
    if result.scale_kind != RAW_SCALE or (counts := find_score_counts(builder, None)) is None:
        return None
    items = result["item_statistics"].groupby(["round", "cut_name"])["max_score"]
    return counts if items.sum().max() == counts["score"].max() else None


def find_only_impact(builder: ReportBuilder) -> CutImpact | None:
    """Return the report's impact if it has exactly one, and that one is of a single form."""
    impacts = builder.find_results(CutImpact)
    return impacts[0] if len(impacts) == 1 and GROUP_COLUMN not in impacts[0].cuts else None


def find_ability_cuts(builder: ReportBuilder) -> pd.Series[float] | None:
    """Return the cuts of the only impact as abilities, by the name of the level above."""
    if (impact := find_only_impact(builder)) is None:
        return None
    labels = builder.get_cut_labels(impact.cuts["cut_name"])
    return pd.Series(impact.cuts["theta"].to_numpy(), list(labels.values()))


def find_level_names(
    builder: ReportBuilder, is_match: Callable[[pd.Series[float]], bool], level_count: int
) -> list[str]:
    """Return the level names of the report's first cuts that satisfy `is_match`, else numbers."""
    candidates = [
        impact.cuts.drop_duplicates("cut_name").set_index("cut_name")["theta"]
        for impact in builder.find_results(CutImpact)
    ] + [result.main_cuts() for result in builder.find_results(CutsResult)]
    if (cuts := next(filter(is_match, candidates), None)) is not None:
        return builder.get_level_names(cuts.index)
    return [f"Level {level}" for level in range(1, level_count + 1)]


def find_score_counts(builder: ReportBuilder, impact: CutImpact | None) -> pd.DataFrame | None:
    """Return the frequencies of the summed scores on the test of `impact`, or on the only test.

    They come from the only frequency table, else the only fit, else the only scoring, with that
    test's maximum score. Rows that stand for several examinees have none.
    """
    if impact is not None and GROUP_COLUMN in impact.cuts:
        return None

    def is_same_test(max_score: int) -> bool:
        return impact is None or max_score == impact.levels["max_score"].max()

    tables = builder.find_tables(COUNT_COLUMNS)
    if tables := [table for table in tables if is_same_test(table["score"].max())]:
        return tables[0] if len(tables) == 1 else None
    candidates = [
        (fit.data, max_score)
        for fit in builder.find_results(Fitted)
        if is_same_test(max_score := (fit.get_data_items()["cats"] - 1).sum())
        if fit.data is not None and fit.get("ncase", 0) <= fit.data.shape[0]
    ] or [
        (scoring.scored, scoring.scored.shape[1])
        for scoring in builder.find_results(ScoredResponses)
        if is_same_test(scoring.scored.shape[1])
    ]
    return count_summed_scores(*candidates[0]) if len(candidates) == 1 else None


def _count_reaching(counts: pd.DataFrame, impact: CutImpact) -> Ints:
    raw_cuts = impact.cuts["raw_cut"].to_numpy(dtype=float, na_value=np.inf)
    return np.array([counts["freq"][counts["score"] >= raw_cut].sum() for raw_cut in raw_cuts])


def _to_percentages(table: pd.DataFrame) -> pd.DataFrame:
    names = table.filter(regex="^share").columns
    return table.assign(**{name: 100 * table[name] for name in names})
