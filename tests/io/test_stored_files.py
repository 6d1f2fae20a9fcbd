"""Files that the release 01b3f57 wrote must keep opening."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq import read_r, read_table
from pyirtq.core.result import PYTHON_CLASSES, Result
from pyirtq.io import result_classes
from pyirtq.io.r_files import load_r_file

STORED = Path(__file__).parent / "stored" / "01b3f57"
RESULT_CLASSES = {
    "ctt": "Ctt",
    "cut_impact": "CutImpact",
    "est_irt": "EstIrt",
    "link": "Link",
    "mapt": "MaptCuts",
    "rdif": "Rdif",
    "sx2_fit": "Sx2Fit",
}


@pytest.mark.parametrize("name", RESULT_CLASSES)
def test_result_has_its_class_and_components(name):
    result = read_r(STORED / f"{name}.rds")
    assert isinstance(result, Result)
    assert type(result).__name__ == RESULT_CLASSES[name]
    for key, stored in load_r_file(STORED / f"{name}.rds").value.get_components().items():
        assert key in result
        assert stored.type == "NULL" or result[key] is not None
    assert str(result).strip()
    if hasattr(result, "summary"):
        assert str(result.summary()).strip()


@pytest.mark.parametrize("name", ["link", "mapt", "rdif"])
def test_result_plots(name):
    assert read_r(STORED / f"{name}.rds").plot().draw().axes


@pytest.mark.parametrize("name", ["est_irt", "link"])
def test_result_opens_after_its_class_gains_a_component(monkeypatch, name):
    result_class = type(read_r(STORED / f"{name}.rds"))
    monkeypatch.setitem(result_class._attributes, "added.key", "added_key")
    assert type(read_r(STORED / f"{name}.rds")) is result_class


def test_list_with_other_keys_stays_a_dict(tmp_path):
    pyirtq.write_rds({"A": 1, "B": 2, "C": 3}, tmp_path / "list.rds")
    assert isinstance(read_r(tmp_path / "list.rds"), dict)


@pytest.mark.filterwarnings("ignore:.*several sheets")
@pytest.mark.parametrize("name", ["items.csv", "items.xlsx", "items.json", "est_irt.rds"])
def test_item_table_reproduces_stored_abilities(name):
    path = STORED / name
    if path.suffix == ".json":
        items = pd.DataFrame(json.loads(path.read_text())["par.est"])
    else:
        items = read_r(path).par_est if path.suffix == ".rds" else read_table(path)
    with pyirtq.config_context(r_defaults=True):
        actual = pyirtq.est_score(items, read_table(STORED / "scores.csv"), D=1.702)
    np.testing.assert_allclose(actual, read_table(STORED / "abilities.csv"), atol=1e-6)


def test_result_opens_after_its_module_moves(monkeypatch, tmp_path):
    result = read_r(STORED / "link.rds")
    monkeypatch.setattr(type(result), "__module__", "pyirtq.former_module")
    pyirtq.write_rds(result, tmp_path / "link.rds")
    assert type(read_r(tmp_path / "link.rds")) is type(result)


def test_every_class_of_the_first_release_exists():
    for name in pyirtq.__all__:
        getattr(pyirtq, name)
    assert set(result_classes._CLASSES_BY_KEYS.values()) <= PYTHON_CLASSES.keys()
