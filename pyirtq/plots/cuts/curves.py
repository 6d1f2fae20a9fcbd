"""The layers of `plotCutsIDM` for the logistic methods: observed proportions and curves."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from plotnine import aes, geom_label, geom_segment, scale_linetype_manual
from scipy.special import expit

from pyirtq.core.types import Floats, Ints
from pyirtq.cuts.idm.mapt_fit import make_boundary_indicators
from pyirtq.cuts.idm.result import LogisticCuts
from pyirtq.plots._plotnine.panel_geoms import geom_panel_dots, geom_panel_hlines, geom_panel_paths
from pyirtq.plots.cuts.facet_layout import (
    RATINGS,
    RESIDUALS,
    LayerOptions,
    LayerSpec,
    assign_facet_row,
)

_CURVE_POINTS = 151
_INSIDE, _OUTSIDE = "Within the items", "Beyond the items"


@dataclass(frozen=True, eq=False)
class _FittedCurves:
    """The F curves, one per panel and cut. A curve without a cut is NaN."""

    panel: pd.Categorical
    cut_name: pd.Categorical
    cut: Floats
    slope: Floats
    min_est: Floats
    max_est: Floats
    n_rater_panels: int

    @classmethod
    def from_result(cls, result: LogisticCuts, cuts: pd.DataFrame, options: LayerOptions) -> Self:
        """Return the curves of `result` for the rows of `cuts`, which may omit the aggregate."""
        by_rater = result["diagnostics_per_person"] if options.raters else None
        tables = [table for table in (by_rater, result["cut_diagnostics"]) if table is not None]
        slope, min_est, max_est = (
            np.concatenate([table[name].to_numpy(dtype=float) for table in tables])[: len(cuts)]
            for name in ("slope", "min_est", "max_est")
        )
        panel, cut_name = (pd.Categorical(cuts[name]) for name in ("panel", "cut_name"))
        n_rater_panels = 0 if by_rater is None else len(by_rater) // len(cut_name.categories)
        cut = cuts["cut"].to_numpy()
        return cls(panel, cut_name, cut, slope, min_est, max_est, n_rater_panels)

    def compute_probability(self, fit: Ints, est: Floats) -> Floats:
        return np.asarray(expit(self.slope[fit] * (est - self.cut[fit])))

    def make_layer_data(self, fit: Ints, **columns: Any) -> pd.DataFrame:
        """Return `columns` with the panel and the cut name of each curve index in `fit`."""
        labels = {"panel": self.panel.take(fit), "cut_name": self.cut_name.take(fit)}
        return assign_facet_row(pd.DataFrame(labels | columns, copy=False))


def make_curve_spec(
    result: LogisticCuts,
    cuts: pd.DataFrame,
    options: LayerOptions,
    x_limits: tuple[float, float],
    residual_title: str,
) -> LayerSpec:
    """Return the layers of `result` for the panel table `cuts`."""
    fits = _FittedCurves.from_result(result, cuts, options)
    valid_fits = np.flatnonzero(np.isfinite(fits.cut))
    proportions = _tabulate_proportions(result, fits)
    layers: list[Any] = [
        geom_panel_hlines(
            aes(yintercept="y"),
            assign_facet_row(pd.DataFrame({"y": [0.5]})),
            linetype="dashed",
            color="#8C8C8C",
        )
    ]
    if options.raw:
        mapping = aes("est", "proportion", color="cut_name")
        layers.append(geom_panel_dots(mapping, proportions, alpha=0.4, size=1.2, show_legend=False))
    if len(valid_fits):
        layers += _make_curve_layers(fits, valid_fits, x_limits)
    if len(empty := np.setdiff1d(fits.panel.codes, fits.panel.codes[valid_fits])):
        panels = pd.Categorical.from_codes(empty, dtype=fits.panel.dtype)
        notice = assign_facet_row(pd.DataFrame({"panel": panels, "x": np.mean(x_limits), "y": 0.5}))
        layers.append(
            geom_label(
                aes("x", "y"), notice, label="No valid cut", color="#4D4D4D", size=9, label_size=0
            )
        )
    if options.residuals and len(valid_fits):
        residuals = assign_facet_row(proportions.dropna(subset="residual"), RESIDUALS)
        mapping = aes(x="est", xend="est", y=0, yend="residual", color="cut_name")
        layers.append(geom_segment(mapping, residuals, size=0.4, alpha=0.7, show_legend=False))
    breaks = np.linspace(-1, 1, 5) if options.residuals else np.linspace(0, 1, 5)
    return LayerSpec(
        layers=layers,
        y_limits=(0, 1),
        residual_limits=(-1, 1),
        y_title="P(rating > boundary)"
        + (f" / {residual_title.lower()}" if options.residuals else ""),
        y_breaks=breaks,
        y_labels=[f"{value:.2f}" for value in breaks],
        row_titles={RATINGS: "Probability", RESIDUALS: residual_title},
    )


def _tabulate_proportions(result: LogisticCuts, fits: _FittedCurves) -> pd.DataFrame:
    """Return the proportion of ratings above each boundary per difficulty, and its residual."""
    ratings = result.get_ratings()
    est, starts = np.unique(ratings.est, return_index=True)
    has_rater = fits.panel.categories.to_numpy()[:, None] == ratings.raters
    has_rater[fits.n_rater_panels :] = True
    above, rated = (
        np.add.reduceat(np.einsum("pr,rki->pki", has_rater, counts), starts, axis=2)
        for counts in make_boundary_indicators(ratings.stages, result["boundaries"])
    )
    proportions = (above / rated).reshape(-1, len(est))
    fit, item = np.nonzero(~np.isnan(proportions))
    proportion = proportions[fit, item]
    return fits.make_layer_data(
        fit,
        est=est[item],
        proportion=proportion,
        residual=proportion - fits.compute_probability(fit, est[item]),
    )


def _make_curve_layers(
    fits: _FittedCurves, valid_fits: Ints, x_limits: tuple[float, float]
) -> list[Any]:
    """Return the curves `valid_fits`, solid within the panel's items and dotted outside them."""
    edges = np.broadcast_arrays(
        x_limits[0], fits.min_est[valid_fits], fits.max_est[valid_fits], x_limits[1]
    )
    segment, curve = np.nonzero(np.diff(edges, axis=0) > 0)
    start, end = np.array(edges)[[segment, segment + 1], curve]
    fit = valid_fits[curve]
    # A steep curve needs additional points around its cut.
    transition_points = fits.cut[fit] + np.linspace(-6, 6, 25)[:, None] / fits.slope[fit]
    est = np.sort(
        np.vstack(
            [np.linspace(start, end, _CURVE_POINTS), np.clip(transition_points, start, end)]
        ).T
    )
    segment, fit = segment.repeat(est.shape[1]), fit.repeat(est.shape[1])
    curves = fits.make_layer_data(
        fit,
        est=est.ravel(),
        probability=fits.compute_probability(fit, est.ravel()),
        model_range=pd.Categorical.from_codes(segment % 2, pd.Index([_OUTSIDE, _INSIDE])),
        line=3 * fits.cut_name.codes[fit].astype(int) + segment,
    )
    mapping = aes("est", "probability", color="cut_name", linetype="model_range", group="line")
    return [
        geom_panel_paths(mapping, curves, size=0.8, show_legend={"color": False}),
        scale_linetype_manual(
            name="Model range",
            values=["solid", "dotted"],
            limits=[_INSIDE, _OUTSIDE],
            guide="legend" if (segment != 1).any() else None,
        ),
    ]
