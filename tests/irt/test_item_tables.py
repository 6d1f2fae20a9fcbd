import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from pyirtq import DataWarning, InputError, est_irt, info, shape_df
from pyirtq.irt.item_table import read_item_table, tabulate_bank
from r_reference.inputs.known_items import BINARY, MIXED, replace_cell
from tests.irt import textbook


def test_shape_df_reads_parameters_by_name_and_shares_one_guessing_value():
    x = shape_df({"g": 0.2, "b": [0, 1], "a": [1.5, 2]}, cats=2, model="3plm")
    assert_allclose(x.iloc[:, 3:], [[1.5, 0, 0.2], [2, 1, 0.2]])
    assert list(shape_df({"a": [1], "b": [0]}, cats=2, model="3PLM")["par.3"]) == [0]


@pytest.mark.parametrize(
    "convert", [list, np.array, pd.DataFrame, lambda rows: dict(enumerate(rows))]
)
def test_shape_df_takes_thresholds_in_any_form(convert):
    steps = convert([[-1, 1, np.nan], [-1, 0, 2]])
    x = shape_df(par_prm={"a": [1, 2], "d": steps}, cats=[3, 4], model="GRM")
    assert_allclose(x.iloc[:, 3:], [[1, -1, 1, np.nan], [2, -1, 0, 2]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"par_drm": {"a": 1, "b": [0, 1]}}, r"`par_drm\['a'\]` has 1 entries"),
        ({"par_drm": {"a": 1, "b": 0, "c": 0.2}}, "unknown key 'c'"),
        ({"par_drm": {"a": 1, "b": 0}, "item_id": ["a", "b"]}, "`item_id` has 2 values"),
        ({"par_prm": {"a": 1, "d": [[0, 1]]}, "cats": 4, "model": "GRM"}, "2 thresholds for item"),
        ({"model": "GRM", "default_par": True}, "which has 2 categories"),
        ({}, "There are no items"),
    ],
)
def test_shape_df_rejects_invalid_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        shape_df(**{"cats": 2, "model": "2PLM"} | arguments)


@given(textbook.item_tables)
def test_table_round_trips_through_a_bank(x):
    assert_frame_equal(tabulate_bank(read_item_table(x, D=1), no_guessing=np.nan), x)


@pytest.mark.parametrize(
    "equivalent",
    [
        replace_cell(BINARY, "model", 1, "GRM"),
        replace_cell(BINARY, "model", 1, "gpcm"),
        replace_cell(BINARY, "model", 1, "3PLM"),
        replace_cell(BINARY, "par.3", 1, 0.3),
        BINARY.astype({"model": "category", "par.1": "Float64", "par.3": "Float64"}),
        BINARY.set_axis(list("uvwxyz"), axis=1).assign(spare=None),
        BINARY.to_dict("list"),
    ],
)
def test_equivalent_encodings_of_a_2pl_item_give_equal_information(equivalent):
    assert_frame_equal(info(equivalent, [-1, 1]).iif, info(BINARY, [-1, 1]).iif)


def test_drm_is_read_as_3plm_with_a_warning():
    with pytest.warns(DataWarning, match="'DRM' items"):
        assert info(replace_cell(BINARY, "model", 0, "DRM"), 0).tif == info(BINARY, 0).tif


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (
            replace_cell(MIXED.astype(object), "par.2", 2, "hard"),
            r"`x\[par.2\]` has 'hard' at position",
        ),
        (replace_cell(MIXED.astype(object), "cats", 2, None), r"`x\[cats\]` has NA at position 3"),
        (replace_cell(MIXED, "cats", 0, 1), "at least 2"),
        (replace_cell(MIXED, "cats", 0, 3), "'c1' has a dichotomous model"),
        (replace_cell(MIXED, "cats", 1, 3), "'p1' has more than cats − 1 thresholds"),
        (replace_cell(MIXED, "cats", 1, 5), "'p1' has a missing or infinite difficulty"),
        (replace_cell(MIXED, "par.1", 3, np.nan), "'p2' has no finite slope"),
        (replace_cell(MIXED, "par.2", 1, 2), "'p1' has GRM thresholds out of order"),
        (replace_cell(MIXED, "par.3", 0, 18), "'c1' has a guessing value outside"),
        (replace_cell(MIXED, "model", 0, "NRM"), "unknown model 'NRM'"),
        (MIXED.iloc[:, :4], "7 rows and 4 columns"),
    ],
)
def test_invalid_item_table_raises_input_error(x, message):
    with pytest.raises(InputError, match=message):
        info(x, 0)


def test_mismatched_scaling_constant_raises_input_error():
    x = BINARY.copy()
    x.attrs["D"] = 1.702
    assert info(x, 0, D=1.702).tif == info(BINARY, 0, D=1.702).tif
    with pytest.raises(InputError, match=r"Pass D=1\.702"):
        info(x.iloc[:2], 0, D=1)


def test_last_column_d_is_the_scaling_constant():
    x = MIXED.assign(D=1.702)
    assert info(x, 0).tif == info(x, 0, D=1.702).tif == info(MIXED, 0, D=1.702).tif
    assert not x.attrs
    with pytest.raises(InputError, match=r"Pass D=1\.702"):
        info(x, 0, D=1)
    with pytest.raises(InputError, match=r"has the values 1, 1\.702"):
        info(replace_cell(x, "D", 0, 1), 0)


def test_threshold_column_named_d_is_a_parameter():
    x = MIXED[:4].iloc[:, :7]
    assert info(x.set_axis(["id", "cats", "model", *"ABCD"], axis=1), 0).tif == info(x, 0).tif


def test_items_marked_as_intercepts_raise_input_error():
    x = BINARY.copy()
    x.attrs["intercept_items"] = ("c1",)
    assert info(x[1:], 0).tif == info(BINARY[1:], 0).tif
    with pytest.raises(InputError, match="'c1' has flexMIRT's intercepts"):
        info(x, 0)
    with pytest.raises(InputError, match="'c1' has flexMIRT's intercepts"):
        est_irt(x, np.eye(4), fipc=True, fix_loc=1)
