"""Reads the parity cases in cases/*.toml as call trees."""

import ast
import functools
import hashlib
import importlib
import tempfile
import tomllib
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pyirtq
from pyirtq.parity.calls import PORTED, STEPS, Call, Either
from pyirtq.parity.comparer import Rules
from pyirtq.rbridge.decode import to_array
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.values import RValue

REFERENCE_DIRECTORY = Path(__file__).parent
_TEMPORARY_DIRECTORY = tempfile.TemporaryDirectory()
_CASE_KEYS = {"call", "seed", "tolerance", "loose", "skip", "differs"}


@dataclass(frozen=True)
class Case:
    """One call tree with the rules for comparing its results."""

    call: Call
    seed: int | None
    rules: Rules
    differs: tuple[str, ...]

    def compute_hash(self) -> str:
        """Return a hash of what determines the golden: the calls, inputs, seed and skips."""
        description = repr((_describe_node(self.call), self.seed, list(self.rules.skip)))
        return hashlib.sha256(description.encode()).hexdigest()[:16]


class Suite:
    """The cases of one file."""

    def __init__(self, name: str) -> None:
        self.name = name
        path = REFERENCE_DIRECTORY / "cases" / f"{name}.toml"
        self._definition = tomllib.loads(path.read_text(encoding="utf-8"))
        self.case_names = list(self._definition["cases"])

    @pyirtq.config_context(r_defaults=True)
    def get_case(self, name: str) -> Case:
        """Return the case `name`, with its inputs evaluated."""
        defaults, case_entry = self._definition.get("defaults", {}), self._definition["cases"][name]
        case_entry = {"call": case_entry} if isinstance(case_entry, str) else case_entry
        entry = defaults | case_entry
        if unknown := set(entry) - _CASE_KEYS:
            raise ValueError(f"{self.name}/{name} has unknown keys: {sorted(unknown)}")
        skip = [*defaults.get("skip", []), *case_entry.get("skip", [])]
        rules = Rules(entry.get("tolerance", "formula"), entry.get("loose", {}), skip)
        differs = entry.get("differs", [])
        # The suite's inputs use the stream too, so they are evaluated before the case is seeded.
        namespace = self._namespace
        _seed_from_name(name)
        call = _parse_tree(ast.parse(entry["call"].strip(), mode="eval").body, namespace)
        differs = (differs,) if isinstance(differs, str) else tuple(differs)
        return Case(call, entry.get("seed"), rules, differs)

    @functools.cached_property
    def _namespace(self) -> dict[str, Any]:
        namespace = {"np": np, "pd": pd, "pyirtq": pyirtq, "NA": np.nan, "Inf": np.inf}
        namespace |= {"either": Either, "OUT": Path(_TEMPORARY_DIRECTORY.name, "out.txt")}
        namespace["file"] = functools.partial(Path, REFERENCE_DIRECTORY, "files")
        if module_name := self._definition.get("uses"):
            namespace |= vars(importlib.import_module(f"r_reference.inputs.{module_name}"))
        for name, expression in self._definition.get("inputs", {}).items():
            _seed_from_name(name)
            namespace[name] = _evaluate_expression(expression.strip(), namespace)
        return namespace


def _parse_tree(node: ast.expr, namespace: dict[str, Any]) -> Any:
    """Return a `Call` if `node` calls a ported function, and otherwise its value in Python."""
    if not _contains_call(node):
        return _evaluate_expression(ast.unparse(node), namespace)
    parse_child = functools.partial(_parse_tree, namespace=namespace)
    match node:
        case ast.Call(func=ast.Name(id=name)):
            kwargs: dict[str, Any] = {}
            for keyword in node.keywords:
                value = parse_child(keyword.value)
                kwargs |= {keyword.arg: value} if keyword.arg else value
            return Call(name, tuple(map(parse_child, node.args)), kwargs)
        case ast.Subscript():
            return Call("component", (parse_child(node.value), ast.literal_eval(node.slice)))
        case ast.Dict():
            keys = [ast.literal_eval(key) for key in node.keys if key]
            return Call("list", (), dict(zip(keys, map(parse_child, node.values), strict=True)))
        case ast.List() | ast.Tuple():
            return Call("list", tuple(map(parse_child, node.elts)))


def _evaluate_expression(expression: str, namespace: dict[str, Any]) -> Any:
    with warnings.catch_warnings(action="ignore", category=pyirtq.PyirtqWarning):
        return eval(expression, namespace)


def list_suites() -> list[str]:
    return sorted(path.stem for path in (REFERENCE_DIRECTORY / "cases").glob("*.toml"))


@functools.cache
def load_suite(name: str) -> Suite:
    return Suite(name)


def _seed_from_name(name: str) -> None:
    """Seed the stream from `name` alone, so that adding an input changes no other."""
    pyirtq.set_seed(zlib.crc32(name.encode()) >> 1)


def _contains_call(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name)):
            return name in PORTED or (name in STEPS and name != "list")
        case ast.Subscript(value=value):
            return _contains_call(value)
        case ast.Dict(values=children) | ast.List(elts=children) | ast.Tuple(elts=children):
            return any(map(_contains_call, children))
    return False


def _describe_node(node: Any) -> Any:
    if isinstance(node, Call):
        kwargs = {name: _describe_node(value) for name, value in node.kwargs.items()}
        return node.function, [_describe_node(value) for value in node.args], kwargs
    if isinstance(node, Either):
        return node.r
    if isinstance(node, Path):
        is_input_file = node.is_relative_to(REFERENCE_DIRECTORY) and node.is_file()
        return node.read_bytes() if is_input_file else node.name
    return _describe_value(to_r(node))


def _describe_value(value: RValue) -> Any:
    if value.type == "list":
        data = [_describe_value(child) for child in value.data]
    elif value.type == "double":
        # Seven digits, so that the last bit of a simulated input doesn't depend on the machine.
        data = [f"{number:.7g}" for number in to_array(value)]
    else:
        data = value.data.tolist() if isinstance(value.data, np.ndarray) else None
    return (
        value.type,
        data,
        {name: _describe_value(child) for name, child in value.attributes.items()},
    )
