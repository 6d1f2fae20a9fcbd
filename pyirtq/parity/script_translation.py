"""Translates recorded R calls to Python calls, and writes them as a script."""

import builtins
import gzip
import inspect
import keyword
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

import pyirtq
from pyirtq.io.output import write_atomically
from pyirtq.io.r_files import to_python
from pyirtq.parity.calls import PORTED, Call
from pyirtq.parity.script_recording import RecordedArgument, RecordedCall
from pyirtq.parity.versions import hash_content
from pyirtq.rbridge.decode import to_array
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.serialization import serialize
from pyirtq.rbridge.values import RValue

_MAX_LITERAL_ELEMENTS = 12
_IMPORTS = frozendict(
    functools=["partial"],
    pathlib=["Path"],
    numpy=["inf", "interp", "nan"],
    pyirtq=[*PORTED, "read_r"],
)
_RESERVED_NAMES = frozenset(
    chain(keyword.kwlist, dir(builtins), *_IMPORTS.values(), ["INPUTS", "result"])
)
_SCRIPT_HEADER = '''"""The irtQ and eatPrep calls of an R script, on their inputs from R.

Replace each recorded input with the code that computes it. For R's defaults where they are
inaccurate, call pyirtq.set_config(r_defaults=True) first.
"""

{imports}

INPUTS = Path(__file__).with_name({directory_name!r})
'''


@dataclass(frozen=True)
class Translation:
    """A call with its Python text."""

    call: Call
    text: str
    setup: list[str]
    """The statements that load the inputs not yet loaded, and set the generator's state."""


@dataclass
class Translator:
    """Translates the calls of one script. Equal inputs share one variable and one file."""

    inputs: dict[str, bytes] = field(default_factory=dict)
    """The content of the input directory, by file name."""
    _variables: dict[str, str] = field(default_factory=dict)
    """The variable of each input, by hash."""

    def translate_call(self, recorded: RecordedCall, directory: Path) -> Translation:
        """Return `recorded` in Python. Files that the call reads are copied to `directory`."""
        function = recorded.name.replace(".", "_")
        parameters = inspect.signature(getattr(pyirtq, function)).parameters
        accepts_any_name = function != "bisection" and any(
            parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()
        )
        values, texts = {}, {}
        setup: list[str] = []
        for argument in recorded.arguments:
            name = argument.name.lstrip(".").replace(".", "_")
            # Any other argument went to R's `...` and was ignored, or is part of the samples.
            if name in parameters or (accepts_any_name and name.isidentifier()):
                values[name], texts[name] = self._translate_argument(
                    recorded, argument, directory, setup
                )
        if recorded.random_seed is not None:
            state = RValue("double", recorded.random_seed.astype(float))
            setup.append(f"set_seed({self._add_variable('random_seed', state, setup)})")
        argument_list = ", ".join(f"{name}={text}" for name, text in texts.items())
        return Translation(Call(function, (), values), f"{function}({argument_list})", setup)

    def _translate_argument(
        self, recorded: RecordedCall, argument: RecordedArgument, directory: Path, setup: list[str]
    ) -> tuple[Any, str]:
        """Return the Python value and text of `argument`, and extend `setup`."""
        if (points := recorded.function_samples) is not None and argument.name == ".fun":
            samples = to_r({"xp": points[0], "fp": points[1]})
            variable = self._add_variable("function_samples", samples, setup)
            return partial(np.interp, xp=points[0], fp=points[1]), f"partial(interp, **{variable})"
        is_file = argument.name == ("x" if recorded.name == "bring.mirt" else "file")
        if is_file and recorded.file_content is not None:
            is_path = argument.value.type == "character"
            base_name = PureWindowsPath(argument.value.data[0]).name if is_path else "model.rds"
            name = f"{len(self.inputs) + 1}-{re.sub(r'[^\w.-]', '_', base_name)}"
            self.inputs[name] = recorded.file_content
            (directory / name).write_bytes(recorded.file_content)
            return directory / name, f"INPUTS / {name!r}"
        if is_file and recorded.name == "write.flexmirt":
            return directory / "output.txt", "INPUTS / 'output.txt'"
        if _is_literal(argument.value):
            literal = _to_literal(argument.value)
            return literal, repr(literal)
        is_variable = re.fullmatch(r"[A-Za-z][\w.$]*", argument.expression, re.ASCII)
        name = argument.expression if is_variable else argument.name
        value = to_python(argument.value, Path(f"line {recorded.line}"))
        return value, self._add_variable(name, argument.value, setup)

    def _add_variable(self, r_name: str, value: RValue, setup: list[str]) -> str:
        """Return the variable that holds `value`. A new one is loaded in `setup`."""
        digest = hash_content(value)
        if digest not in self._variables:
            variable = stem = re.sub(r"\W", "_", r_name, flags=re.ASCII)
            suffix = 1
            # File names are case-insensitive on Windows and macOS.
            while variable in _RESERVED_NAMES or f"{variable.lower()}.rds" in self.inputs:
                variable = f"{stem}_{(suffix := suffix + 1)}"
            file_name = f"{variable.lower()}.rds"
            self._variables[digest] = variable
            # A loop can pass thousands of tables, so they are kept compressed.
            self.inputs[file_name] = gzip.compress(serialize(value), compresslevel=1)
            setup.append(f"{variable} = read_r(INPUTS / {file_name!r})")
        return self._variables[digest]


