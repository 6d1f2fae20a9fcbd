"""Files in forms that users have, with the values that they must give."""

import numpy as np
import pandas as pd
import pytest

from pyirtq import (
    InputError,
    bring_flexmirt,
    ctt,
    est_score,
    read_exam,
    read_items,
    read_table,
    score_resp,
    shape_df,
)
from pyirtq.cli.app import main
from tests.io.helpers import FIELD_FILES

DIFFICULTIES = [0.7, 0.55, 0.35, 0.425, 0.275]
PARAMETERS = {
    "a": [1.1, 0.8, 1.4, 1.0, 1.2],
    "b": [-0.9, -0.3, 0.1, 0.5, 1.0],
    "g": [0.2, 0.15, 0.1, 0.25, 0.18],
}
ITEMS = shape_df(PARAMETERS, item_id=["Q1", "Q2", "Q3", "Q4", "Q5"], cats=2, model="3PLM")


@pytest.fixture(autouse=True)
def use_field_directory(monkeypatch):
    monkeypatch.chdir(FIELD_FILES)


@pytest.fixture
def run_to_table(tmp_path):
    """Return a function that runs a command and reads the table that it saves."""

    def run_to_table(line):
        with pytest.raises(SystemExit) as exit_info:
            main([*line.split(), "--out", str(tmp_path / "out.csv")])
        assert not exit_info.value.code
        return pd.read_csv(tmp_path / "out.csv")

    return run_to_table


@pytest.mark.parametrize(
    "arguments",
    [
        "key_row.xlsx",
        "key_above_header.csv",
        "absent_examinees.csv --key key_one_column.csv --missing .",
        "absent_examinees.csv --key key_one_column.csv",
    ],
)
def test_ctt_gives_the_difficulties(run_to_table, capsys, arguments):
    assert run_to_table(f"ctt {arguments}")["difficulty"].tolist() == DIFFICULTIES
    assert ("6 absent" in capsys.readouterr().err) == arguments.startswith("absent")


@pytest.mark.parametrize("name", ["headerless_items.par", "item_bank.csv"])
def test_score_reads_item_bank(run_to_table, name):
    actual = run_to_table(f"score keyed_expected_scores.csv --items {name}")
    expected = est_score(ITEMS, read_table("keyed_expected_scores.csv"))
    np.testing.assert_allclose(actual["est.theta"], expected["est.theta"])


def test_key_table_in_score_resp():
    answers, key = read_table("answers.csv"), read_table("key_one_column.csv")
    expected = read_table("keyed_expected_scores.csv")
    for table in (key, key.assign(item=list(answers))[::-1]):
        np.testing.assert_array_equal(score_resp(answers, table).scored, expected)


def test_partly_matching_labels_are_refused():
    answers, key = read_table("answers.csv"), read_table("key_unknown_item.csv")
    for labelled in (key, key.set_index("item"), key.set_index("item")["key"]):
        with pytest.raises(InputError, match="Q9"):
            score_resp(answers, labelled)
    with pytest.raises(InputError, match="no key for 'Q5'"), pytest.warns(match="q9"):
        read_exam(answers, key=key)
    scores, items = read_table("keyed_expected_scores.csv"), ITEMS.assign(id=key["item"])
    with pytest.raises(InputError, match="Q9"):
        est_score(items, scores)
    with pytest.raises(InputError, match="Q9"):
        read_exam(scores, items=items)


def test_declared_missing_code_is_no_score():
    with pytest.warns(match="11 examinee"):
        assert ctt(read_table("declared_missing.sav")).item["difficulty"][0] == 0.796


def test_answer_codes_are_not_read_as_categories():
    with pytest.raises(InputError, match=r"'V1'.*`cats`"):
        ctt(read_table("sparse_codes.dat"))


def test_steep_items_have_accurate_standard_errors():
    items, responses = read_table("steep_items.csv"), read_table("steep_responses.csv")
    assert round(est_score(items, responses, method="EAP")["se.theta"].min(), 3) == 0.107


def test_flexmirt_intercepts_are_converted():
    for items in (read_items("two_pl-prm.txt"), bring_flexmirt("two_pl-prm.txt").Group1.full_df):
        assert round(est_score(items, [[1, 0, 1]], method="EAP")["est.theta"].item(), 3) == -0.338


def test_fixed_width_records_are_split_into_ids_and_items():
    exam = read_exam("fixed_width_responses.dat")
    assert exam.ids.tolist() == [f"S000{number}" for number in range(1, 7)]
    np.testing.assert_array_equal(exam.scores.iloc[0], [1, 0, 0, 1, 1, 1, 1, 0, *[np.nan] * 4])
