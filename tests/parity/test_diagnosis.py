"""Mismatches that come from an accurate default, on synthetic results and records."""

import pytest

from pyirtq import config_context, get_config
from pyirtq.parity import diagnosis
from pyirtq.parity.calls import Call, CallResult
from pyirtq.parity.comparer import Rules, compare_values
from pyirtq.parity.records import CallContext, Difference
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.session import Reply

R_RESULT = {"theta": 1.0, "se": 0.5}


def make_record(name, components, predicate=None):
    texts = dict.fromkeys(("trigger", "r_behavior", "python_behavior", "reason"), "text")
    return Difference(
        id=name,
        kind="default",
        functions=["rnorm"],
        components=components,
        predicate=predicate,
        **texts,
    )


@pytest.fixture(autouse=True)
def _install_records(monkeypatch):
    records = [
        make_record("early-stop", ["*"]),
        make_record("wide-errors", ["se"], lambda context: context.python_result["se"] < 0.3),
    ]
    monkeypatch.setattr(diagnosis, "load_differences", lambda: {r.id: r for r in records})


def diagnose(accurate_changes, permanent_changes=None):
    def run_call():
        changes = {} if get_config()["r_defaults"] else accurate_changes
        return CallResult(R_RESULT | changes | (permanent_changes or {}))

    reply = Reply(to_r(R_RESULT))
    return diagnosis.diagnose_call(Call("rnorm", (1,)), run_call(), reply, Rules(), run_call)


def test_verdict_names_the_switch_and_the_size_of_the_error():
    result = diagnose({"se": 0.25})
    assert list(result.to_frame()["verdict"]) == ["agrees", "R's default: wide-errors"]
    assert "reproduces R under set_config(r_defaults=True)." in result.format_verdict()
    assert "off by up to 0.25 in se" in result.format_verdict()


def test_mismatch_that_remains_under_r_defaults_is_unexplained():
    result = diagnose({"se": 0.25}, {"theta": 2.0})
    assert [finding.component for finding in result.unexplained] == ["theta"]
    assert "except in 1 component" in result.format_verdict()


def test_no_default_is_cited_under_r_defaults():
    with config_context(r_defaults=True):
        assert not diagnose({}, {"se": 0.25}).citations


@pytest.mark.parametrize(("se", "expected_ids"), [(0.25, ["wide-errors"]), (0.4, [])])
def test_saved_result_cites_a_default_only_if_its_predicate_holds(se, expected_ids):
    python_result = R_RESULT | {"se": se}
    result = diagnosis.diagnose_saved_result(
        compare_values(python_result, to_r(R_RESULT), Rules()),
        CallContext("rnorm", {}, python_result, R_RESULT),
    )
    assert [record.id for record in result.citations] == expected_ids
    assert "r_defaults=True" in result.format_verdict()
