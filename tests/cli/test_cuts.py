from pathlib import Path

import numpy as np
import pytest

import pyirtq

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
PANEL = pyirtq.load_rating_panel()
LABELS = dict(enumerate(["1a", "1b", "2", "3", "4"], start=1))


def assert_cuts(expected):
    np.testing.assert_allclose(pyirtq.read_table("out.csv"), expected["cuts_summary"])


@pytest.mark.parametrize(
    ("method", "function"),
    [
        ("mapt", "computeCutsIDMMAPT"),
        ("moving-average", "computeCutsIDM"),
        ("ordinal", "computeCutsIDMOrdinal"),
    ],
)
def test_method_option_selects_cut_function(run_command, method, function):
    PANEL.rename(columns=str.upper).to_csv("t.csv", sep=";", decimal=",", index=False)
    run_command(
        f"cuts t.csv --method {method} --out out.csv --out out.xlsx --out out.json --out out.rds"
    )
    expected = getattr(pyirtq, function)(PANEL)
    assert_cuts(expected)
    assert type(pyirtq.read_r("out.rds")) is type(expected)


@pytest.mark.parametrize(
    ("names", "options"),
    [(("Rater", "Rating"), ""), (("who", "mark"), "--rater WHO --rating Mark")],
)
def test_long_ratings_with_level_labels(run_command, names, options):
    long = PANEL.melt(["item", "est"], var_name=names[0], value_name=names[1])
    long.assign(**{names[1]: long[names[1]].map(LABELS).str.upper()}).to_csv("t.csv", index=False)
    run_command(f"cuts t.csv --levels 1a,1b,2,3,4 --out out.csv {options}")
    assert_cuts(pyirtq.computeCutsIDMMAPT(PANEL))


@pytest.mark.parametrize("code", [9, "x"])
def test_custom_columns_boundaries_and_missing_code(run_command, code):
    table = PANEL.assign(Rater1=[code, *PANEL["Rater1"][1:]])
    table.set_axis(["Task", "RP67", "Ann", "Bo"], axis=1).to_csv("t.csv", index=False)
    assert "--est" in run_command("cuts t.csv --raters ann,bo", status=2).err
    assert "--raters" in run_command("cuts t.csv --est rp67", status=2).err
    options = f"--item task --raters ann,bo --boundaries 2.5,3.5 --missing {code} --out out.csv"
    run_command(f"cuts t.csv --est rp67 {options}")
    with_missing = PANEL.assign(Rater1=[np.nan, *PANEL["Rater1"][1:]])
    assert_cuts(pyirtq.computeCutsIDMMAPT(with_missing, [2.5, 3.5]))


def test_error_names_non_numeric_difficulty(run_command):
    table = PANEL.assign(est=[f"{n},5" for n in range(14)] + ["ca. 15"])
    table.to_csv("t.csv", sep=";", index=False)
    assert "'ca. 15' in column 'est', row 15" in run_command("cuts t.csv", status=2).err


def test_mean_column_is_not_a_rater(run_command):
    PANEL.assign(**{"Rater mean": 3}).to_csv("t.csv", index=False)
    assert "'Rater mean'" in run_command("cuts t.csv --out out.csv").err
    assert_cuts(pyirtq.computeCutsIDMMAPT(PANEL))


def test_plot_option_saves_svg(run_command):
    PANEL.to_csv("t.csv", index=False)
    assert "MAPT" in run_command("cuts t.csv --plot cuts.svg").out
    assert "<svg" in Path("cuts.svg").read_text()
