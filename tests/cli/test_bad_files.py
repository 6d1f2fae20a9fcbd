"""The commands on files that are corrupt or exceed a limit."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pyirtq
from pyirtq.io import source
from pyirtq.io.tables import typed_tables
from tests.io.helpers import draw_corrupted

FILES = {
    "answers.csv": b"id,q1,q2,q3\nS1,A,B,C\nS2,A,A,C\nS3,B,B,\nS4,A,B,A\n",
    "key.csv": b"item,key\nq1,A\nq2,B\nq3,C\n",
    "items.csv": b"id,cats,model,par.1,par.2\nq1,2,2PLM,1,0\nq2,2,2PLM,1.5,1\nq3,2,1PLM,1,-1\n",
    "ratings.csv": pyirtq.load_rating_panel().to_csv(index=False).encode(),
}
SCORE_COMMAND = "score answers.csv --key key.csv --items items.csv"


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_corrupt_file_gives_output_or_error(run_command, name, data):
    for file, content in (FILES | {name: data.draw(draw_corrupted(FILES[name]))}).items():
        Path(file).write_bytes(content)
    result = run_command(
        "cuts ratings.csv" if name == "ratings.csv" else SCORE_COMMAND, status=None
    )
    assert result.out or "Error: " in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ctt padded.xlsx", "unpacks to"),
        ("ctt zeros.parquet", "limits"),
        ("report zeros.rds", "expands to"),
        ("cuts ratings.csv --method ordinal", "--unrated"),
        ("ctt huge.csv", "from 0 to 999"),
        ("calibrate high.csv --model GRM", "has the score 900"),
        ("ctt scores.csv --cats 1000000000", "at most"),
        ("score scores.csv --items nested.json", "is not what"),
    ],
)
def test_input_exceeding_a_limit_is_rejected(run_command, scores, monkeypatch, line, message):
    monkeypatch.setattr(source, "MIN_DECOMPRESSION_LIMIT", 0)
    monkeypatch.setattr(typed_tables, "BASE_CELL_LIMIT", 0)
    monkeypatch.setattr(typed_tables, "MAX_CELLS_PER_BYTE", 10)
    with zipfile.ZipFile("padded.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 25_000_000 if "padded" in line else b"")
    pd.DataFrame({"q": np.zeros(2**16, dtype=np.int8)}).to_parquet("zeros.parquet")
    Path("zeros.rds").write_bytes(gzip.compress(bytes(10**6)))
    pyirtq.load_rating_panel().replace({5: 10**9}).to_csv("ratings.csv", index=False)
    for name, score in (("huge.csv", 10**9), ("high.csv", 900)):
        scores.assign(q1=[score, *scores["q1"][1:]]).to_csv(name, index=False)
    Path("nested.json").write_text("[" * 10**5)
    assert message in run_command(line, status=2).err
