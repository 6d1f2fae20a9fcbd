import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import pyirtq

KEY = list("BADCA")


@pytest.fixture
def answers(scores, tmp_path):
    table = pd.DataFrame(np.where(scores, KEY, "E"), columns=scores.columns)
    table.insert(0, "Student", [f"{n:03d}" for n in range(len(table))])
    table.to_csv(tmp_path / "answers.csv", index=False)
    return table


def assert_item_statistics(scores, file="out.csv"):
    expected = pyirtq.ctt(scores, list(scores)).item.drop(columns="flag")
    pd.testing.assert_frame_equal(
        pyirtq.read_table(file)[list(expected)], expected, check_dtype=False
    )


def test_prints_summary_and_saves_every_format(run_command, scores):
    out = run_command(
        "ctt scores.csv --out out.csv --out out.xlsx --out out.json --out out.rds"
    ).out
    expected = pyirtq.ctt(scores, list(scores))
    assert str(expected.summary()).partition("Item-Level")[2] in out
    assert_item_statistics(scores)
    with pytest.warns(pyirtq.DataWarning, match="several sheets"):
        assert_item_statistics(scores, "out.xlsx")
    assert json.loads(Path("out.json").read_text())["alpha"] == expected.alpha.to_dict("records")
    pd.testing.assert_frame_equal(pyirtq.read_r("out.rds").alpha, expected.alpha, check_dtype=False)


def test_flag_criteria_are_passed_to_ctt(run_command, scores):
    out = run_command(
        "ctt scores.csv --difficulty 0.3,0.6 --discrimination 0.4 --corrected --cats 3"
    ).out
    assert "difficulty in [0.3, 0.6], discrimination >= 0.4 (corrected" in out
    assert "5 of 5 item(s) flagged" in out


@pytest.mark.parametrize(
    ("name", "values", "option"),
    [
        ("Kennung ", np.arange(80) * 7 % 80, ["--id", " kennung"]),
        ("Student ID", np.arange(80) % 2, []),
        ("Kennung", np.arange(1, 81), []),
        ("Kennung", [f"p{n}" for n in range(80)], []),
        ("Gender", np.arange(80) % 2, ["--ignore", "GENDER"]),
    ],
)
def test_an_id_column_is_never_scored(run_command, scores, name, values, option):
    scores.assign(**{name: values}).to_csv("ids.csv", index=False)
    assert (name in run_command("ctt ids.csv --out out.csv", *option).err) == (not option)
    assert_item_statistics(scores)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: pd.concat([s, s.sum().to_frame().T]), "totals"),
        (lambda s: s.assign(id=[*range(79), "Mean"]), "summary row 'Mean'"),
        (lambda s: pd.concat([s, pd.DataFrame([list(s)], columns=s.columns)]), "repeats its"),
        (lambda s: s.reindex(range(81)).assign(id=[*range(80), "Made on 1 May"]), "remark"),
        (lambda s: s.reindex(range(-1, 80), fill_value=7).replace(7, "Algebra"), "holds labels"),
        (lambda s: s.replace({"q2": {0: "x"}}), "'x' in column 'q2'"),
        (lambda s: s.assign(q1=[9, *s["q1"][1:]]), "--missing 9"),
    ],
)
def test_non_item_column_or_non_examinee_row_is_rejected(run_command, scores, change, message):
    change(scores).to_csv("t.csv", index=False)
    result = run_command("ctt t.csv --out out.csv", status=2)
    assert message in result.err
    assert not result.out
    assert not Path("out.csv").exists()


def test_keep_overrides_column_detection(run_command, scores):
    with_essay = scores.assign(essay=np.arange(80) % 21)
    with_essay.to_csv("t.csv", index=False)
    run_command("ctt t.csv --keep essay --out out.csv")
    assert_item_statistics(with_essay)


@pytest.mark.parametrize("code", ["9", "x"])
def test_missing_codes(run_command, scores, code):
    scores.assign(q1=[code, *scores["q1"][1:]]).to_csv("t.csv", index=False)
    assert "1 omitted response" in run_command(f"ctt t.csv --missing 8,{code} --out out.csv").err
    assert_item_statistics(scores[1:])


def test_declared_spss_missing_codes_are_not_scores(run_command, scores):
    table = scores.assign(q1=[2, *scores["q1"][1:]])
    pyreadstat.write_sav(table, "t.sav", missing_ranges={"q1": [2]})
    run_command("ctt t.sav --out out.csv")
    assert_item_statistics(scores[1:])


def test_layout_options_override_detection(run_command, scores):
    scores.to_csv("t.txt", sep="\t", index=False, header=False)
    run_command("ctt t.txt --sep tab --header none --decimal , --out out.csv")
    assert_item_statistics(scores.set_axis([f"V{n}" for n in range(1, 6)], axis=1))


@pytest.mark.parametrize(
    "text",
    [
        "item,key\nq1,B\nq2,A\nq3,D\nq4,C\nq5,A\n",
        "Key for form A;\nItem;Lösung\nQ5;a\nQ4;c\nQ3;d\nQ2;a\nQ1;b\n",
        "key,item\nA,2\nB,1\nD,3\nC,4\nA,5\n",
        "item,topic,Correct answer\n1,x,B\n2,x,A\n3,y,D\n4,y,C\n5,y,A\n",
        "q1,B\nq2,A\nq3,D\nq4,C\nq5,A\n",
        '"","x"\n"1","B"\n"2","A"\n"3","D"\n"4","C"\n"5","A"\n',
        "q2,q1,q3,q4,q5\nA,B,D,C,A\n",
        "Student,q1,q2,q3,q4,q5\nKEY,B,A,D,C,A\n",
        "B,A,D,C,A",
        "B;A;D;C;A\n",
        "B A D C A\n",
        "KEY,B,A,D,C,A\n",
        "BADCA\n",
        "Answer key\nBADCA\n",
        "B\nA\nD\nC\nA\n",
        "key\nB\nA\nD\nC\nA\n",
        "1. B\n2. A\n3. D\n4. C\n5. A\n",
        "q1 B\nq2 A\nq3 D\nq4 C\nq5 A\n",
    ],
)
def test_key_layouts_give_identical_statistics(run_command, scores, answers, text):
    Path("key.csv").write_text(text, encoding="utf-8")
    assert "Options" in run_command("ctt answers.csv --key key.csv --full --out out.csv").out
    assert_item_statistics(scores)


