"""The theme, colours and fonts that all plots share."""

import functools
from collections import UserList
from typing import Any

from matplotlib import font_manager
from mizani.palettes import hue_pal
from plotnine import element_line, element_rect, element_text, theme, theme_minimal

POINTS_PER_MM = 72.27 / 25.4
"""ggplot2 takes the size of text in millimetres, plotnine in points."""
MAX_FIGURE_INCHES = 24
"""plotnine refuses to save a figure with a side of more than 25 inches."""

LATIN_FONT = "DejaVu Sans"
_FALLBACK_FONTS = (
    *("Noto Sans", "Noto Sans CJK JP", "Noto Sans Arabic", "Noto Sans Hebrew", "Noto Sans Thai"),
    *("Noto Sans Devanagari", "Noto Sans Bengali", "Noto Sans Tamil", "Noto Sans Ethiopic"),
    *("Arial Unicode MS", "Hiragino Sans", "Apple SD Gothic Neo"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)


def make_default_theme(base_size: float = 11, font_family: str = "", **elements: Any) -> theme:
    """Return a theme with a light grid on white, updated by the `plotnine.theme` `elements`.

    Under this theme all text of a plot, that of `geom_text` included, is drawn literally: `$`
    starts no formula, and a letter that `font_family` lacks comes from an installed font.
    """
    # plotnine would distribute a `list` over the labels if their counts were equal.
    fonts: Any = UserList([*filter(None, [font_family]), *_find_installed_fonts()])
    result: theme = theme_minimal(base_size)
    result += theme(
        text=element_text(family=fonts),
        plot_background=element_rect(fill="white", color="none"),
        panel_grid_major=element_line(color="#E8E8E8", size=0.6),
        panel_grid_minor=element_line(color="#F2F2F2", size=0.4),
    )
    # plotnine's themes keep matplotlib's settings here, and offer no other way to set one.
    settings: dict[str, Any] = result._rcParams
    settings["text.parse_math"] = False
    result += theme(**elements)
    return result


def make_hue_palette(count: int) -> list[str]:
    """Return `count` of ggplot2's evenly spaced colours.

    >>> make_hue_palette(4)
    ['#F8766D', '#7CAE00', '#00BFC4', '#C77CFF']
    """
    return [color.upper() for color in hue_pal()(count)] if count else []


@functools.cache
def _find_installed_fonts() -> list[str]:
    """Return the installed fallback fonts; matplotlib logs a warning for each missing one."""
    installed = set(font_manager.get_font_names())
    return [LATIN_FONT, *(font for font in _FALLBACK_FONTS if font in installed)]
