"""R's random numbers, and the import time."""

from collections.abc import Iterator

from tools.benchmarks.jobs import Job, PythonPeer
from tools.benchmarks.processes import run_python


def make_jobs() -> Iterator[Job]:
    count = 1_000_000
    for function, arguments in {
        "runif": {"n": count},
        "rnorm": {"n": count},
        "rlnorm": {"n": count},
        "rlogis": {"n": count},
        "rbeta": {"n": count, "shape1": 5, "shape2": 16},
        "rbinom": {"n": count, "size": 1, "prob": 0.6},
        "sample": {"x": count},
    }.items():
        yield Job(function, "usual", f"{count:,}", lambda rng, arguments=arguments: arguments)
    baseline = PythonPeer("pandas", lambda _: lambda: run_python("import pandas, scipy.special"))
    for statement in ("import pyirtq", "from pyirtq import ctt, computeCutsIDMMAPT, est_irt"):
        yield Job(
            "import",
            "usual",
            "new process",
            lambda rng, statement=statement: {"program": statement},
            variant=statement,
            peers={"import pandas, scipy.special": baseline},
            run=run_python,
        )
