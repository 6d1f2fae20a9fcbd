"""Every function takes `D` from an item table's column or attribute."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import pyirtq
from pyirtq import InputError

D = 1.702
ITEMS = pyirtq.shape_df({"a": [0.9] * 8, "b": np.linspace(-1, 1, 8)}, cats=2, model="2PLM")
pyirtq.set_seed(1)
THETA = pyirtq.rnorm(300)
DATA = pyirtq.simdat(ITEMS, THETA, D=D)
FIPC = {"fipc": True, "fix_id": ["V1", "V4", "V8"], "se": False, "verbose": False}
CALLS = {
    "est_score": lambda x, **D: pyirtq.est_score(x, DATA, **D),
    "score_table": lambda x, **D: pyirtq.score_table(x, **D),
    "cut_impact": lambda x, **D: pyirtq.cut_impact(x, 0.3, **D).cuts["true_score"],
    "cac_rud": lambda x, **D: pyirtq.cac_rud(x, 0, THETA, **D).confusion,
    "info": lambda x, **D: pyirtq.info(x, [0, 1], **D).tif,
    "covirt": lambda x, **D: pyirtq.covirt(x, **D).se["V1"],
    "sx2_fit": lambda x, **D: pyirtq.sx2_fit(x, DATA, **D).fit_stat["chisq"],
    "equating": lambda x, **D: pyirtq.equate_true_score(x[:5], x, **D),
    "est_irt": lambda x, **D: pyirtq.est_irt(x, DATA, **FIPC, **D).par_est["par.1"],
    "est_mg": lambda x, **D: pyirtq.est_mg(
        [ITEMS, x], [DATA, DATA], free_group=[1, 2], **FIPC, **D
    ).par_est.overall["par.1"],
    "est_item": lambda x, **D: pyirtq.est_item(x, DATA, THETA, verbose=False, **D).par_est["par.1"],
}


def make_tables():
    with_attribute = ITEMS.copy()
    with_attribute.attrs["D"] = D
    with_column = ITEMS.assign(D=D)
    reordered = with_column[["id", "cats", "model", "D", "par.1", "par.2", "par.3"]]
    return with_attribute, with_column, reordered, pl.from_pandas(with_column)


@pytest.mark.parametrize("name", CALLS)
def test_stored_constant_is_the_default(name):
    expected = CALLS[name](ITEMS, D=D)
    for table in make_tables():
        assert_allclose(CALLS[name](table), expected)


@pytest.mark.parametrize("name", ["est_score", "est_irt", "equating"])
def test_another_constant_is_rejected(name):
    for table in make_tables():
        with pytest.raises(InputError, match=r"Pass D=1\.702"):
            CALLS[name](table, D=1)


def test_groups_need_one_constant():
    with pytest.raises(InputError, match=r"scaling constants 1, 1\.702"):
        pyirtq.est_mg([ITEMS.assign(D=1), ITEMS.assign(D=D)], [DATA, DATA])


def test_returned_item_tables_hold_the_constant():
    x = ITEMS.assign(D=D)
    tables = [
        pyirtq.sx2_fit(x, DATA).item_df,
        pyirtq.irtfit(x, THETA, DATA).item_df,
        pyirtq.link(x, x).rescaled,
        pyirtq.shape_df_fipc(x, range(1, 9), "new", 2, "2PLM"),
        pyirtq.est_irt(x, DATA, **FIPC).par_est,
    ]
    assert [table.attrs["D"] for table in tables] == [D] * len(tables)
