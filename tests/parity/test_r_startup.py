"""How the R child process is found and started."""

import pytest

from pyirtq.rbridge.session import RSession, RUnavailableError, parse_version


@pytest.fixture
def session(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("R_PROFILE_USER", raising=False)
    session = RSession()
    yield session
    session.close()


@pytest.mark.r
def test_profile_runs_non_interactively_and_workspace_is_not_restored(r, session, tmp_path):
    r.call("function(path) { restored <- 1; save(restored, file = path) }", tmp_path / ".RData")
    (tmp_path / ".Rprofile").write_text(
        'if (interactive()) while (readline("Continue? ") != "y") NULL\n'
        'answer <- c(readline("Name? "), readLines("stdin"), readLines(stdin()))\n'
        'menu(c("a", "b"))\n'
    )
    session.start(timeout=60)
    assert session.call("function() ls(globalenv())") == "answer"
    assert session.call("interactive") is False


@pytest.mark.r
def test_endless_profile_raises_timeout_error(session, tmp_path):
    (tmp_path / ".Rprofile").write_text('while (readline("Continue? ") != "y") Sys.sleep(0.1)\n')
    with pytest.raises(TimeoutError, match="time_limit"):
        session.start(timeout=2)


def test_old_r_is_rejected_with_the_minimum_version(tmp_path, monkeypatch):
    pytest.importorskip("rpy2")
    (base_package := tmp_path / "library" / "base").mkdir(parents=True)
    (base_package / "DESCRIPTION").write_text("Package: base\nVersion: 4.2.2\n")
    monkeypatch.setenv("R_HOME", str(tmp_path))
    with pytest.raises(RUnavailableError, match=r"R 4\.2\.2 .* Install R 4\.5 or later"):
        RSession()


def test_version_is_parsed_without_its_note():
    assert parse_version("1.0.18-2: from commit 49") == (1, 0, 18, 2)
