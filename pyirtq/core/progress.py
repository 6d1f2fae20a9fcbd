"""The progress bar of `verbose=True`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn


@contextmanager
def show_progress(task: str, total: int | None, verbose: bool) -> Iterator[Callable[..., None]]:
    """Show a bar on stderr, in a terminal or notebook. Yield `advance(steps=1, note="")`."""
    if not (verbose and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield lambda steps=1, note="": None
        return

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        handle = bar.add_task(task, total=total, note="")
        yield lambda steps=1, note="": bar.update(handle, advance=steps, note=note)
