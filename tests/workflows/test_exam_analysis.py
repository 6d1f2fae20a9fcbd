"""`analyze_exam` and its report on simulated exams with known parameters."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pyirtq
from pyirtq import analyze_exam, read_exam
from pyirtq.reporting.report import build_report

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
LEVELS = ["fail", "pass"]


def simulate_scores(examinee_count, item_count, guessing=0.0, group_difference=0.0, seed=1):
    """Return 3PL scores without DIF, and a column "group"."""
    rng = np.random.default_rng(seed)
    slopes, difficulties = rng.uniform(0.9, 2, item_count), np.linspace(-1.5, 1.5, item_count)
    is_focal = np.arange(examinee_count) % 2
    theta = rng.normal(size=examinee_count) + group_difference * (0.5 - is_focal)
    probabilities = guessing + (1 - guessing) * expit(slopes * (theta[:, None] - difficulties))
    scores = pd.DataFrame(rng.binomial(1, probabilities)).add_prefix("q")
    return scores.assign(group=np.where(is_focal, "B", "A"))


def simulate_ratings(item_count, cut):
    rng = np.random.default_rng(2)
    perceived = np.linspace(-1.5, 1.5, item_count)[:, None] + rng.normal(0, 0.8, (item_count, 6))
    table = pd.DataFrame(np.where(perceived > cut, "pass", "fail")).add_prefix("Rater")
    item_ids = [f"q{index}" for index in range(item_count)]
    return pyirtq.read_ratings(table.assign(item=item_ids), levels=LEVELS)


def get_table(builder, title):
    elements = [element for section in builder.get_sections().values() for element in section]
    return next(element.rows for element in elements if element.title == title)


@pytest.mark.parametrize(
    ("examinee_count", "item_count", "guessing", "group_difference", "expected_model"),
    [
        (300, 15, 0, 0, "2PLM"),
        (3000, 30, 0, 1, "2PLM"),
        (600, 20, 0.25, 1, "3PLM"),
        (2000, 25, 0.25, 0, "3PLM"),
        (4000, 40, 0.2, 0.5, "3PLM"),
    ],
)
def test_generating_model_is_selected_and_few_items_are_flagged(
    examinee_count, item_count, guessing, group_difference, expected_model
):
    table = simulate_scores(examinee_count, item_count, guessing, group_difference)
    analysis = analyze_exam(read_exam(table, ignore="group"), group="group")
    assert analysis.model_choice.model == expected_model
    assert set(analysis.fit.par_est["model"]) == {expected_model}
    assert f"The model is {expected_model}, because" in build_report([analysis]).notes[0]
    assert (analysis.item_fit.fit_stat["p"] < 0.05).mean() <= 0.2
    assert analysis.dif["B"].dif_stat["ets_class"].eq("C").mean() <= 0.1


def test_explicit_model_is_not_replaced():
    exam = read_exam(simulate_scores(2000, 15, guessing=0.25), ignore="group")
    analysis = analyze_exam(exam, model="2PLM")
    assert analysis.model_choice is None
    assert set(analysis.fit.par_est["model"]) == {"2PLM"}


@pytest.mark.parametrize(
    ("examinee_count", "item_count", "cut", "omission_rate"),
    [(1500, 14, -0.4, 0), (300, 30, 0.6, 0), (800, 20, 0, 0.03)],
)
def test_headline_counts_examinees_at_raw_cut(examinee_count, item_count, cut, omission_rate):
    scores = simulate_scores(examinee_count, item_count).drop(columns="group")
    scores = scores.mask(np.random.default_rng(3).random(scores.shape) < omission_rate)
    ratings = simulate_ratings(item_count, cut)
    analysis = analyze_exam(read_exam(scores, omitted="skip"), ratings=ratings, model="2PLM")

    builder = build_report([analysis])
    raw_cut = analysis.impact.cuts["raw_cut"][0]
    count = (scores.sum(axis=1) >= raw_cut).sum()
    observed = f"{count:,} of {examinee_count:,} examinees ({count / examinee_count:.1%})"
    assert (
        f"{raw_cut} points, and {observed} reach it. Model-based"
        in builder.list_decisions()[0].finding
    )
    level_counts = get_table(builder, "Examinees per level")["Observed count"]
    assert level_counts.tolist() == [examinee_count - count, count]


def test_booklets_have_no_observed_count():
    scores = simulate_scores(600, 24).drop(columns="group").astype(float)
    scores.iloc[::2, :8] = scores.iloc[1::2, -8:] = np.nan
    exam = read_exam(scores, booklets=True)
    analysis = analyze_exam(exam, ratings=simulate_ratings(24, 0), model="2PLM")
    assert "Observed count" not in get_table(build_report([analysis]), "Who reaches each cut")


@pytest.mark.parametrize(("exclude", "item_count"), [(None, 30), ("Q09", 29)])
def test_miskeyed_item_stays_unless_excluded(exclude, item_count):
    example = pyirtq.load_example_exam()
    exam = read_exam(example.answers, key=example.key, exclude=exclude)
    ratings = pyirtq.read_ratings(example.ratings, levels="basic,pass,merit")
    analysis = analyze_exam(exam, ratings=ratings, model="2PLM")

    assert len(analysis.fit.par_est) == analysis.score_table["sum.score"].max() == item_count
    first_scores = analysis.score_table.groupby("level")["sum.score"].min()
    assert first_scores.tolist() == [0, *analysis.impact.cuts["raw_cut"]]
    decisions = build_report([analysis]).list_decisions()
    suspects = [decision.subject for decision in decisions if "looks wrong" in decision.finding]
    assert suspects == ([] if exclude else ["Item Q09"])


def test_report_repeats_warnings_of_reading_and_analysis():
    table = simulate_scores(200, 8).assign(id=[0, *range(199)])
    table["q0"] = 1 - table["q0"]
    notes = " ".join(build_report([analyze_exam(read_exam(table, ignore="group"))]).notes)
    assert "Column 'id' repeats" in notes
    assert notes.count("negative slope") == 1


def test_score_exam_matches_columns_by_name():
    scores = simulate_scores(200, 8).drop(columns="group")
    fit = pyirtq.calibrate_exam(read_exam(scores), D=1.702)
    actual = pyirtq.score_exam(read_exam(scores.iloc[:, ::-1]), fit, method="EAP")
    np.testing.assert_allclose(actual, pyirtq.est_score(fit, method="EAP"))
