"""The report's sections on calibration, linking and the comparison with R."""

import functools

import numpy as np
import pandas as pd
lazy from plotnine import ggplot

from pyirtq.calibration.results import EstIrt, EstItem, EstMg
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.irt.item_table import is_dichotomous
from pyirtq.irt.locations import compute_item_locations
from pyirtq.linking.result import Link
from pyirtq.parity.comparison import Comparison
from pyirtq.parity.diagnosis import AGREES
from pyirtq.parity.script_comparison import ScriptComparison
from pyirtq.population.latent_regression import draw_plausible_values, fit_latent_regression
from pyirtq.reporting.builder import CRITICAL_Z, ReportBuilder
from pyirtq.reporting.impact_sections import find_ability_cuts
from pyirtq.workflows.calibration import ModelChoice
lazy from pyirtq.plots.population.wright_map import plotWrightMap

_MAX_PARAMETER_SE = 1.0
_MAX_WRIGHT_ITEMS = 200
_WRIGHT_VALUE_COUNT = 10_000
_WRIGHT_MARGIN = 1.5
_FIT_LABELS = frozendict(
    {
        "model": "Model",
        "ncase": "Examinees",
        "scale.D": "D",
        "niter": "EM cycles",
        "loglikelihood": "Log-likelihood",
        "aic": "AIC",
        "bic": "BIC",
        "npar": "Parameters",
        "chi_square": "χ² against the row above",
        "df": "df",
        "p": "p",
        "note": "Note",
    }
)


def add_model_choice(choice: ModelChoice, builder: ReportBuilder) -> None:
    """Add the comparison of the candidate models."""
    builder.add_table("Calibration", "Choice of model", choice.table, _FIT_LABELS, choice.reason)


