"""How `read_exam` classifies columns, rows and blanks."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

from pyirtq import DataWarning, InputError, read_exam, shape_df
from tests.io.helpers import write_file

ITEM_IDS = [f"Q{number}" for number in range(1, 21)]
KEY = dict.fromkeys(ITEM_IDS, "A")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def scores(rng):
    is_correct = rng.normal(size=(2000, 1)) > rng.logistic(size=(2000, 20))
    return pd.DataFrame(is_correct.astype(int), columns=ITEM_IDS)


@pytest.fixture
def answers(scores, rng):
    distractors = rng.choice(list("BCD"), scores.shape)
    return pd.DataFrame(np.where(scores, "A", distractors), columns=ITEM_IDS)


@pytest.mark.parametrize("key", [None, KEY, list(KEY.values())])
def test_columns_outside_the_naming_pattern_are_background(scores, answers, rng, key):
    background = {
        "female": rng.integers(2, size=2000),
        "ELL": (scores.sum(axis=1) + rng.normal(0, 8, 2000) < 0).astype(int),
        "region": rng.integers(1, 5, 2000),
        "ses": scores.mean(axis=1) + rng.normal(0, 0.1, 2000),
        "L1": rng.choice(["de", "fr"], 2000),
        "version": rng.choice(["A", "B"], 2000),
    }
    exam = read_exam((scores if key is None else answers).assign(**background), key=key)
    assert list(exam.background) == list(background)
    np.testing.assert_array_equal(exam.scores, scores)
    assert "'female', 'ELL'" in str(exam.notes[0])


def test_totals_are_background(scores):
    exam = read_exam(scores.assign(Punkte=scores.sum(axis=1), part1=scores.iloc[:, :5].sum(axis=1)))
    assert exam.columns["reason"].tolist()[-2:] == ["the sum of other columns"] * 2


@pytest.mark.parametrize("key", [None, KEY])
def test_column_that_correlates_like_an_item_is_ambiguous(scores, answers, rng, key):
    essay = scores.sum(axis=1) // 7 + rng.integers(2, size=2000)
    table = (scores if key is None else answers).assign(Essay=essay)
    with pytest.raises(InputError, match=r"'Essay'.*`ignore`.*`keep`"):
        read_exam(table, key=key)
    np.testing.assert_array_equal(read_exam(table, key=key, keep="essay").scores["Essay"], essay)


def test_small_numbered_family_is_judged_by_its_values(scores, rng):
    assert len(read_exam(scores.rename(columns={"Q19": "CR1", "Q20": "CR2"})).item_ids) == 20
    with pytest.raises(InputError, match="'eth1', 'eth2'"):
        read_exam(scores.assign(eth1=rng.integers(2, size=2000), eth2=rng.integers(2, size=2000)))


def test_key_row_may_fill_other_columns(scores, answers, rng):
    table = answers.assign(Form=rng.choice(["A", "B"], 2000), Score=scores.sum(axis=1), Batch="x1")
    table.loc[0] = [*KEY.values(), "A", 20, "x1"]
    table.insert(0, "id", ["KEY", *range(1, 2000)])
    assert list(read_exam(table).background) == ["Form", "Score", "Batch"]
    with pytest.raises(InputError, match="'Heft'"):
        read_exam(table.rename(columns={"Form": "Heft"}))


def test_empty_items_are_left_out(answers):
    exam = read_exam(answers.assign(Q2=np.nan, Q3=np.nan), key=list(KEY.values()))
    assert len(exam.item_ids) == 18
    assert str(exam.notes[0]) == "Empty, and left out: 'Q2', 'Q3'."


def test_column_patterns(scores):
    assert read_exam(scores, exclude="q1?").item_ids == [*ITEM_IDS[:9], "Q20"]


@pytest.mark.parametrize("missing_items", [ITEM_IDS[10:], ITEM_IDS[::2]])
@pytest.mark.parametrize("count", [40, 160, 700])
def test_short_form_is_not_scored_as_wrong(scores, answers, rng, missing_items, count):
    is_omitted = rng.random(scores.shape) < 0.02
    answers, expected = answers.mask(is_omitted), scores.mask(is_omitted, 0).astype(float)
    answers.loc[: count - 1, missing_items] = expected.loc[: count - 1, missing_items] = np.nan
    exam = read_exam(answers, key=KEY)
    np.testing.assert_array_equal(exam.scores, expected)
    assert exam.booklets
    assert exam.omission_count == (is_omitted & expected.notna()).sum().sum()
    assert f"{count} examinees lack the same 10 items" in str(exam.notes[0])
    assert read_exam(answers, key=KEY, booklets=False).scores.notna().all(axis=None)


@pytest.mark.parametrize("proportion", [0.02, 0.1, 0.4])
def test_items_not_reached_are_omissions(answers, rng, proportion):
    reached = np.where(rng.random(2000) < proportion, rng.integers(8, 20, 2000), 20)
    is_blank = np.arange(20) >= reached[:, None]
    exam = read_exam(answers.mask(is_blank), key=KEY)
    assert (exam.booklets, exam.omission_count) == (False, is_blank.sum())


def test_booklets_separate_empty_cells_from_missing_codes(answers):
    answers.iloc[:1000, :8] = answers.iloc[1000:, 12:] = None
    answers.iloc[0, 10] = "9"
    with pytest.raises(InputError, match="`booklets`"):
        read_exam(answers, key=KEY, missing=9)
    exam = read_exam(answers, key=KEY, missing=9, booklets=True)
    assert (exam.omission_count, exam.scores.iloc[0, 10]) == (1, 0)
    assert exam.scores.isna().sum().sum() == 16000


def test_rows_state_their_roles(tmp_path):
    text = "id,name,q1,q2,q3\nKEY,,A,B,C\n1,Key,A,B,B\n2,Bo,9,,9\n3,Cy,B,B,C\n"
    exam = read_exam(write_file(tmp_path, text), missing=9)
    assert exam.rows["role"].tolist() == ["key", "examinee", "absent", "examinee"]
    assert exam.background["name"].tolist() == ["Key", "Cy"]
    assert (exam.absent.tolist(), exam.omitted) == (["2"], "wrong")


@pytest.mark.parametrize("marker", ["", "CR", "-"])
@pytest.mark.parametrize("step", [1, -1])
def test_key_row_marks_constructed_responses(tmp_path, marker, step):
    first_lines = ["id,q1,q2,q3,q4", f"KEY,3,1/2,4,{marker}"][::step]
    text = "\n".join([*first_lines, "a,3,1,2,0", "b,1,2,4,3", "c,3,4,4,2"])
    exam = read_exam(write_file(tmp_path, text))
    assert exam.scores.to_numpy().tolist() == [[1, 1, 0, 0], [0, 1, 1, 3], [1, 0, 1, 2]]


def test_key_that_may_be_a_maximum_score_is_ambiguous(answers, rng):
    table, key = answers.assign(Q20=rng.integers(4, size=2000)), KEY | {"Q20": 3}
    with pytest.raises(InputError, match="`constructed`"):
        read_exam(table, key=key)
    assert read_exam(table, key=key, constructed="Q20").scores["Q20"].max() == 3
    assert read_exam(table, key=key, keep="Q20").scores["Q20"].max() == 1


def test_item_bank_may_exceed_the_form(scores):
    item_ids = ["Q0", *ITEM_IDS[::-1]]
    bank = shape_df({"a": np.ones(21), "b": np.zeros(21)}, item_id=item_ids, cats=2, model="2PLM")
    exam = read_exam(scores.rename(columns=str.lower), items=bank)
    pd.testing.assert_frame_equal(exam.scores, scores[ITEM_IDS[::-1]])


def test_numbers_in_another_order_are_not_matched_by_position(scores, answers):
    bank = pd.DataFrame({"item": sorted(f"Item{number}" for number in range(1, 21)), "b": 0.0})
    with pytest.raises(InputError, match="by number and by position differ"):
        read_exam(scores, items=bank)
    with pytest.raises(InputError, match="by number and by position differ"):
        read_exam(answers[sorted(ITEM_IDS)], key=dict.fromkeys(range(1, 21), "A"))


def test_item_may_occur_only_once_in_the_bank(scores):
    with pytest.raises(InputError, match="`items` repeats 'Q1'"):
        read_exam(scores, items=pd.DataFrame({"item": [*ITEM_IDS, "Q1"], "b": 0.0}))


def test_reversed_item_needs_its_maximum_if_that_is_unobserved():
    table = pd.DataFrame({"q1": [1, 5, 3], "q2": [5, 2, 1], "q3": [1, 4, 2]})
    with pytest.raises(InputError, match="q3=5"):
        _ = read_exam(table, min_score=1, reverse="q3").scores
    exam = read_exam(table, min_score=1, reverse="q2,q3=5")
    assert exam.scores.to_numpy().tolist() == [[0, 0, 4], [4, 3, 1], [2, 4, 3]]


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("id,responses\na,10110\nb,1101\nc,111\nd,10011\ne,11100\n", {}, "leading zeros"),
        ("id,responses\na,10110\nb,1101\nc,0\nd,10011\ne,11100\n", {}, "leading zeros"),
        ("id,answers\na,ABCDA\nb,BCDABB\nc,ccabd\nd,DABCA\n", {}, "6 characters in row 2"),
        ("id,q1,q2,q3\nKEY,1,2,-\na,1,2,4\nb,2,1,3\n", {}, "no key for 'q3'"),
        ("id,q1,q2\n,1,2\na,1,2\nb,2,1\n", {}, "label it KEY"),
        ("&INST\nNI=5\n&END\nEND NAMES\n10110\n", {}, "Winsteps control file"),
        ("id,item,score\na,x,1\na,y,0\na,x,0\n", {}, "rows 1 and 3"),
        ("id,item,answer\na,x,A\na,y,B\n", {"key": ["A", "B"]}, "must name the items"),
        ("who,item,score\na,x,1\n", {"item_column": "item"}, "`id`"),
        ("S1 10110 01101\nS2 01011 11010\nS3 11100 00111\n", {}, "`strings`, such as 4-8,10-14"),
        ("S1 10110\nS2 01011\n", {"strings": "4-9"}, "8 characters"),
        ("q1,q2\n0,1\n1,2\n", {"min_score": 1}, "below `min_score`"),
        ("q1,q2\n0,1\n1,2\n", {"recode": "1"}, "pairs"),
        ("item,S1,S2\nq1,1,0\nq2,0,0\nq3,1,1\nq4,0,1\n", {}, "a row per item"),
        ("q1,q2\n9,9\n9,9\n", {"missing": 9}, "no response at all"),
    ],
)
def test_error_names_the_cause(tmp_path, text, arguments, message):
    with pytest.raises(InputError, match=message):
        _ = read_exam(write_file(tmp_path, text), **arguments).scores


@pytest.mark.parametrize("label", ["Master", "Key 1", "*KEY*", "Right answer", "Solution"])
@pytest.mark.parametrize("row_index", [0, 1])
def test_key_labels_are_the_same_above_and_below_the_header(
    tmp_path, scores, answers, label, row_index
):
    lines = answers.head(50).to_csv(index_label="id").splitlines()
    lines.insert(row_index, ",".join([label, *KEY.values()]))
    exam = read_exam(write_file(tmp_path, "\n".join(lines)))
    np.testing.assert_array_equal(exam.scores, scores.head(50))


def test_key_above_a_header_without_an_id_column(tmp_path, scores):
    text = ",".join(["KEY", *"2" * 20]) + "\n" + (scores + 1).to_csv(index=False)
    np.testing.assert_array_equal(read_exam(write_file(tmp_path, text)).scores, scores)


@pytest.mark.parametrize(
    ("label", "row_index", "message"),
    [
        ("Clave", 0, "Row 2 .* column names"),
        ("Max score", 1, "'Max score' in place of an id"),
        ("Points", 2, "'Points' in place of an id"),
        ("KEY", 30, "'KEY' in place of an id"),
    ],
)
def test_labelled_row_is_not_read_as_an_examinee(tmp_path, scores, label, row_index, message):
    lines = (scores + 1).head(50).to_csv(index_label="id").splitlines()
    lines.insert(row_index, ",".join([label, *"2" * 20]))
    with pytest.raises(InputError, match=message):
        read_exam(write_file(tmp_path, "\n".join(lines)))


@pytest.mark.parametrize(
    "record", ["S{number:04}{code}{responses}", "S{number:04} {responses}{code}"]
)
def test_code_that_adjoins_scores_is_ambiguous(tmp_path, scores, rng, record):
    strings = enumerate(map("".join, scores.head(300).to_numpy(dtype=str)))
    lines = [record.format(number=n, code=rng.integers(2), responses=text) for n, text in strings]
    path = write_file(tmp_path, "\n".join(lines))
    with pytest.raises(InputError, match=r"unrelated.*`strings`, such as 7-26,"):
        read_exam(path)
    np.testing.assert_array_equal(read_exam(path, strings="7-26").scores, scores.head(300))


def test_examinee_may_have_a_name_among_numbered_ids(scores):
    table = scores.assign(id=["Ann Lee", *map(str, range(1999))])
    table.loc[0, "Q1"] = 0
    assert read_exam(table).ids[0] == "Ann Lee"


def prepend_row(table, label, values):
    return pd.concat([pd.DataFrame([values], [label], table.columns), table]).rename_axis("id")


@pytest.mark.parametrize("label", ["Lösung", "Bonne réponse", "*正解*"])
@pytest.mark.parametrize("key", [None, KEY, KEY | {"Q1": "A|B|C|D"}])
def test_key_row_with_an_unknown_label_is_an_error(tmp_path, answers, label, key):
    text = prepend_row(answers.head(50), label, list(KEY.values())).to_csv()
    with pytest.raises(InputError, match=r"among numbered ids.*label it KEY") as error:
        read_exam(write_file(tmp_path, text), key=key)
    assert repr(label) in str(error.value)


def test_row_of_numeric_options_with_an_unknown_label_is_an_error(tmp_path, rng):
    table = pd.DataFrame(rng.integers(1, 5, (50, 8))).add_prefix("Q")
    text = prepend_row(table, "Lösung", [1, 2, 3, 4] * 2).to_csv()
    with pytest.raises(InputError, match="'Lösung' among numbered ids"):
        read_exam(write_file(tmp_path, text))


def test_first_row_that_equals_the_key_among_names_warns(tmp_path, answers):
    table = answers.head(26).set_axis([f"Ann {letter}" for letter in ascii_lowercase])
    text = prepend_row(table, "Lösung", list(KEY.values())).to_csv()
    with pytest.warns(DataWarning, match="'Lösung', equals the key"):
        assert len(read_exam(write_file(tmp_path, text), key=KEY).ids) == 27


def test_named_examinee_who_disagrees_with_the_key_is_kept(tmp_path, answers):
    text = prepend_row(answers.head(50), "Ann Lee", list("ABCD" * 5)).to_csv()
    assert read_exam(write_file(tmp_path, text), key=KEY).ids[0] == "Ann Lee"


def test_spaces_between_responses_are_no_items(scores):
    table = pd.DataFrame({"responses": list(map(" ".join, scores.to_numpy(dtype=str)))})
    np.testing.assert_array_equal(read_exam(table).scores, scores)


@pytest.mark.parametrize("prefix", ["item_", ""])
def test_naming_pattern_needs_no_numbers(scores, rng, prefix):
    table = scores.set_axis([prefix + letter for letter in ascii_lowercase[:20]], axis="columns")
    assert list(read_exam(table.assign(female=rng.integers(2, size=2000))).background) == ["female"]


def test_unrelated_column_beside_items_without_a_pattern_is_ambiguous(scores, rng):
    table = scores.set_axis([letter * 3 for letter in ascii_lowercase[:20]], axis="columns")
    assert len(read_exam(table).item_ids) == 20
    with pytest.raises(InputError, match=r"'female' .* unrelated"):
        read_exam(table.assign(female=rng.integers(2, size=2000)))


@pytest.mark.parametrize(("name", "pattern"), [("{}_score", "*_score"), ("S{}", "SQ*")])
def test_scores_beside_the_answers_are_not_counted_twice(scores, answers, name, pattern):
    table = answers.join(scores.rename(columns=name.format))
    with pytest.raises(InputError, match="`ignore`"):
        read_exam(table, key=KEY)
    assert read_exam(table, key=KEY, ignore=pattern).item_ids == ITEM_IDS


@pytest.mark.parametrize("text", ["A;C", "AC", "A,C"])
def test_options_joined_in_another_way_are_refused(answers, text):
    with pytest.raises(InputError, match=r"'Q3'.*'A\|C'"):
        read_exam(answers, key=KEY | {"Q3": text})


def test_key_may_be_one_word(scores, answers):
    np.testing.assert_array_equal(read_exam(answers, key="A" * 20).scores, scores)


def test_long_table_with_unfamiliar_names_is_refused(scores):
    table = scores.head(10).rename_axis("wer").reset_index().melt("wer", None, "was", "wie")
    with pytest.raises(InputError, match="`item_column`"):
        read_exam(table)


def test_dask_frame_is_refused(scores):
    dask_dataframe = pytest.importorskip("dask.dataframe")
    with pytest.raises(InputError, match="Dask"):
        read_exam(dask_dataframe.from_pandas(scores))


def test_wide_table_may_have_columns_named_like_a_long_one(scores):
    table = scores.assign(id=scores.index, task="reading", score=scores.sum(axis=1))
    assert read_exam(table).item_ids == ITEM_IDS


@pytest.mark.parametrize(
    ("first_lines", "record"),
    [
        ([], "{number} {responses}"),
        ([], "{number:5}{responses}"),
        ([], "Müller {number:<5}{responses}"),
        ([], "{responses} Ann Lee {number}"),
        ([], "S{number},{responses}"),
        (["Spring exam 2025", "id    responses"], "S{number:04} {responses}"),
        (["KEY   " + "A" * 20], "S{number:04} {responses}"),
        (["id,answers", "KEY," + "A" * 20], "S{number},{responses}"),
        (["KEY," + "A" * 20, "id,answers"], "S{number},{responses}"),
    ],
)
def test_response_string_layouts(tmp_path, scores, answers, first_lines, record):
    strings = enumerate(map("".join, answers.head(120).to_numpy()), 1)
    lines = [record.format(number=number, responses=text) for number, text in strings]
    key = None if "KEY" in "".join(first_lines) else KEY
    exam = read_exam(write_file(tmp_path, "\n".join([*first_lines, *lines])), key=key)
    np.testing.assert_array_equal(exam.scores, scores.head(120))


def test_short_response_strings_end_in_blanks():
    table = pd.DataFrame({"id": list("abc"), "answers": ["ABCDAB", "BCDAB", "ACCBDA"]})
    with pytest.warns(DataWarning, match="1 response string"):
        exam = read_exam(table, key=list("ABCDAB"))
    assert exam.rows["response_count"].tolist() == [6, 5, 6]


def test_long_table_keeps_the_columns_of_persons(tmp_path):
    text = "user,sex,task,seconds,correct\nb,f,t10,5,1\nb,f,t9,7,0\na,m,t9,3,1\na,m,t10,4,1\n"
    exam = read_exam(write_file(tmp_path, text), group="sex")
    assert exam.background.to_dict() == {"sex": {"b": "f", "a": "m"}}
    assert exam.scores.to_dict("list") == {"t9": [0, 1], "t10": [1, 1]}


def test_row_of_an_undeclared_code_is_refused(answers):
    answers.iloc[6] = "X"
    with pytest.raises(InputError, match=r"Examinee 7 has 'X'.*`missing`"):
        read_exam(answers, key=KEY)


@pytest.mark.parametrize("omitted", ["wrong", "skip"])
@pytest.mark.parametrize("key", [None, KEY | {"Q2": "A|B"}])
def test_sparse_file_gives_the_scores_of_the_dense_path(
    scores, answers, rng, monkeypatch, key, omitted
):
    wide = (scores if key is None else answers).rename_axis("id").iloc[::-1]
    table = wide.reset_index().melt("id", var_name="item", value_name="response")
    table = table.sample(frac=0.2, random_state=0).assign(sex=lambda table: table["id"] % 2)
    table["response"] = table["response"].mask(
        rng.random(len(table)) < 0.1, 9 if key is None else "9"
    )
    arguments = {"key": key, "missing": 9, "omitted": omitted, "exclude": "Q7", "group": "sex"}
    expected = read_exam(table, **arguments)
    monkeypatch.setattr("pyirtq.io.assessment.exam_layouts._MAX_DENSE_CELLS", 0)
    exam = read_exam(table, **arguments)
    np.testing.assert_array_equal(exam.long.to_wide(), expected.scores)
    assert exam.long.persons.equals(expected.ids)
    assert exam.long.items.tolist() == expected.item_ids
    assert exam.absent.equals(expected.absent)
    assert exam.omission_count == expected.omission_count
    assert exam.background["sex"].equals(expected.background["sex"])
    with pytest.raises(InputError, match="too sparse"):
        _ = exam.scores
