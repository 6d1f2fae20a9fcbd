"""Run the parity cases in R and write its replies as goldens, or check them for drift."""

import argparse
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from pyirtq.parity.calls import CallResult, run_in_r
from pyirtq.parity.comparer import Rules, compare_outcomes
from pyirtq.parity.versions import get_r_versions
from pyirtq.rbridge.decode import from_r
from pyirtq.rbridge.session import RSession, RUnavailableError
from r_reference import signatures
from r_reference.golden_files import make_entry, parse_reply, read_golden, write_golden
from r_reference.suites import list_suites, load_suite


def run_suite(name: str, session: RSession) -> dict[str, Any]:
    if name == signatures.SUITE:
        return signatures.record_signatures(session)
    suite = load_suite(name)
    entries, packages = {}, set()
    for case_name in suite.case_names:
        case = suite.get_case(case_name)
        reply = run_in_r(case.call, session, case.seed)
        entries[case_name] = make_entry(reply, case.compute_hash(), case.rules)
        packages |= case.call.packages
    return {"provenance": get_r_versions(session, packages, suite=name), "cases": entries}


def has_drifted(stored: dict[str, Any], current: dict[str, Any], rules: Rules) -> bool:
    reply = parse_reply(current)
    result = CallResult(from_r(reply.value), reply.warnings, reply.error)
    findings = compare_outcomes(result, parse_reply(stored), rules)
    return stored["case"] != current["case"] or not all(finding.agrees for finding in findings)


def list_drifted_cases(name: str, golden: dict[str, Any]) -> list[str]:
    """Return the cases whose reply in `golden` differs from the stored one beyond tolerance."""
    stored, current = read_golden(name)["cases"], golden["cases"]
    changed = [
        case
        for case in stored.keys() & current.keys()
        if stored[case] != current[case]
        and (
            name == signatures.SUITE
            or has_drifted(stored[case], current[case], load_suite(name).get_case(case).rules)
        )
    ]
    return sorted([*changed, *(stored.keys() ^ current.keys())])


def main() -> int:
    suites = [*list_suites(), signatures.SUITE]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(suites))
    parser.add_argument("--check", action="store_true", help="write nothing; fail on drift")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    has_drift = False
    try:
        session = RSession(LC_ALL="C.UTF-8")
        for name in options.suites or suites:
            current = run_suite(name, session)
            if options.check:
                cases = list_drifted_cases(name, current)
                has_drift |= bool(cases)
                print(f"{name}: {'drift in ' + ', '.join(cases) if cases else 'no drift'}")
            else:
                write_golden(name, current)
                failing_cases = [
                    case for case, entry in current["cases"].items() if "error" in entry
                ]
                print(f"{name}: {len(current['cases'])} cases; R errors: {failing_cases or 'none'}")
    except RUnavailableError as error:
        parser.exit(2, f"{error}\n")
    return int(has_drift)


if __name__ == "__main__":
    sys.exit(main())
