"""`calibrate --anchors`, `link` and `report --anchors --cuts`."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import pyirtq

_IDS = [f"q{number}" for number in range(1, 17)]


@pytest.fixture
def year_two(tmp_path):
    """Write new.csv for a cohort with the mean 0.5, and bank.csv with q1 to q10; q3 is easier."""
    rng = np.random.default_rng(2)
    b = np.tile(np.linspace(-1, 1.5, 8), 2)
    bank = pyirtq.shape_df({"a": [1.0] * 16, "b": b}, item_id=_IDS, cats=2, model="1PLM")
    bank.loc[10:, "id"] = [f"retired{number}" for number in range(6)]
    bank.iloc[::-1].assign(D=1.702).to_csv(tmp_path / "bank.csv", index=False)
    theta = rng.normal(0.5, 1, 2000)
    logits = 1.702 * (theta[:, None] - b + 0.8 * (np.arange(16) == 2))
    scores = pd.DataFrame(rng.logistic(size=(2000, 16)) < logits, columns=_IDS).astype(int)
    scores.to_csv(tmp_path / "new.csv", index=False)
    return SimpleNamespace(scores=scores, b=b, theta=theta)


def test_anchors_are_fixed_unless_they_drifted(run_command, year_two):
    result = run_command("calibrate new.csv --anchors bank.csv --out items.csv --out fit.rds")

    items = pd.read_csv("items.csv")
    assert "1 of 10 anchors have drifted" in result.err
    assert "Removed from the link: q3" in result.out
    assert items["id"].tolist() == _IDS
    assert (items[["par.1", "D"]] == [1, 1.702]).all(axis=None)
    is_fixed = np.isclose(items["par.2"], year_two.b, rtol=0, atol=1e-12)
    assert items["id"][is_fixed].tolist() == [name for name in _IDS[:10] if name != "q3"]
    np.testing.assert_allclose(items["par.2"], year_two.b - 0.8 * (items["id"] == "q3"), atol=0.1)
    fit = pyirtq.read_r("fit.rds")
    assert fit.group_par.iloc[0, 0] == pytest.approx(0.5, abs=0.07)
    assert fit.drift.anchors.query("removed")["id"].tolist() == ["q3"]


def test_encoding_applies_to_the_bank(run_command, year_two):
    bank = pd.read_csv("bank.csv")
    bank.assign(id="Ж" + bank["id"]).to_csv("bank.csv", index=False, encoding="cp1251")
    year_two.scores.add_prefix("Ж").to_csv("new.csv", index=False, encoding="cp1251")
    assert "'Жq3'" in run_command("calibrate new.csv --anchors bank.csv --encoding cp1251").err


@pytest.mark.parametrize("bank", ["items.csv", "items.json"])
def test_encoding_does_not_apply_to_a_bank_written_by_calibrate(run_command, year_two, bank):
    year_two.scores.add_prefix("Ж").to_csv("new.csv", index=False, encoding="cp1251")
    run_command(f"calibrate new.csv --encoding cp1251 --out {bank}")
    run_command(f"calibrate new.csv --anchors {bank} --encoding cp1251 --out fit.rds")
    anchor_ids = pyirtq.read_r("fit.rds").drift.anchors["id"]
    assert anchor_ids.tolist() == list("Ж" + year_two.scores.columns)


def test_new_polytomous_item_defaults_to_the_gpcm(run_command, year_two):
    scores = year_two.scores.assign(q15=lambda table: table["q15"] + table.pop("q16"))
    scores.to_csv("new.csv", index=False)
    run_command("calibrate new.csv --anchors bank.csv --out items.csv")
    assert pd.read_csv("items.csv")["model"].tolist() == ["1PLM"] * 14 + ["GPCM"]


def test_score_states_the_prior_that_it_uses(run_command, year_two):
    run_command("calibrate new.csv --anchors bank.csv --out items.csv")
    line = "score new.csv --items items.csv"
    assert "mean 0 and SD 1\n" in run_command(f"{line} --method EAP --r-defaults").out
    assert "--prior does not apply" in run_command(f"{line} --prior 1,1", status=2).err


@pytest.mark.parametrize("has_anchors", [False, True])
def test_population_warns_of_saved_cuts_without_anchors(run_command, year_two, has_anchors):
    pd.DataFrame({"cut": [0.0]}).to_csv("cuts.csv", index=False)
    line = "population new.csv --cuts cuts.csv" + " --anchors bank.csv" * has_anchors
    assert ("another cohort" in run_command(line).err) != has_anchors


def test_saved_fit_of_another_form_gives_no_observed_pass_rate(year_two):
    fit = pyirtq.calibrate_exam(pyirtq.read_exam(year_two.scores.head(500).iloc[:, :10]))
    exam = pyirtq.read_exam(year_two.scores.iloc[:, 6:])
    analysis = pyirtq.analyze_exam(exam, results=[fit], model="none", cuts=[0])
    assert analysis.score_counts is None
    assert "other items" in str(analysis.notes[-1])


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
@pytest.mark.parametrize(("bank_difficulty", "is_fixed"), [(0.0, False), (-5.0, True)])
def test_anchor_that_everybody_solves_does_not_move_the_scale(
    year_two, tmp_path, bank_difficulty, is_fixed
):
    bank = pyirtq.read_items(tmp_path / "bank.csv")
    bank.loc[bank["id"] == "q3", "par.2"] = bank_difficulty
    exam = pyirtq.read_exam(year_two.scores.assign(q3=1))
    fit = pyirtq.calibrate_exam(exam, anchors=bank, accelerate=True)
    assert (3 in fit.fix_loc) == is_fixed
    assert fit.group_par.iloc[0, 0] == pytest.approx(year_two.theta.mean(), abs=0.04)


def test_saved_fit_supplies_its_ability_distribution_as_prior(run_command, year_two):
    names = [f"fit.{suffix}" for suffix in ("rds", "csv", "xlsx", "json")]
    run_command(f"calibrate new.csv --anchors bank.csv --out {' --out '.join(names)}")
    fit = pyirtq.read_r("fit.rds")
    expected = pyirtq.est_score(fit, method="EAP")
    assert expected["est.theta"].mean() == pytest.approx(year_two.theta.mean(), abs=0.03)
    for name in names:
        output = run_command(f"score new.csv --items {name} --method EAP --out theta.csv").out
        np.testing.assert_allclose(pd.read_csv("theta.csv"), expected, atol=1e-10)
        assert f"prior with mean {fit.group_par.iloc[0, 0]:.3f}" in output


def test_table_of_several_calibrations_has_no_ability_distribution():
    table = pd.DataFrame({"id": ["a", "b"], "a": 1.0, "b": 0.0, "ability.sd": 2.0})
    assert pyirtq.read_items(table.assign(**{"ability.mean": 1})).attrs["ability_moments"] == [1, 2]
    assert not pyirtq.read_items(table.assign(**{"ability.mean": [1, 0]})).attrs


def test_polytomous_anchor_keeps_its_model_and_ids_match_in_any_case(year_two):
    scores = year_two.scores.assign(q1=lambda table: table["q1"] + table.pop("q9"))
    bank = pyirtq.calibrate_exam(pyirtq.read_exam(scores.iloc[:1000, :8]), model="2PLM,GRM")
    exam = pyirtq.read_exam(scores.iloc[1000:].rename(columns=str.upper))
    fit = pyirtq.calibrate_exam(exam, anchors=bank, model="1PLM")
    assert fit.par_est["model"].tolist() == ["GRM"] + ["2PLM"] * 7 + ["1PLM"] * 7
    assert fit.par_est["par.2"][0] == bank.par_est["par.2"][0]


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        (_IDS[10:], "", "--anchors has none of the exam's items"),
        (_IDS[8:], "", "--anchors shares only 'q9', 'q10'"),
        (_IDS, "--D 1", "--D 1.702"),
    ],
)
def test_unusable_bank_is_refused(run_command, year_two, columns, options, expected):
    year_two.scores[columns].to_csv("t.csv", index=False)
    assert expected in run_command(f"calibrate t.csv --anchors bank.csv {options}", status=2).err


def test_link_equals_python_and_saves_items_with_their_scaling_constant(run_command, year_two):
    run_command("calibrate new.csv --D 1.702 --model 1PLM --out new.rds")
    run_command("link new.rds bank.csv --purify --out t.csv --out t.rds --rescaled items.csv")

    bank = pyirtq.read_items("bank.csv")
    expected = pyirtq.link(pyirtq.read_r("new.rds"), bank, purify=True)
    np.testing.assert_allclose([expected.A, expected.B], [1, 0.5], atol=0.07)
    conversion = pd.read_csv("t.csv")
    for column, equate in (
        ("true.score", pyirtq.equate_true_score),
        ("observed.score", pyirtq.equate_observed_score),
    ):
        np.testing.assert_allclose(conversion[column], equate(expected, bank)["equated.score"])
    items = pyirtq.read_items("items.csv")
    np.testing.assert_allclose(items["par.2"], expected.rescaled["par.2"])
    assert items.attrs["D"] == 1.702
    assert pyirtq.read_r("t.rds").link.B == expected.B


def test_whole_weights_equal_repeated_rows(run_command, scores):
    scores.value_counts().reset_index(name="n").to_csv("patterns.csv", index=False)
    run_command("calibrate patterns.csv --weight N --accelerate --out weighted.csv")
    run_command("calibrate scores.csv --accelerate --out items.csv")
    pd.testing.assert_frame_equal(pd.read_csv("weighted.csv"), pd.read_csv("items.csv"), rtol=1e-4)
