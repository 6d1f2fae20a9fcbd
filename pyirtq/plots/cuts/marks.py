"""Cut scores as vertical lines with value labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from plotnine import aes, scale_color_manual

from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import check_bool, check_float, check_int, check_unique, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.tables import to_float_matrix
from pyirtq.core.types import Floats, TableLike
from pyirtq.plots._plotnine.label_layout import make_separated_text
from pyirtq.plots._plotnine.panel_geoms import geom_panel_vlines
from pyirtq.plots.style import POINTS_PER_MM, make_hue_palette
from pyirtq.rcompat.rounding import round_like_r

_MAX_DIGITS = 15
_MAX_EXTRA_DIGITS = 2
_MAX_TEXT_SIZE = 100
_DIGIT_WIDTH = 0.7


@dataclass(frozen=True)
class CutLabelStyle:
    """The validated options for the value labels of cuts."""

    is_visible: bool
    digits: int | None
    """None selects enough decimals to distinguish the cuts."""
    size: float

    @classmethod
    def parse(cls, show_cut_values: bool, cut_value_digits: int, cut_value_size: float) -> Self:
        """Validate R's three arguments. The digits are automatic unless they were passed."""
        digits = None
        if is_argument_passed("cut_value_digits") and cut_value_digits is not None:
            digits = check_int(cut_value_digits, "cut_value_digits", maximum=_MAX_DIGITS)
        is_visible = check_bool(show_cut_values, "show_cut_values")
        return cls(is_visible, digits, parse_text_size(cut_value_size, "cut_value_size"))

    def format_cuts(self, cuts: Floats, panels: Sequence[Any], span: float) -> list[str]:
        """Format the finite `cuts` of `panels` for an axis of length `span`."""
        digits = _choose_digits(cuts, panels, span) if self.digits is None else self.digits
        texts = (f"{value + 0.0:.{digits}f}" for value in round_like_r(cuts, digits))
        return [text.rstrip("0").rstrip(".") if digits else text for text in texts]

    def compute_height(self, cuts: pd.DataFrame, span: float) -> float:
        """Return the length in points of the longest label for the panel table `cuts`."""
        finite_mask = np.isfinite(values := cuts["cut"].to_numpy())
        panels = cuts["panel"].to_numpy()[finite_mask].tolist()
        texts = self.format_cuts(values[finite_mask], panels, span) if self.is_visible else []
        return _DIGIT_WIDTH * self.size * max(map(len, texts), default=0)


def parse_text_size(millimetres: float, name: str) -> float:
    """Convert a ggplot2 text size in `millimetres` to points."""
    return POINTS_PER_MM * check_float(millimetres, name, minimum=0, maximum=_MAX_TEXT_SIZE)


def _choose_digits(cuts: Floats, panels: Sequence[Any], span: float) -> int:
    min_digits = 2 - math.floor(math.log10(span)) if 0 < span < 100 else 0

    def count_distinct(digits: int) -> int:
        return len(set(zip(panels, round_like_r(cuts, digits), strict=True)))

    # On a tie, `max` returns the smallest number of digits.
    return max(range(min_digits, min_digits + _MAX_EXTRA_DIGITS + 1), key=count_distinct)


def make_cut_layers(
    cuts: pd.DataFrame,
    label_style: CutLabelStyle,
    *,
    top: float,
    span: float,
    other_colors: Mapping[str, str] | None = None,
    **label_facets: Any,
) -> list[Any]:
    """Return the lines, labels and color scale for the panel table `cuts`.

    The labels end at y = `top`, on an x axis of length `span`. `label_facets` are the facet columns
    that restrict them to one row of panels. `other_colors` are added to the color scale but not to
    its legend.
    """
    names = list(cuts["cut_name"].cat.categories)
    cuts = cuts[np.isfinite(cuts["cut"].to_numpy())]
    colors = dict(zip(names, make_hue_palette(len(names)), strict=True)) | dict(other_colors or {})
    scale = scale_color_manual(name="Cut Score", values=colors, limits=list(colors), breaks=names)
    if cuts.empty:
        return [scale]
    layers = [
        geom_panel_vlines(aes(xintercept="cut", color="cut_name"), cuts, size=0.8, alpha=0.8),
        scale,
    ]
    if not (label_style.is_visible and label_style.size):
        return layers
    texts = label_style.format_cuts(cuts["cut"].to_numpy(), list(cuts["panel"]), span)
    labels = make_separated_text(
        aes("cut", "top", label="text", color="cut_name"),
        cuts.assign(text=texts, top=top, **label_facets),
        size=label_style.size,
        angle=90,
        ha="right",
        va="top",
        fontweight="bold",
        offset=(-1.5, 0),
        background_color="#FFFFFFD0",
        show_legend=False,
        inherit_aes=False,
    )
    return [*layers, labels]


def parse_intervals(intervals: TableLike, cuts: pd.DataFrame) -> pd.DataFrame:
    """Return the aggregate rows of `cuts` that have `intervals`, with `lower` and `upper`."""
    names = list(cuts["cut_name"].cat.categories)
    main_cuts = cuts.tail(len(names))
    if not isinstance(intervals, pd.DataFrame) or {"cut_name", "lower", "upper"} - set(intervals):
        raise InputError(t"`intervals` must be the table that `cut_intervals` returns.")
    labels = to_str_list(intervals["cut_name"], "intervals")
    check_unique(labels, "intervals")
    if unknown := [label for label in labels if label not in names]:
        raise InputError(
            t"`intervals` has the cuts {format_values(unknown)}, but the result has "
            t"{format_values(names)}. Pass its own `cut_intervals`."
        )
    lower, upper = to_float_matrix(intervals[["lower", "upper"]], "intervals", allow_na=True).T
    bars = main_cuts.iloc[[names.index(label) for label in labels]].assign(lower=lower, upper=upper)
    return bars.dropna(subset=["lower", "upper"])
