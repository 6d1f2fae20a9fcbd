"""The entry point of the `pyirtq` command."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import pyirtq
from pyirtq.cli import messages
from pyirtq.cli.calibrate import run_calibrate
from pyirtq.cli.compare import run_compare
from pyirtq.cli.ctt import run_ctt
from pyirtq.cli.cuts import run_cuts
from pyirtq.cli.demo import run_demo
from pyirtq.cli.link import run_link
from pyirtq.cli.options import RDefaults
from pyirtq.cli.population import run_population
from pyirtq.cli.report import run_report
from pyirtq.cli.score import run_score

_COMMANDS: frozendict[str, Callable[..., None]] = frozendict(
    demo=run_demo,
    ctt=run_ctt,
    cuts=run_cuts,
    calibrate=run_calibrate,
    score=run_score,
    link=run_link,
    population=run_population,
    report=run_report,
    compare=run_compare,
)
_GC_THRESHOLD = 200_000


def _hide_flag_types(parameters: list[Any]) -> list[Any]:
    """Clear the metavar of each flag in `parameters`; Typer would print `<bool>` for it."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_flag_types(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_flag_types(super().get_params(ctx))

    def invoke(self, ctx: Any) -> Any:
        messages.set_command_options(name for option in self.params for name in option.opts)
        return super().invoke(ctx)


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name, _function in _COMMANDS.items():
    app.command(_name, cls=_Command, no_args_is_help=_function is not run_demo)(_function)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"pyirtq {pyirtq.__version__}")
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
    r_defaults: RDefaults = False,
) -> None:
    """Item analysis, IRT and cut scores, compatible with R's irtQ and eatPrep.

    Start with `pyirtq demo`. Tables can be CSV, TSV, Excel, SPSS, Parquet or R files.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line `arguments`. Any exception prints one message and exits with 2."""
    if arguments is None:
        # Garbage collection during imports and at exit would take a quarter of a short run.
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    copy_context().run(_run_app, arguments)


def _run_app(arguments: Sequence[str] | None) -> None:
    with warnings.catch_warnings():
        warnings.showwarning = lambda warning, *_: messages.print_warning(warning)
        try:
            app(arguments, prog_name="pyirtq")
        except Exception as error:
            messages.print_error(error)
            sys.exit(messages.EXIT_ERROR)
