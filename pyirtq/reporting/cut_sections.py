"""The report's section on cut scores."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.cuts.fixed_form import FixedFormCuts
from pyirtq.cuts.result import RAW_SCALE, SCALE_KEY, CutsResult
from pyirtq.reporting.builder import ReportBuilder, choose_decimals
from pyirtq.reporting.impact_sections import (
    describe_impact,
    describe_raw_cut,
    find_rated_form_counts,
    round_raw_cut,
)

INTERVAL_COLUMNS = frozenset({"cut_name", "cut", "se", "lower", "upper", "n_usable"})

_CUT_LABELS = frozendict(
    cut_name="Cut for",
    cut="Score",
    se="SE",
    lower="Lower limit",
    upper="Upper limit",
    status="Status",
    extrapolated="Beyond the items",
)
_ROUND_LABELS = frozendict(
    round="Round",
    cut_name="Cut for",
    n_raters="Raters",
    cut="Cut",
    se="SE",
    sd="SD of the raters",
    change="Change",
    raw_cut="Mean sum of ratings",
    median_page="Median page",
    icc_agreement="Agreement (ICC)",
)
_RATED_ITEM_LABELS = frozendict(
    item="Item", item_id="Item", cut_name="Cut for", mean="Mean rating", expected="Expected"
)
_STATUS_WORDING = frozendict(
    no_data="no ratings",
    one_class="all ratings are on one side",
    constant_est="the items are equally difficult",
    separation="the levels do not overlap in difficulty",
    nonpositive_slope="the ratings do not rise with difficulty",
)
_INTERVAL_NOTE = "The intervals say where each cut could lie if the standard setting were repeated."
_RATER_NOTE = "A dash means that this rater's ratings alone do not determine the cut."


def add_cuts(result: CutsResult, builder: ReportBuilder) -> None:
    """Add the cuts with their intervals, if the report has them, their plot and each rater's."""
    method, cuts = result.method_name, result.tabulate_cuts()
    labels = builder.get_cut_labels(cuts["cut_name"])
    tables = builder.find_tables(INTERVAL_COLUMNS)
    intervals = next((table for table in tables if _has_intervals_of(table, result)), None)
    if intervals is not None:
        cuts = cuts.assign(**{name: intervals[name].array for name in ("se", "lower", "upper")})
    _add_cut_table(
        cuts,
        method,
        builder,
        is_raw=result.scale_kind == RAW_SCALE,
        counts=find_rated_form_counts(result, builder),
    )

    result = _rename_cuts(result, labels)
    make_plot = functools.partial(
        result.plot,
        show_raters=isinstance(result, FixedFormCuts),
        intervals=_rename_cuts(intervals, labels),
    )
    builder.add_figure("Cut scores", f"Ratings and cuts ({method})", make_plot)
    if isinstance(result, FixedFormCuts):
        _add_rounds(result, builder)
    if (rater_cuts := result.get_rater_cuts()) is not None:
        note = _RATER_NOTE if rater_cuts.isna().any(axis=None) else ""
        rater_cuts = rater_cuts.rename(columns={"person": "Rater"})
        builder.add_table("Cut scores", f"Each rater's cuts ({method})", rater_cuts, note=note)


def _add_rounds(result: FixedFormCuts, builder: ReportBuilder) -> None:
    """Add the panel's cuts by round, and the items whose ratings contradict their difficulty."""
    rounds = result["rounds"]
    if (agreement := result.get("agreement")) is not None:
        rounds = rounds.merge(agreement, on=["round", "cut_name"])
    title, note = f"Rounds ({result.method_name})", " ".join(result.describe_method().split())
    builder.add_table("Cut scores", title, rounds.dropna(axis=1, how="all"), _ROUND_LABELS, note)
    if (items := result.get("item_statistics")) is not None:
        flagged = items[(items["round"] == result["final_round"]) & items["flag"].isin([True])]
        if len(flagged):
            title = "Ratings that contradict difficulty"
            note = "The panel's mean rating, and the score that the item's difficulty predicts."
            builder.add_table("Cut scores", title, flagged, _RATED_ITEM_LABELS, note)


