import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq.cli import demo
from pyirtq.reporting import rendering

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
EXAM = pyirtq.load_example_exam()
LEVELS = ["basic", "pass", "merit"]


@pytest.fixture
def skip_html(monkeypatch):
    """Skip the plots, which dominate the run time and which the demo test covers."""
    monkeypatch.setattr(rendering, "write_html", lambda path, *_: path.touch())


def read_sheets(file="report.xlsx"):
    return pd.read_excel(file, sheet_name=None, engine="openpyxl")


def test_demo_flags_simulated_defects_and_suggests_valid_commands(
    run_command, monkeypatch, request
):
    out = run_command("demo").out
    page = Path("pyirtq-demo/report.html").read_text(encoding="utf-8")
    assert "0.295" in out
    assert len(list(Path("pyirtq-demo").glob("*.png"))) == 2
    for finding in ("Q09: .*key", "Q15: Discrimination", "Q20: DIF"):
        assert pd.Series(out.splitlines()).str.contains(finding).any()
    assert "The model is 2PLM" in page

    request.getfixturevalue("skip_html")
    monkeypatch.chdir("pyirtq-demo")
    for line in out.partition("cd pyirtq-demo\n")[2].splitlines():
        repeated_output = run_command("", *shlex.split(line)[1:]).out
    assert repeated_output in out


@pytest.mark.usefixtures("skip_html")
def test_demo_does_not_overwrite_existing_files(run_command, monkeypatch):
    monkeypatch.setattr(demo, "write_cuts", lambda *_: None)
    Path("run-2").mkdir()
    existing_files = [Path("lsat6.csv"), Path("ratings.csv"), Path("run-2/cuts-mapt.png")]
    for file in existing_files:
        file.write_text("mine")
    output = run_command("demo .")
    assert "so the output goes to run-3" in output.err
    assert "cd run-3" in output.out
    assert Path("run-3/lsat6.csv").exists()
    assert [file.read_text() for file in existing_files] == ["mine"] * 3


@pytest.mark.usefixtures("skip_html")
def test_single_workbook_input_matches_library_cuts(run_command):
    answers = EXAM.answers.head(300).drop(columns="Q09")
    with pd.ExcelWriter("exam.xlsx", engine="xlsxwriter") as workbook:
        answers.assign(sex=np.resize(["f", "m", "x", None], 300)).to_excel(workbook, index=False)
        EXAM.key.drop("Q09").to_excel(workbook, sheet_name="Key")
        EXAM.ratings.to_excel(workbook, sheet_name="Ratings", index=False)
    line = "report exam.xlsx --key exam.xlsx --ratings exam.xlsx --levels basic,pass,merit"
    assert "is an input" in run_command(f"{line} --out exam.html", status=2).err

    run_command(f"{line} --group SEX --D 1.702 --model 2PLM")

    scores = pyirtq.score_resp(answers, EXAM.key.drop("Q09")).scored
    fit = pyirtq.est_irt(data=scores, D=1.702, model="2PLM", item_id=scores.columns)
    est = fit.par_est.set_index("id")["par.2"].rename("est")
    ratings = EXAM.ratings.join(est, on="item", how="inner")
    cuts = pyirtq.computeCutsIDMMAPT(ratings, rating_levels=LEVELS)
    actual = read_sheets()
    np.testing.assert_allclose(actual["Cuts (MAPT)"]["Score"], cuts.main_cuts())
    assert sum(name.startswith("DIF") for name in actual) == 2
    assert actual["Notes"]["Note"].str.contains("75 examinee").any()


@pytest.mark.usefixtures("skip_html")
def test_impact_of_saved_cuts_requires_scale(run_command, scores):
    fit = pyirtq.est_irt(data=scores, model="2PLM")
    cuts = pyirtq.computeCutsIDM(pyirtq.load_rating_panel())
    pyirtq.write_rds({"fit": fit, "cuts": cuts}, "both.rds")
    assert "pass --scale" in run_command("report both.rds").err
    assert "Who reaches each cut" not in read_sheets()

    run_command("report both.rds --scale 100,500")

    expected = pyirtq.cut_impact(fit, cuts, cut_scale=(100, 500)).cuts["raw_cut"]
    assert read_sheets()["Who reaches each cut"]["Raw cut"].tolist() == expected.tolist()


@pytest.mark.usefixtures("skip_html")
def test_model_none_omits_calibration(run_command, scores):
    run_command("report scores.csv --model none --out classical.html")
    assert {"All items", "Item parameters"} & set(read_sheets("classical.xlsx")) == {"All items"}


@pytest.mark.usefixtures("skip_html")
def test_levels_name_numeric_cuts(run_command, scores):
    output = run_command("report scores.csv --cuts 500 --scale 100,500 --levels fail,pass")
    assert "Cut for pass: Set at 500.0. It takes" in output.out
    table = read_sheets()["From raw score to level"]
    assert table["Level"].eq("pass").equals(table["Scale score"] >= 500)
    assert table["Level"].iloc[0] == "fail"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--title Nothing", "nothing to report"),
        ("scores.csv --out out.pdf", "must end in"),
        ("scores.csv --out mine.html", "which is no report"),
        ("scores.csv mine.xlsx", "only one can be the responses"),
        ("scores.csv --levels a,b", "need --ratings"),
        ("--ratings scores.csv --group g", "need a table of responses"),
        ("scores.csv --focal 1", "needs --group"),
        ("scores.csv --group q1 --focal 7", "all but one of"),
        ("scores.csv --anchors mine.xlsx --model none", "needs a calibration"),
        ("scores.csv --cuts 0 --levels a,b,c", "Give 2 distinct names"),
        ("scores.csv --alpha 5", "--alpha"),
        ("scores.csv --ratings mine.xlsx", "not the calibrated ones"),
        ("list.rds", "plain list"),
    ],
)
def test_invalid_input_writes_no_file(run_command, scores, options, message):
    EXAM.ratings.to_excel("mine.xlsx", index=False)
    pyirtq.write_rds({"a": 1}, "list.rds")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert message in run_command(f"report {options}", status=2).err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


@pytest.mark.usefixtures("skip_html")
def test_ratings_are_recoded(run_command):
    ratings = pyirtq.load_rating_panel()
    ratings.to_csv("expected.csv", index=False)
    ratings.replace({"Rater1": {1: 0}, "Rater2": {1: 0}}).to_csv("coded.csv", index=False)
    expected = run_command("report --ratings expected.csv").out
    assert run_command("report --ratings coded.csv --recode-ratings 0=1").out == expected
    error = run_command("report --ratings coded.csv --recode-ratings 0", status=2).err
    assert "--recode-ratings has '0'" in error
