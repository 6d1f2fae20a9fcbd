import pickle
from pathlib import Path

import pytest

import pyirtq

FLEXMIRT_FILE = Path(__file__).parents[2] / "r_reference" / "files" / "mixed-prm.txt"


def test_returned_dict_has_attribute_access():
    groups = pyirtq.bring_flexmirt(FLEXMIRT_FILE)
    assert groups.Group1 is groups["Group1"]
    assert "Group1" in dir(groups)
    with pytest.raises(AttributeError, match=r"'Group9'.*'Group1'"):
        _ = groups.Group9


def test_nested_components_have_attribute_access_after_pickling():
    scores = pyirtq.load_lsat6()
    fit = pyirtq.est_mg(
        data=[scores[::2], scores[1::2]],
        group_name=["even.rows", "odd"],
        model=["1PLM"] * 2,
        item_id=[list("abcde")] * 2,
        verbose=False,
    )
    restored = pickle.loads(pickle.dumps(fit))
    assert restored.par_est.group.even_rows.equals(fit["par.est"]["group"]["even.rows"])


def test_lists_read_from_r_have_attribute_access(tmp_path):
    pyirtq.write_rds({"item.prm": [{"a.b": 1}]}, tmp_path / "list.rds")
    assert pyirtq.read_r(tmp_path / "list.rds").item_prm[0].a_b == 1
