import numpy as np
import pandas as pd
import pytest

from pyirtq import DataWarning, InputError, read_items, read_r, shape_df, write_rds
from pyirtq.io.export import write_csv, write_json, write_xlsx
from tests.io.helpers import FIELD_FILES, write_file

NAN = np.nan
THREE_PL = [("3PLM", 2, 2, -0.5, 0.2), ("3PLM", 2, 0.5, 1, 0.1)]
TWO_PL = [("2PLM", 2, 2, -0.5, NAN), ("2PLM", 2, 0.5, 1, NAN)]
GRADED = [("2PLM", 2, 2, -0.5, NAN), ("GRM", 3, 0.5, -1, 1)]
PARTIAL_CREDIT = [("2PLM", 2, 2, -0.5, NAN), ("GPCM", 3, 0.5, -1, 1)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("item,a,b,c\nx,2,-0.5,0.2\ny,0.5,1,0.1", THREE_PL),
        ("Item ID;Slope;Difficulty;Guessing;SE a\nx;2;-0,5;0,2;1\ny;0,5;1;0,1;1", THREE_PL),
        ("item,a,b,c,d\nx,2,-0.5,0.2,1\ny,0.5,1,0.1,1", THREE_PL),
        (",a1,d,g,u\nx,2,1,0.2,1\ny,0.5,-0.5,0.1,1", THREE_PL),
        ("label,a,c,g\nx,2,1,0.2\ny,0.5,-0.5,0.1", THREE_PL),
        ("x,3PL,2,-0.5,0.2\ny,3PL,0.5,1,0.1", THREE_PL),
        ("x 2 3PLM 2 -0.5 0.2\ny 2 3PLM 0.5 1 0.1", THREE_PL),
        (",Gussng,Dffclt,Dscrmn\nx,0.2,-0.5,2\ny,0.1,1,0.5", THREE_PL),
        ("item,Slope (a),Difficulty (b),Pseudo chance\nx,2,-0.5,0.2\ny,0.5,1,0.1", THREE_PL),
        ("x,3PL,2,-0.5,0.2\ny,2PL,0.5,1", [THREE_PL[0], TWO_PL[1]]),
        ("x,3,GRM,0.5,-1,1\ny,2,2PLM,2,-0.5", GRADED[::-1]),
        ("item,slope,intercept\nx,2,1\ny,0.5,-0.5", TWO_PL),
        ("ITEM,A,D\nx,2,1\ny,0.5,-0.5", TWO_PL),
        ("item,a,b,d\nx,2,-0.5,1\ny,0.5,1,-0.5", TWO_PL),
        ("item,b\nx,-0.5\ny,1", [("1PLM", 2, 1, -0.5, NAN), ("1PLM", 2, 1, 1, NAN)]),
        ("item,model,a,b,b1,b2\nx,2PL,2,-0.5,,\ny,graded,0.5,,-1,1", GRADED),
        (",a1,d,d1,d2\nx,2,1,,\ny,0.5,,0.5,-0.5", GRADED),
        ("id,model,par.1,par.2,par.3\nx,2PLM,2,-0.5,\ny,GRM,0.5,-1,1", GRADED),
        ("x,2,2PLM,2,-0.5\ny,3,GRM,0.5,-1,1", GRADED),
        (",a1,d,d0,d1,d2\nx,2,1,,,\ny,0.5,,0,0.5,0", PARTIAL_CREDIT),
    ],
)
def test_bank_forms(tmp_path, text, expected):
    items = read_items(write_file(tmp_path, text))
    expected = pd.DataFrame(expected, columns=["model", "cats", "par.1", "par.2", "par.3"])
    assert items["id"].tolist() == ["x", "y"]
    pd.testing.assert_frame_equal(items[expected.columns], expected, check_dtype=False)
    assert items.attrs.get("D", 1) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,a,b1,b2\nx,1,-1,1", "add the column model"),
        ("item,model,a,b,d1,d2\nx,GPCM,1,0,1,-1", "sign differs"),
        ("item,a1,a2,d\nx,1,0.5,0", "second dimension"),
        ("item,a,b,c,d\nx,1,0,0.2,0.9", "upper asymptote"),
        ("item,model,a,b,c\nx,2PL,1,0,0.2", "guessing"),
        ("item,difficulty\n" + "\n".join(f"q{n},0.{n}" for n in range(1, 7)), "proportions"),
        ("item,a,b,D\nx,1,0,1\ny,1,0,1.7", "one scaling constant"),
        ("x,1,0.5,0.2\ny,1.2,-1,0.1", "Add a first row"),
        ("item,weight\nx,1", "item parameters need"),
    ],
)
def test_ambiguous_bank_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_items(write_file(tmp_path, text))


@pytest.mark.parametrize(
    "names", ["a,b,D", "a,b,d", "a,b,Scaling constant", "slope,intercept,D", "a1,d1,D", "a,c,D"]
)
def test_scaling_constant_columns(tmp_path, names):
    items = read_items(write_file(tmp_path, f"item,{names}\nx,1,0.5,1.702\ny,1,-1,1.702"))
    assert items.attrs["D"] == 1.702
    assert items["par.2"].abs().tolist() == [0.5, 1]


def test_unknown_column_that_may_be_the_slope_gives_a_warning(tmp_path):
    with pytest.warns(DataWarning, match="no slope, and its column 'Steigung' is not"):
        read_items(write_file(tmp_path, "item,Steigung,b,SE,infit\nx,1.4,0.5,0.1,1.02"))


def test_winsteps_csv_file_is_a_rasch_bank(tmp_path):
    text = ";ENTRY,MEASURE,DISCRIM,G,NAME\n1,-1.2,0.9,1,x\n2,0.35,1.1,1,y\n"
    assert read_items(write_file(tmp_path, text))["model"].tolist() == ["1PLM"] * 2


def test_winsteps_item_file_is_a_rasch_bank():
    items = read_items(FIELD_FILES / "winsteps_items.txt")
    assert items.iloc[0, :5].tolist() == ["Item 1", 2, "1PLM", 1, -1.2]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("items.csv", write_csv),
        ("items.xlsx", lambda table, path: write_xlsx({"par.est": table}, path)),
        ("items.json", lambda table, path: write_json({"par.est": table}, path)),
        ("items.parquet", pd.DataFrame.to_parquet),
        ("items.rds", write_rds),
    ],
)
def test_names_and_scaling_constant_survive_a_file(tmp_path, name, write):
    item_ids = ["-1", "@b", "=c", "'+d", "007"]
    table = shape_df({"a": np.ones(5), "b": np.zeros(5)}, item_id=item_ids, cats=2, model="2PLM")
    table.attrs["D"] = 1.702
    write(table, tmp_path / name)
    items = read_items(tmp_path / name)
    assert (items["id"].tolist(), items.attrs) == (item_ids, {"D": 1.702})
    if name == "items.rds":
        assert list(read_r(tmp_path / name)) == list(table)
