import contextlib
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from pyirtq import DataWarning, InputError, read_table, write_rds
from pyirtq.io.tables import arrow_csv
from tests.io.helpers import draw_corrupted, write_file

CLEAN = "id,Größe,q2,theta\n007,T,1,0.25\n012,F,,-1.5\n100,T,0,2\n"
TABLE = pd.DataFrame(
    {
        "id": ["007", "012", "100"],
        "Größe": ["T", "F", "T"],
        "q2": [1, np.nan, 0],
        "theta": [0.25, -1.5, 2],
    }
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
WITH_ROW_NAMES = '"1","007","T",1,0.25\n"2","012","F",NA,-1.5\n"3","100","T",0,2\n'

VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "declared separator": "sep=;\n" + SEMICOLONS,
    "titles": "Spring exam\nForm A, morning\n\n" + CLEAN,
    "padded titles": "Spring exam;;;\n;;;\nDate:;2024;;\n" + SEMICOLONS,
    "title wider than the table": "By Ann, Bo, Cy, Di, Ed, Flo\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "blank rows": CLEAN.replace("\n", "\n  \n"),
    "blanks around cells": CLEAN.replace(",", " , "),
    "separator after every row": CLEAN.replace("\n", ",\n"),
    "separator after the data rows": CLEAN.replace("\n", ",\n").replace("theta,", "theta"),
    "separator after the header": CLEAN.replace("theta", "theta,"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "write.csv": '"","id","Größe","q2","theta"\n' + WITH_ROW_NAMES,
    "write.table with commas": '"id","Größe","q2","theta"\n' + WITH_ROW_NAMES,
    "write.table": ('"id","Größe","q2","theta"\n' + WITH_ROW_NAMES).replace(",", " "),
    "quoted decimal commas": CLEAN.replace("0.25", '"0,25"').replace("-1.5", '"-1,5"'),
    "typeset minus and N/A": CLEAN.replace("-", "−").replace(",,", ",#N/A,"),
    "ids guarded for Excel": CLEAN.replace("007", '="007"'),
}


def write_workbook(directory, **sheets):
    with xlsxwriter.Workbook(directory / "book.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return directory / "book.xlsx"


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variants_give_the_clean_table(tmp_path, text):
    pd.testing.assert_frame_equal(read_table(write_file(tmp_path, text)), TABLE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_encodings(tmp_path, encoding):
    pd.testing.assert_frame_equal(
        read_table(write_file(tmp_path, SEMICOLONS, encoding=encoding)), TABLE
    )


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("score\n1\n0\n", {"score": [1, 0]}),
        ("a\tb\n1\t\n\t0\n\x1a", {"a": [1, np.nan], "b": [np.nan, 0]}),
        ("Exam\n\ntheta\n1,5\n2,5\n", {"theta": [1.5, 2.5]}),
        ("id,1,2\nS1,1,2\nS2,2,2\n", {"id": ["S1", "S2"], "1": [1, 2], "2": [2, 2]}),
        ("# by Ann, Bo\nitem,key\nq1,A\n", {"item": ["q1"], "key": ["A"]}),
        ("Exam\n\nscore\n1\n0\n", {"score": [1, 0]}),
        ("theta\n1,5\n-2\n0,25\n", {"theta": [1.5, -2, 0.25]}),
        ("Full name\nAnn Lee\nBo Li\n", {"Full name": ["Ann Lee", "Bo Li"]}),
        ("1,2,3\n0,1,1\n1,0,1\n", {"1": [0, 1], "2": [1, 0], "3": [1, 1]}),
        ("1,2\nA,B\nB,B\n", {"1": ["A", "B"], "2": ["B", "B"]}),
        ("305,101\n0,1\n1,1\n", {"305": [0, 1], "101": [1, 1]}),
        ("id,1,2\n7,1,2\n8,2,2\n", {"id": [7, 8], "1": [1, 2], "2": [2, 2]}),
        ("1,0,1\n0,1,1\n", {"V1": [1, 0], "V2": [0, 1], "V3": [1, 1]}),
        ("A,B,A\nB,B,A\n", {"V1": ["A", "B"], "V2": ["B", "B"], "V3": ["A", "A"]}),
        ("0.5,1.5\n0.25,1\n", {"V1": [0.5, 0.25], "V2": [1.5, 1]}),
        ("Date:,today\n\nitem,key\nq1,2\n", {"item": ["q1"], "key": [2]}),
        ("id,q\nAnn,A\n\nBo,B\n", {"id": ["Ann", "Bo"], "q": ["A", "B"]}),
        ('q1,q2\n"1,3",2\n1,2\n', {"q1": ["1,3", "1"], "q2": [2, 2]}),
        (
            "a,b\nTRUE,12345678901234567\nFALSE,1\n",
            {"a": [True, False], "b": ["12345678901234567", "1"]},
        ),
        ('id,note\n1,"two\nlines"\n2,None\n', {"id": [1, 2], "note": ["two\nlines", "None"]}),
        ("a;b\n1.002,5;1\n2 000,25;0\n3,5;0\n", {"a": [1002.5, 2000.25, 3.5], "b": [1, 0, 0]}),
        ('a,b\n"1,002.5",1\n3.5,0\n', {"a": [1002.5, 3.5], "b": [1, 0]}),
        ("a;b\nx;1\u00a0002,5\ny;#NV\nz;3,5\n", {"a": [*"xyz"], "b": [1002.5, np.nan, 3.5]}),
        ("a;b\n412.234;1\n1.050;0\n", {"a": [412.234, 1.05], "b": [1, 0]}),
        ("1.1,1.2,1.10\n" + "0,1,2\n" * 5, {"1.1": [0] * 5, "1.2": [1] * 5, "1.10": [2] * 5}),
        ("a;b\n1,234;1\n;\n2;0\n", {"a": [1.234, 2], "b": [1, 0]}),
    ],
)
def test_small_tables(tmp_path, text, columns):
    pd.testing.assert_frame_equal(read_table(write_file(tmp_path, text)), pd.DataFrame(columns))


def test_point_that_may_separate_thousands_is_refused(tmp_path):
    file = write_file(tmp_path, "item;est\na;950\nb;1.050\n")
    with pytest.raises(InputError, match="decimals or thousands"):
        read_table(file)
    assert read_table(file, decimal=".")["est"].tolist() == [950, 1.05]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("label", ["–1", "€", "µ°", "½"])
def test_symbols_dont_change_the_encoding(tmp_path, label, encoding):
    file = write_file(tmp_path, f"{label},b\n{label},2\n", encoding=encoding)
    assert read_table(file, header=1).to_dict("list") == {label: [label], "b": [2]}


@given(
    rows=st.lists(
        st.tuples(*[st.sampled_from(["0", "1", "", "B", "10", "é", "a,b", 'a"', "a\nb"])] * 3),
        min_size=1,
    )
)
def test_chunks_concatenate_to_the_original_fields(rows):
    text = pd.DataFrame(rows).to_csv(index=False, header=False, lineterminator="\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrow_csv, "_BLOCKS_PER_CHUNK", 0)
        columns = arrow_csv.parse_rectangular_text(text.encode(), 0, ",", 3)
    actual = [column.labels.take(column.codes).to_pylist() for column in columns]
    assert list(zip(*actual, strict=True)) == rows


@given(
    rows=st.lists(
        st.lists(
            st.sampled_from([*"0101", "", "", "10", "é", '"a"', '""', '"a,b"', '"a"""', 'a"', '"']),
            min_size=2,
            max_size=4,
        ),
        max_size=4,
    ),
    ending=st.sampled_from(["\n", "", "\n\n"]),
)
def test_short_fields_are_split_as_arrow_parses_them(rows, ending):
    text = ("\n".join(["0,1,1", *map(",".join, rows)]) + ending).encode()

    def parse_fields():
        columns = arrow_csv.parse_rectangular_text(text, 0, ",", 3) or []
        return [column.labels.take(column.codes).to_pylist() for column in columns]

    actual = parse_fields()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrow_csv, "_MAX_MEAN_FIELD_BYTES", 0)
        assert actual == parse_fields()


def test_row_names_become_the_index_and_rows_of_na_stay(tmp_path):
    table = read_table(write_file(tmp_path, '"","x"\n"ann",TRUE\n"bo",NA\n'))
    assert table.index.tolist() == ["ann", "bo"]
    assert table["x"].dtype == "boolean"
    assert len(read_table(write_file(tmp_path, "a,b\n1,0\nNA,NA\n"))) == 2


def test_type_inference_uses_all_rows(tmp_path):
    table = read_table(write_file(tmp_path, "id,q\n" + "1,1\n" * 20_000 + "007,0.5\n"))
    assert table.iloc[[0, -1]].to_numpy().tolist() == [["1", 1], ["007", 0.5]]


@pytest.mark.parametrize(
    ("text", "message", "hint", "first_row"),
    [
        ("1,2,3\n3,1,2\n2,3,3\n", "column names or data", {"header": 1}, [3, 1, 2]),
        ("1,2,3\n3,1,2\n2,3,3\n", "header=False", {"header": False}, [1, 2, 3]),
        ("A,B\nB,A\nA,A\n", "column names or data", {"header": True}, ["B", "A"]),
        ("1,1,\n1,0,0\n0,0,1\n1,1,1\n", "column names or data", {"header": False}, [1, 1]),
        ("Part A,Part B\nq1,q2\n1,0\n", "both look like", {"header": 2}, [1, 0]),
        ('a,b\n"1,234",2\n', "decimals or thousands", {"decimal": ","}, [1.234, 2]),
        ("a;b\n1,5;2.5\n", "both 1,5 and 2.5", {"decimal": "."}, ["1,5", 2.5]),
    ],
)
def test_ambiguity_is_refused_and_the_override_works(tmp_path, text, message, hint, first_row):
    file = write_file(tmp_path, text)
    with pytest.raises(InputError, match=message):
        read_table(file)
    assert read_table(file, **hint).iloc[0].dropna().tolist() == first_row


def test_any_separator_can_be_given(tmp_path):
    pd.testing.assert_frame_equal(
        read_table(write_file(tmp_path, CLEAN.replace(",", "~")), sep="~"), TABLE
    )


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        (CLEAN + "101,T\n", "t.csv", {}, "line 5 .* 2 fields, where the table has 4"),
        ('a,b\n1,"x\n2,y\n3,z\n', "t.csv", {}, "quote"),
        ("a,a,b\n1,0,1\n", "t.csv", {}, "several columns named 'a'"),
        (CLEAN * 2, "t.csv", {}, "repeats its header 4 rows below"),
        ("q1,q2\nA,B\nB,B\n" * 2, "t.csv", {}, "repeats its header 3 rows below"),
        ("a,b\n", "t.csv", {}, "no rows"),
        ("a,b\n0,5,1\n0,25,0\n", "t.csv", {}, "2 names for 3 columns"),
        (" \n,,\n", "t.csv", {}, "empty cells"),
        (b"PK\x03\x04\x00\x00\x08\x00", "t.csv", {}, "not text"),
        ("1," * 100_001, "t.csv", {"header": False}, "limits"),
        (CLEAN, "t.xlsx", {}, "suffix .csv"),
        (CLEAN, "t.sav", {}, "SPSS"),
        (CLEAN, "t.parquet", {}, "Parquet"),
        (CLEAN, "t.csv", {"header": 0}, "count from 1"),
        (CLEAN, "t.csv", {"header": 9}, "empty"),
        (CLEAN, "t.csv", {"sep": ";;"}, "one character"),
        (CLEAN, "t.csv", {"sheet": 1}, "does not apply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(tmp_path, content, name, options, message):
    with pytest.raises(InputError, match=message):
        read_table(write_file(tmp_path, content, name), **options)


def test_workbook_with_a_cover_and_a_title(tmp_path):
    cells = TABLE.astype(object).where(TABLE.notna(), None).to_numpy().tolist()
    rows = [["Spring exam"], [], *([None, *row] for row in [list(TABLE), *cells])]
    file = write_workbook(tmp_path, Cover=[["Exported today"]], Data=rows, Other=[["x"], [1 / 3]])
    with pytest.warns(DataWarning, match="'Data' was read"):
        pd.testing.assert_frame_equal(read_table(file), TABLE)
    pd.testing.assert_frame_equal(read_table(file, sheet=" data", header=3), TABLE)
    assert read_table(file, sheet=3)["x"].item() == 1 / 3
    with pytest.raises(InputError, match="counted from 1"):
        read_table(file, sheet=0)


def test_formulas_error_is_no_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, "#N/A"], ["#DIV/0!", 0]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    expected = pd.DataFrame({"a": ["1", "#DIV/0!"], "b": [np.nan, 0]})
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx"), expected)


def test_sheet_beyond_the_cell_limit_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read_table(tmp_path / "far.xlsx")


def test_workbook_beyond_the_expansion_limit_is_refused(tmp_path):
    file = write_workbook(tmp_path, Data=[["x"], [1]])
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 30_000_000)
    with pytest.raises(InputError, match="unpacks to"):
        read_table(file)


