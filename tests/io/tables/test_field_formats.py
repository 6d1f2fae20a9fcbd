"""Encodings, compression and the formats of other programs."""

import bz2
import gzip

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from pyirtq import DataWarning, InputError, read_table
from tests.io.helpers import FIELD_FILES, write_file

TABLE = pd.DataFrame({"id": ["007", "012"], "q1": [1, 0], "theta": [0.25, None]})


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1251", "Иван"), ("cp1250", "Łódź"), ("shift_jis", "山田"), ("utf-16-le", "Åsa")],
)
def test_encoding_argument(tmp_path, encoding, name):
    path = write_file(tmp_path, f"name,q1\n{name},1\n", encoding=encoding)
    assert read_table(path, encoding=encoding)["name"].item() == name


@pytest.mark.parametrize("encoding", ["no-such-codec", "hex", 3, "ascii"])
def test_invalid_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(InputError, match="`encoding`"):
        read_table(write_file(tmp_path, "name\nÅsa\n"), encoding=encoding)


@pytest.mark.parametrize("module", [gzip, bz2])
def test_compressed_text(tmp_path, module):
    content = module.compress(TABLE.to_csv(index=False).encode())
    pd.testing.assert_frame_equal(read_table(write_file(tmp_path, content, "t.csv.gz")), TABLE)
    with pytest.raises(InputError, match="truncated"):
        read_table(write_file(tmp_path, content[:-9], "t.csv.gz"))


@pytest.mark.parametrize(("name", "writer"), [("t.dta", "write_dta"), ("t.xpt", "write_xport")])
def test_stata_and_sas_transport(tmp_path, name, writer):
    getattr(pyreadstat, writer)(TABLE, str(tmp_path / name))
    pd.testing.assert_frame_equal(read_table(tmp_path / name), TABLE)


@pytest.mark.r("haven")
def test_sas_data_set(r, tmp_path):
    r.call("haven::write_sas", TABLE, tmp_path / "t.sas7bdat")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.sas7bdat"), TABLE)


def test_parquet_integers_with_nulls_are_exact(tmp_path):
    ids = [2**53 + 1, None, 2**53 + 2]
    parquet.write_table(pa.table({"id": ids, "q1": [1, None, 0]}), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table["id"].dropna().tolist() == ids[::2]
    assert table["q1"].dtype == float


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("winsteps_items.txt", "MEASURE", [-1.2, 0.35, 1.05, -0.2]),
        ("winsteps_items.txt", "NAME", ["Item 1", "Item 2", "Item 3", "Item 4"]),
        ("winsteps_persons.txt", "MEASURE", [-1.25, 0.02, 1.27, 0.02, -1.25]),
        ("conquest_anchors.prm", "V2", [1.25, -0.4, 0.075, 0.9]),
    ],
)
def test_records_with_labels(name, column, expected):
    assert read_table(FIELD_FILES / name)[column].tolist() == expected


def test_commented_winsteps_entry_is_skipped_with_a_warning(tmp_path):
    text = (FIELD_FILES / "winsteps_items.txt").read_text().replace("     2  ", ";    2  ")
    with pytest.warns(DataWarning, match="1 entries"):
        assert read_table(write_file(tmp_path, text))["ENTRY"].tolist() == [1, 3, 4]


@pytest.mark.parametrize("header", ["", "responses\n", "RESPONSES\n"])
@pytest.mark.parametrize(
    "records",
    [
        (FIELD_FILES / "fixed_width_responses.dat").read_text().split(),
        ["Smith ABCDDABCA", "Jones BBCDAABCA", "Li    ABDDDACCA"],
        ["ABCDDABCA", "BBCDAABCA", "ABDDDACCA"],
        ["P001 F ABCDDABC", "P002 M BBCD.ABC", "P011 F ABDDDA"],
    ],
)
def test_first_fixed_width_record_is_data(tmp_path, header, records):
    table = read_table(write_file(tmp_path, header + "\n".join(records)))
    assert table.iloc[:, 0].tolist() == records


def test_uppercase_header_above_uppercase_words(tmp_path):
    table = read_table(write_file(tmp_path, "COUNTRY,SCHOOL\nNORWAY,HOLLOC\nTURKEY,SCHOLA\n"))
    assert list(table) == ["COUNTRY", "SCHOOL"]


def test_key_row_above_header():
    table = read_table(FIELD_FILES / "key_above_header.csv")
    assert list(table) == ["ID", "Sex", "Q1", "Q2", "Q3", "Q4", "Q5"]
    assert table.attrs["key"] == dict(zip(list(table)[2:], "BACDB", strict=True))


def test_column_named_key_is_no_key_row(tmp_path):
    table = read_table(write_file(tmp_path, "key,item,form\nA,one,x\nB,two,y\n"))
    assert list(table) == ["key", "item", "form"]


def test_declared_missing_code_is_no_score():
    assert read_table(FIELD_FILES / "declared_missing.sav").max().max() == 1


def test_winsteps_file_without_header_keeps_its_labels(tmp_path):
    lines = (FIELD_FILES / "winsteps_persons.txt").read_text().splitlines()[2:]
    table = read_table(write_file(tmp_path, "\n".join(lines)))
    assert table["V2"].tolist() == [-1.25, 0.02, 1.27, 0.02, -1.25]
    assert table["V7"][0] == "501 | g1 | north"


def test_winsteps_anchor_file_has_no_header(tmp_path):
    text = "; anchors\n1 -1.2 ; item one\n2 .35 ; item two\n3 .5\n"
    assert read_table(write_file(tmp_path, text))["V2"].tolist() == [-1.2, 0.35, 0.5]


def test_compressed_stata_file(tmp_path):
    expected = pd.DataFrame({"id": ["a", "b"], "q1": [1, 0]})
    expected.to_stata(tmp_path / "scores.dta.gz", write_index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "scores.dta.gz"), expected)


@pytest.mark.parametrize("last_rows", ["S3,,B,ä\nS4,,C,ö\n", "S33,,,ä\nS,1,C,ö\n"])
def test_rows_of_equal_length_match_pandas(tmp_path, last_rows):
    path = write_file(tmp_path, "id,q1,q2,q3\nS1,,A,ü\nS2,,B,ü\n" + last_rows)
    pd.testing.assert_frame_equal(read_table(path), pd.read_csv(path))


def test_truncated_sas_transport_file_is_refused(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"q1": [1.0, 0.0] * 50}), tmp_path / "scores.xpt")
    path = write_file(tmp_path, (tmp_path / "scores.xpt").read_bytes()[:-104], "scores.xpt")
    with pytest.raises(InputError, match="truncated"):
        read_table(path)
