from pathlib import Path

import pytest

import pyirtq


def test_compare_saved_results(run_command, scores):
    pyirtq.write_rds(pyirtq.ctt(scores), "r.rds")
    pyirtq.write_rds(pyirtq.ctt(scores[1:]), "other.rds")
    run_command("compare r.rds r.rds --out out.html --out out.xlsx --out out.json --out out.rds")
    assert "alpha" in Path("out.html").read_text()
    run_command("compare other.rds r.rds", status=1)
    assert "is an input" in run_command("compare other.rds r.rds --out r.rds", status=2).err


def test_compare_call_with_saved_result(run_command, scores):
    pyirtq.write_rds(pyirtq.ctt(scores, correct=True, crit_p=[0.2, 0.8]), "r.rds")
    run_command("compare ctt scores.csv --saved r.rds --set correct=TRUE --set crit.p=0.2,0.8")
    run_command("compare ctt scores.csv --saved r.rds", status=1)
    assert "--set" in run_command("compare ctt scores.csv --saved r.rds --set typo=1", status=2).err
    assert "est_irt" in run_command("compare est_itr scores.csv", status=2).err


@pytest.mark.r("irtQ")
def test_compare_call_with_live_r(run_command, scores, fit):
    fit.par_est.to_csv("items.csv", index=False)
    out = run_command(
        "compare est_score scores.csv --set x=@items.csv --set method=EAP --cuts 0"
    ).out
    assert "irtQ" in out


@pytest.mark.r("irtQ")
def test_compare_script(run_command):
    Path("analysis.R").write_text("irtQ::drm(0, a = 1, b = 0, g = 0)")
    outputs = " ".join(
        f"--out out.{suffix}" for suffix in ("py", "html", "xlsx", "json", "csv", "rds")
    )
    assert "1 agree" in run_command(f"compare analysis.R {outputs}").out
    assert "drm(theta=0, a=1, b=0, g=0)" in Path("out.py").read_text()


@pytest.mark.r
def test_failing_script_exits_with_status_1(run_command):
    Path("analysis.R").write_text("stop('no data')")
    assert "no data" in run_command("compare analysis.R", status=1).out


def test_arguments_that_do_not_fit_the_subject_are_errors(run_command):
    assert "--cuts" in run_command("compare analysis.R --cuts 0", status=2).err
    assert "FILE is required" in run_command("compare ctt", status=2).err
