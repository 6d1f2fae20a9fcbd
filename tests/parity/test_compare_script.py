import runpy

import pytest

import pyirtq
from pyirtq import compare_script

SCRIPT = """\
items <- irtQ::shape_df(list(a = rep(1.2, 20), b = seq(-1, 1, length.out = 20), g = rep(0, 20)),
                        cats = 2, model = "2PLM")
library(irtQ)
set.seed(3)
responses <- simdat(items, D = 1, rnorm(15))
score_with <- function(method) {
  est_score(items, responses, meth = method, )
}
for (method in c("MAP", "EAP")) scores <- score_with(method)
bisection(function(theta, p) drm(theta, a = 1, b = 0.2, g = 0) - p, p = 0.3, lb = -4, ub = 4)
file <- tempfile()
write.flexmirt(items, file = file, rePar = FALSE)
do.call("bring.flexmirt", list(file, "par"))
try(shape_df(cats = 2, model = "<b>\\nraise SystemExit", default.par = TRUE))
summary(1:3)
"""


def write_and_compare(directory, code, **options):
    (directory / "analysis.R").write_text(code)
    return compare_script(directory / "analysis.R", **options)


@pytest.mark.r("irtQ")
def test_script_is_replayed_and_its_translation_runs(tmp_path):
    pyirtq.set_seed(1)
    comparison = write_and_compare(tmp_path, SCRIPT)
    assert pyirtq.runif(1) == pytest.approx(0.26550866), "the caller's stream has advanced"
    assert comparison.agrees, comparison
    assert comparison.table[["line", "function"]].to_numpy().tolist() == [
        *([1, "shape_df"], [5, "simdat"], [7, "est_score"], [7, "est_score"], [10, "bisection"]),
        *([12, "write.flexmirt"], [13, "bring.flexmirt"], [14, "shape_df"]),
    ]
    assert comparison.table["python_call"][3] == "est_score(x=items, data=responses, method='EAP')"

    comparison.to_html(tmp_path / "report.html")
    assert "&lt;b&gt;" in (tmp_path / "report.html").read_text("utf-8")

    comparison.to_python(tmp_path / "migrated.py")
    results = []
    variables = runpy.run_path(str(tmp_path / "migrated.py"), {"print": results.append})
    assert (results[1] == variables["responses"]).all()
    assert results[-1].Group1.full_df["par.1"].tolist() == pytest.approx([1.2] * 20)


@pytest.mark.r("irtQ")
def test_difference_does_not_cascade_and_error_keeps_earlier_calls(tmp_path):
    code = """\
library(irtQ)
items <- shape_df(list(a = c(1, 2, 2), b = c(-1, 0, 1), g = rep(0.2, 3)), cats = 2, model = "3PLM")
scores <- est_score(items, c(0, 0, 0), D = 1.7, method = "WL")
information <- info(items, scores$est.theta)
stop("no more data")
"""
    comparison = write_and_compare(tmp_path, code)
    assert list(comparison.table["verdict"]) == ["agrees", "R's fault", "agrees"]
    assert list(comparison.citations["id"]) == [comparison.table["cause"][1]]
    assert not comparison.agrees
    assert "stopped at line 5: no more data" in comparison.verdict


@pytest.fixture
def stub_library(r, tmp_path, monkeypatch):
    """Install a package named eatPrep that has one function, which pyirtq does not port."""
    source, library = tmp_path / "eatPrep", tmp_path / "library"
    (source / "R").mkdir(parents=True)
    library.mkdir()
    (source / "DESCRIPTION").write_text("Package: eatPrep\nVersion: 0.1\n")
    (source / "NAMESPACE").write_text("export(addOne)\n")
    (source / "R" / "code.R").write_text("addOne <- function(x) x + 1\n")
    r.call("utils::install.packages", source, library, repos=None, type="source", quiet=True)
    monkeypatch.setenv("R_LIBS", str(library))


@pytest.mark.r
@pytest.mark.usefixtures("stub_library")
def test_unported_and_unavailable_functions_are_listed(tmp_path):
    comparison = write_and_compare(tmp_path, "eatPrep::addOne(1)\neatPrep::meanKappa(diag(2))")
    assert list(comparison.table["verdict"]) == ["not ported", "not installed"]
    assert comparison.not_ported.to_numpy().tolist() == [[1, "addOne"]]
    assert "eatPrep 0.1 has no function meanKappa" in comparison.verdict


@pytest.mark.r
@pytest.mark.usefixtures("stub_library")
def test_timeout_keeps_earlier_calls(tmp_path):
    comparison = write_and_compare(tmp_path, "eatPrep::addOne(1)\nSys.sleep(600)", time_limit=5)
    assert list(comparison.table["function"]) == ["addOne"]
    assert "line 2" in comparison.verdict
    assert "time_limit" in comparison.error


@pytest.mark.r
@pytest.mark.parametrize(
    ("code", "message"), [("x <- )", "unexpected"), ("quit(status = 3)", "status 3")]
)
def test_script_without_calls_does_not_agree(tmp_path, code, message):
    comparison = write_and_compare(tmp_path, code)
    assert not comparison.agrees
    assert message in str(comparison)
