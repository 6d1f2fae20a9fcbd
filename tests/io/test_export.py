import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pyirtq import InputError, computeCutsIDMMAPT, load_rating_panel
from pyirtq.io import export

TEXTS = ["=1+1", "+x", "-x", "@x", "\t=x", "{=A1}", "https://example.org", "007", "<r>王</r>"]
TABLE = pd.DataFrame({"=name": TEXTS, "x": [-1.5, np.nan, np.inf, *range(6)]})


def test_text_stays_text_in_a_workbook(tmp_path):
    export.write_xlsx({"items": TABLE}, tmp_path / "t.xlsx")
    texts, numbers = openpyxl.load_workbook(tmp_path / "t.xlsx")["items"].columns
    assert [cell.value for cell in texts] == ["=name", *TEXTS]
    assert {(cell.data_type, cell.hyperlink) for cell in texts} == {("s", None)}
    assert [cell.value for cell in numbers[1:4]] == [-1.5, None, "Inf"]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_no_text_of_a_csv_is_a_formula(tmp_path, dtype):
    export.write_csv(TABLE.astype({"=name": dtype}).set_index("=name"), tmp_path / "t.csv")
    texts, numbers = zip(
        *csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()), strict=True
    )
    assert texts == ("'=name", *(f"'{text}" for text in TEXTS[:5]), *TEXTS[5:])
    assert numbers[1:3] == ("-1.5", "")


def test_json_is_strict_and_keeps_every_digit(tmp_path):
    export.write_json({"t": TABLE[:3], "more": {"v": np.array([1 / 3, np.nan])}}, tmp_path / "t")
    actual = json.loads((tmp_path / "t").read_text(), parse_constant=pytest.fail)
    assert [row["x"] for row in actual["t"]] == [-1.5, None, "Inf"]
    assert actual["more"] == {"v": [1 / 3, None]}


def test_sheet_names_follow_excels_rules(tmp_path):
    export.write_xlsx(dict.fromkeys(["a/b", "A:B", "x" * 40, "x" * 41], TABLE), tmp_path / "t.xlsx")
    names = openpyxl.load_workbook(tmp_path / "t.xlsx").sheetnames
    assert names == ["a_b", "A_B 2", "x" * 31, "x" * 29 + " 2"]


def test_table_too_long_for_excel_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="1,048,576 rows"):
        export.write_xlsx({"t": pd.DataFrame({"x": np.zeros(2**20)})}, tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_results_tables_come_without_its_models():
    tables = export.collect_tables(computeCutsIDMMAPT(load_rating_panel()))
    settings = tables.pop("settings").set_index("name")["value"]
    assert settings["boundaries"] == "1.5, 2.5, 3.5, 4.5"
    assert not [name for name in [*tables, *settings.index] if name.startswith("models")]
