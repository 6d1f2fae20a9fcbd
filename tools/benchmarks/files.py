"""Other programs' files, and tables of responses."""

import functools
import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import pyirtq
from pyirtq.io.export import write_csv, write_xlsx
from pyirtq.parity.calls import Either
from pyirtq.rbridge.session import get_shared_session
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Job, PythonPeer

DIRECTORY = tempfile.TemporaryDirectory(prefix="pyirtq-benchmark-")
FILE_COUNTER = itertools.count()
FIT_MIRT = """function(data, path) {
  colnames(data) <- paste0("V", seq_len(ncol(data)))
  saveRDS(mirt::mirt(data, 1, verbose = FALSE, technical = list(NCYCLES = 3)), path)
}"""


def create_file(suffix: str, text: str = "") -> str:
    file = Path(DIRECTORY.name, f"{next(FILE_COUNTER)}{suffix}")
    file.write_text(text)
    return str(file)


def format_fields(values) -> str:
    return "".join(f"{value:10.5f}" for value in values)


def write_flexmirt_items(rng, n):
    file = create_file("-prm.txt")
    pyirtq.write_flexmirt(inputs.draw_items(rng, n, inputs.MIXED), file, rePar=False)
    return file


def write_flexmirt_scores(rng, n):
    lines = (
        f"{1:5d}{index:8d}{t:13.6f}{0.3:13.6f}\n" for index, t in enumerate(rng.normal(size=n))
    )
    return create_file("-sco.txt", "".join(lines))


def write_response_strings(examinee_count, item_count, separator, rng):
    characters = rng.integers(ord("0"), ord("2"), (examinee_count, item_count), dtype=np.uint8)
    strings = characters.view(f"S{item_count}").ravel().astype(str)
    lines = (f"S{index:07}{separator}{text}\n" for index, text in enumerate(strings))
    return {"path": create_file(".txt", "".join(lines))}


def write_bilog_items(rng, n):
    lines = (f"I{index:<7d}TEST    {format_fields(rng.random(12))}\n" for index in range(n))
    return create_file(".PAR", f"TITLE\nTITLE\n   1{n:4d}\n{n:4d}\n" + "".join(lines))


def write_bilog_scores(rng, n):
    record = "  1  P{}\n  1.00 TEST       40   20     50.00{:12.6f}    0.300000\n"
    return create_file(
        ".SCO",
        "TITLE\nTITLE\n" + "".join(map(record.format, range(n), rng.normal(size=n), strict=True)),
    )


def write_parscale_items(rng, n):
    sizes = "\n\n".join("    1" * min(30, n - start) for start in range(0, n, 30))
    blocks = (
        f"BLOCK       3{index:04d}{format_fields(rng.random(6))}\n"
        + f"{format_fields([0.5, -0.5, 0])}\n" * 2
        for index in range(n)
    )
    header = f"TITLE\nTITLE\nSCALE   {n:5d}{n:5d}    3    0    1\n{sizes}\nGROUP 01\n"
    return create_file(".PAR", header + "".join(blocks))


def write_parscale_scores(rng, n):
    record = "P{:<20}|     1  GROUP 01\n" + "  1  SCALE".ljust(53) + "{:12.4f}      0.3000\n"
    return create_file(
        ".SCO", "".join(map(record.format, range(n), rng.normal(size=n), strict=True))
    )


def make_read_arguments(make, kind, n, rng):
    return {"file": make(rng, n), "type": kind}


def make_write_arguments(n, rng):
    return {
        "x": inputs.draw_items(rng, n, inputs.MIXED),
        "file": create_file("-prm.txt"),
        "rePar": False,
    }


def draw_scores(rng, n, n_items):
    return inputs.draw_responses(rng, inputs.draw_items(rng, n_items), rng.normal(size=n))


def write_mirt_model(n_items, rng):
    file = create_file(".rds")
    get_shared_session().require("mirt")
    get_shared_session().call(FIT_MIRT, draw_scores(rng, 300, n_items), file)
    # R's function takes the fit itself, so only pyirtq's time includes reading the file.
    return {"x": Either(file, f"readRDS({json.dumps(file)})")}


def to_item_frame(values) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix("q")


