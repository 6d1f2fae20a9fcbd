"""Compares a Python value with an R value, component by component."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_choice, make_unique, to_floats, to_str
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.tables import is_reordered
from pyirtq.core.types import Array
from pyirtq.parity.calls import CallResult
from pyirtq.parity.tolerances import DEFAULT_TOLERANCES, MESSAGE_COMPONENTS, TOLERANCES
from pyirtq.rbridge.decode import to_array
from pyirtq.rbridge.session import Reply
from pyirtq.rbridge.values import RValue

OUTCOME, WARNINGS = "outcome", "warnings"
_IGNORED_COMPONENTS = ("call", "call.expr", "EMtime", "SEtime", "TotalTime")
_OPTIONAL_COMPONENTS = ("npar.detail",)
"""Added in irtQ 1.4.0, and compared only if R's result has them."""


@dataclass(frozen=True)
class Finding:
    """The comparison of one component, such as `item$difficulty`."""

    component: str
    agrees: bool
    where: str = ""
    largest_difference: float = np.nan
    tolerance: float = np.nan
    scaled_difference: float = np.nan
    """The maximum of |difference| / (1 + |R's value|), which the tolerance bounds."""


@dataclass(frozen=True)
class Rules:
    """A tolerance class, other classes for some components, and the components to skip."""

    tolerance: str = "formula"
    loose: Mapping[str, str] = field(default_factory=dict)
    skip: Sequence[str] = ()

    def is_skipped(self, component: str) -> bool:
        """Return whether `component` is excluded from the comparison."""
        return matches_component(component, *self.skip, *_IGNORED_COMPONENTS)

    def get_tolerance(self, component: str) -> float:
        """Return the tolerance that applies to `component`."""
        overrides = (
            name for pattern, name in self.loose.items() if matches_component(component, pattern)
        )
        return TOLERANCES[next(overrides, self.tolerance)]


def make_rules(function: str, result: Any, tolerance: str | None = None) -> Rules:
    """Return the rules for a `result` of `function`; `tolerance` overrides its default class."""
    if tolerance is None:
        tolerance = DEFAULT_TOLERANCES.get(function, "formula")
    skip = (*MESSAGE_COMPONENTS, *getattr(result, "models_in_r", ()))
    return Rules(check_choice(tolerance, "tolerance", list(TOLERANCES)), skip=skip)


def matches_component(component: str, *patterns: str) -> bool:
    """Return whether one of the glob `patterns` names `component` or one of its ancestors."""
    return any(fnmatchcase(f"${component}$", f"*${pattern}$*") for pattern in patterns)


def compare_outcomes(result: CallResult, reply: Reply, rules: Rules) -> list[Finding]:
    """Compare errors, then values and warnings. The wording of messages is ignored."""
    if result.error is not None or reply.error is not None:
        both_fail = result.error is not None and reply.error is not None
        errors = f"pyirtq: {result.error or 'no error'} R: {reply.error or 'no error'}"
        return [Finding(OUTCOME, both_fail, errors)]
    findings = compare_values(result.value, reply.value, rules)
    if (result.warnings or reply.warnings) and not rules.is_skipped(WARNINGS):
        python_text, r_text = (" ".join(side.warnings) or "none" for side in (result, reply))
        both_warn = bool(result.warnings and reply.warnings)
        findings.append(Finding(WARNINGS, both_warn, f"pyirtq: {python_text} R: {r_text}"))
    return findings


def compare_values(value: Any, r_value: RValue, rules: Rules) -> list[Finding]:
    """Compare the names, order, shapes, missing positions and elements of two values."""
    return list(_compare_node(value, r_value, "", rules))


def _compare_node(value: Any, r_value: RValue, path: str, rules: Rules) -> Iterator[Finding]:
    if r_value.type == "opaque":
        return
    component = path or "value"
    if r_value.type == "NULL" or value is None:
        both_null = r_value.type == "NULL" and value is None
        yield Finding(component, both_null, "" if both_null else "NULL on one side only")
    elif r_value.type == "list":
        yield from _compare_list(value, r_value, path, rules)
    elif mismatch := _find_shape_mismatch(value, r_value):
        yield Finding(component, False, mismatch)
    else:
        yield _compare_elements(value, r_value, component, rules.get_tolerance(component))


