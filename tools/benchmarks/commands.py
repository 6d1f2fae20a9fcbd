"""The commands, each timed as a whole process, and the readers and workflows behind them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import pyirtq
from tools.benchmarks import files, inputs
from tools.benchmarks.jobs import Job
from tools.benchmarks.processes import run_python

ITEM_COUNT = 40


def run_command(name, path=None, options=()):
    arguments = [name, *filter(None, [path]), *options]
    program = "from pyirtq.cli.app import main; main()"
    return run_python(program, *arguments, directory=files.DIRECTORY.name)


def write_scores(examinee_count, item_count, rng):
    return {"path": files.write_table(files.draw_complete_table(rng, examinee_count, item_count))}


def write_scores_with_ids(examinee_count, item_count, rng):
    return {
        "path": files.write_table(
            files.draw_table_with_missing(rng, examinee_count, item_count, 0.002)
        )
    }


def write_answers(examinee_count, rng):
    """Return the arguments of `read_exam` for raw answers with a key and two groups."""
    is_correct = files.draw_scores(rng, examinee_count, ITEM_COUNT) == 1
    answers = files.to_item_frame(
        np.where(is_correct, "A", rng.choice(list("BCD"), is_correct.shape))
    )
    answers["group"] = rng.choice(["x", "y"], examinee_count)
    key = files.create_file(".csv", "A" * ITEM_COUNT)
    return {"path": files.write_table(answers), "key": key, "group": "group"}


def write_ratings(item_count, rng):
    est = np.sort(rng.normal(size=item_count))
    perceived = est[:, None] + rng.normal(0, 0.5, (item_count, 12))
    levels = pd.DataFrame(np.digitize(perceived, [-1, -0.3, 0.3, 1]) + 1).add_prefix("Rater")
    return {"path": files.write_table(levels.assign(est=est))}


def make_ctt_arguments(examinee_count, rng):
    exam = write_answers(examinee_count, rng)
    return {"path": exam["path"], "options": ["--key", exam["key"], "--ignore", "group"]}


def make_score_arguments(examinee_count, rng):
    items = files.write_table(inputs.draw_items(rng, ITEM_COUNT))
    options = ["--items", items, "--out", files.create_file(".csv")]
    return write_scores(examinee_count, ITEM_COUNT, rng) | {"options": options}


def make_report_arguments(examinee_count, rng):
    exam, ratings = write_answers(examinee_count, rng), write_ratings(ITEM_COUNT, rng)["path"]
    options = ["--key", exam["key"], "--group", "group", "--ratings", ratings, "--scale", "1,0"]
    return {"path": exam["path"], "options": options}


def make_population_arguments(examinee_count, rng):
    table = files.draw_complete_table(rng, examinee_count, ITEM_COUNT).assign(
        region=rng.choice(["x", "y"], examinee_count),
        ses=rng.normal(size=examinee_count),
        zone=np.arange(examinee_count) % 75,
        half=rng.integers(2, size=examinee_count),
    )
    options = "--cuts -1,0,1 --group region --covariates ses --zone zone --half half --accelerate"
    values = ["--values", files.create_file(".csv")]
    return {"path": files.write_table(table), "options": [*options.split(), *values]}


def make_compare_arguments(examinee_count, rng):
    fit = pyirtq.est_irt(data=files.draw_scores(rng, examinee_count, ITEM_COUNT), model="2PLM")
    pyirtq.write_rds(fit, path := files.create_file(".rds"))
    return {"path": path, "options": [path]}


def make_exam_argument(examinee_count, rng):
    return {"exam": pyirtq.read_exam(**write_answers(examinee_count, rng))}


def make_command_job(name, size, shape, make, variant="", **fields):
    return Job(
        f"pyirtq {name}", size, shape, make, variant, run=partial(run_command, name), **fields
    )


def make_jobs() -> Iterator[Job]:
    program = "import sys, pandas; pandas.read_csv(sys.argv[1])"
    read_csv = files.make_pandas_peer(lambda arguments: run_python(program, arguments["path"]))
    peers = {"a process that runs read_csv": read_csv}
    for size, count in (("usual", 100_000), ("large", 1_000_000)):
        for variant, write in (("scores", write_scores), ("ids and gaps", write_scores_with_ids)):
            make = partial(write, count, 100)
            yield make_command_job("ctt", size, f"{count:,} × 100", make, variant, peers=peers)
    for size, count in (("usual", 5000), ("large", 50_000)):
        shape = f"{count:,} × {ITEM_COUNT}"
        yield make_command_job(
            "ctt", size, shape, partial(make_ctt_arguments, count), "answers and key"
        )
        yield make_command_job("calibrate", size, shape, partial(write_scores, count, ITEM_COUNT))
        yield make_command_job("score", size, shape, partial(make_score_arguments, count))
        yield make_command_job("population", size, shape, partial(make_population_arguments, count))
        yield make_command_job("report", size, shape, partial(make_report_arguments, count))
    shape = f"5,000 × {ITEM_COUNT}"
    yield make_command_job("compare", "usual", shape, partial(make_compare_arguments, 5000))
    yield make_command_job("cuts", "usual", "12 raters × 125 items", partial(write_ratings, 125))
    yield make_command_job("demo", "usual", "its examples", lambda rng: {})
    yield Job("read_exam", "usual", f"50,000 × {ITEM_COUNT}", partial(write_answers, 50_000))
    yield Job("analyze_exam", "usual", shape, partial(make_exam_argument, 5000))
