"""`report` on the result of every public function, before and after a round trip through R."""

import pytest
from plotnine import ggplot

import pyirtq
from pyirtq.reporting import rendering
from pyirtq.reporting.builder import ReportFigure
from pyirtq.reporting.report import build_report
from tests.properties.conftest import _enter_directory_with_saved_files  # noqa: F401
from tests.properties.valid_calls import call_function, load_valid_calls

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")

FUNCTIONS_WITHOUT_RESULT = {"report", "set_seed", "write_flexmirt", "write_rds"}


def list_titles(builder):
    return [element.title for section in builder.get_sections().values() for element in section]


@pytest.mark.parametrize("name", sorted(load_valid_calls().keys() - FUNCTIONS_WITHOUT_RESULT))
def test_result_is_reported_alike_after_a_round_trip(name, tmp_path, monkeypatch):
    def build_without_drawing(figure: ReportFigure):
        assert isinstance(figure.make_plot(), ggplot)
        return {"title": figure.title, "note": figure.note}

    monkeypatch.setattr(rendering, "_render_figure", build_without_drawing)
    result = call_function(name, load_valid_calls()[name])
    expected = build_report([result])
    page = pyirtq.report(result, path=tmp_path / "report.html")
    assert list_titles(expected)
    assert f"<h2>{next(iter(expected.get_sections()))}</h2>" in page.read_text("utf-8")
    if isinstance(result, ggplot):
        return

    pyirtq.write_rds(result, tmp_path / "result.rds")
    restored = pyirtq.read_r(tmp_path / "result.rds")
    pyirtq.report(restored, path=page)
    actual = build_report([restored])
    assert actual.list_decisions() == expected.list_decisions()
    assert actual.get_sections().keys() == expected.get_sections().keys()
    if "Other results" not in expected.get_sections():
        assert list_titles(actual) == list_titles(expected)
