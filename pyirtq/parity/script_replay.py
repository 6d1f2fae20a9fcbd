"""`compare_script`: replays the recorded calls of an R script in pyirtq."""

import io
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.types import Array
from pyirtq.io.source import PathLike, check_input_file
from pyirtq.parity.calls import PORTED, STEPS, Call, CallResult, run_in_python, wrap_file_call
from pyirtq.parity.compare import check_time_limit
from pyirtq.parity.comparer import make_rules
from pyirtq.parity.comparison import Comparison, make_comparison, tabulate_citations
from pyirtq.parity.diagnosis import AGREES, CAUSE_LABELS, DIFFERS, Diagnosis, diagnose_call
from pyirtq.parity.records import Difference
from pyirtq.parity.script_comparison import ScriptComparison
from pyirtq.parity.script_recording import RecordedCall, Recording, record_script
from pyirtq.parity.script_translation import Translator, format_block
from pyirtq.parity.versions import get_python_versions, hash_file
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.session import parse_version
from pyirtq.rbridge.values import OPAQUE
from pyirtq.rcompat.stream import DEFAULT_GENERATOR_CODE, STREAM

NOT_COMPARED, NOT_PORTED, NOT_INSTALLED = "not compared", "not ported", "not installed"


@dataclass(frozen=True)
class _Row:
    """A row of `ScriptComparison.table`."""

    line: int
    function: str
    verdict: str
    largest_difference: float = np.nan
    cause: str = ""
    r_seconds: float = np.nan
    python_seconds: float = np.nan
    python_call: str = ""


@public
def compare_script(script: PathLike, *, time_limit: float | None = None) -> ScriptComparison:
    """Run an R script, replay its calls of irtQ and eatPrep in pyirtq, and compare the results.

    The script runs unchanged, in the current directory and with your permissions, as under
    `Rscript`: pass only scripts that you trust. Each call is replayed on the arguments and the
    generator state that it had in R, so a difference does not affect later calls. Needs R 4.5 or
    later, rpy2, and the packages that the script loads.

    Parameters
    ----------
    script : str or path
        An R file.
    time_limit : float, optional
        The seconds that R may take to start, and then for the script. After that, or after an
        error in the script, the calls so far are compared. By default there is no limit.

    Returns
    -------
    ScriptComparison

    Examples
    --------
    >>> from pyirtq import compare_script
    >>> comparison = compare_script("analysis.R")  # doctest: +SKIP
    >>> comparison.to_python("migrated.py")  # doctest: +SKIP
    """
    file = check_input_file(script, "script")
    timeout, hashes = check_time_limit(time_limit), {file.name: hash_file(file)}
    with tempfile.TemporaryDirectory() as directory:
        return replay_recording(record_script(file, Path(directory), timeout), file.name, hashes)


def replay_recording(
    recording: Recording, subject: str, hashes: dict[str, str]
) -> ScriptComparison:
    """Compare each call in `recording` with its replay."""
    translator, versions = Translator(), dict(recording.versions)
    rows, code_blocks = [], []
    comparisons: list[Comparison | None] = []
    records: dict[str, Difference] = {}
    with tempfile.TemporaryDirectory() as directory:
        for recorded in recording.iterate_calls():
            versions[recorded.package] = recorded.version
            row, diagnosis, code = _replay_call(recorded, translator, Path(directory))
            rows.append(row)
            code_blocks.append(code)
            if diagnosis is None:
                comparisons.append(None)
            else:
                comparisons.append(make_comparison(row.python_call, diagnosis, {}, {}))
                records |= {record.id: record for record in diagnosis.citations}
    if name := recording.unavailable_function:
        package = PORTED[name.replace(".", "_")][0]
        cause = f"{package} {versions[package]} has no function {name}"
        rows.append(_Row(recording.error_line or 0, name, NOT_INSTALLED, cause=cause))
        comparisons.append(None)
    table = pd.DataFrame(map(vars, rows), columns=list(_Row.__dataclass_fields__))
    compared = [comparison.agrees for comparison in comparisons if comparison is not None]
    return ScriptComparison(
        agrees=bool(compared) and all(compared) and recording.error is None,
        verdict=_format_verdict(rows, recording),
        subject=subject,
        table=table,
        comparisons=comparisons,
        citations=tabulate_citations(records.values()),
        not_ported=table.loc[table["verdict"] == NOT_PORTED, ["line", "function"]],
        error=recording.error,
        versions=get_python_versions() | versions,
        hashes=hashes,
        _code_blocks=code_blocks,
        _inputs=translator.inputs,
    )


