"""An item's raw and standardized residuals."""

import textwrap
from typing import Any, Literal

import numpy as np
import pandas as pd
import plotnine as p9
from scipy.special import ndtri

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_bool,
    check_choice,
    check_float,
    check_int,
    check_interval,
    check_positions,
    check_str,
    to_str_list,
)
from pyirtq.core.errors import InputError
from pyirtq.core.printing import format_table
from pyirtq.core.types import Array, Floats, VectorLike
from pyirtq.diagnostics.irtfit import IrtFit
from pyirtq.irt.item_table import read_item_table
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots._plotnine.panels import facet_panel_grid, facet_panels
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.style import MAX_FIGURE_INCHES, make_default_theme

_AXES = {"icc": "Probability", "sr": "Standardized Residual"}
_TITLES = {"icc": "Raw Residuals", "sr": "Standardized Residuals"}
_COLORS = {"within": "blue", "beyond": "red"}
_SHAPES = {"within": "x", "beyond": "o", "above": "^", "below": "v"}
_CURVE_POINTS = 201
_CHARACTERS_PER_INCH_AT_ONE_POINT = 115


@plot_result.register(IrtFit)
@public
def plot_irtfit(
    x: IrtFit,
    item_loc: int | None = None,
    type: Literal["both", "icc", "sr"] = "both",
    ci_method: Literal["wald", "wilson", "wilson.cr"] = "wald",
    show_table: bool = True,
    layout_col: int = 2,
    xlab_text: str | None = None,
    ylab_text: VectorLike = None,
    main_text: VectorLike = None,
    lab_size: float = 15,
    main_size: float = 15,
    axis_size: float = 15,
    line_size: float = 1,
    point_size: float = 2.5,
    strip_size: float = 12,
    ylim_icc: VectorLike = (0, 1),
    ylim_sr_adjust: bool = False,
    ylim_sr: VectorLike = (-4, 4),
) -> p9.ggplot:
    """Draw one item's observed proportions on its curves, its standardized residuals, or both.

    Parameters
    ----------
    x : IrtFit
    item_loc : int
        The item's row in `x.fit_stat`, from 1.
    type : {"both", "icc", "sr"}
        "both" puts each category's residuals below its curve.
    ci_method : {"wald", "wilson", "wilson.cr"}
        The two-sided interval around a proportion; "wilson.cr" corrects for continuity.
    show_table : bool
        Also print the item's contingency table.
    layout_col : int
        Columns of category panels, unless `type` is "both".
    xlab_text, ylab_text, main_text : str, optional
        With "both", the last two may be pairs.
    lab_size, main_size, axis_size, line_size, point_size, strip_size : float
        The sizes of the axis titles, title, tick labels, curves, points and panel titles.
    ylim_icc, ylim_sr : pair
        The vertical limits. A residual outside them is drawn as a triangle on the limit.
    ylim_sr_adjust : bool
        Choose limits that include all standardized residuals.
    """
    item = _parse_item_loc(item_loc, len(x.item_df))
    kind = check_choice(type, "type", ("both", "icc", "sr"))
    panel_rows = list(_AXES) if kind == "both" else [kind]
    method = check_choice(ci_method, "ci_method", ("wald", "wilson", "wilson.cr"))
    limits = {
        "icc": check_interval(ylim_icc, "ylim_icc"),
        "sr": check_interval(ylim_sr, "ylim_sr"),
    }
    sizes = {"lab": lab_size, "main": main_size, "axis": axis_size, "strip": strip_size}
    sizes |= {"line": line_size, "point": point_size}
    size = {key: check_float(value, f"{key}_size", above=0) for key, value in sizes.items()}
    n_columns = check_int(layout_col, "layout_col", minimum=1)
    axes = _complete_labels(ylab_text, "ylab_text", [_AXES[panel_row] for panel_row in panel_rows])
    subject = " and ".join(_TITLES[panel_row] for panel_row in panel_rows)
    title = f"{subject}: {x.item_df['id'].iloc[item]}"
    table = list(x.contingency_plot.values())[item]
    residuals = _reshape_table(table, int(x.item_df["cats"].iloc[item]))
    if check_bool(ylim_sr_adjust, "ylim_sr_adjust"):
        magnitudes = residuals["std.rsd"].abs().to_numpy()
        axis_limit = np.round(magnitudes[np.isfinite(magnitudes)].max(initial=0) + 1)
        limits["sr"] = (-axis_limit, axis_limit)
    if check_bool(show_table, "show_table"):
        print(format_table(table, row_names=True))

    plot = Plot(mapping=p9.aes("theta", "y"))
    if "icc" in panel_rows:
        plot += _make_raw_layers(x, item, residuals, method, limits["icc"], size)
    if "sr" in panel_rows:
        plot += _make_standardized_layers(
            residuals, x.ancillary["overSR"], limits["sr"], size["point"]
        )
    for panel_row in panel_rows:
        corners = pd.DataFrame(
            {"theta": x.ancillary["range.score"], "y": limits[panel_row], "panel_row": panel_row}
        )
        plot += p9.geom_blank(data=corners)
    facets, figure_size = _make_facets(
        dict(zip(panel_rows, axes, strict=True)), residuals["score"].nunique(), n_columns
    )
    titles = [title] if main_text is None else to_str_list(main_text, "main_text")
    width = max(int(_CHARACTERS_PER_INCH_AT_ONE_POINT * figure_size[0] / size["main"]), 1)
    labels = p9.labs(
        title="\n".join(textwrap.fill(line, width) for text in titles for line in text.split("\n")),
        x="θ" if xlab_text is None else check_str(xlab_text, "xlab_text"),
        y="" if kind == "both" else axes[0],
    )
    plot += [facets, labels, _make_theme(size, figure_size)]
    return plot


