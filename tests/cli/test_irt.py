import numpy as np
import pandas as pd
import pytest

import pyirtq


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "rds"])
def test_saved_calibration_preserves_scaling_constant(run_command, scores, fit, suffix):
    run_command(f"calibrate scores.csv --D 1.702 --out items.{suffix}")
    ids = [f"={n}" for n in range(len(scores))]
    scores.iloc[:, ::-1].assign(who=ids, age=9).to_csv("new.csv", index=False)

    result = run_command(
        f"score new.csv --items items.{suffix} --id who --method eap --out out.csv"
    )

    actual = pd.read_csv("out.csv", index_col="who")
    np.testing.assert_allclose(actual, pyirtq.est_score(fit, method="EAP"), atol=1e-10)
    assert actual.index[0] == "'=0"
    assert "D = 1.702" in result.out
    assert "'age'" in result.err
    assert "1.702" in run_command(f"score scores.csv --items items.{suffix} --D 1", status=2).err


def test_mixed_format_requires_polytomous_model(run_command, scores):
    scores.assign(q1=scores["q1"] + scores["q2"]).drop(columns="q2").to_csv("t.csv", index=False)
    assert "--model 1PLM,GRM" in run_command("calibrate t.csv --model 1plm", status=2).err
    assert (
        "Warning"
        in run_command("calibrate t.csv --model GPCM,1PLM --max-cycles 2 --out out.csv").err
    )
    assert pd.read_csv("out.csv")["model"].tolist() == ["GPCM", "1PLM", "1PLM", "1PLM"]


def test_rasch_model_has_unit_slopes_and_a_free_variance(run_command, scores):
    table = scores.assign(q1=scores["q1"] + scores["q2"]).drop(columns="q2")
    table.to_csv("t.csv", index=False)
    run_command("calibrate t.csv --model Rasch --out out.csv")
    expected = pyirtq.est_irt(
        data=table, model=["GPCM"] + ["1PLM"] * 3, cats=[3, 2, 2, 2], estimate_variance=True
    )
    actual = pd.read_csv("out.csv")
    assert actual["par.1"].eq(1).all()
    np.testing.assert_allclose(actual["par.2"], expected.par_est["par.2"])
    np.testing.assert_allclose(actual["ability.sd"], expected.group_par["sigma"].iloc[0], atol=1e-3)


def test_items_are_matched_by_all_names_or_by_none(run_command, scores, fit):
    fit.par_est.to_csv("items.csv")
    scores.add_prefix("x").to_csv("other.csv", index=False)
    scores.rename(columns={"q2": "q7"}).to_csv("partly.csv", index=False)
    assert "by position" in run_command("score other.csv --items items.csv --method EAP.SUM").err
    assert (
        "no column for item 'q2'" in run_command("score partly.csv --items items.csv", status=2).err
    )
    assert "need id, cats" in run_command("score other.csv --items scores.csv", status=2).err
    assert (
        "is an input"
        in run_command("score other.csv --items items.csv --out items.csv", status=2).err
    )


@pytest.mark.parametrize("name", ["id", None])
def test_consecutive_ids_are_preserved(run_command, scores, fit, name):
    fit.par_est.to_csv("items.csv", index=False)
    scores.set_axis(pd.RangeIndex(1001, 1081, name=name)).to_csv("t.csv")
    out = run_command("score t.csv --items items.csv --out out.csv").out
    assert out.splitlines()[4].split()[0] == "1001"
    assert pd.read_csv("out.csv").iloc[:, 0].tolist() == list(range(1001, 1081))
