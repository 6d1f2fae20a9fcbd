"""A sparse file with a row per answer, which the commands never expand."""

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq.io.assessment import exam_layouts
from pyirtq.responses import sparse


@pytest.fixture
def forbid_expansion(run_command, monkeypatch):
    """Write log.csv and wide.csv: 800 users on 8 of 24 items. Return the function that patches."""
    rng = np.random.default_rng(1)
    users, items = np.arange(800).repeat(8), rng.random((800, 24)).argsort()[:, :8].ravel()
    theta = rng.normal(size=800) + 0.5 * (np.arange(800) % 2)
    is_correct = rng.logistic(size=len(users)) < 1.3 * (theta[users] - (items - 12) / 10)
    table = pd.DataFrame({"user": users, "item": items, "score": is_correct.astype(int)})
    table = table.assign(item="q" + table["item"].astype(str), arm=users % 2)
    table.to_csv("log.csv", index=False)
    wide = table.pivot(index="user", columns="item", values="score")
    wide.assign(arm=wide.index % 2)[[*map("q{}".format, range(24)), "arm"]].to_csv("wide.csv")

    def patch_limits():
        monkeypatch.setattr(exam_layouts, "_MAX_DENSE_CELLS", 0)
        monkeypatch.setattr(sparse, "_MAX_EXPANDED_SIZE", 0)

    return patch_limits


@pytest.mark.parametrize(
    "command",
    [
        "calibrate --ignore arm --accelerate",
        "calibrate --ignore arm --anchors anchors.csv",
        "score --items bank.csv --method EAP",
        "population --items bank.csv --group arm --cuts 0",
    ],
)
def test_sparse_file_gives_the_results_of_the_wide_one(run_command, forbid_expansion, command):
    ids = [f"Q{number}" for number in range(30)]
    parameters = {"a": [1.3] * 30, "b": (np.arange(30) - 12) / 10}
    bank = pyirtq.shape_df(parameters, item_id=ids, cats=2, model="2PLM")
    bank.iloc[::-1].to_csv("bank.csv", index=False)
    bank.iloc[::2].to_csv("anchors.csv", index=False)
    run_command(f"{command} wide.csv --id user --booklets --out expected.csv")
    forbid_expansion()
    run_command(f"{command} log.csv --id user --out actual.csv")
    pd.testing.assert_frame_equal(pd.read_csv("actual.csv"), pd.read_csv("expected.csv"), atol=1e-4)


def test_item_analysis_of_a_sparse_file_is_refused(run_command, forbid_expansion):
    forbid_expansion()
    assert "Calibrate them" in run_command("ctt log.csv --id user", status=2).err
