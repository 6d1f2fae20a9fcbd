"""R's types in both directions, checked with files of R itself and with pyreadr."""

import datetime

import numpy as np
import pandas as pd
import pytest

from pyirtq import DataWarning, read_r, read_table, write_rds
from tests.io.helpers import FIELD_FILES

DATES = pd.DataFrame(
    {
        "day": pd.to_datetime(["2024-02-29", None, "1950-01-01"]),
        "time": pd.to_datetime(["2024-02-29 09:30:00.25", None, "2024-07-01 00:00:00.00"]),
    }
).assign(zoned=lambda table: table["time"].dt.tz_localize("Europe/Berlin"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.rds"


@pytest.fixture
def read_expression(r, path):
    def read(expression):
        r.call(f"function(path) saveRDS({expression}, path)", path)
        return read_r(path)

    return read


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("native_encoding.rds", "Größe", [0, 0, 1]),
        ("zstd.rds", "q1", [1, 0, 1]),
        ("integer_row_names.rds", "index", [101, 205, 307]),
        ("integer_text_ids.rds", "id", ["99999", "100000", "100001"]),
        ("scaled_column.rds", "z", [-1, 0, 1]),
    ],
)
def test_field_files(name, column, expected):
    assert read_r(FIELD_FILES / name).reset_index()[column].tolist() == expected


@pytest.mark.parametrize(
    "table",
    [
        DATES,
        pd.DataFrame({"id": [2**53 + 1, -(2**62)], "optional": pd.array([2**53 + 1, None])}),
        *(pd.DataFrame({"x": 1.5}, index) for index in ([307, 5], [1, 2, 3], [0, 2], [7])),
    ],
)
def test_table_round_trip(path, table):
    write_rds(table, path)
    pd.testing.assert_frame_equal(read_r(path), table)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pyreadr")
def test_pyreadr_reads_written_table(path):
    pyreadr = pytest.importorskip("pyreadr")
    table = pd.DataFrame(
        {
            "id": ["007", "Müller", "王"],
            "count": [1, -2, 3],
            "score": [1 / 3, np.nan, -np.inf],
            "passed": [True, False, True],
            "level": pd.Categorical(["low", "high", "low"]),
            "day": [datetime.date(2024, 2, day) for day in (1, 2, 29)],
        },
        index=["a", "b", "c"],
    )
    write_rds(table, path)
    actual = pyreadr.read_r(path)[None]
    pd.testing.assert_frame_equal(actual.astype(object), table.astype(object), check_names=False)


@pytest.mark.r
def test_r_reads_a_file_of_several_compression_chunks(r, path):
    write_rds(values := np.arange(2_500_000) % 7, path)
    assert r.call("function(path) sum(readRDS(path))", path) == values.sum() == read_r(path).sum()


@pytest.mark.r
def test_r_reads_dates_and_row_names(r, path):
    write_rds(DATES.set_axis([101, 205, 307]), path)
    describe = """function(path) with(x <- readRDS(path), c(
      class(day), format(day[1]), format(time[1]), format(zoned[3], "%H %Z"), is.na(time[2]),
      typeof(attr(x, "row.names")), rownames(x)[2]
    ))"""
    expected = ["Date", "2024-02-29", "2024-02-29 09:30:00", "00 CEST", "TRUE", "integer", "205"]
    assert r.call(describe, path).tolist() == expected


@pytest.mark.r
@pytest.mark.parametrize("converter", ["as.POSIXct", "as.POSIXlt"])
@pytest.mark.parametrize("zone", ["America/New_York", "UTC", ""])
def test_times_keep_their_zone(read_expression, converter, zone):
    times = f'{converter}(c("2024-07-01 09:30:05", NA), tz = "{zone}")'
    table = read_expression(f"{{x <- data.frame(q = 1:2); x$time <- {times}; x}}")
    expected = pd.Timestamp("2024-07-01 09:30:05", tz=zone if "/" in zone else None)
    assert table["time"].tolist() == [expected, pd.NaT]
    assert str(read_expression(f"{times}[1]")) == str(expected)


@pytest.mark.r("bit64")
def test_integer64_is_exact(read_expression):
    table = read_expression('data.frame(id = bit64::as.integer64(c("9007199254740993", NA, "-1")))')
    assert table["id"].tolist() == [2**53 + 1, pd.NA, -1]


@pytest.mark.r
def test_matrix_and_frame_columns_are_flattened(read_expression):
    table = read_expression("""{
      x <- data.frame(q = 1:2)
      x$m <- cbind(a = 3:4, b = 5:6); x$u <- diag(2); x$f <- data.frame(k = c("A", "B"))
      x$named <- cbind(z = c(a = 7, b = 8)); x$l <- list(a = 1, b = "t"); x
    }""")
    assert list(table) == ["q", "m.a", "m.b", "u.1", "u.2", "f.k", "named", "l"]
    assert table.iloc[1].tolist() == [2, 4, 6, 0, 1, "B", 8, "t"]


@pytest.mark.r
def test_as_character_follows_type_and_scipen(read_expression):
    strings = read_expression("""{
      previous <- options(scipen = 999); fixed <- as.character(1e5); options(previous)
      list(as.character(100000L), as.character(1e5), fixed)
    }""")
    assert strings == ["100000", "1e+05", "100000"]


@pytest.mark.r("haven")
def test_declared_missing_codes_are_missing(read_expression, path):
    read_expression("""data.frame(
      q = haven::labelled_spss(c(1, 9, 98), na_values = 9, na_range = c(97, Inf)),
      i = haven::labelled_spss(c(1L, 9L, 0L), na_values = 9L),
      s = haven::labelled_spss(c("A", "X", "B"), na_values = "X")
    )""")
    assert read_table(path).count().tolist() == [1, 2, 2]


@pytest.mark.r("ggplot2")
def test_workspace_keeps_data_beside_opaque_objects(r, path):
    save = """function(path) {
      plot <- ggplot2::ggplot(cars, ggplot2::aes(speed, dist)) + ggplot2::geom_point()
      account <- methods::setRefClass("Account", list(x = "list"), where = globalenv())$new()
      package <- as.environment("package:stats")
      chain <- Reduce(function(parent, i) new.env(parent = parent), 1:2000, emptyenv())
      formula <- reformulate(paste0("q", 1:1500), env = globalenv())
      table <- data.frame(speed = c(1.5, 2), level = factor(c("a", "b")))
      suppressWarnings(save(plot, account, package, chain, formula, table, file = path))
    }"""
    r.call(save, path)
    with pytest.warns(DataWarning, match="'plot', 'account', 'package', 'chain'"):
        objects = read_r(path)
    assert objects["table"].to_dict("list") == {"speed": [1.5, 2], "level": ["a", "b"]}
