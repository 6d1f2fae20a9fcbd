from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq.cli.app import main


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    """Return a function that runs a command in `tmp_path` and asserts its exit `status`."""
    monkeypatch.chdir(tmp_path)

    def run_command(line, *extra_arguments, status=0):
        with pytest.raises(SystemExit) as exit_info:
            main([*line.split(), *extra_arguments])
        out, err = capsys.readouterr()
        assert status in (None, exit_info.value.code or 0), err
        assert "A fault in pyirtq" not in err
        return SimpleNamespace(out=out, err=err)

    return run_command


@pytest.fixture
def scores(tmp_path):
    """Write scores.csv with 80 examinees on the items q1 to q5, and return its table."""
    rng = np.random.default_rng(4)
    is_correct = rng.normal(size=(80, 1)) + rng.normal(size=(80, 5)) > 0
    table = pd.DataFrame(is_correct.astype(int), columns=[f"q{n}" for n in range(1, 6)])
    table.to_csv(tmp_path / "scores.csv", index=False)
    return table


@pytest.fixture
def fit(scores):
    return pyirtq.est_irt(data=scores, D=1.702, model="2PLM", cats=2, item_id=list(scores))
