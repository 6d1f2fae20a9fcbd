"""Measurements as Markdown tables."""

import math
from collections.abc import Iterable, Sequence

from tools.benchmarks.measure import Measurement, Timing

FAST_ENOUGH_SECONDS = 0.01
HEADER = (
    "| Function | Input | pyirtq | Peak MB | R original | Ratio | Fastest peer | Ratio |\n"
    "|---|---|--:|--:|--:|--:|---|--:|"
)


def format_duration(seconds: float) -> str:
    if math.isnan(seconds):
        return "refused"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _format_ratio(other: Timing, seconds: float) -> str:
    ratio = other.seconds / seconds
    return f"{'> ' * other.timed_out}{ratio:,.{0 if ratio >= 20 else 1 if ratio >= 1 else 2}f}×"


def _format_competitor(measurement: Measurement, other: Timing | None, name: str = "") -> str:
    if other is None:
        return " | "
    time = "> " * other.timed_out + format_duration(other.seconds)
    return f"{name} {time} | {_format_ratio(other, measurement.seconds)}".strip()


def _format_title(measurement: Measurement) -> str:
    return f"`{measurement.job.function}` {measurement.job.variant}".strip()


def format_row(measurement: Measurement) -> str:
    peer = min(measurement.peers, key=lambda name: measurement.peers[name].seconds, default="")
    cells = (
        _format_title(measurement),
        measurement.job.shape,
        format_duration(measurement.seconds),
        f"{measurement.peak_bytes / 1e6:,.1f}",
        _format_competitor(measurement, measurement.original),
        _format_competitor(measurement, measurement.peers.get(peer), peer),
    )
    return f"| {' | '.join(cells)} |"


def is_long_running(measurement: Measurement) -> bool:
    """Return whether the job takes a second: in pyirtq, the fastest peer, or R at usual size."""
    peer_seconds = min((timing.seconds for timing in measurement.peers.values()), default=0)
    original = measurement.original if measurement.job.size == "usual" else None
    return max(measurement.seconds, peer_seconds, original.seconds if original else 0) >= 1


def misses_target(measurement: Measurement) -> bool:
    """Return whether a job of over 10 ms is less than ten times as fast as R."""
    if measurement.original is None or measurement.seconds < FAST_ENOUGH_SECONDS:
        return False
    return measurement.original.seconds / measurement.seconds < 10


def _compute_peer_ratio(measurement: Measurement) -> float:
    return (
        min((peer.seconds for peer in measurement.peers.values()), default=math.inf)
        / measurement.seconds
    )


def _format_table(header: str, rows: Iterable[str]) -> str:
    return "\n".join([header, *rows])


def _format_forms_table(measurements: Sequence[Measurement]) -> str:
    timed = [measurement for measurement in measurements if measurement.forms]
    names = list(timed[0].forms) if timed else []
    columns = ["as made", *names, "Least ratio to R"]
    header = f"| Function | {' | '.join(columns)} |\n|---|" + "--:|" * len(columns)
    return _format_table(header, map(_format_forms_row, timed))


def _format_forms_row(measurement: Measurement) -> str:
    times = [measurement.seconds, *measurement.forms.values()]
    # R is timed on numbers in memory.
    numeric = (t for form, t in measurement.forms.items() if form not in ("text frame", "CSV file"))
    slowest = max(measurement.seconds, *numeric)
    ratio = _format_ratio(measurement.original, slowest) if measurement.original else ""
    return f"| {_format_title(measurement)} | {' | '.join(map(format_duration, times))} | {ratio} |"


def _format_growth_table(measurements: Sequence[Measurement]) -> str:
    usual = {
        _format_title(measurement): measurement
        for measurement in measurements
        if measurement.job.size == "usual"
    }
    rows = []
    for large in measurements:
        if large.job.size == "large" and (base := usual.get(_format_title(large))):
            time, memory = large.seconds / base.seconds, large.peak_bytes / max(base.peak_bytes, 1)
            if max(time, memory) > 12:
                inputs = f"{base.job.shape} → {large.job.shape}"
                rows.append(f"| {_format_title(large)} | {inputs} | {time:.1f}× | {memory:.1f}× |")
    return _format_table("| Function | Input | Time | Memory |\n|---|---|--:|--:|", rows)


def format_overview(measurements: Sequence[Measurement]) -> dict[str, str]:
    """Return the tables of shortfalls by heading, each with the lowest ratio first."""
    behind = sorted(
        filter(misses_target, measurements),
        key=lambda measurement: (
            measurement.original.seconds / measurement.seconds if measurement.original else 0
        ),
    )
    close = sorted((f for f in measurements if _compute_peer_ratio(f) < 2), key=_compute_peer_ratio)
    return {
        "Short of the target against R": _format_table(HEADER, map(format_row, behind)),
        "Under twice as fast as a peer or baseline": _format_table(HEADER, map(format_row, close)),
        "Growing more than twelvefold from the usual to the large input": _format_growth_table(
            measurements
        ),
        "Other forms of the usual input": _format_forms_table(measurements),
    }