def test_spss_missing_codes_are_missing(tmp_path):
    table = TABLE.assign(q3=[1, 9, 0])
    pyreadstat.write_sav(table, str(tmp_path / "t.sav"), missing_ranges={"q3": [9]})
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.sav"), TABLE.assign(q3=[1, np.nan, 0]))


def test_parquet_and_r_tables(tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet")
    write_rds(TABLE, tmp_path / "t.RDS")
    write_rds({"scores": np.eye(2), "table": TABLE}, tmp_path / "two.rds")
    for name, sheet in (("t.parquet", None), ("t.RDS", None), ("two.rds", "table")):
        pd.testing.assert_frame_equal(read_table(tmp_path / name, sheet=sheet), TABLE)
    assert list(read_table(tmp_path / "two.rds", sheet=1)) == ["V1", "V2"]
    with pytest.raises(InputError, match="pass one as `sheet`"):
        read_table(tmp_path / "two.rds")


@given(
    content=st.sampled_from(list(VARIANTS.values())).map(str.encode).flatmap(draw_corrupted)
    | st.text('01aA,;\t "\n.-', max_size=30).map(str.encode),
    header=st.sampled_from([None, None, True, False, 2]),
)
def test_any_text_gives_a_table_or_an_input_error(tmp_path_factory, content, header):
    with contextlib.suppress(InputError):
        assert read_table(write_file(tmp_path_factory.getbasetemp(), content), header=header).size


@pytest.fixture(scope="module")
def binary_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("binary")
    TABLE.to_parquet(directory / "t.parquet")
    pyreadstat.write_sav(TABLE, str(directory / "t.sav"))
    return [
        write_workbook(directory, Data=[["x"], [1]]),
        directory / "t.parquet",
        directory / "t.sav",
    ]


@given(data=st.data())
def test_damaged_binary_files_give_a_table_or_an_input_error(binary_files, data):
    file = data.draw(st.sampled_from(binary_files))
    copy = write_file(
        file.parent, data.draw(draw_corrupted(file.read_bytes())), f"damaged{file.suffix}"
    )
    with contextlib.suppress(InputError):
        assert isinstance(read_table(copy), pd.DataFrame)
