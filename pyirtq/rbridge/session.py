"""A live R in a child process."""

import atexit
import contextlib
import functools
import importlib.util
import logging
import math
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from rpy2.situation import get_r_home

from pyirtq.rbridge.decode import from_r
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.values import RValue, make_character_vector, make_named_list
lazy from pyirtq.rbridge.serialization import serialize, unserialize

# rpy2 calls R_getVar and R_ParentEnv, which R 4.5.0 added.
_MIN_R_VERSION = (4, 5)
_INSTALL_R = "Install R {}.{} or later".format(*_MIN_R_VERSION)
_INSTALL_COMMANDS = frozendict(eatPrep='remotes::install_github("sachseka/eatPrep")')
_LOG_TAIL_LENGTH = 600
_GET_VERSION_IF_LACKING = """function(package, name) {
  if (isNamespaceLoaded(package) && !name %in% getNamespaceExports(package)) {
    getNamespaceVersion(package)[[1L]]
  }
}"""


class RUnavailableError(RuntimeError):
    """The call needs R, rpy2 or an R package that is missing or too old, or R has exited."""


class RError(RuntimeError):
    """R stopped with an error."""


@dataclass(frozen=True)
class Reply:
    """The value, warnings and error message of one call in R."""

    value: RValue
    warnings: tuple[str, ...] = ()
    error: str | None = None


class RSession:
    """Calls R functions. Arguments are sent as data and never become part of R code."""

    def __init__(self, **environment: str) -> None:
        self._environment = _make_child_environment() | environment
        self._lock = threading.Lock()
        self._child: _ChildProcess | None = None
        atexit.register(self.close)

    def start(self, timeout: float = math.inf) -> None:
        """Start R unless it is running. Raise TimeoutError after `timeout` seconds."""
        self.run_with_timeout(timeout, "base::invisible")

    def run(self, code: str, /, *args: Any, **kwargs: Any) -> Reply:
        """Call the R function that `code` evaluates to, such as "stats::isoreg"."""
        return self.run_with_timeout(math.inf, code, *args, **kwargs)

    def run_with_timeout(self, timeout: float, code: str, /, *args: Any, **kwargs: Any) -> Reply:
        """Call `code` as `run` does. After `timeout` seconds, kill R and raise TimeoutError."""
        values = [to_r(value) for value in (*args, *kwargs.values())]
        names = make_character_vector([""] * len(args) + list(kwargs))
        arguments = RValue("list", values, {"names": names})
        request = make_named_list({"code": make_character_vector([code]), "arguments": arguments})
        reply = unserialize(self._send_request(serialize(request), timeout)).get_components()
        return Reply(reply["value"], tuple(reply["warnings"].data), from_r(reply["error"]))

    def call(self, code: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call `code` as `run` does, and return the Python value or raise RError."""
        reply = self.run(code, *args, **kwargs)
        if reply.error is not None:
            raise RError(reply.error)
        return from_r(reply.value)

    def has_package(self, package: str) -> bool:
        """Return whether R can load `package`."""
        return bool(self.call("function(name) requireNamespace(name, quietly = TRUE)", package))

    def require(self, package: str, function: str | None = None) -> None:
        """Load `package`. Raise RUnavailableError if it is missing or lacks `function`."""
        command = _INSTALL_COMMANDS.get(package, f'install.packages("{package}")')
        if not self.has_package(package):
            raise RUnavailableError(f"R lacks the package {package}. In R, run: {command}")
        if function and (version := self.get_version_if_lacking(package, function)):
            raise RUnavailableError(
                f"The installed {package} {version} has no function {function}. For a later "
                f"version, run in R: {command}"
            )

    def get_version_if_lacking(self, package: str, function: str) -> str | None:
        """Return the version of `package` if it is loaded and does not export `function`."""
        version: str | None = self.call(_GET_VERSION_IF_LACKING, package, function)
        return version

    def close(self) -> None:
        """Kill R. The next call starts a new process."""
        if self._child:
            self._child.terminate()
            self._child = None

    def _send_request(self, request: bytes, timeout: float) -> bytes:
        with self._lock:
            self._child = self._child or _ChildProcess(self._environment)
            try:
                return self._child.send_request(request, timeout)
            except BaseException:
                # After Ctrl-C, the pending reply would be read as that of the next request.
                self.close()
                raise


class _ChildProcess:
    """A process that runs child.py, and its temporary directory."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="pyirtq-r-")
        self._exchange_path = Path(self._directory.name, "exchange")
        self._log_path = Path(self._directory.name, "log")
        with self._log_path.open("wb") as log:
            self._process: Any = subprocess.Popen(
                # -P keeps the modules beside child.py from shadowing those of other packages.
                [sys.executable, "-P", Path(__file__).with_name("child.py"), self._exchange_path],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Ctrl-C must not reach an idle R: it may be meant for other work.
                start_new_session=True,
                # R's temporary files are then deleted with the directory.
                env=environment | {"TMPDIR": self._directory.name},
            )

    def send_request(self, request: bytes, timeout: float) -> bytes:
        """Return R's serialized reply to `request`."""
        self._exchange_path.write_bytes(request)
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(b"\n")
        deadline = time.monotonic() + timeout
        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), self._process.kill)
        timer.daemon = True
        try:
            timer.start()
            has_replied = self._process.stdout.readline().endswith(b"\n")
        finally:
            timer.cancel()
        if time.monotonic() >= deadline:
            raise TimeoutError(
                f"R did not finish within {timeout:g} seconds and was terminated. Increase "
                "`time_limit`, or check for an endless loop, such as a cycle in a route map."
            )
        if not has_replied:
            log_tail = self._log_path.read_text(errors="replace")[-_LOG_TAIL_LENGTH:]
            raise RUnavailableError(f"R ended unexpectedly:\n{log_tail}")
        return self._exchange_path.read_bytes()

    def terminate(self) -> None:
        """Kill the process and delete its directory."""
        self._process.kill()
        self._process.communicate()
        self._directory.cleanup()


