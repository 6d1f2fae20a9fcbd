"""The input that the cut methods share."""

import numpy as np
import pandas as pd
import pytest

from pyirtq import InputError, computeCutsIDM, computeCutsIDMMAPT, load_rating_panel
from r_reference.inputs.ratings import replace_cell, stack_ratings
from tests.cuts.panels import LONG

PANEL = load_rating_panel().astype({"Rater1": float, "Rater2": float})
ROWS = stack_ratings(PANEL)

TABLE_CONVERTERS = {
    "dict": lambda dat: dat.to_dict("list"),
    "nullable": lambda dat: dat.convert_dtypes(),
    "objects": lambda dat: dat.astype(object).where(dat.notna(), None),
    "categories": lambda dat: dat.astype({"Rater1": "category", "item": "category"}),
    "repeated index": lambda dat: dat.set_axis([7] * len(dat)),
    "polars": lambda dat: pytest.importorskip("polars").from_pandas(dat),
}
INVALID_INPUTS = {
    "99 from rater 'Rater1' for item '3'.*missing code": (replace_cell(PANEL, "Rater1", 2, 99), {}),
    "NA in column 'est', row 2": (replace_cell(PANEL, "est", 1, np.nan), {}),
    "no rating from rater 'Rater2' for item '1'": (
        replace_cell(PANEL, "Rater2", 0, np.nan),
        {"missing": "error"},
    ),
    "5 in column 'Rater1', row 9.*not among": (PANEL, {"rating_levels": [1, 2, 3, 4]}),
    "List rating labels in `rating_levels`": (stack_ratings(PANEL, list("abcde")), LONG),
    "'Judge', which matches no column": (PANEL, {"rater_pattern": "Judge"}),
    "not a regular expression": (PANEL, {"rater_pattern": "Rater("}),
    "includes 'item'": (PANEL, {"item_id_col": "item", "rater_cols": ["item", "Rater1"]}),
    "'Rater1'": (PANEL.rename(columns={"Rater2": "Rater1"}), {}),
    "repeats 'I1' in row 16.*give `rater_id_col`": (ROWS, {"item_id_col": "item"}),
    r"second row \(row 31\) for rater 'Rater1' and item 'I1'": (pd.concat([ROWS] * 2), LONG),
    "item 'I1' the difficulty 7.0 in row 1 and 300.0": (replace_cell(ROWS, "est", 0, 7), LONG),
}


@pytest.fixture(params=[computeCutsIDM, computeCutsIDMMAPT])
def method(request):
    return request.param


@pytest.mark.parametrize("form", TABLE_CONVERTERS)
def test_cuts_are_invariant_to_table_type(method, form):
    dat = replace_cell(PANEL, "Rater1", 4, np.nan)
    cuts = method(TABLE_CONVERTERS[form](dat), 3.5, item_id_col="item").cuts_per_person
    pd.testing.assert_frame_equal(cuts, method(dat, 3.5).cuts_per_person)


@pytest.mark.parametrize("message", INVALID_INPUTS)
def test_error_names_location_and_value(method, message):
    dat, options = INVALID_INPUTS[message]
    with pytest.raises(InputError, match=message):
        method(dat, **options)


def test_declared_level_is_not_treated_as_missing_code(method):
    dat = PANEL.replace({"Rater1": {5: 99}, "Rater2": {5: 99}})
    cuts = method(dat, rating_levels=[1, 2, 3, 4, 99]).main_cuts()
    np.testing.assert_array_equal(cuts, method(PANEL).main_cuts())


@pytest.mark.parametrize("first", [100_000, 10**15])
def test_numeric_ids_keep_all_their_digits(method, first):
    result = method(PANEL.assign(item=first + np.arange(15.0)), item_id_col="item")
    assert list(result.get_ratings().item_ids) == [str(first + index) for index in range(15)]


def test_only_mapt_sorts_the_raters_and_does_so_by_code_point():
    names = ["anna", "Rater2", "Rater10"]
    dat = PANEL.assign(**dict.fromkeys(names, PANEL["Rater1"]))
    assert list(computeCutsIDM(dat, rater_cols=names).cuts_per_person["person"]) == names
    mapt = computeCutsIDMMAPT(dat, rater_cols=names)
    assert list(mapt.cuts_per_person["person"]) == names[::-1]
