"""The rules that choose an examinee's next module."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pyirtq.core.checks import check_increasing, is_na
from pyirtq.core.errors import InputError
from pyirtq.core.tables import check_label_order
from pyirtq.core.types import Floats, Ints
from pyirtq.mst.modules import MstPanel
from pyirtq.mst.panel import Routes

type RoutingRule = Callable[[Ints, Floats], Ints]
"""Maps the sorted reachable modules and the estimates to an index into those modules."""


def make_location_rule(panel: MstPanel) -> RoutingRule:
    """Return the rule that selects the module with the nearest location; the first on ties."""
    return lambda modules, theta: abs(panel.locations[modules, None] - theta).argmin(axis=0)


def make_information_rule(panel: MstPanel) -> RoutingRule:
    """Return the rule that selects the most informative module; the first on ties."""

    def select_module(modules: Ints, theta: Floats) -> Ints:
        distinct, inverse = np.unique(theta, return_inverse=True)
        return np.asarray(
            panel.make_information_function(modules)(distinct).argmax(axis=0)[inverse]
        )

    return select_module


def make_cut_rule(cut_score: Any, routes: Routes) -> RoutingRule:
    """Return the rule that selects the first module whose upper cut exceeds the estimate."""
    upper = np.full(len(routes.adjacency), np.inf)
    for stage, entry in enumerate(_split_by_stage(cut_score, routes.stage_names[1:]), start=1):
        cuts = _parse_stage_cuts(entry, stage, routes)
        upper[routes.stages[stage][: len(cuts)]] = cuts
    return lambda modules, theta: np.searchsorted(upper[modules[:-1]], theta, side="right")


def _split_by_stage(cut_score: Any, stages: list[str]) -> list[Any]:
    if cut_score is None:
        raise InputError(t"`cut_score` is needed to route by cuts; `find_cut` can propose some.")
    if isinstance(cut_score, Mapping):
        check_label_order(list(map(str, cut_score)), stages, "cut_score", "route_map")
        entries = list(cut_score.values())
    elif isinstance(cut_score, Sequence) or np.ndim(cut_score) == 1:
        entries = list(cut_score)
    else:
        entries = list(np.atleast_1d(cut_score))
    if len(entries) != len(stages):
        raise InputError(
            t"`cut_score` has {len(entries)} entries; give a list with one vector of cuts per "
            t"stage after the first ({len(stages)}), such as the `cut_score` of `find_cut`."
        )
    return entries


def _parse_stage_cuts(entry: Any, stage: int, routes: Routes) -> Floats:
    name, n_modules = f"cut_score[stage {stage + 1}]", len(routes.stages[stage])
    cuts = check_increasing([] if is_na(entry) else entry, name, allow_empty=True)
    has_choice = routes.adjacency[routes.stages[stage - 1]].sum(axis=1).max() > 1
    if len(cuts) != n_modules - 1 and (has_choice or len(cuts)):
        raise InputError(
            t"`{name}` has {len(cuts)} cuts for {n_modules} modules; give {n_modules - 1}, "
            t"one between each two neighbouring modules."
        )
    return cuts