def add_fit_comparison(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the table of `compare_fits`."""
    builder.add_table("Calibration", "Comparison of models", table, _FIT_LABELS)


def add_calibration(fit: EstIrt | EstMg | EstItem, builder: ReportBuilder) -> None:
    """Add the fit statistics and item parameters, and flag non-convergence and poor estimates."""
    statistics = {key: fit[key] for key in _FIT_LABELS if key in fit}
    if isinstance(fit, EstMg):
        statistics |= {key: fit[key]["overall"] for key in ("ncase", "loglikelihood")}
    status = fit.convergence if isinstance(fit, EstItem) else f"{fit.test_1} {fit.test_2}"
    # irtQ's wording for a regular maximum would read as a warning.
    status = status.replace("Solution is a possible local maximum.", "")
    builder.add_table("Calibration", "Model", pd.DataFrame([statistics]), _FIT_LABELS, status)
    if isinstance(fit, EstMg):
        groups = pd.DataFrame({name: moments.iloc[0] for name, moments in fit.group_par.items()})
        labels = {"index": "Group", "mu": "Mean", "sigma": "SD"}
        builder.add_table("Calibration", "Abilities by group", groups.T.reset_index(), labels)
    if not isinstance(fit, EstItem) and fit.maxpar_diff > fit.Etol and fit.fipc_method != "OEM":
        finding = f"It stopped after {fit.niter} cycles without converging."
        builder.add_decision("Calibration", finding, "Run it longer, or simplify the model?")
    _add_item_parameters(
        fit.estimates.overall if isinstance(fit, EstMg) else fit.estimates, builder
    )
    if isinstance(fit, EstIrt) and fit.data is not None:
        note = (
            "Examinees and items on the ability scale. An examinee has a 50% chance, apart from "
            "guessing, on the items at their height. Few items near a cut make decisions less sure."
        )
        make_plot = functools.partial(_plot_wright_map, fit, find_ability_cuts(builder))
        builder.add_figure("Calibration", "Wright map", make_plot, note)


def _plot_wright_map(fit: EstIrt, cuts: pd.Series[float] | None) -> ggplot:
    if len(fit.par_est) > _MAX_WRIGHT_ITEMS:
        raise InputError(t"The report draws a Wright map of at most {_MAX_WRIGHT_ITEMS} items.")
    regression = fit_latent_regression(fit)
    draw_count = int(np.clip(_WRIGHT_VALUE_COUNT // regression.n_examinees, 1, 10))
    values = draw_plausible_values(regression, n_draws=draw_count, seed=1)
    # One item with a slope near 0 can lie so far out that it would flatten the map.
    abilities = values.to_numpy()
    lower, upper = np.nanmin(abilities) - _WRIGHT_MARGIN, np.nanmax(abilities) + _WRIGHT_MARGIN
    locations = compute_item_locations(fit)
    outliers = locations["item"][~locations["location"].between(lower, upper)].unique()
    return plotWrightMap(
        fit,
        values,
        pv_cols=list(values),
        score_label="Ability (θ)",
        person_label="Examinees",
        cuts=cuts,
        cut_labels=None if cuts is None else list(cuts.index),
        cut_value_digits=2,
        cut_value_size=3.4,
        score_limits=(lower, upper) if len(outliers) else None,
        title=f"Beyond the map: {format_values(outliers)}" if len(outliers) else None,
    )


def _add_item_parameters(estimates: pd.DataFrame, builder: ReportBuilder) -> None:
    is_negative = estimates["par.1"] <= 0
    is_imprecise = (estimates.filter(regex=r"^se\.") > _MAX_PARAMETER_SE).any(axis=1)
    upper_limits = estimates["par.1"] + CRITICAL_Z * estimates["se.1"].astype(float).fillna(0)
    builder.flag_items(estimates["id"], np.where(upper_limits <= 0, "negative slope", ""))

    names = ["a", "b", "g"]
    if not is_dichotomous(estimates["model"].to_numpy()).all():
        names = ["a", "b or b1", "g or b2", *(f"b{step}" for step in range(3, estimates.shape[1]))]
    labels = {"id": "Item", "model": "Model"}
    for number, name in enumerate(names, start=1):
        labels |= {f"par.{number}": name, f"se.{number}": f"SE({name})"}
    note = (
        "a is the slope, b the difficulty and g the chance of guessing. "
        f"Marked: a slope of 0 or less, or a standard error above {_MAX_PARAMETER_SE:g}."
    )
    rows = estimates.dropna(axis=1, how="all")
    builder.add_table(
        "Calibration", "Item parameters", rows, labels, note, is_negative | is_imprecise
    )


def add_linking(result: Link, builder: ReportBuilder) -> None:
    """Add the linking constants and each anchor's drift, and flag the drifted anchors."""
    anchors = result.anchors
    is_noise = anchors["displacement"].abs() < CRITICAL_Z * anchors["se"].astype(float)
    has_drifted = anchors["removed"] | (anchors["flag"] & ~is_noise)
    for row in anchors[has_drifted].to_dict("records"):
        direction = "harder" if row["displacement"] > 0 else "easier"
        finding = (
            f"drift as an anchor: {abs(row['displacement']):.2f} logits {direction} than before"
        )
        finding += ", so the link omits it" if row["removed"] else ""
        builder.flag_item(row["id"], finding, "Retire it as an anchor?")

    mean, sd = result.population.iloc[0][["mean", "sd"]]
    constants = {"Method": result.method, "Anchors used": (~anchors["removed"]).sum()}
    constants |= {"A": result.A, "SE(A)": result.se_A, "B": result.B, "SE(B)": result.se_B}
    note = (
        "θ on the base scale = A × θ on the new + B. By this link, the new examinees have the "
        f"mean {mean:z.2f} and the SD {sd:.2f} on the base scale."
    )
    builder.add_table("Linking", "Linking constants", pd.DataFrame([constants]), note=note)
    note = (
        f"{has_drifted.sum()} of {len(anchors)} anchors have drifted: their difficulty changed by "
        f"more than {result.crit_displacement:g}, and not by chance. Negative means easier now."
    )
    builder.add_figure("Linking", "Drift of the anchors", result.plot, note)
    labels = {"id": "Anchor", "b_base": "b, base", "b_new": "b, new, rescaled"}
    labels |= {"displacement": "Displacement", "se": "SE", "rmsd": "RMSD of the curves"}
    labels |= {"removed": "Removed"}
    builder.add_table("Linking", "Anchors", anchors, labels, highlighted=has_drifted)


def add_equating(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the base form's equivalent of each raw score."""
    labels = {"sum.score": "Raw score, new form", "theta": "θ"}
    labels |= {"equated.score": "Equivalent on the base form"}
    labels |= {"true.score": "Base form, by true score"}
    labels |= {"observed.score": "Base form, by observed score"}
    builder.add_table("Linking", "Equated scores", table, labels)


def add_comparison(result: Comparison | ScriptComparison, builder: ReportBuilder) -> None:
    """Add the components or calls that differ from R's."""
    if not result.agrees:
        builder.add_decision("Comparison with R", result.verdict, "Accept the difference?")
    differences = result.table[result.table["verdict"] != AGREES]
    labels = {"line": "Line", "function": "Function", "component": "Component"}
    labels |= {"verdict": "Verdict", "where": "Where", "cause": "Cause"}
    note = f"{result.subject}: {result.verdict}"
    builder.add_table("Comparison with R", "Differences from R", differences, labels, note)
