"""Timing of one job in pyirtq, in the R original and in its peers."""

import importlib.util
import math
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import pyirtq
from pyirtq.parity.calls import PORTED, Call, Either, encode_tree, read_evaluator_source
from pyirtq.rbridge.session import RError, RSession
from tools.benchmarks.jobs import Arguments, Job, ProcessPeak, PythonPeer, RPeer

REPEAT_SECONDS = 0.4
"""Seconds for which a call is repeated; its best time counts."""
_MIN_R_TIMEOUT, _SUFFICIENT_RATIO = 6, 25

_R_TIMER = """function(run) {{
  best <- Inf
  started <- Sys.time()
  on.exit(setTimeLimit())
  repeat {{
    setTimeLimit(elapsed = {limit}, transient = TRUE)
    utils::capture.output(invisible({{ before <- Sys.time(); run(); after <- Sys.time() }}))
    best <- min(best, as.numeric(after - before, units = "secs"))
    if (as.numeric(after - started, units = "secs") > {budget}) return(best)
  }}
}}"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    timed_out: bool = False
    """R ran into the time limit, so its real time is longer."""


@dataclass
class Measurement:
    job: Job
    seconds: float
    peak_bytes: int
    original: Timing | None = None
    peers: dict[str, Timing] = field(default_factory=dict)
    forms: dict[str, float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def measure_best_time(run: Callable[[], object]) -> float:
    best, started, runs = math.inf, time.perf_counter(), 0
    # A first call may import or compile, so a quick one is never the only one.
    while (
        time.perf_counter() - started < REPEAT_SECONDS
        or (runs < 3 and best < 2)
        or (runs < 2 and best < 8)
    ):
        before = time.perf_counter()
        run()
        best, runs = min(best, time.perf_counter() - before), runs + 1
    return best


def measure_peak_memory(run: Callable[[], object]) -> int:
    """Return the peak bytes that Python and NumPy allocate in `run`, the result included."""
    tracemalloc.start()
    try:
        result = run()
        return result if isinstance(result, ProcessPeak) else tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def make_input_forms(scores: np.ndarray, file: Path) -> dict[str, Callable[[], object]]:
    """Return a loader of `scores` for each input form. Only the file is read when timed."""
    floats = np.asarray(scores, dtype=float)
    nullable = pd.DataFrame(floats).astype("Int8")
    nullable.add_prefix("Q").to_csv(file, index=False)
    tables = {
        "float array": floats,
        "frame": pd.DataFrame(floats if np.isnan(floats).any() else floats.astype(np.int64)),
        "nullable frame": nullable,
        "text frame": nullable.astype("string"),
        "Polars frame": pl.from_pandas(nullable.add_prefix("Q")),
    }
    forms = {form: lambda table=table: table for form, table in tables.items()}
    return forms | {"CSV file": partial(pyirtq.read_table, file)}


def measure_input_forms(run: partial[object], argument: str) -> dict[str, float]:
    """Return the time per input form of `argument` (a table, or a list of one per group)."""
    scores_argument, seconds = run.keywords[argument], {}
    by_group = isinstance(scores_argument, list)

    def run_on(form: str) -> object:
        tables = [forms[form]() for forms in group_forms]
        return run(**{argument: tables if by_group else tables[0]})

    with tempfile.TemporaryDirectory() as directory:
        groups = enumerate(scores_argument if by_group else [scores_argument])
        group_forms = [
            make_input_forms(scores, Path(directory, f"{index}.csv")) for index, scores in groups
        ]
        for form in group_forms[0]:
            try:
                seconds[form] = measure_best_time(partial(run_on, form))
            except pyirtq.InputError:
                seconds[form] = math.nan
    return seconds


class BenchmarkRunner:
    """Measures jobs. Without a session, nothing is timed in R."""

    def __init__(
        self, session: RSession | None, r_timeout: float, *, with_peers: bool, with_forms: bool
    ) -> None:
        self.session, self.r_timeout = session, r_timeout
        self.with_peers, self.with_forms = with_peers, with_forms

    def measure(self, job: Job, rng: np.random.Generator) -> Measurement:
        with warnings.catch_warnings(action="ignore"):
            arguments = job.make(rng)
            function = job.run or getattr(pyirtq, job.function)
            python_arguments = {
                k: v.python if isinstance(v, Either) else v for k, v in arguments.items()
            }
            run = partial(function, **python_arguments)
            measurement = Measurement(job, measure_best_time(run), measure_peak_memory(run))
            if self.with_forms and job.forms_of and job.size == "usual":
                measurement.forms = measure_input_forms(run, job.forms_of)
            if isinstance(job.original, RPeer):
                measurement.original = self._measure_peer(
                    job.original, python_arguments, measurement
                )
            elif job.original and job.function in PORTED:
                measurement.original = self._measure_original(job, arguments, measurement)
            for name, peer in job.peers.items() if self.with_peers else ():
                if timing := self._measure_peer(peer, python_arguments, measurement):
                    measurement.peers[name] = timing
        return measurement

    def _measure_original(
        self, job: Job, arguments: Arguments, measurement: Measurement
    ) -> Timing | None:
        if not (self.session and self.session.has_package(PORTED[job.function][0])):
            return None
        tree = encode_tree(Call(job.function, (), arguments))
        return self._measure_in_r(
            measurement, read_evaluator_source(), tree, None, "", self._format_r_timer(measurement)
        )

    def _measure_peer(
        self, peer: RPeer | PythonPeer, arguments: Arguments, measurement: Measurement
    ) -> Timing | None:
        if isinstance(peer, PythonPeer):
            installed = importlib.util.find_spec(peer.module)
            return Timing(measure_best_time(peer.prepare(arguments))) if installed else None
        if not (self.session and self.session.has_package(peer.package)):
            return None
        code = f"""function(...) {{
          arguments <- ({peer.setup})(...)
          call <- function(...) ({self._format_r_timer(measurement)})(function() ({peer.code})(...))
          do.call(call, arguments, quote = TRUE)
        }}"""
        return self._measure_in_r(measurement, code, **arguments)

    def _get_timeout(self, measurement: Measurement) -> float:
        """Return R's timeout, which is shorter on a large input once the ratio is sufficient."""
        if measurement.job.size != "large":
            return self.r_timeout
        return min(self.r_timeout, max(_MIN_R_TIMEOUT, _SUFFICIENT_RATIO * measurement.seconds))

    def _format_r_timer(self, measurement: Measurement) -> str:
        return _R_TIMER.format(limit=self._get_timeout(measurement), budget=REPEAT_SECONDS)

    def _measure_in_r(
        self, measurement: Measurement, code: str, /, *args: Any, **kwargs: Any
    ) -> Timing | None:
        assert self.session
        try:
            seconds = self.session.call(code, *args, **kwargs)
        except RError as error:
            if "time limit" in str(error):
                return Timing(self._get_timeout(measurement), timed_out=True)
            measurement.failures.append(f"R: {error}")
            return None
        return Timing(seconds)
