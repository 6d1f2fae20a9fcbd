"""`find_cut`: routing cuts where the information curves of neighbouring modules cross."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_float,
    check_float_array,
    check_int,
    check_interval,
    unwrap_scalar,
)
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.printing import format_number
from pyirtq.core.result import Result
from pyirtq.core.types import Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.irt.parse import check_result_size, parse_item_bank
from pyirtq.mst.modules import MstPanel, parse_panel
from pyirtq.numerics.roots import find_bracketed_roots
from pyirtq.rcompat.rounding import round_like_r

MAX_GRID_POINTS = 10**6
_RELATIVE_TOLERANCE = 1e-13
_SLOPE_STEP = 0.01


class FindCut(Result, r_class="find_cut"):
    """Routing cuts, and the information curves that they come from.

    Attributes
    ----------
    cut_score : dict
        The cuts of each stage after the first, as `run_mst` and `reval_mst` take them.
    details : dict
        Each stage's modules, locations and crossings.
    tif_data : pandas.DataFrame
        theta, module, stage and tif.
    """

    cut_score: dict[str, Any]
    details: dict[str, dict[str, Any]]
    tif_data: pd.DataFrame

    def to_string(self, digits: int = 4) -> str:
        """Return each stage's modules, crossings and cuts, with `digits` decimals."""
        decimals = check_int(digits, "digits", maximum=15)
        lines = ["MST TIF-Crossing Cut Score Results", "=" * 50]
        for stage, details in self.details.items():
            lines += ["", stage, "-" * 35, *_format_stage(details, self.cut_score[stage], decimals)]
        usage = "Usage: run_mst(..., route_method=None, cut_score=<result>.cut_score)"
        return "\n".join([*lines, "=" * 50, usage])


@public
def find_cut(
    x: TableLike,
    module: TableLike,
    route_map: TableLike,
    D: float = 1,
    theta_range: VectorLike = (-6, 6),
    n_grid: int = 2001,
    ref_theta: float = 0,
) -> FindCut:
    """Find routing cuts: the abilities above which the next harder module is more informative.

    Within a stage, number the modules from easy to hard. A crossing of two neighbours' curves
    is proper if the higher-numbered module is more informative above it, and otherwise
    anomalous. A pair without a proper crossing is an error.

    Parameters
    ----------
    x : table
        Item metadata of the bank.
    module : table
        Items × modules, 1 where the module contains the item.
    route_map : table
        Modules × modules; see `panel_info`.
    D : float
        The scaling constant of the item models.
    theta_range : pair
        The interval that is searched for crossings.
    n_grid : int
        The number of points, at least 100, on which that range is scanned.
    ref_theta : float
        Of several proper crossings, the nearest to this is taken, with a warning.

    Returns
    -------
    FindCut
        `cut_score` suits `run_mst` and `reval_mst`. `details` has each stage's locations and
        crossings, and `tif_data` the information curves, which `.plot()` draws.

    Examples
    --------
    >>> import numpy as np
    >>> from pyirtq import find_cut, shape_df
    >>> x = shape_df(par_drm={"a": [1] * 6, "b": [0, 0, -1, -0.5, 1, 1.5]}, cats=2, model="2PLM")
    >>> module = np.repeat(np.eye(3), 2, axis=0)
    >>> cuts = find_cut(x, module, route_map=[[0, 1, 1], [0, 0, 0], [0, 0, 0]])
    >>> round(cuts.cut_score["stage.2"], 4)
    0.25
    """
    panel = parse_panel(parse_item_bank(x, D), route_map, module)
    limits = check_float_array(theta_range, "theta_range", minimum=-1e6, maximum=1e6)
    n_points = check_int(n_grid, "n_grid", minimum=100, maximum=MAX_GRID_POINTS)
    check_result_size(4 * n_points * len(panel.item_mask), "n_grid")
    grid = np.linspace(*check_interval(limits, "theta_range"), num=n_points)
    reference = check_float(ref_theta, "ref_theta")

    information = panel.make_information_function(np.arange(len(panel.item_mask)))
    curves = information(grid)
    stages = dict(zip(panel.routes.stage_names[1:], panel.routes.stages[1:], strict=True))
    pairs = [pair for modules in stages.values() for pair in pairwise(modules.tolist())]
    crossings = dict(zip(pairs, _find_crossings(information, pairs, grid, curves), strict=True))

    details = {
        name: _describe_stage(panel, stage, crossings, reference) for name, stage in stages.items()
    }
    return FindCut(
        cut_score={name: _sort_cuts(stage["pairs"] or {}) for name, stage in details.items()},
        details=details,
        tif_data=_make_curve_table(panel.routes.stages, grid, curves),
    )


