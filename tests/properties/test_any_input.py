"""Any input gives a result or an InputError: no other exception, and no library's warning."""

import copy
import inspect
import pickle
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyirtq
from tests.properties.mutations import CHANGES, REPLACEMENTS, is_container, mutate_argument
from tests.properties.valid_calls import (
    SEPARATELY_TESTED_FUNCTIONS,
    call_function,
    load_valid_calls,
)


def get_all_arguments(name):
    """Return the valid call's arguments, with the defaults of the others."""
    parameters = inspect.signature(getattr(pyirtq, name.split()[0])).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    return {k: dict(v) if isinstance(v, Mapping) else v for k, v in defaults.items()} | (
        load_valid_calls()[name]
    )


def is_equal(first, second):
    if isinstance(first, pd.DataFrame | pd.Series):
        return first.equals(second)
    if isinstance(first, dict):
        return list(first) == list(second) and all(
            is_equal(first[key], second[key]) for key in first
        )
    if isinstance(first, list):
        return len(first) == len(second) and all(map(is_equal, first, second, strict=True))
    return repr(np.asarray(first).tolist()) == repr(np.asarray(second).tolist())


def check_call(name, changes):
    arguments = dict(load_valid_calls()[name])
    for argument, mutation in changes:
        arguments[argument] = mutate_argument(get_all_arguments(name)[argument], mutation)
    before = {key: copy.deepcopy(value) for key, value in arguments.items() if is_container(value)}
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", pyirtq.PyirtqWarning)
        try:
            result = call_function(name, arguments)
        except pyirtq.InputError as error:
            result = str(error)
        if not name.startswith("plot"):
            assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert [key for key in before if not is_equal(before[key], arguments[key])] == []


def make_mutation_strategy(name):
    arguments = get_all_arguments(name)
    change = st.tuples(st.sampled_from(list(arguments)), st.sampled_from(list(REPLACEMENTS)))
    if tables := [key for key, value in arguments.items() if is_container(value)]:
        change |= st.tuples(st.sampled_from(tables), st.sampled_from(list(CHANGES)))
    return st.lists(change, min_size=1, max_size=2)


def test_every_public_function_has_a_valid_call():
    public = {name for name in pyirtq.__all__ if inspect.isfunction(getattr(pyirtq, name))}
    assert public - SEPARATELY_TESTED_FUNCTIONS == {name.split()[0] for name in load_valid_calls()}


@pytest.mark.parametrize("name", [name for name in load_valid_calls() if get_all_arguments(name)])
@given(st.data())
def test_mutated_arguments_give_a_result_or_an_input_error_and_are_not_modified(name, data):
    check_call(name, data.draw(make_mutation_strategy(name)))
