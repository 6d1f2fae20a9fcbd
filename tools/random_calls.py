"""Run random calls in pyirtq and in R, and list the differences that no record explains."""

import argparse
import importlib
import sys
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from pyirtq import config_context  # noqa: E402
from pyirtq.parity.calls import PORTED, run_in_python, run_in_r  # noqa: E402
from pyirtq.parity.comparer import make_rules  # noqa: E402
from pyirtq.parity.diagnosis import diagnose_call, format_causes  # noqa: E402
from pyirtq.parity.versions import get_r_versions  # noqa: E402
from pyirtq.rbridge.session import RSession, RUnavailableError, parse_version  # noqa: E402
from r_reference.random_calls.drawn import RandomCall  # noqa: E402

FAMILIES = sorted({path.stem for path in ROOT.glob("r_reference/random_calls/*.py")} - {"drawn"})
UNEXPLAINED = "unexplained"


def draw_call(family: str, index: int) -> RandomCall:
    """Return the call of `family` that is seeded with `index`."""
    module = importlib.import_module(f"r_reference.random_calls.{family}")
    with warnings.catch_warnings(action="ignore"):
        return module.draw_call(np.random.default_rng(index))


def compare_call(random_call: RandomCall, session: RSession) -> tuple[str, list[str]]:
    """Return the outcome of `random_call` and a description of each unexplained mismatch."""
    tree, seed = random_call.call, random_call.seed
    try:
        result, reply = run_in_python(tree, seed), run_in_r(tree, session, seed)
    except RUnavailableError as error:
        return f"not run ({error})", []
    call = tree.list_ported_calls()[0]
    rules = make_rules(call.function, result.value)
    rules = replace(rules, loose=random_call.loose, skip=(*rules.skip, *random_call.skip))
    versions = get_r_versions(session, call.packages)
    version = parse_version(versions.get(PORTED[call.function][0], ""))
    diagnosis = diagnose_call(
        call, result, reply, rules, lambda: run_in_python(tree, seed), version
    )
    if mismatches := diagnosis.unexplained:
        return UNEXPLAINED, [f"{finding.component}: {finding.where}" for finding in mismatches]
    agreement = "agree" if result.error is None else "both reject"
    return format_causes(diagnosis.citations) or agreement, []


@config_context(r_defaults=True)
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("-n", type=int, default=300, help="calls per family")
    parser.add_argument("--first", type=int, default=0, help="the index of the first call")
    options = parser.parse_args()
    session, unexplained_count = RSession(LC_ALL="C.UTF-8"), 0
    for family in options.families or FAMILIES:
        counts: Counter[str] = Counter()
        for index in range(options.first, options.first + options.n):
            random_call = draw_call(family, index)
            outcome, mismatches = compare_call(random_call, session)
            counts[outcome] += 1
            for mismatch in mismatches[:3]:
                print(f"{family} {index} {random_call.call.function}: {mismatch[:300]}", flush=True)
        summary = "; ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        print(f"{family}: {summary}")
        unexplained_count += counts[UNEXPLAINED]
    return int(unexplained_count > 0)


if __name__ == "__main__":
    sys.exit(main())
