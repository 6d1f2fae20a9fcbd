"""The tables that report an ordinal fit."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.messages import MessageLike, format_values, to_message
from pyirtq.core.types import Array, Floats, Ints
from pyirtq.cuts.idm.ordinal_fit import GROUPS, OrdinalFit
from pyirtq.cuts.idm.ordinal_fixed import count_levels
from pyirtq.cuts.idm.ordinal_laplace import SDS, SLOPE, THRESHOLDS
from pyirtq.cuts.idm.ordinal_result import OrdinalModel
from pyirtq.cuts.idm.panel import RatingPanel
from pyirtq.cuts.result import make_cut_table

_SINGULAR_SD = 1e-4
_REASONS: dict[str, MessageLike] = {
    "one_class": "All ratings are on one level.",
    "missing_categories": (
        t"Declare only the levels in use, through `boundaries` or `rating_levels` (the default "
        t"`boundaries` declare five), or merge levels."
    ),
    "constant_est": "All rated items are equally difficult.",
    "separation": "The levels don't overlap in difficulty, so the slope has no finite estimate.",
    "non_finite": "The difficulties or the estimates are too large for floating-point arithmetic.",
    "fit_error": (
        t"The fit diverged: rater and item effects explain the ratings (almost) without error, as "
        t"when all raters agree or each follows exact cut points. Leave an effect out of "
        t"`random_effects`, or use another method."
    ),
    "non_convergence": "The optimizer did not converge.",
    "nonpositive_slope": "The ratings don't increase with difficulty.",
    "ill_conditioned": "The ratings don't determine all parameters.",
}


class OrdinalTables:
    """Builds the result tables of `fit`, the fit to the (raters, items) `stages` of `panel`."""

    def __init__(self, panel: RatingPanel, stages: Ints, fit: OrdinalFit) -> None:
        self.panel, self.stages, self.fit = panel, stages, fit
        optimum = fit.optimum
        self._parameters = optimum.parameters if optimum else np.full(fit.n_levels + 2, np.nan)
        self._thresholds = self._parameters[panel.boundaries.astype(int) - 1]
        self._n_cuts = len(panel.boundaries)
        self._rated = stages > 0
        self._counts = {"rater": self._rated.sum(axis=1), "item": self._rated.sum(axis=0)}
        unavailable = np.full(1, np.nan)
        fitted = [optimum.rater_effects, optimum.item_effects] if optimum else [unavailable] * 2
        self._effects = {
            group: np.where(
                self._counts[group], values if group in fit.random_effects else 0, np.nan
            )
            for group, values in zip(GROUPS, fitted, strict=True)
        }
        self._sds = {
            group: sd
            for group, sd in zip(GROUPS, self._parameters[SDS], strict=True)
            if optimum and group in fit.random_effects
        }
        # The first row of these is the reference, and the others are the raters.
        self._shifts = np.append(0, self._effects["rater"])[:, None]
        slope = self._parameters[SLOPE] if fit.status == "ok" else np.nan
        self.cuts: Floats = fit.center + fit.scale * ((self._thresholds - self._shifts) / slope)
        self._columns = self._make_diagnostic_columns()

    def describe_status(self) -> MessageLike:
        """Return the reason why the fit has no cuts, or an empty string if it has."""
        reason = _REASONS.get(self.fit.status, "")
        if self.fit.status == "missing_categories":
            return t"{self._format_warning()} {reason}"
        return reason

    def is_singular(self) -> bool:
        return any(sd < _SINGULAR_SD for sd in self._sds.values())

    def is_extrapolated(self, per_rater: bool) -> bool:
        """Return whether a reference cut (any cut with `per_rater`) is outside the item range."""
        return bool(self._columns["extrapolated"][: None if per_rater else self._n_cuts].any())

    def tabulate_cut_diagnostics(self) -> pd.DataFrame:
        return pd.DataFrame(self._columns).head(self._n_cuts)

    def tabulate_rater_diagnostics(self) -> pd.DataFrame:
        person = np.repeat(self.panel.ratings.raters, self._n_cuts)
        columns = {name: values[self._n_cuts :] for name, values in self._columns.items()}
        return pd.DataFrame({"person": person} | columns)

    def tabulate_rater_cuts(self) -> pd.DataFrame:
        return make_cut_table(self.cuts[1:], self.panel.cut_labels, self.panel.ratings.raters)

    def tabulate_rater_effects(self) -> pd.DataFrame:
        return self._tabulate_effects("rater", "person", self.panel.ratings.raters)

    def tabulate_item_effects(self) -> pd.DataFrame:
        return self._tabulate_effects("item", "item_id", self.panel.ratings.item_ids)

    def tabulate_variance_components(self) -> pd.DataFrame:
        sds = np.array(list(self._sds.values()))
        sizes = np.array([np.count_nonzero(self._counts[group]) for group in self._sds], dtype=int)
        groups = np.array(list(self._sds), dtype=object)
        columns = {"group": groups, "variance": sds**2, "sd": sds, "n_levels": sizes}
        return pd.DataFrame(columns)

    def tabulate_model_diagnostics(self) -> pd.DataFrame:
        fit = self.fit
        condition = fit.checks.get("condition_number", np.nan)
        row = {
            "status": fit.status,
            "converged": _make_nullable_bools(fit.converged, valid_mask=fit.converged is not None),
            "max_gradient": fit.checks.get("max_gradient", np.nan),
            "max_scaled_gradient": fit.checks.get("max_scaled_gradient", np.nan),
            "hessian_positive_definite": _make_nullable_bools(
                condition < np.inf, valid_mask=condition > 0
            ),
            "condition_number": condition,
            "singular": _make_nullable_bools(
                self.is_singular(), valid_mask=fit.optimum is not None
            ),
            "warning": self._format_warning(),
            "est_center": fit.center,
            "est_scale": fit.scale,
            "n_ratings": self._counts["rater"].sum(),
            "n_items": np.count_nonzero(self._counts["item"]),
            "n_raters": np.count_nonzero(self._counts["rater"]),
        }
        return pd.DataFrame(row)

    def make_model(self) -> OrdinalModel | None:
        optimum = self.fit.optimum
        if optimum is None:
            return None
        threshold_names = [f"{level}|{level + 1}" for level in range(1, self.fit.n_levels)]
        names = pd.Index([*threshold_names, "difficulty", *(f"sd_{group}" for group in GROUPS)])
        free = names.take(optimum.free)
        return OrdinalModel(
            alpha=pd.Series(optimum.parameters[THRESHOLDS], names[THRESHOLDS]),
            beta=float(optimum.parameters[SLOPE]),
            sd=pd.Series(np.array(list(self._sds.values())), list(self._sds)),
            logLik=optimum.log_likelihood,
            gradient=pd.Series(optimum.gradient[optimum.free], free),
            Hessian=pd.DataFrame(optimum.hessian[np.ix_(optimum.free, optimum.free)], free, free),
            est_center=self.fit.center,
            est_scale=self.fit.scale,
        )

    def _format_warning(self) -> str:
        """Return the `warning` column, which R fills for only two statuses."""
        if self.fit.status != "missing_categories":
            return str(to_message(_REASONS["fit_error"])) if self.fit.status == "fit_error" else ""
        unused = format_values(
            np.setdiff1d(np.arange(1, self.fit.n_levels + 1), self.stages), maximum=100
        )
        return f"Unobserved rating levels: {unused}. Categories were not collapsed."

    def _tabulate_effects(self, group: str, id_column: str, ids: Array) -> pd.DataFrame:
        order = np.argsort(ids)
        effects, counts = self._effects[group][order], self._counts[group][order]
        return pd.DataFrame({id_column: ids[order], "effect": effects, "n": counts})

    def _make_diagnostic_columns(self) -> dict[str, Any]:
        """Return the diagnostics columns, with a row per element of `cuts`."""
        fit, cuts, boundaries = self.fit, self.cuts, self.panel.boundaries
        rated, est = np.vstack([self._counts["item"] > 0, self._rated]), self.panel.ratings.est
        min_est = np.fmin.reduce(np.where(rated, est, np.nan), axis=1, keepdims=True)
        max_est = np.fmax.reduce(np.where(rated, est, np.nan), axis=1, keepdims=True)
        level_counts = count_levels(self.stages.T[None], fit.n_levels)[0].T
        cumulative_counts = np.vstack([level_counts.sum(axis=0), level_counts]).cumsum(axis=1)
        n, n_lower = cumulative_counts[:, -1:], cumulative_counts[:, boundaries.astype(int) - 1]
        slope = self._parameters[SLOPE] / fit.scale

        columns = {
            "cut_name": np.array(self.panel.cut_labels, dtype=object),
            "boundary": boundaries,
            "cut": cuts,
            "n": n,
            "n_lower": n_lower,
            "n_upper": n - n_lower,
            "min_est": min_est,
            "max_est": max_est,
            "threshold": self._thresholds,
            "intercept": self._shifts - self._thresholds - slope * fit.center,
            "slope": slope,
            "rater_effect": self._shifts,
            "converged": bool(fit.converged),
            "extrapolated": (cuts < min_est) | (cuts > max_est),
            "status": np.array(["no_data", fit.status], dtype=object)[np.sign(n)],
            "warning": np.array(self._format_warning(), dtype=object),
        }
        table: dict[str, Any] = {
            name: np.full(cuts.shape, values).ravel() for name, values in columns.items()
        }
        has_convergence = np.full(cuts.size, fit.converged is not None)
        return table | {
            "converged": _make_nullable_bools(table["converged"], has_convergence),
            "extrapolated": _make_nullable_bools(table["extrapolated"], ~np.isnan(cuts)),
        }


def _make_nullable_bools(values: Any, valid_mask: Any) -> pd.arrays.BooleanArray:
    return pd.arrays.BooleanArray(np.ravel(values).astype(bool), ~np.ravel(valid_mask))