def _compare_list(value: Any, r_value: RValue, path: str, rules: Rules) -> Iterator[Finding]:
    r_names = r_value.get_attribute("names")
    is_frame, prefix = isinstance(value, pd.DataFrame), f"{path}$" if path else ""
    if r_value.inherits("data.frame") != is_frame:
        yield Finding(path or "value", False, "a data frame on one side only")
        return
    if is_frame:
        keys = list(value.columns)
        if mismatch := _find_row_order_mismatch(value, r_value):
            yield Finding(f"{prefix}row.names", False, mismatch)
    elif isinstance(value, Mapping):
        r_names = make_unique(r_names)
        keys = [key for key in value if key in r_names or key not in _OPTIONAL_COMPONENTS]
    elif isinstance(value, list | tuple) and not r_names:
        keys = list(range(len(value)))
    else:
        yield Finding(path or "value", False, f"a {type(value).__name__}, but a list in R")
        return
    names = list(map(to_str, keys))
    if (names != r_names) if r_names else (len(keys) != len(r_value.data)):
        r_text = format_values(r_names, 40) if r_names else f"{len(r_value.data)} components"
        yield Finding(f"{prefix}names", False, f"{format_values(names, 40)}; R: {r_text}")
    is_in_order = not r_names or names == r_names
    for r_index, r_child in enumerate(r_value.data):
        name = r_names[r_index] if r_names else str(r_index + 1)
        is_shared = r_index < len(keys) if is_in_order else name in names
        if is_shared and r_child.type != "opaque" and not rules.is_skipped(f"{prefix}{name}"):
            index = r_index if is_in_order else names.index(name)
            child = value.iloc[:, index] if is_frame else value[keys[index]]
            yield from _compare_node(child, r_child, f"{prefix}{name}", rules)


def _find_row_order_mismatch(table: pd.DataFrame, r_table: RValue) -> str | None:
    """Describe equal row labels in another order. R often drops or generates row names."""
    if pd.api.types.is_integer_dtype(table.index):
        return None
    labels = list(map(to_str, table.index))
    r_labels = list(map(to_str, r_table.get_attribute("row.names")))
    if not is_reordered(labels, r_labels):
        return None
    return f"rows {format_values(labels)}; R: {format_values(r_labels)}"


def _find_shape_mismatch(value: Any, r_value: RValue) -> str | None:
    if isinstance(value, Mapping):
        return "a mapping, but a vector in R"
    if r_value.type == "language":
        return None
    r_shape = tuple(map(int, r_value.get_attribute("dim"))) or (len(r_value.data),)
    shape = np.shape(value) if hasattr(value, "shape") else np.asarray(value, dtype=object).shape
    if (shape or (1,)) != r_shape:
        return f"shape {shape}; R: {r_shape}"
    r_axes = [names.data for names in r_value.get_attribute("dimnames")] or [
        r_value.get_attribute("names")
    ]
    for axis, names in zip(getattr(value, "axes", []), r_axes, strict=False):
        is_labeled = names is not None and len(names) and not pd.api.types.is_integer_dtype(axis)
        if is_labeled and list(map(to_str, axis)) != list(names):
            return f"labels {format_values(axis)}; R: {format_values(names)}"
    return None


def _compare_elements(value: Any, r_value: RValue, component: str, tolerance: float) -> Finding:
    is_language, is_factor = r_value.type == "language", r_value.inherits("factor")
    expected = np.array([r_value.data], dtype=object) if is_language else to_array(r_value)
    actual = np.asarray(value, dtype=None if hasattr(value, "shape") else object).ravel(order="F")
    missing_mask = pd.isna(expected)
    mismatch_mask = pd.isna(actual) != missing_mask
    valid_mask = ~(missing_mask | mismatch_mask)
    is_text = r_value.type == "character" or is_language or is_factor
    inferred_type = "string" if is_text else pd.api.types.infer_dtype(actual[valid_mask])
    if inferred_type in ("string", "mixed", "mixed-integer"):
        texts = list(map(to_str, actual[valid_mask])) if is_factor else actual[valid_mask]
        mismatch_mask[valid_mask] = np.array(texts, dtype=object) != expected[valid_mask]
        where = _describe_maximum(mismatch_mask, actual, expected, r_value)
        return Finding(component, not mismatch_mask.any(), where)
    numbers, r_numbers = to_floats(actual), to_floats(expected)
    with np.errstate(invalid="ignore"):
        differences = np.where(valid_mask & (numbers != r_numbers), abs(numbers - r_numbers), 0)
        scaled_differences = differences / (1 + abs(r_numbers))
    excess_mask = np.isinf(differences) | (scaled_differences > tolerance)
    severity = np.where(excess_mask, differences, 0) if excess_mask.any() else differences
    return Finding(
        component,
        not (mismatch_mask | excess_mask).any(),
        _describe_maximum(
            mismatch_mask if mismatch_mask.any() else severity, actual, expected, r_value
        ),
        float(differences.max(initial=0)),
        tolerance,
        float(np.fmax.reduce(scaled_differences, initial=0)),
    )


def _describe_maximum(severity: Array, actual: Array, expected: Array, r_value: RValue) -> str:
    """Return the 1-based position of the maximum of `severity` and both elements there."""
    if not severity.any():
        return ""
    flat_index = int(severity.argmax())
    indices = np.unravel_index(
        flat_index, r_value.get_attribute("dim") or [len(expected)], order="F"
    )
    position = ", ".join(str(index + 1) for index in indices)
    element, r_element = _format_element(actual[flat_index]), _format_element(expected[flat_index])
    return f"[{position}] {element}; R: {r_element}"


def _format_element(element: Any) -> str:
    if pd.isna(element):
        return "NA"
    return f"{element:.9g}" if isinstance(element, float) else format_value(element)
