import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pyirtq import DataWarning, InputError, Result, plot, summary
from pyirtq.core.calls import format_current_call, is_argument_passed, public
from pyirtq.core.checks import (
    check_choice,
    check_float_array,
    check_int,
    check_positions,
    check_settings,
)
from pyirtq.core.errors import warn
from pyirtq.core.result import make_lazy, r_key
from pyirtq.core.tables import check_label_order, to_table


class Example(Result):
    par_est: list = r_key("par.est")
    model: list
    _extra: int | None


@public
def describe_call(data=None, item_id=None, D=1):
    return format_current_call(), is_argument_passed("D"), np.log(np.zeros(1))


def test_a_result_is_a_read_only_mapping_with_rs_keys():
    result = Example(model=[2], par_est=[1], _extra=3)
    assert list(result) == ["par.est", "model"]
    assert result["par.est"] is result.par_est
    assert result._extra == 3
    with pytest.raises(AttributeError, match="read-only"):
        result.model = None
    with pytest.raises(KeyError, match=r"par\.est"):
        result["estimates"]


def test_lazy_component_is_built_once_on_first_access():
    built = []
    result = Example(par_est=[], model=make_lazy(lambda: built.append(1) or built))
    assert "model" in result
    assert not built
    assert result["model"] is result.model
    assert built == [1]


def test_result_pickles_before_lazy_components_are_built():
    from pyirtq import computeCutsIDMMAPT, load_rating_panel

    copy = pickle.loads(pickle.dumps(computeCutsIDMMAPT(load_rating_panel())))
    assert copy.models["cut12"].nobs == 30


@pytest.mark.parametrize("generic", [summary, plot])
@pytest.mark.parametrize("value", [[1, 2], Example(par_est=[], model=[])])
def test_generic_without_method_raises_input_error(generic, value):
    with pytest.raises(InputError, match=type(value).__name__):
        generic(value)


def test_the_call_names_variables_and_takes_dotted_arguments():
    dat = np.zeros((3, 2))
    assert describe_call(dat, **{"item.id": ["a"]})[:2] == (
        "describe_call(data = dat, item_id = ['a'])",
        False,
    )
    assert describe_call(dat[:2], D=1)[:2] == ("describe_call(data = <ndarray 2 x 2>, D = 1)", True)


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(DataWarning) as caught:
        warn("careful", DataWarning)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "vector",
    [
        [1, None, 3],
        (1.0, np.nan, 3),
        pd.Series([1, pd.NA, 3], dtype="Int64"),
        pl.Series([1, None, 3]),
        pd.DataFrame({"one": [1, None, 3]}),
        np.ma.masked_equal([1, 9, 3], 9),
    ],
)
def test_every_vector_type_and_na_is_accepted(vector):
    np.testing.assert_array_equal(check_float_array(vector, "x", allow_na=True), [1, np.nan, 3])


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: check_float_array([1, "a"], "x"), "`x` has 'a' at position 2; give a number"),
        (lambda: check_float_array([1, None], "x"), "`x` has NA at position 2"),
        (lambda: check_int(2.5, "n"), "`n` is 2.5; give a whole number"),
        (lambda: check_positions([0], "loc", 5), "count from 1, as in R"),
        (lambda: check_choice("c", "how", ("a", "b")), "choose one of 'a', 'b'"),
        (lambda: check_settings({"tl": 1}, "control", ["x.tol"]), "unknown key 'tl'"),
        (lambda: to_table([[1], [1, 2]], "data"), "unequal length"),
        (lambda: to_table("scores.csv", "data"), "read_table"),
        (lambda: check_label_order(["b", "a"], ["a", "b"], "data", "x"), "another order"),
    ],
)
def test_input_error_names_argument_and_cause(check, message):
    with pytest.raises(InputError, match=message):
        check()
