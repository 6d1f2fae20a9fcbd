"""Replays a case against its golden, without R."""

from pyirtq.core.config import config_context
from pyirtq.parity.calls import run_in_python
from pyirtq.parity.comparer import Finding, compare_outcomes
from pyirtq.parity.records import load_differences, make_call_context
from r_reference.golden_files import parse_reply, read_golden
from r_reference.suites import load_suite


@config_context(r_defaults=True)
def replay_case(suite: str, name: str) -> tuple[list[Finding], list[str]]:
    """Return the findings of the case `name` in `suite`, and the reasons why it fails."""
    case = load_suite(suite).get_case(name)
    entry = read_golden(suite)["cases"].get(name, {})
    if entry.get("case") != case.compute_hash():
        return [], [f"the golden is missing or stale; run tools/refresh_golden.py {suite}"]
    result, reply = run_in_python(case.call, case.seed), parse_reply(entry)
    findings = compare_outcomes(result, reply, case.rules)
    mismatches = [finding for finding in findings if not finding.agrees]
    records = [load_differences()[record_id] for record_id in case.differs]
    failures = [
        f"{finding.component}: {finding.where}"
        for finding in mismatches
        if not any(record.covers(finding.component) for record in records)
    ]
    for record in records:
        if not any(record.covers(finding.component) for finding in mismatches):
            failures.append(f"{record.id} is expected, but nothing that it covers differs")
        is_testable = record.predicate and case.call.function in record.functions
        if is_testable and not record.is_triggered(make_call_context(case.call, result, reply)):
            failures.append(f"the trigger of {record.id} does not hold")
    return findings, failures
