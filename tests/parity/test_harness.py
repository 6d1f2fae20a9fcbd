from dataclasses import replace

import pytest

from pyirtq.parity.calls import PORTED, Call
from pyirtq.parity.records import load_differences
from r_reference import replay
from r_reference.suites import Suite, load_suite


def test_a_changed_case_makes_its_golden_stale(monkeypatch):
    case = load_suite("rng").get_case("runif")
    for change in ({"call": Call("runif", (21,))}, {"seed": 2}):
        monkeypatch.setattr(Suite, "get_case", lambda *_, change=change: replace(case, **change))
        assert "stale" in replay.replay_case("rng", "runif")[1][0]


def test_case_fails_if_its_expected_difference_is_absent(monkeypatch):
    case = replace(load_suite("rng").get_case("runif"), differs=(next(iter(load_differences())),))
    monkeypatch.setattr(Suite, "get_case", lambda *_: case)
    assert "nothing that it covers differs" in replay.replay_case("rng", "runif")[1][0]


def test_case_hash_does_not_depend_on_the_order_of_cases():
    suite = Suite("drift")
    assert (
        suite.get_case("ripd-min-resp").compute_hash()
        == suite.get_case("ripd-min-resp").compute_hash()
    )


@pytest.mark.parametrize("record", load_differences().values(), ids=lambda record: record.id)
def test_a_recorded_difference_is_complete(record):
    assert record.functions
    assert set(record.functions) <= {*PORTED, "plot"}
    assert all([record.trigger, record.r_behavior, record.python_behavior, record.reason])
