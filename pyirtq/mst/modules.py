"""A panel's modules as sets of items.

Shapes: J items in the bank, M modules, Q abilities.
"""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.tables import check_label_order
from pyirtq.core.types import Bools, Floats, Ints, TableLike
from pyirtq.irt.bank import ItemBank
from pyirtq.mst.panel import Routes, parse_binary_matrix, parse_routes
from pyirtq.numerics.blocks import map_blocks, split_rows

_MAX_BLOCK_ELEMENTS = 2**14


@dataclass(frozen=True, eq=False)
class MstPanel:
    """A multistage test: its items, its modules, and the routes between them."""

    bank: ItemBank
    item_mask: Bools
    """(M, J)."""
    routes: Routes

    @cached_property
    def locations(self) -> Floats:
        """(M,) the mean over a module's items of the difficulty, or of the mean threshold."""
        item_locations = self.bank.mean_thresholds
        # Exact sums, so that modules with the same values in another order tie.
        return np.array([statistics.fmean(item_locations[items]) for items in self.item_mask])

    def get_path_items(self, path: Ints) -> Ints:
        """Return the item indices of the modules in `path`, in order of administration."""
        return np.nonzero(self.item_mask[path])[1]

    def make_information_function(self, modules: Ints) -> Callable[[Floats], Floats]:
        """Return the function from Q abilities to the (modules, Q) information of `modules`."""
        used = np.flatnonzero(self.item_mask[modules].any(axis=0))
        bank, item_mask = self.bank.take(used), self.item_mask[modules][:, used].astype(float)

        def compute_information(theta: Floats) -> Floats:
            blocks = split_rows((len(theta), len(bank)), max_elements=_MAX_BLOCK_ELEMENTS)
            chunks = map_blocks(
                lambda nodes: item_mask @ bank.compute_information(theta[nodes]), blocks
            )
            return np.hstack([np.empty((len(modules), 0)), *chunks])

        return compute_information


def parse_panel(bank: ItemBank, route_map: TableLike, module: TableLike) -> MstPanel:
    """Check that `module` assigns the bank's items to the modules of `route_map`."""
    routes = parse_routes(route_map)
    item_mask = parse_binary_matrix(module, "module").T
    if item_mask.shape != (len(routes.adjacency), len(bank)):
        raise InputError(
            t"`module` has {item_mask.shape[1]} rows and {item_mask.shape[0]} columns; give a "
            t"row per item of `x` ({len(bank)}) and a column per module of `route_map` "
            t"({len(routes.adjacency)})."
        )
    if isinstance(module, pd.DataFrame) and module.index.inferred_type == "string":
        check_label_order(module.index.tolist(), bank.ids.tolist(), "module", "x")
    if (empty := np.flatnonzero(~item_mask.any(axis=1))).size:
        raise InputError(
            t"`module` has no item in column {format_values(empty + 1)}; assign at least one."
        )
    return MstPanel(bank, item_mask, routes)


def warn_about_repeated_items(panel: MstPanel) -> None:
    """Warn about items that occur twice on a pathway. Modules of one stage may share items."""
    adjacency, stages = panel.routes.adjacency, panel.routes.stages
    earlier_items = np.zeros_like(panel.item_mask)
    for module in np.concatenate(stages[1:]):
        predecessors = adjacency[:, module]
        administered = earlier_items[predecessors] | panel.item_mask[predecessors]
        earlier_items[module] = administered.any(axis=0)
    if (repeated := (earlier_items & panel.item_mask).any(axis=0)).any():
        warn(
            t"`module` puts item {format_values(panel.bank.ids[repeated])} into two modules of "
            t"one pathway. It counts twice there, which overstates the precision.",
            DataWarning,
        )
