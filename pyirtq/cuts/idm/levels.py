"""The levels of IDM ratings, the boundaries between them and the names of their cuts."""

import numpy as np

from pyirtq.core.checks import check_increasing, check_unique, to_str, to_str_list, to_vector
from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats, VectorLike
from pyirtq.responses.encoding import MAX_SCORE

DEFAULT_BOUNDARIES = (1.5, 2.5, 3.5, 4.5)


def format_stage_label(stage: float, levels: list[str] | None) -> str:
    """Return the label of the 1-based `stage` in `levels`, or else the number as a string."""
    return levels[int(stage) - 1] if levels and 1 <= stage <= len(levels) else to_str(stage)


def parse_levels(rating_levels: VectorLike) -> list[str] | None:
    """Return `rating_levels` as strings, lowest first, or None if it is None."""
    if rating_levels is None:
        return None
    levels = to_str_list(rating_levels, "rating_levels")
    if not 2 <= len(levels) <= MAX_SCORE:
        raise InputError(
            t"`rating_levels` has {len(levels)} labels; give 2 to {MAX_SCORE}, lowest first."
        )
    check_unique(levels, "rating_levels")
    return levels


def parse_boundaries(boundaries: VectorLike, levels: list[str] | None, **limits: float) -> Floats:
    """Return increasing `boundaries`. None means those between all `levels`, or the default."""
    if boundaries is None:
        return np.arange(1.5, len(levels)) if levels else np.array(DEFAULT_BOUNDARIES)
    if any(
        isinstance(value, str | bool | np.bool_) for value in to_vector(boundaries, "boundaries")
    ):
        raise InputError(t"`boundaries` must be numbers, such as 1.5 for the first two levels.")
    if len(values := check_increasing(boundaries, "boundaries", **limits)) > MAX_SCORE:
        raise InputError(t"`boundaries` has {len(values)} values; give at most {MAX_SCORE}.")
    return values


def parse_cut_labels(cut_labels: VectorLike, count: int) -> list[str]:
    """Return `cut_labels` as `count` distinct strings."""
    if not all(isinstance(label, str) for label in to_vector(cut_labels, "cut_labels")):
        raise InputError(
            t"`cut_labels` has a value that is not a string; give a name for each cut."
        )
    labels = to_str_list(cut_labels, "cut_labels", length=count)
    check_unique(labels, "cut_labels")
    return labels
