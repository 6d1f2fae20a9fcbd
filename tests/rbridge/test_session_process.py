import os
import select
import subprocess
import sys

import pytest

from pyirtq.rbridge.decode import from_r
from pyirtq.rbridge.session import RError, RSession, RUnavailableError


def test_missing_r_error_has_installation_advice(monkeypatch):
    monkeypatch.delenv("R_HOME", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RUnavailableError, match=r"Install R.*rpy2"):
        RSession()


@pytest.mark.r
class TestLiveSession:
    def test_warnings_and_errors_are_reported(self, r):
        reply = r.run('function() { warning("careful"); cat("noise"); 1 }')
        assert (reply.warnings, from_r(reply.value)) == (("careful",), 1)
        with pytest.raises(RError, match="no good"):
            r.call('function() stop("no good")')

    def test_a_missing_package_is_named(self, r):
        with pytest.raises(RUnavailableError, match=r"install\.packages"):
            r.require("notInstalledAnywhere")

    def test_session_restarts_after_a_crash(self):
        session = RSession()
        with pytest.raises(RUnavailableError, match="ended unexpectedly"):
            session.call("function() tools::pskill(Sys.getpid(), tools::SIGKILL)")
        assert session.call("sum", [1, 2]) == 3
        session.close()

    def test_sigint_terminates_an_endless_call(self):
        # A signal reaches only a main thread, which a test runner need not give us.
        program = """if True:
            import os, signal
            from pyirtq.rbridge.session import RSession

            signal.signal(signal.SIGINT, signal.default_int_handler)
            session = RSession()
            child = session.call("Sys.getpid")
            try:
                session.call("function(p) { tools::pskill(p, 2); repeat {} }", os.getpid())
            except KeyboardInterrupt:
                print(session.call("Sys.getpid") != child, flush=True)
                os.kill(child, 0)
        """
        command = [sys.executable, "-c", program]
        process = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert process.stdout == "True\n"
        assert "ProcessLookupError" in process.stderr

    def test_child_has_its_own_process_group(self, r):
        assert os.getpgid(r.call("Sys.getpid")) != os.getpgid(0)

    def test_endless_call_exits_with_its_parent(self, tmp_path):
        os.mkfifo(pipe := tmp_path / "held by R")
        endless_code = "function(pipe) { held <- file(pipe, 'w', raw = TRUE); repeat {} }"
        program = f"import sys, {RSession.__module__} as s; s.RSession().call(*sys.argv[1:])"
        command = [sys.executable, "-c", program, endless_code, pipe]
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        with subprocess.Popen(command, env=environment) as python, pipe.open() as reader:
            python.kill()
            is_closed, _, _ = select.select([reader], [], [], 30)
        assert is_closed
