import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyirtq import InputError, to_wide

LONG = pd.DataFrame({"who": ["bo", "ann", "bo"], "item": ["q2", "q2", "q10"], "x": [1, 0, 2]})


@given(
    pairs=st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abc")), min_size=1, unique=True),
    dtype=st.sampled_from(["int8", "float64", "Int64", "string", "category", "object"]),
)
def test_every_answer_is_in_its_cell(pairs, dtype):
    long = pd.DataFrame(pairs, columns=["who", "item"])
    long["x"] = pd.Series(range(len(long))).astype(dtype)
    wide = to_wide(long, "who", "item", "x")
    assert [wide.at[pair] for pair in pairs] == long["x"].tolist()
    assert wide.count().sum() == len(long)


def test_order_is_that_of_appearance_or_of_the_categories():
    wide = to_wide(LONG, "who", "item", "x")
    assert (list(wide.index), list(wide)) == (["bo", "ann"], ["q2", "q10"])
    ordered = LONG.assign(item=pd.Categorical(LONG["item"], ["q1", "q10", "q2"]))
    assert list(to_wide(ordered, "who", "item", "x")) == ["q10", "q2"]


@pytest.mark.parametrize(
    ("long", "response", "message"),
    [
        (LONG.iloc[[0, 1, 2, 1]], "x", r"'ann' with item 'q2' more than once \(rows 2 and 4\)"),
        (LONG.assign(who=["bo", None, "bo"]), "x", "missing in row 2"),
        (LONG, "score", "no column has"),
        (LONG, "item", "three different"),
        (LONG[:0], "x", "no rows"),
        (dict.fromkeys(("who", "item", "x"), np.arange(30_000)), "x", "more than 500,000,000"),
    ],
)
def test_refusals(long, response, message):
    with pytest.raises(InputError, match=message):
        to_wide(long, "who", "item", response)
