"""The code blocks of the documentation, for its tests and its pictures."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"


def find_code_blocks(page: Path, language: str) -> list[str]:
    """Return the fenced blocks of `page` that are marked as `language`."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@contextlib.contextmanager
def run_first_example(page_name: str) -> Iterator[dict[str, Any]]:
    """Run a page's first Python block in a temporary directory, and yield its variables there."""
    variables: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        exec(find_code_blocks(DOCS_DIRECTORY / page_name, "python")[0], variables)
        yield variables
