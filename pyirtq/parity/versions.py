"""The provenance of goldens and comparisons: software versions and hashes of inputs."""

import hashlib
import platform
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.session import RSession
from pyirtq.rbridge.values import RValue

_DESCRIBE_PACKAGE = """function(package, suite) {
  description <- utils::packageDescription(package)
  note <- gsub("[[:space:]]+", " ", description[[paste0("Config/source/", suite)]])
  paste(c(description$Version, note), collapse = ": ")
}"""


def get_python_versions() -> dict[str, str]:
    """Return the versions of pyirtq, Python and the numerical libraries."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas")}
    return {"pyirtq": version("pyirtq"), "Python": platform.python_version(), **libraries}


def get_r_versions(session: RSession, packages: Iterable[str], suite: str = "") -> dict[str, str]:
    """Return the R build and the versions of `packages`.

    A package that is not an official release describes itself in the field
    `Config/source/<suite>` of its DESCRIPTION, which is appended to its version.
    """
    build = session.call('function() paste0(R.version.string, ", ", R.version$platform)')
    names = sorted(set(packages) - {"base", "stats"})
    return {"R": build} | {name: session.call(_DESCRIBE_PACKAGE, name, suite) for name in names}


def hash_file(file: Path) -> str:
    """Return the SHA-256 of `file`, as `sha256sum` prints it."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_content(value: Any) -> str:
    """Return the SHA-256 of the elements and labels of `value`."""
    digest = hashlib.sha256()
    for chunk in _iterate_bytes(to_r(value)):
        digest.update(chunk)
    return digest.hexdigest()


def _iterate_bytes(value: RValue) -> Iterator[bytes]:
    yield repr((value.type, sorted(value.attributes))).encode()
    children = [value.attributes[name] for name in sorted(value.attributes)]
    if value.type == "list":
        children += value.data
    elif value.type == "character":
        yield repr(value.data.tolist()).encode()
    elif isinstance(value.data, np.ndarray):
        yield value.data.tobytes()
    for child in children:
        yield from _iterate_bytes(child)
