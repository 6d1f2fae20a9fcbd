"""Runs an R script in a child process and records its calls of irtQ and eatPrep."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyirtq.core.types import Array, Floats
from pyirtq.parity.calls import PORTED
from pyirtq.parity.versions import get_r_versions
from pyirtq.rbridge.decode import from_r, to_array
from pyirtq.rbridge.serialization import unserialize
from pyirtq.rbridge.session import Reply, RSession, RUnavailableError
from pyirtq.rbridge.values import NULL, RValue

PACKAGES = ("irtQ", "eatPrep")
_SUMMARY_FILE = "summary.json"


@dataclass(frozen=True)
class RecordedArgument:
    """An evaluated argument. `name` is R's, and empty for an unnamed one in `...`."""

    name: str
    expression: str
    value: RValue


@dataclass(frozen=True)
class RecordedCall:
    """One top-level call of a script, as record_script.R saved it."""

    package: str
    version: str
    name: str
    line: int
    arguments: list[RecordedArgument]
    reply: Reply
    seconds: float
    random_seed: Array | None
    """R's `.Random.seed` before the call; None if the call drew no random number."""
    file_content: bytes | None
    """The file that the call read or wrote, or the serialized model of `bring.mirt`."""
    function_samples: Floats | None
    """(2, n) the increasing arguments of the function of `bisection`, and its values."""


@dataclass(frozen=True)
class Recording:
    """The outcome of running a script. Its calls stay in `directory` until they are read."""

    directory: Path
    versions: dict[str, str]
    error: str | None
    error_line: int | None
    unavailable_function: str | None
    """The ported function that stopped the script because the installed package lacks it."""

    def iterate_calls(self) -> Iterator[RecordedCall]:
        """Yield the calls in the order in which they returned."""
        return map(_read_call, sorted(self.directory.glob("call-*.rds")))


def record_script(script: Path, directory: Path, timeout: float) -> Recording:
    """Run `script` in a new R process for at most `timeout` seconds, saving to `directory`."""
    recorder = Path(__file__).with_name("record_script.R").read_text()
    versions, unavailable_function = {}, None
    with contextlib.closing(RSession()) as session:
        try:
            session.start(timeout)
            versions = get_r_versions(session, ())
            paths = script.absolute(), directory.absolute()
            reply = session.run_with_timeout(timeout, recorder, *paths, PACKAGES)
            error = reply.error or from_r(reply.value)
            for name, package in _find_quoted_functions(error or ""):
                if version := session.get_version_if_lacking(package, name):
                    unavailable_function, versions[package] = name, version
        except TimeoutError as timeout_error:
            error = str(timeout_error)
        except RUnavailableError as exit_error:
            if not versions:
                raise
            error = str(exit_error)
    line_path = directory / "line.rds"
    has_line = error is not None and line_path.exists()
    summary = {
        "versions": versions,
        "error": error,
        "error_line": from_r(unserialize(line_path.read_bytes())) if has_line else None,
        "unavailable_function": unavailable_function,
    }
    (directory / _SUMMARY_FILE).write_text(json.dumps(summary))
    return load_recording(directory)


def load_recording(directory: Path) -> Recording:
    """Return the recording that `record_script` completed in `directory`."""
    return Recording(directory, **json.loads((directory / _SUMMARY_FILE).read_text()))


def _find_quoted_functions(message: str) -> list[tuple[str, str]]:
    """Return the R name and package of each ported function that `message` quotes."""
    quoted_names = re.findall(r"""["'\u2018]([\w.]+)["'\u2019]""", message)
    return [
        (name, package)
        for package, name in PORTED.values()
        if package in PACKAGES and name in quoted_names
    ]


def _read_call(path: Path) -> RecordedCall:
    fields = unserialize(path.read_bytes()).get_components()
    values = fields["arguments"].data
    names = fields["arguments"].get_attribute("names") or [""] * len(values)
    expressions = fields["expressions"].data
    return RecordedCall(
        package=from_r(fields["package"]),
        version=from_r(fields["version"]),
        name=from_r(fields["name"]),
        line=from_r(fields["line"]),
        arguments=list(map(RecordedArgument, names, expressions, values, strict=True)),
        reply=Reply(
            fields.get("value", NULL),
            tuple(fields["warnings"].data),
            from_r(fields.get("error", NULL)),
        ),
        seconds=from_r(fields["seconds"]),
        # A word of the state can equal R's integer NA, so the raw integers are used.
        random_seed=fields["seed"].data.astype(np.int64) if "seed" in fields else None,
        file_content=to_array(fields["file"]).astype(np.uint8).tobytes()
        if "file" in fields
        else None,
        function_samples=_read_samples(*fields["samples"].data),
    )


def _read_samples(x: RValue, y: RValue) -> Floats | None:
    if {x.type, y.type} - {"double", "integer"} or len(x.data) != len(y.data):
        return None
    return np.unique(np.array([to_array(x), to_array(y)], dtype=float), axis=1)
