"""What the report puts under "Needs a decision", on simulated exams with known defects."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pyirtq
from pyirtq.io.assessment import exam_layouts
from pyirtq.reporting.report import build_report
from pyirtq.responses import sparse

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")


def simulate_exam(examinee_count, item_count, guessing=0.0, seed=1, group_count=2):
    """Return scores that fit the 3PL model, and groups whose abilities differ by 0.5."""
    rng = np.random.default_rng(seed)
    slopes, difficulties = rng.lognormal(0.1, 0.3, item_count), rng.normal(0, 1.1, item_count)
    codes = np.arange(examinee_count) % group_count
    theta = rng.normal(size=examinee_count) + 0.5 * (codes == 0) - 0.25
    probabilities = guessing + (1 - guessing) * expit(slopes * (theta[:, None] - difficulties))
    scores = pd.DataFrame(rng.binomial(1, probabilities)).add_prefix("q")
    return scores, np.array(list("ABCDEF"))[codes]


def analyze(scores, groups, booklets=False, **options):
    exam = pyirtq.read_exam(scores.assign(group=groups), group="group", booklets=booklets)
    return pyirtq.analyze_exam(exam, **options)


def get_item_findings(*results):
    return {
        item: decision.finding
        for decision in build_report(results).list_decisions()
        if decision.subject.startswith("Item")
        for item in decision.subject.split(" ", 1)[1].split(", ")
    }


def get_table(builder, title):
    elements = (element for section in builder.get_sections().values() for element in section)
    return next(element.rows for element in elements if element.title == title)


@pytest.mark.parametrize(
    ("examinee_count", "item_count", "guessing", "group_count", "exam_count"),
    [(60, 20, 0, 2, 5), (300, 20, 0.2, 5, 4), (2000, 12, 0.2, 2, 4), (30_000, 20, 0.2, 2, 1)],
)
def test_clean_exam_lists_at_most_one_item_in_twenty(
    examinee_count, item_count, guessing, group_count, exam_count
):
    flagged_count = 0
    for seed in range(exam_count):
        analysis = analyze(*simulate_exam(examinee_count, item_count, guessing, seed, group_count))
        flagged_count += len(get_item_findings(analysis))
    assert flagged_count <= exam_count * item_count / 20


def test_significance_alone_lists_no_item():
    scores, groups = simulate_exam(20_000, 12)
    rng = np.random.default_rng(2)
    scores.loc[(groups == "B") & (rng.random(len(scores)) < 0.06), "q0"] = 0
    scores.loc[(groups == "B") & (rng.random(len(scores)) < 0.5), "q1"] = 0
    fit = pyirtq.est_irt(data=scores, model="2PLM", item_id=scores.columns)
    dif = pyirtq.rdif(fit, group=groups, focal_name="B")
    assert dif.item_tests()["flagged"].sum() > 2
    findings = get_item_findings(fit, pyirtq.sx2_fit(fit), dif)
    assert findings == {"q1": "DIF by RDIF(RS): favours the reference group."}


def test_material_defects_are_listed():
    scores, groups = simulate_exam(3000, 25, seed=3)
    rng = np.random.default_rng(4)
    scores.loc[(groups == "A") & (rng.random(3000) < 0.4), "q0"] = 0
    scores["q1"] = scores["q1"].where(rng.random(3000) < 0.4, scores["q2"])
    total = scores.sum(axis=1)
    scores["q3"] = (abs(total - total.median()) < total.std() * 0.7).astype(int)
    findings = get_item_findings(analyze(scores, groups, model="2PLM"))
    assert findings.keys() == {"q0", "q1", "q2", "q3"}
    assert "favours B over A" in findings["q0"]
    assert "on q2" in findings["q1"]
    assert "misfit" in findings["q3"]


def test_pass_rates_by_group_are_counts_of_the_file():
    scores, groups = simulate_exam(900, 15, group_count=3)
    groups = np.where(np.arange(900) < 30, None, groups)
    analysis = analyze(scores, groups, model="2PLM", cuts=[-0.5, 1], levels="low,mid,top")
    rates = get_table(build_report([analysis]), "Pass rates by group").set_index("Group")
    is_top = scores.sum(axis=1) >= analysis.impact.cuts["raw_cut"][1]
    expected = is_top.groupby(pd.Series(groups).fillna("(no group)")).sum()
    assert rates["top or above"].to_dict() == expected.to_dict()
    assert rates["Examinees"].sum() == 900


def test_booklets_get_estimated_percentages_by_group():
    scores, groups = simulate_exam(2000, 24)
    scores = scores.astype(float)
    scores.iloc[:1000, :8] = scores.iloc[1000:, -8:] = np.nan
    analysis = analyze(scores, groups, True, model="2PLM", cuts=[0], levels="fail,pass")
    table = get_table(build_report([analysis]), "Percentage per level")
    passing = table[table["Level"] == "pass"].set_index("Group")["%"]
    assert passing.to_dict() == pytest.approx({"A": 59.9, "B": 40.1}, abs=4)


def test_dif_needs_no_calibration():
    analysis = analyze(*simulate_exam(400, 10, group_count=3), model="none")
    assert {result.focal: result.reference for result in analysis.dif.values()} == {
        "B": "A",
        "C": "A",
    }
    assert not analysis.warnings


@pytest.mark.parametrize(("rated_count", "has_pass_rate"), [(10, True), (9, False)])
def test_raw_angoff_cut_has_a_pass_rate_on_the_rated_form_only(rated_count, has_pass_rate):
    scores, groups = simulate_exam(400, 10)
    ratings = pd.DataFrame({"Rater1": [0.5] * rated_count, "Rater2": 0.58})
    cuts = pyirtq.compute_cuts_angoff(ratings, levels="pass")
    analysis = analyze(scores, groups, model="none", results=[cuts])
    decision = build_report([analysis]).list_decisions()[0]
    assert decision.subject == "Cut for pass (Angoff)"
    expected = f"6 points, and {(scores.sum(axis=1) >= 6).sum()} of 400 examinees"
    assert (expected in decision.finding) == has_pass_rate


def test_constant_item_is_not_called_misfit():
    scores, groups = simulate_exam(600, 12)
    assert not get_item_findings(analyze(scores.assign(q0=1), groups, model="2PLM"))


def test_saved_analysis_keeps_levels_notes_and_decisions(tmp_path):
    analysis = analyze(*simulate_exam(300, 10), model="2PLM", cuts=[0], levels="fail,pass")
    pyirtq.write_rds({"analysis": analysis, "year": 2026}, tmp_path / "saved.rds")
    saved = pyirtq.read_r(tmp_path / "saved.rds")["analysis"]
    actual, expected = (
        build_report([pyirtq.analyze_exam(results=[saved])]),
        build_report([analysis]),
    )
    assert actual.list_decisions() == expected.list_decisions()
    assert actual.notes == expected.notes


def test_sparse_file_is_reported_without_summed_scores(monkeypatch, tmp_path):
    monkeypatch.setattr(exam_layouts, "_MAX_DENSE_CELLS", 0)
    monkeypatch.setattr(sparse, "_MAX_EXPANDED_SIZE", 0)
    scores, groups = simulate_exam(900, 30)
    answers = scores.assign(person=scores.index, group=groups).melt(
        ["person", "group"], var_name="item", value_name="response"
    )
    exam = pyirtq.read_exam(answers.sample(frac=0.2, random_state=1), group="group")
    assert exam.long is not None
    analysis = pyirtq.analyze_exam(exam, cuts=[0], model="1PLM")
    headings = build_report([analysis]).get_sections().keys()
    assert headings >= {"Population results", "Differential item functioning", "Item fit"}
    assert "Score distribution" not in headings
    assert "Wright map" in pyirtq.report(analysis, path=tmp_path / "r.html").read_text("utf-8")
