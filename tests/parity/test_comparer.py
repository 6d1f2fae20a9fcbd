import numpy as np
import pandas as pd
import pytest

from pyirtq.parity.calls import CallResult
from pyirtq.parity.comparer import Rules, compare_outcomes, compare_values
from pyirtq.rbridge.encode import to_r, to_r_matrix
from pyirtq.rbridge.session import Reply

TABLE = pd.DataFrame({"id": ["a", "b"], "p": [0.5, np.nan]})
RESULT = {"item": TABLE, "n": 2, "cov": np.eye(2), "none": None, "call": "f(x)"}


def find_mismatches(python_result, r_result=RESULT, rules=None):
    findings = compare_values(python_result, to_r(r_result), rules or Rules())
    return {finding.component: finding.where for finding in findings if not finding.agrees}


def test_call_component_is_ignored():
    assert not find_mismatches(RESULT | {"call": "g(y)", "n": 2 + 1e-9})


@pytest.mark.parametrize(
    ("change", "component"),
    [
        ({"n": 2.0001}, "n"),
        ({"n": np.inf}, "n"),
        ({"n": "2"}, "n"),
        ({"n": [2, 2]}, "n"),
        ({"n": None}, "n"),
        ({"none": 0}, "none"),
        ({"extra": 1}, "names"),
        ({"cov": np.eye(2).ravel()}, "cov"),
        ({"item": TABLE[["p", "id"]]}, "item$names"),
        ({"item": TABLE.assign(p=[np.nan, 0.5])}, "item$p"),
        ({"item": TABLE.assign(id=["a", "B"])}, "item$id"),
        ({"item": TABLE.to_dict("list")}, "item"),
    ],
)
def test_mismatch_is_reported_for_the_changed_component(change, component):
    assert list(find_mismatches(RESULT | change)) == [component]


def test_position_of_the_largest_difference_is_one_based():
    assert find_mismatches(RESULT | {"cov": np.array([[1, 0.25], [0.1, 1]])}) == {
        "cov": "[1, 2] 0.25; R: 0"
    }


def test_labels_of_a_matrix_are_compared():
    matrix = pd.DataFrame(np.eye(2), columns=["a", "b"])
    assert (
        "labels"
        in find_mismatches(matrix.set_axis(["b", "a"], axis=1), to_r_matrix(matrix))["value"]
    )


def test_rules_apply_only_to_matching_components():
    python_result = RESULT | {"n": 2.0001, "cov": np.eye(2) + 1e-4, "item": TABLE.assign(p=0.0)}
    assert list(
        find_mismatches(python_result, rules=Rules(loose={"n": "iteration"}, skip=["item$p"]))
    ) == ["cov"]


@pytest.mark.parametrize(
    ("python_result", "r_result", "agrees"),
    [
        (CallResult(None, error="no"), Reply(to_r(None), error="nein"), True),
        (CallResult(1), Reply(to_r(None), error="nein"), False),
        (CallResult(None, error="no"), Reply(to_r(1)), False),
        (CallResult(1, ("careful",)), Reply(to_r(1), ("Vorsicht",)), True),
        (CallResult(1), Reply(to_r(1), ("Vorsicht",)), False),
        (CallResult(1, ("careful",)), Reply(to_r(1)), False),
    ],
)
def test_errors_and_warnings_must_occur_on_both_sides(python_result, r_result, agrees):
    assert (
        all(finding.agrees for finding in compare_outcomes(python_result, r_result, Rules()))
        == agrees
    )


def test_component_of_a_later_release_is_compared_only_if_r_has_it():
    python_result = RESULT | {"npar.detail": 3}
    assert not find_mismatches(python_result)
    assert list(find_mismatches(python_result, RESULT | {"npar.detail": 4})) == ["npar.detail"]
