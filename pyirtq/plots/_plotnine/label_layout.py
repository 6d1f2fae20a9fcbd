"""Labels that do not overlap, at any figure size."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from plotnine import aes
lazy from scipy.optimize import isotonic_regression

from pyirtq.core.types import Floats
from pyirtq.plots._plotnine.arranged_text import PanelText, geom_arranged_text

_PADDING = 1.15
"""The space reserved for a label, as a multiple of its own size."""


def make_separated_text(
    mapping: aes,
    data: pd.DataFrame,
    *,
    along: Literal["x", "y"] = "x",
    offset: tuple[float, float],
    background_color: str,
    **aesthetics: Any,
) -> geom_arranged_text:
    """Return a text layer whose labels are shifted `along` an axis until none overlap.

    They stay inside the panel, and shrink if they do not fit. `offset` moves every
    label by (right, up) points, and `background_color` fills its box.
    """
    arrange = partial(
        _separate_labels,
        axis="xy".index(along),
        offset=np.array(offset),
        background_color=background_color,
    )
    return geom_arranged_text(mapping, data, arrange=arrange, **aesthetics)


def _separate_labels(labels: PanelText, axis: int, offset: Floats, background_color: str) -> None:
    positions = np.column_stack(
        [labels.to_pixels(labels.data[name], index) for index, name in enumerate("xy")]
    )
    positions += offset * labels.point

    def measure_boxes(scale: float) -> Floats:
        """Move the labels to `positions`, and return their (labels, 2, xy) corners."""
        for text, position, size in zip(labels.texts, positions, labels.data["size"], strict=True):
            text.set(position=position, fontsize=size * scale)
            text.set_bbox({"fc": background_color, "ec": "none", "pad": 0.4})
        return np.array(list(map(labels.measure_corners, labels.texts)))

    boxes, panel = measure_boxes(1), labels.panel.bbox.get_points()
    required_length = _PADDING * np.ptp(boxes[:, :, axis], axis=1).sum()
    scale = min(np.ptp(panel[:, axis]) / required_length, 1) if required_length else 1
    if scale < 1:
        boxes = measure_boxes(scale)
    order, other_axis = np.argsort(positions[:, axis], kind="stable"), 1 - axis
    positions[order, axis] += compute_label_shifts(boxes[order, :, axis], panel[:, axis])
    positions[:, other_axis] -= np.maximum(boxes[:, 1, other_axis] - panel[1, other_axis], 0)
    for text, position in zip(labels.texts, positions, strict=True):
        text.set_position(position)


def compute_label_shifts(spans: Floats, limits: Floats) -> Floats:
    """Return the least-squares shifts that separate the (labels, 2) `spans` within `limits`."""
    widths = _PADDING * np.ptp(spans, axis=1)
    # With the preceding widths subtracted, non-overlap is an isotonic constraint.
    offsets = spans.mean(axis=1) - (np.cumsum(widths) - widths / 2)
    ordered = offsets
    if (np.diff(offsets) < 0).any():
        ordered = isotonic_regression(offsets).x
    clipped = np.clip(ordered, limits[0], limits[1] - widths.sum())
    shifts: Floats = clipped - offsets
    return shifts
