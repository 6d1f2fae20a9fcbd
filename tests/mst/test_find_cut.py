import io
import pickle

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq import InputError, ResultWarning, find_cut
from r_reference.inputs.panels import ONE_TWO, ONE_TWO_ONE, make_module_matrix
from tests.mst.helpers import PANEL, X


def make_items(*b):
    return pyirtq.shape_df({"a": [2] * len(b), "b": b}, cats=2, model="2PLM")


def find_two_crossings(**options):
    with pytest.warns(ResultWarning, match="exceeds module"):
        return find_cut(
            make_items(0, 0, -3, 1, -1, 3), make_module_matrix(3, 2), ONE_TWO, **options
        )


def test_adjacent_modules_have_equal_information_at_their_cut():
    cut = find_cut(**PANEL, D=1.702).cut_score["stage.2"][0]
    easy, middle = (pyirtq.info(X[index : index + 5], cut, D=1.702).tif for index in (5, 10))
    assert easy == pytest.approx(middle, abs=1e-9)


@pytest.mark.filterwarnings("error::pyirtq.PyirtqWarning")
@pytest.mark.parametrize("theta_range", [(-4, 4), (0, 4), (-1000, 1000)])
def test_a_crossing_on_a_grid_point_counts_once(theta_range):
    actual = find_cut(make_items(0, -1, 1), np.eye(3), ONE_TWO, theta_range=theta_range)
    assert actual.details["stage.2"]["pairs"]["mod2_vs_mod3"]["proper_crossings"] == 0


@pytest.mark.parametrize("side", [-1, 1])
def test_the_crossing_nearest_to_the_reference_is_selected(side):
    assert find_two_crossings(ref_theta=side).cut_score["stage.2"] == pytest.approx(
        2 * side, abs=0.01
    )


def test_logical_tables_are_read_as_0_and_1():
    logical = find_cut(X[:15], pd.DataFrame(make_module_matrix(3) == 1), ONE_TWO == 1)
    assert logical.cut_score == find_cut(X[:15], make_module_matrix(3), ONE_TWO).cut_score


def test_a_single_module_needs_no_cut():
    actual = pickle.loads(pickle.dumps(find_cut(X[:20], make_module_matrix(4), ONE_TWO_ONE)))
    assert actual.cut_score["stage.3"].size == 0
    assert "Single module" in str(actual)


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize(
    ("b", "message"),
    [((0, 0, 0, 1, 1, 1, -1, -1, -1), "anomalous"), ((0, 0, 0, -1, 0.3, 1, 1, -1, 0.3), "never")],
)
def test_modules_without_a_proper_crossing_raise(b, message):
    with pytest.raises(InputError, match=message):
        find_cut(make_items(*b), make_module_matrix(3, 3), ONE_TWO)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"module": make_module_matrix(7)[:, :6]}, "6 columns"),
        ({"module": make_module_matrix(7) * (np.arange(7) != 2)}, "column 3"),
        ({"n_grid": 10**9}, "n_grid"),
        ({"theta_range": (1, 1)}, "theta_range"),
        ({"ref_theta": np.nan}, "ref_theta"),
    ],
)
def test_invalid_input_raises(change, message):
    with pytest.raises(InputError, match=message):
        find_cut(**PANEL | change)


def test_the_plot_keeps_its_range_when_a_crossing_lies_outside():
    figure = find_two_crossings().plot(theta_range=(-1, 3), layout="horizontal").draw()
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == 2
    assert figure.axes[1].get_xlim() == pytest.approx((-1, 3), abs=0.05)


def test_the_plot_names_the_lines_that_it_shows():
    actual = find_two_crossings()
    assert "anomalous" in actual.plot().labels.caption
    unlabeled = actual.plot(show_anomalous=False, label_cuts=False)
    assert "anomalous" not in unlabeled.labels.caption
    assert len(unlabeled.layers) == len(actual.plot().layers) - 2
    with pytest.raises(InputError, match="widen"):
        actual.plot(theta_range=(10, 20))
