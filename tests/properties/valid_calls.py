"""One small valid call of each public function, as its keyword arguments.

Each module in `calls/` supplies those of one family through `make_calls(rng, sample)`.
"""

import functools
import importlib
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import pyirtq
from tools.benchmarks import inputs

POSITIONAL_ARGUMENTS = {"report": "results", "bisection": "fun", "compare_fits": "fits"}
"""Arguments that cannot be passed by keyword."""

SEPARATELY_TESTED_FUNCTIONS = {
    # These need R or flexMIRT.
    *("bring_mirt", "compare_script", "compare_with_r", "load_r_dataset", "run_flexmirt"),
    "system_file",
    # These would change the configuration of the other tests.
    *("config_context", "set_config"),
}


def call_function(name, arguments):
    """`name` may have a variant after a space, as in "est_score EAP"."""
    function = name.split()[0]
    keywords = dict(arguments)
    positional_name = POSITIONAL_ARGUMENTS.get(function)
    positional = [keywords.pop(positional_name)] if positional_name else []
    return getattr(pyirtq, function)(*positional, **keywords)


@functools.cache
def load_valid_calls():
    calls = {}
    with warnings.catch_warnings(action="ignore", category=pyirtq.PyirtqWarning):
        sample = _draw_sample(np.random.default_rng(9))
        for path in sorted(Path(__file__).with_name("calls").glob("*.py")):
            family = importlib.import_module(f"tests.properties.calls.{path.stem}")
            calls |= family.make_calls(np.random.default_rng(10), sample)
    return calls


def _draw_sample(rng):
    theta = rng.normal(size=120)
    binary_items = inputs.draw_items(rng, 8, ("2PLM",))
    mixed_items = inputs.draw_items(rng, 8, inputs.MIXED, 3)
    return SimpleNamespace(
        theta=theta,
        binary_items=binary_items,
        mixed_items=mixed_items,
        binary_scores=inputs.draw_responses(rng, binary_items, theta),
        mixed_scores=inputs.draw_responses(rng, mixed_items, theta),
    )
