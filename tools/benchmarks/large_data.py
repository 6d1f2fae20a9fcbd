"""Jobs for long data, and the two single runs whose figures docs/large-data.md states.

python -m tools.benchmarks.large_data long    400,000 × 6,000 with 20 answers each
python -m tools.benchmarks.large_data dask    10,000,000 × 100 from Parquet, on workers of 2 GB
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
lazy import resource

import numpy as np
import pandas as pd
lazy import dask
lazy import dask.dataframe as dd
lazy from distributed import Client

import pyirtq
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job

ANSWER_COUNT = 20
PARTITION_ROW_COUNT = 250_000


def draw_log(rng: np.random.Generator, x: pd.DataFrame, person_count: int) -> pd.DataFrame:
    """Return a shuffled log in which each person answers one random item of each of 20 strata."""
    stratum_size = len(x) // ANSWER_COUNT
    offsets = rng.integers(stratum_size, size=(person_count, ANSWER_COUNT), dtype=np.int32)
    item = (offsets + stratum_size * np.arange(ANSWER_COUNT, dtype=np.int32)).ravel()
    person = np.repeat(np.arange(person_count), ANSWER_COUNT)
    logits = rng.normal(size=person_count)[person] - x["par.2"].to_numpy()[item]
    logits *= x["par.1"].to_numpy()[item]
    response = (rng.logistic(size=len(item)) < logits).astype(np.int8)
    order = rng.permutation(len(item))
    ids = pd.array(x["id"], dtype="str").take(item[order])
    return pd.DataFrame({"person": person[order], "item": ids, "response": response[order]})


def draw_long_job(person_count: int, item_count: int, rng: np.random.Generator) -> Arguments:
    x = inputs.draw_items(rng, item_count, ["2PLM"])
    return {"x": x, "table": draw_log(rng, x, person_count)}


def calibrate_log(x: pd.DataFrame, table: pd.DataFrame) -> object:
    return pyirtq.est_irt(x, pyirtq.LongResponses(table), accelerate=True, verbose=False)


def score_log(x: pd.DataFrame, table: pd.DataFrame) -> object:
    return pyirtq.est_score(x, pyirtq.LongResponses(table), method="EAP")


def make_jobs() -> Iterator[Job]:
    draw, shape = partial(draw_long_job, 40_000, 600), "40,000 × 600, 20 answers each"
    yield Job("est_irt", "usual", shape, draw, "long, 2PL", original=False, run=calibrate_log)
    yield Job("est_score", "usual", shape, draw, "long, EAP", original=False, run=score_log)


def get_peak_gigabytes() -> float:
    """Return the peak resident memory of this process."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def time_step[T](label: str, run: Callable[[], T]) -> T:
    start, cpu_start = time.perf_counter(), time.process_time()
    result = run()
    print(
        f"{label}: {time.perf_counter() - start:.1f} s; this process: "
        f"{time.process_time() - cpu_start:.1f} CPU s, peak {get_peak_gigabytes():.2f} GB",
        flush=True,
    )
    return result


def report_recovery(x: pd.DataFrame, fit: pyirtq.Result) -> None:
    columns = ["par.1", "par.2"]
    z = (fit["par.est"][columns] - x[columns]) / fit["se.est"][columns]
    print(f"{fit['niter']} cycles in {fit['EMtime']} s, standard errors in {fit['SEtime']} s")
    print("SD of (estimate − truth) / SE:", z.std().round(2).to_dict())


def run_long(rng: np.random.Generator, person_count: int) -> None:
    x, table = time_step("Input", lambda: draw_long_job(person_count, 6000, rng)).values()
    data = time_step("LongResponses", lambda: pyirtq.LongResponses(table))
    fit = time_step("est_irt", lambda: pyirtq.est_irt(x, data, accelerate=True, verbose=False))
    report_recovery(x, fit)
    for method in ("EAP", "ML"):
        time_step(f"est_score, {method}", partial(pyirtq.est_score, fit, method=method))


def run_dask(rng: np.random.Generator, person_count: int) -> None:
    x = inputs.draw_items(rng, 100, ["2PLM"])
    with tempfile.TemporaryDirectory() as directory:
        for start in range(0, person_count, PARTITION_ROW_COUNT):
            theta = rng.normal(size=min(PARTITION_ROW_COUNT, person_count - start))
            scores = inputs.draw_responses(rng, x, theta).astype(np.int8)
            pd.DataFrame(scores, columns=x["id"]).to_parquet(Path(directory, f"{start}.parquet"))
        # Dask's default makes glibc return every temporary array to the system.
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
        with Client(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GB",
            host="127.0.0.1",
            dashboard_address=None,
        ) as client:
            data = dd.read_parquet(directory)
            time_step("ctt", lambda: pyirtq.ctt(data))
            fit = time_step("est_irt", lambda: pyirtq.est_irt(x, data, accelerate=True))
            report_recovery(x, fit)
            time_step(
                "est_score, EAP", lambda: pyirtq.est_score(fit, method="EAP").mean().compute()
            )
            print(
                "CPU seconds of each worker:", *map(round, client.run(time.process_time).values())
            )
            peaks = client.run(get_peak_gigabytes).values()
            print("Peak of each worker:", ", ".join(f"{peak:.2f} GB" for peak in peaks))


def main() -> None:
    runs = {"long": (run_long, 400_000), "dask": (run_dask, 10_000_000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--rows", type=int, help="the number of examinees")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    run, person_count = runs[options.run]
    run(np.random.default_rng(options.seed), options.rows or person_count)


if __name__ == "__main__":
    main()
