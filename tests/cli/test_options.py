"""Options and message formatting that all commands share."""

import inspect
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import pyirtq
from pyirtq.cli.app import app
from pyirtq.workflows import calibration


@pytest.mark.parametrize("directory", ["exports/group=A", "missing=9", "`key`/sep=;"])
def test_path_in_error_is_not_rewritten(run_command, scores, directory):
    path = f"{directory}/scores.csv"
    assert f"Error: {Path(path)} " in run_command("ctt", path, status=2).err
    Path(directory).mkdir(parents=True)
    scores.assign(id=[*range(79), "Mean"]).to_csv(path, index=False)
    error = run_command("ctt", path, status=2).err
    assert f"{Path(path)} has the summary row 'Mean'" in error


def test_file_named_like_an_option_is_not_rewritten(run_command):
    Path("key").write_text("q1,q1\n0,1\n1,1\n")
    assert "--key" not in run_command("ctt key", status=2).err


def test_argument_is_an_option_only_if_the_command_has_it(run_command, scores):
    shutil.copy("scores.csv", "r.rds")
    assert "--cats" in run_command("ctt scores.csv --cats two", status=2).err
    error = run_command("compare ctt scores.csv --saved r.rds --set cats=two", status=2).err
    assert "`cats`" in error


@pytest.mark.parametrize(
    "command", ["", "demo", "ctt", "cuts", "calibrate", "score", "link", "population", "report"]
)
def test_help_shows_flags_without_a_type(run_command, command):
    output = run_command(f"{command} --help").out
    assert "--r-defaults" in output
    assert "bool" not in output


@pytest.mark.parametrize(
    ("line", "r_defaults", "has_max_cycles"),
    [
        ("calibrate scores.csv", False, False),
        ("calibrate scores.csv --r-defaults", True, False),
        ("--r-defaults calibrate scores.csv", True, False),
        ("calibrate scores.csv --max-cycles 500", False, True),
    ],
)
def test_r_defaults_apply_only_on_request(
    run_command, scores, monkeypatch, line, r_defaults, has_max_cycles
):
    calls = []

    def record_call(**arguments):
        calls.append((pyirtq.get_config()["r_defaults"], "MaxE" in arguments))
        return pyirtq.est_irt(**arguments)

    monkeypatch.setattr(calibration, "est_irt", record_call)
    run_command(line)
    assert calls == [(r_defaults, has_max_cycles)]
    assert not pyirtq.get_config()["r_defaults"]


@pytest.mark.parametrize("command", ["ctt", "calibrate", "score", "population", "report"])
def test_command_has_every_option_of_read_exam(command):
    options = {option.name for option in get_command(app).commands[command].params}
    arguments = inspect.signature(pyirtq.read_exam).parameters.keys() - {"path", "group", "items"}
    assert arguments <= options


@pytest.mark.parametrize(
    ("command", "functions"),
    [
        ("ctt", ["analyze_items"]),
        ("cuts", ["read_ratings", "compute_cuts"]),
        ("calibrate", ["calibrate_exam"]),
        ("score", ["score_exam"]),
        ("link", ["link_forms"]),
        ("population", ["analyze_population"]),
        ("report", ["read_ratings", "analyze_exam"]),
    ],
)
def test_command_has_every_argument_of_its_functions(command, functions):
    options = {option.name for option in get_command(app).commands[command].params}
    for function in functions:
        _, *arguments = inspect.signature(getattr(pyirtq, function)).parameters
        assert set(arguments) - {"results", "verbose"} <= options


def test_encoding_applies_to_responses_and_key(run_command, scores):
    item_ids = [f"Задание{number}" for number in range(1, 6)]
    answers = scores.set_axis(item_ids, axis=1).map({0: "Ж", 1: "Д"}.get)
    answers.to_csv("t.csv", index=False, encoding="cp1251")
    pd.Series("Д", item_ids, name="key").to_csv("key.csv", encoding="cp1251")
    run_command("ctt t.csv --key key.csv --encoding cp1251 --out out.csv")
    statistics = pyirtq.read_table("out.csv")
    assert statistics["item"].tolist() == item_ids
    assert statistics["difficulty"].tolist() == pytest.approx(scores.mean().tolist(), abs=1e-3)
