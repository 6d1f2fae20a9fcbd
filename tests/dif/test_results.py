from collections.abc import Mapping

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import pyirtq
from tests.dif.helpers import SCORING_METHODS, make_seeded_study, run_analysis

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")


def to_plain_dict(value):
    return (
        {key: to_plain_dict(stage) for key, stage in value.items()}
        if isinstance(value, Mapping)
        else value
    )


@pytest.fixture(scope="module", params=[*SCORING_METHODS, "pcd2"])
def result(request):
    cats = [2, 2, 3, 4] if request.param == "crdif" else [2] * 4
    n_groups = 3 if request.param == "grdif" else 2
    return run_analysis(
        request.param, make_seeded_study(900, cats * 8, n_groups, shift=2), purify=True
    )


@pytest.mark.parametrize("purified", [False, True])
def test_flags_are_where_the_statistic_reaches_the_critical_value(result, purified):
    for test in result.tests:
        items = result.item_tests(test, purified)
        assert list(items) == ["id", "statistic", "critical", "p", "flagged"]
        assert items["flagged"].equals(items["statistic"].abs() >= items["critical"])
    assert result.item_tests(purified=purified)["flagged"][1]


def test_the_components_of_r_suffice_to_rebuild_a_result(result):
    rebuilt = type(result).from_r(to_plain_dict(result))
    assert str(rebuilt) == str(result)
    for test in result.tests:
        # R's components do not include the statistic behind a calibrated p-value.
        omitted = ["statistic"] if result.is_calibrated else []
        assert_frame_equal(*(r.item_tests(test).drop(columns=omitted) for r in (rebuilt, result)))


def test_the_default_test_is_the_one_that_purified():
    sample = make_seeded_study(200, [2] * 8)
    assert run_analysis("rdif", sample).main_test == "rdifrs"
    assert run_analysis("rdif", sample, purify=True, purify_by="rdifs").main_test == "rdifs"
    with pytest.raises(pyirtq.InputError, match="without purification"):
        run_analysis("rdif", sample).item_tests(purified=True)
    with pytest.raises(pyirtq.InputError, match="'rdifr', 'rdifs', 'rdifrs'"):
        run_analysis("rdif", sample).item_tests("beta")


def test_a_missing_p_value_is_printed_without_a_mark():
    lines = str(run_analysis("rdif", make_seeded_study(100, [2] * 3), item_skip=3)).splitlines()
    row = next(line for line in lines if line.startswith("3 I3"))
    assert row.split() == ["3", "I3", "50", "50", *["NA"] * 6]


def test_pcd2_without_a_critical_value_flags_nothing():
    items = run_analysis(
        "pcd2", make_seeded_study(100, [2] * 3), crit_val=None, purify=True
    ).item_tests()
    assert np.isnan(items[["critical", "p"]]).all(axis=None)
    assert not items["flagged"].any()


@pytest.mark.parametrize(
    ("name", "heading"), [("ripd", "RIPD(RS): \n    2"), ("pcd2", "Items: \n    2")]
)
def test_what_selects_the_stages_of_a_drift_report(name, heading):
    result = run_analysis(name, make_seeded_study(600, [2] * 12, shift=2), item_skip=5, purify=True)
    before, after = (result.to_string(what=what) for what in ("no_purify", "with_purify"))
    assert heading in before
    assert "Items without statistics: \n    5" in after
    assert "With purification" not in before
    assert "Without purification" not in after
    assert all(text in str(result) for text in ("Without purification", "Number of iterations"))
    with pytest.raises(pyirtq.InputError, match="`what`"):
        result.to_string(what="both")
