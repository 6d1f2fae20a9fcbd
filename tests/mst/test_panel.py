import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pyirtq import InputError, panel_info
from r_reference.inputs.panels import ONE_THREE_THREE, make_route_map


def test_the_highest_module_may_come_first():
    panel = panel_info(make_route_map((3, 1, 2)))
    assert panel.pathway.to_numpy().tolist() == [[3, 1], [3, 2]]
    assert panel.config["stage.1"] == 3


@given(st.permutations(range(7)))
def test_module_numbers_are_only_labels(order):
    renumbered = panel_info(ONE_THREE_THREE[np.ix_(order, order)]).pathway.to_numpy()
    original = panel_info(ONE_THREE_THREE).pathway.to_numpy().tolist()
    assert sorted((np.array(order)[renumbered - 1] + 1).tolist()) == original
    assert renumbered.tolist() == sorted(renumbered.tolist())


@given(arrays(bool, (5, 5)), st.booleans())
def test_any_map_raises_or_all_its_routes_lie_on_pathways(route_map, forward_only):
    route_map = np.triu(route_map, 1) if forward_only else route_map
    try:
        pathways = panel_info(route_map).pathway.to_numpy() - 1
    except InputError:
        return
    used = {step for path in pathways for step in itertools.pairwise(path)}
    assert used == set(map(tuple, np.argwhere(route_map)))


@pytest.mark.parametrize(
    ("route_map", "message"),
    [
        (make_route_map((1, 2), (2, 3), (3, 2)), "module 2 is in several stages"),
        (make_route_map((1, 2), (2, 1)), "module 1, 2 is in no stage"),
        (make_route_map((1, 2, 3), (2, 3)), "module 3 is in several stages"),
        (make_route_map((1, 2, 3), (2, 4)), "module 3 is on no route"),
        (make_route_map((1, 3)), "module 2 is on no route"),
        (np.zeros((2, 2)), "no route"),
        (np.ones((2, 3)), "2 rows and 3 columns"),
        ([[0, 2], [0, 0]], "row 1, column 2"),
        ([[0, np.nan], [0, 0]], "NA"),
        (np.kron(np.eye(20, k=1), np.ones((3, 3))), "over 100,000 pathways"),
    ],
)
def test_an_invalid_route_map_raises(route_map, message):
    with pytest.raises(InputError, match=message):
        panel_info(route_map)
