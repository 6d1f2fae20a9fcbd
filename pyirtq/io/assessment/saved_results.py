"""Results that were saved in R's file formats."""

from collections.abc import Iterator
from pathlib import Path

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.io.tables.reader import R_SUFFIXES
lazy from pyirtq.io.r_files import read_r


def read_saved_results(path: Path, *, allow_plain_list: bool = False) -> list[Result]:
    """Return the results in `path`, at any depth of nesting; [] if `path` holds only tables."""
    suffix = path.suffix.lower()
    content = read_r(path) if suffix in R_SUFFIXES else None
    results = list(_iterate_results(content))
    if suffix == ".rds" and isinstance(content, dict) and not (results or allow_plain_list):
        raise InputError(
            t"{path} holds a plain list ({format_values(content)}), not a result for which irtQ "
            t"or eatPrep has a class. Pass the table that it was computed from instead."
        )
    return results


def _iterate_results(content: object) -> Iterator[Result]:
    if isinstance(content, Result):
        yield content
    elif isinstance(content, dict | list):
        for element in content.values() if isinstance(content, dict) else content:
            yield from _iterate_results(element)
