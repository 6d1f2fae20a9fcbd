"""Running flexMIRT on syntax files."""

import platform
import subprocess
from pathlib import Path

from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_float, to_vector
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.progress import show_progress
from pyirtq.core.types import VectorLike
from pyirtq.io.source import PathLike, check_input_file, to_path

PROGRAM_FILES = Path("C:/Program Files")
_PROGRAM = "WinFlexMIRT.exe"


@public
def run_flexmirt(
    file_syntax: VectorLike,
    dir_flex: PathLike | None = None,
    show_output_on_console: bool = False,
    *,
    timeout: float = 0,
) -> None:
    """Run flexMIRT, which is commercial and for Windows only, on each syntax file in turn.

    Parameters
    ----------
    file_syntax : str or path, or a sequence of them
        The .flexmirt files. All must exist before the first is run.
    dir_flex : str or path, optional
        The directory of WinFlexMIRT.exe; by default the only one in C:/Program Files.
    show_output_on_console : bool
        Show what the program prints.
    timeout : float
        Seconds after which a run is stopped; 0 means never, as for R's `system`.

    Returns
    -------
    None
        flexMIRT writes its own output files; `bring_flexmirt` reads them.

    Examples
    --------
    >>> from pyirtq import run_flexmirt
    >>> run_flexmirt(["form-a.flexmirt", "form-b.flexmirt"])  # doctest: +SKIP
    """
    if platform.system() != "Windows":
        raise InputError(
            t"flexMIRT runs on Windows only. Run it there, and read its output with "
            t"`bring_flexmirt`."
        )
    files = [
        check_input_file(file, "file_syntax") for file in to_vector(file_syntax, "file_syntax")
    ]
    if not files:
        raise InputError(t"`file_syntax` is empty; give at least one syntax file.")
    directory = _find_installation() if dir_flex is None else to_path(dir_flex, "dir_flex")
    if not (directory / _PROGRAM).is_file():
        raise InputError(t"{directory} has no {_PROGRAM}; pass its directory as `dir_flex`.")
    show_output = check_bool(show_output_on_console, "show_output_on_console")
    timeout_seconds = check_float(timeout, "timeout", minimum=0, maximum=10**6) or None

    with show_progress(
        "flexMIRT", len(files), verbose=len(files) > 1 and not show_output
    ) as advance:
        for file in files:
            _run_program(directory / _PROGRAM, file, show_output, timeout_seconds)
            advance()


def _find_installation() -> Path:
    directories = sorted(program.parent for program in PROGRAM_FILES.glob(f"*flexMIRT*/{_PROGRAM}"))
    if len(directories) != 1:
        installed = format_values(directory.name for directory in directories) or "no flexMIRT"
        raise InputError(t"{PROGRAM_FILES} has {installed}; pass a directory as `dir_flex`.")
    return directories[0]


def _run_program(
    program: Path, syntax: Path, show_output: bool, timeout_seconds: float | None
) -> None:
    command = [str(program.absolute()), "-r", str(syntax.absolute())]
    output = None if show_output else subprocess.DEVNULL
    try:
        status = subprocess.call(command, stdout=output, stderr=output, timeout=timeout_seconds)
    except subprocess.TimeoutExpired:
        raise InputError(
            t"flexMIRT took over {timeout_seconds:g} s on {syntax}; raise `timeout`."
        ) from None
    except OSError as error:
        raise InputError(t"{program} can't be started: {error.strerror}.") from None
    if status:
        raise InputError(
            t"flexMIRT failed on {syntax} with status {status}. "
            t"Pass show_output_on_console=True to see why."
        )
