"""Time pyirtq beside the R originals and other packages, on freshly drawn input."""

import argparse
import importlib.util
import os
import platform
import re
import sys
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from pyirtq.parity.versions import get_python_versions, get_r_versions  # noqa: E402
from pyirtq.rbridge.session import RSession, RUnavailableError  # noqa: E402
from tools.benchmarks import tables  # noqa: E402
from tools.benchmarks.jobs import Job  # noqa: E402
from tools.benchmarks.measure import BenchmarkRunner, Measurement  # noqa: E402

PAGE, MARKER = (
    ROOT / "docs" / "performance.md",
    "<!-- Written by tools/benchmark.py from here on. -->",
)
SIZES = ("small", "usual", "large")


def collect_jobs(families: Sequence[str] = ()) -> Iterator[Job]:
    for family in families or sorted(p.stem for p in ROOT.glob("tools/benchmarks/*.py")):
        yield from getattr(
            importlib.import_module(f"tools.benchmarks.{family}"), "make_jobs", list
        )()


def start_r_session() -> RSession | None:
    try:
        return RSession()
    except RUnavailableError as error:
        print(f"Timing without R. {error}", file=sys.stderr)
        return None


def describe_processor() -> str:
    environment = Path("/proc/cpuinfo")
    model = environment.exists() and re.search(r"model name\s*: (.*)", environment.read_text())
    return f"{model[1] if model else platform.processor()} ({platform.machine()})"


def describe_environment(session: RSession | None, seed: int) -> str:
    peers = filter(importlib.util.find_spec, ("mirt", "statsmodels", "pyreadr"))
    versions = get_python_versions() | {f"PyPI's {peer}": version(peer) for peer in peers}
    if session:
        packages = filter(session.has_package, ("irtQ", "eatPrep", "mirt", "TAM"))
        versions |= get_r_versions(session, packages)
    software = "; ".join(
        f"{name} {version}".replace("R R ", "R ") for name, version in versions.items()
    )
    blas = next(library for library in threadpool_info() if library["user_api"] == "blas")
    kernels = " ".join(filter(None, map(blas.get, ("internal_api", "version", "architecture"))))
    return f"Seed {seed}; {os.cpu_count()} cores of {describe_processor()}; {kernels}; {software}."


def write_page(measurements: list[Measurement], environment: str) -> None:
    """Replace the figures of the performance page by those of the jobs that users wait for."""
    rows = [tables.format_row(m) for m in measurements if tables.is_long_running(m)]
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    sections = [introduction + MARKER, environment, "\n".join([tables.HEADER, *rows])]
    PAGE.write_text("\n\n".join(sections) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="modules of tools/benchmarks; default: all")
    parser.add_argument("-k", default="", metavar="REGEX", help="only matching functions, variants")
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seed", type=int, default=int(np.random.default_rng().integers(10**6)))
    parser.add_argument("--r-timeout", type=float, default=20, help="seconds until R is stopped")
    parser.add_argument("--alone", action="store_true", help="time pyirtq only")
    parser.add_argument("--forms", action="store_true", help="also time other input forms")
    parser.add_argument("--write", action="store_true", help="put the figures in the docs")
    options = parser.parse_args()

    session = None if options.alone else start_r_session()
    runner = BenchmarkRunner(
        session, options.r_timeout, with_peers=not options.alone, with_forms=options.forms
    )
    environment = describe_environment(session, options.seed)
    print(f"{environment}\n\n{tables.HEADER}")
    measurements = []
    for job in collect_jobs(options.families):
        if job.size not in options.size or not re.search(
            options.k, f"{job.function} {job.variant}"
        ):
            continue
        measurements.append(runner.measure(job, np.random.default_rng(options.seed)))
        print(tables.format_row(measurements[-1]), *measurements[-1].failures, flush=True)
    for title, table in tables.format_overview(measurements).items():
        if table.count("\n") > 1:
            print(f"\n{title}\n\n{table}")
    if options.write:
        write_page(measurements, environment)


if __name__ == "__main__":
    main()
