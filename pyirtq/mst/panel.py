"""`panel_info`: the stages and pathways that a route map describes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import make_numbered_names, unwrap_scalar
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result, r_key
from pyirtq.core.tables import to_float_matrix
from pyirtq.core.types import Bools, Ints, TableLike

MAX_PATHWAYS = 100_000


class PanelInfo(Result):
    """The stages and pathways of a multistage test.

    Attributes
    ----------
    config : dict
        The module numbers of each stage.
    pathway : pandas.DataFrame
        Pathways × stages, with module numbers.
    n_module : pandas.Series
        The number of modules per stage.
    n_stage : int
        The number of stages.
    """

    matrices_in_r = ("pathway",)

    config: dict[str, Any]
    pathway: pd.DataFrame
    n_module: pd.Series[int] = r_key("n.module")
    n_stage: int = r_key("n.stage")


@dataclass(frozen=True, eq=False)
class Routes:
    """The directed graph of M modules. Modules and stages count from 0."""

    adjacency: Bools
    """(M, M)."""
    stages: list[Ints]
    """The modules of each stage, in increasing order."""
    paths: list[Ints]
    """Per stage s, (paths, s + 1) the module sequences up to it, in sorted order."""

    def get_successors(self, module: int) -> Ints:
        return np.flatnonzero(self.adjacency[module])

    @property
    def stage_names(self) -> list[str]:
        return make_numbered_names("stage.", len(self.stages))

    def make_info(self) -> PanelInfo:
        names, pathways = self.stage_names, self.paths[-1]
        columns = pd.Index(names)
        return PanelInfo(
            config={
                n: unwrap_scalar(stage + 1) for n, stage in zip(names, self.stages, strict=True)
            },
            pathway=pd.DataFrame(
                pathways + 1, make_numbered_names("path.", len(pathways)), columns
            ),
            n_module=pd.Series(np.array([len(stage) for stage in self.stages]), columns),
            n_stage=len(names),
        )


@public
def panel_info(route_map: TableLike) -> PanelInfo:
    """List the stages and pathways of a multistage test.

    Parameters
    ----------
    route_map : table
        Modules × modules, 1 where the row's module can be followed by the column's. The first
        stage is the modules that nothing leads to. Modules may be numbered in any order.

    Returns
    -------
    PanelInfo
        The modules of each stage, and a row per pathway.

    Examples
    --------
    >>> from pyirtq import panel_info
    >>> panel_info([[0, 1, 1], [0, 0, 0], [0, 0, 0]]).pathway
            stage.1  stage.2
    path.1        1        2
    path.2        1        3
    """
    return parse_routes(route_map).make_info()


def parse_routes(route_map: TableLike) -> Routes:
    """Check that every module is in one stage and on a route from the first stage to the last."""
    adjacency = parse_binary_matrix(route_map, "route_map")
    if adjacency.shape[0] != adjacency.shape[1]:
        raise InputError(
            t"`route_map` has {adjacency.shape[0]} rows and {adjacency.shape[1]} columns; "
            t"give one row and one column per module."
        )
    if not adjacency.any():
        raise InputError(t"`route_map` has no route; put a 1 where one module leads to another.")
    stages = _find_stages(adjacency)
    return Routes(adjacency, stages, _enumerate_paths(adjacency, stages))


def parse_binary_matrix(value: TableLike, name: str) -> Bools:
    """Return the table `value`, of 0 and 1 or of False and True, as a boolean array."""
    values = to_float_matrix(value, name)
    invalid_mask = (values != 0) & (values != 1)
    if invalid_mask.any():
        row, column = np.argwhere(invalid_mask)[0]
        raise InputError(
            t"`{name}` has {values[row, column]:g} in row {row + 1}, column {column + 1}; "
            t"give only 0 and 1."
        )
    return np.asarray(values == 1)


def _find_stages(adjacency: Bools) -> list[Ints]:
    stages: list[Ints] = []
    visited, current = np.zeros(len(adjacency), dtype=bool), ~adjacency.any(axis=0)
    while current.any():
        _check_modules(current & visited, "in several stages; remove routes that skip or go back")
        stages.append(np.flatnonzero(current))
        visited |= current
        current = adjacency[current].any(axis=0)
    _check_modules(~visited, "in no stage, since its routes form a loop; remove those that go back")
    has_no_successor = adjacency.sum(axis=1) == 0
    has_no_successor[stages[-1]] = False
    _check_modules(has_no_successor, "on no route to the last stage; give it a next module")
    return stages


def _enumerate_paths(adjacency: Bools, stages: list[Ints]) -> list[Ints]:
    paths = [stages[0][:, None]]
    successor_counts = adjacency.sum(axis=1)
    for stage in stages[1:]:
        last = paths[-1][:, -1]
        if successor_counts[last].sum() > MAX_PATHWAYS:
            raise InputError(
                t"`route_map` has over {MAX_PATHWAYS:,} pathways, which is the limit. "
                t"Allow fewer routes, or use fewer stages."
            )
        path_index, module_index = np.nonzero(adjacency[:, stage][last])
        paths.append(np.column_stack([paths[-1][path_index], stage[module_index]]))
    return paths


def _check_modules(invalid_mask: Bools, reason: str) -> None:
    if invalid_mask.any():
        raise InputError(
            t"In `route_map`, module {format_values(np.flatnonzero(invalid_mask) + 1)} is {reason}."
        )
