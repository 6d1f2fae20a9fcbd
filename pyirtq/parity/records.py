"""The recorded differences from R, and the test of whether one applies to a call."""

import functools
import importlib
import inspect
import pkgutil
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal

import numpy as np

import pyirtq
from pyirtq.parity import differences
from pyirtq.parity.calls import Call, CallResult
from pyirtq.parity.comparer import matches_component
from pyirtq.rbridge.decode import from_r
from pyirtq.rbridge.session import Reply

RECORDED_SETTINGS = (
    *("scale.D", "ncase", "nitem", "par.est$model", "par.est$cats", "par.est$overall$model"),
    *("Etol", "aprior", "bprior", "gprior", "fipc", "fipc.method"),
)
"""Components in which a calibration repeats its arguments, as it does in `data`."""


@dataclass(frozen=True)
class CallContext:
    """The arguments and both outcomes of one call."""

    function: str
    arguments: Mapping[str, Any]
    """By Python name, with defaults. Empty when only a saved result is compared."""
    python_result: Any
    """None if pyirtq raised an error."""
    r_result: Any
    """R's result as dicts, frames and arrays; None if R stopped."""
    python_error: str | None = None
    r_error: str | None = None
    package_version: tuple[int, ...] = ()
    """The version of the R package. Empty if unknown, as for a saved result."""
    passed_arguments: Collection[str] = ()
    """The names of the arguments that were passed by keyword."""
    python_warnings: Sequence[str] = ()


type Predicate = Callable[[CallContext], object]
"""Returns a true value if a trigger holds."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One behavior of R that pyirtq does not reproduce: a table in `differences/FAMILY.toml`."""

    id: str
    kind: Literal["bug", "default", "version"] = "bug"
    """`r_defaults` restores an inaccurate "default". A "version" is a change between releases."""
    functions: Sequence[str]
    trigger: str
    r_behavior: str
    python_behavior: str
    reason: str
    components: Sequence[str]
    """Patterns of the components it can change; "outcome" if one side raises, "warnings"."""
    predicate: Predicate | None = None
    """From `PREDICATES` in `differences/FAMILY.py`. Without one, only a "default" is cited."""

    def covers(self, component: str) -> bool:
        """Return whether this difference can change `component`."""
        # "*" stands for every result, but not for the arguments that a result repeats.
        is_argument = matches_component(component, "data", *RECORDED_SETTINGS)
        patterns = (pattern for pattern in self.components if pattern != "*" or not is_argument)
        return matches_component(component, *patterns)

    def is_triggered(self, context: CallContext) -> bool:
        """Return whether `context` shows that the trigger holds."""
        if self.predicate is None or context.function not in self.functions:
            return False
        try:
            with np.errstate(all="ignore"):
                return bool(self.predicate(context))
        except LookupError, TypeError, AttributeError, ValueError:
            # `context` lacks an argument or a component that the predicate reads.
            return False


@functools.cache
def load_differences() -> frozendict[str, Difference]:
    """Return all recorded differences, by id."""
    records = {}
    for family in pkgutil.iter_modules(differences.__path__):
        predicates = importlib.import_module(f"{differences.__name__}.{family.name}").PREDICATES
        text = resources.read_text(differences, f"{family.name}.toml")
        for name, fields in tomllib.loads(text).items():
            records[name] = Difference(id=name, predicate=predicates.get(name), **fields)
    return frozendict(records)


def make_call_context(
    call: Call, result: CallResult, reply: Reply, package_version: tuple[int, ...] = ()
) -> CallContext:
    """Return the context of a ported function's `call` that ran in Python and in R."""
    bound = inspect.signature(getattr(pyirtq, call.function)).bind(*call.args, **call.kwargs)
    bound.apply_defaults()
    return CallContext(
        call.function,
        bound.arguments,
        result.value,
        from_r(reply.value),
        result.error,
        reply.error,
        package_version,
        call.kwargs.keys(),
        result.warnings,
    )
