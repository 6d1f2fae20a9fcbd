"""The format of goldens/*.json: R's replies, one vector to a line."""

import functools
import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pyirtq.core.checks import R_INTEGER_NA
from pyirtq.parity.comparer import Rules
from pyirtq.rbridge.session import Reply
from pyirtq.rbridge.values import NULL, OPAQUE, RValue, make_character_vector

GOLDEN_DIRECTORY = Path(__file__).parent / "goldens"


@functools.cache
def read_golden(suite: str) -> dict[str, Any]:
    """Return the `provenance` and the `cases` recorded for `suite`."""
    path = GOLDEN_DIRECTORY / f"{suite}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {"cases": {}}


def write_golden(suite: str, golden: dict[str, Any]) -> None:
    (GOLDEN_DIRECTORY / f"{suite}.json").write_text(_format_json(golden) + "\n", encoding="utf-8")


def make_entry(reply: Reply, case_hash: str, rules: Rules) -> dict[str, Any]:
    """Return the golden entry of `reply`, without the components that `rules` skips."""
    if reply.error is not None:
        return {"case": case_hash, "error": reply.error}
    warnings = {"warnings": list(dict.fromkeys(reply.warnings))} if reply.warnings else {}
    return {
        "case": case_hash,
        **warnings,
        "value": _to_json(_prune_skipped(reply.value, "", rules)),
    }


def parse_reply(entry: dict[str, Any]) -> Reply:
    value = _from_json(entry.get("value"))
    return Reply(value, tuple(entry.get("warnings", ())), entry.get("error"))


def _prune_skipped(value: RValue, path: str, rules: Rules) -> RValue:
    if path and rules.is_skipped(path):
        return OPAQUE
    if value.type != "list":
        return value
    names = value.get_attribute("names") or range(1, len(value.data) + 1)
    paths = (f"{path}${name}" if path else str(name) for name in names)
    children = zip(value.data, paths, strict=True)
    return replace(
        value, data=[_prune_skipped(child, child_path, rules) for child, child_path in children]
    )


def _to_json(value: RValue) -> Any:
    if value.type in ("NULL", "opaque"):
        return None if value.type == "NULL" else "not recorded"
    attributes = {name: _to_json(child) for name, child in value.attributes.items()}
    if value.type == "list":
        data: Any = [_to_json(child) for child in value.data]
        if len(set(names := value.get_attribute("names"))) == len(data) > 0:
            data = dict(zip(names, data, strict=True))
            del attributes["names"]
    elif value.type == "double":
        data = [_number_to_json(number) for number in value.data.tolist()]
    elif value.type == "language":
        data = value.data
    else:
        data = [None if element == R_INTEGER_NA else element for element in value.data.tolist()]
    return (
        data if value.type == "character" and not attributes else {value.type: data, **attributes}
    )


def _number_to_json(number: float) -> float | str | None:
    if not math.isfinite(number):
        return None if math.isnan(number) else str(number)
    # 13 digits are within the tightest tolerance, and hide most noise in the last bits.
    return int(number) if number.is_integer() and abs(number) < 1e18 else float(f"{number:.13g}")


def _from_json(node: Any) -> RValue:
    if node is None or isinstance(node, str):
        return NULL if node is None else OPAQUE
    if isinstance(node, list):
        return make_character_vector(node)
    (r_type, data), *attribute_items = node.items()
    attributes = {name: _from_json(child) for name, child in attribute_items}
    if r_type == "list":
        if isinstance(data, dict):
            attributes["names"], data = make_character_vector(data), data.values()
        data = [_from_json(child) for child in data]
    elif r_type in ("integer", "logical"):
        data = np.array(
            [R_INTEGER_NA if element is None else element for element in data], dtype=np.int32
        )
    elif r_type != "language":
        data = np.array(data, dtype=float if r_type == "double" else object)
    return RValue(r_type, data, attributes)


def _format_json(node: Any, indent: str = "") -> str:
    compact = json.dumps(node, ensure_ascii=False, separators=(",", ":"))
    child_indent = indent + " "
    if isinstance(node, dict) and node.keys().isdisjoint({"double", "integer", "logical"}):
        lines = [
            f"{child_indent}{json.dumps(key)}:{_format_json(child, child_indent)}"
            for key, child in node.items()
        ]
        return "{\n" + ",\n".join(lines) + "}"
    if isinstance(node, list) and any(len(str(child)) > 40 for child in node):
        return (
            "[\n"
            + ",\n".join(child_indent + _format_json(child, child_indent) for child in node)
            + "]"
        )
    return compact
