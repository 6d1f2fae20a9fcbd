"""The result of `link`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_int
from pyirtq.core.printing import format_table
from pyirtq.irt.parse import ABILITY_MOMENTS, Linked
from pyirtq.irt.quadrature import Quadrature


class Link(Linked):
    """The result of `link`, which `cut_impact`, `score_table` and `est_score` take as `x`.

    Attributes
    ----------
    A, B : float
        The linking constants: θ_base = A θ_new + B.
    se_A, se_B : float
        Their standard errors.
    errors : pandas.DataFrame
        constant, estimate, se, and its sources: se_sampling (from the covariances of the fits;
        NaN for tables) and se_jackknife (over the anchors; NaN with fewer than three).
    rescaled : pandas.DataFrame
        All items of `new` on the base scale. Its `attrs` hold `D` and `ability_moments`.
    population : pandas.DataFrame
        mean and sd of the new group's abilities on the base scale.
    anchors : pandas.DataFrame
        id, a_base, a_new, b_base and b_new (mean thresholds; those of `new` after rescaling),
        displacement (b_new − b_base), rmsd (the weighted distance of the two item characteristic
        curves, divided by the maximum item score), flag, se (of the displacement; NaN for tables)
        and removed (from the link, by `purify` or for lack of a finite estimate).
    steps : pandas.DataFrame
        A row per estimate of the constants: n_anchors, A, B, and the id (removed) and
        displacement of the anchor that was removed next.
    weights : pandas.DataFrame
        The nodes and weights at which the curves were compared.
    method, crit_displacement, D
        The arguments of the call.
    """

    A: float
    B: float
    method: str
    rescaled: pd.DataFrame
    anchors: pd.DataFrame
    weights: pd.DataFrame
    crit_displacement: float
    D: float
    se_A: float
    se_B: float
    errors: pd.DataFrame
    population: pd.DataFrame
    steps: pd.DataFrame

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        # A file of an earlier version has no errors, and was linked without `purify`.
        defaults = {
            "se_A": np.nan,
            "se_B": np.nan,
            "population": pd.DataFrame({"mean": [components["B"]], "sd": components["A"]}),
        }
        result = super().from_r({**defaults, **components})
        if "removed" not in result.anchors:
            result.anchors[["se", "removed"]] = np.nan, False
        result.rescaled.attrs |= {
            "D": result.D,
            ABILITY_MOMENTS: result.population.iloc[0].tolist(),
        }
        return result

    def to_string(self, digits: int = 3) -> str:
        """Format the constants, the grid and the anchors, rounded to `digits` decimals."""
        decimals = check_int(digits, "digits", maximum=22)
        grid = Quadrature(self.weights["theta"].to_numpy(), self.weights["weight"].to_numpy())
        usage = "rmsd only" if self.method.startswith("mean") else "the match and rmsd"
        anchors, (mean, sd) = self.anchors, self.population.iloc[0]
        removed_ids = anchors["id"][anchors["removed"]].tolist()
        has_covariance = anchors["se"].notna().any()
        sources = "examinees and anchors" if has_covariance else "anchors only"
        unused_columns = ["se"] * (not has_covariance) + ["removed"] * (not removed_ids)
        lines = [
            f"Linking by {self.method} on {len(anchors) - len(removed_ids)} anchor item(s), "
            f"D = {self.D:g}",
            f" theta_base = A * theta_new + B, with A = {self.A:.6g} and B = {self.B:.6g}",
            f" Standard errors (sampling of {sources}): {self.se_A:.{decimals}f} for A, "
            f"{self.se_B:.{decimals}f} for B",
            f" New group on the base scale: mean {mean:z.{decimals}f}, SD {sd:.{decimals}f}",
            f" Grid on the base scale (for {usage}): {len(grid.nodes)} nodes from "
            f"{grid.nodes.min():.4g} to {grid.nodes.max():.4g}, whose weights have mean "
            f"{round(grid.mean, 3) + 0:g} and SD {round(grid.variance**0.5, 3):g}",
            f" Anchors displaced by more than {self.crit_displacement:g}: {anchors['flag'].sum()}",
            *([f" Removed from the link: {', '.join(removed_ids)}"] if removed_ids else []),
            "",
            format_table(anchors.drop(columns=unused_columns).round(decimals), gap=2),
        ]
        return "\n".join(lines)
