"""Records that depend on irtQ's version are cited for those versions only."""

import numpy as np
import pytest

import pyirtq
from pyirtq.parity.calls import Call, CallResult, run_in_python
from pyirtq.parity.records import load_differences, make_call_context
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.session import Reply

ITEMS = pyirtq.shape_df(cats=[2] * 6, model="3PLM", default_par=True)
THETA = np.linspace(-2, 2, 200)
SCORES = (np.random.default_rng(1).logistic(size=(200, 6)) < THETA[:, None]).astype(int)
GROUPS = {"x": ITEMS, "data": SCORES, "group": np.arange(200) % 3, "verbose": False}
OLD, CURRENT, NEW = (1, 0, 0), (1, 3, 1), (1, 4, 0)


def list_citing_versions(record_id, function, arguments):
    call = Call(function, (), arguments)
    with pyirtq.config_context(r_defaults=True):
        result = run_in_python(call)
    contexts = (
        make_call_context(call, result, Reply(to_r(None)), version)
        for version in (OLD, CURRENT, NEW)
    )
    record = load_differences()[record_id]
    return [context.package_version for context in contexts if record.is_triggered(context)]


@pytest.mark.parametrize(
    ("record_id", "function", "arguments", "expected"),
    [
        ("catsib-rho-screen-default", "catsib", GROUPS | {"focal_name": 1}, [NEW]),
        (
            "catsib-rho-screen-default",
            "catsib",
            GROUPS | {"focal_name": 1, "rho_screen": False},
            [],
        ),
        ("catsib-before-1-3", "catsib", GROUPS | {"focal_name": 1, "min_binsize": 5}, [OLD]),
        (
            "catsib-before-1-3",
            "catsib",
            GROUPS | {"focal_name": 1, "score": THETA, "se": np.full(200, 3.0)},
            [OLD],
        ),
        (
            "catsib-before-1-3",
            "catsib",
            GROUPS | {"focal_name": 1, "score": THETA, "se": np.full(200, 0.3)},
            [],
        ),
        ("grdif-range-default", "grdif", GROUPS | {"focal_name": [1, 2]}, [NEW]),
        ("grdif-range-default", "grdif", GROUPS | {"focal_name": [1, 2], "range": [-4, 4]}, []),
        ("grdif-pair-orientation", "grdif", GROUPS | {"focal_name": [0, 2]}, [NEW]),
        ("grdif-pair-orientation", "grdif", GROUPS | {"focal_name": [1, 2]}, []),
        ("covirt-guessing-is-difficulty", "covirt", {"x": ITEMS}, [OLD]),
        (
            "est_item-guessing-prior-default",
            "est_item",
            {"x": ITEMS, "data": SCORES, "score": THETA},
            [OLD],
        ),
        (
            "calibration-item-id-ignored",
            "est_item",
            {"x": ITEMS, "data": SCORES, "score": THETA, "item_id": list("abcdef")},
            [OLD, CURRENT],
        ),
        ("irtQ-1-0-stops", "cac_rud", {"x": ITEMS, "cutscore": 0, "theta": THETA}, [OLD]),
    ],
)
def test_record_is_triggered_for_its_versions(record_id, function, arguments, expected):
    assert list_citing_versions(record_id, function, arguments) == expected


def test_swapped_rows_of_a_saved_est_item_result_are_cited(tmp_path):
    fit = pyirtq.est_item(data=SCORES, score=THETA, model="2PLM", cats=2)
    swapped = fit.par_est.iloc[[1, 0, 2, 3, 4, 5]].reset_index(drop=True)
    saved = type(fit).from_r({**fit, "par.est": swapped.assign(id=fit.par_est["id"])})
    pyirtq.write_rds(saved, tmp_path / "fit.rds")
    comparison = pyirtq.compare(fit, tmp_path / "fit.rds")
    assert list(comparison.citations["id"]) == ["est_item-rows-misordered"]


@pytest.mark.parametrize(("shift", "expected"), [(0.01, True), (1, False)])
def test_estimated_abilities_explain_only_a_small_change_in_catsib(shift, expected):
    call = Call("catsib", (), GROUPS | {"focal_name": 1, "method": "MAP", "norm_prior": [0, 3]})
    with pyirtq.config_context(r_defaults=True):
        result = run_in_python(call)
    table = result.value["no_purify"]["dif_stat"]
    r_result = {"no_purify": {"dif_stat": table.assign(**{"z.beta": table["z.beta"] + shift})}}
    context = make_call_context(call, CallResult(result.value), Reply(to_r(r_result)), OLD)
    assert load_differences()["catsib-before-1-3"].is_triggered(context) == expected
