"""The shell half of docs/year-two.md; tests/test_docs.py runs the Python half."""

import re
from pathlib import Path

import pandas as pd
import pytest

import pyirtq
from pyirtq.cli import report

_PAGE = Path(__file__).parents[2] / "docs" / "year-two.md"


def find_first_block(language):
    return re.search(rf"^```{language}\n(.*?)^```", _PAGE.read_text("utf-8"), re.M | re.S)[1]


def test_commands_recover_the_pass_rate_of_a_stronger_cohort(run_command, monkeypatch):
    example, analyses, write_report = {}, [], report.write_report
    exec(find_first_block("python"), example)

    def record_analysis(analysis, *arguments):
        analyses.append(analysis)
        write_report(analysis, *arguments)

    monkeypatch.setattr(report, "write_report", record_analysis)
    lines = find_first_block("sh").splitlines()
    for line in lines:
        run_command(line.removeprefix("pyirtq "))

    [cut] = analyses[0].impact.cuts.itertuples()
    assert cut.theta == pytest.approx(-0.3, abs=0.05)
    assert cut.share_reaching == pytest.approx(example["true_pass_rate"], abs=0.02)
    passed_mask = pd.read_csv("year2.csv").sum(axis="columns") >= cut.raw_cut
    assert passed_mask.mean() == pytest.approx(example["true_pass_rate"], abs=0.03)
    assert "Q30" in Path("year2.html").read_text("utf-8")
    assert analyses[0].drift.anchors.query("removed")["id"].tolist() == ["Q30"]
    assert pyirtq.read_items("items2.csv")["id"].tolist() == list(example["ids"][24:])
