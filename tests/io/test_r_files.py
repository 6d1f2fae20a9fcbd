import gzip
import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyirtq
from pyirtq import DataWarning, InputError, read_r, write_rds
from pyirtq.parity.comparer import Rules, compare_values
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.serialization import serialize
from pyirtq.rbridge.values import make_named_list

HEADER = serialize(to_r(None))[:-4]
LIST = struct.pack(">i", 19)
TABLE = pd.DataFrame({"id": ["007", "Müller", None], "score": [1.5, np.nan, 3]})


@pytest.fixture(scope="module")
def fit():
    return pyirtq.est_irt(data=pyirtq.load_lsat6(), D=1.702, model="2PLM")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "saved.rds"


def test_table_reads_back_equal(file):
    write_rds(TABLE, file)
    pd.testing.assert_frame_equal(read_r(file), TABLE)


def test_saved_fit_is_restored(file, fit):
    write_rds(fit, file)
    restored = read_r(file)
    assert type(restored) is type(fit)
    assert str(restored.summary()) == str(fit.summary())
    pd.testing.assert_frame_equal(pyirtq.est_score(restored), pyirtq.est_score(fit))
    with pytest.raises(InputError, match=r"D=1\.702"):
        pyirtq.est_score(restored.par_est, pyirtq.load_lsat6(), D=1)


@pytest.mark.parametrize(
    "method", ["computeCutsIDM", "computeCutsIDMMAPT", "computeCutsIDMOrdinal"]
)
@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
def test_saved_cuts_print_and_plot_again(file, method):
    cuts = getattr(pyirtq, method)(pyirtq.load_rating_panel())
    write_rds(cuts, file)
    restored = read_r(file)
    assert str(restored.summary()) == str(cuts.summary())
    assert len(restored.plot().layers) == len(cuts.plot().layers)


def test_failed_write_keeps_the_old_file(file):
    write_rds(TABLE, file)
    with pytest.raises(InputError):
        write_rds({"a": object()}, file)
    assert read_r(file).shape == TABLE.shape
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id,score\n1,2\n", "not in R's binary format"),
        (serialize(to_r(TABLE))[:-9], "truncated"),
        (serialize(to_r(np.ones(9)))[:-16], "truncated"),
        (serialize(to_r(None)), "holds no data"),
        (gzip.compress(bytes(10**7)) * 30, "expands to over"),
        (HEADER + LIST + struct.pack(">i", 10**9), "list elements"),
        (HEADER + (LIST + struct.pack(">i", 1)) * 5000, "nest deeper"),
    ],
    ids=["csv", "truncated", "short vector", "null", "expanding", "wide", "deep"],
)
def test_unreadable_content_raises_with_the_cause(file, content, cause):
    file.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_r(file)


@given(changes=st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), max_size=4))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_file_gives_a_value_or_an_input_error(tmp_path_factory, changes):
    raw = bytearray(serialize(to_r({"table": TABLE, "matrix": np.eye(2), "flag": [True, None]})))
    for index, byte in changes:
        raw[index % len(raw)] = byte
    file = tmp_path_factory.getbasetemp() / "damaged.rds"
    file.write_bytes(raw)
    try:
        assert read_r(file) is not None
    except InputError as error:
        message = str(error)
    else:
        return
    assert file.name in message


