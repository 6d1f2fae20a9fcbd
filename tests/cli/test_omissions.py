"""One omission rule per run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyirtq


@pytest.fixture
def omitted(run_command, scores, fit):
    """Write the same exam as scored.csv and keyed.csv, with 9 for 16 omissions; return its mask."""
    omitted_mask = np.eye(80, 5, dtype=bool)[np.arange(80) % 25] & (np.arange(80) < 76)[:, None]
    scores.mask(omitted_mask, 9).to_csv("scored.csv", index=False)
    scores.map({0: "B", 1: "A"}.get).mask(omitted_mask, "9").to_csv("keyed.csv", index=False)
    Path("key.csv").write_text("AAAAA")
    pyirtq.write_rds(fit, "items.rds")
    return omitted_mask


@pytest.mark.parametrize("command", ["score --items items.rds", "report", "population --cuts 0"])
def test_decisions_on_scores_with_omissions_need_a_rule(run_command, omitted, command):
    before = set(Path().iterdir())
    error = run_command(f"{command} scored.csv --missing 9", status=2).err
    assert "16 omitted response(s)" in error
    assert "--omitted wrong" in error
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize("command", ["ctt", "calibrate", "score --items items.rds"])
@pytest.mark.parametrize(("rule", "replacement"), [("wrong", 0), ("skip", np.nan)])
def test_rule_gives_equal_results_for_keyed_and_scored_files(
    run_command, scores, omitted, command, rule, replacement
):
    scores.mask(omitted, replacement).to_csv("expected.csv", index=False)
    tables = []
    for file in ("expected.csv", "scored.csv --missing 9", "keyed.csv --missing 9 --key key.csv"):
        run_command(f"{command} {file} --omitted {rule} --out out.csv")
        tables.append(pd.read_csv("out.csv"))
    pd.testing.assert_frame_equal(tables[1], tables[0])
    pd.testing.assert_frame_equal(tables[2], tables[0])


@pytest.mark.parametrize(
    ("file", "expected"),
    [("scored.csv", "are treated as missing"), ("keyed.csv --key key.csv", "score 0")],
)
def test_default_rule_is_stated_with_the_count(run_command, omitted, file, expected):
    error = run_command(f"calibrate {file} --missing 9").err
    assert f"16 omitted response(s) {expected}" in error


def test_summed_score_method_cannot_skip_omissions(run_command, omitted):
    line = "score scored.csv --missing 9 --omitted skip --items items.rds --method eap.sum"
    assert "counts as wrong" in run_command(line, status=2).err


@pytest.mark.filterwarnings("ignore::pyirtq.DataWarning")
def test_skipped_omission_is_not_wrong_within_a_booklet():
    table = pyirtq.load_lsat6().astype(float)
    table.iloc[0::2, 0] = table.iloc[1::2, 4] = None
    table.iloc[-30:, 2] = 9
    exam = pyirtq.read_exam(table, missing=9, booklets=True, omitted="skip")
    actual = pyirtq.analyze_items(exam).statistics.item["difficulty"]
    np.testing.assert_allclose(actual, table.iloc[:-30].mean(), atol=5e-4)


@pytest.fixture
def booklets(run_command):
    """Write booklets.csv, with 40 empty cells inside its two booklets; return it with 0 in them."""
    rng = np.random.default_rng(2)
    table = pd.DataFrame(1.0 * (rng.normal(size=(400, 1)) + rng.normal(size=(400, 12)) > 0))
    table = table.add_prefix("q")
    table.iloc[0::2, :4] = table.iloc[1::2, 8:] = None
    omitted_mask = np.zeros(table.shape, dtype=bool)
    omitted_mask[np.arange(40), 4 + np.arange(40) % 3] = True
    table.mask(omitted_mask).to_csv("booklets.csv", index=False)
    return table.mask(omitted_mask, 0)


@pytest.mark.parametrize("command", ["ctt", "calibrate"])
def test_empty_cell_inside_a_booklet_is_an_omission(run_command, booklets, command):
    booklets.to_csv("zeros.csv", index=False)
    run_command(f"{command} zeros.csv --booklets --out expected.csv")
    error = run_command(f"{command} booklets.csv --booklets --omitted wrong --out actual.csv").err
    assert "40 omitted response(s) score 0" in error
    pd.testing.assert_frame_equal(pd.read_csv("actual.csv"), pd.read_csv("expected.csv"))


def test_omissions_inside_booklets_need_a_rule_or_state_the_default(run_command, booklets):
    assert "40 omitted" in run_command("report booklets.csv --booklets", status=2).err
    assert "40 omitted response(s) score 0" in run_command("ctt booklets.csv --booklets").err


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
def test_randomly_assigned_items_are_never_omissions():
    rng = np.random.default_rng(3)
    table = pd.DataFrame(1.0 * (rng.normal(size=(300, 1)) + rng.normal(size=(300, 20)) > 0))
    table = table.add_prefix("q").mask(rng.random(table.shape).argsort() < 8)
    exam = pyirtq.read_exam(table, booklets=True, omitted="wrong")
    assert exam.omission_count == 0
    analysis = pyirtq.analyze_exam(exam, model="1PLM")
    assert analysis.item_analysis is None
    assert analysis.fit.ncase == 300