def write_script(path: Path, blocks: Sequence[str], inputs: dict[str, bytes]) -> None:
    """Write the code `blocks` to `path`, and `inputs` to the directory `<stem>_inputs`."""
    directory = path.with_name(f"{path.stem}_inputs")
    body = "".join(f"\n{block}\n" for block in blocks)
    used_names = {"Path", *re.findall(r"\w+", re.sub(r"(?m)^#.*", "", body))}
    imports = "\n".join(
        f"from {module} import {', '.join(names)}"
        for module, candidates in _IMPORTS.items()
        if (names := sorted(used_names.intersection(candidates)))
    )
    header = _SCRIPT_HEADER.format(imports=imports, directory_name=directory.name)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(header + body, encoding="utf-8")
        directory.mkdir(exist_ok=True)
        for name, content in inputs.items():
            (directory / name).write_bytes(content)


def format_block(line: int, verdict: str, translation: Translation, error: str | None) -> str:
    """Return the statements of one call. A call that raises `error` is commented out."""
    function = translation.call.function
    statements = [f"result = {translation.text}"]
    if error is not None:
        statements = [f"# {text}" for text in (*textwrap.wrap(error), *statements)]
    elif "plot" not in function and function != "write_flexmirt":
        statements.append("print(result)")
    return "\n".join([f"# Line {line}: {verdict}", *translation.setup, *statements])


def _is_literal(value: RValue) -> bool:
    """Return whether `value` is NULL, or a short vector or list without other attributes."""
    if value.type in ("NULL", "opaque", "language"):
        return True
    allowed_attributes = {"names"} if value.type == "list" else set()
    return (
        len(value.data) <= _MAX_LITERAL_ELEMENTS
        and value.attributes.keys() <= allowed_attributes
        and (value.type != "list" or all(map(_is_literal, value.data)))
    )


def _to_literal(value: RValue) -> Any:
    if value.type in ("NULL", "opaque", "language"):
        return value.data
    if value.type == "list":
        children = list(map(_to_literal, value.data))
        names = value.get_attribute("names")
        return dict(zip(names, children, strict=True)) if names else children
    elements = [
        np.nan if element is None else _shorten_number(element)
        for element in to_array(value).tolist()
    ]
    return elements[0] if len(elements) == 1 else elements


def _shorten_number(element: object) -> object:
    is_integer = isinstance(element, float) and element.is_integer() and abs(element) < 2**53
    return int(element) if isinstance(element, float) and is_integer else element