@pytest.mark.r
class TestFilesThatRWrote:
    @pytest.mark.parametrize("compress", ["gzip", "bzip2", "xz", False])
    def test_workspace_gives_all_its_objects(self, r, file, compress):
        save = """function(file, compress) {
          table <- data.frame(
            down = 3:1, id = as.character(c(7, NA, 1e5)), day = as.Date("2024-02-29") + 0:2,
            level = factor(c("low", "high", "low"), c("low", "mid", "high")),
            name = iconv(c("\\u00c4", "b", "c"), "UTF-8", "latin1")
          )
          nested <- list(a = list(b = 1:3), bytes = as.raw(1:3))
          code <- function() stop("ran")
          save(table, nested, code, file = file, compress = compress)
        }"""
        r.call(save, file, compress)
        with pytest.warns(DataWarning, match="'code'"):
            objects = read_r(file)
        table = objects["table"]
        assert table["down"].tolist() == [3, 2, 1]
        assert table["id"].fillna("none").tolist() == ["7", "none", "1e+05"]
        assert table["day"][1] == pd.Timestamp("2024-03-01")
        assert list(table["level"].cat.categories) == ["low", "mid", "high"]
        assert table["name"][0] == "Ä"
        assert objects["nested"]["a"]["b"].tolist() == [1, 2, 3]

    def test_result_that_holds_a_glm_opens_without_it(self, r, file):
        save = """function(file) {
          fit <- (function(rows) glm(am ~ wt, binomial, rows))(mtcars)
          saveRDS(list(cut = 3, model = fit), file)
        }"""
        r.call(save, file)
        assert read_r(file) == {"cut": 3, "model": None}

    @pytest.mark.parametrize(
        "other",
        [
            "base::Reduce",
            "stats::glm.fit",
            "compiler::cmpfun(function(x) { for (i in x) y <- i ~ i; switch(x, a = , b = 2) })",
            "list2env(list(a = 1:3), parent = asNamespace('stats'))",
            "(function(lazy, ...) environment())(1 + 2, 3)",
            "methods::getClass('numeric')",
            "methods::new('externalptr')",
            "c(sum, `if`, expression(a, 1), 1i)",
        ],
    )
    def test_data_after_an_opaque_object_are_read(self, r, file, other):
        r.call(f"function(file) saveRDS(list(x = {other}, y = c(x = 1.5)), file)", file)
        assert read_r(file)["y"].to_dict() == {"x": 1.5}

    def test_altrep_vectors_are_expanded(self, r, file):
        save = """function(file) saveRDS(list(
          sort(c(b = 2.5, a = 1)), as.numeric(2:4), as.character(c(NA, 5L)), quote(f(x, n = -1))
        ), file)"""
        r.call(save, file)
        wrapped, sequence, deferred, call = read_r(file)
        assert list(wrapped.items()) == [("a", 1), ("b", 2.5)]
        assert (sequence.tolist(), deferred.tolist()) == ([2, 3, 4], [None, "5"])
        assert call == "f(x, n = -1)"

    def test_workspace_may_hold_thousands_of_objects(self, r, file):
        save = """function(file) {
          objects <- list2env(setNames(as.list(1:3000), paste0("x", 1:3000)))
          save(list = ls(objects), envir = objects, file = file)
        }"""
        r.call(save, file)
        assert sum(read_r(file).values()) == 3000 * 3001 // 2

    def test_sequence_beyond_the_limit_is_refused(self, r, file):
        r.call("function(file) saveRDS(1:2e9, file)", file)
        with pytest.raises(InputError, match="sequences expand"):
            read_r(file)


@pytest.mark.r("irtQ")
@pytest.mark.parametrize("use", ["est_score(x, method = 'EAP')", "sx2_fit(x)$fit_stat"])
def test_irtq_accepts_a_saved_fit(r, file, fit, use):
    write_rds(fit, file)
    code = f"function(file) {{ x <- readRDS(file); print(irtQ::summary(x)); irtQ::{use} }}"
    reply = r.run(code, file)
    assert reply.error is None
    python_result = (
        pyirtq.sx2_fit(fit).fit_stat if "sx2" in use else pyirtq.est_score(fit, method="EAP")
    )
    assert all(finding.agrees for finding in compare_values(python_result, reply.value, Rules()))


@pytest.mark.r("eatPrep")
@pytest.mark.parametrize("method", ["computeCutsIDM", "computeCutsIDMMAPT"])
def test_eatprep_accepts_saved_cuts(r, file, method):
    cuts = getattr(pyirtq, method)(pyirtq.load_rating_panel())
    write_rds(cuts, file)
    report = r.call("function(file) capture.output(print(summary(readRDS(file))))", file)
    assert report[0] == str(cuts.summary()).splitlines()[0]
    assert any(f"{cuts.cuts_summary['cut12'].item():.1f}"[:-1] in line for line in report)


def test_attrs_of_a_table_survive_saving(tmp_path):
    table = pd.DataFrame({"a": [1.0]})
    table.attrs = {"D": np.float64(1.702), "rule": "text", "ids": ["x"], "other": object()}
    write_rds(table, tmp_path / "table.rds")
    assert read_r(tmp_path / "table.rds").attrs == {"D": 1.702, "rule": "text", "ids": ["x"]}


def test_list_that_lacks_the_components_of_its_class_is_read_as_a_dict(tmp_path):
    write_rds(make_named_list({"niter": to_r(3)}, "est_irt"), tmp_path / "list.rds")
    assert read_r(tmp_path / "list.rds") == {"niter": 3}