@functools.cache
def get_shared_session() -> RSession:
    """Return the session that pyirtq's functions share. R starts at its first call."""
    return RSession()


def parse_version(text: str) -> tuple[int, ...]:
    """Return the numbers of the version that `text` starts with, such as "1.3-1: a note"."""
    return tuple(map(int, re.findall(r"\d+", re.split(r"[^\d.-]", text)[0])))


def _find_r_home() -> Path:
    """Return the home directory of an R that rpy2 can load, or raise RUnavailableError."""
    if importlib.util.find_spec("rpy2") is None:
        raise RUnavailableError(
            f"This call needs R and rpy2, but rpy2 is not installed. {_INSTALL_R} if you have "
            "not, then run: pip install rpy2"
        )
    # Without a handler, rpy2's log message about a missing R would be printed as well.
    logging.getLogger("rpy2.situation").addHandler(logging.NullHandler())
    home = get_r_home()
    description = Path(home or "", "library", "base", "DESCRIPTION")
    if not home or not description.is_file():
        location = f" in {home}" if home else ""
        raise RUnavailableError(
            f"This call needs R, which was not found{location}. {_INSTALL_R}, and add it to PATH "
            "or set R_HOME so that rpy2 finds it."
        )
    version = description.read_text("latin-1").partition("Version:")[2].split()[0]
    if parse_version(version) < _MIN_R_VERSION:
        raise RUnavailableError(
            f"R {version} in {home} is too old for rpy2. {_INSTALL_R}, and add it to PATH or set "
            "R_HOME."
        )
    return Path(home)


def _make_child_environment() -> dict[str, str]:
    home = _find_r_home()
    # conda keeps the libraries that R links to in the parent of R's home directory.
    library_paths = [str(home / "lib"), str(home.parent), os.environ.get("LD_LIBRARY_PATH")]
    return {
        "LANG": "C.UTF-8",
        **os.environ,
        "R_HOME": str(home),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, library_paths)),
        "RPY2_CFFI_MODE": "ABI",
        # irtQ runs slower on several threads than on one.
        "OMP_NUM_THREADS": "1",
    }