def draw_complete_table(rng, n, n_items):
    return to_item_frame(draw_scores(rng, n, n_items))


def draw_table_with_missing(rng, n, n_items, missing_proportion=0.1):
    table = (
        draw_complete_table(rng, n, n_items)
        .astype("Int8")
        .mask(rng.random((n, n_items)) < missing_proportion)
    )
    return table.set_axis(pd.Index(rng.permutation(n), name="id").map("S{}".format))


def draw_sparse(rng, n, n_items):
    return (
        draw_complete_table(rng, n, n_items)
        .astype("Int8")
        .where(rng.random((n, n_items)) < 30 / n_items)
    )


def draw_letters(rng, n, n_items):
    return to_item_frame(rng.choice(list("ABCD"), (n, n_items)))


def draw_decimals(rng, n, n_columns):
    return to_item_frame(rng.normal(size=(n, n_columns)).round(4))


def write_table(table, suffix=".csv") -> str:
    file = create_file(suffix)
    write_csv(table, file) if suffix == ".csv" else write_xlsx({"scores": table}, file)
    return file


def write_table_file(make, n, width, suffix, rng):
    return {"path": write_table(make(rng, n, width), suffix)}


def draw_long_table(n, n_items, rng):
    """Return the arguments of `to_wide`, with about 40 of `n_items` per person."""
    person, item = np.divmod(rng.choice(n * n_items, n * 40, replace=False), n_items)
    long = pd.DataFrame({"who": person, "item": item, "x": rng.integers(2, size=len(item))})
    return {"long": long, "person": "who", "item": "item", "response": "x"}


def make_pandas_peer(call):
    return PythonPeer("pandas", lambda arguments: functools.partial(call, arguments))


def make_jobs() -> Iterator[Job]:
    partial = functools.partial
    read_csv = {"pandas.read_csv": make_pandas_peer(lambda a: pd.read_csv(a["path"]))}
    read_excel = {"pandas.read_excel": make_pandas_peer(lambda a: pd.read_excel(a["path"]))}
    pivot = {
        "pandas.pivot": make_pandas_peer(
            lambda a: a["long"].pivot(index="who", columns="item", values="x")
        )
    }
    for size, n_items, n in (("usual", 100, 5000), ("large", 1000, 50_000)):
        items, examinees = f"{n_items:,} items", f"{n:,} examinees"
        for function, write_items, write_scores in (
            ("bring_flexmirt", write_flexmirt_items, write_flexmirt_scores),
            ("bring_bilog", write_bilog_items, write_bilog_scores),
            ("bring_parscale", write_parscale_items, write_parscale_scores),
        ):
            yield Job(
                function,
                size,
                items,
                partial(make_read_arguments, write_items, "par", n_items),
                "par",
            )
            yield Job(
                function,
                size,
                examinees,
                partial(make_read_arguments, write_scores, "sco", n),
                "sco",
            )
        yield Job("write_flexmirt", size, items, partial(make_write_arguments, n_items))
        yield Job("to_wide", size, f"{n:,} × 40", partial(draw_long_table, n, 40), peers=pivot)
        yield Job(
            "to_wide", size, f"{n:,} × 40 of 400", partial(draw_long_table, n, 400), "sparse", pivot
        )
        for variant, make, n_rows, width in (
            ("CSV", draw_complete_table, 4 * n, 60),
            ("CSV, ids and missing values", draw_table_with_missing, 4 * n, 60),
            ("CSV, sparse", draw_sparse, n // 2, 600),
            ("CSV, letters", draw_letters, 4 * n, 60),
            ("CSV, decimals", draw_decimals, 4 * n, 6),
            ("xlsx", draw_complete_table, n // 10, 40),
        ):
            suffix, peer = (".xlsx", read_excel) if variant == "xlsx" else (".csv", read_csv)
            file = partial(write_table_file, make, n_rows, width, suffix)
            yield Job("read_table", size, f"{n_rows:,} × {width}", file, variant, peer)
    for variant, separator in (("strings in a CSV file", ","), ("fixed-width records", "")):
        file = partial(write_response_strings, 200_000, 60, separator)
        yield Job("read_exam", "large", "200,000 × 60", file, variant)
    yield Job("bring_mirt", "usual", "20 items", partial(write_mirt_model, 20))
