"""Random calls of `write_flexmirt` and of the flexMIRT, BILOG-MG and PARSCALE readers."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pyirtq.parity.calls import Call
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options

DIRECTORY = tempfile.TemporaryDirectory(prefix="pyirtq-random-")


def draw_call(rng: np.random.Generator) -> RandomCall:
    file = Path(DIRECTORY.name, f"{rng.integers(10**12)}.txt")
    if rng.random() < 0.3:
        # R writes seven digits.
        return RandomCall(draw_write_call(rng, str(file)), loose={"*": "optimum"})
    function, kind, draw_file = draw_choice(rng, *READERS)
    lines, options = draw_file(rng)
    file.write_text("\n".join(lines) + "\n", newline=draw_choice(rng, "\n", "\r\n"))
    return RandomCall(Call(function, (str(file), draw_choice(rng, kind, kind.upper())), options))


def draw_item_table(rng, intercepts):
    rows = []
    for index in range(rng.integers(1, 7)):
        model = draw_choice(rng, "1PLM", "2PLM", "3PLM", "DRM", "GRM", *["GPCM"] * (not intercepts))
        cats = draw_choice(rng, 3, 4, 5, 5, 5) if model.startswith("G") else 2
        values = [rng.uniform(0.4, 2.5), *np.sort(rng.normal(size=cats - 1))]
        if model in ("3PLM", "DRM"):
            values.append(rng.normal() if intercepts else draw_choice(rng, 0, rng.uniform(0, 0.3)))
        parameters = {f"par.{k + 1}": round(value, 3) for k, value in enumerate(values)}
        rows.append({"id": f"item{index}", "cats": cats, "model": model, **parameters})
    return pd.DataFrame(rows)


def draw_write_call(rng, file):
    intercepts, n_groups = bool(rng.random() < 0.4), int(rng.integers(1, 4))
    x = [draw_item_table(rng, intercepts) for _ in range(n_groups)]
    moments = [[round(rng.normal(), 2), round(rng.uniform(0.5, 2), 2)] for _ in x]
    mgroup = n_groups > 1 or bool(rng.random() < 0.2)
    options = draw_options(
        rng,
        0.5,
        norm_pop=draw_choice(rng, moments[0], moments if mgroup else moments[0]),
        group_name=[f"G{index + 5}" for index in range(n_groups)],
    )
    options |= {"rePar": intercepts, "mgroup": mgroup}
    call = Call("write_flexmirt", (x if mgroup else x[0], file), options)
    return Call("numbers_in", (Call("written", (file, call)),))


def draw_flexmirt_items(rng):
    lines, factors = [], draw_choice(rng, 1, 1, 1, 2, 3)
    for group in range(1, rng.integers(2, 4)):
        for index in range(rng.integers(1, 7)):
            cats, slopes = int(rng.integers(2, 6)), rng.uniform(0.4, 2.5, factors)
            steps = rng.normal(size=cats - 1)
            scoring = [1, *draw_choice(rng, *[np.zeros(cats - 2)] * 8, rng.random(cats - 2))]
            values = draw_choice(
                rng,
                [1, 2, *rng.normal(size=2), *slopes],
                [2, cats, *np.sort(steps)[::-1], *slopes],
                [3, cats, 0, *scoring, *slopes, 0, *steps],
            )
            lines.append([1, f"v{index}", group, factors, *values])
        moments = rng.random(factors + factors * (factors + 1) // 2)
        distribution = draw_choice(rng, [0, *moments], [1, 5, 4, *moments, *rng.random(5)])
        lines.append([0, "Group", group, factors, *distribution])
    texts = ["\t".join(v if isinstance(v, str) else f"{v:.6g}" for v in line) for line in lines]
    return texts, draw_options(rng, 0.4 if factors == 1 else 0.9, rePar=False, rePar_gpc=False)


def draw_flexmirt_scores(rng):
    factors, kind = draw_choice(rng, 1, 1, 2, 3), draw_choice(rng, "EAP", "MAP", "imputed")
    lines = []
    for index, group in enumerate(np.sort([1, 2, *rng.integers(1, 3, rng.integers(20))]), start=1):
        counts = {"EAP": [group, index], "MAP": [group, index, 4], "imputed": [1, group, index]}[
            kind
        ]
        values = rng.random(factors if kind == "imputed" else 2 * factors)
        lines.append(format_fields("6d", counts) + format_fields("12.6f", values))
    return lines, {"n_factor": factors}


def draw_bilog_items(rng):
    n = int(rng.integers(1, 30))
    name = draw_choice(rng, "ITEM{:04d}", "M{}", "{}").format
    items = [
        f"{name(index + 1):8}TEST    {format_fields('10.5f', rng.normal(size=13))}"
        for index in range(n)
    ]
    return ["TITLE", "", f"   1{n:4d}", f"{n:4d}", *items], {}


def draw_bilog_scores(rng):
    lines, label = ["TITLE", "SUBTITLE"], draw_choice(rng, "P{:03d}", "{}").format
    for index in range(1, rng.integers(2, 20)):
        correct_count = int(rng.integers(21))
        estimates = format_fields("12.6f", [rng.normal(), rng.random()])
        lines.append(f"{rng.integers(1, 4):3d}  {label(index)}")
        lines.append(f"  1.00 TEST0001   20{correct_count:5d}{5 * correct_count:10.2f}{estimates}")
    return lines, {}


def draw_parscale_items(rng):
    sizes, code = (
        rng.integers(1, 4, draw_choice(rng, 1, 2, 5, 30, 33)),
        draw_choice(rng, 1, 3, 5, 7, 2, 6),
    )
    counts = draw_choice(rng, [2], [3], [2, 4], [2, 5], [2, 3, 4])
    rows = "\n\n".join(
        format_fields("5d", sizes[index : index + 30]) for index in range(0, len(sizes), 30)
    )
    lines = ["TITLE", "", f"SCALE   {format_fields('5d', [len(sizes), sizes.sum(), code, 0, 1])}"]
    lines += [rows, "GROUP 01"]
    for size in sizes:
        cats = draw_choice(rng, *counts)
        for _ in range(size):
            lines.append(
                f"BLOCK   {cats:5d}{len(lines):04d}{format_fields('10.5f', rng.random(6))}"
            )
        lines += [format_fields("10.5f", rng.normal(size=cats) * (cats > 2)) for _ in range(2)]
    return lines, {}


def draw_parscale_scores(rng):
    lines = []
    for index in range(rng.integers(1, 20)):
        values = draw_choice(rng, *[[rng.normal(), rng.random()]] * 4, [999, 999])
        lines += [
            f"P{index:<20}|     1  GROUP 01",
            f"{'  1  SCALE':53}{format_fields('12.4f', values)}",
        ]
    return lines, {}


def format_fields(format_spec, values):
    return "".join(format(value, format_spec) for value in values)


READERS = (
    *[("bring_flexmirt", "par", draw_flexmirt_items)] * 2,
    ("bring_flexmirt", "sco", draw_flexmirt_scores),
    ("bring_bilog", "par", draw_bilog_items),
    ("bring_bilog", "sco", draw_bilog_scores),
    ("bring_parscale", "par", draw_parscale_items),
    ("bring_parscale", "sco", draw_parscale_scores),
)
