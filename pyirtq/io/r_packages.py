"""Data sets and files of an R package, from the user's R library or from a source package."""

import functools
import io
import re
import tempfile
from pathlib import Path
from typing import Any
lazy import tarfile

from pyirtq.core.calls import public
from pyirtq.core.checks import check_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.io.r_files import load_r_file, to_python
from pyirtq.io.source import PathLike, check_input_file, read_bytes, to_path
from pyirtq.rbridge.session import get_shared_session
from pyirtq.rbridge.values import RValue

_PACKAGE_NAME_PATTERN = r"[A-Za-z][A-Za-z0-9.]*(?<!\.gz)(?<!\.tgz)(?<!\.tar)"
_LIST_DATASETS = """function(package) {
  as.list(sub(" .*", "", utils::data(package = package)$results[, "Item"]))
}"""
# An item is listed as "object (file)" if the two names differ.
_LOAD_DATASET = """function(name, package) {
  items <- utils::data(package = package)$results[, "Item"]
  file <- sub(".*[(](.*)[)]", "\\\\1", items[sub(" .*", "", items) == name])
  scope <- new.env()
  utils::data(list = file, package = package, envir = scope)
  scope[[name]]
}"""


@public
def load_r_dataset(name: str, package: PathLike = "irtQ") -> Any:
    """Load a data set of an R package, as R's `data` does. Nothing is downloaded.

    Parameters
    ----------
    name : str
        The name of the data set, such as "simMG".
    package : str or path
        The name of an installed package, which needs R and rpy2. Or the path of its source
        archive (irtQ_1.0.0.tar.gz) or source directory, which needs neither.

    Returns
    -------
    object
        The data set, converted as by `read_r`.

    Examples
    --------
    >>> from pyirtq import load_r_dataset
    >>> load_r_dataset("simMG", package="irtQ").item_prm.Group1.shape  # doctest: +SKIP
    (50, 8)
    """
    name = check_str(name, "name")
    if _is_package_name(package):
        _find_installed_package(str(package))
        session = get_shared_session()
        names = session.call(_LIST_DATASETS, package)
        if name in names:
            reply = session.run(_LOAD_DATASET, name, package)
            if reply.error is not None:
                raise InputError(t"R can't load {format_value(name)} of {package}: {reply.error}")
            return to_python(reply.value, Path(package))
    else:
        files = [
            file
            for file in sorted(_find_source_package(package).glob("data/*"))
            if file.suffix.lower() in (".rda", ".rdata")
        ]
        names = []
        # A file is usually named after its object, but may hold several.
        for file in sorted(files, key=lambda file: file.stem != name):
            objects: dict[str, RValue] = load_r_file(file).value.get_components()
            if name in objects:
                return to_python(objects[name], file)
            names += objects
    raise InputError(
        t"`name` is {format_value(name)}, but the data sets of {package} are: "
        t"{format_values(names, 30) or 'none'}."
    )


@public
def system_file(*components: str, package: PathLike = "irtQ") -> Path:
    """Return the path of a file that an R package installs, as R's `system.file` does.

    Parameters
    ----------
    *components : str
        The subdirectories and the file name. A missing file raises an error, where R returns "".
    package : str or path
        As in `load_r_dataset`. An archive is extracted to a temporary directory, which is
        deleted when Python exits.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> from pyirtq import bring_flexmirt, system_file
    >>> file = system_file("extdata", "flexmirt_sample-prm.txt", package="irtQ")  # doctest: +SKIP
    >>> bring_flexmirt(file).Group1.full_df.shape  # doctest: +SKIP
    (55, 8)
    """
    relative_path = Path(*(to_path(component, "components") for component in components))
    if _is_package_name(package):
        root = _find_installed_package(str(package))
    else:
        root = _find_source_package(package) / "inst"
    path = root / relative_path
    if not path.exists():
        siblings = sorted(sibling.name for sibling in path.parent.glob("*"))
        sibling_text = f" Its directory holds {format_values(siblings, 20)}." if siblings else ""
        raise InputError(t"{package} has no file {relative_path.as_posix()!r}.{sibling_text}")
    return path


def _is_package_name(package: object) -> bool:
    return isinstance(package, str) and bool(re.fullmatch(_PACKAGE_NAME_PATTERN, package))


def _find_installed_package(package: str) -> Path:
    session = get_shared_session()
    # Unlike `require`, this does not spend seconds on loading the package.
    directory = session.call("function(package) system.file(package = package)", package)
    if not directory:
        session.require(package)
    return Path(directory)


def _find_source_package(package: PathLike) -> Path:
    """Return the directory that holds the DESCRIPTION of the source package `package`."""
    path = to_path(package, "package")
    if path.is_dir():
        descriptions = list(path.glob("DESCRIPTION"))
    else:
        archive = check_input_file(path, "package").resolve()
        directory = _extract_archive(archive, archive.stat().st_mtime_ns)
        descriptions = list(Path(directory.name).glob("*/DESCRIPTION"))
    if len(descriptions) != 1 or descriptions[0].with_name("Meta").is_dir():
        raise InputError(
            t"`package` is {path}, which is not an R source package. Pass the .tar.gz file from "
            t"CRAN, its extracted directory, or the name of an installed package."
        )
    return descriptions[0].parent


@functools.cache
def _extract_archive(archive: Path, modification_time: int) -> tempfile.TemporaryDirectory[str]:
    """Extract the regular files of `archive`. `modification_time` is part of the cache key."""
    content, directory = read_bytes(archive), tempfile.TemporaryDirectory(prefix="pyirtq-")
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
            members = [member for member in tar if member.isfile() and not member.issparse()]
            tar.extractall(directory.name, members, filter="data")
    except tarfile.TarError as error:
        directory.cleanup()
        raise InputError(
            t"`package` is {archive}, which is not a valid source archive ({error}). Pass the "
            t".tar.gz file from CRAN."
        ) from None
    return directory