def _parse_item_loc(item_loc: VectorLike, n_items: int) -> int:
    indices = check_positions(item_loc, "item_loc", n_items)
    if len(indices) != 1:
        raise InputError(t"`item_loc` must name one item: its row in `fit_stat`, 1 to {n_items}.")
    return int(indices[0])


def _complete_labels(value: VectorLike, name: str, defaults: list[str]) -> list[str]:
    """Return the labels in `value`, completed from `defaults`."""
    texts = [] if value is None else to_str_list(value, name)
    return [*texts, *defaults[len(texts) :]][: len(defaults)]


def _get_displayed_scores(cats: int) -> range:
    # A dichotomous item's score 0 mirrors its score 1.
    return range(cats == 2, cats)


def _make_score_panels(cats: int, rows_per_panel: int) -> pd.Categorical:
    names = [f"Score: {score}" for score in _get_displayed_scores(cats)]
    return pd.Categorical(np.repeat(names, rows_per_panel), names)


def _reshape_table(table: pd.DataFrame, cats: int) -> pd.DataFrame:
    """Return the contingency `table` with a row per group and displayed category."""
    scores = _get_displayed_scores(cats)
    by_category = {
        name: np.concatenate([table[f"{name}.{score}"] for score in scores])
        for name in ("obs.prop", "se", "std.rsd")
    }
    theta, total = (np.tile(table[name], len(scores)) for name in ("point", "total"))
    panels = _make_score_panels(cats, len(table))
    return pd.DataFrame({"score": panels, "theta": theta, "total": total, **by_category})


def _make_raw_layers(
    fit: IrtFit,
    item: int,
    residuals: pd.DataFrame,
    method: str,
    limits: tuple[float, float],
    size: dict[str, float],
) -> list[Any]:
    bank = read_item_table(fit.item_df.iloc[[item]], fit.ancillary["scale.D"])
    cats = int(bank.cats[0])
    min_theta, max_theta = fit.ancillary["range.score"]
    theta = np.linspace(min_theta, max_theta, _CURVE_POINTS)
    prob = bank.compute_probabilities(theta)[_get_displayed_scores(cats)]
    curves = pd.DataFrame(
        {
            "score": _make_score_panels(cats, len(theta)),
            "theta": np.tile(theta, len(prob)),
            "y": prob.ravel(),
            "panel_row": "icc",
        }
    )
    proportion, total, se = residuals[["obs.prop", "total", "se"]].to_numpy().T
    lower, upper = compute_proportion_interval(
        proportion, total, se, method, fit.ancillary["alpha"]
    ).clip(*limits)
    points = residuals.assign(y=proportion, lower=lower, upper=upper, panel_row="icc")
    return [
        p9.geom_line(data=curves[curves["y"].between(*limits)], color="blue", size=size["line"]),
        p9.geom_linerange(
            p9.aes("theta", ymin="lower", ymax="upper"), points, inherit_aes=False, size=0.7
        ),
        p9.geom_point(
            data=points[points["y"].between(*limits)],
            shape="x",
            color="red",
            size=size["point"],
            stroke=1,
        ),
    ]


