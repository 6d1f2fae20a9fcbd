import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pyirtq
from pyirtq import InputError, report
from tools.browser import CHROMIUM, open_in_chromium

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")

MARKUP_ITEM_NAMES = {"Q09": "<b>", "Q15": "=1+1", "Q20": "<script>document.title='ran'</script>"}


@pytest.fixture(scope="module")
def results():
    exam = pyirtq.load_example_exam()
    answers, key = (
        exam.answers.rename(columns=MARKUP_ITEM_NAMES),
        exam.key.rename(MARKUP_ITEM_NAMES),
    )
    scoring = pyirtq.score_resp(answers, key)
    retained = scoring.scored.drop(columns="<b>")
    fit = pyirtq.est_irt(data=retained, model="2PLM", item_id=retained.columns)
    ratings = exam.ratings.assign(est=np.linspace(-2, 2, 30))
    cuts = pyirtq.computeCutsIDMMAPT(ratings, rating_levels=["basic", "pass", "merit"])
    intervals = pyirtq.cut_intervals(cuts, n_boot=200, seed=1)
    return {
        "scoring": scoring,
        "analysis": pyirtq.ctt(scoring.scored, item_id=answers.columns),
        "key": pyirtq.check_key(answers, key),
        "fit": fit,
        "sx2": pyirtq.sx2_fit(fit),
        "dif": pyirtq.rdif(fit, group=exam.group, focal_name="B", alpha=0.001),
        "cuts": cuts,
        "intervals": intervals,
        "impact": pyirtq.cut_impact(fit, intervals),
    }


@pytest.fixture(scope="module")
def page(results, tmp_path_factory):
    return report(
        *results.values(),
        path=tmp_path_factory.mktemp("report") / "all.html",
        title="<i>",
        notes=["<b>old"],
    )


def read_headings(page):
    return re.findall("<h2>(.*)</h2>", page.read_text(encoding="utf-8"))


def read_decisions(page):
    sheet = pd.read_excel(page.with_suffix(".xlsx"), "Needs a decision", engine="calamine")
    return dict(zip(sheet["Subject"], sheet["Finding"], strict=True))


def test_decisions_list_cuts_and_simulated_defects(page, results):
    assert read_headings(page)[0] == "Needs a decision"
    findings = read_decisions(page)
    first = next(iter(findings.values()))
    assert f"{results['intervals']['lower'][0]:.3f}" in first
    assert f"{results['impact'].cuts['raw_cut'][0]} points" in first
    assert "looks wrong" in findings["Item <b>"]
    assert "discrimination too low" in findings["Item =1+1"].lower()
    assert "DIF" in findings[f"Item {MARKUP_ITEM_NAMES['Q20']}"]


def test_page_is_self_contained_and_escapes_text(page):
    html = page.read_text(encoding="utf-8")
    assert not re.search("<(b|i|script|link)[ >]", html)
    assert "&lt;b&gt;" in html
    assert set(re.findall(r'(?:src|href)="(data:|#|[^"]*)', html)) == {"data:", "#"}


def test_workbook_has_unrounded_tables_and_no_formula(page, results):
    workbook = openpyxl.load_workbook(page.with_suffix(".xlsx"))
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert workbook["Item parameters"]["C2"].value == pytest.approx(
        results["fit"].par_est["par.1"][0], 1e-14
    )
    assert len(workbook.sheetnames) == page.read_text(encoding="utf-8").count("<table>") + len(
        ["Notes"]
    )


def test_only_sections_with_results_appear(tmp_path):
    page = report(pyirtq.ctt(pyirtq.load_lsat6()), path=tmp_path / "r.html")
    assert read_headings(page) == [
        "Needs a decision",
        "Reliability",
        "Item statistics",
        "Versions and inputs",
    ]
    assert "Nothing in these results needs a decision" in page.read_text(encoding="utf-8")


