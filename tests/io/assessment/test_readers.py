"""The readers from Python. tests/cli covers their file layouts and errors."""

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq import InputError, read_exam, read_items, read_key, read_ratings

ANSWERS = "student,sex,q1,q2,q3,name\n007,f,A,B,C,Ann\n012,m,A,,D,Bo\n013,f,B,B,C,Cy\n"
KEY = {"q1": "A", "q2": "B", "q3": "C"}


@pytest.fixture
def answers_path(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text(ANSWERS)
    return path


@pytest.mark.parametrize("key", [KEY, pd.Series(KEY)[::-1], list("ABC")])
def test_read_exam_separates_ids_background_and_items(answers_path, key):
    exam = read_exam(answers_path, key=key, group="SEX")
    assert exam.ids.tolist() == ["007", "012", "013"]
    assert exam.background.to_dict("list") == {"sex": list("fmf"), "name": ["Ann", "Bo", "Cy"]}
    assert exam.key.to_dict() == KEY
    assert exam.scores.to_numpy().tolist() == [[1, 1, 1], [1, 0, 0], [0, 1, 1]]
    assert exam.columns["role"].tolist() == ["id", "group", "item", "item", "item", "id"]
    assert exam.rows["response_count"].tolist() == [3, 2, 3]
    assert "'student', 'name'" in str(exam.notes[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("key", "argument"), [(list("ABC"), "exclude"), (KEY, "exclude"), (KEY, "ignore")]
)
def test_key_may_list_an_excluded_item(answers_path, key, argument):
    exam = read_exam(answers_path, key=key, group="sex", **{argument: "q2"})
    assert exam.key.to_dict() == {"q1": "A", "q3": "C"}
    assert list(exam.scores) == ["q1", "q3"]


def test_scores_have_nan_for_missing_codes():
    table = pd.DataFrame({"q1": [1, 9, 0, 1], "q2": [0, 1, 1, 1]})
    np.testing.assert_array_equal(read_exam(table, missing=9).scores["q1"], [1, np.nan, 0, 1])


def test_error_names_python_arguments(answers_path):
    with pytest.raises(InputError, match="`id` or `ignore`") as error_info:
        read_exam(pd.read_csv(answers_path).rename(columns={"q3": "last"}))
    assert error_info.value.arguments == ("id", "ignore", "keep")


@pytest.mark.parametrize(
    ("text", "item_ids"),
    [
        ("item,key\nq1,B\nq2,A\nq3,B\n", "q1 q2 q3"),
        ("key,item\nB,q1\nA,q2\nB,q3\n", "q1 q2 q3"),
        ("item,topic,Correct answer\n1,x,B\n2,x,A\n3,y,B\n", "1 2 3"),
        ("q1,B\nq2,A\nq3,B\n", "q1 q2 q3"),
        ("q1,q2,q3\nB,A,B\n", "q1 q2 q3"),
        ("Student,q1,q2,q3\nKEY,B,A,B\n", "q1 q2 q3"),
        ("1. B\n2. A\n3. B\n", "1 2 3"),
        ("key\nB\nA\nB\n", "V1 V2 V3"),
        ("BAB\n", "V1 V2 V3"),
        ("KEY1=BAB\n", "V1 V2 V3"),
        ("Answer key: BAB\n", "V1 V2 V3"),
        ("Aufgabe;Antwort\nq1;B\nq2;A\nq3;B\n", "q1 q2 q3"),
        ('"","x"\n"1","B"\n"2","A"\n"3","B"\n', "1 2 3"),
    ],
)
def test_read_key_infers_item_names(tmp_path, text, item_ids):
    (tmp_path / "key.csv").write_text(text)
    expected = dict(zip(item_ids.split(), "BAB", strict=True))
    assert read_key(tmp_path / "key.csv").to_dict() == expected


def test_bar_in_a_row_of_keys_is_no_separator(tmp_path):
    (tmp_path / "key.csv").write_text("B,A|C,D\n")
    assert read_key(tmp_path / "key.csv").tolist() == ["B", "A|C", "D"]


def test_column_of_alternative_keys_is_not_ignored():
    table = pd.DataFrame({"item": ["q1", "q2", "q3"], "key": list("BAB"), "alt_key": ["", "C", ""]})
    with pytest.raises(InputError, match=r"'alt_key'.*'A\|C'"):
        read_key(table)


def test_raters_may_be_numbered_judges():
    panel = pyirtq.load_rating_panel().rename(columns=lambda name: name.replace("Rater", "Judge "))
    assert read_ratings(panel).arguments["rater_cols"] == ["Judge 1", "Judge 2"]


def test_read_ratings_does_not_modify_its_dataframe():
    panel = pyirtq.load_rating_panel()
    ratings = read_ratings(panel, unrated=5)
    assert ratings.table["Rater1"].isna().sum() == 3
    pd.testing.assert_frame_equal(panel, pyirtq.load_rating_panel())


def test_read_items_keeps_scaling_constant_of_saved_fit(tmp_path):
    fit = pyirtq.est_irt(data=pyirtq.load_lsat6(), model="2PLM", D=1.702)
    pyirtq.write_rds(fit, tmp_path / "fit.rds")
    items = read_items(tmp_path / "fit.rds")
    assert items.attrs["D"] == 1.702
    np.testing.assert_allclose(items["par.1"], fit.par_est["par.1"])
