"""flexMIRT is commercial and for Windows only, so a shell script stands in for it."""

import os

import pytest

from pyirtq import InputError, run_flexmirt
from pyirtq.io.vendors import flexmirt_run
from tests.io.helpers import write_file

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")


@pytest.fixture
def install_stub(tmp_path, monkeypatch):
    monkeypatch.setattr(flexmirt_run.platform, "system", lambda: "Windows")
    monkeypatch.setattr(flexmirt_run, "PROGRAM_FILES", tmp_path)

    def install_stub(name="flexMIRT 3.6", script='echo "$1" > "$2.out"; echo running'):
        (tmp_path / name).mkdir()
        write_file(tmp_path / name, f"#!/bin/sh\n{script}\n", "WinFlexMIRT.exe").chmod(0o755)
        return tmp_path / name

    return install_stub


@pytest.fixture
def syntax(tmp_path):
    return write_file(tmp_path, "<Project>", "form a & b.flexmirt")


@pytest.mark.parametrize("show_output", [False, True])
def test_each_file_is_run(install_stub, syntax, tmp_path, capfd, show_output):
    install_stub()
    run_flexmirt([syntax, str(write_file(tmp_path, "<Project>", "c.flexmirt"))], None, show_output)
    assert [file.read_text() for file in tmp_path.glob("*.out")] == ["-r\n"] * 2
    assert capfd.readouterr().out == "running\n" * 2 * show_output


def test_of_several_installations_one_must_be_named(install_stub, syntax, tmp_path):
    install_stub("flexMIRT3")
    newer = install_stub()
    with pytest.raises(InputError, match=r"'flexMIRT3'.*dir_flex"):
        run_flexmirt(syntax)
    run_flexmirt(syntax, newer)
    assert len(list(tmp_path.glob("*.out"))) == 1


def test_nothing_runs_if_a_file_is_missing(install_stub, syntax, tmp_path):
    with pytest.raises(InputError, match="can't be read"):
        run_flexmirt([syntax, tmp_path / "typo.flexmirt"], install_stub())
    assert not list(tmp_path.glob("*.out"))


@pytest.mark.parametrize(("script", "message"), [("exit 3", "status 3"), ("exec sleep 9", "took")])
def test_failed_run_is_reported(install_stub, syntax, script, message):
    with pytest.raises(InputError, match=message):
        run_flexmirt(syntax, install_stub(script=script), timeout=0.2 * (message == "took"))


def test_other_systems_are_refused(syntax):
    with pytest.raises(InputError, match="Windows only"):
        run_flexmirt(syntax)
