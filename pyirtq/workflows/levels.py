"""The names of the performance levels that a set of cuts separates."""

import re
from collections.abc import Sequence

import numpy as np

from pyirtq.core.checks import to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import VectorLike
from pyirtq.cuts.parsing import parse_cuts
from pyirtq.cuts.result import CutsResult
from pyirtq.io.assessment.names import parse_str_list


def name_levels(cuts: object, levels: VectorLike = None) -> list[str]:
    """Return the K + 1 level names of K `cuts`, lowest first.

    `levels` names all levels, or all but the lowest. By default the names come from `cuts`.
    """
    result = cuts if isinstance(cuts, CutsResult) else None
    cut_names = parse_cuts(cuts).names if result is None else list(result.main_cuts().index)
    if levels is None:
        rating_levels = [] if result is None else _get_rating_levels(result, cut_names)
        return rating_levels or infer_level_names(cut_names)
    names, cut_count = parse_str_list(levels, "levels"), len(cut_names)
    if len(set(names)) < len(names) or len(names) not in (cut_count, cut_count + 1):
        raise InputError(
            t"`levels` is {format_values(names)}, for {cut_count} cut(s). Give {cut_count + 1} "
            t"distinct names, lowest first."
        )
    return names if len(names) > cut_count else _prepend_lowest(names)


def infer_level_names(cut_names: Sequence[str]) -> list[str]:
    """Return the level names that `cut_names` imply.

    >>> infer_level_names(["cut_not_met_met", "cut_met_exceeded"])
    ['not met', 'met', 'exceeded']
    >>> infer_level_names(["cut23", "cut34"]), infer_level_names(["pass"])
    (['Below Level 3', 'Level 3', 'Level 4'], ['Below pass', 'pass'])
    """
    names, numbers = list(map(str, cut_names)), range(1, len(cut_names) + 2)
    if names in (["cut"], [f"cut{number}" for number in numbers[:-1]]):
        return [f"Level {number}" for number in numbers]
    if all(re.fullmatch(r"cut\d\d", name) for name in names):
        upper = [f"Level {name[-1]}" for name in names]
        return ["Level 1", *upper] if upper[0] == "Level 2" else _prepend_lowest(upper)
    if all(name.startswith("cut_") for name in names):
        pairs = [name.removeprefix("cut_") for name in names]
        words = pairs[0].split("_")
        for index in range(1, len(words)):
            if chain := _follow_pairs("_".join(words[:index]), pairs):
                return [name.replace("_", " ") for name in chain]
    return _prepend_lowest(names)


def _follow_pairs(lowest: str, pairs: list[str]) -> list[str]:
    """Return the levels from `lowest` up if each of `pairs` is "lower_upper", else []."""
    levels = [lowest]
    for pair in pairs:
        if not pair.startswith(f"{levels[-1]}_"):
            return []
        levels.append(pair[len(levels[-1]) + 1 :])
    return levels


def _get_rating_levels(cuts: CutsResult, cut_names: list[str]) -> list[str]:
    """Return the declared labels of the levels on either side of the boundaries, if any."""
    if cuts.get("rating_levels") is None or not all(name.startswith("cut_") for name in cut_names):
        return []
    labels = to_str_list(cuts["rating_levels"], "rating_levels")
    indices = np.ceil(np.atleast_1d(cuts["boundaries"])).astype(int) - 1
    if indices.min() < 1 or indices.max() >= len(labels) or len(set(indices)) < len(indices):
        return []
    upper = [labels[index] for index in indices]
    return [labels[0], *upper] if indices[0] == 1 else _prepend_lowest(upper)


def _prepend_lowest(names: list[str]) -> list[str]:
    return [f"Below {names[0]}", *names]
