"""Parsing of R's color names, and the colors and legend labels of populations."""

import math
import re
import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.colors import get_named_colors_mapping, to_hex
from mizani.palettes import hue_pal

from pyirtq.core.checks import check_str, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.population.plausible_values import Populations

MAX_DISTINGUISHABLE_COLORS = 4

_MAX_LEGEND_CHARACTERS = 32
_TWO_COLOR_PALETTE = ["#0072B2", "#E69F00"]
_R_GRAY = re.compile(r"gr[ae]y(100|\d\d?)")
_HEX = re.compile(r"#([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")


def parse_color(color: object, name: str) -> str:
    """Return the hex code of `color`: a hex code, a CSS name or R's "grey0" to "grey100"."""
    normalized = check_str(color, name).lower()
    if gray := _R_GRAY.fullmatch(normalized):
        return "#" + f"{int(int(gray[1]) * 2.55 + 0.5):02x}" * 3
    if normalized == "transparent":
        return "#ffffff00"
    if _HEX.fullmatch(normalized) or normalized in get_named_colors_mapping():
        return to_hex(normalized, keep_alpha=True).removesuffix("ff")
    raise InputError(
        t"`{name}` has the unknown colour {format_value(color)}; give a hex code such as "
        t"'#327D83' or a CSS name such as 'steelblue'."
    )


def scale_alpha(alpha: float, populations: Populations) -> float:
    """Return `alpha`, reduced for many `populations` so that all outlines remain visible."""
    return alpha * math.pow(min(MAX_DISTINGUISHABLE_COLORS / len(populations.draws), 1), 1.5)


def wrap_legend_label(name: str) -> list[str]:
    return textwrap.wrap(name, _MAX_LEGEND_CHARACTERS)


def make_population_palette(populations: Populations, population_colors: object) -> list[str]:
    """Return a color per population: from `population_colors` by name, or R's default."""
    names = list(populations.draws)
    if population_colors is None:
        if len(names) <= 2:
            return _TWO_COLOR_PALETTE[: len(names)]
        # These hues are R's palette "Dark 3".
        return list(hue_pal(0, 80, 60)(len(names)))
    if not populations.is_grouped:
        raise InputError(t"`population_colors` needs `population_col`; give both or neither.")
    colors_by_name = {}
    if isinstance(population_colors, Mapping | pd.Series):
        colors_by_name = {to_str(name): color for name, color in population_colors.items()}
    if colors_by_name.keys() != set(names):
        raise InputError(
            t"`population_colors` must be a dict with a colour for each of {format_values(names)}, "
            t"and no other."
        )
    return [parse_color(colors_by_name[name], "population_colors") for name in names]
