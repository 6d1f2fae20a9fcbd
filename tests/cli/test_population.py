from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyirtq

_COMMAND = "population survey.csv --booklets --id pupil --group region --covariates ses"
_DESIGN = "--weight weight --zone zone --half half"


@pytest.fixture
def survey(tmp_path):
    """Write survey.csv: 1,500 pupils in three booklets, with region 2 ahead by 0.6 logits."""
    rng = np.random.default_rng(1)
    rows = np.arange(1500)
    school = rows // 25
    table = pd.DataFrame(
        {
            "pupil": [f"P{row}" for row in rows],
            "region": 1 + school % 4 // 2,
            "ses": rng.normal(size=1500),
            "weight": rng.integers(20, 40, 1500),
            "zone": school // 2,
            "half": school % 2,
        }
    )
    theta = rng.normal(0.6 * table["region"] - 0.9 + 0.3 * table["ses"], 0.9)
    is_correct = rng.logistic(size=(1500, 18)) < theta[:, None] - np.linspace(-2, 2, 18)
    scores = pd.DataFrame(is_correct, dtype=float).add_prefix("M")
    table = table.join(scores.mask(rows[:, None] % 3 == np.arange(18) % 3))
    table.to_csv(tmp_path / "survey.csv", index=False)
    return table


def test_saved_values_reproduce_the_shares_and_the_true_gap(run_command, survey):
    options = "--cuts 450,550 --scale 100,500 --values values.csv --out shares.csv --plot p.png"
    run_command(f"{_COMMAND} {_DESIGN} {options}")

    values = pd.read_csv("values.csv")
    expected = pyirtq.population_shares(
        [450, 550],
        values,
        values.filter(like="PV").columns,
        weight_col="weight",
        population_col="region",
        jk2={"PSU": "zone", "repInd": "half"},
    )
    actual = pd.read_csv("shares.csv")
    np.testing.assert_allclose(
        actual[["percentage", "se"]], expected.percentages[["percentage", "se"]]
    )
    assert values["pupil"].tolist() == survey["pupil"].tolist()
    gap = expected.differences.iloc[0]
    assert abs(gap["difference"] - 60) < 2 * gap["se"] < 20


def test_command_equals_python_and_ignores_the_sum_of_the_weights(run_command, survey):
    run_command(f"{_COMMAND} {_DESIGN} --cuts 0 --out shares.csv")

    columns = {"covariates": "ses", "weight": "weight", "zone": "zone", "half": "half"}
    table = survey.assign(weight=survey["weight"] / 7)
    exam = pyirtq.read_exam(table, id="pupil", ignore=["region", *columns.values()], booklets=True)
    analysis = pyirtq.analyze_population(exam, cuts=[0], group="region", **columns)

    expected = analysis.shares.percentages[["percentage", "se"]]
    np.testing.assert_allclose(pd.read_csv("shares.csv")[["percentage", "se"]], expected, 1e-6)
    assert list(analysis.regression.coefficients.index) == ["(Intercept)", "region[2]", "ses"]


def test_saved_analysis_keeps_its_notes_and_plots(run_command, survey):
    survey.assign(town="x").to_csv("survey.csv", index=False)
    run_command(f"{_COMMAND} {_DESIGN} --cuts 0 --n-draws 1 --out result.rds")
    result = pyirtq.read_r("result.rds")
    assert "'town'" in str(result.notes[0])
    assert result.files == [Path("survey.csv")]
    assert "Latent regression on 1,500 examinees" in str(result)
    np.testing.assert_allclose(
        result.plot().population_percentages["percentage"], result.shares.percentages["percentage"]
    )


def test_replicate_weights_equal_their_jackknife_zones(run_command, survey):
    factors = {
        f"R{zone}": np.where(survey["zone"] == zone, 2 * survey["half"], 1) for zone in range(30)
    }
    survey.join(pd.DataFrame(factors).mul(survey["weight"], axis=0)).to_csv(
        "survey.csv", index=False
    )
    run_command(f"{_COMMAND} {_DESIGN} --cuts 0 --ignore R? --ignore R?? --out zones.csv")
    design = "--weight weight --replicate-weights r?,r?? --replicate-method JK2 --ignore zone,half"
    run_command(f"{_COMMAND} {design} --cuts 0 --out replicates.csv")
    pd.testing.assert_frame_equal(pd.read_csv("replicates.csv"), pd.read_csv("zones.csv"))


def test_known_items_replace_the_calibration(run_command, survey):
    ids = list(survey.filter(like="M"))
    parameters = {"a": [1] * 18, "b": np.linspace(-2, 2, 18) + 1}
    pyirtq.shape_df(parameters, item_id=ids, cats=2, model="2PLM").to_csv("items.csv", index=False)
    run_command(f"{_COMMAND} --cuts 1 --items items.csv --values values.csv")
    assert pd.read_csv("values.csv")["PV1"].mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (_DESIGN, "--cuts is required"),
        (f"{_DESIGN} --cuts 500", "as --scale"),
        (f"{_DESIGN} --cuts cuts.rds", "cuts.rds"),
        (f"{_DESIGN} --cuts 0,high", "give numbers between commas"),
        (f"{_DESIGN} --cuts 0 --categorical sex", "--categorical 'sex' names no column"),
        ("--cuts 0 --zone zone --half weight --ignore half", "Column 'weight' of the table has"),
        ("--cuts 0 --zone zone --ignore weight,half", "both --zone and --half"),
        ("--cuts 0 --weight ses --ignore weight,zone,half", "--weight 'ses' is '-"),
        (f"{_DESIGN} --cuts 0 --out values.csv", "two names"),
    ],
)
def test_invalid_input_names_the_option_and_writes_nothing(
    run_command, survey, tmp_path, options, expected
):
    assert expected in run_command(f"{_COMMAND} {options} --values values.csv", status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["survey.csv"]


def test_polytomous_items_default_to_the_gpcm(scores):
    exam = pyirtq.read_exam(scores.assign(q1=scores["q1"] + scores["q2"]).drop(columns="q2"))
    models = pyirtq.analyze_population(exam, cuts=[0]).par_est["model"]
    assert models.tolist() == ["GPCM", "2PLM", "2PLM", "2PLM"]
