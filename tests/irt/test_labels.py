"""Detection of misaligned rows and columns from their labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pyirtq
from pyirtq import InputError

ITEMS = pyirtq.shape_df({"a": [1.3] * 8, "b": np.linspace(-1, 1, 8)}, cats=2, model="2PLM")
PERSONS = [f"p{number}" for number in range(300)]
pyirtq.set_seed(1)
THETA = pd.Series(pyirtq.rnorm(300), PERSONS)
DATA = pd.DataFrame(pyirtq.simdat(ITEMS, THETA), PERSONS)
GROUP = pd.Series([0, 1] * 150, PERSONS)
DIF = {"score": THETA, "group": GROUP, "focal_name": 1}
ARGUMENTS = {
    **dict.fromkeys(("rdif", "crdif", "grdif", "ripd"), DIF),
    "catsib": DIF | {"se": THETA.abs() / 10},
    "irtfit": {"score": THETA},
    "sx2_by_booklet": {"booklet": GROUP},
}


@pytest.mark.parametrize(
    ("function", "name"),
    [(f, name) for f, arguments in ARGUMENTS.items() for name in arguments if name != "focal_name"],
)
def test_reordered_examinees_raise_input_error(function, name):
    arguments = {"x": ITEMS, "data": DATA, **ARGUMENTS[function]}
    reordered = arguments[name].sort_values()
    with pytest.raises(InputError, match=f"`{name}` has the labels of `data` in another order"):
        getattr(pyirtq, function)(**arguments | {name: reordered})


def test_a_default_index_counts_as_labels_but_an_array_has_none():
    data, theta = DATA.reset_index(drop=True), THETA.reset_index(drop=True)
    with pytest.raises(InputError, match="another order"):
        pyirtq.est_item(ITEMS, data, theta.sort_values())
    shuffled = theta.sort_values()
    actual = pyirtq.irtfit(ITEMS, shuffled, data.to_numpy()[shuffled.index])
    assert actual.fit_stat.equals(pyirtq.irtfit(ITEMS, theta, data).fit_stat)


def test_default_ids_that_conflict_with_column_names_warn():
    columns = [f"V{number}" for number in range(DATA.shape[1], 0, -1)]
    with pytest.warns(pyirtq.DataWarning, match="by position"):
        pyirtq.est_irt(data=DATA.set_axis(columns, axis=1), model="1PLM")


@pytest.mark.parametrize(
    "analyze",
    [
        pyirtq.est_score,
        lambda fit: pyirtq.sx2_fit(fit).fit_stat,
        lambda fit: pyirtq.irtfit(fit, THETA).fit_stat,
        lambda fit: pyirtq.rdif(fit, **DIF).no_purify.dif_stat,
    ],
)
@pytest.mark.filterwarnings("ignore::pyirtq.DataWarning")
def test_a_fit_accepts_its_data_regardless_of_column_names(analyze):
    relabelled = DATA.set_axis(ITEMS["id"].tolist()[::-1], axis=1)
    actual, expected = (
        analyze(pyirtq.est_irt(data=data, model="2PLM")) for data in (relabelled, DATA)
    )
    assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "analyze",
    [
        pyirtq.est_score,
        pyirtq.sx2_fit,
        pyirtq.compute_person_fit,
        lambda x, data: pyirtq.llike_score(x, data, [0]),
        lambda x, data: pyirtq.irtfit(x, THETA, data),
        lambda x, data: pyirtq.rdif(x, data, **DIF),
        lambda x, data: pyirtq.est_item(x, data, THETA),
        lambda x, data: pyirtq.est_irt(x, data, fipc=True, fix_loc=[1, 2]),
        lambda x, data: pyirtq.est_mg([x, x], [data, data]),
    ],
)
@pytest.mark.parametrize("numbers", [[1, 2, 3, 4, 5, 6, 7, 9], range(2, 10)])
def test_labels_that_match_in_part_raise_input_error(analyze, numbers):
    with pytest.raises(InputError, match=r"only in part \(7 of 8\): position"):
        analyze(ITEMS, DATA.set_axis([f"V{number}" for number in numbers], axis=1))


def test_case_and_spaces_in_labels_are_ignored():
    labels = [f" v{number}" for number in range(1, 9)]
    assert pyirtq.est_score(ITEMS, DATA.set_axis(labels, axis=1)).equals(
        pyirtq.est_score(ITEMS, DATA)
    )
    with pytest.raises(InputError, match="another order"):
        pyirtq.est_score(ITEMS, DATA.set_axis(labels[::-1], axis=1))


def test_item_id_completes_the_labels_of_a_fipc_form():
    labels = ["V1", "V2", *"abcdef"]
    data = DATA.set_axis(labels, axis=1)
    fit = pyirtq.est_irt(ITEMS, data, item_id=labels, fipc=True, fix_loc=[1, 2], verbose=False)
    assert fit.par_est["id"].tolist() == labels