def _find_crossings(
    information: Callable[[Floats], Floats],
    pairs: list[tuple[int, int]],
    grid: Floats,
    curves: Floats,
) -> Iterator[tuple[Floats, Bools]]:
    """Yield the crossings of the `curves` of each of `pairs`, and a mask of the proper ones."""
    if not pairs:
        return
    left, right = np.array(pairs).T
    difference = curves[right] - curves[left]
    # Mirror-image modules tie on a grid point, and equal ones everywhere, up to rounding.
    sign = np.sign(difference) * (abs(difference) > _RELATIVE_TOLERANCE * curves[left])
    tied = np.pad(sign == 0, ((0, 0), (1, 1)))
    on_point = tied[:, 1:-1] & ~tied[:, :-2] & ~tied[:, 2:] & (curves[left] > 0)
    before_next = np.pad(sign[:, :-1] * sign[:, 1:] < 0, ((0, 0), (0, 1)))
    pair, point = np.nonzero(on_point | before_next)

    def compute_difference(theta: Floats, indices: Ints) -> Floats:
        values, columns = information(theta), np.arange(len(theta))
        return np.asarray(values[right[indices], columns] - values[left[indices], columns])

    after = point + before_next[pair, point]
    roots = find_bracketed_roots(
        lambda theta, indices: compute_difference(theta, pair[indices]),
        (grid[point], grid[after]),
        (difference[pair, point], difference[pair, after]),
    )
    below, above = (compute_difference(roots + step, pair) for step in (-_SLOPE_STEP, _SLOPE_STEP))
    proper = above > below
    for number in range(len(pairs)):
        yield roots[pair == number], proper[pair == number]


def _describe_stage(
    panel: MstPanel,
    modules: Ints,
    crossings: dict[tuple[int, int], tuple[Floats, Bools]],
    reference: float,
) -> dict[str, Any]:
    if len(modules) == 1:
        unused = dict.fromkeys(("mean_locs", "sorted_order", "pairs"))
        message = "Single module at this stage; no cut score required."
        return {"modules": unwrap_scalar(modules + 1), **unused, "message": message}
    locations = panel.locations[modules]
    by_difficulty = modules[np.argsort(locations, kind="stable")]
    if (by_difficulty != modules).any():
        warn(
            t"Modules {format_values(modules + 1)} have the mean locations "
            t"{_format_numbers(locations, 3)}, which do not increase. Cuts send low abilities to "
            t"low module numbers, so number the modules from easy to hard.",
            ResultWarning,
        )
    return {
        "modules": modules + 1,
        "mean_locs": pd.Series(locations, [f"mod{module + 1}" for module in modules]),
        "sorted_order": by_difficulty + 1,
        "pairs": {
            f"mod{left + 1}_vs_mod{right + 1}": _describe_pair(
                left + 1, right + 1, *crossings[left, right], reference
            )
            for left, right in pairwise(modules.tolist())
        },
    }


def _describe_pair(
    left: int, right: int, roots: Floats, proper: Bools, reference: float
) -> dict[str, Any]:
    candidates = roots[proper]
    if not len(candidates):
        reason = (
            f"the only crossings are anomalous, at {_format_numbers(roots, 4)}"
            if len(roots)
            else "they never cross"
        )
        raise InputError(
            t"Module {right} nowhere becomes more informative than module {left} within "
            t"`theta_range`: {reason}. Number the modules from easy to hard, widen "
            t"`theta_range`, or review their items."
        )
    cut = float(candidates[abs(candidates - reference).argmin()])
    if len(candidates) > 1:
        warn(
            t"Module {right} exceeds module {left} in information at "
            t"{_format_numbers(candidates, 4)}. The cut is {cut:.4f}, the nearest to "
            t"ref_theta={reference:g}.",
            ResultWarning,
        )
    return {
        "left_module": left,
        "right_module": right,
        "proper_crossings": unwrap_scalar(candidates),
        "anomalous_crossings": unwrap_scalar(roots[~proper]),
        "selected_cut": cut,
    }


def _sort_cuts(pairs: dict[str, dict[str, Any]]) -> Any:
    return unwrap_scalar(np.sort([pair["selected_cut"] for pair in pairs.values()]))


def _make_curve_table(stages: list[Ints], grid: Floats, curves: Floats) -> pd.DataFrame:
    modules = np.concatenate(stages)
    stage = np.repeat(np.arange(len(stages)), [len(members) for members in stages])
    return pd.DataFrame(
        {
            "theta": np.tile(grid, len(modules)),
            "module": np.repeat(modules + 1, len(grid)),
            "stage": np.repeat(stage + 1, len(grid)),
            "tif": curves[modules].ravel(),
        },
        copy=False,
    )


def _format_stage(details: dict[str, Any], cuts: VectorLike, decimals: int) -> Iterator[str]:
    if details["pairs"] is None:
        yield f"  {details['message']}"
        return
    yield f"  Modules (index order)    : {_format_numbers(details['modules'], 0)}"
    yield f"  Modules (difficulty order): {_format_numbers(details['sorted_order'], 0)}"
    yield f"  Mean item locations      : {_format_numbers(details['mean_locs'], decimals)}"
    yield f"  Selected cut score(s)    : {_format_numbers(cuts, decimals)}"
    yield "  Pair details:"
    for name, pair in details["pairs"].items():
        yield f"    [{name}]"
        for kind, note in (("proper", ""), ("anomalous", "  (excluded)")):
            roots, label = pair[f"{kind}_crossings"], f"{kind.title()} crossing(s)"
            if count := np.size(roots):
                theta = _format_numbers(roots, decimals)
                yield f"      {label:22}: {count}  [theta = {theta}]{note}"
        yield f"      Selected cut score    : {pair['selected_cut']:.4f}"


def _format_numbers(values: VectorLike, decimals: int) -> str:
    return ", ".join(format_number(value, 15) for value in round_like_r(np.ravel(values), decimals))
