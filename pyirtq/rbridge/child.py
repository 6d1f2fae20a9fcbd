"""The process that hosts R through rpy2.

R cannot be unloaded, installs signal handlers and may crash, so it never runs in the user's
process. For each byte on standard input, serve.R replaces the request in the exchange file with
its reply, and this process writes a newline to standard output.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

lazy from rpy2 import rinterface
lazy from rpy2.rinterface_lib import callbacks, embedded

_HEARTBEAT_SECONDS = 0.5


def serve_requests(exchange_path: str) -> None:
    """Answer the requests in `exchange_path` until the parent process exits."""
    # R and its subprocesses must not read from or write to the two pipes.
    request_pipe, reply_pipe = os.dup(sys.stdin.fileno()), os.dup(sys.stdout.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    is_busy = threading.Event()
    is_busy.set()
    threading.Thread(target=_watch_parent, args=(reply_pipe, is_busy), daemon=True).start()
    serve = _start_r()
    # Only this thread reads the pipe, and only while R is idle: on Windows, a pending read
    # deadlocks with the loading of a DLL (https://github.com/numpy/numpy/issues/24290).
    while os.read(request_pipe, 1):
        is_busy.set()
        serve(exchange_path)
        is_busy.clear()
        os.write(reply_pipe, b"\n")
    os._exit(0)


def _start_r() -> Callable[[str], object]:
    """Start a non-interactive R with an empty workspace and return the function of serve.R."""
    # rpy2 initializes R interactively whatever it is asked, so serve.R runs the profile later.
    profile_path = os.environ.get("R_PROFILE_USER", "")
    os.environ["R_PROFILE_USER"] = os.devnull
    embedded.set_initoptions(("pyirtq", "--quiet", "--no-save", "--no-restore", "--no-init-file"))
    callbacks.consoleread = lambda prompt: ""
    rinterface.initr(interactive=False)
    make_server = rinterface.evalr(Path(__file__).with_name("serve.R").read_text())
    server: Callable[[str], object] = make_server(profile_path, os.devnull)
    return server


def _watch_parent(reply_pipe: int, is_busy: threading.Event) -> None:
    """Exit when a write to `reply_pipe` fails, so that an endless call ends with the parent."""
    try:
        while is_busy.wait():
            os.write(reply_pipe, b".")
            time.sleep(_HEARTBEAT_SECONDS)
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve_requests(sys.argv[1])
