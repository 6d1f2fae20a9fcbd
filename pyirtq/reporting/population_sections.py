"""The report's section on population results."""

import functools

import numpy as np
import pandas as pd

from pyirtq.population.latent_regression import LatentRegression
from pyirtq.population.shares import PopulationShares
from pyirtq.reporting.builder import CRITICAL_Z, Heading, ReportBuilder, choose_decimals
from pyirtq.reporting.impact_sections import find_level_names
from pyirtq.workflows.population import PopulationAnalysis

_HEADING: Heading = "Population results"
_MAX_PLOTTED_GROUPS = 12
_MAX_DIFFERENCE_ROWS = 60


def add_population_analysis(analysis: PopulationAnalysis, builder: ReportBuilder) -> None:
    """Add the distributions, the percentages per level and the regression."""
    names = builder.get_level_names(analysis.cuts.index)
    builder.facts.setdefault("Examinees", f"{analysis.regression.n_examinees:,}")
    builder.facts.setdefault("Items", f"{len(analysis.par_est):,}")
    if len(analysis.shares.moments) <= _MAX_PLOTTED_GROUPS:
        decimals = choose_decimals(analysis.cuts) - 1
        make_plot = functools.partial(
            analysis.plot, cut_labels=names[1:], cut_value_digits=decimals
        )
        builder.add_figure(_HEADING, "Distributions and levels", make_plot)
    add_population_shares(analysis.shares, builder, names)
    add_latent_regression(analysis.regression, builder)


def add_population_shares(
    shares: PopulationShares, builder: ReportBuilder, level_names: list[str] | None = None
) -> None:
    """Add each group's percentage per level and moments, and the differences between groups."""
    percentages = shares.percentages
    bounds = np.unique(percentages["lower"][np.isfinite(percentages["lower"])])
    level_names = level_names or find_level_names(
        builder, lambda cuts: np.array_equal(cuts, bounds), percentages["interval"].max()
    )
    names = dict(enumerate(level_names, 1))
    rows = percentages.assign(interval=percentages["interval"].map(names))
    rows = rows.replace({"lower": -np.inf, "upper": np.inf}, np.nan)
    labels = {"panel": "Cuts of", "population": "Group", "interval": "Level", "lower": "From"}
    labels |= {"upper": "Below", "percentage": "%", "se": "SE, % points"}
    note = (
        "Estimated from plausible values, so these describe groups and classify no examinee. "
        f"Sampling design of the standard errors: {shares.design or 'not recorded'}."
    )
    builder.add_table(_HEADING, "Percentage per level", rows, labels, note)
    labels = {"population": "Group", "mean": "Mean", "se": "SE(mean)", "sd": "SD"}
    builder.add_table(_HEADING, "Mean and SD", shares.moments, labels | {"sd_se": "SE(SD)"})

    if (differences := shares.differences) is not None and len(differences):
        moments = differences["statistic"].astype(str).replace({"mean": "Mean", "sd": "SD"})
        levels = differences["interval"].astype(object).map(names.get)
        rows = differences.assign(statistic=("% in " + levels.astype("str")).fillna(moments))
        labels = {"panel": "Cuts of", "population": "Group", "reference": "Minus"}
        labels |= {"statistic": "Statistic", "difference": "Difference", "se": "SE"}
        is_significant = differences["difference"].abs() > CRITICAL_Z * differences["se"]
        title, note = "Differences between groups", "Marked: significant at the level 0.05."
        builder.add_table(_HEADING, title, rows, labels, note, is_significant, _MAX_DIFFERENCE_ROWS)


def add_latent_regression(regression: LatentRegression, builder: ReportBuilder) -> None:
    """Add the coefficients of the regression of ability on the background variables."""
    if not regression.converged:
        finding = f"It stopped after {regression.n_iterations} iterations without converging."
        builder.add_decision("Latent regression", finding, "Use fewer covariates?")
    note = (
        f"On the ability scale. The covariates explain {regression.r_squared:.1%} of the variance, "
        f"and the residual variance is {regression.residual_variance:.3f}."
    )
    rows = regression.coefficients.rename_axis("term").reset_index()
    labels = {"term": "Term", "estimate": "Estimate", "se": "SE"}
    builder.add_table(_HEADING, "Latent regression", rows, labels, note)


def add_plausible_values(table: pd.DataFrame, builder: ReportBuilder) -> None:
    """Add the unweighted mean and SD of each plausible value."""
    values = table.filter(regex=r"^PV\d+$")
    rows = values.agg(["count", "mean", "std"]).T.reset_index()
    labels = {"index": "Value", "count": "Examinees", "mean": "Mean", "std": "SD"}
    builder.add_table(_HEADING, "Plausible values", rows, labels, "Unweighted.")
