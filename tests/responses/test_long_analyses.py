"""Every analysis of long data equals that of the wide table, without expanding the data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyirtq
from pyirtq.core.errors import InputError
from pyirtq.responses import sparse
from tests.calibration.test_long_data import ITEMS, LONG, THETA, WIDE

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")

GROUP = np.arange(len(WIDE)) % 2
DIF = {"group": GROUP, "focal_name": 1}
ESTIMATES = pyirtq.est_score(ITEMS, WIDE, method="EAP")
CALLS = {
    **{
        f"est_score-{method}": ("est_score", {"method": method})
        for method in ("ML", "MLF", "WL", "MAP", "EAP")
    },
    "est_score-log-odds": ("est_score", {"stval_opt": 2}),
    "llike_score": ("llike_score", {"theta": [0, 1]}),
    "irtfit-true": ("irtfit", {"score": THETA}),
    "irtfit-estimated": ("irtfit", {"score": ESTIMATES["est.theta"]}),
    "rdif": ("rdif", DIF | {"purify": True, "max_iter": 2}),
    "crdif": ("crdif", DIF),
    "grdif": ("grdif", DIF),
    "ripd": ("ripd", DIF),
    "catsib": ("catsib", DIF),
    "pcd2": ("pcd2", {}),
    "fit_latent_regression": ("fit_latent_regression", {"covariates": {"group": GROUP}}),
    "compute_person_fit": ("compute_person_fit", {}),
    "compute_residual_fit": ("compute_residual_fit", {}),
}


@pytest.fixture(autouse=True)
def forbid_expansion(monkeypatch):
    monkeypatch.setattr(sparse, "_MAX_EXPANDED_SIZE", 0)


def assert_same_result(actual, expected):
    if isinstance(expected, Mapping):
        assert list(actual) == list(expected)
        for key in expected.keys() - {"call"}:
            assert_same_result(actual[key], expected[key])
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected, check_names=False, atol=1e-6)
    elif isinstance(expected, np.ndarray | float) and np.asarray(expected).dtype == float:
        assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize(("name", "arguments"), CALLS.values(), ids=CALLS)
def test_long_data_gives_the_result_of_the_wide_table(name, arguments):
    actual, expected = (getattr(pyirtq, name)(ITEMS, data=d, **arguments) for d in (LONG, WIDE))
    assert_same_result(actual, expected)


def test_items_are_matched_by_id_whatever_their_order_in_x():
    assert_same_result(pyirtq.est_score(ITEMS[::-1], LONG, method="EAP"), ESTIMATES)


def test_methods_for_fixed_forms_refuse_sparse_long_data():
    with pytest.raises(InputError, match=r"data\.to_wide\(\)"):
        pyirtq.ctt(LONG)
    with pytest.raises(InputError, match="missing by design"):
        pyirtq.est_score(ITEMS, LONG, method="EAP.SUM")
    with pytest.raises(InputError, match="for fixed forms"):
        pyirtq.sx2_by_booklet(ITEMS, LONG)
