"""The definition of a benchmark job. Each family's module yields jobs from `make_jobs()`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Size = Literal["small", "usual", "large"]
Arguments = dict[str, Any]


class ProcessPeak(int):
    """The peak memory in bytes of a job's child process."""


@dataclass(frozen=True)
class RPeer:
    """An R package on the same job."""

    package: str
    code: str
    """An R function, called with all the job's arguments by their Python names; end it in `...`."""
    setup: str = "list"
    """An R function that turns the job's arguments into a list of those of `code`, untimed."""


@dataclass(frozen=True)
class PythonPeer:
    """Another Python package, or a baseline, on the same job."""

    module: str
    """The job is skipped unless this can be imported."""
    prepare: Callable[[Arguments], Callable[[], object]]
    """Converts the arguments, untimed, and returns what is timed."""


@dataclass(frozen=True)
class Job:
    """One call of one public function or command on freshly drawn input."""

    function: str
    """The public name. If the function is a port, the R original is timed too."""
    size: Size
    """A large job has ten times the data of the usual job with the same `variant`."""
    shape: str
    """The input in a few words, such as "20,000 × 60"."""
    make: Callable[[np.random.Generator], Arguments]
    """Draws the keyword arguments. They go to R as in a parity case; `Either` works too."""
    variant: str = ""
    """What tells the jobs of one function apart, such as "3PL, ML" or "sparse"."""
    peers: Mapping[str, RPeer | PythonPeer] = field(default_factory=dict)
    forms_of: str | None = None
    """An argument, a 2-D array of scores, that is also timed as other arrays and frames."""
    original: bool | RPeer = True
    """False where R can't do the job; the R code, if it is more than the same call."""
    run: Callable[..., object] | None = None
    """What to time with the arguments, if not the public function: a command, a drawn plot."""