def add_intervals(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the table of `cut_intervals`, unless `add_cuts` shows it with its cuts."""
    if not any(_has_intervals_of(table, result) for result in builder.find_results(CutsResult)):
        _add_cut_table(table, "resampled", builder, is_raw=SCALE_KEY in table)


def add_rater_influence(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the table of `rater_influence`."""
    labels = {"person": "Left out", **builder.get_cut_labels(list(table.columns.drop("person")))}
    builder.add_table("Cut scores", "The cuts without each rater", table, labels)


def _rename_cuts(value: Any, labels: Mapping[str, str]) -> Any:
    """Return a copy of the result or component `value` with `labels` as the names of its cuts."""
    if isinstance(value, CutsResult):
        components = {name: getattr(value, name) for name in value._components}
        components["cut_labels"] = np.array(list(labels.values()), dtype=object)
        return type(value)(
            **{name: _rename_cuts(components[name], labels) for name in value._components}
        )
    if isinstance(value, pd.DataFrame):
        table = value.rename(columns=labels)
        return (
            table.assign(cut_name=table["cut_name"].map(labels)) if "cut_name" in table else table
        )
    return value


def _has_intervals_of(table: pd.DataFrame, result: CutsResult) -> bool:
    return np.array_equal(table["cut"], result.main_cuts(), equal_nan=True)


def _add_cut_table(
    cuts: pd.DataFrame,
    method: str,
    builder: ReportBuilder,
    *,
    is_raw: bool,
    counts: pd.DataFrame | None = None,
) -> None:
    """Add `cuts` and a decision on each. `counts` are the score frequencies for raw cuts."""
    cuts = _rename_cuts(cuts, builder.get_cut_labels(cuts["cut_name"]))
    if "status" in cuts:
        cuts["status"] = cuts["status"].replace(dict(_STATUS_WORDING)).str.replace("_", " ")
    cut_warnings = _collect_cut_warnings(cuts)
    decimals = choose_decimals(cuts["cut"])
    for row, warnings in zip(cuts.to_dict("records"), cut_warnings, strict=True):
        subject = f"Cut for {row['cut_name']} ({method})"
        if np.isnan(row["cut"]):
            finding = f"The ratings give no cut ({row.get('status', 'no rater reaches it')})."
            builder.add_decision(subject, finding, "Collect more ratings?")
            continue
        proposal = f"Proposed at {row['cut']:z.{decimals}f}{' raw points' * is_raw}"
        if not pd.isna(row.get("lower")):
            proposal += f", interval {row['lower']:z.{decimals}f} to {row['upper']:z.{decimals}f}"
        impact = describe_impact(row["cut"], builder)
        if is_raw:
            impact = [describe_raw_cut(round_raw_cut(row["cut"]), counts)]
        sentences = [f"{proposal}.", *impact, *warnings]
        builder.add_decision(subject, " ".join(sentences), "Adopt the cut?")
    note = _INTERVAL_NOTE if "lower" in cuts else ""
    highlighted = cuts["cut"].isna() | np.array([bool(warnings) for warnings in cut_warnings])
    if "status" in cuts and cuts["status"].eq("ok").all():
        cuts = cuts.drop(columns="status")
    builder.add_table("Cut scores", f"Cuts ({method})", cuts, _CUT_LABELS, note, highlighted)


def _collect_cut_warnings(cuts: pd.DataFrame) -> list[list[str]]:
    """Return the diagnostic warnings of each cut score."""
    masks = {"It is not above the cut before it.": cuts["cut"] <= cuts["cut"].ffill().shift()}
    if "extrapolated" in cuts:
        masks["It lies beyond the rated items."] = cuts["extrapolated"].isin([True])
    if "lower" in cuts:
        masks["Its interval overlaps the one before."] = cuts["lower"] < cuts["upper"].shift()
        masks["The ratings are too few for an interval."] = cuts["lower"].isna()
    return [[text for text in masks if masks[text].iloc[index]] for index in range(len(cuts))]


def is_rater_influence(table: pd.DataFrame) -> bool:
    """Return whether `table` has a row per `person`, followed by numeric columns only."""
    if list(table.columns[:1]) != ["person"] or not table["person"].is_unique:
        return False
    return table.shape[1] > 1 and all(map(pd.api.types.is_float_dtype, table.dtypes.iloc[1:]))
