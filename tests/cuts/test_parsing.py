import numpy as np
import pandas as pd
import pytest

from pyirtq import InputError, computeCutsIDM, cut_intervals, load_rating_panel, population_shares
from pyirtq.cuts.parsing import parse_cuts


@pytest.mark.parametrize(
    ("cuts", "names"),
    [
        ([1, 2], ["cut1", "cut2"]),
        ({"pass": 1, "merit": 2}, ["pass", "merit"]),
        (pd.Series([1, 2], ["pass", "merit"]), ["pass", "merit"]),
        (pd.DataFrame({"person": ["A"], "cut12": [1], "cut23": [2]}), ["cut12", "cut23"]),
        (pd.DataFrame({"cut_name": ["pass", "merit"], "cut": [1, 2]}), ["pass", "merit"]),
        (pd.DataFrame({"theta": [1, 2]}), ["cut1", "cut2"]),
        (pd.DataFrame({"pass": [1], "merit": [2]}), ["pass", "merit"]),
    ],
)
def test_every_form_gives_values_and_names(cuts, names):
    parsed = parse_cuts(cuts)
    assert (parsed.values.tolist(), parsed.names, parsed.limits) == ([1, 2], names, {})


def test_result_and_interval_table_give_the_same_cuts():
    result = computeCutsIDM(load_rating_panel(), [2.5, 3.5])
    intervals = cut_intervals(result, n_boot=40, seed=1)
    np.testing.assert_array_equal(parse_cuts(intervals).limits["lower"], intervals["lower"])
    first, second = (
        population_shares(cuts, {"PV": [350, 450, 550]}, "PV").percentages
        for cuts in (result, intervals)
    )
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ([1, 1], "`cuts` has 1 at position 2"),
        ([1, np.nan], "NA at position 2"),
        (pd.DataFrame({"cut12": [1, 2], "cut23": [3, 4]}), "2 rows and 2 columns"),
        (computeCutsIDM(load_rating_panel()).summary(), "pass the result of"),
    ],
)
def test_invalid_cuts_raise(cuts, message):
    with pytest.raises(InputError, match=message):
        parse_cuts(cuts)
