import pytest

from r_reference.golden_files import read_golden
from r_reference.replay import replay_case
from r_reference.suites import list_suites, load_suite

CASES = [f"{suite}/{name}" for suite in list_suites() for name in load_suite(suite).case_names]


@pytest.mark.parametrize("case", CASES)
def test_case_matches_its_golden(case):
    findings, failures = replay_case(*case.split("/"))
    assert not failures, "\n".join(failures[:12])
    assert findings, "nothing was compared"


@pytest.mark.parametrize("suite", list_suites())
def test_golden_has_provenance_and_exactly_the_suite_cases(suite):
    golden = read_golden(suite)
    assert golden["provenance"]["R"].startswith("R version")
    assert list(golden["cases"]) == load_suite(suite).case_names
