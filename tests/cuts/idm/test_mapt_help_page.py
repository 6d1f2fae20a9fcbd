"""The examples of eatPrep's help page, with the output that it shows."""

import numpy as np
import pytest

import pyirtq
from r_reference.inputs.ratings import stack_ratings
from tests.cuts.panels import LONG

pytestmark = pytest.mark.filterwarnings("error::pyirtq.PyirtqWarning")

LABELS = ["1a", "1b", "2", "3", "4"]
POOLED = [328.0959, 398.3559, 487.7358, 610.1084]
REPORT_HEADER = """\
MAPT pooled binary logistic cuts (no rating trimming)
30 ratings from 2 raters on 15 items; 0 missing ratings dropped.

Pooled cuts (all raters fitted together):
 cut_name     cut status extrapolated
    cut12 328.096     ok        FALSE
    cut23 398.356     ok        FALSE
    cut34 487.736     ok        FALSE
    cut45 610.108     ok        FALSE

No flagged fits.
Extrapolated = cut outside the observed item difficulty range.
"""
RATER_TABLE = """
Individual rater cuts (comparison results):
 person   cut12   cut23   cut34   cut45
 Rater1 335.468 410.511 487.736 625.158
 Rater2 316.552 386.667 487.736 599.188
"""
REPORT_FOOTER = (
    "Models and ratings remain in the original result: .models, .models_per_person, .data_used."
)


@pytest.fixture(scope="module")
def mapt():
    return pyirtq.computeCutsIDMMAPT(pyirtq.load_rating_panel(), item_id_col="item")


def test_print(mapt):
    hint = "Individual cuts: summary(x, per_rater=True).\n"
    assert str(mapt) == repr(mapt) == REPORT_HEADER + hint + REPORT_FOOTER


def test_summary_per_rater(mapt):
    assert str(pyirtq.summary(mapt, per_rater=True)) == REPORT_HEADER + RATER_TABLE + REPORT_FOOTER


def test_pooled_cuts_are_not_the_means_of_the_raters_cuts(mapt):
    assert mapt.cuts_summary.round(4).to_numpy().tolist() == [POOLED]
    assert mapt.cuts_summary_per_person.round().to_numpy().tolist() == [[326, 399, 488, 612]]
    assert mapt.cuts_ordered is True


def test_moving_average_on_the_same_ratings():
    cuts = pyirtq.computeCutsIDM(pyirtq.load_rating_panel()).cuts_summary
    assert cuts.round(4).to_numpy().tolist() == [[319.7917, 400, 484.375, 606.25]]


def test_long_input_with_labels():
    rows = stack_ratings(pyirtq.load_rating_panel(), LABELS)
    cuts = pyirtq.computeCutsIDMMAPT(rows, **LONG, input_format="long", rating_levels=LABELS)
    assert list(cuts.cuts_summary) == ["cut_1a_1b", "cut_1b_2", "cut_2_3", "cut_3_4"]
    np.testing.assert_allclose(cuts.main_cuts(), POOLED, atol=5e-5)


def test_one_boundary_without_the_raters_cuts():
    rows = stack_ratings(pyirtq.load_rating_panel(), LABELS)
    cuts = pyirtq.computeCutsIDMMAPT(rows, 3.5, **LONG, rating_levels=LABELS, per_rater=False)
    assert cuts.main_cuts().round(4).to_dict() == {"cut_2_3": POOLED[2]}
    assert [cuts[key] for key in cuts if key.endswith("per_person")] == [None] * 4
