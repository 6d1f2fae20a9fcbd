"""Each item's DIF or drift statistic against its critical value."""

from functools import partial
from unicodedata import east_asian_width

import numpy as np
import pandas as pd
import plotnine as p9

from pyirtq.dif.results import DifResult
from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots._plotnine.label_layout import compute_label_shifts
from pyirtq.plots.dispatch import plot_result
from pyirtq.plots.labels import shorten_label
from pyirtq.plots.style import make_default_theme

_COLORS = {False: "#4C6A85", True: "#C8371E"}
_MAX_LABELS = 50
"""The number of text lines that fit in the tallest plot."""
_LABEL_PADDING = 1.15
"""The factor by which the label layout enlarges each span."""
_PANEL_INCHES, _INCHES_PER_ROW, _INCHES_PER_CHARACTER = 5.5, 0.19, 0.075


@plot_result.register(DifResult)
def plot_dif(result: DifResult, test: str | None = None, purified: bool | None = None) -> p9.ggplot:
    """Draw one test: a row per item, the critical value dashed, and the flagged items labelled.

    The plot's data is the table of `DifResult.item_tests`.

    Parameters
    ----------
    result : DifResult
    test : str, optional
        A key of `result.tests`, such as "rdifr". By default `result.main_test`.
    purified : bool, optional
        Whether to draw the results after purification. By default, if there are any.
    """
    items = result.item_tests(test, purified)
    spec = result.tests[result.main_test if test is None else test.lower()]
    items["item"] = np.arange(1, len(items) + 1)
    items["name"] = [shorten_label(str(label)) for label in items["id"]]
    sizes = items[["statistic", "critical"]].abs().to_numpy()
    axis_limit = 1.05 * sizes[np.isfinite(sizes)].max(initial=0) or 1.0
    items["clipped"] = items["statistic"].clip(-axis_limit, axis_limit)
    signs = (-1, 1) if spec.scale == "z" else (1,)
    tested = items.dropna(subset="clipped").assign(origin=0)
    labeled = _position_labels(items, axis_limit)
    names_width = _measure_width(labeled["name"])
    label_fraction = names_width / _PANEL_INCHES * len(signs)
    width = 1 + _PANEL_INCHES + names_width + _measure_width(items["name"]) * _can_label_all(items)

    plot = Plot(items, p9.aes(y="item"))
    for sign in signs:
        plot += p9.geom_path(
            p9.aes(x="critical"),
            _make_critical_path(items, sign),
            linetype="dashed",
            color="#555555",
        )
    stage = "after" if (result.is_purified if purified is None else purified) else "without"
    plot += [
        p9.geom_segment(
            p9.aes(x="clipped", xend="label_x", yend="label_y"), labeled, color="silver", size=0.3
        ),
        p9.geom_segment(p9.aes(x="origin", xend="clipped", yend="item", color="flagged"), tested),
        p9.geom_point(
            p9.aes(x="clipped", color="flagged"), tested, size=2 if _can_label_all(items) else 1
        ),
        p9.geom_text(
            p9.aes(x="label_x", y="label_y", label="name"),
            labeled,
            ha="left",
            size=8,
            color=_COLORS[True],
        ),
        p9.scale_color_manual(_COLORS, guide=None),
        p9.expand_limits(x=(axis_limit * min(*signs, 0), axis_limit * (1.1 + label_fraction))),
        _make_item_axis(items),
        p9.labs(
            title=f"{spec.label} {stage} purification",
            subtitle=_format_subtitle(result, len(tested), int(items["flagged"].sum())),
            x=f"{spec.scale} ({spec.sign})" if spec.sign else spec.scale,
            y="Item",
        ),
        make_default_theme(
            figure_size=(width, 1.8 + _INCHES_PER_ROW * min(len(items), _MAX_LABELS)),
            panel_grid_major_y=p9.element_blank(),
            panel_grid_minor=p9.element_blank(),
        ),
    ]
    return plot


def _can_label_all(items: pd.DataFrame) -> bool:
    return len(items) <= _MAX_LABELS


def _measure_width(names: pd.Series[str]) -> float:
    """Return the width in inches of the longest of `names`; wide characters count twice."""
    widths = (sum(1 + (east_asian_width(character) == "W") for character in name) for name in names)
    return _INCHES_PER_CHARACTER * max(widths, default=0)


def _make_critical_path(items: pd.DataFrame, sign: int) -> pd.DataFrame:
    """Return the critical values as a path, which steps where the degrees of freedom change."""
    critical = sign * items["critical"].ffill().bfill().to_numpy()
    edges = (items["item"].to_numpy()[:, None] + [-0.5, 0.5]).ravel()
    is_drawn = np.isfinite(critical).repeat(2)
    return pd.DataFrame({"critical": critical.repeat(2)[is_drawn], "item": edges[is_drawn]})


def _position_labels(items: pd.DataFrame, axis_limit: float) -> pd.DataFrame:
    """Return the flagged items, with non-overlapping label coordinates beside the points."""
    flagged = items[items["flagged"]]
    excess = flagged["statistic"].abs() / flagged["critical"]
    labeled = flagged.loc[excess.nlargest(_MAX_LABELS).index].sort_index()
    spacing = max(len(items) / _MAX_LABELS, 1)
    rows = labeled["item"].to_numpy(dtype=float)
    spans = rows[:, None] + np.array([-0.5, 0.5]) * spacing / _LABEL_PADDING
    rows = rows + compute_label_shifts(spans, np.array([1 - spacing / 2, len(items) + spacing / 2]))
    return labeled.assign(label_x=1.05 * axis_limit, label_y=rows)


def _make_item_axis(items: pd.DataFrame) -> p9.scale_y_reverse:
    axis = partial(p9.scale_y_reverse, limits=(len(items) + 0.5, 0.5), expand=(0.01, 0))
    if not _can_label_all(items):
        return axis()
    return axis(breaks=items["item"].tolist(), labels=items["name"].tolist())


def _format_subtitle(result: DifResult, n_tested: int, n_flagged: int) -> str:
    if result.get("alpha") is None and result["crit.val"] is None:
        return "No critical value was given"
    rule = f"α = {result['alpha']:g}" if "alpha" in result else f"D² ≥ {result['crit.val']:g}"
    suffix = f"; the {_MAX_LABELS} most extreme are named" if n_flagged > _MAX_LABELS else ""
    return f"{n_flagged} of {n_tested} items flagged at {rule} (dashed){suffix}"
