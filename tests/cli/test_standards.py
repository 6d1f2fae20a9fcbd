"""`cuts --method angoff|bookmark`, and their results as `--cuts`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq.workflows.inputs import get_cut_scale, read_cuts


@pytest.fixture
def angoff(run_command, fit):
    """Write items.rds, and angoff.csv with two levels in two rounds."""
    pyirtq.write_rds(fit, "items.rds")
    index = pd.MultiIndex.from_product(
        [[1, 2], ["pass", "merit"], fit.par_est["id"]], names=["Round", "Level", "Item"]
    )
    means = np.tile(np.repeat([40, 70], 5), 2)[:, None]
    ratings = pd.DataFrame(means + np.random.default_rng(1).integers(-9, 9, (20, 3)), index)
    table = ratings.add_prefix("Rater").reset_index()
    table.to_csv("angoff.csv", index=False)
    return table


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "rds"])
def test_saved_angoff_cuts_are_abilities_or_are_refused(run_command, angoff, fit, suffix):
    line = f"cuts angoff.csv --method angoff --out cuts.{suffix}"
    assert "Note" not in run_command(f"{line} --items items.rds").err
    cuts = read_cuts(f"cuts.{suffix}")
    expected = pyirtq.compute_cuts_angoff(angoff, x=fit, item_id_col="Item").main_cuts()
    np.testing.assert_allclose(pyirtq.cut_impact(fit, cuts).cuts["theta"], expected)
    assert get_cut_scale(cuts, (100, 500)) == (1, 0)

    run_command(line)
    assert "raw scores" in run_command(f"report scores.csv --cuts cuts.{suffix}", status=2).err


def test_long_angoff_ratings_equal_wide_ones(run_command, angoff):
    long = angoff.melt(["Round", "Level", "Item"], var_name="Judge", value_name="Rating")
    long.to_csv("long.csv", index=False)
    options = "--method angoff --final-round 1 --levels pass,merit --out"
    run_command(f"cuts long.csv {options} long-cuts.csv")
    run_command(f"cuts angoff.csv {options} wide-cuts.csv")
    assert Path("long-cuts.csv").read_text() == Path("wide-cuts.csv").read_text()
    first_round = angoff.query("Round == 1 and Level == 'pass'").filter(like="Rater")
    assert pd.read_csv("long-cuts.csv").iloc[0, 0] == pytest.approx(first_round.sum().mean() / 100)


@pytest.mark.parametrize("items", ["items.rds --response-probability 0.5", "booklet.csv"])
def test_bookmark_cut_is_the_page_before_the_median(run_command, angoff, fit, items):
    booklet = pyirtq.compute_item_locations(fit)
    booklet.to_csv("booklet.csv", index=False)
    Path("pages.csv").write_text("Panelist,pass\nA,2\nB,3\nC,5\n")
    run_command(f"cuts pages.csv --method bookmark --items {items} --out cuts.csv --plot p.png")
    assert pd.read_csv("cuts.csv").iloc[0, 0] == pytest.approx(booklet["location"][1])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pages.csv --method bookmark", "need --items"),
        ("pages.csv", "set --method to bookmark"),
        ("angoff.csv", "need --method angoff"),
        ("angoff.csv --method bookmark --items items.rds", "a row per rater"),
        ("angoff.csv --method angoff --convention on", "--convention does not apply"),
        ("angoff.csv --method angoff --unrated 40", "--missing-ratings"),
        ("pages.csv --method bookmark --items items.rds", "'C'"),
    ],
)
def test_invalid_input_names_the_option_or_rater(run_command, angoff, line, expected):
    Path("pages.csv").write_text("rater,pass\nA,2\nB,3\nC,50\n")
    assert expected in run_command(f"cuts {line}", status=2).err


def test_edited_scale_of_a_cuts_file_is_checked(run_command, scores):
    line = "population scores.csv --cuts cuts.csv --scale 100,500"
    pd.DataFrame({"pass": [0.5], "cut_scale": "Ability "}).to_csv("cuts.csv", index=False)
    assert " 550 " in run_command(line).out
    pd.DataFrame({"pass": [0.5], "cut_scale": "logit"}).to_csv("cuts.csv", index=False)
    assert "cut_scale of cuts.csv has 'logit'" in run_command(line, status=2).err
