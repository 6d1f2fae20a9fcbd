"""Attributes the differences between two results to recorded causes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from pyirtq.core.config import config_context, get_config
from pyirtq.parity.calls import Call, CallResult
from pyirtq.parity.comparer import WARNINGS, Finding, Rules, compare_outcomes
from pyirtq.parity.records import CallContext, Difference, load_differences, make_call_context
from pyirtq.rbridge.session import Reply

AGREES, DIFFERS, NOTE = "agrees", "DIFFERS", "note"
CAUSE_LABELS = frozendict(bug="R's fault", default="R's default", version="R's version")
_SWITCH = "set_config(r_defaults=True)"


@dataclass(frozen=True)
class Diagnosis:
    """The findings of one comparison and the causes of those that differ."""

    findings: Sequence[Finding]
    causes: Mapping[str, Sequence[Difference]] = field(default_factory=dict)
    """By component. An empty sequence marks an accurate default that has no record."""
    remark: str = ""
    """Sentences about R's defaults or settings, which end the verdict."""

    @property
    def mismatches(self) -> list[Finding]:
        """The findings that differ, without one-sided warnings."""
        return _select_mismatches(self.findings)

    @property
    def unexplained(self) -> list[Finding]:
        """The mismatches that have no cause."""
        return [finding for finding in self.mismatches if finding.component not in self.causes]

    @property
    def citations(self) -> list[Difference]:
        """The distinct records among the causes."""
        records = {record.id: record for causes in self.causes.values() for record in causes}
        return list(records.values())

    def to_frame(self) -> pd.DataFrame:
        """Return one row per finding, with its verdict."""
        fields = ["component", "largest_difference", "where", "tolerance"]
        rows = [
            [*(getattr(finding, name) for name in fields), self._format_row_verdict(finding)]
            for finding in self.findings
        ]
        return pd.DataFrame(rows, columns=[*fields, "verdict"])

    def format_verdict(self) -> str:
        """Return the outcome in a few sentences."""
        count = sum(finding.agrees or finding.component != WARNINGS for finding in self.findings)
        if not (mismatch_count := len(self.mismatches)):
            return f"The results agree in all {count} component(s)."
        explained = (
            (mismatch_count - len(self.unexplained) or "none") if self.unexplained else "all"
        )
        is_bugs_only = all(record.kind == "bug" for record in self.citations)
        return (
            f"The results differ in {mismatch_count} of {count} component(s). Recorded "
            f"{'faults of' if is_bugs_only else 'differences from'} R explain {explained} of them. "
            f"{self.remark}"
        ).rstrip()

    def _format_row_verdict(self, finding: Finding) -> str:
        if finding.agrees or finding.component == WARNINGS:
            return AGREES if finding.agrees else NOTE
        if finding.component not in self.causes:
            return DIFFERS
        return format_causes(self.causes[finding.component]) or CAUSE_LABELS["default"]


def format_causes(records: Sequence[Difference]) -> str:
    """Return the ids of `records` by kind, as in "R's fault: a, b; R's default: c"."""
    return "; ".join(
        f"{label}: {', '.join(ids)}"
        for kind, label in CAUSE_LABELS.items()
        if (ids := [record.id for record in records if record.kind == kind])
    )


def diagnose_saved_result(findings: Sequence[Finding], context: CallContext) -> Diagnosis:
    """Explain `findings` by the records whose trigger the two results in `context` show."""
    mismatches = _select_mismatches(findings)
    records = [
        record for record in load_differences().values() if context.function in record.functions
    ]
    causes = _match_records(mismatches, records, context)
    defaults = [record for record in records if record.kind == "default"]
    cited_ids = {record.id for cited in causes.values() for record in cited}
    remark = ""
    if any(record.id in cited_ids for record in defaults):
        remark = f"R's default is inaccurate on these data; to reproduce it, call {_SWITCH}."
    elif any(
        record.covers(finding.component) and finding.component not in causes
        for record in defaults
        for finding in mismatches
    ):
        remark = f"To rule out an inaccurate default of R, recompute the result after {_SWITCH}."
    return Diagnosis(findings, causes, remark)


def diagnose_call(
    call: Call,
    result: CallResult,
    reply: Reply,
    rules: Rules,
    rerun: Callable[[], CallResult],
    package_version: tuple[int, ...] = (),
) -> Diagnosis:
    """Compare pyirtq's `result` of `call` with R's `reply`, and explain the mismatches.

    `rerun` repeats the call in Python. A mismatch that disappears under `r_defaults` comes from
    an accurate default; the others are tested against the records on the repeated result.
    """
    findings = compare_outcomes(result, reply, rules)
    if not (mismatches := _select_mismatches(findings)):
        return Diagnosis(findings)
    rerun_result, remaining = result, mismatches
    if not get_config()["r_defaults"]:
        with config_context(r_defaults=True):
            rerun_result = rerun()
        remaining = _select_mismatches(compare_outcomes(rerun_result, reply, rules))
    records = [record for record in load_differences().values() if record.kind != "default"]
    context = make_call_context(call, rerun_result, reply, package_version)
    causes = _match_records(remaining, records, context)
    remaining_components = {finding.component for finding in remaining}
    resolved = [finding for finding in mismatches if finding.component not in remaining_components]
    if not resolved:
        return Diagnosis(findings, causes)
    context = make_call_context(call, result, reply, package_version)
    causes |= _match_defaults(resolved, findings, context)
    return Diagnosis(findings, causes, _describe_default_error(resolved, len(remaining)))


def _select_mismatches(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if not finding.agrees and finding.component != WARNINGS]


def _match_records(
    mismatches: Sequence[Finding], records: Iterable[Difference], context: CallContext
) -> dict[str, list[Difference]]:
    """Return, by component, the `records` that cover it and whose trigger holds."""
    causes: dict[str, list[Difference]] = {}
    for record in records:
        covered = [finding.component for finding in mismatches if record.covers(finding.component)]
        if covered and record.is_triggered(context):
            for component in covered:
                causes.setdefault(component, []).append(record)
    return causes


def _match_defaults(
    resolved: Sequence[Finding], findings: Sequence[Finding], context: CallContext
) -> dict[str, list[Difference]]:
    """Return the "default" records of each component in `resolved`.

    The rerun has shown that a default is the cause, so a component without a triggered record
    gets the record that covers it and the fewest other `findings`.
    """
    records = [
        record
        for record in load_differences().values()
        if record.kind == "default" and context.function in record.functions
    ]
    records.sort(key=lambda record: sum(record.covers(finding.component) for finding in findings))
    return {
        finding.component: [record for record in records if record.covers(finding.component)][:1]
        for finding in resolved
    } | _match_records(resolved, records, context)


def _describe_default_error(resolved: Sequence[Finding], remaining_count: int) -> str:
    exception = f", except in {remaining_count} component(s)" if remaining_count else ""
    errors = [
        f"up to {finding.largest_difference:.2g} in {finding.component}"
        for finding in resolved
        if finding.largest_difference > 0
    ]
    size = f"by {', '.join(errors[:4])}" if errors else f"in {resolved[0].component}"
    return (
        f"pyirtq reproduces R under {_SWITCH}{exception}. On these data R's default is off {size}."
    )
