"""One exam gives the same item statistics, abilities and pass counts in every file form."""

import functools
import gzip

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pyirtq import analyze_items, read_exam, score_exam, shape_df, write_rds

ITEM_IDS = [f"Q{number}" for number in range(1, 13)]
OPTIONS = np.array(list("ABCD"))
EXAMINEE_COUNT, ABSENT_COUNT = 150, 4


class Sample:
    """A simulated exam with omissions, absentees and an item that has two accepted keys."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        shape = EXAMINEE_COUNT, len(ITEM_IDS)
        difficulties, keys = rng.normal(size=shape[1]), rng.integers(4, size=shape[1])
        is_known = rng.normal(size=(shape[0], 1)) - difficulties > rng.logistic(size=shape)
        choices = np.where(is_known, keys, (keys + rng.integers(1, 4, shape)) % 4)
        is_blank = rng.random(shape) < 0.04
        is_blank[rng.choice(shape[0], ABSENT_COUNT, replace=False)] = True
        ids = pd.Index([f"S{number:04}" for number in range(1, shape[0] + 1)], name="student")
        self.answers = pd.DataFrame(OPTIONS[choices], ids, ITEM_IDS).mask(is_blank)
        self.key = pd.Series(OPTIONS[keys], ITEM_IDS)
        is_correct = self.answers == self.key
        second_key = OPTIONS[keys[2] - 1]
        self.key["Q3"] += f"|{second_key}"
        is_correct["Q3"] |= self.answers["Q3"] == second_key
        self.scores = is_correct.astype("Int64").mask(is_blank)
        self.items = shape_df(
            {"a": [1] * 12, "b": difficulties}, item_id=ITEM_IDS, cats=2, model="2PLM"
        )
        self.female = rng.permutation(np.arange(shape[0]) % 2)


def write_csv(table, **arguments):
    table.to_csv("exam.csv")
    return "exam.csv", arguments


def write_lines(lines, **arguments):
    with open("exam.dat", "w") as file:  # noqa: PTH123
        file.writelines(f"{line}\n" for line in lines)
    return "exam.dat", arguments


def write_with(writer, name, table, **arguments):
    writer(table.reset_index(), name)
    return name, arguments


def write_gzip(table, name):
    with gzip.open(name, "wt") as file:
        table.to_csv(file, sep=";", index=False)


def join_responses(table, blank):
    return table.astype(object).fillna(blank).map(str).agg("".join, axis=1).rename("responses")


def to_digits(value):
    return value.translate(str.maketrans("ABCD|", "1234/")) if isinstance(value, str) else value


def add_key_row(sample, label):
    return pd.concat([sample.key.to_frame(label).T, sample.answers]).rename_axis("student")


def melt(table):
    return table.melt(var_name="item", value_name="response", ignore_index=False)


def mix_formats(sample):
    return sample.answers.assign(Q5=sample.scores["Q5"], Q12=sample.scores["Q12"])


FORMS = {
    "scores": lambda s: write_csv(s.scores),
    "missing code": lambda s: write_csv(s.scores.fillna(9), missing=9),
    "scores from 1": lambda s: write_csv((s.scores + 1).fillna(0), min_score=1, missing=0),
    "reversed": lambda s: write_csv(s.scores.assign(Q2=1 - s.scores["Q2"]), reverse="Q2"),
    "code map": lambda s: write_csv((7 - 6 * s.scores).fillna(0), recode="7=0,1=1,0=NA"),
    "answers": lambda s: write_csv(s.answers, key=s.key[::-1]),
    "key by position": lambda s: write_csv(s.answers.fillna("."), key=list(s.key)),
    "digits": lambda s: write_csv(
        s.answers.map(to_digits).fillna("9"), key=s.key.map(to_digits), missing=9
    ),
    "background": lambda s: write_csv(
        s.answers.assign(region="north", total=s.scores.sum(axis=1), female=s.female),
        key=s.key,
        ignore="total,female",
    ),
    "key below header": lambda s: write_csv(add_key_row(s, "Answer key")),
    "key in last row": lambda s: write_csv(add_key_row(s, "Correct").iloc[np.r_[1:151, 0]]),
    "key above header": lambda s: write_lines(
        [",".join(["KEY", *s.key]), *s.answers.to_csv().split()]
    ),
    "mixed": lambda s: write_csv(mix_formats(s), key=s.key.drop(["Q5", "Q12"])),
    "mixed by position": lambda s: write_csv(mix_formats(s), key=list(s.key.drop(["Q5", "Q12"]))),
    "answer strings": lambda s: write_csv(join_responses(s.answers, " "), key=s.key),
    "score strings": lambda s: write_csv(join_responses(s.scores, "9"), missing=9),
    "fixed-width answers": lambda s: write_lines(
        (s.answers.index + join_responses(s.answers, " ")).str.rstrip(), key=s.key
    ),
    "fixed-width scores": lambda s: write_lines(s.scores.index + join_responses(s.scores, ".")),
    "fixed-width fields": lambda s: write_lines(
        s.scores.index + " F " + join_responses(s.scores, ".")
    ),
    "fixed-width positions": lambda s: write_lines(
        join_responses(s.scores, "x") + s.scores.index, strings="1-12", id="13-17", missing="x"
    ),
    "long answers": lambda s: write_csv(melt(s.answers), key=s.key),
    "long with keys": lambda s: write_csv(melt(s.answers).join(s.key.rename("key"), on="item")),
    "long without blanks": lambda s: write_csv(melt(s.scores).dropna()[::-1]),
    "Excel": lambda s: write_with(
        functools.partial(pd.DataFrame.to_excel, index=False), "exam.xlsx", add_key_row(s, "KEY")
    ),
    "gzip": lambda s: write_with(write_gzip, "exam.csv.gz", s.answers, key=s.key),
    "Parquet": lambda s: write_with(pd.DataFrame.to_parquet, "exam.parquet", s.scores),
    "R": lambda s: write_with(write_rds, "exam.rds", s.answers, key=s.key),
    "SPSS": lambda s: write_with(
        functools.partial(pyreadstat.write_sav, missing_ranges={item: [9] for item in ITEM_IDS}),
        "exam.sav",
        s.scores.fillna(9).astype(float),
    ),
    "Stata": lambda s: write_with(pyreadstat.write_dta, "exam.dta", s.scores.astype(float)),
    "SAS": lambda s: write_with(pyreadstat.write_xport, "exam.xpt", s.answers, key=s.key),
}


def compute_outcomes(exam, items):
    theta = score_exam(exam, items, method="EAP")["est.theta"].sort_index()
    statistics = analyze_items(exam).statistics.item.drop(columns="item")
    return statistics, theta, (theta >= 0).sum()


@functools.cache
def make_case(seed, omitted):
    sample = Sample(seed)
    scores = sample.scores.dropna(how="all").astype(float)
    scores = scores.fillna(0) if omitted == "wrong" else scores
    return sample, compute_outcomes(read_exam(scores, omitted=omitted), sample.items)


@pytest.mark.filterwarnings("ignore::pyirtq.DataWarning")
@pytest.mark.parametrize(("seed", "omitted"), [(1, "wrong"), (2, "skip")])
@pytest.mark.parametrize("form", FORMS)
def test_form_does_not_change_the_results(tmp_path, monkeypatch, form, seed, omitted):
    monkeypatch.chdir(tmp_path)
    sample, (expected_statistics, expected_theta, expected_pass_count) = make_case(seed, omitted)
    path, arguments = FORMS[form](sample)
    exam = read_exam(path, omitted=omitted, **arguments)
    statistics, theta, pass_count = compute_outcomes(exam, sample.items)
    pd.testing.assert_frame_equal(statistics, expected_statistics, check_exact=True)
    assert theta.to_dict() == pytest.approx(expected_theta.to_dict(), abs=1e-12)
    assert pass_count == expected_pass_count
    assert exam.omission_count == sample.scores.dropna(how="all").isna().sum().sum()
    assert len(exam.absent) == (0 if form == "long without blanks" else ABSENT_COUNT)
