"""R's files, the comparisons with R, and the committee report."""

import importlib.util
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pyirtq
from tools.benchmarks import inputs
from tools.benchmarks.cuts import draw_rating_panel
from tools.benchmarks.jobs import Arguments, Job, PythonPeer

DIRECTORY = tempfile.TemporaryDirectory()
RDS_PATH = Path(DIRECTORY.name, "saved.rds")


def draw_scores(n: int, rng: np.random.Generator) -> pd.DataFrame:
    correct = inputs.draw_responses(rng, inputs.draw_items(rng, 40, ("2PLM",)), rng.normal(size=n))
    return pd.DataFrame(correct.astype(np.int32)).add_prefix("Q")


def draw_answers(n: int, rng: np.random.Generator) -> pd.DataFrame:
    correct = draw_scores(n, rng)
    options = np.where(correct, "A", rng.choice(list("BCD"), correct.shape))
    return pd.DataFrame(options, columns=correct.columns)


def draw_answers_with_ids(n: int, rng: np.random.Generator) -> pd.DataFrame:
    table = draw_answers(n, rng).mask(rng.random((n, 40)) < 0.1)
    return table.assign(id=[f"S{number}" for number in rng.permutation(n)])


def draw_fit(n: int, rng: np.random.Generator) -> pyirtq.Result:
    return pyirtq.est_irt(data=draw_scores(n, rng), model="2PLM", verbose=False)


def make_write_arguments(
    draw_value: Callable[..., object], n: int, rng: np.random.Generator
) -> Arguments:
    return {"result": draw_value(n, rng), "path": RDS_PATH}


def make_read_arguments(
    draw_value: Callable[..., object], n: int, rng: np.random.Generator
) -> Arguments:
    pyirtq.write_rds(draw_value(n, rng), RDS_PATH)
    return {"path": RDS_PATH}


def make_compare_arguments(n: int, rng: np.random.Generator) -> Arguments:
    result = draw_fit(n, rng)
    pyirtq.write_rds(result, RDS_PATH)
    return {"result": result, "saved": RDS_PATH}


def make_report_arguments(n: int, rng: np.random.Generator) -> Arguments:
    fit = draw_fit(n, rng)
    cuts = pyirtq.computeCutsIDMMAPT(draw_rating_panel(rng, 10, 40))
    intervals = pyirtq.cut_intervals(cuts, seed=1)
    results = [fit, pyirtq.ctt(fit.data), pyirtq.sx2_fit(fit), cuts, intervals]
    results.append(pyirtq.rdif(fit, group=rng.integers(2, size=n), focal_name=1))
    return {"results": [*results, pyirtq.cut_impact(fit, intervals)]}


def make_rnorm_arguments(n: int, rng: np.random.Generator) -> Arguments:
    return {"n": n, "seed": int(rng.integers(10**6))}


def write_report(results: list[object]) -> None:
    pyirtq.report(*results, path=Path(DIRECTORY.name, "report.html"))


def prepare_pyreadr_read(arguments: Arguments) -> Callable[[], object]:
    import pyreadr

    return partial(pyreadr.read_r, arguments["path"])


def prepare_pyreadr_write(arguments: Arguments) -> Callable[[], object]:
    import pyreadr

    return partial(pyreadr.write_rds, arguments["path"], arguments["result"], compress="gzip")


def make_jobs() -> Iterator[Job]:
    for size, n in (("usual", 10_000), ("large", 100_000)):
        shape = f"{n:,} × 40"
        for draw_value in (draw_scores, draw_answers_with_ids, draw_fit):
            variant = draw_value.__name__.removeprefix("draw_").replace("_", " ")
            for function, arguments, peer in (
                ("read_r", make_read_arguments, prepare_pyreadr_read),
                ("write_rds", make_write_arguments, prepare_pyreadr_write),
            ):
                peers = {} if draw_value is draw_fit else {"pyreadr": PythonPeer("pyreadr", peer)}
                yield Job(function, size, shape, partial(arguments, draw_value, n), variant, peers)
        yield Job("compare", size, shape, partial(make_compare_arguments, n), "fit")
        yield Job("report", size, shape, partial(make_report_arguments, n), run=write_report)
        if shutil.which("R") and importlib.util.find_spec("rpy2"):
            draws, run = (
                partial(make_rnorm_arguments, 10 * n),
                partial(pyirtq.compare_with_r, "rnorm"),
            )
            yield Job("compare_with_r", size, f"{10 * n:,} draws", draws, "rnorm", run=run)
