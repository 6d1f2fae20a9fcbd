"""Every ported function has R's argument names, order and defaults."""

import inspect
from collections.abc import Mapping

import pytest

import pyirtq
from pyirtq.core.checks import is_na
from pyirtq.parity.comparer import Rules, compare_values
from pyirtq.plots.irt import curves, item_fit, mst
from pyirtq.rbridge.decode import from_r
from r_reference.golden_files import parse_reply, read_golden

FORMALS = read_golden("signatures")["cases"]
PLOT_METHODS = {
    "plot.info": curves.plot_info,
    "plot.traceline": curves.plot_traceline,
    "plot.irtfit": item_fit.plot_irtfit,
    "plot.find_cut": mst.plot_find_cut,
}


def to_python_name(name):
    return name.lstrip(".").replace(".", "_")


def get_signatures(name):
    function = PLOT_METHODS.get(name) or getattr(pyirtq, to_python_name(name))
    formals = parse_reply(FORMALS[name]).value.get_components()
    r_formals = {to_python_name(key): default for key, default in formals.items() if key != "..."}
    parameters = inspect.signature(function).parameters.values()
    python_parameters = {
        p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    return python_parameters, r_formals


def is_same_default(python_default, r_default):
    value = from_r(r_default)
    if r_default.type == "language":
        # Python allows no required argument after one with a default.
        return python_default is inspect.Parameter.empty or python_default is None
    if is_na(value) or (
        r_default.type == "list" and all(element.type == "NULL" for element in r_default.data)
    ):
        return is_na(python_default) or (isinstance(python_default, Mapping) and not python_default)
    if r_default.type == "character" and isinstance(python_default, str):
        return python_default == r_default.data[0]
    return all(
        finding.agrees for finding in compare_values(python_default, r_default, Rules("exact"))
    )


@pytest.mark.parametrize("name", FORMALS)
def test_arguments_match_r_and_additions_are_keyword_only(name):
    python_parameters, r_formals = get_signatures(name)
    assert list(python_parameters)[: len(r_formals)] == list(r_formals)
    additions = list(python_parameters.values())[len(r_formals) :]
    assert all(parameter.kind is parameter.KEYWORD_ONLY for parameter in additions)


@pytest.mark.parametrize("name", FORMALS)
def test_defaults_match_r(name):
    python_parameters, r_formals = get_signatures(name)
    differing = [
        key
        for key in r_formals
        if not is_same_default(python_parameters[key].default, r_formals[key])
    ]
    assert not differing
