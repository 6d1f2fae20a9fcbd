"""Write the pages of docs/ that are generated from the code and the goldens."""

import inspect
import re
import sys
from annotationlib import Format, get_annotations
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import pyirtq  # noqa: E402
from pyirtq.parity.calls import PORTED  # noqa: E402
from pyirtq.parity.records import load_differences  # noqa: E402
from pyirtq.plots.dispatch import find_plot_function  # noqa: E402
from r_reference.golden_files import read_golden  # noqa: E402
from r_reference.replay import replay_case  # noqa: E402
from r_reference.suites import list_suites, load_suite  # noqa: E402
from tools.help_pages import format_counts  # noqa: E402

GENERATED = "<!-- Written by tools/doc_tables.py. -->"

API_HEADINGS = {
    "classical": "Item analysis",
    "cuts": "Standard setting",
    "population": "Populations",
    "plots": "Standard setting",
    "classification": "Classification",
    "workflows": "The committee report",
    "reporting": "The committee report",
    "irt": "Item models",
    "responses": "Responses",
    "calibration": "Calibration",
    "scoring": "Scoring",
    "diagnostics": "Item fit",
    "dif": "DIF and drift",
    "linking": "Linking",
    "mst": "Multistage tests",
    "io": "Files",
    "datasets": "Example data",
    "parity": "Comparing with R",
    "rbridge": "Comparing with R",
    "rcompat": "Generics and random numbers",
    "core": "Configuration, results and errors",
}

DIFFERENCES_INTRODUCTION = """\
# Differences from R

pyirtq gives R's numbers, with the exceptions on this page.

| Kind | Meaning | R's value |
|---|---|---|
| Bug | R computes a wrong value, stops on valid input or accepts invalid input | Not available |
| Default | R's default is inaccurate for the input | With `set_config(r_defaults=True)` |
| Version | Releases of the R package differ | See the entry |

Comparisons cite an entry only when its trigger holds for the call. Entries marked "not cited"
have no automatic test of their trigger."""

API_INTRODUCTION = """\
# API reference

Functions are imported from `pyirtq`. Each section ends with the classes that its functions return
and the options of their `plot` methods. Options are also accepted by `pyirtq.plot(result, ...)`."""

PARITY_INTRODUCTION = """\
# Parity with R

Each ported function with its number of parity cases, which `pytest` replays against R's recorded
replies. A difference is |pyirtq's − R's| / (1 + |R's|); the largest is over all numbers in the
cases where R is right and the function is the outermost one. The other cases show a
[recorded fault of R](differences.md). `plotCutsIDM` and `bring_mirt` have tests of their own."""


def format_differences_page() -> str:
    sections = [DIFFERENCES_INTRODUCTION]
    by_function = defaultdict(list)
    for difference in load_differences().values():
        by_function[difference.functions[0]].append(difference)
    for function in sorted(by_function, key=str.lower):
        sections.append(f"## `{function}`")
        for difference in by_function[function]:
            also = ", ".join(f"`{name}`" for name in difference.functions[1:])
            facts = {
                "Kind": difference.kind.capitalize(),
                "Also in": also,
                "Trigger": difference.trigger,
                "R gives": difference.r_behavior,
                "pyirtq gives": difference.python_behavior,
                "Reason": difference.reason,
            }
            lines = "\n".join(f"- **{label}:** {fact}" for label, fact in facts.items() if fact)
            is_cited = difference.predicate or difference.kind == "default"
            sections.append(f"### {difference.id}{'' if is_cited else ' (not cited)'}\n\n{lines}")
    return "\n\n".join(sections)


def format_parity_page() -> str:
    cases, overruled, scaled_differences = defaultdict(int), defaultdict(int), defaultdict(list)
    for suite in list_suites():
        for name in load_suite(suite).case_names:
            case = load_suite(suite).get_case(name)
            functions = [call.function for call in case.call.list_ported_calls()]
            for function in set(functions):
                cases[function] += 1
                overruled[function] += bool(case.differs)
            if not case.differs:
                scaled_differences[functions[0]] += [
                    f.scaled_difference for f in replay_case(suite, name)[0]
                ]
    rows = ["| Package | In R | In pyirtq | Cases | R overruled in | Largest difference |"]
    rows.append("|---|---|---|--:|--:|--:|")
    for function, (package, original) in PORTED.items():
        differences = [
            difference for difference in scaled_differences[function] if not np.isnan(difference)
        ]
        cells = (package, f"`{original}`", f"`{function}`", cases[function], overruled[function])
        maximum = f"{max(differences):.1g}" if differences else ""
        rows.append(f"| {' | '.join(map(str, cells))} | {maximum} |")
    return "\n\n".join(
        [PARITY_INTRODUCTION, "\n".join(rows), format_counts(), "## What ran", format_provenance()]
    )


def format_provenance() -> str:
    suites = defaultdict(list)
    for suite in list_suites():
        for software in read_golden(suite)["provenance"].items():
            suites[software].append(suite)
    rows = (
        f"| {name} | {'all' if used == list_suites() else ', '.join(used)} | {build} |"
        for (name, build), used in sorted(suites.items(), key=lambda entry: entry[0][0])
    )
    return "\n".join(["| Software | Suites | Build |", "|---|---|---|", *rows])


def format_api_page() -> str:
    names = sorted(pyirtq.__all__, key=lambda name: (name[0].isupper(), name.lower()))
    members = [getattr(pyirtq, name) for name in names]
    result_classes = [cls for member in members for cls in find_result_classes(member)]
    entries: dict[str, list[str]] = {heading: [] for heading in API_HEADINGS.values()}
    for member in dict.fromkeys(members + result_classes):
        section = entries[API_HEADINGS[member.__module__.split(".")[1]]]
        section.append(f"::: {member.__module__}.{member.__name__}")
        if member in result_classes and (plot_function := find_plot_function(member)):
            section.append(format_plot_entry(member, plot_function))
    sections = ("\n\n".join([f"## {name}", *lines]) for name, lines in entries.items() if lines)
    return "\n\n".join([API_INTRODUCTION, *sections])


def find_result_classes(member: Any) -> list[type]:
    """Return the subclasses of `Result` that the return annotation of `member` names."""
    if not inspect.isfunction(member):
        return []
    annotation = get_annotations(member, format=Format.STRING).get("return", "")
    module = sys.modules[member.__module__]
    types = (getattr(module, name, None) for name in re.findall(r"\w+", annotation))
    return [cls for cls in types if isinstance(cls, type) and issubclass(cls, pyirtq.Result)]


def format_plot_entry(result_class: type, plot_function: Callable[..., Any]) -> str:
    """Return the mkdocstrings directive that documents `plot_function` as a method."""
    options = {"heading": f"{result_class.__name__}.plot", "heading_level": 4}
    options["toc_label"] = options["heading"]
    lines = (f"      {name}: {value}" for name, value in options.items())
    path = f"{plot_function.__module__}.{plot_function.__name__}"
    return "\n".join([f"::: {path}", "    options:", *lines])


PAGES: dict[str, Callable[[], str]] = {
    "api.md": format_api_page,
    "differences.md": format_differences_page,
    "parity.md": format_parity_page,
}


def format_page(name: str) -> str:
    title, _, body = PAGES[name]().partition("\n")
    return f"{title}\n\n{GENERATED}\n{body}\n"


if __name__ == "__main__":
    for page in PAGES:
        (ROOT / "docs" / page).write_text(format_page(page), encoding="utf-8")
