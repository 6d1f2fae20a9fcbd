"""Python programs as whole processes, for the jobs that include starting up."""

import os
import subprocess
import sys

from tools.benchmarks.jobs import ProcessPeak

# Linux keeps the peak here; `getrusage` would report the parent's if that is higher.
_PRINT_PEAK_MEMORY = """import atexit, pathlib
status = pathlib.Path("/proc/self/status")
peak = lambda: status.read_text().split("VmHWM:")[1].split()[0] if status.exists() else 0
atexit.register(lambda: print("", peak()))
"""


def run_python(program: str, *arguments: object, directory: str | None = None) -> ProcessPeak:
    command = [sys.executable, "-c", _PRINT_PEAK_MEMORY + program, *map(str, arguments)]
    # An installed package has its bytecode, as the peers do. A checkout gets it in the first run.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    process = subprocess.run(
        command, check=True, capture_output=True, cwd=directory, env=environment
    )
    return ProcessPeak(1024 * int(process.stdout.split()[-1]))