def test_every_result_type_has_a_section(results, tmp_path):
    fit, scores = results["fit"], results["fit"].data
    theta = pyirtq.est_score(fit, method="EAP")["est.theta"]
    booklets = scores.astype(float)
    booklets.iloc[:600, :8] = booklets.iloc[600:, -8:] = np.nan
    ids = fit.par_est["id"]
    pyirtq.write_rds(fit, tmp_path / "fit.rds")
    page = report(
        pyirtq.ctt_by_booklet(booklets),
        pyirtq.sx2_by_booklet(fit.par_est, booklets),
        pyirtq.alpha_interval(results["analysis"]),
        pyirtq.ctt_distr(scores),
        pyirtq.est_item(fit.par_est, scores, theta),
        pyirtq.est_mg(
            data=[scores[:600], scores[600:]], model="1PLM", item_id=[ids, ids], free_group=2
        ),
        pyirtq.irtfit(fit, theta),
        pyirtq.pcd2(fit.par_est, scores, crit_val=0.002),
        pyirtq.link(fit.par_est, fit.par_est),
        pyirtq.cac_rud(fit.par_est, [0], theta),
        pyirtq.score_table(fit, method="EAP.SUM", cuts=[0], scale=(100, 500)),
        pyirtq.rater_influence(results["cuts"]),
        results["intervals"],
        pyirtq.compare(fit, tmp_path / "fit.rds"),
        path=tmp_path / "r.html",
    )
    assert set(read_headings(page)) >= {
        *("Cut scores", "Impact", "Score table", "Reliability", "Item statistics", "Calibration"),
        *("Item fit", "Item drift", "Linking", "Comparison with R"),
    }


@pytest.mark.parametrize(
    "method", ["computeCutsIDM", "computeCutsIDMMAPT", "computeCutsIDMOrdinal"]
)
def test_missing_cut_is_listed_as_decision(method, tmp_path):
    cuts = getattr(pyirtq, method)(pyirtq.load_rating_panel(), boundaries=[2.5, 7.5])
    assert "no cut" in list(read_decisions(report(cuts, path=tmp_path / "r.html")).values())[1]


def test_unrelated_workbook_is_not_overwritten(results, tmp_path):
    answers = tmp_path / "answers.xlsx"
    pyirtq.load_lsat6().to_excel(answers)
    before = answers.read_bytes()
    with pytest.raises(InputError, match="is no report"):
        report(results["sx2"], path=tmp_path / "answers.html")
    assert answers.read_bytes() == before
    assert list(tmp_path.iterdir()) == [answers]


def test_an_earlier_report_is_replaced(results, tmp_path):
    report(results["sx2"], path=tmp_path / "r.html")
    assert "Item fit" not in read_headings(report(results["analysis"], path=tmp_path / "r.html"))


@pytest.mark.parametrize(
    ("results", "name", "cause"),
    [
        ((), "r.html", "nothing to report"),
        (([1],), "r.html", "Result 1 is a list"),
        ((), "r.pdf", "html"),
    ],
)
def test_invalid_input_writes_no_file(results, name, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        report(*results, path=tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.browser
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_browser_renders_names_as_text_and_prints_page(page, tmp_path):
    dom = open_in_chromium(page, "--dump-dom")
    assert "<title>&lt;i&gt;</title>" in dom
    assert "<td>&lt;b&gt;</td>" in dom
    assert "<b>" not in dom
    open_in_chromium(page, f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 3 <= (tmp_path / "report.pdf").read_bytes().count(b"/Type /Page\n") <= 15


def test_items_with_the_same_findings_share_a_row(tmp_path):
    scores = pyirtq.load_lsat6().assign(**{"item.6": 0, "item.7": 0})
    analysis = pyirtq.ctt(scores, item_id=scores.columns, cats=[2] * 7)
    assert read_decisions(report(analysis, path=tmp_path / "r.html")) == {
        "item.6, item.7": "Nobody scored a point."
    }


def test_easy_items_are_named_so_and_need_no_decision(tmp_path):
    page = report(pyirtq.ctt(pyirtq.load_lsat6(), crit_p=[0.1, 0.8]), path=tmp_path / "r.html")
    html = page.read_text("utf-8")
    assert "very easy" in html
    assert "difficulty too high" not in html
    assert not read_decisions(page)


def test_page_has_level_names_and_no_note_above_the_decisions(page):
    html = page.read_text("utf-8")
    assert "cut_basic_pass" not in html
    assert "<td>merit</td>" in html
    assert "separation" not in html.partition("<h2>")[0]