def compute_proportion_interval(
    proportion: Floats, total: Array, se: Floats, method: str, alpha: float
) -> Floats:
    """Return the (2, groups) lower and upper confidence limits of `proportion`."""
    z, side = -ndtri(alpha / 2), np.array([[-1], [1]])
    if method == "wald":
        return np.asarray(proportion + side * z * se).clip(0, 1)
    # As in R's prop.test, the correction shrinks for a count near half of the group.
    correction = np.minimum(0.5 / total, abs(proportion - 0.5)) if method == "wilson.cr" else 0
    start, shrinkage = np.clip(proportion + side * correction, 0, 1), z**2 / (2 * total)
    spread = z * np.sqrt((start * (1 - start) + shrinkage / 2) / total)
    return np.asarray((start + shrinkage + side * spread) / (1 + 2 * shrinkage)).clip(0, 1)


def _make_standardized_layers(
    residuals: pd.DataFrame, over_sr: float, limits: tuple[float, float], point_size: float
) -> list[Any]:
    residuals = residuals.dropna(subset="std.rsd")
    residual = residuals["std.rsd"].to_numpy()
    status = np.where(abs(residual) > over_sr, "beyond", "within")
    marker = np.select([residual > limits[1], residual < limits[0]], ["above", "below"], status)
    points = residuals.assign(
        y=residual.clip(*limits), status=status, marker=marker, panel_row="sr"
    )
    bounds = pd.DataFrame({"y": [-over_sr, over_sr], "panel_row": "sr"})
    return [
        p9.geom_hline(
            p9.aes(yintercept="y"), bounds[bounds["y"].between(*limits)], linetype="dashed"
        ),
        p9.geom_point(p9.aes(color="status", shape="marker"), points, size=point_size, stroke=1),
        p9.scale_color_manual(values=_COLORS),
        p9.scale_shape_manual(values=_SHAPES),
    ]


def _make_facets(
    axes: dict[str, str], n_scores: int, n_columns: int
) -> tuple[Any, tuple[float, float]]:
    """Return the facet specification, and the figure size in inches."""
    if len(axes) > 1:
        # plotnine takes a labeller here, which its annotation omits.
        names: Any = p9.labeller(rows=lambda panel_row: axes[panel_row])
        facets: Any = facet_panel_grid("panel_row", "score", scales="free_y", labeller=names)
        n_panel_columns, n_panel_rows = n_scores, 2
    else:
        n_panel_columns = min(n_columns, n_scores)
        n_panel_rows = -(-n_scores // n_panel_columns)
        facets = facet_panels("score", ncol=n_panel_columns)
    width, height = max(2.6 * n_panel_columns + 1, 7.5), max(2.8 * n_panel_rows + 1, 5)
    return facets, (min(width, MAX_FIGURE_INCHES), min(height, MAX_FIGURE_INCHES))


def _make_theme(size: dict[str, float], figure_size: tuple[float, float]) -> p9.theme:
    return make_default_theme(
        figure_size=figure_size,
        legend_position="none",
        panel_border=p9.element_rect(color="#BBBBBB", size=0.6),
        plot_title=p9.element_text(size=size["main"]),
        axis_title=p9.element_text(size=size["lab"]),
        axis_text=p9.element_text(size=size["axis"]),
        strip_text=p9.element_text(size=size["strip"], weight="bold"),
    )