def test_key_is_read_from_xlsx_and_rds(run_command, scores, answers):
    pd.DataFrame({"item": range(1, 6), "key": KEY}).to_excel("key.xlsx", index=False)
    pyirtq.write_rds(pd.Series(KEY, index=list(scores))[::-1], "key.rds")
    for file in ("key.xlsx", "key.rds"):
        run_command(f"ctt answers.csv --key {file} --out out.csv")
        assert_item_statistics(scores)


def test_numbered_options_with_double_marks(run_command, scores):
    table = pd.DataFrame(np.where(scores, list("21435"), "1,3"), columns=scores.columns)
    table.to_csv("t.csv", sep=";", index=False)
    Path("key.csv").write_text("key,item\n2,1\n1,2\n4,3\n3,4\n5,5\n")
    run_command("ctt t.csv --key key.csv --out out.csv --out out.json")
    assert_item_statistics(scores)
    assert json.loads(Path("out.json").read_text())["omit"][0]["pct_double"] > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("B,A,D,C", "4 keys"),
        ("key\nB\nA\nD\nC\n", "4 keys"),
        ("B,A,D,C,A,B", "6 keys"),
        ("item,key\nq1,B\nq2,A\nq3,D\nq4,C\n", "no key for 'q5'"),
        ("item,key\nq1,B\nq1,A\nq3,D\nq4,C\nq5,A\n", "repeats 'q1'"),
        ("item,key\n0,B\n1,A\n2,D\n3,C\n4,A\n", "items 1 to 5"),
        ("item,key\na1,B\na2,A\na3,D\na4,C\na5,A\n", "doesn't name the items"),
        ("item,A,B\nq1,B,A\nq2,A,A\nq3,D,A\nq4,C,A\nq5,A,A\n", "Name one 'key'"),
        ("2,1,4,3,1", "Nobody gave"),
    ],
)
def test_invalid_key_is_rejected(run_command, answers, text, message):
    Path("key.csv").write_text(text)
    assert message in run_command("ctt answers.csv --key key.csv", status=2).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out scores.csv", "is an input"),
        ("--out link.csv", "is an input"),
        ("--out out.txt", "must end in"),
        ("--out nowhere/out.csv", "doesn't exist"),
        ("--out .", "is a directory"),
        ("--id who", "names no column"),
        ("--header 0", "counted from 1"),
        ("--cats two", "--cats"),
        ("--key absent.csv", "can't be read"),
    ],
)
def test_invalid_option_writes_no_file(run_command, scores, options, message):
    Path("link.csv").hardlink_to("scores.csv")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    err = run_command(f"ctt scores.csv {options}", status=2).err
    assert message in err
    assert err.count("\n") == 1
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_app_import_loads_no_numerical_library():
    code = "import sys, pyirtq.cli.app; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_booklet_data_require_booklets_option(run_command):
    exam = pyirtq.load_example_exam()
    answers = exam.answers.head(200).copy()
    answers.iloc[::2, :10] = answers.iloc[1::2, 20:] = None
    answers.to_csv("t.csv", index=False)
    exam.key.to_csv("key.csv")
    error = run_command("ctt t.csv --key key.csv", status=2).err
    assert "pass --booklets; if every item was administered, pass --no-booklets" in error
    run_command("ctt t.csv --key key.csv --no-booklets --out out.csv")
    expected = answers.eq(exam.key).mean()
    np.testing.assert_allclose(pd.read_csv("out.csv")["difficulty"], expected, atol=5e-4)
    run_command("ctt t.csv --key key.csv --booklets --out out.csv")
    p_correct = answers.eq(exam.key).sum() / answers.count()
    np.testing.assert_allclose(pd.read_csv("out.csv")["difficulty"], p_correct, atol=5e-4)


def test_key_findings_come_first(run_command):
    exam = pyirtq.load_example_exam()
    exam.answers.to_csv("t.csv", index=False)
    exam.key.to_csv("key.csv")
    lines = run_command("ctt t.csv --key key.csv").out.splitlines()
    assert lines[1].startswith(f"  Q09: the key {exam.key['Q09']} looks wrong.")
    assert lines[2] == "  Very hard (mean score below 10%): Q30."
    assert len(lines) < 50


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda s: s + 1, "--min-score 1"),
        (lambda s: s.assign(q2=1 - s["q2"]), "--reverse q2"),
        (lambda s: s.map({0: "no", 1: "yes"}.get), "--recode no=0,yes=1"),
        (
            lambda s: s.assign(who=s.index).melt("who", var_name="task", value_name="got"),
            "--id who --item-column task --response-column got",
        ),
    ],
)
def test_reader_options_restore_the_scores(run_command, scores, change, options):
    change(scores).to_csv("t.csv", index=False)
    run_command(f"ctt t.csv {options} --out out.csv")
    assert_item_statistics(scores)
