import pytest

import pyirtq
from pyirtq.workflows.levels import name_levels

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")


@pytest.mark.parametrize("method", ["computeCutsIDM", "computeCutsIDMMAPT"])
def test_declared_labels_keep_their_spelling(method):
    labels = {"basic": "not_yet met", "pass": "met (B1)", "merit": "übertroffen"}
    ratings = pyirtq.load_example_exam().ratings.replace(labels).assign(est=range(30))
    levels = list(labels.values())
    cuts = getattr(pyirtq, method)(ratings, rating_levels=levels, boundaries=[1.5, 2.5])
    assert name_levels(cuts) == levels


@pytest.mark.parametrize(
    ("cuts", "levels", "expected"),
    [
        ([0, 1], None, ["Level 1", "Level 2", "Level 3"]),
        ({"pass": 0, "merit": 1}, None, ["Below pass", "pass", "merit"]),
        ([0], "pass", ["Below pass", "pass"]),
        ([0], ["fail", "pass"], ["fail", "pass"]),
    ],
)
def test_names_of_numeric_cuts(cuts, levels, expected):
    assert name_levels(cuts, levels) == expected