def _replay_call(
    recorded: RecordedCall, translator: Translator, directory: Path
) -> tuple[_Row, Diagnosis | None, str]:
    """Return the row of `recorded`, its diagnosis if it has values, and its Python code."""
    row = _Row(recorded.line, recorded.name, NOT_COMPARED, r_seconds=recorded.seconds)
    if recorded.name.replace(".", "_") not in PORTED:
        code = f"# Line {row.line}: {recorded.name!r} is not ported"
        return replace(row, verdict=NOT_PORTED), None, code
    if reason := _find_replay_obstacle(recorded):
        return replace(row, cause=reason), None, f"# Line {row.line}: {recorded.name} {reason}"
    translation = translator.translate_call(recorded, directory)
    call, reply = translation.call, recorded.reply
    tree = call
    if call.function == "write_flexmirt" and reply.error is None and recorded.file_content:
        tree = wrap_file_call(call, directory)
        lines = recorded.file_content.decode("latin-1").splitlines()
        reply = replace(reply, value=to_r(STEPS["numbers_in"](lines)))
    elif "plot" in call.function:
        reply = replace(reply, value=OPAQUE, warnings=())

    start = time.perf_counter()
    result = _run_with_state(tree, recorded.random_seed)
    row = replace(row, python_seconds=time.perf_counter() - start, python_call=translation.text)
    diagnosis = None
    if reply.value.type == "opaque" and reply.error is None and result.error is None:
        row = replace(row, cause="returns no values")
    else:
        diagnosis = diagnose_call(
            call,
            result,
            reply,
            make_rules(call.function, result.value),
            lambda: _run_with_state(tree, recorded.random_seed),
            parse_version(recorded.version),
        )
        differences = [finding.largest_difference for finding in diagnosis.findings]
        row = replace(
            row,
            verdict=_classify_diagnosis(diagnosis),
            largest_difference=float(np.fmax.reduce(differences, initial=np.nan)),
            cause=", ".join(record.id for record in diagnosis.citations),
        )
    return row, diagnosis, format_block(row.line, row.verdict, translation, result.error)


def _find_replay_obstacle(recorded: RecordedCall) -> str | None:
    if recorded.name == "run_flexmirt":
        return "starts another program"
    if recorded.random_seed is not None and recorded.random_seed[0] != DEFAULT_GENERATOR_CODE:
        return "uses a generator other than R's default"
    if recorded.name == "bisection" and recorded.function_samples is None:
        return "has a function that returns no single number"
    return None


@STREAM.preserve_state()
def _run_with_state(call: Call, random_seed: Array | None) -> CallResult:
    """Run `call` from R's generator state `random_seed`, and restore the caller's state."""
    try:
        if random_seed is not None:
            STREAM.set_state(random_seed[1:])
        # The script's own output is discarded, and so are the tables and progress bars here.
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            return run_in_python(call)
    except Exception as error:
        # A bug that one call triggers must not discard the comparisons of the others.
        return CallResult(None, error=f"{type(error).__name__}: {error}")


def _classify_diagnosis(diagnosis: Diagnosis) -> str:
    if diagnosis.unexplained or not diagnosis.mismatches:
        return DIFFERS if diagnosis.unexplained else AGREES
    kinds = {record.kind for record in diagnosis.citations} or {"default"}
    return next(label for kind, label in CAUSE_LABELS.items() if kind in kinds)


def _format_verdict(rows: Sequence[_Row], recording: Recording) -> str:
    counts = Counter(row.verdict for row in rows)
    groups = {
        "agree": counts[AGREES],
        "differ for a recorded cause": sum(counts[label] for label in CAUSE_LABELS.values()),
        "differ without a recorded cause": counts[DIFFERS],
        **{verdict: counts[verdict] for verdict in (NOT_COMPARED, NOT_PORTED, NOT_INSTALLED)},
    }
    summary = ", ".join(f"{count} {label}" for label, count in groups.items() if count)
    sentences = [f"{len(rows)} call(s): {summary}." if rows else "No call of irtQ or eatPrep ran."]
    if recording.error is not None:
        location = f" at line {recording.error_line}" if recording.error_line else ""
        cause = rows[-1].cause if recording.unavailable_function else recording.error.strip()
        sentences.append(f"The script stopped{location}: {cause}")
    return " ".join(sentences)
