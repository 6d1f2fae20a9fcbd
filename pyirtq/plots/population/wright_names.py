"""Item labels beside the axis of a Wright map, wrapped and spaced to fit the panel."""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd
from plotnine import aes

from pyirtq.core.types import Floats
from pyirtq.plots._plotnine.arranged_text import PanelText, geom_arranged_text
from pyirtq.plots._plotnine.label_layout import compute_label_shifts
from pyirtq.plots.population.wright_items import SEPARATOR

_LEADER_POINTS = 16
_MAX_LEADER_FRACTION = 0.12
"""The maximum leader length, relative to the panel width."""
_MAX_LEADER_SLOPE = 1.5
_LINE_PITCH = 1.15
"""In multiples of the font size."""
_SHRINK_STEP = 0.96
_MIN_FONT_POINTS = 1
_CONTINUATION_PREFIX = "  | "


def make_names_layer(
    names: pd.DataFrame, size: float, color: str, leader_color: str, has_background: bool = False
) -> geom_arranged_text:
    """Return a layer that draws each `label` of `names` with a leader line to its `y`."""
    return geom_arranged_text(
        aes("x", "y", label="label"),
        names.assign(x=0),
        arrange=functools.partial(
            _arrange_names, size=size, leader_color=leader_color, has_background=has_background
        ),
        color=color,
        ha="left",
        lineheight=_LINE_PITCH,
        inherit_aes=False,
    )


def _arrange_names(names: PanelText, size: float, leader_color: str, has_background: bool) -> None:
    box = names.panel.bbox
    anchors = names.to_pixels(names.data["y"], axis=1)
    visible_mask = (box.y0 <= anchors) & (anchors <= box.y1)
    for text, visible in zip(names.texts, visible_mask, strict=True):
        text.set(visible=visible, fontsize=size)
    visible_rows = [row for row in np.argsort(anchors) if visible_mask[row]]
    if not visible_rows:
        return

    def compute_layout(indent: float) -> tuple[list[list[str]], float, Floats, Floats]:
        labels = names.data["label"][visible_rows].tolist()
        blocks, scale = _fit_labels(names, labels, box.width - indent, size)
        heights = np.array(list(map(len, blocks))) * _LINE_PITCH * size * scale * names.point
        spans = anchors[visible_rows, None] + np.outer(heights, [-0.5, 0.5])
        return blocks, scale, heights, compute_label_shifts(spans, box.intervaly)

    indent = _LEADER_POINTS * names.point
    blocks, scale, heights, offsets = compute_layout(indent)
    # Steep leader lines would overlap.
    required_indent = min(
        float(np.abs(offsets).max()) / _MAX_LEADER_SLOPE, _MAX_LEADER_FRACTION * box.width
    )
    if required_indent > indent:
        blocks, scale, heights, offsets = compute_layout(indent := required_indent)
    left, centers = box.x0 + indent, anchors[visible_rows] + offsets

    leaders, end = [], left - 3 * names.point
    for row, block, center, height in zip(visible_rows, blocks, centers, heights, strict=True):
        text = names.texts[row]
        text.set(text="\n".join(block), position=(left, center), fontsize=size * scale)
        if has_background:
            text.set_bbox({"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none"})
        leaders.append(
            [(box.x0, anchors[row]), (box.x0 + 4 * names.point, anchors[row]), (end, center)]
        )
        if len(block) > 1:
            leaders.append([(end, center - 0.45 * height), (end, center + 0.45 * height)])
    names.draw_leaders(leaders, leader_color)


def _fit_labels(
    names: PanelText, labels: list[str], available_width: float, size: float
) -> tuple[list[list[str]], float]:
    """Return the lines of each of `labels` and the largest font scale at which all of them fit."""
    measure_width = functools.cache(functools.partial(names.measure_width, like=names.texts[0]))
    name_lists = [label.split(SEPARATOR) for label in labels]
    max_name_width = max(
        measure_width(name) for item_names in name_lists for name in item_names
    ) + measure_width(_CONTINUATION_PREFIX)
    max_line_count = names.panel.bbox.height / (1.15 * _LINE_PITCH * size * names.point)
    scale = min(available_width / max_name_width, 1)
    while True:
        scale = max(scale, _MIN_FONT_POINTS / size)
        blocks = [
            _wrap_names(item_names, available_width / scale, measure_width)
            for item_names in name_lists
        ]
        if sum(map(len, blocks)) * scale <= max_line_count or scale <= _MIN_FONT_POINTS / size:
            return blocks, scale
        scale *= _SHRINK_STEP


def _wrap_names(
    item_names: list[str], available_width: float, measure_width: Callable[[str], float]
) -> list[str]:
    """Join `item_names` into lines of `available_width`, breaking only between names."""
    lines, line_width = [item_names[0]], measure_width(item_names[0])
    for name in item_names[1:]:
        line_width += measure_width(SEPARATOR) + measure_width(name)
        if line_width <= available_width:
            lines[-1] += SEPARATOR + name
        else:
            lines.append(_CONTINUATION_PREFIX + name)
            line_width = measure_width(_CONTINUATION_PREFIX) + measure_width(name)
    return lines
